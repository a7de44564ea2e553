/*
 * locks.c
 *		Taking an admission's locks, in one order, and making sure that they are the right ones.
 *
 * Everything is found first, without locks.  Then the turns are taken (see turns.c), and the rows
 * are locked in the order of their root table and key.  Then, unless nothing can have changed, it
 * is all found again under a new snapshot.  If that gives other rows, READ COMMITTED starts over,
 * since locking them now would break the order; the higher levels fail with 40001.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "admit/key.h"
#include "admit/lock_set.h"
#include "admit/phases.h"
#include "admit/step.h"
#include "admit/turns.h"
#include "admit/verdict.h"

#define COMPARE(a, b) ((a) < (b) ? -1 : (a) > (b) ? 1 : 0)

/* The order in which rows are locked: by root table, and then by key. */
int
gck_item_compare(const GckLockItem *a, const GckLockItem *b)
{
	const GckLock *left = &a->step->lock;
	const GckLock *right = &b->step->lock;
	int order = COMPARE(left->root, right->root);

	if (order == 0)
		order = COMPARE(left->nkeys, right->nkeys);
	for (int i = 0; order == 0 && i < left->nkeys; i++)
	{
		GckKeyColumn *column = &left->keys[i];

		/* A partition may have a key of its own. */
		order = COMPARE(column->type, right->keys[i].type);
		if (order == 0)
			order = DatumGetInt32(
				FunctionCall2Coll(&column->compare, column->collation, a->key[i], b->key[i]));
	}
	if (order == 0)
		order = COMPARE(a->table, b->table);
	/* The stronger mode first: upgrading a lock could deadlock. */
	return order != 0 ? order : COMPARE(right->mode, left->mode);
}

/* gck_item_compare(), for list_sort(). */
static int
lock_order(const ListCell *left, const ListCell *right)
{
	return gck_item_compare(lfirst(left), lfirst(right));
}

/*
 * Locks the row's last version, or at a stricter level than READ COMMITTED the one that was found.
 * A row that moved to another partition counts as deleted: the next look-up finds its new place.
 *
 * The server can follow the versions too, but it raises on such a row.  It also waits for the whole
 * transaction of a response whose finished call wrote the row, even after that has started over.
 */
static TM_Result
lock_last_version(Relation table, GckLockItem *item, TupleTableSlot *slot, bool *followed)
{
	for (*followed = false;; *followed = true)
	{
		TM_FailureData failure;
		TM_Result result = table_tuple_lock(table, &item->tid, GetActiveSnapshot(), slot,
											GetCurrentCommandId(true), item->step->lock.mode,
											LockWaitBlock, 0, &failure);

		if (likely(result != TM_Updated) || IsolationUsesXactSnapshot() ||
			ItemPointerIndicatesMovedPartitions(&failure.ctid))
			return result;
		CHECK_FOR_INTERRUPTS();
		item->tid = failure.ctid;
	}
}

/* Returns whether the row is as it was found.  The item moves to the version that is locked. */
static bool
lock_row(GckLockItem *item, const GckPlans *open)
{
	bool covered = open && gck_plans_lock_covers(open, item->table, RowShareLock);
	Relation table = table_open(item->table, covered ? NoLock : RowShareLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	bool followed;
	TM_Result result = lock_last_version(table, item, slot, &followed);

	Assert(item->step->kind == GCK_STEP_LOCK);
	if (likely(result == TM_Ok))
		item->tid = slot->tts_tid;
	else if (result != TM_Updated && result != TM_Deleted)
		elog(ERROR, "unexpected result %d from locking a row", (int) result);
	else if (IsolationUsesXactSnapshot())
		gck_step_serialization_failure(item->admission);
	else
		ItemPointerSetInvalid(&item->tid);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return result == TM_Ok && !followed;
}

/* Locks the items in order, and notes each admission whose rows may not be as it found them. */
static void
lock_items(List *items, const GckPlans *open)
{
	ListCell *cell;

	list_sort(items, lock_order);
	foreach(cell, items)
	{
		GckLockItem *item = lfirst(cell);

		if (!lock_row(item, open) || !gck_statement_was_point_lookup(item->step->statement))
			item->admission->locks.unsure = true;
	}
}

/* Did two searches find the same mutexes, and the same versions of the same rows? */
static bool
same_items(const List *before, const List *after)
{
	if (list_length(before) != list_length(after))
		return false;
	for (int i = 0; i < list_length(before); i++)
	{
		const GckLockItem *a = list_nth(before, i);
		const GckLockItem *b = list_nth(after, i);

		if (a->step != b->step || a->element != b->element || a->mutex != b->mutex ||
			a->table != b->table || memcmp(&a->tid, &b->tid, sizeof(ItemPointerData)) != 0)
			return false;
	}
	return true;
}

/* Did two searches fail in the same way? */
static bool
same_violations(const List *before, const List *after)
{
	if (list_length(before) != list_length(after))
		return false;
	for (int i = 0; i < list_length(before); i++)
	{
		if (strcmp(((GckViolation *) list_nth(before, i))->code,
				   ((GckViolation *) list_nth(after, i))->code) != 0)
			return false;
	}
	return true;
}

/* Finds the items again under the latest snapshot.  They must be those that were locked. */
static GckProgress
find_again(GckAdmission *admission)
{
	List *violations = admission->verdict.violations;
	List *items;

	Assert(admission->locks.unsure && admission->source == GCK_ROWS_LIVE);
	gck_verdict_clear(admission);
	items = gck_find_items(admission, GetLatestSnapshot());
	if (same_items(admission->locks.items, items) &&
		same_violations(violations, admission->verdict.violations))
		return GCK_PROCEED;
	if (IsolationUsesXactSnapshot())
		gck_step_serialization_failure(admission);
	return gck_failed(admission) ? GCK_PROCEED : GCK_START_OVER;
}

/* Does the admission hold the same mutex, or have the same row locked for update? */
static bool
is_spent_by(const GckLockItem *item, const GckAdmission *admission)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, admission->locks.items)
	{
		const GckLockItem *held = lfirst(cell);

		if (item->step->kind == GCK_STEP_MUTEX
				? held->step->kind == GCK_STEP_MUTEX && held->mutex == item->mutex
				: gck_item_is_updated_row(item) && gck_item_is_updated_row(held) &&
					  gck_item_compare(item, held) == 0)
			return true;
	}
	return false;
}

