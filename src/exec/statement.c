/*
 * statement.c
 *		Statements, planned once and run by the executor or on a short path.
 *
 * The server's plan cache is of no use here, because it starts from a raw parse tree, and ours are
 * edited after analysis.  Plans are generic, serial and never compiled by the JIT.
 *
 * A plan that was made for small tables can take quadratic time on large ones, under an admission's
 * locks.  So a run that is slow looks at their sizes, and makes its set stale if one has grown.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "portability/instr_time.h"
#include "rewrite/rewriteHandler.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "exec/short/scan.h"
#include "exec/short/short.h"

#define SLOW_RUN_MS 1.0

/* A table has outgrown a plan at this many times its size then, plus this many blocks. */
#define GROWTH_FACTOR 4
#define GROWTH_SLACK 16

struct GckStatement
{
	GckPlans *set;
	List *sizes; /* its tables' blocks when it was planned */
	const GckEnvironment *environment;
	const char *source;
	List *plans;	 /* of PlannedStmt; rewrite rules can make it none, or several */
	GckImposed pins; /* for the executor; a short path knows its own */
	GckShortPath *short_path;
	bool point_lookup;
};

typedef struct RowReceiver
{
	DestReceiver receiver;
	GckOutput *output;
	bool selecting;
} RowReceiver;

static void
use_relations(GckAnalysis *survey, const PlannedStmt *plan)
{
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);

		/* From 16 on, a view is left as a subquery that has a relid. */
		if ((entry->rtekind != RTE_RELATION && entry->rtekind != RTE_SUBQUERY) ||
			!OidIsValid(entry->relid))
			continue;

		if (entry->relkind == RELKIND_FOREIGN_TABLE)
			survey->pins = GCK_IMPOSE_ALL;
		gck_plans_add_relation(survey->plans, entry->relid, entry->rellockmode);
	}
}

static void
survey_targets(GckAnalysis *survey, const PlannedStmt *plan, CmdType command)
{
	ListCell *cell;

	foreach(cell, plan->resultRelations)
	{
		Relation table = table_open(rt_fetch(lfirst_int(cell), plan->rtable)->relid, NoLock);

		gck_analyze_target(survey, table, command);
		table_close(table, NoLock);
	}
}

static PlannedStmt *
plan_query(GckAnalysis *survey, Query *query, const char *source)
{
	bool one_command = query->onConflict == NULL && !query->hasModifyingCTE;
	PlannedStmt *plan;

	gck_analyze_node(survey, query);
	plan = linitial(pg_plan_queries(list_make1(query), source, CURSOR_OPT_GENERIC_PLAN, NULL));
	plan->jitFlags = PGJIT_NONE;

	gck_plans_depend_on(survey->plans, plan->relationOids, plan->invalItems);
	if (plan->transientPlan)
		survey->plans->transient_xmin = TransactionXmin;
	use_relations(survey, plan);
	/* The executor checks again, but a contract should not be defined only to fail. */
	(void) ExecCheckPermissions(plan->rtable, plan->permInfos, true);
	survey_targets(survey, plan, one_command ? plan->commandType : CMD_UNKNOWN);
	return plan;
}

static List *
rewrite_and_plan(GckAnalysis *survey, Query *query, const char *source, bool keyed)
{
	List *plans = NIL;
	List *queries;
	List *relids;
	List *items;
	bool row_security_applies;
	int nest_level;
	ListCell *cell;

	AcquireRewriteLocks(query, true, false);
	queries = QueryRewrite(query);

	/* Before planning, which takes locks and so may see invalidations. */
	extract_query_dependencies((Node *) lappend(list_copy(queries), query), &relids, &items,
							   &row_security_applies);
	gck_plans_depend_on(survey->plans, relids, items);

	nest_level = gck_run_as_impose_planner(keyed);
	foreach(cell, queries)
		plans = lappend(plans, plan_query(survey, lfirst_node(Query, cell), source));
	AtEOXact_GUC(true, nest_level);
	return plans;
}

static bool
is_point_lookup(GckPlans *plans, const PlannedStmt *plan, Query *query)
{
	const Plan *node = plan->planTree;
	GckAnalysis survey = {.plans = plans};

	if (plan->commandType != CMD_SELECT || plan->subplans != NIL)
		return false;

	/* A condition on parameters alone is tested in a node above the scan. */
	if (IsA(node, Result) && outerPlan(node) != NULL)
	{
		gck_analyze_node(&survey, ((const Result *) node)->resconstantqual);
		gck_analyze_node(&survey, node->targetlist);
		node = outerPlan(node);
	}
	return gck_short_accepts_scan(node, &survey) && !survey.opaque && !query->hasSubLinks &&
		   !contain_volatile_functions((Node *) query) &&
		   gck_scan_is_unique((const IndexScan *) node);
}

