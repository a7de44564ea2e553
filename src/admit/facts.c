/*
 * facts.c
 *		The values that a verdict rested on, as JSON, and judging by them instead of by tables.
 *
 *		{"o": {"total": 100}, "stock": [{"qty": 3}, null], "gate": {"now": "..."}}
 *
 * A step has the columns that rules, totals and only_if use: an array if it runs per element, and
 * null for a row that was not found.  A gate_lock_all has an array of rows in place of a row.
 * Totals are computed again, unless facts that were written by hand have a total and not its
 * terms.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "admit/row.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/name_match.h"
#include "base/subtransaction.h"
#include "schema/check.h"
#include "json/builder.h"
#include "json/convert.h"

/* Every element may cite one large row, and a jsonb holds 256 MB at most. */
#define MAX_FACT_BYTES ((Size) 16 * 1024 * 1024)

typedef struct Collector
{
	GckBuilder builder;
	Size room;
} Collector;

/* Is it one of gate.now, gate.caller and gate.receipt_id, and does a verdict rest on it? */
static bool
is_gate_fact(const GckVariable *variable)
{
	return variable->is_fact &&
		   (variable->source == GCK_FROM_NOW || variable->source == GCK_FROM_CALLER ||
			variable->source == GCK_FROM_RECEIPT_ID);
}

typedef struct Fact
{
	GckBuilder *builder;
	const GckVariable *variable;
	const ParamExternData *value;
} Fact;

/* Adds one value to the facts.  A GckWork. */
static bool
build_fact(void *arg)
{
	const Fact *fact = arg;

	gck_build_datum(fact->builder, fact->variable->column, fact->value->value, fact->value->isnull,
					fact->variable->type);
	return false;
}

/* Can no value of the type raise on its way into jsonb?  One of json or a user's type can. */
static bool
always_fits_jsonb(Oid type)
{
	return type < FirstGenbkiObjectId ? type != JSONOID && type != JSONARRAYOID
									  : type_is_enum(type);
}

/* Adds a fact.  One that does not fit is left out: a verdict must not fail for its evidence. */
static void
add_value(Collector *collector, const GckAdmission *admission, const GckVariable *variable,
		  int element)
{
	Fact fact = {&collector->builder, variable, gck_variable_value(admission, variable, element)};
	ErrorData *error;

	if (!variable->is_fact || (fact.value->pflags & GCK_VALUE_UNKNOWN) ||
		gck_step_size(variable, fact.value) > collector->room)
		return;
	collector->room -= gck_step_size(variable, fact.value);
	gck_step_prepare_output(admission, variable->type);
	if (always_fits_jsonb(variable->type))
		build_fact(&fact);
	else if ((error = gck_subtransaction(build_fact, &fact)) != NULL &&
			 !gck_verdict_is_about_data(error))
		ReThrowError(error);
}

/* Did a step find anything that a replay needs, or fail to find a row? */
static bool
has_facts(const GckAdmission *admission, const GckStep *step)
{
	const uint8 *rows = admission->bindings.steps[step->id].rows;
	size_t count = gck_step_count(admission, step);
	ListCell *cell;

	if (rows == NULL || step->lock.all)
		return rows != NULL;
	foreach(cell, step->outputs)
	{
		if (((GckVariable *) lfirst(cell))->is_fact && memchr(rows, GCK_ROW_FOUND, count))
			return true;
	}
	return memchr(rows, GCK_ROW_NOT_FOUND, count) != NULL;
}

/* Adds an object of a step's facts, or an empty one if it did not run. */
static void
add_row(Collector *collector, const GckAdmission *admission, const char *name, const List *outputs,
		int element)
{
	ListCell *cell;

	gck_build_object(&collector->builder, name);
	foreach(cell, outputs)
		add_value(collector, admission, lfirst(cell), element);
	gck_build_end(&collector->builder);
}

/* Adds what one run of a step found. */
static void
add_run(Collector *collector, const GckAdmission *admission, const GckStep *step, int run)
{
	const GckStepState *state = &admission->bindings.steps[step->id];
	const char *name = step->loop ? NULL : step->name;

	if (state->rows[run] == GCK_ROW_NOT_FOUND)
		gck_build_string(&collector->builder, name, NULL);
	else if (!step->lock.all)
		add_row(collector, admission, name, state->rows[run] == GCK_ROW_FOUND ? step->outputs : NIL,
				run);
	else
	{
		gck_build_array(&collector->builder, name);
		for (int i = 0; i < state->count; i++)
		{
			if (state->elements[i].parent == run)
				add_row(collector, admission, NULL, step->outputs, i);
		}
		gck_build_end(&collector->builder);
	}
}

