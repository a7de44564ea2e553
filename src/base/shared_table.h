/*
 * shared_table.h
 *		A dshash table that backends share, without preloading the library.
 */
#ifndef GCK_SHARED_TABLE_H
#define GCK_SHARED_TABLE_H

#include "lib/dshash.h"

/* In shared memory: what a backend needs to find a table. */
typedef struct GckTableAnchor
{
	int tranche;
	dsa_handle area; /* DSM_HANDLE_INVALID until the table is made */
	dshash_table_handle hash;
	pg_atomic_uint64 counter; /* the user's own; starts at 0, and is read without a lock */
} GckTableAnchor;

/*
 * One backend's view of a table.  Declare it static, and fill in the first group of fields:
 *
 *		static GckSharedTable turns = {"gatecheck turns", sizeof(Key), sizeof(Entry)};
 *
 * Without functions of its own, a key is compared and hashed as bytes, so clear its padding.  The
 * functions get this struct as their last argument.  Entries do not move.
 */
typedef struct GckSharedTable
{
	const char *name; /* also the wait event of its locks */
	size_t key_size;
	size_t entry_size;
	dshash_compare_function compare;
	dshash_hash_function hash_key;

	/* NULL until attached. */
	GckTableAnchor *anchor;
	dsa_area *area;
	dshash_table *hash;
} GckSharedTable;

extern dshash_table *gck_shared_table_attach(GckSharedTable *table, bool missing_ok);

/* For a table whose anchor the caller keeps in shared memory, under an exclusive lock. */
extern void gck_shared_table_init(GckTableAnchor *anchor, int tranche);
extern void gck_shared_table_open(GckSharedTable *table, GckTableAnchor *anchor);
extern void gck_shared_table_close(GckSharedTable *table);

#endif
