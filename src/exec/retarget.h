/*
 * retarget.h
 *		Putting one table in the place of another in a rewritten query.
 */
#ifndef GCK_EXEC_RETARGET_H
#define GCK_EXEC_RETARGET_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

extern List *gck_query_levels(Node *queries);
extern void gck_retarget(Query *query, int varno, Relation other);
extern void gck_retarget_to_partition(Query *query, int varno, Relation partition);

#endif
