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
#include "base/settings.h"
#include "base/sqlstate.h"
#include "base/subtransaction.h"

/* One run of a lock's statement. */
typedef struct Search
{
	GckAdmission *admission;
	int most;	   /* it stops at the row after so many */
	List *matches; /* a gate_lock_all's */
	int rows;
	GckLockItem *item; /* a gate_lock's */
} Search;

/* A row of a gate_lock_all, until the rows have been put in order. */
typedef struct Match
{
	GckLockItem *item;
	NullableDatum outputs[FLEXIBLE_ARRAY_MEMBER];
} Match;

/* An item of the selected step and element. */
static GckLockItem *
new_item(GckAdmission *admission)
{
	const GckStep *step = admission->running.step;
	GckLockItem *item = palloc0(offsetof(GckLockItem, key) + sizeof(Datum) * step->lock.nkeys);

	item->admission = admission;
	item->step = step;
	item->run = item->element = admission->running.element;
	return item;
}

/* Adds an item to those that have been found. */
static void
add_item(List **items, GckLockItem *item)
{
	item->ordinal = list_length(*items);
	*items = lappend(*items, item);
}

/* The item for a row that the selected lock's statement has returned. */
static GckLockItem *
row_item(GckAdmission *admission, const Datum *values, const bool *nulls)
{
	GckLockItem *item = new_item(admission);
	const GckLock *lock = &item->step->lock;

	item->table = DatumGetObjectId(values[GCK_LOCK_TABLEOID]);
	item->tid = *(ItemPointer) DatumGetPointer(values[GCK_LOCK_CTID]);
	for (int i = 0; i < lock->nkeys; i++)
	{
		/* An inheritance child need not keep its parent's NOT NULL. */
		if (nulls[GCK_LOCK_FIRST_KEY + i])
			gck_step_fail(admission, "rule_error", "The row has no key.");
		item->key[i] = gck_step_copy(values[GCK_LOCK_FIRST_KEY + i], lock->keys[i].typbyval,
									 lock->keys[i].typlen);
	}
	return item;
}

/* Takes the row of a gate_lock, and stops at a second.  A GckRowCallback. */
static bool
take_row(void *arg, const Datum *values, const bool *nulls)
{
	Search *search = arg;
	const GckStep *step = search->admission->running.step;
	int column = GCK_LOCK_FIRST_KEY + step->lock.nkeys;
	ListCell *cell;

	if (unlikely(++search->rows > 1))
		return false;
	search->item = row_item(search->admission, values, nulls);
	foreach(cell, step->outputs)
	{
		gck_step_set(search->admission, lfirst(cell), values[column], nulls[column]);
		column++;
	}
	return true;
}

/* Keeps a row of a gate_lock_all, and stops at one too many.  A GckRowCallback. */
static bool
keep_match(void *arg, const Datum *values, const bool *nulls)
{
	Search *search = arg;
	const GckStep *step = search->admission->running.step;
	int column = GCK_LOCK_FIRST_KEY + step->lock.nkeys;
	Match *match;
	ListCell *cell;

	if (++search->rows > search->most)
		return false;
	match = palloc(offsetof(Match, outputs) + sizeof(NullableDatum) * list_length(step->outputs));
	match->item = row_item(search->admission, values, nulls);
	foreach(cell, step->outputs)
	{
		const GckVariable *variable = lfirst(cell);

		match->outputs[foreach_current_index(cell)] = (NullableDatum){
			nulls[column] ? 0 : gck_step_copy(values[column], variable->typbyval, variable->typlen),
			nulls[column]};
		column++;
	}
	search->matches = lappend(search->matches, match);
	return true;
}

/* Fails the reference gate for the selected step, whose columns no other step may then use. */
static GckViolation *
refuse(GckAdmission *admission, GckFound state, const char *code, const char *detail)
{
	GckViolation *violation = gck_step_violation(admission, code, detail);

	gck_step_set_row(admission, state);
	gck_step_forget(admission);
	gck_verdict_add(admission, GCK_GATE_REFERENCE, violation);
	return violation;
}

/*
 * The same, with the lock's own detail in place of ours.  A detail that uses a row is not given
 * ahead of an authorization gate, before which nobody may learn of the rows.
 */
