/*
 * memory.c
 *		The shared memory that holds the current database's counters: a table that only grows.
 *
 * Each database has a dshash table in an area of its own.  No value is moved or removed, so a
 * pointer to one stays good without a lock.  The area is replaced whole, when the extension is
 * installed again or the counters are reset, and is freed when its last backend detaches.
 *
 * One more table lists the databases.  An entry there is changed under its dshash lock, and is
 * removed only when its database is gone, so a backend may keep a pointer to its own.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "base/settings.h"
#include "base/shared_table.h"
#include "base/subtransaction.h"
#include "catalog/private.h"
#include "stats/memory.h"

/* The server has room for some hundreds of segments, and parallel queries need them too. */
#define MAX_DATABASES 128

typedef struct Database
{
	Oid oid;
	Oid installation;	   /* changes when the extension is dropped and created again */
	uint32 generation;	   /* changes when the table is discarded */
	uint64 size;		   /* gatecheck.stats_size, in bytes, when the table was made */
	GckTableAnchor anchor; /* its counter is the bytes that are used */
} Database;

/* An entry of a database's table.  Its key's bytes are in the area, followed by a Header. */
typedef struct Key
{
	const char *local; /* in a key to search for, the bytes; otherwise NULL */
	dsa_pointer shared;
	int length;
} Key;

/* The value follows it. */
typedef struct Header
{
	dsa_pointer value;
	Size key_length;
} Header;

typedef struct Addition
{
	Key key;
	const void *value;
	size_t size;
} Addition;

static int compare_keys(const void *a, const void *b, size_t size, void *arg);
static dshash_hash hash_key(const void *key, size_t size, void *arg);

/* Its counter is the number of databases that have a table. */
static GckSharedTable databases = {"gatecheck databases", sizeof(Oid), sizeof(Database)};
static GckSharedTable table = {"gatecheck counters", sizeof(Key), sizeof(Key), compare_keys,
							   hash_key};

/* Whose table this backend is attached to, and which one. */
static volatile Database *database = NULL;
static uint32 generation;

/* The value in that table that was found last, or NULL.  Most verdicts are like the one before. */
static void *last_found = NULL;

/* Returns the bytes of a key, wherever they are. */
static const char *
bytes_of(const Key *key)
{
	return key->local ? key->local : dsa_get_address(table.area, key->shared);
}

/* Returns 0 if two keys are equal. */
static int
compare_keys(const void *a, const void *b, size_t size, void *arg)
{
	int length = ((const Key *) a)->length;

	return length != ((const Key *) b)->length || memcmp(bytes_of(a), bytes_of(b), length) != 0;
}

/* Hashes a key's bytes. */
static dshash_hash
hash_key(const void *key, size_t size, void *arg)
{
	return hash_bytes((const unsigned char *) bytes_of(key), ((const Key *) key)->length);
}

/* Returns the value that belongs to an entry of the table. */
static void *
value_of(const Key *entry)
{
	return gck_stats_memory_at(entry->shared + MAXALIGN(entry->length) + sizeof(Header));
}

/* Returns something that differs between two installations of the extension in one database. */
static Oid
current_installation(void)
{
	static GckPrivateRelation operations = {"operation"};

	return gck_private_relation(&operations);
}

/* Gives up a database's table, if it has one.  The caller has locked the entry. */
static void
discard(Database *entry)
{
	dsa_area *area;

	if (entry->anchor.area == DSM_HANDLE_INVALID)
		return;
	area = dsa_attach(entry->anchor.area);
	dsa_unpin(area);
	entry->anchor.area = DSM_HANDLE_INVALID;
	entry->generation++;
	pg_atomic_fetch_sub_u64(&databases.anchor->counter, 1);
	dsa_detach(area);
}

/* Frees what dropped databases have left.  Catalogs cannot be read under a dshash lock. */
static void
forget_dropped_databases(void)
{
	dshash_seq_status scan;
	Database *entry;
	List *oids = NIL;
	ListCell *cell;

	dshash_seq_init(&scan, databases.hash, false);
	while ((entry = dshash_seq_next(&scan)) != NULL)
		oids = lappend_oid(oids, entry->oid);
	dshash_seq_term(&scan);
	foreach(cell, oids)
	{
		if (SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(lfirst_oid(cell))))
			continue;
		entry = dshash_find(databases.hash, &lfirst_oid(cell), true);
		if (entry == NULL)
			continue;
		discard(entry);
		dshash_delete_entry(databases.hash, entry);
	}
}

/* Detaches from the table, and returns the current database's entry, locked. */
static Database *
lock_database(void)
{
	Database *entry;
	bool found;

	last_found = NULL;
	gck_shared_table_close(&table);
	gck_shared_table_attach(&databases, false);
	forget_dropped_databases();
	entry = dshash_find_or_insert(databases.hash, &MyDatabaseId, &found);
	if (!found)
	{
		*entry = (Database){.oid = MyDatabaseId};
		gck_shared_table_init(&entry->anchor, databases.anchor->tranche);
	}
	return entry;
}

