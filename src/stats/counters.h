/*
 * counters.h
 *		Counting verdicts in shared memory, where a rollback does not reach.
 */
#ifndef GCK_STATS_COUNTERS_H
#define GCK_STATS_COUNTERS_H

#include "ledger/record.h"

/* What led to a verdict. */
typedef enum GckKind
{
	GCK_KIND_FIRST,
	GCK_KIND_REPAIR,
	GCK_KIND_APPROVAL,
	GCK_KIND_DENIAL,
	GCK_KIND_EXPIRY,
	GCK_KIND_OBSERVED /* nothing was enforced */
} GckKind;

extern const char *const gck_kind_names[];

/*
 * Set this while counting after an error that no abort has cleaned up yet.  Counting reads catalogs
 * and takes locks, so the verdict is then kept, and counted once the abort is over.
 */
extern bool gck_stats_awaiting_abort;

extern void gck_stats_count(const GckRecord *record, GckKind kind);

typedef enum GckStage
{
	GCK_STAGE_VALIDATION,
	GCK_STAGE_LOCK_WAIT,
	GCK_STAGE_EFFECT,
	GCK_STAGE_COUNT
} GckStage;

extern const char *const gck_stage_names[GCK_STAGE_COUNT];

typedef struct GckTally
{
	int64 count;
	int64 microseconds[GCK_STAGE_COUNT];
} GckTally;

/* Each bucket's upper bound in microseconds.  One more bucket takes the rest. */
#define GCK_BOUND_COUNT 14
extern const int gck_latency_bounds[GCK_BOUND_COUNT];

typedef struct GckHistogram
{
	int64 microseconds;
	int64 buckets[GCK_BOUND_COUNT + 1];
} GckHistogram;

/* Whose counts they are. */
typedef struct GckSubject
{
	const char *operation;
	const char *version;
	const char *tenant; /* NULL for all those that found no room of their own */
} GckSubject;

typedef struct GckLabels
{
	GckSubject subject;
	GckKind kind;
	GckAction action;
	GckGate gate;
	const char *model;
	const char *rule;
	const char *code;
} GckLabels;

typedef struct GckCount
{
	GckLabels labels;
	const char *action; /* of a commit, what became of it */
	int stages;			/* how many of them such a verdict runs */
	GckTally tally;
} GckCount;

typedef struct GckLatencies
{
	GckSubject subject;
	GckHistogram stages[GCK_STAGE_COUNT];
} GckLatencies;

extern List *gck_stats_counts(void);
extern List *gck_stats_latencies(void);

#endif
