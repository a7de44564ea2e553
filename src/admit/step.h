/*
 * step.h
 *		Running one step on one element, and giving variables their values.  Private to this folder.
 */
#ifndef GCK_ADMIT_STEP_H
#define GCK_ADMIT_STEP_H

#include "admit/admission.h"

/* step.c.  The others act on the step and element that were selected last. */
extern void gck_step_select(GckAdmission *admission, const GckStep *step, int element);
extern const GckVariable *gck_step_lacks(const GckAdmission *admission,
										 const GckFragment *fragment);
extern bool gck_step_is_ready(const GckAdmission *admission, const GckFragment *fragment);
extern int gck_step_element_of(const GckAdmission *admission, const GckStep *step);
extern void gck_step_require(GckAdmission *admission, const GckFragment *fragment);
extern bool gck_step_applies(GckAdmission *admission);
extern Datum gck_step_evaluate(GckAdmission *admission, const GckFragment *fragment, bool *isnull);
extern uint64 gck_step_run(GckAdmission *admission, GckStatement *statement,
						   GckRowCallback callback, void *arg);
extern void gck_step_set(GckAdmission *admission, const GckVariable *variable, Datum value,
						 bool isnull);
extern void gck_step_set_at(GckAdmission *admission, const GckVariable *variable, int element,
							Datum value, bool isnull);
extern int gck_step_add_rows(GckAdmission *admission, int count);
extern const char *gck_step_text(GckAdmission *admission, const GckFragment *fragment, int limit);
extern const char *gck_step_detail(GckAdmission *admission);
extern void gck_step_set_row(GckAdmission *admission, GckFound state);
extern void gck_step_forget(GckAdmission *admission);
extern Size gck_step_size(const GckVariable *variable, const ParamExternData *value);
extern Datum gck_step_copy(Datum value, bool byval, int length);
extern GckViolation *gck_step_violation(const GckAdmission *admission, const char *code,
										const char *detail);
pg_noreturn extern void gck_step_fail(GckAdmission *admission, const char *code,
									  const char *detail);
pg_noreturn extern void gck_step_serialization_failure(const GckAdmission *admission);

/* bind.c: values from the proposal, the context and the admission itself. */
extern void gck_bind_documents(GckAdmission *admission);
extern void gck_bind_again(GckAdmission *admission);
extern void gck_bind_now(GckAdmission *admission);
extern GckViolation *gck_bind_unfit(const GckAdmission *admission, const GckVariable *variable,
									int element);
extern const char *gck_bind_element_pointer(const GckAdmission *admission, const GckStep *loop,
											int element, bool beside);

/* facts.c: values to and from stored facts. */
extern Jsonb *gck_facts_collect(const GckAdmission *admission);
extern void gck_facts_bind_gate(GckAdmission *admission);
extern GckFound gck_facts_bind_row(GckAdmission *admission);
extern int gck_facts_bind_rows(GckAdmission *admission, int most);
extern void gck_facts_bind_total(GckAdmission *admission);

#endif
