/*
 * pipeline.c
 *		The driver: the order of the phases, the subtransactions around them, and starting over.
 *
 *		prepare, find, lock, confirm, judge, apply, record
 *
 * An admission's locks, effects and record share one subtransaction.  Rolling it back frees a
 * rejection's locks, undoes a failed effect, and undoes the effects of whoever loses a race for a
 * key.  Updating a row in the subtransaction that locked it also makes no MultiXact.
 *
 * A batch of several first finds the rows of them all, and locks those in one go, in an enclosing
 * subtransaction.  Each then goes through the phases as if it were alone, and sees the effects of
 * those before it.
 *
 * A phase that cannot reach a verdict returns GCK_START_OVER.  The driver then rolls the whole
 * batch back, and begins again from its requests.
 */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "admit/approval.h"
#include "admit/key.h"
#include "admit/phases.h"
#include "admit/shelf.h"
#include "admit/step.h"
#include "admit/task.h"
#include "admit/turns.h"
#include "admit/verdict.h"
#include "base/retry.h"
#include "base/settings.h"
#include "base/subtransaction.h"

/* How often a batch starts over after being the victim of a deadlock. */
#define MAX_DEADLOCKS 3

/* Some of the phases of one admission. */
typedef GckProgress (*Phases)(GckAdmission *admission);

/* One try at a batch. */
typedef struct Attempt
{
	const GckBatch *batch;
	GckTurns *turns;
	List *admissions;
	GckProgress progress;
} Attempt;

/* Phases that run in a subtransaction. */
typedef struct Isolated
{
	GckAdmission *admission;
	Phases phases;
	bool (*keep)(const GckAdmission *admission); /* NULL to keep it whatever the verdict */
	GckProgress progress;
} Isolated;

/* Has it come through the prepare phase without an answer? */
static bool
is_undecided(const GckAdmission *admission)
{
	return likely(admission->replay == NULL) && !gck_failed(admission);
}

/* Does it have effects that are to last? */
static bool
commits(const GckAdmission *admission)
{
	return admission->mode == GCK_MODE_ADMIT && !gck_failed(admission);
}

/* The body of isolate()'s subtransaction. */
static bool
run_isolated(void *arg)
{
	Isolated *isolated = arg;

	isolated->progress = isolated->phases(isolated->admission);
	return isolated->progress == GCK_PROCEED &&
		   (isolated->keep == NULL || isolated->keep(isolated->admission));
}

/* Runs phases in a subtransaction, and makes a verdict of a step's error. */
static GckProgress
isolate(GckAdmission *admission, Phases phases, bool (*keep)(const GckAdmission *admission))
{
	Isolated isolated = {admission, phases, keep};
	ErrorData *error = gck_subtransaction(run_isolated, &isolated);

	return unlikely(error) ? gck_verdict_absorb(admission, error) : isolated.progress;
}

/* Runs phases as the contract's owner, with its plans open; or starts over if those are stale. */
static GckProgress
in_contract(GckAdmission *admission, Phases phases)
{
	const GckContract *contract = admission->contract;
	GckPlans *effects = gck_takes_locks(admission) ? contract->writing : NULL;
	GckOpenPlans *writing = effects ? gck_plans_open(effects) : NULL;
	GckOpenPlans *judging = NULL;
	GckProgress progress = GCK_START_OVER;

	if (likely(writing) || effects == NULL)
		judging = gck_plans_open_beside(contract->judging, effects);
	if (likely(judging))
	{
		GckRunAs run_as;

		gck_run_as_enter(&run_as, contract->environment);
		progress = gck_watch(admission, phases);
		gck_run_as_leave(&run_as);
	}
	if (writing)
		gck_plans_close(writing);
	if (judging)
		gck_plans_close(judging);
	return progress;
}

/* The find phase, as Phases. */
static GckProgress
find(GckAdmission *admission)
{
	gck_phase_find(admission);
	return GCK_PROCEED;
}

/* The record phase, as Phases. */
static GckProgress
record(GckAdmission *admission)
{
	if (gck_key_finish(admission) == GCK_START_OVER)
		return GCK_START_OVER;
	return gck_phase_record(admission);
}

/* The phases between the locks and the effects. */
static GckProgress
confirm_and_judge(GckAdmission *admission)
{
	bool has_functions = admission->contract->footprint->nlearnt > 0;
	GckProgress progress;

	if (gck_phase_confirm(admission) == GCK_START_OVER)
		return GCK_START_OVER;

	/* A rule's function may read a table although it is declared IMMUTABLE. */
	if (unlikely(has_functions))
		PushActiveSnapshot(GetTransactionSnapshot());
	progress = gck_phase_judge(admission);
	if (unlikely(has_functions))
		PopActiveSnapshot();
	return unlikely(admission->locks.missed) ? GCK_START_OVER : progress;
}

