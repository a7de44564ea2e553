/*
 * problem.c
 *		What the model is told of a receipt: gate_problem and gate_reply.
 *
 * A problem (RFC 9457) says what failed and what to do next.  It never has the receipt's proposal,
 * result, labels or trace, nor a detail that may tell of live rows to a model that has nothing to
 * mend.  A reply is the problem, if there is one, and adds the results of what took effect, and the
 * proposal if a reviewer changed it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/builtins.h"

#include "admit/problem.h"
#include "citus/citus.h"
#include "ledger/record.h"
#include "json/convert.h"
#include "json/document.h"

typedef struct ProblemType
{
	const char *category;
	int status;
	const char *title;
} ProblemType;

static const ProblemType types[] = {
	{"syntax_error", 400, "The proposal is not one unambiguous JSON value"},
	{"schema_error", 422, "The proposal does not fit the schema"},
	{"incomplete", 422, "The response holds no complete proposal"},
	{"refusal", 422, "The response was refused or filtered"},
	{"invariant_error", 422, "The proposal breaks a rule"},
	{"effect_failed", 422, "The proposal could not be carried out"},
	{"forbidden", 403, "The action is not allowed"},
	{"needs_review", 403, "The proposal needs a person's approval"},
	{"conflict", 409, "The proposal conflicts with an earlier one or with the current state"},
};

static const char *const advice[] = {
	[GCK_RETRY_NEVER] = "Do not send it again.",
	[GCK_RETRY_REPAIR] = "Mend each violation, and send the whole proposal again.",
	[GCK_RETRY_INSPECT] =
		"Do not adjust values to get past the rule: check the request, or ask a person.",
	[GCK_RETRY_RELOAD] = "Read the current state again, and decide anew from it.",
};

/* A verdict that its category and retry would describe badly. */
typedef struct Wording
{
	GckGate gate;
	const char *code;
	const char *title; /* NULL for the category's */
	const char *detail;
} Wording;

static const Wording wordings[] = {
	{GCK_GATE_RESPONSE, GCK_ROLLED_BACK, NULL,
	 "It had no effect. Send it again unchanged, together with the other calls."},
	{GCK_GATE_RESPONSE, GCK_DUPLICATE_CALL, NULL,
	 "It had no effect, since it repeats an earlier call of the same response. See the answer to that one."},
	{GCK_GATE_POLICY, "denied", "A person refused the proposal",
	 "It had no effect, because a person refused it. Do not send it again."},
	{GCK_GATE_POLICY, GCK_HOLD_EXPIRED, "No person approved the proposal in time",
	 "It had no effect, and no longer waits for approval. Do not send it again."},
};

static const Wording waiting = {
	.detail = "It waits for a person's approval, and may yet take effect. Do not send it again."};
static const Wording not_queued = {
	.detail = "It had no effect. It needs a person's approval, and has not been sent for that."};
static const Wording earlier_waiting = {
	.title = "An earlier call for this waits for a person's approval",
	.detail =
		"This call changed nothing. The earlier one may yet take effect. Do not send it again."};
static const Wording earlier_done = {
	.title = "This was done already",
	.detail =
		"An earlier call took effect, and this one changed nothing more. Do not send it again."};
static const Wording key_done = {
	.title = "This request was carried out already, by a different call",
	.detail =
		"An earlier call took effect, and this one changed nothing more. Do not send it again."};
static const Wording earlier_unknown = {
	.detail = "This call changed nothing, but an earlier one may have. Do not send it again."};

/* The type of a receipt on which a gate failed.  Raises if the receipt was put together by hand. */
static const ProblemType *
type_of(const GckReceipt *receipt)
{
	for (size_t i = 0; i < lengthof(types); i++)
		if (receipt->category && receipt->retry != GCK_RETRY_NONE &&
			strcmp(types[i].category, receipt->category) == 0)
			return &types[i];
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("receipt has no known category and retry"),
			errhint("Pass a receipt as it was returned."));
}

/* The stored record, where the receipt alone does not say enough; otherwise NULL. */
static const GckRecord *
record_of(const GckReceipt *receipt)
{
	if (receipt->id && (receipt->retry == GCK_RETRY_INSPECT || receipt->action == GCK_ACTION_HOLD ||
						receipt->gate == GCK_GATE_NONE))
		return gck_record_find(receipt->id);
	return NULL;
}

/* Did a reviewer's refusal end this hold?  A rule's own code may be "denied" too. */
static bool
is_denial(const GckReceipt *receipt)
{
	return receipt->action == GCK_ACTION_REJECT && receipt->gate == GCK_GATE_POLICY &&
		   receipt->code && strcmp(receipt->code, "denied") == 0;
}

