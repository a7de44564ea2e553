/*
 * statement.c
 *		Statements, planned once and run by the executor or on a short path.
 *
 * The server's plan cache is of no use here, because it starts from a raw parse tree, and ours are
 * edited after analysis.  Plans are serial and never compiled by the JIT.  They are generic, but
 * see replan.c.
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
#include "citus/citus.h"
#include "exec/deferred.h"
#include "exec/replan.h"
#include "exec/short/scan.h"
#include "exec/short/short.h"

#define SLOW_RUN_MS 1.0

/* A table has outgrown a plan at this many times its size then, plus this many blocks. */
#define GROWTH_FACTOR 4
#define GROWTH_SLACK 16

/* Reading this many blocks in full costs about as much as a few look-ups by index. */
#define CHEAP_BLOCKS 8

struct GckStatement
{
	GckPlans *set;
	List *sizes; /* its tables' blocks when it was planned */
	const char *source;
	List *plans;		/* of PlannedStmt; rewrite rules can make it none, or several */
	GckImposed imposed; /* for the executor; a short path knows its own */
	GckShortPath *short_path;
	GckReplanner *replanner; /* if set, it is asked for a plan first, and there may be no other */
	GckSharded *sharded;	 /* if set, there are no plans */
	bool point_lookup;
	bool defers;
};

typedef struct RowReceiver
{
	DestReceiver receiver;
	GckOutput *output;
	bool selecting;
} RowReceiver;

/* Adds a plan's relations to its set, in the lock modes that the executor expects. */
static void
use_relations(GckAnalysis *analysis, const PlannedStmt *plan)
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
			analysis->imposed = GCK_IMPOSE_ALL;
		gck_plans_add_relation(analysis->plans, entry->relid, entry->rellockmode);
	}
}

/* Analyzes the triggers, constraints and indexes of the tables that a plan writes. */
static void
analyze_targets(GckAnalysis *analysis, const PlannedStmt *plan, CmdType command)
{
	ListCell *cell;

	foreach(cell, plan->resultRelations)
	{
		Relation table = table_open(rt_fetch(lfirst_int(cell), plan->rtable)->relid, NoLock);

		gck_analyze_target(analysis, table, command);
		table_close(table, NoLock);
	}

	/* A write through a partitioned table lists only partitions, and may move rows to others. */
	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);

		if (entry->inh && entry->relkind == RELKIND_PARTITIONED_TABLE &&
			entry->rellockmode == RowExclusiveLock)
			analysis->imposed = GCK_IMPOSE_ALL;
	}
}

/* Plans and analyzes one rewritten query, and checks the role's privileges for it. */
static PlannedStmt *
plan_query(GckAnalysis *analysis, Query *query, const char *source)
{
	bool one_command = query->onConflict == NULL && !query->hasModifyingCTE;
	PlannedStmt *plan;

	gck_analyze_node(analysis, query);
	plan = linitial(pg_plan_queries(list_make1(query), source, CURSOR_OPT_GENERIC_PLAN, NULL));
	plan->jitFlags = PGJIT_NONE;
	if (gck_citus_is_active())
		gck_citus_check_plan(plan->rtable);

	gck_plans_depend_on(analysis->plans, plan->relationOids, plan->invalItems);
	if (plan->transientPlan)
		analysis->plans->transient_xmin = TransactionXmin;
	use_relations(analysis, plan);
	/* The executor checks again, but a contract should not be defined only to fail. */
	(void) ExecCheckPermissions(plan->rtable, plan->permInfos, true);
	analyze_targets(analysis, plan, one_command ? plan->commandType : CMD_UNKNOWN);
	return plan;
}

/* Applies views and rewrite rules to a copy of the query. */
static List *
rewrite(Query *query)
{
	query = copyObject(query);
	AcquireRewriteLocks(query, true, false);
	return QueryRewrite(query);
}

/* Notes what queries depend on.  Planning takes locks, and so may see invalidations. */
static void
depend_on_queries(GckPlans *plans, List *queries)
{
	List *relids;
	List *items;
	bool row_security_applies;

	extract_query_dependencies((Node *) queries, &relids, &items, &row_security_applies);
	gck_plans_depend_on(plans, relids, items);
}

