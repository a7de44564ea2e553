/*
 * provider.c
 *		The list of providers.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "provider/provider.h"

static const GckProvider *const providers[] = {
	&gck_provider_openai_chat, &gck_provider_openai_responses, &gck_provider_anthropic,
	&gck_provider_gemini,	   &gck_provider_bedrock,		   &gck_provider_ollama,
	&gck_provider_mcp,
};

/* The provider of this name.  Raises, listing the names, if there is none. */
const GckProvider *
gck_provider_get(const char *name)
{
	StringInfoData names;

	for (size_t i = 0; i < lengthof(providers); i++)
		if (strcmp(providers[i]->name, name) == 0)
			return providers[i];

	initStringInfo(&names);
	for (size_t i = 0; i < lengthof(providers); i++)
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", providers[i]->name);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown provider \"%s\"", name), errhint("Use one of: %s.", names.data));
}

/* Is the word in the list? */
bool
gck_provider_listed(const char *word, const char *const *list)
{
	for (; word != NULL && *list != NULL; list++)
		if (strcmp(*list, word) == 0)
			return true;
	return false;
}
