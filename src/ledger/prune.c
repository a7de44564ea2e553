/*
 * prune.c
 *		gate_prune: removing old evidence, receipts and keys beside live traffic.
 *
 * A receipt and its key's state are one row.  Pruning the receipt clears the columns that only the
 * views show, pruning the key clears those that only replay and repair read, and the row is deleted
 * when both are gone.  A task is pruned as a key is.
 *
 * Admissions read a key's rows without locking them, so no lock taken here makes one wait.  Only a
 * repair must not outlive the history that it adds to: it locks the row that it follows, and a key
 * goes only if all of its rows can be locked.  Whatever is busy is left for the next call.
 *
 * Ids are in the order of time, so each stage reads one span of a primary key.  The span ends at
 * the cut-off.  It begins at a mark, in gatecheck.pruned, below which an earlier call left nothing
 * to do; without that, every call would read all the rows that are cleared but kept.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/backend_status.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "citus/citus.h"
#include "ledger/ending.h"
#include "ledger/owned.h"

/* 16 renamed it. */
#if PG_VERSION_NUM < 160000
#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
#endif

/* The rows of a span, in a statement whose first parameters are SPAN(). */
#define IN_SPAN GCK_OWNED "AND id >= $2 AND id <= gatecheck.id_bound($3, true) "
#define IS_OLD IN_SPAN "AND decided_at <= $3 "
#define SPAN(span) (span)->pruning->operations, (span)->first, (span)->cutoff

/* Of a row "r" of gatecheck.receipt. */
#define WAITING                                                                                    \
	" (r.expires_at IS NOT NULL AND EXISTS (SELECT FROM gatecheck.hold AS h "                      \
	"WHERE h.id = r.id AND h.tenant = r.tenant AND h.outcome IS NULL)) "

/*
 * Each key "k" that the rows in $1 begin, with all of its rows "r", whichever of a response's calls
 * they are of.  For a task, that includes the rows of other operations.
 */
#define HISTORIES                                                                                                   \
	" FROM (SELECT DISTINCT key, task, tenant, operation FROM gatecheck.receipt WHERE id = ANY ($1)) AS k, "        \
	"LATERAL (SELECT * FROM gatecheck.receipt WHERE key = k.key AND tenant = k.tenant AND operation = k.operation " \
	"UNION ALL SELECT * FROM gatecheck.receipt WHERE task = k.task AND tenant = k.tenant) AS r "                    \
	"WHERE r.seq IS NOT NULL GROUP BY k.key, k.task, k.tenant, k.operation "
#define OWN_ROWS " unnest(array_agg(r.id) FILTER (WHERE r.operation = k.operation)) "

/* One call.  A cut-off is -infinity for what is to be kept. */
typedef struct Pruning
{
	GckValue operations;
	TimestampTz evidence;
	TimestampTz receipts;
	TimestampTz keys;
	TimestampTz settled; /* no mark may pass it */
} Pruning;

/* The rows that one stage looks at. */
typedef struct Span
{
	const Pruning *pruning;
	GckValue first; /* an id */
	GckValue cutoff;
} Span;

/* One kind of thing to remove. */
typedef struct Stage
{
	const char *name;
	int64 (*prune)(const Span *span); /* returns how many rows count as removed */
	const char *left; /* selects the first id in the span that a later call may have work for */
} Stage;

/* A time, as a parameter. */
static GckValue
timestamp_value(TimestampTz at)
{
	return gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(at));
}

/* The only row of a statement that aggregates. */
static const GckValue *
execute_row(const char *sql, int count, const GckValue *parameters)
{
	return linitial(gck_private_execute(sql, count, parameters));
}

/* A context for the work on one hold, or on one page of keys. */
static MemoryContext
create_scratch(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "gatecheck pruning", ALLOCSET_DEFAULT_SIZES);
}

