/*
 * replan.h
 *		Statements over many partitions, planned for each run.  Private to this folder.
 */
#ifndef GCK_EXEC_REPLAN_H
#define GCK_EXEC_REPLAN_H

#include "exec/plan_set.h"

typedef struct GckReplanner GckReplanner;

extern GckReplanner *gck_replan_create(GckPlans *plans, Query *query, List *rewritten,
									   const char *source, bool keyed);
extern uint64 gck_replan_run(GckReplanner *replanner, ParamListInfo params, GckRowCallback callback,
							 void *arg);
extern bool gck_replan_was_point_lookup(const GckReplanner *replanner);
extern bool gck_replan_is_cheap(GckReplanner *replanner, ParamListInfo params);

#endif
