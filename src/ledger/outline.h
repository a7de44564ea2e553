/*
 * outline.h
 *		What a backend remembers of a long task.  Private to this folder.
 */
#ifndef GCK_LEDGER_OUTLINE_H
#define GCK_LEDGER_OUTLINE_H

#include "lib/ilist.h"
#include "nodes/bitmapset.h"

#include "base/refcount.h"
#include "ledger/record.h"

typedef struct GckOutline
{
	GckRefcount ref;
	int end;		   /* it covers the calls before this one */
	pg_uuid_t witness; /* the id of that one's record */
	TransactionId witness_inserter;
	Bitmapset *unknown; /* the calls that were held or missing, of which it knows nothing more */
	Bitmapset *refused; /* the other calls that did not commit */

	/* For outline.c alone. */
	GckKey key;
	uint64 hash;
	dlist_node link;
	Size size;
	List *operations;
	struct marks_hash *marks;
} GckOutline;

extern GckOutline *gck_outline_find(const GckKey *key);
extern bool gck_outline_has_witness(const GckOutline *outline, const GckRecord *record);
extern void gck_outline_forget(GckOutline *outline);
extern void gck_outline_extend(GckOutline *outline, const GckKey *key, const List *records);
extern bool gck_outline_search(const GckOutline *outline, const GckRecord *call, bool first,
							   Bitmapset **calls);

#endif
