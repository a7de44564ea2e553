/*
 * statement.c
 *		Statements on tables that Citus manages, planned once for each shard of this node.
 *
 * Citus's planner never sees them.  The tenant's shard, or this node's copy of a reference table,
 * is put in the place of each table, and the result is an ordinary statement in a set of its own.
 * check.c has made sure that this changes no answer.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "citus/cluster.h"
#include "exec/plan_set.h"
#include "exec/retarget.h"

/* A stale plan may still be running, so it is freed only with the statement: after so many. */
#define MAX_REPLACED 64

/* The statement for one group of shards. */
typedef struct Planned
{
	int64 shard;
	GckPlans *set;
	GckStatement *statement;
} Planned;

struct GckSharded
{
	GckPlans *set;
	Query *query; /* rewritten */
	const char *source;
	bool keyed;
	List *planned;
	int replaced;
};

/* Does this entry name a table that has shards? */
static bool
is_managed(const RangeTblEntry *entry)
{
	return entry->rtekind == RTE_RELATION && gck_citus_kind(entry->relid) != GCK_CITUS_LOCAL;
}

/* Returns NULL unless the rewritten queries use a table that Citus manages. */
GckSharded *
gck_citus_shard_statement(GckPlans *plans, List *rewritten, const char *source, bool keyed)
{
	bool managed = false;
	GckSharded *sharded;
	MemoryContext caller;
	ListCell *level;
	ListCell *cell;

	foreach(level, gck_query_levels((Node *) rewritten))
	{
		Query *query = lfirst(level);

		foreach(cell, query->rtable)
		{
			const RangeTblEntry *entry = lfirst(cell);

			if (!is_managed(entry))
				continue;
			gck_plans_add_relation(plans, entry->relid, entry->rellockmode);
			managed = true;
		}
		/* A contract should not be defined only to fail. */
		if (managed && plans->generic)
			(void) ExecCheckPermissions(query->rtable, query->rteperminfos, true);
	}
	if (!managed)
		return NULL;
	if (list_length(rewritten) != 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use a rewrite rule with a table that Citus manages"));

	caller = MemoryContextSwitchTo(plans->context);
	sharded = palloc(sizeof(GckSharded));
	*sharded =
		(GckSharded){plans, copyObject((Query *) linitial(rewritten)), pstrdup(source), keyed};
	MemoryContextSwitchTo(caller);
	return sharded;
}

/* Puts the shard in the place of one table. */
static void
use_shard(Query *query, int varno)
{
	const RangeTblEntry *entry = list_nth(query->rtable, varno - 1);
	Relation shard = table_open(gck_citus_shard_relid(entry->relid, gck_citus_place_tenant()),
								entry->rellockmode);

	gck_retarget(query, varno, shard);
	table_close(shard, NoLock);
}

/* Puts shards in the place of the tables, at every level of a query. */
static bool
use_shards(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, use_shards, unused);
	for (int i = 0; i < list_length(((Query *) node)->rtable); i++)
	{
		if (is_managed(list_nth(((Query *) node)->rtable, i)))
			use_shard((Query *) node, i + 1);
	}
	return query_tree_walker((Query *) node, use_shards, unused, 0);
}

/* Plans the statement for the shards of the call's place, which stay locked. */
static Planned *
make_plan(GckSharded *sharded)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(caller, "gatecheck plan", ALLOCSET_SMALL_SIZES);
	Query *query = copyObject(sharded->query);
	Planned *planned = MemoryContextAlloc(memory, sizeof(Planned));

	MemoryContextSwitchTo(memory);
	planned->shard = gck_citus_place_shard();
	planned->set = gck_plans_create(sharded->set->environment);
	MemoryContextSwitchTo(caller);
	use_shards((Node *) query, NULL);
	planned->statement = gck_statement_create(planned->set, query, sharded->source, sharded->keyed);

	MemoryContextSetParent(memory, sharded->set->context);
	MemoryContextSwitchTo(sharded->set->context);
	sharded->planned = lappend(sharded->planned, planned);
	MemoryContextSwitchTo(caller);
	return planned;
}

/* Returns the statement for the call's place, with its set open for the caller to close. */
GckStatement *
gck_citus_open_statement(GckSharded *sharded, GckOpenPlans **open)
{
	int64 shard = gck_citus_place_shard();
	Planned *planned;
	ListCell *cell;

	foreach(cell, sharded->planned)
	{
		planned = lfirst(cell);
		if (planned->shard != shard)
			continue;
		if ((*open = gck_plans_open(planned->set)) != NULL)
			return planned->statement;
		sharded->planned = foreach_delete_current(sharded->planned, cell);
		sharded->set->invalidated |= ++sharded->replaced > MAX_REPLACED;
		break;
	}
	planned = make_plan(sharded);
	*open = gck_plans_reopen(planned->set);
	return planned->statement;
}

/*
 * Raises if the planner has brought in a table, from a function's body, whose rows are elsewhere.
 */
void
gck_citus_check_plan(const List *tables)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (is_managed(entry))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use table \"%s\" through a function in FROM, as Citus manages it",
					   get_rel_name(entry->relid)),
				errhint("Name the table in the step itself, or use a view."));
	}
}
