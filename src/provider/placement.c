/*
 * placement.c
 *		Fitting a response's calls to what their key has already seen.
 *
 * A key has one history for each call of its first response, numbered within the operation, so the
 * first is also the one that gate_admit uses.  A history has at most one effect.
 *
 * Without repair_of, a response is the first, or repeats the first, or is refused as a whole.  With
 * it, a call goes to the history that last said the same, or else to the one on its target, or else
 * to one that repair_of offers.  A rejection of a whole response offers every open history, and new
 * ones too if no response has had calls yet.  Whether a repair is allowed is for admit/key.c.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "admit/inspect.h"
#include "provider/placement.h"

typedef struct History
{
	List *records;
	GckRecord *latest;
	bool had_call; /* and not only rejections of whole responses */
	bool offered;  /* for repair */
	bool taken;	   /* by one of this response's calls */
} History;

typedef struct Placer
{
	const GckCalls *calls;
	List *histories;
	List *latest;			/* of each history */
	const GckRecord *whole; /* the rejected response that is being repaired, if one is */
	bool stale;				/* repair_of names a receipt that has been repaired since */
} Placer;

/* Places a call and returns true, or leaves it to the next way. */
typedef bool (*Way)(Placer *placer, GckCallState *call);

/* Is the record of the call's operation? */
static bool
is_of_operation(const GckRecord *record, const GckCallState *call)
{
	return strcmp(record->key.operation, call->request.operation->name) == 0;
}

/* Does it reject a response in which no call could be read? */
static bool
rejects_whole_response(const GckRecord *record)
{
	return record->receipt.gate == GCK_GATE_RESPONSE &&
		   !gck_receipt_has_response_code(&record->receipt, GCK_DUPLICATE_CALL) &&
		   !gck_receipt_has_response_code(&record->receipt, GCK_ROLLED_BACK);
}

/* Could anyone repair it? */
static bool
is_open(const GckRecord *record)
{
	return record->receipt.retry != GCK_RETRY_NONE && record->receipt.retry != GCK_RETRY_NEVER;
}

/* Is this receipt in repair_of? */
static bool
is_named(const Placer *placer, const pg_uuid_t *id)
{
	ListCell *cell;

	foreach(cell, placer->calls->repair_of)
		if (gck_uuid_equal(lfirst(cell), id))
			return true;
	return false;
}

/* Was the call stored as this record, whether or not it then counted as a duplicate? */
static bool
was_stored_as(const GckCallState *call, const GckRecord *record)
{
	return is_of_operation(record, call) &&
		   (gck_digest_equal(record->fingerprint, call->fingerprint) ||
			gck_digest_equal(record->fingerprint, call->as_duplicate));
}

/* Groups the records.  What gate_admit did under an operation that is not called is left out. */
static void
group_histories(Placer *placer, const List *records)
{
	History *history = NULL;
	ListCell *cell;
	ListCell *call;

	foreach(cell, records)
	{
		GckRecord *record = lfirst(cell);

		if (history == NULL || history->latest->key.call != record->key.call ||
			strcmp(history->latest->key.operation, record->key.operation) != 0)
		{
			bool concerns = record->place > 0 || placer->calls->repair_of != NIL;

			history = palloc0(sizeof(History));
			foreach(call, placer->calls->gated)
				concerns = concerns || is_of_operation(record, lfirst(call));
			if (concerns)
				placer->histories = lappend(placer->histories, history);
		}
		history->records = lappend(history->records, record);
		history->latest = record;
		history->had_call |= !rejects_whole_response(record);
	}
	foreach(cell, placer->histories)
		placer->latest = lappend(placer->latest, ((History *) lfirst(cell))->latest);
}

/* Has the call fail the idempotency gate.  Returns true, since that places it. */
static bool
refuse(GckCallState *call, const char *code, const char *detail)
{
	call->placement.refusal = gck_violation(code, "", detail);
	return true;
}

/* Puts the call in the history.  Returns true. */
static bool
take(GckCallState *call, History *history)
{
	Assert(is_of_operation(history->latest, call));
	history->taken = true;
	call->request.call = history->latest->key.call;
	call->placement.known = list_length(history->records);
	return true;
}

/* Makes the call a repair of the history's latest record. */
static bool
repair(const Placer *placer, GckCallState *call, History *history)
{
	call->request.repair_of = (placer->whole ? placer->whole : history->latest)->receipt.id;
	call->placement.follows = placer->whole;
	return take(call, history);
}

/* Makes it a replay of the last record of this one's attempt: a hold is followed by its outcome. */
static bool
replay(GckCallState *call, History *history, const GckRecord *record)
{
	ListCell *cell;

	foreach(cell, history->records)
		if (((GckRecord *) lfirst(cell))->attempt == record->attempt)
			call->placement.repeats = lfirst(cell);
	return take(call, history);
}

