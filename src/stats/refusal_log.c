/*
 * refusal_log.c
 *		What the log says of a refusal whose receipt was rolled back.
 *
 * Few are, so a refusal's names are only copied, and the line is spelled when it is needed.
 */
#include "postgres.h"

#include "utils/json.h"
#include "utils/memutils.h"

#include "stats/refusal_log.h"

static const char *const field_names[] = {
	"operation", "version", "action", "gate",  "rule",
	"code",		 "receipt", "caller", "model", "correlation_id",
};

struct GckRefusal
{
	const char *values[lengthof(field_names)]; /* NULL, or in "text" */
	char text[FLEXIBLE_ARRAY_MEMBER];
};

/* Copies a refusal's names into one allocation, in the top transaction's memory. */
GckRefusal *
gck_refusal_note(const GckRecord *record)
{
	const GckReceipt *receipt = &record->receipt;
	const char *values[lengthof(field_names)] = {
		receipt->operation,
		receipt->version,
		gck_action_names[receipt->action],
		gck_gate_names[receipt->gate],
		receipt->rule,
		receipt->code,
		receipt->id ? gck_uuid_text(receipt->id) : NULL,
		record->caller,
		record->model,
		record->correlation_id,
	};
	size_t size = offsetof(GckRefusal, text);
	GckRefusal *refusal;
	char *next;

	for (size_t i = 0; i < lengthof(values); i++)
		size += values[i] ? strlen(values[i]) + 1 : 0;
	refusal = MemoryContextAlloc(TopTransactionContext, size);
	next = refusal->text;
	for (size_t i = 0; i < lengthof(values); i++)
	{
		size_t length = values[i] ? strlen(values[i]) + 1 : 0;

		refusal->values[i] = values[i] ? memcpy(next, values[i], length) : NULL;
		next += length;
	}
	return refusal;
}

/*
 * Spells the line.  Values are JSON strings, so that none can start a line or a field of its own.
 * Reads no catalog, so it can be called while a transaction aborts.
 */
char *
gck_refusal_line(const GckRefusal *refusal)
{
	StringInfoData line;

	initStringInfo(&line);
	for (size_t i = 0; i < lengthof(field_names); i++)
	{
		if (refusal->values[i] == NULL)
			continue;
		appendStringInfo(&line, "%s%s=", line.len > 0 ? " " : "", field_names[i]);
		escape_json(&line, refusal->values[i]);
	}
	return line.data;
}
