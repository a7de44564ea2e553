/*
 * receipt.h
 *		The answer to one proposal, as SQL's type gate_receipt carries it.
 */
#ifndef GCK_LEDGER_RECEIPT_H
#define GCK_LEDGER_RECEIPT_H

#include "access/tupdesc.h"
#include "fmgr.h"
#include "utils/jsonb.h"

#include "base/gate.h"
#include "base/uuid.h"

typedef enum GckAction
{
	GCK_ACTION_COMMIT,
	GCK_ACTION_REJECT,
	GCK_ACTION_HOLD,
	GCK_ACTION_RELOAD,
	GCK_ACTION_ALREADY_COMMITTED,
	GCK_ACTION_BYPASS /* no verdict: a table's owner wrote past its gate */
} GckAction;

typedef enum GckRetry
{
	GCK_RETRY_NEVER,
	GCK_RETRY_REPAIR,
	GCK_RETRY_INSPECT,
	GCK_RETRY_RELOAD,
	GCK_RETRY_NONE /* it committed */
} GckRetry;

extern const char *const gck_action_names[6];
extern const char *const gck_retry_names[];

/* A NULL pointer is SQL's null, except that no violations are [] and no labels are {}. */
typedef struct GckReceipt
{
	const pg_uuid_t *id;
	GckAction action;
	GckGate gate;
	const char *rule;
	const char *code;
	const char *category;
	GckRetry retry;
	Jsonb *violations;
	Jsonb *proposal;
	Jsonb *result;
	bool replayed;
	const char *operation;
	const char *version;
	Jsonb *labels;
	Jsonb *trace;
	Jsonb *earlier; /* {id, action, result} of the receipt that stands in the way */
} GckReceipt;

/* Did the response gate reject it, with this code? */
static inline bool
gck_receipt_has_response_code(const GckReceipt *receipt, const char *code)
{
	return receipt->gate == GCK_GATE_RESPONSE && receipt->code && strcmp(receipt->code, code) == 0;
}

extern void gck_receipt_set_names(GckReceipt *receipt, const char *action, const char *gate,
								  const char *retry);
extern Datum gck_receipt_datum(const GckReceipt *receipt, Oid type);
extern Datum gck_receipt_result(FunctionCallInfo fcinfo, const GckReceipt *receipt);

#endif
