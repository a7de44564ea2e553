/*
 * target.h
 *		What a call is about.  Private to this folder.
 */
#ifndef GCK_ADMIT_TARGET_H
#define GCK_ADMIT_TARGET_H

#include "admit/admission.h"

/* Sets admission->target and the record's "targets".  Runs after the reads, before the rules. */
extern void gck_target_find(GckAdmission *admission);

/* Sets the record's "target", which gck_target_find() does only where it is sure to be needed. */
extern void gck_target_record(GckAdmission *admission);

/* Appends each column of a row's key, as text after a zero byte. */
extern void gck_target_spell_key(const GckAdmission *admission, const GckLockItem *item,
								 StringInfo name);

/* A set of names (StringInfo) as sorted digests, which is how targets and scopes are stored. */
extern bytea *gck_digests_of(const List *names);
extern size_t gck_digests_count(const bytea *set);
extern size_t gck_digests_count_within(const bytea *set, const bytea *other);

/* Are two stored targets the same in any part?  NULL is no target. */
extern bool gck_target_meets(const bytea *a, const bytea *b);

#endif
