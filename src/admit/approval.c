/*
 * approval.c
 *		The policy gate's verdict: hold a proposal, count a vote, or waive the rules that failed.
 *
 * A hold never changes what it shows.  If a value has changed when a reviewer approves, or the
 * reviewer amends the proposal, the hold ends and a new one takes its place.  So a hold's id names
 * the values that its reviewers saw, and a vote counts for no others.
 *
 * Rules and values are matched by name, so that a hold outlives its version.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "admit/approval.h"
#include "admit/key.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/target.h"
#include "admit/verdict.h"
#include "schema/check.h"
#include "json/convert.h"

/*
 * The member of a hold's "bound" that says how its scope names rows.  A row value's name has a dot.
 */
#define SCOPE_KEYS "keys"

/*
 * Tabs and line ends; and in UTF-8 the soft hyphen, the marks of zero width and the byte order
 * mark.
 */
#define CONTROLS "\t\n\v\f\r"
#define INVISIBLES "\u00AD\u200B\u200C\u200D\u200E\u200F\u2060\uFEFF"

/* How the values of an approval compare with those that its reviewer saw. */
typedef enum Likeness
{
	SAME,
	UNSEEN, /* some were not part of the hold */
	CHANGED
} Likeness;

/*
 * Names are typed and pasted by people.  Letter case, outer spaces, invisible characters and the
 * way in which an accent is encoded do not make another person.
 */
const char *
gck_approval_fold_name(const char *name)
{
	bool is_unicode = GetDatabaseEncoding() == PG_UTF8;
	Datum folded = CStringGetTextDatum(name);

	if (is_unicode)
		folded = DirectFunctionCall2(unicode_normalize_func, folded, CStringGetTextDatum("NFKC"));
	folded = DirectFunctionCall3(translate, folded,
								 CStringGetTextDatum(is_unicode ? CONTROLS INVISIBLES : CONTROLS),
								 CStringGetTextDatum(""));
	name = TextDatumGetCString(DirectFunctionCall1(btrim1, folded));
	return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

/* The tables that a contract locks for update, with their key columns. */
static const char *
describe_keys(const GckContract *contract)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, contract->locks)
	{
		const GckLock *lock = &((GckStep *) lfirst(cell))->lock;

		for (int i = 0; i < lock->nkeys && lock->mode != LockTupleShare; i++)
			appendStringInfo(&text, "%s.%s.%s ", get_namespace_name(get_rel_namespace(lock->root)),
							 get_rel_name(lock->root),
							 get_attname(lock->relid, lock->keys[i].attnum, false));
	}
	return text.data;
}

/* Are the held call's rows still known by the same tables and keys? */
static bool
has_same_keys(const GckAdmission *admission)
{
	const Jsonb *bound = admission->request->hold->bound;

	if (bound == NULL)
		return gck_digest_equal(admission->request->held->contract_hash,
								&admission->input.version->hash);
	return strcmp(gck_json_to_cstring(gck_json_get(gck_json_root(bound), SCOPE_KEYS)),
				  describe_keys(admission->contract)) == 0;
}

/*
 * Keeps an approval to the rows that were held.  If those can no longer be recognized, the row
 * values alone bind it.  An amendment is kept to the hold's target instead, if that is on record.
 */
void
gck_approval_limit_scope(GckAdmission *admission)
{
	const GckRecord *held = admission->request->held;

	Assert(held != NULL && admission->contract != NULL);
	admission->record.scope =
		(admission->request->amended ? held->target == NULL : has_same_keys(admission))
			? held->scope
			: NULL;
}

