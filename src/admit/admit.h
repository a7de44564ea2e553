/*
 * admit.h
 *		The pipeline, as its entry points see it.
 *
 * Everything is allocated in the current memory context, which should be short-lived.
 */
#ifndef GCK_ADMIT_H
#define GCK_ADMIT_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "base/violation.h"
#include "catalog/operation.h"
#include "ledger/hold.h"
#include "ledger/trail.h"

/* One proposal on its way through the gates.  Outside this folder, read it with admit/inspect.h. */
typedef struct GckAdmission GckAdmission;

/* Where the admissions of a batch keep their large proposals.  See admit/shelf.h. */
typedef struct GckShelf GckShelf;

typedef enum GckMode
{
	GCK_MODE_ADMIT, /* lock, judge, run the effects, and record the verdict; or replay the key's */
	GCK_MODE_JUDGE, /* lock and judge; the caller finishes with admit/row.h */
	GCK_MODE_ASSESS /* judge without locking, writing or recording anything */
} GckMode;

/* Where one of a response's calls stands under its key, as decided from the whole list of them. */
typedef struct GckPlacement
{
	int place;
	const GckDigest *content;
	int known; /* how many records the call's history had; if it has grown, the list starts over */

	/* At most one of these. */
	GckRecord *repeats;		  /* replay this */
	const GckRecord *follows; /* it repairs this rejection of a whole response */
	GckViolation *refusal;	  /* fail the idempotency gate */
	bool unlisted;			  /* record the verdict outside every history */

	const GckRecord *earlier; /* what stands in the way, if there is a "refusal" */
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
	GckTrail *trail;
	GckViolation *refusal;

	const char *version;	  /* the caller's choice among the enforced ones */
	const GckVersion *forced; /* judge by this one, whichever version the proposal names */
	bool any_version;		  /* with "forced": even one that the operation does not have */

	const char *caller; /* gate.caller, where that is not the current user */
	const char *key;
	const char *task;
	int call;
	const pg_uuid_t *repair_of;
	const char *model;
	const char *correlation_id;

	bool unqueued; /* a policy failure is answered, but waits for no reviewer */
	Jsonb *facts;  /* take the rows from these, and read no table */

	/*
	 * A row that someone is inserting, which needs no key.  "check_row" is called after the rules,
	 * as the contract's owner, and may use admit/row.h.
	 */
	void *row;
	Relation row_table;
	TupleTableSlot *row_slot;
	void (*check_row)(GckAdmission *admission);

	/* An approval: the record and the hold that it decides, and who approves, with what note. */
	const GckRecord *held;
	const GckHold *hold;
	const char *reviewer; /* or, without "held", who allows a repair */
	const char *note;
	bool amended; /* the proposal is the reviewer's, not the one that was held */
} GckRequest;

/* Requests that are decided together: they lock once, and are then judged one after the other. */
typedef struct GckBatch
{
	GckMode mode;
	bool trace;
	bool atomic; /* unless all of them commit, none does */

	/* Returns a list of GckRequest.  It is called again each time that the batch starts over. */
	List *(*list_requests)(void *arg);
	void *arg;

	/* A batch of several needs one.  Its admissions may still be on it when they are returned. */
	GckShelf *shelf;
} GckBatch;

/*
 * Starts a request on behalf of the current user, who needs the admit privilege.  The context
 * and "meta" may be NULL.
 */
extern void gck_request_init(GckRequest *request, const char *operation, Jsonb *context,
							 const Jsonb *meta);

extern void gck_request_set_key(GckRequest *request, const char *key, const char *task);

/* Runs the pipeline, and returns a decided GckAdmission for each request. */
extern List *gck_pipeline_run(const GckBatch *batch);

/* A batch of one request, in GCK_MODE_ADMIT and in GCK_MODE_ASSESS. */
extern GckReceipt *gck_admit(const GckRequest *request);
extern GckAdmission *gck_assess(const GckRequest *request, bool trace);

#endif