static GckViolation *
refuse_with_detail(GckAdmission *admission, GckFound state, const char *code, const char *ours)
{
	const char *detail = NULL;

	/* The facts must have the outcome even if the detail raises. */
	gck_step_set_row(admission, state);
	if (admission->contract->rules[GCK_GATE_AUTHORIZATION] == NIL ||
		!gck_variables_have_rows(admission->running.step->detail.variables))
		detail = gck_step_detail(admission);
	return refuse(admission, state, code, detail ? detail : ours);
}

/* Fails it for a row that is missing or foreign. */
static GckViolation *
refuse_not_found(GckAdmission *admission)
{
	return refuse_with_detail(admission, GCK_ROW_NOT_FOUND, "not_found", "No such row exists.");
}

/* Notes that there is a row.  A GckRowCallback. */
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

/* Runs a lookup.  A GckWork. */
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

	if (likely(attempt.admission->running.step->lock.guarded == NULL))
		return run_attempt(&attempt);
	gck_step_require(attempt.admission, &attempt.admission->running.step->value);
	error = gck_subtransaction(run_attempt, &attempt);
	if (error &&
		(error->sqlerrcode == ERRCODE_GATE_STEP_FAILED || !gck_verdict_is_about_data(error)))
		ReThrowError(error);
	return error == NULL;
}

/* Notes for auditors whether a row is foreign or missing.  No error in that shows in the answer. */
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

/*
 * Runs the selected lock's statement; again with "owner" tested first, if some row made it raise.
 */
static Search
search_rows(GckAdmission *admission, GckRowCallback callback, int most)
{
	const GckStep *step = admission->running.step;
	Search search = {admission, most};

	Assert(step->kind == GCK_STEP_LOCK && admission->source == GCK_ROWS_LIVE);
	if (!try_lookup((Attempt){admission, step->statement, callback, &search}))
	{
		search = (Search){admission, most};
		gck_step_run(admission, step->lock.guarded, callback, &search);
	}
	return search;
}

/* Finds the one row of a gate_lock; NULL if there is not just one. */
static GckLockItem *
find_row(GckAdmission *admission)
{
	Search search = search_rows(admission, take_row, 1);

	if (likely(search.rows == 1))
		return search.item;
	if (search.rows == 0)
		tell_auditor_why(admission, refuse_not_found(admission));
	else
		refuse(admission, GCK_ROW_NOT_FOUND, "ambiguous_reference", "More than one row fits.");
	return NULL;
}

/* Orders matches by key, so that steps take them in the same order under any plan. */
static int
order_by_key(const ListCell *a, const ListCell *b)
{
	return gck_item_compare(((Match *) lfirst(a))->item, ((Match *) lfirst(b))->item);
}

/* Makes elements of a gate_lock_all's live rows, and adds their items.  Returns how many match. */
static int
list_rows(GckAdmission *admission, int most, List **items)
{
	const GckStep *step = admission->running.step;
	Search search = search_rows(admission, keep_match, most);
	int element = gck_step_add_rows(admission, search.rows);
	ListCell *row;
	ListCell *cell;

	/* Then only their number counts, which the facts keep. */
	if (search.rows > most)
		return search.rows;
	list_sort(search.matches, order_by_key);
	foreach(row, search.matches)
	{
		const Match *match = lfirst(row);

		foreach(cell, step->outputs)
		{
			NullableDatum output = match->outputs[foreach_current_index(cell)];

			gck_step_set_at(admission, lfirst(cell), element, output.value, output.isnull);
		}
		match->item->element = element++;
		add_item(items, match->item);
	}
	return search.rows;
}

/*
 * Finds the rows of a gate_lock_all.  Where it runs for each element of another loop, its rows in
 * all are bounded as a nested array's elements are.
 */
static void
find_all(GckAdmission *admission, List **items)
{
	const GckStep *step = admission->running.step;
	int limit = Max(step->max, gck_max_elements);
	int most = Min(step->max, limit - admission->bindings.steps[step->id].count);
	int count;

	/* An earlier element has gone over that limit. */
	if (most < 0)
		return;
	count = admission->source == GCK_ROWS_FACTS ? gck_facts_bind_rows(admission, most)
												: list_rows(admission, most, items);
	if (count < 0)
		refuse_not_found(admission);
	else if (count > most)
		refuse_with_detail(admission, GCK_ROW_FOUND, GCK_TOO_MANY_ROWS,
						   most == step->max
							   ? psprintf("More rows fit than the %d allowed.", most)
							   : psprintf("More rows fit than the %d allowed in all.", limit));
	else if (count < step->min)
		refuse_with_detail(admission, GCK_ROW_FOUND, "not_found",
						   step->min > 1 ? psprintf("Fewer than %d such rows exist.", step->min)
										 : "No such row exists.");
	else
		gck_step_set_row(admission, GCK_ROW_FOUND);
}

