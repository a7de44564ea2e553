/*
 * prune.c
 *		gate_prune: removing old evidence, receipts and keys beside live traffic.
 *
 * A receipt and its key's state are one row.  Pruning the receipt clears the columns that only
 * gate_receipts shows, pruning the key clears those that only replay and repair read, and the row
 * is deleted when both are gone.
 *
 * Admissions read a key's rows without locking them, so no lock taken here makes one wait.  Only a
 * repair must not outlive the history that it adds to: it pins the row that it follows, and a key
 * goes only if all of its rows can be locked.  Whatever is busy is left for the next call.
 *
 * In every statement, $1 lists the operations to prune, or is null for all.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "catalog/private.h"
#include "catalog/privilege.h"
#include "ledger/ending.h"

#define OWNED " ($1 IS NULL OR operation = ANY ($1)) "

/* Of a row "r" of gatecheck.receipt. */
#define WAITING                                                                                    \
	" (r.expires_at IS NOT NULL AND EXISTS (SELECT FROM gatecheck.hold AS h "                      \
	"WHERE h.id = r.id AND h.tenant = r.tenant AND h.outcome IS NULL)) "

/* Joins to each row "k" all the rows "r" of its key, whichever of a response's calls they are of.
 */
#define WITH_HISTORY                                                                               \
	" JOIN gatecheck.receipt AS r ON r.key = k.key AND r.tenant = k.tenant "                       \
	"AND r.operation = k.operation AND r.seq IS NOT NULL "

/* The cut-offs are -infinity for what is to be kept. */
typedef struct Pruning
{
	GckValue operations;
	GckValue now;
	GckValue evidence;
	GckValue receipts;
	GckValue keys;
	int64 removed;
} Pruning;

static GckValue
timestamp_value(TimestampTz at)
{
	return gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(at));
}

static bool
is_set(GckValue cutoff)
{
	return !TIMESTAMP_IS_NOBEGIN(DatumGetTimestampTz(cutoff.datum));
}

static GckValue
cutoff_argument(FunctionCallInfo fcinfo, int number, const char *name, GckValue now)
{
	TimestampTz cutoff = DT_NOBEGIN;

	if (!PG_ARGISNULL(number))
		cutoff = DatumGetTimestampTz(
			DirectFunctionCall2(timestamptz_mi_interval, now.datum, PG_GETARG_DATUM(number)));
	if (cutoff > DatumGetTimestampTz(now.datum))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"%s\" is negative", name),
				errhint("Say how long to keep them, as in '30 days'; null keeps them all."));
	return timestamp_value(cutoff);
}

static GckValue
owned_operations(void)
{
	ArrayBuildState *owned = NULL;
	List *rows;
	ListCell *cell;

	if (superuser())
		return gck_pointer_value(TEXTARRAYOID, NULL);
	rows = gck_private_select("SELECT operation FROM gatecheck.operation", 0, NULL);
	foreach(cell, rows)
	{
		GckValue name = *(GckValue *) lfirst(cell);
		const GckOperation *operation = gck_operation_find(gck_value_text(name));

		if (operation && gck_privilege_owns(operation))
			owned = accumArrayResult(owned, name.datum, false, TEXTOID, CurrentMemoryContext);
	}
	if (owned == NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of an operation to prune"),
				errhint("An operation belongs to the role that first defined it."));
	return gck_value(TEXTARRAYOID, makeArrayResult(owned, CurrentMemoryContext));
}

/* The only row of a statement that aggregates. */
static const GckValue *
execute_row(const char *sql, int count, const GckValue *parameters)
{
	return linitial(gck_private_execute(sql, count, parameters));
}

/* Runs an UPDATE or DELETE, and returns how many rows it changed. */
static int64
change(const char *sql, int count, const GckValue *parameters)
{
	const char *counting =
		psprintf("WITH changed AS (%s RETURNING 1) SELECT count(*) FROM changed", sql);

	return DatumGetInt64(execute_row(counting, count, parameters)->datum);
}