/* Fails the idempotency gate if an approval is about something else than its hold was. */
void
gck_approval_check_target(GckAdmission *admission)
{
	const GckRecord *held = admission->request->held;
	const bytea *target = admission->target.digests;

	Assert(held != NULL && !gck_failed(admission));

	/* The find phase checks the scope only if locks are taken. */
	if (!gck_takes_locks(admission))
		gck_scope_check(admission);
	if (gck_failed(admission) || held->target == NULL ||
		(gck_target_meets(target, held->target) &&
		 gck_digests_count_within(target, held->target) == gck_digests_count(target)))
		return;

	/* New rows of a gate_lock_all hold it again, unless another call may have had them. */
	if (admission->target.is_search && !admission->request->amended && held->key.task == NULL &&
		held->place == 0)
		return;

	/* Another version, or another key, may give the same call's target another name. */
	if (admission->request->amended ||
		(gck_digest_equal(held->contract_hash, admission->record.contract_hash) &&
		 has_same_keys(admission)))
		gck_verdict_refuse_key(admission, "scope_changed",
							   "The proposal is about another target than the one that was held.");
}

/* Did the rule hold this proposal?  A hold without "bound" is bound by the failure's own values. */
static bool
was_held_by(const GckHold *hold, GckJson failure)
{
	for (GckChildren seen = gck_children(gck_json_root(hold->seen)); gck_children_next(&seen);)
	{
		if (gck_json_equal(gck_json_get(seen.value, "rule"), gck_json_get(failure, "rule")) &&
			(hold->bound || gck_json_equal(seen.value, failure)))
			return true;
	}
	return false;
}

/*
 * Notes that the selected policy rule fails on the selected element, with the values that it used.
 */
void
gck_approval_note_failure(GckAdmission *admission)
{
	const GckStep *rule = admission->running.step;
	GckReview *review = &admission->verdict.review;
	GckBuilder builder = {0};
	GckJson failure;

	Assert(rule->gate == GCK_GATE_POLICY);
	if (!gck_takes_locks(admission) && admission->request->hold == NULL)
		return;
	gck_build_object(&builder, NULL);
	gck_build_string(&builder, "rule", rule->rule);
	gck_build_string(&builder, "path", gck_step_violation(admission, NULL, NULL)->path);
	gck_build_object(&builder, "values");
	gck_shown_add_selected(&builder, admission, &rule->only_if);
	gck_shown_add_selected(&builder, admission, &rule->value);
	gck_build_end(&builder);
	failure = gck_json_root(gck_build_finish(&builder));

	if (review->failures.state == NULL)
		gck_build_object(&review->failures, NULL);
	gck_build_json(&review->failures, psprintf("%d.%d", rule->id, admission->running.element),
				   failure);
	review->hold.approvals_needed = Max(review->hold.approvals_needed, rule->approvals);
	if (admission->request->hold && !was_held_by(admission->request->hold, failure))
		review->new_rule = true;
}

/* Are the elements of one array among those of another, in the same order? */
static bool
is_subsequence(GckJson part, GckJson whole)
{
	GckChildren rest = gck_children(whole);

	for (GckChildren wanted = gck_children(part); gck_children_next(&wanted);)
	{
		do
		{
			if (!gck_children_next(&rest))
				return false;
		} while (!gck_json_equal(wanted.value, rest.value));
	}
	return true;
}

/* Is this the name of a value that varies with a gate_each, or of the rows of a preview? */
static bool
is_per_element(const GckContract *contract, const char *name)
{
	ListCell *cell;

	foreach(cell, contract->variables)
	{
		if (strcmp(((GckVariable *) lfirst(cell))->name, name) == 0)
			return ((GckVariable *) lfirst(cell))->loop != NULL;
	}
	return true;
}

/*
 * Compares row values with those that the hold is bound to.  An amendment may leave elements out.
 */
