/*
 * attach.c
 *		The triggers of an attached table.
 *
 * A new row is locked for and judged in a BEFORE trigger, while reads cannot see it yet.  Nothing
 * is written or raised until it is known to have been stored, since ON CONFLICT or a later trigger
 * may still drop it.  That is known in the WHEN condition of an AFTER trigger, which the server
 * evaluates at once and only for stored rows; the trigger itself would not fire until the statement
 * had inserted them all.  So each row is judged on the effects of those before it.
 *
 * Anyone may call the condition's function.  It takes no argument, and acts only on the state of a
 * row that has been stored, once.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "admit/watch.h"
#include "base/arguments.h"
#include "base/inheritance.h"
#include "base/subtransaction.h"
#include "catalog/grant.h"
#include "catalog/privilege.h"
#include "trigger/attach.h"
#include "trigger/bypass.h"
#include "trigger/guard.h"
#include "trigger/insert_effect.h"
#include "trigger/move.h"
#include "trigger/refusal.h"
#include "trigger/row_state.h"
#include "json/builder.h"

typedef struct NewRow
{
	Relation table;
	TupleTableSlot *slot; /* the executor's, which it goes on to store */
	bool observe;

	GckAttachment *attachment;
	GckRequest request;
	ParamListInfo given;
	GckAdmission *admission; /* NULL for a row that needs no verdict */
	const GckInsertEffect *insert_effect;
	ParamListInfo checked; /* as given, with its NULLs filled in */
	uint64 judged_after;   /* how many admissions had written by then */
} NewRow;

/*
 * Unpacks a trigger call.  "operation" is for checks that must be cheap; only the stored attachment
 * gets a contract run.
 */
static TriggerData *
trigger_of(FunctionCallInfo fcinfo, const char **operation)
{
	TriggerData *trigger = gck_guard_trigger_data(fcinfo);

	*operation = trigger->tg_trigger->tgnargs > 0 ? trigger->tg_trigger->tgargs[0] : "";
	return trigger;
}

/* Does the table's owner bypass the attachment of this operation? */
static bool
is_bypassed(Relation table, const char *operation)
{
	return gck_bypass_passes(table, list_make1(unconstify(char *, operation)));
}

/* A tuple of this table, as parameters that are numbered as the attached table's columns. */
static ParamListInfo
row_of(const GckAttachment *attachment, Relation table, HeapTuple tuple)
{
	return gck_attachment_row(attachment, tuple, RelationGetDescr(table), attachment->map);
}

/* A copy of a row that can be filled in.  The values themselves are not copied. */
static ParamListInfo
copy_row(ParamListInfo row)
{
	ParamListInfo copy = makeParamList(row->numParams);

	memcpy(copy->params, row->params, sizeof(ParamExternData) * row->numParams);
	return copy;
}

/*
 * Fills in and checks the row, after the rules.  One that has failed already is filled in too, lest
 * NOT NULL refuse it where ON CONFLICT would have dropped it; but not for someone who may not know
 * what the values are.
 */
static void
check_row(GckAdmission *admission)
{
	NewRow *row = gck_admission_request(admission)->row;
	const GckInsertEffect *insert_effect;
	ParamListInfo checked;

	if (gck_admission_reached(admission) <= GCK_GATE_AUTHORIZATION)
		return;
	insert_effect = gck_insert_effect_get(row->attachment, gck_admission_contract(admission));
	checked = copy_row(row->given);
	gck_insert_effect_fill(insert_effect, admission, checked);
	if (gck_admission_request(admission) == &row->request)
	{
		row->insert_effect = insert_effect;
		row->checked = checked;
	}
}

/*
 * Makes the request for a new row.  Inserting into an attached table needs no grant.  If the role
 * has one, its pinned context applies, and if the role's grant was revoked, it may not insert.
 */
