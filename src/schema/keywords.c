/*
 * keywords.c
 *		What each keyword puts in a node.
 *
 * By the specification, a keyword counts only in its own drafts and vocabulary, and any other is
 * ignored.  A contract ignores nothing: the keywords of every draft count, as do the generators'
 * own, and any other is refused.  A malformed keyword is refused either way.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/varlena.h"

#include "schema/compiler.h"
#include "json/convert.h"

/* One keyword of one node. */
typedef struct Reading
{
	GckCompiler *compiler;
	GckNode *node;
	const char *keyword;
	GckJson value;
	void *field; /* where the table says that it goes */
	bool contract;
	GckDraft draft;
} Reading;

typedef struct Keyword
{
	const char *name;
	void (*read)(const Reading *reading); /* NULL for an annotation, or what is read elsewhere */
	size_t field;
	GckVocabulary vocabulary; /* none if only contracts have it */
	GckDraft first;
	GckDraft last;
} Keyword;

/* Raises unless a keyword's value is well formed, saying what was expected. */
void
gck_keywords_expect(bool holds, const GckNode *node, const char *keyword, const char *expected)
{
	if (!holds)
		gck_compile_refuse(node, psprintf("invalid value for keyword \"%s\"", keyword),
						   errhint("Write it as %s.", expected));
}

/* The same, for the keyword that is being read. */
static void
expect(const Reading *r, bool holds, const char *expected)
{
	gck_keywords_expect(holds, r->node, r->keyword, expected);
}

/* The value of another keyword of the same node; absent if there is none. */
static GckJson
sibling(const Reading *r, const char *keyword)
{
	return gck_json_get(r->node->source, keyword);
}

/* Compiles a subschema of the keyword that is being read. */
static GckNode *
subschema(const Reading *r, GckJson name, GckJson source)
{
	return gck_compile_subschema(r->compiler, r->node, r->keyword, name, source);
}

/* Starts a walk over a keyword's value, which must be an object. */
static GckChildren
members(const Reading *r)
{
	expect(r, r->value.kind == GCK_JSON_OBJECT, "an object");
	return gck_children(r->value);
}

/* Compiles a keyword's value, which must be an array of schemas. */
static List *
subschemas(const Reading *r)
{
	List *nodes = NIL;

	expect(r, r->value.kind == GCK_JSON_ARRAY, "an array of schemas");
	for (GckChildren each = gck_children(r->value); gck_children_next(&each);)
	{
		GckJson index = gck_values_string(psprintf("%u", each.index));

		nodes = lappend(nodes, subschema(r, index, each.value));
	}
	return nodes;
}

/* Raises unless the value is an array of strings. */
static void
expect_names(const Reading *r, GckJson names)
{
	expect(r, names.kind == GCK_JSON_ARRAY, "an array of property names");
	for (GckChildren each = gck_children(names); gck_children_next(&each);)
		expect(r, each.value.kind == GCK_JSON_STRING, "an array of property names");
}

/* Compiles a pattern, or raises with what is wrong with it. */
static GckRegex
regex(const Reading *r, GckJson source)
{
	const char *problem = NULL;
	GckRegex result = {gck_pattern_compile(source.data, (int) source.len, &problem), source};

	if (result.pattern == NULL)
		gck_compile_refuse(r->node, psprintf("invalid pattern \"%s\"", gck_json_to_cstring(source)),
						   errdetail("The problem is: %s.", problem),
						   errhint("Write it as an ECMA-262 regular expression."));
	return result;
}

/* Reads one subschema into the table's field. */
static void
read_schema(const Reading *r)
{
	*(GckNode **) r->field = subschema(r, GCK_JSON_NONE, r->value);
}

/* Reads true or false into the table's field. */
static void
read_flag(const Reading *r)
{
	expect(r, GCK_KIND(r->value.kind) & GCK_BOOLEANS, "true or false");
	*(bool *) r->field = r->value.kind == GCK_JSON_TRUE;
}

