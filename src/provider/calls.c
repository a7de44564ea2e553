/*
 * calls.c
 *		Admitting all the calls of one response.
 *
 * The calls go through the pipeline as one batch.
 *
 * Two responses under one key may have no history in common, so the ledger's unique index cannot
 * keep them apart.  A lock on the key does, held only from reading its records to writing ours:
 * after that, a reader finds those and waits for our transaction.  Nobody waits for a transaction's
 * records while holding the lock, since that transaction may want it again for a repair.
 * gate_admit takes no such lock.  If it gets in between, the list is undone and starts over.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "admit/inspect.h"
#include "base/settings.h"
#include "catalog/privilege.h"
#include "provider/placement.h"
#include "provider/response.h"
#include "json/builder.h"
#include "json/parse.h"

/* The kind of advisory lock, which SQL's functions cannot take. */
#define TAG_RESPONSE_KEY 0x6772

const GckRequest *
gck_calls_offer(const GckCalls *calls, const char *operation)
{
	ListCell *cell;

	foreach(cell, calls->offers)
		if (strcmp(((GckRequest *) lfirst(cell))->operation->name, operation) == 0)
			return lfirst(cell);
	return NULL;
}

void
gck_calls_assign(const GckCalls *calls, GckCallState *call, const char *operation)
{
	GckRequest request = *gck_calls_offer(calls, operation);
	const GckAdmission *input;

	request.text = call->request.text;
	request.length = call->request.length;
	request.refusal = call->request.refusal;
	request.placement = &call->placement;
	request.repair_of = calls->repair_of != NIL ? linitial(calls->repair_of) : NULL;
	request.unqueued = calls->atomic;
	call->request = request;

	input = gck_input_preview(&call->request);
	call->input = input;
	call->parses = gck_admission_given(input) != NULL;
	call->placement.content = gck_key_fingerprint(input, gck_json_empty_object());
	call->fingerprint = gck_key_fingerprint(input, request.context);
	call->tenant = gck_admission_record(input)->key.tenant;
	call->actor = gck_admission_record(input)->actor;
}

static GckCallState *
add_call(GckCalls *calls, const GckCall *source, const GckRequest *offer, GckViolation *refusal)
{
	GckCallState *call = palloc0(sizeof(GckCallState));

	call->id = source->id;
	call->request = (GckRequest){.text = source->text, .length = source->len, .refusal = refusal};
	calls->calls = lappend(calls->calls, call);
	call->placement.place = list_length(calls->calls);
	gck_calls_assign(calls, call, offer->operation->name);
	return call;
}

static bool
takes_no_arguments(const GckOperation *operation)
{
	const GckSchema *schema = gck_contract_schema(operation, gck_version_get(operation, NULL));

	return gck_shape_field_names(gck_shape_root(schema)) == NIL;
}

static bool
repeats_earlier_call(const GckCalls *calls, const GckCallState *call)
{
	for (int i = 0; call->parses && i < call->placement.place - 1; i++)
	{
		const GckCallState *earlier = list_nth(calls->calls, i);

		if (earlier->request.operation->name == call->request.operation->name &&
			gck_digest_equal(earlier->placement.content, call->placement.content))
			return true;
	}
	return false;
}

static void
add_proposal(GckCalls *calls, GckCall source)
{
	const GckRequest *offer =
		source.name ? gck_calls_offer(calls, source.name) : linitial(calls->offers);
	GckCallState *call;

	CHECK_FOR_INTERRUPTS();
	if (source.name && source.len == 0 && takes_no_arguments(offer->operation))
		source = (GckCall){source.id, source.name, "{}", 2};
	call = add_call(calls, &source, offer, NULL);
	if (repeats_earlier_call(calls, call))
	{
		call->request.refusal = gck_violation(
			GCK_DUPLICATE_CALL, "", "the call repeats an earlier one of the same response");
		gck_calls_assign(calls, call, offer->operation->name);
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

	if (call->name ? gck_calls_offer(calls, call->name) != NULL : list_length(calls->offers) == 1)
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

static void
list_calls(GckCalls *calls, const GckProvider *provider, const char *response, int len)
{
	GckCall whole = {.text = response, .len = len};
	GckViolation *rejection;
	List *found = gck_response_read(provider, response, len, false, &rejection);
	ListCell *cell;

	foreach(cell, found)
		if (rejection == NULL && (rejection = check_operation(calls, lfirst(cell))) != NULL)
			whole.id = ((GckCall *) lfirst(cell))->id;

	calls->calls = NIL;
	if (rejection)
		add_call(calls, &whole, linitial(calls->offers), rejection);
	else
		foreach(cell, found)
			add_proposal(calls, *(GckCall *) lfirst(cell));
}

/* The context's schema may give the tenant a default, which only a call has had applied. */
static const char *
tenant_under(const GckCalls *calls, const GckRequest *offer)
{
	const char *given = gck_context_tenant(offer->context);
	ListCell *cell;

	foreach(cell, calls->calls)
		if (((GckCallState *) lfirst(cell))->request.operation->name == offer->operation->name)
			return ((GckCallState *) lfirst(cell))->tenant;
	return given[0] != '\0' ? given : ((GckCallState *) linitial(calls->calls))->tenant;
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
		GckKey key = {offer->key, tenant_under(calls, offer), offer->operation->name, 0};
		List *found;
		TransactionId busy = gck_record_histories(&key, &found);

		if (TransactionIdIsValid(busy))
			return busy;
		*records = list_concat(*records, found);
	}
	return InvalidTransactionId;
}

static uint64
hash_string(const char *string, uint64 seed)
{
	return hash_bytes_extended((const unsigned char *) string, (int) strlen(string), seed);
}

/* Returns the key's records, with the lock held. */
static List *
lock_key(const GckCalls *calls, LOCKTAG *tag)
{
	const GckCallState *first = linitial(calls->calls);
	uint64 hash = hash_string(first->request.key, hash_string(first->tenant, 0));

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

/* The batch's requests: the response's calls, placed among what their key has seen by now. */
static List *
list_requests(void *arg)
{
	Reading *reading = arg;
	GckCalls *calls = reading->calls;
	List *requests = NIL;
	ListCell *cell;

	unlock_key(reading);
	list_calls(calls, reading->provider, reading->response, reading->length);
	if (((GckRequest *) linitial(calls->offers))->key)
	{
		gck_placement_decide(calls, lock_key(calls, &reading->key_lock));
		reading->locked = true;
	}
	foreach(cell, calls->calls)
		requests = lappend(requests, &((GckCallState *) lfirst(cell))->request);
	return requests;
}

void
gck_calls_admit(GckCalls *calls, const GckProvider *provider, const char *response, int len)
{
	Reading reading = {calls, provider, response, len};
	GckBatch batch = {GCK_MODE_ADMIT, gck_trace, calls->atomic, list_requests, &reading};
	List *admissions = gck_pipeline_run(&batch);
	ListCell *call;
	ListCell *admission;

	unlock_key(&reading);
	forboth(call, calls->calls, admission, admissions)
		((GckCallState *) lfirst(call))->receipt = gck_admission_receipt(lfirst(admission));
}
