/*
 * review.c
 *		Ending holds: approval, denial and expiry.
 *
 * Each of them first locks the hold's row, so a hold has one outcome.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/timestamp.h"

#include "admit/admission.h"
#include "admit/review.h"
#include "base/arguments.h"
#include "catalog/privilege.h"
#include "stats/counters.h"

pg_noreturn static void
no_such_hold(const pg_uuid_t *id)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("receipt %s is not a hold", gck_uuid_text(id)),
			errhint("The view gate_holds lists what waits for a reviewer."));
}

/* Names are typed by people, so neither letter case nor outer spaces make another person. */
static char *
fold_name(const char *name)
{
	char *trimmed = TextDatumGetCString(DirectFunctionCall1(btrim1, CStringGetTextDatum(name)));

	return str_tolower(trimmed, strlen(trimmed), DEFAULT_COLLATION_OID);
}

/* The same in every transaction, since a replay may see it before it is committed. */
static pg_uuid_t
expiry_id(const GckRecord *held)
{
	pg_uuid_t id = gck_uuid_generate(held->expires_at);

	memcpy(id.data + UUID_LEN / 2, held->receipt.id->data + UUID_LEN / 2, UUID_LEN / 2);
	id.data[UUID_LEN - 1] ^= 1;
	return id;
}

/* The receipt of a hold that ends without being judged again. */
static GckRecord *
reject(const GckRecord *held, const char *code, const char *detail, const char *reviewer,
	   const char *note)
{
	GckRecord *record = palloc(sizeof(GckRecord));
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));
	GckViolation *violation = gck_violation(code, "", detail);

	*record = *held;
	record->decided_at = GetCurrentTimestamp();
	*id = reviewer ? gck_uuid_generate(record->decided_at) : expiry_id(held);
	violation->rule = held->receipt.rule;
	record->receipt.id = id;
	record->receipt.action = GCK_ACTION_REJECT;
	record->receipt.code = code;
	record->receipt.violations = gck_verdict_violations(list_make1(violation), false);
	record->caller = GetUserNameFromId(GetUserId(), false);
	record->reviewer = reviewer;
	record->seq = held->seq > 0 ? held->seq + 1 : 0;
	record->expires_at = 0;

	gck_record_insert(record);
	gck_hold_end(held, id, note);
	gck_stats_count(record, reviewer ? GCK_KIND_DENIAL : GCK_KIND_EXPIRY);
	return record;
}

static GckRecord *
expire(const GckRecord *held)
{
	return reject(held, GCK_HOLD_EXPIRED, "No reviewer approved it in time.", NULL, NULL);
}

static GckRecord *
outcome_of(const GckRecord *held, const GckHold *hold)
{
	GckRecord *outcome = hold && hold->outcome ? gck_record_find(hold->outcome) : NULL;

	if (outcome == NULL)
		no_such_hold(held->receipt.id);
	return outcome;
}

GckRecord *
gck_review_expire(GckRecord *held)
{
	const GckHold *hold = gck_hold_lock(held);

	return hold && hold->outcome == NULL ? expire(held) : outcome_of(held, hold);
}

static GckReceipt *
approve_hold(const GckOperation *operation, const GckRecord *held, const GckHold *hold,
			 const char *reviewer, const char *note)
{
	GckRequest request = {
		.operation = gck_operation_get(operation->name),
		.context = hold->context,
		.document = hold->given,
		.version = held->receipt.version,
		.caller = hold->caller,
		.repair_of = held->repair_of,
		.model = held->model,
		.correlation_id = held->correlation_id,
		.held = held,
		.hold = hold,
		.reviewer = reviewer,
	};
	GckReceipt *receipt = gck_admit(&request);

	gck_hold_end(held, receipt->id, note);
	return receipt;
}

GckReceipt *
gck_review(const pg_uuid_t *id, bool approve, const char *reviewer, const char *note)
{
	const GckOperation *operation;
	const GckRecord *held;
	const GckHold *hold;

	PreventCommandIfReadOnly("a review");
	held = gck_record_find(id);
	operation = held ? gck_operation_find(held->receipt.operation) : NULL;
	if (operation == NULL)
		no_such_hold(id);
	gck_privilege_require_reviewer(operation, held->key.tenant, reviewer);
	gck_check_name("reviewer", fold_name(reviewer), GCK_MAX_KEY);

	hold = gck_hold_lock(held);
	if (hold && strcmp(fold_name(reviewer), fold_name(hold->proposer)) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot review one's own proposal"),
				errhint("Someone other than the proposal's actor must review it."));
	if (hold == NULL || hold->outcome)
		return gck_key_replay(outcome_of(held, hold));
	if (held->expires_at <= GetCurrentTimestamp())
		return &expire(held)->receipt;
	if (!approve)
		return &reject(held, "denied", "A reviewer denied it.", reviewer, note)->receipt;
	return approve_hold(operation, held, hold, reviewer, note);
}
