/*
 * run_as.c
 *		Running stored SQL as a chosen role, under settings that the caller cannot change.
 *
 * Changing a setting costs microseconds and reading its variable next to nothing, so each one is
 * compared before it is imposed.  Nothing is remembered from one time to the next: whatever ran in
 * between may have changed a setting, or ended the subtransaction that had imposed it.
 */
#include "postgres.h"

#include "access/gin.h"
#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/xml.h"

#include "exec/run_as.h"

typedef struct FixedSwitch
{
	const char *name;
	const bool *variable;
	bool value;
} FixedSwitch;

typedef struct FixedChoice
{
	const char *name;
	const int *variable;
	int value;
	const char *spelling;
} FixedChoice;

typedef struct CapturedSetting
{
	const char *name;
	GckImposed imposed;
} CapturedSetting;

/* These are the server's defaults, so they seldom need changing. */
static const FixedSwitch basic_switches[] = {
	{"array_nulls", &Array_nulls, true},
	{"quote_all_identifiers", &quote_all_identifiers, false},
	{"standard_conforming_strings", &standard_conforming_strings, true},
	{"transform_null_equals", &Transform_null_equals, false},
	/* These show the caller values or row counts. */
	{"debug_print_parse", &Debug_print_parse, false},
	{"debug_print_plan", &Debug_print_plan, false},
	{"debug_print_rewritten", &Debug_print_rewritten, false},
	{"trace_sort", &trace_sort, false},
	/* This sends the client an error that would have been caught, with the row that it quotes. */
	{"exit_on_error", &ExitOnAnyError, false},
};

static const FixedChoice basic_choices[] = {
	{"backslash_quote", &backslash_quote, BACKSLASH_QUOTE_SAFE_ENCODING, "safe_encoding"},
	{"bytea_output", &bytea_output, BYTEA_OUTPUT_HEX, "hex"},
	{"gin_fuzzy_search_limit", &GinFuzzySearchLimit, 0, "0"},
	{"xmlbinary", &xmlbinary, XMLBINARY_BASE64, "base64"},
	{"xmloption", &xmloption, XMLOPTION_CONTENT, "content"},
};

static const FixedChoice locale_choices[] = {
	{"DateStyle", &DateStyle, USE_ISO_DATES, "ISO, MDY"},
	{"DateStyle", &DateOrder, DATEORDER_MDY, "ISO, MDY"},
	{"IntervalStyle", &IntervalStyle, INTSTYLE_POSTGRES, "postgres"},
};

static const FixedSwitch planner_switches[] = {
	{"enable_bitmapscan", &enable_bitmapscan, true},
	{"enable_hashagg", &enable_hashagg, true},
	{"enable_hashjoin", &enable_hashjoin, true},
	{"enable_indexscan", &enable_indexscan, true},
	{"enable_material", &enable_material, true},
	{"enable_mergejoin", &enable_mergejoin, true},
	{"enable_nestloop", &enable_nestloop, true},
	{"enable_partition_pruning", &enable_partition_pruning, true},
	{"enable_sort", &enable_sort, true},
	{"enable_tidscan", &enable_tidscan, true},
};

#define SEARCH_PATH 0

static const CapturedSetting captured_settings[] = {
	[SEARCH_PATH] = {"search_path", GCK_IMPOSE_ALL},
	{"TimeZone", GCK_IMPOSE_LOCALE},
	{"timezone_abbreviations", GCK_IMPOSE_LOCALE},
	{"lc_monetary", GCK_IMPOSE_LOCALE},
	{"lc_numeric", GCK_IMPOSE_LOCALE},
	{"lc_time", GCK_IMPOSE_LOCALE},
	{"default_text_search_config", GCK_IMPOSE_ALL},
};

struct GckEnvironment
{
	Oid role;
	const char *values[lengthof(captured_settings)]; /* NULL leaves a setting as it is */
};

#if PG_VERSION_NUM < 160000
/* Finds a setting by its exact name.  16 exported this. */
static struct config_generic *
find_option(const char *name, bool create_placeholders, bool skip_errors, int elevel)
{
	struct config_generic **settings = get_guc_variables();

	for (int i = 0; i < GetNumConfigOptions(); i++)
	{
		if (strcmp(settings[i]->name, name) == 0)
			return settings[i];
	}
	elog(ERROR, "setting \"%s\" is missing", name);
}
#endif

/* Returns the value of one of the captured settings, all of which are strings. */
static const char *
current_value(const CapturedSetting *setting)
{
	static char *const *found[lengthof(captured_settings)];
	char *const **variable = &found[setting - captured_settings];

	/* Looking a setting up by name takes as long as running a simple statement. */
	if (*variable == NULL)
		*variable =
			((struct config_string *) find_option(setting->name, false, false, ERROR))->variable;
	return **variable ? **variable : "";
}

/*
 * Returns the current search path as real schemas.  The temporary schema is named last, since it
 * would otherwise be searched first.
 */
static char *
resolved_search_path(void)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	foreach(cell, fetch_search_path(true))
	{
		char *name = get_namespace_name(lfirst_oid(cell));

		if (name != NULL && !isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(name));
	}
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

/* Adds a key or a string value to a jsonb object that is being built. */
static void
push_string(JsonbParseState **state, JsonbIteratorToken token, const char *string)
{
	JsonbValue value = {.type = jbvString};

	value.val.string.val = pstrdup(string);
	value.val.string.len = (int) strlen(string);
	pushJsonbValue(state, token, &value);
}

