/*
 * bind.c
 *		Giving variables their values from the proposal, the context and the admission itself.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "admit/shelf.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/settings.h"
#include "schema/datum.h"
#include "json/pointer.h"

/* Finds a variable's value in its document; absent if there is none. */
static GckJson
locate(const GckAdmission *admission, const GckVariable *variable, int element)
{
	GckJson value;
	ListCell *cell;

	Assert(variable->shape != NULL);
	Assert(variable->source != GCK_FROM_ELEMENT || variable->loop != NULL);
	if (unlikely(variable->source == GCK_FROM_ELEMENT))
	{
		const GckElement *found = &admission->bindings.steps[variable->loop->id].elements[element];

		value = variable->beside ? found->beside : found->value;
	}
	else if (variable->source == GCK_FROM_CONTEXT)
		value = gck_json_root(admission->input.context);
	else
		value = gck_json_root(admission->record.receipt.proposal);
	foreach(cell, variable->path)
		value = gck_json_get(value, lfirst(cell));
	return value;
}

/* Is the variable part of the context, which the application wrote and not the model? */
static bool
is_from_context(const GckVariable *variable)
{
	while (variable->source == GCK_FROM_ELEMENT)
		variable = gck_variable_array(variable);
	return variable->source == GCK_FROM_CONTEXT;
}

/* Where in the proposal an element of a gate_each is; empty if it is the context's. */
const char *
gck_bind_element_pointer(const GckAdmission *admission, const GckStep *loop, int element,
						 bool beside)
{
	const GckElement *found = &admission->bindings.steps[loop->id].elements[element];
	const GckVariable *array = beside ? loop->beside : loop->items;

	if (is_from_context(array))
		return "";
	return psprintf("%s/%d", gck_bind_pointer(admission, array, found->parent), found->index);
}

/* Where in the proposal a document's variable is. */
const char *
gck_bind_pointer(const GckAdmission *admission, const GckVariable *variable, int element)
{
	StringInfoData pointer;
	ListCell *cell;

	if (is_from_context(variable))
		return "";
	initStringInfo(&pointer);
	if (variable->source == GCK_FROM_ELEMENT)
		appendStringInfoString(&pointer, gck_bind_element_pointer(admission, variable->loop,
																  element, variable->beside));
	foreach(cell, variable->path)
		gck_json_pointer_append(&pointer, lfirst(cell), strlen(lfirst(cell)));
	return pointer.data;
}

/* The model gets a violation for its value, and the caller an error for the context's. */
static GckViolation *
document_violation(const GckAdmission *admission, const GckVariable *variable, int element,
				   const char *code, const char *detail)
{
	if (is_from_context(variable))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("context does not fit operation \"%s\"", admission->contract->operation),
				errdetail("At %s: %s", variable->name, detail),
				errhint("Pass another value for it."));
	return gck_violation(code, gck_bind_pointer(admission, variable, element), detail);
}

/* The violation for a field that does not fit the SQL type that it is used as. */
GckViolation *
gck_bind_unfit(const GckAdmission *admission, const GckVariable *variable, int element)
{
	return document_violation(admission, variable, element, "type",
							  psprintf("Expected %s.", gck_datum_expected(variable->type)));
}

/* Converts a document's field to its variable's type.  An absent or null one stays NULL. */
static void
bind_field(GckAdmission *admission, const GckVariable *variable, int element, ParamExternData *cell)
{
	GckJson value = locate(admission, variable, element);
	MemoryContext caller = CurrentMemoryContext;
	bool fits;

	if (gck_json_is_null(value))
		return;
	if (unlikely(admission->bindings.copies))
		MemoryContextSwitchTo(admission->bindings.copies);
	fits = gck_datum_from_json(value, variable->type, &cell->value);
	MemoryContextSwitchTo(caller);
	cell->isnull = !fits;

	/* Under only_if, it counts only if its step runs. */
	if (unlikely(!fits) && variable->is_needed)
		gck_verdict_add(admission, GCK_GATE_SCHEMA, gck_bind_unfit(admission, variable, element));
	else if (unlikely(!fits))
		cell->pflags = GCK_VALUE_UNFIT;
}

