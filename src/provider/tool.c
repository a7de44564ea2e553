/*
 * tool.c
 *		Tool definitions: a contract's schema in a provider's wrapping.
 *
 * The schema that is sent means what the one that is enforced means.  Its text is the same too,
 * except that a root which only refers to a definition is spelled out.
 */
#include "postgres.h"

#include "base/ascii.h"
#include "provider/tool.h"

#define HINT_OBJECT "Make the schema's root an object, with the rest under one of its properties."

/* Anthropic's rule for the names of a tool's properties. */
#define PROPERTY_PUNCTUATION "_.-"
#define MAX_PROPERTY_NAME 64

const char *const gck_tool_unions[] = {"anyOf", "oneOf", "allOf", NULL};

/* Is the name from 1 to "max" letters, digits and characters of "punctuation"? */
static bool
is_plain_name(const char *name, const char *punctuation, int max)
{
	for (const char *c = name; *c != '\0'; c++)
		if (!gck_ascii_is_alnum(*c) && !gck_ascii_is_one_of(*c, punctuation))
			return false;
	return *name != '\0' && strlen(name) <= (size_t) max;
}

/* Reports a name that the provider does not allow for a tool. */
static bool
check_name(const GckToolList *list, const char *name)
{
	const GckProvider *provider = list->provider;

	if (provider->name_punctuation == NULL ||
		(is_plain_name(name, provider->name_punctuation, provider->max_name) &&
		 (!provider->name_starts_with_letter || gck_ascii_is_letter(*name) || *name == '_')))
		return true;
	ereport(
		list->elevel, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("provider \"%s\" cannot take a tool named \"%s\"", provider->name, name),
		errhint("Name the operation with at most %d letters, digits and characters of \"%s\"%s.",
				provider->max_name, provider->name_punctuation,
				provider->name_starts_with_letter ? ", starting with a letter" : ""));
	return false;
}

/* Reports something in the schema that the provider cannot take, and returns false. */
static bool
refuse(const GckToolList *list, const GckTool *tool, const char *finding, const char *hint)
{
	ereport(list->elevel, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("provider \"%s\" cannot take the schema of operation \"%s\"",
				   list->provider->name, tool->name),
			errdetail("The schema has %s.", finding), errhint("%s", hint));
	return false;
}

/*
 * Generators give a named or recursive type a root that is only a $ref, which older ones wrap in
 * "allOf".  Returns such a root with the definition's keywords in place of the reference.
 */
static GckDoc *
spell_out_root(GckDoc *root)
{
	List *parts = gck_doc_elements(gck_doc_member(root, "allOf"));
	bool wrapped = list_length(parts) == 1 && list_length(gck_doc_keys(linitial(parts))) == 1;
	const char *reference =
		gck_doc_string_value(gck_doc_member(wrapped ? linitial(parts) : root, "$ref"));
	List *keywords;
	GckDoc *definition;
	GckDoc *merged = gck_doc_object();
	ListCell *cell;

	if (reference == NULL || reference[0] != '#' ||
		!gck_doc_pointer_get(root, reference + 1, &definition))
		return root;
	keywords = gck_doc_keys(definition);
	foreach(cell, keywords)
		gck_doc_put(merged, lfirst(cell), gck_doc_member(definition, lfirst(cell)));

	keywords = gck_doc_keys(root);
	foreach(cell, keywords)
	{
		static const char *const replaceable[] = {"title", "description", "type", NULL};
		const char *keyword = lfirst(cell);

		if (strcmp(keyword, wrapped ? "allOf" : "$ref") == 0)
			continue;
		if (gck_doc_has(definition, keyword) && !gck_provider_listed(keyword, replaceable))
			return root;
		gck_doc_put(merged, keyword, gck_doc_member(root, keyword));
	}
	return merged;
}

/* Reports a root that the provider cannot take. */
static bool
check_root(const GckToolList *list, const GckTool *tool)
{
	const GckProvider *provider = list->provider;
	const char *type = gck_doc_string_value(gck_doc_member(tool->schema, "type"));
	List *names = gck_doc_keys(gck_doc_member(tool->schema, "properties"));
	ListCell *cell;

	if (type == NULL || pg_strcasecmp(type, "object") != 0)
		return refuse(list, tool, "no \"type\": \"object\" at its root", HINT_OBJECT);
	for (const char *const *keyword = provider->not_at_root; keyword && *keyword; keyword++)
		if (gck_doc_has(tool->schema, *keyword))
			return refuse(list, tool, psprintf("\"%s\" at its root", *keyword), HINT_OBJECT);
	foreach(cell, provider->checks_property_names ? names : NIL)
		if (!is_plain_name(lfirst(cell), PROPERTY_PUNCTUATION, MAX_PROPERTY_NAME))
			return refuse(
				list, tool, psprintf("a property named \"%s\"", (char *) lfirst(cell)),
				psprintf("Name it with at most %d letters, digits and characters of \"%s\".",
						 MAX_PROPERTY_NAME, PROPERTY_PUNCTUATION));
	return true;
}

/* Reports a dialect of JSON Schema that the provider cannot take. */
static bool
check_dialect(const GckToolList *list, const GckTool *tool, const GckTraits *traits)
{
	if (traits->gemini_form && !list->provider->takes_gemini_dialect)
		return refuse(list, tool, psprintf("%s of Gemini's dialect", traits->gemini_form),
					  "Define the contract with standard JSON Schema.");
	if (traits->gemini_form && traits->beyond_gemini)
		return refuse(
			list, tool,
			psprintf("%s of Gemini's dialect, and %s, which that dialect lacks",
					 traits->gemini_form, traits->beyond_gemini),
			"Define the contract with standard JSON Schema, or with Gemini's dialect alone.");
	if (traits->old_form && list->provider->checks_schema)
		return refuse(list, tool, traits->old_form, "Generate the schema for draft 2020-12.");
	return true;
}

/* The tool's definition, which is strict if its schema qualifies and the request has room. */
GckDoc *
gck_tool_define(GckToolList *list, GckTool *tool)
{
	GckStrictMode mode = list->provider->strict_mode;
	const char *description;
	GckTraits traits;

	Assert(tool->name != NULL);
	tool->schema = spell_out_root(tool->schema);
	traits = gck_strict_mode_traits(tool->schema, mode);
	if (!check_name(list, tool->name) || !check_root(list, tool) ||
		!check_dialect(list, tool, &traits))
		return NULL;

	description = gck_doc_string_value(gck_doc_member(tool->schema, "description"));
	if (description != NULL && description[0] != '\0')
		tool->description = description;
	tool->strict = traits.strict && gck_strict_mode_reserve(mode, &list->strict, traits.load);
	tool->gemini_dialect = traits.gemini_form || (traits.nullable && !traits.beyond_gemini);
	return list->provider->define_tool(tool);
}

/* The start of a definition in OpenAI's style. */
GckDoc *
gck_tool_function(void)
{
	GckDoc *definition = gck_doc_object();

	gck_doc_put_string(definition, "type", "function");
	return definition;
}

/* Adds the members that every provider's definitions have. */
GckDoc *
gck_tool_put(GckDoc *object, const GckTool *tool, const char *input_key, GckDoc *input)
{
	Assert(gck_doc_kind(object) == GCK_JSON_OBJECT);
	gck_doc_put_string(object, "name", tool->name);
	if (tool->description != NULL && tool->description[0] != '\0')
		gck_doc_put_string(object, "description", tool->description);
	gck_doc_put(object, input_key, input);
	if (tool->strict)
		gck_doc_put(object, "strict", gck_doc_boolean(true));
	return object;
}
