/*
 * verdict.c
 *		From violations and errors to a receipt.
 */
#include "postgres.h"

#include "admit/admission.h"
#include "base/sqlstate.h"
#include "base/text.h"
#include "json/builder.h"

typedef struct Outcome
{
	GckAction action;
	const char *category;
	GckRetry retry;
} Outcome;

static const Outcome outcomes[] = {
	[GCK_GATE_IDEMPOTENCY] = {GCK_ACTION_REJECT, "conflict", GCK_RETRY_NEVER},
	[GCK_GATE_RESPONSE] = {GCK_ACTION_REJECT, "incomplete", GCK_RETRY_REPAIR},
	[GCK_GATE_PARSER] = {GCK_ACTION_REJECT, "syntax_error", GCK_RETRY_REPAIR},
	[GCK_GATE_SCHEMA] = {GCK_ACTION_REJECT, "schema_error", GCK_RETRY_REPAIR},
	[GCK_GATE_REFERENCE] = {GCK_ACTION_REJECT, "invariant_error", GCK_RETRY_INSPECT},
	[GCK_GATE_AUTHORIZATION] = {GCK_ACTION_REJECT, "forbidden", GCK_RETRY_NEVER},
	[GCK_GATE_SEMANTIC] = {GCK_ACTION_REJECT, "invariant_error", GCK_RETRY_INSPECT},
	[GCK_GATE_EVIDENCE] = {GCK_ACTION_REJECT, "invariant_error", GCK_RETRY_INSPECT},
	[GCK_GATE_BUSINESS] = {GCK_ACTION_REJECT, "invariant_error", GCK_RETRY_INSPECT},
	[GCK_GATE_POLICY] = {GCK_ACTION_HOLD, "needs_review", GCK_RETRY_NEVER},
	[GCK_GATE_STATE] = {GCK_ACTION_RELOAD, "conflict", GCK_RETRY_RELOAD},
	[GCK_GATE_EFFECT] = {GCK_ACTION_REJECT, "effect_failed", GCK_RETRY_INSPECT},
	[GCK_GATE_NONE] = {GCK_ACTION_COMMIT, NULL, GCK_RETRY_NONE},
};

static const char *const own_rules[GCK_GATE_NONE] = {
	[GCK_GATE_IDEMPOTENCY] = "idempotency_key",
	[GCK_GATE_RESPONSE] = "response_complete",
	[GCK_GATE_PARSER] = "json_parse",
	[GCK_GATE_SCHEMA] = "schema_conformance",
};

void
gck_verdict_clear(GckAdmission *admission)
{
	admission->record.receipt.gate = GCK_GATE_NONE;
	admission->record.repairable = true;
	admission->violations = NIL;
}

/* Fails a gate.  The earliest gate that has failed decides. */
void
gck_verdict_add(GckAdmission *admission, GckGate gate, GckViolation *violation)
{
	GckRecord *record = &admission->record;

	Assert(gate < GCK_GATE_NONE);
	if (gate > record->receipt.gate)
		return;
	if (gate < record->receipt.gate)
		gck_verdict_clear(admission);
	record->receipt.gate = gate;
	if (admission->step == NULL || !admission->step->repairable)
		record->repairable = false;
	if (violation->rule == NULL)
		violation->rule = own_rules[gate];
	if (list_length(admission->violations) < GCK_MAX_VIOLATIONS)
		admission->violations = lappend(admission->violations, violation);
}

/* It is recorded, but is not one of the key's attempts; except that it does end a hold. */
void
gck_verdict_refuse_key(GckAdmission *admission, const char *code, const char *detail)
{
	gck_verdict_add(admission, GCK_GATE_IDEMPOTENCY, gck_violation(code, "", detail));
	if (admission->request->held == NULL)
		admission->record.seq = admission->record.attempt = 0;
}

/* Errors that are about the server, the transaction or the set-up, and not about the proposal. */
static bool
passes_through(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case MAKE_SQLSTATE('7', '2', '0', '0', '0'): /* snapshot too old */
		case ERRCODE_INTERNAL_ERROR:
			return true;
		default:
			return sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE ||
				   sqlstate == ERRCODE_GATE_UNGATED_WRITE;
	}
}

/*
 * Two of those codes also come of a step's data.  Extensions such as PostGIS report bad input as an
 * internal error, and stored functions refuse a row that is in the wrong state.
 */
bool
gck_verdict_is_about_data(const ErrorData *error)
{
	return !passes_through(error->sqlerrcode) || error->sqlerrcode == ERRCODE_INTERNAL_ERROR ||
		   (error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
			strcmp(error->domain, PG_TEXTDOMAIN("postgres")) != 0);
}

/* The server's own message may quote rows, so only an auditor gets it. */
static GckViolation *
violation_for(const GckAdmission *admission, const ErrorData *error)
{
	bool effect = admission->step->kind == GCK_STEP_EFFECT;
	const char *sqlstate = pstrdup(unpack_sql_state(error->sqlerrcode));
	GckViolation *violation;
	const char *detail;

	if (error->sqlerrcode == ERRCODE_GATE_WOULD_ROUND)
		detail = "A number has more digits than its column keeps.";
	else if (error->constraint_name)
		detail = psprintf("It breaks constraint \"%s\" (SQLSTATE %s).", error->constraint_name,
						  sqlstate);
	else
		detail = psprintf("The %s raised SQLSTATE %s.", effect ? "effect" : "step", sqlstate);
	violation = gck_step_violation(admission, effect ? "effect_failed" : "rule_error", detail);
	violation->cause = gck_text_clip(error->message, strlen(error->message), GCK_MAX_DETAIL);
	return violation;
}

