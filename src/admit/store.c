/*
 * store.c
 *		Writing a verdict to the ledger: its record, its evidence, its hold, and its observers'.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "admit/approval.h"
#include "admit/key.h"
#include "admit/phases.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/settings.h"
#include "base/subtransaction.h"
#include "ledger/ending.h"
#include "ledger/violations.h"
#include "stats/counters.h"

/*
 * Of the refusals that are outside a key's or a task's history, only the first few have evidence.
 */
#define MAX_REFUSALS_WITH_EVIDENCE 10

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

	foreach(cell, admission->verdict.violations)
	{
		if (((GckViolation *) lfirst(cell))->cause)
			plain = NULL;
	}
	return plain ? plain : gck_violations_json(admission->verdict.violations, true);
}

/* Does the contract ask for evidence of this verdict?  An amendment always has it. */
bool
gck_store_keeps_evidence(const GckAdmission *admission)
{
	GckKeep keep = admission->input.version->keep;

	return keep == GCK_KEEP_ALL || (keep == GCK_KEEP_FAILURES && gck_failed(admission)) ||
		   admission->request->amended;
}

/* A history has a bounded number of records, but a model can be refused outside it without end. */
static bool
has_room_for_evidence(const GckRecord *record)
{
	return record->seq > 0 || (record->key.key == NULL && record->key.task == NULL) ||
		   gck_record_count_refusals(&record->key, MAX_REFUSALS_WITH_EVIDENCE + 1) <=
			   MAX_REFUSALS_WITH_EVIDENCE;
}

/* Stores a record, and its evidence if that is due. */
static void
store_record(const GckAdmission *admission)
{
	gck_record_insert(&admission->record);
	if (unlikely(gck_store_keeps_evidence(admission) && has_room_for_evidence(&admission->record)))
	{
		GckEvidence evidence = {
			.raw = raw_text(admission->request),
			.context = admission->request->context,
			.details = details(admission),
			.facts =
				admission->verdict.facts ? admission->verdict.facts : gck_facts_collect(admission),
		};

		gck_record_insert_evidence(&admission->record, &evidence);
	}
}

/* Queues a held proposal.  One that is held again keeps its proposer. */
static void
store_hold(const GckAdmission *admission)
{
	const GckRecord *record = &admission->record;
	const GckHold *former = admission->request->hold;
	GckHold hold = admission->verdict.review.hold;

	Assert(hold.seen != NULL && hold.bound != NULL);
	hold.proposer = record->actor ? record->actor : GetUserNameFromId(GetSessionUserId(), false);
	hold.caller = record->caller;
	hold.given = admission->input.given;
	hold.proposal = record->receipt.proposal;
	hold.context = admission->request->context;
	if (former)
	{
		hold.proposer = former->proposer;
		hold.caller = former->caller;
	}
	gck_hold_insert(record, &hold);
}

/* When a hold that begins now expires. */
static TimestampTz
expiry(const GckAdmission *admission)
{
	return DatumGetTimestampTz(
		DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(GetCurrentTimestamp()),
							PointerGetDatum(&admission->input.version->hold_for)));
}

/* Stores a new verdict, with its evidence, its hold and its observers' verdicts. */
static void
store_verdict(GckAdmission *admission)
{
	GckRecord *record = &admission->record;
	bool queued;
	ListCell *cell;

	gck_verdict_finish(admission);
	if (admission->verdict.review.only_votes)
		return;
	if (unlikely(admission->request->held) && !gck_approval_ends_hold(admission))
		record->seq = record->attempt = 0;
	else if (unlikely(admission->request->held))
		record->amended = admission->request->amended ? record->receipt.proposal
													  : admission->request->held->amended;
	queued = record->receipt.action == GCK_ACTION_HOLD && !admission->request->unqueued;
	if (unlikely(queued))
		record->expires_at = expiry(admission);
	/* Nothing follows a commit, so it needs no scope. */
	if (gck_failed(admission) && record->scope == NULL && (record->seq > 0 || queued))
		record->scope = gck_scope_of(admission);

	store_record(admission);
	if (unlikely(queued))
		store_hold(admission);
	foreach(cell, admission->verdict.observers)
		store_record(lfirst(cell));
}

/*
 * A replay stores nothing, except that it ends a hold that it finds past its time.  It must not
 * wait for that hold here: an approval that has it may be waiting for the batch's rows or turns.
 */
static GckProgress
finish_replay(GckAdmission *admission)
{
	GckRecord *record = admission->replay;
	Jsonb *proposal = record->receipt.proposal;

	if (record->expires_at != 0 && record->expires_at <= admission->record.decided_at)
	{
		if (!gck_hold_try_lock(record))
		{
			admission->turns->busy_hold = record;
			return GCK_START_OVER;
		}
		record = admission->replay = gck_ending_expire_once(record);
	}
	gck_key_replay(record)->proposal = record->amended ? record->amended : proposal;
	return GCK_PROCEED;
}

/* The record phase. */
GckProgress
gck_phase_record(GckAdmission *admission)
{
	Assert(admission->running.step == NULL);
	if (unlikely(admission->replay))
		return finish_replay(admission);
	store_verdict(admission);
	return GCK_PROCEED;
}

/* The body of a subtransaction that is undone at once, so that it only waits. */
static bool
touch_hold(void *turns)
{
	(void) gck_hold_lock(((GckTurns *) turns)->busy_hold);
	return false;
}

/* See the header. */
void
gck_store_await_hold(GckTurns *turns)
{
	ErrorData *error = turns->busy_hold ? gck_subtransaction(touch_hold, turns) : NULL;

	if (error)
		ReThrowError(error);
	turns->busy_hold = NULL;
}

/* Counts the verdict and its observers'.  Call it once, when nothing can make it start over. */
void
gck_store_count(const GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	GckKind kind = admission->record.repair_of ? GCK_KIND_REPAIR : GCK_KIND_FIRST;
	ListCell *cell;

	if (admission->replay || admission->verdict.review.only_votes)
		return;
	if (unlikely(admission->record.observes))
		kind = GCK_KIND_OBSERVED;
	gck_stats_count(&admission->record, request->held ? GCK_KIND_APPROVAL : kind);
	foreach(cell, admission->verdict.observers)
		gck_stats_count(&((GckAdmission *) lfirst(cell))->record, GCK_KIND_OBSERVED);
}
