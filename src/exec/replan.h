/*
 * replan.h
 *		Statements over partitions, whose plan depends on their values.
 */
#ifndef GCK_EXEC_REPLAN_H
#define GCK_EXEC_REPLAN_H

#include "exec/plan_set.h"

typedef struct GckReplanner GckReplanner;
typedef struct GckOwnPlan GckOwnPlan;

/* Called just before an error that a new start, under a new snapshot, would not meet. */
extern void (*gck_replan_outdated_hook)(void);

/* The rest is private to this folder.  In replan.c: */
extern GckReplanner *gck_replan_create(GckPlans *plans, Query *query, List *rewritten,
									   const char *source, bool keyed);
extern bool gck_replan_needs_generic(const GckReplanner *replanner);
extern GckOwnPlan *gck_replan_take(GckReplanner *replanner, ParamListInfo params,
								   GckStatement **statement);
extern void gck_replan_put_back(GckOwnPlan *plan);
extern bool gck_replan_was_point_lookup(const GckReplanner *replanner);
extern bool gck_replan_prunes(const GckReplanner *replanner);

/* In statement.c: */
extern GckStatement *gck_statement_create_rewritten(GckPlans *plans, Query *query,
													const char *source, bool keyed);
extern void gck_statement_forgo_short_path(GckStatement *statement);

#endif
