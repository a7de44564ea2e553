/*
 * select.c
 *		The short path of a SELECT: one index scan, perhaps under an aggregate or a limit.
 *
 * Nodes above the scan are the executor's own.  Those accepted hold nothing but memory, so they
 * are started once and rescanned for each statement, over a stand-in that draws on our scan.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "exec/short/scan.h"
#include "exec/short/short.h"

typedef struct ShortSelect
{
	ResultState stand_in; /* first, so that the node leads back here */
	GckScan *scan;
	ProjectionInfo *projection;
	PlanState *top; /* NULL if the scan is the whole plan */
} ShortSelect;

/* Is it a node that holds nothing but memory, and so can be kept?  If so, analyzes it. */
static bool
accepts_upper_node(const Plan *node, GckAnalysis *analysis)
{
	if (IsA(node, Result))
		gck_analyze_node(analysis, ((const Result *) node)->resconstantqual);
	else if (IsA(node, Limit) && ((const Limit *) node)->limitOption == LIMIT_OPTION_COUNT)
	{
		gck_analyze_node(analysis, ((const Limit *) node)->limitOffset);
		gck_analyze_node(analysis, ((const Limit *) node)->limitCount);
	}
	else if (!IsA(node, Agg) || ((const Agg *) node)->aggstrategy != AGG_PLAIN ||
			 ((const Agg *) node)->groupingSets != NIL)
		return false;

	gck_analyze_node(analysis, node->qual);
	gck_analyze_node(analysis, node->targetlist);
	return true;
}

/* Is the plan one index scan, under nodes that can be kept? */
static bool
select_accepts(const PlannedStmt *plan, Relation table, GckAnalysis *analysis)
{
	const Plan *node = plan->planTree;

	while (node != NULL && gck_short_server_matches() && accepts_upper_node(node, analysis))
		node = outerPlan(node);
	return gck_short_accepts_scan(node, analysis);
}

/* Returns the scan's next row, projected, or NULL.  It is the stand-in's ExecProcNode. */
static TupleTableSlot *
next_scanned_row(PlanState *stand_in)
{
	ShortSelect *select = (ShortSelect *) stand_in;

	return gck_scan_next(select->scan) != NULL ? ExecProject(select->projection) : NULL;
}

/* Makes a childless node with the scan's columns. */
static Plan *
make_stand_in(const Plan *scan)
{
	Plan *node = (Plan *) makeNode(Result);
	ListCell *cell;

	foreach(cell, scan->targetlist)
	{
		TargetEntry *target = flatCopyTargetEntry(lfirst_node(TargetEntry, cell));
		Node *value = (Node *) target->expr;

		target->expr =
			(Expr *) makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
		node->targetlist = lappend(node->targetlist, target);
	}
	return node;
}

/* Starts the executor's nodes above the scan, with the stand-in as their child. */
static void
start_upper_nodes(ShortSelect *select, const PlannedStmt *plan, EState *estate)
{
	Plan *top = copyObject(plan->planTree);
	Plan *parent = top;
	PlanState *parent_state;

	while (!IsA(outerPlan(parent), IndexScan))
		parent = outerPlan(parent);
	outerPlan(parent) = make_stand_in(outerPlan(parent));

	select->top = ExecInitNode(top, estate, 0);
	parent_state = select->top;
	while (parent_state->plan != parent)
		parent_state = outerPlanState(parent_state);

	select->stand_in = *castNode(ResultState, outerPlanState(parent_state));
	ExecSetExecProcNode(&select->stand_in.ps, next_scanned_row);
	outerPlanState(parent_state) = &select->stand_in.ps;
}

/* Makes the state of a SELECT. */
static void *
select_prepare(const PlannedStmt *plan, GckSetRelation *table, List *references, EState *estate)
{
	ShortSelect *select = palloc0(sizeof(ShortSelect));
	ExprContext *context = GetPerTupleExprContext(estate);
	const Plan *scan = plan->planTree;

	while (!IsA(scan, IndexScan))
		scan = outerPlan(scan);

	select->scan = gck_scan_create((const IndexScan *) scan, table, AccessShareLock, context);
	select->projection = gck_short_projection(scan->targetlist, context);
	if (scan != plan->planTree)
		start_upper_nodes(select, plan, estate);
	return select;
}

/* Sends all rows to the output, or as many as it wants. */
static bool
select_run(void *state, GckOutput *output)
{
	ShortSelect *select = state;

	if (unlikely(select->top != NULL))
		ExecReScan(select->top);
	for (;;)
	{
		TupleTableSlot *row = unlikely(select->top) ? ExecProcNode(select->top)
													: next_scanned_row(&select->stand_in.ps);

		if (TupIsNull(row))
			break;
		output->count++;
		if (!gck_output_row(output, row))
			break;
	}
	gck_scan_end(select->scan);
	return true;
}

const GckShortMethods gck_short_select = {select_accepts, select_prepare, select_run};
