/*
 * move.c
 *		Following a row that an UPDATE moves to another partition.
 *
 * The server fires BEFORE UPDATE for such a row, and from then on treats it as a DELETE and an
 * INSERT.  So the old row is noted, and compared with the new one once that has been stored.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"

#include "trigger/attach.h"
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

static Move *
move_of(const TriggerData *trigger)
{
	Move *move = gck_row_state_find(GCK_ROW_STATE_MOVE);

	if (move == NULL || move->origin != trigger->tg_relation ||
		!ItemPointerEquals(&move->before->t_self, &trigger->tg_trigtuple->t_self))
		return NULL;
	return move;
}

bool
gck_move_is_leaving(const TriggerData *trigger)
{
	return move_of(trigger) != NULL;
}

Relation
gck_move_origin(void)
{
	const Move *move = gck_row_state_find(GCK_ROW_STATE_MOVE);

	return move && move->left ? move->origin : NULL;
}

static bool
keeps_column(const Move *move, HeapTupleHeader after, const char *name)
{
	TupleDesc columns = RelationGetDescr(move->origin);
	AttrNumber attnum = get_attnum(RelationGetRelid(move->origin), name);
	NullableDatum old_value;
	NullableDatum new_value;

	old_value.value = heap_getattr(move->before, attnum, columns, &old_value.isnull);
	new_value.value = GetAttributeByName(after, name, &new_value.isnull);
	return gck_guard_same_value(old_value, new_value, TupleDescAttr(columns, attnum - 1)->attbyval,
								TupleDescAttr(columns, attnum - 1)->attlen);
}

/* "after" is NULL for a row that goes where it cannot be followed, so that anything may change. */
static void
check_move(const Move *move, HeapTupleHeader after)
{
	ListCell *cell;

	foreach(cell, gck_triggers_of(move->origin))
	{
		const GckTrigger *trigger = lfirst(cell);

		if (!trigger->fires || gck_guard_in_effect_of_any(trigger->arguments))
			continue;
		if (trigger->kind == GCK_TRIGGER_COLUMN &&
			(after == NULL || !keeps_column(move, after, trigger->column)))
			gck_refuse_write(move->origin, after ? trigger->column : NULL, trigger->arguments);
		if (trigger->kind == GCK_TRIGGER_KEEP_UPDATE && after != NULL)
			gck_attach_check_move(move->origin, move->before, after);
	}
}

static bool
all_partitions_are_followed(Relation partition)
{
	Oid root = llast_oid(get_partition_ancestors(RelationGetRelid(partition)));

	return gck_trigger_find(gck_triggers_of_relid(root), GCK_TRIGGER_MOVED, NULL) != NULL;
}

PG_FUNCTION_INFO_V1(gatecheck_follow_row);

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
		check_move(move, PG_GETARG_HEAPTUPLEHEADER(0));
	}
	PG_RETURN_BOOL(false);
}
