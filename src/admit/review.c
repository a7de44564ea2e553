/*
 * review.c
 *		gate_approve and gate_deny, and what a reviewer may ask before deciding.
 *
 * Whoever would vote on a hold or end it first locks its row, so a hold has one outcome.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "admit/approval.h"
#include "admit/key.h"
#include "base/arguments.h"
#include "base/settings.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "ledger/ending.h"
#include "ledger/tenant.h"
#include "json/parse.h"

/* Raises if the reviewer is the proposer, who may be NULL. */
void
gck_approval_require_another(const char *reviewer, const char *proposer)
{
	if (proposer && strcmp(gck_approval_fold_name(reviewer), gck_approval_fold_name(proposer)) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot review one's own proposal"),
				errhint("Someone other than the proposal's actor must review it."));
}

/*
 * Starts a request with the record that the first argument names.  Its operation may have no
 * version.
 */
static GckRequest
find_held(FunctionCallInfo fcinfo)
{
	const pg_uuid_t *id = DatumGetUUIDP(gck_required_argument(fcinfo, 0));
	GckRequest request = {.held = gck_record_find(id)};

	request.operation = request.held ? gck_operation_find(request.held->receipt.operation) : NULL;
	if (request.operation == NULL)
		gck_ending_no_such_hold(id);
	gck_privilege_require(request.operation, GCK_PRIVILEGE_REVIEW, request.held->key.tenant);
	return request;
}

/*
 * Takes the first three arguments of gate_approve or gate_deny, and locks the hold.  Returns its
 * outcome if it has ended, or is past its time and ends now; NULL if it is the reviewer's to
 * decide.
 */
static GckReceipt *
begin_review(FunctionCallInfo fcinfo, GckRequest *request)
{
	PreventCommandIfReadOnly("a review");
	*request = find_held(fcinfo);
	request->reviewer = gck_required_text(fcinfo, 1);
	request->note = gck_optional_text(fcinfo, 2);
	gck_privilege_require_reviewer(request->operation, request->held->key.tenant,
								   request->reviewer);
	gck_check_name("reviewer", gck_approval_fold_name(request->reviewer), GCK_MAX_KEY);

	request->hold = gck_hold_lock(request->held);
	if (request->hold)
		gck_approval_require_another(request->reviewer, request->hold->proposer);
	if (request->hold == NULL || request->hold->outcome)
		return gck_key_replay(gck_ending_of(request->held, request->hold));
	if (request->held->expires_at <= GetCurrentTimestamp())
		return &gck_ending_expire(request->held)->receipt;
	return NULL;
}

/* Completes the request with what was held, or with an amendment if there is one that differs. */
static void
propose(GckRequest *request, const char *amendment)
{
	const GckHold *hold = request->hold;
	GckViolation *ignored;
	const Jsonb *parsed =
		amendment ? gck_json_parse_proposal(amendment, (int) strlen(amendment), &ignored) : NULL;

	Assert(hold->outcome == NULL);
	request->operation = gck_operation_get(request->operation->name);
	request->context = hold->context;
	request->any_version = true;
	request->caller = hold->caller;
	request->repair_of = request->held->repair_of;
	request->model = request->held->model;
	request->correlation_id = request->held->correlation_id;
	request->amended =
		amendment && !(parsed && gck_json_equal(gck_json_root(parsed), gck_json_root(hold->given)));
	if (request->amended)
	{
		request->text = amendment;
		request->length = (int) strlen(amendment);
	}
	else
		request->document = hold->given;
}

/* The "list_requests" of an approval. */
static List *
list_approval(void *request)
{
	return list_make1(request);
}

/* Judges a waiting hold again, and then ends it or notes the vote. */
static GckReceipt *
approve(GckRequest *request)
{
	GckBatch batch = {GCK_MODE_ADMIT, gck_trace, .list_requests = list_approval, .arg = request};
	GckAdmission *admission = linitial(gck_pipeline_run(&batch));
	GckReceipt *receipt = gck_admission_receipt(admission);
	const GckReview *review = &admission->verdict.review;

	if (gck_approval_ends_hold(admission))
	{
		if (request->amended)
			gck_hold_keep_evidence(request->held);
		gck_hold_end(request->held, receipt->id, request->note,
					 receipt->action == GCK_ACTION_COMMIT ? review->hold.votes : NULL);
	}
	else if (review->only_votes)
	{
		gck_hold_set_votes(request->held, review->hold.votes, review->hold.approvals_needed);
		*receipt = request->held->receipt;
		receipt->proposal = request->hold->proposal;
		receipt->replayed =
			request->hold->votes &&
			gck_json_equal(gck_json_root(request->hold->votes), gck_json_root(review->hold.votes));
	}
	return receipt;
}

