/*
 * analyze.h
 *		Finding out what code a statement or an expression can run.  Private to this folder.
 */
#ifndef GCK_EXEC_ANALYZE_H
#define GCK_EXEC_ANALYZE_H

#include "exec/plan_set.h"

/* Start with only "plans" set.  Whatever is analyzed becomes a dependency of that set. */
typedef struct GckAnalysis
{
	GckPlans *plans;
	GckImposed imposed;	  /* what must be imposed while the code runs */
	bool opaque;		  /* an expression may run anything, so its state cannot be kept */
	bool draws_sequence;  /* evaluating it once more would leave a trace */
	bool defers;		  /* a trigger that it fires can be deferred */
	bool in_trigger_when; /* internal */
} GckAnalysis;

extern void gck_analyze_node(GckAnalysis *analysis, void *node);
extern void gck_analyze_target(GckAnalysis *analysis, Relation table, CmdType command);

#endif
