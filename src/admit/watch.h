/*
 * watch.h
 *		Seeing what a step's functions and triggers read and write.
 */
#ifndef GCK_ADMIT_WATCH_H
#define GCK_ADMIT_WATCH_H

#include "admit/admit.h"

/*
 * Takes turns for what triggers write in the rest of the statement that inserts this attached row,
 * which has passed.  Call it in a trigger, with the memory that lasts as long as that statement.
 */
extern void gck_watch_insertion(const GckAdmission *row, MemoryContext statement);

/*
 * Raises if a statement of an effect, told by the privileges that it needs, writes for a trigger
 * what the verdicts on several attached rows rest on.  Short paths start no executor to show that.
 */
extern void gck_watch_effect_writes(const List *permissions);

/* Installs the executor's hook. */
extern void gck_watch_init(void);

#endif