/* Every phase after "prepare", for as long as the gates pass and the mode allows. */
static GckProgress
find_to_record(GckAdmission *admission)
{
	gck_phase_find(admission);
	if (gck_phase_lock(list_make1(admission), admission->contract->writing) == GCK_START_OVER ||
		confirm_and_judge(admission) == GCK_START_OVER)
		return GCK_START_OVER;
	if (unlikely(admission->mode == GCK_MODE_ASSESS))
		return GCK_PROCEED;

	gck_observe(admission);
	if (gck_failed(admission))
		return GCK_PROCEED;
	if (gck_phase_apply(admission) == GCK_START_OVER || gck_approval_was_overtaken(admission))
		return GCK_START_OVER;
	return gck_failed(admission) ? GCK_PROCEED : record(admission);
}

/*
 * The phases of GCK_MODE_JUDGE.  A row is stored between its verdict and its effects, and no
 * subtransaction can span that.  So the caller's transaction takes the locks, between two
 * subtransactions that only read.
 */
static GckProgress
find_to_judge(GckAdmission *admission)
{
	if (isolate(admission, find, NULL) == GCK_START_OVER ||
		gck_phase_lock(list_make1(admission), admission->contract->writing) == GCK_START_OVER)
		return GCK_START_OVER;
	return isolate(admission, confirm_and_judge, NULL);
}

/* The plans are opened in the subtransaction, so that only a commit keeps their tables locked. */
static GckProgress
run_in_contract(GckAdmission *admission)
{
	return in_contract(admission, find_to_record);
}

/* The same for the find phase alone. */
static GckProgress
find_in_contract(GckAdmission *admission)
{
	return in_contract(admission, find);
}

/* Takes a prepared admission to the end of its mode. */
static GckProgress
decide(GckAdmission *admission)
{
	GckProgress progress = GCK_PROCEED;

	gck_task_place(admission);
	if (is_undecided(admission))
		progress = admission->mode == GCK_MODE_JUDGE ? in_contract(admission, find_to_judge)
													 : isolate(admission, run_in_contract, commits);
	if (progress == GCK_START_OVER)
		return GCK_START_OVER;
	if (unlikely(admission->replay))
		return record(admission);
	if (unlikely(admission->mode == GCK_MODE_ASSESS))
	{
		gck_verdict_finish(admission);
		return GCK_PROCEED;
	}

	/* A rejection's subtransaction has been rolled back, so it is recorded in another. */
	gck_observe(admission);
	if (gck_failed(admission) && admission->mode == GCK_MODE_ADMIT)
		return isolate(admission, record, NULL);
	return GCK_PROCEED;
}

/* Takes an admission off the shelf, if it waits there, so that its steps can run. */
static void
take_up(GckAdmission *admission)
{
	gck_shelf_take(admission);
	if (admission->shelved && is_undecided(admission))
		gck_bind_again(admission);
}

/*
 * Locks all that a batch's admissions would lock as things stand.  What each finds now is no
 * verdict, since an earlier one may yet create or change its rows.
 */
static GckProgress
lock_together(const List *admissions)
{
	List *scouts = NIL;
	ListCell *cell;

	foreach(cell, admissions)
	{
		GckAdmission *scout;

		if (!is_undecided(lfirst(cell)))
			continue;
		take_up(lfirst(cell));
		scout = palloc(sizeof(GckAdmission));
		*scout = *(GckAdmission *) lfirst(cell);
		if (isolate(scout, find_in_contract, NULL) == GCK_START_OVER)
			return GCK_START_OVER;
		gck_shelf_put(lfirst(cell));
		gck_verdict_clear(scout);
		scouts = lappend(scouts, scout);
	}
	if (gck_phase_lock(scouts, NULL) == GCK_START_OVER)
		return GCK_START_OVER;
	foreach(cell, scouts != NIL ? admissions : NIL)
		((GckAdmission *) lfirst(cell))->record.lock_wait_us =
			((GckAdmission *) linitial(scouts))->record.lock_wait_us;
	return GCK_PROCEED;
}

/* An atomic batch is undone if any request failed.  One where all did is too, to free its locks. */
static bool
must_be_undone(const Attempt *attempt)
{
	bool failed = false;
	bool wrote = false;
	bool locked = false;
	ListCell *cell;

	foreach(cell, attempt->admissions)
	{
		const GckAdmission *admission = lfirst(cell);

		failed |= gck_admission_failed(admission);
		wrote |= is_undecided(admission);
		locked |= admission->bindings.params != NULL;
	}
	return failed && (attempt->batch->atomic || (locked && !wrote));
}

/* Makes an admission of a request, and takes it through the prepare phase. */
static GckProgress
prepare(const Attempt *attempt, const GckRequest *request, GckAdmission **admission)
{
	*admission = gck_input_read(request, attempt->batch->mode, attempt->batch->trace);
	(*admission)->turns = attempt->turns;
	return gck_phase_prepare(*admission);
}

