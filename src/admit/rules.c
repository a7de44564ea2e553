/*
 * rules.c
 *		gate_rule and gate_label: pure expressions over what the locks and reads found.
 */
#include "postgres.h"

#include "admit/approval.h"
#include "admit/phases.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/target.h"
#include "admit/task.h"
#include "admit/verdict.h"

/*
 * Checks the selected rule on the selected element.  Returns its violation, or NULL if it passes.
 */
static GckViolation *
check_rule(GckAdmission *admission)
{
	const GckStep *rule = admission->running.step;
	GckViolation *violation;
	bool isnull;

	if (unlikely(!gck_step_applies(admission)) ||
		(likely(DatumGetBool(gck_step_evaluate(admission, &rule->value, &isnull))) &&
		 likely(!isnull)))
		return NULL;
	if (rule->gate == GCK_GATE_POLICY)
		gck_approval_note_failure(admission);
	violation = gck_step_violation(admission, rule->code, gck_step_detail(admission));
	violation->disclose = rule->disclose;
	return violation;
}

/* Checks all of one gate's rules, unless an earlier gate has failed. */
static void
check_gate(GckAdmission *admission, GckGate gate)
{
	ListCell *cell;

	if (gck_failed(admission) ||
		(admission->contract->rules[gate] == NIL && admission->request->hold == NULL))
		return;
	foreach(cell, admission->contract->rules[gate])
	{
		const GckStep *rule = lfirst(cell);

		for (int i = 0; i < gck_step_count(admission, rule); i++)
		{
			GckViolation *violation;

			gck_step_select(admission, rule, i);
			if (unlikely((violation = check_rule(admission)) != NULL))
				gck_verdict_add(admission, gate, violation);
		}
	}
	if (gate == GCK_GATE_POLICY)
		gck_approval_decide(admission);
	if (unlikely(admission->verdict.tracing))
		gck_verdict_lap(admission, gate);
}

/* Where a variable is in the proposal, as in "lines/#/sku/"; NULL if it is from elsewhere. */
static char *
place_of(const GckVariable *variable)
{
	char *place = variable->source == GCK_FROM_PROPOSAL ? "" : NULL;
	ListCell *cell;

	if (variable->source == GCK_FROM_ELEMENT && (place = place_of(gck_variable_array(variable))))
		place = psprintf("%s#/", place);
	foreach(cell, place ? variable->path : NIL)
		place = psprintf("%s%s/", place, (char *) lfirst(cell));
	return place;
}

/* Do two steps use the same field of the proposal, or one a part of the other's? */
static bool
share_a_field(const GckStep *a, const GckStep *b)
{
	ListCell *left;
	ListCell *right;

	foreach(left, a->value.variables)
	{
		const char *one = place_of(lfirst(left));

		foreach(right, one ? b->value.variables : NIL)
		{
			const char *other = place_of(lfirst(right));

			if (other && strncmp(one, other, Min(strlen(one), strlen(other))) == 0)
				return true;
		}
	}
	return false;
}

/*
 * Would a rule's failure explain one of these violations of the reference gate?  It must be about
 * a field that the failed step used.  It may use the rows that were found too, unless there is an
 * authorization gate, before which nobody may learn of them.
 */
static bool
would_explain(const GckContract *contract, const GckStep *rule, const List *violations)
{
	ListCell *step;
	ListCell *cell;

	if (contract->rules[GCK_GATE_AUTHORIZATION] != NIL &&
		(gck_variables_have_rows(rule->only_if.variables) ||
		 gck_variables_have_rows(rule->value.variables) ||
		 gck_variables_have_rows(rule->detail.variables)))
		return false;
	foreach(cell, violations)
	{
		const GckViolation *violation = lfirst(cell);

		foreach(step, strcmp(violation->code, "rule_error") != 0 ? contract->steps : NIL)
		{
			if (((GckStep *) lfirst(step))->rule == violation->rule &&
				share_a_field(rule, lfirst(step)))
				return true;
		}
	}
	return false;
}