/* Gemini's API writes counts as strings. */
static void
read_count(const Reading *r)
{
	GckJson value = r->value;
	GckNumber number;
	int64 count;

	if (r->contract && value.kind == GCK_JSON_STRING)
		value = gck_number_from_string(value);
	expect(r, value.kind == GCK_JSON_NUMBER, "a non-negative integer");
	number = gck_number(value);
	expect(r, number.sign >= 0 && gck_number_is_integer(&number), "a non-negative integer");
	if (!gck_number_to_int64(&number, &count) || count > GCK_UNBOUNDED)
		count = GCK_UNBOUNDED;
	*(uint32 *) r->field = (uint32) count;
}

/* The keyword's value, which must be a number. */
static GckNumber *
number(const Reading *r)
{
	GckNumber *result = palloc(sizeof(GckNumber));

	expect(r, r->value.kind == GCK_JSON_NUMBER, "a number");
	*result = gck_number(r->value);
	return result;
}

/* Sets a lower (1) or an upper (-1) bound, unless another keyword has set a tighter one. */
static void
set_bound(const Reading *r, GckNumber **bound, int direction)
{
	GckNumber *given = number(r);

	Assert(direction == 1 || direction == -1);
	if (*bound == NULL || gck_number_compare(given, *bound) * direction > 0)
		*bound = given;
}

/* Reads a lower bound into the table's field. */
static void
read_lower(const Reading *r)
{
	set_bound(r, r->field, 1);
}

/* Reads an upper bound into the table's field. */
static void
read_upper(const Reading *r)
{
	set_bound(r, r->field, -1);
}

/* Reads "minimum", which a flag beside it may make exclusive. */
static void
read_minimum(const Reading *r)
{
	GckNumberRules *rules = &r->node->number;
	bool exclusive = sibling(r, "exclusiveMinimum").kind == GCK_JSON_TRUE;

	set_bound(r, exclusive ? &rules->exclusive_minimum : &rules->minimum, 1);
}

/* Reads "maximum" likewise. */
static void
read_maximum(const Reading *r)
{
	GckNumberRules *rules = &r->node->number;
	bool exclusive = sibling(r, "exclusiveMaximum").kind == GCK_JSON_TRUE;

	set_bound(r, exclusive ? &rules->exclusive_maximum : &rules->maximum, -1);
}

/* In draft 4 and OpenAPI 3.0 it is a flag on the bound beside it. */
static void
read_exclusive(const Reading *r)
{
	const char *bound = strcmp(r->keyword, "exclusiveMinimum") == 0 ? "minimum" : "maximum";

	if (!(GCK_KIND(r->value.kind) & GCK_BOOLEANS) || (r->draft > GCK_DRAFT_4 && !r->contract))
		set_bound(r, r->field, strcmp(bound, "minimum") == 0 ? 1 : -1);
	else if (r->value.kind == GCK_JSON_TRUE && sibling(r, bound).kind == GCK_JSON_ABSENT)
		expect(r, false, psprintf("a number, or put \"%s\" beside it", bound));
}

/* Reads "multipleOf", which must be positive. */
static void
read_multiple_of(const Reading *r)
{
	r->node->number.multiple_of = number(r);
	expect(r, r->node->number.multiple_of->sign > 0, "a number greater than 0");
}

