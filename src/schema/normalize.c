/*
 * normalize.c
 *		Writes a contract's defaults into a document, and its integers without a fraction.
 *
 * This decides nothing: the document need not pass, and the result is checked afresh.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "schema/applied.h"
#include "schema/explain.h"
#include "json/convert.h"
#include "json/encode.h"

typedef struct Writer
{
	GckRun *run;
	int defaults_open; /* how many defaults are being written, one within another */
} Writer;

static GckJson normalize_value(Writer *writer, GckApplied *set);

/* A number without its fraction, if it is read as an integer and was not rounded as a float. */
static GckJson
normalize_number(const GckApplied *set)
{
	GckNumber number = gck_number(set->value);

	for (int i = 0; number.scale > 0 && i < set->count; i++)
	{
		const GckNode *node = set->entries[i].node;

		if (node->number.bigint && !set->entries[i].incidental && gck_check_fits(node, set->value))
			return gck_number_to_json(DatumGetNumeric(
				DirectFunctionCall1(numeric_trim_scale, NumericGetDatum(number.numeric))));
	}
	return set->value;
}

/* Normalizes one child of the set's value. */
static GckJson
normalize_child(Writer *writer, GckApplied *set, const GckChildren *each)
{
	GckApplied child;
	GckJson value;

	gck_applied_descend(&child, set, each);
	value = normalize_value(writer, &child);
	gck_applied_end(&child);
	return value;
}

/* The same for a member.  If that makes a new value, adds it to *made. */
static GckJsonChild
normalize_member(Writer *writer, GckApplied *set, const GckChildren *each, List **made)
{
	GckJson value = normalize_child(writer, set, each);

	if (value.data != each->value.data)
		*made = lappend(*made, unconstify(char *, value.data));
	return (GckJsonChild){each->key, value};
}

/* Where several nodes give a default, the first one's counts. */
static bool
has_earlier_default(const GckApplied *set, int position, GckJson name)
{
	for (int i = 0; i < position; i++)
	{
		const GckProperty *property = gck_node_property(set->entries[i].node, name);

		if (property && property->has_default && !set->entries[i].incidental)
			return true;
	}
	return false;
}

/* Writes the members that one node's defaults supply to "out", and returns how many. */
static uint32
add_defaults(Writer *writer, GckApplied *set, int position, GckJsonChild *out, List **made)
{
	const GckObjectRules *rules = &set->entries[position].node->object;
	uint32 count = 0;

	if (rules->ndefaults == 0 || set->entries[position].incidental)
		return 0;
	for (int i = 0; i < rules->nproperties && gck_run_spend(writer->run, 1); i++)
	{
		const GckProperty *property = &rules->properties[i];
		GckChildren member = {.key = property->name};

		if (!property->has_default ||
			gck_json_member(set->value, member.key.data, member.key.len).kind != GCK_JSON_ABSENT ||
			has_earlier_default(set, position, member.key))
			continue;

		/* Defaults can make a small document large, so their bytes count as work. */
		member.value = property->node->default_value;
		gck_run_spend(writer->run, 8 + (int64) member.key.len + member.value.len);
		if (++writer->defaults_open > gck_max_depth)
			gck_run_stop(writer->run, GCK_LIMIT_DEPTH);
		out[count++] = normalize_member(writer, set, &member, made);
		writer->defaults_open--;
	}
	Assert(count <= rules->ndefaults);
	return count;
}

/* normalize_value() for an object. */
static GckJson
normalize_object(Writer *writer, GckApplied *set)
{
	GckJson object = set->value;
	Size room = gck_json_count(object);
	GckJsonChild *members;
	List *made = NIL;
	uint32 count = 0;

	for (int i = 0; i < set->count; i++)
		room += set->entries[i].node->object.ndefaults;
	members = palloc(room * sizeof(GckJsonChild));
	for (GckChildren each = gck_children(object);
		 gck_children_next(&each) && gck_run_spend(writer->run, 1);)
		members[count++] = normalize_member(writer, set, &each, &made);
	for (int i = 0; i < set->count; i++)
		count += add_defaults(writer, set, i, members + count, &made);

	if (writer->run->limit == GCK_LIMIT_NONE && (made != NIL || count > gck_json_count(object)))
		object = gck_encode_container(GCK_JSON_OBJECT, members, count);
	list_free_deep(made);
	pfree(members);
	return object;
}

/* Starts a copy of an array with its first so many elements. */
static void
begin_copy(GckArrayWriter *copy, GckJson array, uint32 count)
{
	GckJsonCursor cursor = gck_json_cursor(array, 0);

	gck_encode_array_begin(copy, gck_json_count(array));
	while (copy->written < count)
		gck_encode_array_add(copy, gck_json_next(&cursor));
}

/* normalize_value() for an array, which is copied from the first element that changes. */
static GckJson
normalize_array(Writer *writer, GckApplied *set)
{
	GckArrayWriter copy = {0};

	for (GckChildren each = gck_children(set->value);
		 gck_children_next(&each) && gck_run_spend(writer->run, 1);)
	{
		GckJson element = normalize_child(writer, set, &each);
		bool is_new = element.data != each.value.data;

		if (is_new && copy.written == 0)
			begin_copy(&copy, set->value, each.index);
		if (is_new || copy.written > 0)
			gck_encode_array_add(&copy, element);
		if (is_new)
			pfree(unconstify(char *, element.data));
	}
	return copy.written > 0 && writer->run->limit == GCK_LIMIT_NONE ? gck_encode_array_end(&copy)
																	: set->value;
}

/*
 * Returns the set's value itself if nothing in it changes, and otherwise a new allocation.  Each
 * part is freed once it is in its parent, so memory stays within a few times the result's size.
 */
static GckJson
normalize_value(Writer *writer, GckApplied *set)
{
	if (set->value.kind == GCK_JSON_NUMBER)
		return normalize_number(set);
	if (set->value.kind == GCK_JSON_OBJECT && set->count > 0)
		return normalize_object(writer, set);
	if (set->value.kind == GCK_JSON_ARRAY && set->count > 0)
		return normalize_array(writer, set);
	return set->value;
}

/* Returns the document itself if nothing changes, or if the run is stopped. */
Jsonb *
gck_normalize(GckRun *run, const GckNode *node, Jsonb *document, bool unconditional)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck normalize", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Writer writer = {run};
	GckApplied set;
	GckJson value;

	gck_applied_start(&set, run, node, gck_json_root(document), unconditional);
	value = normalize_value(&writer, &set);
	MemoryContextSwitchTo(caller);
	if (value.data != set.value.data && run->limit == GCK_LIMIT_NONE)
		document = gck_json_to_jsonb(value);
	MemoryContextDelete(scratch);
	return document;
}
