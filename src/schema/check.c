/*
 * check.c
 *		Does a value pass a node?
 *
 * This is the path that every document takes, so it keeps no account of where it is or why it
 * fails; explain.c finds that out afterwards.  It allocates only to sort a long array, to read a
 * Decimal's string, and for the "unevaluated" keywords.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "datatype/timestamp.h"

#include "schema/check.h"
#include "json/encoding.h"

/* Reading this many bytes of a value counts as one step. */
#define BYTES_PER_STEP 16

/* An integer past this that is spelled as a float has been rounded on its way here. */
#define MAX_EXACT_FLOAT (INT64CONST(1) << 53)

#define FAULT_IF(condition, fault) ((condition) ? GCK_FAULT(fault) : 0)

/* The nodes that have passed for one value, for the "unevaluated" keywords to consult. */
typedef struct Trail
{
	List *nodes;
} Trail;

static bool check_general(GckRun *run, const GckNode *node, GckJson value, Trail *trail);
static bool check_string(GckRun *run, const GckNode *node, GckJson value);
static bool check_number(GckRun *run, const GckNode *node, GckJson value);
static bool check_array(GckRun *run, const GckNode *node, GckJson value);
static bool check_object(GckRun *run, const GckNode *node, GckJson value);

/* The node's rules for this kind of value. */
static pg_attribute_always_inline bool
check_rules(GckRun *run, const GckNode *node, GckJson value)
{
	if (value.kind == GCK_JSON_STRING)
		return check_string(run, node, value);
	if (value.kind == GCK_JSON_OBJECT)
		return check_object(run, node, value);
	if (value.kind == GCK_JSON_ARRAY)
		return check_array(run, node, value);
	return value.kind != GCK_JSON_NUMBER || check_number(run, node, value);
}

/* Does the value pass?  Linking has settled most cases by the value's kind alone. */
static pg_attribute_always_inline bool
check(GckRun *run, const GckNode *node, GckJson value)
{
	if (node->passes & GCK_KIND(value.kind))
		return true;
	node = node->via[value.kind];
	if (node == NULL)
		return false;
	if (node->general & GCK_KIND(value.kind))
		return check_general(run, node, value, NULL);
	return check_rules(run, node, value);
}

/* The same, for other files and for calls that are not worth inlining. */
bool
gck_check(GckRun *run, const GckNode *node, GckJson value)
{
	Assert(value.kind != GCK_JSON_ABSENT);
	return check(run, node, value);
}

/* The fault for too many follows the one for too few. */
static inline GckFaults
range_faults(GckRange range, uint32 count, GckFault too_few)
{
	return FAULT_IF(count < range.min, too_few) | FAULT_IF(count > range.max, too_few + 1);
}

/* The faults against "const" and "enum". */
static pg_attribute_always_inline GckFaults
value_faults(GckRun *run, const GckNode *node, GckJson value)
{
	if (node->constant == NULL && node->enumeration == NULL)
		return 0;
	gck_run_spend(run, value.len / BYTES_PER_STEP);
	return FAULT_IF(unlikely(node->constant) && !gck_values_contain(node->constant, value),
					GCK_FAULT_CONST) |
		   FAULT_IF(node->enumeration && !gck_values_contain(node->enumeration, value),
					GCK_FAULT_ENUM);
}

/* A string's length in characters. */
static uint32
count_characters(GckRun *run, GckJson string)
{
	uint32 count = 0;

	gck_run_spend(run, string.len / BYTES_PER_STEP);
	if (gck_encoding() != PG_UTF8)
		return pg_mbstrlen_with_len(string.data, (int) string.len);
	for (uint32 i = 0; i < string.len; i++)
		count += (string.data[i] & 0xC0) != 0x80;
	return count;
}