/* Adds the facts of these locks or reads. */
static void
add_steps(Collector *collector, const GckAdmission *admission, const List *steps)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		const GckStep *step = lfirst(cell);

		if (!has_facts(admission, step))
			continue;
		if (step->loop)
			gck_build_array(&collector->builder, step->name);
		for (int i = 0; i < gck_step_count(admission, step); i++)
			add_run(collector, admission, step, i);
		if (step->loop)
			gck_build_end(&collector->builder);
	}
}

/* The facts of an admission, as far as it got. */
Jsonb *
gck_facts_collect(const GckAdmission *admission)
{
	const GckContract *contract = admission->contract;
	Collector collector = {.room = MAX_FACT_BYTES};
	GckRunAs run_as;
	bool in_gate = false;
	ListCell *cell;

	if (admission->bindings.params == NULL)
		return gck_json_empty_object();
	gck_run_as_enter(&run_as, contract->environment);
	gck_build_object(&collector.builder, NULL);
	add_steps(&collector, admission, contract->locks);
	add_steps(&collector, admission, contract->reads);
	foreach(cell, contract->variables)
	{
		if (!is_gate_fact(lfirst(cell)))
			continue;
		if (!in_gate)
			gck_build_object(&collector.builder, "gate");
		in_gate = true;
		add_value(&collector, admission, lfirst(cell), 0);
	}
	if (in_gate)
		gck_build_end(&collector.builder);
	gck_run_as_leave(&run_as);
	return gck_build_finish(&collector.builder);
}

/* An object's member.  As in a rule, its name may be in any letter case if that is unambiguous. */
static GckJson
member_named(GckJson object, const char *name)
{
	GckJson found = gck_json_get(object, name);
	List *names = NIL;
	int position;

	if (found.kind != GCK_JSON_ABSENT || object.kind != GCK_JSON_OBJECT)
		return found;
	for (GckChildren member = gck_children(object); gck_children_next(&member);)
		names = lappend(names, gck_json_to_cstring(member.key));
	position = gck_name_match(names, name).position;
	list_free_deep(names);
	return position < 0 ? GCK_JSON_NONE : gck_json_child(object, gck_json_count(object) + position);
}

/* What the request's facts have under a step's name. */
static GckJson
facts_of(const GckAdmission *admission, const char *name)
{
	return member_named(gck_json_root(admission->request->facts), name);
}

/* Gives a variable its fact.  Without one it stays unknown, which matters only if it is used. */
static void
bind_value(GckAdmission *admission, const GckVariable *variable, int element, GckJson row)
{
	GckJson fact = member_named(row, variable->column);
	bool isnull;
	Datum value;

	if (fact.kind == GCK_JSON_ABSENT)
	{
		gck_variable_value(admission, variable, element)->pflags = GCK_VALUE_UNKNOWN;
		return;
	}
	gck_run_as_impose_all(admission->contract->environment);
	/* A fact that is not of its column's type raises, and is as good as missing. */
	admission->bindings.missing_fact = variable;
	admission->bindings.unfit_fact = true;
	value = gck_json_to_datum(fact, variable->type, &isnull);
	admission->bindings.missing_fact = NULL;
	admission->bindings.unfit_fact = false;
	gck_step_set_at(admission, variable, element, value, isnull);
}

/* Gives gate.now and its like their stored values. */
void
gck_facts_bind_gate(GckAdmission *admission)
{
	GckJson gate = facts_of(admission, "gate");
	ListCell *cell;

	Assert(admission->request->facts != NULL);
	foreach(cell, admission->contract->variables)
	{
		if (is_gate_fact(lfirst(cell)))
			bind_value(admission, lfirst(cell), 0, gate);
	}
}

/* What the facts have for the selected step and element. */
static GckJson
facts_of_run(const GckAdmission *admission)
{
	GckJson facts = facts_of(admission, admission->running.step->name);
	uint32 run = admission->running.element;

	Assert(admission->source == GCK_ROWS_FACTS);
	if (admission->running.step->loop == NULL)
		return facts;
	return facts.kind == GCK_JSON_ARRAY && run < gck_json_count(facts) ? gck_json_child(facts, run)
																	   : GCK_JSON_NONE;
}

