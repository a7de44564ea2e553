/*
 * key.c
 *		The idempotency gate: is this a key's first call, a replay, or a repair that is allowed?
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "admit/approval.h"
#include "admit/key.h"
#include "admit/target.h"
#include "admit/task.h"
#include "admit/verdict.h"
#include "base/arguments.h"
#include "catalog/privilege.h"
#include "json/builder.h"

/* Which version judges may be up to the model, so any that could may ask for a key. */
static bool
needs_key(const GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	ListCell *cell;

	if (request->row)
		return false;
	foreach(cell, request->version ? NIL : request->operation->versions)
	{
		const GckVersion *version = lfirst(cell);

		if (version->state == GCK_STATE_ENFORCE && version->require_key && version->version_field)
			return true;
	}
	return admission->input.version->require_key;
}

/* Raises if a call has no key, although it needs one. */
static void
require_key(const GckAdmission *admission)
{
	const GckRequest *request = admission->request;

	if (request->key == NULL && request->task == NULL &&
		(request->repair_of || needs_key(admission)))
		ereport(
			ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
			request->repair_of ? errmsg("a repair needs the key of the call that it repairs")
							   : errmsg("operation \"%s\" needs a key", request->operation->name),
			errhint(
				"Pass key => an identifier of your own request, or task => that of the ticket or conversation."));
}

/* A zero byte can be in neither part, so what follows it says what kind of part comes next. */
const GckDigest *
gck_key_fingerprint(const GckRequest *request, const Jsonb *proposal, const Jsonb *context)
{
	GckDigest *digest = palloc(sizeof(GckDigest));
	StringInfoData content;

	initStringInfo(&content);
	gck_json_canonical(&content, gck_json_root(context));
	appendStringInfoChar(&content, '\0');
	if (unlikely(request->refusal))
		appendStringInfo(&content, "R%s:", request->refusal->code);
	if (likely(proposal))
	{
		appendStringInfoChar(&content, 'J');
		gck_json_canonical(&content, gck_json_root(proposal));
	}
	else
	{
		GckDigest of_bytes;

		gck_digest(request->text ? request->text : "", request->length, &of_bytes);
		appendStringInfoChar(&content, 'B');
		appendBinaryStringInfo(&content, (const char *) &of_bytes, sizeof(of_bytes));
	}
	gck_digest(content.data, content.len, digest);
	pfree(content.data);
	return digest;
}

/* Puts {id, action, result} of an earlier record on the receipt. */
static void
describe_earlier(GckReceipt *receipt, const GckRecord *earlier)
{
	GckBuilder builder = {0};

	gck_build_object(&builder, NULL);
	gck_build_string(&builder, "id", gck_uuid_text(earlier->receipt.id));
	gck_build_string(&builder, "action", gck_action_names[earlier->receipt.action]);
	if (earlier->receipt.result)
		gck_build_json(&builder, "result", gck_json_root(earlier->receipt.result));
	else
		gck_build_string(&builder, "result", NULL);
	receipt->earlier = gck_build_finish(&builder);
}

/* Says which record, if any, stands in the call's way.  Another actor's is not disclosed. */
void
gck_key_name_earlier(GckAdmission *admission, const GckRecord *earlier)
{
	Assert(admission->record.receipt.gate == GCK_GATE_IDEMPOTENCY);
	earlier = earlier ? gck_record_whole(earlier) : NULL;
	if (earlier == NULL || !gck_record_has_actor(earlier, admission->record.actor))
		return;
	admission->record.earlier = earlier->receipt.id;
	describe_earlier(&admission->record.receipt, earlier);
}

/* Marks a stored receipt as one that is given again. */
GckReceipt *
gck_key_replay(GckRecord *record)
{
	GckReceipt *receipt = &record->receipt;
	const GckRecord *earlier = record->earlier ? gck_record_find(record->earlier) : NULL;

	if (earlier)
		describe_earlier(receipt, earlier);
	receipt->replayed = true;
	if (receipt->action == GCK_ACTION_COMMIT && record->caller_writes)
		receipt->action = GCK_ACTION_ALREADY_COMMITTED;
	return receipt;
}