/* Returns the kinds, and sets *fractions for "number".  Gemini's names are in upper case. */
static GckKinds
type_kinds(const Reading *r, GckJson name, bool *fractions)
{
	static const struct
	{
		const char *name;
		const char *upper;
		GckKinds kinds;
	} types[] = {
		{"number", "NUMBER", GCK_KIND(GCK_JSON_NUMBER)},
		{"integer", "INTEGER", GCK_KIND(GCK_JSON_NUMBER)},
		{"string", "STRING", GCK_KIND(GCK_JSON_STRING)},
		{"boolean", "BOOLEAN", GCK_BOOLEANS},
		{"null", "NULL", GCK_KIND(GCK_JSON_NULL)},
		{"array", "ARRAY", GCK_KIND(GCK_JSON_ARRAY)},
		{"object", "OBJECT", GCK_KIND(GCK_JSON_OBJECT)},
	};

	expect(r, name.kind == GCK_JSON_STRING, "the name of a type, or an array of them");
	for (int i = 0; i < lengthof(types); i++)
	{
		if (gck_values_is_string(name, types[i].name) ||
			(r->contract && gck_values_is_string(name, types[i].upper)))
		{
			*fractions |= i == 0;
			return types[i].kinds;
		}
	}
	gck_compile_refuse(
		r->node, psprintf("unknown type \"%s\"", gck_json_to_cstring(name)),
		errdetail("JSON has the types string, number, integer, boolean, null, array and object."),
		errhint(
			"Describe the value as JSON carries it: a Date as a string with format \"date-time\", a RegExp as a string with a pattern, a bigint as an integer."));
}

/* Reads "type", as one name or an array of them. */
static void
read_type(const Reading *r)
{
	GckNode *node = r->node;
	bool fractions = false;

	if (r->value.kind != GCK_JSON_ARRAY)
		node->types = type_kinds(r, r->value, &fractions);
	else
	{
		node->types = 0;
		for (GckChildren each = gck_children(r->value); gck_children_next(&each);)
			node->types |= type_kinds(r, each.value, &fractions);
	}
	node->number.integer = (node->types & GCK_KIND(GCK_JSON_NUMBER)) && !fractions;
	node->number.no_fraction = r->draft == GCK_DRAFT_4 && !r->contract;
}

/* Reads "enum" into a set for look-up. */
static void
read_enum(const Reading *r)
{
	expect(r, r->value.kind == GCK_JSON_ARRAY, "an array");
	r->node->enumeration =
		gck_values_create_set(gck_values_of_array(r->value), (int) gck_json_count(r->value));
}

/* Reads "const" as a set of one value. */
static void
read_const(const Reading *r)
{
	GckJson *value = palloc(sizeof(GckJson));

	*value = r->value;
	r->node->constant = gck_values_create_set(value, 1);
}

/* Reads and compiles "pattern". */
static void
read_pattern(const Reading *r)
{
	expect(r, r->value.kind == GCK_JSON_STRING, "a string");
	r->node->string.regex = regex(r, r->value);
}

/* Tells the user, once for each name, that a format is not checked. */
static void
notice_format(const Reading *r)
{
	Node *name = (Node *) makeString(gck_json_to_cstring(r->value));

	if (list_member(r->compiler->noticed, name))
		return;
	r->compiler->noticed = lappend(r->compiler->noticed, name);
	ereport(NOTICE, errmsg("unknown format \"%s\" at \"%s\" in the schema is not checked",
						   strVal(name), gck_compile_place(r->node)));
}

/* Reads "format", where formats are asserted. */
static void
read_format(const Reading *r)
{
	GckStringRules *rules = &r->node->string;

	if (!r->contract && !r->compiler->options->formats &&
		!(r->node->resource->vocabularies & GCK_VOCABULARY_FORMAT_ASSERTION))
		return;
	expect(r, r->value.kind == GCK_JSON_STRING, "a string");
	rules->format = gck_format_lookup(r->value.data, (int) r->value.len);
	rules->format_name = r->value;

	/* Gemini marks its enums with a format. */
	if (rules->format == NULL && r->compiler->options->defining &&
		!gck_values_is_string(r->value, "enum"))
		notice_format(r);
}

/* Reads the schemas of a tuple. */
static void
read_prefix_items(const Reading *r)
{
	r->node->array.prefix = subschemas(r);
}

