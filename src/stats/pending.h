/*
 * pending.h
 *		Verdicts whose transaction has not ended yet.
 */
#ifndef GCK_STATS_PENDING_H
#define GCK_STATS_PENDING_H

#include "storage/spin.h"

#include "stats/counters.h"

/* What became of a commit.  A prepared transaction is ended by a backend that cannot tell us. */
typedef enum GckFate
{
	GCK_FATE_KEPT,
	GCK_FATE_ROLLED_BACK,
	GCK_FATE_PREPARED,
	GCK_FATE_COUNT
} GckFate;

static inline void
gck_tally_add(GckTally *sum, const GckTally *part)
{
	sum->count += part->count;
	for (int stage = 0; stage < GCK_STAGE_COUNT; stage++)
		sum->microseconds[stage] += part->microseconds[stage];
}

/* Once its fate is known, adds the tally to that one of "fates", under the lock. */
extern void gck_pending_add_commit(GckTally *fates, slock_t *lock, const GckTally *tally);

/* Adds to "sum" what is still on its way to these "fates". */
extern void gck_pending_sum_commits(const GckTally *fates, GckTally *sum);

/* For when the memory that they point to goes away. */
extern void gck_pending_forget_commits(void);

/* Logs the refusal if the current subtransaction is rolled back. */
extern void gck_pending_add_refusal(const GckRecord *record);

#endif
