/*
 * cache.c
 *		Each backend's compiled contracts.
 *
 * A version never changes, so an entry is replaced only when its plans go stale, or when the
 * version was dropped and defined again.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "contract/compiler.h"

typedef struct Entry
{
	pg_uuid_t id;
	GckContract *contract;
} Entry;

static HTAB *entries = NULL;

/* Has something changed that its plans depend on? */
bool
gck_contract_is_stale(const GckContract *contract)
{
	return gck_plans_are_stale(contract->judging) || gck_plans_are_stale(contract->writing);
}

static bool
is_current(const Entry *entry, const GckOperation *operation)
{
	const GckVersion *version = gck_version_find(operation, entry->contract->version);

	return version && gck_uuid_equal(&version->id, &entry->id) &&
		   entry->contract->owner == operation->owner;
}

/* Frees what is stale, and what this operation no longer has. */
static void
sweep(const GckOperation *operation)
{
	HASH_SEQ_STATUS scan;
	Entry *entry;

	hash_seq_init(&scan, entries);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (gck_contract_is_stale(entry->contract) ||
			(strcmp(entry->contract->operation, operation->name) == 0 &&
			 !is_current(entry, operation)))
		{
			gck_refcount_release(&entry->contract->ref);
			hash_search(entries, &entry->id, HASH_REMOVE, NULL);
		}
	}
}

const GckContract *
gck_contract_get(const GckOperation *operation, const GckVersion *version)
{
	Entry *entry;

	if (entries == NULL)
	{
		HASHCTL control = {.keysize = sizeof(pg_uuid_t), .entrysize = sizeof(Entry)};

		entries = hash_create("gatecheck contracts", 16, &control, HASH_ELEM | HASH_BLOBS);
	}
	entry = hash_search(entries, &version->id, HASH_FIND, NULL);
	if (entry == NULL || gck_contract_is_stale(entry->contract) ||
		entry->contract->owner != operation->owner)
	{
		GckContract *contract = gck_compile(operation, version, false);

		sweep(operation);
		entry = hash_search(entries, &version->id, HASH_ENTER, NULL);
		entry->contract = contract;
		gck_refcount_keep(&contract->ref);
	}
	gck_refcount_borrow(&entry->contract->ref);
	return entry->contract;
}

/* A version's schema, whatever became of its tables: the cached contract's, if there is one. */
const GckSchema *
gck_contract_cached_schema(const GckOperation *operation, const GckVersion *version)
{
	Entry *entry = entries ? hash_search(entries, &version->id, HASH_FIND, NULL) : NULL;

	if (entry == NULL)
		return gck_contract_schema(operation, version);
	gck_refcount_borrow(&entry->contract->ref);
	return entry->contract->schema;
}

void
gck_contract_check(const GckOperation *operation, const GckVersion *version)
{
	MemoryContextDelete(gck_compile(operation, version, true)->ref.memory);
}
