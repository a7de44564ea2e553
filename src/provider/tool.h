/*
 * tool.h
 *		Tool definitions: a contract's schema in a provider's wrapping.
 */
#ifndef GCK_PROVIDER_TOOL_H
#define GCK_PROVIDER_TOOL_H

#include "provider/strict_mode.h"

/* The tools of one request to a provider. */
typedef struct GckToolList
{
	const GckProvider *provider;
	int elevel;			  /* how to report a tool that the provider cannot take */
	GckStrictLoad strict; /* what the strict tools so far have used up */
} GckToolList;

/*
 * The caller sets the tool's name, schema, description and "only_adds".  Returns NULL, after a
 * report, if the provider cannot take the name or the schema.
 */
extern GckDoc *gck_tool_define(GckToolList *list, GckTool *tool);

/* For providers: {"type": "function"}. */
extern GckDoc *gck_tool_function(void);

/* For providers: adds the name, the description, the input and "strict" if true, and returns it. */
extern GckDoc *gck_tool_put(GckDoc *object, const GckTool *tool, const char *input_key,
							GckDoc *input);

/* The keywords that combine schemas, ending with NULL. */
extern const char *const gck_tool_unions[];

#endif
