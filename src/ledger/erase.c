/*
 * erase.c
 *		gate_forget and gate_reset: taking data out of the ledger before its time.
 *
 * Forgetting leaves each record's verdict and digests, which is all that a key needs to give one
 * effect.  Any column that could quote a proposal, a row or a person must be cleared here.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"

#include "base/arguments.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "ledger/ending.h"
#include "ledger/owned.h"
#include "ledger/tenant.h"

/* The parameters of every statement that looks for what to forget.  A null matches everything. */
enum
{
	OPERATIONS,
	TENANT,
	ACTOR,
	TASK,
	RECEIPTS,
	FILTER_COUNT
};

#define OF_TENANT GCK_OWNED "AND ($2 IS NULL OR tenant = $2) "

/* The records that a filter names.  One can lack its actor and still have it in its evidence. */
#define NAMED                                                                                                     \
	"SELECT id, tenant, operation, key, call, task, task_call FROM gatecheck.receipt WHERE" OF_TENANT             \
	"AND ($3 IS NULL OR actor = $3 OR id IN (SELECT id FROM gatecheck.evidence WHERE context ->> 'actor' = $3)) " \
	"AND ($4 IS NULL OR task = $4) AND ($5 IS NULL OR id = ANY ($5))"

/* Runs a query of ids, and returns them as an array. */
static GckValue
gather_ids(const char *query, int count, const GckValue *parameters)
{
	return *(GckValue *) linitial(gck_private_execute(
		psprintf(
			"WITH found (id) AS MATERIALIZED (%s) SELECT coalesce(array_agg(id), '{}') FROM found",
			query),
		count, parameters));
}

