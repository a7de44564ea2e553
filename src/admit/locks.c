/*
 * locks.c
 *		Taking an admission's locks, in one order, and making sure that they are the right ones.
 *
 * Everything is found first, without locks.  Then mutexes are taken in the order of their hashes,
 * and rows in the order of their root table and key.  Then, unless nothing can have changed, it is
 * all found again under a new snapshot.  If that gives other rows, READ COMMITTED starts over,
 * since locking them now would break the order; the higher levels fail with 40001.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/snapmgr.h"

#include "admit/find.h"

/* The last field of our advisory locks' tags, which pg_advisory_lock() cannot produce. */
#define TAG_ONE_MUTEX 0x4743
#define TAG_ALL_MUTEXES 0x4744

/* How many mutexes a transaction takes one by one, as a multiple of max_locks_per_transaction. */
#define MUTEX_ALLOWANCE 8

#define COMPARE(a, b) ((a) < (b) ? -1 : (a) > (b) ? 1 : 0)

static int
compare_rows(const GckTarget *a, const GckTarget *b)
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

static int
lock_order(const ListCell *left, const ListCell *right)
{
	const GckTarget *a = lfirst(left);
	const GckTarget *b = lfirst(right);

	if (a->step->kind != b->step->kind)
		return a->step->kind == GCK_STEP_MUTEX ? -1 : 1;
	return a->step->kind == GCK_STEP_MUTEX ? COMPARE(a->mutex, b->mutex) : compare_rows(a, b);
}

/*
 * The lock table is small.  A transaction that has taken many mutexes takes them all at once
 * instead, as soon as it can do so without waiting.
 */
