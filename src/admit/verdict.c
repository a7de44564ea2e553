/*
 * verdict.c
 *		From violations and errors to a receipt.
 */
#include "postgres.h"

#include "admit/step.h"
#include "admit/verdict.h"
#include "base/sqlstate.h"
#include "base/text.h"
#include "ledger/violations.h"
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

/* Forgets the failed gate and its violations. */
void
gck_verdict_clear(GckAdmission *admission)
{
	admission->record.receipt.gate = GCK_GATE_NONE;
	admission->record.repairable = true;
	admission->verdict.violations = NIL;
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
	if (admission->running.step == NULL || !admission->running.step->repairable)
		record->repairable = false;
	if (violation->rule == NULL)
		violation->rule = own_rules[gate];
	if (list_length(admission->verdict.violations) < GCK_MAX_VIOLATIONS)
		admission->verdict.violations = lappend(admission->verdict.violations, violation);
}

/* It is recorded, but is not one of the key's attempts; except that it does end a hold. */
void
gck_verdict_refuse_key(GckAdmission *admission, const char *code, const char *detail)
{
	gck_verdict_add(admission, GCK_GATE_IDEMPOTENCY, gck_violation(code, "", detail));
	if (admission->request->held == NULL)
		admission->record.seq = admission->record.attempt = 0;
}

/* The server's own internal errors, that come of DDL beside a running statement. */
static bool
lost_race_with_ddl(const ErrorData *error)
{
	static const char *const beginnings[] = {"cache lookup failed", "could not open relation",
											 "tuple concurrently"};

	for (size_t i = 0; i < lengthof(beginnings); i++)
	{
		if (strncmp(error->message, beginnings[i], strlen(beginnings[i])) == 0)
			return true;
	}
	return false;
}

/*
 * Would a step raise this again on the same proposal and rows, once the set-up is in order?  Only
 * such an error may become a verdict, since a verdict uses up the key.
 */
bool
gck_verdict_is_about_data(const ErrorData *error)
{
	int sqlstate = error->sqlerrcode;

	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		/* The server, the connection or the transaction. */
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INVALID_TRANSACTION_INITIATION:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_INVALID_TRANSACTION_TERMINATION:
		case ERRCODE_SAVEPOINT_EXCEPTION:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case MAKE_SQLSTATE('7', '2', '0', '0', '0'): /* snapshot too old */
		/* Code or objects that are missing or wrong. */
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INVALID_SQL_STATEMENT_NAME:
		case ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION:
		case ERRCODE_DEPENDENT_PRIVILEGE_DESCRIPTORS_STILL_EXIST:
		case ERRCODE_SQL_ROUTINE_EXCEPTION:
		case ERRCODE_INVALID_CURSOR_NAME:
		case ERRCODE_INVALID_CATALOG_NAME:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_CONFIG_FILE_ERROR:
		case ERRCODE_FDW_ERROR:
			return false;
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
			/* Types such as tsquery and ltree refuse a value so.  Bad SQL has a position. */
			return sqlstate == ERRCODE_SYNTAX_ERROR && error->internalpos == 0 &&
				   error->cursorpos == 0 && strcmp(error->domain, PG_TEXTDOMAIN("postgres")) == 0;
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
			/* A stored function's own RAISE refuses a row that is in the wrong state. */
			return sqlstate == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE && error->funcname &&
				   strcmp(error->funcname, "exec_stmt_raise") == 0;
		case ERRCODE_INTERNAL_ERROR:
			/* Extensions such as PostGIS report bad input so. */
			return sqlstate == ERRCODE_INTERNAL_ERROR && !lost_race_with_ddl(error);
		default:
			return sqlstate != ERRCODE_GATE_UNGATED_WRITE &&
				   sqlstate != ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED;
	}
}

