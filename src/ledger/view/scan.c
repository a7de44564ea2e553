/*
 * scan.c
 *		Running a view's own query, a row at a time, under the snapshot of the user's.
 *
 * It runs in an executor of its own, as the body of an SQL function does.  A portal would be open
 * to the user's FETCH and CLOSE, and would not last as long as a cursor WITH HOLD needs it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/instrument.h"
#include "nodes/nodeFuncs.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/private.h"
#include "citus/citus.h"
#include "ledger/view/view.h"

/* 18 dropped "execute_once". */
#if PG_VERSION_NUM < 180000
#define ExecutorRun(query, direction, count) ExecutorRun(query, direction, count, false)
#endif

/* All of it is in the memory of the user's query. */
typedef struct ViewScan
{
	DestReceiver receiver; /* must be first */
	ForeignScanState *node;
	const GckEnvironment *owner;
	bool sees_all; /* no row of any operation is hidden from the user */

	const char *sql;
	List *values;			  /* ExprStates of the first parameters */
	ParamListInfo parameters; /* those, and then the operations and tenants that are visible */
	PlannedStmt *plan;
	int starts;
	ExprContext *memory; /* for one run's values */
	QueryDesc *running;	 /* or NULL */
} ViewScan;

/* Copies the row that the query returns to the scan's own slot. */
static bool
receive_row(TupleTableSlot *row, DestReceiver *receiver)
{
	ExecCopySlot(((ViewScan *) receiver)->node->ss.ss_ScanTupleSlot, row);
	return true;
}

/* Puts the query together, and makes room for its parameters. */
static void
write_query(ViewScan *scan, const ForeignScan *plan)
{
	List *parameters = NIL;
	StringInfoData sql;
	ListCell *cell;

	foreach(cell, plan->fdw_exprs)
	{
		GckValue *value = palloc(sizeof(GckValue));

		*value = gck_pointer_value(exprType(lfirst(cell)), NULL);
		parameters = lappend(parameters, value);
	}
	initStringInfo(&sql);
	appendStringInfo(&sql, "%s WHERE ", strVal(list_nth(plan->fdw_private, GCK_VIEW_SELECT)));
	scan->sees_all =
		gck_view_restrict(RelationGetRelid(scan->node->ss.ss_currentRelation), &sql, &parameters);

	/*
	 * How long a range of keys takes to scan would let a user find hidden ones, letter by letter.
	 */
	foreach(cell, (List *) list_nth(plan->fdw_private, GCK_VIEW_CONDITIONS))
	{
		if (scan->sees_all || !list_nth_int(list_nth(plan->fdw_private, GCK_VIEW_PROBING),
											foreach_current_index(cell)))
			appendStringInfo(&sql, " AND %s", strVal(lfirst(cell)));
	}
	appendStringInfoString(&sql, strVal(list_nth(plan->fdw_private, GCK_VIEW_ORDER)));
	scan->sql = gck_citus_translate(sql.data, 0);

	scan->parameters = makeParamList(list_length(parameters));
	foreach(cell, parameters)
	{
		const GckValue *value = lfirst(cell);

		scan->parameters->params[foreach_current_index(cell)] =
			(ParamExternData){value->datum, value->isnull, PARAM_FLAG_CONST, value->type};
	}
}

/* BeginForeignScan: settles what the current user may see, for as long as the query lasts. */
void
gck_view_begin(ForeignScanState *node, int flags)
{
	const ForeignScan *plan = castNode(ForeignScan, node->ss.ps.plan);
	ViewScan *scan = palloc0(sizeof(ViewScan));

	node->fdw_state = scan;
	if (flags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	scan->receiver = *None_Receiver;
	scan->receiver.receiveSlot = receive_row;
	scan->node = node;
	scan->owner = gck_private_environment();
	scan->values = ExecInitExprList(plan->fdw_exprs, &node->ss.ps);
	scan->memory = CreateExprContext(node->ss.ps.state);
	write_query(scan, plan);
}

/*
 * Computes the values that the columns are compared with, as the user.  The first run is planned
 * for its own values.  A second means a join, so it gets a plan that serves all later ones too.
 */
static void
bind_values(ViewScan *scan)
{
	ListCell *cell;

	ResetExprContext(scan->memory);
	foreach(cell, scan->values)
	{
		ParamExternData *parameter = &scan->parameters->params[foreach_current_index(cell)];

		parameter->value =
			ExecEvalExprSwitchContext(lfirst(cell), scan->memory, &parameter->isnull);
		parameter->pflags = scan->starts == 0 ? PARAM_FLAG_CONST : 0;
	}
}

/* Plans the query.  The caller has become the owner, and will restore the settings. */
static PlannedStmt *
plan_query(const ViewScan *scan)
{
	const List *parts = castNode(ForeignScan, scan->node->ss.ps.plan)->fdw_private;
	int count = scan->parameters->numParams;
	Oid *types = palloc(sizeof(Oid) * count);
	PlannedStmt *plan;
	List *queries;

	for (int i = 0; i < count; i++)
		types[i] = scan->parameters->params[i].ptype;
	gck_run_as_impose_all(scan->owner);
	(void) gck_run_as_impose_planner(boolVal(list_nth(parts, GCK_VIEW_BY_INDEX)));
	queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(scan->sql)), scan->sql,
												 types, count, NULL);
	Assert(list_length(queries) == 1);
	plan = pg_plan_query(linitial(queries), scan->sql,
						 boolVal(list_nth(parts, GCK_VIEW_FIRST_ROWS)) ? CURSOR_OPT_FAST_PLAN : 0,
						 scan->parameters);

	/* Its cost is that of all the rows, of which few may be asked for. */
	plan->jitFlags = 0;
	return plan;
}

/* Starts a run of the query, as the owner and under the active snapshot. */
static void
start(ViewScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->node->ss.ps.state->es_query_cxt);

	Assert(scan->running == NULL);

	/* Citus puts the values into its plan. */
	if (scan->starts < 2 || gck_citus_is_active())
	{
		scan->plan = plan_query(scan);
		scan->starts++;
	}

	/* Citus cannot take an empty list of parameters. */
	scan->running = CreateQueryDesc(
		scan->plan, scan->sql, GetActiveSnapshot(), InvalidSnapshot, &scan->receiver,
		scan->parameters->numParams > 0 ? scan->parameters : NULL, NULL, 0);
	ExecutorStart(scan->running, 0);
	MemoryContextSwitchTo(caller);
}

/* IterateForeignScan: the next row, or an empty slot. */
TupleTableSlot *
gck_view_next(ForeignScanState *node)
{
	ViewScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	BufferUsage before = pgBufferUsage;
	GckRunAs run_as;

	if (scan->running == NULL)
		bind_values(scan);
	gck_run_as_enter(&run_as, scan->owner);
	if (scan->running == NULL)
		gck_citus_impose();
	PushActiveSnapshot(node->ss.ps.state->es_snapshot);
	if (scan->running == NULL)
		start(scan);
	ExecutorRun(scan->running, ForwardScanDirection, 1);
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);

	/* EXPLAIN (BUFFERS) would show whether a hidden row was fetched. */
	if (!scan->sees_all)
		pgBufferUsage = before;
	return slot;
}

/* ReScanForeignScan and EndForeignScan: ends the run, so that the next row begins another. */
void
gck_view_stop(ForeignScanState *node)
{
	ViewScan *scan = node->fdw_state;

	if (scan->running == NULL)
		return;
	ExecutorFinish(scan->running);
	ExecutorEnd(scan->running);
	FreeQueryDesc(scan->running);
	scan->running = NULL;
}