static void
prepare_request(NewRow *row)
{
	GckRequest *request = &row->request;

	row->attachment = gck_attachment_get(row->table);
	if (row->attachment->source.observe != row->observe || !row->attachment->settles)
		gck_refuse_unchecked(row->table,
							 psprintf("the triggers of attached table \"%s\" have been altered",
									  RelationGetRelationName(row->table)),
							 "Enable them all, or call gate_attach again.");

	/* A copy, since a later trigger may free the executor's. */
	row->given = row_of(row->attachment, row->table,
						heap_copytuple(ExecFetchSlotHeapTuple(row->slot, false, NULL)));
	*request = (GckRequest){.operation = row->attachment->operation,
							.unqueued = true,
							.row = row,
							.row_table = row->table,
							.row_slot = row->slot,
							.check_row = check_row};
	gck_proposal_make(row->attachment, row->given, request);
	gck_check_object("context", request->context);
	if (row->attachment->needs_grant)
		request->context =
			gck_privilege_pin(request->operation, GCK_PRIVILEGE_ADMIT, request->context);
}

/* The new tuple, with the values that the contract's INSERT would write in place of its NULLs. */
static HeapTuple
filled_tuple(const NewRow *row, HeapTuple tuple)
{
	int *attnums = palloc(sizeof(int) * row->given->numParams);
	Datum *values = palloc(sizeof(Datum) * row->given->numParams);
	bool *nulls = palloc0(sizeof(bool) * row->given->numParams);
	int count = 0;

	for (int i = 0; row->checked && i < row->given->numParams; i++)
	{
		if (!row->given->params[i].isnull || row->checked->params[i].isnull)
			continue;
		attnums[count] = row->attachment->map->attnums[i];
		values[count++] = row->checked->params[i].value;
	}
	return count == 0 ? tuple
					  : heap_modify_tuple_by_cols(tuple, RelationGetDescr(row->table), count,
												  attnums, values, nulls);
}

/*
 * Makes the request at each new start.  If the versions change while it waits for a lock, so may
 * the columns that count.
 */
static List *
list_request(void *arg)
{
	NewRow *row = arg;

	row->checked = NULL;
	prepare_request(row);
	return list_make1(&row->request);
}

/* Would NOT NULL refuse the row for a column that its failed verdict has left unfilled? */
static bool
lacks_required_value(const NewRow *row, HeapTuple tuple)
{
	TupleDesc columns = RelationGetDescr(row->table);

	for (int i = -1; (i = bms_next_member(row->attachment->checked, i)) >= 0;)
	{
		AttrNumber attnum = row->attachment->map->attnums[i - 1];

		Assert(attnum > 0);
		if (TupleDescAttr(columns, attnum - 1)->attnotnull &&
			!TupleDescAttr(columns, attnum - 1)->attgenerated &&
			heap_attisnull(tuple, attnum, columns))
			return true;
	}
	return false;
}

/* Locks for a new row and judges it.  Returns it with its NULLs filled in. */
static HeapTuple
judge(NewRow *row, HeapTuple tuple)
{
	GckBatch batch = {GCK_MODE_JUDGE, .list_requests = list_request, .arg = row};

	row->admission = linitial(gck_pipeline_run(&batch));
	row->judged_after = gck_effects_started();

	/* The executor makes a row's memory context within its statement's. */
	if (!gck_admission_failed(row->admission))
		gck_watch_insertion(row->admission, MemoryContextGetParent(CurrentMemoryContext));
	tuple = filled_tuple(row, tuple);
	if (gck_admission_failed(row->admission) && lacks_required_value(row, tuple))
		gck_refuse_row(row->table, row->admission, false);
	return tuple;
}

/* Judges an observed row in a subtransaction, which is then rolled back. */
static bool
assess(void *arg)
{
	NewRow *row = arg;

	prepare_request(row);
	row->admission = gck_row_observe(&row->request);
	return false;
}

/*
 * Judges a row without stopping it.  Whatever goes wrong, short of a cancellation, is the verdict
 * and does not stop the write.
 */
static void
observe(NewRow *row)
{
	ErrorData *error = gck_subtransaction(assess, row);
	const GckAttachmentSource *source;
	const GckOperation *operation;

	if (error == NULL)
		return;
	source = gck_attachment_read(RelationGetRelid(row->table));
	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED || (source && !source->observe))
		ReThrowError(error);
	operation = source ? gck_operation_find(source->operation) : NULL;
	if (operation == NULL || operation->versions == NIL)
	{
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not observe a new row of table \"%s\": %s",
					   RelationGetRelationName(row->table), error->message),
				errhint("Call gate_attach or gate_detach on it."));
		return;
	}
	row->request.operation = operation;
	row->request.forced = gck_version_get(operation, NULL);
	row->request.context = gck_json_empty_object();
	row->admission = gck_observe_failure(&row->request, error);
}

