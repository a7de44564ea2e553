/*
 * equality.h
 *		Finding the tables that a query scans, and the values that its conditions fix in them.
 */
#ifndef GCK_CONTRACT_EQUALITY_H
#define GCK_CONTRACT_EQUALITY_H

#include "nodes/parsenodes.h"

#include "contract/access.h"

/* Gets one range table entry, and the list of GckKnown that holds for every row that matters. */
typedef void (*GckScanCallback)(void *arg, const Query *query, Index varno, List *known);

extern void gck_equality_scan(Query *query, GckScanCallback callback, void *arg);
extern bool gck_equality_is_value(Node *node);
extern bool gck_equality_is_same(Oid type, Oid collation, Oid other_type, Oid other_collation);
extern GckKnown *gck_equality_of_column(const List *known, AttrNumber attnum);

#endif
