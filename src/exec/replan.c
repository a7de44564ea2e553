/*
 * replan.c
 *		Statements over many partitions, planned for each run.
 *
 * A generic plan locks every partition.  A plan for given values locks only those that the values
 * leave, so it is made for each run, in a set of its own; the statement's set holds only the tables
 * that it names.  The last plan is kept, as a row is often looked up twice.  Where the values turn
 * out to prune little, the statement goes over to a generic plan, as it would in the plan cache.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "exec/replan.h"

/* Up to this many partitions, locking them all costs less than planning. */
#define FEW_PARTITIONS 16

/* After this many plans in a row that kept most partitions, a generic one is made. */
#define MAX_UNPRUNED 5

/* One plan, in a memory context of its own. */
typedef struct Planned
{
	GckPlans *set;
	Query *query;
	GckStatement *statement;
} Planned;

struct GckReplanner
{
	GckPlans *set;
	Query *query;
	const char *source;
	bool keyed;
	int partitions; /* of all the tables that it scans */
	int unpruned;
	bool searched; /* some plan was no point look-up */
	Planned *last; /* NULL while it runs */
};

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
	if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
		*(List **) entries = lappend(*(List **) entries, node);
	return false;
}

/* Returns NULL if the query, as it has been rewritten, is better served by a generic plan. */
GckReplanner *
gck_replan_create(GckPlans *plans, Query *query, List *rewritten, const char *source, bool keyed)
{
	GckReplanner *replanner;
	MemoryContext caller;
	List *entries = NIL;
	int partitions = 0;
	ListCell *cell;

	(void) collect_relations((Node *) rewritten, &entries);
	foreach(cell, entries)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->inh && entry->relkind == RELKIND_PARTITIONED_TABLE)
			partitions += list_length(find_all_inheritors(entry->relid, NoLock, NULL)) - 1;
	}
	if (partitions <= FEW_PARTITIONS)
		return NULL;

	foreach(cell, entries)
		gck_plans_add_relation(plans, lfirst_node(RangeTblEntry, cell)->relid,
							   lfirst_node(RangeTblEntry, cell)->rellockmode);
	caller = MemoryContextSwitchTo(plans->context);
	replanner = palloc(sizeof(GckReplanner));
	*replanner = (GckReplanner){plans, copyObject(query), pstrdup(source), keyed, partitions};
	MemoryContextSwitchTo(caller);
	return replanner;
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

/* Plans a query in a new set, in a child of the current context.  Its tables stay locked. */
static Planned *
make_plan(GckReplanner *replanner, Query *query)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck plan", ALLOCSET_DEFAULT_SIZES));
	Planned *planned = palloc(sizeof(Planned));

	planned->set = gck_plans_create(replanner->set->environment);
	gck_plans_prefer_generic(planned->set);
	planned->query = copyObject(query);
	planned->statement =
		gck_statement_create(planned->set, query, replanner->source, replanner->keyed);
	MemoryContextSwitchTo(caller);

	replanner->searched |= !gck_statement_is_point_lookup(planned->statement);
	if (replanner->unpruned < MAX_UNPRUNED)
		replanner->unpruned = list_length(planned->set->relations) > replanner->partitions / 2
								  ? replanner->unpruned + 1
								  : 0;
	return planned;
}

/*
 * Returns a plan for these values, with its tables locked.  It is the caller's until put_back(), so
 * that neither an error nor a nested run can free it while it is in use.
 */
static Planned *
take_plan(GckReplanner *replanner, ParamListInfo params, GckOpenPlans **open)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck planning", ALLOCSET_DEFAULT_SIZES));
	Query *query = replanner->unpruned < MAX_UNPRUNED
					   ? (Query *) bind_parameters((Node *) replanner->query, params)
					   : replanner->query;
	Planned *planned = replanner->last;

	replanner->last = NULL;
	if (planned != NULL)
		MemoryContextSetParent(planned->set->context, CurrentMemoryContext);
	if (planned == NULL || !equal(planned->query, query) ||
		(*open = gck_plans_open(planned->set)) == NULL)
	{
		planned = make_plan(replanner, query);
		*open = gck_plans_reopen(planned->set);
	}
	MemoryContextSwitchTo(caller);
	return planned;
}

/* Keeps a plan for the next run, and frees the memory that it was taken in. */
static void
put_back(GckReplanner *replanner, Planned *planned, GckOpenPlans *open)
{
	MemoryContext scratch = MemoryContextGetParent(planned->set->context);

	gck_plans_close(open);
	if (replanner->last == NULL)
	{
		MemoryContextSetParent(planned->set->context, replanner->set->context);
		replanner->last = planned;
	}
	MemoryContextDelete(scratch);
}

/* See gck_statement_run(). */
uint64
gck_replan_run(GckReplanner *replanner, ParamListInfo params, GckRowCallback callback, void *arg)
{
	GckOpenPlans *open;
	Planned *planned = take_plan(replanner, params, &open);
	uint64 count = gck_statement_run(planned->statement, params, callback, arg);

	put_back(replanner, planned, open);
	return count;
}

/* Has every plan so far been a point look-up? */
bool
gck_replan_was_point_lookup(const GckReplanner *replanner)
{
	return !replanner->searched;
}

/* See gck_statement_is_cheap().  One plan that prunes little settles it for good. */
bool
gck_replan_is_cheap(GckReplanner *replanner, ParamListInfo params)
{
	GckOpenPlans *open;
	Planned *planned;
	bool cheap;

	if (replanner->unpruned > 0)
		return false;
	planned = take_plan(replanner, params, &open);
	cheap = replanner->unpruned == 0 && gck_statement_is_cheap(planned->statement, params);
	put_back(replanner, planned, open);
	return cheap;
}
