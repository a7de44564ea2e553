/*
 * key.h
 *		The idempotency gate.  Private to this folder.
 */
#ifndef GCK_ADMIT_KEY_H
#define GCK_ADMIT_KEY_H

#include "admit/admission.h"

/*
 * Reads the key's history, and sets admission->replay if the call repeats one.  Needs no contract.
 */
extern GckProgress gck_key_look_up(GckAdmission *admission, List **history);

/* Gives a call that is no replay its place in that history, or fails the gate. */
extern void gck_key_place(GckAdmission *admission, const List *history);

/* Completes the record just before it is written. */
extern GckProgress gck_key_finish(GckAdmission *admission);

/* For task.c. */
extern void gck_key_repeat(GckAdmission *admission, const GckRecord *record);
extern void gck_key_name_earlier(GckAdmission *admission, const GckRecord *earlier);

/* Marks a stored receipt as one that is given again. */
extern GckReceipt *gck_key_replay(GckRecord *record);

/* Once the rows are found: fails the gate unless the key may lock them.  In scope.c. */
extern void gck_scope_check(GckAdmission *admission);

#endif
