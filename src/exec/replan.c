/*
 * replan.c
 *		Statements over partitions, whose plan depends on their values.
 *
 * Where the values lead to one partition of each table (see route.c), the statement runs on those
 * alone.  That plan serves all values that lead there, so it is kept, and may have a short path.
 *
 * For other values, a statement over few partitions has its generic plan, whose tables the
 * statement's set locks in any case.  One over many is planned for the very values, so as to lock
 * only the partitions that they leave; its set holds only the tables that it names.  The last such
 * plan is kept, as a row is often looked up twice.  Where the values turn out to prune little, it
 * goes over to a generic plan, as it would in the plan cache.
 *
 * Each plan has a set and a memory context of its own, and ends no later than its statement.  All
 * that a backend keeps fit in gatecheck.cache_size.  They are counted apart from the contracts, so
 * that neither pushes the other out.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/inheritance.h"
#include "base/retry.h"
#include "base/settings.h"
#include "exec/replan.h"
#include "exec/retarget.h"
#include "exec/route.h"

/* Up to this many partitions, locking them all costs less than planning. */
#define FEW_PARTITIONS 16

/* After this many plans in a row that kept most partitions, a generic one is made. */
#define MAX_UNPRUNED 5

/* When memory is full, one new plan in so many displaces an old one. */
#define DISPLACING 8

struct GckReplanner
{
	GckPlans *set;
	GckRouter *router; /* may be NULL */
	Query *query;	   /* NULL if it has few partitions */
	const char *source;
	bool keyed;
	int partitions; /* of all the tables that it scans */
	int unpruned;
	bool searched; /* some plan was no point look-up */
	MemoryContextCallback on_reset;
};

/* What a plan is kept under.  One for the very values has a route of zeros. */
typedef struct Key
{
	GckReplanner *replanner;
	GckRoute route;
} Key;

struct GckOwnPlan
{
	Key key;
	GckPlans *set;
	Query *query;			 /* of a plan for the very values */
	GckStatement *statement; /* NULL if the route is not to be taken */
	GckOpenPlans *open;		 /* while it is taken */
	bool reused;

	Size size; /* 0 unless it is kept */
	dlist_node link;
	MemoryContextCallback on_reset;
};

typedef struct Entry
{
	Key key;
	GckOwnPlan *plan;
} Entry;

static HTAB *kept = NULL;
static dlist_head by_use = DLIST_STATIC_INIT(by_use); /* the latest first */
static Size kept_size = 0;

void (*gck_replan_outdated_hook)(void) = NULL;

/* Appends to a list the range table entries of all the relations that a query names. */
static bool
collect_relations(Node *node, void *entries)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_relations, entries,
								 QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, collect_relations, entries);

	/* From 16 on, a view is left as a subquery that has a relid and a lock mode. */
	if (((RangeTblEntry *) node)->rellockmode != NoLock)
		*(List **) entries = lappend(*(List **) entries, node);
	return false;
}

/* How much memory the kept plans may take. */
static Size
room(void)
{
	return (Size) gck_cache_size * 1024;
}

/* Frees a statement's plans, as its own memory is freed. */
static void
free_plans(void *replanner)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &by_use)
	{
		GckOwnPlan *plan = dlist_container(GckOwnPlan, link, iter.cur);

		if (plan->key.replanner == replanner)
			MemoryContextDelete(plan->set->context);
	}
}

/* Counts the partitions at all levels of a table, and makes the set go stale if they change. */
static int
watch_partitions(GckPlans *plans, Oid relid)
{
	int count = 0;
	ListCell *cell;

	check_stack_depth();
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return 0;
	gck_plans_watch_relation(plans, relid);
	foreach(cell, find_inheritance_children(relid, NoLock))
		count += 1 + watch_partitions(plans, lfirst_oid(cell));
	return count;
}

