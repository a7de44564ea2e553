/*
 * modify.c
 *		The short path of an INSERT, UPDATE or DELETE of one row.
 *
 * Triggers, generated columns, constraints and indexes are handled by the executor's own routines,
 * in the executor's order.  A row that another transaction has changed is left to the executor,
 * which is found out before any trigger has fired.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "parser/parsetree.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "exec/short/reference.h"
#include "exec/short/short.h"

/* The arguments that these take after the ones that we have a use for. */
#if PG_VERSION_NUM >= 180000
#define BEFORE_UPDATE_REST NULL, NULL, false
#define BEFORE_DELETE_REST NULL, NULL, NULL, false
#elif PG_VERSION_NUM >= 160000
#define BEFORE_UPDATE_REST NULL, NULL
#define BEFORE_DELETE_REST NULL, NULL, NULL
#else
#define BEFORE_UPDATE_REST NULL
#define BEFORE_DELETE_REST NULL
#endif

/* Before 16, an update either needs new entries in all indexes or in none. */
#if PG_VERSION_NUM < 160000
typedef bool TU_UpdateIndexes;
#define TU_None false
#define TU_All true
#endif

/* 17 lets an access method clean up after a statement's inserts. */
#if PG_VERSION_NUM < 170000
#define index_insert_cleanup(index, info) ((void) 0)
#endif

/* A column of an INSERT whose value is a parameter as it stands. */
typedef struct CopiedColumn
{
	int column;
	int parameter;
} CopiedColumn;

typedef struct ShortModify
{
	CmdType command;
	GckSetRelation *table;
	EState *estate;
	ResultRelInfo *target;
	Oid *indexes;		 /* parallel to the target's arrays */
	bool before_trigger; /* is there a BEFORE ROW trigger for the command? */
	List *required;		 /* the positions of the NOT NULL columns */
	EPQState no_recheck; /* for triggers, which never use it on a row that is locked already */

	GckScan *scan;			   /* NULL for INSERT */
	ProjectionInfo *new_row;   /* NULL for DELETE */
	ProjectionInfo *returning; /* may be NULL */
	CopiedColumn *copied;	   /* what new_row leaves out */
	int copied_count;
	List *references; /* of GckReference */
} ShortModify;

typedef enum Outcome
{
	ROW_WRITTEN,
	ROW_SKIPPED,
	ROW_CONTENDED
} Outcome;

/* Is the command free of statement triggers and transition tables? */
static bool
has_only_row_triggers(const TriggerDesc *triggers, CmdType command)
{
	if (triggers == NULL)
		return true;
	if (command == CMD_INSERT)
		return !triggers->trig_insert_before_statement && !triggers->trig_insert_after_statement &&
			   !triggers->trig_insert_new_table;
	if (command == CMD_UPDATE)
		return !triggers->trig_update_before_statement && !triggers->trig_update_after_statement &&
			   !triggers->trig_update_old_table && !triggers->trig_update_new_table;
	return !triggers->trig_delete_before_statement && !triggers->trig_delete_after_statement &&
		   !triggers->trig_delete_old_table;
}

/* Does the command fire a BEFORE ROW trigger? */
static bool
has_before_row_trigger(const TriggerDesc *triggers, CmdType command)
{
	if (triggers == NULL)
		return false;
	if (command == CMD_INSERT)
		return triggers->trig_insert_before_row;
	return command == CMD_UPDATE ? triggers->trig_update_before_row
								 : triggers->trig_delete_before_row;
}

/* Does the plan write at most one row: a list of values, or one found by a unique index? */
static bool
accepts_source(const ModifyTable *node, Relation table, GckAnalysis *analysis)
{
	const Plan *source = outerPlan(node);

	if (node->operation == CMD_INSERT)
	{
		gck_analyze_node(analysis, source->targetlist);
		return IsA(source, Result) && outerPlan(source) == NULL && source->qual == NIL &&
			   ((const Result *) source)->resconstantqual == NULL &&
			   list_length(source->targetlist) == RelationGetNumberOfAttributes(table);
	}

	/* Handing over evaluates the new row once more, which must not show. */
	return gck_short_accepts_scan(source, analysis) && !analysis->draws_sequence &&
		   gck_scan_is_unique((const IndexScan *) source);
}