/* Reads "items": one schema, or before 2020-12, a tuple. */
static void
read_items(const Reading *r)
{
	if (r->value.kind != GCK_JSON_ARRAY)
	{
		read_schema(r);
		return;
	}
	expect(r,
		   r->contract ? sibling(r, "prefixItems").kind == GCK_JSON_ABSENT
					   : r->draft < GCK_DRAFT_2020,
		   "one schema, and a tuple under \"prefixItems\"");
	read_prefix_items(r);
}

/* Reads "additionalItems", which counts only beside a tuple. */
static void
read_additional_items(const Reading *r)
{
	GckNode *rest = subschema(r, GCK_JSON_NONE, r->value);
	GckJsonKind items = sibling(r, "items").kind;

	if (items == GCK_JSON_ARRAY || (r->contract && items == GCK_JSON_ABSENT &&
									sibling(r, "prefixItems").kind != GCK_JSON_ABSENT))
		r->node->array.items = rest;
}

/* Reads "contains", whose matches count as evaluated from 2020-12 on. */
static void
read_contains(const Reading *r)
{
	read_schema(r);
	r->node->array.contains_evaluates = r->draft >= GCK_DRAFT_2020;
}

/* The most names that "properties" and "required" have between them.  Either may be malformed. */
static uint32
count_names(GckJson described, GckJson required)
{
	uint32 count = described.kind == GCK_JSON_OBJECT ? gck_json_count(described) : 0;

	if (required.kind != GCK_JSON_ARRAY)
		return count;
	for (GckChildren each = gck_children(required); gck_children_next(&each);)
		count +=
			each.value.kind != GCK_JSON_STRING ||
			gck_json_member(described, each.value.data, each.value.len).kind == GCK_JSON_ABSENT;
	return count;
}

/* Finds or adds a property.  The first makes room for all that the node names. */
static GckProperty *
property(const Reading *r, GckJson name)
{
	GckObjectRules *rules = &r->node->object;
	int index;

	if (rules->properties == NULL)
	{
		uint32 most = count_names(sibling(r, "properties"), sibling(r, "required"));

		rules->properties = palloc0(mul_size(most, sizeof(GckProperty)));
		gck_name_set_init(&rules->names, most);
	}
	index = gck_name_set_add(&rules->names, name, rules->nproperties);
	if (index == rules->nproperties)
		rules->properties[rules->nproperties++].name = name;
	return &rules->properties[index];
}

/* Reads "properties". */
static void
read_properties(const Reading *r)
{
	for (GckChildren each = members(r); gck_children_next(&each);)
		property(r, each.key)->node = subschema(r, each.key, each.value);
}

/* Reads "required", whose names need not be under "properties". */
static void
read_required(const Reading *r)
{
	expect_names(r, r->value);
	for (GckChildren each = gck_children(r->value); gck_children_next(&each);)
	{
		GckProperty *required = property(r, each.value);

		r->node->object.nrequired += !required->required;
		required->required = true;
	}
}

/* Reads "patternProperties". */
static void
read_pattern_properties(const Reading *r)
{
	for (GckChildren each = members(r); gck_children_next(&each);)
	{
		GckPatternProperty *pattern = palloc(sizeof(GckPatternProperty));

		pattern->regex = regex(r, each.key);
		pattern->node = subschema(r, each.key, each.value);
		r->node->object.patterns = lappend(r->node->object.patterns, pattern);
	}
}

/* Reads "dependentRequired", "dependentSchemas", or "dependencies", which has both kinds. */
static void
read_dependencies(const Reading *r)
{
	for (GckChildren each = members(r); gck_children_next(&each);)
	{
		GckDependency *dependency = palloc(sizeof(GckDependency));

		*dependency = (GckDependency){r->keyword, each.key, each.value, NULL};
		if (strcmp(r->keyword, "dependentRequired") == 0 ||
			(strcmp(r->keyword, "dependencies") == 0 && each.value.kind == GCK_JSON_ARRAY))
			expect_names(r, each.value);
		else
			dependency->node = subschema(r, each.key, each.value);
		r->node->object.dependencies = lappend(r->node->object.dependencies, dependency);
	}
}

