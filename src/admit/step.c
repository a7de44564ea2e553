/*
 * step.c
 *		Running one step on one element.
 *
 * A variable that varies with a loop has a value for each element: of the array of a gate_each, or
 * of the rows of a gate_lock_all.  Selecting an element copies those values into the one parameter
 * list that every expression and statement reads.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "admit/row.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/sqlstate.h"
#include "base/text.h"

/* The most that an admission holds of what its steps compute for each element. */
#define MAX_KEPT_MB 32

typedef struct Fetched
{
	Oid key[2]; /* the TOAST table, and the value's id in it */
	Datum value;
} Fetched;

/* Makes a step the running one, and puts one element's values in the parameter list. */
void
gck_step_select(GckAdmission *admission, const GckStep *step, int element)
{
	Assert(element >= 0 && element < gck_step_count(admission, step));
	CHECK_FOR_INTERRUPTS();
	admission->running.step = step;
	admission->running.element = element;
	for (const GckStep *loop = step->loop; unlikely(loop); loop = loop->loop)
	{
		ListCell *cell;

		foreach(cell, loop->varying)
		{
			int id = ((GckVariable *) lfirst(cell))->id;

			admission->bindings.params->params[id] = admission->bindings.values[id][element];
		}
		element = admission->bindings.steps[loop->id].elements[element].parent;
	}
}

/* A variable that the fragment uses and whose value has one of these flags; or NULL. */
static const GckVariable *
find_flagged(const GckAdmission *admission, const GckFragment *fragment, uint16 flags)
{
	ListCell *cell;

	foreach(cell, fragment->variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (admission->bindings.params->params[variable->id].pflags & flags)
			return variable;
	}
	return NULL;
}

/* A variable that the fragment uses and whose step has not found it; NULL if there is none. */
const GckVariable *
gck_step_lacks(const GckAdmission *admission, const GckFragment *fragment)
{
	return find_flagged(admission, fragment, GCK_VALUE_UNKNOWN);
}

/* Fails a gate, if the error policy says so, and leaves the phases by raising an error. */
pg_noreturn static void
raise_violation(GckAdmission *admission, GckGate gate, GckViolation *violation)
{
	const GckStep *step = admission->running.step;

	if (admission->running.on_error == GCK_ERROR_REJECTS)
	{
		gck_verdict_add_error(admission, gate, violation);
		admission->running.step = step;
		admission->running.on_error = GCK_ERROR_KEEPS_VERDICT;
	}
	ereport(ERROR, errcode(ERRCODE_GATE_STEP_FAILED),
			errmsg("step \"%s\" failed: %s", step->title, violation->code));
}

/* Ends the judging, or the effects, with a rejection at the step's gate. */
void
gck_step_fail(GckAdmission *admission, const char *code, const char *detail)
{
	raise_violation(admission, admission->running.step->gate,
					gck_step_violation(admission, code, detail));
}

/* Raises 40001, for a snapshot that misses something which the admission depends on. */
void
gck_step_serialization_failure(const GckAdmission *admission)
{
	ereport(
		ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		errmsg("could not serialize access due to concurrent update"),
		errdetail(
			"Rows that operation \"%s\" depends on have changed since the transaction's snapshot was taken.",
			admission->contract->operation),
		errhint("Retry the transaction with the same key."));
}

/* The element of an enclosing loop that the selected one belongs to. */
static int
element_in(const GckAdmission *admission, const GckStep *outer)
{
	int element = admission->running.element;

	for (const GckStep *loop = admission->running.step->loop; loop != outer; loop = loop->loop)
		element = admission->bindings.steps[loop->id].elements[element].parent;
	return element;
}

/* Which of another step's rows belongs to the selected element, whose loops must lead to it. */
int
gck_step_element_of(const GckAdmission *admission, const GckStep *step)
{
	if (step->lock.all)
		return element_in(admission, step);
	return step->loop ? element_in(admission, step->loop) : 0;
}

/* Does each name that the fragment uses have a value of its type? */
bool
gck_step_is_ready(const GckAdmission *admission, const GckFragment *fragment)
{
	return find_flagged(admission, fragment, GCK_VALUE_UNKNOWN | GCK_VALUE_UNFIT) == NULL;
}