/* Is the plan a plain write of one row? */
static bool
modify_accepts(const PlannedStmt *plan, Relation table, GckAnalysis *analysis)
{
	const ModifyTable *node = (const ModifyTable *) plan->planTree;

	if (!gck_short_server_matches() || !IsA(node, ModifyTable) || node->operation == CMD_MERGE ||
		node->onConflictAction != ONCONFLICT_NONE || node->withCheckOptionLists != NIL ||
		rt_fetch(linitial_int(node->resultRelations), plan->rtable)->relid !=
			RelationGetRelid(table) ||
		!has_only_row_triggers(table->trigdesc, node->operation) ||
		!accepts_source(node, table, analysis))
		return false;

	gck_analyze_node(analysis, node->returningLists);
	gck_analyze_target(analysis, table, node->operation);
	return true;
}

/* Sets up the ResultRelInfo, so that it holds no reference to the relation cache. */
static void
prepare_target(ShortModify *modify, int range_index)
{
	Relation table = modify->table->relation;
	ResultRelInfo *target = makeNode(ResultRelInfo);

	modify->target = target;
	InitResultRelInfo(target, table, range_index, NULL, 0);
	if (modify->command != CMD_INSERT)
		CheckCmdReplicaIdentity(table, modify->command);

	/* Left to the executor, these would pin the relation cache's descriptor. */
	if (target->ri_TrigDesc != NULL)
	{
		target->ri_TrigOldSlot = gck_scan_make_slot(table);
		target->ri_TrigNewSlot = gck_scan_make_slot(table);
	}
	modify->before_trigger = has_before_row_trigger(target->ri_TrigDesc, modify->command);
	if (modify->command == CMD_DELETE)
		return;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		if (TupleDescAttr(RelationGetDescr(table), i)->attnotnull)
			modify->required = lappend_int(modify->required, i);
	}
#if PG_VERSION_NUM < 160000
	ExecInitStoredGenerated(target, modify->estate, modify->command);
#endif
	ExecOpenIndices(target, false);
	modify->indexes = palloc(target->ri_NumIndices * sizeof(Oid));
	for (int i = 0; i < target->ri_NumIndices; i++)
		modify->indexes[i] = RelationGetRelid(target->ri_IndexRelationDescs[i]);
	ExecCloseIndices(target);
}

/* Most of an INSERT's values are parameters, and copying one costs a tenth of evaluating it. */
static void
prepare_new_row(ShortModify *modify, List *targets, ExprContext *context)
{
	List *computed = NIL;
	ListCell *cell;

	modify->copied = palloc(list_length(targets) * sizeof(CopiedColumn));
	foreach(cell, targets)
	{
		TargetEntry *target = lfirst_node(TargetEntry, cell);

		if (IsA(target->expr, Param))
			modify->copied[modify->copied_count++] =
				(CopiedColumn){target->resno - 1, ((Param *) target->expr)->paramid - 1};
		else
			computed = lappend(computed, target);
	}
	modify->new_row = ExecBuildProjectionInfo(
		computed, context, gck_scan_make_slot(modify->table->relation), NULL, NULL);
}

/* Makes the state of an INSERT, UPDATE or DELETE. */
static void *
modify_prepare(const PlannedStmt *plan, GckSetRelation *table, List *references, EState *estate)
{
	const ModifyTable *node = (const ModifyTable *) plan->planTree;
	const Plan *source = outerPlan(node);
	ShortModify *modify = palloc0(sizeof(ShortModify));
	ExprContext *context = GetPerTupleExprContext(estate);
	ListCell *cell;

	modify->command = node->operation;
	modify->table = table;
	modify->estate = estate;
	prepare_target(modify, linitial_int(node->resultRelations));

	if (node->operation != CMD_INSERT)
		modify->scan =
			gck_scan_create((const IndexScan *) source, table, RowExclusiveLock, context);

	if (node->operation == CMD_INSERT)
		prepare_new_row(modify, source->targetlist, context);
	else if (node->operation == CMD_UPDATE)
		modify->new_row = ExecBuildUpdateProjection(
			source->targetlist, true, linitial(node->updateColnosLists),
			RelationGetDescr(table->relation), context, gck_scan_make_slot(table->relation), NULL);

	modify->references = references;
	foreach(cell, references)
	{
		GckReference *reference = lfirst(cell);

		reference->scan =
			gck_scan_create(reference->plan, reference->table, AccessShareLock, context);
	}

	if (node->returningLists != NIL)
		modify->returning = gck_short_projection(linitial(node->returningLists), context);
	return modify;
}

