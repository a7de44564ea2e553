/*
 * attempt.c
 *		Trying a version on input that was not meant for it.
 *
 * A context that does not fit raises, as the caller's own mistake.  In a fixture or a mutation it
 * is a finding, and the others must still be judged.
 */
#include "postgres.h"

#include "mutate/attempt.h"

typedef struct Assessment
{
	const GckRequest *request;
	GckAdmission *admission;
} Assessment;

/* Does the work, and returns an error that is the input's or the contract's fault. */
ErrorData *
gck_attempt(GckWork work, void *arg)
{
	ErrorData *error = gck_subtransaction(work, arg);

	if (error == NULL)
		return NULL;
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
			if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
				return error;
			break;
		default:
			break;
	}
	ReThrowError(error);
}

/* A GckWork.  Its subtransaction is kept, so that the next one finds its tables locked already. */
static bool
assess(void *arg)
{
	Assessment *assessment = arg;

	assessment->admission = gck_assess(assessment->request, false);
	return true;
}

/* A dry run, or NULL if it raised such an error. */
GckAdmission *
gck_attempt_assess(const GckRequest *request, ErrorData **error)
{
	Assessment assessment = {request};
	ErrorData *raised = gck_attempt(assess, &assessment);

	Assert(request->text != NULL);
	if (error)
		*error = raised;
	return assessment.admission;
}
