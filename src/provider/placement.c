/*
 * placement.c
 *		Fitting a response's calls to what their key has already seen.
 *
 * A key has one history for each call of its first response, numbered within the operation, so the
 * first is also the one that gate_admit uses.  A history has at most one effect, and the rules here
 * keep a later response from adding histories or from saying one thing in two of them:
 *
 * - Without repair_of, a response is the first, or repeats the first, or is refused as a whole.
 * - With it, a call that says what a history last said stays with that history.  The other calls
 *   take the histories that repair_of names, in order, and any beyond those are refused.
 * - A history that is closed, by a commit or a verdict that this caller may not repair, must not
 *   come back reworded in an open one.  So a changed call that names its rows stays with a closed
 *   rejection; and where there are too many changed calls to tell which is which, none is placed.
 * - A rejection of a whole response stands for the calls that the response should have had: those
 *   that are still open or, if no response has had calls yet, as many as now come.
 *
 * Whether a repair is allowed is left to the idempotency gate.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "admit/inspect.h"
#include "provider/placement.h"
#include "provider/response.h"

typedef struct History
{
	List *records;
	GckRecord *latest;
	bool had_call; /* and not only rejections of whole responses */
	bool named;	   /* it has a target */
	bool taken;	   /* by one of this response's calls */
} History;

/* A receipt that the response may repair. */
typedef struct Target
{
	History *history;
	const GckRecord *record;
	const GckRecord *through; /* the rejected response that was named in its place, if any */
} Target;

typedef struct Placer
{
	const GckCalls *calls;
	const List *records;
	List *histories;
	List *targets;
	const GckRecord *opening; /* a rejected response, in whose place any number of calls may come */
} Placer;

static bool
is_of_operation(const GckRecord *record, const GckCallState *call)
{
	return strcmp(record->key.operation, call->request.operation->name) == 0;
}

static bool
rejects_whole_response(const GckRecord *record)
{
	return record->receipt.gate == GCK_GATE_RESPONSE &&
		   !gck_receipt_has_response_code(&record->receipt, GCK_DUPLICATE_CALL) &&
		   !gck_receipt_has_response_code(&record->receipt, GCK_ROLLED_BACK);
}

static bool
is_duplicate(const GckCallState *call)
{
	return call->request.refusal && strcmp(call->request.refusal->code, GCK_DUPLICATE_CALL) == 0;
}

static bool
is_whole_response(const GckCallState *call)
{
	return call->request.refusal && !is_duplicate(call);
}

static bool
is_open(const History *history)
{
	return history->latest->receipt.retry != GCK_RETRY_NONE &&
		   history->latest->receipt.retry != GCK_RETRY_NEVER;
}

/* Has some call repaired this receipt, in whatever history? */
static bool
is_repaired(const Placer *placer, const GckRecord *record)
{
	ListCell *cell;

	foreach(cell, placer->records)
		if (gck_uuid_equal(((GckRecord *) lfirst(cell))->repair_of, record->receipt.id))
			return true;
	return false;
}

/* A rejected first response has no room for more calls, once some have come in its place. */
static bool
is_spent(const Placer *placer, const History *history)
{
	return !history->had_call && is_repaired(placer, history->latest);
}

static bool
is_named(const Placer *placer, const pg_uuid_t *id)
{
	ListCell *cell;

	foreach(cell, placer->calls->repair_of)
		if (gck_uuid_equal(lfirst(cell), id))
			return true;
	return false;
}

static List *
group_histories(const List *records)
{
	List *histories = NIL;
	History *history = NULL;
	ListCell *cell;

	foreach(cell, records)
	{
		GckRecord *record = lfirst(cell);

		if (history == NULL || history->latest->key.call != record->key.call ||
			strcmp(history->latest->key.operation, record->key.operation) != 0)
		{
			history = palloc0(sizeof(History));
			histories = lappend(histories, history);
		}
		history->records = lappend(history->records, record);
		history->latest = record;
		history->had_call |= !rejects_whole_response(record);
	}
	return histories;
}

