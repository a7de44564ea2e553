/*
 * hold.c
 *		The queue of proposals that wait for a reviewer.
 */
#include "postgres.h"

#include "commands/async.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "citus/citus.h"
#include "ledger/hold.h"
#include "ledger/table.h"
#include "ledger/tenant.h"

/* The hold of a record, in a statement whose first parameters are HOLD_KEY(). */
#define THE_HOLD " WHERE id = $1 AND tenant = $2 "
#define HOLD_KEY(record)                                                                           \
	gck_pointer_value(UUIDOID, (record)->receipt.id), gck_tenant_value((record)->key.tenant)

#define SELECT_HOLD                                                                                \
	"SELECT proposer, caller, given, proposal, context, seen, shown, bound, votes, approvals_needed, outcome FROM gatecheck.hold" THE_HOLD

static const char *const columns[] = {
	"id",		"tenant",  "expires_at", "operation", "proposer", "caller", "given",
	"proposal", "context", "seen",		 "shown",	  "bound",	  "votes",	"approvals_needed"};
static GckTable holds = GCK_TABLE("hold", columns);

/* Tells listeners that the queue has changed.  Anyone may listen, so it says no more than that. */
void
gck_hold_notify(void)
{
	/*
	 * A transaction that has notified cannot be prepared, so the node that has the client does it.
	 */
	if (gck_notify && !gck_citus_serves_another())
		Async_Notify("gatecheck_holds", NULL);
}

/* Puts a held record's proposal in the queue. */
void
gck_hold_insert(const GckRecord *record, const GckHold *hold)
{
	/* Most proposals are normalized already, and are stored once. */
	const Jsonb *normalized = hold->proposal == hold->given ? NULL : hold->proposal;
	const GckValue row[lengthof(columns)] = {
		HOLD_KEY(record),
		gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(record->expires_at)),
		gck_text_value(record->receipt.operation),
		gck_text_value(hold->proposer),
		gck_text_value(hold->caller),
		gck_pointer_value(JSONBOID, hold->given),
		gck_pointer_value(JSONBOID, normalized),
		gck_pointer_value(JSONBOID, hold->context),
		gck_pointer_value(JSONBOID, hold->seen),
		gck_pointer_value(JSONBOID, hold->shown),
		gck_pointer_value(JSONBOID, hold->bound),
		gck_pointer_value(JSONBOID, hold->votes),
		gck_value(INT4OID, Int32GetDatum(hold->approvals_needed)),
	};

	Assert(record->receipt.action == GCK_ACTION_HOLD && hold->approvals_needed > 0);
	gck_table_insert(&holds, row);
	gck_hold_notify();
}

/* A row of SELECT_HOLD, as a GckHold. */
static GckHold *
read_row(const GckValue *row)
{
	GckHold *hold = palloc(sizeof(GckHold));

	*hold = (GckHold){
		.proposer = gck_value_text(row[0]),
		.caller = gck_value_text(row[1]),
		.given = gck_value_pointer(row[2]),
		.proposal = gck_value_pointer(row[3].isnull ? row[2] : row[3]),
		.context = gck_value_pointer(row[4]),
		.seen = gck_value_pointer(row[5]),
		.shown = gck_value_pointer(row[6]),
		.bound = gck_value_pointer(row[7]),
		.votes = gck_value_pointer(row[8]),
		.approvals_needed = DatumGetInt32(row[9].datum),
		.outcome = row[10].isnull ? NULL : DatumGetUUIDP(row[10].datum),
	};
	return hold;
}

/* A record's hold as it is now, whatever the transaction's snapshot; NULL if it has none. */
GckHold *
gck_hold_read(const GckRecord *record)
{
	List *rows = gck_private_select(SELECT_HOLD, GCK_VALUES(HOLD_KEY(record)));

	return rows != NIL ? read_row(linitial(rows)) : NULL;
}

/* The same, locked.  Whoever would vote on a hold or end it locks it first. */
GckHold *
gck_hold_lock(const GckRecord *record)
{
	static GckTableStatement lock = {SELECT_HOLD "FOR UPDATE"};
	const GckValue *row = gck_table_run(&lock, GCK_VALUES(HOLD_KEY(record)));

	if (row == NULL && gck_hold_read(record) != NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access to a hold that is newer than the snapshot"),
				errhint("Retry the transaction."));
	return row ? read_row(row) : NULL;
}

/* Locks it without waiting.  Returns false if gck_hold_lock() would wait, or raise. */
bool
gck_hold_try_lock(const GckRecord *record)
{
	static GckTableStatement lock = {"SELECT id FROM gatecheck.hold" THE_HOLD
									 "FOR UPDATE SKIP LOCKED"};

	return gck_table_run(&lock, GCK_VALUES(HOLD_KEY(record))) != NULL ||
		   gck_hold_read(record) == NULL;
}

/* Stores the votes of a locked hold that needs more of them. */
void
gck_hold_set_votes(const GckRecord *record, const Jsonb *votes, int needed)
{
	static GckTableStatement vote = {
		"UPDATE gatecheck.hold SET votes = $3, approvals_needed = $4" THE_HOLD "RETURNING id"};

	Assert((int) JB_ROOT_COUNT(votes) < needed);
	gck_table_run(&vote, GCK_VALUES(HOLD_KEY(record), gck_pointer_value(JSONBOID, votes),
									gck_value(INT4OID, Int32GetDatum(needed))));
	gck_hold_notify();
}

/*
 * Makes evidence of a locked hold's proposal, unless it has some, so that an amendment keeps both
 * texts.
 */
void
gck_hold_keep_evidence(const GckRecord *record)
{
	gck_private_execute(
		"INSERT INTO gatecheck.evidence (id, tenant, decided_at, operation, raw, context, details, facts) "
		"SELECT id, tenant, r.decided_at, r.operation, h.given::text, h.context, r.violations, '{}' "
		"FROM gatecheck.hold AS h JOIN gatecheck.receipt AS r USING (id, tenant)" THE_HOLD
		"AND h.outcome IS NULL ON CONFLICT DO NOTHING",
		GCK_VALUES(HOLD_KEY(record)));
}

/* Ends a locked hold, which loses its payload.  Without "votes", it keeps those that it has. */
void
gck_hold_end(const GckRecord *record, const pg_uuid_t *outcome, const char *note,
			 const Jsonb *votes)
{
	static GckTableStatement end = {
		"UPDATE gatecheck.hold SET outcome = $3, note = $4, votes = coalesce($5, votes), given = NULL, proposal = NULL, "
		"context = NULL, seen = NULL, shown = NULL, bound = NULL" THE_HOLD
		"AND outcome IS NULL RETURNING id"};
	const GckValue *row =
		gck_table_run(&end, GCK_VALUES(HOLD_KEY(record), gck_pointer_value(UUIDOID, outcome),
									   gck_text_value(note), gck_pointer_value(JSONBOID, votes)));

	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the hold was ended by one of its own effects"),
				errhint("Do not review a hold from within its contract."));
	gck_hold_notify();
}
