/*
 * evidence.c
 *		Writing the table gatecheck.evidence: the payload behind a receipt.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "ledger/record.h"
#include "ledger/table.h"
#include "ledger/tenant.h"

static const char *const columns[] = {"id",	 "decided_at", "tenant",  "operation",
									  "raw", "context",	   "details", "facts"};
static GckTable evidences = GCK_TABLE("evidence", columns);

/* Stores the evidence of a record. */
void
gck_record_insert_evidence(const GckRecord *record, const GckEvidence *evidence)
{
	const GckValue row[lengthof(columns)] = {
		gck_pointer_value(UUIDOID, record->receipt.id),
		gck_value(TIMESTAMPTZOID, TimestampTzGetDatum(record->decided_at)),
		gck_tenant_value(record->key.tenant),
		gck_text_value(record->receipt.operation),
		gck_pointer_value(TEXTOID, evidence->raw),
		gck_pointer_value(JSONBOID, evidence->context),
		gck_pointer_value(JSONBOID, evidence->details),
		gck_pointer_value(JSONBOID, evidence->facts),
	};

	gck_table_insert(&evidences, row);
}
