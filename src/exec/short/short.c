/*
 * short.c
 *		Running simple plans without starting the executor.
 *
 * A short path is chosen from the plan that the planner returned, and keeps between statements
 * what the executor would build for each.  That state is made at the first run.  It holds no lock,
 * pin or reference between runs; an error may leave it in any condition, so it is then made again.
 *
 * The executor's checks at start-up are made along with the state, since whatever could change
 * their outcome makes the set stale, and a stale set takes no short path.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/refcount.h"
#include "base/settings.h"
#include "exec/short/reference.h"
#include "exec/short/short.h"

struct GckShortPath
{
	GckPlans *plans;
	PlannedStmt *plan;
	const char *source;
	GckSetRelation *table;
	List *references; /* an INSERT's foreign keys, as GckReference */
	const GckShortMethods *methods;
	GckImposed imposed;

	EState *estate; /* owns the state */
	void *state;	/* NULL until made, and after an error */
	bool running;
};

/* The memory for a run, which all paths share.  NULL while it is in use, and after an error. */
static MemoryContext spare_context = NULL;

/* Returns an empty context.  It belongs to the caller's until give_back(), so an error frees it. */
static MemoryContext
take_context(void)
{
	MemoryContext context = spare_context;

	if (unlikely(context == NULL))
		return AllocSetContextCreate(CurrentMemoryContext, "gatecheck short path",
									 ALLOCSET_DEFAULT_SIZES);
	spare_context = NULL;
	MemoryContextSetParent(context, CurrentMemoryContext);
	return context;
}

/* Empties a context for the next run, unless a nested run has left one. */
static void
give_back(MemoryContext context)
{
	if (unlikely(spare_context != NULL))
	{
		MemoryContextDelete(context);
		return;
	}
	MemoryContextReset(context);
	MemoryContextSetParent(context, TopMemoryContext);
	spare_context = context;
}

/* Is this an index scan that scan.h can run?  If so, analyzes it. */
bool
gck_short_accepts_scan(const Plan *node, GckAnalysis *analysis)
{
	const IndexScan *scan = (const IndexScan *) node;

	if (node == NULL || !IsA(node, IndexScan) || scan->indexorderby != NIL)
		return false;
	gck_analyze_node(analysis, scan->indexqualorig);
	gck_analyze_node(analysis, node->qual);
	gck_analyze_node(analysis, node->targetlist);
	return true;
}

/* Projects a target list into a new virtual slot. */
ProjectionInfo *
gck_short_projection(List *targets, ExprContext *context)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(ExecTypeFromTL(targets), &TTSOpsVirtual);

	return ExecBuildProjectionInfo(targets, context, slot, NULL, NULL);
}

/*
 * Is the server the very release that this library was built against?  Minor releases have changed
 * the size of the executor's structs, and mend code that short paths mirror.
 */
bool
gck_short_server_matches(void)
{
	static const char *const volatile built_against = "built against " CppAsString2(PG_VERSION_NUM);

	return strcmp(strrchr(built_against, ' ') + 1,
				  GetConfigOption("server_version_num", false, false)) == 0;
}

/* Returns the plan's only table, or NULL.  Those listed for their privileges alone do not count. */
static const RangeTblEntry *
only_table(const PlannedStmt *plan)
{
	const RangeTblEntry *table = NULL;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);

		if (entry->rtekind != RTE_RELATION || entry->relkind == RELKIND_VIEW ||
			(entry->relkind == RELKIND_PARTITIONED_TABLE && !entry->inh))
			continue;
		if (table != NULL || entry->relkind != RELKIND_RELATION)
			return NULL;
		table = entry;
	}
	return table;
}

/* Returns NULL if the plan has no short path.  It and its source must last as long as the set. */
GckShortPath *
gck_short_create(GckPlans *plans, PlannedStmt *plan, const char *source)
{
	const GckShortMethods *methods =
		plan->commandType == CMD_SELECT ? &gck_short_select : &gck_short_modify;
	const RangeTblEntry *entry = only_table(plan);
	GckAnalysis analysis = {.plans = plans};
	GckShortPath *path;
	List *references = NIL;
	Relation table;
	bool accepted;

	if (entry == NULL || !plan->canSetTag || plan->subplans != NIL || plan->rowMarks != NIL)
		return NULL;

	table = table_open(entry->relid, NoLock);
	accepted = table->rd_tableam == GetHeapamTableAmRoutine() && !IsCatalogRelation(table) &&
			   methods->accepts(plan, table, &analysis) && !analysis.opaque;
	if (accepted && plan->commandType == CMD_INSERT)
		references = gck_references_find(plans, table);
	table_close(table, NoLock);
	if (!accepted)
		return NULL;

	path = MemoryContextAllocZero(plans->context, sizeof(GckShortPath));
	path->plans = plans;
	path->plan = plan;
	path->source = source;
	path->table = gck_plans_use_relation(plans, entry->relid, entry->rellockmode);
	path->references = references;
	path->methods = methods;
	path->imposed = analysis.imposed;
	return path;
}

