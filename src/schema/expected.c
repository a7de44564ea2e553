/*
 * expected.c
 *		The words for what a schema expects.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "schema/expected.h"
#include "json/convert.h"
#include "json/encoding.h"

/* About the most bytes of one quoted value, and of a list of them. */
#define MAX_QUOTE 200
#define MAX_LIST 400

typedef struct Listing
{
	List *items;
	char *text;
} Listing;

/* The length, at most "most" bytes, at which text can be cut between characters. */
static int
clip(const char *text, int len, int most)
{
	return pg_encoding_mbcliplen(gck_encoding(), text, len, most);
}

/* A schema's value as JSON text, cut short if it is long. */
const char *
gck_expected_quote(GckJson value)
{
	char *text;
	char *quote;
	int len;

	if (value.len > 8 * MAX_QUOTE && (GCK_KIND(value.kind) & GCK_CONTAINERS))
		return value.kind == GCK_JSON_ARRAY ? "[...]" : "{...}";
	if (value.len > MAX_QUOTE && value.kind == GCK_JSON_STRING)
		value.len = clip(value.data, (int) value.len, MAX_QUOTE + MAX_MULTIBYTE_CHAR_LEN);
	text = JsonbToCString(NULL, &gck_json_to_jsonb(value)->root, MAX_QUOTE);
	len = (int) strlen(text);
	if (len > MAX_QUOTE)
		quote = psprintf("%.*s...", clip(text, len, MAX_QUOTE - 4), text);
	else
		quote = pstrdup(text);
	pfree(text);
	return quote;
}

/* Adds a value that is not there yet.  Returns false once the list is full. */
static bool
append_item(Listing *list, GckJson value)
{
	bool is_full = list->text && strlen(list->text) > MAX_LIST;
	const char *item = is_full ? "..." : gck_expected_quote(value);
	char *before = list->text;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, list->items)
	{
		if (strcmp(lfirst(cell), item) == 0)
			return true;
	}
	list->items = lappend(list->items, unconstify(char *, item));
	list->text = before ? psprintf("%s, %s", before, item) : pstrdup(item);
	if (before != NULL)
		pfree(before);
	return !is_full;
}

/* Lists the values that the nodes' enums and consts allow. */
const char *
gck_expected_values(List *nodes)
{
	Listing list = {0};
	bool room = true;
	ListCell *cell;

	foreach(cell, nodes)
	{
		const GckValueSet *set = gck_node_values(lfirst(cell));

		for (int i = 0; room && i < set->count; i++)
			room = append_item(&list, set->values[i]);
	}
	if (list.items == NIL)
		return "is not allowed";
	return psprintf(list_length(list.items) == 1 ? "must be %s" : "must be one of %s", list.text);
}

/* Says that a property is unknown, and lists those that the nodes describe. */
const char *
gck_expected_properties(List *nodes)
{
	Listing list = {0};
	bool room = true;
	ListCell *cell;

	foreach(cell, nodes)
	{
		const GckObjectRules *rules = &((const GckNode *) lfirst(cell))->object;

		for (int i = 0; room && i < rules->nproperties; i++)
			room = append_item(&list, rules->properties[i].name);
	}
	if (list.items == NIL)
		return "is not a property that the schema describes";
	return psprintf("is not a property that the schema describes; it has %s", list.text);
}

/* Says which kinds of value are allowed, as in "must be a string or null". */
static const char *
name_types(GckKinds kinds, bool integer)
{
	const char *names[GCK_JSON_ABSENT] = {[GCK_JSON_STRING] = "a string",
										  [GCK_JSON_NUMBER] = integer ? "an integer" : "a number",
										  [GCK_JSON_TRUE] = "a boolean",
										  [GCK_JSON_ARRAY] = "an array",
										  [GCK_JSON_OBJECT] = "an object"};
	const char *text = NULL;

	if (kinds & GCK_BOOLEANS)
		kinds |= GCK_BOOLEANS;
	for (int kind = 0; kind < GCK_JSON_ABSENT; kind++)
	{
		if ((kinds & GCK_KIND(kind)) && names[kind])
			text = psprintf("%s %s", text ? psprintf("%s or", text) : "must be", names[kind]);
	}
	if (kinds & GCK_KIND(GCK_JSON_NULL))
		return text ? psprintf("%s or null", text) : "must be null";
	return text ? text : "is not allowed";
}

/* Says which kinds of value any of the nodes allows. */
const char *
gck_expected_types(List *nodes)
{
	GckKinds kinds = 0;
	bool integer = true;
	ListCell *cell;

	foreach(cell, nodes)
	{
		const GckNode *node = lfirst(cell);

		kinds |= node->kinds;
		if (node->via[GCK_JSON_NUMBER] != NULL)
			integer &= node->via[GCK_JSON_NUMBER]->number.integer;
	}
	return name_types(kinds, integer);
}

/* Adds the title of the union's branch, if it has one, to a detail. */
const char *
gck_expected_in_branch(const char *detail, const GckNode *branch)
{
	for (; branch != NULL; branch = branch->all_of ? linitial(branch->all_of) : NULL)
	{
		GckJson title = gck_json_get(branch->source, "title");

		if (title.kind == GCK_JSON_STRING)
			return psprintf("%s (in %s)", detail, gck_expected_quote(title));
	}
	return detail;
}

/* Words for a bound on a number. */
static const char *
bound(const char *relation, const GckNumber *number)
{
	return psprintf("must be %s %s", relation,
					gck_expected_quote(gck_number_to_json(number->numeric)));
}

