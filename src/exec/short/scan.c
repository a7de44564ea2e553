/*
 * scan.c
 *		An index scan whose state is kept between statements.
 *
 * Keys, filter and slots are kept.  The index is opened, and the access method's scan begun, for
 * each statement, so visibility and predicate locks are the server's own doing.  The table must
 * be a heap.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_opfamily.h"
#include "executor/executor.h"
#include "executor/nodeIndexscan.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "exec/index.h"
#include "exec/short/scan.h"

struct GckScan
{
	const IndexScan *plan;
	GckSetRelation *table;
	LOCKMODE mode;

	ScanKey keys;
	int key_count;
	IndexRuntimeKeyInfo *computed_keys;
	int computed_key_count;

	ExprState *index_condition;
	ExprState *filter;
	ExprContext *context;
	TupleTableSlot *row;
	TupleTableSlot *extra_row;

	IndexScanDesc running; /* NULL between statements */
};

/*
 * Does the condition allow only one value in this column of the index?  Equality across types may
 * match several, as a time zone's repeated hour does.
 */
static bool
fixes_column(Relation index, const Node *condition, int column)
{
	const OpExpr *comparison = (const OpExpr *) condition;
	Oid family = index->rd_opfamily[column];
	const Var *key;
	Oid left;
	Oid right;

	if (!IsA(condition, OpExpr))
		return false;
	key = linitial(comparison->args);
	if (!IsA(key, Var) || key->varattno != column + 1 ||
		get_op_opfamily_strategy(comparison->opno, family) != BTEqualStrategyNumber)
		return false;
	op_input_types(comparison->opno, &left, &right);
	return left == right || family == INTEGER_BTREE_FAM_OID;
}

/* Do the plan's index conditions fix every column of an immediate unique index? */
bool
gck_scan_is_unique(const IndexScan *plan)
{
	Relation index = index_open(plan->indexid, AccessShareLock);
	bool unique = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisunique &&
				  index->rd_index->indimmediate;

	for (int column = 0; unique && column < IndexRelationGetNumberOfKeyAttributes(index); column++)
	{
		ListCell *cell;

		unique = false;
		foreach(cell, plan->indexqual)
			unique |= fixes_column(index, lfirst(cell), column);
	}
	index_close(index, AccessShareLock);
	return unique;
}

/* Makes a slot for a table's rows that holds no reference to the relation cache. */
TupleTableSlot *
gck_scan_make_slot(Relation table)
{
	return MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(table)),
									table_slot_callbacks(table));
}

/* Allocates in the current context.  The filter is evaluated in "context". */
GckScan *
gck_scan_create(const IndexScan *plan, GckSetRelation *table, LOCKMODE mode, ExprContext *context)
{
	GckScan *scan = palloc0(sizeof(GckScan));
	Relation index = index_open(plan->indexid, mode);

	scan->plan = plan;
	scan->table = table;
	scan->mode = mode;
	scan->context = context;
	scan->row = gck_scan_make_slot(table->relation);
	scan->extra_row = MakeSingleTupleTableSlot(scan->row->tts_tupleDescriptor, scan->row->tts_ops);
	scan->filter = ExecInitQual(plan->scan.plan.qual, NULL);
	scan->index_condition = ExecInitQual(plan->indexqualorig, NULL);
	ExecIndexBuildScanKeys(NULL, index, plan->indexqual, false, &scan->keys, &scan->key_count,
						   &scan->computed_keys, &scan->computed_key_count, NULL, NULL);
	index_close(index, NoLock);
	return scan;
}

/* Opens the index, computes the keys and starts the access method's scan. */
static void
begin_scan(GckScan *scan)
{
	Relation index = index_open(scan->plan->indexid, scan->mode);
	ExprContext key_context = *scan->context;

	/* Keys must outlast rows, so they are computed in the run's memory. */
	key_context.ecxt_per_tuple_memory = CurrentMemoryContext;
	ExecIndexEvalRuntimeKeys(&key_context, scan->computed_keys, scan->computed_key_count);

	/* The access method copies the keys, so what their functions cache is lost with the scan. */
	for (int i = 0; i < scan->key_count; i++)
		scan->keys[i].sk_func.fn_mcxt = CurrentMemoryContext;

	scan->running = gck_index_begin(scan->table->relation, index, GetActiveSnapshot(), scan->keys,
									scan->key_count);
}

/* Does the row pass the filter and, if asked, the index's conditions? */
static bool
row_qualifies(GckScan *scan, TupleTableSlot *row, bool check_index_condition)
{
	ResetExprContext(scan->context);
	scan->context->ecxt_scantuple = row;
	return (!check_index_condition || ExecQual(scan->index_condition, scan->context)) &&
		   ExecQual(scan->filter, scan->context);
}

/* Stores the scan's next qualifying row in the slot.  Returns false at the end. */
static bool
fetch_next(GckScan *scan, TupleTableSlot *row)
{
	ScanDirection direction = ScanDirectionIsBackward(scan->plan->indexorderdir)
								  ? BackwardScanDirection
								  : ForwardScanDirection;

	if (scan->running == NULL)
		begin_scan(scan);

	while (index_getnext_slot(scan->running, direction, row))
	{
		CHECK_FOR_INTERRUPTS();
		if (row_qualifies(scan, row, scan->running->xs_recheck))
		{
			gck_plans_remember_row(scan->table, &row->tts_tid);
			return true;
		}
	}
	return false;
}

/*
 * Returns the next row that passes the filter, or NULL.  The first call starts the scan in the
 * current memory context, which must last until gck_scan_end().
 */
TupleTableSlot *
gck_scan_next(GckScan *scan)
{
	return fetch_next(scan, scan->row) ? scan->row : NULL;
}

/*
 * A visible row that passes the conditions is the one that a unique index leads to; in the plan of
 * a write, they include a partial index's predicate.  Not so above READ COMMITTED, where an old
 * snapshot can see a key twice, and where the index's predicate locks count.
 */
static bool
fetch_last_row(GckScan *scan)
{
	ItemPointer row = gck_plans_last_row(scan->table);

	return row != NULL && !IsolationUsesXactSnapshot() &&
		   table_tuple_fetch_row_version(scan->table->relation, row, GetActiveSnapshot(),
										 scan->row) &&
		   row_qualifies(scan, scan->row, true);
}

/* Runs the whole of a unique scan.  Returns its row or NULL, unless it sets *several. */
TupleTableSlot *
gck_scan_only_row(GckScan *scan, bool *several)
{
	Assert(scan->running == NULL);
	*several = false;
	if (fetch_last_row(scan))
		return scan->row;
	if (!fetch_next(scan, scan->row))
		return NULL;
	*several = fetch_next(scan, scan->extra_row);
	return scan->row;
}

/* Ends the scan, if it has begun, and releases its buffers. */
void
gck_scan_end(GckScan *scan)
{
	ExecClearTuple(scan->row);
	ExecClearTuple(scan->extra_row);
	if (scan->running != NULL)
		gck_index_end(scan->running);
	scan->running = NULL;
}
