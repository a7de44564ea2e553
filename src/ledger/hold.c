/*
 * hold.c
 *		The queue of proposals that wait for a reviewer.
 */
#include "postgres.h"

#include "commands/async.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "ledger/hold.h"
#include "ledger/table.h"
#include "ledger/tenant.h"

static const char *const columns[] = {"id",		"expires_at", "tenant",	  "operation", "proposer",
									  "caller", "given",	  "proposal", "context",   "seen"};
static GckTable holds = GCK_TABLE("hold", columns);

/* Puts a held record's proposal in the queue. */
void
gck_hold_insert(const GckRecord *record, const GckHold *hold)
{
	/* Most proposals are normalized already, and are stored once. */
	const Jsonb *normalized = hold->proposal == hold->given ? NULL : hold->proposal;
	const GckValue row[lengthof(columns)] = {
		gck_pointer_value(UUIDOID, record->receipt.id),
		gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(record->expires_at)),
		gck_tenant_value(record->key.tenant),
		gck_text_value(record->receipt.operation),
		gck_text_value(hold->proposer),
		gck_text_value(hold->caller),
		gck_pointer_value(JSONBOID, hold->given),
		gck_pointer_value(JSONBOID, normalized),
		gck_pointer_value(JSONBOID, hold->context),
		gck_pointer_value(JSONBOID, hold->seen),
	};

	Assert(record->receipt.action == GCK_ACTION_HOLD);
	gck_table_insert(&holds, row);
	/* Anyone may listen, so the notification says nothing. */
	if (gck_notify)
		Async_Notify("gatecheck_holds", NULL);
}

GckHold *
gck_hold_lock(const GckRecord *record)
{
	static GckTableStatement lock = {
		"SELECT proposer, caller, given, context, seen, outcome "
		"FROM gatecheck.hold WHERE id = $1 AND tenant = $2 FOR UPDATE"};
	const GckValue key[] = {gck_pointer_value(UUIDOID, record->receipt.id),
							gck_tenant_value(record->key.tenant)};
	const GckValue *row = gck_table_run(&lock, lengthof(key), key);
	GckHold *hold;

	if (row == NULL)
	{
		if (gck_private_select("SELECT FROM gatecheck.hold WHERE id = $1 AND tenant = $2",
							   lengthof(key), key) != NIL)
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("could not serialize access to a hold that is newer than the snapshot"),
					errhint("Retry the transaction."));
		return NULL;
	}
	hold = palloc0(sizeof(GckHold));
	hold->proposer = gck_value_text(row[0]);
	hold->caller = gck_value_text(row[1]);
	hold->given = gck_value_pointer(row[2]);
	hold->context = gck_value_pointer(row[3]);
	hold->seen = gck_value_pointer(row[4]);
	hold->outcome = row[5].isnull ? NULL : DatumGetUUIDP(row[5].datum);
	return hold;
}

void
gck_hold_end(const GckRecord *record, const pg_uuid_t *outcome, const char *note)
{
	static GckTableStatement end = {
		"UPDATE gatecheck.hold SET outcome = $3, note = $4, given = NULL, proposal = NULL, "
		"context = NULL, seen = NULL WHERE id = $1 AND tenant = $2 AND outcome IS NULL "
		"RETURNING id"};
	const GckValue *row =
		gck_table_run(&end, GCK_VALUES(gck_pointer_value(UUIDOID, record->receipt.id),
									   gck_tenant_value(record->key.tenant),
									   gck_pointer_value(UUIDOID, outcome), gck_text_value(note)));

	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the hold was ended by one of its own effects"),
				errhint("Do not review a hold from within its contract."));
}