/* Ends the holds that are past their time, except those that someone else is deciding. */
static void
end_expired_holds(GckValue operations, TimestampTz now)
{
	List *expired =
		gck_private_execute("SELECT id, tenant FROM gatecheck.hold WHERE" GCK_OWNED
							"AND outcome IS NULL AND expires_at <= $2 ORDER BY expires_at",
							GCK_VALUES(operations, timestamp_value(now)));
	MemoryContext scratch = create_scratch();
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ListCell *cell;

	foreach(cell, expired)
	{
		const GckValue *hold = lfirst(cell);

		if (gck_private_execute("SELECT FROM gatecheck.hold WHERE id = $1 AND tenant = $2 "
								"AND outcome IS NULL FOR UPDATE SKIP LOCKED",
								2, hold) != NIL)
			gck_ending_expire(gck_record_find(DatumGetUUIDP(hold[0].datum)));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/*
 * Of the keys that these rows begin, locks those that have been idle since the cut-off.  Returns
 * the rows of each that is now locked whole; a new snapshot shows what a repair added meanwhile.
 */
static GckValue
lock_idle_keys(GckValue firsts, GckValue cutoff)
{
	const GckValue *locked = execute_row(
		"WITH idle AS (SELECT" OWN_ROWS HISTORIES
		"HAVING max(r.decided_at) <= $2 AND NOT bool_or(" WAITING ")) "
		"SELECT ARRAY(SELECT id FROM gatecheck.receipt WHERE id = ANY (ARRAY(TABLE idle)) FOR UPDATE SKIP LOCKED)",
		GCK_VALUES(firsts, cutoff));

	return *(GckValue *) linitial(gck_private_select(
		"SELECT ARRAY(SELECT" OWN_ROWS HISTORIES "HAVING max(r.decided_at) <= $3 "
		"AND bool_and(r.id IN (SELECT unnest($2)) OR r.operation <> k.operation))",
		GCK_VALUES(firsts, *locked, cutoff)));
}

/*
 * Prunes the next few keys that begin after this id, and moves it on.  Returns false if there are
 * none.
 */
static bool
prune_some_keys(const Span *span, pg_uuid_t *after, int64 *removed)
{
	const GckValue *page = execute_row(
		"SELECT ids, ids[cardinality(ids)] FROM (SELECT ARRAY(SELECT id FROM gatecheck.receipt "
		"WHERE" IS_OLD "AND seq = 1 AND id > $4 ORDER BY id LIMIT 5000) OFFSET 0) AS page (ids)",
		GCK_VALUES(SPAN(span), gck_pointer_value(UUIDOID, after)));
	GckValue rows;

	if (page[1].isnull)
		return false;
	*after = *DatumGetUUIDP(page[1].datum);
	rows = lock_idle_keys(page[0], span->cutoff);
	*removed += gck_owned_change(
		"DELETE FROM gatecheck.receipt WHERE id = ANY ($1) AND (caller IS NULL OR decided_at <= $2)",
		GCK_VALUES(rows, timestamp_value(span->pruning->receipts)));
	*removed += gck_owned_change(
		"UPDATE gatecheck.receipt SET seq = NULL, fingerprint = NULL, scope = NULL, target = NULL, "
		"violations = NULL, content = NULL, amended = NULL WHERE id = ANY ($1)",
		GCK_VALUES(rows));
	return true;
}

/* The stage for keys and tasks. */
static int64
prune_keys(const Span *span)
{
	MemoryContext scratch = create_scratch();
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	pg_uuid_t after = {0};
	int64 removed = 0;

	while (prune_some_keys(span, &after, &removed))
		MemoryContextReset(scratch);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return removed;
}

/*
 * The stage for receipts.  A hold that has ended needs no violations, since its outcome is
 * replayed.
 */
static int64
prune_receipts(const Span *span)
{
	int64 removed = gck_owned_change("DELETE FROM gatecheck.receipt AS r WHERE" IS_OLD
									 "AND seq IS NULL AND NOT" WAITING,
									 GCK_VALUES(SPAN(span)));

	return removed +
		   gck_owned_change(
			   "UPDATE gatecheck.receipt AS r SET caller = NULL, model = NULL, "
			   "correlation_id = NULL, reviewer = NULL, targets = NULL, "
			   "violations = CASE WHEN expires_at IS NULL THEN violations END WHERE" IS_OLD
			   "AND caller IS NOT NULL AND NOT" WAITING,
			   GCK_VALUES(SPAN(span)));
}

/* An ended hold keeps its proposer, votes and note for as long as its outcome's receipt. */
static int64
prune_ended_holds(const Span *span)
{
	gck_private_execute(
		"DELETE FROM gatecheck.hold WHERE id = ANY (ARRAY(SELECT id FROM gatecheck.hold AS h WHERE" IN_SPAN
		"AND outcome IS NOT NULL AND NOT EXISTS (SELECT FROM gatecheck.receipt AS r "
		"WHERE r.id = h.outcome AND r.tenant = h.tenant AND r.caller IS NOT NULL OFFSET 0) "
		"FOR UPDATE SKIP LOCKED))",
		GCK_VALUES(SPAN(span)));
	return 0;
}

/* The stage for evidence. */
static int64
prune_evidence(const Span *span)
{
	return gck_owned_change("DELETE FROM gatecheck.evidence WHERE" IS_OLD, GCK_VALUES(SPAN(span)));
}

static const Stage keys = {"keys", prune_keys,
						   "SELECT id FROM gatecheck.receipt WHERE" IN_SPAN "AND seq = 1"};
static const Stage receipts = {"receipts", prune_receipts,
							   "SELECT id FROM gatecheck.receipt WHERE" IN_SPAN
							   "AND caller IS NOT NULL"};
static const Stage ended_holds = {"holds", prune_ended_holds,
								  "SELECT id FROM gatecheck.hold WHERE" IN_SPAN};

/* A waiting hold gets evidence, under its own id, if it is amended. */
static const Stage evidence = {"evidence", prune_evidence,
							   "SELECT id FROM gatecheck.evidence WHERE" IN_SPAN
							   "UNION ALL SELECT id FROM gatecheck.hold WHERE" IN_SPAN
							   "AND outcome IS NULL AND expires_at IS NOT NULL"};

/*
 * A time before which no row can still appear: the start of the database's oldest transaction.  It
 * is -infinity if one of those is prepared or is not being tracked.
 */
static TimestampTz
settled_before(TimestampTz now)
{
	TimestampTz oldest = now;

	for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
	{
		const PgBackendStatus *backend = &pgstat_get_local_beentry_by_index(i)->backendStatus;

		if (backend->st_databaseid != MyDatabaseId || backend->st_backendType == B_AUTOVAC_WORKER)
			continue;
		if (backend->st_state == STATE_DISABLED)
			return DT_NOBEGIN;
		if (backend->st_xact_start_timestamp != 0)
			oldest = Min(oldest, backend->st_xact_start_timestamp);
	}
	if (gck_private_select("SELECT FROM pg_prepared_xacts WHERE database = current_database()", 0,
						   NULL) != NIL)
		return DT_NOBEGIN;
	return oldest;
}

/*
 * Runs a stage from its mark to the cut-off, and moves the mark.  A superuser's is under the name
 * ''.
 */
static int64
run_stage(const Stage *stage, const Pruning *pruning, TimestampTz cutoff)
{
	GckValue operations = pruning->operations;
	GckValue name = gck_text_value(psprintf("%s%s", stage->name, gck_citus_shard_suffix()));
	Span span = {pruning, .cutoff = timestamp_value(cutoff)};
	const GckValue *mark;
	int64 removed;

	if (TIMESTAMP_IS_NOBEGIN(cutoff))
		return 0;
	span.first = *execute_row(
		"SELECT coalesce(p.below, gatecheck.id_bound('-infinity', false)) FROM unnest(coalesce($1, '{\"\"}')) AS name "
		"LEFT JOIN gatecheck.pruned AS p ON p.operation = name AND p.stage = $2 ORDER BY 1 LIMIT 1",
		GCK_VALUES(operations, name));
	removed = stage->prune(&span);

	/*
	 * The latest snapshot also has the rows that were committed after the transaction's was taken.
	 */
	mark = linitial(gck_private_select(
		psprintf("SELECT least((%s ORDER BY id LIMIT 1), gatecheck.id_bound($4, false))",
				 stage->left),
		GCK_VALUES(SPAN(&span), timestamp_value(Min(cutoff, pruning->settled)))));
	gck_private_execute(
		"INSERT INTO gatecheck.pruned AS p SELECT unnest(coalesce($1, '{\"\"}')), $2, $3 "
		"ON CONFLICT (operation, stage) DO UPDATE SET below = greatest(p.below, $3)",
		GCK_VALUES(operations, name, *mark));
	return removed;
}

/* The time up to which an argument removes things; -infinity if it keeps them all. */
static TimestampTz
cutoff_argument(FunctionCallInfo fcinfo, int number, const char *name, TimestampTz now)
{
	TimestampTz cutoff = DT_NOBEGIN;

	if (!PG_ARGISNULL(number))
		cutoff = DatumGetTimestampTz(DirectFunctionCall2(
			timestamptz_mi_interval, TimestampTzGetDatum(now), PG_GETARG_DATUM(number)));
	if (cutoff > now)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"%s\" is negative", name),
				errhint("Say how long to keep them, as in '30 days'; null keeps them all."));
	return cutoff;
}

