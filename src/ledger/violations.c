/*
 * violations.c
 *		Violations, as a receipt and its evidence carry them.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"

#include "base/text.h"
#include "ledger/violations.h"
#include "json/builder.h"

/* A list of GckViolation as a JSON array.  The causes are for auditors only. */
Jsonb *
gck_violations_json(const List *violations, bool with_causes)
{
	GckBuilder builder = {0};
	ListCell *cell;

	gck_build_array(&builder, NULL);
	foreach(cell, violations)
	{
		const GckViolation *violation = lfirst(cell);

		gck_build_object(&builder, NULL);
		gck_build_string(&builder, "rule", violation->rule);
		gck_build_string(&builder, "code", violation->code);
		gck_build_string(&builder, "path",
						 gck_text_clip(violation->path, strlen(violation->path), GCK_MAX_PATH));
		gck_build_string(&builder, "detail", violation->detail);
		if (violation->disclose)
			gck_build_datum(&builder, "disclose", BoolGetDatum(true), false, BOOLOID);
		if (with_causes && violation->cause)
			gck_build_string(&builder, "cause", violation->cause);
		gck_build_end(&builder);
	}
	return gck_build_finish(&builder);
}
