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
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/settings.h"
#include "exec/short/short.h"

struct GckShortPath
{
	GckPlans *plans;
	PlannedStmt *plan;
	const char *source;
	GckSetRelation *table;
	const GckShortMethods *methods;
	GckImposed pins;

	EState *estate; /* owns the state and run_context */
	MemoryContext run_context;
	void *state; /* NULL until made, and after an error */
	bool running;
};

bool
gck_short_accepts_scan(const Plan *node, GckAnalysis *survey)
{
	const IndexScan *scan = (const IndexScan *) node;

	if (node == NULL || !IsA(node, IndexScan) || scan->indexorderby != NIL)
		return false;
	gck_analyze_node(survey, scan->indexqualorig);
	gck_analyze_node(survey, node->qual);
	gck_analyze_node(survey, node->targetlist);
	return true;
}

ProjectionInfo *
gck_short_projection(List *targets, ExprContext *context)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(ExecTypeFromTL(targets), &TTSOpsVirtual);

	return ExecBuildProjectionInfo(targets, context, slot, NULL, NULL);
}

/* Returns the only table that the plan names, views aside, or NULL. */
static const RangeTblEntry *
only_table(const PlannedStmt *plan)
{
	const RangeTblEntry *table = NULL;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);

		if (entry->rtekind != RTE_RELATION || entry->relkind == RELKIND_VIEW)
			continue;
		if (table != NULL || entry->relkind != RELKIND_RELATION)
			return NULL;
		table = entry;
	}
	return table;
}

GckShortPath *
gck_short_create(GckPlans *plans, PlannedStmt *plan, const char *source)
{
	const GckShortMethods *methods =
		plan->commandType == CMD_SELECT ? &gck_short_select : &gck_short_modify;
	const RangeTblEntry *entry = only_table(plan);
	GckAnalysis survey = {.plans = plans};
	GckShortPath *path;
	Relation table;
	bool accepted;

	if (entry == NULL || !plan->canSetTag || plan->subplans != NIL || plan->rowMarks != NIL)
		return NULL;

	table = table_open(entry->relid, NoLock);
	accepted = table->rd_tableam == GetHeapamTableAmRoutine() && !IsCatalogRelation(table) &&
			   methods->accepts(plan, table, &survey) && !survey.opaque;
	table_close(table, NoLock);
	if (!accepted)
		return NULL;

	path = MemoryContextAllocZero(plans->context, sizeof(GckShortPath));
	path->plans = plans;
	path->plan = plan;
	path->source = source;
	path->table = gck_plans_use_relation(plans, entry->relid, entry->rellockmode);
	path->methods = methods;
	path->pins = survey.pins;
	return path;
}

static void
prepare(GckShortPath *path)
{
	MemoryContext caller = MemoryContextSwitchTo(path->plans->context);
	EState *estate;

	/* Only memory is left to free: the abort has released what the failed run held. */
	if (path->estate != NULL)
		MemoryContextDelete(path->estate->es_query_cxt);
	path->estate = NULL;

	estate = path->estate = CreateExecutorState();
	MemoryContextSwitchTo(estate->es_query_cxt);
	estate->es_plannedstmt = path->plan;
	estate->es_range_table = path->plan->rtable;
	estate->es_range_table_size = list_length(path->plan->rtable);
#if PG_VERSION_NUM >= 160000
	estate->es_rteperminfos = path->plan->permInfos;
#endif
	path->run_context =
		AllocSetContextCreate(estate->es_query_cxt, "gatecheck short path", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSetIdentifier(path->run_context, path->source);
	path->state = path->methods->prepare(path->plan, path->table, estate);
	MemoryContextSwitchTo(caller);
}

static bool
run_prepared(GckShortPath *path, ParamListInfo params, GckOutput *output)
{
	EState *estate = path->estate;
	ListCell *cell;
	bool done;

	estate->es_snapshot = GetActiveSnapshot();
	foreach(cell, estate->es_exprcontexts)
		((ExprContext *) lfirst(cell))->ecxt_param_list_info = params;

	MemoryContextSwitchTo(path->run_context);
	done = path->methods->run(path->state, output);
	MemoryContextSwitchTo(output->context);

	ResetPerTupleExprContext(estate);
	MemoryContextReset(path->run_context);
	return done;
}

static bool
is_available(const GckShortPath *path)
{
	if (!gck_short_paths || path->running || path->plans->invalidated)
		return false;

	/* The executor knows how to refuse these. */
	return path->plan->commandType == CMD_SELECT || !(XactReadOnly || IsInParallelMode());
}

bool
gck_short_run(GckShortPath *path, ParamListInfo params, GckOutput *output)
{
	bool done;

	if (!is_available(path))
		return false;

	CHECK_FOR_INTERRUPTS();
	gck_run_as_impose(path->plans->environment, path->pins);

	/* An extension that audits or vetoes access is asked each time. */
	if (path->state == NULL || ExecutorCheckPerms_hook != NULL)
		(void) ExecCheckPermissions(path->plan->rtable, path->plan->permInfos, true);
	if (path->state == NULL)
		prepare(path);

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