/*
 * Makes an executor state, with its per-tuple context, as a child of the current memory context.
 * Each of the server's own two contexts would take 8 kB at the least, and grow by doubling.
 */
static EState *
create_kept_estate(void)
{
	EState *model = CreateExecutorState();
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "ExecutorState", GCK_CACHE_BLOCK_SIZES);
	EState *estate = MemoryContextAlloc(memory, sizeof(EState));
	ExprContext *per_tuple;

	*estate = *model;
	estate->es_query_cxt = memory;
	FreeExecutorState(model);

	per_tuple = GetPerTupleExprContext(estate);
	MemoryContextDelete(per_tuple->ecxt_per_tuple_memory);
	per_tuple->ecxt_per_tuple_memory =
		AllocSetContextCreate(memory, "ExprContext", ALLOCSET_START_SMALL_SIZES);
	return estate;
}

/* Makes the state that a short path keeps, in place of any that an error has left. */
static void
prepare(GckShortPath *path)
{
	MemoryContext caller = MemoryContextSwitchTo(path->plans->context);
	EState *estate;

	/* Only memory is left to free: the abort has released what the failed run held. */
	if (path->estate != NULL)
		MemoryContextDelete(path->estate->es_query_cxt);
	path->estate = NULL;

	estate = path->estate = create_kept_estate();
	MemoryContextSwitchTo(estate->es_query_cxt);
	estate->es_plannedstmt = path->plan;
	estate->es_range_table = path->plan->rtable;
	estate->es_range_table_size = list_length(path->plan->rtable);
#if PG_VERSION_NUM >= 160000
	estate->es_rteperminfos = path->plan->permInfos;
#endif
	MemoryContextSetIdentifier(estate->es_query_cxt, path->source);
	path->state = path->methods->prepare(path->plan, path->table, path->references, estate);
	MemoryContextSwitchTo(caller);
}

/* Runs the statement once, and frees what that allocated. */
static bool
run_prepared(GckShortPath *path, ParamListInfo params, GckOutput *output)
{
	MemoryContext run_context = take_context();
	EState *estate = path->estate;
	ListCell *cell;
	bool done;

	Assert(path->running && CurrentMemoryContext == output->context);
	estate->es_snapshot = GetActiveSnapshot();
	foreach(cell, estate->es_exprcontexts)
		((ExprContext *) lfirst(cell))->ecxt_param_list_info = params;

	MemoryContextSwitchTo(run_context);
	done = path->methods->run(path->state, output);
	MemoryContextSwitchTo(output->context);

	ResetPerTupleExprContext(estate);
	give_back(run_context);
	return done;
}

/* May the short path be taken right now? */
static bool
is_available(const GckShortPath *path)
{
	if (!gck_short_paths || path->running || path->plans->invalidated)
		return false;

	/* The executor knows how to refuse these. */
	return path->plan->commandType == CMD_SELECT || !(XactReadOnly || IsInParallelMode());
}

/* Returns false if the executor must run the statement this time. */
bool
gck_short_run(GckShortPath *path, ParamListInfo params, GckOutput *output)
{
	bool done;

	if (unlikely(!is_available(path)))
		return false;

	CHECK_FOR_INTERRUPTS();
	gck_run_as_impose(path->plans->environment, path->imposed);

	/* Our own hook, and any extension that audits or vetoes access, is asked each time. */
	if (unlikely(path->state == NULL))
	{
		(void) ExecCheckPermissions(path->plan->rtable, path->plan->permInfos, true);
		prepare(path);
	}
	else if (ExecutorCheckPerms_hook != NULL)
#if PG_VERSION_NUM >= 160000
		(void) ExecutorCheckPerms_hook(path->plan->rtable, path->plan->permInfos, true);
#else
		(void) ExecutorCheckPerms_hook(path->plan->rtable, true);
#endif

	path->running = true;
	PG_TRY();
	{
		done = run_prepared(path, params, output);
	}
	PG_CATCH();
	{
		path->running = false;
		path->state = NULL;
		PG_RE_THROW();
	}
	PG_END_TRY();
	path->running = false;
	return done;
}
