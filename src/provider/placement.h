/*
 * placement.h
 *		Fitting a response's calls to what their key has already seen.
 */
#ifndef GCK_PROVIDER_PLACEMENT_H
#define GCK_PROVIDER_PLACEMENT_H

#include "provider/calls.h"

/*
 * Completes each call's request and placement.  "records" are the key's, under every offered
 * operation, with each history's records together and oldest first.
 */
extern void gck_placement_decide(GckCalls *calls, const List *records, GckTrail *trail);

#endif