/* Evaluates a projection over a row of the table. */
static TupleTableSlot *
project_from(ProjectionInfo *projection, TupleTableSlot *row)
{
	projection->pi_exprContext->ecxt_scantuple = row;
	return ExecProject(projection);
}

/* Computes an INSERT's row. */
static TupleTableSlot *
row_to_insert(const ShortModify *modify)
{
	ParamListInfo params = modify->new_row->pi_exprContext->ecxt_param_list_info;
	TupleTableSlot *row = ExecProject(modify->new_row);

	for (int i = 0; i < modify->copied_count; i++)
	{
		CopiedColumn copied = modify->copied[i];

		Assert(copied.parameter < params->numParams);
		row->tts_values[copied.column] = params->params[copied.parameter].value;
		row->tts_isnull[copied.column] = params->params[copied.parameter].isnull;
	}
	return row;
}

/* Is one of the row's NOT NULL columns null? */
static bool
lacks_value(const ShortModify *modify, TupleTableSlot *row)
{
	bool lacks = false;
	ListCell *cell;

	slot_getallattrs(row);
	foreach(cell, modify->required)
		lacks |= row->tts_isnull[lfirst_int(cell)];
	return lacks;
}

/* Fills in generated columns, and has the executor check a partition's bounds and constraints. */
static void
complete_row(ShortModify *modify, TupleTableSlot *row)
{
	const TupleConstr *constraints = row->tts_tupleDescriptor->constr;
	bool bounded = modify->table->relation->rd_rel->relispartition;

	row->tts_tableOid = modify->table->relid;
	if (likely(constraints != NULL) && unlikely(constraints->has_generated_stored))
		ExecComputeStoredGenerated(modify->target, modify->estate, row, modify->command);
	if (unlikely(bounded) && modify->command == CMD_UPDATE)
		(void) ExecPartitionCheck(modify->target, row, modify->estate, true);
	if (likely(constraints != NULL) && (constraints->num_check > 0 || lacks_value(modify, row)))
		ExecConstraints(modify->target, row, modify->estate);
	if (unlikely(bounded) && modify->command == CMD_INSERT)
		(void) ExecPartitionCheck(modify->target, row, modify->estate, true);
}

/* Is it a partial index on "column IS NOT NULL", and that column null in this row? */
static bool
lacks_row(const IndexInfo *index, TupleTableSlot *row)
{
	const NullTest *test = index->ii_Predicate != NIL ? linitial(index->ii_Predicate) : NULL;

	return test != NULL && IsA(test, NullTest) && test->nulltesttype == IS_NOT_NULL &&
		   IsA(test->arg, Var) && ((Var *) test->arg)->varattno > 0 &&
		   slot_attisnull(row, ((Var *) test->arg)->varattno);
}

/* Adds a row to the indexes.  Returns the deferred constraints that must be checked again. */
static List *
insert_index_entries(ShortModify *modify, TupleTableSlot *row, TU_UpdateIndexes which)
{
	ResultRelInfo *target = modify->target;
	List *recheck;

	if (which == TU_None || target->ri_NumIndices == 0)
		return NIL;

	for (int i = 0; i < target->ri_NumIndices; i++)
	{
		/* The executor passes over an index that is not open. */
		target->ri_IndexRelationDescs[i] = lacks_row(target->ri_IndexRelationInfo[i], row)
											   ? NULL
											   : index_open(modify->indexes[i], RowExclusiveLock);

		/* What an access method caches is meant to last for one statement. */
		target->ri_IndexRelationInfo[i]->ii_AmCache = NULL;
		target->ri_IndexRelationInfo[i]->ii_Context = CurrentMemoryContext;
	}
	recheck = ExecInsertIndexTuples(target, row, modify->estate, modify->command == CMD_UPDATE,
									false, NULL, NIL
#if PG_VERSION_NUM >= 160000
									,
									which == TU_Summarizing
#endif
	);
	for (int i = 0; i < target->ri_NumIndices; i++)
	{
		if (target->ri_IndexRelationDescs[i] == NULL)
			continue;
		index_insert_cleanup(target->ri_IndexRelationDescs[i], target->ri_IndexRelationInfo[i]);
		index_close(target->ri_IndexRelationDescs[i], RowExclusiveLock);
	}
	return recheck;
}

