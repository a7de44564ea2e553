/*
 * retry.h
 *		A bound on work that starts over after someone else's commit.
 */
#ifndef GCK_BASE_RETRY_H
#define GCK_BASE_RETRY_H

#include "miscadmin.h"

#define GCK_MAX_TRIES 100

/* Counts a new start.  Each follows a concurrent change, so only a storm of them makes it raise. */
static inline void
gck_note_retry(int *tries)
{
	CHECK_FOR_INTERRUPTS();
	if (++*tries > GCK_MAX_TRIES)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not reach a verdict due to repeated concurrent changes"),
				errhint("Retry the transaction with the same key."));
}

#endif