/* Was the call refused for its task's sake, before anyone looked whether its target was done? */
static bool
is_task_spent(const GckReceipt *receipt)
{
	GckJson violations = receipt->violations ? gck_json_root(receipt->violations) : GCK_JSON_NONE;
	const char *detail =
		violations.kind == GCK_JSON_ARRAY && gck_json_count(violations) > 0
			? gck_json_to_cstring(gck_json_get(gck_json_child(violations, 0), "detail"))
			: NULL;

	return detail && strcmp(detail, GCK_TASK_SPENT) == 0;
}

/* The action of the receipt that stood in this one's way; NULL if none is named. */
static const char *
earlier_action(const GckReceipt *receipt)
{
	return receipt->earlier
			   ? gck_json_to_cstring(gck_json_get(gck_json_root(receipt->earlier), "action"))
			   : NULL;
}

/* Says what became of the call, and what to do next. */
static Wording
wording_of(const GckReceipt *receipt, const GckRecord *record)
{
	const char *earlier = earlier_action(receipt);
	const char *code = receipt->code ? receipt->code : "";
	bool same_target = strcmp(code, GCK_ALREADY_DONE) == 0;
	bool repairable = record && record->repairable;

	/* A dry run, an atomic response and an attached row are answered without a reviewer. */
	if (receipt->action == GCK_ACTION_HOLD)
		return receipt->id && (record == NULL || record->expires_at != 0) ? waiting : not_queued;
	if (earlier && strcmp(earlier, gck_action_names[GCK_ACTION_HOLD]) == 0)
		return earlier_waiting;
	if (earlier && strcmp(earlier, gck_action_names[GCK_ACTION_COMMIT]) == 0)
		return same_target ? earlier_done : key_done;
	if (!earlier && receipt->gate == GCK_GATE_IDEMPOTENCY &&
		(same_target || strcmp(code, "key_reused") == 0 || is_task_spent(receipt)))
		return earlier_unknown;
	for (size_t i = 0; i < lengthof(wordings); i++)
		if (wordings[i].gate == receipt->gate && strcmp(wordings[i].code, code) == 0)
			return wordings[i];
	return (Wording){.detail = psprintf("It had no effect. %s",
										advice[repairable ? GCK_RETRY_REPAIR : receipt->retry])};
}

/* May the model read this violation's detail? */
static bool
shows_detail(const GckReceipt *receipt, GckJson violation, bool repairable)
{
	bool disclosed = gck_json_get(violation, "disclose").kind == GCK_JSON_TRUE;

	switch (receipt->gate)
	{
		case GCK_GATE_RESPONSE:
			/* A provider's error is addressed to the application, and may name its account. */
			return !gck_receipt_has_response_code(receipt, GCK_PROVIDER_ERROR);
		case GCK_GATE_AUTHORIZATION:
			return false;
		case GCK_GATE_POLICY:
			return disclosed || is_denial(receipt);
		case GCK_GATE_BUSINESS:
			return disclosed || repairable;
		default:
			return true;
	}
}

/* The violations, with what the model may see of each. */
static GckDoc *
list_violations(const GckReceipt *receipt, bool repairable)
{
	static const char *const members[] = {"rule", "code", "path", "detail"};
	GckJson violations = receipt->violations ? gck_json_root(receipt->violations) : GCK_JSON_NONE;
	GckDoc *list = gck_doc_array();

	for (uint32 i = 0; violations.kind == GCK_JSON_ARRAY && i < gck_json_count(violations); i++)
	{
		GckJson violation = gck_json_child(violations, i);
		size_t shown = lengthof(members) - (shows_detail(receipt, violation, repairable) ? 0 : 1);
		GckDoc *item = gck_doc_append(list, gck_doc_object());

		for (size_t j = 0; j < shown; j++)
			gck_doc_put_string(item, members[j],
							   gck_json_to_cstring(gck_json_get(violation, members[j])));
	}
	return list;
}

/* Adds "detail", and marks a replay as one. */
static void
put_detail(GckDoc *answer, const GckReceipt *receipt, const char *detail)
{
	gck_doc_put_string(
		answer, "detail",
		psprintf("%s%s", receipt->replayed ? "This is the answer to an earlier, equal call. " : "",
				 detail));
	if (receipt->replayed)
		gck_doc_put(answer, "replayed", gck_doc_boolean(true));
}

