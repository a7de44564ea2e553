/*
 * task.c
 *		Within a task, an operation has at most one effect on each target.
 *
 * A task's calls, of whatever operation, are numbered in one sequence: its trail.  A call is judged
 * against the whole trail and stored as the next, so of two that read the same trail the ledger's
 * unique index lets one through, and the other starts over.  That needs no lock, however many
 * targets they have.  A hold's outcome is stored under the number of the call that was held.
 *
 * The calls of a response under a key have a trail too, for the rule about targets alone.  Their
 * numbers, replays and repairs are the business of provider/placement.c.
 */
#include "postgres.h"

#include "admit/key.h"
#include "admit/problem.h"
#include "admit/target.h"
#include "admit/task.h"
#include "admit/verdict.h"
#include "base/arguments.h"
#include "base/settings.h"

/* How many records this backend has set out to add to any task. */
static uint64 records_added = 0;

/* Does it have a task of its own to be placed in?  An approval has the place of what was held. */
static bool
is_in_task(const GckAdmission *admission)
{
	return unlikely(admission->trail != NULL) && admission->request->task != NULL;
}

/* Reads the latest record of each call, once every transaction that is adding one has ended. */
static void
read_trail(GckTrail *trail, const GckKey *key)
{
	gck_trail_read(trail, key);
	trail->records_added = records_added;
}

/* The number after the trail's last. */
static int
next_place(const GckTrail *trail)
{
	return trail->records != NIL ? ((GckRecord *) llast(trail->records))->key.call + 1 : 0;
}

/* May its effect run again on a target?  Before it has a version, the newest one says. */
static bool
is_repeatable(const GckAdmission *admission)
{
	const GckOperation *operation = admission->request->operation;

	if (admission->input.version)
		return admission->input.version->repeatable;
	return operation->versions != NIL && gck_version_get(operation, NULL)->repeatable;
}

/* Are two calls the same, in their context too, either as they were sent or after defaults? */
static bool
are_equal(const GckRecord *a, const GckRecord *b)
{
	return (gck_digest_equal(a->fingerprint, b->fingerprint) ||
			gck_digest_equal(a->content, b->content)) &&
		   strcmp(a->key.operation, b->key.operation) == 0;
}

/* Was the call turned away because of other calls, with no verdict on what it proposed? */
static bool
was_turned_away(const GckRecord *record)
{
	return record->seq <= 1 &&
		   (record->receipt.gate == GCK_GATE_IDEMPOTENCY ||
			gck_receipt_has_response_code(&record->receipt, GCK_DUPLICATE_CALL) ||
			gck_receipt_has_response_code(&record->receipt, GCK_ROLLED_BACK));
}

/* The index of the latest equal call that was turned away, or of one that was not; or -1. */
static int
find_equal(const GckAdmission *admission, bool turned_away)
{
	const List *records = admission->trail->records;
	int i = list_length(records);

	while (--i >= 0)
	{
		const GckRecord *record = list_nth(records, i);

		if (are_equal(record, &admission->record) && was_turned_away(record) == turned_away)
			break;
	}
	return i;
}

/* Does a later call bear on an earlier one? */
typedef bool (*Bearing)(const GckRecord *later, const GckRecord *record);

/* Did the later call commit on the same target? */
static bool
overwrites(const GckRecord *later, const GckRecord *record)
{
	return later->receipt.action == GCK_ACTION_COMMIT &&
		   strcmp(later->key.operation, record->key.operation) == 0 &&
		   gck_target_meets(later->target, record->target);
}

/* Did it do that, or repair the earlier call, or judge it again? */
static bool
supersedes(const GckRecord *later, const GckRecord *record)
{
	return overwrites(later, record) ||
		   (!was_turned_away(later) &&
			(gck_uuid_equal(later->repair_of, record->receipt.id) || are_equal(later, record)));
}

/* Does any call after the one at this index bear on it in this way? */
static bool
has_later(const List *records, int index, Bearing bears)
{
	ListCell *cell;

	Assert(index >= 0 && index < list_length(records));
	for_each_from(cell, records, index + 1)
	{
		if (bears(lfirst(cell), list_nth(records, index)))
			return true;
	}
	return false;
}

/* Is it an earlier call of the same atomic response, which may yet be undone? */
static bool
may_be_undone(const GckAdmission *admission, int index)
{
	const GckRecord *record = list_nth(admission->trail->records, index);

	return admission->request->unqueued &&
		   (is_in_task(admission) ? record->key.call : index) >= admission->trail->stored;
}

