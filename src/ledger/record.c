/*
 * record.c
 *		Writing and reading the table gatecheck.receipt.
 *
 * The unique index on a key's or a task's history decides every race: a record is written last, in
 * the subtransaction of its effects, and the loser undoes them.  Reading the history first only
 * saves that work.  It does not use an MVCC snapshot, so it takes no predicate locks, which at
 * SERIALIZABLE would make unrelated keys conflict.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/datum.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "exec/index.h"
#include "ledger/record.h"
#include "ledger/table.h"
#include "ledger/tenant.h"

/* The columns of gatecheck.receipt. */
enum
{
	ID,
	DECIDED_AT,
	VALIDATE_US,
	LOCK_WAIT_US,
	EFFECT_US,
	SEQ,
	CALL,
	ATTEMPT,
	REPAIRABLE,
	CALLER_WRITES,
	TENANT,
	KEY,
	OPERATION,
	VERSION,
	CONTRACT_HASH,
	CALLER,
	ACTION,
	FINGERPRINT,
	GATE,
	RULE,
	CODE,
	CATEGORY,
	RETRY,
	LABELS,
	MODEL,
	CORRELATION_ID,
	REPAIR_OF,
	OBSERVES,
	REVIEWER,
	EXPIRES_AT,
	ACTOR,
	SCOPE,
	VIOLATIONS,
	RESULT,
	PLACE,
	CONTENT,
	TASK,
	TASK_CALL,
	TARGET,
	TARGETS,
	EARLIER,
	AMENDED,
	COLUMN_COUNT
};

static const char *const columns[COLUMN_COUNT] = {
	[ID] = "id",
	[DECIDED_AT] = "decided_at",
	[VALIDATE_US] = "validate_us",
	[LOCK_WAIT_US] = "lock_wait_us",
	[EFFECT_US] = "effect_us",
	[SEQ] = "seq",
	[CALL] = "call",
	[ATTEMPT] = "attempt",
	[REPAIRABLE] = "repairable",
	[CALLER_WRITES] = "caller_writes",
	[TENANT] = "tenant",
	[KEY] = "key",
	[OPERATION] = "operation",
	[VERSION] = "version",
	[CONTRACT_HASH] = "contract_hash",
	[CALLER] = "caller",
	[ACTION] = "action",
	[FINGERPRINT] = "fingerprint",
	[GATE] = "gate",
	[RULE] = "rule",
	[CODE] = "code",
	[CATEGORY] = "category",
	[RETRY] = "retry",
	[LABELS] = "labels",
	[MODEL] = "model",
	[CORRELATION_ID] = "correlation_id",
	[REPAIR_OF] = "repair_of",
	[OBSERVES] = "observes",
	[REVIEWER] = "reviewer",
	[EXPIRES_AT] = "expires_at",
	[ACTOR] = "actor",
	[SCOPE] = "scope",
	[VIOLATIONS] = "violations",
	[RESULT] = "result",
	[PLACE] = "place",
	[CONTENT] = "content",
	[TASK] = "task",
	[TASK_CALL] = "task_call",
	[TARGET] = "target",
	[TARGETS] = "targets",
	[EARLIER] = "earlier",
	[AMENDED] = "amended",
};

static GckTable receipts = GCK_TABLE("receipt", columns);

/*
 * Raises an error that gck_record_lost_key() knows if the record's place in its history is taken.
 */
