/*
 * memory.c
 *		The shared memory that holds the current database's counters: a table that only grows.
 *
 * Each database has one pinned dynamic segment of a fixed size, so nothing can fail once a backend
 * is attached.  Entries are never moved or removed: one is published by swapping it into the head
 * of its hash chain, and readers need no lock.  A segment is replaced whole, when the extension is
 * installed again or the counters are reset, and is freed when its last backend lets go.
 *
 * The segments are listed in a small directory, which fits in the slack that the server leaves in
 * its main shared memory.  That is why nothing needs preloading.  AddinShmemInitLock guards it.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/dsm.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/syscache.h"

#include "base/settings.h"
#include "catalog/private.h"
#include "stats/memory.h"

/* The server has room for some hundreds of segments, and parallel queries need them too. */
#define MAX_DATABASES 128

#define BYTES_PER_CHAIN 256

typedef struct Slot
{
	Oid database;	  /* invalid if the slot is free */
	Oid installation; /* changes when the extension is dropped and created again */
	dsm_handle handle;
} Slot;

/* Entries follow the chains.  All links are offsets from the start, and 0 ends a chain. */
typedef struct Table
{
	uint32 size;
	uint32 nchains;
	pg_atomic_uint32 used;
	pg_atomic_uint32 chains[FLEXIBLE_ARRAY_MEMBER];
} Table;

/* Its key lies just before it, and its value just after. */
typedef struct Entry
{
	uint32 next;
	uint32 length;
} Entry;

static Slot *directory = NULL;
static volatile Slot *own_slot = NULL;
static dsm_segment *segment = NULL;
static Table *table = NULL;

static Oid
current_installation(void)
{
	static GckPrivateRelation operations = {"operation"};

	return gck_private_relation(&operations);
}

static void
open_directory(void)
{
	Slot *slots;
	bool found;

	if (directory)
		return;
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	slots = ShmemInitStruct("gatecheck counters", sizeof(Slot) * MAX_DATABASES, &found);
	if (!found)
		memset(slots, 0, sizeof(Slot) * MAX_DATABASES);
	LWLockRelease(AddinShmemInitLock);
	directory = slots;
}

static Slot *
find_slot(Oid database)
{
	for (int i = 0; i < MAX_DATABASES; i++)
	{
		if (directory[i].database == database)
			return &directory[i];
	}
	return NULL;
}

static void
free_slot(Slot *slot)
{
	dsm_handle handle;

	if (slot == NULL)
		return;
	handle = slot->handle;
	*slot = (Slot){InvalidOid, InvalidOid, DSM_HANDLE_INVALID};
	dsm_unpin_segment(handle);
}

static void
discard(Oid database)
{
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	free_slot(find_slot(database));
	LWLockRelease(AddinShmemInitLock);
}

/* Catalogs cannot be read under the lock, so discard() looks for the slot again. */
static void
discard_dropped_databases(void)
{
	for (int i = 0; i < MAX_DATABASES; i++)
	{
		Oid database = ((volatile Slot *) directory)[i].database;

		if (OidIsValid(database) && !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(database)))
			discard(database);
	}
}

static dsm_segment *
create_segment(Slot *slot, Oid installation)
{
	uint32 size = (uint32) gck_stats_size * 1024;
	dsm_segment *created;
	Table *empty;

	if (slot == NULL)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot keep counters for more than %d databases", MAX_DATABASES));
	created = dsm_create(size, 0);
	empty = dsm_segment_address(created);
	empty->size = size;
	empty->nchains = size / BYTES_PER_CHAIN;
	pg_atomic_init_u32(&empty->used, MAXALIGN(offsetof(Table, chains) +
											  sizeof(pg_atomic_uint32) * empty->nchains));
	for (uint32 i = 0; i < empty->nchains; i++)
		pg_atomic_init_u32(&empty->chains[i], 0);
	dsm_pin_segment(created);
	*slot = (Slot){MyDatabaseId, installation, dsm_segment_handle(created)};
	return created;
}

