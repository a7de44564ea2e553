/*
 * plan_set.c
 *		Sets of plans: what they depend on, when they go stale, and the locks that they run under.
 *
 * Invalidation only marks a set.  A set holds no lock, pin or reference while it is closed, so it
 * outlives the transaction that built it, committed or not.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "nodes/plannodes.h"
#include "port/pg_bitutils.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/relcache.h"
#include "exec/plan_set.h"

#define HASH_BIT(hash) (UINT64CONST(1) << ((hash) % 64))

struct GckOpenPlans
{
	int count;
	Relation relations[FLEXIBLE_ARRAY_MEMBER];
};

/* These change seldom, so any change makes every set stale. */
static const int coarse_caches[] = {
	AMOPOPID,	 AUTHMEMROLEMEM, AUTHOID,	   CASTSOURCETARGET,	  COLLOID,
	DATABASEOID, ENUMOID,		 NAMESPACEOID, FOREIGNDATAWRAPPEROID, FOREIGNSERVEROID,
	OPEROID,
};

static dlist_head all_sets = DLIST_STATIC_INIT(all_sets);

/*
 * Where rows were last found, by the hash of their keys.  Forgotten whenever a set's tables are
 * locked, or a set is made: until then, one may have been truncated.  A set that is only reopened
 * would be stale after that, and so take no short path.
 */
static struct
{
	uint64 era;
	Oid relid;
	ItemPointerData row;
} hints[512];

static uint64 hint_era = 1;

/* Returns the set's functions or its types. */
static GckSetObjects *
objects_in(GckPlans *plans, int cache)
{
	Assert(cache == PROCOID || cache == TYPEOID);
	return cache == PROCOID ? &plans->functions : &plans->types;
}

/*
 * Under debug_discard_caches, all caches are reset at every chance, and no set would last until its
 * first use.  Those resets then spare the sets that the current statement has made.
 */
static bool
survives_reset(const GckPlans *plans)
{
	return debug_discard_caches > 0 && plans->created_in == GetCurrentStatementStartTimestamp();
}

/* Invalidates the sets that depend on a relation, or on any if "relid" is invalid. */
static void
relation_changed(Datum arg, Oid relid)
{
	dlist_iter iter;

	dlist_foreach(iter, &all_sets)
	{
		GckPlans *plans = dlist_container(GckPlans, link, iter.cur);

		if (OidIsValid(relid) ? list_member_oid(plans->relids, relid) : !survives_reset(plans))
			plans->invalidated = true;
	}
}

/* Invalidates the sets that depend on a function or a type, or on any if "hash" is 0. */
static void
object_changed(Datum arg, int cache, uint32 hash)
{
	dlist_iter iter;

	dlist_foreach(iter, &all_sets)
	{
		GckPlans *plans = dlist_container(GckPlans, link, iter.cur);
		GckSetObjects *objects = objects_in(plans, cache);

		if (hash != 0)
			objects->changed |= HASH_BIT(hash);
		if (hash != 0 ? list_member_int(objects->hashes, (int) hash) : !survives_reset(plans))
			plans->invalidated = true;
	}
}

/* Invalidates every set, for a change in one of the coarse caches. */
static void
catalog_changed(Datum arg, int cache, uint32 hash)
{
	dlist_iter iter;

	dlist_foreach(iter, &all_sets)
	{
		GckPlans *plans = dlist_container(GckPlans, link, iter.cur);

		if (hash != 0 || !survives_reset(plans))
			plans->invalidated = true;
	}
}

/* Registers the invalidation callbacks, once. */
static void
watch_catalogs(void)
{
	static bool watching = false;

	if (watching)
		return;
	gck_relcache_watch(relation_changed);
	CacheRegisterSyscacheCallback(PROCOID, object_changed, 0);
	CacheRegisterSyscacheCallback(TYPEOID, object_changed, 0);
	for (size_t i = 0; i < lengthof(coarse_caches); i++)
		CacheRegisterSyscacheCallback(coarse_caches[i], catalog_changed, 0);
	watching = true;
}

/* Takes a set off the list as its memory is freed. */
static void
forget_set(void *arg)
{
	dlist_delete(&((GckPlans *) arg)->link);
}