/* Returns NULL if the query, as it has been rewritten, is always best served by a generic plan. */
GckReplanner *
gck_replan_create(GckPlans *plans, Query *query, List *rewritten, const char *source, bool keyed)
{
	GckReplanner *replanner;
	GckRouter *router = NULL;
	MemoryContext caller;
	List *entries = NIL;
	bool partitioned = false;
	int partitions = 0;
	ListCell *cell;

	(void) collect_relations((Node *) rewritten, &entries);
	foreach(cell, entries)
	{
		const RangeTblEntry *entry = lfirst(cell);

		partitioned |= entry->relkind == RELKIND_PARTITIONED_TABLE;
		if (entry->inh)
			partitions += watch_partitions(plans, entry->relid);
	}
	if (partitioned && list_length(rewritten) == 1)
		router = gck_router_create(plans, linitial(rewritten));
	if (router == NULL && partitions <= FEW_PARTITIONS)
		return NULL;

	/*
	 * No generic plan will check these.  The planner must not be asked first, since it shows a
	 * routed partition's statistics to any operator.
	 */
	foreach(cell, partitions > FEW_PARTITIONS ? gck_query_levels((Node *) rewritten) : NIL)
		(void) ExecCheckPermissions(lfirst_node(Query, cell)->rtable,
									lfirst_node(Query, cell)->rteperminfos, true);
	foreach(cell, entries)
		gck_plans_add_relation(plans, lfirst_node(RangeTblEntry, cell)->relid,
							   lfirst_node(RangeTblEntry, cell)->rellockmode);
	caller = MemoryContextSwitchTo(plans->context);
	replanner = palloc(sizeof(GckReplanner));
	*replanner = (GckReplanner){plans,
								router,
								partitions > FEW_PARTITIONS ? copyObject(query) : NULL,
								pstrdup(source),
								keyed,
								partitions,
								.on_reset = {free_plans, replanner}};
	MemoryContextRegisterResetCallback(plans->context, &replanner->on_reset);
	MemoryContextSwitchTo(caller);
	return replanner;
}

/* Must the statement have a generic plan, for the runs that get none from here? */
bool
gck_replan_needs_generic(const GckReplanner *replanner)
{
	return replanner->query == NULL;
}

/*
 * Copies a query, with constants in the place of the parameters that may prune.  The planner
 * evaluates whatever is constant, so in a branch or an output that no row reaches it could raise an
 * error which the same statement on fewer partitions does not.
 */
static Node *
bind_parameters(Node *node, void *params)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, CaseExpr) || (IsA(node, TargetEntry) && !checkExprHasSubLink(node)))
		return copyObject(node);
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, bind_parameters, params, 0);
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
	{
		const Param *param = (Param *) node;
		const ParamExternData *given = &((ParamListInfo) params)->params[param->paramid - 1];
		int16 length;
		bool byval;

		Assert(param->paramid <= ((ParamListInfo) params)->numParams);
		get_typlenbyval(param->paramtype, &length, &byval);
		return (Node *) makeConst(param->paramtype, param->paramtypmod, param->paramcollid, length,
								  given->value, given->isnull, byval);
	}
	return expression_tree_mutator(node, bind_parameters, params);
}

/* Takes a plan out of those that are kept.  It is also called as the plan's memory is freed. */
static void
unkeep(void *arg)
{
	GckOwnPlan *plan = arg;

	if (plan->size == 0)
		return;
	(void) hash_search(kept, &plan->key, HASH_REMOVE, NULL);
	dlist_delete(&plan->link);
	kept_size -= plan->size;
	plan->size = 0;
}

/*
 * Keeps a plan, unless a nested run has left one under its key, and frees what there is then no
 * room for.  Most new plans are the first to go: calls that go round more partitions than fit would
 * otherwise never find theirs.
 */
