/*
 * strict_mode.c
 *		What in a schema matters to providers.
 *
 * A provider refuses a request whose schema its strict mode cannot enforce, while leaving that mode
 * off costs at most a repair.  So a schema qualifies only if every keyword is known to be taken.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "provider/strict_mode.h"

/* OpenAI's limits on a strict schema, which are taken for Anthropic's too. */
#define MAX_STRICT_DEPTH 10
#define MAX_STRICT_SCHEMAS 5000
#define MAX_STRICT_ENUM_VALUES 1000

/* Anthropic's limits on all the strict tools of a request. */
#define MAX_STRICT_TOOLS 20
#define MAX_STRICT_OPTIONAL 24
#define MAX_STRICT_UNIONS 16

/* Keywords whose value is a schema or an array of them, and those with an object of them. */
static const char *const schema_keywords[] = {
	"items",
	"prefixItems",
	"additionalItems",
	"unevaluatedItems",
	"contains",
	"additionalProperties",
	"unevaluatedProperties",
	"propertyNames",
	"allOf",
	"anyOf",
	"oneOf",
	"not",
	"if",
	"then",
	"else",
	NULL,
};
static const char *const map_keywords[] = {
	"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
	NULL,
};

static const char *const strict_keywords[] = {
	"$schema",	   "$defs",
	"definitions", "$ref",
	"title",	   "description",
	"default",	   "type",
	"enum",		   "const",
	"anyOf",	   "properties",
	"required",	   "additionalProperties",
	"items",	   "minItems",
	"format",	   NULL,
};
static const char *const openai_strict_keywords[] = {
	"$comment",	  "examples",  "minimum",	"maximum", "exclusiveMinimum", "exclusiveMaximum",
	"multipleOf", "minLength", "maxLength", "pattern", "maxItems",		   NULL,
};
static const char *const strict_formats[] = {
	"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", NULL,
};
static const char *const gemini_keywords[] = {
	"type",		 "nullable",		 "title",		  "description",   "default",  "example",
	"enum",		 "format",			 "anyOf",		  "items",		   "minItems", "maxItems",
	"minLength", "maxLength",		 "pattern",		  "minimum",	   "maximum",  "properties",
	"required",	 "propertyOrdering", "minProperties", "maxProperties", NULL,
};

typedef struct Walk
{
	GckTraits traits;
	GckStrictMode mode;
	const GckDoc *root;
	int schemas;
	int enum_values;
} Walk;

static void visit(Walk *walk, const GckDoc *schema, int depth);

/* A keyword's value, if that is a string. */
static const char *
string_at(const GckDoc *schema, const char *keyword)
{
	return gck_doc_string_value(gck_doc_member(schema, keyword));
}

/* Is the value this string, or an array that holds it? */
static bool
lists_string(const GckDoc *array, const char *string)
{
	List *elements = gck_doc_kind(array) == GCK_JSON_ARRAY
						 ? gck_doc_elements(array)
						 : list_make1(unconstify(GckDoc *, array));
	ListCell *cell;

	foreach(cell, elements)
		if (gck_doc_string_value(lfirst(cell)) &&
			strcmp(gck_doc_string_value(lfirst(cell)), string) == 0)
			return true;
	return false;
}

/* Is the value true or false? */
static bool
is_boolean(const GckDoc *value)
{
	return gck_doc_kind(value) == GCK_JSON_TRUE || gck_doc_kind(value) == GCK_JSON_FALSE;
}

/* Keeps the first finding of a kind. */
static void
note(const char **first, const char *found)
{
	if (*first == NULL)
		*first = found;
}

/* Notes the forms in one schema that belong to a particular dialect. */
static void
note_forms(GckTraits *traits, const GckDoc *schema)
{
	const char *type = string_at(schema, "type");

	if (type != NULL && type[0] >= 'A' && type[0] <= 'Z')
		note(&traits->gemini_form, psprintf("the type name \"%s\"", type));
	if (gck_doc_kind(gck_doc_member(schema, "type")) == GCK_JSON_ARRAY)
		note(&traits->beyond_gemini, "a list of types");
	if (is_boolean(gck_doc_member(schema, "exclusiveMinimum")) ||
		is_boolean(gck_doc_member(schema, "exclusiveMaximum")))
		note(&traits->old_form, "a boolean \"exclusiveMinimum\" or \"exclusiveMaximum\"");
	if (gck_doc_kind(gck_doc_member(schema, "items")) == GCK_JSON_ARRAY)
		note(&traits->old_form, "an array under \"items\"");
	traits->nullable |= gck_doc_has(schema, "nullable");
}

