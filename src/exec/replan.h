/*
 * replan.h
 *		Statements over partitions, whose plan depends on their values.  Private to this folder.
 */
#ifndef GCK_EXEC_REPLAN_H
#define GCK_EXEC_REPLAN_H

#include "exec/plan_set.h"

typedef struct GckReplanner GckReplanner;
typedef struct GckOwnPlan GckOwnPlan;

/* replan.c */
extern GckReplanner *gck_replan_create(GckPlans *plans, Query *query, List *rewritten,
									   const char *source, bool keyed);
extern bool gck_replan_needs_generic(const GckReplanner *replanner);
extern GckOwnPlan *gck_replan_take(GckReplanner *replanner, ParamListInfo params,
								   GckStatement **statement);
extern void gck_replan_put_back(GckOwnPlan *plan);
extern bool gck_replan_was_point_lookup(const GckReplanner *replanner);
extern bool gck_replan_prunes(const GckReplanner *replanner);

/* statement.c */
extern GckStatement *gck_statement_create_rewritten(GckPlans *plans, Query *query,
													const char *source, bool keyed);
extern void gck_statement_forgo_short_path(GckStatement *statement);

#endif
