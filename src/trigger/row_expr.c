/*
 * row_expr.c
 *		A SELECT of one row of values, which needs no executor where it reads no table.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "admit/row.h"
#include "contract/tables.h"
#include "trigger/row_expr.h"

struct GckRowExpr
{
	GckPlans *plans;
	TupleDesc columns;
	List *expressions;
	GckStatement *statement; /* instead of the expressions */
};

typedef struct OneRow
{
	TupleDesc columns;
	NullableDatum *values;
} OneRow;

/* Is this SELECT nothing but a list of expressions? */
static bool
is_bare_list(const Query *select)
{
	return select->jointree->fromlist == NIL && select->jointree->quals == NULL &&
		   !select->hasSubLinks && !select->hasAggs && !select->hasWindowFuncs &&
		   !select->hasTargetSRFs && select->havingQual == NULL && select->limitCount == NULL &&
		   select->limitOffset == NULL && select->sortClause == NIL && select->groupClause == NIL &&
		   select->groupingSets == NIL;
}

/*
 * Plans an analyzed SELECT.  It lives in the current memory context, which must last as long as the
 * set's.
 */
GckRowExpr *
gck_row_expr_create(GckPlans *plans, Query *select)
{
	GckRowExpr *expr = palloc0(sizeof(GckRowExpr));
	ListCell *cell;

	Assert(select->commandType == CMD_SELECT);
	expr->plans = plans;
	expr->columns = ExecCleanTypeFromTL(select->targetList);
	if (!is_bare_list(select))
	{
		gck_tables_check_query(select, GCK_TABLE_CONSULT);
		expr->statement = gck_statement_create(plans, select, "", false);
		return expr;
	}
	foreach(cell, select->targetList)
		expr->expressions = lappend(
			expr->expressions, gck_expression_create(plans, lfirst_node(TargetEntry, cell)->expr));
	return expr;
}

/* Keeps a statement's first row, and forgets it again if there is a second. */
static bool
take_row(void *arg, const Datum *values, const bool *nulls)
{
	OneRow *row = arg;
	bool first = row->values == NULL;

	row->values = first ? gck_step_copy_row(row->columns, values, nulls) : NULL;
	return first;
}

/* Runs a SELECT that needs the executor. */
static NullableDatum *
run_statement(const GckRowExpr *expr, ParamListInfo params)
{
	GckOpenPlans *open = gck_plans_reopen(expr->plans);
	OneRow row = {expr->columns, NULL};

	PushActiveSnapshot(GetTransactionSnapshot());
	gck_statement_run(expr->statement, params, take_row, &row);
	PopActiveSnapshot();
	gck_plans_close(open);
	return row.values;
}

/*
 * Returns its values in the current context, or NULL unless there is exactly one row.  The set
 * must have been opened earlier in the statement, and its role and settings entered.
 */
NullableDatum *
gck_row_expr_run(const GckRowExpr *expr, ParamListInfo params)
{
	NullableDatum *values;
	ListCell *cell;

	if (expr->statement)
		return run_statement(expr, params);
	values = palloc(sizeof(NullableDatum) * expr->columns->natts);
	foreach(cell, expr->expressions)
	{
		NullableDatum *value = &values[foreach_current_index(cell)];

		value->value = gck_expression_run(lfirst(cell), params, &value->isnull);
	}
	return values;
}

/* Takes a set's locks for the rest of the transaction.  Returns false if it is stale. */
bool
gck_row_expr_lock(GckPlans *plans)
{
	GckOpenPlans *open = gck_plans_open(plans);

	if (open)
		gck_plans_close(open);
	return open != NULL;
}

typedef struct RowSource
{
	Relation table;
	int offset;
} RowSource;

/* Replaces each column in a generated column's expression with its parameter. */
static Node *
replace_columns(Node *node, RowSource *row)
{
	if (node != NULL && IsA(node, Var))
		return (Node *) gck_row_expr_column(row->table, ((Var *) node)->varattno, row->offset);
	return expression_tree_mutator(node, replace_columns, row);
}

/* The row as a value of the table's type. */
static Expr *
whole_row(Relation table, int offset)
{
	RowExpr *row = makeNode(RowExpr);

	row->row_typeid = table->rd_rel->reltype;
	row->row_format = COERCE_EXPLICIT_CAST;
	row->location = -1;
	for (AttrNumber attnum = 1; attnum <= RelationGetNumberOfAttributes(table); attnum++)
		row->args = lappend(row->args, gck_row_expr_column(table, attnum, offset));
	return (Expr *) row;
}

/*
 * A column of a row whose values are parameters, numbered from "offset" + 1 as in the table; or
 * the whole row, for attnum 0.  A generated column is spelled out, since a new row lacks it.
 */
Expr *
gck_row_expr_column(Relation table, AttrNumber attnum, int offset)
{
	Form_pg_attribute column;
	Param *param;

	Assert(attnum <= RelationGetNumberOfAttributes(table) && offset >= 0);
	if (attnum < 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use a system column of attached table \"%s\"",
					   RelationGetRelationName(table)),
				errhint("Use the table's own columns."));
	if (attnum == 0)
		return whole_row(table, offset);

	column = TupleDescAttr(RelationGetDescr(table), attnum - 1);
	if (column->attisdropped)
		return (Expr *) makeNullConst(INT4OID, -1, InvalidOid);
	if (column->attgenerated)
		return (Expr *) replace_columns(build_column_default(table, attnum),
										&(RowSource){table, offset});

	param = makeNode(Param);
	param->paramkind = PARAM_EXTERN;
	param->paramid = offset + attnum;
	param->paramtype = column->atttypid;
	param->paramtypmod = column->atttypmod;
	param->paramcollid = column->attcollation;
	param->location = -1;
	return (Expr *) param;
}
