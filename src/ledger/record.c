/*
 * record.c
 *		Writing and reading the tables gatecheck.receipt and gatecheck.evidence.
 *
 * The unique index on a key's history decides every race: a record is written last, in the
 * subtransaction of its effects, and the loser undoes them.  Reading the history first only saves
 * that work.  It does not use an MVCC snapshot, so it takes no predicate locks, which at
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
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "exec/index.h"
#include "ledger/record.h"
#include "ledger/table.h"

#define KEY_INDEX "receipt_key"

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
	COLUMN_COUNT
};

static GckTable receipts = {"receipt"};
static GckTable evidences = {"evidence"};

void
gck_record_insert(const GckRecord *record)
{
	const GckReceipt *receipt = &record->receipt;
	const GckValue row[COLUMN_COUNT] = {
		[ID] = gck_pointer_value(UUIDOID, receipt->id),
		[DECIDED_AT] = gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(record->decided_at)),
		[VALIDATE_US] = gck_value(INT4OID, Int32GetDatum(record->validate_us)),
		[LOCK_WAIT_US] = gck_value(INT4OID, Int32GetDatum(record->lock_wait_us)),
		[EFFECT_US] = gck_value(INT4OID, Int32GetDatum(record->effect_us)),
		[SEQ] = {INT4OID, Int32GetDatum(record->seq), record->seq == 0},
		[CALL] = gck_value(INT2OID, Int16GetDatum(record->key.call)),
		[ATTEMPT] = {INT2OID, Int16GetDatum(record->attempt), record->attempt == 0},
		[REPAIRABLE] = gck_value(BOOLOID, BoolGetDatum(record->repairable)),
		[CALLER_WRITES] = gck_value(BOOLOID, BoolGetDatum(record->caller_writes)),
		[TENANT] = gck_text_value(record->key.tenant),
		[KEY] = gck_text_value(record->key.key),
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
	};

	gck_table_insert(&receipts, COLUMN_COUNT, row);
}

bool
gck_record_lost_key(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION && error->constraint_name &&
		   strcmp(error->constraint_name, KEY_INDEX) == 0 &&
		   strcmp(error->schema_name, GCK_PRIVATE_SCHEMA) == 0;
}

void
gck_record_insert_evidence(const GckRecord *record, const GckEvidence *evidence)
{
	gck_table_insert(&evidences,
					 GCK_VALUES(gck_pointer_value(UUIDOID, record->receipt.id),
								gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(record->decided_at)),
								gck_text_value(record->key.tenant),
								gck_text_value(record->receipt.operation),
								gck_pointer_value(TEXTOID, evidence->raw),
								gck_pointer_value(JSONBOID, evidence->context),
								gck_pointer_value(JSONBOID, evidence->details),
								gck_pointer_value(JSONBOID, evidence->facts)));
}

static const GckDigest *
digest_of(GckValue value)
{
	return value.isnull ? NULL : (const GckDigest *) VARDATA(gck_value_pointer(value));
}

static const pg_uuid_t *
uuid_of(GckValue value)
{
	return value.isnull ? NULL : DatumGetUUIDP(value.datum);
}

/* Reads what replay and review need. */
static GckRecord *
read_record(Relation table, HeapTuple tuple)
{
	GckRecord *record = palloc0(sizeof(GckRecord));
	GckReceipt *receipt = &record->receipt;
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
	GckValue row[COLUMN_COUNT];

	if (RelationGetNumberOfAttributes(table) != COLUMN_COUNT)
		elog(ERROR, "table gatecheck.receipt has been altered");
	heap_deform_tuple(heap_copytuple(tuple), RelationGetDescr(table), values, nulls);
	for (int i = 0; i < COLUMN_COUNT; i++)
		row[i] = (GckValue){InvalidOid, nulls[i] ? 0 : values[i], nulls[i]};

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
	record->key = (GckKey){gck_value_text(row[KEY]), gck_value_text(row[TENANT]),
						   receipt->operation, DatumGetInt16(row[CALL].datum)};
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
	return record;
}

static void
check_in_snapshot(HeapTuple tuple)
{
	TransactionId inserter = HeapTupleHeaderGetXmin(tuple->t_data);

	if (IsolationUsesXactSnapshot() && !TransactionIdIsCurrentTransactionId(inserter) &&
		XidInMVCCSnapshot(inserter, GetTransactionSnapshot()))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent use of the key"),
				errhint("Retry the transaction with the same key."));
}

/*
 * A hold that is past its time ends in the same record whoever ends it.  So nobody waits for that
 * one's transaction, which may be a long gate_prune.
 */
static bool
is_expiry(Relation table, HeapTuple tuple)
{
	GckValue action = {TEXTOID};
	GckValue gate = {TEXTOID};
	GckValue code = {TEXTOID};

	action.datum = heap_getattr(tuple, ACTION + 1, RelationGetDescr(table), &action.isnull);
	gate.datum = heap_getattr(tuple, GATE + 1, RelationGetDescr(table), &gate.isnull);
	code.datum = heap_getattr(tuple, CODE + 1, RelationGetDescr(table), &code.isnull);
	return strcmp(gck_value_text(action), gck_action_names[GCK_ACTION_REJECT]) == 0 &&
		   strcmp(gck_value_text(gate), gck_gate_names[GCK_GATE_POLICY]) == 0 &&
		   strcmp(gck_value_text(code), GCK_HOLD_EXPIRED) == 0;
}