/*
 * A lock does not keep out its own transaction.  An operation that is called from its own effect
 * would judge a row or a mutex that the outer call has been allowed to spend, and has not yet.
 */
static void
refuse_reentry(GckAdmission *admission)
{
	ListCell *cell;

	for (const GckAdmission *outer = gck_effects_current(); unlikely(outer);
		 outer = outer->effects.outer)
	{
		if (strcmp(outer->contract->operation, admission->contract->operation) != 0)
			continue;
		foreach(cell, admission->locks.items)
		{
			if (is_spent_by(lfirst(cell), outer))
			{
				gck_find_refuse_duplicate(
					admission, lfirst(cell),
					"The admission whose effect made this call holds this lock.");
				return;
			}
		}
	}
}

/*
 * The find phase.  It keeps the places of rows beyond its own snapshot, which is safe because the
 * calling statement's older one holds vacuum back.
 */
void
gck_phase_find(GckAdmission *admission)
{
	if (admission->source == GCK_ROWS_FACTS)
		gck_facts_bind_gate(admission);
	else
		gck_bind_now(admission);

	CommandCounterIncrement();
	admission->locks.items = gck_find_items(admission, GetTransactionSnapshot());
	if (!gck_takes_locks(admission))
		return;
	/* A row that an old snapshot lacks is not missing. */
	if (gck_failed(admission))
		admission->locks.unsure = IsolationUsesXactSnapshot();
	else
		gck_scope_check(admission);
	/* In a batch, an earlier request may yet make the row that is missing. */
	if (!gck_failed(admission) || (admission->turns->several && !admission->turns->waited))
		gck_turns_list(admission);
}

/* The rows among an admission's items. */
static List *
append_rows(List *rows, const GckAdmission *admission)
{
	ListCell *cell;

	foreach(cell, admission->locks.items)
	{
		if (((GckLockItem *) lfirst(cell))->step->kind != GCK_STEP_MUTEX)
			rows = lappend(rows, lfirst(cell));
	}
	return rows;
}

/*
 * The lock phase, for admissions of one batch that have found their rows: turns, and then rows. The
 * tables of "open", a set of plans or NULL, are locked already.
 */
GckProgress
gck_phase_lock(const List *admissions, const GckPlans *open)
{
	const GckAdmission *first = admissions != NIL ? linitial(admissions) : NULL;
	List *rows = NIL;
	double start;
	int waited;
	ListCell *cell;

	if (first == NULL || !gck_takes_locks(first) || gck_failed(first) || first->replay)
		return GCK_PROCEED;
	foreach(cell, admissions)
		rows = append_rows(rows, lfirst(cell));

	start = gck_seconds();
	if (gck_turns_take(admissions) == GCK_START_OVER)
		return GCK_START_OVER;
	lock_items(rows, open);
	waited = gck_microseconds(gck_seconds() - start);
	foreach(cell, admissions)
	{
		GckAdmission *admission = lfirst(cell);
		const GckContract *contract = admission->contract;

		admission->record.lock_wait_us += waited;
		admission->locks.held = true;
		/* A function may have read a table before its turn was taken. */
		admission->locks.unsure |= contract->finds_again || contract->footprint->nlearnt > 0;
		gck_bind_now(admission);
	}
	return GCK_PROCEED;
}

/*
 * Did the version or its plans change during a wait?  Retiring a version must stop those that wait
 * under it, and ATTACH PARTITION does not wait for readers, whose plans would miss its rows.
 */
bool
gck_contract_has_changed(const GckAdmission *admission)
{
	const GckOperation *operation = gck_operation_refresh(admission->request->operation);
	const GckVersion *version;

	if (gck_contract_is_stale(admission->contract))
		return true;
	if (likely(operation == admission->request->operation) || admission->request->forced)
		return false;
	version = gck_version_find(operation, admission->input.version->name);
	return version == NULL || version->state != GCK_STATE_ENFORCE ||
		   !gck_uuid_equal(&version->id, &admission->input.version->id);
}

/* The confirm phase: makes sure that the locks that are now held are the right ones. */
GckProgress
gck_phase_confirm(GckAdmission *admission)
{
	if (gck_takes_locks(admission))
	{
		if (gck_contract_has_changed(admission) ||
			(unlikely(admission->locks.unsure) && find_again(admission) == GCK_START_OVER))
			return GCK_START_OVER;
		if (admission->locks.held && !gck_failed(admission) &&
			(unlikely(admission->locks.unsure || admission->contract->now)) &&
			gck_turns_confirm(admission) == GCK_START_OVER)
			return GCK_START_OVER;
		if (!gck_failed(admission))
			refuse_reentry(admission);
	}
	admission->locks.located = !gck_failed(admission);
	return GCK_PROCEED;
}
