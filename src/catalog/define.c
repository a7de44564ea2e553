/*
 * define.c
 *		Adding, dropping and switching versions of a contract.
 *
 * Every change first updates the operation's row.  That makes changes to one operation take
 * turns, and fails one whose snapshot misses an earlier change.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "base/arguments.h"
#include "catalog/define.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "contract/contract.h"
#include "json/builder.h"
#include "json/parse.h"

/* A key's history is numbered in a smallint, and holds take places in it too. */
#define MAX_ATTEMPTS 1000

static const char default_context[] =
	"{\"type\": \"object\", \"properties\": "
	"{\"tenant\": {\"type\": [\"string\", \"null\"]}, \"actor\": {\"type\": [\"string\", \"null\"]}}}";

void
gck_define_take_turn(const char *operation)
{
	gck_private_execute("UPDATE gatecheck.operation SET owner = owner WHERE operation = $1",
						GCK_VALUES(gck_text_value(operation)));
	CommandCounterIncrement();
}

const GckOperation *
gck_define_lock(const char *operation)
{
	gck_privilege_require_owner(gck_operation_get(operation));
	gck_define_take_turn(operation);
	return gck_operation_get(operation);
}

static bool
is_orphan(const GckOperation *operation)
{
	return !SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(operation->owner));
}

/* Makes a new operation the current user's. */
static const GckOperation *
claim(const char *name)
{
	const GckOperation *operation = gck_operation_find(name);

	/* Its receipts and keys come with the name, so a dropped role's is not for anyone to take. */
	if (operation)
		gck_privilege_require_owner(operation);
	if (operation && is_orphan(operation) && operation->versions != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the role that owned operation \"%s\" has been dropped", name),
				errhint("Remove its versions with gate_drop first."));
	gck_private_execute(
		"INSERT INTO gatecheck.operation AS o VALUES ($1, $2) "
		"ON CONFLICT (operation) DO UPDATE SET owner = CASE WHEN $3 THEN $2 ELSE o.owner END",
		GCK_VALUES(gck_text_value(name), gck_value(REGROLEOID, GetUserId()),
				   gck_value(BOOLOID, BoolGetDatum(operation && is_orphan(operation)))));
	CommandCounterIncrement();

	operation = gck_operation_find(name);
	gck_privilege_require_owner(operation);
	return operation;
}

/* Unlike a cast to jsonb, this does not drop the first of two keys. */
static GckJson
parse_schema(const char *what, const char *text)
{
	GckViolation *error;
	Jsonb *schema = gck_json_parse(text, (int) strlen(text), &error);

	if (schema == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("could not read the %s: %s", what, error->code),
				errdetail_internal("%s", error->detail), errhint("Mend its JSON text."));
	return gck_json_root(schema);
}

/* One flat object a step, with the relation as a qualified name. */
static Jsonb *
store_steps(const GckDefinition *definition)
{
	List *rows = gck_private_execute(
		"SELECT coalesce(jsonb_agg(jsonb_strip_nulls(coalesce(arguments, '{}') || "
		"jsonb_build_object('kind', kind, 'name', name, 'relation', relation)) "
		"ORDER BY ordinality), '[]') FROM unnest($1) WITH ORDINALITY",
		GCK_VALUES(gck_value(definition->steps_type, definition->steps)));

	return gck_value_pointer(*(GckValue *) linitial(rows));
}

static void
hash_content(const GckDefinition *definition, const char *context, const Jsonb *steps,
			 GckDigest *hash)
{
	const Interval *hold_for = definition->hold_for;
	GckBuilder content = {0};
	StringInfoData text;

	gck_build_array(&content, NULL);
	gck_build_json(&content, NULL, parse_schema("schema", definition->schema));
	gck_build_json(&content, NULL, parse_schema("context", context));
	gck_build_json(&content, NULL, gck_json_root(steps));
	gck_build_string(&content, NULL, definition->version_field);
	gck_build_integer(&content, NULL, definition->require_key);
	gck_build_integer(&content, NULL, definition->max_attempts);
	gck_build_string(&content, NULL, gck_keep_names[definition->keep]);
	gck_build_integer(&content, NULL, hold_for->month);
	gck_build_integer(&content, NULL, hold_for->day);
	gck_build_integer(&content, NULL, hold_for->time);

	/* Options added since the first release count only when given, so that hashes stay the same. */
	if (definition->description)
		gck_build_string(&content, NULL, psprintf("description=%s", definition->description));
	if (definition->repeatable)
		gck_build_string(&content, NULL, "repeatable");

	initStringInfo(&text);
	gck_json_canonical(&text, gck_json_root(gck_build_finish(&content)));
	gck_digest(text.data, text.len, hash);
}

