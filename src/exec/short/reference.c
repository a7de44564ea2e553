/*
 * reference.c
 *		Checking a new row's foreign keys without a query.
 *
 * The server's trigger starts the executor to find the referenced row and lock it FOR KEY SHARE,
 * though an admission has usually just found that row.  Here the same row is found and locked by a
 * scan of ours.  This only ever says yes: a missing row, a null, or a row that someone is changing
 * is left to the trigger, and so are all errors.
 *
 * Once the row is locked only this transaction can take it away, and the triggers of the referenced
 * table watch for that.  So the answer also stands for a check that would have been deferred.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "exec/short/reference.h"

/* Makes the condition that an operator holds between two columns. */
static Expr *
compare_columns(Oid equality, Var *left, Var *right)
{
	Expr *condition = make_opclause(equality, BOOLOID, false, (Expr *) left, (Expr *) right,
									InvalidOid, left->varcollid);

	set_opfuncid((OpExpr *) condition);
	return condition;
}

/* Adds a key's column to the plan.  Returns false unless it is a plain, built-in comparison. */
static bool
add_column(IndexScan *plan, Relation index, int position, Form_pg_attribute referenced,
		   Form_pg_attribute own, Oid equality)
{
	Var *value = makeVar(OUTER_VAR, own->attnum, own->atttypid, -1, own->attcollation, 0);
	Var *in_table =
		makeVar(1, referenced->attnum, referenced->atttypid, -1, referenced->attcollation, 0);
	Var *in_index = makeVar(INDEX_VAR, (AttrNumber) (position + 1), referenced->atttypid, -1,
							referenced->attcollation, 0);
	Oid left;
	Oid right;

	op_input_types(equality, &left, &right);
	plan->indexqual = lappend(plan->indexqual, compare_columns(equality, in_index, value));
	plan->indexqualorig = lappend(plan->indexqualorig, compare_columns(equality, in_table, value));
	return equality < FirstGenbkiObjectId && op_volatile(equality) == PROVOLATILE_IMMUTABLE &&
		   index->rd_indcollation[position] == referenced->attcollation &&
		   IsBinaryCoercible(referenced->atttypid, left) && IsBinaryCoercible(own->atttypid, right);
}

/* Plans the look-up for one foreign key, in the current context.  NULL if it is not that simple. */
static IndexScan *
plan_lookup(Relation table, Relation referenced, Oid constraint)
{
	HeapTuple tuple = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(constraint));
	IndexScan *plan = makeNode(IndexScan);
	AttrNumber own[INDEX_MAX_KEYS];
	AttrNumber theirs[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	Relation index;
	bool simple;
	int count;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for constraint %u", constraint);
	DeconstructFkConstraintRow(tuple, &count, own, theirs, operators, NULL, NULL, NULL, NULL);
	plan->indexid = ((Form_pg_constraint) GETSTRUCT(tuple))->conindid;
	plan->indexorderdir = ForwardScanDirection;
	index = index_open(plan->indexid, AccessShareLock);
	simple = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
			 !index->rd_index->indcheckxmin;
	for (int i = 0; simple && i < count; i++)
		simple =
			index->rd_index->indkey.values[i] == theirs[i] &&
			add_column(plan, index, i, TupleDescAttr(RelationGetDescr(referenced), theirs[i] - 1),
					   TupleDescAttr(RelationGetDescr(table), own[i] - 1), operators[i]);
	index_close(index, NoLock);
	return simple && gck_scan_is_unique(plan) ? plan : NULL;
}

/* Lists the foreign keys that can be checked here, and adds the tables they refer to to the set. */
List *
gck_references_find(GckPlans *plans, Relation table)
{
	/* A copy, because any catalog access may rebuild the original. */
	const TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);
	MemoryContext caller = MemoryContextSwitchTo(plans->context);
	List *references = NIL;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];
		GckReference *reference;
		Relation referenced;
		IndexScan *plan = NULL;

		if (trigger->tgfoid != F_RI_FKEY_CHECK_INS ||
			trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN ||
			SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA)
			continue;
		referenced = table_open(trigger->tgconstrrelid, RowShareLock);
		if (referenced->rd_tableam == GetHeapamTableAmRoutine())
			plan = plan_lookup(table, referenced, trigger->tgconstraint);
		table_close(referenced, NoLock);
		if (plan == NULL)
			continue;
		reference = palloc(sizeof(GckReference));
		*reference = (GckReference){
			i, gck_plans_use_relation(plans, trigger->tgconstrrelid, RowShareLock), plan};
		references = lappend(references, reference);
	}
	MemoryContextSwitchTo(caller);
	return references;
}

/*
 * Is the row that this one refers to there?  If so, it is now locked as the trigger would lock it.
 */
bool
gck_reference_holds(const GckReference *reference, EState *estate, TupleTableSlot *row)
{
	TupleTableSlot *found;
	TM_FailureData failure;
	bool several;
	bool holds = false;

	Assert(reference->scan != NULL);
	GetPerTupleExprContext(estate)->ecxt_outertuple = row;
	found = gck_scan_only_row(reference->scan, &several);
	if (found != NULL && !several)
	{
		ItemPointerData tid = found->tts_tid;

		holds = table_tuple_lock(reference->table->relation, &tid, estate->es_snapshot, found,
								 estate->es_output_cid, LockTupleKeyShare, LockWaitSkip,
								 TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS, &failure) == TM_Ok;
	}
	gck_scan_end(reference->scan);
	return holds;
}
