/*
 * row.h
 *		Finishing an admission whose proposal is a row that someone else inserts.
 *
 * The row is stored between the verdict and the effects.  So the pipeline stops after judging, in
 * GCK_MODE_JUDGE, and the attached table's triggers call the remaining phases through these.
 */
#ifndef GCK_ADMIT_ROW_H
#define GCK_ADMIT_ROW_H

#include "admit/inspect.h"

/* Gives the row that the contract's INSERT would have returned, or NULL if it returns nothing. */
typedef NullableDatum *(*GckReturning)(void *arg, ParamListInfo params);

/* From "check_row" only. */
extern ParamListInfo gck_row_select_effect(GckAdmission *admission, const GckStep *effect);
extern void gck_row_fail_effect(GckAdmission *admission, const char *detail);

/* Once the row is stored. */
extern void gck_row_apply(GckAdmission *admission, const GckStep *done, GckReturning returning,
						  void *arg);
extern void gck_row_record(GckAdmission *admission);
extern void gck_row_count_refusal(GckAdmission *admission, bool applied);

/* For an attachment that only observes. */
extern GckAdmission *gck_row_observe(const GckRequest *request);
extern GckAdmission *gck_observe_failure(const GckRequest *request, const ErrorData *error);

/* In step.c. */
extern void gck_step_prepare_output(const GckAdmission *admission, Oid type);
extern NullableDatum *gck_step_copy_row(TupleDesc columns, const Datum *values, const bool *nulls);

#endif