/* Gives a parameter a value that is known and not null. */
static void
set_value(ParamExternData *cell, Datum value)
{
	cell->value = value;
	cell->isnull = false;
	cell->pflags = 0;
}

/* Gives a variable its value for one element, or marks it as waiting for a step. */
static void
bind_variable(GckAdmission *admission, const GckVariable *variable, int element,
			  ParamExternData *cell)
{
	const char *caller = admission->request->caller;

	*cell = (ParamExternData){.isnull = true, .ptype = variable->type};
	switch (variable->source)
	{
		case GCK_FROM_PROPOSAL:
		case GCK_FROM_CONTEXT:
		case GCK_FROM_ELEMENT:
			bind_field(admission, variable, element, cell);
			break;
		case GCK_FROM_INDEX:
			set_value(cell,
					  Int32GetDatum(
						  admission->bindings.steps[variable->loop->id].elements[element].index));
			break;
		case GCK_FROM_GIVEN:
			set_value(cell, JsonbPGetDatum(admission->input.given));
			break;
		case GCK_FROM_RECEIPT_ID:
			set_value(cell, UUIDPGetDatum(&admission->id));
			break;
		case GCK_FROM_CALLER:
			set_value(cell, CStringGetTextDatum(caller ? caller : admission->record.caller));
			break;
		case GCK_FROM_STEP:
		case GCK_FROM_NOW:
			cell->pflags = GCK_VALUE_UNKNOWN;
			break;
	}
}

/* Reads the clock for gate.now, if the contract uses it. */
void
gck_bind_now(GckAdmission *admission)
{
	if (unlikely(admission->contract->now))
		set_value(gck_variable_value(admission, admission->contract->now, 0),
				  TimestampTzGetDatum(GetCurrentTimestamp()));
}

/* Returns the length of one array of a gate_each; or -1, if it fails the schema gate. */
static int
check_array(GckAdmission *admission, const GckStep *each, int parent, GckJson array, int taken)
{
	int count = array.kind == GCK_JSON_ARRAY ? (int) gck_json_count(array) : 0;
	const char *code = NULL;
	const char *detail = NULL;

	if (array.kind != GCK_JSON_ARRAY && !gck_json_is_null(array))
	{
		code = "type";
		detail = "Expected an array.";
	}
	else if (count < each->min)
	{
		code = "minItems";
		detail = psprintf("Expected at least %d item%s.", each->min, each->min == 1 ? "" : "s");
	}
	else if (count > gck_max_elements - taken)
	{
		code = "maxItems";
		detail = psprintf("Expected at most %d items in all.", gck_max_elements);
	}
	if (code == NULL)
		return count;
	gck_verdict_add(admission, GCK_GATE_SCHEMA,
					document_violation(admission, each->items, parent, code, detail));
	return -1;
}

/* Is the second array of a gate_each as long as the first?  If not, it fails the schema gate. */
static bool
check_beside(GckAdmission *admission, const GckStep *each, int parent, GckJson beside, int count)
{
	const GckVariable *wrong = each->beside;
	const GckVariable *right = each->items;
	int have = beside.kind == GCK_JSON_ARRAY ? (int) gck_json_count(beside) : 0;
	int want = count;

	if (have == want)
		return true;
	Assert(each->beside != NULL);

	/* Only the proposal's array can be mended. */
	if (is_from_context(wrong))
	{
		wrong = each->items;
		right = each->beside;
		want = have;
		have = count;
	}
	gck_verdict_add(
		admission, GCK_GATE_SCHEMA,
		document_violation(admission, wrong, parent, have < want ? "minItems" : "maxItems",
						   psprintf("Expected %d item%s%s%s.", want, want == 1 ? "" : "s",
									is_from_context(right) ? "" : ", one for each item of ",
									gck_bind_pointer(admission, right, parent))));
	return false;
}

