/*
 * find.c
 *		Finding the rows that a proposal names: the reference gate.
 *
 * A row that fails "owner" is simply not found, so it is not locked or waited for, does not make a
 * reference ambiguous, and gets the same answer as a missing one.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "admit/lock_set.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/sqlstate.h"
#include "base/subtransaction.h"

typedef struct Search
{
	GckAdmission *admission;
	GckLockItem *item;
	int rows;
} Search;

static GckLockItem *
new_item(GckAdmission *admission, const List *earlier)
{
	const GckStep *step = admission->running.step;
	GckLockItem *item = palloc0(offsetof(GckLockItem, key) + sizeof(Datum) * step->lock.nkeys);

	item->admission = admission;
	item->step = step;
	item->element = admission->running.element;
	item->ordinal = list_length(earlier);
	return item;
}

static bool
take_row(void *arg, const Datum *values, const bool *nulls)
{
	Search *search = arg;
	const GckStep *step = search->item->step;
	int column = GCK_LOCK_FIRST_KEY;
	ListCell *cell;

	if (++search->rows > 1)
		return false;
	search->item->table = DatumGetObjectId(values[GCK_LOCK_TABLEOID]);
	search->item->tid = *(ItemPointer) DatumGetPointer(values[GCK_LOCK_CTID]);
	for (int i = 0; i < step->lock.nkeys; i++, column++)
	{
		/* An inheritance child need not keep its parent's NOT NULL. */
		if (nulls[column])
			gck_step_fail(search->admission, "rule_error", "The row has no key.");
		search->item->key[i] =
			gck_step_copy(values[column], step->lock.keys[i].typbyval, step->lock.keys[i].typlen);
	}
	foreach(cell, step->outputs)
	{
		gck_step_set(search->admission, lfirst(cell), values[column], nulls[column]);
		column++;
	}
	return true;
}

static GckViolation *
refuse(GckAdmission *admission, const char *code, const char *detail)
{
	GckViolation *violation = gck_step_violation(admission, code, detail);

	gck_step_set_row(admission, GCK_ROW_NOT_FOUND);
	gck_step_forget(admission);
	gck_verdict_add(admission, GCK_GATE_REFERENCE, violation);
	return violation;
}

static GckViolation *
refuse_not_found(GckAdmission *admission)
{
	return refuse(admission, "not_found", "No such row exists.");
}

static bool
stop_at_first_row(void *arg, const Datum *values, const bool *nulls)
{
	*(bool *) arg = true;
	return false;
}

typedef struct Attempt
{
	GckAdmission *admission;
	GckStatement *statement;
	GckRowCallback callback;
	void *arg;
} Attempt;

static bool
run_attempt(void *arg)
{
	const Attempt *attempt = arg;

	gck_step_run(attempt->admission, attempt->statement, attempt->callback, attempt->arg);
	return true;
}

/* Runs a lookup that may meet foreign rows.  Returns false if some row made it raise. */
static bool
try_lookup(Attempt attempt)
{
	ErrorData *error;

	if (attempt.admission->running.step->lock.guarded == NULL)
		return run_attempt(&attempt);
	gck_step_require(attempt.admission, &attempt.admission->running.step->value);
	error = gck_subtransaction(run_attempt, &attempt);
	if (error &&
		(error->sqlerrcode == ERRCODE_GATE_STEP_FAILED || !gck_verdict_is_about_data(error)))
		ReThrowError(error);
	return error == NULL;
}

/* Whatever goes wrong on a foreign row must not show in the answer. */
static void
tell_auditor_why(GckAdmission *admission, GckViolation *violation)
{
	GckStatement *any_owner = admission->running.step->lock.any_owner;
	bool foreign = false;

	if (!gck_takes_locks(admission) || admission->input.version->keep == GCK_KEEP_NONE ||
		!list_member_ptr(admission->verdict.violations, violation))
		return;
	admission->running.on_error = GCK_ERROR_KEEPS_VERDICT;

	/* Without its owner, a row may have no index that leads to it.  The cause is then left out. */
	if (gck_statement_is_cheap(any_owner, admission->bindings.params) &&
		try_lookup((Attempt){admission, any_owner, stop_at_first_row, &foreign}))
		violation->cause = foreign ? "foreign" : "missing";
	admission->running.on_error = GCK_ERROR_REJECTS;
}

