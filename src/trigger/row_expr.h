/*
 * row_expr.h
 *		A SELECT of one row of values, which needs no executor where it reads no table.
 */
#ifndef GCK_TRIGGER_ROW_EXPR_H
#define GCK_TRIGGER_ROW_EXPR_H

#include "utils/relcache.h"

#include "exec/plan.h"

typedef struct GckRowExpr GckRowExpr;

/* It lives in the current memory context, which must last as long as the set's. */
extern GckRowExpr *gck_row_expr_create(GckPlans *plans, Query *select);

/*
 * Returns its values in the current context, or NULL unless there is exactly one row.  The set
 * must have been opened earlier in the statement, and its session entered.
 */
extern NullableDatum *gck_row_expr_run(const GckRowExpr *formula, ParamListInfo params);

/* Takes a set's locks for the rest of the transaction.  Returns false if it is stale. */
extern bool gck_row_expr_lock(GckPlans *plans);

/*
 * A column of a row whose values are parameters, numbered from "offset" + 1 as in the table; or
 * the whole row, for attnum 0.  A generated column is spelled out, since a new row lacks it.
 */
extern Expr *gck_row_expr_column(Relation table, AttrNumber attnum, int offset);

#endif