/* The missing fact that makes a variable unknown: itself, or one that its step needed. */
static const GckVariable *
root_cause(const GckAdmission *admission, const GckVariable *variable)
{
	const GckStep *step = variable->step;
	ListCell *cell;

	if (variable->source != GCK_FROM_STEP)
		return variable;
	foreach(cell, step->kind == GCK_STEP_TOTAL ? step->value.variables : step->only_if.variables)
	{
		const GckVariable *used = lfirst(cell);
		int count = used->loop ? admission->bindings.steps[used->loop->id].count : 1;

		for (int i = 0; i < count; i++)
		{
			if (gck_variable_value(admission, used, i)->pflags & GCK_VALUE_UNKNOWN)
				return root_cause(admission, used);
		}
	}
	return variable;
}

/* Raises unless each name that the fragment uses has a value of its type. */
void
gck_step_require(GckAdmission *admission, const GckFragment *fragment)
{
	const GckVariable *variable =
		find_flagged(admission, fragment, GCK_VALUE_UNKNOWN | GCK_VALUE_UNFIT);
	const GckStep *step = admission->running.step;

	if (likely(variable == NULL))
		return;
	if (admission->bindings.params->params[variable->id].pflags & GCK_VALUE_UNFIT)
	{
		int element = element_in(admission, variable->loop);
		GckViolation *violation;

		/* If the value is the context's, the error is the caller's and no step's. */
		admission->running.step = NULL;
		violation = gck_bind_unfit(admission, variable, element);
		admission->running.step = step;
		raise_violation(admission, GCK_GATE_SCHEMA, violation);
	}
	if (admission->bindings.missing_fact == NULL)
		admission->bindings.missing_fact = root_cause(admission, variable);
	gck_step_fail(admission, "rule_error",
				  psprintf("The facts lack %s.", admission->bindings.missing_fact->name));
}

/* Evaluates one of the selected step's expressions.  The result lasts until the next one's. */
Datum
gck_step_evaluate(GckAdmission *admission, const GckFragment *fragment, bool *isnull)
{
	MemoryContext caller;
	Datum result;

	Assert(fragment->expression != NULL);
	gck_step_require(admission, fragment);
	if (likely(admission->running.step->loop == NULL))
		return gck_expression_run(fragment->expression, admission->bindings.params, isnull);

	if (admission->bindings.scratch)
		MemoryContextReset(admission->bindings.scratch);
	else
		admission->bindings.scratch = AllocSetContextCreate(
			GetMemoryChunkContext(admission), "gatecheck element", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(admission->bindings.scratch);
	result = gck_expression_run(fragment->expression, admission->bindings.params, isnull);
	MemoryContextSwitchTo(caller);
	return result;
}

/* Evaluates a fragment as text, cut to this many bytes; NULL for a null. */
const char *
gck_step_text(GckAdmission *admission, const GckFragment *fragment, int limit)
{
	bool isnull;
	Datum value = gck_step_evaluate(admission, fragment, &isnull);
	text *whole;
	char *start;

	if (isnull)
		return NULL;
	whole = DatumGetTextPP(value);
	start = gck_text_clip(VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole), limit);
	if (PointerGetDatum(whole) != value)
		pfree(whole);
	return start;
}

/* The selected rule's or lock's own detail, for a violation; NULL if it has none to give. */
const char *
gck_step_detail(GckAdmission *admission)
{
	const GckFragment *detail = &admission->running.step->detail;

	/* A replay need not have the facts that only a detail uses. */
	if (detail->expression == NULL || gck_step_lacks(admission, detail) ||
		list_length(admission->verdict.violations) >= GCK_MAX_VIOLATIONS)
		return NULL;
	return gck_step_text(admission, detail, GCK_MAX_DETAIL);
}

/* Runs one of the step's statements under the active snapshot. */
uint64
gck_step_run(GckAdmission *admission, GckStatement *statement, GckRowCallback callback, void *arg)
{
	gck_step_require(admission, &admission->running.step->value);
	return gck_statement_run(statement, admission->bindings.params, callback, arg);
}

/* Evaluates only_if.  A step that does not apply has null columns. */
bool
gck_step_applies(GckAdmission *admission)
{
	bool isnull;
	bool applies;

	if (likely(admission->running.step->only_if.expression == NULL))
		return true;
	applies =
		DatumGetBool(gck_step_evaluate(admission, &admission->running.step->only_if, &isnull));
	if (isnull)
		gck_step_fail(admission, "rule_error", "The step's only_if is neither true nor false.");
	if (!applies)
		gck_step_set_row(admission, GCK_ROW_NOT_SOUGHT);
	return applies;
}