/* Compiles an array of schemas that must not be empty. */
static List *
some_subschemas(const Reading *r)
{
	List *nodes = subschemas(r);

	expect(r, nodes != NIL, "an array of at least one schema");
	return nodes;
}

/* Reads "allOf". */
static void
read_all_of(const Reading *r)
{
	r->node->all_of = some_subschemas(r);
}

/* Reads "anyOf" or "oneOf".  Linking chooses its tag later. */
static void
read_union(const Reading *r)
{
	List *nodes = some_subschemas(r);
	GckUnion *choice =
		palloc0(offsetof(GckUnion, branches) + list_length(nodes) * sizeof(GckBranch));

	choice->exclusive = strcmp(r->keyword, "oneOf") == 0;
	choice->tag = GCK_JSON_NONE;
	for (; choice->count < list_length(nodes); choice->count++)
		choice->branches[choice->count].node = list_nth(nodes, choice->count);
	r->node->unions = lappend(r->node->unions, choice);
}

/* Compiles "$defs" or "definitions", whether or not anything refers to them. */
static void
read_definitions(const Reading *r)
{
	for (GckChildren each = members(r); gck_children_next(&each);)
		subschema(r, each.key, each.value);
}

/* Notes a reference, to be resolved once every identifier is known. */
static void
read_reference(const Reading *r)
{
	expect(r, r->value.kind == GCK_JSON_STRING, "a string");
	gck_reference_add(r->compiler, r->node, r->keyword, r->value);
}

/* Reads "$anchor" or "$dynamicAnchor". */
static void
read_anchor(const Reading *r)
{
	expect(r, r->value.kind == GCK_JSON_STRING && r->value.len > 0, "a name");
	gck_reference_add_anchor(r->compiler, r->node, gck_json_to_cstring(r->value),
							 strcmp(r->keyword, "$dynamicAnchor") == 0);
}

/* This is a dynamic anchor without a name, which only a resource's root can have. */
static void
read_recursive_anchor(const Reading *r)
{
	expect(r, GCK_KIND(r->value.kind) & GCK_BOOLEANS, "true or false");
	if (r->value.kind == GCK_JSON_TRUE && r->node == r->node->resource->root)
		gck_reference_add_anchor(r->compiler, r->node, "", true);
}

#define AT(member) offsetof(GckNode, member)
#define CORE GCK_VOCABULARY_CORE
#define APPLICATOR GCK_VOCABULARY_APPLICATOR
#define UNEVALUATED GCK_VOCABULARY_UNEVALUATED
#define VALIDATION GCK_VOCABULARY_VALIDATION
#define SINCE(draft) GCK_DRAFT_##draft, GCK_DRAFT_2020
#define UNTIL(draft) GCK_DRAFT_4, GCK_DRAFT_##draft
#define ONLY(draft) GCK_DRAFT_##draft, GCK_DRAFT_##draft