void
gck_record_insert(const GckRecord *record)
{
	const GckReceipt *receipt = &record->receipt;
	const GckKey *key = &record->key;
	const GckValue row[COLUMN_COUNT] = {
		[ID] = gck_pointer_value(UUIDOID, receipt->id),
		[DECIDED_AT] = gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(record->decided_at)),
		[VALIDATE_US] = gck_value(INT4OID, Int32GetDatum(record->validate_us)),
		[LOCK_WAIT_US] = gck_value(INT4OID, Int32GetDatum(record->lock_wait_us)),
		[EFFECT_US] = gck_value(INT4OID, Int32GetDatum(record->effect_us)),
		[SEQ] = {INT4OID, Int32GetDatum(record->seq), record->seq == 0},
		[CALL] = gck_value(INT2OID, Int16GetDatum(unlikely(key->task) ? 0 : key->call)),
		[ATTEMPT] = {INT2OID, Int16GetDatum(record->attempt), record->attempt == 0},
		[REPAIRABLE] = gck_value(BOOLOID, BoolGetDatum(record->repairable)),
		[CALLER_WRITES] = gck_value(BOOLOID, BoolGetDatum(record->caller_writes)),
		[TENANT] = gck_tenant_value(key->tenant),
		[KEY] = gck_text_value(key->key),
		[OPERATION] = gck_text_value(receipt->operation),
		[VERSION] = gck_text_value(receipt->version),
		[CONTRACT_HASH] = gck_bytes_value(record->contract_hash, sizeof(GckDigest)),
		[CALLER] = gck_text_value(record->caller),
		[ACTION] = gck_text_value(gck_action_names[receipt->action]),
		[FINGERPRINT] = gck_bytes_value(record->fingerprint, sizeof(GckDigest)),
		[GATE] = gck_text_value(gck_gate_names[receipt->gate]),
		[RULE] = gck_text_value(receipt->rule),
		[CODE] = gck_text_value(receipt->code),
		[CATEGORY] = gck_text_value(receipt->category),
		[RETRY] = gck_text_value(gck_retry_names[receipt->retry]),
		[LABELS] = gck_pointer_value(JSONBOID, receipt->labels),
		[MODEL] = gck_text_value(record->model),
		[CORRELATION_ID] = gck_text_value(record->correlation_id),
		[REPAIR_OF] = gck_pointer_value(UUIDOID, record->repair_of),
		[OBSERVES] = gck_pointer_value(UUIDOID, record->observes),
		[REVIEWER] = gck_text_value(record->reviewer),
		[EXPIRES_AT] = {TIMESTAMPTZOID, TimestampTzGetDatum(record->expires_at),
						record->expires_at == 0},
		[ACTOR] = gck_text_value(record->actor),
		[SCOPE] = gck_pointer_value(BYTEAOID, record->scope),
		[VIOLATIONS] = gck_pointer_value(JSONBOID, receipt->violations),
		[RESULT] = gck_pointer_value(JSONBOID, receipt->result),
		[PLACE] = {INT2OID, Int16GetDatum(record->place), record->place == 0},
		[CONTENT] = gck_bytes_value(record->content, sizeof(GckDigest)),
		[TASK] = gck_text_value(key->task),
		[TASK_CALL] = {INT4OID, Int32GetDatum(key->call), key->task == NULL},
		[TARGET] = gck_pointer_value(BYTEAOID, record->target),
		[TARGETS] = gck_text_value(record->targets),
		[EARLIER] = gck_pointer_value(UUIDOID, record->earlier),
		[AMENDED] = gck_pointer_value(JSONBOID, record->amended),
	};

	Assert(key->key == NULL || key->task == NULL);
	gck_table_insert(&receipts, row);
}

/*
 * Did gck_record_insert() raise this error because another transaction got there first?  The index
 * is not asked for, since during REINDEX CONCURRENTLY its twin may be the one that raises.
 */
bool
gck_record_lost_key(const ErrorData *error)
{
	const char *suffix = gck_citus_shard_suffix();

	return error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION && error->table_name &&
		   error->schema_name &&
		   strcmp(error->table_name, psprintf("%s%s", receipts.relation.name, suffix)) == 0 &&
		   strcmp(error->schema_name, suffix[0] ? GCK_CITUS_SCHEMA : GCK_PRIVATE_SCHEMA) == 0;
}

/* The digest in a bytea column; NULL for a null. */
static const GckDigest *
digest_of(GckValue value)
{
	return value.isnull ? NULL : (const GckDigest *) VARDATA(gck_value_pointer(value));
}

/* The id in a uuid column; NULL for a null. */
static const pg_uuid_t *
uuid_of(GckValue value)
{
	return value.isnull ? NULL : DatumGetUUIDP(value.datum);
}

