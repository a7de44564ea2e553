/*
 * task.h
 *		The idempotency gate for calls that are placed by target.  Private to this folder.
 *
 * In the order in which they are called.  Each does nothing for a call that has no trail.
 */
#ifndef GCK_ADMIT_TASK_H
#define GCK_ADMIT_TASK_H

#include "admit/admission.h"

/* Reads the task's trail, and sets admission->replay if that needs no contract. */
extern void gck_task_look_up(GckAdmission *admission);

/* When its turn in a batch comes: makes it a replay, refuses it, or gives it the next place. */
extern void gck_task_place(GckAdmission *admission);

/* Once its target is known: fails the gate if an earlier call on that stands in the way. */
extern void gck_task_check_target(GckAdmission *admission);

/* Just before its record is written. */
extern GckProgress gck_task_finish(GckAdmission *admission);

/* Once it is decided: lets the later calls of its batch see it. */
extern void gck_task_note(GckAdmission *admission);

#endif