static void
end_expired_holds(const Pruning *pruning, MemoryContext scratch)
{
	List *expired =
		gck_private_execute("SELECT id, tenant FROM gatecheck.hold WHERE" OWNED
							"AND outcome IS NULL AND expires_at <= $2 ORDER BY expires_at",
							GCK_VALUES(pruning->operations, pruning->now));
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ListCell *cell;

	foreach(cell, expired)
	{
		const GckValue *hold = lfirst(cell);

		if (gck_private_execute("SELECT FROM gatecheck.hold WHERE id = $1 AND tenant = $2 "
								"AND outcome IS NULL FOR UPDATE SKIP LOCKED",
								2, hold) != NIL)
			gck_ending_expire_once(gck_record_find(DatumGetUUIDP(hold[0].datum)));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * Of the keys that these rows start, locks those that have been idle for long enough.  Returns the
 * rows of each that is now locked whole; a new snapshot shows what a repair added meanwhile.
 */
static GckValue
lock_idle_keys(const Pruning *pruning, GckValue firsts)
{
	const GckValue *locked = execute_row(
		"WITH idle AS (SELECT unnest(array_agg(r.id)) AS id FROM gatecheck.receipt AS k" WITH_HISTORY
		"WHERE k.id = ANY ($1) GROUP BY k.id, k.tenant "
		"HAVING max(r.decided_at) <= $2 AND NOT bool_or(" WAITING ")) "
		"SELECT ARRAY(SELECT id FROM gatecheck.receipt WHERE id = ANY (ARRAY(TABLE idle)) "
		"FOR UPDATE SKIP LOCKED)",
		GCK_VALUES(firsts, pruning->keys));

	return *(GckValue *) linitial(gck_private_select(
		"SELECT ARRAY(SELECT unnest(array_agg(r.id)) FROM gatecheck.receipt AS k" WITH_HISTORY
		"WHERE k.id = ANY ($1) GROUP BY k.id, k.tenant HAVING bool_and(r.id = ANY ($2)))",
		GCK_VALUES(firsts, *locked)));
}

/* Takes the next few keys that were first used long enough ago.  Returns false if there are none.
 */
static bool
prune_some_keys(Pruning *pruning, pg_uuid_t *after)
{
	const GckValue *page = execute_row(
		"SELECT ids, ids[cardinality(ids)] FROM (SELECT ARRAY(SELECT id FROM gatecheck.receipt "
		"WHERE" OWNED "AND seq = 1 AND decided_at <= $2 AND id > $3 ORDER BY id LIMIT 5000) "
		"OFFSET 0) AS page (ids)",
		GCK_VALUES(pruning->operations, pruning->keys, gck_pointer_value(UUIDOID, after)));
	GckValue rows;

	if (page[1].isnull)
		return false;
	*after = *DatumGetUUIDP(page[1].datum);
	rows = lock_idle_keys(pruning, page[0]);
	pruning->removed += change("DELETE FROM gatecheck.receipt WHERE id = ANY ($1) "
							   "AND (caller IS NULL OR decided_at <= $2)",
							   GCK_VALUES(rows, pruning->receipts));
	pruning->removed += change(
		"UPDATE gatecheck.receipt SET seq = NULL, fingerprint = NULL, actor = NULL, scope = NULL, "
		"violations = NULL, result = NULL, content = NULL WHERE id = ANY ($1)",
		GCK_VALUES(rows));
	return true;
}

static void
switch_off(const char *setting)
{
	set_config_option(setting, "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

static void
prune_keys(Pruning *pruning, MemoryContext scratch)
{
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int nest_level = NewGUCNestLevel();
	pg_uuid_t after = {0};

	/* Whatever the statistics say, reading the rest of the table for each page is quadratic. */
	switch_off("enable_seqscan");
	switch_off("enable_bitmapscan");
	while (prune_some_keys(pruning, &after))
		MemoryContextReset(scratch);
	AtEOXact_GUC(true, nest_level);
	MemoryContextSwitchTo(caller);
}

/* A hold that has ended is not replayed, since its outcome is. */
static void
prune_receipts(Pruning *pruning)
{
	pruning->removed += change("DELETE FROM gatecheck.receipt AS r WHERE" OWNED
							   "AND decided_at <= $2 AND seq IS NULL AND NOT" WAITING,
							   GCK_VALUES(pruning->operations, pruning->receipts));
	pruning->removed +=
		change("UPDATE gatecheck.receipt AS r SET caller = NULL, model = NULL, "
			   "correlation_id = NULL, reviewer = NULL, "
			   "violations = CASE WHEN expires_at IS NULL THEN violations END WHERE" OWNED
			   "AND decided_at <= $2 AND seq IS NOT NULL AND caller IS NOT NULL AND NOT" WAITING,
			   GCK_VALUES(pruning->operations, pruning->receipts));
}

/* An ended hold keeps its proposer and the reviewer's note for as long as its outcome's receipt. */
static void
prune_ended_holds(const Pruning *pruning)
{
	gck_private_execute(
		"DELETE FROM gatecheck.hold WHERE (id, tenant) IN ("
		"SELECT id, tenant FROM gatecheck.hold AS h WHERE" OWNED
		"AND outcome IS NOT NULL AND NOT EXISTS (SELECT FROM gatecheck.receipt AS r "
		"WHERE r.id = h.outcome AND r.tenant = h.tenant AND r.caller IS NOT NULL) "
		"FOR UPDATE SKIP LOCKED)",
		GCK_VALUES(pruning->operations));
}

/* Evidence does not outlive its receipt. */
static void
prune_evidence(Pruning *pruning)
{
	pruning->removed +=
		change("DELETE FROM gatecheck.evidence WHERE" OWNED "AND decided_at <= greatest($2, $3)",
			   GCK_VALUES(pruning->operations, pruning->evidence, pruning->receipts));
}

PG_FUNCTION_INFO_V1(gatecheck_prune);

Datum
gatecheck_prune(PG_FUNCTION_ARGS)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck pruning", ALLOCSET_DEFAULT_SIZES);
	Pruning pruning = {.now = timestamp_value(GetCurrentTimestamp())};

	PreventCommandIfReadOnly("gate_prune()");
	pruning.operations = owned_operations();
	pruning.evidence = cutoff_argument(fcinfo, 0, "evidence", pruning.now);
	pruning.receipts = cutoff_argument(fcinfo, 1, "receipts", pruning.now);
	pruning.keys = cutoff_argument(fcinfo, 2, "keys", pruning.now);

	end_expired_holds(&pruning, scratch);
	if (is_set(pruning.keys))
		prune_keys(&pruning, scratch);
	if (is_set(pruning.receipts))
		prune_receipts(&pruning);
	if (is_set(pruning.keys) || is_set(pruning.receipts))
		prune_ended_holds(&pruning);
	prune_evidence(&pruning);
	MemoryContextDelete(scratch);
	PG_RETURN_INT64(pruning.removed);
}
