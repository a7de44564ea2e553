/*
 * rollback.h
 *		The versions that were in force before one.
 */
#ifndef GCK_MUTATE_ROLLBACK_H
#define GCK_MUTATE_ROLLBACK_H

#include "catalog/operation.h"

/* The other GckVersions that are or were enforced: those that still are first, then the latest. */
static inline List *
gck_rollback_candidates(const GckOperation *operation, const GckVersion *version)
{
	List *current = NIL;
	List *former = NIL;
	ListCell *cell;

	foreach(cell, operation->versions)
	{
		GckVersion *other = lfirst(cell);

		if (other != version && other->state == GCK_STATE_ENFORCE)
			current = lappend(current, other);
		else if (other != version && other->was_enforced)
			former = lappend(former, other);
	}
	return list_concat(current, former);
}

#endif