/* Grammars for decoding have no lookaround and no backreference. */
static bool
is_regular(const char *pattern)
{
	for (const char *c = pattern; *c != '\0'; c++)
		if (c[0] == '\\' ? c[1] != '\0' && strchr("123456789k", *++c) != NULL
						 : strncmp(c, "(?", 2) == 0 && c[2] != ':')
			return false;
	return true;
}

/* Can a grammar spell the string?  OpenAI's cannot, if it needs an escape. */
static bool
is_spellable(const Walk *walk, const char *string)
{
	return walk->mode != GCK_STRICT_OPENAI || string == NULL ||
		   strpbrk(string, "\"\\\b\f\n\r\t") == NULL;
}

/* Can the strict mode take the value in "enum" or "const"? */
static bool
literal_is_strict(const Walk *walk, const GckDoc *value)
{
	return gck_doc_kind(value) != GCK_JSON_ARRAY && gck_doc_kind(value) != GCK_JSON_OBJECT &&
		   is_spellable(walk, gck_doc_string_value(value));
}

/* Can the strict mode take this keyword with this value? */
static bool
keyword_is_strict(Walk *walk, const char *keyword, const GckDoc *value)
{
	bool openai = walk->mode == GCK_STRICT_OPENAI;
	const char *string = gck_doc_string_value(value);
	List *values = strcmp(keyword, "enum") == 0 ? gck_doc_elements(value) : NIL;
	ListCell *cell;

	walk->enum_values += list_length(values);
	foreach(cell, values)
		if (!literal_is_strict(walk, lfirst(cell)))
			return false;
	if (strcmp(keyword, "const") == 0)
		return literal_is_strict(walk, value);
	if (strcmp(keyword, "format") == 0)
		return gck_provider_listed(string, strict_formats) ||
			   (!openai && lists_string(value, "uri"));
	if (strcmp(keyword, "pattern") == 0)
		return openai && string != NULL && is_regular(string);
	if (strcmp(keyword, "minItems") == 0 && !openai)
		return strcmp(gck_doc_text(value), "0") == 0 || strcmp(gck_doc_text(value), "1") == 0;
	return gck_provider_listed(keyword, strict_keywords) ||
		   (openai && gck_provider_listed(keyword, openai_strict_keywords));
}

/* Can the strict mode take this object's schema?  Counts its optional properties. */
static bool
object_is_strict(Walk *walk, const GckDoc *schema)
{
	List *names = gck_doc_keys(gck_doc_member(schema, "properties"));
	ListCell *cell;

	if (gck_doc_kind(gck_doc_member(schema, "additionalProperties")) != GCK_JSON_FALSE ||
		list_length(names) > MAX_STRICT_SCHEMAS)
		return false;
	foreach(cell, names)
	{
		if (!is_spellable(walk, lfirst(cell)))
			return false;
		walk->traits.load.optional +=
			!lists_string(gck_doc_member(schema, "required"), lfirst(cell));
	}
	return walk->mode != GCK_STRICT_OPENAI ||
		   (walk->traits.load.optional == 0 && gck_doc_has(schema, "properties"));
}

/* Does the reference name the root, or one of the root's definitions? */
static bool
is_top_level(const char *reference)
{
	const char *last = strrchr(reference, '/');
	const char *parent = last ? pnstrdup(reference, last - reference) : NULL;

	return parent == NULL || strcmp(parent, "#/$defs") == 0 || strcmp(parent, "#/definitions") == 0;
}

/* Can the strict mode take this schema, which has a $ref? */
static bool
reference_is_strict(Walk *walk, const GckDoc *schema, int depth)
{
	const char *reference = string_at(schema, "$ref");
	GckDoc *target;

	if (reference == NULL || reference[0] != '#' ||
		!gck_doc_pointer_get(walk->root, reference + 1, &target))
		return false;
	if (walk->mode == GCK_STRICT_OPENAI)
		return list_length(gck_doc_keys(schema)) == 1 && is_top_level(reference);

	/* Anthropic takes no recursion, which shows here as a schema that is too deep. */
	visit(walk, target, depth + 1);
	return true;
}

