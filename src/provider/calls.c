/*
 * calls.c
 *		Admitting all the calls of one response.
 *
 * The calls go through the pipeline as one batch.  In a task, each is then like any other call.
 *
 * Two responses under one key may have no history in common, so the ledger's unique index cannot
 * keep them apart.  A lock on the key does, held only from reading its records to writing ours:
 * after that, a reader finds those and waits for our transaction.  Nobody waits for a transaction's
 * records while holding the lock, since that transaction may want it again for a repair.
 * gate_admit takes no such lock.  If it gets in between, the list is undone and starts over.
 */
#include "postgres.h"

#include "access/transam.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "admit/inspect.h"
#include "base/settings.h"
#include "catalog/privilege.h"
#include "provider/placement.h"
#include "provider/response.h"
#include "json/builder.h"
#include "json/convert.h"
#include "json/parse.h"

/* The kind of advisory lock, which SQL's functions cannot take. */
#define TAG_RESPONSE_KEY 0x6772

/* The request that calls of this operation start from; NULL if it is not offered. */
const GckRequest *
gck_calls_offer(const GckCalls *calls, const char *operation)
{
	ListCell *cell;

	foreach(cell, calls->offers)
		if (strcmp(((GckRequest *) lfirst(cell))->operation->name, operation) == 0)
			return lfirst(cell);
	return NULL;
}

/* Works out what a call outside a task is compared by.  It compiles no contract. */
static void
take_fingerprints(GckCallState *call)
{
	GckRequest request = call->request;
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck preview", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	GckPreview preview = gck_input_preview(&request);

	/* With its defaults a proposal can be many times its text, so only the digests are kept. */
	MemoryContextSwitchTo(caller);
	call->repeatable = preview.repeatable;
	call->actor = gck_json_to_cstring(gck_json_get(gck_json_root(request.context), "actor"));
	call->placement.content = gck_key_fingerprint(&request, preview.given, gck_json_empty_object());
	call->fingerprint = gck_key_fingerprint(&request, preview.given, request.context);
	if (preview.given && !call->is_whole)
	{
		call->normalized =
			preview.normalized == preview.given
				? call->placement.content
				: gck_key_fingerprint(&request, preview.normalized, gck_json_empty_object());
		request.refusal = gck_violation(GCK_DUPLICATE_CALL, "", NULL);
		call->as_duplicate = gck_key_fingerprint(&request, preview.given, request.context);
	}
	MemoryContextDelete(scratch);
}

/* Makes the call a request for this operation, unless it is one already. */
void
gck_calls_assign(const GckCalls *calls, GckCallState *call, const char *operation)
{
	GckRequest request = *gck_calls_offer(calls, operation);

	if (call->request.operation == request.operation)
		return;
	request.text = call->request.text;
	request.length = call->request.length;
	request.refusal = call->request.refusal;
	request.placement = &call->placement;
	request.repair_of = calls->repair_of != NIL ? linitial(calls->repair_of) : NULL;
	request.unqueued = calls->atomic;
	call->request = request;
	if (request.task == NULL)
		take_fingerprints(call);
}

/* Adds a row to the answer.  Without an offer, it is for a call that is ignored. */
static GckCallState *
add_call(GckCalls *calls, const GckCall *source, const GckRequest *offer, GckViolation *refusal)
{
	GckCallState *call = palloc0(sizeof(GckCallState));

	call->id = source->id;
	calls->calls = lappend(calls->calls, call);
	if (offer == NULL)
		return call;
	call->request = (GckRequest){.text = source->text, .length = source->len, .refusal = refusal};
	call->is_whole = refusal != NULL;
	calls->gated = lappend(calls->gated, call);
	call->placement.place = list_length(calls->gated);
	gck_calls_assign(calls, call, offer->operation->name);
	return call;
}

