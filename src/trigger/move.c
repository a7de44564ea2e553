/*
 * move.c
 *		Following a row that an UPDATE moves to another partition.
 *
 * The server fires BEFORE UPDATE for such a row, and from then on treats it as a DELETE and an
 * INSERT.  So the old row is kept, and compared with the new one once that has been stored.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tupconvert.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/inheritance.h"
#include "trigger/attach.h"
#include "trigger/bypass.h"
#include "trigger/guard.h"
#include "trigger/install.h"
#include "trigger/move.h"
#include "trigger/refusal.h"
#include "trigger/row_state.h"

typedef struct Move
{
	Relation origin;
	HeapTuple before;
	bool left; /* otherwise it may be an UPDATE like any other */
} Move;

/* The state that the BEFORE UPDATE trigger left for this trigger's row; NULL if it left none. */
static Move *
move_of(const TriggerData *trigger)
{
	Move *move = gck_row_state_find(GCK_ROW_STATE_MOVE);

	if (move == NULL || move->origin != trigger->tg_relation ||
		!ItemPointerEquals(&move->before->t_self, &trigger->tg_trigtuple->t_self))
		return NULL;
	return move;
}

/* In a BEFORE DELETE trigger: is the row only leaving for another partition? */
bool
gck_move_is_leaving(const TriggerData *trigger)
{
	return move_of(trigger) != NULL;
}

/* In a BEFORE INSERT trigger: the partition that the row has left, or NULL if it is a new one. */
Relation
gck_move_origin(void)
{
	const Move *move = gck_row_state_find(GCK_ROW_STATE_MOVE);

	return move && move->left ? move->origin : NULL;
}

/* A column's value in a row.  A generated one is computed, since a virtual one is not stored. */
static NullableDatum
column_value(Relation table, HeapTuple tuple, AttrNumber attnum)
{
	TupleDesc columns = RelationGetDescr(table);
	NullableDatum value;
	ExprContext *context;

	if (!TupleDescAttr(columns, attnum - 1)->attgenerated)
	{
		value.value = heap_getattr(tuple, attnum, columns, &value.isnull);
		return value;
	}
	context = CreateStandaloneExprContext();
	context->ecxt_scantuple = ExecStoreHeapTuple(
		tuple, MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(columns), &TTSOpsHeapTuple),
		false);
	value.value = ExecEvalExpr(
		ExecInitExpr(expression_planner((Expr *) build_column_default(table, attnum)), NULL),
		context, &value.isnull);
	return value;
}

/* A row of another partition, with its columns in this one's order. */
static HeapTuple
convert_row(HeapTupleHeader row, Relation table)
{
	TupleDesc columns =
		lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
	TupleConversionMap *map = convert_tuples_by_name(columns, RelationGetDescr(table));

	return map ? execute_attr_map_tuple(&tuple, map) : heap_copytuple(&tuple);
}

/* Has the column the same value in the row that arrived as in the one that left? */
static bool
keeps_column(const Move *move, HeapTuple after, const char *name)
{
	AttrNumber attnum = get_attnum(RelationGetRelid(move->origin), name);
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(move->origin), attnum - 1);

	Assert(attnum > 0);
	return gck_guard_equal_values(column_value(move->origin, move->before, attnum),
								  column_value(move->origin, after, attnum), column->atttypid,
								  column->attcollation);
}

/*
 * Raises if a moved row changed what it may not.  "after" is NULL for a row that goes where it
 * cannot be followed, so that anything may change.
 */
static void
check_move(const Move *move, HeapTuple after)
{
	ListCell *cell;

	Assert(move->left);
	foreach(cell, gck_triggers_of(move->origin))
	{
		const GckTrigger *trigger = lfirst(cell);

		if (!trigger->fires || !gck_guard_binds(trigger->roles) ||
			gck_guard_in_effect_of_any(trigger->arguments))
			continue;
		if (trigger->kind == GCK_TRIGGER_COLUMN &&
			(after == NULL || !keeps_column(move, after, trigger->column)) &&
			!gck_bypass_passes(move->origin, trigger->arguments))
			gck_refuse_write(move->origin, after ? trigger->column : NULL, trigger->arguments);
		if (trigger->kind == GCK_TRIGGER_KEEP_UPDATE && after != NULL && trigger->arguments != NIL)
			gck_attach_check_move(move->origin, linitial(trigger->arguments), move->before, after);
	}
}

/* Will we see the row arrive, whichever partition it goes to? */
static bool
all_partitions_are_followed(Relation partition)
{
	Oid root = gck_inheritance_root(RelationGetRelid(partition));

	return gck_trigger_find(gck_triggers_of_relid(root), GCK_TRIGGER_MOVED, NULL) != NULL;
}

PG_FUNCTION_INFO_V1(gatecheck_follow_row);

/* Keeps the old row before an UPDATE, and marks it as having left if a DELETE follows. */
Datum
gatecheck_follow_row(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = gck_guard_trigger_data(fcinfo);
	Move *move;

	if (!TRIGGER_FIRED_FOR_ROW(trigger->tg_event) || !TRIGGER_FIRED_BEFORE(trigger->tg_event) ||
		!trigger->tg_relation->rd_rel->relispartition)
		return gck_guard_proceed(trigger);

	if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event))
	{
		move = gck_row_state_add(GCK_ROW_STATE_MOVE, sizeof(Move));
		move->origin = trigger->tg_relation;
		move->before = heap_copytuple(trigger->tg_trigtuple);
	}
	else if (TRIGGER_FIRED_BY_DELETE(trigger->tg_event) && (move = move_of(trigger)) != NULL)
	{
		move->left = true;
		if (!all_partitions_are_followed(move->origin))
			check_move(move, NULL);
	}
	return gck_guard_proceed(trigger);
}

PG_FUNCTION_INFO_V1(gatecheck_check_move);

/* The WHEN condition of an AFTER INSERT trigger, which therefore never has to fire. */
Datum
gatecheck_check_move(PG_FUNCTION_ARGS)
{
	const Move *move = gck_row_state_find(GCK_ROW_STATE_MOVE);

	if (move != NULL && move->left)
	{
		gck_row_state_remove(GCK_ROW_STATE_MOVE);
		check_move(move, convert_row(PG_GETARG_HEAPTUPLEHEADER(0), move->origin));
	}
	PG_RETURN_BOOL(false);
}
