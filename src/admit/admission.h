/*
 * admission.h
 *		The state of one proposal on its way through the gates.  Private to this folder.
 *
 * Each phase fills in a part of its own.  An admission that has to start over is thrown away.
 */
#ifndef GCK_ADMIT_ADMISSION_H
#define GCK_ADMIT_ADMISSION_H

#include "datatype/timestamp.h"
#include "portability/instr_time.h"
#include "utils/hsearch.h"
#include "utils/resowner.h"
#include "utils/snapshot.h"

#include "admit/inspect.h"
#include "turn/claim.h"
#include "json/builder.h"

/* Flags on a variable's value, beside the server's own in "pflags". */
#define GCK_VALUE_UNKNOWN 0x4000 /* its step has not found it */
#define GCK_VALUE_UNFIT 0x8000	 /* the document's value is not of the variable's type */

/* The most bytes kept of a rule's detail, or of an error's message. */
#define GCK_MAX_DETAIL 1000

/* What a phase tells the driver.  A failed gate is no reason to start over. */
typedef enum GckProgress
{
	GCK_PROCEED,
	GCK_START_OVER /* something changed under it, and it has no verdict */
} GckProgress;

/* Where locks and reads get their rows. */
typedef enum GckRowSource
{
	GCK_ROWS_LIVE,
	GCK_ROWS_FACTS
} GckRowSource;

/* What an error means while a step is running.  Between steps, it is always raised. */
typedef enum GckErrorPolicy
{
	GCK_ERROR_REJECTS,		 /* one about the data fails the step's gate */
	GCK_ERROR_KEEPS_VERDICT, /* the verdict has been reached, and such an error only ends the step
							  */
	GCK_ERROR_IS_EARLY, /* the step is not due yet, and may never run: start over, and leave it till
						   then */
	GCK_ERROR_IS_CONFLICT /* the step passed under one snapshot, so the other must be stale */
} GckErrorPolicy;

/* The request, as parsed and matched to a version. */
typedef struct GckInput
{
	const GckVersion *version; /* if the one asked for is not enforced, the one that would be */
	Jsonb *given;			   /* NULL if it did not parse */
	Jsonb *floats;			   /* see gck_json_parse_with_floats() */
	Jsonb *context;			   /* normalized, unless there is a "context_error" */
	GckViolation *parse_error;
	GckViolation *context_error;
} GckInput;

/* An element of a gate_each, or a row of a gate_lock_all, which has only a parent. */
typedef struct GckElement
{
	GckJson value;
	GckJson beside;
	int index;
	int parent; /* the element of the enclosing loop, if there is one */
} GckElement;

typedef struct GckStepState
{
	int count; /* a loop's elements, under all of their parents */
	GckElement *elements;
	uint8 *rows; /* a lock's or read's GckFound, for each time that it runs */
} GckStepState;

/* The values of the contract's variables. */
typedef struct GckBindings
{
	ParamListInfo params;	  /* those of the selected element */
	ParamExternData **values; /* for each variable, one value or one per element */
	GckStepState *steps;
	MemoryContext copies; /* the values of a large proposal's fields, if it may be shelved */

	/* What keeps a large value from being copied for every element.  Made when first needed. */
	MemoryContext scratch; /* holds what the last expression on an element allocated */
	HTAB *fetched;		   /* the rows' out-of-line values */
	Size kept;			   /* bytes in the other values that were copied for elements */

	/* Where the facts fell short. */
	const GckVariable *missing_fact; /* a replay could not be finished without it */
	bool unfit_fact;				 /* that one is there, but not of its type */
	bool stored_total;				 /* a total was taken from the facts, for want of its terms */
} GckBindings;

typedef struct GckLockSet
{
	List *items;  /* of GckLockItem, in the order in which they were found */
	bool unsure;  /* they may have changed since, and must be found again */
	bool located; /* every lock has its row, for certain */

	GckClaims claims; /* the turns to take before the rows */
	bool provisional; /* some step's turns cannot be named until it is due */
	bool held;		  /* the lock phase is over */
	bool must_wait;	  /* it is too late to start over, so wait for a turn even out of order */
	bool missed;	  /* it could not take a turn, and must start over */
} GckLockSet;