/* Makes the call a replay if it equals one that committed, was held, or was rejected for good. */
static void
replay_equal(GckAdmission *admission)
{
	const List *records;
	const GckRecord *equal;
	int index;
	bool settled;

	gck_trail_recall(admission->trail, &admission->record, false);
	records = admission->trail->records;
	index = find_equal(admission, false);
	if (index < 0 || may_be_undone(admission, index))
		return;
	equal = list_nth(records, index);
	if (equal->receipt.action == GCK_ACTION_HOLD)
		settled = equal->expires_at != 0;
	else
		settled = equal->receipt.action == GCK_ACTION_COMMIT || equal->seq > 1 ||
				  equal->receipt.retry == GCK_RETRY_NEVER;
	if (settled && !(is_repeatable(admission) && has_later(records, index, overwrites)))
		gck_key_repeat(admission, equal);
}

/* A response's calls share one trail, which the first of them reads. */
void
gck_task_look_up(GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	GckTrail *trail = admission->trail =
		request->trail ? request->trail : palloc0(sizeof(GckTrail));

	Assert(request->task != NULL && request->key == NULL);
	gck_check_name("task", request->task, GCK_MAX_KEY);
	if (!trail->is_read)
	{
		read_trail(trail, &admission->record.key);
		trail->stored = next_place(trail);
		trail->newest = trail->records != NIL ? llast(trail->records) : NULL;
		trail->is_read = true;
	}
	/* What a repeatable call repeats depends on the calls before it in its response. */
	if (request->trail == NULL || !is_repeatable(admission))
		replay_equal(admission);
}

/* The latest equal call, if that was refused for good because of other calls; otherwise NULL. */
static const GckRecord *
find_same_refusal(const GckAdmission *admission)
{
	int index = find_equal(admission, true);
	const GckRecord *record = index >= 0 ? list_nth(admission->trail->records, index) : NULL;

	return record && record->receipt.gate == GCK_GATE_IDEMPOTENCY ? record : NULL;
}

/* How many of the task's calls were refused.  One that was undone for another's sake was not. */
static int
count_refusals(const GckTrail *trail)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, trail->records)
	{
		const GckRecord *record = lfirst(cell);

		count += record->receipt.action != GCK_ACTION_COMMIT && record->expires_at == 0 &&
				 !gck_receipt_has_response_code(&record->receipt, GCK_ROLLED_BACK);
	}
	return count;
}

/* The proposal has been through the schema gate by now, so its defaults are known. */
void
gck_task_place(GckAdmission *admission)
{
	GckRecord *record = &admission->record;
	Jsonb *normalized = record->receipt.proposal;

	if (!is_in_task(admission) || admission->replay)
		return;
	record->content =
		normalized == NULL || normalized == admission->input.given
			? record->fingerprint
			: gck_key_fingerprint(admission->request, normalized, admission->request->context);
	replay_equal(admission);
	if (admission->replay)
		return;

	record->key.call = next_place(admission->trail);
	record->seq = record->attempt = 1;
	gck_trail_recall_refusals(admission->trail,
							  gck_max_task_refusals - count_refusals(admission->trail));
	if (likely(count_refusals(admission->trail) < gck_max_task_refusals))
		return;
	/* The trail stops growing, so a model that loops cannot make each call dearer than the last. */
	gck_verdict_refuse_key(admission, "too_many_attempts", GCK_TASK_SPENT);
	if (find_same_refusal(admission))
		gck_key_repeat(admission, find_same_refusal(admission));
}

/*
 * Fails the idempotency gate.  The call keeps its place, unless it is a repair under a key.  If an
 * equal call of the task was refused for the same reason, it replays that instead.
 */
static void
turn_away(GckAdmission *admission, GckViolation *violation, const GckRecord *earlier)
{
	GckRecord *record = &admission->record;
	const GckRecord *same = is_in_task(admission) ? find_same_refusal(admission) : NULL;

	gck_verdict_add(admission, GCK_GATE_IDEMPOTENCY, violation);
	gck_key_name_earlier(admission, earlier);
	if (is_in_task(admission))
		record->attempt = 0;
	else if (record->repair_of)
		record->seq = record->attempt = 0;
	if (same && strcmp(same->receipt.code, violation->code) == 0 &&
		gck_uuid_equal(same->earlier, record->earlier))
		gck_key_repeat(admission, same);
}