/* See gck_statement_is_point_lookup(). */
static bool
is_point_lookup(GckPlans *plans, const PlannedStmt *plan, Query *query)
{
	const Plan *node = plan->planTree;
	GckAnalysis analysis = {.plans = plans};

	if (plan->commandType != CMD_SELECT || plan->subplans != NIL)
		return false;

	/* A condition on parameters alone is tested in a node above the scan. */
	if (IsA(node, Result) && outerPlan(node) != NULL)
	{
		gck_analyze_node(&analysis, ((const Result *) node)->resconstantqual);
		gck_analyze_node(&analysis, node->targetlist);
		node = outerPlan(node);
	}
	return gck_short_accepts_scan(node, &analysis) && !analysis.opaque && !query->hasSubLinks &&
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

/* Makes the set stale if one of the statement's tables has outgrown its plan. */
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

/* Plans the rewritten queries, and keeps the plans in the statement. */
static void
plan_statement(GckStatement *statement, List *queries, bool keyed)
{
	GckAnalysis analysis = {.plans = statement->set};
	int nest_level = gck_run_as_impose_planner(keyed);
	List *planned = NIL;
	MemoryContext scratch;
	ListCell *cell;

	foreach(cell, queries)
		planned =
			lappend(planned, plan_query(&analysis, lfirst_node(Query, cell), statement->source));
	AtEOXact_GUC(true, nest_level);

	scratch = MemoryContextSwitchTo(statement->set->context);
	statement->plans = copyObject(planned);
	statement->imposed = analysis.imposed;
	statement->defers = analysis.defers;
	statement->sizes = table_sizes(planned);
	MemoryContextSwitchTo(scratch);
}

/* Makes a statement of a query, which is rewritten first unless it has been. */
static GckStatement *
create_statement(GckPlans *plans, Query *query, bool rewritten, const char *source, bool keyed)
{
	MemoryContext scratch = gck_plans_begin_planning(plans);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	GckStatement *statement = MemoryContextAllocZero(plans->context, sizeof(GckStatement));
	List *queries = rewritten ? list_make1(copyObject(query)) : rewrite(query);

	Assert(query->commandType != CMD_UTILITY);
	statement->set = plans;
	statement->source = MemoryContextStrdup(plans->context, source);
	depend_on_queries(plans, lappend(list_copy(queries), query));

	/* A plan that was made for a table while it was empty must do until it is next analyzed. */
	keyed |= list_length(query->rtable) == 1 && !query->hasSubLinks;

	if (gck_citus_is_active())
		statement->sharded = gck_citus_shard_statement(plans, queries, source, keyed);
	if (!plans->generic && statement->sharded == NULL)
		statement->replanner = gck_replan_create(plans, query, queries, source, keyed);
	if (statement->sharded == NULL &&
		(statement->replanner == NULL || gck_replan_needs_generic(statement->replanner)))
		plan_statement(statement, queries, keyed);
	else
		statement->imposed = GCK_IMPOSE_ALL;

	plans->deferred_needs = Max(plans->deferred_needs, statement->imposed);

	if (list_length(statement->plans) == 1)
	{
		PlannedStmt *plan = linitial(statement->plans);

		statement->short_path = gck_short_create(plans, plan, statement->source);
		statement->point_lookup = is_point_lookup(plans, plan, query);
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

/*
 * Rewrites and plans an analyzed SELECT, INSERT, UPDATE, DELETE or MERGE, which is not changed.
 * "keyed" says that the statement is meant to reach few rows, so an index is to be used even while
 * the table is small.  A statement on a single table is always taken to be so.
 */
GckStatement *
gck_statement_create(GckPlans *plans, Query *query, const char *source, bool keyed)
{
	return create_statement(plans, query, false, source, keyed);
}

/* The same for a query to which no more rules or policies apply.  Its tables must be locked. */
GckStatement *
gck_statement_create_rewritten(GckPlans *plans, Query *query, const char *source, bool keyed)
{
	return create_statement(plans, query, true, source, keyed);
}

/* Has a statement that has not yet run always take the general path, which keeps no state. */
void
gck_statement_forgo_short_path(GckStatement *statement)
{
	statement->short_path = NULL;
}

/*
 * Is this a SELECT that finds at most one row of one table by an immediate unique index, and
 * looks at nothing but that row and its parameters?  False when in doubt.
 */
bool
gck_statement_is_point_lookup(const GckStatement *statement)
{
	return statement->point_lookup;
}

/* The same for the runs that it has had, which may each have had a plan of their own. */
bool
gck_statement_was_point_lookup(const GckStatement *statement)
{
	return unlikely(statement->replanner) ? gck_replan_was_point_lookup(statement->replanner)
										  : statement->point_lookup;
}

/*
 * Can it queue a deferred trigger?  Code that needs all settings is code that may write anywhere.
 */
bool
gck_statement_may_defer(const GckStatement *statement)
{
	return statement->defers ||
		   (statement->imposed == GCK_IMPOSE_ALL && gck_deferred_is_possible());
}

/* Does one of an index scan's conditions name the index's first column? */
static bool
bounds_index(List *conditions)
{
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) conditions, 0))
	{
		if (lfirst_node(Var, cell)->varattno == 1)
			return true;
	}
	return false;
}

