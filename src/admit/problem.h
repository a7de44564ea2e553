/*
 * problem.h
 *		A receipt as Problem Details (RFC 9457), safe to show to the model.
 */
#ifndef GCK_ADMIT_PROBLEM_H
#define GCK_ADMIT_PROBLEM_H

#include "ledger/record.h"

#define GCK_PROBLEM_TYPE_PREFIX "urn:gatecheck:problem:"

/* JSON text; NULL for a receipt on which no gate failed.  Without its record, looks that up. */
extern char *gck_problem_text(const GckReceipt *receipt, const GckRecord *record);

/* The detail of too_many_attempts where the limit is the task's, and not that of one target. */
#define GCK_TASK_SPENT "The task has had too many refusals."

#endif
