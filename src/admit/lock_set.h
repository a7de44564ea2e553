/*
 * lock_set.h
 *		Finding what an admission has to lock.  Private to this folder.
 */
#ifndef GCK_ADMIT_LOCK_SET_H
#define GCK_ADMIT_LOCK_SET_H

#include "utils/snapshot.h"

#include "admit/admission.h"

/* Is it a row that is locked for update? */
static inline bool
gck_item_is_updated_row(const GckLockItem *item)
{
	return item->step->kind == GCK_STEP_LOCK && item->step->lock.mode != LockTupleShare;
}

extern int gck_item_compare(const GckLockItem *a, const GckLockItem *b);

/*
 * Runs the locks and mutexes under the snapshot without locking anything, and fills in their
 * columns.  Returns the items that it found, and fails the reference gate for the others.
 */
extern List *gck_find_items(GckAdmission *admission, Snapshot snapshot);

/* Fails the reference gate for an item that is spoken for. */
extern void gck_find_refuse_duplicate(GckAdmission *admission, const GckLockItem *item,
									  const char *detail);

#endif