static void
refuse(GckCallState *call, const char *code, const char *detail)
{
	call->placement.refusal = gck_violation(code, "", detail);
}

static void
take_history(GckCallState *call, History *history)
{
	history->taken = true;
	call->request.call = history->latest->key.call;
	call->placement.known = list_length(history->records);
}

/* The last record of this one's attempt: a hold is followed by the verdict on it. */
static void
replay(GckCallState *call, History *history, const GckRecord *record)
{
	ListCell *cell;

	take_history(call, history);
	foreach(cell, history->records)
		if (((GckRecord *) lfirst(cell))->attempt == record->attempt)
			call->placement.repeats = lfirst(cell);
}

/* Gives a call the next free number of its operation. */
static void
start_history(const Placer *placer, GckCallState *call)
{
	ListCell *cell;

	foreach(cell, placer->histories)
	{
		const GckRecord *latest = ((History *) lfirst(cell))->latest;

		if (is_of_operation(latest, call))
			call->request.call = Max(call->request.call, latest->key.call + 1);
	}
	foreach(cell, placer->calls->calls)
	{
		const GckCallState *earlier = lfirst(cell);

		if (earlier == call)
			break;
		if (earlier->request.operation->name == call->request.operation->name)
			call->request.call = Max(call->request.call, earlier->request.call + 1);
	}
}

/* A key that gate_admit used under an operation that is not called here is another key. */
static bool
concerns_response(const Placer *placer, const GckRecord *first)
{
	ListCell *cell;

	foreach(cell, placer->calls->calls)
		if (is_of_operation(first, lfirst(cell)))
			return true;
	return first->place > 0;
}

static void
place_first_list(Placer *placer)
{
	const List *calls = placer->calls->calls;
	bool used = false;
	bool differs = false;
	int repeated = 0;
	ListCell *cell;

	foreach(cell, placer->histories)
	{
		History *history = lfirst(cell);
		const GckRecord *first = linitial(history->records);
		int index = Max(first->place, 1) - 1;
		GckCallState *call = index < list_length(calls) ? list_nth(calls, index) : NULL;

		if (!concerns_response(placer, first))
			continue;
		used = true;
		if (first->repair_of)
			continue;
		if (call && is_of_operation(first, call) &&
			gck_digest_equal(first->fingerprint, call->fingerprint))
		{
			repeated += call->placement.repeats == NULL;
			replay(call, history, first);
		}
		else
			differs = true;
	}

	foreach(cell, calls)
	{
		if (!used)
			start_history(placer, lfirst(cell));
		else if (differs || repeated != list_length(calls))
			refuse(lfirst(cell), "key_reused",
				   "The key was first used with other calls or another context.");
	}
}

static void
add_target(Placer *placer, Target target)
{
	Target *copy = palloc(sizeof(Target));

	*copy = target;
	target.history->named = true;
	placer->targets = lappend(placer->targets, copy);
}

static void
add_named_target(Placer *placer, const pg_uuid_t *id)
{
	ListCell *history;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(history, placer->histories)
		foreach(cell, ((History *) lfirst(history))->records)
			if (gck_uuid_equal(((GckRecord *) lfirst(cell))->receipt.id, id))
				add_target(placer, (Target){lfirst(history), lfirst(cell)});
}

static void
find_targets(Placer *placer)
{
	const GckRecord *response = NULL;
	bool had_calls = false;
	ListCell *cell;

	foreach(cell, placer->calls->repair_of)
		add_named_target(placer, lfirst(cell));
	foreach(cell, placer->targets)
	{
		const GckRecord *record = ((Target *) lfirst(cell))->record;

		if (response == NULL && rejects_whole_response(record) && !is_repaired(placer, record))
			response = record;
	}
	if (response == NULL)
		return;

	foreach(cell, placer->histories)
	{
		History *history = lfirst(cell);

		if (!concerns_response(placer, linitial(history->records)))
			continue;
		had_calls |= history->had_call;
		if (is_open(history) && !is_spent(placer, history))
			add_target(placer, (Target){history, history->latest, response});
	}
	placer->opening = had_calls ? NULL : response;
}