/* The commonest come first. */
static const Keyword keywords[] = {
	{"type", read_type, 0, VALIDATION, SINCE(4)},
	{"description"},
	{"title"},
	{"properties", read_properties, 0, APPLICATOR, SINCE(4)},
	{"$ref", read_reference, 0, CORE, SINCE(4)},
	{"default"},
	{"required", read_required, 0, VALIDATION, SINCE(4)},
	{"enum", read_enum, 0, VALIDATION, SINCE(4)},
	{"const", read_const, 0, VALIDATION, SINCE(6)},
	{"items", read_items, AT(array.items), APPLICATOR, SINCE(4)},
	{"additionalProperties", read_schema, AT(object.additional), APPLICATOR, SINCE(4)},

	{"allOf", read_all_of, 0, APPLICATOR, SINCE(4)},
	{"anyOf", read_union, 0, APPLICATOR, SINCE(4)},
	{"oneOf", read_union, 0, APPLICATOR, SINCE(4)},
	{"not", read_schema, AT(negated), APPLICATOR, SINCE(4)},
	{"if", read_schema, AT(condition), APPLICATOR, SINCE(7)},
	{"then", read_schema, AT(then), APPLICATOR, SINCE(7)},
	{"else", read_schema, AT(otherwise), APPLICATOR, SINCE(7)},

	{"minimum", read_minimum, 0, VALIDATION, SINCE(4)},
	{"maximum", read_maximum, 0, VALIDATION, SINCE(4)},
	{"exclusiveMinimum", read_exclusive, AT(number.exclusive_minimum), VALIDATION, SINCE(4)},
	{"exclusiveMaximum", read_exclusive, AT(number.exclusive_maximum), VALIDATION, SINCE(4)},
	{"multipleOf", read_multiple_of, 0, VALIDATION, SINCE(4)},

	{"minLength", read_count, AT(string.length.min), VALIDATION, SINCE(4)},
	{"maxLength", read_count, AT(string.length.max), VALIDATION, SINCE(4)},
	{"pattern", read_pattern, 0, VALIDATION, SINCE(4)},
	{"format", read_format, 0, CORE, SINCE(4)},

	{"minItems", read_count, AT(array.count.min), VALIDATION, SINCE(4)},
	{"maxItems", read_count, AT(array.count.max), VALIDATION, SINCE(4)},
	{"uniqueItems", read_flag, AT(array.unique), VALIDATION, SINCE(4)},
	{"prefixItems", read_prefix_items, 0, APPLICATOR, SINCE(2020)},
	{"additionalItems", read_additional_items, 0, APPLICATOR, UNTIL(2019)},
	{"contains", read_contains, AT(array.contains), APPLICATOR, SINCE(6)},
	{"minContains", read_count, AT(array.contained.min), VALIDATION, SINCE(2019)},
	{"maxContains", read_count, AT(array.contained.max), VALIDATION, SINCE(2019)},
	{"unevaluatedItems", read_schema, AT(array.unevaluated), UNEVALUATED, SINCE(2019)},

	{"minProperties", read_count, AT(object.count.min), VALIDATION, SINCE(4)},
	{"maxProperties", read_count, AT(object.count.max), VALIDATION, SINCE(4)},
	{"patternProperties", read_pattern_properties, 0, APPLICATOR, SINCE(4)},
	{"propertyNames", read_schema, AT(object.property_names), APPLICATOR, SINCE(6)},
	{"dependencies", read_dependencies, 0, APPLICATOR, UNTIL(7)},
	{"dependentRequired", read_dependencies, 0, VALIDATION, SINCE(2019)},
	{"dependentSchemas", read_dependencies, 0, APPLICATOR, SINCE(2019)},
	{"unevaluatedProperties", read_schema, AT(object.unevaluated), UNEVALUATED, SINCE(2019)},

	{"$defs", read_definitions, 0, CORE, SINCE(2019)},
	{"definitions", read_definitions, 0, CORE, UNTIL(7)},
	{"$anchor", read_anchor, 0, CORE, SINCE(2019)},
	{"$dynamicAnchor", read_anchor, 0, CORE, SINCE(2020)},
	{"$dynamicRef", read_reference, 0, CORE, SINCE(2020)},
	{"$recursiveAnchor", read_recursive_anchor, 0, CORE, ONLY(2019)},
	{"$recursiveRef", read_reference, 0, CORE, ONLY(2019)},
	{"$schema"},
	{"$id"},
	{"id"},
	{"$vocabulary"},
	{"$comment"},
	{"examples"},
	{"deprecated"},
	{"readOnly"},
	{"writeOnly"},
	{"contentEncoding"},
	{"contentMediaType"},
	{"contentSchema"},

	/* From OpenAPI, Gemini and the generators. */
	{"nullable", read_flag, AT(nullable)},
	{"ge", read_lower, AT(number.minimum)},
	{"gt", read_lower, AT(number.exclusive_minimum)},
	{"le", read_upper, AT(number.maximum)},
	{"lt", read_upper, AT(number.exclusive_maximum)},
	{"strict"}, /* Pydantic's "no coercion": no value is ever coerced to its type here */
	{"discriminator"},
	{"example"},
	{"externalDocs"},
	{"xml"},
	{"propertyOrdering"},
	{"markdownDescription"},
	{"errorMessage"},
	{"enumNames"},
};