/* While a record is being pruned, both of its versions are found.  Only a committed one can be
 * pinned. */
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

/* Scans the key index, under the lock that the insert to follow needs anyway. */
static IndexScanDesc
begin_history(Relation table, const GckKey *key, bool every_call, Snapshot snapshot)
{
	static GckPrivateRelation name = {KEY_INDEX};
	Relation index = index_open(gck_private_relation(&name), RowExclusiveLock);
	ScanKeyData keys[5];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(key->key));
	ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(key->tenant));
	ScanKeyInit(&keys[2], 3, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(key->operation));
	if (every_call)
		ScanKeyInit(&keys[3], 4, BTGreaterEqualStrategyNumber, F_INT2GE, Int16GetDatum(0));
	else
		ScanKeyInit(&keys[3], 4, BTEqualStrategyNumber, F_INT2EQ, Int16GetDatum(key->call));
	ScanKeyInit(&keys[4], 5, BTGreaterStrategyNumber, F_INT4GT, Int32GetDatum(0));
	return gck_index_begin(table, index, snapshot, keys, lengthof(keys));
}

/* index_getnext_slot(), noting whether it passed an index entry whose record is gone. */
static bool
next_record(IndexScanDesc scan, TupleTableSlot *slot, bool *gap)
{
	if (scan->xs_heap_continue && index_fetch_heap(scan, slot))
		return true;
	while (index_getnext_tid(scan, ForwardScanDirection))
	{
		if (index_fetch_heap(scan, slot))
			return true;
		*gap = true;
	}
	return false;
}

static TransactionId
scan_once(Relation table, const GckKey *key, bool every_call, List **records, bool *gap)
{
	TransactionId busy = InvalidTransactionId;
	TupleTableSlot *slot = table_slot_create(table, NULL);
	SnapshotData dirty;
	IndexScanDesc scan;

	InitDirtySnapshot(dirty);
	*records = NIL;
	scan = begin_history(table, key, every_call, &dirty);
	while (!TransactionIdIsValid(busy) && next_record(scan, slot, gap))
	{
		HeapTuple tuple = ExecFetchSlotHeapTuple(slot, false, NULL);

		/* Only pruning updates a record, and it leaves alone what is read here. */
		bool certain = (tuple->t_data->t_infomask & HEAP_UPDATED) != 0 || is_expiry(table, tuple);
		bool committed = !TransactionIdIsValid(dirty.xmin);

		if (!certain && !committed)
		{
			busy = dirty.xmin;
			continue;
		}
		if (!certain)
			check_in_snapshot(tuple);
		*records = append_once(*records, read_record(table, tuple), committed);
	}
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
scan_history(Relation table, const GckKey *key, bool every_call, List **records)
{
	for (int found = -1;; found = list_length(*records))
	{
		bool gap = false;
		TransactionId busy = scan_once(table, key, every_call, records, &gap);

		if (TransactionIdIsValid(busy) || !gap || list_length(*records) == found)
			return busy;
		CHECK_FOR_INTERRUPTS();
	}
}

static Relation
open_receipts(LOCKMODE lock)
{
	static GckPrivateRelation table = {"receipt"};

	return table_open(gck_private_relation(&table), lock);
}

List *
gck_record_history(const GckKey *key)
{
	/* The lock is the one that the insert to follow needs anyway. */
	Relation table = open_receipts(RowExclusiveLock);
	TransactionId busy;
	List *records;

	while (TransactionIdIsValid(busy = scan_history(table, key, false, &records)))
		XactLockTableWait(busy, NULL, NULL, XLTW_None);
	table_close(table, NoLock);
	return records;
}

TransactionId
gck_record_histories(const GckKey *key, List **records)
{
	Relation table = open_receipts(RowExclusiveLock);
	TransactionId busy = scan_history(table, key, true, records);

	table_close(table, NoLock);
	return busy;
}

bool
gck_record_protect(const GckRecord *record)
{
	Relation table = open_receipts(RowExclusiveLock);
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

GckRecord *
gck_record_find(const pg_uuid_t *id)
{
	static GckPrivateRelation index = {"receipt_pkey"};
	Relation table = open_receipts(AccessShareLock);
	GckRecord *record;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, ID + 1, BTEqualStrategyNumber, F_UUID_EQ, PointerGetDatum(id));
	scan = systable_beginscan(table, gck_private_relation(&index), true, SnapshotSelf, 1, &key);
	tuple = systable_getnext(scan);
	record = HeapTupleIsValid(tuple) ? read_record(table, tuple) : NULL;
	systable_endscan(scan);
	table_close(table, NoLock);
	return record;
}