/* Does the operation's schema have no properties? */
static bool
takes_no_arguments(const GckOperation *operation)
{
	return operation->versions != NIL &&
		   gck_shape_field_names(gck_shape_root(
			   gck_contract_cached_schema(operation, gck_version_get(operation, NULL)))) == NIL;
}

/* A repeatable call may undo what came between, so only its operation's last call counts. */
static bool
repeats_earlier_call(const GckCalls *calls, const GckCallState *call)
{
	for (int i = call->placement.place - 2; call->normalized && i >= 0; i--)
	{
		const GckCallState *earlier = list_nth(calls->gated, i);

		if (earlier->request.operation != call->request.operation)
			continue;
		if (gck_digest_equal(earlier->normalized, call->normalized))
			return true;
		if (call->repeatable)
			break;
	}
	return false;
}

/* Is the call for one of the agent's other tools? */
static bool
is_ignored(const GckCalls *calls, const GckCall *call)
{
	ListCell *cell;

	foreach(cell, call->name ? calls->ignore : NIL)
		if (strcmp(lfirst(cell), call->name) == 0)
			return true;
	return false;
}

/* Adds a call that check_operation() has passed. */
static void
add_proposal(GckCalls *calls, GckCall source)
{
	const GckRequest *offer =
		source.name ? gck_calls_offer(calls, source.name) : linitial(calls->offers);
	GckCallState *call;

	CHECK_FOR_INTERRUPTS();
	Assert((offer == NULL) == is_ignored(calls, &source));
	if (offer && source.name && source.len == 0 && takes_no_arguments(offer->operation))
		source = (GckCall){source.id, source.name, "{}", 2};
	call = add_call(calls, &source, offer, NULL);
	if (repeats_earlier_call(calls, call))
	{
		call->request.refusal = gck_violation(
			GCK_DUPLICATE_CALL, "", "the call repeats an earlier one of the same response");
		call->placement.content = NULL;
	}
}

/* NULL if it is clear which operation the call is for.  The name that it gave is not repeated. */
static GckViolation *
check_operation(const GckCalls *calls, const GckCall *call)
{
	const char *code = GCK_UNKNOWN_OPERATION;
	GckViolation *ignored;
	StringInfoData detail;
	ListCell *cell;

	if (call->name ? gck_calls_offer(calls, call->name) != NULL || is_ignored(calls, call)
				   : list_length(calls->offers) == 1)
		return NULL;
	if (call->name == NULL && gck_json_parse_proposal(call->text, call->len, &ignored) == NULL)
		code = GCK_NOT_A_PROPOSAL;
	initStringInfo(&detail);
	foreach(cell, calls->offers)
		appendStringInfo(&detail, "%s\"%s\"",
						 detail.len > 0 ? " or " : "expected a call of the tool ",
						 ((GckRequest *) lfirst(cell))->operation->name);
	return gck_violation(code, "", detail.data);
}

/* Makes a row of each call in the response, or one row that rejects it whole. */
static void
list_calls(GckCalls *calls, const GckProvider *provider, const char *response, int len)
{
	GckCall whole = {.text = response, .len = len};
	GckViolation *rejection;
	List *found = gck_response_read(provider, response, len, calls->ignore != NIL, &rejection);
	ListCell *cell;

	foreach(cell, found)
		if (rejection == NULL && (rejection = check_operation(calls, lfirst(cell))) != NULL)
			whole.id = ((GckCall *) lfirst(cell))->id;

	calls->calls = calls->gated = NIL;
	if (rejection)
		add_call(calls, &whole, linitial(calls->offers), rejection);
	else
		foreach(cell, found)
			add_proposal(calls, *(GckCall *) lfirst(cell));
}

/* Returns the transaction to wait for, if one is adding to the key's records. */
static TransactionId
read_records(const GckCalls *calls, List **records)
{
	ListCell *cell;

	*records = NIL;
	foreach(cell, calls->offers)
	{
		const GckRequest *offer = lfirst(cell);
		GckKey key = {offer->key, gck_context_tenant(offer->context), offer->operation->name, 0};
		List *found;
		TransactionId busy = gck_record_histories(&key, true, &found);

		if (TransactionIdIsValid(busy))
			return busy;
		*records = list_concat(*records, found);
	}
	return InvalidTransactionId;
}

