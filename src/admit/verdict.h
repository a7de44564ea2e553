/*
 * verdict.h
 *		From violations and errors to a receipt.  Private to this folder.
 */
#ifndef GCK_ADMIT_VERDICT_H
#define GCK_ADMIT_VERDICT_H

#include "admit/admission.h"

extern void gck_verdict_clear(GckAdmission *admission);
extern void gck_verdict_add(GckAdmission *admission, GckGate gate, GckViolation *violation);
extern void gck_verdict_add_error(GckAdmission *admission, GckGate gate, GckViolation *violation);
extern void gck_verdict_refuse_key(GckAdmission *admission, const char *code, const char *detail);
extern bool gck_verdict_is_about_data(const ErrorData *error);
extern bool gck_verdict_outlives_deadlock(GckTurns *turns, const ErrorData *error);
extern GckProgress gck_verdict_absorb(GckAdmission *admission, ErrorData *error);
extern void gck_verdict_lap(GckAdmission *admission, GckGate gate);
extern void gck_verdict_finish(GckAdmission *admission);

#endif