/* The server's own message may quote rows, so only an auditor gets it. */
static GckViolation *
violation_for(const GckAdmission *admission, const ErrorData *error)
{
	bool effect = admission->running.step->kind == GCK_STEP_EFFECT;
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

/* Fails a gate for a step that could not be evaluated, which no reviewer or reload makes up for. */
void
gck_verdict_add_error(GckAdmission *admission, GckGate gate, GckViolation *violation)
{
	admission->running.step = NULL;
	if (outcomes[gate].action != GCK_ACTION_REJECT)
	{
		gck_verdict_clear(admission);
		admission->verdict.broken = true;
	}
	gck_verdict_add(admission, gate, violation);
	gck_verdict_lap(admission, gate);
}

/* An internal error may be a bug, so the operator hears of it.  Its message could quote a row. */
static void
log_internal_error(const GckAdmission *admission, const ErrorData *error)
{
	ereport(LOG, errcode(ERRCODE_INTERNAL_ERROR),
			errmsg("step \"%s\" of operation \"%s\" raised an internal error",
				   admission->running.step->title, admission->contract->operation),
			errdetail("It came from %s:%d.  The evidence of receipt %s has its message.",
					  error->filename ? error->filename : "?", error->lineno,
					  gck_uuid_text(&admission->id)),
			errhidestmt(true), errhidecontext(true));
}

/*
 * Rows and turns are taken in one order, but a foreign key's check or a trigger can wait outside
 * it. Rolling the batch back has ended such a deadlock, if the transaction holds nothing else.
 */
bool
gck_verdict_outlives_deadlock(GckTurns *turns, const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED && turns->deadlocks-- > 0;
}

/* Makes a rejection of an error that a step raised, or starts over, or throws the error on. */
GckProgress
gck_verdict_absorb(GckAdmission *admission, ErrorData *error)
{
	const GckStep *step = admission->running.step;

	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	if (admission->locks.missed || (step == NULL && gck_record_lost_key(error)) ||
		gck_verdict_outlives_deadlock(admission->turns, error))
		return GCK_START_OVER;
	if (step == NULL || !gck_verdict_is_about_data(error))
		ReThrowError(error);
	if (error->sqlerrcode == ERRCODE_INTERNAL_ERROR)
		log_internal_error(admission, error);
	switch (admission->running.on_error)
	{
		case GCK_ERROR_REJECTS:
			/* The model can mend a spelling, in whichever step it came to light. */
			if (error->sqlerrcode == ERRCODE_GATE_MISSPELLED)
				gck_verdict_add_error(
					admission, GCK_GATE_SCHEMA,
					gck_step_violation(admission, "type", pstrdup(error->message)));
			else
				gck_verdict_add_error(admission, step->gate, violation_for(admission, error));
			break;
		case GCK_ERROR_KEEPS_VERDICT:
			break;
		case GCK_ERROR_IS_EARLY:
			admission->turns->lazy = true;
			return GCK_START_OVER;
		case GCK_ERROR_IS_CONFLICT:
			gck_step_serialization_failure(admission);
	}
	admission->running = (GckRunning){0};
	return GCK_PROCEED;
}

/* Counts the time since the last lap towards this gate. */
void
gck_verdict_lap(GckAdmission *admission, GckGate gate)
{
	double now = gck_seconds();

	admission->verdict.elapsed[gate] += now - admission->verdict.lap;
	admission->verdict.lap = now;
}

/* Is it a gate that an admission of this kind goes through? */
static bool
gate_ran(const GckAdmission *admission, GckGate gate)
{
	if (gate == GCK_GATE_IDEMPOTENCY || gate == GCK_GATE_EFFECT)
		return gck_takes_locks(admission);
	return gate != GCK_GATE_RESPONSE || admission->request->placement != NULL;
}

/* The outcome and duration of each gate, as a JSON array. */
static Jsonb *
build_trace(const GckAdmission *admission)
{
	GckGate failed = admission->record.receipt.gate;
	GckBuilder builder = {0};

	gck_build_array(&builder, NULL);
	for (GckGate gate = 0; gate < GCK_GATE_NONE; gate++)
	{
		bool passed = gate < gck_admission_reached(admission) && gate_ran(admission, gate);

		gck_build_object(&builder, NULL);
		gck_build_string(&builder, "gate", gck_gate_names[gate]);
		gck_build_string(&builder, "outcome",
						 gate == failed ? "fail"
						 : passed		? "pass"
										: "not_run");
		gck_build_integer(
			&builder, "duration_us",
			gate == failed || passed ? gck_microseconds(admission->verdict.elapsed[gate]) : 0);
		gck_build_end(&builder);
	}
	return gck_build_finish(&builder);
}

/* The action, category and advice on retrying that follow from the gate that failed. */
static Outcome
outcome_of(const GckAdmission *admission)
{
	const GckReceipt *receipt = &admission->record.receipt;

	if (admission->verdict.broken)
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
	const double *elapsed = admission->verdict.elapsed;
	Outcome outcome;

	if (gck_failed(admission))
	{
		const GckViolation *first = linitial(admission->verdict.violations);

		receipt->rule = first->rule;
		receipt->code = first->code;
		receipt->violations = gck_violations_json(admission->verdict.violations, false);
		receipt->result = NULL;
	}
	if (receipt->gate <= GCK_GATE_SCHEMA)
		receipt->proposal = NULL;
	outcome = outcome_of(admission);
	receipt->action = outcome.action;
	receipt->category = outcome.category;
	receipt->retry = outcome.retry;
	record->repairable = record->repairable && outcome.retry == GCK_RETRY_INSPECT;

	record->validate_us = gck_microseconds(elapsed[GCK_GATE_PARSER] + elapsed[GCK_GATE_SCHEMA]);
	record->effect_us = gck_microseconds(elapsed[GCK_GATE_EFFECT]);
	if (admission->verdict.tracing)
		receipt->trace = build_trace(admission);
}
