/*
 * reads.c
 *		gate_read and gate_total, which run once the locks are held.
 *
 * A read must see all that was committed before the locks were granted, so it takes a new
 * snapshot.  Above READ COMMITTED the transaction's own snapshot has to give the same answer, or
 * the effects would be written on a view of the data that the verdict did not have.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"

#include "admit/phases.h"
#include "admit/step.h"
#include "admit/turns.h"

typedef struct Reading
{
	GckAdmission *admission;
	int rows;
} Reading;

/* Gives the selected read's columns the values of its row, and stops at a second. */
static bool
take_row(void *arg, const Datum *values, const bool *nulls)
{
	Reading *reading = arg;
	ListCell *cell;

	if (++reading->rows > 1)
		return false;
	foreach(cell, reading->admission->running.step->outputs)
	{
		const GckVariable *variable = lfirst(cell);

		gck_step_set(reading->admission, variable, values[variable->position],
					 nulls[variable->position]);
	}
	return true;
}

/* Raises 40001 unless a row has the values that take_row() got.  A GckRowCallback. */
static bool
compare_row(void *arg, const Datum *values, const bool *nulls)
{
	Reading *reading = arg;
	GckAdmission *admission = reading->admission;
	ListCell *cell;

	reading->rows++;
	foreach(cell, admission->running.step->outputs)
	{
		const GckVariable *variable = lfirst(cell);
		const ParamExternData *latest =
			gck_variable_value(admission, variable, admission->running.element);

		if (latest->isnull != nulls[variable->position] ||
			(!latest->isnull && !datum_image_eq(latest->value, values[variable->position],
												variable->typbyval, variable->typlen)))
			gck_step_serialization_failure(admission);
	}
	return reading->rows == 1;
}

/* Runs the selected read under a snapshot, and returns how many rows the callback saw. */
static int
read_under(GckAdmission *admission, Snapshot snapshot, GckRowCallback callback)
{
	Reading reading = {admission, 0};

	Assert(admission->running.step->kind == GCK_STEP_READ);
	PushActiveSnapshot(snapshot);
	admission->running.snapshot = GetActiveSnapshot();
	gck_step_run(admission, admission->running.step->statement, callback, &reading);
	admission->running.snapshot = NULL;
	PopActiveSnapshot();
	return reading.rows;
}

/* Runs the selected read; above READ COMMITTED under both snapshots, which must agree. */
static void
run_read(GckAdmission *admission)
{
	bool both = gck_takes_locks(admission) && IsolationUsesXactSnapshot();
	int rows =
		read_under(admission, both ? GetLatestSnapshot() : GetTransactionSnapshot(), take_row);

	if (rows > 1)
		gck_step_fail(admission, "rule_error", "The read returned more than one row.");
	gck_step_set_row(admission, rows == 1 ? GCK_ROW_FOUND : GCK_ROW_NOT_FOUND);
	if (!both)
		return;
	admission->running.on_error = GCK_ERROR_IS_CONFLICT;
	if (read_under(admission, GetTransactionSnapshot(), compare_row) != rows)
		gck_step_serialization_failure(admission);
	admission->running.on_error = GCK_ERROR_REJECTS;
}

/* Unlike sum(), one null makes the total null: an amount that is missing must not count as 0. */
static void
run_total(GckAdmission *admission, const GckStep *step)
{
	Datum total = NumericGetDatum(int64_to_numeric(0));
	bool isnull = false;

	for (int i = 0; i < gck_step_count(admission, step) && !isnull; i++)
	{
		Datum value;

		gck_step_select(admission, step, i);
		/* A replay lacks a fact, which matters only if a rule comes to use the total. */
		if (gck_step_lacks(admission, &step->value))
		{
			gck_facts_bind_total(admission);
			return;
		}
		value = gck_step_evaluate(admission, &step->value, &isnull);
		if (!isnull)
			total = DirectFunctionCall2(numeric_add, total, value);
	}
	gck_step_set(admission, linitial(step->outputs), total, isnull);
}

/* Runs the reads and totals in order, each for every element, and then looks for repeats. */
GckProgress
gck_reads_run(GckAdmission *admission)
{
	ListCell *cell;

	foreach(cell, admission->contract->reads)
	{
		const GckStep *step = lfirst(cell);

		if (step->kind == GCK_STEP_TOTAL)
		{
			run_total(admission, step);
			continue;
		}
		for (int i = 0; i < gck_step_count(admission, step); i++)
		{
			gck_step_select(admission, step, i);
			if (gck_step_lacks(admission, &step->only_if) || !gck_step_applies(admission))
				continue;
			if (admission->source == GCK_ROWS_FACTS)
				gck_facts_bind_row(admission);
			else if (gck_turns_before_step(admission) == GCK_START_OVER)
				return GCK_START_OVER;
			else
				run_read(admission);
		}
	}
	gck_repeats_check(admission);
	return GCK_PROCEED;
}