/* The current search path (resolved), time zone and locale settings, in a form to store. */
Jsonb *
gck_environment_capture(void)
{
	JsonbParseState *state = NULL;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (size_t i = 0; i < lengthof(captured_settings); i++)
	{
		const CapturedSetting *setting = &captured_settings[i];

		push_string(&state, WJB_KEY, setting->name);
		push_string(&state, WJB_VALUE,
					i == SEARCH_PATH ? resolved_search_path() : current_value(setting));
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

/* Returns a copy of one stored setting.  Raises if it is missing. */
static char *
captured_value(const Jsonb *captured, const char *name)
{
	JsonbValue value;

	if (!JB_ROOT_IS_OBJECT(captured) ||
		!getKeyJsonValueFromContainer(&unconstify(Jsonb *, captured)->root, name,
									  (int) strlen(name), &value) ||
		value.type != jbvString)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored settings have no value for \"%s\"", name),
				errhint("Drop the contract and define it again."));
	return pnstrdup(value.val.string.val, value.val.string.len);
}

/* Allocates in the current context.  Without "captured", the search path is pg_catalog alone. */
GckEnvironment *
gck_environment_create(Oid role, const Jsonb *captured)
{
	GckEnvironment *environment = palloc0(sizeof(GckEnvironment));

	environment->role = role;
	environment->values[SEARCH_PATH] = "pg_catalog, pg_temp";
	for (size_t i = 0; captured != NULL && i < lengthof(captured_settings); i++)
		environment->values[i] = captured_value(captured, captured_settings[i].name);
	return environment;
}

/*
 * Each change gets a nest level of its own, because a value cannot be saved at a level where
 * stored code has SET it.  Ending any lower level ends this one too.
 */
static void
change_setting(const char *name, const char *value)
{
	(void) NewGUCNestLevel();
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, ERROR,
							 false);
}

/* Changes a Boolean setting, if it differs. */
static inline void
impose_switch(const char *name, bool current, bool value)
{
	if (unlikely(current != value))
		change_setting(name, value ? "on" : "off");
}

/* Imposes each of a list of Boolean settings. */
static inline void
impose_switches(const FixedSwitch *switches, size_t count)
{
	for (size_t i = 0; i < count; i++)
		impose_switch(switches[i].name, *switches[i].variable, switches[i].value);
}

/* Imposes each of a list of integer or enumerated settings. */
static inline void
impose_choices(const FixedChoice *choices, size_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		if (unlikely(*choices[i].variable != choices[i].value))
			change_setting(choices[i].name, choices[i].spelling);
	}
}

/* Imposes the settings of GCK_IMPOSE_BASIC. */
static void
impose_basic(void)
{
	impose_switches(basic_switches, lengthof(basic_switches));
	impose_choices(basic_choices, lengthof(basic_choices));

	/* All positive values print alike, and drivers set various ones. */
	if (unlikely(extra_float_digits <= 0))
		change_setting("extra_float_digits", "1");
}

/*
 * Becomes the role, and imposes what built-in immutable functions can depend on.  That is cheap,
 * and enough for the functions in exec/plan.h, which call gck_run_as_impose_all() when they need
 * it.
 */
void
gck_run_as_enter(GckRunAs *run_as, const GckEnvironment *environment)
{
	Assert(OidIsValid(environment->role));
	GetUserIdAndSecContext(&run_as->user, &run_as->security_context);

	/* A foreign key's cascade may be the caller; its exemption from row security is not ours. */
	SetUserIdAndSecContext(environment->role, (run_as->security_context & ~SECURITY_NOFORCE_RLS) |
												  SECURITY_LOCAL_USERID_CHANGE);
	run_as->nest_level = NewGUCNestLevel();
	impose_basic();
}

/* Like gck_run_as_impose_all(), for code that is known to need less. */
void
gck_run_as_impose(const GckEnvironment *environment, GckImposed imposed)
{
	if (imposed == GCK_IMPOSE_BASIC)
		return;

	impose_choices(locale_choices, lengthof(locale_choices));
	for (size_t i = 0; i < lengthof(captured_settings); i++)
	{
		const CapturedSetting *setting = &captured_settings[i];
		const char *value = environment->values[i];

		if (setting->imposed <= imposed && value != NULL &&
			strcmp(current_value(setting), value) != 0)
			change_setting(setting->name, value);
	}
	if (imposed == GCK_IMPOSE_ALL)
		impose_switch("row_security", row_security, false);
}

/*
 * Imposes the rest, above all the search path, until gck_run_as_leave() or the subtransaction's
 * end. Call it before parsing, or running code that may look up a name or read a setting.
 */
void
gck_run_as_impose_all(const GckEnvironment *environment)
{
	gck_run_as_impose(environment, GCK_IMPOSE_ALL);
}

/*
 * Imposes the planner's switches until AtEOXact_GUC() is called with the level returned.  For
 * "keyed", see gck_statement_create().
 */
int
gck_run_as_impose_planner(bool keyed)
{
	int nest_level = NewGUCNestLevel();

	impose_switches(planner_switches, lengthof(planner_switches));
	impose_switch("enable_seqscan", enable_seqscan, !keyed);
	impose_switch("enable_indexonlyscan", enable_indexonlyscan, !keyed);

	/* A bitmap scan pays by ordering its reads, which does nothing for a few rows. */
	if (keyed && seq_page_cost != 1)
		change_setting("seq_page_cost", "1");
	if (keyed && random_page_cost != 1)
		change_setting("random_page_cost", "1");
	return nest_level;
}

/* Gives the caller its role and its settings back. */
void
gck_run_as_leave(GckRunAs *run_as)
{
	Assert(InLocalUserIdChange());
	AtEOXact_GUC(true, run_as->nest_level);
	SetUserIdAndSecContext(run_as->user, run_as->security_context);
}