static void
lock_mutex(uint64 hash)
{
	static TransactionId transaction = InvalidTransactionId;
	static int taken = 0;
	LOCKTAG all;
	LOCKTAG one;

	if (transaction != GetTopTransactionId())
	{
		transaction = GetTopTransactionId();
		taken = 0;
	}
	SET_LOCKTAG_ADVISORY(all, MyDatabaseId, 0, 0, TAG_ALL_MUTEXES);
	if (taken / MUTEX_ALLOWANCE >= max_locks_per_xact &&
		LockAcquire(&all, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL)
		return;
	LockAcquire(&all, ShareLock, false, false);
	SET_LOCKTAG_ADVISORY(one, MyDatabaseId, (uint32) (hash >> 32), (uint32) hash, TAG_ONE_MUTEX);
	if (LockAcquire(&one, ExclusiveLock, false, false) == LOCKACQUIRE_OK)
		taken++;
}

/*
 * Locks the row's last version, or at a stricter level than READ COMMITTED the one that was found.
 * The server would raise on following a row that moved to another partition, so there the versions
 * are followed here, and such a row counts as deleted: the next look-up finds it in its new place.
 */
static TM_Result
lock_last_version(Relation table, GckTarget *target, TupleTableSlot *slot, bool *followed)
{
	bool follow = !IsolationUsesXactSnapshot();
	bool may_move = table->rd_rel->relispartition;

	for (*followed = false;; *followed = true)
	{
		TM_FailureData failure;
		TM_Result result =
			table_tuple_lock(table, &target->tid, GetActiveSnapshot(), slot,
							 GetCurrentCommandId(true), target->step->lock.mode, LockWaitBlock,
							 follow && !may_move ? TUPLE_LOCK_FLAG_FIND_LAST_VERSION : 0, &failure);

		*followed |= failure.traversed;
		if (result != TM_Updated || !follow || ItemPointerIndicatesMovedPartitions(&failure.ctid))
			return result;
		CHECK_FOR_INTERRUPTS();
		target->tid = failure.ctid;
	}
}

/* Returns whether the row is as it was found.  The target moves to the version that is locked. */
static bool
lock_row(const GckAdmission *admission, GckTarget *target)
{
	Relation table = table_open(target->table, RowShareLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	bool followed;
	TM_Result result = lock_last_version(table, target, slot, &followed);

	if (result == TM_Ok)
		target->tid = slot->tts_tid;
	else if (result != TM_Updated && result != TM_Deleted)
		elog(ERROR, "unexpected result %d from locking a row", (int) result);
	else if (IsolationUsesXactSnapshot())
		gck_step_serialization_failure(admission);
	else
		ItemPointerSetInvalid(&target->tid);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return result == TM_Ok && !followed;
}

/* Returns whether all that was found is sure to hold still. */
static bool
lock_targets(GckAdmission *admission)
{
	List *ordered = list_copy(admission->targets);
	bool holds = !admission->contract->locks_use_now;
	instr_time start;
	instr_time end;
	ListCell *cell;

	list_sort(ordered, lock_order);
	INSTR_TIME_SET_CURRENT(start);
	foreach(cell, ordered)
	{
		GckTarget *target = lfirst(cell);

		if (target->step->kind == GCK_STEP_MUTEX)
			lock_mutex(target->mutex);
		else if (!lock_row(admission, target) ||
				 !gck_statement_is_point_lookup(target->step->statement))
			holds = false;
	}
	INSTR_TIME_SET_CURRENT(end);
	INSTR_TIME_SUBTRACT(end, start);
	admission->record.lock_wait_us = gck_microseconds(end);
	return holds;
}

static bool
same_targets(const List *before, const List *after)
{
	if (list_length(before) != list_length(after))
		return false;
	for (int i = 0; i < list_length(before); i++)
	{
		const GckTarget *a = list_nth(before, i);
		const GckTarget *b = list_nth(after, i);

		if (a->step != b->step || a->element != b->element || a->mutex != b->mutex ||
			a->table != b->table || memcmp(&a->tid, &b->tid, sizeof(ItemPointerData)) != 0)
			return false;
	}
	return true;
}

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

static void
find_again(GckAdmission *admission)
{
	List *violations = admission->violations;
	List *targets;

	gck_verdict_clear(admission);
	targets = gck_find_targets(admission, GetLatestSnapshot());
	if (same_targets(admission->targets, targets) &&
		same_violations(violations, admission->violations))
		return;
	if (IsolationUsesXactSnapshot())
		gck_step_serialization_failure(admission);
	admission->start_over = !gck_failed(admission);
}

static bool
is_spent_by(const GckTarget *target, const GckAdmission *admission)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, admission->targets)
	{
		const GckTarget *held = lfirst(cell);

		if (target->step->kind == GCK_STEP_MUTEX
				? held->step->kind == GCK_STEP_MUTEX && held->mutex == target->mutex
				: gck_target_is_updated_row(target) && gck_target_is_updated_row(held) &&
					  compare_rows(target, held) == 0)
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

	for (const GckAdmission *outer = gck_effects_current(); outer; outer = outer->outer)
	{
		if (strcmp(outer->contract->operation, admission->contract->operation) != 0)
			continue;
		foreach(cell, admission->targets)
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

/* Under the active snapshot, which must last until the locks are taken. */
void
gck_locks_find(GckAdmission *admission)
{
	if (admission->request->facts)
		gck_facts_bind_gate(admission);
	else
		gck_bind_now(admission);

	admission->targets = gck_find_targets(admission, GetActiveSnapshot());
	if (admission->locking && !gck_failed(admission))
		gck_scope_check(admission);
}

/* It runs no step, so no error in it is a verdict. */
void
gck_locks_take(GckAdmission *admission)
{
	if (admission->locking && !gck_failed(admission))
	{
		admission->unsure = !lock_targets(admission);
		gck_bind_now(admission);
	}
	else
	{
		/* A row that an old snapshot lacks is not missing. */
		admission->unsure = admission->locking && IsolationUsesXactSnapshot() &&
							admission->record.receipt.gate == GCK_GATE_REFERENCE;
	}
}

/* Retiring a version must also stop the admissions that are waiting for a lock under it. */
static bool
version_was_withdrawn(const GckAdmission *admission)
{
	const GckOperation *operation = admission->request->operation;
	const GckVersion *version;

	if (!admission->locking || admission->request->forced ||
		(operation = gck_operation_refresh(operation)) == admission->request->operation)
		return false;
	version = gck_version_find(operation, admission->version->name);
	return version == NULL || version->state != GCK_STATE_ENFORCE ||
		   !gck_uuid_equal(&version->id, &admission->version->id);
}

void
gck_locks_confirm(GckAdmission *admission)
{
	if (version_was_withdrawn(admission))
		admission->start_over = true;
	else if (admission->unsure)
		find_again(admission);
	if (admission->locking && !admission->start_over && !gck_failed(admission))
		refuse_reentry(admission);
	admission->located = !gck_failed(admission);
}