/* The elements of a nested gate_each, under all of their parents, make one list. */
static void
list_elements(GckAdmission *admission, const GckStep *each)
{
	GckStepState *state = &admission->bindings.steps[each->id];
	int room = 8;

	state->elements = palloc(sizeof(GckElement) * room);
	for (int parent = 0; parent < gck_step_count(admission, each); parent++)
	{
		GckJson array = locate(admission, each->items, parent);
		int count = check_array(admission, each, parent, array, state->count);
		GckJson beside = each->beside ? locate(admission, each->beside, parent) : array;
		GckJsonCursor cursor;
		GckJsonCursor second;

		if (count < 0 || !check_beside(admission, each, parent, beside, count) || count == 0)
			continue;
		if (state->count + count > room)
		{
			room = Max(room * 2, state->count + count);
			state->elements = repalloc(state->elements, sizeof(GckElement) * room);
		}
		cursor = gck_json_cursor(array, 0);
		second = gck_json_cursor(beside, 0);
		for (int i = 0; i < count; i++)
			state->elements[state->count++] =
				(GckElement){gck_json_next(&cursor),
							 each->beside ? gck_json_next(&second) : GCK_JSON_NONE, i, parent};
	}
}

/* Fails the schema gate for a large integer with an exponent, which only the text still shows. */
static void
check_exponents(GckAdmission *admission)
{
	Jsonb *floats = admission->input.floats;
	List *violations;
	Jsonb *normalized = gck_schema_admit(admission->contract->schema, floats, &violations);
	ListCell *cell;

	if (normalized && normalized != floats)
		pfree(normalized);

	/* All else has been judged, perhaps after its version was put right. */
	foreach(cell, violations)
	{
		if (strcmp(((GckViolation *) lfirst(cell))->code, "type") == 0)
			gck_verdict_add(admission, GCK_GATE_SCHEMA, lfirst(cell));
	}
}

/* Binds every variable of a proposal that has passed its schema.  May fail the schema gate. */
void
gck_bind_documents(GckAdmission *admission)
{
	const GckContract *contract = admission->contract;
	ListCell *cell;

	if (unlikely(admission->input.floats))
		check_exponents(admission);
	if (unlikely(admission->request->placement) &&
		VARSIZE(admission->record.receipt.proposal) >= GCK_SHELF_MIN_SIZE)
		admission->bindings.copies =
			AllocSetContextCreate(CurrentMemoryContext, "gatecheck fields", ALLOCSET_SMALL_SIZES);
	admission->bindings.steps = palloc0(sizeof(GckStepState) * contract->nsteps);
	foreach(cell, contract->loops)
		list_elements(admission, lfirst(cell));

	admission->bindings.params = makeParamList(list_length(contract->variables));
	admission->bindings.values =
		palloc(sizeof(ParamExternData *) * list_length(contract->variables));
	foreach(cell, contract->variables)
	{
		const GckVariable *variable = lfirst(cell);
		ParamExternData *values = &admission->bindings.params->params[variable->id];
		int count = 1;

		if (unlikely(variable->loop))
		{
			*values = (ParamExternData){.isnull = true, .ptype = variable->type};
			count = admission->bindings.steps[variable->loop->id].count;
			values = palloc(sizeof(ParamExternData) * count);
		}
		admission->bindings.values[variable->id] = values;
		for (int i = 0; i < count; i++)
			bind_variable(admission, variable, i, &values[i]);
	}
}

/* Binds again what comes from the documents of an admission that has been on the shelf. */
void
gck_bind_again(GckAdmission *admission)
{
	ListCell *cell;

	Assert(admission->shelved != NULL && !gck_failed(admission));
	foreach(cell, admission->contract->loops)
	{
		GckStepState *state = &admission->bindings.steps[((GckStep *) lfirst(cell))->id];

		pfree(state->elements);
		state->count = 0;
		list_elements(admission, lfirst(cell));
	}
	foreach(cell, admission->contract->variables)
	{
		const GckVariable *variable = lfirst(cell);
		int count = variable->loop ? admission->bindings.steps[variable->loop->id].count : 1;

		if (variable->source != GCK_FROM_PROPOSAL && variable->source != GCK_FROM_CONTEXT &&
			variable->source != GCK_FROM_ELEMENT && variable->source != GCK_FROM_GIVEN)
			continue;
		for (int i = 0; i < count; i++)
			bind_variable(admission, variable, i, gck_variable_value(admission, variable, i));
	}
}
