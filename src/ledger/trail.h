/*
 * trail.h
 *		Reading the calls of a task.
 */
#ifndef GCK_LEDGER_TRAIL_H
#define GCK_LEDGER_TRAIL_H

#include "ledger/record.h"

/* The earlier calls of a task, or under a response's key.  The calls of one batch share it. */
typedef struct GckTrail
{
	List *records;			 /* the latest GckRecord of each call, in order; but see "outline" */
	int stored;				 /* how many calls come from before the batch */
	const GckRecord *newest; /* the last of those, if it is a task and has any */
	bool is_read;
	uint64 records_added; /* task.c's count, as of the last reading or writing */

	/* If set, commits and refusals before call number "outlined" are left out until recalled. */
	struct GckOutline *outline;
	int outlined;
	pg_uuid_t witness; /* the outline's, when the trail was read */
} GckTrail;

extern void gck_trail_read(GckTrail *trail, const GckKey *key);
extern void gck_trail_recall(GckTrail *trail, const GckRecord *call, bool first);
extern void gck_trail_recall_refusals(GckTrail *trail, int count);

#endif