/* A row that only moves within the attached table had its verdict when it was new. */
static bool
has_moved_within(Relation table)
{
	Relation origin = gck_move_origin();

	return origin != NULL && gck_inheritance_is_within(RelationGetRelid(origin),
													   gck_attachment_get(table)->source.relid);
}

/*
 * Raises if this row is inserted by the effects of a row of the same table, which has not taken the
 * place of any INSERT.  It would be that row a second time.
 */
static void
refuse_second_row(Relation table)
{
	const GckAdmission *running = gck_effects_current();
	const NewRow *first = running ? gck_admission_request(running)->row : NULL;

	if (first != NULL && !gck_insert_effect_exists(first->insert_effect) &&
		gck_inheritance_is_within(RelationGetRelid(table), first->attachment->source.relid) &&
		gck_move_origin() == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"an effect of operation \"%s\" would insert a second row into attached table \"%s\"",
				first->request.operation->name, RelationGetRelationName(table)),
			errdetail("A new row cannot take the place of an INSERT in a function or a trigger."),
			errhint("Give the contract one plain INSERT into the table, or use gate_guard."));
}

PG_FUNCTION_INFO_V1(gatecheck_judge_row);

/*
 * The BEFORE INSERT trigger.  It leaves its verdict in the row's state, for gatecheck_settle_row.
 */
Datum
gatecheck_judge_row(PG_FUNCTION_ARGS)
{
	const char *operation;
	const TriggerData *trigger = trigger_of(fcinfo, &operation);
	NewRow *row;

	if (trigger->tg_event != (TRIGGER_EVENT_BEFORE | TRIGGER_EVENT_ROW | TRIGGER_EVENT_INSERT))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function must be fired before each inserted row"));

	row = gck_row_state_add(GCK_ROW_STATE_NEW_ROW, sizeof(NewRow));
	row->table = trigger->tg_relation;
	row->slot = trigger->tg_trigslot;
	row->observe = trigger->tg_trigger->tgnargs > 1;

	/* It may hold the place of the row that it was selected from. */
	ItemPointerSetInvalid(&row->slot->tts_tid);

	refuse_second_row(row->table);
	if (gck_guard_passes_attachment(row->table, operation) || is_bypassed(row->table, operation))
		return gck_guard_proceed(trigger);
	if (row->observe && gck_move_origin() == NULL)
		observe(row);
	else if (!row->observe && !has_moved_within(row->table) &&
			 !gck_guard_is_being_restored(trigger, GCK_TRIGGER_KEEP_TRUNCATE))
		return PointerGetDatum(judge(row, trigger->tg_trigtuple));
	return gck_guard_proceed(trigger);
}

/* Is this BEFORE trigger's row one that will be kept only if the operation admits it? */
bool
gck_attach_has_judged(const TriggerData *trigger, const char *operation)
{
	const NewRow *row = gck_row_state_find(GCK_ROW_STATE_NEW_ROW);

	return row != NULL && TRIGGER_FIRED_BY_INSERT(trigger->tg_event) &&
		   row->table == trigger->tg_relation && row->slot == trigger->tg_trigslot &&
		   row->admission != NULL && !row->observe &&
		   strcmp(row->request.operation->name, operation) == 0;
}

/* Is the row in the table?  ON CONFLICT may have stored it for a moment, and taken it back. */
static bool
is_stored(const NewRow *row)
{
	TupleTableSlot *stored;
	bool found;
	bool isnull;

	if (!ItemPointerIsValid(&row->slot->tts_tid))
		return false;
	stored = table_slot_create(row->table, NULL);
	found = table_tuple_fetch_row_version(row->table, &row->slot->tts_tid, SnapshotSelf, stored) &&
			TransactionIdIsCurrentTransactionId(DatumGetTransactionId(
				slot_getsysattr(stored, MinTransactionIdAttributeNumber, &isnull)));
	ExecDropSingleTupleTableSlot(stored);
	return found;
}

