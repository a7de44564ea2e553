/*
 * admit.c
 *		A contract's verdict on a document.
 *
 * The verdict is on the normalized document, since that is what the effects see.  Most documents
 * are normalized already and raise no doubt, and are through after one pass.  Each further pass
 * has the whole of the work limit.
 */
#include "postgres.h"

#include "schema/explain.h"

/* Does the document pass, within the limits?  Starts the run afresh. */
static bool
check(GckRun *run, const GckNode *node, const Jsonb *document)
{
	gck_run_start(run);
	return gck_check(run, node, gck_json_root(document)) && run->limit == GCK_LIMIT_NONE;
}

/* A condition may look at a property that has a default, so those are written first. */
static Jsonb *
normalize(GckRun *run, const GckSchema *schema, const GckNode *node, Jsonb *document)
{
	Jsonb *first = document;
	Jsonb *second;

	gck_run_start(run);
	if (schema->has_conditions && schema->has_defaults)
		first = gck_normalize(run, node, document, true);
	second = gck_normalize(run, node, first, false);
	if (first != document && first != second)
		pfree(first);
	return second;
}

/* The document's violations.  "failed" says that it is known to have some. */
static List *
explain(const GckSchema *schema, const GckNode *node, const Jsonb *document, bool failed)
{
	GckRun run;

	gck_run_start(&run);
	return gck_explain(&run, schema, node, gck_json_root(document), failed);
}

/* Returns the document normalized if it passes the node, or else NULL and its violations. */
Jsonb *
gck_admit_value(const GckSchema *schema, const GckNode *node, Jsonb *document, List **violations)
{
	const Jsonb *given = document;
	GckRun run;
	bool passed = check(&run, node, document);

	Assert(schema->contract);
	if (run.limit == GCK_LIMIT_NONE &&
		(passed ? run.unnormalized || run.doubts > 0 : schema->has_defaults))
	{
		GckRun writing;
		Jsonb *normalized = normalize(&writing, schema, node, document);

		if (writing.limit != GCK_LIMIT_NONE)
		{
			run.limit = writing.limit;
			passed = false;
		}
		else if (normalized != document)
			passed = check(&run, node, normalized);
		document = normalized;
	}

	*violations = NIL;
	if (likely(passed) && (run.doubts == 0 || explain(schema, node, document, false) == NIL))
		return document;

	/* Looking for the string that a pattern stopped at is cheap; repeating all the work is not. */
	if (run.limit == GCK_LIMIT_NONE || run.limit == GCK_LIMIT_PATTERN)
		*violations = explain(schema, node, document, true);
	else
		*violations = list_make1(gck_explain_limit(run.limit, ""));
	if (document != given)
		pfree(document);
	return NULL;
}

/* The same, for the schema's root. */
Jsonb *
gck_schema_admit(const GckSchema *schema, Jsonb *document, List **violations)
{
	return gck_admit_value(schema, schema->root, document, violations);
}
