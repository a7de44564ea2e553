/*
 * walk.c
 *		Visiting each place of a proposal, and mutating its objects and arrays.
 *
 * The text, the parsed document and the schema are walked together, so a place has the nodes of the
 * branch that its value meant.  Of elements that have the same nodes only the first and the last
 * are visited: the number of mutations follows the schema's size, not the proposal's.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "base/settings.h"
#include "mutate/mutator.h"
#include "schema/applied.h"
#include "json/builder.h"
#include "json/convert.h"
#include "json/pointer.h"

/* How many elements to try where the schema has no maxItems. */
#define LONG_ARRAY 101

#define UNKNOWN_FIELD "unknown_field"

static void visit(GckMutator *mutator, GckPlace *place, GckApplied *set);

/* Fills in a place's value, its nodes, and what the contract does with it. */
static void
describe(const GckMutator *mutator, GckPlace *place, const GckApplied *set)
{
	place->value = set->value;
	place->use = gck_dependents_of(mutator->good, GCK_FROM_PROPOSAL, place->pointer);
	for (int i = 0; i < set->count; i++)
	{
		const GckNode *node = set->entries[i].node;

		if (!set->entries[i].incidental)
			place->nodes = lappend(place->nodes, unconstify(GckNode *, node));
		if (node->unions || node->condition || node->object.dependencies)
			place->flexible = true;
	}
}

/* The place of a member or an element, with no text yet. */
static GckPlace
child_place(const GckPlace *parent, const char *token)
{
	GckPlace place = {.flexible = parent->flexible};
	StringInfoData pointer;

	initStringInfo(&pointer);
	appendStringInfoString(&pointer, parent->pointer);
	gck_json_pointer_append(&pointer, token, strlen(token));
	place.pointer = pointer.data;
	place.name = parent->value.kind == GCK_JSON_OBJECT ? token : NULL;
	return place;
}

/* A place before the object's closing brace. */
static GckPlace
new_member(const GckPlace *object, const char *name)
{
	GckPlace place = child_place(object, name);

	Assert(object->value.kind == GCK_JSON_OBJECT && object->span != NULL);
	place.start = place.end = object->end - 1;
	place.lead = psprintf("%s%s: ", object->span->size > 1 ? ", " : "", gck_spans_quote(name));
	return place;
}

/* Finds the nodes of a child.  The work limits start afresh, since they are for one proposal. */
static void
descend(GckApplied *set, GckApplied *parent, const GckChildren *child)
{
	gck_run_start(parent->run);
	gck_applied_descend(set, parent, child);
}

/* A decimal that is written as a string is mutated as the number that it spells. */
static bool
descend_as_number(GckApplied *set, GckApplied *parent, GckChildren child)
{
	for (int i = 0; i < set->count && child.value.kind == GCK_JSON_STRING; i++)
	{
		if (!set->entries[i].node->decimal)
			continue;
		child.value = gck_number_from_string(child.value);
		descend(set, parent, &child);
		return true;
	}
	return false;
}

/* Does the object need this member, with no default to stand in for it? */
static bool
is_required(const GckPlace *object, const char *name)
{
	bool required = false;
	ListCell *cell;

	foreach(cell, object->nodes)
	{
		const GckProperty *property = gck_node_property(lfirst(cell), gck_values_string(name));

		if (property && property->has_default)
			return false;
		required |= property && property->required;
	}
	return required;
}

/* Does the schema name this member among the object's properties? */
static bool
is_named(const GckPlace *object, GckJson name)
{
	ListCell *cell;

	foreach(cell, name.kind == GCK_JSON_STRING ? object->nodes : NIL)
	{
		if (gck_node_property(lfirst(cell), name))
			return true;
	}
	return false;
}

/* Leaves a member out, with the comma after it or, if it is the last, the one before it. */
static void
remove_member(GckMutator *mutator, const GckPlace *object, const GckSpanChild *member,
			  const GckSpan *previous, GckPlace place)
{
	GckSpanChild next = *member;
	bool required = is_required(object, place.name);

	place.start = member->key->text;
	if (gck_spans_next(&next))
		place.end = next.key->text;
	else if (previous)
		place.start = gck_span_end(previous);
	gck_mutate_value(mutator, &place, required ? "missing_required" : "missing_optional", "",
					 required ? gck_place_schema(object) : GCK_PROBE);
}

/* A hash that is equal for values of one type under the same nodes. */
static int
signature(const GckApplied *set)
{
	uint32 hash = set->value.kind;

	for (int i = 0; i < set->count; i++)
		hash = hash_combine(hash, murmurhash32(set->entries[i].node->id));
	return (int) hash;
}