/* Makes an empty set.  Call it before analyzing the members, so that no invalidation is missed. */
GckPlans *
gck_plans_create(const GckEnvironment *environment)
{
	GckPlans *plans = palloc0(sizeof(GckPlans));

	watch_catalogs();

	/* Changes that were made before now are not to make the new set stale. */
	AcceptInvalidationMessages();
	hint_era++;

	plans->context = CurrentMemoryContext;
	plans->environment = environment;
	plans->replication_role = SessionReplicationRole;
	plans->created_in = GetCurrentStatementStartTimestamp();
	plans->on_reset.func = forget_set;
	plans->on_reset.arg = plans;
	MemoryContextRegisterResetCallback(plans->context, &plans->on_reset);
	dlist_push_head(&all_sets, &plans->link);
	return plans;
}

/* Makes each statement get its plan, with all of a plan's checks, when it is created. */
void
gck_plans_prefer_generic(GckPlans *plans)
{
	plans->generic = true;
}

/*
 * Imposes all settings, and returns a context for the planner's garbage, for the caller to delete.
 */
MemoryContext
gck_plans_begin_planning(const GckPlans *plans)
{
	gck_run_as_impose_all(plans->environment);
	return AllocSetContextCreate(CurrentMemoryContext, "gatecheck planning",
								 ALLOCSET_DEFAULT_SIZES);
}

/* Makes the set depend on the function or type with this hash value. */
static void
depend_on_hash(GckPlans *plans, int cache, uint32 hash)
{
	GckSetObjects *objects = objects_in(plans, cache);
	MemoryContext caller = MemoryContextSwitchTo(plans->context);

	/* No lock protects a function or a type between its being read and its being listed here. */
	if (objects->changed & HASH_BIT(hash))
		plans->invalidated = true;
	objects->hashes = list_append_unique_int(objects->hashes, (int) hash);
	MemoryContextSwitchTo(caller);
}

/* Makes the set depend on a function or a type: "cache" is PROCOID or TYPEOID. */
void
gck_plans_depend_on_object(GckPlans *plans, int cache, Oid object)
{
	depend_on_hash(plans, cache, GetSysCacheHashValue1(cache, ObjectIdGetDatum(object)));
}

/* Adds the planner's lists of relation OIDs and of PlanInvalItems to the set's dependencies. */
void
gck_plans_depend_on(GckPlans *plans, List *relids, List *items)
{
	MemoryContext caller = MemoryContextSwitchTo(plans->context);
	ListCell *cell;

	plans->relids = list_concat_unique_oid(plans->relids, relids);
	MemoryContextSwitchTo(caller);

	foreach(cell, items)
	{
		PlanInvalItem *item = lfirst_node(PlanInvalItem, cell);

		depend_on_hash(plans, item->cacheId, item->hashValue);
	}
}

/* Returns the set's entry for a relation, which is new if it had none. */
static GckSetRelation *
find_or_add_relation(GckPlans *plans, Oid relid)
{
	GckSetRelation *entry;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, plans->relations)
	{
		entry = lfirst(cell);
		if (entry->relid == relid)
			return entry;
	}

	caller = MemoryContextSwitchTo(plans->context);
	entry = palloc0(sizeof(GckSetRelation));
	entry->relid = relid;
	plans->relids = list_append_unique_oid(plans->relids, relid);
	plans->relations = lappend(plans->relations, entry);
	MemoryContextSwitchTo(caller);
	return entry;
}

/* Makes the set lock a relation in this mode, and open it, whenever the set is opened. */
GckSetRelation *
gck_plans_use_relation(GckPlans *plans, Oid relid, LOCKMODE mode)
{
	GckSetRelation *entry = find_or_add_relation(plans, relid);

	Assert(mode >= AccessShareLock && mode <= MaxLockMode);

	/* Any lock will do for reading; for the rest, the executor expects the very mode. */
	entry->modes |= LOCKBIT_ON(mode);
	if (entry->modes > LOCKBIT_ON(AccessShareLock))
		entry->modes &= LOCKBIT_OFF(AccessShareLock);
	return entry;
}

/* Adds a relation that no member names, but that the set depends on. */
void
gck_plans_add_relation(GckPlans *plans, Oid relid, LOCKMODE mode)
{
	(void) gck_plans_use_relation(plans, relid, mode);
}

/* Makes the set go stale when a relation changes, without ever locking or opening it. */
void
gck_plans_watch_relation(GckPlans *plans, Oid relid)
{
	gck_plans_depend_on(plans, list_make1_oid(relid), NIL);
}

