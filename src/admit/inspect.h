/*
 * inspect.h
 *		What code outside this folder may know of an admission.
 */
#ifndef GCK_ADMIT_INSPECT_H
#define GCK_ADMIT_INSPECT_H

#include "storage/itemptr.h"

#include "admit/admit.h"
#include "base/compat.h"
#include "contract/contract.h"

/* What became of a lock's or a read's row. */
typedef enum GckFound
{
	GCK_ROW_NOT_SOUGHT,
	GCK_ROW_FOUND,
	GCK_ROW_NOT_FOUND
} GckFound;

/* A row to lock, or a mutex's value. */
typedef struct GckLockItem
{
	GckAdmission *admission;
	const GckStep *step;
	int run;	 /* the element that its step ran on */
	int element; /* the same, or for a gate_lock_all the number of the row */
	int ordinal; /* in the order in which they were found */
	uint64 mutex;
	Oid table;
	ItemPointerData tid;
	Datum key[FLEXIBLE_ARRAY_MEMBER];
} GckLockItem;

/* What was asked.  The contract is NULL for a replay, or if the version is not supported. */
extern const GckRequest *gck_admission_request(const GckAdmission *admission);
extern const GckVersion *gck_admission_version(const GckAdmission *admission);
extern const GckContract *gck_admission_contract(const GckAdmission *admission);
extern Jsonb *gck_admission_given(const GckAdmission *admission);
extern Jsonb *gck_admission_context(const GckAdmission *admission);

/* What was answered. */
extern const GckRecord *gck_admission_record(const GckAdmission *admission);
extern GckReceipt *gck_admission_receipt(const GckAdmission *admission);
extern bool gck_admission_failed(const GckAdmission *admission);
extern GckGate gck_admission_reached(const GckAdmission *admission);
extern const List *gck_admission_violations(const GckAdmission *admission);

/* What its steps found, once the proposal has passed the schema gate. */
extern int gck_admission_elements(const GckAdmission *admission, const GckStep *loop);
extern GckFound gck_admission_found(const GckAdmission *admission, const GckStep *step,
									int element);
extern const List *gck_admission_lock_items(const GckAdmission *admission);
extern const char *gck_bind_pointer(const GckAdmission *admission, const GckVariable *variable,
									int element);

/* Where it was judged by facts: did they have all that it used, and if not, what did they lack? */
extern bool gck_facts_sufficed(const GckAdmission *admission);
extern const char *gck_facts_describe_missing(const GckAdmission *admission);

/* The admission whose effects are running, innermost first; NULL if none is. */
extern const GckAdmission *gck_effects_current(void);

/* How many admissions of this backend have got as far as their effects. */
extern uint64 gck_effects_started(void);

/* A proposal that has been read, but not judged. */
typedef struct GckPreview
{
	Jsonb *given;	   /* NULL if it did not parse */
	Jsonb *normalized; /* after defaults; "given" if it does not fit the schema */
	bool repeatable;
} GckPreview;

#define GCK_TARGET_TAKEN "An earlier call on the same target took effect, or waits for review."

/* For placing a response's calls.  The admissions are those of gck_assess(). */
extern GckPreview gck_input_preview(const GckRequest *request);
extern const GckDigest *gck_key_fingerprint(const GckRequest *request, const Jsonb *proposal,
											const Jsonb *context);
extern GckViolation *gck_key_refuse_repair(const GckAdmission *admission, const GckRecord *latest);
extern bytea *gck_scope_of(const GckAdmission *admission);
extern bool gck_scope_overlaps(const GckAdmission *admission, const bytea *scope);
extern bool gck_target_overlaps(const GckAdmission *admission, const GckRecord *record);
extern const GckRecord *gck_task_obstacle(const GckAdmission *admission, const List *records);

#endif