/* Is it the version_field of a fixture's request, in which no value is refused? */
static bool
is_ignored(const GckAdmission *good, const GckPlace *parent, const char *name)
{
	const char *field = gck_admission_version(good)->version_field;

	return gck_admission_request(good)->any_version && *parent->pointer == '\0' && field &&
		   strcmp(field, name) == 0;
}

/*
 * Visits an object's members or an array's elements, skipping those that are like an earlier one.
 */
static void
visit_children(GckMutator *mutator, const GckPlace *parent, GckApplied *set)
{
	GckChildren elements = gck_children(parent->value);
	const GckSpan *previous = NULL;
	List *seen = NIL;

	for (GckSpanChild child = {parent->span}; gck_spans_next(&child); previous = child.value)
	{
		const char *token = gck_spans_name(&child);
		GckChildren member = {.key = gck_values_string(token)};
		const GckChildren *value = child.key ? &member : &elements;
		GckApplied inner;
		GckPlace place;

		CHECK_FOR_INTERRUPTS();
		member.value = gck_json_get(parent->value, token);
		gck_children_next(&elements);
		descend(&inner, set, value);
		if (!is_named(parent, value->key) && elements.index + 1 < elements.count &&
			list_member_int(seen, signature(&inner)))
			continue;
		seen = lappend_int(seen, signature(&inner));
		if (is_ignored(mutator->good, parent, token))
			continue;

		place = child_place(parent, token);
		place.flexible |= descend_as_number(&inner, set, *value);
		place.span = child.value;
		place.start = child.value->text;
		place.end = gck_span_end(child.value);
		visit(mutator, &place, &inner);
		if (child.key)
			remove_member(mutator, parent, &child, previous, place);
	}
}

/* Some value of the first of these types that the node takes; absent if it takes none. */
static GckJson
sample_for(const GckNode *node)
{
	GckBuilder builder = {0};
	GckJson samples;

	gck_build_array(&builder, NULL);
	gck_build_integer(&builder, NULL, 1);
	gck_build_string(&builder, NULL, "a");
	gck_build_json(&builder, NULL, gck_json_root(gck_json_empty_array()));
	samples = gck_json_root(gck_build_finish(&builder));
	for (GckChildren each = gck_children(samples); gck_children_next(&each);)
	{
		if (node->kinds & GCK_KIND(each.value.kind))
			return each.value;
	}
	return GCK_JSON_NONE;
}

/* Visits the optional members that the proposal leaves out, since they have bounds too. */
static void
visit_absent_members(GckMutator *mutator, const GckPlace *object, GckApplied *set)
{
	List *done = NIL;
	ListCell *cell;

	foreach(cell, object->nodes)
	{
		const GckObjectRules *rules = &((GckNode *) lfirst(cell))->object;

		for (int i = 0; i < rules->nproperties; i++)
		{
			const GckProperty *property = &rules->properties[i];
			char *name = gck_json_to_cstring(property->name);
			GckChildren member = {.key = property->name};
			GckPlace place = new_member(object, name);
			GckApplied inner;

			if (property->node == NULL || list_member(done, makeString(name)) ||
				gck_json_get(object->value, name).kind != GCK_JSON_ABSENT)
				continue;
			done = lappend(done, makeString(name));
			member.value = sample_for(property->node);
			if (member.value.kind == GCK_JSON_ABSENT)
				continue;
			descend(&inner, set, &member);
			visit(mutator, &place, &inner);
		}
	}
}

/* Who has to stop an unknown field: nobody in a map, and the schema in a record. */
static GckGates
unknown_field_owners(const GckPlace *object)
{
	bool has_names = false;
	ListCell *cell;

	foreach(cell, object->nodes)
	{
		const GckObjectRules *rules = &((GckNode *) lfirst(cell))->object;

		if (rules->patterns || (rules->additional && rules->additional->types &&
								rules->additional->passes != GCK_ALL_KINDS))
			return GCK_PROBE;
		has_names |= rules->nproperties > 0;
	}
	return has_names ? GCK_GATES(GCK_GATE_SCHEMA) : GCK_PROBE;
}

/* The container cut short, or filled up with its last value; NULL if that is too large to send. */
static const char *
resized(const GckPlace *place, const GckNode *node, uint32 count)
{
	bool is_object = place->value.kind == GCK_JSON_OBJECT;
	const char *last = "null";
	StringInfoData text;
	uint32 written = 0;

	initStringInfo(&text);
	appendStringInfoChar(&text, is_object ? '{' : '[');
	for (GckSpanChild child = {place->span}; written < count && gck_spans_next(&child); written++)
	{
		last = gck_span_text(child.value);
		appendStringInfo(&text, "%s%s%s%s", written > 0 ? ", " : "",
						 child.key ? gck_span_text(child.key) : "", child.key ? ": " : "", last);
	}
	for (; written < count && text.len <= gck_max_proposal_size; written++)
	{
		appendStringInfoString(&text, written > 0 ? ", " : "");
		if (is_object)
			appendStringInfo(&text, "\"extra%u\": ", written);
		appendStringInfoString(&text, last);
	}
	appendStringInfoChar(&text, is_object ? '}' : ']');
	return text.len <= gck_max_proposal_size ? text.data : NULL;
}