/*
 * Lets rules speak in place of a reference gate that has failed: "choose two different accounts"
 * says more than "duplicate_reference".  Only gates that reject take part, so it stays a rejection.
 */
static void
explain_reference(GckAdmission *admission)
{
	const GckContract *contract = admission->contract;
	const List *violations = admission->verdict.violations;
	ListCell *cell;

	Assert(admission->record.receipt.gate == GCK_GATE_REFERENCE);
	for (GckGate gate = GCK_GATE_SEMANTIC; gate <= GCK_GATE_BUSINESS; gate++)
	{
		foreach(cell, admission->verdict.explained ? NIL : contract->rules[gate])
		{
			const GckStep *rule = lfirst(cell);
			int count =
				would_explain(contract, rule, violations) ? gck_step_count(admission, rule) : 0;

			for (int i = 0; i < count; i++)
			{
				GckViolation *violation;

				gck_step_select(admission, rule, i);
				if (!gck_step_is_ready(admission, &rule->only_if) ||
					!gck_step_is_ready(admission, &rule->value) ||
					(violation = check_rule(admission)) == NULL)
					continue;
				if (!admission->verdict.explained)
					gck_verdict_clear(admission);
				admission->verdict.explained = true;
				gck_verdict_add(admission, gate, violation);
			}
		}
	}
}

/* Evaluates one label, for each element if it has a gate_each. */
static void
add_label(GckAdmission *admission, GckBuilder *builder, const GckStep *label)
{
	if (label->loop)
		gck_build_array(builder, label->name);
	for (int i = 0; i < gck_step_count(admission, label); i++)
	{
		gck_step_select(admission, label, i);
		gck_build_string(builder, label->loop ? NULL : label->name,
						 gck_step_text(admission, &label->value, GCK_MAX_KEY));
	}
	if (label->loop)
		gck_build_end(builder);
}

/* Runs after the authorization gate.  Whoever did not get past it learns nothing of the rows. */
static void
add_labels(GckAdmission *admission)
{
	GckBuilder builder = {0};
	ListCell *cell;

	if (likely(admission->contract->labels == NIL) || admission->source == GCK_ROWS_FACTS)
		return;
	gck_build_object(&builder, NULL);
	foreach(cell, admission->contract->labels)
	{
		if (!gck_failed(admission) ||
			!gck_variables_have_rows(((GckStep *) lfirst(cell))->value.variables))
			add_label(admission, &builder, lfirst(cell));
	}
	admission->record.receipt.labels = gck_build_finish(&builder);
}

/* Runs steps that come after some gates, where an error must not replace an earlier failure. */
static void
run_keeping_verdict(GckAdmission *admission, void (*steps)(GckAdmission *admission))
{
	if (gck_failed(admission))
		admission->running.on_error = GCK_ERROR_KEEPS_VERDICT;
	steps(admission);
	admission->running = (GckRunning){0};
}

/* The judge phase: the reads, and then the rules, gate by gate. */
GckProgress
gck_phase_judge(GckAdmission *admission)
{
	if (!gck_failed(admission) && gck_reads_run(admission) == GCK_START_OVER)
		return GCK_START_OVER;
	gck_target_find(admission);
	gck_task_check_target(admission);
	if (unlikely(admission->request->held) && !gck_failed(admission))
		gck_approval_check_target(admission);
	if (unlikely(admission->verdict.tracing))
		gck_verdict_lap(admission, GCK_GATE_REFERENCE);

	check_gate(admission, GCK_GATE_AUTHORIZATION);
	run_keeping_verdict(admission, add_labels);
	if (admission->record.receipt.gate == GCK_GATE_REFERENCE)
		run_keeping_verdict(admission, explain_reference);
	for (GckGate gate = GCK_GATE_AUTHORIZATION + 1; gate <= GCK_LAST_RULE_GATE; gate++)
		check_gate(admission, gate);
	admission->running.step = NULL;
	if (unlikely(admission->request->check_row))
		run_keeping_verdict(admission, admission->request->check_row);
	return GCK_PROCEED;
}