/* The Problem Details of a receipt on which a gate failed. */
static GckDoc *
describe_problem(const GckReceipt *receipt, const GckRecord *record)
{
	const ProblemType *type = type_of(receipt);
	bool repairable = record && record->repairable;
	Wording wording = wording_of(receipt, record);
	GckDoc *problem = gck_doc_object();

	Assert(receipt->gate != GCK_GATE_NONE);
	gck_doc_put_string(problem, "type", psprintf(GCK_PROBLEM_TYPE_PREFIX "%s", type->category));
	gck_doc_put_string(problem, "title", wording.title ? wording.title : type->title);
	gck_doc_put(problem, "status", gck_doc_integer(type->status));
	put_detail(problem, receipt, wording.detail);
	if (receipt->id)
		gck_doc_put_string(problem, "instance",
						   psprintf("urn:uuid:%s", gck_uuid_text(receipt->id)));
	gck_doc_put_string(problem, "action", gck_action_names[receipt->action]);
	gck_doc_put_string(problem, "gate", gck_gate_names[receipt->gate]);
	gck_doc_put_string(problem, "rule", receipt->rule);
	gck_doc_put_string(problem, "code", receipt->code);
	gck_doc_put_string(problem, "category", receipt->category);
	gck_doc_put_string(problem, "retry", gck_retry_names[receipt->retry]);
	gck_doc_put(problem, "violations", list_violations(receipt, repairable));
	return problem;
}

/* The same as text, or NULL for a commit. */
char *
gck_problem_text(const GckReceipt *receipt, const GckRecord *record)
{
	return receipt->gate == GCK_GATE_NONE
			   ? NULL
			   : gck_doc_text(describe_problem(receipt, record ? record : record_of(receipt)));
}

/* Adds a member, unless there is no value. */
static void
put_jsonb(GckDoc *object, const char *key, Jsonb *value)
{
	const char *text = value ? JsonbToCString(NULL, &value->root, (int) VARSIZE(value)) : NULL;

	if (text != NULL)
		gck_doc_put(object, key, gck_doc_parse(text, (int) strlen(text)));
}

/* What to send to the model for any receipt. */
static char *
reply_text(const GckReceipt *receipt)
{
	const GckRecord *record = record_of(receipt);
	GckDoc *reply;

	if (receipt->gate != GCK_GATE_NONE)
	{
		reply = describe_problem(receipt, record);
		put_jsonb(reply, "earlier", receipt->earlier);
		return gck_doc_text(reply);
	}
	reply = gck_doc_object();
	gck_doc_put_string(reply, "action", gck_action_names[receipt->action]);
	put_detail(reply, receipt,
			   receipt->id == NULL ? "It would pass. This was a dry run, so it had no effect."
			   : receipt->replayed ? "It was done already, and was not done again."
								   : "It was done.");
	if (record && record->amended)
		put_jsonb(reply, "as_amended_by_reviewer", receipt->proposal);
	put_jsonb(reply, "result", receipt->result);
	return gck_doc_text(reply);
}

/* A column of a receipt, or NULL.  A boolean comes as a pointer that is not NULL if it is true. */
static void *
field(HeapTupleHeader row, const char *name)
{
	bool isnull;
	Datum value = GetAttributeByName(row, name, &isnull);

	return isnull ? NULL : DatumGetPointer(value);
}

/* The same for a column of type text. */
static char *
text_field(HeapTupleHeader row, const char *name)
{
	text *value = field(row, name);

	return value ? text_to_cstring(value) : NULL;
}

/* The same for a column of type jsonb. */
static Jsonb *
jsonb_field(HeapTupleHeader row, const char *name)
{
	void *value = field(row, name);

	return value ? DatumGetJsonbP(PointerGetDatum(value)) : NULL;
}

/* Returns gate_reply's answer to the function's argument, or else gate_problem's. */
static Datum
answer(FunctionCallInfo fcinfo, bool reply)
{
	HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(0);
	const char *action = text_field(row, "action");
	GckReceipt receipt = {
		.id = field(row, "id"),
		.rule = text_field(row, "rule"),
		.code = text_field(row, "code"),
		.category = text_field(row, "category"),
		.violations = jsonb_field(row, "violations"),
		.proposal = jsonb_field(row, "proposal"),
		.result = jsonb_field(row, "result"),
		.replayed = field(row, "replayed") != NULL,
		.earlier = jsonb_field(row, "earlier"),
	};
	char *text;

	/* An outer join makes a receipt of nulls. */
	if (action == NULL)
		PG_RETURN_NULL();
	gck_receipt_set_names(&receipt, action, text_field(row, "gate"), text_field(row, "retry"));
	text = reply ? reply_text(&receipt) : gck_problem_text(&receipt, NULL);
	if (text == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(text));
}

/* gate_problem(receipt) */
GCK_ROUTED_FUNCTION(gatecheck_problem, GCK_ROUTE_RECEIPT)
{
	return answer(fcinfo, false);
}

/* gate_reply(receipt) */
GCK_ROUTED_FUNCTION(gatecheck_reply, GCK_ROUTE_RECEIPT)
{
	return answer(fcinfo, true);
}