/* The number of blocks in each table of the plans, all of which must be locked. */
static List *
table_sizes(const List *plans)
{
	List *sizes = NIL;
	ListCell *plan;
	ListCell *cell;

	foreach(plan, plans)
	{
		foreach(cell, lfirst_node(PlannedStmt, plan)->rtable)
		{
			RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);
			Relation table;

			if (entry->rtekind != RTE_RELATION || !RELKIND_HAS_TABLE_AM(entry->relkind))
				continue;
			table = table_open(entry->relid, NoLock);
			sizes = lappend_int(sizes, (int) Min(RelationGetNumberOfBlocks(table), PG_INT32_MAX));
			table_close(table, NoLock);
		}
	}
	return sizes;
}

static void
notice_growth(const GckStatement *statement)
{
	List *sizes = table_sizes(statement->plans);
	ListCell *now;
	ListCell *then;

	forboth(now, sizes, then, statement->sizes)
	{
		if (lfirst_int(now) > (int64) lfirst_int(then) * GROWTH_FACTOR + GROWTH_SLACK)
			statement->set->invalidated = true;
	}
}

GckStatement *
gck_statement_create(GckPlans *plans, Query *query, const char *source, bool keyed)
{
	MemoryContext scratch = gck_plans_begin_planning(plans);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	GckAnalysis survey = {.plans = plans};
	GckStatement *statement;
	List *planned;

	/* A plan that was made for a table while it was empty must do until it is next analyzed. */
	keyed |= list_length(query->rtable) == 1 && !query->hasSubLinks;

	planned = rewrite_and_plan(&survey, copyObject(query), source, keyed);

	MemoryContextSwitchTo(plans->context);
	statement = palloc0(sizeof(GckStatement));
	statement->environment = plans->environment;
	statement->source = pstrdup(source);
	statement->plans = copyObject(planned);
	statement->pins = survey.pins;
	statement->set = plans;
	statement->sizes = table_sizes(planned);

	MemoryContextSwitchTo(scratch);
	if (list_length(planned) == 1)
	{
		statement->short_path =
			gck_short_create(plans, linitial(statement->plans), statement->source);
		statement->point_lookup = is_point_lookup(plans, linitial(planned), query);
	}

	/* The text of a statement is not for every caller to see. */
	if (superuser_arg(GetOuterUserId()))
		ereport(DEBUG1,
				errmsg_internal("%s path: %s", statement->short_path ? "short" : "general", source),
				errhidecontext(true));

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return statement;
}

bool
gck_statement_is_point_lookup(const GckStatement *statement)
{
	return statement->point_lookup;
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;

	/* The executor does not count the row at which it is stopped. */
	if (receiver->selecting)
		receiver->output->count++;
	return gck_output_row(receiver->output, row) || !receiver->selecting;
}

static void
execute_plan(const GckStatement *statement, PlannedStmt *plan, ParamListInfo params,
			 GckOutput *output)
{
	RowReceiver receiver = {*None_Receiver, output, plan->commandType == CMD_SELECT};
	QueryDesc *query;

	if (plan->commandType == CMD_UTILITY)
	{
		/* A rewrite rule's NOTIFY. */
		ProcessUtility(plan, statement->source, true, PROCESS_UTILITY_QUERY, params, NULL,
					   None_Receiver, NULL);
		return;
	}

	if (plan->canSetTag)
		receiver.receiver.receiveSlot = receive_row;
	query = CreateQueryDesc(plan, statement->source, GetActiveSnapshot(), InvalidSnapshot,
							&receiver.receiver, params, NULL, 0);
	ExecutorStart(query, 0);
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query, ForwardScanDirection, 0);
#else
	ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
	if (plan->canSetTag && !receiver.selecting)
		output->count = query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}

static void
execute_plans(const GckStatement *statement, ParamListInfo params, GckOutput *output)
{
	instr_time start;
	instr_time elapsed;
	ListCell *cell;

	gck_run_as_impose(statement->environment, statement->pins);
	INSTR_TIME_SET_CURRENT(start);
	foreach(cell, statement->plans)
	{
		/* Each action of a rewrite rule sees the work of those before it. */
		bool follows = foreach_current_index(cell) > 0;

		if (follows)
		{
			CommandCounterIncrement();
			PushCopiedSnapshot(GetActiveSnapshot());
			UpdateActiveSnapshotCommandId();
		}
		execute_plan(statement, lfirst_node(PlannedStmt, cell), params, output);
		if (follows)
			PopActiveSnapshot();
	}
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);
	if (INSTR_TIME_GET_MILLISEC(elapsed) > SLOW_RUN_MS)
		notice_growth(statement);
}

uint64
gck_statement_run(GckStatement *statement, ParamListInfo params, GckRowCallback callback, void *arg)
{
	GckOutput output = {callback, arg, CurrentMemoryContext, 0};

	if (statement->short_path == NULL || !gck_short_run(statement->short_path, params, &output))
		execute_plans(statement, params, &output);
	return output.count;
}