/* Words for one end of a range of counts. */
static const char *
amount(GckRange range, bool is_min, const char *one, const char *many)
{
	uint32 count = is_min ? range.min : range.max;

	return psprintf("must have at %s %u %s", is_min ? "least" : "most", count,
					count == 1 ? one : many);
}

/* Words for a format, with its spelling if it is a date, a time or a duration. */
static const char *
describe_format(GckJson name)
{
	const char *form = "";

	if (gck_values_is_string(name, "date"))
		form = " (YYYY-MM-DD)";
	else if (gck_values_is_string(name, "date-time"))
		form = " (YYYY-MM-DDThh:mm:ss, then Z or an offset)";
	else if (gck_values_is_string(name, "time"))
		form = " (hh:mm:ss, then Z or an offset)";
	else if (gck_values_is_string(name, "duration"))
		form = " (such as P3D, PT45M or PT1H0M30S, with no unit skipped between two others)";
	return psprintf("must be a valid %s%s", gck_json_to_cstring(name), form);
}

/* Words for what a node expects, given the fault that was found. */
static const char *
describe(const GckNode *node, GckFault fault)
{
	GckNode only_enum = {.enumeration = node->enumeration};

	Assert(fault < GCK_NUM_FAULTS);
	switch (fault)
	{
		case GCK_FAULT_TYPE:
			return name_types(node->types | (node->nullable ? GCK_KIND(GCK_JSON_NULL) : 0),
							  node->number.integer);
		case GCK_FAULT_CONST:
			return gck_expected_values(list_make1(unconstify(GckNode *, node)));
		case GCK_FAULT_ENUM:
			return gck_expected_values(list_make1(&only_enum));
		case GCK_FAULT_MINIMUM:
			return bound("at least", node->number.minimum);
		case GCK_FAULT_EXCLUSIVE_MINIMUM:
			return bound("greater than", node->number.exclusive_minimum);
		case GCK_FAULT_MAXIMUM:
			return bound("at most", node->number.maximum);
		case GCK_FAULT_EXCLUSIVE_MAXIMUM:
			return bound("less than", node->number.exclusive_maximum);
		case GCK_FAULT_MULTIPLE_OF:
			return bound("a multiple of", node->number.multiple_of);
		case GCK_FAULT_MIN_LENGTH:
		case GCK_FAULT_MAX_LENGTH:
			return amount(node->string.length, fault == GCK_FAULT_MIN_LENGTH, "character",
						  "characters");
		case GCK_FAULT_FORMAT:
			return describe_format(node->string.format_name);
		case GCK_FAULT_PATTERN:
			return psprintf("must match the pattern %s",
							gck_expected_quote(node->string.regex.source));
		case GCK_FAULT_MIN_ITEMS:
		case GCK_FAULT_MAX_ITEMS:
			return amount(node->array.count, fault == GCK_FAULT_MIN_ITEMS, "item", "items");
		case GCK_FAULT_UNIQUE_ITEMS:
			return "must not have the same item twice";
		case GCK_FAULT_MIN_CONTAINS:
		case GCK_FAULT_MAX_CONTAINS:
			return psprintf(
				"%s matching %s",
				amount(node->array.contained, fault == GCK_FAULT_MIN_CONTAINS, "item", "items"),
				gck_expected_quote(node->array.contains->source));
		case GCK_FAULT_MIN_PROPERTIES:
		case GCK_FAULT_MAX_PROPERTIES:
			return amount(node->object.count, fault == GCK_FAULT_MIN_PROPERTIES, "property",
						  "properties");
		default:
			return psprintf("must not match %s", gck_expected_quote(node->negated->source));
	}
}

/* Words for a fault, and in *keyword, the keyword that it fails. */
const char *
gck_expected_fault(const GckNode *node, GckFault fault, const char **keyword)
{
	static const char *const keywords[GCK_NUM_FAULTS] = {
		[GCK_FAULT_TYPE] = "type",
		[GCK_FAULT_CONST] = "const",
		[GCK_FAULT_ENUM] = "enum",
		[GCK_FAULT_MINIMUM] = "minimum",
		[GCK_FAULT_EXCLUSIVE_MINIMUM] = "exclusiveMinimum",
		[GCK_FAULT_MAXIMUM] = "maximum",
		[GCK_FAULT_EXCLUSIVE_MAXIMUM] = "exclusiveMaximum",
		[GCK_FAULT_MULTIPLE_OF] = "multipleOf",
		[GCK_FAULT_MIN_LENGTH] = "minLength",
		[GCK_FAULT_MAX_LENGTH] = "maxLength",
		[GCK_FAULT_FORMAT] = "format",
		[GCK_FAULT_PATTERN] = "pattern",
		[GCK_FAULT_MIN_ITEMS] = "minItems",
		[GCK_FAULT_MAX_ITEMS] = "maxItems",
		[GCK_FAULT_UNIQUE_ITEMS] = "uniqueItems",
		[GCK_FAULT_MIN_CONTAINS] = "minContains",
		[GCK_FAULT_MAX_CONTAINS] = "maxContains",
		[GCK_FAULT_MIN_PROPERTIES] = "minProperties",
		[GCK_FAULT_MAX_PROPERTIES] = "maxProperties",
		[GCK_FAULT_NOT] = "not"};

	*keyword = keywords[fault];
	if (fault == GCK_FAULT_MIN_CONTAINS &&
		gck_json_get(node->source, *keyword).kind == GCK_JSON_ABSENT)
		*keyword = "contains";
	return describe(node, fault);
}