/* A copy that outlives the row, the snapshot and the subtransaction that it came from. */
Datum
gck_step_copy(Datum value, bool byval, int length)
{
	if (length == -1 && unlikely(VARATT_IS_EXTERNAL(DatumGetPointer(value))))
		return PointerGetDatum(PG_DETOAST_DATUM(value));
	return datumCopy(value, byval, length);
}

/* The same for each column of a row. */
NullableDatum *
gck_step_copy_row(TupleDesc columns, const Datum *values, const bool *nulls)
{
	NullableDatum *row = palloc(sizeof(NullableDatum) * columns->natts);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		row[i].isnull = nulls[i];
		row[i].value = nulls[i] ? 0 : gck_step_copy(values[i], column->attbyval, column->attlen);
	}
	return row;
}

/* Fetches an out-of-line value.  Elements that lead to one row share one copy. */
static Datum
fetch_once(GckAdmission *admission, Datum value)
{
	struct varatt_external pointer;
	Fetched wanted;
	Fetched *fetched;

	if (admission->bindings.fetched == NULL)
	{
		HASHCTL options = {.keysize = sizeof(wanted.key),
						   .entrysize = sizeof(Fetched),
						   .hcxt = GetMemoryChunkContext(admission)};

		admission->bindings.fetched = hash_create("gatecheck fetched values", 16, &options,
												  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value));
	wanted = (Fetched){{pointer.va_toastrelid, pointer.va_valueid}};
	fetched = hash_search(admission->bindings.fetched, wanted.key, HASH_FIND, NULL);
	if (fetched == NULL)
	{
		wanted.value = gck_step_copy(value, false, -1);
		fetched = hash_search(admission->bindings.fetched, wanted.key, HASH_ENTER, NULL);
		fetched->value = wanted.value;
	}
	return fetched->value;
}

/* Copies one element's value, unless the element before has the same.  Fails past the limit. */
static Datum
keep_for_element(GckAdmission *admission, const GckVariable *variable, Datum value)
{
	int element = admission->running.element;
	const ParamExternData *before =
		element > 0 ? gck_variable_value(admission, variable, element - 1) : NULL;

	if (before && !before->isnull && before->pflags == 0 &&
		datumIsEqual(before->value, value, false, -1))
		return before->value;
	admission->bindings.kept += VARSIZE_ANY(DatumGetPointer(value));
	if (admission->bindings.kept > (Size) MAX_KEPT_MB * 1024 * 1024)
		gck_step_fail(admission, "rule_error",
					  psprintf("The values that steps give for each element take more than %d MB.",
							   MAX_KEPT_MB));
	return gck_step_copy(value, false, -1);
}