/* Makes a rejection of an error that a step raised, or throws it on. */
void
gck_verdict_absorb(GckAdmission *admission, ErrorData *error)
{
	GckViolation *violation = admission->raised;
	GckGate gate = admission->raised_at;

	if (admission->step == NULL || !gck_verdict_is_about_data(error))
		ReThrowError(error);
	if (admission->rechecking)
		gck_step_serialization_failure(admission);
	if (violation == NULL)
	{
		violation = violation_for(admission, error);
		gate = admission->step->gate;
	}
	admission->step = NULL;
	if (admission->settled)
		return;

	/* No reviewer and no reload can make up for a rule that could not be evaluated. */
	if (outcomes[gate].action != GCK_ACTION_REJECT)
	{
		gck_verdict_clear(admission);
		admission->broken = true;
	}
	gck_verdict_add(admission, gate, violation);
	gck_verdict_lap(admission, gate);
}

/* Counts the time since the last lap towards this gate. */
void
gck_verdict_lap(GckAdmission *admission, GckGate gate)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	INSTR_TIME_ACCUM_DIFF(admission->elapsed[gate], now, admission->lap);
	admission->lap = now;
}

Jsonb *
gck_verdict_violations(const List *violations, bool with_causes)
{
	GckBuilder builder = {0};
	ListCell *cell;

	gck_build_array(&builder, NULL);
	foreach(cell, violations)
	{
		const GckViolation *violation = lfirst(cell);

		gck_build_object(&builder, NULL);
		gck_build_string(&builder, "rule", violation->rule);
		gck_build_string(&builder, "code", violation->code);
		gck_build_string(&builder, "path",
						 gck_text_clip(violation->path, strlen(violation->path), GCK_MAX_PATH));
		gck_build_string(&builder, "detail", violation->detail);
		if (with_causes && violation->cause)
			gck_build_string(&builder, "cause", violation->cause);
		gck_build_end(&builder);
	}
	return gck_build_finish(&builder);
}

static bool
gate_ran(const GckAdmission *admission, GckGate gate)
{
	if (gate == GCK_GATE_IDEMPOTENCY || gate == GCK_GATE_EFFECT)
		return admission->locking;
	return gate != GCK_GATE_RESPONSE || admission->request->placement != NULL;
}

static Jsonb *
build_trace(const GckAdmission *admission)
{
	GckGate failed = admission->record.receipt.gate;
	GckBuilder builder = {0};

	gck_build_array(&builder, NULL);
	for (GckGate gate = 0; gate < GCK_GATE_NONE; gate++)
	{
		bool passed = gate < failed && gate_ran(admission, gate);

		gck_build_object(&builder, NULL);
		gck_build_string(&builder, "gate", gck_gate_names[gate]);
		gck_build_string(&builder, "outcome",
						 gate == failed ? "fail"
						 : passed		? "pass"
										: "not_run");
		gck_build_integer(&builder, "duration_us",
						  gate == failed || passed ? gck_microseconds(admission->elapsed[gate])
												   : 0);
		gck_build_end(&builder);
	}
	return gck_build_finish(&builder);
}

static Outcome
outcome_of(const GckAdmission *admission)
{
	const GckReceipt *receipt = &admission->record.receipt;

	if (admission->broken)
		return outcomes[GCK_GATE_BUSINESS];
	if (receipt->gate != GCK_GATE_RESPONSE)
		return outcomes[receipt->gate];
	if (strcmp(receipt->code, GCK_DUPLICATE_CALL) == 0)
		return outcomes[GCK_GATE_IDEMPOTENCY];
	if (strcmp(receipt->code, GCK_REFUSED) == 0 || strcmp(receipt->code, GCK_FILTERED) == 0)
		return (Outcome){GCK_ACTION_REJECT, "refusal", GCK_RETRY_NEVER};
	return outcomes[GCK_GATE_RESPONSE];
}

/* Fills in the rest of the receipt. */
void
gck_verdict_finish(GckAdmission *admission)
{
	GckRecord *record = &admission->record;
	GckReceipt *receipt = &record->receipt;
	instr_time validating = admission->elapsed[GCK_GATE_PARSER];
	Outcome outcome;

	if (gck_failed(admission))
	{
		const GckViolation *first = linitial(admission->violations);

		receipt->rule = first->rule;
		receipt->code = first->code;
		receipt->violations = gck_verdict_violations(admission->violations, false);
		receipt->result = NULL;
	}
	if (receipt->gate <= GCK_GATE_SCHEMA)
		receipt->proposal = NULL;
	outcome = outcome_of(admission);
	receipt->action = outcome.action;
	receipt->category = outcome.category;
	receipt->retry = outcome.retry;
	record->repairable = record->repairable && outcome.retry == GCK_RETRY_INSPECT;

	INSTR_TIME_ADD(validating, admission->elapsed[GCK_GATE_SCHEMA]);
	record->validate_us = gck_microseconds(validating);
	record->effect_us = gck_microseconds(admission->elapsed[GCK_GATE_EFFECT]);
	if (admission->tracing)
		receipt->trace = build_trace(admission);
}
