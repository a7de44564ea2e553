/*
 * table.c
 *		Statements on the ledger's tables that are planned once.
 *
 * They are ordinary statements, so they take a short path only where any other would.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/refcount.h"
#include "exec/plan.h"
#include "ledger/table.h"

typedef struct GckPrepared
{
	GckRefcount ref;
	const GckEnvironment *owner;
	GckPlans *plans;
	GckStatement *statement;
	TupleDesc columns;
} GckPrepared;

/* One run: of "sql" or, without that, of an INSERT into "table". */
typedef struct Run
{
	GckPrepared **prepared;
	const char *sql;
	const char *table;
	int count;
	const GckValue *values;

	TupleDesc columns;
	GckValue *row;
} Run;

/* INSERT INTO gatecheck.<table> VALUES ($1, ...) */
static const char *
insert_text(const Run *run)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "INSERT INTO %s.%s VALUES (", GCK_PRIVATE_SCHEMA, run->table);
	for (int i = 0; i < run->count; i++)
		appendStringInfo(&sql, "$%d%s", i + 1, i + 1 < run->count ? ", " : ")");
	return sql.data;
}

static Query *
analyze(const char *sql, const Run *run)
{
	Oid *types = palloc(sizeof(Oid) * run->count);

	for (int i = 0; i < run->count; i++)
		types[i] = run->values[i].type;
	return parse_analyze_fixedparams(linitial(raw_parser(sql, RAW_PARSE_DEFAULT)), sql, types,
									 run->count, NULL);
}

static void
prepare(const Run *run, const GckEnvironment *owner)
{
	const char *sql = run->sql ? run->sql : insert_text(run);
	GckPrepared *prepared = gck_refcount_create(sizeof(GckPrepared), sql);
	MemoryContext caller = MemoryContextSwitchTo(prepared->ref.memory);
	Query *query;

	prepared->owner = owner;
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

static bool
keep_row(void *arg, const Datum *values, const bool *nulls)
{
	Run *run = arg;

	run->row = gck_private_copy_row(run->columns, values, nulls);
	return true;
}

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
	PushActiveSnapshot(GetTransactionSnapshot());
	while ((prepared = *run->prepared) == NULL || prepared->owner != owner ||
		   (open = gck_plans_open(prepared->plans)) == NULL)
		prepare(run, owner);
	gck_refcount_borrow(&prepared->ref);
	run->columns = prepared->columns;
	gck_statement_run(prepared->statement, params, run->sql ? keep_row : NULL, run);
	gck_plans_close(open);
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
}

void
gck_table_insert(GckTable *table, int count, const GckValue *values)
{
	execute(&(Run){&table->insert, .table = table->name, .count = count, .values = values});
}

GckValue *
gck_table_run(GckTableStatement *statement, int count, const GckValue *values)
{
	Run run = {&statement->prepared, .sql = statement->sql, .count = count, .values = values};

	CommandCounterIncrement();
	execute(&run);
	CommandCounterIncrement();
	return run.row;
}
