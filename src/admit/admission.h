/*
 * admission.h
 *		The state of one proposal on its way through the gates, and the stages that it passes.
 *
 * A step that cannot go on raises an error.  Stages that run steps therefore run inside a
 * subtransaction, whose error gck_verdict_absorb() turns into a verdict or throws on.
 */
#ifndef GCK_ADMIT_ADMISSION_H
#define GCK_ADMIT_ADMISSION_H

#include "portability/instr_time.h"
#include "utils/hsearch.h"

#include "admit/admit.h"
#include "base/compat.h"
#include "contract/contract.h"

/* Flags on a variable's value, beside the server's own in "pflags". */
#define GCK_VALUE_UNKNOWN 0x4000 /* its step has not found it */
#define GCK_VALUE_UNFIT 0x8000	 /* the document's value is not of the variable's type */

/* The most bytes kept of a rule's detail, or of an error's message. */
#define GCK_MAX_DETAIL 1000

typedef struct GckElement
{
	GckJson value;
	int index;
	int parent; /* the element of the enclosing gate_each, if there is one */
} GckElement;

typedef enum GckFound
{
	GCK_ROW_NOT_SOUGHT,
	GCK_ROW_FOUND,
	GCK_ROW_NOT_FOUND
} GckFound;

typedef struct GckStepState
{
	int count; /* a gate_each's elements */
	GckElement *elements;
	uint8 *rows; /* a lock's or read's GckFound, for each time that it runs */
} GckStepState;

struct GckAdmission
{
	const GckRequest *request;
	bool locking;
	bool tracing;
	GckRecord record;
	pg_uuid_t id;

	/* Without a contract, the proposal's version is not supported, and "version" is a stand-in. */
	const GckVersion *version;
	const GckContract *contract;
	Jsonb *given;	/* NULL if it did not parse */
	Jsonb *context; /* normalized, unless there is a "context_error" */
	GckViolation *parse_error;
	GckViolation *context_error;

	ParamListInfo params;
	ParamExternData **values; /* for each variable, one value or one per element */
	GckStepState *steps;
	List *targets; /* what was locked */
	bool unsure;   /* it must be found again */
	bool located;  /* every lock has its row */

	/* What keeps a large value from being copied for every element.  Made when first needed. */
	MemoryContext scratch; /* holds what the last expression on an element allocated */
	HTAB *fetched;		   /* the rows' out-of-line values */

	/* While its effects run: the admission whose effect made this call, if one did. */
	const GckAdmission *outer;

	/* An effect that has already happened, and the row that it returns. */
	const GckStep *done;
	NullableDatum *done_row;

	/* What is running, for an error's sake. */
	const GckStep *step;
	int element;
	GckViolation *raised; /* what gck_step_fail() had to say */
	GckGate raised_at;
	bool rechecking; /* an error now means that the snapshot is too old */
	bool settled;	 /* an error now does not change the verdict */

	/* The verdict.  The gate is in the receipt. */
	List *violations;
	bool broken; /* a step could not be evaluated */
	Jsonb *seen; /* the failed policy rules, with the row values that they used */
	const GckVariable *missing_fact; /* a replay could not be finished without it */
	bool unfit_fact;				 /* that one is there, but not of its type */
	bool stored_total; /* a replay took a total from the facts, for want of its terms */
	bool start_over;   /* rows or plans changed under it, and it has no verdict */
	Jsonb *facts;	   /* an observer's, collected where an error is its own */
	List *observers;
	bool observed;

	instr_time lap;
	instr_time elapsed[GCK_GATE_NONE];
};

static inline bool
gck_failed(const GckAdmission *admission)
{
	return admission->record.receipt.gate != GCK_GATE_NONE;
}

static inline int
gck_microseconds(instr_time elapsed)
{
	return (int) Min(INSTR_TIME_GET_MICROSEC(elapsed), PG_INT32_MAX);
}

/* How many times a step runs. */
static inline int
gck_step_count(const GckAdmission *admission, const GckStep *step)
{
	return step->loop ? admission->steps[step->loop->id].count : 1;
}

static inline ParamExternData *
gck_variable_value(const GckAdmission *admission, const GckVariable *variable, int element)
{
	return &admission->values[variable->id][variable->loop ? element : 0];
}

/* pipeline.c */
extern void gck_pipeline_note_retry(int *tries);

/* input.c: from the request to the variables' values. */
extern GckAdmission *gck_input_read(const GckRequest *request, bool locking, bool tracing);
extern void gck_input_start_record(GckAdmission *admission);
extern void gck_input_check(GckAdmission *admission);

