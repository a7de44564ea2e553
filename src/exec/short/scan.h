/*
 * scan.h
 *		An index scan whose state is kept between statements.  Private to this folder.
 */
#ifndef GCK_EXEC_SHORT_SCAN_H
#define GCK_EXEC_SHORT_SCAN_H

#include "nodes/execnodes.h"

#include "exec/plan_set.h"

typedef struct GckScan GckScan;

extern bool gck_scan_is_unique(const IndexScan *plan);
extern TupleTableSlot *gck_scan_make_slot(Relation table);
extern GckScan *gck_scan_create(const IndexScan *plan, GckSetRelation *table, LOCKMODE mode,
								ExprContext *context);
extern TupleTableSlot *gck_scan_next(GckScan *scan);
extern TupleTableSlot *gck_scan_only_row(GckScan *scan, bool *several);
extern void gck_scan_remember_row(const GckScan *scan, const TupleTableSlot *row);
extern void gck_scan_end(GckScan *scan);

#endif
