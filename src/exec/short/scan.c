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
#include "common/hashfn.h"
#include "executor/executor.h"
#include "executor/nodeIndexscan.h"
#include "miscadmin.h"
#include "utils/datum.h"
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
	bool unique; /* see gck_scan_is_unique() */

	ScanKey keys;
	int key_count;
	IndexRuntimeKeyInfo *computed_keys;
	int computed_key_count;
	int16 *key_lengths; /* of each key that goes into the hash, 0 if passed by value */
	uint32 hash;		/* of the keys, once they are computed */

	ExprState *index_condition;
	ExprState *filter;
	ExprContext *context;
	TupleTableSlot *row;
	TupleTableSlot *extra_row;

	bool computed;		   /* the keys are this statement's */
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

/* Does the key's value go into the hash that rows are remembered by? */
static bool
is_hashed(const ScanKeyData *key)
{
	return key->sk_flags == 0 && key->sk_strategy == BTEqualStrategyNumber;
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
	scan->unique = gck_scan_is_unique(plan);
	scan->context = context;
	scan->row = gck_scan_make_slot(table->relation);
	scan->extra_row = MakeSingleTupleTableSlot(scan->row->tts_tupleDescriptor, scan->row->tts_ops);
	scan->filter = ExecInitQual(plan->scan.plan.qual, NULL);
	scan->index_condition = ExecInitQual(plan->indexqualorig, NULL);
	ExecIndexBuildScanKeys(NULL, index, plan->indexqual, false, &scan->keys, &scan->key_count,
						   &scan->computed_keys, &scan->computed_key_count, NULL, NULL);
	index_close(index, NoLock);

	scan->key_lengths = palloc0(sizeof(int16) * scan->key_count);
	for (int i = 0; i < scan->key_count; i++)
	{
		if (is_hashed(&scan->keys[i]) && !get_typbyval(scan->keys[i].sk_subtype))
			scan->key_lengths[i] = get_typlen(scan->keys[i].sk_subtype);
	}
	return scan;
}

/* Computes the keys and their hash, once for each statement. */
static void
compute_keys(GckScan *scan)
{
	ExprContext key_context;

	if (scan->computed)
		return;

	/* Keys must outlast rows, so they are computed in the run's memory. */
	key_context = *scan->context;
	key_context.ecxt_per_tuple_memory = CurrentMemoryContext;
	ExecIndexEvalRuntimeKeys(&key_context, scan->computed_keys, scan->computed_key_count);
	scan->computed = true;
	scan->hash = 0;
	for (int i = 0; i < scan->key_count; i++)
	{
		if (likely(is_hashed(&scan->keys[i])))
			scan->hash = hash_combine(scan->hash, datum_image_hash(scan->keys[i].sk_argument,
																   scan->key_lengths[i] == 0,
																   scan->key_lengths[i]));
	}
}

/* Opens the index, and starts the access method's scan. */
static void
begin_scan(GckScan *scan)
{
	Relation index = index_open(scan->plan->indexid, scan->mode);

	compute_keys(scan);

	/* The access method copies the keys, so what their functions cache is lost with the scan. */
	for (int i = 0; i < scan->key_count; i++)
		scan->keys[i].sk_func.fn_mcxt = CurrentMemoryContext;

	scan->running = gck_index_begin(scan->table->relation, index, GetActiveSnapshot(), scan->keys,
									scan->key_count);
}

/* Notes that the row which the scan's keys lead to is now here. */
void
gck_scan_remember_row(const GckScan *scan, const TupleTableSlot *row)
{
	Assert(scan->computed);
	gck_plans_remember_row(scan->table, scan->hash, &row->tts_tid);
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

	if (likely(scan->running == NULL))
		begin_scan(scan);

	while (index_getnext_slot(scan->running, direction, row))
	{
		CHECK_FOR_INTERRUPTS();
		if (likely(row_qualifies(scan, row, scan->running->xs_recheck)))
		{
			gck_scan_remember_row(scan, row);
			return true;
		}
	}
	return false;
}

/*
 * Can the scan find only one row?  Above READ COMMITTED an old snapshot can see a unique key twice,
 * and the index's predicate locks count.
 */
static bool
finds_one_row(const GckScan *scan)
{
	return likely(scan->unique) && likely(!IsolationUsesXactSnapshot());
}

/*
 * Returns the next row that passes the filter, or NULL.  The first call starts the scan in the
 * current memory context, which must last until gck_scan_end().
 */
TupleTableSlot *
gck_scan_next(GckScan *scan)
{
	if (scan->running != NULL && finds_one_row(scan))
		return NULL;
	return fetch_next(scan, scan->row) ? scan->row : NULL;
}

/*
 * Tries the place where a row with these keys was last found.
 *
 * A visible row that passes the conditions is the one that a unique index leads to; in the plan of
 * a write, they include a partial index's predicate.
 */
static bool
fetch_known_row(GckScan *scan)
{
	ItemPointer row;

	compute_keys(scan);
	row = gck_plans_recall_row(scan->table, scan->hash);
	return row != NULL && finds_one_row(scan) &&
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
	if (fetch_known_row(scan))
		return scan->row;
	if (!fetch_next(scan, scan->row))
		return NULL;
	*several = !finds_one_row(scan) && fetch_next(scan, scan->extra_row);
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
	scan->computed = false;
}
