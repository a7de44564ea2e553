/*
 * pattern_property.c
 *		Unicode properties in patterns.
 *
 * PCRE2 knows scripts and binary properties by ECMA-262's names, but general categories only by
 * their abbreviations.
 */
#include "postgres.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "schema/pattern_property.h"

/* Each category's abbreviation, and then its other names. */
static const char *const categories[][3] = {
	{"L", "Letter"},
	{"LC", "Cased_Letter"},
	{"Lu", "Uppercase_Letter"},
	{"Ll", "Lowercase_Letter"},
	{"Lt", "Titlecase_Letter"},
	{"Lm", "Modifier_Letter"},
	{"Lo", "Other_Letter"},
	{"M", "Mark", "Combining_Mark"},
	{"Mn", "Nonspacing_Mark"},
	{"Mc", "Spacing_Mark"},
	{"Me", "Enclosing_Mark"},
	{"N", "Number"},
	{"Nd", "Decimal_Number", "digit"},
	{"Nl", "Letter_Number"},
	{"No", "Other_Number"},
	{"P", "Punctuation", "punct"},
	{"Pc", "Connector_Punctuation"},
	{"Pd", "Dash_Punctuation"},
	{"Ps", "Open_Punctuation"},
	{"Pe", "Close_Punctuation"},
	{"Pi", "Initial_Punctuation"},
	{"Pf", "Final_Punctuation"},
	{"Po", "Other_Punctuation"},
	{"S", "Symbol"},
	{"Sm", "Math_Symbol"},
	{"Sc", "Currency_Symbol"},
	{"Sk", "Modifier_Symbol"},
	{"So", "Other_Symbol"},
	{"Z", "Separator"},
	{"Zs", "Space_Separator"},
	{"Zl", "Line_Separator"},
	{"Zp", "Paragraph_Separator"},
	{"C", "Other"},
	{"Cc", "Control", "cntrl"},
	{"Cf", "Format"},
	{"Cs", "Surrogate"},
	{"Co", "Private_Use"},
	{"Cn", "Unassigned"},
};

/* The abbreviation of the general category that has this name, or NULL. */
static const char *
find_category(const char *name)
{
	for (size_t i = 0; i < lengthof(categories); i++)
		for (size_t j = 0; j < lengthof(categories[i]) && categories[i][j] != NULL; j++)
			if (strcmp(categories[i][j], name) == 0)
				return categories[i][0];
	return NULL;
}

/* The value in "property=value", if the property has one of these two names. */
static const char *
value_of(const char *name, const char *abbreviation, const char *property)
{
	size_t len = strcspn(name, "=");

	if (name[len] == '=' &&
		((len == strlen(abbreviation) && strncmp(name, abbreviation, len) == 0) ||
		 (len == strlen(property) && strncmp(name, property, len) == 0)))
		return name + len + 1;
	return NULL;
}

/* Does PCRE2 know the property? */
static bool
is_known(const char *prefix, const char *name)
{
	char *escape = psprintf("\\p{%s%s}", prefix, name);
	int error;
	PCRE2_SIZE offset;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR) escape, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &error, &offset, NULL);
	bool known = code != NULL;

	pcre2_code_free(code);
	pfree(escape);
	return known;
}

/* PCRE2's name for a property as ECMA-262 writes it, or NULL. */
static const char *
translate_name(const char *name)
{
	const char *value;

	if ((value = value_of(name, "gc", "General_Category")) != NULL)
		return find_category(value);
	if ((value = value_of(name, "sc", "Script")) != NULL)
		return is_known("sc:", value) ? psprintf("sc:%s", value) : NULL;
	if ((value = value_of(name, "scx", "Script_Extensions")) != NULL)
		return is_known("scx:", value) ? psprintf("scx:%s", value) : NULL;
	if ((value = find_category(name)) != NULL)
		return value;

	/* What is left is a binary property.  PCRE2 would also take a bare script, or "lu". */
	if (strchr(name, '=') != NULL || (name[0] >= 'a' && strcmp(name, "space") != 0) ||
		is_known("sc:", name))
		return NULL;
	return is_known("", name) ? name : NULL;
}

/* PCRE2's escape for \p{name} or \P{name}, or NULL if there is no such property. */
char *
gck_pattern_property(const char *name, bool negated)
{
	if (strcmp(name, "Assigned") == 0)
		return gck_pattern_property("Unassigned", !negated);
	name = translate_name(name);
	return name ? psprintf("\\%c{%s}", negated ? 'P' : 'p', name) : NULL;
}
