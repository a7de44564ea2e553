/*
 * turns.h
 *		An admission's turns.  Private to this folder.
 */
#ifndef GCK_ADMIT_TURNS_H
#define GCK_ADMIT_TURNS_H

#include "admit/admission.h"
#include "contract/access.h"

/* turns.c, in the order in which an admission calls them. */
extern void gck_turns_settle(GckAdmission *admission);
extern void gck_turns_list(GckAdmission *admission);
extern GckProgress gck_turns_take(const List *admissions);
extern GckProgress gck_turns_confirm(GckAdmission *admission);
extern GckProgress gck_turns_before_step(GckAdmission *admission);
extern bool gck_turns_take_late(GckAdmission *admission, GckAccess *access);
extern void gck_turns_start_over(GckTurns *turns);

/* values.c */
extern Datum gck_values_evaluate(GckAdmission *admission, const GckFragment *fragment,
								 bool *isnull);

/* These add "claim" once for each value, with the value mixed into its hash. */
extern bool gck_values_of_known(GckAdmission *admission, const List *known, GckClaim claim,
								GckClaims *claims);
extern bool gck_values_of_columns(GckAdmission *admission, const GckAccess *access,
								  const GckColumns *columns, GckClaim claim, GckClaims *claims);

/* watch.c */
extern GckProgress gck_watch(GckAdmission *admission,
							 GckProgress (*phases)(GckAdmission *admission));
pg_noreturn extern void gck_watch_refuse_isolation(const GckAdmission *admission);

/* repeats.c */
extern void gck_repeats_check(GckAdmission *admission);

#endif