/* A 64-bit hash, chained through the seed. */
static uint64
hash_string(const char *string, uint64 seed)
{
	return hash_bytes_extended((const unsigned char *) string, (int) strlen(string), seed);
}

/* Returns the key's records, with the lock held. */
static List *
lock_key(const GckCalls *calls, LOCKTAG *tag)
{
	const GckRequest *first = linitial(calls->offers);
	uint64 hash = hash_string(first->key, hash_string(gck_context_tenant(first->context), 0));

	SET_LOCKTAG_ADVISORY(*tag, MyDatabaseId, (uint32) (hash >> 32), (uint32) hash,
						 TAG_RESPONSE_KEY);
	for (;;)
	{
		TransactionId busy;
		List *records;

		LockAcquire(tag, ExclusiveLock, false, false);
		busy = read_records(calls, &records);
		if (!TransactionIdIsValid(busy))
			return records;
		LockRelease(tag, ExclusiveLock, false);
		XactLockTableWait(busy, NULL, NULL, XLTW_None);
	}
}

/* A response on its way through the pipeline. */
typedef struct Reading
{
	GckCalls *calls;
	const GckProvider *provider;
	const char *response;
	int length;
	bool locked;
	LOCKTAG key_lock;
} Reading;

/* Lets go of the lock on the key, if it is held. */
static void
unlock_key(Reading *reading)
{
	if (reading->locked)
		LockRelease(&reading->key_lock, ExclusiveLock, false);
	reading->locked = false;
}

/* Gives the calls of a task their trail.  Grants may pin operations to different tenants. */
static void
share_trails(const List *requests)
{
	ListCell *cell;
	ListCell *other;

	foreach(cell, requests)
	{
		GckRequest *request = lfirst(cell);
		const char *tenant = gck_context_tenant(request->context);

		foreach(other, requests)
		{
			const GckRequest *earlier = lfirst(other);

			if (strcmp(gck_context_tenant(earlier->context), tenant) != 0)
				continue;
			request->trail = earlier == request ? palloc0(sizeof(GckTrail)) : earlier->trail;
			break;
		}
	}
}

/* The batch's requests: the response's calls, placed among what their key has seen by now. */
static List *
list_requests(void *arg)
{
	Reading *reading = arg;
	GckCalls *calls = reading->calls;
	const GckRequest *offer = linitial(calls->offers);
	GckTrail *trail = NULL;
	List *requests = NIL;
	ListCell *cell;

	unlock_key(reading);
	list_calls(calls, reading->provider, reading->response, reading->length);
	if (offer->key && calls->gated != NIL)
	{
		trail = palloc(sizeof(GckTrail));
		gck_placement_decide(calls, lock_key(calls, &reading->key_lock), trail);
		reading->locked = true;
	}
	foreach(cell, calls->gated)
	{
		GckCallState *call = lfirst(cell);

		call->request.trail = trail;
		requests = lappend(requests, &call->request);
	}
	if (offer->task)
		share_trails(requests);
	return requests;
}

/* Reads the response and runs its calls as one batch. */
void
gck_calls_admit(GckCalls *calls, const GckProvider *provider, const char *response, int len)
{
	Reading reading = {calls, provider, response, len};
	GckBatch batch = {GCK_MODE_ADMIT, gck_trace, calls->atomic,
					  list_requests,  &reading,	 calls->shelf};
	List *admissions = gck_pipeline_run(&batch);
	ListCell *call;
	ListCell *admission;

	unlock_key(&reading);
	Assert(list_length(admissions) == list_length(calls->gated));
	forboth(call, calls->gated, admission, admissions)
		((GckCallState *) lfirst(call))->admission = lfirst(admission);
}
