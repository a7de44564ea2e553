/*
 * hold.h
 *		The queue of proposals that wait for a reviewer.
 */
#ifndef GCK_LEDGER_HOLD_H
#define GCK_LEDGER_HOLD_H

#include "ledger/record.h"

typedef struct GckHold
{
	const char *proposer; /* who may not review it */
	const char *caller;
	Jsonb *given;
	Jsonb *proposal; /* with its defaults */
	Jsonb *context;
	Jsonb *seen;  /* the failures of policy rules, with the values that they used */
	Jsonb *shown; /* what its reviewers see */
	Jsonb *bound; /* the row values that an approval is for; NULL if 0.1.0 held it */
	Jsonb *votes; /* [{"reviewer", "at", "note"}, ...], or NULL */
	int approvals_needed;
	const pg_uuid_t *outcome; /* the receipt that ended it; only the votes are then left */
} GckHold;

extern void gck_hold_notify(void);
extern void gck_hold_insert(const GckRecord *record, const GckHold *hold);
extern GckHold *gck_hold_read(const GckRecord *record);
extern GckHold *gck_hold_lock(const GckRecord *record);
extern bool gck_hold_try_lock(const GckRecord *record);
extern void gck_hold_set_votes(const GckRecord *record, const Jsonb *votes, int needed);
extern void gck_hold_keep_evidence(const GckRecord *record);
extern void gck_hold_end(const GckRecord *record, const pg_uuid_t *outcome, const char *note,
						 const Jsonb *votes);

#endif
