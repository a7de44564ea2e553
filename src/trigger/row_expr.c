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

static bool
is_bare_list(const Query *select)
{
	return select->jointree->fromlist == NIL && select->jointree->quals == NULL &&
		   !select->hasSubLinks && !select->hasAggs && !select->hasWindowFuncs &&
		   !select->hasTargetSRFs && select->havingQual == NULL && select->limitCount == NULL &&
		   select->limitOffset == NULL && select->sortClause == NIL && select->groupClause == NIL &&
		   select->groupingSets == NIL;
}

GckRowExpr *
gck_row_expr_create(GckPlans *plans, Query *select)
{
	GckRowExpr *formula = palloc0(sizeof(GckRowExpr));
	ListCell *cell;

	formula->plans = plans;
	formula->columns = ExecCleanTypeFromTL(select->targetList);
	if (!is_bare_list(select))
	{
		gck_tables_check_query(select, GCK_TABLE_CONSULT);
		formula->statement = gck_statement_create(plans, select, "", false);
		return formula;
	}
	foreach(cell, select->targetList)
		formula->expressions =
			lappend(formula->expressions,
					gck_expression_create(plans, lfirst_node(TargetEntry, cell)->expr));
	return formula;
}

static bool
take_row(void *arg, const Datum *values, const bool *nulls)
{
	OneRow *row = arg;
	bool first = row->values == NULL;

	row->values = first ? gck_step_copy_row(row->columns, values, nulls) : NULL;
	return first;
}

static NullableDatum *
run_statement(const GckRowExpr *formula, ParamListInfo params)
{
	GckOpenPlans *open = gck_plans_reopen(formula->plans);
	OneRow row = {formula->columns, NULL};

	PushActiveSnapshot(GetTransactionSnapshot());
	gck_statement_run(formula->statement, params, take_row, &row);
	PopActiveSnapshot();
	gck_plans_close(open);
	return row.values;
}

NullableDatum *
gck_row_expr_run(const GckRowExpr *formula, ParamListInfo params)
{
	NullableDatum *values;
	ListCell *cell;

	if (formula->statement)
		return run_statement(formula, params);
	values = palloc(sizeof(NullableDatum) * formula->columns->natts);
	foreach(cell, formula->expressions)
	{
		NullableDatum *value = &values[foreach_current_index(cell)];

		value->value = gck_expression_run(lfirst(cell), params, &value->isnull);
	}
	return values;
}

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

static Node *
replace_columns(Node *node, RowSource *row)
{
	if (node != NULL && IsA(node, Var))
		return (Node *) gck_row_expr_column(row->table, ((Var *) node)->varattno, row->offset);
	return expression_tree_mutator(node, replace_columns, row);
}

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

Expr *
gck_row_expr_column(Relation table, AttrNumber attnum, int offset)
{
	Form_pg_attribute column;
	Param *param;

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
