/*
 * shown.c
 *		The values that a hold shows its reviewers, and the row values that bind their approval.
 *
 *		{"s.account": "DE89...", "item.price": [12.5, 3], "customer": "Ann Lee"}
 *
 * A value that varies with a gate_each is an array.  A large one is given by its digest.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"

#include "admit/approval.h"
#include "admit/row.h"
#include "admit/step.h"

/* The largest value that is given whole: if every element has one, and otherwise. */
#define MAX_PER_ELEMENT 8192
#define MAX_SINGLE ((Size) 16 * 1024 * 1024)

/* Adds one value, or {"sha256": ...} if it is too large. */
static void
add_value(GckBuilder *builder, const GckAdmission *admission, const char *name,
		  const GckVariable *variable, const ParamExternData *value, Size limit)
{
	gck_step_prepare_output(admission, variable->type);
	if (gck_step_size(variable, value) > limit)
	{
		struct varlena *whole = PG_DETOAST_DATUM_PACKED(value->value);
		GckDigest digest;

		gck_digest(VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole), &digest);
		if (PointerGetDatum(whole) != value->value)
			pfree(whole);
		gck_build_object(builder, name);
		gck_build_string(builder, "sha256", gck_digest_hex(&digest));
		gck_build_end(builder);
	}
	else
		gck_build_datum(builder, name, value->value, value->isnull, variable->type);
}

/* Adds, by name, the steps' columns that a fragment uses, as they are for the selected element. */
void
gck_shown_add_selected(GckBuilder *builder, const GckAdmission *admission,
					   const GckFragment *fragment)
{
	ListCell *cell;

	Assert(admission->running.step != NULL);
	foreach(cell, fragment->variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable->source == GCK_FROM_STEP)
			add_value(builder, admission, variable->name, variable,
					  &admission->bindings.params->params[variable->id],
					  admission->running.step->loop ? MAX_PER_ELEMENT : MAX_SINGLE);
	}
}

/* For check_functions_in_node(): a user's function may read a table. */
static bool
is_users_function(Oid function, void *context)
{
	return function >= FirstGenbkiObjectId;
}

/* Could the value of an expression come from a table? */
static bool
may_read_rows(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, SubLink) ||
		check_functions_in_node(node, is_users_function, NULL))
		return true;
	return expression_tree_walker(node, may_read_rows, context);
}

/*
 * Is a step's column taken from rows, and not worked out from other values?  A read's "now()" is
 * not, and no approval could ever be bound to it.
 */
static bool
is_row_value(const GckVariable *variable)
{
	const GckStep *step = variable->step;

	if (step->kind == GCK_STEP_READ)
		return may_read_rows((Node *) get_tle_by_resno(step->query->targetList,
													   (AttrNumber) (variable->position + 1))
								 ->expr,
							 NULL);
	return step->statement != NULL;
}

/* Adds to "found" the row values that these variables are, or are worked out from. */
static List *
find_row_values(List *found, const List *variables)
{
	ListCell *cell;

	foreach(cell, variables)
	{
		GckVariable *variable = lfirst(cell);

		/* What an effect returns does not exist yet. */
		if (variable->source != GCK_FROM_STEP || variable->step->kind == GCK_STEP_EFFECT)
			continue;
		if (is_row_value(variable))
			found = list_append_unique_ptr(found, variable);
		else
			found = find_row_values(find_row_values(found, variable->step->only_if.variables),
									variable->step->value.variables);
	}
	return found;
}

/* The row values that these steps use, by name.  The locks and reads must have found their rows. */
Jsonb *
gck_shown_row_values(GckAdmission *admission, const List *steps)
{
	GckBuilder builder = {0};
	List *variables = NIL;
	ListCell *cell;

	gck_build_object(&builder, NULL);
	foreach(cell, steps)
	{
		const GckStep *step = lfirst(cell);

		variables = find_row_values(find_row_values(variables, step->only_if.variables),
									step->value.variables);
	}
	foreach(cell, variables)
	{
		const GckVariable *variable = lfirst(cell);
		int count = variable->loop ? admission->bindings.steps[variable->loop->id].count : 1;

		admission->running.step = variable->step;
		if (variable->loop)
			gck_build_array(&builder, variable->name);
		for (int i = 0; i < count; i++)
		{
			admission->running.element = i;
			add_value(&builder, admission, variable->loop ? NULL : variable->name, variable,
					  gck_variable_value(admission, variable, i),
					  variable->loop ? MAX_PER_ELEMENT : MAX_SINGLE);
		}
		if (variable->loop)
			gck_build_end(&builder);
	}
	return gck_build_finish(&builder);
}

/* Evaluates one gate_show, for each element if it has a gate_each. */
static void
add_show(GckBuilder *builder, GckAdmission *admission, const GckStep *show)
{
	Form_pg_attribute column = TupleDescAttr(show->columns, 0);
	GckVariable result = {.type = column->atttypid, .typlen = column->attlen};

	if (show->loop)
		gck_build_array(builder, show->name);
	for (int i = 0; i < gck_step_count(admission, show); i++)
	{
		ParamExternData value = {0};

		gck_step_select(admission, show, i);
		value.value = gck_step_evaluate(admission, &show->value, &value.isnull);
		if (!value.isnull && gck_step_size(&result, &value) <= MAX_PER_ELEMENT)
			value.value = gck_step_copy(value.value, column->attbyval, column->attlen);
		add_value(builder, admission, show->loop ? NULL : show->name, &result, &value,
				  show->loop ? MAX_PER_ELEMENT : MAX_SINGLE);
	}
	if (show->loop)
		gck_build_end(builder);
}

/*
 * gate_holds.shown: the row values that policy rules and effects use, and the value of each
 * gate_show.  What a gate_show is made from is left out, since it may be there to mask that.
 */
Jsonb *
gck_shown_to_reviewers(GckAdmission *admission, const Jsonb *used)
{
	GckBuilder builder = {0};
	ListCell *cell;

	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(used));
	foreach(cell, admission->contract->shows)
		add_show(&builder, admission, lfirst(cell));
	return gck_build_finish(&builder);
}