/* Proposals are not stored, but this one is equal to the first, so normalize it as that was. */
static Jsonb *
replayed_proposal(const GckAdmission *admission, const GckRecord *record)
{
	const GckOperation *operation = admission->request->operation;
	const GckVersion *version;
	List *ignored;

	if (record->receipt.gate <= GCK_GATE_SCHEMA)
		return NULL;
	version = gck_version_find(operation, record->receipt.version);
	if (version == NULL || !gck_digest_equal(&version->hash, record->contract_hash))
		return admission->input.given;
	return gck_schema_admit(gck_contract_cached_schema(operation, version), admission->input.given,
							&ignored);
}

/* Makes a record, unless it is NULL, the answer to this call. */
void
gck_key_repeat(GckAdmission *admission, const GckRecord *record)
{
	if (record == NULL)
		return;
	admission->replay = palloc(sizeof(GckRecord));
	*admission->replay = *gck_record_whole(record);
	admission->replay->receipt.proposal = replayed_proposal(admission, admission->replay);
}

/* The last record of the attempt that this call repeats; NULL if it repeats none. */
static GckRecord *
find_repeated(const GckAdmission *admission, const List *history)
{
	for (int i = list_length(history) - 1; i >= 0; i--)
	{
		GckRecord *record = list_nth(history, i);

		if (gck_uuid_equal(record->repair_of, admission->record.repair_of) &&
			gck_digest_equal(record->fingerprint, admission->record.fingerprint))
			return record;
	}
	return NULL;
}

/*
 * Keeps the reviewer that the call names, if the current user may review.  That must be settled
 * before the contract's owner takes over.  The privilege alone makes no reviewer, since an
 * application with one role has it on every call.
 */
static void
accept_reviewer(GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	const char *tenant = admission->record.key.tenant;

	if (likely(request->reviewer == NULL) ||
		!gck_privilege_held(request->operation, GCK_PRIVILEGE_REVIEW, tenant))
		return;
	gck_privilege_require_reviewer(request->operation, tenant, request->reviewer);
	gck_check_name("reviewer", gck_approval_fold_name(request->reviewer), GCK_MAX_KEY);
	gck_approval_require_another(request->reviewer, admission->record.actor);
	admission->record.reviewer = request->reviewer;
}

/* Why this caller may not repair the record, whatever it proposes; NULL if it may. */
GckViolation *
gck_key_refuse_repair(const GckAdmission *admission, const GckRecord *latest)
{
	if (latest->receipt.retry == GCK_RETRY_NEVER || latest->receipt.retry == GCK_RETRY_NONE)
		return gck_violation("not_repairable", "", "An earlier attempt was refused for good.");
	if (latest->receipt.retry == GCK_RETRY_INSPECT && !latest->repairable &&
		admission->record.reviewer == NULL)
		return gck_violation(
			"not_repairable", "",
			"An earlier attempt broke a rule, and only a named reviewer may change it.");
	if (latest->attempt >= admission->input.version->max_attempts)
		return gck_violation("too_many_attempts", "", "The attempts have been used up.");
	if (!gck_record_has_actor(latest, admission->record.actor))
		return gck_violation("scope_changed", "", "A repair cannot change the actor.");
	return NULL;
}

/* gate_admit sees one call's history, so it cannot tell a repair from a copy of another call. */
static bool
has_other_calls(const GckRecord *latest)
{
	GckKey second = latest->key;

	second.call = 1;
	return latest->place > 0 && gck_record_history(&second) != NIL;
}

/* Makes the record the next in the history of another. */
static void
follow(GckRecord *record, const GckRecord *latest, int attempt)
{
	record->seq = latest->seq > 0 ? latest->seq + 1 : 0;
	record->attempt = attempt;
	record->scope = latest->scope;
	record->target = latest->target;
}

/* Fails the gate, and names the record that stands in the way. */
static void
refuse_because(GckAdmission *admission, const char *code, const char *detail,
			   const GckRecord *earlier)
{
	gck_verdict_refuse_key(admission, code, detail);
	gck_key_name_earlier(admission, earlier);
}

/* Makes the call a repair of the key's latest record, which it must have named; or refuses it. */
static void
check_repair(GckAdmission *admission, const GckRecord *latest, const pg_uuid_t *named)
{
	GckViolation *refusal;

	if (latest == NULL)
		gck_verdict_refuse_key(admission, "not_repairable", "The key has no receipt to repair.");
	else if (latest->receipt.action == GCK_ACTION_COMMIT)
		refuse_because(admission, "not_repairable", "The key has already committed.", latest);
	else if (!gck_uuid_equal(named, latest->receipt.id))
		refuse_because(admission, "key_reused", "A repair must name the key's latest receipt.",
					   latest);
	else if ((refusal = gck_key_refuse_repair(admission, latest)) != NULL)
		gck_verdict_refuse_key(admission, refusal->code, refusal->detail);
	else if (admission->request->placement == NULL && has_other_calls(latest))
		gck_verdict_refuse_key(admission, "not_repairable",
							   "The key has several calls, which only a response can repair.");
	else if (!gck_record_protect(latest))
		gck_verdict_refuse_key(admission, "not_repairable", "The key is being pruned.");
	else
		follow(&admission->record, latest, latest->attempt + 1);
}

