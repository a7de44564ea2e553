/*
 * analyze.h
 *		Finding out what code a statement or an expression can run.  Private to this folder.
 */
#ifndef GCK_EXEC_ANALYZE_H
#define GCK_EXEC_ANALYZE_H

#include "exec/plan_set.h"

/* Start with only "plans" set.  Whatever is surveyed becomes a dependency of that set. */
typedef struct GckAnalysis
{
	GckPlans *plans;
	GckImposed pins;	  /* what must be pinned while the code runs */
	bool opaque;		  /* an expression may run anything, so its state cannot be kept */
	bool draws_sequence;  /* evaluating it once more would leave a trace */
	bool in_trigger_when; /* internal */
} GckAnalysis;

/* Takes an expression, a Query or a list of them. */
extern void gck_analyze_node(GckAnalysis *survey, void *node);

/* Surveys what a command on a table runs besides its plan.  CMD_UNKNOWN stands for any command. */
extern void gck_analyze_target(GckAnalysis *survey, Relation table, CmdType command);

#endif
