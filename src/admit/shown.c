/*
 * shown.c
 *		The values that a hold shows its reviewers, and the row values that bind their approval.
 *
 *		{"s.account": "DE89...", "item.price": [12.5, 3], "customer": "Ann Lee"}
 *
 * A value that varies with a gate_each is an array.  A large one is given by its digest.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "admit/approval.h"
#include "admit/row.h"
#include "admit/step.h"
#include "base/retry.h"

/* The largest value that is given whole: if every element has one, and otherwise. */
#define MAX_PER_ELEMENT 8192
#define MAX_SINGLE ((Size) 16 * 1024 * 1024)

/* The most rows of one run of a preview that are given whole. */
#define MAX_SHOWN_ROWS 1000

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

/* The same for a value that is no variable's, and may not last until the document is finished. */
static void
add_computed(GckBuilder *builder, const GckAdmission *admission, const char *name, Oid type,
			 Datum datum, bool isnull, Size limit)
{
	GckVariable variable = {.type = type};
	ParamExternData value = {datum, isnull};

	get_typlenbyval(type, &variable.typlen, &variable.typbyval);
	if (!isnull && gck_step_size(&variable, &value) <= limit)
		value.value = gck_step_copy(datum, variable.typbyval, variable.typlen);
	add_value(builder, admission, name, &variable, &value, limit);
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

/* The rows of one run of a preview. */
typedef struct Previewing
{
	GckAdmission *admission;
	const GckOwnRead *preview;
	MemoryContext scratch;
	List *rows; /* of Jsonb, while they are few enough to be shown */
	int64 count;
	uint64
		sum[GCK_DIGEST_LENGTH / sizeof(uint64)]; /* of their digests, so that order is no matter */
} Previewing;

/* Notes one row of a preview.  A GckRowCallback. */
static bool
note_previewed_row(void *arg, const Datum *values, const bool *nulls)
{
	Previewing *previewing = arg;
	MemoryContext caller = MemoryContextSwitchTo(previewing->scratch);
	StringInfo text = makeStringInfo();
	GckBuilder builder = {0};
	uint64 words[lengthof(previewing->sum)];
	Jsonb *row;
	ListCell *cell;

	gck_build_object(&builder, NULL);
	foreach(cell, previewing->preview->query->targetList)
	{
		const TargetEntry *column = lfirst(cell);
		int i = column->resno - 1;

		if (!column->resjunk)
			add_computed(&builder, previewing->admission, column->resname,
						 exprType((Node *) column->expr), values[i], nulls[i], MAX_PER_ELEMENT);
	}
	row = gck_build_finish(&builder);
	gck_json_canonical(text, gck_json_root(row));
	gck_digest(text->data, text->len, (GckDigest *) words);
	for (size_t i = 0; i < lengthof(words); i++)
		previewing->sum[i] += words[i];

	MemoryContextSwitchTo(caller);
	if (++previewing->count <= MAX_SHOWN_ROWS && previewing->preview->is_shown)
		previewing->rows = lappend(previewing->rows, DatumGetJsonbPCopy(JsonbPGetDatum(row)));
	MemoryContextReset(previewing->scratch);
	return true;
}

/* list_sort() comparator for documents. */
static int
order_rows(const ListCell *a, const ListCell *b)
{
	return gck_json_compare(gck_json_root(lfirst(a)), gck_json_root(lfirst(b)));
}

/* Runs the selected preview.  Adds its rows in order, or else one {"sha256": ...}. */
static void
add_previewed_rows(GckBuilder *builder, GckAdmission *admission, const GckOwnRead *preview)
{
	Previewing previewing = {
		admission, preview,
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck preview", ALLOCSET_DEFAULT_SIZES)};
	ListCell *cell;

	gck_statement_run(admission->running.step->statement, admission->bindings.params,
					  note_previewed_row, &previewing);
	MemoryContextDelete(previewing.scratch);
	if (previewing.count == list_length(previewing.rows))
	{
		list_sort(previewing.rows, order_rows);
		foreach(cell, previewing.rows)
			gck_build_json(builder, NULL, gck_json_root(lfirst(cell)));
		return;
	}
	gck_build_object(builder, NULL);
	gck_build_string(builder, "sha256", gck_digest_hex((GckDigest *) previewing.sum));
	gck_build_end(builder);
}

/* May the selected step run?  It may if that depends on what an effect returns. */
static bool
may_apply(GckAdmission *admission)
{
	const GckFragment *only_if = &admission->running.step->only_if;
	ListCell *cell;

	foreach(cell, only_if->variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable->source == GCK_FROM_STEP && variable->step->kind == GCK_STEP_EFFECT)
			return true;
	}
	return gck_step_lacks(admission, only_if) || gck_step_applies(admission);
}

/* Adds the rows of one of a step's previews, for each time that the step runs. */
static void
add_preview(GckBuilder *builder, GckAdmission *admission, const GckStep *step,
			const GckOwnRead *preview)
{
	GckStep *running = palloc(sizeof(GckStep));
	GckOpenPlans *open = NULL;

	/* An error in it is the policy gate's, so that the proposal is rejected and not held. */
	*running = *step;
	running->gate = GCK_GATE_POLICY;
	for (int tries = 0; open == NULL; gck_note_retry(&tries))
	{
		GckPlans *plans = gck_plans_create(admission->contract->environment);

		running->statement = gck_statement_create(plans, preview->query, step->title, false);
		open = gck_plans_open(plans);
	}
	PushCopiedSnapshot(GetTransactionSnapshot());
	if (admission->verdict.review.has_written)
		GetActiveSnapshot()->curcid = admission->verdict.review.before_effects;
	for (int i = 0; i < gck_step_count(admission, step); i++)
	{
		gck_step_select(admission, running, i);
		if (may_apply(admission))
			add_previewed_rows(builder, admission, preview);
	}
	PopActiveSnapshot();
	gck_plans_close(open);
}

/* Adds the rows that an effect, or a column of a read, takes its values from; if there are any. */
static void
add_previews(GckBuilder *builder, GckAdmission *admission, const char *name, const GckStep *step,
			 int position)
{
	List *previews = gck_previews_of(admission->contract, step, position);
	ListCell *cell;

	if (previews == NIL)
		return;
	gck_build_array(builder, psprintf("%s.reads", name));
	foreach(cell, previews)
		add_preview(builder, admission, step, lfirst(cell));
	gck_build_end(builder);
}

/*
 * Adds to "found" the columns of locks and reads that these variables are, or are worked out from.
 */
static List *
find_row_values(const GckContract *contract, List *found, const List *variables)
{
	ListCell *cell;

	foreach(cell, variables)
	{
		GckVariable *variable = lfirst(cell);

		/* What an effect returns does not exist yet. */
		if (variable->source != GCK_FROM_STEP || variable->step->kind == GCK_STEP_EFFECT)
			continue;
		if (variable->step->statement)
			found = list_append_unique_ptr(found, variable);
		if (variable->step->statement == NULL || gck_preview_is_needed(contract, variable))
			found = find_row_values(contract, found, variable->step->value.variables);
	}
	return found;
}

/* Adds a column of a lock or read, for each element or row if it varies with a loop. */
static void
add_column(GckBuilder *builder, GckAdmission *admission, const GckVariable *variable)
{
	if (variable->loop)
		gck_build_array(builder, variable->name);
	for (int i = 0; i < gck_admission_elements(admission, variable->loop); i++)
	{
		gck_step_select(admission, variable->step, gck_variable_run(admission, variable, i));
		add_value(builder, admission, variable->loop ? NULL : variable->name, variable,
				  gck_variable_value(admission, variable, i),
				  variable->loop ? MAX_PER_ELEMENT : MAX_SINGLE);
	}
	if (variable->loop)
		gck_build_end(builder);
}

/*
 * The row values that these steps use, by name, and the keys of the rows that a gate_lock_all leads
 * to.  The locks and reads must have found their rows.
 */
Jsonb *
gck_shown_row_values(GckAdmission *admission, const List *steps)
{
	GckBuilder builder = {0};
	List *variables = NIL;
	ListCell *cell;

	gck_build_object(&builder, NULL);
	foreach(cell, admission->contract->locks)
	{
		const GckStep *lock = lfirst(cell);

		for (int i = 0; lock->lock.bound && i < lock->lock.nkeys; i++)
			variables = lappend(variables, list_nth(lock->outputs, i));
	}
	foreach(cell, steps)
	{
		const GckStep *step = lfirst(cell);

		variables =
			find_row_values(admission->contract, variables,
							list_concat_copy(step->only_if.variables, step->value.variables));
		if (step->kind == GCK_STEP_EFFECT)
			add_previews(&builder, admission, step->rule, step, -1);
	}
	foreach(cell, variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (gck_preview_is_needed(admission->contract, variable))
			add_previews(&builder, admission, variable->name, variable->step, variable->position);
		else
			add_column(&builder, admission, variable);
	}
	return gck_build_finish(&builder);
}

/* Evaluates one gate_show, for each element if it has a gate_each. */
static void
add_show(GckBuilder *builder, GckAdmission *admission, const GckStep *show)
{
	if (show->loop)
		gck_build_array(builder, show->name);
	for (int i = 0; i < gck_step_count(admission, show); i++)
	{
		bool isnull;
		Datum value;

		gck_step_select(admission, show, i);
		value = gck_step_evaluate(admission, &show->value, &isnull);
		add_computed(builder, admission, show->loop ? NULL : show->name,
					 TupleDescAttr(show->columns, 0)->atttypid, value, isnull,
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