/* The elements that "contains" does not match, and so many copies of the last that it does. */
static const char *
with_matches(const GckPlace *place, const GckNode *node, uint32 count)
{
	GckChildren values = gck_children(place->value);
	const char *match = NULL;
	StringInfoData text;

	initStringInfo(&text);
	for (GckSpanChild child = {place->span}; gck_spans_next(&child) && gck_children_next(&values);)
	{
		GckRun run;

		gck_run_start(&run);
		if (gck_check(&run, node->array.contains, values.value))
			match = gck_span_text(child.value);
		else
			appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "", gck_span_text(child.value));
	}
	for (uint32 i = 0; match && i < count && text.len <= gck_max_proposal_size; i++)
		appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "", match);
	return match && text.len <= gck_max_proposal_size ? psprintf("[%s]", text.data) : NULL;
}

/* Tries both sides of each bound on a length or a count. */
void
gck_mutate_range(GckMutator *mutator, const GckPlace *place, const GckNode *node, const char *what,
				 GckRange range, GckResize resize)
{
	const struct
	{
		bool applies;
		const char *side;
		uint32 size;
		GckGates owners;
	} cases[] = {
		{range.min > 0, "below_min", range.min - 1, gck_place_schema(place)},
		{range.min > 0, "at_min", range.min, GCK_PROBE},
		{range.max < GCK_UNBOUNDED, "at_max", range.max, GCK_PROBE},
		{range.max < GCK_UNBOUNDED, "above_max", range.max + 1, gck_place_schema(place)},
	};

	for (size_t i = 0; i < lengthof(cases); i++)
	{
		const char *value = cases[i].applies ? resize(place, node, cases[i].size) : NULL;

		if (value)
			gck_mutate_value(mutator, place, psprintf("%s_%s", cases[i].side, what), value,
							 cases[i].owners);
	}
}

/* Reports the mutations of an object, and visits its members. */
static void
mutate_object(GckMutator *mutator, const GckPlace *place, GckApplied *set)
{
	GckPlace unknown = new_member(place, UNKNOWN_FIELD);
	GckSpanChild first = {place->span};
	bool needs_members = false;
	ListCell *cell;

	if (gck_json_get(place->value, UNKNOWN_FIELD).kind == GCK_JSON_ABSENT)
		gck_mutate_value(mutator, &unknown, "unknown_field", "true", unknown_field_owners(place));
	if (gck_spans_next(&first))
	{
		GckPlace again = new_member(place, gck_spans_name(&first));

		gck_mutate_value(mutator, &again, "duplicate_key", gck_span_text(first.value),
						 GCK_GATES(GCK_GATE_PARSER));
		for (GckSpanChild member = {place->span}; gck_spans_next(&member);)
			needs_members |= is_required(place, gck_spans_name(&member));
		gck_mutate_value(mutator, place, "empty_object", "{}",
						 needs_members ? gck_place_schema(place) : GCK_PROBE);
	}
	foreach(cell, place->nodes)
		gck_mutate_range(mutator, place, lfirst(cell), "properties",
						 ((GckNode *) lfirst(cell))->object.count, resized);
	visit_children(mutator, place, set);
	visit_absent_members(mutator, place, set);
}

/* The gate_each that has this array as its items, or as the one beside them; or NULL. */
static const GckStep *
each_over(const GckAdmission *good, const GckPlace *array, bool beside)
{
	ListCell *cell;

	foreach(cell, *array->pointer ? gck_admission_contract(good)->loops : NIL)
	{
		const GckStep *each = lfirst(cell);
		const GckVariable *variable = beside ? each->beside : each->items;

		for (int i = 0; variable && i < gck_admission_elements(good, each->loop); i++)
		{
			if (strcmp(gck_bind_pointer(good, variable, i), array->pointer) == 0)
				return each;
		}
	}
	return NULL;
}

/*
 * Is it the one of two paired arrays that only says more about the other's elements?  That is the
 * second, unless it alone names rows, as ids do beside amounts.
 */
static bool
goes_with_another(const GckAdmission *good, const GckPlace *array)
{
	const GckStep *second = each_over(good, array, true);
	const GckStep *each = second ? second : each_over(good, array, false);
	uint8 about = 0;
	ListCell *cell;

	foreach(cell, each ? gck_admission_contract(good)->locks : NIL)
	{
		if (((GckStep *) lfirst(cell))->loop == each)
			about |= ((GckStep *) lfirst(cell))->about;
	}
	return (second != NULL) != (about == GCK_ABOUT_BESIDE);
}