/* gate_approve(receipt, reviewer, note, proposal) */
GCK_ROUTED_FUNCTION(gatecheck_approve, GCK_ROUTE_ID)
{
	GckRequest request;
	GckReceipt *outcome = begin_review(fcinfo, &request);

	if (outcome)
		return gck_receipt_result(fcinfo, outcome);
	propose(&request, gck_optional_text(fcinfo, 3));
	return gck_receipt_result(fcinfo, approve(&request));
}

/* gate_deny(receipt, reviewer, note, reason) */
GCK_ROUTED_FUNCTION(gatecheck_deny, GCK_ROUTE_ID)
{
	GckRequest request;
	GckReceipt *outcome = begin_review(fcinfo, &request);
	const char *reason = gck_optional_text(fcinfo, 3);

	if (outcome)
		return gck_receipt_result(fcinfo, outcome);
	if (reason && reason[0] == '\0')
		reason = NULL;
	if (reason)
		gck_check_name("reason", reason, GCK_MAX_DETAIL);
	return gck_receipt_result(
		fcinfo, &gck_ending_deny(request.held, request.reviewer, request.note, reason)->receipt);
}

/*
 * gate_dry_approve(receipt, proposal): what the approval of a reviewer who has not voted would come
 * to.
 */
GCK_ROUTED_FUNCTION(gatecheck_dry_approve, GCK_ROUTE_ID)
{
	GckRequest request = find_held(fcinfo);
	GckReceipt *receipt;

	request.hold = gck_hold_read(request.held);
	if (request.hold == NULL || request.hold->outcome)
		return gck_receipt_result(fcinfo,
								  gck_key_replay(gck_ending_of(request.held, request.hold)));
	if (request.held->expires_at <= GetCurrentTimestamp())
		receipt = &gck_ending_expiry(request.held)->receipt;
	else
	{
		propose(&request, gck_optional_text(fcinfo, 1));
		receipt = gck_admission_receipt(gck_assess(&request, true));
	}
	/* Nothing is stored that an id could name. */
	receipt->id = NULL;
	return gck_receipt_result(fcinfo, receipt);
}

/* gate_reviewer(receipt) */
GCK_ROUTED_FUNCTION(gatecheck_reviewer, GCK_ROUTE_ID)
{
	GckRequest request = find_held(fcinfo);

	PG_RETURN_TEXT_P(
		cstring_to_text(gck_privilege_reviewer(request.operation, request.held->key.tenant)));
}

/*
 * gate_hold_history(receipt): the rows of gate_history for the hold's task or key, oldest first, of
 * the operations that the current user may review or audit.
 */
GCK_ROUTED_FUNCTION(gatecheck_hold_history, GCK_ROUTE_ID)
{
	const GckRecord *held = find_held(fcinfo).held;
	const GckKey *key = &held->key;
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *rows;
	ListCell *cell;

	if (held->expires_at == 0)
		gck_ending_no_such_hold(held->receipt.id);
	InitMaterializedSRF(fcinfo, 0);
	rows = gck_private_select(
		"SELECT id, decided_at, operation, nullif(tenant::text, ''), actor, task, key, action, code, targets::jsonb, result "
		"FROM gatecheck.receipt WHERE tenant = $1 AND (task = $2 OR key = $3) AND caller IS NOT NULL ORDER BY id",
		GCK_VALUES(gck_tenant_value(key->tenant), gck_text_value(key->task),
				   gck_text_value(key->key)));
	foreach(cell, rows)
	{
		const GckValue *row = lfirst(cell);
		const GckOperation *operation = gck_operation_find(gck_value_text(row[2]));
		Datum values[11];
		bool nulls[lengthof(values)];

		Assert(result->setDesc->natts == lengthof(values));
		if (operation == NULL ||
			!(gck_privilege_held(operation, GCK_PRIVILEGE_REVIEW, key->tenant) ||
			  gck_privilege_held(operation, GCK_PRIVILEGE_AUDIT, key->tenant)))
			continue;
		for (size_t i = 0; i < lengthof(values); i++)
		{
			values[i] = row[i].datum;
			nulls[i] = row[i].isnull;
		}
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
