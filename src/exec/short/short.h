/*
 * short.h
 *		Running simple plans without starting the executor.  Private to this folder.
 */
#ifndef GCK_EXEC_SHORT_SHORT_H
#define GCK_EXEC_SHORT_SHORT_H

#include "nodes/execnodes.h"

#include "exec/analyze.h"

/* Where the rows of one run of a statement go, on either path. */
typedef struct GckOutput
{
	GckRowCallback callback;
	void *arg;
	MemoryContext context; /* the callback's */
	uint64 count;		   /* rows selected or changed */
} GckOutput;

/* Returns false if no more rows are wanted. */
static inline bool
gck_output_row(const GckOutput *output, TupleTableSlot *row)
{
	MemoryContext own;
	bool more;

	if (output->callback == NULL)
		return true;
	slot_getallattrs(row);
	own = MemoryContextSwitchTo(output->context);
	more = output->callback(output->arg, row->tts_values, row->tts_isnull);
	MemoryContextSwitchTo(own);
	return more;
}

/* One kind of short path. */
typedef struct GckShortMethods
{
	/* Is the plan of this kind?  Analyzes all that it would evaluate.  The table is locked. */
	bool (*accepts)(const PlannedStmt *plan, Relation table, GckAnalysis *analysis);

	/* Makes the state to keep, in the current context.  It must hold no pin or reference. */
	void *(*prepare)(const PlannedStmt *plan, GckSetRelation *table, List *references,
					 EState *estate);

	/*
	 * Runs in a context that is reset afterwards.  Returns false, having written and sent nothing,
	 * to hand the statement over to the executor.
	 */
	bool (*run)(void *state, GckOutput *output);
} GckShortMethods;

extern const GckShortMethods gck_short_select;
extern const GckShortMethods gck_short_modify;

typedef struct GckShortPath GckShortPath;

extern bool gck_short_server_matches(void);
extern GckShortPath *gck_short_create(GckPlans *plans, PlannedStmt *plan, const char *source);
extern bool gck_short_run(GckShortPath *path, ParamListInfo params, GckOutput *output);
extern bool gck_short_accepts_scan(const Plan *node, GckAnalysis *analysis);
extern ProjectionInfo *gck_short_projection(List *targets, ExprContext *context);

#endif