/* The faults against a string's length, format and pattern. */
static pg_attribute_always_inline GckFaults
string_faults(GckRun *run, const GckStringRules *rules, GckJson value)
{
	GckFaults faults = 0;

	/* The number of bytes usually settles it. */
	if (value.len > rules->length.max ||
		(value.len + MAX_MULTIBYTE_CHAR_LEN - 1) / MAX_MULTIBYTE_CHAR_LEN < rules->length.min)
		faults = range_faults(rules->length, count_characters(run, value), GCK_FAULT_MIN_LENGTH);

	/* maxLength is how a schema keeps long strings away from its pattern. */
	if (faults & GCK_FAULT(GCK_FAULT_MAX_LENGTH))
		return faults;
	if (unlikely(rules->format) && gck_run_spend(run, 1 + value.len))
		faults |= FAULT_IF(!rules->format(value.data, (int) value.len), GCK_FAULT_FORMAT);
	if (unlikely(rules->regex.pattern))
		faults |= FAULT_IF(!gck_run_matches(run, &rules->regex, value), GCK_FAULT_PATTERN);
	return faults;
}

/* The faults against a number's type, bounds and multiple. */
static pg_attribute_always_inline GckFaults
number_faults(GckRun *run, const GckNumberRules *rules, const GckNumber *number)
{
	GckFaults faults = 0;

	if (rules->integer && number->scale > 0 &&
		(rules->no_fraction || !gck_number_is_integer(number)))
		return GCK_FAULT(GCK_FAULT_TYPE);
	if (rules->minimum)
		faults |= FAULT_IF(gck_number_compare(number, rules->minimum) < 0, GCK_FAULT_MINIMUM);
	if (rules->maximum)
		faults |= FAULT_IF(gck_number_compare(number, rules->maximum) > 0, GCK_FAULT_MAXIMUM);
	if (unlikely(rules->exclusive_minimum))
		faults |= FAULT_IF(gck_number_compare(number, rules->exclusive_minimum) <= 0,
						   GCK_FAULT_EXCLUSIVE_MINIMUM);
	if (unlikely(rules->exclusive_maximum))
		faults |= FAULT_IF(gck_number_compare(number, rules->exclusive_maximum) >= 0,
						   GCK_FAULT_EXCLUSIVE_MAXIMUM);
	if (unlikely(rules->multiple_of) &&
		gck_run_spend(run, gck_number_multiple_cost(number, rules->multiple_of)))
		faults |=
			FAULT_IF(!gck_number_is_multiple(number, rules->multiple_of), GCK_FAULT_MULTIPLE_OF);
	return faults;
}

/* The faults against "contains".  Counting stops once the answer is known. */
static GckFaults
contains_faults(GckRun *run, const GckArrayRules *rules, GckJson array)
{
	GckChildren children = gck_children(array);
	uint32 enough = rules->contained.max == GCK_UNBOUNDED ? rules->contained.min : GCK_UNBOUNDED;
	uint32 found = 0;

	while (found < enough && gck_children_next(&children) && gck_run_spend(run, 1))
		found += gck_check(run, rules->contains, children.value);
	return range_faults(rules->contained, found, GCK_FAULT_MIN_CONTAINS);
}

/* The faults of an array as a whole. */
static pg_attribute_always_inline GckFaults
array_faults(GckRun *run, const GckArrayRules *rules, GckJson array)
{
	uint32 count = gck_json_count(array);
	GckFaults faults = range_faults(rules->count, count, GCK_FAULT_MIN_ITEMS);

	if (unlikely(rules->unique) && count > 1 &&
		gck_run_spend(run, 4 * count + array.len / BYTES_PER_STEP))
		faults |= FAULT_IF(!gck_values_are_unique(array), GCK_FAULT_UNIQUE_ITEMS);
	if (unlikely(rules->contains))
		faults |= contains_faults(run, rules, array);
	return faults;
}

