/*
 * attempt.h
 *		Trying a version on input that was not meant for it.
 */
#ifndef GCK_MUTATE_ATTEMPT_H
#define GCK_MUTATE_ATTEMPT_H

#include "admit/admission.h"
#include "base/subtransaction.h"

/*
 * Does the work in a subtransaction.  Returns the error if it was about the input or the contract,
 * and raises one about the server or the transaction.
 */
extern ErrorData *gck_attempt(GckWork work, void *arg);

/* gck_assess() in such a subtransaction.  After an error, NULL; "error" may be NULL too. */
extern GckAdmission *gck_attempt_assess(const GckRequest *request, ErrorData **error);

/* Did a replay stop short of its verdict, for want of admission->missing_fact? */
static inline bool
gck_attempt_lacks_fact(const GckAdmission *admission)
{
	return admission->missing_fact && gck_failed(admission) &&
		   strcmp(admission->record.receipt.code, "rule_error") == 0;
}

#endif
