/*
 * scan.h
 *		An index scan whose state is kept between statements.  Private to this folder.
 */
#ifndef GCK_EXEC_SHORT_SCAN_H
#define GCK_EXEC_SHORT_SCAN_H

#include "nodes/execnodes.h"

#include "exec/plan_set.h"

typedef struct GckScan GckScan;

/* Do the plan's index conditions fix every column of an immediate unique index? */
extern bool gck_scan_is_unique(const IndexScan *plan);

/* Makes a slot for a table's rows that holds no reference to the relation cache. */
extern TupleTableSlot *gck_scan_make_slot(Relation table);

/* Allocates in the current context.  The filter is evaluated in "context". */
extern GckScan *gck_scan_create(const IndexScan *plan, GckSetRelation *table, LOCKMODE mode,
								ExprContext *context);

/*
 * Returns the next row that passes the filter, or NULL.  The first call starts the scan in the
 * current memory context, which must last until gck_scan_end().
 */
extern TupleTableSlot *gck_scan_next(GckScan *scan);

/* Runs the whole of a unique scan.  Returns its row or NULL, unless it sets *several. */
extern TupleTableSlot *gck_scan_only_row(GckScan *scan, bool *several);

extern void gck_scan_end(GckScan *scan);

#endif