/* Every one of the node's own keywords that the value fails, for an explanation. */
GckFaults
gck_check_faults(GckRun *run, const GckNode *node, GckJson value)
{
	GckFaults faults = 0;

	if (!(node->types & GCK_KIND(value.kind)))
		return GCK_FAULT(GCK_FAULT_TYPE);
	if (value.kind == GCK_JSON_NUMBER)
	{
		GckNumber number = gck_number(value);

		faults = number_faults(run, &node->number, &number);
	}
	else if (value.kind == GCK_JSON_STRING)
		faults = string_faults(run, &node->string, value);
	else if (value.kind == GCK_JSON_ARRAY)
		faults = array_faults(run, &node->array, value);
	else if (value.kind == GCK_JSON_OBJECT)
		faults = range_faults(node->object.count, gck_json_count(value), GCK_FAULT_MIN_PROPERTIES);

	return faults | value_faults(run, node, value) |
		   FAULT_IF(node->negated && gck_check(run, node->negated, value), GCK_FAULT_NOT);
}

/* RFC 3339 has a year 0 and offsets up to 23:59, which the server does not read. */
static bool
moment_fits(GckJson string, Oid type)
{
	const char *offset;

	/* A stopped run skips the format's own check. */
	if (string.len < strlen("YYYY-MM-DD") || memcmp(string.data, "0000", strlen("0000")) == 0)
		return false;
	offset = string.data + string.len - strlen("+hh:mm");
	return type == DATEOID || (offset[0] != '+' && offset[0] != '-') ||
		   (offset[1] - '0') * 10 + (offset[2] - '0') <= MAX_TZDISP_HOUR;
}

/* Does a scalar that passed the node fit the SQL type that a contract reads it as? */
bool
gck_check_fits(const GckNode *node, GckJson value)
{
	if (value.kind == GCK_JSON_NUMBER && node->number.bigint)
	{
		GckNumber number = gck_number(value);
		int64 integer;

		return gck_number_to_int64(&number, &integer) &&
			   (number.scale == 0 || (integer <= MAX_EXACT_FLOAT && integer >= -MAX_EXACT_FLOAT));
	}
	if (value.kind == GCK_JSON_STRING &&
		(node->string.type == DATEOID || node->string.type == TIMESTAMPTZOID))
		return moment_fits(value, node->string.type);
	return true;
}

/* Does a string pass the node's own rules? */
static bool
check_string(GckRun *run, const GckNode *node, GckJson value)
{
	if (value_faults(run, node, value) || string_faults(run, &node->string, value))
		return false;
	if (OidIsValid(node->string.type))
		run->doubts += !gck_check_fits(node, value);
	return true;
}

/* Does a number pass the node's own rules? */
static bool
check_number(GckRun *run, const GckNode *node, GckJson value)
{
	GckNumber number = gck_number(value);

	if (number_faults(run, &node->number, &number) || value_faults(run, node, value))
		return false;
	if (node->number.bigint)
	{
		run->unnormalized |= number.scale > 0;

		/* Twelve decimal digits always fit. */
		run->doubts += number.weight >= 3 && !gck_check_fits(node, value);
	}
	return true;
}

/* Does an array pass the node's own rules, and each element its schema? */
static bool
check_array(GckRun *run, const GckNode *node, GckJson value)
{
	const GckArrayRules *rules = &node->array;
	uint32 count = gck_json_count(value);
	GckJsonCursor cursor = gck_json_cursor(value, 0);

	if (rules->items == NULL)
		count = Min(count, list_length(rules->prefix));
	if (!gck_run_spend(run, 1 + count) || array_faults(run, rules, value))
		return false;
	for (uint32 i = 0; i < count; i++)
	{
		if (!check(run, gck_node_item(rules, i), gck_json_next(&cursor)))
			return false;
	}
	return true;
}

/* propertyNames and patternProperties, for one member.  Sets *described if a pattern matches. */
static bool
check_by_name(GckRun *run, const GckObjectRules *rules, GckJson key, GckJson member,
			  bool *described)
{
	ListCell *cell;

	if (rules->property_names && !gck_check(run, rules->property_names, key))
		return false;
	foreach(cell, rules->patterns)
	{
		const GckPatternProperty *pattern = lfirst(cell);

		if (!gck_run_matches(run, &pattern->regex, key))
			continue;
		if (!gck_check(run, pattern->node, member))
			return false;
		*described = true;
	}
	return run->limit == GCK_LIMIT_NONE;
}