/* Can the strict mode take this schema's keywords together? */
static bool
schema_is_strict(Walk *walk, const GckDoc *schema, int depth)
{
	const GckDoc *type = gck_doc_member(schema, "type");
	bool several_types = gck_doc_kind(type) == GCK_JSON_ARRAY;

	walk->traits.load.unions += several_types || gck_doc_has(schema, "anyOf");
	if (++walk->schemas > MAX_STRICT_SCHEMAS || depth > MAX_STRICT_DEPTH ||
		walk->enum_values > MAX_STRICT_ENUM_VALUES)
		return false;
	if (gck_doc_has(schema, "$ref"))
		return reference_is_strict(walk, schema, depth);
	if ((lists_string(type, "object") || gck_doc_has(schema, "properties")) &&
		!object_is_strict(walk, schema))
		return false;
	if (lists_string(type, "array") &&
		gck_doc_kind(gck_doc_member(schema, "items")) != GCK_JSON_OBJECT)
		return false;
	/* Beside listed values, OpenAI needs a type, and Anthropic takes no more than one. */
	if (gck_doc_has(schema, "enum") || gck_doc_has(schema, "const"))
		return walk->mode == GCK_STRICT_OPENAI ? type != NULL : !several_types;
	return type != NULL || gck_doc_has(schema, "anyOf");
}

/* Visits the schemas in a keyword's value, if it has any. */
static void
visit_children(Walk *walk, const char *keyword, const GckDoc *value, int depth)
{
	bool is_map = gck_provider_listed(keyword, map_keywords);
	List *children = is_map ? gck_doc_keys(value) : gck_doc_elements(value);
	ListCell *cell;

	if (!is_map && !gck_provider_listed(keyword, schema_keywords))
		return;
	if (!is_map && gck_doc_kind(value) == GCK_JSON_OBJECT)
		visit(walk, value, depth + 1);
	foreach(cell, children)
		visit(walk, is_map ? gck_doc_member(value, lfirst(cell)) : lfirst(cell), depth + 1);
}

/* Notes the traits of a schema and of all those in it. */
static void
visit(Walk *walk, const GckDoc *schema, int depth)
{
	GckTraits *traits = &walk->traits;
	List *keywords = gck_doc_keys(schema);
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	note_forms(traits, schema);
	foreach(cell, keywords)
	{
		const char *keyword = lfirst(cell);

		if (!gck_provider_listed(keyword, gemini_keywords))
			note(&traits->beyond_gemini, psprintf("the keyword \"%s\"", keyword));
		if (traits->strict && !keyword_is_strict(walk, keyword, gck_doc_member(schema, keyword)))
			traits->strict = false;
	}
	if (traits->strict && !schema_is_strict(walk, schema, depth))
		traits->strict = false;
	foreach(cell, keywords)
		visit_children(walk, lfirst(cell), gck_doc_member(schema, lfirst(cell)), depth);
}

/* The traits of a whole schema, with "strict" judged for this mode. */
GckTraits
gck_strict_mode_traits(const GckDoc *schema, GckStrictMode mode)
{
	Walk walk = {.traits.strict = mode != GCK_STRICT_NONE, .mode = mode, .root = schema};

	visit(&walk, schema, 0);
	walk.traits.load.tools = 1;
	return walk.traits;
}

/* Only Anthropic has limits on a request as a whole. */
bool
gck_strict_mode_reserve(GckStrictMode mode, GckStrictLoad *request, GckStrictLoad tool)
{
	GckStrictLoad sum = {request->tools + tool.tools, request->optional + tool.optional,
						 request->unions + tool.unions};

	Assert(mode != GCK_STRICT_NONE);
	if (mode == GCK_STRICT_ANTHROPIC &&
		(sum.tools > MAX_STRICT_TOOLS || sum.optional > MAX_STRICT_OPTIONAL ||
		 sum.unions > MAX_STRICT_UNIONS))
		return false;
	*request = sum;
	return true;
}
