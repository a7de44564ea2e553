/*
 * plan.h
 *		Statements and expressions, planned once and run many times.
 *
 * They belong to a set, which goes stale as a whole when anything that one of them depends on
 * changes; its owner then builds a new one from source text.  A set lives in the memory context
 * that was current when it was created, and ends with it.  Going stale frees nothing.
 *
 * Members are created and run between gck_run_as_enter() and gck_run_as_leave() for the set's
 * environment.  Parameters are PARAM_EXTERN, in a ParamListInfo without hooks, which the executor's
 * hooks see as it was given.  A set survives an error in any of its members, and a member may be
 * run again while it is running.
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

extern GckPlans *gck_plans_create(const GckEnvironment *environment);
extern void gck_plans_add_relation(GckPlans *plans, Oid relid, LOCKMODE mode);
extern void gck_plans_watch_relation(GckPlans *plans, Oid relid);
extern void gck_plans_prefer_generic(GckPlans *plans);
extern bool gck_plans_are_stale(const GckPlans *plans);
extern GckOpenPlans *gck_plans_open(GckPlans *plans);
extern GckOpenPlans *gck_plans_open_beside(GckPlans *plans, const GckPlans *open);
extern bool gck_plans_lock_covers(const GckPlans *plans, Oid relid, LOCKMODE mode);
extern void gck_plans_close(GckOpenPlans *open);
extern GckOpenPlans *gck_plans_reopen(GckPlans *plans);
extern GckStatement *gck_statement_create(GckPlans *plans, Query *query, const char *source,
										  bool keyed);

/* Gets each row of a SELECT or of RETURNING, valid during the call.  False ends a SELECT early. */
typedef bool (*GckRowCallback)(void *arg, const Datum *values, const bool *nulls);
extern uint64 gck_statement_run(GckStatement *statement, ParamListInfo params,
								GckRowCallback callback, void *arg);
extern bool gck_statement_is_point_lookup(const GckStatement *statement);
extern bool gck_statement_was_point_lookup(const GckStatement *statement);
extern bool gck_statement_may_defer(const GckStatement *statement);
extern bool gck_statement_is_cheap(GckStatement *statement, ParamListInfo params);
extern GckExpression *gck_expression_create(GckPlans *plans, Expr *expr);
extern Datum gck_expression_run(GckExpression *expression, ParamListInfo params, bool *isnull);

#endif