/* Raises for a trigger that came between the verdict and the stored row. */
pg_noreturn static void
refuse_meddling(const NewRow *row, const char *deed)
{
	gck_refuse_unchecked(row->table,
						 psprintf("a trigger %s after the new row for table \"%s\" was checked",
								  deed, RelationGetRelationName(row->table)),
						 "Rename that trigger so that it fires before \"gate_attach\".");
}

/*
 * Raises a stored row's verdict, or checks that it is the row that was judged and runs its effects.
 */
static void
enforce(const NewRow *row)
{
	ParamListInfo stored;
	const char *column;

	Assert(!row->observe && row->admission != NULL);
	if (gck_admission_failed(row->admission))
		gck_refuse_row(row->table, row->admission, false);

	stored = row_of(row->attachment, row->table, ExecFetchSlotHeapTuple(row->slot, false, NULL));
	column = gck_attachment_changed(row->attachment, NULL, row->checked, stored);
	if (column)
		refuse_meddling(row, psprintf("changed column \"%s\"", column));

	/* It may have spent the same balance, which our locks do not keep from this transaction. */
	if (gck_effects_started() != row->judged_after)
		refuse_meddling(row, "made another admission");
	gck_insert_effect_apply(row->insert_effect, row->admission, stored);
	if (gck_admission_failed(row->admission))
		gck_refuse_row(row->table, row->admission, true);
	if (row->attachment->is_unnoted)
		gck_grant_note_members(row->request.operation->name, GetUserId());
}

PG_FUNCTION_INFO_V1(gatecheck_settle_row);

/* Returns false if the row that has just been stored did not pass the BEFORE trigger. */
Datum
gatecheck_settle_row(PG_FUNCTION_ARGS)
{
	const NewRow *row = gck_row_state_find(GCK_ROW_STATE_NEW_ROW);

	if (row == NULL || (row->admission != NULL && !is_stored(row)))
		PG_RETURN_BOOL(false);
	gck_row_state_remove(GCK_ROW_STATE_NEW_ROW);
	if (row->admission == NULL)
		PG_RETURN_BOOL(true);

	if (!row->observe)
		enforce(row);
	gck_row_record(row->admission);
	PG_RETURN_BOOL(true);
}

/* Raises if an UPDATE changes a column that the row's verdict rests on. */
static void
check_update(Relation table, const char *operation, HeapTuple before, HeapTuple after)
{
	const GckAttachment *attachment;
	const char *column;

	/* First, since a schema-only dump has the triggers of an attachment and nothing more. */
	if (is_bypassed(table, operation))
		return;
	attachment = gck_attachment_get(table);
	column = gck_attachment_changed(attachment, attachment->read, row_of(attachment, table, before),
									row_of(attachment, table, after));
	if (column)
		gck_refuse_write(table, column, NIL);
}

/* Raises if a row changed a checked column while it moved.  Both are in the origin's layout. */
void
gck_attach_check_move(Relation origin, const char *operation, HeapTuple before, HeapTuple after)
{
	if (!gck_guard_passes_attachment(origin, operation))
		check_update(origin, operation, before, after);
}

PG_FUNCTION_INFO_V1(gatecheck_keep_row);

/* The trigger for UPDATE, DELETE and TRUNCATE, and for an INSERT that was not judged. */
Datum
gatecheck_keep_row(PG_FUNCTION_ARGS)
{
	const char *operation;
	const TriggerData *trigger = trigger_of(fcinfo, &operation);
	Relation table = trigger->tg_relation;
	TriggerEvent event = trigger->tg_event;

	if (trigger->tg_trigger->tgnargs > 1 || gck_guard_passes_attachment(table, operation))
		return gck_guard_proceed(trigger);

	if (TRIGGER_FIRED_FOR_ROW(event) && TRIGGER_FIRED_BY_UPDATE(event))
		check_update(table, operation, trigger->tg_trigtuple, trigger->tg_newtuple);
	else if (!is_bypassed(table, operation) &&
			 (!TRIGGER_FIRED_FOR_ROW(event) || !TRIGGER_FIRED_BY_DELETE(event) ||
			  !gck_move_is_leaving(trigger) || gck_attachment_get(table)->is_partition))
		gck_refuse_write(table, NULL, NIL);
	return gck_guard_proceed(trigger);
}