/* Is this backend attached to the table that the others use?  Cheap. */
bool
gck_stats_memory_is_current(void)
{
	return table.hash && database->generation == generation &&
		   database->installation == current_installation();
}

/*
 * Lets go of the former table, whose values must not be used again, and attaches to the current
 * one.  Returns whether there is one.  Raises if the server cannot provide the memory.
 */
bool
gck_stats_memory_attach(bool create)
{
	Oid installation = current_installation();
	Database *entry = lock_database();

	if (entry->installation != installation)
		discard(entry);
	if (entry->anchor.area != DSM_HANDLE_INVALID)
		gck_shared_table_open(&table, &entry->anchor);
	else if (create)
	{
		if (pg_atomic_read_u64(&databases.anchor->counter) >= MAX_DATABASES)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("cannot keep counters for more than %d databases", MAX_DATABASES));
		gck_shared_table_open(&table, &entry->anchor);
		pg_atomic_fetch_add_u64(&databases.anchor->counter, 1);
		pg_atomic_write_u64(&entry->anchor.counter, 0);
		entry->installation = installation;
		entry->size = (uint64) gck_stats_size * 1024;
	}
	database = entry;
	generation = entry->generation;
	dshash_release_lock(databases.hash, entry);
	return table.hash != NULL;
}

/* Makes every backend start on an empty table.  No value may be used again. */
void
gck_stats_memory_discard(void)
{
	Database *entry = lock_database();

	discard(entry);
	dshash_release_lock(databases.hash, entry);
}

/* Returns the value that gck_stats_memory_link() was called for, in any backend. */
void *
gck_stats_memory_at(dsa_pointer link)
{
	return dsa_get_address(table.area, link);
}

/* A value's address differs between backends; this does not. */
dsa_pointer
gck_stats_memory_link(const void *value)
{
	return ((const Header *) value - 1)->value;
}

/* Returns the key of a value. */
const char *
gck_stats_memory_key(const void *value)
{
	const Header *header = (const Header *) value - 1;

	return (const char *) header - MAXALIGN(header->key_length);
}

/* Returns the key's value, or NULL. */
void *
gck_stats_memory_find(const char *key, int length)
{
	Key wanted = {key, InvalidDsaPointer, length};
	Key *entry;

	Assert(table.hash != NULL);
	if (last_found && likely(((Header *) last_found - 1)->key_length == (Size) length) &&
		likely(memcmp(gck_stats_memory_key(last_found), key, length) == 0))
		return last_found;
	entry = dshash_find(table.hash, &wanted, false);
	if (entry == NULL)
		return NULL;
	last_found = value_of(entry);
	dshash_release_lock(table.hash, entry);
	return last_found;
}

/* Stores a key and its value, unless another backend was first.  A GckWork. */
static bool
insert(void *arg)
{
	const Addition *addition = arg;
	Key key = {.length = addition->key.length};
	Size offset = MAXALIGN(key.length) + sizeof(Header);
	char *bytes;
	bool found;

	key.shared = dsa_allocate(table.area, offset + addition->size);
	bytes = dsa_get_address(table.area, key.shared);
	memcpy(bytes, addition->key.local, key.length);
	((Header *) (bytes + offset))[-1] = (Header){key.shared + offset, key.length};
	memcpy(bytes + offset, addition->value, addition->size);
	dshash_release_lock(table.hash, dshash_find_or_insert(table.hash, &key, &found));
	if (found)
		dsa_free(table.area, key.shared);
	else
		pg_atomic_fetch_add_u64(&table.anchor->counter, sizeof(Key) + offset + addition->size);
	return true;
}

/* Returns the key's value, which is a copy of this one if the key is new.  NULL without room. */
void *
gck_stats_memory_add(const char *key, int length, const void *value, size_t size)
{
	Addition addition = {{key, InvalidDsaPointer, length}, value, size};
	void *found = gck_stats_memory_find(key, length);

	if (found || gck_stats_memory_percent_used() >= 100)
		return found;
	gck_subtransaction_try(insert, &addition);
	return gck_stats_memory_find(key, length);
}

/* Returns how much of gatecheck.stats_size is taken. */
int
gck_stats_memory_percent_used(void)
{
	return (int) (pg_atomic_read_u64(&table.anchor->counter) * 100 / database->size);
}

/* Returns the values of all keys that start with this byte. */
List *
gck_stats_memory_values(char first)
{
	dshash_seq_status scan;
	List *values = NIL;
	Key *entry;

	dshash_seq_init(&scan, table.hash, false);
	while ((entry = dshash_seq_next(&scan)) != NULL)
	{
		if (bytes_of(entry)[0] == first)
			values = lappend(values, value_of(entry));
	}
	dshash_seq_term(&scan);
	return values;
}