/* Reads what replay and review need. */
static GckRecord *
read_record(const GckValue *row, HeapTuple tuple)
{
	GckRecord *record = palloc0(sizeof(GckRecord));
	GckReceipt *receipt = &record->receipt;

	gck_receipt_set_names(receipt, gck_value_text(row[ACTION]), gck_value_text(row[GATE]),
						  gck_value_text(row[RETRY]));
	receipt->id = uuid_of(row[ID]);
	receipt->rule = gck_value_text(row[RULE]);
	receipt->code = gck_value_text(row[CODE]);
	receipt->category = gck_value_text(row[CATEGORY]);
	receipt->violations = gck_value_pointer(row[VIOLATIONS]);
	receipt->result = gck_value_pointer(row[RESULT]);
	receipt->operation = gck_value_text(row[OPERATION]);
	receipt->version = gck_value_text(row[VERSION]);
	receipt->labels = gck_value_pointer(row[LABELS]);

	record->contract_hash = digest_of(row[CONTRACT_HASH]);
	record->model = gck_value_text(row[MODEL]);
	record->correlation_id = gck_value_text(row[CORRELATION_ID]);
	record->decided_at = DatumGetTimestampTz(row[DECIDED_AT].datum);
	record->key = (GckKey){
		.key = gck_value_text(row[KEY]),
		.task = gck_value_text(row[TASK]),
		.tenant = gck_tenant_name(row[TENANT]),
		.operation = receipt->operation,
		.call =
			row[TASK].isnull ? DatumGetInt16(row[CALL].datum) : DatumGetInt32(row[TASK_CALL].datum),
	};
	record->target = gck_value_pointer(row[TARGET]);
	record->targets = gck_value_text(row[TARGETS]);
	record->amended = receipt->proposal = gck_value_pointer(row[AMENDED]);
	record->earlier = uuid_of(row[EARLIER]);
	record->seq = DatumGetInt32(row[SEQ].datum);
	record->attempt = DatumGetInt16(row[ATTEMPT].datum);
	record->fingerprint = digest_of(row[FINGERPRINT]);
	record->place = DatumGetInt16(row[PLACE].datum);
	record->content = digest_of(row[CONTENT]);
	record->repair_of = uuid_of(row[REPAIR_OF]);
	record->actor = gck_value_text(row[ACTOR]);
	record->scope = gck_value_pointer(row[SCOPE]);
	record->repairable = DatumGetBool(row[REPAIRABLE].datum);
	record->caller_writes = DatumGetBool(row[CALLER_WRITES].datum);
	record->expires_at = DatumGetTimestampTz(row[EXPIRES_AT].datum);
	record->position = tuple->t_self;
	record->inserter = HeapTupleHeaderGetRawXmin(tuple->t_data);
	return record;
}

/* A copy of one column of the row in the slot, whose type is passed by reference; or NULL. */
static void *
copy_column(TupleTableSlot *slot, int column)
{
	int index = receipts.numbers[column] - 1;

	Assert(index < slot->tts_nvalid);
	if (slot->tts_isnull[index])
		return NULL;
	if (column == ID || column == REPAIR_OF)
		return DatumGetPointer(datumCopy(slot->tts_values[index], false, UUID_LEN));
	return PG_DETOAST_DATUM_COPY(slot->tts_values[index]);
}

/* The same for a digest. */
static const GckDigest *
copy_digest(TupleTableSlot *slot, int column)
{
	bytea *value = copy_column(slot, column);

	return value ? (const GckDigest *) VARDATA(value) : NULL;
}

/*
 * Of a task's commit, reads only what later calls are compared with: a long task is mostly commits.
 * Returns NULL for any other record.
 */
static GckRecord *
skim_commit(TupleTableSlot *slot, HeapTuple tuple, const GckKey *key)
{
	const AttrNumber *numbers = receipts.numbers;
	GckRecord *record;

	slot_getallattrs(slot);
	if (!slot->tts_isnull[numbers[GATE] - 1])
		return NULL;
	record = palloc0(sizeof(GckRecord));
	record->skimmed = true;
	record->receipt.id = copy_column(slot, ID);
	record->receipt.action = GCK_ACTION_COMMIT;
	record->receipt.gate = GCK_GATE_NONE;
	record->key = *key;
	record->key.operation = TextDatumGetCString(slot->tts_values[numbers[OPERATION] - 1]);
	record->key.call = DatumGetInt32(slot->tts_values[numbers[TASK_CALL] - 1]);
	record->seq = DatumGetInt32(slot->tts_values[numbers[SEQ] - 1]);
	record->contract_hash = copy_digest(slot, CONTRACT_HASH);
	record->fingerprint = copy_digest(slot, FINGERPRINT);
	record->content = copy_digest(slot, CONTENT);
	record->target = copy_column(slot, TARGET);
	record->repair_of = copy_column(slot, REPAIR_OF);
	record->position = slot->tts_tid;
	record->inserter = HeapTupleHeaderGetRawXmin(tuple->t_data);
	return record;
}

/* The whole of a record, which may have been skimmed. */
const GckRecord *
gck_record_whole(const GckRecord *record)
{
	const GckRecord *whole = record->skimmed ? gck_record_find(record->receipt.id) : record;

	if (whole == NULL)
		gck_record_lost_to_pruning();
	return whole;
}

/* Raises a serialization failure for a task that was pruned after it had been read. */
void
gck_record_lost_to_pruning(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent pruning of the task"),
			errhint("Retry the transaction with the same task."));
}

