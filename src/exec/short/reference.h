/*
 * reference.h
 *		Checking a new row's foreign keys without a query.  Private to this folder.
 */
#ifndef GCK_EXEC_SHORT_REFERENCE_H
#define GCK_EXEC_SHORT_REFERENCE_H

#include "exec/short/scan.h"

/* A foreign key of the table that an INSERT writes. */
typedef struct GckReference
{
	int trigger;		   /* the position of the trigger that checks it */
	GckSetRelation *table; /* the one that it refers to */
	IndexScan *plan;	   /* finds the row there that the outer row refers to */
	GckScan *scan;		   /* part of the short path's state */
} GckReference;

extern List *gck_references_find(GckPlans *plans, Relation table);
extern bool gck_reference_holds(const GckReference *reference, EState *estate, TupleTableSlot *row);

#endif
