/*
 * shared_table.c
 *		A dshash table that backends share, without preloading the library.
 *
 * A named table's anchor is a few bytes, which fit in the slack that the server leaves in its main
 * shared memory.  AddinShmemInitLock guards it.  The rest is in a dynamic area, which is pinned so
 * that it outlives the backend that made it.
 */
#include "postgres.h"

#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "base/shared_table.h"
#include "base/subtransaction.h"

/* Sets up the anchor of a table that does not exist yet. */
void
gck_shared_table_init(GckTableAnchor *anchor, int tranche)
{
	anchor->tranche = tranche;
	anchor->area = DSM_HANDLE_INVALID;
	anchor->hash = InvalidDsaPointer;
	pg_atomic_init_u64(&anchor->counter, 0);
}

/* Attaches to the anchor's table, and makes it if need be.  An error leaves both as they were. */
void
gck_shared_table_open(GckSharedTable *table, GckTableAnchor *anchor)
{
	const dshash_parameters parameters = {
		.key_size = table->key_size,
		.entry_size = table->entry_size,
		.compare_function = table->compare ? table->compare : dshash_memcmp,
		.hash_function = table->hash_key ? table->hash_key : dshash_memhash,
#if PG_VERSION_NUM >= 170000
		.copy_function = dshash_memcpy,
#endif
		.tranche_id = anchor->tranche,
	};
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	dsa_area *area;

	Assert(table->hash == NULL && table->key_size <= table->entry_size);
	LWLockRegisterTranche(anchor->tranche, table->name);
	if (anchor->area == DSM_HANDLE_INVALID)
	{
		area = dsa_create(anchor->tranche);
		table->hash = dshash_create(area, &parameters, table);
		dsa_pin(area);
		anchor->area = dsa_get_handle(area);
		anchor->hash = dshash_get_hash_table_handle(table->hash);
	}
	else
	{
		area = dsa_attach(anchor->area);
		table->hash = dshash_attach(area, &parameters, anchor->hash, table);
	}
	dsa_pin_mapping(area);
	table->area = area;
	table->anchor = anchor;
	MemoryContextSwitchTo(caller);
}

/* Detaches, if attached.  No entry may be used afterwards. */
void
gck_shared_table_close(GckSharedTable *table)
{
	if (table->hash == NULL)
		return;
	dshash_detach(table->hash);
	dsa_detach(table->area);
	table->anchor = NULL;
	table->area = NULL;
	table->hash = NULL;
}

/* Finds the anchor by the table's name, and opens the table.  A GckWork. */
static bool
open_by_name(void *arg)
{
	GckSharedTable *table = arg;
	GckTableAnchor *anchor;
	bool found;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	anchor = ShmemInitStruct(table->name, sizeof(GckTableAnchor), &found);
	if (!found)
		gck_shared_table_init(anchor, LWLockNewTrancheId());
	gck_shared_table_open(table, anchor);
	LWLockRelease(AddinShmemInitLock);
	return true;
}

/*
 * Attaches, for the life of this backend, to the server's one table of this name, and makes it if
 * no backend has.  It lasts until the server stops.  If there is no shared memory for it, raises an
 * error, or with "missing_ok" returns NULL.  Cheap once it has succeeded.
 */
dshash_table *
gck_shared_table_attach(GckSharedTable *table, bool missing_ok)
{
	if (table->hash == NULL && missing_ok)
		gck_subtransaction_try(open_by_name, table);
	else if (table->hash == NULL)
		open_by_name(table);
	return table->hash;
}
