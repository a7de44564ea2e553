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

extern void gck_pending_add_commit(GckTally *fates, slock_t *lock, const GckTally *tally);
extern void gck_pending_sum_commits(const GckTally *fates, GckTally *sum);
extern void gck_pending_forget_commits(void);
extern void gck_pending_add_refusal(const GckRecord *record);

#endif