/* Above READ COMMITTED, raises if the record was committed after the transaction's snapshot. */
static void
check_in_snapshot(HeapTuple tuple)
{
	TransactionId inserter = HeapTupleHeaderGetXmin(tuple->t_data);

	if (IsolationUsesXactSnapshot() && !TransactionIdIsCurrentTransactionId(inserter) &&
		XidInMVCCSnapshot(inserter, GetTransactionSnapshot()))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent use of the key"),
				errhint("Retry the transaction with the same key or task."));
}

/*
 * A hold that is past its time ends in the same record whoever ends it.  So nobody waits for that
 * one's transaction, which may be a long gate_prune.
 */
static bool
is_expiry(const GckValue *row)
{
	return !row[GATE].isnull &&
		   strcmp(gck_value_text(row[GATE]), gck_gate_names[GCK_GATE_POLICY]) == 0 &&
		   strcmp(gck_value_text(row[ACTION]), gck_action_names[GCK_ACTION_REJECT]) == 0 &&
		   strcmp(gck_value_text(row[CODE]), GCK_HOLD_EXPIRED) == 0;
}

/*
 * Adds a record to a history.  While a record is being pruned, both of its versions are found, and
 * only the committed one can be locked.
 */
static List *
append_once(List *records, GckRecord *record, bool committed)
{
	if (records == NIL ||
		!gck_uuid_equal(((GckRecord *) llast(records))->receipt.id, record->receipt.id))
		return lappend(records, record);
	if (committed)
		llast(records) = record;
	return records;
}

/*
 * Begins a scan of the key's or task's index, under the lock that the insert to follow needs
 * anyway.  It finds the records that are part of the history, or else those that are not, which
 * have no "seq".
 */
static IndexScanDesc
begin_history(Relation table, const GckKey *key, bool onward, bool listed, Snapshot snapshot)
{
	static GckPrivateRelation by_key = {"receipt_key"};
	static GckPrivateRelation by_task = {"receipt_task"};
	Relation index = index_open(gck_table_relid(key->task ? &by_task : &by_key), RowExclusiveLock);
	StrategyNumber strategy = onward ? BTGreaterEqualStrategyNumber : BTEqualStrategyNumber;
	int call = listed ? key->call : 0;
	AttrNumber count = key->task ? 4 : 5;
	ScanKeyData keys[5];

	Assert((key->key == NULL) != (key->task == NULL));
	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_TEXTEQ,
				CStringGetTextDatum(key->task ? key->task : key->key));
	gck_tenant_scan_key(&keys[1], 2, key->tenant);
	if (unlikely(key->task))
		ScanKeyInit(&keys[2], 3, strategy, onward ? F_INT4GE : F_INT4EQ, Int32GetDatum(call));
	else
	{
		ScanKeyInit(&keys[2], 3, BTEqualStrategyNumber, F_TEXTEQ,
					CStringGetTextDatum(key->operation));
		ScanKeyInit(&keys[3], 4, strategy, onward ? F_INT2GE : F_INT2EQ, Int16GetDatum(call));
	}
	if (listed)
		ScanKeyInit(&keys[count - 1], count, BTGreaterStrategyNumber, F_INT4GT, Int32GetDatum(0));
	else
		ScanKeyEntryInitialize(&keys[count - 1], SK_ISNULL | SK_SEARCHNULL, count, InvalidStrategy,
							   InvalidOid, InvalidOid, InvalidOid, 0);
	return gck_index_begin(table, index, snapshot, keys, count);
}

/*
 * index_getnext_slot(), noting whether it passed an index entry whose record is gone.  Most keys
 * are new, so the slot is made only when there is something to put in it.
 */
static bool
next_record(IndexScanDesc scan, TupleTableSlot **slot, bool *gap)
{
	if (unlikely(scan->xs_heap_continue) && index_fetch_heap(scan, *slot))
		return true;
	while (unlikely(index_getnext_tid(scan, ForwardScanDirection)))
	{
		if (*slot == NULL)
			*slot = table_slot_create(scan->heapRelation, NULL);
		if (index_fetch_heap(scan, *slot))
			return true;
		*gap = true;
	}
	return false;
}

