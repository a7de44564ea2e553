/*
 * review.c
 *		Approving and denying holds.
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

#include "admit/key.h"
#include "admit/review.h"
#include "base/arguments.h"
#include "catalog/privilege.h"
#include "ledger/ending.h"

/* Names are typed by people, so neither letter case nor outer spaces make another person. */
static char *
fold_name(const char *name)
{
	char *trimmed = TextDatumGetCString(DirectFunctionCall1(btrim1, CStringGetTextDatum(name)));

	return str_tolower(trimmed, strlen(trimmed), DEFAULT_COLLATION_OID);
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
		gck_ending_no_such_hold(id);
	gck_privilege_require_reviewer(operation, held->key.tenant, reviewer);
	gck_check_name("reviewer", fold_name(reviewer), GCK_MAX_KEY);

	hold = gck_hold_lock(held);
	if (hold && strcmp(fold_name(reviewer), fold_name(hold->proposer)) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot review one's own proposal"),
				errhint("Someone other than the proposal's actor must review it."));
	if (hold == NULL || hold->outcome)
		return gck_key_replay(gck_ending_of(held, hold));
	if (held->expires_at <= GetCurrentTimestamp())
		return &gck_ending_expire(held)->receipt;
	if (!approve)
		return &gck_ending_reject(held, "denied", "A reviewer denied it.", reviewer, note)->receipt;
	return approve_hold(operation, held, hold, reviewer, note);
}