/* The index of a call whose commit or waiting hold leaves the target no room; or -1. */
static int
find_obstacle(const GckAdmission *admission, const List *records)
{
	ListCell *cell;

	foreach(cell, records)
	{
		const GckRecord *record = lfirst(cell);

		if ((record->receipt.action == GCK_ACTION_COMMIT
				 ? !is_repeatable(admission)
				 : record->expires_at > admission->record.decided_at) &&
			gck_target_overlaps(admission, record))
			return foreach_current_index(cell);
	}
	return -1;
}

/* The same in its own trail, with what bears on the rows that it has found. */
static int
recall_obstacle(const GckAdmission *admission)
{
	GckRecord call = admission->record;

	if (call.target == NULL && admission->target.names != NIL)
		call.target = gck_digests_of(admission->target.names);
	gck_trail_recall(admission->trail, &call, !is_repeatable(admission));
	return find_obstacle(admission, admission->trail->records);
}

/* The same among these records, as a record or NULL. */
const GckRecord *
gck_task_obstacle(const GckAdmission *admission, const List *records)
{
	int index = find_obstacle(admission, records);

	return index >= 0 ? list_nth(records, index) : NULL;
}

/*
 * A call that differs from the rejections on its target is a repair, which each of them must allow.
 * One that equals a rejection is that same attempt again.
 */
static void
check_rejections(GckAdmission *admission)
{
	const List *records = admission->trail->records;
	GckRecord *own = &admission->record;
	int equal = find_equal(admission, false);
	ListCell *cell;

	if (equal >= 0 &&
		gck_target_meets(((GckRecord *) list_nth(records, equal))->target, own->target) &&
		!has_later(records, equal, overwrites))
	{
		own->attempt = ((GckRecord *) list_nth(records, equal))->attempt;
		return;
	}
	foreach(cell, records)
	{
		const GckRecord *record = lfirst(cell);
		GckViolation *refusal;

		if (record->receipt.action == GCK_ACTION_COMMIT || was_turned_away(record) ||
			!gck_target_overlaps(admission, record) ||
			has_later(records, foreach_current_index(cell), supersedes))
			continue;
		refusal = gck_key_refuse_repair(admission, record);
		if (refusal)
		{
			turn_away(admission, refusal, NULL);
			return;
		}
		own->repair_of = record->receipt.id;
		own->attempt = Max(own->attempt, record->attempt + 1);
	}
}

/* The rule about targets, and in a task the rules for repairs. */
void
gck_task_check_target(GckAdmission *admission)
{
	int index;

	if (likely(admission->trail == NULL) || admission->record.receipt.gate == GCK_GATE_IDEMPOTENCY)
		return;
	Assert(admission->mode == GCK_MODE_ADMIT && admission->running.step == NULL);
	index = recall_obstacle(admission);
	if (index >= 0 && may_be_undone(admission, index))
		gck_verdict_add(admission, GCK_GATE_RESPONSE,
						gck_violation(GCK_DUPLICATE_CALL, "",
									  "an earlier call of the same response has the same target"));
	else if (index >= 0)
		turn_away(admission, gck_violation(GCK_ALREADY_DONE, "", GCK_TARGET_TAKEN),
				  list_nth(admission->trail->records, index));
	else if (is_in_task(admission) && admission->target.known)
		check_rejections(admission);
}

/* Keeps the task from being pruned, and makes room for calls that its own effects made in it. */
GckProgress
gck_task_finish(GckAdmission *admission)
{
	GckTrail *trail = admission->trail;

	if (!is_in_task(admission) || admission->replay || admission->record.seq == 0)
		return GCK_PROCEED;
	if (trail->records_added != records_added && !gck_failed(admission))
	{
		read_trail(trail, &admission->record.key);
		if (recall_obstacle(admission) >= 0)
			return GCK_START_OVER;
		admission->record.key.call = next_place(trail);
	}
	if (next_place(trail) < trail->stored || (trail->newest && !gck_record_protect(trail->newest)))
		gck_record_lost_to_pruning();
	trail->records_added = ++records_added;
	return GCK_PROCEED;
}

/* The trail refers to the admission's own record, so it follows if the batch is undone. */
void
gck_task_note(GckAdmission *admission)
{
	if (admission->trail && admission->replay == NULL && admission->record.seq > 0)
		admission->trail->records = lappend(admission->trail->records, &admission->record);
}
