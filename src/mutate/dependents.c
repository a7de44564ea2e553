/*
 * dependents.c
 *		Which of a contract's steps depend on one value of the proposal or the context.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "mutate/mutator.h"
#include "json/pointer.h"

typedef struct Search
{
	const GckAdmission *admission;
	GckSource source;
	const char *pointer;
	GckDependents use;
} Search;

/* Is one JSON Pointer the other, or does it lead into it? */
static bool
is_within(const char *inner, const char *outer)
{
	size_t length = strlen(outer);

	return strncmp(inner, outer, length) == 0 && (inner[length] == '\0' || inner[length] == '/');
}

/* Where a variable's value is; NULL if it is not from the document in question. */
static const char *
pointer_of(const Search *search, const GckVariable *variable, int element)
{
	StringInfoData pointer;
	ListCell *cell;

	if (search->source == GCK_FROM_PROPOSAL && variable->source == GCK_FROM_ELEMENT)
	{
		const char *place = gck_bind_pointer(search->admission, variable, element);

		return *place ? place : NULL;
	}
	if (search->source == GCK_FROM_PROPOSAL && variable->source == GCK_FROM_GIVEN)
		return "";
	if (variable->source != search->source)
		return NULL;
	initStringInfo(&pointer);
	foreach(cell, variable->path)
		gck_json_pointer_append(&pointer, lfirst(cell), strlen(lfirst(cell)));
	return pointer.data;
}

/* Notes the first lock that found a row by the very value. */
static void
note_lock(Search *search, const GckStep *step, int element)
{
	const GckAdmission *admission = search->admission;

	Assert(step->kind == GCK_STEP_LOCK);
	if (search->use.lock == NULL && gck_admission_found(admission, step, element) == GCK_ROW_FOUND)
	{
		search->use.lock = step;
		search->use.element = element;
	}
}

/* Does a lock that uses what is at this pointer use the very value?  So does "id = ANY(p.ids)". */
static bool
names_row(const Search *search, const GckStep *lock, const GckVariable *variable,
		  const char *pointer)
{
	if (!is_within(search->pointer, pointer))
		return false;
	return strcmp(pointer, search->pointer) == 0 ||
		   (lock->lock.all && type_is_array(variable->type));
}

/* Is a variable the value, a part of it, a whole that has it, or found by it? */
static bool
variable_depends(Search *search, const GckStep *step, const GckFragment *fragment,
				 const GckVariable *variable)
{
	int count = gck_admission_elements(search->admission, variable->loop);

	if (variable->source == GCK_FROM_STEP)
		return bms_is_member(variable->step->id, search->use.steps);
	for (int i = 0; i < count; i++)
	{
		const char *pointer = pointer_of(search, variable, i);

		if (pointer == NULL)
			return false;
		if (step->kind == GCK_STEP_LOCK && fragment == &step->value &&
			names_row(search, step, variable, pointer))
			note_lock(search, step, variable->loop == step->loop ? i : 0);
		if (is_within(pointer, search->pointer) || is_within(search->pointer, pointer))
			return true;
	}
	return false;
}

/* The same for any of a fragment's variables. */
static bool
fragment_depends(Search *search, const GckStep *step, const GckFragment *fragment)
{
	bool depends = false;
	ListCell *cell;

	foreach(cell, fragment->variables)
		depends |= variable_depends(search, step, fragment, lfirst(cell));
	return depends;
}

/* Notes which of these steps depend on the value.  Earlier steps must have been searched. */
static void
search_steps(Search *search, const List *steps)
{
	GckDependents *use = &search->use;
	ListCell *cell;

	foreach(cell, steps)
	{
		const GckStep *step = lfirst(cell);

		if (!fragment_depends(search, step, &step->value) &&
			!fragment_depends(search, step, &step->only_if))
			continue;
		search->use.steps = bms_add_member(search->use.steps, step->id);
		if (step->kind == GCK_STEP_LOCK || step->kind == GCK_STEP_RULE)
			use->gates |= GCK_GATES(step->gate);
		use->looked_up |= step->gate == GCK_GATE_REFERENCE && step->kind != GCK_STEP_TOTAL;
		use->written |= step->kind == GCK_STEP_EFFECT;
	}
}

/* What the contract does with the value at this pointer. */
GckDependents
gck_dependents_of(const GckAdmission *admission, GckSource source, const char *pointer)
{
	const GckContract *contract = gck_admission_contract(admission);
	Search search = {admission, source, pointer, .use.written = contract->effects == NIL};

	Assert(source == GCK_FROM_PROPOSAL || source == GCK_FROM_CONTEXT);
	search_steps(&search, contract->locks);
	search_steps(&search, contract->reads);
	for (GckGate gate = GCK_FIRST_RULE_GATE; gate <= GCK_LAST_RULE_GATE; gate++)
		search_steps(&search, contract->rules[gate]);
	search_steps(&search, contract->effects);
	return search.use;
}

/* The same for a field of the context. */
GckDependents
gck_dependents_of_field(const GckAdmission *admission, const char *name)
{
	StringInfoData pointer;

	initStringInfo(&pointer);
	gck_json_pointer_append(&pointer, name, strlen(name));
	return gck_dependents_of(admission, GCK_FROM_CONTEXT, pointer.data);
}

/* Does a fragment use a column of some lock or read, perhaps by way of a total? */
bool
gck_dependents_has_rows(const GckFragment *fragment)
{
	ListCell *cell;

	foreach(cell, fragment->variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable->source == GCK_FROM_STEP && (variable->step->kind != GCK_STEP_TOTAL ||
												  gck_dependents_has_rows(&variable->step->value)))
			return true;
	}
	return false;
}

/* Does the contract tie any row to the context? */
bool
gck_dependents_asks_whose(const GckAdmission *admission)
{
	Search search = {admission, GCK_FROM_CONTEXT, ""};
	ListCell *cell;

	search_steps(&search, gck_admission_contract(admission)->locks);
	search_steps(&search, gck_admission_contract(admission)->reads);
	foreach(cell, gck_admission_contract(admission)->rules[GCK_GATE_AUTHORIZATION])
	{
		const GckStep *rule = lfirst(cell);

		if (gck_dependents_has_rows(&rule->value) && fragment_depends(&search, rule, &rule->value))
			return true;
	}
	return search.use.gates != 0;
}
