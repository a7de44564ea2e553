/*
 * trail.c
 *		Reading the calls of a task: the latest record of each, in order.
 *
 * Every call is judged against all earlier ones.  So that a long task need not be read whole each
 * time, a backend remembers the commits of the last one that it read, as far as they were skimmed.
 * Those parts of a record never change, and every other call is read afresh.
 *
 * Nothing invalidates them.  A commit can only go away, when it is rolled back or pruned or its
 * operation is reset, and then the same operation's later commits go too.  So it is enough to see
 * that the last one remembered of each operation is still there.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "base/refcount.h"
#include "ledger/trail.h"

/* A task with fewer calls is as quickly read whole. */
#define MIN_CALLS_TO_REMEMBER 8

typedef struct Remembered
{
	GckRefcount ref;
	GckKey key;
	List *commits;	 /* of GckRecord, in order */
	List *witnesses; /* the last of those of each operation */
} Remembered;

static Remembered *remembered = NULL;

/* Is it the task that is remembered? */
static bool
is_remembered(const GckKey *key)
{
	return remembered && strcmp(remembered->key.task, key->task) == 0 &&
		   strcmp(remembered->key.tenant, key->tenant) == 0;
}

/* Forgets what is remembered, and begins again with this task. */
static void
start_remembering(const GckKey *key)
{
	Remembered *next = gck_refcount_create(sizeof(Remembered), "task");

	next->key.task = MemoryContextStrdup(next->ref.memory, key->task);
	next->key.tenant = MemoryContextStrdup(next->ref.memory, key->tenant);
	gck_refcount_keep(&next->ref);
	if (remembered)
		gck_refcount_release(&remembered->ref);
	remembered = next;
}

/* A copy of so many bytes, or NULL. */
static void *
copy_of(const void *data, size_t size)
{
	return data ? memcpy(palloc(size), data, size) : NULL;
}

/* Remembers a skimmed commit that comes after all those that are remembered. */
static void
remember(const GckRecord *commit)
{
	MemoryContext caller = MemoryContextSwitchTo(remembered->ref.memory);
	GckRecord *copy = copy_of(commit, sizeof(GckRecord));
	ListCell *cell;

	Assert(commit->skimmed && commit->seq == 1);
	copy->key = (GckKey){NULL, remembered->key.tenant, pstrdup(commit->key.operation),
						 commit->key.call, remembered->key.task};
	ItemPointerSetInvalid(&copy->position);
	copy->receipt.id = copy_of(commit->receipt.id, sizeof(pg_uuid_t));
	copy->contract_hash = copy_of(commit->contract_hash, sizeof(GckDigest));
	copy->fingerprint = copy_of(commit->fingerprint, sizeof(GckDigest));
	copy->content = copy_of(commit->content, sizeof(GckDigest));
	copy->target = commit->target ? copy_of(commit->target, VARSIZE(commit->target)) : NULL;

	/* In this order, running out of memory leaves no commit without its witness. */
	remembered->witnesses = lappend(remembered->witnesses, copy);
	remembered->commits = lappend(remembered->commits, copy);
	foreach(cell, remembered->witnesses)
	{
		const GckRecord *witness = lfirst(cell);

		if (witness != copy && strcmp(witness->key.operation, copy->key.operation) == 0)
			remembered->witnesses = foreach_delete_current(remembered->witnesses, cell);
	}
	MemoryContextSwitchTo(caller);
}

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

/*
 * Reads the trail once, around what is remembered of it.  Returns false if it must be read again.
 */
static bool
try_reading(const GckKey *key, List **trail)
{
	List *commits = is_remembered(key) ? remembered->commits : NIL;
	int call = 0;
	ListCell *cell;

	*trail = NIL;
	foreach(cell, commits)
	{
		GckRecord *commit = lfirst(cell);
		int index;

		for (; call < commit->key.call; call++)
			if (!read_calls(*key, call, false, trail))
				return false;
		index = list_length(*trail);
		if (!list_member_ptr(remembered->witnesses, commit))
			*trail = lappend(*trail, commit);
		else if (!read_calls(*key, call, commit == llast(commits), trail))
			return false;
		else if (list_length(*trail) == index ||
				 !gck_uuid_equal(((GckRecord *) list_nth(*trail, index))->receipt.id,
								 commit->receipt.id))
		{
			start_remembering(key);
			return false;
		}
		call++;
	}
	return commits != NIL || read_calls(*key, 0, true, trail);
}

/*
 * The latest record of each call of the key's task, once every transaction that is adding one has
 * ended.  The list is the caller's, and the records last as long as its memory context.
 */
List *
gck_trail_read(const GckKey *key)
{
	List *trail;
	int known;

	Assert(key->task != NULL);
	while (!try_reading(key, &trail))
		CHECK_FOR_INTERRUPTS();

	/* Its commits are copied only if it comes twice running, since tasks may share a connection. */
	if (!is_remembered(key))
	{
		if (list_length(trail) >= MIN_CALLS_TO_REMEMBER)
			start_remembering(key);
		return trail;
	}
	gck_refcount_borrow(&remembered->ref);
	known = list_length(trail);
	while (known > 0 &&
		   (remembered->commits == NIL || ((GckRecord *) list_nth(trail, known - 1))->key.call >
											  ((GckRecord *) llast(remembered->commits))->key.call))
		known--;

	/* A hold's outcome can be rolled back while later calls stay, so it is not remembered. */
	for (int i = known; i < list_length(trail); i++)
	{
		const GckRecord *record = list_nth(trail, i);

		if (record->skimmed && record->seq == 1)
			remember(record);
	}
	return trail;
}
