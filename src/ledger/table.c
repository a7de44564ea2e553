/*
 * table.c
 *		Reaching the ledger's tables: columns by name, and statements that are planned once.
 *
 * The statements are ordinary ones, so they take a short path only where any other would.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/refcount.h"
#include "citus/citus.h"
#include "exec/plan.h"
#include "ledger/table.h"

/* A statement's plan.  It is replaced when it goes stale, as it does when a table changes owner. */
typedef struct GckPrepared
{
	GckRefcount ref;
	GckPlans *plans;
	GckStatement *statement;
	TupleDesc columns;
} GckPrepared;

/* One run: of "sql" or, without that, of an INSERT into "table". */
typedef struct Run
{
	GckPrepared **prepared;
	const char *sql;
	const GckTable *table;
	int count;
	const GckValue *values;

	TupleDesc columns;
	GckValue *row;
} Run;

/* One of the ledger's tables or indexes; on Citus, that of the running call's shard. */
Oid
gck_table_relid(GckPrivateRelation *relation)
{
	return gck_citus_is_active() ? gck_citus_ledger_relid(relation->name)
								 : gck_private_relation(relation);
}

/* Opens a table for reading without SQL, and finds its columns if they may have moved. */
Relation
gck_table_open(GckTable *table, LOCKMODE lock)
{
	Relation relation = table_open(gck_table_relid(&table->relation), lock);

	Assert(lock != NoLock && table->count <= GCK_TABLE_MAX_COLUMNS);

	/* Taking the lock may have brought news of a change to the table. */
	(void) gck_private_relation(&table->relation);
	if (likely(table->numbered_at == table->relation.generation) &&
		likely(table->numbered_for == RelationGetRelid(relation)))
		return relation;
	if (RelationGetRelid(relation) == table->relation.relid)
		gck_citus_require_no_ledger();
	for (int i = 0; i < table->count; i++)
	{
		table->numbers[i] = (AttrNumber) attnameAttNum(relation, table->columns[i], false);
		if (table->numbers[i] == InvalidAttrNumber)
			elog(ERROR, "table gatecheck.%s has no column \"%s\"", table->relation.name,
				 table->columns[i]);
	}
	table->numbered_at = table->relation.generation;
	table->numbered_for = RelationGetRelid(relation);
	return relation;
}

/* Copies a tuple of the open table, and returns its values in the order of table->columns. */
GckValue *
gck_table_read(const GckTable *table, Relation relation, HeapTuple tuple)
{
	TupleDesc description = RelationGetDescr(relation);
	Datum *values = palloc(sizeof(Datum) * description->natts);
	bool *nulls = palloc(sizeof(bool) * description->natts);
	GckValue *row = palloc(sizeof(GckValue) * table->count);

	Assert(table->numbered_at != 0);
	heap_deform_tuple(heap_copytuple(tuple), description, values, nulls);
	for (int i = 0; i < table->count; i++)
	{
		int column = table->numbers[i] - 1;

		row[i] = (GckValue){TupleDescAttr(description, column)->atttypid,
							nulls[column] ? 0 : values[column], nulls[column]};
	}
	return row;
}

/* INSERT INTO gatecheck.<table> (<column>, ...) VALUES ($1, ...) */
static const char *
insert_text(const Run *run)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "INSERT INTO %s.%s (", GCK_PRIVATE_SCHEMA, run->table->relation.name);
	for (int i = 0; i < run->count; i++)
		appendStringInfo(&sql, "%s%s", run->table->columns[i],
						 i + 1 < run->count ? ", " : ") VALUES (");
	for (int i = 0; i < run->count; i++)
		appendStringInfo(&sql, "$%d%s", i + 1, i + 1 < run->count ? ", " : ")");
	return sql.data;
}

/* Parses the statement, with the types of this run's values as those of its parameters. */
static Query *
analyze(const char *sql, const Run *run)
{
	Oid *types = palloc(sizeof(Oid) * run->count);

	for (int i = 0; i < run->count; i++)
		types[i] = run->values[i].type;
	return parse_analyze_fixedparams(linitial(raw_parser(sql, RAW_PARSE_DEFAULT)), sql, types,
									 run->count, NULL);
}

/* Plans the statement afresh.  A run that is still using the old plan keeps it until it ends. */
static void
prepare(const Run *run, const GckEnvironment *owner)
{
	const char *sql = gck_citus_translate(run->table ? insert_text(run) : run->sql, 0);
	GckPrepared *prepared = gck_refcount_create(sizeof(GckPrepared), sql);
	MemoryContext caller = MemoryContextSwitchTo(prepared->ref.memory);
	Query *query;

	prepared->plans = gck_plans_create(owner);
	MemoryContextSwitchTo(caller);

	gck_run_as_impose_all(owner);
	query = analyze(sql, run);
	prepared->statement = gck_statement_create(prepared->plans, query, sql, run->sql != NULL);

	MemoryContextSwitchTo(prepared->ref.memory);
	prepared->columns = ExecCleanTypeFromTL(
		query->commandType == CMD_SELECT ? query->targetList : query->returningList);
	MemoryContextSwitchTo(caller);

	if (*run->prepared)
		gck_refcount_release(&(*run->prepared)->ref);
	gck_refcount_keep(&prepared->ref);
	*run->prepared = prepared;
}

/* Receives the statement's row. */
static bool
keep_row(void *arg, const Datum *values, const bool *nulls)
{
	Run *run = arg;

	run->row = gck_private_copy_row(run->columns, values, nulls);
	return true;
}

/*
 * Runs the statement as the extension's owner, under the transaction's snapshot.  An INSERT reads
 * nothing, so any will do for that.
 */
static void
execute(Run *run)
{
	const GckEnvironment *owner = gck_private_environment();
	ParamListInfo params = makeParamList(run->count);
	GckPrepared *prepared;
	GckOpenPlans *open;
	GckRunAs run_as;

	for (int i = 0; i < run->count; i++)
	{
		const GckValue *value = &run->values[i];

		params->params[i] = (ParamExternData){value->datum, value->isnull, 0, value->type};
	}

	gck_run_as_enter(&run_as, owner);
	PushActiveSnapshot(run->table && ActiveSnapshotSet() ? GetActiveSnapshot()
														 : GetTransactionSnapshot());
	while (unlikely((prepared = *run->prepared) == NULL ||
					(open = gck_plans_open(prepared->plans)) == NULL))
		prepare(run, owner);
	gck_refcount_borrow(&prepared->ref);
	run->columns = prepared->columns;
	gck_statement_run(prepared->statement, params, run->sql ? keep_row : NULL, run);
	gck_plans_close(open);
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
}

/* Inserts a row, which has a value for each of table->columns, and raises as INSERT would. */
void
gck_table_insert(GckTable *table, const GckValue *row)
{
	execute(&(Run){&table->insert, .table = table, .count = table->count, .values = row});
}

/*
 * Like gck_private_execute(), for a statement that finds one row by its key.  Returns the row that
 * it selects or returns, or NULL if there is none.
 */
GckValue *
gck_table_run(GckTableStatement *statement, int count, const GckValue *values)
{
	Run run = {&statement->prepared, .sql = statement->sql, .count = count, .values = values};

	CommandCounterIncrement();
	execute(&run);
	CommandCounterIncrement();
	return run.row;
}