/* bind.c */
extern void gck_bind_documents(GckAdmission *admission);
extern void gck_bind_now(GckAdmission *admission);
extern GckViolation *gck_bind_unfit(const GckAdmission *admission, const GckVariable *variable,
									int element);
extern const char *gck_bind_pointer(const GckAdmission *admission, const GckVariable *variable,
									int element);
extern const char *gck_bind_element_pointer(const GckAdmission *admission, const GckStep *loop,
											int element);

/* step.c: running one step on one element. */
extern void gck_step_select(GckAdmission *admission, const GckStep *step, int element);
extern const GckVariable *gck_step_lacks(const GckAdmission *admission,
										 const GckFragment *fragment);
extern void gck_step_require(GckAdmission *admission, const GckFragment *fragment);
extern bool gck_step_applies(GckAdmission *admission);
extern Datum gck_step_evaluate(GckAdmission *admission, const GckFragment *fragment, bool *isnull);
extern uint64 gck_step_run(GckAdmission *admission, GckStatement *statement,
						   GckRowCallback callback, void *arg);
extern void gck_step_set(GckAdmission *admission, const GckVariable *variable, Datum value,
						 bool isnull);
extern void gck_step_set_row(GckAdmission *admission, GckFound state);
extern void gck_step_forget(GckAdmission *admission);
extern void gck_step_prepare_output(const GckAdmission *admission, Oid type);
extern Size gck_step_size(const GckVariable *variable, const ParamExternData *value);
extern Datum gck_step_copy(Datum value, bool byval, int length);
extern NullableDatum *gck_step_copy_row(TupleDesc columns, const Datum *values, const bool *nulls);
extern GckViolation *gck_step_violation(const GckAdmission *admission, const char *code,
										const char *detail);
pg_noreturn extern void gck_step_fail(GckAdmission *admission, const char *code,
									  const char *detail);
pg_noreturn extern void gck_step_serialization_failure(const GckAdmission *admission);

/* locks.c, reads.c, rules.c, effects.c: the stages that run steps. */
extern void gck_locks_find(GckAdmission *admission);
extern void gck_locks_take(GckAdmission *admission);
extern void gck_locks_confirm(GckAdmission *admission);
extern void gck_reads_run(GckAdmission *admission);
extern void gck_rules_check(GckAdmission *admission, GckGate gate);
extern void gck_rules_label(GckAdmission *admission);
extern void gck_effects_run(GckAdmission *admission);

/* The admission whose effects are running, innermost first; NULL if none is. */
extern const GckAdmission *gck_effects_current(void);

/* How many admissions of this backend have got as far as their effects. */
extern uint64 gck_effects_started(void);

/* facts.c */
extern Jsonb *gck_facts_collect(const GckAdmission *admission);
extern void gck_facts_bind_gate(GckAdmission *admission);
extern GckFound gck_facts_bind_row(GckAdmission *admission);
extern void gck_facts_bind_total(GckAdmission *admission);
extern const char *gck_facts_describe_missing(const GckAdmission *admission);

/* key.c */
extern const GckDigest *gck_key_fingerprint(const GckAdmission *admission, const Jsonb *context);
extern GckReceipt *gck_key_consult(GckAdmission *admission);
extern GckReceipt *gck_key_replay(GckRecord *record);
extern bool gck_key_is_closed(const GckAdmission *admission, const GckRecord *latest);

/* scope.c */
extern bytea *gck_scope_of(const GckAdmission *admission);
extern bool gck_scope_overlaps(const bytea *a, const bytea *b);
extern void gck_scope_check(GckAdmission *admission);

/* observe.c */
extern void gck_observe(GckAdmission *admission);
extern GckAdmission *gck_observe_failure(const GckRequest *request, const ErrorData *error);

/* verdict.c */
extern void gck_verdict_clear(GckAdmission *admission);
extern void gck_verdict_add(GckAdmission *admission, GckGate gate, GckViolation *violation);
extern void gck_verdict_refuse_key(GckAdmission *admission, const char *code, const char *detail);
extern bool gck_verdict_is_about_data(const ErrorData *error);
extern void gck_verdict_absorb(GckAdmission *admission, ErrorData *error);
extern void gck_verdict_lap(GckAdmission *admission, GckGate gate);
extern void gck_verdict_finish(GckAdmission *admission);
extern Jsonb *gck_verdict_violations(const List *violations, bool with_causes);

/* store.c */
extern bool gck_store_keeps_evidence(const GckAdmission *admission);
extern void gck_store(GckAdmission *admission);
extern void gck_store_count(const GckAdmission *admission);

#endif
