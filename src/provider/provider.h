/*
 * provider.h
 *		The model providers: how each one's responses are read, and how it takes a tool.
 */
#ifndef GCK_PROVIDER_H
#define GCK_PROVIDER_H

#include "json/document.h"
#include "json/syntax.h"

typedef struct GckReading GckReading;

/* What a provider's strict mode can enforce. */
typedef enum GckStrictMode
{
	GCK_STRICT_NONE,
	GCK_STRICT_OPENAI,
	GCK_STRICT_ANTHROPIC
} GckStrictMode;

typedef struct GckTool
{
	const char *name;
	const char *description; /* or NULL */
	GckDoc *schema;
	bool only_adds; /* every effect is a plain INSERT */
	bool strict;
	bool gemini_dialect;
} GckTool;

typedef struct GckProvider
{
	const char *name;
	void (*read)(GckReading *reading, const GckSpan *body);
	GckDoc *(*define_tool)(const GckTool *tool);

	/* A tool's name is letters, digits and this punctuation.  NULL if any name will do. */
	const char *name_punctuation;
	int max_name;
	bool name_starts_with_letter; /* or with an underscore */

	int max_tools; /* in one request; 0 if there is no limit */
	bool checks_property_names;
	bool takes_gemini_dialect;
	bool checks_schema;				/* it refuses the forms of older drafts */
	const char *const *not_at_root; /* keywords, ending with NULL; or NULL */
	GckStrictMode strict_mode;
} GckProvider;

/* Raises if there is none of this name. */
extern const GckProvider *gck_provider_get(const char *name);

/* Is the word, which may be NULL, in a list that ends with NULL? */
extern bool gck_provider_listed(const char *word, const char *const *list);

extern const GckProvider gck_provider_openai_chat;
extern const GckProvider gck_provider_openai_responses;
extern const GckProvider gck_provider_anthropic;
extern const GckProvider gck_provider_gemini;
extern const GckProvider gck_provider_bedrock;
extern const GckProvider gck_provider_ollama;
extern const GckProvider gck_provider_mcp;

#endif
