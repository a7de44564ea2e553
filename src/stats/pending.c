/*
 * pending.c
 *		Verdicts whose transaction has not ended yet.
 *
 * They form a stack, ordered by the nesting level of the subtransaction that they now depend on.
 * Like verdicts of one level share an item, so the stack does not grow with the admissions in a
 * transaction.  What runs when a transaction ends allocates no item and reads no catalog.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "stats/pending.h"
#include "stats/refusal_log.h"

/* Refusals of one transaction that get a line of their own.  The rest are only numbered. */
#define MAX_LINES 1000

typedef struct Item
{
	int level;
	GckTally tally;
	GckTally *fates; /* NULL for refusals */
	slock_t *lock;
	GckRefusal *note; /* of one refusal; in the top transaction's memory */
} Item;

static Item *items = NULL;
static int nitems = 0;
static int capacity = 0;
static int nlines = 0;

/*
 * Logs an item's refusals, without the statement and its context, which would quote the proposal.
 */
static void
log_refusals(const Item *item)
{
	ErrorContextCallback *callbacks = error_context_stack;

	error_context_stack = NULL;
	ereport(LOG_SERVER_ONLY,
			item->note
				? errmsg("gatecheck refusal was rolled back: %s", gck_refusal_line(item->note))
				: errmsg("further gatecheck refusals were rolled back: %lld",
						 (long long) item->tally.count),
			errhidestmt(true), errhidecontext(true));
	error_context_stack = callbacks;
}

/* Returns the position of the first item at this nesting level or deeper. */
static int
first_of_level(int level)
{
	int first = nitems;

	while (first > 0 && items[first - 1].level >= level)
		first--;
	return first;
}

/* Pops the items from "first" on: counts the commits, and logs refusals that were rolled back. */
static void
settle(int first, GckFate fate)
{
	int end = nitems;

	nitems = first;
	for (int i = first; i < end; i++)
	{
		Item *item = &items[i];

		if (item->fates)
		{
			SpinLockAcquire(item->lock);
			gck_tally_add(&item->fates[fate], &item->tally);
			SpinLockRelease(item->lock);
		}
		else if (fate == GCK_FATE_ROLLED_BACK)
			log_refusals(item);
		if (unlikely(item->note))
		{
			pfree(item->note);
			nlines--;
		}
	}
}

/* Adds an item to the stack, or to a like item of its level.  There must be room for it. */
static void
push(Item item)
{
	for (int i = nitems - 1; item.note == NULL && i >= 0 && items[i].level == item.level; i--)
	{
		if (items[i].fates == item.fates && items[i].note == NULL)
		{
			gck_tally_add(&items[i].tally, &item.tally);
			return;
		}
	}
	Assert(nitems < capacity);
	items[nitems++] = item;
}

/* Makes a released subtransaction's items depend on its parent. */
static void
hand_to_parent(int level)
{
	int end = nitems;

	nitems = first_of_level(level);
	for (int i = nitems; i < end; i++)
	{
		items[i].level = level - 1;
		push(items[i]);
	}
}

/* Settles all items. */
static void
at_transaction_end(XactEvent event, void *arg)
{
	if (likely(event == XACT_EVENT_COMMIT))
		settle(0, GCK_FATE_KEPT);
	else if (event == XACT_EVENT_ABORT)
		settle(0, GCK_FATE_ROLLED_BACK);
	else if (event == XACT_EVENT_PREPARE)
		settle(0, GCK_FATE_PREPARED);
}

/* Settles a subtransaction's items, or hands them to its parent. */
static void
at_subtransaction_end(SubXactEvent event, SubTransactionId own, SubTransactionId parent, void *arg)
{
	if (unlikely(nitems > 0) && event == SUBXACT_EVENT_COMMIT_SUB)
		hand_to_parent(GetCurrentTransactionNestLevel());
	else if (unlikely(nitems > 0) && event == SUBXACT_EVENT_ABORT_SUB)
		settle(first_of_level(GetCurrentTransactionNestLevel()), GCK_FATE_ROLLED_BACK);
}

/* Pushes an item at the current nesting level. */
static void
add(Item item)
{
	if (unlikely(items == NULL))
	{
		items = MemoryContextAlloc(TopMemoryContext, sizeof(Item) * 8);
		capacity = 8;
		RegisterXactCallback(at_transaction_end, NULL);
		RegisterSubXactCallback(at_subtransaction_end, NULL);
	}
	else if (unlikely(nitems == capacity))
	{
		items = repalloc(items, sizeof(Item) * capacity * 2);
		capacity *= 2;
	}
	item.level = GetCurrentTransactionNestLevel();
	push(item);
	if (unlikely(item.note))
		nlines++;
}

/* Once its fate is known, adds the tally to that one of "fates", under the lock. */
void
gck_pending_add_commit(GckTally *fates, slock_t *lock, const GckTally *tally)
{
	add((Item){.tally = *tally, .fates = fates, .lock = lock});
}

/* Adds to "sum" what is still on its way to these "fates". */
void
gck_pending_sum_commits(const GckTally *fates, GckTally *sum)
{
	for (int i = 0; i < nitems; i++)
	{
		if (items[i].fates == fates)
			gck_tally_add(sum, &items[i].tally);
	}
}

/* Drops the commits, for when the memory that they point to goes away. */
void
gck_pending_forget_commits(void)
{
	int kept = 0;

	for (int i = 0; i < nitems; i++)
	{
		if (items[i].fates == NULL)
			items[kept++] = items[i];
	}
	nitems = kept;
}

/* Logs the refusal if the current subtransaction is rolled back. */
void
gck_pending_add_refusal(const GckRecord *record)
{
	add((Item){.tally.count = 1, .note = nlines < MAX_LINES ? gck_refusal_note(record) : NULL});
}