/* Both the rejected response and the call's own history, if it has one, must allow the repair. */
static void
check_repair_of_response(GckAdmission *admission, const GckRecord *response, const List *history)
{
	GckRecord *record = &admission->record;
	const GckRecord *latest = history != NIL ? llast(history) : NULL;

	check_repair(admission, response, record->repair_of);
	if (!gck_failed(admission) && latest)
		check_repair(admission, latest, latest->receipt.id);
	if (gck_failed(admission))
		return;
	record->scope = latest ? latest->scope : NULL;
	record->target = latest ? latest->target : NULL;
	record->seq = latest ? latest->seq + 1 : 1;
	record->attempt = Max(record->attempt, response->attempt + 1);
}

/* Starts over if a response's call was placed in a history that has grown since. */
GckProgress
gck_key_look_up(GckAdmission *admission, List **history)
{
	const GckRequest *request = admission->request;
	const GckPlacement *placement = request->placement;
	GckRecord *record = &admission->record;

	*history = NIL;
	if (unlikely(request->held))
		return GCK_PROCEED;
	if (strlen(record->key.tenant) > GCK_MAX_KEY)
		gck_check_name("tenant", record->key.tenant, GCK_MAX_KEY);
	if (record->key.key == NULL && record->key.task == NULL)
		return GCK_PROCEED;
	record->fingerprint = gck_key_fingerprint(request, admission->input.given, request->context);
	if (unlikely(record->key.task))
	{
		gck_task_look_up(admission);
		return GCK_PROCEED;
	}
	admission->trail = request->trail;
	gck_check_name("key", record->key.key, GCK_MAX_KEY);
	if (unlikely(placement) && (placement->refusal || placement->unlisted))
		return GCK_PROCEED;

	*history = gck_record_history(&record->key);
	if (unlikely(placement) && list_length(*history) != placement->known)
		return GCK_START_OVER;
	gck_key_repeat(admission, placement ? placement->repeats : find_repeated(admission, *history));
	return GCK_PROCEED;
}

/* An approval is the next record of the attempt that was held. */
static void
follow_hold(GckRecord *record, const GckRecord *held)
{
	record->key = held->key;
	record->actor = held->actor;
	record->fingerprint = held->fingerprint;
	record->place = held->place;
	record->content = held->content;
	follow(record, held, held->attempt);
}

/* A call is its key's first, or a repair that must be allowed, or a misuse of the key. */
void
gck_key_place(GckAdmission *admission, const List *history)
{
	const GckPlacement *placement = admission->request->placement;
	GckRecord *record = &admission->record;

	Assert(admission->replay == NULL);
	if (unlikely(admission->request->held))
	{
		follow_hold(record, admission->request->held);
		return;
	}
	require_key(admission);
	accept_reviewer(admission);
	if (unlikely(placement))
	{
		record->place = placement->place;
		record->content = placement->content;
	}

	if (record->key.key == NULL)
		record->attempt = 1;
	else if (unlikely(placement) && placement->refusal)
		refuse_because(admission, placement->refusal->code, placement->refusal->detail,
					   placement->earlier);
	else if (unlikely(placement) && placement->unlisted)
		record->seq = record->attempt = 0;
	else if (unlikely(placement) && placement->follows)
		check_repair_of_response(admission, placement->follows, history);
	else if (unlikely(record->repair_of))
		check_repair(admission, history != NIL ? llast(history) : NULL, record->repair_of);
	else if (unlikely(history != NIL))
		refuse_because(admission, "key_reused",
					   "The key was first used with another proposal or context.", llast(history));
	else
		record->seq = record->attempt = 1;
}

/* Completes the record just before it is written. */
GckProgress
gck_key_finish(GckAdmission *admission)
{
	/* An amendment of a hold must keep to its target. */
	if (admission->record.receipt.gate == GCK_GATE_POLICY && admission->target.known)
		gck_target_record(admission);
	return gck_task_finish(admission);
}
