/*
 * telemetry.c
 *		The counters as rows, for gate_stats, gate_repairs, gate_latencies and gate_metrics().
 *
 * Whoever reads those views calls these functions, so it is here that privileges are checked.
 * Each tenant has rows of its own, which do not name it; the views add them up.
 */
#include "postgres.h"

#include "funcapi.h"

#include "catalog/private.h"
#include "catalog/privilege.h"
#include "stats/counters.h"
#include "stats/memory.h"
#include "stats/pending.h"

#define MAX_COLUMNS 12

/* Adds a row to the function's result. */
static void
put_row(FunctionCallInfo fcinfo, int count, const GckValue *columns)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];

	if (count != result->setDesc->natts || count > MAX_COLUMNS)
		elog(ERROR, "the function's result type has been altered");
	for (int i = 0; i < count; i++)
	{
		values[i] = columns[i].datum;
		nulls[i] = columns[i].isnull;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* May the current role audit this operation for this tenant? */
static bool
may_see(const GckSubject *subject)
{
	const GckOperation *operation = gck_operation_find(subject->operation);

	if (operation == NULL)
		return false;
	return subject->tenant ? gck_privilege_held(operation, GCK_PRIVILEGE_AUDIT, subject->tenant)
						   : gck_privilege_held_for_all(operation, GCK_PRIVILEGE_AUDIT);
}

/* Returns a stage's total time, or null if such verdicts do not run it. */
static GckValue
time_spent(const GckCount *count, GckStage stage)
{
	return (GckValue){INT8OID, Int64GetDatum(count->tally.microseconds[stage]),
					  (int) stage >= count->stages};
}

PG_FUNCTION_INFO_V1(gatecheck_counts);

/* Returns a row for each count that the caller may see. */
Datum
gatecheck_counts(PG_FUNCTION_ARGS)
{
	List *counts = gck_stats_counts();
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, counts)
	{
		const GckCount *count = lfirst(cell);
		const GckLabels *labels = &count->labels;

		if (!may_see(&labels->subject))
			continue;
		put_row(fcinfo,
				GCK_VALUES(
					gck_text_value(labels->subject.operation),
					gck_text_value(labels->subject.version), gck_text_value(labels->model),
					gck_text_value(gck_kind_names[labels->kind]), gck_text_value(count->action),
					gck_text_value(gck_gate_names[labels->gate]), gck_text_value(labels->rule),
					gck_text_value(labels->code),
					gck_value(INT8OID, Int64GetDatum(count->tally.count)),
					time_spent(count, GCK_STAGE_VALIDATION), time_spent(count, GCK_STAGE_LOCK_WAIT),
					time_spent(count, GCK_STAGE_EFFECT)));
	}
	return (Datum) 0;
}

/* Adds a row for each bucket of a stage, with the count up to its bound. */
static void
put_histogram(FunctionCallInfo fcinfo, const GckLatencies *latencies, GckStage stage)
{
	const GckHistogram *histogram = &latencies->stages[stage];
	int64 so_far = 0;

	for (int i = 0; i <= GCK_BOUND_COUNT; i++)
	{
		bool last = i == GCK_BOUND_COUNT;
		GckValue bound = {INT4OID, Int32GetDatum(last ? 0 : gck_latency_bounds[i]), last};
		GckValue total = {INT8OID, Int64GetDatum(histogram->microseconds), !last};

		so_far += histogram->buckets[i];
		put_row(fcinfo, GCK_VALUES(gck_text_value(latencies->subject.operation),
								   gck_text_value(latencies->subject.version),
								   gck_text_value(gck_stage_names[stage]), bound,
								   gck_value(INT8OID, Int64GetDatum(so_far)), total));
	}
}

PG_FUNCTION_INFO_V1(gatecheck_buckets);

/* Returns the histograms that the caller may see. */
Datum
gatecheck_buckets(PG_FUNCTION_ARGS)
{
	List *all = gck_stats_latencies();
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, all)
	{
		const GckLatencies *latencies = lfirst(cell);

		if (!may_see(&latencies->subject))
			continue;
		for (GckStage stage = 0; stage < GCK_STAGE_COUNT; stage++)
			put_histogram(fcinfo, latencies, stage);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(gatecheck_reset_stats);

/* Starts the database's counters afresh. */
Datum
gatecheck_reset_stats(PG_FUNCTION_ARGS)
{
	gck_pending_forget_commits();
	gck_stats_memory_discard();
	PG_RETURN_VOID();
}
