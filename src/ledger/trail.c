/*
 * trail.c
 *		Reading the calls of a task: the latest record of each, in order.
 *
 * Every call is judged against all earlier ones, but few of those bear on it.  Where the backend
 * has an outline of the task, it reads only the calls that the outline leaves out and those that
 * are newer.  Others are recalled from the ledger when the outline says that they matter.  So a
 * call costs no more in a long task than in a short one.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "ledger/outline.h"
#include "ledger/trail.h"

/*
 * Appends the latest record of one call, or with "onward" of each from that one on.  Returns false
 * if it had to wait for a transaction that was adding one, since that may have added others.
 */
static bool
read_calls(GckKey key, int call, bool onward, List **trail)
{
	List *records;
	TransactionId busy;
	ListCell *cell;

	key.call = call;
	busy = gck_record_histories(&key, onward, &records);
	if (TransactionIdIsValid(busy))
	{
		XactLockTableWait(busy, NULL, NULL, XLTW_None);
		return false;
	}
	foreach(cell, records)
	{
		GckRecord *record = lfirst(cell);

		if (*trail != NIL && ((GckRecord *) llast(*trail))->key.call == record->key.call)
			llast(*trail) = record;
		else
			*trail = lappend(*trail, record);
	}
	return true;
}

/* Reads what the task's outline does not cover.  Returns false if it must be read again. */
static bool
try_reading(GckTrail *trail, const GckKey *key)
{
	GckOutline *outline = gck_outline_find(key);
	int older;

	trail->records = NIL;
	trail->outline = outline;
	trail->outlined = outline ? outline->end : 0;
	for (int call = -1; outline && (call = bms_next_member(outline->unknown, call)) >= 0;)
	{
		if (!read_calls(*key, call, false, &trail->records))
			return false;
	}
	older = list_length(trail->records);
	if (!read_calls(*key, trail->outlined, true, &trail->records))
		return false;
	if (outline == NULL || (list_length(trail->records) > older &&
							gck_outline_has_witness(outline, list_nth(trail->records, older))))
		return true;
	gck_outline_forget(outline);
	return false;
}

/* Reads the key's task, once every transaction that is adding a record to it has ended. */
void
gck_trail_read(GckTrail *trail, const GckKey *key)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(trail));

	Assert(key->task != NULL);
	while (!try_reading(trail, key))
		CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(caller);
	gck_outline_extend(trail->outline, key, trail->records);
	if (trail->outline)
		trail->witness = trail->outline->witness;
}

/*
 * Appends the one record of a call that was left out, unless it has been pruned.  The caller may
 * hold locks, so this does not wait: someone can be adding a record only if the task was pruned.
 */
static List *
append_recalled(List *records, GckKey key, int call)
{
	List *history;

	CHECK_FOR_INTERRUPTS();
	key.call = call;
	if (TransactionIdIsValid(gck_record_histories(&key, false, &history)))
		gck_record_lost_to_pruning();
	return history != NIL ? lappend(records, llast(history)) : records;
}

/* Puts the records of these calls in their places in the trail, unless they are there. */
static void
recall_calls(GckTrail *trail, const Bitmapset *calls)
{
	int call = bms_next_member(calls, -1);
	List *merged = NIL;
	MemoryContext caller;
	ListCell *cell;

	if (call < 0)
		return;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(trail));
	foreach(cell, trail->records)
	{
		GckRecord *record = lfirst(cell);

		for (; call >= 0 && call <= record->key.call; call = bms_next_member(calls, call))
		{
			if (call < Min(record->key.call, trail->outlined))
				merged = append_recalled(merged, trail->outline->key, call);
		}
		merged = lappend(merged, record);
	}
	MemoryContextSwitchTo(caller);
	list_free(trail->records);
	trail->records = merged;
}

/*
 * Recalls the calls that share a digest with any of these.  The outline is of no use if a call from
 * an effect has added to it since, as that may have been rolled back.
 */
static void
recall_alike(GckTrail *trail, const List *records, bool first)
{
	bool told = gck_uuid_equal(&trail->outline->witness, &trail->witness);
	Bitmapset *calls = NULL;
	ListCell *cell;

	foreach(cell, records)
		told = told && gck_outline_search(trail->outline, lfirst(cell), first, &calls);
	recall_calls(trail, told ? calls : bms_add_range(NULL, 0, trail->outlined - 1));
	if (!told)
		trail->outline = NULL;
}

/*
 * Recalls the calls that bear on this one, and then those that may have superseded any of them.  Of
 * the commits that share a digest with it, that is the latest, and with "first" the first too.
 */
void
gck_trail_recall(GckTrail *trail, const GckRecord *call, bool first)
{
	List *older = NIL;
	ListCell *cell;

	if (trail->outline == NULL)
		return;
	recall_alike(trail, list_make1(unconstify(GckRecord *, call)), first);
	foreach(cell, trail->records)
	{
		GckRecord *record = lfirst(cell);

		if (record->key.call < trail->outlined &&
			strcmp(record->key.operation, call->key.operation) == 0)
			older = lappend(older, record);
	}
	if (trail->outline && older != NIL)
		recall_alike(trail, older, false);
}

/* Recalls the refusals, if there may be so many of them. */
void
gck_trail_recall_refusals(GckTrail *trail, int count)
{
	if (trail->outline && bms_num_members(trail->outline->refused) >= count)
		recall_calls(trail, trail->outline->refused);
}