/* Turns off, in our own copy, the trigger of each foreign key that this row is found to keep. */
static void
check_references(ShortModify *modify, TupleTableSlot *row)
{
	TriggerDesc *triggers = modify->target->ri_TrigDesc;
	ListCell *cell;

	foreach(cell, modify->references)
	{
		const GckReference *reference = lfirst(cell);
		Trigger *trigger = &triggers->triggers[reference->trigger];

		Assert(trigger->tgconstrrelid == reference->table->relid);
		trigger->tgenabled = gck_reference_holds(reference, modify->estate, row)
								 ? TRIGGER_DISABLED
								 : TRIGGER_FIRES_ON_ORIGIN;
	}
}

/* Inserts a row, as ExecInsert() does. */
static Outcome
insert_row(ShortModify *modify, TupleTableSlot *row)
{
	List *recheck;

	if (unlikely(modify->before_trigger))
	{
		ExecMaterializeSlot(row);
		if (!ExecBRInsertTriggers(modify->estate, modify->target, row))
			return ROW_SKIPPED;
	}
	complete_row(modify, row);
	table_tuple_insert(modify->table->relation, row, modify->estate->es_output_cid, 0, NULL);
	recheck = insert_index_entries(modify, row, TU_All);
	if (likely(modify->target->ri_TrigDesc == NULL))
		return ROW_WRITTEN;
	check_references(modify, row);
	ExecARInsertTriggers(modify->estate, modify->target, row, recheck, NULL);
	return ROW_WRITTEN;
}

/* Takes the lock that firing BEFORE triggers would, unless the row has changed meanwhile. */
static bool
lock_for_triggers(ShortModify *modify, ItemPointer tid)
{
	EState *estate = modify->estate;
	LockTupleMode mode = modify->command == CMD_UPDATE ? ExecUpdateLockMode(estate, modify->target)
													   : LockTupleExclusive;
	TM_FailureData failure;

	return table_tuple_lock(modify->table->relation, tid, estate->es_snapshot,
							modify->target->ri_TrigOldSlot, estate->es_output_cid, mode,
							LockWaitBlock, 0, &failure) == TM_Ok;
}

/* Decides what follows when the table has refused an update or a delete. */
static Outcome
not_written(const ShortModify *modify, TM_Result result)
{
	if (!modify->before_trigger)
		return ROW_CONTENDED;

	/* The row was locked before the triggers fired, so only they can have changed it. */
	if (result != TM_SelfModified)
		elog(ERROR, "unexpected status %d of a locked row", (int) result);
	ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("a BEFORE trigger changed the row that it was fired for"),
			errhint("Have the trigger change NEW, or make it an AFTER trigger."));
}

/* Updates a row, as ExecUpdate() does. */
static Outcome
update_row(ShortModify *modify, ItemPointer tid, TupleTableSlot *row)
{
	EState *estate = modify->estate;
	TM_FailureData failure;
	TM_Result result;
	LockTupleMode mode;
	TU_UpdateIndexes which;
	List *recheck;

	if (unlikely(modify->before_trigger))
	{
		ExecMaterializeSlot(row);
		if (!lock_for_triggers(modify, tid))
			return ROW_CONTENDED;
		if (!ExecBRUpdateTriggers(estate, &modify->no_recheck, modify->target, tid, NULL, row,
								  BEFORE_UPDATE_REST))
			return ROW_SKIPPED;
	}
	complete_row(modify, row);
	result =
		table_tuple_update(modify->table->relation, tid, row, estate->es_output_cid,
						   estate->es_snapshot, InvalidSnapshot, true, &failure, &mode, &which);
	if (unlikely(result != TM_Ok))
		return not_written(modify, result);

	gck_scan_remember_row(modify->scan, row);
	recheck = insert_index_entries(modify, row, which);
	if (unlikely(modify->target->ri_TrigDesc != NULL))
		ExecARUpdateTriggers(estate, modify->target, NULL, NULL, tid, NULL, row, recheck, NULL,
							 false);
	return ROW_WRITTEN;
}

