/*
 * run.c
 *		The state of one validation: its limits and its dynamic scope.
 *
 * Steps are handed out in small slices.  Every level of recursion and every loop spends some, so
 * the end of a slice is the one place that looks at interrupts, the stack and the work limit.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/settings.h"
#include "schema/check.h"

/* This many levels of recursion fit in the stack's margin beyond max_stack_depth. */
#define SLICE 256

/* A match costs this many steps, and one more for every so many bytes. */
#define PATTERN_STEPS 4
#define PATTERN_BYTES_PER_STEP 4

/* Starts a run with the whole of the work limit. */
void
gck_run_start(GckRun *run)
{
	int64 steps = Min(SLICE, gck_max_schema_work);

	*run = (GckRun){.steps = steps, .reserve = gck_max_schema_work - steps};
}

/* Stops a run for good.  The first limit that was met is the one that is reported. */
void
gck_run_stop(GckRun *run, GckLimit limit)
{
	Assert(limit != GCK_LIMIT_NONE);
	if (run->limit == GCK_LIMIT_NONE)
		run->limit = limit;
	run->steps = -1;
	run->reserve = 0;
}

/* Hands out the next slice of steps, or stops the run and returns false. */
bool
gck_run_replenish(GckRun *run)
{
	int64 left = run->reserve + run->steps;

	Assert(run->steps < 0);
	CHECK_FOR_INTERRUPTS();
	if (left < 0 || stack_is_too_deep())
	{
		gck_run_stop(run, left < 0 ? GCK_LIMIT_WORK : GCK_LIMIT_DEPTH);
		return false;
	}
	run->steps = Min(SLICE, left);
	run->reserve = left - run->steps;
	return true;
}

/* Does the string match?  The work counts towards the run's limit. */
bool
gck_run_matches(GckRun *run, const GckRegex *regex, GckJson string)
{
	uint64 before = gck_pattern_steps;
	GckMatch match;

	if (!gck_run_spend(run, PATTERN_STEPS + string.len / PATTERN_BYTES_PER_STEP))
		return false;
	match = gck_pattern_match(regex->pattern, string.data, (int) string.len);
	if (match == GCK_MATCH_TOO_COSTLY)
		gck_run_stop(run, GCK_LIMIT_PATTERN);

	/* Many matches, each within the limit for one, must not add up without bound. */
	return gck_run_spend(run, (int64) (gck_pattern_steps - before)) && match == GCK_MATCH_YES;
}

/* The dynamic scope within a node.  If that is a new one, it is put in *storage. */
const GckScope *
gck_scope_enter(const GckScope *outer, const GckNode *node, GckScope *storage)
{
	if (!node->enters_scope)
		return outer;

	/* The outermost anchor wins, so entering a resource again changes nothing. */
	for (const GckScope *scope = outer; scope != NULL; scope = scope->outer)
	{
		if (scope->resource == node->resource)
			return outer;
	}
	*storage = (GckScope){outer, node->resource};
	return storage;
}

/* The target of a node's $dynamicRef or $recursiveRef. */
const GckNode *
gck_scope_resolve(const GckScope *scope, const GckNode *node)
{
	const GckNode *target = node->dynamic_target;

	Assert(target != NULL && node->dynamic_name != NULL);
	for (; scope != NULL; scope = scope->outer)
	{
		ListCell *cell;

		foreach(cell, scope->resource->dynamic_anchors)
		{
			const GckAnchor *anchor = lfirst(cell);

			if (strcmp(anchor->name, node->dynamic_name) == 0)
				target = anchor->node;
		}
	}
	return target;
}