/* The body of the subtransaction around a batch of several. */
static bool
decide_each(void *arg)
{
	Attempt *attempt = arg;
	ListCell *cell;

	attempt->turns->owner = CurrentResourceOwner;
	attempt->progress = lock_together(attempt->admissions);
	foreach(cell, attempt->admissions)
	{
		GckAdmission *admission = lfirst(cell);

		/* An earlier effect may have changed its contract, and would do so again on a new start. */
		if (attempt->progress == GCK_PROCEED && is_undecided(admission) &&
			gck_contract_has_changed(admission))
		{
			attempt->progress = prepare(attempt, admission->request, &admission);
			gck_shelf_consider(attempt->batch->shelf, admission);
			lfirst(cell) = admission;
		}
		if (attempt->progress == GCK_PROCEED)
		{
			take_up(admission);
			attempt->progress = decide(admission);
			gck_shelf_put(admission);
		}
		gck_task_note(admission);
	}
	return attempt->progress == GCK_PROCEED && !must_be_undone(attempt);
}

/* Records again the verdicts of a batch that was undone, with no commit among them. */
static bool
record_undone(void *arg)
{
	Attempt *attempt = arg;
	ListCell *cell;

	foreach(cell, attempt->admissions)
	{
		GckAdmission *admission = lfirst(cell);

		gck_shelf_take(admission);
		if (is_undecided(admission))
			gck_verdict_add(
				admission, GCK_GATE_RESPONSE,
				gck_violation(
					GCK_ROLLED_BACK, "",
					"the call passed, but was undone because another of the same response did not"));
		if (admission->replay == NULL && isolate(admission, record, NULL) == GCK_START_OVER)
			attempt->progress = GCK_START_OVER;
		gck_shelf_put(admission);
	}
	return attempt->progress == GCK_PROCEED;
}

/* Runs work on a batch of several in a subtransaction.  Its steps' errors are verdicts already. */
static void
isolate_batch(Attempt *attempt, GckWork work)
{
	ErrorData *error = gck_subtransaction(work, attempt);

	if (error && !gck_verdict_outlives_deadlock(attempt->turns, error))
		ReThrowError(error);
	if (error)
		attempt->progress = GCK_START_OVER;
}

/* Tries a batch once.  Unless that gets through, it leaves nothing behind. */
static GckProgress
try_batch(Attempt *attempt)
{
	const GckBatch *batch = attempt->batch;
	List *requests = batch->list_requests(batch->arg);
	ListCell *cell;

	foreach(cell, requests)
	{
		GckAdmission *admission;

		if (prepare(attempt, lfirst(cell), &admission) == GCK_START_OVER)
			return GCK_START_OVER;
		if (is_undecided(admission) && gck_takes_locks(admission))
			gck_turns_settle(admission);
		if (unlikely(list_length(requests) > 1))
		{
			gck_shelf_consider(batch->shelf, admission);
			gck_shelf_put(admission);
		}
		attempt->admissions = lappend(attempt->admissions, admission);
	}
	attempt->turns->several = list_length(requests) > 1;
	if (likely(list_length(requests) == 1))
		return decide(linitial(attempt->admissions));

	Assert(batch->mode == GCK_MODE_ADMIT);
	isolate_batch(attempt, decide_each);
	if (attempt->progress == GCK_PROCEED && must_be_undone(attempt))
		isolate_batch(attempt, record_undone);
	return attempt->progress;
}

/* Tries the batch until every request has its answer, and then counts the verdicts. */
List *
gck_pipeline_run(const GckBatch *batch)
{
	GckTurns *turns = palloc0(sizeof(GckTurns));

	if (likely(batch->mode == GCK_MODE_ADMIT))
		PreventCommandIfReadOnly("an admission");
	if (batch->mode == GCK_MODE_ADMIT && likely(!TransactionIdIsValid(GetTopTransactionIdIfAny())))
		turns->deadlocks = MAX_DEADLOCKS;
	for (int tries = 0;; gck_note_retry(&tries))
	{
		Attempt attempt = {batch, turns};
		ListCell *cell;

		if (try_batch(&attempt) == GCK_START_OVER)
		{
			gck_turns_start_over(turns);
			gck_store_await_hold(turns);
			continue;
		}
		foreach(cell, batch->mode == GCK_MODE_ADMIT ? attempt.admissions : NIL)
			gck_store_count(lfirst(cell));
		return attempt.admissions;
	}
}

/* The "list_requests" of a batch of one. */
static List *
list_one(void *request)
{
	return list_make1(request);
}

/* Admits one request, and returns its receipt. */
GckReceipt *
gck_admit(const GckRequest *request)
{
	GckBatch batch = {GCK_MODE_ADMIT, gck_trace, .list_requests = list_one,
					  .arg = unconstify(GckRequest *, request)};

	return gck_admission_receipt(linitial(gck_pipeline_run(&batch)));
}

/* Judges one request without locking, writing or recording anything. */
GckAdmission *
gck_assess(const GckRequest *request, bool trace)
{
	GckBatch batch = {GCK_MODE_ASSESS, trace, .list_requests = list_one,
					  .arg = unconstify(GckRequest *, request)};

	return linitial(gck_pipeline_run(&batch));
}
