/*
 * attempt.h
 *		Trying a version on input that was not meant for it.
 */
#ifndef GCK_MUTATE_ATTEMPT_H
#define GCK_MUTATE_ATTEMPT_H

#include "admit/inspect.h"
#include "base/subtransaction.h"

/*
 * Does the work in a subtransaction.  Returns the error if it was about the input or the contract,
 * and raises one about the server or the transaction.
 */
extern ErrorData *gck_attempt(GckWork work, void *arg);

/* gck_assess() in such a subtransaction.  After an error, NULL; "error" may be NULL too. */
extern GckAdmission *gck_attempt_assess(const GckRequest *request, ErrorData **error);

#endif