/* How many ids an array has. */
static int
count_ids(GckValue ids)
{
	const ArrayType *array = gck_value_pointer(ids);

	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

/*
 * The ids of the records to forget.  Those are the ones named, and the others that have the same
 * payload: the same call's, a hold's outcomes and predecessors, and observed versions' verdicts.
 * Holds are followed a step at a time, since Citus runs no recursive query on the ledger.
 */
static GckValue
find_records(const GckValue *filter)
{
	GckValue ids = gather_ids(
		"WITH named AS MATERIALIZED (" NAMED ") SELECT id FROM named"
		" UNION SELECT r.id FROM named JOIN gatecheck.receipt AS r USING (key, tenant, operation, call) WHERE $5 IS NOT NULL"
		" UNION SELECT r.id FROM named JOIN gatecheck.receipt AS r USING (task, tenant, operation, task_call) WHERE $5 IS NOT NULL",
		FILTER_COUNT, filter);

	for (int known = 0; !filter[RECEIPTS].isnull && count_ids(ids) > known;)
	{
		known = count_ids(ids);
		ids = gather_ids(
			"SELECT unnest($1) UNION SELECT id FROM gatecheck.hold WHERE outcome = ANY ($1)"
			" UNION SELECT outcome FROM gatecheck.hold WHERE id = ANY ($1) AND outcome IS NOT NULL",
			GCK_VALUES(ids));
	}
	return gather_ids(
		"SELECT unnest($1) UNION SELECT id FROM gatecheck.receipt WHERE observes IN (SELECT unnest($1))",
		GCK_VALUES(ids));
}

/* Denies the waiting holds among these records.  Returns false if there were none. */
static bool
end_holds(GckValue ids)
{
	List *waiting = gck_private_execute(
		"SELECT id FROM gatecheck.hold WHERE id = ANY ($1) AND outcome IS NULL ORDER BY id",
		GCK_VALUES(ids));
	ListCell *cell;

	foreach(cell, waiting)
	{
		const GckRecord *held = gck_record_find(DatumGetUUIDP(((GckValue *) lfirst(cell))->datum));
		const GckHold *hold = held ? gck_hold_lock(held) : NULL;

		if (hold && hold->outcome == NULL)
			gck_ending_deny(held, GetUserNameFromId(GetUserId(), false), NULL, NULL);
	}
	return waiting != NIL;
}

/* Clears these records, whose holds have ended, and returns how many there are. */
static int64
erase_records(GckValue ids)
{
	gck_private_execute("DELETE FROM gatecheck.evidence WHERE id = ANY ($1)", GCK_VALUES(ids));
	gck_private_execute(
		"UPDATE gatecheck.hold SET proposer = '', note = NULL, "
		"votes = (SELECT jsonb_agg(vote || '{\"note\": null}') FROM jsonb_array_elements(votes) AS vote) "
		"WHERE id = ANY ($1) OR outcome = ANY ($1)",
		GCK_VALUES(ids));
	return gck_owned_change(
		"UPDATE gatecheck.receipt SET actor = NULL, result = NULL, labels = NULL, targets = NULL, amended = NULL, "
		"correlation_id = NULL, violations = (SELECT jsonb_agg(violation || '{\"path\": \"\", \"detail\": null}') "
		"FROM jsonb_array_elements(violations) AS violation) WHERE id = ANY ($1)",
		GCK_VALUES(ids));
}

/* Takes the actor's name, and notes, off the verdicts that the actor reviewed. */
static void
erase_reviewer(const GckValue *filter)
{
	gck_private_execute("UPDATE gatecheck.hold AS h SET note = NULL WHERE outcome IN "
						"(SELECT id FROM gatecheck.receipt WHERE" OF_TENANT "AND reviewer = $3)",
						FILTER_COUNT, filter);
	gck_private_execute("UPDATE gatecheck.receipt SET reviewer = NULL WHERE" OF_TENANT
						"AND reviewer = $3",
						FILTER_COUNT, filter);
	gck_private_execute(
		"UPDATE gatecheck.hold SET votes = (SELECT jsonb_agg(vote) FROM jsonb_array_elements(votes) AS vote "
		"WHERE vote ->> 'reviewer' <> $3) WHERE" OF_TENANT
		"AND votes @> jsonb_build_array(jsonb_build_object('reviewer', $3))",
		FILTER_COUNT, filter);
}

/*
 * Empties and names the fixtures that were captured from these records, or from pruned ones that
 * match.
 */
static void
erase_fixtures(const GckValue *filter, GckValue ids)
{
	List *rows = gck_private_execute(
		"WITH emptied AS (UPDATE gatecheck.fixture SET proposal = '', context = '{}', facts = '{}', details = NULL "
		"WHERE" GCK_OWNED
		"AND (receipt = ANY ($6) OR receipt IS NOT NULL AND $4 IS NULL AND ($2 IS NULL OR tenant = $2::text) "
		"AND ($3 IS NULL OR context ->> 'actor' = $3) AND ($5 IS NULL OR receipt = ANY ($5))) "
		"RETURNING operation, name) SELECT * FROM emptied ORDER BY 1, 2",
		GCK_VALUES(filter[OPERATIONS], filter[TENANT], filter[ACTOR], filter[TASK],
				   filter[RECEIPTS], ids));
	ListCell *cell;

	foreach(cell, rows)
	{
		const GckValue *row = lfirst(cell);

		ereport(
			WARNING,
			errmsg("fixture \"%s\" of operation \"%s\" was captured from a forgotten receipt",
				   gck_value_text(row[1]), gck_value_text(row[0])),
			errdetail("Its proposal, context and facts have been erased."),
			errhint(
				"Drop it with gate_drop_fixture or write it anew, and remove the copies that were exported."));
	}
}

/* Fills in a filter from the arguments of gate_forget. */
static void
read_filter(FunctionCallInfo fcinfo, GckValue *filter)
{
	const char *tenant = gck_optional_text(fcinfo, 0);

	filter[OPERATIONS] = gck_owned_operations("gate_forget()");
	filter[TENANT] = gck_tenant_value(tenant ? tenant : "");
	filter[ACTOR] = gck_text_value(gck_optional_text(fcinfo, 1));
	filter[TASK] = gck_text_value(gck_optional_text(fcinfo, 2));
	filter[RECEIPTS] = (GckValue){UUIDARRAYOID, PG_GETARG_DATUM(3), PG_ARGISNULL(3)};
	filter[TENANT].isnull = tenant == NULL;
	if (tenant == NULL && filter[ACTOR].isnull && filter[TASK].isnull && filter[RECEIPTS].isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("nothing is named to be forgotten"),
				errhint("Pass a tenant, an actor, a task or receipts."));
}

/* Forgets the records that match; on Citus, those of one shard. */
static Datum
forget(PG_FUNCTION_ARGS)
{
	GckValue filter[FILTER_COUNT];
	GckValue ids;

	read_filter(fcinfo, filter);

	/* Ending a hold makes another record, and so does a reviewer who gets to it first. */
	do
		ids = find_records(filter);
	while (end_holds(ids));
	if (!gck_citus_is_active())
		erase_fixtures(filter, ids);
	if (!filter[ACTOR].isnull && filter[TASK].isnull && filter[RECEIPTS].isnull)
		erase_reviewer(filter);
	PG_RETURN_INT64(erase_records(ids));
}

/* A shard's node cannot write the fixtures, so they are erased from here. */
static void
erase_distributed_fixtures(FunctionCallInfo fcinfo)
{
	GckValue filter[FILTER_COUNT];

	read_filter(fcinfo, filter);
	if (gck_private_select(
			"SELECT FROM gatecheck.fixture WHERE" GCK_OWNED
			"AND ($2 IS NULL OR tenant = $2::text) AND receipt IS NOT NULL AND proposal <> ''",
			2, filter) == NIL)
		return;
	erase_fixtures(filter, find_records(filter));
}

PG_FUNCTION_INFO_V1(gatecheck_forget);

/* gate_forget(tenant, actor, task, receipts): forgets the records that match all that are given. */
Datum
gatecheck_forget(PG_FUNCTION_ARGS)
{
	if (!gck_citus_is_active())
		return forget(fcinfo);
	if (!gck_citus_is_delegated(fcinfo))
		erase_distributed_fixtures(fcinfo);
	return gck_citus_route(fcinfo, GCK_ROUTE_TENANT, forget);
}

/* gate_reset(operation): deletes the ledger of one operation, or of all that the caller owns. */
GCK_ROUTED_FUNCTION(gatecheck_reset, GCK_ROUTE_ALL)
{
	static const char *const tables[] = {"hold", "evidence", "receipt"};
	const char *name = gck_optional_text(fcinfo, 0);
	const GckOperation *operation = name ? gck_operation_find(name) : NULL;
	GckValue owned;

	/* An operation whose versions were dropped still has a ledger. */
	if (name)
		gck_privilege_require_owner(operation ? operation : gck_operation_get(name));
	owned = gck_owned_operations("gate_reset()");
	for (size_t i = 0; i < lengthof(tables); i++)
		gck_private_execute(psprintf("DELETE FROM gatecheck.%s WHERE" GCK_OWNED
									 "AND ($2 IS NULL OR operation = $2)",
									 tables[i]),
							GCK_VALUES(owned, gck_text_value(name)));
	PG_RETURN_VOID();
}