/* What a batch knows of its turns.  It is kept when the batch starts over. */
typedef struct GckTurns
{
	bool several;	   /* the batch has more than one request */
	bool wide;		   /* values are too many or too late, so it takes whole tables' turns */
	bool lazy;		   /* a value raised an error ahead of its step */
	GckClaims missed;  /* turns that it could name only late, to be waited for next time */
	int missed_before; /* how many of those it had at this start */
	int misses;		   /* how many starts have added to them */
	int deadlocks;	   /* how many more of them it may answer by starting over */
	const GckRecord
		*busy_hold; /* one that it could not end, to be waited for before the next start */

	/* In this start. */
	bool waited;  /* it has had its one wait */
	bool entered; /* it has looked at the registry, which then gave it "mark" */
	uint64 mark;
	ResourceOwner
		owner;		 /* of a batch of several: it outlasts a rejected admission's subtransaction */
	List *triggered; /* the tables in which triggers have changed rows */
} GckTurns;

/* What the call is about. */
typedef struct GckTarget
{
	List *names;	/* of StringInfo */
	bool known;		/* otherwise a gate failed first, and the names are those found until then */
	bytea *digests; /* of the names; NULL until they are needed */
	bool is_search; /* they come from a gate_lock_all */
	List *searches; /* the names of those of its searches that found rows */
} GckTarget;

/* The step that is running, if one is. */
typedef struct GckRunning
{
	const GckStep *step;
	int element;
	GckErrorPolicy on_error;
	Snapshot snapshot; /* the one that all its reads must use, if that matters */
	bool deferred;	   /* the last effect stands for what all of them have deferred */
} GckRunning;

typedef struct GckEffects
{
	const GckAdmission *outer; /* the admission whose effect made this call, if one did */

	/* An effect that has already happened, and the row that it returns. */
	const GckStep *done;
	NullableDatum *done_row;
} GckEffects;

/* What the policy gate finds. */
typedef struct GckReview
{
	GckBuilder failures; /* becomes the hold's "seen" */
	bool new_rule;		 /* an approval fails a rule that did not hold it */
	GckHold hold;		 /* what a new hold would show, and the votes that count */
	bool only_votes;	 /* the verdict is that the same hold goes on waiting, with those votes */

	/* An approval's values are read again after its effects, as the rows would be without those. */
	bool has_written;
	CommandId before_effects;
} GckReview;

/* What goes into the receipt and its evidence.  The gate that failed is in the receipt. */
typedef struct GckVerdict
{
	List *violations;
	bool explained; /* the reference gate failed, and a rule speaks in its place */
	bool broken;	/* a step could not be evaluated */
	Jsonb *facts;	/* an observer's, collected where an error is its own */
	GckReview review;
	List *observers;
	bool observed;

	bool tracing;
	double lap; /* by gck_seconds() */
	double elapsed[GCK_GATE_NONE];
} GckVerdict;

struct GckAdmission
{
	const GckRequest *request;
	GckMode mode;
	GckRowSource source;
	const GckContract *contract; /* NULL for a replay, or if the version is not supported */

	GckInput input;
	GckBindings bindings;
	GckLockSet locks;
	GckTurns *turns; /* the batch's */
	GckTarget target;
	GckTrail *trail; /* NULL unless it is placed by target */
	GckRunning running;
	GckEffects effects;
	GckVerdict verdict;
	struct GckShelved *shelved; /* NULL unless it waits on its batch's shelf */

	pg_uuid_t id;
	GckRecord record;  /* the one that it will store */
	GckRecord *replay; /* if set, the answer instead */
};

/* Has a gate failed? */
static inline bool
gck_failed(const GckAdmission *admission)
{
	return unlikely(admission->record.receipt.gate != GCK_GATE_NONE);
}

/* Is its verdict one to act on? */
static inline bool
gck_takes_locks(const GckAdmission *admission)
{
	return likely(admission->mode != GCK_MODE_ASSESS);
}

/* The time in seconds, for measuring durations. */
static inline double
gck_seconds(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return INSTR_TIME_GET_DOUBLE(now);
}

/* A duration, as the ledger stores it. */
static inline int
gck_microseconds(double seconds)
{
	return (int) Min(seconds * USECS_PER_SEC, PG_INT32_MAX);
}

/* How many times a step runs. */
static inline int
gck_step_count(const GckAdmission *admission, const GckStep *step)
{
	return unlikely(step->loop) ? admission->bindings.steps[step->loop->id].count : 1;
}

/* The run of its step that gave a variable its value for this element. */
static inline int
gck_variable_run(const GckAdmission *admission, const GckVariable *variable, int element)
{
	const GckStep *step = variable->step;

	return step->lock.all ? admission->bindings.steps[step->id].elements[element].parent : element;
}

/* Where a variable's value is kept.  "element" matters only if it varies with a loop. */
static inline ParamExternData *
gck_variable_value(const GckAdmission *admission, const GckVariable *variable, int element)
{
	return &admission->bindings.values[variable->id][unlikely(variable->loop) ? element : 0];
}

#endif
