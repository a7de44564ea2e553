/*
 * subtransaction.h
 *		Work that can be undone.
 */
#ifndef GCK_SUBTRANSACTION_H
#define GCK_SUBTRANSACTION_H

/* Returns whether to keep what it did. */
typedef bool (*GckWork)(void *arg);
extern ErrorData *gck_subtransaction(GckWork work, void *arg);
extern ErrorData *gck_subtransaction_try(GckWork work, void *arg);

#endif
