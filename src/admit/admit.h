/*
 * admit.h
 *		The pipeline, as its entry points see it.
 *
 * Everything is allocated in the current memory context, which should be short-lived.
 */
#ifndef GCK_ADMIT_H
#define GCK_ADMIT_H

#include "base/violation.h"
#include "catalog/operation.h"
#include "ledger/hold.h"

typedef struct GckAdmission GckAdmission;

/* Where one of a response's calls stands under its key, as decided from the whole list of them. */
typedef struct GckPlacement
{
	int place;
	const GckDigest *content;
	int known; /* how many records the call's history had when that was decided */

	/* At most one of these. */
	GckRecord *repeats; /* replay this */
	const GckRecord
		*follows;		   /* it repairs this rejection of a whole response, in another history */
	GckViolation *refusal; /* fail the idempotency gate */
	bool unlisted;		   /* record the verdict outside every history */

	/* Set by the pipeline.  It raises if the history has grown, and the list must start over. */
	bool outdated;
	GckAdmission *admission;
} GckPlacement;

typedef struct GckRequest
{
	const GckOperation *operation;
	Jsonb *context; /* an object, with the grant's pins applied */

	/* The proposal: the model's text, or else a document that needs no parsing. */
	const char *text;
	int length;
	Jsonb *document;

	/* It came in a provider's response, which may have failed the response gate. */
	GckPlacement *placement;
	GckViolation *refusal;

	const char *version;	  /* the caller's choice among the enforced ones */
	const GckVersion *forced; /* judge by this one, whichever version the proposal names */
	bool any_version;		  /* with "forced": even one that the operation does not have */

	const char *caller; /* gate.caller, where that is not the current user */
	const char *key;
	int call;
	const pg_uuid_t *repair_of;
	const char *model;
	const char *correlation_id;

	bool unqueued; /* a policy failure is answered, but waits for no reviewer */
	Jsonb *facts;  /* judge by these, and read no table */

	/*
	 * A row that someone is inserting, which needs no key.  "check_row" is called once the rules
	 * have been, in the contract's session, and may raise as a step does.
	 */
	void *row;
	void (*check_row)(GckAdmission *admission);

	/* An approval: the record and the hold that it decides, and who approves. */
	const GckRecord *held;
	const GckHold *hold;
	const char *reviewer;
} GckRequest;

/*
 * Starts a request on behalf of the current user, who needs the admit privilege.  The context
 * and "meta" may be NULL.
 */
extern void gck_request_init(GckRequest *request, const char *operation, Jsonb *context,
							 const Jsonb *meta);

/* Raises unless the argument of this name is a JSON object. */
extern void gck_request_require_object(const char *what, const Jsonb *document);

/* Judges under locks, runs the effects, and records the verdict; or replays the key's. */
extern GckReceipt *gck_admit(const GckRequest *request);

/*
 * Judges under locks that the current (sub)transaction takes and keeps, whatever the verdict.
 * The effects and the record are left to the caller.
 */
extern GckAdmission *gck_judge(const GckRequest *request);

/* Judges without locking, writing or recording anything. */
extern GckAdmission *gck_assess(const GckRequest *request, bool trace);

#endif
