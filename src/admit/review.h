/*
 * review.h
 *		Approving and denying holds.
 */
#ifndef GCK_ADMIT_REVIEW_H
#define GCK_ADMIT_REVIEW_H

#include "ledger/record.h"

/* Approves or denies.  A hold that has already ended gives its outcome again, as a replay. */
extern GckReceipt *gck_review(const pg_uuid_t *id, bool approve, const char *reviewer,
							  const char *note);

#endif
