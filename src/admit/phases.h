/*
 * phases.h
 *		The phases of an admission, in the order in which pipeline.c runs them.
 *
 * From "find" to "apply", they run as the contract's owner, with its plans open.  A step that
 * cannot go on raises, so they also run in a subtransaction, whose error gck_verdict_absorb() turns
 * into a verdict or throws on.  Each does only what is left to do once a gate has failed.
 */
#ifndef GCK_ADMIT_PHASES_H
#define GCK_ADMIT_PHASES_H

#include "admit/admission.h"

/* Prepare, in input.c: parse, look up the key, and check the schema.  It writes nothing. */
extern GckAdmission *gck_input_read(const GckRequest *request, GckMode mode, bool tracing);
extern GckProgress gck_phase_prepare(GckAdmission *admission);

/* Find, lock and confirm, in locks.c.  Locking runs no step, so no error in it is a verdict. */
extern void gck_phase_find(GckAdmission *admission);
extern GckProgress gck_phase_lock(const List *admissions, const GckPlans *open);
extern GckProgress gck_phase_confirm(GckAdmission *admission);
extern bool gck_contract_has_changed(const GckAdmission *admission);

/* Judge, in rules.c, which begins with reads.c. */
extern GckProgress gck_phase_judge(GckAdmission *admission);
extern GckProgress gck_reads_run(GckAdmission *admission);

/* Versions on trial judge the same rows, in observe.c. */
extern void gck_observe(GckAdmission *admission);

/* Apply, in effects.c.  Raises if an effect fails. */
extern GckProgress gck_phase_apply(GckAdmission *admission);

/*
 * Record, in store.c.  Raises if the key's history has grown since it was read.  Only a replay
 * starts over, for a hold that someone else has locked.
 */
extern GckProgress gck_phase_record(GckAdmission *admission);

/* Waits for that hold, if there was one.  Call it once the batch has been rolled back. */
extern void gck_store_await_hold(GckTurns *turns);

/* Counts the verdict and its observers'.  Call it once, when nothing can make it start over. */
extern void gck_store_count(const GckAdmission *admission);
extern bool gck_store_keeps_evidence(const GckAdmission *admission);

/* For a verdict that is reached without the phases. */
extern void gck_input_start_record(GckAdmission *admission);

#endif
