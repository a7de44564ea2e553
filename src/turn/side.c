/*
 * side.c
 *		A pattern, with what one backend knows of the patterns that it takes turns with.
 */
#include "postgres.h"

#include "storage/proc.h"

#include "base/compat.h"
#include "turn/registry.h"
#include "turn/side.h"

/* Lists the pairs again, in "memory", if the registry has changed. */
void
gck_side_refresh(GckSide *side, MemoryContext memory)
{
	uint64 generation = gck_registry_generation();
	List *others;
	GckPair *pairs;
	ListCell *cell;

	if (side->generation == generation)
		return;
	others = gck_registry_patterns(side->pattern.table);
	pairs = MemoryContextAlloc(memory, sizeof(GckPair) * list_length(others));
	if (side->pairs)
		pfree(side->pairs);
	side->pairs = pairs;
	side->npairs = 0;
	side->on_values = false;
	foreach(cell, others)
	{
		const GckPattern *other = &((GckAnnounced *) lfirst(cell))->pattern;
		GckPair *pair = &pairs[side->npairs];
		GckTurn turn = gck_pattern_turn(&side->pattern, other, &pair->columns);

		if (turn < GCK_TURN_VALUE)
			continue;
		pair->hash = gck_pattern_hash_pair(&side->pattern, other);
		pair->on_value = turn == GCK_TURN_VALUE;
		side->on_values |= pair->on_value;
		side->npairs++;
	}
	side->generation = generation;
}

/* May this transaction rely on the pattern?  With "wait", it always may on return. */
bool
gck_side_settle(GckSide *side, bool wait)
{
	bool for_good;

	if (side->settled || side->settled_in == gck_local_transaction())
		return true;
	if (!gck_registry_settle(&side->pattern, wait, &for_good))
		return false;
	side->settled = for_good;
	side->settled_in = gck_local_transaction();
	return true;
}
