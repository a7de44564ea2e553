/*
 * response.h
 *		From a provider's whole response to the proposals in it.
 */
#ifndef GCK_PROVIDER_RESPONSE_H
#define GCK_PROVIDER_RESPONSE_H

#include "base/gate.h"
#include "base/violation.h"
#include "provider/provider.h"

typedef struct GckCall
{
	const char *id;	  /* the provider's, or NULL */
	const char *name; /* NULL for structured output */

	/*
	 * The proposal, as the model spelled it.  A character that the database cannot hold is marked
	 * with a zero byte, which no parser passes.  A tool call's blank string has length 0.
	 */
	const char *text;
	int len;
} GckCall;

/*
 * Returns at least one GckCall; or NIL, and sets *rejection.  With "calls_only", a finished answer
 * that calls no tool gives NIL and no rejection.  No response makes it raise.
 */
extern List *gck_response_read(const GckProvider *provider, const char *text, int len,
							   bool calls_only, GckViolation **rejection);

#endif
