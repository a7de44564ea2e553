/*
 * cache.c
 *		Each backend's compiled contracts.
 *
 * A version never changes, so an entry is replaced only when its plans go stale, or when the
 * version was dropped and defined again.  Past gatecheck.cache_size, those that have gone unused
 * for the longest are dropped.
 *
 * By that rule alone, a connection that goes round more contracts than fit would always drop the
 * one that it needs next.  So a contract that has just been compiled is ranked by its previous use,
 * for which its entry outlives it.  If that leaves no room for it, it pushes no other out, and is
 * kept only while it is among the last few.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "contract/compiler.h"

/* So many are kept whatever their size, so that a few large ones do not push each other out. */
#define ALWAYS_KEPT 4

/* The most entries that outlive their contracts. */
#define MAX_DROPPED 1000

typedef struct Entry
{
	pg_uuid_t id;
	GckContract *contract; /* NULL once it is dropped */
	bool is_extra;		   /* there was no room for it */
	dlist_node link;	   /* in "by_use" */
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

/* Is the entry's contract stale, or of a version that this operation no longer has? */
static bool
is_useless(const Entry *entry, const GckOperation *operation)
{
	return gck_contract_is_stale(entry->contract) ||
		   (strcmp(entry->contract->operation, operation->name) == 0 &&
			!is_current(entry, operation));
}

/* Lets go of the entry's contract, if it has one. */
static void
drop_contract(Entry *entry)
{
	if (entry->contract)
		gck_refcount_release(&entry->contract->ref);
	entry->contract = NULL;
}

/* The memory that an entry's contract takes, in kilobytes as the setting is. */
static Size
size_of(const Entry *entry)
{
	return MemoryContextMemAllocated(entry->contract->ref.memory, true) / 1024;
}

/* Frees what is useless and what there is no room for, now that "newest" has been compiled. */
static void
sweep(const GckOperation *operation, Entry *newest)
{
	dlist_mutable_iter iter;
	Size size = 0;
	int kept = 0;
	int dropped = 0;

	dlist_foreach_modify(iter, &by_use)
	{
		Entry *entry = dlist_container(Entry, link, iter.cur);

		if (entry == newest)
		{
			/* Its first run will add the state of its short paths. */
			Size needed = 2 * size_of(entry);

			entry->is_extra = size + needed > (Size) gck_cache_size;
			size += entry->is_extra ? 0 : needed;
			continue;
		}
		if (entry->contract && !is_useless(entry, operation))
		{
			size += entry->is_extra ? 0 : size_of(entry);
			if (++kept <= ALWAYS_KEPT || (!entry->is_extra && size <= (Size) gck_cache_size))
				continue;
		}
		drop_contract(entry);
		if (++dropped > MAX_DROPPED)
		{
			dlist_delete(&entry->link);
			hash_search(entries, &entry->id, HASH_REMOVE, NULL);
		}
	}
}

/* Compiles a version, and returns the entry that then holds it. */
static Entry *
compile_entry(const GckOperation *operation, const GckVersion *version)
{
	GckContract *contract = gck_compile(operation, version, false);
	bool found;
	Entry *entry = hash_search(entries, &version->id, HASH_ENTER, &found);

	/* Compiling can run the user's code, which may have called this operation. */
	if (found)
		drop_contract(entry);
	else
		dlist_push_tail(&by_use, &entry->link);
	entry->contract = contract;
	gck_refcount_keep(&contract->ref);
	sweep(operation, entry);
	return entry;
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
	if (unlikely(entry == NULL || entry->contract == NULL ||
				 gck_contract_is_stale(entry->contract) ||
				 entry->contract->owner != operation->owner))
		entry = compile_entry(operation, version);
	dlist_move_head(&by_use, &entry->link);
	gck_refcount_borrow(&entry->contract->ref);
	return entry->contract;
}

/* A version's schema, whatever became of its tables: the cached contract's, if there is one. */
const GckSchema *
gck_contract_cached_schema(const GckOperation *operation, const GckVersion *version)
{
	Entry *entry = entries ? hash_search(entries, &version->id, HASH_FIND, NULL) : NULL;

	if (entry == NULL || entry->contract == NULL)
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
