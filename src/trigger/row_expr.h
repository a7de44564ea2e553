/*
 * row_expr.h
 *		A SELECT of one row of values, which needs no executor where it reads no table.
 */
#ifndef GCK_TRIGGER_ROW_EXPR_H
#define GCK_TRIGGER_ROW_EXPR_H

#include "utils/relcache.h"

#include "exec/plan.h"

typedef struct GckRowExpr GckRowExpr;

extern GckRowExpr *gck_row_expr_create(GckPlans *plans, Query *select);
extern NullableDatum *gck_row_expr_run(const GckRowExpr *expr, ParamListInfo params);
extern bool gck_row_expr_lock(GckPlans *plans);
extern Expr *gck_row_expr_column(Relation table, AttrNumber attnum, int offset);

#endif
