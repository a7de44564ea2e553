/*
 * pipeline.c
 *		The order of the stages, and the subtransactions around them.
 *
 * Locks, effects and a commit's record share one subtransaction.  Rolling it back therefore frees
 * a rejection's locks, undoes a failed effect, and undoes the effects of whoever loses a race for
 * a key; and updating a row in the subtransaction that locked it makes no MultiXact.
 *
 * A row that someone else inserts is stored between its verdict and its effects, and no
 * subtransaction can span that.  Its locks are therefore taken in the caller's transaction, between
 * two subtransactions that only read.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "admit/admission.h"
#include "base/settings.h"
#include "base/subtransaction.h"

#define MAX_TRIES 100

/* Each new start follows someone else's commit, so only a storm of them gets this far. */
void
gck_pipeline_note_retry(int *tries)
{
	CHECK_FOR_INTERRUPTS();
	if (++*tries > MAX_TRIES)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not reach a verdict due to repeated concurrent changes"),
				errhint("Retry the transaction with the same key."));
}

static bool
find_targets(void *admission)
{
	gck_locks_find(admission);
	return true;
}

static bool
judge_targets(void *arg)
{
	GckAdmission *admission = arg;

	gck_locks_confirm(admission);
	if (admission->start_over)
		return true;
	if (!gck_failed(admission))
		gck_reads_run(admission);
	gck_verdict_lap(admission, GCK_GATE_REFERENCE);

	gck_rules_check(admission, GCK_GATE_AUTHORIZATION);
	gck_rules_label(admission);
	for (GckGate gate = GCK_GATE_AUTHORIZATION + 1; gate <= GCK_LAST_RULE_GATE; gate++)
		gck_rules_check(admission, gate);
	admission->step = NULL;
	if (admission->request->check_row)
		admission->request->check_row(admission);
	return true;
}

/* The gates from "reference" to "state".  The contract's session and plans must be open. */
static void
run_gates(GckAdmission *admission)
{
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	gck_locks_find(admission);
	gck_locks_take(admission);
	PopActiveSnapshot();
	judge_targets(admission);
}

static bool
judge_only(void *admission)
{
	run_gates(admission);
	return false;
}

static bool
judge_and_write(void *arg)
{
	GckAdmission *admission = arg;

	run_gates(admission);
	if (admission->start_over)
		return false;
	gck_observe(admission);
	if (gck_failed(admission))
		return false;
	gck_effects_run(admission);
	gck_store(admission);
	return true;
}

static bool
store_only(void *admission)
{
	gck_store(admission);
	return true;
}

/* Returns whether the work ran to its end. */
static bool
run_in_subtransaction(GckAdmission *admission, GckWork work)
{
	ErrorData *error = gck_subtransaction(work, admission);

	if (error && admission->step == NULL && gck_record_lost_key(error))
		admission->start_over = true;
	else if (error)
		gck_verdict_absorb(admission, error);
	return error == NULL;
}

static void
run_whole(GckAdmission *admission)
{
	run_in_subtransaction(admission, admission->locking ? judge_and_write : judge_only);
}

static void
run_judging(GckAdmission *admission)
{
	bool found;

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	found = run_in_subtransaction(admission, find_targets);
	if (found)
		gck_locks_take(admission);
	PopActiveSnapshot();
	if (found)
		run_in_subtransaction(admission, judge_targets);
}

static void
run_steps(GckAdmission *admission, void (*run)(GckAdmission *admission))
{
	const GckContract *contract = admission->contract;
	GckOpenPlans *judging = gck_plans_open(contract->judging);
	GckOpenPlans *writing =
		judging && admission->locking ? gck_plans_open(contract->writing) : NULL;
	GckRunAs run_as;

	admission->start_over = judging == NULL || (admission->locking && writing == NULL);
	if (!admission->start_over)
	{
		gck_run_as_enter(&run_as, contract->environment);
		run(admission);
		gck_run_as_leave(&run_as);
	}
	if (writing)
		gck_plans_close(writing);
	if (judging)
		gck_plans_close(judging);
}

GckReceipt *
gck_admit(const GckRequest *request)
{
	PreventCommandIfReadOnly("an admission");
	for (int tries = 0;; gck_pipeline_note_retry(&tries))
	{
		GckAdmission *admission = gck_input_read(request, true, gck_trace);
		GckReceipt *replay = gck_key_consult(admission);

		if (replay)
			return replay;
		gck_input_check(admission);
		if (!gck_failed(admission))
			run_steps(admission, run_whole);
		if (gck_failed(admission) && !admission->start_over)
		{
			gck_observe(admission);
			run_in_subtransaction(admission, store_only);
		}
		if (admission->start_over)
			continue;
		/* A response's verdicts are not final until the whole list is. */
		if (request->placement == NULL)
			gck_store_count(admission);
		return &admission->record.receipt;
	}
}

GckAdmission *
gck_judge(const GckRequest *request)
{
	for (int tries = 0;; gck_pipeline_note_retry(&tries))
	{
		GckAdmission *admission = gck_input_read(request, true, false);

		gck_key_consult(admission);
		gck_input_check(admission);
		if (!gck_failed(admission))
			run_steps(admission, run_judging);
		if (!admission->start_over)
		{
			gck_observe(admission);
			return admission;
		}
	}
}

GckAdmission *
gck_assess(const GckRequest *request, bool trace)
{
	for (int tries = 0;; gck_pipeline_note_retry(&tries))
	{
		GckAdmission *admission = gck_input_read(request, false, trace);

		gck_input_check(admission);
		if (!gck_failed(admission))
			run_steps(admission, run_whole);
		if (!admission->start_over)
		{
			gck_verdict_finish(admission);
			return admission;
		}
	}
}