/* Gives the selected step its stored row.  A row that the facts do not mention was found. */
GckFound
gck_facts_bind_row(GckAdmission *admission)
{
	GckJson row = facts_of_run(admission);
	GckFound state = row.kind == GCK_JSON_NULL ? GCK_ROW_NOT_FOUND : GCK_ROW_FOUND;
	ListCell *cell;

	gck_step_set_row(admission, state);
	foreach(cell, state == GCK_ROW_FOUND ? admission->running.step->outputs : NIL)
		bind_value(admission, lfirst(cell), admission->running.element, row);
	return state;
}

/*
 * How many rows a gate_lock_all had that the facts do not mention, going by the steps that use it.
 */
static int
infer_rows(const GckAdmission *admission, const GckStep *lock)
{
	int count = Max(lock->min, 1);
	ListCell *cell;

	foreach(cell, lock->loop ? NIL : lock->varying)
	{
		GckJson facts = facts_of(admission, ((GckVariable *) lfirst(cell))->step->name);

		if (facts.kind == GCK_JSON_ARRAY)
			count = Max(count, (int) gck_json_count(facts));
	}
	return count;
}

/* Gives the selected gate_lock_all its stored rows, up to one too many.  Returns -1 for a null. */
int
gck_facts_bind_rows(GckAdmission *admission, int most)
{
	const GckStep *step = admission->running.step;
	GckJson rows = facts_of_run(admission);
	int count =
		rows.kind == GCK_JSON_ARRAY ? (int) gck_json_count(rows) : infer_rows(admission, step);
	int first;
	ListCell *cell;

	if (rows.kind == GCK_JSON_NULL)
		return -1;
	count = Min(count, most + 1);
	first = gck_step_add_rows(admission, count);
	for (int i = 0; rows.kind == GCK_JSON_ARRAY && i < count; i++)
	{
		foreach(cell, step->outputs)
			bind_value(admission, lfirst(cell), first + i, gck_json_child(rows, i));
	}
	return count;
}

/* Gives the selected total its stored value, if there is one. */
void
gck_facts_bind_total(GckAdmission *admission)
{
	const GckVariable *variable = linitial(admission->running.step->outputs);

	if (admission->source != GCK_ROWS_FACTS)
		return;
	bind_value(admission, variable, 0, facts_of(admission, admission->running.step->name));
	if (!(gck_variable_value(admission, variable, 0)->pflags & GCK_VALUE_UNKNOWN))
		admission->bindings.stored_total = true;
}

/* Was it looked for in the facts, and not found? */
static bool
is_absent(const GckAdmission *admission, const GckVariable *variable)
{
	const uint8 *rows;

	if (is_gate_fact(variable))
		return (gck_variable_value(admission, variable, 0)->pflags & GCK_VALUE_UNKNOWN) != 0;
	rows = variable->is_fact && variable->source == GCK_FROM_STEP
			   ? admission->bindings.steps[variable->step->id].rows
			   : NULL;
	for (int i = 0; rows && i < gck_admission_elements(admission, variable->loop); i++)
	{
		if (rows[gck_variable_run(admission, variable, i)] == GCK_ROW_FOUND &&
			(gck_variable_value(admission, variable, i)->pflags & GCK_VALUE_UNKNOWN))
			return true;
	}
	return false;
}

/* Did the verdict do without a missing fact, and without a total that could not be worked out? */
bool
gck_facts_sufficed(const GckAdmission *admission)
{
	return admission->bindings.missing_fact == NULL && !admission->bindings.stored_total;
}

/* Names the fact that stopped a replay, and others that could stop the next; or NULL. */
const char *
gck_facts_describe_missing(const GckAdmission *admission)
{
	const GckVariable *missing = admission->bindings.missing_fact;
	const char *separator = "; also absent: ";
	StringInfoData text;
	ListCell *cell;

	if (missing == NULL || !gck_failed(admission) ||
		strcmp(admission->record.receipt.code, "rule_error") != 0)
		return NULL;
	if (admission->bindings.unfit_fact)
		return psprintf("bad fact (%s is not of type %s)", missing->name,
						format_type_be(missing->type));
	initStringInfo(&text);
	appendStringInfo(&text, "missing fact (%s)", missing->name);
	foreach(cell, admission->contract->variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable == missing || !is_absent(admission, variable))
			continue;
		appendStringInfo(&text, "%s%s", separator, variable->name);
		separator = ", ";
	}
	return text.data;
}