/* Deletes a row, as ExecDelete() does. */
static Outcome
delete_row(ShortModify *modify, ItemPointer tid)
{
	EState *estate = modify->estate;
	Relation table = modify->table->relation;
	TM_FailureData failure;
	TM_Result result;

	if (unlikely(modify->before_trigger))
	{
		if (!lock_for_triggers(modify, tid))
			return ROW_CONTENDED;
		if (!ExecBRDeleteTriggers(estate, &modify->no_recheck, modify->target, tid, NULL,
								  BEFORE_DELETE_REST))
			return ROW_SKIPPED;
	}
	result = table_tuple_delete(table, tid, estate->es_output_cid, estate->es_snapshot,
								InvalidSnapshot, true, &failure, false);
	if (unlikely(result != TM_Ok))
		return not_written(modify, result);

	ExecARDeleteTriggers(estate, modify->target, tid, NULL, NULL, false);
	return ROW_WRITTEN;
}

/* Finds or computes the row, and writes it.  Sets *row to what RETURNING is to see. */
static Outcome
write_row(ShortModify *modify, TupleTableSlot **row)
{
	ItemPointerData tid;
	bool several;

	if (modify->command == CMD_INSERT)
	{
		*row = row_to_insert(modify);
		return insert_row(modify, *row);
	}

	*row = gck_scan_only_row(modify->scan, &several);
	if (*row == NULL)
		return ROW_SKIPPED;
	if (unlikely(several))
		return ROW_CONTENDED;

	tid = (*row)->tts_tid;
	if (modify->command == CMD_DELETE)
		return delete_row(modify, &tid);
	*row = project_from(modify->new_row, *row);
	return update_row(modify, &tid, *row);
}

/*
 * Opens the statement's queue of AFTER triggers.  A trigger may take the parent of its row's memory
 * context to end with the statement, so that is the run's until end_triggers().
 */
static void
begin_triggers(EState *estate, ResultRelInfo *target)
{
	MemoryContextSetParent(GetPerTupleMemoryContext(estate), CurrentMemoryContext);

	/* What a trigger's function caches is meant to last for one statement. */
	for (int i = 0; i < target->ri_TrigDesc->numtriggers; i++)
		target->ri_TrigFunctions[i].fn_oid = InvalidOid;
	AfterTriggerBeginQuery();
}

/* Fires the statement's AFTER triggers, or defers them. */
static void
end_triggers(EState *estate, ResultRelInfo *target)
{
	ExecClearTuple(target->ri_TrigOldSlot);
	ExecClearTuple(target->ri_TrigNewSlot);

	/* Without our state, which they would fill with open tables, they make one as at commit. */
	AfterTriggerEndQuery(NULL);
	MemoryContextSetParent(GetPerTupleMemoryContext(estate), estate->es_query_cxt);
}

/* Writes the row, and sends RETURNING's values to the output. */
static bool
modify_run(void *state, GckOutput *output)
{
	ShortModify *modify = state;
	ResultRelInfo *target = modify->target;
	TupleTableSlot *row;
	Outcome outcome;

	target->ri_RelationDesc = modify->table->relation;
	modify->estate->es_output_cid = GetCurrentCommandId(true);
	if (unlikely(target->ri_TrigDesc != NULL))
		begin_triggers(modify->estate, target);

	outcome = write_row(modify, &row);
	if (outcome == ROW_WRITTEN)
	{
		output->count = 1;
		if (unlikely(modify->returning != NULL))
			(void) gck_output_row(output, project_from(modify->returning, row));
	}

	if (row != NULL)
		ExecClearTuple(row);
	if (modify->scan != NULL)
		gck_scan_end(modify->scan);
	if (unlikely(target->ri_TrigDesc != NULL))
		end_triggers(modify->estate, target);
	return outcome != ROW_CONTENDED;
}

const GckShortMethods gck_short_modify = {modify_accepts, modify_prepare, modify_run};