static Likeness
compare_values(const GckAdmission *admission, const Jsonb *values)
{
	const GckHold *hold = admission->request->hold;
	Likeness likeness = SAME;

	if (hold->bound == NULL)
		return SAME;
	for (GckChildren now = gck_children(gck_json_root(values)); gck_children_next(&now);)
	{
		const char *name = gck_json_to_cstring(now.key);
		GckJson then = gck_json_get(gck_json_root(hold->bound), name);
		bool may_shrink = admission->request->amended && then.kind == GCK_JSON_ARRAY &&
						  now.value.kind == GCK_JSON_ARRAY &&
						  is_per_element(admission->contract, name);

		if (then.kind == GCK_JSON_ABSENT)
			likeness = UNSEEN;
		else if (may_shrink ? !is_subsequence(now.value, then) : !gck_json_equal(now.value, then))
			return CHANGED;
	}
	return likeness;
}

/*
 * Is a value the one that was seen, with at most more members in its objects?  The server's
 * containment would also let an array have more elements, or the same ones in another order.
 */
static bool
only_adds_members(GckJson value, GckJson seen)
{
	GckJsonCursor elements;

	check_stack_depth();
	if (value.kind != seen.kind || (seen.kind != GCK_JSON_ARRAY && seen.kind != GCK_JSON_OBJECT))
		return gck_json_equal(value, seen);
	if (seen.kind == GCK_JSON_ARRAY && gck_json_count(value) != gck_json_count(seen))
		return false;
	elements = gck_json_cursor(value, 0);
	for (GckChildren each = gck_children(seen); gck_children_next(&each);)
	{
		if (!only_adds_members(seen.kind == GCK_JSON_ARRAY
								   ? gck_json_next(&elements)
								   : gck_json_member(value, each.key.data, each.key.len),
							   each.value))
			return false;
	}
	return true;
}

/* A new version may fill in more defaults, but not change one that the reviewer saw. */
static bool
keeps_defaults(const GckAdmission *admission)
{
	const char *version_field = admission->input.version->version_field;
	Datum seen = JsonbPGetDatum(admission->request->hold->proposal);

	if (admission->request->amended)
		return true;
	if (version_field && JB_ROOT_IS_OBJECT(admission->request->hold->proposal))
		seen = DirectFunctionCall2(jsonb_delete, seen, CStringGetTextDatum(version_field));
	return only_adds_members(gck_json_root(admission->record.receipt.proposal),
							 gck_json_root(DatumGetJsonbP(seen)));
}

/*
 * These votes, which may be NULL, and the reviewer's unless it is among them.  A dry run has no
 * name.
 */
static Jsonb *
with_vote(const GckAdmission *admission, const Jsonb *votes)
{
	const char *reviewer = admission->request->reviewer;
	GckBuilder builder = {0};
	bool has_voted = false;

	gck_build_array(&builder, NULL);
	for (GckChildren vote = gck_children(gck_json_root(votes ? votes : gck_json_empty_array()));
		 gck_children_next(&vote);)
	{
		gck_build_json(&builder, NULL, vote.value);
		if (reviewer && strcmp(gck_approval_fold_name(reviewer),
							   gck_approval_fold_name(
								   gck_json_to_cstring(gck_json_get(vote.value, "reviewer")))) == 0)
			has_voted = true;
	}
	if (!has_voted)
	{
		gck_build_object(&builder, NULL);
		gck_build_string(&builder, "reviewer", reviewer);
		gck_step_prepare_output(admission, TIMESTAMPTZOID);
		gck_build_datum(&builder, "at", TimestampTzGetDatum(admission->record.decided_at), false,
						TIMESTAMPTZOID);
		gck_build_string(&builder, "note", admission->request->note);
		gck_build_end(&builder);
	}
	return gck_build_finish(&builder);
}

/* Fills in what a new hold would show and be bound to.  Returns its row values. */
static Jsonb *
describe_hold(GckAdmission *admission)
{
	const GckContract *contract = admission->contract;
	GckHold *hold = &admission->verdict.review.hold;
	Jsonb *used = gck_shown_row_values(
		admission, list_concat_copy(contract->rules[GCK_GATE_POLICY], contract->effects));
	GckBuilder builder = {0};
	Jsonb *values;

	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(used));
	gck_build_members(&builder, gck_json_root(gck_shown_row_values(admission, contract->shows)));
	values = gck_build_finish(&builder);

	builder = (GckBuilder){0};
	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(values));
	gck_build_string(&builder, SCOPE_KEYS, describe_keys(contract));
	hold->bound = gck_build_finish(&builder);
	hold->shown = gck_shown_to_reviewers(admission, used);
	return values;
}