/* gate_prune(evidence, receipts, keys) */
GCK_ROUTED_FUNCTION(gatecheck_prune, GCK_ROUTE_ALL)
{
	TimestampTz now = GetCurrentTimestamp();
	Pruning pruning = {
		.operations = gck_owned_operations("gate_prune()"),
		.evidence = cutoff_argument(fcinfo, 0, "evidence", now),
		.receipts = cutoff_argument(fcinfo, 1, "receipts", now),
		.keys = cutoff_argument(fcinfo, 2, "keys", now),
		.settled = settled_before(now),
	};
	int64 removed = 0;

	/* Whatever the statistics say, read by the indexes and nothing else. */
	int nest_level = gck_run_as_impose_planner(true);

	set_config_option("enable_bitmapscan", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
					  0, false);
	end_expired_holds(pruning.operations, now);
	removed += run_stage(&keys, &pruning, pruning.keys);
	removed += run_stage(&receipts, &pruning, pruning.receipts);
	removed += run_stage(&ended_holds, &pruning, pruning.receipts);

	/* Evidence does not outlive its receipt. */
	removed += run_stage(&evidence, &pruning, Max(pruning.evidence, pruning.receipts));
	AtEOXact_GUC(true, nest_level);
	PG_RETURN_INT64(removed);
}
