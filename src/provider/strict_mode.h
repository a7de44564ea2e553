/*
 * strict_mode.h
 *		What in a schema matters to providers.
 */
#ifndef GCK_PROVIDER_STRICT_MODE_H
#define GCK_PROVIDER_STRICT_MODE_H

#include "provider/provider.h"

/* What Anthropic counts over all the strict tools of a request. */
typedef struct GckStrictLoad
{
	int tools;
	int optional; /* properties that are not required */
	int unions;	  /* schemas with "anyOf" or a list of types */
} GckStrictLoad;

/* Each string describes the first such thing in the schema, and is NULL if there is none. */
typedef struct GckTraits
{
	const char *gemini_form;   /* what only Gemini's dialect has */
	const char *beyond_gemini; /* what Gemini's dialect lacks */
	const char *old_form;	   /* what draft 2020-12 spells otherwise */
	bool nullable;
	bool strict; /* the strict mode can take it as it stands */
	GckStrictLoad load;
} GckTraits;

extern GckTraits gck_strict_mode_traits(const GckDoc *schema, GckStrictMode mode);

/* Adds a tool's load to a request's, or returns false if the request has no room for it. */
extern bool gck_strict_mode_reserve(GckStrictMode mode, GckStrictLoad *request, GckStrictLoad tool);

#endif
