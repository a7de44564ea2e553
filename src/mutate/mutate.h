/*
 * mutate.h
 *		Changing one thing at a time in a good proposal, and seeing which gate stops it.
 */
#ifndef GCK_MUTATE_MUTATE_H
#define GCK_MUTATE_MUTATE_H

#include "admit/inspect.h"

typedef struct GckMutation
{
	const char *kind;
	const char *path; /* NULL if it is the context that was changed */
	const char *proposal;
	GckGate expected; /* GCK_GATE_NONE if no gate has to stop it */
	const GckAdmission *admission;
	bool ok;
} GckMutation;

/* Runs in a memory context that is reset after it. */
typedef void (*GckMutationSink)(void *arg, const GckMutation *mutation);

/*
 * Judges every mutation of an assessed proposal that committed, as its request was judged.  On
 * stored facts, those that would have needed other facts are left out.
 */
extern void gck_mutate(const GckAdmission *good, GckMutationSink sink, void *arg);

#endif