static GckLockItem *
find_row(GckAdmission *admission, const List *earlier)
{
	Search search = {admission, new_item(admission, earlier), 0};

	if (!try_lookup((Attempt){admission, admission->running.step->statement, take_row, &search}))
	{
		search.rows = 0;
		gck_step_run(admission, admission->running.step->lock.guarded, take_row, &search);
	}
	if (search.rows == 1)
		return search.item;
	if (search.rows == 0)
		tell_auditor_why(admission, refuse_not_found(admission));
	else
		refuse(admission, "ambiguous_reference", "More than one row fits.");
	return NULL;
}

static GckLockItem *
find_mutex(GckAdmission *admission, const List *earlier)
{
	const GckStep *step = admission->running.step;
	const GckVariable *variable = linitial(step->outputs);
	GckLockItem *item = new_item(admission, earlier);
	bool isnull;
	Datum value = gck_step_evaluate(admission, &step->value, &isnull);

	if (isnull)
		gck_step_fail(admission, "rule_error", "The mutex has no value.");
	gck_step_set(admission, variable, value, false);
	item->mutex = DatumGetUInt64(FunctionCall2Coll(unconstify(FmgrInfo *, &step->hash),
												   variable->collation, value, UInt64GetDatum(0)));
	return item;
}

/* Returns NULL if the step has nothing to lock. */
static GckLockItem *
find_item(GckAdmission *admission, const List *earlier)
{
	const GckStep *step = admission->running.step;
	GckLockItem *item;

	/* A step that builds on a row that was not found has nothing to add. */
	if (gck_failed(admission) &&
		(gck_step_lacks(admission, &step->only_if) || gck_step_lacks(admission, &step->value)))
	{
		gck_step_forget(admission);
		return NULL;
	}
	if (!gck_step_applies(admission))
		return NULL;
	if (admission->source == GCK_ROWS_FACTS)
	{
		if (gck_facts_bind_row(admission) == GCK_ROW_NOT_FOUND)
			refuse_not_found(admission);
		return NULL;
	}
	item =
		step->kind == GCK_STEP_LOCK ? find_row(admission, earlier) : find_mutex(admission, earlier);
	if (item)
		gck_step_set_row(admission, GCK_ROW_FOUND);
	return item;
}

static int
compare_places(const GckLockItem *a, const GckLockItem *b)
{
	if (a->table != b->table)
		return a->table < b->table ? -1 : 1;
	return ItemPointerCompare(unconstify(ItemPointerData *, &a->tid),
							  unconstify(ItemPointerData *, &b->tid));
}

static int
order_by_place(const ListCell *a, const ListCell *b)
{
	int order = compare_places(lfirst(a), lfirst(b));

	return order != 0 ? order
					  : ((GckLockItem *) lfirst(a))->ordinal - ((GckLockItem *) lfirst(b))->ordinal;
}

void
gck_find_refuse_duplicate(GckAdmission *admission, const GckLockItem *item, const char *detail)
{
	gck_step_select(admission, item->step, item->element);
	refuse(admission, "duplicate_reference", detail);
	admission->running.step = NULL;
}

/* Two steps that would each change one row would each be judged against the whole of it. */
static void
refuse_duplicates(GckAdmission *admission, const List *items)
{
	bool *repeats = palloc0(sizeof(bool) * list_length(items));
	List *rows = NIL;
	ListCell *cell;

	foreach(cell, items)
	{
		if (gck_item_is_updated_row(lfirst(cell)))
			rows = lappend(rows, lfirst(cell));
	}
	list_sort(rows, order_by_place);
	for (int i = 1; i < list_length(rows); i++)
		repeats[((GckLockItem *) list_nth(rows, i))->ordinal] =
			compare_places(list_nth(rows, i - 1), list_nth(rows, i)) == 0;
	foreach(cell, items)
	{
		const GckLockItem *item = lfirst(cell);

		if (repeats[item->ordinal])
			gck_find_refuse_duplicate(admission, item,
									  "The proposal names this row more than once.");
	}
}

List *
gck_find_items(GckAdmission *admission, Snapshot snapshot)
{
	List *items = NIL;
	ListCell *cell;

	PushActiveSnapshot(snapshot);
	admission->running.snapshot = GetActiveSnapshot();
	foreach(cell, admission->contract->locks)
	{
		const GckStep *step = lfirst(cell);

		for (int i = 0; i < gck_step_count(admission, step); i++)
		{
			GckLockItem *item;

			gck_step_select(admission, step, i);
			item = find_item(admission, items);
			if (item)
				items = lappend(items, item);
		}
	}
	admission->running.snapshot = NULL;
	PopActiveSnapshot();
	if (list_length(items) > 1)
		refuse_duplicates(admission, items);
	admission->running.step = NULL;
	return items;
}
