/*
 * store.c
 *		Writing a verdict to the ledger: its record, its evidence, its hold, and its observers'.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "admit/admission.h"
#include "base/settings.h"
#include "stats/counters.h"

/* Text past the limit is cut off, and so are bytes that would make a dump unreadable. */
static text *
raw_text(const GckRequest *request)
{
	if (request->document)
		return cstring_to_text(JsonbToCString(NULL, &request->document->root, 0));
	if (request->text == NULL)
		return NULL;
	return cstring_to_text_with_len(
		request->text, pg_encoding_verifymbstr(GetDatabaseEncoding(), request->text,
											   Min(request->length, gck_max_proposal_size)));
}

/* The violations, with the causes that only an auditor may see.  Most have none. */
static Jsonb *
details(const GckAdmission *admission)
{
	Jsonb *plain = admission->record.receipt.violations;
	ListCell *cell;

	foreach(cell, admission->violations)
	{
		if (((GckViolation *) lfirst(cell))->cause)
			plain = NULL;
	}
	return plain ? plain : gck_verdict_violations(admission->violations, true);
}

bool
gck_store_keeps_evidence(const GckAdmission *admission)
{
	GckKeep keep = admission->version->keep;

	return keep == GCK_KEEP_ALL || (keep == GCK_KEEP_FAILURES && gck_failed(admission));
}

static void
store_record(const GckAdmission *admission)
{
	gck_record_insert(&admission->record);
	if (gck_store_keeps_evidence(admission))
	{
		GckEvidence evidence = {
			.raw = raw_text(admission->request),
			.context = admission->request->context,
			.details = details(admission),
			.facts = admission->facts ? admission->facts : gck_facts_collect(admission),
		};

		gck_record_insert_evidence(&admission->record, &evidence);
	}
}

static void
store_hold(const GckAdmission *admission)
{
	const GckRecord *record = &admission->record;
	const GckHold *former = admission->request->hold;
	GckHold hold = {
		.proposer = record->actor ? record->actor : GetUserNameFromId(GetSessionUserId(), false),
		.caller = record->caller,
		.given = admission->given,
		.proposal = record->receipt.proposal,
		.context = admission->request->context,
		.seen = admission->seen,
	};

	if (former)
	{
		hold.proposer = former->proposer;
		hold.caller = former->caller;
	}
	gck_hold_insert(record, &hold);
}

static TimestampTz
expiry(const GckAdmission *admission)
{
	return DatumGetTimestampTz(DirectFunctionCall2(timestamptz_pl_interval,
												   TimestampTzGetDatum(GetCurrentTimestamp()),
												   PointerGetDatum(&admission->version->hold_for)));
}

/* Raises if the key's history has grown since it was consulted. */
void
gck_store(GckAdmission *admission)
{
	GckRecord *record = &admission->record;
	bool queued;
	ListCell *cell;

	gck_verdict_finish(admission);
	queued = record->receipt.action == GCK_ACTION_HOLD && !admission->request->unqueued;
	if (queued)
		record->expires_at = expiry(admission);
	/* Nothing follows a commit, so it needs no scope. */
	if (record->scope == NULL && admission->located && gck_failed(admission) &&
		(record->seq > 0 || queued))
		record->scope = gck_scope_of(admission);

	store_record(admission);
	if (queued)
		store_hold(admission);
	foreach(cell, admission->observers)
		store_record(lfirst(cell));
}

/* Counts the verdict and its observers'.  Call it once, when nothing can make it start over. */
void
gck_store_count(const GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	GckKind kind = request->repair_of ? GCK_KIND_REPAIR : GCK_KIND_FIRST;
	ListCell *cell;

	if (admission->record.observes)
		kind = GCK_KIND_OBSERVED;
	gck_stats_count(&admission->record, request->held ? GCK_KIND_APPROVAL : kind);
	foreach(cell, admission->observers)
		gck_stats_count(&((GckAdmission *) lfirst(cell))->record, GCK_KIND_OBSERVED);
}