/* Gives a call the next free number of its operation. */
static void
start_history(const Placer *placer, GckCallState *call)
{
	ListCell *cell;

	foreach(cell, placer->latest)
		call->request.call += is_of_operation(lfirst(cell), call);
	foreach(cell, placer->calls->gated)
	{
		const GckCallState *other = lfirst(cell);

		if (other != call && other->is_new &&
			other->request.operation->name == call->request.operation->name)
			call->request.call++;
	}
	call->is_new = true;
}

/* A response without repair_of is the key's first, or that one again, or a misuse of the key. */
static void
place_first_list(Placer *placer)
{
	const List *calls = placer->calls->gated;
	bool differs = false;
	int repeated = 0;
	ListCell *cell;

	foreach(cell, placer->histories)
	{
		History *history = lfirst(cell);
		const GckRecord *first = linitial(history->records);
		int index = Max(first->place, 1) - 1;
		GckCallState *call = index < list_length(calls) ? list_nth(calls, index) : NULL;

		if (first->repair_of)
			continue;
		if (call && is_of_operation(first, call))
			call->placement.earlier = history->latest;
		if (call && call->placement.repeats == NULL && was_stored_as(call, first))
			repeated += replay(call, history, first);
		else
			differs = true;
	}
	foreach(cell, calls)
	{
		GckCallState *call = lfirst(cell);

		if (placer->histories == NIL)
			start_history(placer, call);
		else if (differs || repeated != list_length(calls))
			refuse(call, "key_reused",
				   "The key was first used with other calls or another context.");
	}
}

/* Has some call repaired this receipt, in whatever history? */
static bool
is_repaired(const List *records, const GckRecord *record)
{
	ListCell *cell;

	foreach(cell, records)
		if (gck_uuid_equal(((GckRecord *) lfirst(cell))->repair_of, record->receipt.id))
			return true;
	return false;
}

/* Offers the histories that repair_of names, and those that come along with them. */
static void
offer_histories(Placer *placer, const List *records)
{
	bool any = false;
	ListCell *cell;

	foreach(cell, records)
	{
		const GckRecord *record = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (!is_named(placer, record->receipt.id))
			continue;
		if (!list_member_ptr(placer->latest, record) || is_repaired(records, record))
			placer->stale = true;
		else if (placer->whole == NULL && rejects_whole_response(record))
			placer->whole = record;
		else
			any |= is_open(record);
	}
	foreach(cell, placer->histories)
	{
		History *history = lfirst(cell);
		const GckRecord *latest = history->latest;

		history->offered =
			is_open(latest) && (history->had_call || !is_repaired(records, latest)) &&
			(placer->whole || is_named(placer, latest->receipt.id) ||
			 (any && gck_receipt_has_response_code(&latest->receipt, GCK_ROLLED_BACK)));
	}
}

/* A repair that is itself sent again replays. */
static bool
place_resent(Placer *placer, GckCallState *call)
{
	ListCell *outer;
	ListCell *cell;

	foreach(outer, placer->histories)
	{
		History *history = lfirst(outer);

		foreach(cell, history->taken ? NIL : history->records)
		{
			const GckRecord *record = lfirst(cell);

			if (gck_digest_equal(record->fingerprint, call->fingerprint) &&
				is_named(placer, record->repair_of) &&
				(call->is_whole || is_of_operation(record, call)))
			{
				gck_calls_assign(placer->calls, call, record->key.operation);
				return replay(call, history, record);
			}
		}
	}
	return false;
}

/* A call that says what a history last said stays with it, whatever the rest of its context. */
static bool
place_unchanged(Placer *placer, GckCallState *call)
{
	ListCell *cell;

	foreach(cell, call->request.refusal ? NIL : placer->histories)
	{
		History *history = lfirst(cell);
		const GckRecord *latest = history->latest;
		bool same = was_stored_as(call, latest);

		if (!same && !(is_of_operation(latest, call) &&
					   gck_digest_equal(latest->content, call->placement.content)))
			continue;
		if (history->taken && call->repeatable)
			continue;
		if (history->offered && !history->taken)
			return repair(placer, call, history);
		if (!same && !gck_record_has_actor(latest, call->actor))
			return refuse(call, "scope_changed", "A repair cannot change the actor.");
		return replay(call, history, latest);
	}
	return false;
}

/* Places a call by the target that its trial found, if a history has that. */
static bool
place_tried(Placer *placer, GckCallState *call, const GckAdmission *trial)
{
	ListCell *cell;

	call->located = gck_admission_record(trial)->targets != NULL;
	call->placement.earlier = gck_task_obstacle(trial, placer->latest);
	if (call->placement.earlier)
		return refuse(call, GCK_ALREADY_DONE, GCK_TARGET_TAKEN);
	foreach(cell, placer->histories)
	{
		History *history = lfirst(cell);
		const GckRecord *latest = history->latest;

		/* Version 0.1.0 stored a scope and no target. */
		if (latest->receipt.gate == GCK_GATE_NONE || latest->receipt.gate == GCK_GATE_IDEMPOTENCY ||
			gck_receipt_has_response_code(&latest->receipt, GCK_DUPLICATE_CALL) ||
			!is_of_operation(latest, call) ||
			!(latest->target ? gck_target_overlaps(trial, latest)
							 : gck_scope_overlaps(trial, latest->scope)))
			continue;
		if (gck_key_refuse_repair(trial, latest) || (history->offered && !history->taken))
			return repair(placer, call, history);
	}
	return false;
}