/*
 * Sends an element twice.  Where the array can be no longer, the copy takes the last one's place.
 * Some gate has to stop that, unless no step uses the array or it only goes with another.
 */
static void
repeat_element(GckMutator *mutator, const GckPlace *place, GckGates owners)
{
	uint32 count = gck_json_count(place->value);
	const char *longer = resized(place, NULL, count + 1);
	List *values = longer ? list_make1(unconstify(char *, longer)) : NIL;
	GckSpanChild first = {place->span};

	if (count > 1 && gck_spans_next(&first) && (longer = resized(place, NULL, count - 1)) != NULL)
		values = lappend(values, psprintf("%.*s, %s]", (int) strlen(longer) - 1, longer,
										  gck_span_text(first.value)));
	if (owners != GCK_GATES(GCK_GATE_SCHEMA) && (place->use.written || place->use.gates) &&
		!goes_with_another(mutator->good, place))
		owners = GCK_ANY_GATE;
	if (values != NIL)
		gck_mutate_value(mutator, place, "repeated_element",
						 gck_mutate_well_formed(mutator, place, values), owners);
}

/* Reports the mutations of an array, and visits its elements. */
static void
mutate_array(GckMutator *mutator, const GckPlace *place, GckApplied *set)
{
	uint32 count = gck_json_count(place->value);
	const GckStep *each = each_over(mutator->good, place, false);
	GckGates empty = each && each->min > 0 ? GCK_GATES(GCK_GATE_SCHEMA) : GCK_PROBE;
	GckGates repeated = GCK_PROBE;
	bool bounded = false;
	const char *longer;
	ListCell *cell;

	foreach(cell, place->nodes)
	{
		const GckArrayRules *rules = &((GckNode *) lfirst(cell))->array;

		gck_mutate_range(mutator, place, lfirst(cell), "items", rules->count, resized);
		if (rules->contains)
			gck_mutate_range(mutator, place, lfirst(cell), "contains", rules->contained,
							 with_matches);
		empty |= rules->count.min > 0 ? gck_place_schema(place) : GCK_PROBE;
		repeated |= rules->unique ? gck_place_schema(place) : GCK_PROBE;
		bounded |= rules->count.max < GCK_UNBOUNDED;
	}
	if (count == 0)
		return;
	gck_mutate_value(mutator, place, "empty_array", "[]", empty);
	repeat_element(mutator, place, repeated);
	if (!bounded && count < LONG_ARRAY && (longer = resized(place, NULL, LONG_ARRAY)) != NULL)
		gck_mutate_value(mutator, place, "long_array", longer, GCK_PROBE);
	visit_children(mutator, place, set);
}

/* Tries a value of another JSON type. */
void
gck_mutate_type(GckMutator *mutator, const GckPlace *place, const char *kind, const char *value,
				GckJsonKind type)
{
	GckGates owners = GCK_PROBE;
	ListCell *cell;

	foreach(cell, place->nodes)
	{
		if (!(((GckNode *) lfirst(cell))->kinds & GCK_KIND(type)))
			owners = gck_place_schema(place);
	}
	gck_mutate_value(mutator, place, kind, value, owners);
}

/* Reports every mutation of one place, and of the places within it. */
static void
visit(GckMutator *mutator, GckPlace *place, GckApplied *set)
{
	GckJsonKind kind = set->value.kind;

	check_stack_depth();
	describe(mutator, place, set);
	if (place->span && kind != GCK_JSON_NULL)
		gck_mutate_type(mutator, place, "null", "null", GCK_JSON_NULL);

	if (kind == GCK_JSON_OBJECT)
		mutate_object(mutator, place, set);
	else if (kind == GCK_JSON_ARRAY)
		mutate_array(mutator, place, set);
	else if (kind == GCK_JSON_NUMBER)
		gck_mutate_number(mutator, place);
	else if (kind == GCK_JSON_STRING)
		gck_mutate_string(mutator, place);
	else if (kind != GCK_JSON_NULL)
		gck_mutate_type(mutator, place, "boolean_as_string",
						gck_spans_quote(gck_span_text(place->span)), GCK_JSON_STRING);
	if (kind < GCK_JSON_NULL)
		gck_mutate_identity(mutator, place);
}

/* Visits the whole proposal. */
void
gck_mutate_walk(GckMutator *mutator, const GckSpan *root)
{
	const GckAdmission *good = mutator->good;
	GckPlace place = {.pointer = "", .span = root, .start = root->text, .end = gck_span_end(root)};
	GckApplied set;
	GckRun run;

	gck_run_start(&run);
	gck_applied_start(&set, &run, gck_admission_contract(good)->schema->root,
					  gck_json_root(gck_admission_given(good)), false);
	visit(mutator, &place, &set);
}