/* Does an object pass the node's own rules, and each member its schema? */
static bool
check_object(GckRun *run, const GckNode *node, GckJson value)
{
	const GckObjectRules *rules = &node->object;
	uint32 count = gck_json_count(value);
	GckJsonCursor keys = gck_json_cursor(value, 0);
	GckJsonCursor members = gck_json_cursor(value, count);
	bool by_name = rules->patterns != NIL || rules->property_names != NULL;
	int required = rules->nrequired;
	int defaults = rules->ndefaults;

	if (range_faults(rules->count, count, GCK_FAULT_MIN_PROPERTIES) || count < required ||
		!gck_run_spend(run, 1 + count + members.offset / (4 * BYTES_PER_STEP)))
		return false;
	while (count-- > 0)
	{
		GckJson key = gck_json_next_key(&keys);
		GckJson member = gck_json_next(&members);
		const GckProperty *property = gck_node_property(node, key);
		const GckNode *child = NULL;
		bool described = false;

		if (property != NULL)
		{
			required -= property->required;
			defaults -= property->has_default;
			child = property->node;
		}
		if (unlikely(by_name) && !check_by_name(run, rules, key, member, &described))
			return false;
		if (child == NULL && !described)
		{
			child = rules->additional;
			run->doubts += rules->closed && child == NULL && property == NULL;
		}
		if (child != NULL && !check(run, child, member))
			return false;
	}
	run->unnormalized |= defaults > 0;
	return required == 0;
}

/* A subschema for the same value.  If it fails, it leaves no trace. */
static bool
check_in_place(GckRun *run, const GckNode *node, GckJson value, Trail *trail)
{
	uint32 doubts = run->doubts;
	int length = trail ? list_length(trail->nodes) : 0;

	if (trail == NULL
			? check(run, node, value)
			: (node->kinds & GCK_KIND(value.kind)) && check_general(run, node, value, trail))
		return true;
	run->doubts = doubts;
	if (trail != NULL)
		trail->nodes = list_truncate(trail->nodes, length);
	return false;
}

/* Does the value pass an anyOf or a oneOf?  Branches that its tag rules out are skipped. */
static bool
check_union(GckRun *run, const GckUnion *choice, GckJson value, Trail *trail)
{
	GckJson tag = gck_check_tag(choice, value);
	int enough = choice->exclusive ? 2 : trail ? choice->count : 1;
	int passed = 0;
	int i;

	for (i = 0; i < choice->count && passed < enough; i++)
	{
		const GckBranch *branch = &choice->branches[i];

		if (gck_check_is_candidate(branch, value, tag))
			passed += check_in_place(run, branch->node, value, trail);
	}
	gck_run_spend(run, (int64) i * (1 + tag.len / BYTES_PER_STEP));
	return choice->exclusive ? passed == 1 : passed > 0;
}

/* Does the object have what one of its properties demands, if that is present? */
static bool
check_dependency(GckRun *run, const GckDependency *dependency, GckJson object, Trail *trail)
{
	GckChildren names;

	if (gck_json_member(object, dependency->name.data, dependency->name.len).kind ==
		GCK_JSON_ABSENT)
		return true;
	if (dependency->node != NULL)
		return check_in_place(run, dependency->node, object, trail);
	for (names = gck_children(dependency->required); gck_children_next(&names);)
	{
		if (gck_json_member(object, names.value.data, names.value.len).kind == GCK_JSON_ABSENT)
			return false;
	}
	return gck_run_spend(run, names.count);
}