/* A changed call goes to the history on its target, as a trial without locks finds that. */
static bool
place_by_target(Placer *placer, GckCallState *call)
{
	MemoryContext scratch;
	MemoryContext caller;
	const GckAdmission *trial;
	bool placed;

	if (call->request.refusal)
		return false;
	scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck trial", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	trial = gck_assess(&call->request, false);
	MemoryContextSwitchTo(caller);
	placed = place_tried(placer, call, trial);
	MemoryContextDelete(scratch);
	return placed;
}

/* The offered history that suits a call best: one that is bound to no row and needs no reviewer. */
static History *
choose_offer(const Placer *placer, const GckCallState *call)
{
	History *first = NULL;
	ListCell *cell;

	foreach(cell, placer->histories)
	{
		History *history = lfirst(cell);

		if (!history->offered || history->taken ||
			(call && !call->is_whole && !is_of_operation(history->latest, call)))
			continue;
		if (history->latest->scope == NULL && history->latest->receipt.retry != GCK_RETRY_INSPECT)
			return history;
		first = first ? first : history;
	}
	return first;
}

/* Any other call takes an offered history, or a new one if the key has had no calls yet. */
static bool
place_in_order(Placer *placer, GckCallState *call)
{
	History *history = choose_offer(placer, call);
	bool had_calls = false;
	ListCell *cell;

	call->placement.unlisted = call->request.refusal && !call->is_whole;
	if (call->placement.unlisted)
		return true;
	if (history)
	{
		gck_calls_assign(placer->calls, call, history->latest->key.operation);
		return repair(placer, call, history);
	}
	foreach(cell, placer->histories)
		had_calls |= ((History *) lfirst(cell))->had_call;
	if (placer->whole && !had_calls)
	{
		start_history(placer, call);
		call->request.repair_of = placer->whole->receipt.id;
		call->placement.follows = placer->whole;
		return true;
	}
	if (choose_offer(placer, NULL))
		return refuse(call, "scope_changed", "A repair cannot change the operation.");
	foreach(cell, placer->histories)
		if (placer->stale || ((History *) lfirst(cell))->offered)
			return refuse(
				call, "key_reused",
				"The call repeats no earlier one, and repair_of has no receipt left for it.");
	return refuse(call, "not_repairable", "The key has no receipt to repair.");
}

/* Calls that have found their rows choose first, since not every history would take them. */
static bool
place_located(Placer *placer, GckCallState *call)
{
	return call->located && place_in_order(placer, call);
}

/*
 * Version 0.1.0 stored no target for a commit.  If such a call is missing, and more calls are left
 * than histories are offered, any of them may be that call in other words.
 */
static bool
may_hide_old_commit(const Placer *placer, const List *left)
{
	int surplus = list_length(left);
	bool missing = false;
	ListCell *cell;

	foreach(cell, placer->histories)
	{
		const History *history = lfirst(cell);

		surplus -= history->offered && !history->taken;
		missing |= !history->taken && history->latest->place > 0 &&
				   history->latest->receipt.gate == GCK_GATE_NONE &&
				   history->latest->target == NULL;
	}
	return missing && surplus > 0;
}

/* Sets each call's placement, and the trail that they are judged against. */
void
gck_placement_decide(GckCalls *calls, const List *records, GckTrail *trail)
{
	static const Way ways[] = {place_resent, place_unchanged, place_by_target, place_located,
							   place_in_order};
	Placer placer = {calls};
	List *left = calls->repair_of != NIL ? list_copy(calls->gated) : NIL;
	ListCell *cell;

	group_histories(&placer, records);
	*trail = (GckTrail){list_copy(placer.latest), list_length(placer.latest)};
	if (calls->repair_of == NIL)
		place_first_list(&placer);
	else
		offer_histories(&placer, records);
	for (size_t i = 0; i < lengthof(ways); i++)
	{
		bool doubtful = ways[i] == place_located && may_hide_old_commit(&placer, left);

		foreach(cell, left)
		{
			CHECK_FOR_INTERRUPTS();
			if (doubtful ? refuse(lfirst(cell), "key_reused",
								  "More calls are new or changed than repair_of has receipts for.")
						 : ways[i](&placer, lfirst(cell)))
				left = foreach_delete_current(left, cell);
		}
	}
	Assert(left == NIL);
}
