/*
 * cache.c
 *		Each backend's compiled contracts.
 *
 * A version never changes, so an entry is replaced only when its plans go stale, or when the
 * version was dropped and defined again.  Past gatecheck.cache_size, those that have gone unused
 * for the longest are dropped.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "contract/compiler.h"

/* So many are kept whatever their size, so that a few large ones do not push each other out. */
#define ALWAYS_KEPT 4

typedef struct Entry
{
	pg_uuid_t id;
	GckContract *contract;
	dlist_node link; /* in "by_use" */
} Entry;

static HTAB *entries = NULL;
static dlist_head by_use = DLIST_STATIC_INIT(by_use); /* the latest first */

/* Has something changed that its plans depend on? */
bool
gck_contract_is_stale(const GckContract *contract)
{
	return gck_plans_are_stale(contract->judging) || gck_plans_are_stale(contract->writing);
}

/* Is the entry's version still one of the operation's, under the same owner? */
static bool
is_current(const Entry *entry, const GckOperation *operation)
{
	const GckVersion *version = gck_version_find(operation, entry->contract->version);

	return version && gck_uuid_equal(&version->id, &entry->id) &&
		   entry->contract->owner == operation->owner;
}

/* Frees what is stale, what this operation no longer has, and what there is no room for. */
static void
sweep(const GckOperation *operation)
{
	dlist_mutable_iter iter;
	Size size = 0;
	int count = 0;

	dlist_foreach_modify(iter, &by_use)
	{
		Entry *entry = dlist_container(Entry, link, iter.cur);

		if (!gck_contract_is_stale(entry->contract) &&
			(strcmp(entry->contract->operation, operation->name) != 0 ||
			 is_current(entry, operation)))
		{
			size += MemoryContextMemAllocated(entry->contract->ref.memory, true);
			if (++count <= ALWAYS_KEPT || size / 1024 <= (Size) gck_cache_size)
				continue;
		}
		dlist_delete(&entry->link);
		gck_refcount_release(&entry->contract->ref);
		hash_search(entries, &entry->id, HASH_REMOVE, NULL);
	}
}

/* Returns a version's compiled contract, which lasts as long as the current memory context. */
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
		bool found;

		sweep(operation);

		/* Compiling can run the user's code, which may have called this operation. */
		entry = hash_search(entries, &version->id, HASH_ENTER, &found);
		if (found)
			gck_refcount_release(&entry->contract->ref);
		else
			dlist_push_head(&by_use, &entry->link);
		entry->contract = contract;
		gck_refcount_keep(&contract->ref);
	}
	dlist_move_head(&by_use, &entry->link);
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

/* Compiles a version with the checks of a definition, and keeps nothing. */
void
gck_contract_check(const GckOperation *operation, const GckVersion *version)
{
	GckContract *contract = gck_compile(operation, version, true);
	const char *advice = gck_rounding_advice(contract);

	if (advice)
		ereport(NOTICE, errmsg_internal("%s", advice));
	MemoryContextDelete(contract->ref.memory);
}
