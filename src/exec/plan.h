/*
 * plan.h
 *		Statements and expressions, planned once and run many times.
 *
 * They belong to a set, which goes stale as a whole when anything that one of them depends on
 * changes; its owner then builds a new one from source text.  A set lives in the memory context
 * that was current when it was created, and ends with it.  Going stale frees nothing.
 *
 * Everything here is called inside a session of the set's environment, except opening and closing.
 * Parameters are PARAM_EXTERN, in a ParamListInfo without hooks.  A set survives an error in any of
 * its members, and a member may be run again while it is running.
 */
#ifndef GCK_EXEC_PLAN_H
#define GCK_EXEC_PLAN_H

#include "access/tupdesc.h"
#include "nodes/params.h"
#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"

#include "exec/run_as.h"

typedef struct GckPlans GckPlans;
typedef struct GckOpenPlans GckOpenPlans;
typedef struct GckStatement GckStatement;
typedef struct GckExpression GckExpression;

/* Create the set before analyzing its members, so that it misses no invalidation. */
extern GckPlans *gck_plans_create(const GckEnvironment *environment);

/* Adds a relation that no member names, but that the set depends on. */
extern void gck_plans_add_relation(GckPlans *plans, Oid relid, LOCKMODE mode);

/* Makes the set go stale when a relation changes, without ever locking or opening it. */
extern void gck_plans_watch_relation(GckPlans *plans, Oid relid);

extern bool gck_plans_are_stale(const GckPlans *plans);

/*
 * Locks and opens the set's relations, which keeps the plans usable until they are closed, even
 * if the set goes stale meanwhile.  Returns NULL if it is stale already.  Members may be run in
 * subtransactions in between; close under the resource owner that opened.  The handle is
 * allocated in the current context, and needs no closing after an error.
 */
extern GckOpenPlans *gck_plans_open(GckPlans *plans);
extern void gck_plans_close(GckOpenPlans *open);

/* Opens a set, stale or not, whose locks are still held from earlier in the same statement. */
extern GckOpenPlans *gck_plans_reopen(GckPlans *plans);

/*
 * Rewrites and plans an analyzed SELECT, INSERT, UPDATE, DELETE or MERGE, which is not changed.
 * "keyed" says that the statement is meant to reach few rows, so an index is to be used even while
 * the table is small.  A statement on a single table is always taken to be so.
 */
extern GckStatement *gck_statement_create(GckPlans *plans, Query *query, const char *source,
										  bool keyed);

/* Gets each row of a SELECT or of RETURNING, valid during the call.  False ends a SELECT early. */
typedef bool (*GckRowCallback)(void *arg, const Datum *values, const bool *nulls);

/*
 * Runs a statement under the active snapshot, with its triggers, and returns the number of rows
 * selected or changed.  The callback, which may be NULL, runs in the caller's memory context.
 * The caller advances the command counter between writes.
 */
extern uint64 gck_statement_run(GckStatement *statement, ParamListInfo params,
								GckRowCallback callback, void *arg);

/*
 * Is this a SELECT that finds at most one row of one table by an immediate unique index, and
 * looks at nothing but that row and its parameters?  False when in doubt.
 */
extern bool gck_statement_is_point_lookup(const GckStatement *statement);

/* Plans an analyzed expression, with collations assigned, that has no Var and no subquery. */
extern GckExpression *gck_expression_create(GckPlans *plans, Expr *expr);

/* The result is in the current context, or points into a parameter or the set. */
extern Datum gck_expression_run(GckExpression *expression, ParamListInfo params, bool *isnull);

#endif