/* Evaluates the selected mutex, and returns its item. */
static GckLockItem *
find_mutex(GckAdmission *admission)
{
	const GckStep *step = admission->running.step;
	const GckVariable *variable = linitial(step->outputs);
	GckLockItem *item = new_item(admission);
	bool isnull;
	Datum value = gck_step_evaluate(admission, &step->value, &isnull);

	if (isnull)
		gck_step_fail(admission, "rule_error", "The mutex has no value.");
	gck_step_set(admission, variable, value, false);
	item->mutex = DatumGetUInt64(FunctionCall2Coll(unconstify(FmgrInfo *, &step->hash),
												   variable->collation, value, UInt64GetDatum(0)));
	return item;
}

/* Runs the selected lock or mutex, and adds the items that it finds. */
static void
find_items(GckAdmission *admission, List **items)
{
	const GckStep *step = admission->running.step;
	GckLockItem *item;

	/* A step that builds on a row that was not found has nothing to add. */
	if (gck_failed(admission) &&
		(gck_step_lacks(admission, &step->only_if) || gck_step_lacks(admission, &step->value)))
		gck_step_forget(admission);
	else if (!gck_step_applies(admission))
		return;
	else if (unlikely(step->lock.all))
		find_all(admission, items);
	else if (unlikely(admission->source == GCK_ROWS_FACTS))
	{
		if (gck_facts_bind_row(admission) == GCK_ROW_NOT_FOUND)
			refuse_not_found(admission);
	}
	else if ((item = likely(step->kind == GCK_STEP_LOCK) ? find_row(admission)
														 : find_mutex(admission)))
	{
		gck_step_set_row(admission, GCK_ROW_FOUND);
		add_item(items, item);
	}
}

/* Orders rows by where they are stored. */
static int
compare_places(const GckLockItem *a, const GckLockItem *b)
{
	if (a->table != b->table)
		return a->table < b->table ? -1 : 1;
	return ItemPointerCompare(unconstify(ItemPointerData *, &a->tid),
							  unconstify(ItemPointerData *, &b->tid));
}

/* The same for a list, with items of one row in the order in which they were found. */
static int
order_by_place(const ListCell *a, const ListCell *b)
{
	int order = compare_places(lfirst(a), lfirst(b));

	return order != 0 ? order
					  : ((GckLockItem *) lfirst(a))->ordinal - ((GckLockItem *) lfirst(b))->ordinal;
}

/* Fails the reference gate for an item that is spoken for. */
void
gck_find_refuse_duplicate(GckAdmission *admission, const GckLockItem *item, const char *detail)
{
	gck_step_select(admission, item->step, item->run);
	refuse(admission, GCK_ROW_NOT_FOUND, "duplicate_reference", detail);
	admission->running.step = NULL;
}

/* Refuses a row that is locked for update twice: each step would be judged by the whole of it. */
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

		/* One violation does for all the rows of a gate_lock_all's run. */
		if (repeats[item->ordinal] &&
			gck_admission_found(admission, item->step, item->run) == GCK_ROW_FOUND)
			gck_find_refuse_duplicate(admission, item,
									  "The proposal names this row more than once.");
	}
}

/* Runs every lock and mutex under the snapshot, and returns the items to lock. */
List *
gck_find_items(GckAdmission *admission, Snapshot snapshot)
{
	List *items = NIL;
	ListCell *cell;

	/* A gate_lock_all may have had other rows the last time. */
	foreach(cell, unlikely(admission->contract->finds_again) ? admission->contract->locks : NIL)
	{
		GckStepState *state = &admission->bindings.steps[((GckStep *) lfirst(cell))->id];

		state->count = 0;
		state->rows = NULL;
	}
	PushActiveSnapshot(snapshot);
	admission->running.snapshot = GetActiveSnapshot();
	foreach(cell, admission->contract->locks)
	{
		const GckStep *step = lfirst(cell);

		for (int i = 0; i < gck_step_count(admission, step); i++)
		{
			gck_step_select(admission, step, i);
			find_items(admission, &items);
		}
	}
	admission->running.snapshot = NULL;
	PopActiveSnapshot();
	if (list_length(items) > 1)
		refuse_duplicates(admission, items);
	admission->running.step = NULL;
	return items;
}
