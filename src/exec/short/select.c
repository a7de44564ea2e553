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
	ResultState insert_effect; /* first, so that the node leads back here */
	GckScan *scan;
	ProjectionInfo *projection;
	PlanState *top; /* NULL if the scan is the whole plan */
} ShortSelect;

static bool
accepts_upper_node(const Plan *node, GckAnalysis *survey)
{
	if (IsA(node, Result))
		gck_analyze_node(survey, ((const Result *) node)->resconstantqual);
	else if (IsA(node, Limit) && ((const Limit *) node)->limitOption == LIMIT_OPTION_COUNT)
	{
		gck_analyze_node(survey, ((const Limit *) node)->limitOffset);
		gck_analyze_node(survey, ((const Limit *) node)->limitCount);
	}
	else if (!IsA(node, Agg) || ((const Agg *) node)->aggstrategy != AGG_PLAIN ||
			 ((const Agg *) node)->groupingSets != NIL)
		return false;

	gck_analyze_node(survey, node->qual);
	gck_analyze_node(survey, node->targetlist);
	return true;
}

static bool
select_accepts(const PlannedStmt *plan, Relation table, GckAnalysis *survey)
{
	const Plan *node = plan->planTree;

	while (node != NULL && accepts_upper_node(node, survey))
		node = outerPlan(node);
	return gck_short_accepts_scan(node, survey);
}

static TupleTableSlot *
next_scanned_row(PlanState *insert_effect)
{
	ShortSelect *select = (ShortSelect *) insert_effect;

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

	select->insert_effect = *castNode(ResultState, outerPlanState(parent_state));
	ExecSetExecProcNode(&select->insert_effect.ps, next_scanned_row);
	outerPlanState(parent_state) = &select->insert_effect.ps;
}

static void *
select_prepare(const PlannedStmt *plan, GckSetRelation *table, EState *estate)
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

static bool
select_run(void *state, GckOutput *output)
{
	ShortSelect *select = state;

	if (select->top != NULL)
		ExecReScan(select->top);
	for (;;)
	{
		TupleTableSlot *row =
			select->top ? ExecProcNode(select->top) : next_scanned_row(&select->insert_effect.ps);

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
