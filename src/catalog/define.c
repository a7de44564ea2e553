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
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "base/arguments.h"
#include "catalog/anchor.h"
#include "catalog/define.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "contract/contract.h"
#include "json/builder.h"
#include "json/convert.h"
#include "json/parse.h"

/* A key's history is numbered in a smallint, and holds take places in it too. */
#define MAX_ATTEMPTS 1000

const char gck_default_context[] =
	"{\"type\": \"object\", \"properties\": "
	"{\"tenant\": {\"type\": [\"string\", \"null\"]}, \"actor\": {\"type\": [\"string\", \"null\"]}}}";

/* Holds off other changes to the operation until the transaction ends. */
void
gck_define_take_turn(const char *operation)
{
	/* A dump leaves out a row that names a dropped role; its anchor says whose it is now. */
	const GckValue *row = linitial(gck_private_execute(
		"INSERT INTO gatecheck.operation AS o VALUES ($1, gatecheck.owner($1, NULL)) "
		"ON CONFLICT (operation) DO UPDATE SET owner = o.owner RETURNING owner",
		GCK_VALUES(gck_text_value(operation))));
	Oid recorded = DatumGetObjectId(row->datum);

	CommandCounterIncrement();
	AcceptInvalidationMessages();
	if (gck_anchor_owner(operation, recorded) != recorded)
		gck_define_set_owner(operation, gck_anchor_owner(operation, recorded));
}

/* Looks up an operation that must be the current user's. */
static const GckOperation *
get_own(const char *name, bool may_be_empty)
{
	const GckOperation *operation = may_be_empty ? gck_operation_find(name) : NULL;

	if (operation == NULL)
		operation = gck_operation_get(name);
	gck_privilege_require_owner(operation);
	return operation;
}

/*
 * Takes the turn of an operation that the current user owns, and returns it as of then.  Unless it
 * "may_be_empty", it must have a version.
 */
const GckOperation *
gck_define_lock(const char *operation, bool may_be_empty)
{
	get_own(operation, may_be_empty);
	gck_define_take_turn(operation);
	return get_own(operation, may_be_empty);
}

/* Gives an operation, whose turn is held, to a role; or to nobody, for InvalidOid. */
void
gck_define_set_owner(const char *operation, Oid owner)
{
	gck_private_execute("UPDATE gatecheck.operation SET owner = $2 WHERE operation = $1",
						GCK_VALUES(gck_text_value(operation), gck_value(REGROLEOID, owner)));
	CommandCounterIncrement();
}

/* Takes an operation's turn in order to define a version.  A new one becomes the current user's. */
static const GckOperation *
claim(const char *name)
{
	const GckOperation *operation;

	/* A schema-only dump brings anchors without their operations.  Those are anyone's to claim. */
	if (gck_operation_find(name) == NULL &&
		gck_private_execute(
			"INSERT INTO gatecheck.operation VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true",
			GCK_VALUES(gck_text_value(name), gck_value(REGROLEOID, GetUserId()))))
		gck_anchor_set_owner(name, GetUserId());
	CommandCounterIncrement();

	/* Receipts and keys come with the name, so one that has no owner is for a superuser only. */
	operation = gck_define_lock(name, true);
	if (SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(operation->owner)))
		return operation;
	if (operation->versions != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the role that owned operation \"%s\" has been dropped", name),
				errhint("Give it to another role with gate_set_owner."));
	gck_define_set_owner(name, GetUserId());
	return gck_operation_find(name);
}

/* Parses a schema's text.  Unlike a cast to jsonb, this refuses a duplicate key. */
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

/*
 * Returns the steps as they are stored: one flat object each, with its relation's qualified name.
 */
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

/* Hashes all that a definition says, apart from its names, its state and the settings. */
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

/* Raises unless a definition's names and limits are in range. */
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

/* Stores a version, as retired, with the present search path and time zone. */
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

/* Raises because a version is defined again, with other text or under other settings. */
static void
refuse_other_content(const GckOperation *operation, const GckVersion *version, bool same_text)
{
	GckJson settings = gck_json_root(version->settings);

	ereport(
		ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
		errmsg("version \"%s\" of operation \"%s\" already exists with other content",
			   version->name, operation->name),
		same_text
			? errdetail(
				  "Its text can mean something else here than under search path \"%s\" and time zone \"%s\".",
				  gck_json_to_cstring(gck_json_get(settings, "search_path")),
				  gck_json_to_cstring(gck_json_get(settings, "TimeZone")))
			: 0,
		errhint(same_text ? "Set those first, or give each schema an operation of its own."
						  : "Define a new version or, during development, pass replace => true."));
}

/*
 * Checks and stores a version, in the state "retired", and gives its hash.  Returns false if it
 * was there already with the same content.
 */
bool
gck_define(const GckDefinition *definition, GckDigest *hash)
{
	const char *context = definition->context ? definition->context : gck_default_context;
	const GckOperation *operation;
	const GckVersion *version;
	Jsonb *steps;
	bool same_text;

	check_options(definition);
	steps = store_steps(definition);
	hash_content(definition, context, steps, hash);

	operation = claim(definition->operation);
	version = gck_version_find(operation, definition->version);
	same_text = version && gck_digest_equal(&version->hash, hash);
	if (same_text && gck_contract_means_the_same(operation, version))
		return false;
	if (version && !definition->replace)
		refuse_other_content(operation, version, same_text);
	if (version)
		gck_define_drop(operation, definition->version);

	insert_version(definition, context, steps, hash);
	operation = gck_operation_get(definition->operation);
	gck_contract_check(operation, gck_version_get(operation, definition->version));
	return true;
}

/* Stores the state of a version, whose operation's turn is held. */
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

/* Drops a version or, for NULL, all versions and the fixtures.  The operation's turn is held. */
void
gck_define_drop(const GckOperation *operation, const char *version)
{
	Assert(gck_privilege_owns(operation));
	if (version)
		gck_version_get(operation, version);
	gck_private_execute(
		"WITH fixtures AS (DELETE FROM gatecheck.fixture WHERE operation = $1 AND $2 IS NULL) "
		"DELETE FROM gatecheck.version WHERE operation = $1 AND (version = $2 OR $2 IS NULL)",
		GCK_VALUES(gck_text_value(operation->name), gck_text_value(version)));
}