/* One pass of scan_history().  Sets *gap if a record was gone by the time that it was fetched. */
static TransactionId
scan_once(Relation table, const GckKey *key, bool onward, List **records, bool *gap)
{
	TransactionId busy = InvalidTransactionId;
	TupleTableSlot *slot = NULL;
	SnapshotData dirty;
	IndexScanDesc scan;

	InitDirtySnapshot(dirty);
	*records = NIL;
	scan = begin_history(table, key, onward, true, &dirty);
	while (!TransactionIdIsValid(busy) && next_record(scan, &slot, gap))
	{
		HeapTuple tuple = ExecFetchSlotHeapTuple(slot, false, NULL);
		bool committed = !TransactionIdIsValid(dirty.xmin);
		GckRecord *skimmed =
			key->task && onward && committed ? skim_commit(slot, tuple, key) : NULL;
		const GckValue *row = skimmed ? NULL : gck_table_read(&receipts, table, tuple);

		/* Only pruning and erasure update a record, and they leave its verdict alone. */
		bool certain = (tuple->t_data->t_infomask & HEAP_UPDATED) != 0 || (row && is_expiry(row));

		/*
		 * Its TOAST values are not read before this: they go with its transaction if that aborts.
		 */
		if (!certain && !committed)
		{
			busy = dirty.xmin;
			continue;
		}
		if (!certain)
			check_in_snapshot(tuple);
		*records = append_once(*records, row ? read_record(row, tuple) : skimmed, committed);
	}
	if (unlikely(slot))
		ExecDropSingleTupleTableSlot(slot);
	gck_index_end(scan);
	return busy;
}

/*
 * Returns the transaction to wait for, if one is adding to the history.
 *
 * A gate_prune that commits during a scan hides the records that were still to come.  That leaves a
 * gap, but so does any old rollback; so a scan with a gap counts once another agrees with it.
 */
static TransactionId
scan_history(Relation table, const GckKey *key, bool onward, List **records)
{
	for (int found = -1;; found = list_length(*records))
	{
		bool gap = false;
		TransactionId busy = scan_once(table, key, onward, records, &gap);

		if (likely(!gap) || TransactionIdIsValid(busy) || list_length(*records) == found)
			return busy;
		CHECK_FOR_INTERRUPTS();
	}
}

/*
 * The records of one call under a key or task, oldest first, once every transaction that is adding
 * to them has ended.  Above READ COMMITTED, raises a serialization failure if the snapshot misses
 * one.
 */
List *
gck_record_history(const GckKey *key)
{
	/* The lock is the one that the insert to follow needs anyway. */
	Relation table = gck_table_open(&receipts, RowExclusiveLock);
	TransactionId busy;
	List *records;

	while (unlikely(TransactionIdIsValid(busy = scan_history(table, key, false, &records))))
		XactLockTableWait(busy, NULL, NULL, XLTW_None);
	table_close(table, NoLock);
	return records;
}

/*
 * The same, and with "onward" for each later call of the response or task too, in order of call.  A
 * task's calls are of any operation.  It does not wait: it returns the transaction to wait for if
 * there is one, and *records is then of no use.
 */
TransactionId
gck_record_histories(const GckKey *key, bool onward, List **records)
{
	Relation table = gck_table_open(&receipts, RowExclusiveLock);
	TransactionId busy = scan_history(table, key, onward, records);

	table_close(table, NoLock);
	return busy;
}

/* Counts, up to a limit, the records under a key or task that are no part of its history. */
int
gck_record_count_refusals(const GckKey *key, int limit)
{
	Relation table = gck_table_open(&receipts, RowExclusiveLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	IndexScanDesc scan = begin_history(table, key, true, false, SnapshotSelf);
	int count = 0;

	while (count < limit && index_getnext_slot(scan, ForwardScanDirection, slot))
		count++;
	ExecDropSingleTupleTableSlot(slot);
	gck_index_end(scan);
	table_close(table, NoLock);
	return count;
}

/*
 * Keeps the key of a record that this statement read from being pruned, until the transaction ends.
 * Returns false, without waiting, if it is too late for that.
 */
bool
gck_record_protect(const GckRecord *record)
{
	Relation table = gck_table_open(&receipts, RowExclusiveLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	ItemPointerData position = record->position;
	TM_FailureData failure;
	TM_Result result = table_tuple_lock(table, &position, GetActiveSnapshot(), slot,
										GetCurrentCommandId(true), LockTupleKeyShare, LockWaitSkip,
										TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS, &failure);

	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return result == TM_Ok;
}

/* Finds a record by its id, whatever the transaction's snapshot.  NULL if there is none. */
GckRecord *
gck_record_find(const pg_uuid_t *id)
{
	static GckPrivateRelation index = {"receipt_pkey"};
	Relation table = gck_table_open(&receipts, AccessShareLock);
	GckRecord *record;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, receipts.numbers[ID], BTEqualStrategyNumber, F_UUID_EQ, PointerGetDatum(id));
	scan = systable_beginscan(table, gck_table_relid(&index), true, SnapshotSelf, 1, &key);
	tuple = systable_getnext(scan);
	record = HeapTupleIsValid(tuple) ? read_record(gck_table_read(&receipts, table, tuple), tuple)
									 : NULL;
	systable_endscan(scan);
	table_close(table, NoLock);
	return record;
}
