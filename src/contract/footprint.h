/*
 * footprint.h
 *		What the files that work out a contract's footprint share.
 */
#ifndef GCK_CONTRACT_FOOTPRINT_H
#define GCK_CONTRACT_FOOTPRINT_H

#include "contract/rows.h"

/* Some rows of a table, that the step in hand reads or writes. */
typedef struct GckRows
{
	GckAccessKind kind;
	GckAccess access; /* its step and sides are filled in later */
	List *unknown;	  /* where the other columns are known too: the numbers of those that are not */
	List *matched;	  /* the GckKnown that parents are sought in, besides the access's */
	bool only_orders; /* it goes among the footprint's unique keys */
} GckRows;

/* footprint.c */
extern void gck_footprint_add(GckCompiler *compiler, GckRows rows);
extern void gck_footprint_read(GckCompiler *compiler, Oid relid, List *known);

/* alone.c */
extern void gck_alone_mark(const GckCompiler *compiler);

/* writes.c */
extern void gck_writes_add(GckCompiler *compiler, const Query *query, List *known);

#endif
