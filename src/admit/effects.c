/*
 * effects.c
 *		Running the effects, and gathering what they return.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "admit/phases.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/turns.h"
#include "admit/verdict.h"
#include "base/retry.h"
#include "base/settings.h"
#include "base/subtransaction.h"
#include "exec/deferred.h"
#include "json/builder.h"

typedef struct Writing
{
	GckAdmission *admission;
	uint64 earlier; /* how many rows the effect has met for earlier elements */
	List *rows;		/* each an array of NullableDatum */
} Writing;

static const GckAdmission *current = NULL;
static uint64 started = 0;

/* The innermost admission whose effects are running, or NULL. */
const GckAdmission *
gck_effects_current(void)
{
	return current;
}

/* How many admissions in this backend have begun their effects. */
uint64
gck_effects_started(void)
{
	return started;
}

/*
 * Undoes the selected effect if it has met more rows than it may.  max_rows is for one run. Without
 * it all runs share one limit, so that more elements are no way round it; each may have one row.
 */
static void
check_limit(const Writing *writing, uint64 rows)
{
	GckAdmission *admission = writing->admission;
	const GckStep *effect = admission->running.step;
	int limit = effect->max;

	if (limit == 0)
	{
		limit = Max(gck_max_elements, gck_step_count(admission, effect));
		rows += writing->earlier;
	}
	if (rows > (uint64) limit)
		gck_step_fail(admission, GCK_TOO_MANY_ROWS,
					  psprintf("The effect would change more rows than the %d allowed.", limit));
}

/* Keeps a row that the selected effect returns.  A GckRowCallback. */
static bool
keep_row(void *arg, const Datum *values, const bool *nulls)
{
	Writing *writing = arg;
	TupleDesc columns = writing->admission->running.step->columns;

	check_limit(writing, list_length(writing->rows) + 1);
	writing->rows = lappend(writing->rows, gck_step_copy_row(columns, values, nulls));
	return true;
}

/* Counts the rows that an effect would change under a snapshot. */
static uint64
probe_under(GckAdmission *admission, GckStatement *probe, Snapshot snapshot)
{
	uint64 count;

	PushActiveSnapshot(snapshot);
	count = gck_step_run(admission, probe, NULL, NULL);
	PopActiveSnapshot();
	return count;
}

/*
 * Above READ COMMITTED, an effect must not miss rows that are newer than the snapshot.  The server
 * raises for a row that it would change and that has changed; so it is enough to count them.
 */
static void
check_snapshot(GckAdmission *admission)
{
	const GckStepUse *use = &admission->contract->footprint->steps[admission->running.step->id];
	uint64 count;

	if (use->reads_unchecked)
		gck_watch_refuse_isolation(admission);
	if (use->probe == NULL)
		return;
	count = probe_under(admission, use->probe, GetTransactionSnapshot());
	admission->running.on_error = GCK_ERROR_IS_CONFLICT;
	if (probe_under(admission, use->probe, GetLatestSnapshot()) != count)
		gck_step_serialization_failure(admission);
	admission->running.on_error = GCK_ERROR_REJECTS;
}

/* Runs the selected effect's statement, and returns how many rows it changed. */
static uint64
write_rows(Writing *writing)
{
	GckAdmission *admission = writing->admission;
	const GckStep *effect = admission->running.step;
	uint64 count;

	if (unlikely(IsolationUsesXactSnapshot()))
		check_snapshot(admission);
	PushActiveSnapshot(GetTransactionSnapshot());
	count = gck_step_run(admission, effect->statement, effect->columns->natts > 0 ? keep_row : NULL,
						 writing);
	PopActiveSnapshot();
	CommandCounterIncrement();
	check_limit(writing, count);
	writing->earlier += count;
	return count;
}

/* Runs the selected effect if it applies, and returns the rows that it returned. */
static List *
run_effect(Writing *writing)
{
	GckAdmission *admission = writing->admission;
	const GckStep *effect = admission->running.step;
	ListCell *cell;

	writing->rows = NIL;
	if (effect != admission->effects.done && !gck_step_applies(admission))
		return NIL;
	if (gck_turns_before_step(admission) == GCK_START_OVER)
		return NIL;
	if (unlikely(effect == admission->effects.done))
		writing->rows = list_make1(admission->effects.done_row);
	else if (unlikely(write_rows(writing) == 0) && !effect->may_be_empty)
		gck_step_fail(admission, "effect_failed", "The effect changed no row.");
	if (unlikely(effect->outputs != NIL) && list_length(writing->rows) > 1)
		gck_step_fail(
			admission, "effect_failed",
			"The effect returned more than one row, and a later effect uses its columns.");
	foreach(cell, effect->outputs)
	{
		const GckVariable *variable = lfirst(cell);
		const NullableDatum *row = writing->rows != NIL ? linitial(writing->rows) : NULL;

		gck_step_set(admission, variable, row ? row[variable->position].value : 0,
					 !row || row[variable->position].isnull);
	}
	return writing->rows;
}

/*
 * One run's value of a column.  It is an array, whatever its length, if there can be several rows.
 */
