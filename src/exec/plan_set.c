/*
 * plan_set.c
 *		Sets of plans: what they depend on, when they go stale, and the locks that they run under.
 *
 * Invalidation only marks a set.  A set holds no lock, pin or reference while it is closed, so it
 * outlives the transaction that built it, committed or not.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/trigger.h"
#include "nodes/plannodes.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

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
	OPEROID,	 OPFAMILYOID,
};

static dlist_head all_sets = DLIST_STATIC_INIT(all_sets);

/*
 * Forgotten whenever a set's tables are locked: until then, one may have been truncated.  A set
 * that is only reopened would be stale after that, and so take no short path.
 */
static struct
{
	Oid relid;
	ItemPointerData row;
} last_rows[8];

static GckSetObjects *
objects_in(GckPlans *plans, int cache)
{
	Assert(cache == PROCOID || cache == TYPEOID);
	return cache == PROCOID ? &plans->functions : &plans->types;
}

static void
relation_changed(Datum arg, Oid relid)
{
	dlist_iter iter;

	dlist_foreach(iter, &all_sets)
	{
		GckPlans *plans = dlist_container(GckPlans, link, iter.cur);

		if (!OidIsValid(relid) || list_member_oid(plans->relids, relid))
			plans->invalidated = true;
	}
}

static void
object_changed(Datum arg, int cache, uint32 hash)
{
	dlist_iter iter;

	dlist_foreach(iter, &all_sets)
	{
		GckPlans *plans = dlist_container(GckPlans, link, iter.cur);
		GckSetObjects *objects = objects_in(plans, cache);

		objects->changed |= HASH_BIT(hash);
		if (hash == 0 || list_member_int(objects->hashes, (int) hash))
			plans->invalidated = true;
	}
}

static void
catalog_changed(Datum arg, int cache, uint32 hash)
{
	relation_changed(arg, InvalidOid);
}

static void
watch_catalogs(void)
{
	static bool watching = false;

	if (watching)
		return;
	CacheRegisterRelcacheCallback(relation_changed, 0);
	CacheRegisterSyscacheCallback(PROCOID, object_changed, 0);
	CacheRegisterSyscacheCallback(TYPEOID, object_changed, 0);
	for (size_t i = 0; i < lengthof(coarse_caches); i++)
		CacheRegisterSyscacheCallback(coarse_caches[i], catalog_changed, 0);
	watching = true;
}

static void
forget_set(void *arg)
{
	dlist_delete(&((GckPlans *) arg)->link);
}

GckPlans *
gck_plans_create(const GckEnvironment *environment)
{
	GckPlans *plans = palloc0(sizeof(GckPlans));

	watch_catalogs();

	/* Changes that were made before now are not to make the new set stale. */
	AcceptInvalidationMessages();

	plans->context = CurrentMemoryContext;
	plans->environment = environment;
	plans->replication_role = SessionReplicationRole;
	plans->on_reset.func = forget_set;
	plans->on_reset.arg = plans;
	MemoryContextRegisterResetCallback(plans->context, &plans->on_reset);
	dlist_push_head(&all_sets, &plans->link);
	return plans;
}

MemoryContext
gck_plans_begin_planning(const GckPlans *plans)
{
	gck_run_as_impose_all(plans->environment);
	return AllocSetContextCreate(CurrentMemoryContext, "gatecheck planning",
								 ALLOCSET_DEFAULT_SIZES);
}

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

void
gck_plans_depend_on_object(GckPlans *plans, int cache, Oid object)
{
	depend_on_hash(plans, cache, GetSysCacheHashValue1(cache, ObjectIdGetDatum(object)));
}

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

GckSetRelation *
gck_plans_use_relation(GckPlans *plans, Oid relid, LOCKMODE mode)
{
	GckSetRelation *entry = find_or_add_relation(plans, relid);

	/* Any lock will do for reading; for the rest, the executor expects the very mode. */
	entry->modes |= LOCKBIT_ON(mode);
	if (entry->modes > LOCKBIT_ON(AccessShareLock))
		entry->modes &= LOCKBIT_OFF(AccessShareLock);
	return entry;
}

void
gck_plans_add_relation(GckPlans *plans, Oid relid, LOCKMODE mode)
{
	(void) gck_plans_use_relation(plans, relid, mode);
}

void
gck_plans_watch_relation(GckPlans *plans, Oid relid)
{
	gck_plans_depend_on(plans, list_make1_oid(relid), NIL);
}

bool
gck_plans_are_stale(const GckPlans *plans)
{
	return plans->invalidated || plans->replication_role != SessionReplicationRole ||
		   (TransactionIdIsValid(plans->transient_xmin) &&
			plans->transient_xmin != TransactionXmin);
}

ItemPointer
gck_plans_last_row(const GckSetRelation *table)
{
	size_t place = table->relid % lengthof(last_rows);

	return last_rows[place].relid == table->relid ? &last_rows[place].row : NULL;
}

void
gck_plans_remember_row(const GckSetRelation *table, const ItemPointerData *row)
{
	size_t place = table->relid % lengthof(last_rows);

	last_rows[place].relid = table->relid;
	last_rows[place].row = *row;
}

static void
for_each_lock(const GckPlans *plans, void (*action)(Oid relid, LOCKMODE mode))
{
	ListCell *cell;

	foreach(cell, plans->relations)
	{
		const GckSetRelation *entry = lfirst(cell);

		for (LOCKMODE mode = AccessShareLock; LOCKBIT_ON(mode) <= entry->modes; mode++)
		{
			if (entry->modes & LOCKBIT_ON(mode))
				action(entry->relid, mode);
		}
	}
}

GckOpenPlans *
gck_plans_open(GckPlans *plans)
{
	/* Taking a lock does this too, but not one that the transaction holds already. */
	AcceptInvalidationMessages();
	if (gck_plans_are_stale(plans))
		return NULL;

	for_each_lock(plans, LockRelationOid);
	if (gck_plans_are_stale(plans))
	{
		for_each_lock(plans, UnlockRelationOid);
		return NULL;
	}

	if (plans->relations != NIL)
		memset(last_rows, 0, sizeof(last_rows));
	return gck_plans_reopen(plans);
}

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

void
gck_plans_close(GckOpenPlans *open)
{
	for (int i = 0; i < open->count; i++)
		relation_close(open->relations[i], NoLock);
	pfree(open);
}