static void
keep(GckOwnPlan *plan)
{
	bool found;
	Entry *entry = hash_search(kept, &plan->key, HASH_ENTER, &found);

	Assert(plan->size == 0);
	if (found)
		return;
	entry->plan = plan;
	plan->size = MemoryContextMemAllocated(plan->set->context, true);
	kept_size += plan->size;
	MemoryContextSetParent(plan->set->context, TopMemoryContext);
	if (plan->reused || kept_size <= room() || plan->query != NULL ||
		pg_prng_uint32(&pg_global_prng_state) % DISPLACING == 0)
		dlist_push_head(&by_use, &plan->link);
	else
		dlist_push_tail(&by_use, &plan->link);
	while (kept_size > room())
		MemoryContextDelete(dlist_tail_element(GckOwnPlan, link, &by_use)->set->context);
}

/* Moves the plan that is kept under a key into the current context.  NULL if there is none. */
static GckOwnPlan *
take_kept(const Key *key)
{
	Entry *entry;
	GckOwnPlan *plan;

	if (kept == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Key), .entrysize = sizeof(Entry)};

		kept = hash_create("gatecheck plans", 16, &control, HASH_ELEM | HASH_BLOBS);
	}
	entry = hash_search(kept, key, HASH_FIND, NULL);
	if (entry == NULL)
		return NULL;
	plan = entry->plan;
	unkeep(plan);
	MemoryContextSetParent(plan->set->context, CurrentMemoryContext);
	plan->reused = true;
	return plan;
}

/* Makes a plan that has an empty set, in a child of the current context. */
static GckOwnPlan *
begin_plan(const Key *key, Query *query)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck plan", ALLOCSET_SMALL_SIZES));
	GckOwnPlan *plan = palloc(sizeof(GckOwnPlan));

	*plan = (GckOwnPlan){*key, gck_plans_create(key->replanner->set->environment),
						 copyObject(query), .on_reset = {unkeep, plan}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &plan->on_reset);
	gck_plans_prefer_generic(plan->set);
	MemoryContextSwitchTo(caller);
	return plan;
}

/* Has another transaction altered the table since the active snapshot was taken? */
static bool
is_newer_than_snapshot(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	TransactionId changed_by;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	changed_by = HeapTupleHeaderGetXmin(tuple->t_data);
	return XidInMVCCSnapshot(changed_by, GetActiveSnapshot()) &&
		   !TransactionIdIsCurrentTransactionId(changed_by);
}

/* Raises for partitions that have changed under the active snapshot. */
pg_noreturn static void
refuse_outdated(void)
{
	if (!IsolationUsesXactSnapshot() && gck_replan_outdated_hook != NULL)
		gck_replan_outdated_hook();
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to a concurrent change of a partition"),
			errhint("Retry the transaction with the same key."));
}

/*
 * Could the active snapshot miss rows in the tables that a new plan has locked only after it was
 * taken?  One that has been truncated or rewritten in between may look empty.  And where partitions
 * have come or gone, which makes the statement's set stale, rows may have moved among the others.
 */
static bool
is_outdated(const GckOwnPlan *plan)
{
	const GckPlans *named = plan->key.replanner->set;
	ListCell *cell;

	foreach(cell, plan->set->relations)
	{
		Oid relid = ((GckSetRelation *) lfirst(cell))->relid;

		if (!gck_plans_lock_covers(named, relid, AccessShareLock) && is_newer_than_snapshot(relid))
			return true;
	}
	foreach(cell, named->invalidated ? plan->set->relids : NIL)
	{
		if (gck_inheritance_has_other_children(lfirst_oid(cell)))
			return true;
	}
	return false;
}

/* Opens a new plan.  Where there are few partitions, they were locked before the snapshot. */
static void
open_new_plan(GckOwnPlan *plan)
{
	if (!gck_replan_needs_generic(plan->key.replanner) && is_outdated(plan))
		refuse_outdated();
	plan->open = gck_plans_reopen(plan->set);
}