static void
add_value(GckBuilder *result, const char *name, const GckStep *effect, const List *rows, int column)
{
	Oid type = TupleDescAttr(effect->columns, column)->atttypid;
	bool several = effect->max != 1 && effect->outputs == NIL;
	ListCell *cell;

	Assert(several || list_length(rows) <= 1);
	if (rows == NIL && !several)
		gck_build_string(result, name, NULL);
	if (several)
		gck_build_array(result, name);
	foreach(cell, rows)
	{
		const NullableDatum *row = lfirst(cell);

		gck_build_datum(result, several ? NULL : name, row[column].value, row[column].isnull, type);
	}
	if (several)
		gck_build_end(result);
}

/* Adds an effect's named columns to the result.  "runs" has a list of rows for each element. */
static void
add_to_result(const GckAdmission *admission, GckBuilder *result, const GckStep *effect,
			  const List *runs)
{
	ListCell *name;
	ListCell *run;

	foreach(name, effect->result_names)
	{
		int column = foreach_current_index(name);
		Oid type = TupleDescAttr(effect->columns, column)->atttypid;

		if (lfirst(name) == NULL)
			continue;
		gck_step_prepare_output(admission, type);
		if (effect->loop)
			gck_build_array(result, lfirst(name));
		foreach(run, runs)
			add_value(result, effect->loop ? NULL : lfirst(name), effect, lfirst(run), column);
		if (effect->loop)
			gck_build_end(result);
	}
}

/* Runs each effect for each element, and builds the result.  It stops if a turn is missed. */
static void
run_effects(GckAdmission *admission)
{
	const GckContract *contract = admission->contract;
	GckBuilder result = {0};
	ListCell *cell;

	if (unlikely(contract->has_result))
		gck_build_object(&result, NULL);
	foreach(cell, contract->effects)
	{
		const GckStep *effect = lfirst(cell);
		Writing writing = {admission};
		List *runs = NIL;

		for (int i = 0; i < gck_step_count(admission, effect); i++)
		{
			gck_step_select(admission, effect, i);
			runs = lappend(runs, run_effect(&writing));
			if (unlikely(admission->locks.missed))
				return;
		}
		if (unlikely(contract->has_result))
			add_to_result(admission, &result, effect, runs);
	}
	if (unlikely(contract->has_result))
		admission->record.receipt.result = gck_build_finish(&result);
}

/* Can one of the effects that are still to run leave a check for the end of the transaction? */
static bool
may_defer(const GckAdmission *admission)
{
	ListCell *cell;

	foreach(cell, admission->contract->effects)
	{
		const GckStep *effect = lfirst(cell);

		if (effect != admission->effects.done && gck_statement_may_defer(effect->statement))
			return true;
	}
	return false;
}

/* Runs the effects, and then what they have deferred, whose errors are the last one's. */
static bool
run_with_deferred(void *arg)
{
	GckAdmission *admission = arg;

	gck_deferred_begin();
	run_effects(admission);
	if (admission->locks.missed)
		return false;
	admission->running.deferred = true;
	gck_deferred_check(admission->contract->writing);
	return !admission->locks.missed;
}

/* Does an effect call a function, whose reads may need a turn that comes too late? */
static bool
may_miss_turn(const GckContract *contract)
{
	ListCell *cell;

	foreach(cell, contract->effects)
	{
		if (contract->footprint->steps[((GckStep *) lfirst(cell))->id].functions != NIL)
			return true;
	}
	return false;
}

/*
 * An attached row has no subtransaction of its own, and cannot be judged again.  Its effects get
 * one where they need it: for deferred work, or to run again once they have waited for a turn.
 */
static void
apply_in_subtransaction(GckAdmission *admission)
{
	for (int tries = 0;; gck_note_retry(&tries))
	{
		ErrorData *error = gck_subtransaction(run_with_deferred, admission);

		if (error && (!admission->locks.missed || error->sqlerrcode == ERRCODE_QUERY_CANCELED))
			ReThrowError(error);
		if (!admission->locks.missed)
			return;
		admission->locks.missed = false;
		admission->running = (GckRunning){0};
	}
}

/* Runs the effects, so that nothing of them is left to run when the transaction commits. */
static void
apply(GckAdmission *admission)
{
	bool defers = may_defer(admission);

	if (admission->mode == GCK_MODE_JUDGE && (defers || may_miss_turn(admission->contract)))
		apply_in_subtransaction(admission);
	else if (defers)
		run_with_deferred(admission);
	else
		run_effects(admission);
	admission->running = (GckRunning){0};
}

/* The apply phase.  It raises if an effect fails.  Run it as the owner, with the plans open. */
GckProgress
gck_phase_apply(GckAdmission *admission)
{
	admission->verdict.lap = gck_seconds();
	admission->effects.outer = current;
	current = admission;
	started++;
	PG_TRY();
	{
		apply(admission);
	}
	PG_FINALLY();
	{
		current = admission->effects.outer;
	}
	PG_END_TRY();
	gck_verdict_lap(admission, GCK_GATE_EFFECT);
	if (admission->locks.missed)
		return GCK_START_OVER;

	/*
	 * Only now may it have turned out that a trigger or a function writes what the elements read.
	 */
	if (admission->contract->footprint->nlearnt > 0)
		gck_repeats_check(admission);
	return GCK_PROCEED;
}
