/*
 * key.c
 *		The idempotency gate: is this a key's first call, a replay, or a repair that is allowed?
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "admit/key.h"
#include "admit/verdict.h"
#include "base/arguments.h"
#include "catalog/privilege.h"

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

	if (request->key == NULL && (request->repair_of || needs_key(admission)))
		ereport(
			ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
			request->repair_of ? errmsg("a repair needs the key of the call that it repairs")
							   : errmsg("operation \"%s\" needs a key", request->operation->name),
			errhint(
				"Pass key => an identifier of your own request, such as a ticket or message id."));
}

/* A zero byte can be in neither part, so what follows it says what kind of part comes next. */
const GckDigest *
gck_key_fingerprint(const GckAdmission *admission, const Jsonb *context)
{
	const GckRequest *request = admission->request;
	GckDigest *digest = palloc(sizeof(GckDigest));
	StringInfoData content;

	initStringInfo(&content);
	gck_json_canonical(&content, gck_json_root(context));
	appendStringInfoChar(&content, '\0');
	if (request->refusal)
		appendStringInfo(&content, "R%s:", request->refusal->code);
	if (admission->input.given)
	{
		appendStringInfoChar(&content, 'J');
		gck_json_canonical(&content, gck_json_root(admission->input.given));
	}
	else
	{
		GckDigest of_bytes;

		gck_digest(request->text ? request->text : "", request->length, &of_bytes);
		appendStringInfoChar(&content, 'B');
		appendBinaryStringInfo(&content, (const char *) &of_bytes, sizeof(of_bytes));
	}
	gck_digest(content.data, content.len, digest);
	return digest;
}

GckReceipt *
gck_key_replay(GckRecord *record)
{
	GckReceipt *receipt = &record->receipt;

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

static bool
may_repair(const GckAdmission *admission, const GckRecord *latest)
{
	if (latest->receipt.retry == GCK_RETRY_INSPECT)
		return latest->repairable || gck_privilege_held(admission->request->operation,
														GCK_PRIVILEGE_REVIEW, latest->key.tenant);
	return latest->receipt.retry == GCK_RETRY_REPAIR || latest->receipt.retry == GCK_RETRY_RELOAD;
}

/* Would this caller be refused any repair of the record, whatever it proposed? */
bool
gck_key_is_closed(const GckAdmission *admission, const GckRecord *latest)
{
	return !may_repair(admission, latest) ||
		   latest->attempt >= admission->input.version->max_attempts;
}

/* gate_admit sees one call's history, so it cannot tell a repair from a copy of another call. */
static bool
has_other_calls(const GckRecord *latest)
{
	GckKey second = latest->key;

	second.call = 1;
	return latest->place > 0 && gck_record_history(&second) != NIL;
}

static void
follow(GckRecord *record, const GckRecord *latest, int attempt)
{
	record->seq = latest->seq > 0 ? latest->seq + 1 : 0;
	record->attempt = attempt;
	record->scope = latest->scope;
}

static void
check_repair(GckAdmission *admission, const GckRecord *latest, const pg_uuid_t *named)
{
	GckRecord *record = &admission->record;

	if (latest == NULL)
		gck_verdict_refuse_key(admission, "not_repairable", "The key has no receipt to repair.");
	else if (latest->receipt.action == GCK_ACTION_COMMIT)
		gck_verdict_refuse_key(admission, "not_repairable", "The key has already committed.");
	else if (!gck_uuid_equal(named, latest->receipt.id))
		gck_verdict_refuse_key(admission, "key_reused",
							   "A repair must name the key's latest receipt.");
	else if (!may_repair(admission, latest))
		gck_verdict_refuse_key(admission, "not_repairable",
							   latest->receipt.retry == GCK_RETRY_INSPECT
								   ? "Only a reviewer may repair this rejection."
								   : "No one may repair this receipt.");
	else if (latest->attempt >= admission->input.version->max_attempts)
		gck_verdict_refuse_key(admission, "too_many_attempts", "The key has used up its attempts.");
	else if (!gck_record_has_actor(latest, record->actor))
		gck_verdict_refuse_key(admission, "scope_changed", "A repair cannot change the actor.");
	else if (admission->request->placement == NULL && has_other_calls(latest))
		gck_verdict_refuse_key(admission, "not_repairable",
							   "The key has several calls, which only a response can repair.");
	else if (!gck_record_protect(latest))
		gck_verdict_refuse_key(admission, "not_repairable", "The key is being pruned.");
	else
		follow(record, latest, latest->attempt + 1);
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
	record->seq = latest ? latest->seq + 1 : 1;
	record->attempt = Max(record->attempt, response->attempt + 1);
}

/* Starts over if a response's call was placed in a history that has grown since. */
GckProgress
gck_key_look_up(GckAdmission *admission, List **history)
{
	const GckPlacement *placement = admission->request->placement;
	GckRecord *record = &admission->record;

	*history = NIL;
	if (admission->request->held)
		return GCK_PROCEED;
	if (strlen(record->key.tenant) > GCK_MAX_KEY)
		gck_check_name("tenant", record->key.tenant, GCK_MAX_KEY);
	if (record->key.key == NULL)
		return GCK_PROCEED;
	gck_check_name("key", record->key.key, GCK_MAX_KEY);
	if (placement && (placement->refusal || placement->unlisted))
		return GCK_PROCEED;

	record->fingerprint = gck_key_fingerprint(admission, admission->request->context);
	*history = gck_record_history(&record->key);
	if (placement && list_length(*history) != placement->known)
		return GCK_START_OVER;
	admission->replay = placement ? placement->repeats : find_repeated(admission, *history);
	if (admission->replay)
		admission->replay->receipt.proposal = replayed_proposal(admission, admission->replay);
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
	if (admission->request->held)
	{
		follow_hold(record, admission->request->held);
		return;
	}
	require_key(admission);
	if (placement)
	{
		record->place = placement->place;
		record->content = placement->content;
	}

	if (record->key.key == NULL)
		record->attempt = 1;
	else if (placement && placement->refusal)
		gck_verdict_refuse_key(admission, placement->refusal->code, placement->refusal->detail);
	else if (placement && placement->unlisted)
		record->seq = record->attempt = 0;
	else if (placement && placement->follows)
		check_repair_of_response(admission, placement->follows, history);
	else if (record->repair_of)
		check_repair(admission, history != NIL ? llast(history) : NULL, record->repair_of);
	else if (history != NIL)
		gck_verdict_refuse_key(admission, "key_reused",
							   "The key was first used with another proposal or context.");
	else
		record->seq = record->attempt = 1;
}