/* Plans the statement for a route that these values have just led to, and opens the plan. */
static GckOwnPlan *
make_routed(const Key *key, ParamListInfo params)
{
	const GckReplanner *replanner = key->replanner;
	GckOwnPlan *plan = begin_plan(key, NULL);
	GckRoute again;
	Query *query;

	/* A default partition may have lost these values to a new one while we waited for its lock. */
	if (!gck_router_find(replanner->router, params, &again) ||
		memcmp(&again, &key->route, sizeof(GckRoute)) != 0)
		refuse_outdated();

	query = gck_router_query(replanner->router, &key->route, plan->set);
	if (query != NULL)
		plan->statement =
			gck_statement_create_rewritten(plan->set, query, replanner->source, replanner->keyed);

	/* A short path's state takes four times the memory of its plan, and saves less time. */
	if (query != NULL && kept_size > room() / 2)
		gck_statement_forgo_short_path(plan->statement);
	open_new_plan(plan);
	return plan;
}

/* Returns the open plan for the partitions that these values lead to, or NULL. */
static GckOwnPlan *
take_routed(GckReplanner *replanner, ParamListInfo params)
{
	Key key = {replanner};
	GckOwnPlan *plan;

	if (replanner->router == NULL || !gck_router_find(replanner->router, params, &key.route))
		return NULL;
	plan = take_kept(&key);
	if (plan == NULL || (plan->open = gck_plans_open(plan->set)) == NULL)
		plan = make_routed(&key, params);
	if (plan->statement != NULL)
	{
		if (replanner->unpruned < MAX_UNPRUNED)
			replanner->unpruned = 0;
		return plan;
	}
	gck_plans_close(plan->open);
	keep(plan);
	return NULL;
}

/* Returns an open plan for these very values. */
static GckOwnPlan *
take_custom(GckReplanner *replanner, ParamListInfo params)
{
	Key key = {replanner};
	Query *query = replanner->unpruned < MAX_UNPRUNED
					   ? (Query *) bind_parameters((Node *) replanner->query, params)
					   : replanner->query;
	GckOwnPlan *plan = take_kept(&key);

	if (plan != NULL && equal(plan->query, query) &&
		(plan->open = gck_plans_open(plan->set)) != NULL)
		return plan;

	/* The planner keeps to the partitions that it first saw, though it may then wait for one. */
	for (int tries = 0;; gck_note_retry(&tries))
	{
		plan = begin_plan(&key, query);
		plan->statement =
			gck_statement_create(plan->set, query, replanner->source, replanner->keyed);
		if (!plan->set->invalidated || !replanner->set->invalidated)
			break;
	}
	open_new_plan(plan);
	if (replanner->unpruned < MAX_UNPRUNED)
		replanner->unpruned = list_length(plan->set->relations) > replanner->partitions / 2
								  ? replanner->unpruned + 1
								  : 0;
	return plan;
}

/*
 * Returns a plan for these values, with its tables locked, and sets *statement to what is to be
 * run. Returns NULL if the generic plan is to be.  The plan is the caller's until it is put back,
 * so that a nested run cannot free it while it is in use, and an error does.
 */
GckOwnPlan *
gck_replan_take(GckReplanner *replanner, ParamListInfo params, GckStatement **statement)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck planning", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	GckOwnPlan *plan = take_routed(replanner, params);

	if (plan == NULL && replanner->query != NULL)
		plan = take_custom(replanner, params);
	MemoryContextSwitchTo(caller);

	replanner->searched |= plan == NULL || !gck_statement_is_point_lookup(plan->statement);
	if (plan == NULL)
		MemoryContextDelete(scratch);
	else
		*statement = plan->statement;
	return plan;
}

/* Keeps a plan for later runs, and frees the memory that it was taken in. */
void
gck_replan_put_back(GckOwnPlan *plan)
{
	MemoryContext scratch = MemoryContextGetParent(plan->set->context);

	gck_plans_close(plan->open);
	keep(plan);
	MemoryContextDelete(scratch);
}

/* Has every plan so far been a point look-up? */
bool
gck_replan_was_point_lookup(const GckReplanner *replanner)
{
	return !replanner->searched;
}

/* Did the last plan leave out most partitions, if there are many? */
bool
gck_replan_prunes(const GckReplanner *replanner)
{
	return replanner->unpruned == 0;
}
