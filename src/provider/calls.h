/*
 * calls.h
 *		Admitting all the calls of one response.
 */
#ifndef GCK_PROVIDER_CALLS_H
#define GCK_PROVIDER_CALLS_H

#include "admit/admit.h"
#include "provider/provider.h"

/* One row of the answer: a call, or the whole response where that is rejected. */
typedef struct GckCallState
{
	const char *id;
	GckRequest request;
	GckPlacement placement;
	GckAdmission *admission; /* NULL for a call that is ignored */
	bool is_whole;

	/* What the key's records are searched by.  A task's calls have none of it. */
	const GckDigest *fingerprint;
	const GckDigest *as_duplicate; /* the fingerprint, were it refused as a duplicate */
	const GckDigest *normalized;   /* of the proposal after defaults; NULL if it did not parse */
	const char *actor;
	bool repeatable;

	bool located; /* a trial found its rows */
	bool is_new;  /* it starts a history */
} GckCallState;

typedef struct GckCalls
{
	List *offers;	 /* a GckRequest for each operation, with the context, key or task, and meta */
	List *repair_of; /* of pg_uuid_t * */
	List *ignore;	 /* names of the agent's other tools */
	bool atomic;
	GckShelf *shelf;

	List *calls; /* of GckCallState * */
	List *gated; /* those of them that are not ignored */
} GckCalls;

/* NULL if the operation is not among the offers. */
extern const GckRequest *gck_calls_offer(const GckCalls *calls, const char *operation);

/* Makes the call a request for one of the offered operations. */
extern void gck_calls_assign(const GckCalls *calls, GckCallState *call, const char *operation);

/* Fills in "calls", each with its admission, which may be on the shelf. */
extern void gck_calls_admit(GckCalls *calls, const GckProvider *provider, const char *response,
							int len);

#endif