/* Does the node, or one below it, read the whole of a table or of an index? */
static bool
reads_all_rows(const Plan *node)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	check_stack_depth();
	switch (nodeTag(node))
	{
		case T_SeqScan:
			return true;
		case T_IndexScan:
			return !bounds_index(((const IndexScan *) node)->indexqual);
		case T_IndexOnlyScan:
			return !bounds_index(((const IndexOnlyScan *) node)->indexqual);
		case T_BitmapIndexScan:
			return !bounds_index(((const BitmapIndexScan *) node)->indexqual);
		case T_Append:
		case T_BitmapOr:
			foreach(cell, IsA(node, Append) ? ((const Append *) node)->appendplans
											: ((const BitmapOr *) node)->bitmapplans)
			{
				if (reads_all_rows(lfirst(cell)))
					return true;
			}
			return false;
		default:
			return reads_all_rows(outerPlan(node)) || reads_all_rows(innerPlan(node));
	}
}

/* gck_statement_is_cheap(), for the statement's generic plans. */
static bool
plans_are_cheap(const GckStatement *statement)
{
	bool scans = false;
	int64 blocks = 0;
	ListCell *plan;
	ListCell *cell;

	foreach(plan, statement->plans)
	{
		scans |= reads_all_rows(lfirst_node(PlannedStmt, plan)->planTree);
		foreach(cell, lfirst_node(PlannedStmt, plan)->subplans)
			scans |= reads_all_rows(lfirst(cell));
	}
	if (!scans)
		return true;
	foreach(cell, table_sizes(statement->plans))
		blocks += lfirst_int(cell);
	return blocks <= CHEAP_BLOCKS;
}

/*
 * Would running it go straight to its rows by indexes, or else read only very small tables?  One
 * plan that keeps most of many partitions settles it for good.
 */
bool
gck_statement_is_cheap(GckStatement *statement, ParamListInfo params)
{
	GckReplanner *replanner = statement->replanner;
	GckOwnPlan *own;
	bool cheap;

	if (statement->sharded != NULL)
	{
		GckOpenPlans *open;

		cheap = gck_statement_is_cheap(gck_citus_open_statement(statement->sharded, &open), params);
		gck_plans_close(open);
		return cheap;
	}
	if (replanner != NULL && !gck_replan_prunes(replanner))
		return false;
	own = replanner ? gck_replan_take(replanner, params, &statement) : NULL;
	if (own == NULL)
		return plans_are_cheap(statement);
	cheap = gck_replan_prunes(replanner) && plans_are_cheap(statement);
	gck_replan_put_back(own);
	return cheap;
}

/* Hands a row from the executor to the statement's callback. */
static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;

	/* The executor does not count the row at which it is stopped. */
	if (receiver->selecting)
		receiver->output->count++;
	return gck_output_row(receiver->output, row) || !receiver->selecting;
}

/* Runs one plan through the executor, with its hooks. */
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

/* Runs a statement on the general path. */
static void
execute_plans(const GckStatement *statement, ParamListInfo params, GckOutput *output)
{
	instr_time start;
	instr_time elapsed;
	ListCell *cell;

	gck_run_as_impose(statement->set->environment, statement->imposed);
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

/*
 * Runs a statement under the active snapshot, with its triggers, and returns the number of rows
 * selected or changed.  The callback, which may be NULL, runs in the caller's memory context.
 * The caller advances the command counter between writes.
 */
uint64
gck_statement_run(GckStatement *statement, ParamListInfo params, GckRowCallback callback, void *arg)
{
	GckOutput output = {callback, arg, CurrentMemoryContext, 0};
	GckOwnPlan *own_plan = NULL;

	Assert(ActiveSnapshotSet());
	if (unlikely(statement->sharded != NULL))
	{
		GckOpenPlans *open;
		GckStatement *own = gck_citus_open_statement(statement->sharded, &open);

		output.count = gck_statement_run(own, params, callback, arg);
		statement->point_lookup = own->point_lookup;
		gck_plans_close(open);
		return output.count;
	}
	if (unlikely(statement->replanner != NULL))
		own_plan = gck_replan_take(statement->replanner, params, &statement);
	if (unlikely(statement->short_path == NULL ||
				 !gck_short_run(statement->short_path, params, &output)))
		execute_plans(statement, params, &output);
	if (unlikely(own_plan != NULL))
		gck_replan_put_back(own_plan);
	return output.count;
}
