/*
 * side.h
 *		A pattern, with what one backend knows of the patterns that it takes turns with.
 */
#ifndef GCK_TURN_SIDE_H
#define GCK_TURN_SIDE_H

#include "turn/pattern.h"

/* The turns between this pattern and one other. */
typedef struct GckPair
{
	uint64 hash;
	bool on_value;
	GckColumns columns; /* whose values name the turn */
} GckPair;

/* Start with only "pattern" set. */
typedef struct GckSide
{
	GckPattern pattern;

	uint64 generation; /* the registry's, when the pairs were listed */
	int npairs;
	GckPair *pairs;
	bool on_values; /* some pair is on a value */

	bool settled;
	LocalTransactionId settled_in; /* if not for good, then for this transaction */
} GckSide;

extern void gck_side_refresh(GckSide *side, MemoryContext memory);
extern bool gck_side_settle(GckSide *side, bool wait);

#endif
