/*
 * builder.c
 *		Building the jsonb documents that receipts and evidence carry.
 *
 * A container is encoded as it is closed, from its children's bytes, and what was made for those is
 * then freed.  The server's pushJsonbValue() would take each value apart into a tree, which for
 * small elements is many times their size.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "json/builder.h"
#include "json/convert.h"
#include "json/encode.h"

#define FEW_CHILDREN 8

typedef struct GckOpenContainer
{
	struct GckOpenContainer *parent;
	const char *key; /* its own, in that parent */
	GckJsonKind kind;
	uint32 count;
	uint32 capacity;
	GckJsonChild *children;
	List *made; /* the allocations that only its children point into */
} Container;

/* A C string as a JSON string, or NULL as JSON's null. */
static GckJson
string_value(const char *string)
{
	return string ? (GckJson){string, strlen(string), GCK_JSON_STRING}
				  : (GckJson){"", 0, GCK_JSON_NULL};
}

/* Adds a member, or with no key, an element.  "made" is freed with the container, or is NULL. */
static void
add(GckBuilder *builder, const char *key, GckJson value, void *made)
{
	Container *open = builder->state;

	Assert((key != NULL) == (open->kind == GCK_JSON_OBJECT));
	if (open->count == open->capacity)
	{
		open->capacity *= 2;
		open->children = repalloc(open->children, open->capacity * sizeof(GckJsonChild));
	}
	open->children[open->count++] = (GckJsonChild){string_value(key), value};
	if (made)
		open->made = lappend(open->made, made);
}

/* Opens a container within the innermost one, or as the root. */
static void
begin(GckBuilder *builder, const char *key, GckJsonKind kind)
{
	Container *open = palloc(sizeof(Container));

	*open = (Container){.parent = builder->state,
						.key = key,
						.kind = kind,
						.capacity = FEW_CHILDREN,
						.children = palloc(FEW_CHILDREN * sizeof(GckJsonChild))};
	builder->state = open;
}

/* Opens an object. */
void
gck_build_object(GckBuilder *builder, const char *key)
{
	begin(builder, key, GCK_JSON_OBJECT);
}

/* Opens an array. */
void
gck_build_array(GckBuilder *builder, const char *key)
{
	begin(builder, key, GCK_JSON_ARRAY);
}

/* Orders two members by their keys. */
static int
compare_keys(const GckJsonChild *a, const GckJsonChild *b)
{
	return gck_json_compare_keys(a->key.data, a->key.len, b->key.data, b->key.len);
}

/* Orders pointers to an object's members by key, and those of one key as they were added. */
static int
order_members(const void *a, const void *b)
{
	const GckJsonChild *left = *(const GckJsonChild *const *) a;
	const GckJsonChild *right = *(const GckJsonChild *const *) b;
	int order = compare_keys(left, right);

	return order != 0 ? order : (left > right) - (left < right);
}

/* Keeps, of an object's members with one key, the last that was added. */
static void
drop_replaced(Container *object)
{
	const GckJsonChild **sorted = palloc(object->count * sizeof(GckJsonChild *));
	GckJsonChild *kept = palloc(object->count * sizeof(GckJsonChild));
	uint32 count = 0;

	for (uint32 i = 0; i < object->count; i++)
		sorted[i] = &object->children[i];
	qsort(sorted, object->count, sizeof(GckJsonChild *), order_members);
	for (uint32 i = 0; i < object->count; i++)
	{
		if (i + 1 == object->count || compare_keys(sorted[i], sorted[i + 1]) != 0)
			kept[count++] = *sorted[i];
	}
	pfree(sorted);
	pfree(object->children);
	object->children = kept;
	object->count = count;
}

/* Closes the innermost container, and returns it as a new allocation. */
static GckJson
end(GckBuilder *builder)
{
	Container *open = builder->state;
	GckJson value;

	if (open->kind == GCK_JSON_OBJECT && open->count > 1)
		drop_replaced(open);
	value = gck_encode_container(open->kind, open->children, open->count);
	builder->state = open->parent;
	list_free_deep(open->made);
	pfree(open->children);
	pfree(open);
	return value;
}

/* Closes the innermost object or array, which is not the root. */
void
gck_build_end(GckBuilder *builder)
{
	const char *key = builder->state->key;
	GckJson value = end(builder);

	Assert(builder->state != NULL);
	add(builder, key, value, unconstify(char *, value.data));
}

/* Closes the root and returns the document. */
Jsonb *
gck_build_finish(GckBuilder *builder)
{
	GckJson root = end(builder);
	Jsonb *document = gck_json_to_jsonb(root);

	Assert(builder->state == NULL);
	pfree(unconstify(char *, root.data));
	return document;
}

/* Adds a string, or null for NULL. */
void
gck_build_string(GckBuilder *builder, const char *key, const char *string)
{
	add(builder, key, string_value(string), NULL);
}

/* Adds a number that was allocated for this. */
static void
add_number(GckBuilder *builder, const char *key, Numeric number)
{
	add(builder, key, (GckJson){(const char *) number, VARSIZE(number), GCK_JSON_NUMBER}, number);
}

/* Adds an integer. */
void
gck_build_integer(GckBuilder *builder, const char *key, int64 number)
{
	add_number(builder, key, int64_to_numeric(number));
}

/* Adds a value from another document, or null for an absent one. */
void
gck_build_json(GckBuilder *builder, const char *key, GckJson value)
{
	add(builder, key, value.kind == GCK_JSON_ABSENT ? string_value(NULL) : value, NULL);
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
	{
		char *string = TextDatumGetCString(value);

		add(builder, key, string_value(string), string);
	}
	else if (type == BOOLOID)
		add(builder, key, (GckJson){"", 0, DatumGetBool(value) ? GCK_JSON_TRUE : GCK_JSON_FALSE},
			NULL);
	else if (type == NUMERICOID && is_finite(DatumGetNumeric(value)))
		add_number(builder, key, DatumGetNumericCopy(value));
	else
	{
		Jsonb *document = type == JSONBOID
							  ? DatumGetJsonbPCopy(value)
							  : DatumGetJsonbP(call_polymorphic(F_TO_JSONB, type, value, 0));

		add(builder, key, gck_json_root(document), document);
	}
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
