/*
 * tool.c
 *		Tool definitions: a contract's schema, as it stands, in a provider's wrapping.
 *
 * The schema is never changed, so that the one that is sent is the one that is enforced.
 */
#include "postgres.h"

#include "base/ascii.h"
#include "provider/strict_mode.h"
#include "provider/tool.h"

#define HINT_OBJECT "Make the schema's root an object, with the rest under one of its properties."

const char *const gck_tool_unions[] = {"anyOf", "oneOf", "allOf", NULL};

static void
check_name(const GckProvider *provider, const char *name)
{
	bool valid;

	if (provider->name_punctuation == NULL)
		return;
	valid = strlen(name) <= (size_t) provider->max_name &&
			(!provider->name_starts_with_letter || gck_ascii_is_letter(*name) || *name == '_');
	for (const char *c = name; *c != '\0'; c++)
		valid &= gck_ascii_is_alnum(*c) || gck_ascii_is_one_of(*c, provider->name_punctuation);
	if (!valid)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("provider \"%s\" cannot take a tool named \"%s\"", provider->name, name),
			errhint(
				"Name the operation with at most %d letters, digits and characters of \"%s\"%s.",
				provider->max_name, provider->name_punctuation,
				provider->name_starts_with_letter ? ", starting with a letter" : ""));
}

static void
refuse(const GckProvider *provider, const char *name, const char *finding, const char *hint)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("provider \"%s\" cannot take the schema of operation \"%s\"", provider->name, name),
		errdetail("The schema has %s.", finding), errhint("%s", hint));
}

static void
check_root(const GckProvider *provider, const char *name, const GckDoc *schema)
{
	const char *type = gck_doc_string_value(gck_doc_member(schema, "type"));

	if (type == NULL || pg_strcasecmp(type, "object") != 0)
		refuse(provider, name, "no \"type\": \"object\" at its root", HINT_OBJECT);
	for (const char *const *keyword = provider->not_at_root; keyword && *keyword; keyword++)
		if (gck_doc_has(schema, *keyword))
			refuse(provider, name, psprintf("\"%s\" at its root", *keyword), HINT_OBJECT);
}

static void
check_dialect(const GckProvider *provider, const char *name, const GckTraits *traits)
{
	if (traits->gemini_form && !provider->takes_gemini_dialect)
		refuse(provider, name, psprintf("%s of Gemini's dialect", traits->gemini_form),
			   "Define the contract with standard JSON Schema.");
	if (traits->gemini_form && traits->beyond_gemini)
		refuse(provider, name,
			   psprintf("%s of Gemini's dialect, and %s, which that dialect lacks",
						traits->gemini_form, traits->beyond_gemini),
			   "Define the contract with standard JSON Schema, or with Gemini's dialect alone.");
	if (traits->old_form && provider->checks_schema)
		refuse(provider, name, traits->old_form, "Generate the schema for draft 2020-12.");
}

GckDoc *
gck_tool_define(const GckProvider *provider, const char *name, GckDoc *schema)
{
	GckTraits traits = gck_strict_mode_traits(schema, provider->strict_mode);
	GckTool tool = {
		.name = name,
		.description = gck_doc_string_value(gck_doc_member(schema, "description")),
		.schema = schema,
		.strict = traits.strict,
		.gemini_dialect = traits.gemini_form || (traits.nullable && !traits.beyond_gemini),
	};

	check_name(provider, name);
	check_root(provider, name, schema);
	check_dialect(provider, name, &traits);
	return provider->define_tool(&tool);
}

GckDoc *
gck_tool_function(void)
{
	GckDoc *definition = gck_doc_object();

	gck_doc_put_string(definition, "type", "function");
	return definition;
}

GckDoc *
gck_tool_put(GckDoc *object, const GckTool *tool, const char *input_key, GckDoc *input)
{
	gck_doc_put_string(object, "name", tool->name);
	if (tool->description != NULL && tool->description[0] != '\0')
		gck_doc_put_string(object, "description", tool->description);
	gck_doc_put(object, input_key, input);
	if (tool->strict)
		gck_doc_put(object, "strict", gck_doc_boolean(true));
	return object;
}
