/*
 * expression.c
 *		Expressions, planned once and evaluated many times.
 *
 * An expression of built-in code keeps its state for as long as its set: it cannot be entered
 * twice, and caches nothing that a transaction's end frees.  An opaque one gets a new state each
 * time, in the caller's memory, as it would in a statement of its own.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "exec/analyze.h"

struct GckExpression
{
	const GckEnvironment *environment;
	GckImposed imposed;
	Expr *planned;
	ExprState *state; /* NULL if opaque */
	ExprContext context;
};

/* Simplifies a copy of the expression, and analyzes it. */
static Expr *
plan_expression(GckAnalysis *analysis, Expr *expr)
{
	GckAnalysis unplanned = {.plans = analysis->plans};
	List *relids;
	List *items;
	Expr *planned;

	/* Only for its dependencies: functions that planning folds away are gone afterwards. */
	gck_analyze_node(&unplanned, expr);

	planned = expression_planner_with_deps(copyObject(expr), &relids, &items);
	gck_plans_depend_on(analysis->plans, relids, items);
	gck_analyze_node(analysis, planned);
	return planned;
}

/* Plans an analyzed expression, with collations assigned, that has no Var and no subquery. */
GckExpression *
gck_expression_create(GckPlans *plans, Expr *expr)
{
	MemoryContext scratch = gck_plans_begin_planning(plans);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	GckAnalysis analysis = {.plans = plans};
	GckExpression *expression;
	Expr *planned;

	planned = plan_expression(&analysis, expr);

	MemoryContextSwitchTo(plans->context);
	expression = palloc0(sizeof(GckExpression));
	expression->environment = plans->environment;
	expression->imposed = analysis.imposed;
	expression->planned = copyObject(planned);
	if (!analysis.opaque)
	{
		expression->state = ExecInitExpr(expression->planned, NULL);
		expression->context.type = T_ExprContext;
		expression->context.ecxt_per_query_memory = plans->context;
	}

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return expression;
}

/* Evaluates an expression with a state that is made for this one time. */
static pg_noinline Datum
run_opaque(const GckExpression *expression, ParamListInfo params, bool *isnull)
{
	ExprContext *context = CreateStandaloneExprContext();
	Datum result;

	context->ecxt_param_list_info = params;
	result = ExecEvalExpr(ExecInitExpr(expression->planned, NULL), context, isnull);
	FreeExprContext(context, true);
	return result;
}

/* Evaluates it.  The result is in the current context, or points into a parameter or the set. */
Datum
gck_expression_run(GckExpression *expression, ParamListInfo params, bool *isnull)
{
	if (expression->imposed != GCK_IMPOSE_BASIC)
		gck_run_as_impose(expression->environment, expression->imposed);
	if (expression->state == NULL)
		return run_opaque(expression, params, isnull);

	expression->context.ecxt_param_list_info = params;
	expression->context.ecxt_per_tuple_memory = CurrentMemoryContext;
	return ExecEvalExpr(expression->state, &expression->context, isnull);
}
