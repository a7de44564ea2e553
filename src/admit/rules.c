/*
 * rules.c
 *		gate_rule and gate_label: pure expressions over what the locks and reads found.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "admit/phases.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/text.h"
#include "json/builder.h"

/* A rule can fail for every element, so a value that is any larger is noted by its digest. */
#define MAX_SEEN_PER_ELEMENT 8192

/* The policy rules that fail, as they go into a hold. */
typedef struct Holding
{
	GckBuilder seen;
	bool waived; /* the approval covers every one so far */
} Holding;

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

static void
add_digest(GckBuilder *builder, const char *name, Datum value)
{
	struct varlena *whole = PG_DETOAST_DATUM_PACKED(value);
	GckDigest digest;

	gck_digest(VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole), &digest);
	if (PointerGetDatum(whole) != value)
		pfree(whole);
	gck_build_object(builder, name);
	gck_build_string(builder, "sha256", gck_digest_hex(&digest));
	gck_build_end(builder);
}

static void
add_row_values(GckBuilder *builder, const GckAdmission *admission, const GckFragment *fragment)
{
	ListCell *cell;

	foreach(cell, fragment->variables)
	{
		const GckVariable *variable = lfirst(cell);
		const ParamExternData *value = &admission->bindings.params->params[variable->id];

		if (variable->source != GCK_FROM_STEP)
			continue;
		gck_step_prepare_output(admission, variable->type);
		if (admission->running.step->loop && gck_step_size(variable, value) > MAX_SEEN_PER_ELEMENT)
			add_digest(builder, variable->name, value->value);
		else
			gck_build_datum(builder, variable->name, value->value, value->isnull, variable->type);
	}
}

/* An approval waives this failure only if the reviewer saw it, on the same row values. */
static void
note_policy_failure(GckAdmission *admission, Holding *holding)
{
	const GckStep *rule = admission->running.step;
	const GckHold *hold = admission->request->hold;
	const char *name = psprintf("%d.%d", rule->id, admission->running.element);
	GckBuilder builder = {0};
	GckJson failure;

	gck_build_object(&builder, NULL);
	gck_build_string(&builder, "rule", rule->rule);
	gck_build_string(&builder, "path", gck_step_violation(admission, NULL, NULL)->path);
	gck_build_object(&builder, "values");
	add_row_values(&builder, admission, &rule->only_if);
	add_row_values(&builder, admission, &rule->value);
	gck_build_end(&builder);
	failure = gck_json_root(gck_build_finish(&builder));

	if (holding->seen.state == NULL)
		gck_build_object(&holding->seen, NULL);
	gck_build_json(&holding->seen, name, failure);
	if (holding->waived)
		holding->waived = gck_json_equal(failure, gck_json_get(gck_json_root(hold->seen), name));
}

static void
check_rule(GckAdmission *admission, Holding *holding)
{
	const GckStep *rule = admission->running.step;
	const char *detail = NULL;
	bool isnull;

	if (!gck_step_applies(admission) ||
		(DatumGetBool(gck_step_evaluate(admission, &rule->value, &isnull)) && !isnull))
		return;
	if (rule->gate == GCK_GATE_POLICY && gck_takes_locks(admission))
		note_policy_failure(admission, holding);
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
	Holding holding = {.waived = admission->request->hold != NULL};
	ListCell *cell;

	if (gck_failed(admission) || admission->contract->rules[gate] == NIL)
		return;
	foreach(cell, admission->contract->rules[gate])
	{
		const GckStep *rule = lfirst(cell);

		for (int i = 0; i < gck_step_count(admission, rule); i++)
		{
			gck_step_select(admission, rule, i);
			check_rule(admission, &holding);
		}
	}
	if (holding.seen.state && holding.waived)
		gck_verdict_clear(admission);
	else if (holding.seen.state)
		admission->verdict.seen = gck_build_finish(&holding.seen);
	if (admission->verdict.tracing)
		gck_verdict_lap(admission, gate);
}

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