bool
gck_stats_memory_is_current(void)
{
	return segment && own_slot->handle == dsm_segment_handle(segment) &&
		   own_slot->installation == current_installation();
}

bool
gck_stats_memory_attach(bool create)
{
	Oid installation = current_installation();
	dsm_segment *attached = NULL;
	Slot *slot;

	if (segment)
		dsm_detach(segment);
	segment = NULL;
	table = NULL;

	open_directory();
	discard_dropped_databases();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	slot = find_slot(MyDatabaseId);
	if (slot && slot->installation == installation)
		attached = dsm_attach(slot->handle);
	else if (create)
	{
		free_slot(slot);
		slot = find_slot(InvalidOid);
		attached = create_segment(slot, installation);
	}
	LWLockRelease(AddinShmemInitLock);
	if (attached == NULL)
		return false;

	dsm_pin_mapping(attached);
	segment = attached;
	own_slot = slot;
	table = dsm_segment_address(attached);
	return true;
}

void
gck_stats_memory_discard(void)
{
	open_directory();
	discard(MyDatabaseId);
}

void *
gck_stats_memory_at(uint32 offset)
{
	return (char *) table + offset;
}

uint32
gck_stats_memory_offset(const void *value)
{
	return (uint32) ((const char *) value - (const char *) table);
}

static const char *
key_of(const Entry *entry)
{
	return (const char *) entry - entry->length;
}

const char *
gck_stats_memory_key(const void *value)
{
	return key_of((const Entry *) value - 1);
}

static pg_atomic_uint32 *
chain_of(const char *key, int length)
{
	return &table->chains[hash_bytes((const unsigned char *) key, length) % table->nchains];
}

static uint32
first_of(pg_atomic_uint32 *chain)
{
	uint32 first = pg_atomic_read_u32(chain);

	/* Pairs with the swap that published the entry. */
	pg_read_barrier();
	return first;
}

static void *
search(uint32 at, const char *key, int length)
{
	while (at != 0)
	{
		Entry *entry = gck_stats_memory_at(at);

		if (entry->length == length && memcmp(key_of(entry), key, length) == 0)
			return entry + 1;
		at = entry->next;
	}
	return NULL;
}

void *
gck_stats_memory_find(const char *key, int length)
{
	return search(first_of(chain_of(key, length)), key, length);
}

static Entry *
allocate(int length, size_t size)
{
	uint32 wanted = MAXALIGN(length) + sizeof(Entry) + MAXALIGN(size);
	uint32 used = pg_atomic_read_u32(&table->used);

	do
	{
		if (wanted > table->size - used)
			return NULL;
	} while (!pg_atomic_compare_exchange_u32(&table->used, &used, used + wanted));
	return gck_stats_memory_at(used + MAXALIGN(length));
}

/* Of two backends that add one key at once, the loser's entry is never linked. */
void *
gck_stats_memory_add(const char *key, int length, const void *value, size_t size)
{
	pg_atomic_uint32 *chain = chain_of(key, length);
	uint32 first = first_of(chain);
	void *found = search(first, key, length);
	Entry *entry = found ? NULL : allocate(length, size);

	if (entry == NULL)
		return found;
	entry->length = length;
	memcpy((char *) entry - length, key, length);
	memcpy(entry + 1, value, size);
	do
	{
		entry->next = first;
		if (pg_atomic_compare_exchange_u32(chain, &first, gck_stats_memory_offset(entry)))
			return entry + 1;
	} while ((found = search(first, key, length)) == NULL);
	return found;
}

int
gck_stats_memory_percent_used(void)
{
	return (int) ((uint64) pg_atomic_read_u32(&table->used) * 100 / table->size);
}

List *
gck_stats_memory_values(char first)
{
	List *values = NIL;

	for (uint32 i = 0; i < table->nchains; i++)
	{
		for (uint32 at = first_of(&table->chains[i]); at != 0;)
		{
			Entry *entry = gck_stats_memory_at(at);

			if (key_of(entry)[0] == first)
				values = lappend(values, entry + 1);
			at = entry->next;
		}
	}
	return values;
}
