/*
 * ending.c
 *		Holds that end without being judged again: by denial or by expiry.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "ledger/ending.h"
#include "ledger/violations.h"
#include "stats/counters.h"

/* Raises the error for an id that names no hold. */
void
gck_ending_no_such_hold(const pg_uuid_t *id)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("receipt %s is not a hold", gck_uuid_text(id)),
			errhint("The view gate_holds lists what waits for a reviewer."));
}

/* The same in every transaction, since a replay may see it before it is committed. */
static pg_uuid_t
expiry_id(const GckRecord *held)
{
	pg_uuid_t id = gck_uuid_generate(held->expires_at);

	memcpy(id.data + UUID_LEN / 2, held->receipt.id->data + UUID_LEN / 2, UUID_LEN / 2);
	id.data[UUID_LEN - 1] ^= 1;
	return id;
}

/*
 * The record of a hold that a reviewer, or else the passing of time, ends without judging it again.
 */
static GckRecord *
rejection(const GckRecord *held, const char *code, const char *detail, const char *reviewer)
{
	GckRecord *record = palloc(sizeof(GckRecord));
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));
	GckViolation *violation = gck_violation(code, "", detail);

	*record = *held;
	record->decided_at = reviewer ? GetCurrentTimestamp() : held->expires_at;
	*id = reviewer ? gck_uuid_generate(record->decided_at) : expiry_id(held);
	violation->rule = held->receipt.rule;
	record->receipt.id = id;
	record->receipt.action = GCK_ACTION_REJECT;
	record->receipt.code = code;
	record->receipt.violations = gck_violations_json(list_make1(violation), false);
	record->caller = GetUserNameFromId(GetUserId(), false);
	record->reviewer = reviewer;
	record->seq = held->seq > 0 ? held->seq + 1 : 0;
	record->expires_at = 0;
	return record;
}

/* Stores the record that ends a locked hold, and returns it. */
static GckRecord *
end_with(const GckRecord *held, GckRecord *record, const char *note, GckKind kind)
{
	Assert(held->receipt.action == GCK_ACTION_HOLD);
	gck_record_insert(record);
	gck_hold_end(held, record->receipt.id, note, NULL);
	gck_stats_count(record, kind);
	return record;
}

/*
 * Denies a locked hold.  The note is for auditors and the reason for the model; either may be NULL.
 */
GckRecord *
gck_ending_deny(const GckRecord *held, const char *reviewer, const char *note, const char *reason)
{
	Assert(reviewer != NULL);
	return end_with(held, rejection(held, "denied", reason, reviewer), note, GCK_KIND_DENIAL);
}

/* The record that a hold's expiry would have, without storing it. */
GckRecord *
gck_ending_expiry(const GckRecord *held)
{
	return rejection(held, GCK_HOLD_EXPIRED, "No reviewer approved it in time.", NULL);
}

/* Ends a locked hold that is past its time. */
GckRecord *
gck_ending_expire(const GckRecord *held)
{
	return end_with(held, gck_ending_expiry(held), NULL, GCK_KIND_EXPIRY);
}

/* The record that has ended a hold.  Raises if "hold" is NULL, or that record has been pruned. */
GckRecord *
gck_ending_of(const GckRecord *held, const GckHold *hold)
{
	GckRecord *outcome = hold && hold->outcome ? gck_record_find(hold->outcome) : NULL;

	if (outcome == NULL)
		gck_ending_no_such_hold(held->receipt.id);
	return outcome;
}

/* Locks a hold that is past its time, ends it unless someone else has, and returns that record. */
GckRecord *
gck_ending_expire_once(GckRecord *held)
{
	const GckHold *hold = gck_hold_lock(held);

	return hold && hold->outcome == NULL ? gck_ending_expire(held) : gck_ending_of(held, hold);
}
