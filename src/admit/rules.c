/*
 * rules.c
 *		gate_rule and gate_label: pure expressions over what the locks and reads found.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "admit/approval.h"
#include "admit/phases.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/target.h"
#include "admit/task.h"
#include "admit/verdict.h"
#include "base/text.h"

/* Evaluates a fragment as text, cut to this many bytes; NULL for a null. */
static const char *
evaluate_text(GckAdmission *admission, const GckFragment *fragment, int limit)
{
	bool isnull;
	Datum value = gck_step_evaluate(admission, fragment, &isnull);
	text *whole;
	char *start;

	if (isnull)
		return NULL;
	whole = DatumGetTextPP(value);
	start = gck_text_clip(VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole), limit);
	if (PointerGetDatum(whole) != value)
		pfree(whole);
	return start;
}

/* Checks the selected rule on the selected element. */
static void
check_rule(GckAdmission *admission)
{
	const GckStep *rule = admission->running.step;
	const char *detail = NULL;
	bool isnull;

	if (!gck_step_applies(admission) ||
		(DatumGetBool(gck_step_evaluate(admission, &rule->value, &isnull)) && !isnull))
		return;
	if (rule->gate == GCK_GATE_POLICY)
		gck_approval_note_failure(admission);
	/* A replay need not have the facts that only a detail uses. */
	if (rule->detail.expression &&
		list_length(admission->verdict.violations) < GCK_MAX_VIOLATIONS &&
		!gck_step_lacks(admission, &rule->detail))
		detail = evaluate_text(admission, &rule->detail, GCK_MAX_DETAIL);
	gck_verdict_add(admission, rule->gate, gck_step_violation(admission, rule->code, detail));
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
			gck_step_select(admission, rule, i);
			check_rule(admission);
		}
	}
	if (gate == GCK_GATE_POLICY)
		gck_approval_decide(admission);
	if (admission->verdict.tracing)
		gck_verdict_lap(admission, gate);
}

/* Does a label use a value that a lock or read found? */
static bool
uses_rows(const GckStep *label)
{
	ListCell *cell;

	foreach(cell, label->value.variables)
	{
		if (((GckVariable *) lfirst(cell))->source == GCK_FROM_STEP)
			return true;
	}
	return false;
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
						 evaluate_text(admission, &label->value, GCK_MAX_KEY));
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

	if (admission->contract->labels == NIL || admission->source == GCK_ROWS_FACTS)
		return;
	gck_build_object(&builder, NULL);
	foreach(cell, admission->contract->labels)
	{
		if (!gck_failed(admission) || !uses_rows(lfirst(cell)))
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
	if (!gck_failed(admission) && admission->request->held)
		gck_approval_check_target(admission);
	gck_verdict_lap(admission, GCK_GATE_REFERENCE);

	check_gate(admission, GCK_GATE_AUTHORIZATION);
	run_keeping_verdict(admission, add_labels);
	for (GckGate gate = GCK_GATE_AUTHORIZATION + 1; gate <= GCK_LAST_RULE_GATE; gate++)
		check_gate(admission, gate);
	admission->running.step = NULL;
	if (admission->request->check_row)
		run_keeping_verdict(admission, admission->request->check_row);
	return GCK_PROCEED;
}
