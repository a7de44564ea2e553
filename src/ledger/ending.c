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

/* The receipt of a hold that ends without being judged again. */
GckRecord *
gck_ending_reject(const GckRecord *held, const char *code, const char *detail, const char *reviewer,
				  const char *note)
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

	gck_record_insert(record);
	gck_hold_end(held, id, note);
	gck_stats_count(record, reviewer ? GCK_KIND_DENIAL : GCK_KIND_EXPIRY);
	return record;
}

GckRecord *
gck_ending_expire(const GckRecord *held)
{
	return gck_ending_reject(held, GCK_HOLD_EXPIRED, "No reviewer approved it in time.", NULL,
							 NULL);
}

GckRecord *
gck_ending_of(const GckRecord *held, const GckHold *hold)
{
	GckRecord *outcome = hold && hold->outcome ? gck_record_find(hold->outcome) : NULL;

	if (outcome == NULL)
		gck_ending_no_such_hold(held->receipt.id);
	return outcome;
}

GckRecord *
gck_ending_expire_once(GckRecord *held)
{
	const GckHold *hold = gck_hold_lock(held);

	return hold && hold->outcome == NULL ? gck_ending_expire(held) : gck_ending_of(held, hold);
}