/* The table's entry for a name, or NULL. */
static const Keyword *
find_keyword(GckJson name)
{
	for (int i = 0; name.len > 0 && i < lengthof(keywords); i++)
	{
		if (keywords[i].name[0] == name.data[0] && gck_values_is_string(name, keywords[i].name))
			return &keywords[i];
	}
	return NULL;
}

/* Raises for an unknown keyword.  No hint may lead to a check being dropped. */
static void
refuse_keyword(const GckNode *node, GckJson name)
{
	char *text = gck_json_to_cstring(name);
	const char *problem = psprintf("unknown keyword \"%s\"", text);
	const char *nearest = NULL;
	int least = Min(3, (int) name.len / 2);
	int len = 0;

	/* Python's SDKs write any_of and min_length. */
	for (const char *c = text; *c != '\0'; c++)
	{
		if (*c == '_' && c[1] != '\0')
			text[len++] = (char) pg_ascii_toupper(*++c);
		else
			text[len++] = *c;
	}
	for (int i = 0; i < lengthof(keywords); i++)
	{
		const char *known = keywords[i].name;
		int distance = varstr_levenshtein_less_equal(text, len, known, (int) strlen(known), 1, 1, 1,
													 least, true);

		/* A near miss is a guess, and to guess at an annotation would drop a check. */
		if (distance < least && (keywords[i].read || distance <= 1))
		{
			least = distance;
			nearest = known;
		}
	}
	gck_compile_refuse(
		node, problem,
		nearest
			? errhint("Perhaps you meant \"%s\".", nearest)
			: errhint(
				  "If it limits the value, write it with a keyword such as \"minimum\", \"multipleOf\" or \"pattern\", or as a gate_rule.  A mere annotation can have a name that starts with \"x-\"."));
}

/* Does the keyword exist in the resource's draft and vocabularies? */
static bool
is_in_dialect(const Keyword *keyword, const GckResource *resource)
{
	return (keyword->vocabulary & resource->vocabularies) && resource->draft >= keyword->first &&
		   resource->draft <= keyword->last;
}

/* Reads each keyword of a node's source into the node. */
void
gck_keywords_read(GckCompiler *compiler, GckNode *node)
{
	Reading reading = {compiler, node, .contract = compiler->options->contract,
					   .draft = node->resource->draft};
	bool bare = gck_compile_is_bare_reference(compiler, node, reading.draft);

	Assert(node->source.kind == GCK_JSON_OBJECT);
	for (GckChildren each = gck_children(node->source); gck_children_next(&each);)
	{
		const Keyword *keyword = find_keyword(each.key);

		CHECK_FOR_INTERRUPTS();
		if (keyword == NULL && reading.contract &&
			(each.key.len < 2 || pg_strncasecmp(each.key.data, "x-", 2) != 0))
			refuse_keyword(node, each.key);
		if (keyword == NULL || keyword->read == NULL ||
			(!reading.contract && !is_in_dialect(keyword, node->resource)) ||
			(bare && keyword->read != read_reference && keyword->read != read_definitions))
			continue;
		reading.keyword = keyword->name;
		reading.value = each.value;
		reading.field = (char *) node + keyword->field;
		keyword->read(&reading);
	}
}