static void
check_options(const GckDefinition *definition)
{
	TimestampTz now = GetCurrentTimestamp();

	gck_check_name("operation", definition->operation, GCK_MAX_OPERATION);
	gck_check_name("version", definition->version, GCK_MAX_NAME);
	if (definition->max_attempts < 1 || definition->max_attempts > MAX_ATTEMPTS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_attempts is out of range"), errhint("Use from 1 to %d.", MAX_ATTEMPTS));
	if (DatumGetTimestampTz(DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(now),
												IntervalPGetDatum(definition->hold_for))) < now)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("hold_for is negative"),
				errhint("Say how long a hold waits for its reviewer."));
}

static void
insert_version(const GckDefinition *definition, const char *context, const Jsonb *steps,
			   const GckDigest *hash)
{
	pg_uuid_t id = gck_uuid_generate(GetCurrentTimestamp());

	gck_private_execute(
		"INSERT INTO gatecheck.version VALUES ($1, $2, $3, $4, 'retired', NULL, clock_timestamp(), "
		"$5::json, $6::json, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
		GCK_VALUES(gck_text_value(definition->operation), gck_text_value(definition->version),
				   gck_pointer_value(UUIDOID, &id), gck_bytes_value(hash, sizeof(GckDigest)),
				   gck_text_value(definition->schema), gck_text_value(context),
				   gck_pointer_value(JSONBOID, steps), gck_text_value(definition->version_field),
				   gck_value(BOOLOID, BoolGetDatum(definition->require_key)),
				   gck_value(INT4OID, Int32GetDatum(definition->max_attempts)),
				   gck_text_value(gck_keep_names[definition->keep]),
				   gck_pointer_value(INTERVALOID, definition->hold_for),
				   gck_pointer_value(JSONBOID, gck_environment_capture()),
				   gck_text_value(definition->description),
				   gck_value(BOOLOID, BoolGetDatum(definition->repeatable))));
	CommandCounterIncrement();
}

bool
gck_define(const GckDefinition *definition, GckDigest *hash)
{
	const char *context = definition->context ? definition->context : default_context;
	const GckOperation *operation;
	const GckVersion *version;
	Jsonb *steps;

	check_options(definition);
	steps = store_steps(definition);
	hash_content(definition, context, steps, hash);

	operation = claim(definition->operation);
	version = gck_version_find(operation, definition->version);
	if (version && gck_digest_equal(&version->hash, hash))
		return false;
	if (version && !definition->replace)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("version \"%s\" of operation \"%s\" already exists with other content",
					   definition->version, definition->operation),
				errhint("Define a new version or, during development, pass replace => true."));
	if (version)
		gck_define_drop(operation, definition->version);

	insert_version(definition, context, steps, hash);
	operation = gck_operation_get(definition->operation);
	gck_contract_check(operation, gck_version_get(operation, definition->version));
	return true;
}

void
gck_define_set_state(const char *operation, const char *version, GckState state, bool alongside)
{
	gck_private_execute(
		"UPDATE gatecheck.version SET state = CASE WHEN version = $2 THEN $3 ELSE 'retired' END, "
		"enforced_order = CASE WHEN version = $2 AND $3 = 'enforce' THEN "
		"(SELECT coalesce(max(enforced_order), 0) + 1 FROM gatecheck.version WHERE operation = $1) "
		"ELSE enforced_order END "
		"WHERE operation = $1 AND (version = $2 OR ($3 = 'enforce' AND state = 'enforce' AND NOT $4))",
		GCK_VALUES(gck_text_value(operation), gck_text_value(version),
				   gck_text_value(gck_state_names[state]),
				   gck_value(BOOLOID, BoolGetDatum(alongside))));
	CommandCounterIncrement();
}

void
gck_define_drop(const GckOperation *operation, const char *version)
{
	if (version)
		gck_version_get(operation, version);
	/* The row that says whose it is may not have survived a dump; no role has this OID. */
	gck_private_execute("INSERT INTO gatecheck.operation VALUES ($1, 0) ON CONFLICT DO NOTHING",
						GCK_VALUES(gck_text_value(operation->name)));
	gck_private_execute(
		"DELETE FROM gatecheck.version WHERE operation = $1 AND (version = $2 OR $2 IS NULL)",
		GCK_VALUES(gck_text_value(operation->name), gck_text_value(version)));
}