/* Gives a variable a copy of this value, for one element. */
void
gck_step_set_at(GckAdmission *admission, const GckVariable *variable, int element, Datum value,
				bool isnull)
{
	ParamExternData *cell = gck_variable_value(admission, variable, element);

	if (unlikely(isnull))
		cell->value = 0;
	else if (likely(variable->loop == NULL) || variable->typlen != -1)
		cell->value = gck_step_copy(value, variable->typbyval, variable->typlen);
	else if (VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
		cell->value = fetch_once(admission, value);
	else
		cell->value = keep_for_element(admission, variable, value);
	cell->isnull = isnull;
	cell->pflags = 0;
}

/* The same for the selected element. */
void
gck_step_set(GckAdmission *admission, const GckVariable *variable, Datum value, bool isnull)
{
	Assert(variable->step == NULL || !variable->step->lock.all);
	gck_step_set_at(admission, variable, admission->running.element, value, isnull);
}

/*
 * Gives the selected gate_lock_all more rows, with unknown values.  Returns the first one's number.
 */
int
gck_step_add_rows(GckAdmission *admission, int count)
{
	const GckStep *step = admission->running.step;
	GckStepState *state = &admission->bindings.steps[step->id];
	int first = state->count;
	Size total = (Size) first + count;
	ListCell *cell;

	Assert(step->lock.all && count >= 0);
	state->elements = state->elements ? repalloc(state->elements, sizeof(GckElement) * total)
									  : palloc(sizeof(GckElement) * total);
	for (Size i = first; i < total; i++)
		state->elements[i] = (GckElement){.parent = admission->running.element};
	foreach(cell, step->varying)
	{
		const GckVariable *variable = lfirst(cell);
		ParamExternData **values = &admission->bindings.values[variable->id];

		*values = repalloc(*values, sizeof(ParamExternData) * total);
		for (Size i = first; i < total; i++)
			(*values)[i] = (ParamExternData){0, true, GCK_VALUE_UNKNOWN, variable->type};
	}
	state->count += count;
	return first;
}

/* Notes what became of the step's row.  Unless it was found, its columns are null. */
void
gck_step_set_row(GckAdmission *admission, GckFound state)
{
	const GckStep *step = admission->running.step;
	GckStepState *own = &admission->bindings.steps[step->id];
	ListCell *cell;

	if (likely(own->rows == NULL))
		own->rows = palloc0(gck_step_count(admission, step));
	own->rows[admission->running.element] = (uint8) state;
	if (likely(state == GCK_ROW_FOUND) || step->lock.all)
		return;
	foreach(cell, step->outputs)
		gck_step_set(admission, lfirst(cell), 0, true);
}

/* Makes the step's columns unknown, so that no other step runs on them. */
void
gck_step_forget(GckAdmission *admission)
{
	const GckStep *step = admission->running.step;
	int run = admission->running.element;
	int end = step->lock.all ? admission->bindings.steps[step->id].count : run + 1;
	ListCell *cell;

	foreach(cell, step->outputs)
	{
		for (int i = step->lock.all ? 0 : run; i < end; i++)
		{
			if (gck_variable_run(admission, lfirst(cell), i) == run)
				gck_variable_value(admission, lfirst(cell), i)->pflags = GCK_VALUE_UNKNOWN;
		}
	}
}

/* How many bytes a variable's value has, if its type has no fixed length; otherwise 0. */
Size
gck_step_size(const GckVariable *variable, const ParamExternData *value)
{
	return variable->typlen != -1 || value->isnull ? 0
												   : toast_raw_datum_size(value->value) - VARHDRSZ;
}

/* Is the type's text the same under all settings?  False when in doubt. */
static bool
prints_plainly(Oid type)
{
	return type == TEXTOID || type == INT8OID || type == INT4OID || type == UUIDOID ||
		   type == NUMERICOID || type == BOOLOID || type == VARCHAROID || type == BPCHAROID ||
		   type == INT2OID;
}

/* Call it before making text or JSON of a value, which may read settings or run a cast. */
void
gck_step_prepare_output(const GckAdmission *admission, Oid type)
{
	if (unlikely(!prints_plainly(type)))
		gck_run_as_impose(admission->contract->environment,
						  type < FirstGenbkiObjectId && TypeCategory(type) == TYPCATEGORY_DATETIME
							  ? GCK_IMPOSE_LOCALE
							  : GCK_IMPOSE_ALL);
}

/* The element that the step runs on, or else the one field of the proposal that it uses. */
static const char *
step_pointer(const GckAdmission *admission)
{
	const GckStep *step = admission->running.step;
	const GckStep *each = gck_step_each(step->loop);
	const char *pointer = NULL;
	ListCell *cell;

	if (admission->running.deferred)
		return "";
	if (each)
		return gck_bind_element_pointer(admission, each, element_in(admission, each),
										each->beside && step->about == GCK_ABOUT_BESIDE);
	foreach(cell, step->kind == GCK_STEP_RULE ? step->value.named : step->value.variables)
	{
		const GckVariable *variable = lfirst(cell);
		const char *field;

		if (variable->source != GCK_FROM_PROPOSAL)
			continue;
		field = gck_bind_pointer(admission, variable, 0);
		if (pointer && strcmp(pointer, field) != 0)
			return "";
		pointer = field;
	}
	return pointer ? pointer : "";
}

/* A violation in the selected step's name, which points at what the step is about. */
GckViolation *
gck_step_violation(const GckAdmission *admission, const char *code, const char *detail)
{
	GckViolation *violation = gck_violation(code, step_pointer(admission), detail);

	violation->rule = admission->running.step->rule;
	return violation;
}