/*
 * Counts the reviewer's vote on values that are as they were, and waives the rules if it is the
 * last.
 */
static void
count_vote(GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	GckReview *review = &admission->verdict.review;

	/*
	 * A rule that no reviewer has seen fail needs another look, unless it needs a second one
	 * anyway.
	 */
	if (review->new_rule && !(request->amended && review->hold.approvals_needed > 1))
		return;
	review->hold.votes = with_vote(admission, request->amended ? NULL : request->hold->votes);
	if ((int) gck_json_count(gck_json_root(review->hold.votes)) >= review->hold.approvals_needed)
		gck_verdict_clear(admission);
	else
		review->only_votes = !request->amended;
}

/*
 * An approval that no rule holds any longer.  The reviewer still approved certain effects, so it is
 * held again, as it was, if those would now use other values.
 */
static void
check_unheld(GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	GckHold *hold = &admission->verdict.review.hold;
	GckViolation *violation;

	if (compare_values(admission, gck_shown_row_values(admission, admission->contract->effects)) !=
			CHANGED &&
		keeps_defaults(admission))
	{
		hold->votes = with_vote(admission, request->amended ? NULL : request->hold->votes);
		return;
	}
	(void) describe_hold(admission);
	hold->seen = request->hold->seen;
	hold->approvals_needed = request->hold->approvals_needed;
	violation = gck_violation(request->held->receipt.code, "",
							  "A value that the effects use has changed since it was held.");
	violation->rule = request->held->receipt.rule;
	admission->running.step = NULL;
	gck_verdict_add(admission, GCK_GATE_POLICY, violation);
}

/* Ends the policy gate, once all of its rules have been checked. */
void
gck_approval_decide(GckAdmission *admission)
{
	GckReview *review = &admission->verdict.review;

	Assert(admission->record.receipt.gate >= GCK_GATE_POLICY);
	review->before_effects = GetCurrentCommandId(false);
	if (unlikely(review->failures.state) && !admission->request->unqueued)
	{
		const Jsonb *values = describe_hold(admission);

		review->hold.seen = gck_build_finish(&review->failures);
		if (admission->request->hold && compare_values(admission, values) == SAME &&
			keeps_defaults(admission))
			count_vote(admission);
	}
	else if (unlikely(admission->request->hold))
		check_unheld(admission);
}

/*
 * Has someone changed a row that an approval's effects read for themselves, since it was compared?
 * No lock keeps the application's own SQL from that, and an effect may wait long before it reads.
 */
bool
gck_approval_was_overtaken(GckAdmission *admission)
{
	const Jsonb *values;

	if (likely(admission->request->hold == NULL) || gck_failed(admission) ||
		IsolationUsesXactSnapshot())
		return false;
	admission->verdict.review.has_written = true;
	values = gck_shown_row_values(admission, admission->contract->effects);
	admission->running.step = NULL;
	return compare_values(admission, values) == CHANGED;
}

/*
 * Is an approval's verdict the outcome of its hold?  The hold goes on waiting if it needs more
 * votes, if the reviewer's amendment is refused, or while the operation is paused.
 */
bool
gck_approval_ends_hold(const GckAdmission *admission)
{
	GckAction action = admission->record.receipt.action;

	Assert(admission->request->held != NULL);
	if (admission->verdict.review.only_votes || admission->contract == NULL)
		return false;
	return !admission->request->amended || action == GCK_ACTION_COMMIT || action == GCK_ACTION_HOLD;
}
