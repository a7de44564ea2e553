/*
 * observe.c
 *		Letting versions in the state "observe" judge live traffic.
 *
 * An observer sees the rows as the enforced version did, before its effects.  Whatever goes wrong
 * in it, short of the statement being cancelled, becomes its own verdict and nobody else's.
 */
#include "postgres.h"

#include "admit/phases.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/subtransaction.h"

typedef struct Observation
{
	GckRequest request;
	GckAdmission *admission;
} Observation;

/* Judges a request by an observing version, and keeps nothing that it did.  A GckWork. */
static bool
assess(void *arg)
{
	Observation *observation = arg;

	observation->admission = gck_assess(&observation->request, false);
	if (gck_store_keeps_evidence(observation->admission))
		observation->admission->verdict.facts = gck_facts_collect(observation->admission);
	return false;
}

/* The verdict of an observer that did not get as far as a step: it did not compile, say. */
GckAdmission *
gck_observe_failure(const GckRequest *request, const ErrorData *error)
{
	GckAdmission *observer = palloc0(sizeof(GckAdmission));
	GckViolation *violation = gck_violation(
		"rule_error", "",
		psprintf("The version raised SQLSTATE %s.", unpack_sql_state(error->sqlerrcode)));

	observer->request = request;
	observer->mode = GCK_MODE_ASSESS;
	observer->input.version = request->forced;
	observer->input.context = request->context;
	gck_input_start_record(observer);
	violation->rule = "contract";
	violation->cause = error->message;
	gck_verdict_add(observer, GCK_GATE_REFERENCE, violation);
	gck_verdict_finish(observer);
	return observer;
}

/* One version's verdict on a request, with a record that points to the enforced version's. */
static GckAdmission *
observe_with(const GckAdmission *enforced, const GckVersion *version)
{
	Observation *observation = palloc0(sizeof(Observation));
	GckAdmission *observer;
	GckRecord *record;
	ErrorData *error;

	Assert(version->state == GCK_STATE_OBSERVE);
	observation->request = *enforced->request;
	observation->request.forced = version;
	observation->request.any_version = true;
	observation->request.caller = enforced->record.caller;
	error = gck_subtransaction(assess, observation);
	if (error && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	observer = error ? gck_observe_failure(&observation->request, error) : observation->admission;

	record = &observer->record;
	observer->id = gck_uuid_generate(enforced->record.decided_at);
	record->receipt.id = &observer->id;
	record->receipt.operation = enforced->record.receipt.operation;
	record->receipt.version = version->name;
	record->receipt.violations = NULL;
	record->contract_hash = &version->hash;
	record->decided_at = enforced->record.decided_at;
	record->caller = enforced->record.caller;
	record->model = enforced->record.model;
	record->correlation_id = enforced->record.correlation_id;
	record->key = (GckKey){.tenant = enforced->record.key.tenant};
	record->actor = NULL;
	record->repair_of = NULL;
	record->observes = &enforced->id;
	return observer;
}

/* Does nothing the second time, for an approval, or where the enforced version saw no proposal. */
void
gck_observe(GckAdmission *admission)
{
	ListCell *cell;

	if (admission->verdict.observed || unlikely(admission->request->held) ||
		unlikely(admission->record.receipt.gate < GCK_GATE_PARSER))
		return;
	admission->verdict.observed = true;
	foreach(cell, admission->request->operation->versions)
	{
		const GckVersion *version = lfirst(cell);

		if (unlikely(version->state == GCK_STATE_OBSERVE) && version != admission->request->forced)
			admission->verdict.observers =
				lappend(admission->verdict.observers, observe_with(admission, version));
	}
}
