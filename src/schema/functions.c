/*
 * functions.c
 *		gate_matches and gate_violations.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "schema/cache.h"
#include "schema/explain.h"

PG_FUNCTION_INFO_V1(gatecheck_matches);
PG_FUNCTION_INFO_V1(gatecheck_violations);
PG_FUNCTION_INFO_V1(gatecheck_matches_text);
PG_FUNCTION_INFO_V1(gatecheck_violations_text);

/* Room for a value with a one-byte header, once it has a full one. */
typedef union ShortValue
{
	char bytes[VARHDRSZ + VARATT_SHORT_MAX];
	int32 alignment;
} ShortValue;

/* The instance's top value.  A short one is aligned in *room, to save an allocation. */
static inline GckJson
read_instance(Datum datum, ShortValue *room)
{
	const char *value = DatumGetPointer(datum);

	if (VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value))
	{
		Size len = VARSIZE_SHORT(value) - VARHDRSZ_SHORT;

		SET_VARSIZE(room, VARHDRSZ + len);
		memcpy(room->bytes + VARHDRSZ, VARDATA_SHORT(value), len);
		value = room->bytes;
	}
	else if (VARATT_IS_EXTENDED(value))
		value = (const char *) DatumGetJsonbP(datum);
	return gck_json_root((const Jsonb *) value);
}

/* Raises if validation was stopped at a limit. */
static void
raise_for_limit(GckLimit limit)
{
	if (limit == GCK_LIMIT_DEPTH)
		ereport(
			ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
			errmsg("validation is nested too deeply"),
			errhint("Look for a cycle of references in the schema, or raise \"max_stack_depth\"."));
	if (limit == GCK_LIMIT_PATTERN)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("matching a pattern takes too much work"),
				errhint("Simplify the pattern, or raise \"gatecheck.max_pattern_work\"."));
	if (limit == GCK_LIMIT_WORK)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("validation takes too much work"),
				errhint("Simplify the schema, or raise \"gatecheck.max_schema_work\"."));
}

/* Does the instance pass?  Past a limit it raises, since neither answer would be true. */
static inline bool
matches(const GckSchema *schema, GckJson instance)
{
	GckRun run;
	bool passed;

	gck_run_start(&run);
	passed = gck_check(&run, schema->root, instance);
	if (unlikely(run.limit != GCK_LIMIT_NONE))
		raise_for_limit(run.limit);
	return passed;
}

/* gate_matches(schema, instance, resources, formats) */
Datum
gatecheck_matches(PG_FUNCTION_ARGS)
{
	ShortValue room;
	GckJson instance = read_instance(PG_GETARG_DATUM(1), &room);

	PG_RETURN_BOOL(matches(gck_cache_schema(fcinfo), instance));
}

/* gate_violations(schema, instance, resources, formats) */
Datum
gatecheck_violations(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ShortValue room;
	GckJson instance = read_instance(PG_GETARG_DATUM(1), &room);
	const GckSchema *schema = gck_cache_schema(fcinfo);
	List *violations;
	ListCell *cell;
	GckRun run;

	InitMaterializedSRF(fcinfo, 0);
	if (matches(schema, instance))
		return (Datum) 0;
	gck_run_start(&run);
	violations = gck_explain(&run, schema, schema->root, instance, true);
	raise_for_limit(run.limit);

	foreach(cell, violations)
	{
		const GckViolation *violation = lfirst(cell);
		Datum values[] = {
			CStringGetTextDatum(violation->path), CStringGetTextDatum(violation->code),
			CStringGetTextDatum(violation->schema_path), CStringGetTextDatum(violation->detail)};
		bool nulls[lengthof(values)] = {false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		for (size_t i = 0; i < lengthof(values); i++)
			pfree(DatumGetPointer(values[i]));
	}
	return (Datum) 0;
}

/* Calls one of the above for an instance of type json or text, which are stored alike. */
static Datum
call_with_text(PGFunction function, FunctionCallInfo fcinfo)
{
	LOCAL_FCINFO(call, 4);

	/* On a copy, since the executor sets a constant argument only once. */
	Assert(PG_NARGS() == 4);
	memcpy(call, fcinfo, SizeForFunctionCallInfo(4));
	call->args[1].value =
		DirectFunctionCall1(jsonb_in, CStringGetDatum(text_to_cstring(PG_GETARG_TEXT_PP(1))));
	return function(call);
}

/* gate_matches for json and text. */
Datum
gatecheck_matches_text(PG_FUNCTION_ARGS)
{
	return call_with_text(gatecheck_matches, fcinfo);
}

/* gate_violations for json and text. */
Datum
gatecheck_violations_text(PG_FUNCTION_ARGS)
{
	return call_with_text(gatecheck_violations, fcinfo);
}