/* Has something that the set depends on changed since it was created? */
bool
gck_plans_are_stale(const GckPlans *plans)
{
	return unlikely(plans->invalidated) ||
		   unlikely(plans->replication_role != SessionReplicationRole) ||
		   (unlikely(TransactionIdIsValid(plans->transient_xmin)) &&
			plans->transient_xmin != TransactionXmin);
}

/*
 * Returns where a short path of any set last found a key with this hash, or NULL.  That is only a
 * hint, but it lies within the table if a set that uses the table is open.
 */
ItemPointer
gck_plans_recall_row(const GckSetRelation *table, uint32 hash)
{
	size_t place = (hash + table->relid) % lengthof(hints);

	return hints[place].era == hint_era && hints[place].relid == table->relid ? &hints[place].row
																			  : NULL;
}

/* Notes a row for gck_plans_recall_row(). */
void
gck_plans_remember_row(const GckSetRelation *table, uint32 hash, const ItemPointerData *row)
{
	size_t place = (hash + table->relid) % lengthof(hints);

	hints[place].era = hint_era;
	hints[place].relid = table->relid;
	hints[place].row = *row;
}

/* Does opening the set lock a relation in this mode, or in a stronger one? */
bool
gck_plans_lock_covers(const GckPlans *plans, Oid relid, LOCKMODE mode)
{
	ListCell *cell;

	Assert(mode <= RowExclusiveLock);
	foreach(cell, plans->relations)
	{
		const GckSetRelation *entry = lfirst(cell);

		if (entry->relid == relid)
			return entry->modes >= LOCKBIT_ON(mode);
	}
	return false;
}

/* Takes or releases each lock that the set needs, but for reading what "open" has locked. */
static void
for_each_lock(const GckPlans *plans, const GckPlans *open, void (*action)(Oid relid, LOCKMODE mode))
{
	ListCell *cell;

	foreach(cell, plans->relations)
	{
		const GckSetRelation *entry = lfirst(cell);

		if (open && entry->modes == LOCKBIT_ON(AccessShareLock) &&
			gck_plans_lock_covers(open, entry->relid, AccessShareLock))
			continue;
		for (uint32 modes = entry->modes; modes != 0; modes &= modes - 1)
			action(entry->relid, pg_rightmost_one_pos32(modes));
	}
}

/*
 * Locks and opens the set's relations, which keeps the plans usable until they are closed, even
 * if the set goes stale meanwhile.  Returns NULL if it is stale already.  Members may be run in
 * subtransactions in between; close under the resource owner that opened.  The handle is
 * allocated in the current context, and needs no closing after an error.
 */
GckOpenPlans *
gck_plans_open(GckPlans *plans)
{
	return gck_plans_open_beside(plans, NULL);
}

/* The same while another set is open, whose locks it need not take again.  That may be NULL. */
GckOpenPlans *
gck_plans_open_beside(GckPlans *plans, const GckPlans *open)
{
	Assert(IsTransactionState());

	/* Taking a lock does this too, but not one that the transaction holds already. */
	AcceptInvalidationMessages();
	if (gck_plans_are_stale(plans))
		return NULL;

	for_each_lock(plans, open, LockRelationOid);
	if (gck_plans_are_stale(plans))
	{
		for_each_lock(plans, open, UnlockRelationOid);
		return NULL;
	}

	if (plans->relations != NIL)
		hint_era++;
	return gck_plans_reopen(plans);
}

/* Opens a set, stale or not, whose locks are still held from earlier in the same statement. */
GckOpenPlans *
gck_plans_reopen(GckPlans *plans)
{
	GckOpenPlans *open;
	ListCell *cell;

	/* Locks do not stop this backend's own DDL, but ALTER, DROP and TRUNCATE refuse open tables. */
	open = palloc(offsetof(GckOpenPlans, relations) +
				  list_length(plans->relations) * sizeof(Relation));
	open->count = 0;
	foreach(cell, plans->relations)
	{
		GckSetRelation *entry = lfirst(cell);

		entry->relation = relation_open(entry->relid, NoLock);
		open->relations[open->count++] = entry->relation;
	}
	return open;
}

/* Closes the relations, and keeps their locks. */
void
gck_plans_close(GckOpenPlans *open)
{
	for (int i = 0; i < open->count; i++)
		relation_close(open->relations[i], NoLock);
	pfree(open);
}