/* Does the value pass all that the node applies to that same value? */
static bool
check_subschemas(GckRun *run, const GckNode *node, GckJson value, Trail *trail)
{
	ListCell *cell;

	foreach(cell, node->all_of)
	{
		if (!gck_run_spend(run, 1) || !check_in_place(run, lfirst(cell), value, trail))
			return false;
	}
	if (node->dynamic_target &&
		!check_in_place(run, gck_scope_resolve(run->scope, node), value, trail))
		return false;
	foreach(cell, node->unions)
	{
		if (!check_union(run, lfirst(cell), value, trail))
			return false;
	}
	if (node->negated && check_in_place(run, node->negated, value, NULL))
		return false;
	if (node->condition)
	{
		const GckNode *next =
			check_in_place(run, node->condition, value, trail) ? node->then : node->otherwise;

		if (next && !check_in_place(run, next, value, trail))
			return false;
	}
	foreach(cell, node->object.dependencies)
	{
		if (!gck_run_spend(run, 1) || !check_dependency(run, lfirst(cell), value, trail))
			return false;
	}
	return true;
}

/* Do the node's own keywords evaluate this child, so that "unevaluated" does not? */
bool
gck_check_evaluates(GckRun *run, const GckNode *node, const GckNode *asker, GckJson key,
					uint32 index, GckJson child)
{
	const GckProperty *property;
	ListCell *cell;

	if (!gck_run_spend(run, 1))
		return true;
	if (key.kind == GCK_JSON_ABSENT)
		return gck_node_item(&node->array, index) || (node->array.unevaluated && node != asker) ||
			   (node->array.contains_evaluates && gck_check(run, node->array.contains, child));

	property = gck_node_property(node, key);
	if (node->object.additional || (property && property->node) ||
		(node->object.unevaluated && node != asker))
		return true;
	foreach(cell, node->object.patterns)
	{
		if (gck_run_matches(run, &((const GckPatternProperty *) lfirst(cell))->regex, key))
			return true;
	}
	return false;
}

/* The rest of a node that has unevaluatedProperties or unevaluatedItems. */
static bool
check_unevaluated(GckRun *run, const GckNode *node, const GckNode *unevaluated, GckJson value)
{
	Trail trail = {list_make1(unconstify(GckNode *, node))};
	GckChildren children = gck_children(value);
	bool passed = check_subschemas(run, node, value, &trail);

	Assert(GCK_KIND(value.kind) & GCK_CONTAINERS);
	while (passed && gck_children_next(&children))
	{
		bool evaluated = false;

		for (int i = 0; !evaluated && i < list_length(trail.nodes); i++)
			evaluated = gck_check_evaluates(run, list_nth(trail.nodes, i), node, children.key,
											children.index, children.value);
		passed = evaluated || gck_check(run, unevaluated, children.value);
	}
	list_free(trail.nodes);
	return passed;
}

/* Does the number that a string spells pass?  For a Decimal, it must spell one. */
static bool
check_decimal(GckRun *run, const GckNode *node, GckJson string)
{
	GckJson number = gck_number_from_string(string);
	bool passed;

	if (number.kind == GCK_JSON_ABSENT)
		return !node->decimal;
	passed = gck_run_spend(run, 8 + string.len) && gck_check(run, node, number);
	pfree(gck_json_numeric(number));
	return passed;
}

/* Every keyword, for a value whose kind the node allows.  Only containers have a trail. */
static bool
check_general(GckRun *run, const GckNode *node, GckJson value, Trail *trail)
{
	const GckNode *unevaluated = gck_node_unevaluated(node, value.kind);
	const GckScope *outer = run->scope;
	GckScope scope;
	bool passed;

	Assert(node->kinds & GCK_KIND(value.kind));
	if (!gck_run_spend(run, 1))
		return false;
	if ((GCK_KIND(value.kind) & GCK_CONTAINERS) && value_faults(run, node, value))
		return false;
	if (node->bounds_strings && value.kind == GCK_JSON_STRING && !check_decimal(run, node, value))
		return false;

	if (unlikely(node->enters_scope))
		run->scope = gck_scope_enter(outer, node, &scope);
	passed = (!(node->ruled & GCK_KIND(value.kind)) || check_rules(run, node, value)) &&
			 (unevaluated ? check_unevaluated(run, node, unevaluated, value)
						  : check_subschemas(run, node, value, trail));
	run->scope = outer;

	if (passed && trail != NULL)
		trail->nodes = lappend(trail->nodes, unconstify(GckNode *, node));
	return passed;
}
