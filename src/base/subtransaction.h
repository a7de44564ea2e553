/*
 * subtransaction.h
 *		Work that can be undone.
 */
#ifndef GCK_SUBTRANSACTION_H
#define GCK_SUBTRANSACTION_H

/* Returns whether to keep what it did. */
typedef bool (*GckWork)(void *arg);

/*
 * Runs work in a subtransaction, in the caller's memory context.  If it raises, it is undone and
 * the error is returned; the caller must rethrow any that it does not understand.
 */
extern ErrorData *gck_subtransaction(GckWork work, void *arg);
extern ErrorData *gck_subtransaction_try(GckWork work, void *arg);

#endif
