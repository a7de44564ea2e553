/*
 * inspect.c
 *		What code outside this folder may know of an admission.
 */
#include "postgres.h"

#include "admit/admission.h"

/* The request, with the operation as it was when the admission last started. */
const GckRequest *
gck_admission_request(const GckAdmission *admission)
{
	return admission->request;
}

/* The version that judged it. */
const GckVersion *
gck_admission_version(const GckAdmission *admission)
{
	return admission->input.version;
}

/* That version, compiled. */
const GckContract *
gck_admission_contract(const GckAdmission *admission)
{
	return admission->contract;
}

/* The proposal before defaults; NULL if it did not parse. */
Jsonb *
gck_admission_given(const GckAdmission *admission)
{
	return admission->input.given;
}

/* The context, after defaults. */
Jsonb *
gck_admission_context(const GckAdmission *admission)
{
	return admission->input.context;
}

/* Its own record, or the one that it replays. */
const GckRecord *
gck_admission_record(const GckAdmission *admission)
{
	return admission->replay ? admission->replay : &admission->record;
}

/* That record's receipt. */
GckReceipt *
gck_admission_receipt(const GckAdmission *admission)
{
	return &unconstify(GckRecord *, gck_admission_record(admission))->receipt;
}

/* Did a gate fail? */
bool
gck_admission_failed(const GckAdmission *admission)
{
	return gck_admission_receipt(admission)->gate != GCK_GATE_NONE;
}

/*
 * The first gate that it did not pass.  Its receipt names a later one if a rule explained a lock.
 */
GckGate
gck_admission_reached(const GckAdmission *admission)
{
	GckGate gate = gck_admission_receipt(admission)->gate;

	return admission->verdict.explained ? Min(gate, GCK_GATE_REFERENCE) : gate;
}

/* The GckViolations of the gate that failed. */
const List *
gck_admission_violations(const GckAdmission *admission)
{
	return admission->verdict.violations;
}

/* How many elements a loop has.  What is in no loop runs once, so NULL has one. */
int
gck_admission_elements(const GckAdmission *admission, const GckStep *loop)
{
	Assert(admission->bindings.steps != NULL);
	return loop ? admission->bindings.steps[loop->id].count : 1;
}

/* What became of a lock's or a read's row, for one element. */
GckFound
gck_admission_found(const GckAdmission *admission, const GckStep *step, int element)
{
	const uint8 *rows = admission->bindings.steps[step->id].rows;

	return rows && element < gck_step_count(admission, step) ? rows[element] : GCK_ROW_NOT_SOUGHT;
}

/* The GckLockItems that its locks found. */
const List *
gck_admission_lock_items(const GckAdmission *admission)
{
	return admission->locks.items;
}
