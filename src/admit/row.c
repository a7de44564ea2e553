/*
 * row.c
 *		Finishing an admission whose proposal is a row that someone else inserts.
 */
#include "postgres.h"

#include "admit/phases.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/turns.h"
#include "admit/verdict.h"
#include "stats/counters.h"

/*
 * Makes an effect the running step, so that an error is its own, and returns the values that its
 * SQL would get.  Returns NULL if only_if skips it.
 */
ParamListInfo
gck_row_select_effect(GckAdmission *admission, const GckStep *effect)
{
	Assert(effect->kind == GCK_STEP_EFFECT && effect->loop == NULL);
	gck_step_select(admission, effect, 0);
	if (!gck_step_applies(admission))
		return NULL;
	gck_step_require(admission, &effect->value);
	return admission->bindings.params;
}

/* Fails the effect gate in the name of the selected effect. */
void
gck_row_fail_effect(GckAdmission *admission, const char *detail)
{
	gck_verdict_add(admission, GCK_GATE_EFFECT,
					gck_step_violation(admission, "effect_failed", detail));
}

/*
 * Runs the effects, except "done", which the row has taken the place of.
 *
 * There is no subtransaction, since rows must be updated in the one that locked them.  An error
 * therefore cannot be undone: if the admission has failed on return, the caller must raise at once.
 */
void
gck_row_apply(GckAdmission *admission, const GckStep *done, GckReturning returning, void *arg)
{
	MemoryContext memory = CurrentMemoryContext;
	GckOpenPlans *writing = gck_plans_reopen(admission->contract->writing);
	GckRunAs run_as;

	Assert(admission->mode == GCK_MODE_JUDGE && !gck_failed(admission));
	gck_run_as_enter(&run_as, admission->contract->environment);
	PG_TRY();
	{
		admission->effects.done = done;
		admission->locks.must_wait = true;
		if (done)
		{
			gck_step_select(admission, done, 0);
			admission->effects.done_row = returning(arg, admission->bindings.params);
		}
		if (gck_watch(admission, gck_phase_apply) == GCK_START_OVER)
			gck_step_serialization_failure(admission);
		gck_run_as_leave(&run_as);
		gck_plans_close(writing);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		if (gck_verdict_absorb(admission, error) == GCK_START_OVER)
			ReThrowError(error);
	}
	PG_END_TRY();
}

/*
 * Records and counts the verdict on a row that stays.  One that was only assessed observes itself.
 */
void
gck_row_record(GckAdmission *admission)
{
	if (admission->mode == GCK_MODE_ASSESS)
		admission->record.observes = &admission->id;
	(void) gck_phase_record(admission);
	gck_store_count(admission);
}

/*
 * Completes and counts the receipt of a row that is about to be refused with an error.  If it was
 * "applied", an effect's error is still to be cleaned up, so it is counted after the abort.
 */
void
gck_row_count_refusal(GckAdmission *admission, bool applied)
{
	Assert(gck_failed(admission));
	gck_verdict_finish(admission);
	gck_stats_awaiting_abort = applied;
	PG_TRY();
	{
		gck_store_count(admission);
	}
	PG_FINALLY();
	{
		gck_stats_awaiting_abort = false;
	}
	PG_END_TRY();
}

/* Assesses a row by the enforced version, and by those on trial. */
GckAdmission *
gck_row_observe(const GckRequest *request)
{
	GckAdmission *admission = gck_assess(request, false);

	gck_observe(admission);
	return admission;
}