static void
repair(const Placer *placer, GckCallState *call, const Target *target)
{
	take_history(call, target->history);
	call->request.repair_of = (target->through ? target->through : target->record)->receipt.id;
	call->placement.follows = target->through;
	if (is_spent(placer, target->history))
		refuse(call, "key_reused", "A repair must name the key's latest receipt.");
}

/* The record of a re-asked call that is itself sent again; NULL if it is not. */
static const GckRecord *
find_resent(const Placer *placer, const GckCallState *call, const History *history)
{
	ListCell *cell;

	foreach(cell, history->records)
	{
		const GckRecord *record = lfirst(cell);

		if (gck_digest_equal(record->fingerprint, call->fingerprint) &&
			is_named(placer, record->repair_of))
			return record;
	}
	return NULL;
}

static bool
place_resent(const Placer *placer, GckCallState *call, History *history)
{
	const GckRecord *record = history->taken ? NULL : find_resent(placer, call, history);

	if (record)
		replay(call, history, record);
	return record != NULL;
}

/* A call that was only undone for another's sake comes along with any new repair. */
static const Target *
reason_to_repair(const Placer *placer, const History *history)
{
	ListCell *cell;

	foreach(cell, is_open(history) ? placer->targets : NIL)
	{
		const Target *target = lfirst(cell);

		if (target->record == history->latest ||
			(gck_receipt_has_response_code(&history->latest->receipt, GCK_ROLLED_BACK) &&
			 target->record == target->history->latest && is_open(target->history)))
			return target;
	}
	return NULL;
}

/*
 * Neither the context, which a repair may change, nor whether the history is taken matters here:
 * the call would take effect twice.
 */
static bool
place_unchanged(const Placer *placer, GckCallState *call, History *history)
{
	const GckRecord *latest = history->latest;
	const Target *target;

	if (!gck_digest_equal(latest->content, call->placement.content) &&
		!gck_digest_equal(latest->fingerprint, call->fingerprint))
		return false;
	if (!history->taken && (target = reason_to_repair(placer, history)) != NULL)
	{
		repair(placer, call, &(Target){history, latest, target->through});
		return true;
	}
	replay(call, history, latest);
	if (!gck_record_has_actor(latest, call->actor))
		refuse(call, "scope_changed", "A repair cannot change the actor.");
	return true;
}

/* Has the call's operation a free target that would take a proposal for any rows? */
static bool
has_target_without_scope(const Placer *placer, const GckCallState *call)
{
	ListCell *cell;

	foreach(cell, placer->targets)
	{
		const History *history = ((Target *) lfirst(cell))->history;

		if (!history->taken && history->latest->scope == NULL &&
			history->latest->receipt.gate != GCK_GATE_NONE &&
			is_of_operation(history->latest, call))
			return true;
	}
	return false;
}

/* Keeps a changed call with a closed rejection, whether or not repair_of names that. */
static bool
place_by_rows(const Placer *placer, GckCallState *call, History *history)
{
	const GckRecord *latest = history->latest;

	if (history->taken || latest->scope == NULL || latest->receipt.gate == GCK_GATE_NONE ||
		!gck_key_is_closed(call->input, latest))
		return false;
	if (!call->tried && has_target_without_scope(placer, call))
		call->rows = gck_scope_of(gck_assess(&call->request, false));
	call->tried = true;
	if (call->rows == NULL || !gck_scope_overlaps(call->rows, latest->scope))
		return false;
	take_history(call, history);
	refuse(call, "not_repairable",
		   "The call names a row of an earlier call that may not be repaired.");
	return true;
}

/* Lets "place" try each call that has no place yet on each history of its operation. */
static List *
place_by_content(const Placer *placer, const List *calls,
				 bool (*place)(const Placer *, GckCallState *, History *))
{
	List *left = NIL;
	ListCell *call;
	ListCell *cell;

	foreach(call, calls)
	{
		bool placed = false;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, placer->histories)
		{
			History *history = lfirst(cell);

			if (!placed && is_of_operation(history->latest, lfirst(call)))
				placed = place(placer, lfirst(call), history);
		}
		if (!placed)
			left = lappend(left, lfirst(call));
	}
	return left;
}

