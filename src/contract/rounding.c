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
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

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

/* More decimals than any column keeps. */
#define ENDLESS 10000

/* The scale in a numeric's type modifier, which has 11 bits with a sign. */
static int
scale_of(int32 typmod)
{
	return (((typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
}

/* How many decimals arithmetic is likely to give, if numbers with no scale have "usual" many. */
static int
likely_decimals(Node *node, int usual)
{
	const OpExpr *operation;
	int left;
	int right;

	check_stack_depth();
	node = strip_implicit_coercions(node);
	if (exprType(node) == FLOAT4OID || exprType(node) == FLOAT8OID)
		return IsA(node, OpExpr) ? ENDLESS : 0;
	if (exprType(node) != NUMERICOID)
		return 0;
	if (IsA(node, Const) && !((Const *) node)->constisnull &&
		!numeric_is_nan(DatumGetNumeric(((Const *) node)->constvalue)) &&
		!numeric_is_inf(DatumGetNumeric(((Const *) node)->constvalue)))
		return DatumGetInt32(DirectFunctionCall1(numeric_min_scale, ((Const *) node)->constvalue));
	if (exprTypmod(node) >= 0)
		return scale_of(exprTypmod(node));
	if (!IsA(node, OpExpr))
		return IsA(node, Param) || IsA(node, Var) ? usual : 0;

	operation = (OpExpr *) node;
	left = likely_decimals(linitial(operation->args), usual);
	right = likely_decimals(llast(operation->args), usual);
	if (operation->opfuncid == F_NUMERIC_MUL)
		return Min(left + right, ENDLESS);

	/* Cents divided by 100.0 come out exact. */
	if (operation->opfuncid == F_NUMERIC_DIV && left == 0 &&
		IsA(strip_implicit_coercions(llast(operation->args)), Const))
		return 0;
	return operation->opfuncid == F_NUMERIC_DIV || operation->opfuncid == F_NUMERIC_POWER
			   ? ENDLESS
			   : Max(left, right);
}

/* Is this cast given arithmetic that will round even where the model's own numbers would fit? */
static bool
is_likely_to_round(const FuncExpr *cast)
{
	Oid type = cast->funcresulttype;
	int32 typmod = exprTypmod((const Node *) cast);
	int scale = typmod >= 0 ? scale_of(typmod) : 0;
	Node *value = strip_implicit_coercions(linitial(cast->args));

	return (typmod >= 0 || type == INT2OID || type == INT4OID || type == INT8OID) &&
		   IsA(value, OpExpr) && likely_decimals(value, scale) > scale;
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
	gck_casts_demand_columns(compiler, *json, columns);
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
	if (can_round(node) && is_likely_to_round((FuncExpr *) node))
		compiler->contract->rounds = compiler->draft->step;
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

/* The message for a contract in which guard_casts() met arithmetic that is likely to round. */
const char *
gck_rounding_advice(const GckContract *contract)
{
	return contract->rounds
			   ? psprintf(
					 "step \"%s\" needs round(), or it fails whenever its arithmetic gives more decimals than the column keeps",
					 contract->rounds->title)
			   : NULL;
}
