/*
 * builder.c
 *		Building the small jsonb documents that receipts and evidence carry.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "json/builder.h"
#include "json/convert.h"

/* A C string as a JSON string, or NULL as JSON's null. */
static JsonbValue
string_value(const char *string)
{
	return gck_json_to_value(string ? (GckJson){string, strlen(string), GCK_JSON_STRING}
									: GCK_JSON_NONE);
}

/* Starts a member, if there is a key. */
static void
push_key(GckBuilder *builder, const char *key)
{
	JsonbValue value = string_value(key);

	if (key)
		pushJsonbValue(&builder->state, WJB_KEY, &value);
}

/* Adds a member, or with no key, an element. */
static void
push(GckBuilder *builder, const char *key, JsonbValue value)
{
	Assert((key != NULL) == (builder->state->contVal.type == jbvObject));
	push_key(builder, key);
	pushJsonbValue(&builder->state, key ? WJB_VALUE : WJB_ELEM, &value);
}

/* Opens an object. */
void
gck_build_object(GckBuilder *builder, const char *key)
{
	push_key(builder, key);
	pushJsonbValue(&builder->state, WJB_BEGIN_OBJECT, NULL);
}

/* Opens an array. */
void
gck_build_array(GckBuilder *builder, const char *key)
{
	push_key(builder, key);
	pushJsonbValue(&builder->state, WJB_BEGIN_ARRAY, NULL);
}

/* Closes the innermost object or array. */
void
gck_build_end(GckBuilder *builder)
{
	bool object = builder->state->contVal.type == jbvObject;

	Assert(builder->state != NULL);
	builder->last = pushJsonbValue(&builder->state, object ? WJB_END_OBJECT : WJB_END_ARRAY, NULL);
}

/* Closes the root and returns the document. */
Jsonb *
gck_build_finish(GckBuilder *builder)
{
	gck_build_end(builder);
	return JsonbValueToJsonb(builder->last);
}

/* Adds a string, or null for NULL. */
void
gck_build_string(GckBuilder *builder, const char *key, const char *string)
{
	push(builder, key, string_value(string));
}

/* Adds an integer. */
void
gck_build_integer(GckBuilder *builder, const char *key, int64 number)
{
	push(builder, key, (JsonbValue){.type = jbvNumeric, .val.numeric = int64_to_numeric(number)});
}

/* Adds a value from another document. */
void
gck_build_json(GckBuilder *builder, const char *key, GckJson value)
{
	push(builder, key, gck_json_to_value(value));
}

/* Adds each member of another object to the open one. */
void
gck_build_members(GckBuilder *builder, GckJson object)
{
	uint32 count = gck_json_count(object);

	Assert(object.kind == GCK_JSON_OBJECT);
	for (uint32 i = 0; i < count; i++)
		gck_build_json(builder, gck_json_to_cstring(gck_json_child(object, i)),
					   gck_json_child(object, count + i));
}

/* Calls a polymorphic function, which learns its first argument's type from its call site. */
static Datum
call_polymorphic(Oid function, Oid type, Datum first, Datum second)
{
	FmgrInfo info;
	Node *argument = (Node *) makeNullConst(type, -1, InvalidOid);

	fmgr_info(function, &info);
	info.fn_expr = (Node *) makeFuncExpr(function, type, list_make1(argument), InvalidOid,
										 InvalidOid, COERCE_EXPLICIT_CALL);
	return FunctionCall2(&info, first, second);
}

/* Is it neither NaN nor infinite, so that JSON can hold it as a number? */
static bool
is_finite(Numeric number)
{
	return !numeric_is_nan(number) && !numeric_is_inf(number);
}

/* What to_jsonb() gives.  The commonest types skip its look-ups and its detour through text. */
void
gck_build_datum(GckBuilder *builder, const char *key, Datum value, bool isnull, Oid type)
{
	if (isnull)
		gck_build_string(builder, key, NULL);
	else if (type == INT8OID || type == INT4OID)
		gck_build_integer(builder, key,
						  type == INT8OID ? DatumGetInt64(value) : DatumGetInt32(value));
	else if (type == TEXTOID)
		gck_build_string(builder, key, TextDatumGetCString(value));
	else if (type == BOOLOID)
		push(builder, key, (JsonbValue){.type = jbvBool, .val.boolean = DatumGetBool(value)});
	else if (type == NUMERICOID && is_finite(DatumGetNumeric(value)))
		push(builder, key,
			 (JsonbValue){.type = jbvNumeric, .val.numeric = DatumGetNumericCopy(value)});
	else
		gck_build_json(builder, key,
					   gck_json_root(DatumGetJsonbP(call_polymorphic(F_TO_JSONB, type, value, 0))));
}

/* jsonb_populate_record() knows every type, so go through a record with one column. */
Datum
gck_json_to_datum(GckJson value, Oid type, bool *isnull)
{
	TupleDesc columns = CreateTemplateTupleDesc(1);
	GckBuilder builder = {0};
	Datum record = 0;

	TupleDescInitEntry(columns, 1, "value", type, -1, 0);
	*isnull = true;
	record = HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), &record, isnull));

	gck_build_object(&builder, NULL);
	gck_build_json(&builder, "value", value);
	record = call_polymorphic(F_JSONB_POPULATE_RECORD, RECORDOID, record,
							  JsonbPGetDatum(gck_build_finish(&builder)));
	return GetAttributeByNum(DatumGetHeapTupleHeader(record), 1, isnull);
}

/* A new document that is an empty object or array. */
static Jsonb *
empty_container(uint32 header)
{
	Jsonb *document = palloc(sizeof(Jsonb));

	SET_VARSIZE(document, sizeof(Jsonb));
	document->root.header = header;
	return document;
}

/* A new {}. */
Jsonb *
gck_json_empty_object(void)
{
	return empty_container(JB_FOBJECT);
}

/* A new []. */
Jsonb *
gck_json_empty_array(void)
{
	return empty_container(JB_FARRAY);
}