/* The first free target, of the call's operation if there is a call. */
static const Target *
next_target(const Placer *placer, const GckCallState *call)
{
	ListCell *cell;

	foreach(cell, placer->targets)
	{
		const Target *target = lfirst(cell);

		if (!target->history->taken &&
			!gck_receipt_has_response_code(&target->record->receipt, GCK_DUPLICATE_CALL) &&
			(call == NULL || is_of_operation(target->record, call)))
			return target;
	}
	return NULL;
}

/* Are there more changed calls of this operation than targets, with a closed call unaccounted for?
 */
static bool
is_ambiguous(const Placer *placer, const List *changed, const GckCallState *call)
{
	bool missing = false;
	int surplus = 0;
	ListCell *cell;

	foreach(cell, changed)
		surplus += !is_duplicate(lfirst(cell)) &&
				   ((GckCallState *) lfirst(cell))->request.operation->name ==
					   call->request.operation->name;
	foreach(cell, placer->histories)
	{
		const History *history = lfirst(cell);

		if (history->taken || !is_of_operation(history->latest, call) ||
			gck_receipt_has_response_code(&history->latest->receipt, GCK_DUPLICATE_CALL))
			continue;
		if (history->named)
			surplus--;
		else
			missing |= history->had_call && gck_key_is_closed(call->input, history->latest);
	}
	return missing && surplus > 0;
}

static List *
refuse_ambiguous(const Placer *placer, const List *changed)
{
	List *left = NIL;
	ListCell *cell;

	foreach(cell, changed)
	{
		GckCallState *call = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (!is_duplicate(call) && next_target(placer, call) && is_ambiguous(placer, changed, call))
			refuse(call, "key_reused",
				   "More calls are new or changed than repair_of has receipts for.");
		else
			left = lappend(left, call);
	}
	return left;
}

static void
place_changed(const Placer *placer, GckCallState *call)
{
	const Target *target = next_target(placer, call);

	CHECK_FOR_INTERRUPTS();
	if (is_duplicate(call))
		call->placement.unlisted = true;
	else if (target)
		repair(placer, call, target);
	else if (placer->opening)
	{
		start_history(placer, call);
		call->request.repair_of = placer->opening->receipt.id;
		call->placement.follows = placer->opening;
	}
	else if (placer->histories == NIL)
		refuse(call, "not_repairable", "The key has no receipt to repair.");
	else if (next_target(placer, NULL))
		refuse(call, "scope_changed", "A repair cannot change the operation.");
	else
		refuse(call, "key_reused",
			   "The call repeats no earlier one, and repair_of has no receipt left for it.");
}

/* A rejected response is an attempt at the first target that is open, and takes its operation. */
static void
aim_whole_response(Placer *placer, GckCallState *response)
{
	const Target *target = NULL;
	ListCell *cell;

	foreach(cell, placer->targets)
	{
		const Target *next = lfirst(cell);
		bool resent = find_resent(placer, response, next->history) != NULL;

		if (target == NULL || resent || (!is_open(target->history) && is_open(next->history)))
			target = next;
		if (resent)
			break;
	}
	if (target == NULL)
		return;
	placer->targets = list_make1(unconstify(Target *, target));
	gck_calls_assign(placer->calls, response, target->record->key.operation);
}

void
gck_placement_decide(GckCalls *calls, const List *records)
{
	Placer placer = {calls, records, group_histories(records)};
	const List *left = calls->calls;
	ListCell *cell;

	if (calls->repair_of == NIL)
	{
		place_first_list(&placer);
		return;
	}
	find_targets(&placer);
	if (is_whole_response(linitial(left)))
		aim_whole_response(&placer, linitial(left));
	left = place_by_content(&placer, left, place_resent);
	left = place_by_content(&placer, left, place_unchanged);
	left = place_by_content(&placer, left, place_by_rows);
	left = refuse_ambiguous(&placer, left);
	foreach(cell, left)
		place_changed(&placer, lfirst(cell));
}
