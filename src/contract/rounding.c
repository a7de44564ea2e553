/*
 * rounding.c
 *		Stopping an implicit cast from rounding a number.
 *
 * Rules judged 19.999, so 20.00 must not be what is written.  Wherever analysis added a cast that
 * can round, we put a check under it, whatever expression made the number.  An explicit round() or
 * cast says that rounding is meant.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "contract/exact.h"
#include "contract/literal.h"

/* Did the author write this cast?  Each inner stage of a written cast has its location too. */
static bool
is_written(const FuncExpr *cast)
{
	return cast->funcformat != COERCE_IMPLICIT_CAST || cast->location >= 0;
}

/* Is this a call of round(), or a written cast to a numeric with a scale? */
static bool
says_to_round(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;

	return IsA(node, FuncExpr) && is_written(call) &&
		   (call->funcid == F_ROUND_NUMERIC_INT4 || call->funcid == F_NUMERIC_NUMERIC_INT4);
}

/* Is this an implicit cast that can change a number? */
static bool
can_round(const Node *node)
{
	const FuncExpr *cast = (const FuncExpr *) node;

	if (!IsA(node, FuncExpr) || is_written(cast))
		return false;
	switch (cast->funcid)
	{
		case F_NUMERIC_NUMERIC_INT4:
			return !says_to_round(linitial(cast->args));
		case F_INT2_NUMERIC:
		case F_INT4_NUMERIC:
		case F_INT8_NUMERIC:
		case F_FLOAT4_NUMERIC:
		case F_FLOAT8_NUMERIC:
		case F_MONEY_NUMERIC:
		case F_FLOAT4_INT4:
		case F_FLOAT4_INT8:
		case F_FLOAT8_INT8:
		case F_INT2_FLOAT4:
		case F_INT4_FLOAT4:
		case F_INT8_FLOAT4:
		case F_NUMERIC_FLOAT4:
		case F_INT2_FLOAT8:
		case F_INT4_FLOAT8:
		case F_INT8_FLOAT8:
		case F_FLOAT4_FLOAT8:
		case F_NUMERIC_FLOAT8:
			return true;
		default:
			return false;
	}
}

/* The argument from which a call fills a row with no cast, or NULL if it is no such call. */
static Node **
row_source(Node *node)
{
	if (!IsA(node, FuncExpr))
		return NULL;
	switch (((FuncExpr *) node)->funcid)
	{
		case F_JSON_TO_RECORD:
		case F_JSON_TO_RECORDSET:
		case F_JSONB_TO_RECORD:
		case F_JSONB_TO_RECORDSET:
			return (Node **) &linitial(((FuncExpr *) node)->args);
		case F_JSON_POPULATE_RECORD:
		case F_JSON_POPULATE_RECORDSET:
		case F_JSONB_POPULATE_RECORD:
		case F_JSONB_POPULATE_RECORDSET:
			return (Node **) &lsecond(((FuncExpr *) node)->args);
		default:
			return NULL;
	}
}

/* If the node fills a row from JSON, has the JSON checked against the row's columns first. */
static void
guard_row(GckCompiler *compiler, Node *node)
{
	const RangeTblFunction *from = IsA(node, RangeTblFunction) ? (RangeTblFunction *) node : NULL;
	Node **json = row_source(from ? from->funcexpr : node);
	TupleDesc columns = NULL;

	if (json == NULL || IsA(*json, NamedArgExpr))
		return;
	if (from && from->funccolnames != NIL)
		columns = BlessTupleDesc(BuildDescFromLists(from->funccolnames, from->funccoltypes,
													from->funccoltypmods, from->funccolcollations));
	else if (!from && exprType(node) != RECORDOID)
		columns = get_expr_result_tupdesc(node, false);
	if (columns == NULL)
		return;
	gck_times_demand_columns(compiler, *json, columns);
	*json = gck_exact_call(*json, columns->tdtypeid, columns->tdtypmod);
}

/* Walks an expression or a query, and puts the checks in. */
static bool
guard_casts(Node *node, GckCompiler *compiler)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, guard_casts, compiler, 0);

	/* A comparison writes nothing, so a row's number may become a float there. */
	if (IsA(node, OpExpr) && exprType(node) == BOOLOID)
	{
		ListCell *cell;

		foreach(cell, ((OpExpr *) node)->args)
		{
			Node *operand = strip_implicit_coercions(lfirst(cell));

			guard_casts(IsA(operand, Param) ? lfirst(cell) : operand, compiler);
		}
		return false;
	}
	expression_tree_walker(node, guard_casts, compiler);
	if (can_round(node))
	{
		List *arguments = ((FuncExpr *) node)->args;

		linitial(arguments) = gck_exact_call(linitial(arguments), exprType(node), exprTypmod(node));
	}
	guard_row(compiler, node);
	return false;
}

/*
 * Guards an analyzed fragment in place.  No rule, label or lock makes a value to write, and a
 * gate_let is guarded as a part of each fragment that names it.
 */
void
gck_rounding_guard(GckCompiler *compiler, Node *analyzed)
{
	GckStepKind kind = compiler->draft->step->kind;

	if (kind != GCK_STEP_RULE && kind != GCK_STEP_LABEL && kind != GCK_STEP_SHOW &&
		kind != GCK_STEP_LOCK && kind != GCK_STEP_LET)
		guard_casts(analyzed, compiler);
}
