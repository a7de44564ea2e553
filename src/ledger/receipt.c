/*
 * receipt.c
 *		The answer to one proposal, as SQL's type gate_receipt carries it.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"

#include "base/arguments.h"
#include "catalog/private.h"
#include "citus/citus.h"
#include "ledger/receipt.h"
#include "json/builder.h"

#define RECEIPT_COLUMNS 16

const char *const gck_action_names[] = {
	[GCK_ACTION_COMMIT] = "commit",
	[GCK_ACTION_REJECT] = "reject",
	[GCK_ACTION_HOLD] = "hold_for_review",
	[GCK_ACTION_RELOAD] = "reload_and_revalidate",
	[GCK_ACTION_ALREADY_COMMITTED] = "already_committed",
	[GCK_ACTION_BYPASS] = "bypass",
};

const char *const gck_retry_names[] = {
	[GCK_RETRY_NEVER] = "never",   [GCK_RETRY_REPAIR] = "repair", [GCK_RETRY_INSPECT] = "inspect",
	[GCK_RETRY_RELOAD] = "reload", [GCK_RETRY_NONE] = NULL,
};

/* Sets the action, gate and retry from their names; the last two may be NULL. */
void
gck_receipt_set_names(GckReceipt *receipt, const char *action, const char *gate, const char *retry)
{
	receipt->action = gck_choose("action", action, gck_action_names, lengthof(gck_action_names));
	receipt->gate = gate ? gck_choose("gate", gate, gck_gate_names, GCK_GATE_NONE) : GCK_GATE_NONE;
	receipt->retry =
		retry ? gck_choose("retry", retry, gck_retry_names, GCK_RETRY_NONE) : GCK_RETRY_NONE;
}

/* Gives the receipt as a row of gate_receipt, which has this description. */
static void
fill_row(const GckReceipt *receipt, TupleDesc description, Datum *values, bool *nulls)
{
	const GckValue columns[RECEIPT_COLUMNS] = {
		gck_pointer_value(UUIDOID, receipt->id),
		gck_text_value(gck_action_names[receipt->action]),
		gck_text_value(gck_gate_names[receipt->gate]),
		gck_text_value(receipt->rule),
		gck_text_value(receipt->code),
		gck_text_value(receipt->category),
		gck_text_value(gck_retry_names[receipt->retry]),
		gck_pointer_value(JSONBOID,
						  receipt->violations ? receipt->violations : gck_json_empty_array()),
		gck_pointer_value(JSONBOID, receipt->proposal),
		gck_pointer_value(JSONBOID, receipt->result),
		gck_value(BOOLOID, BoolGetDatum(receipt->replayed)),
		gck_text_value(receipt->operation),
		gck_text_value(receipt->version),
		gck_pointer_value(JSONBOID, receipt->labels ? receipt->labels : gck_json_empty_object()),
		gck_pointer_value(JSONBOID, receipt->trace),
		gck_pointer_value(JSONBOID, receipt->earlier),
	};

	if (description->natts != RECEIPT_COLUMNS)
		elog(ERROR, "type gate_receipt has been altered");
	for (int i = 0; i < RECEIPT_COLUMNS; i++)
	{
		values[i] = columns[i].datum;
		nulls[i] = columns[i].isnull;
	}
	if (gck_citus_is_active())
		gck_citus_note_receipt(receipt->id);
}

/* The receipt as a value of "type", which is gate_receipt. */
Datum
gck_receipt_datum(const GckReceipt *receipt, Oid type)
{
	TupleDesc description = lookup_rowtype_tupdesc(type, -1);
	Datum values[RECEIPT_COLUMNS];
	bool nulls[RECEIPT_COLUMNS];
	HeapTuple tuple;

	fill_row(receipt, description, values, nulls);
	tuple = heap_form_tuple(description, values, nulls);
	ReleaseTupleDesc(description);
	return HeapTupleGetDatum(tuple);
}

/* Returns the receipt in a tuplestore, where the caller would otherwise have to copy it. */
static Datum
materialize(ReturnSetInfo *set, const GckReceipt *receipt)
{
	Datum values[RECEIPT_COLUMNS];
	bool nulls[RECEIPT_COLUMNS];
	MemoryContext caller;

	fill_row(receipt, set->expectedDesc, values, nulls);
	caller = MemoryContextSwitchTo(set->econtext->ecxt_per_query_memory);
	set->returnMode = SFRM_Materialize;
	set->setResult =
		tuplestore_begin_heap(set->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(caller);
	tuplestore_putvalues(set->setResult, set->expectedDesc, values, nulls);
	return (Datum) 0;
}

/* The receipt as the result of an SQL function that returns SETOF gate_receipt. */
Datum
gck_receipt_result(FunctionCallInfo fcinfo, const GckReceipt *receipt)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid type;

	if (set && likely(IsA(set, ReturnSetInfo)) &&
		likely(set->allowedModes & SFRM_Materialize_Preferred))
		return materialize(set, receipt);
	type = get_fn_expr_rettype(fcinfo->flinfo);
	return gck_receipt_datum(receipt,
							 OidIsValid(type) ? type : get_func_rettype(fcinfo->flinfo->fn_oid));
}
