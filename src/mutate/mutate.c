/*
 * mutate.c
 *		gate_mutate: judging mutations, and those of the whole text and of the context.
 *
 * Every mutation is a dry run that the current user could have asked for, grant's pins included.
 * Only the operation's owner gets those that are derived from what the rows hold.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/arguments.h"
#include "catalog/privilege.h"
#include "mutate/attempt.h"
#include "mutate/mutator.h"
#include "mutate/rollback.h"
#include "schema/check.h"
#include "json/builder.h"
#include "json/convert.h"

/* The gate that stopped it. */
static GckGate
gate_of(const GckAdmission *admission)
{
	return gck_admission_receipt(admission)->gate;
}

/* The admission; or NULL if its verdict rests on stored facts that the mutation would change. */
static const GckAdmission *
if_sound(const GckAdmission *admission, const GckDependents *use)
{
	if (admission && gck_admission_request(admission)->facts &&
		gate_of(admission) > GCK_GATE_SCHEMA && (use->looked_up || !gck_facts_sufficed(admission)))
		return NULL;
	return admission;
}

/* The gate at which the version that this one replaces stops the request. */
static GckGate
gate_under_baseline(const GckMutator *mutator, const GckRequest *request, const GckDependents *use)
{
	GckRequest former = *request;
	const GckAdmission *admission;

	former.forced = mutator->baseline;
	admission = mutator->baseline ? if_sound(gck_attempt_assess(&former, NULL), use) : NULL;
	return admission ? gate_of(admission) : GCK_GATE_NONE;
}

/* Did a lock find only some of the rows that it found for the good proposal, and no others? */
static bool
found_fewer(const GckAdmission *good, const GckAdmission *mutated, const GckStep *lock)
{
	List *before = gck_mutate_items_of(good, lock);
	List *after = gck_mutate_items_of(mutated, lock);
	int same = 0;
	ListCell *cell;

	/* Both lists are in the order of the runs, and then of the keys. */
	foreach(cell, before)
	{
		GckLockItem *item = lfirst(cell);
		GckLockItem *next = same < list_length(after) ? list_nth(after, same) : NULL;

		if (next && next->table == item->table && ItemPointerEquals(&next->tid, &item->tid))
			same++;
	}
	return same == list_length(after) && same < list_length(before);
}

/* Has a gate_lock_all passed over what the mutation names? */
static bool
lost_its_rows(const GckAdmission *good, const GckAdmission *mutated, const GckDependents *use)
{
	ListCell *cell;

	foreach(cell, gck_admission_contract(good)->locks)
	{
		const GckStep *step = lfirst(cell);

		/* Rows that hang from a foreign one may well be fewer. */
		if (step->lock.all && (use->lock == NULL || use->lock->id == step->id) &&
			found_fewer(good, mutated, step))
			return true;
	}
	return false;
}

/* Judges a mutation and hands it to the sink.  Returns false if it could not be judged. */
static bool
report(GckMutator *mutator, GckMutation mutation, const GckRequest *request,
	   const GckDependents *use, GckGates owners)
{
	GckGate gate;

	mutation.proposal = request->text;
	/*
	 * A context of our making may not fit; any other error is the dry run's, and the user's to see.
	 */
	mutation.admission = if_sound(
		mutation.path ? gck_assess(request, false) : gck_attempt_assess(request, NULL), use);
	if (mutation.admission == NULL)
		return false;
	gate = gate_of(mutation.admission);
	if ((owners & GCK_IF_REFUSED) && gate == GCK_GATE_SCHEMA)
		owners |= GCK_GATES(GCK_GATE_SCHEMA);
	owners &= ~GCK_IF_REFUSED;

	/*
	 * A row is just as far out of reach if a rule explains why, or a gate_lock_all passes it over.
	 */
	if ((owners & GCK_GATES(GCK_GATE_REFERENCE)) &&
		(gck_admission_reached(mutation.admission) == GCK_GATE_REFERENCE ||
		 (gate > GCK_GATE_REFERENCE && lost_its_rows(mutator->good, mutation.admission, use))))
		owners |= GCK_GATES(gate);

	/* The parser or the schema may get in before the gates that own it. */
	if (owners == GCK_PROBE)
		mutation.expected =
			gate == GCK_GATE_NONE ? gate_under_baseline(mutator, request, use) : GCK_GATE_NONE;
	else if ((owners & GCK_GATES(gate)) ||
			 (gate <= GCK_GATE_SCHEMA && (int) gate < pg_rightmost_one_pos32(owners)))
		mutation.expected = gate;
	else
		mutation.expected = pg_rightmost_one_pos32(owners);
	mutation.ok = mutation.expected == GCK_GATE_NONE || mutation.expected == gate;
	mutator->sink(mutator->arg, &mutation);
	return true;
}

/* The good request, with other text in one place. */
static GckRequest
with_value(const GckMutator *mutator, const GckPlace *place, const char *value)
{
	GckRequest request = *gck_admission_request(mutator->good);
	StringInfoData text;

	Assert(mutator->text <= place->start && place->start <= place->end);
	initStringInfo(&text);
	appendBinaryStringInfo(&text, mutator->text, (int) (place->start - mutator->text));
	appendStringInfo(&text, "%s%s%s", place->lead ? place->lead : "", value, place->end);
	request.text = text.data;
	request.length = text.len;
	return request;
}

/* Reports the mutation that puts this value in the place. */
void
gck_mutate_value(GckMutator *mutator, const GckPlace *place, const char *kind, const char *value,
				 GckGates owners)
{
	MemoryContext caller = MemoryContextSwitchTo(mutator->scratch);
	GckRequest request = with_value(mutator, place, value);

	CHECK_FOR_INTERRUPTS();
	report(mutator, (GckMutation){kind, place->pointer}, &request, &place->use, owners);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(mutator->scratch);
}

/* Judges the same without reporting it. */
GckGate
gck_mutate_try(GckMutator *mutator, const GckPlace *place, const char *value, bool *not_found)
{
	MemoryContext caller = MemoryContextSwitchTo(mutator->scratch);
	GckRequest request = with_value(mutator, place, value);
	const GckAdmission *admission = if_sound(gck_assess(&request, false), &place->use);
	GckGate gate = admission ? gck_admission_reached(admission) : GCK_GATE_NONE;

	if (not_found)
		*not_found = gate == GCK_GATE_REFERENCE &&
					 strcmp(gck_admission_receipt(admission)->code, "not_found") == 0;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(mutator->scratch);
	return gate;
}

/* Reports the mutations that the parser has to stop. */
static void
mutate_text(GckMutator *mutator, const GckSpan *root)
{
	const char *end = mutator->text + strlen(mutator->text);
	GckPlace whole = {.pointer = "", .start = mutator->text, .end = end};
	GckGates parser = GCK_GATES(GCK_GATE_PARSER);

	gck_mutate_value(mutator, &whole, "empty_text", "", parser);
	gck_mutate_value(mutator, &whole, "text_around_json",
					 psprintf("Here it is: %s", gck_span_text(root)), parser);
	/* The start of a number is a number. */
	if (root->kind != GCK_JSON_NUMBER)
		gck_mutate_value(mutator, &whole, "truncated", pnstrdup(root->text, root->len - 1), parser);
}

/* Applies the context that the user's grant pins, or raises.  A GckWork. */
static bool
apply_pins(void *arg)
{
	GckRequest *request = arg;

	request->context = gck_privilege_pin(request->operation, GCK_PRIVILEGE_ADMIT, request->context);
	return true;
}

/* The good request with another value in its context; false if the user may not claim that. */
static bool
change_context(GckRequest *request, const char *name, const char *value)
{
	Jsonb *other = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(value)));
	GckBuilder builder = {0};

	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(request->context));
	gck_build_json(&builder, name, gck_json_root(other));
	request->context = gck_build_finish(&builder);
	return request->facts || gck_attempt(apply_pins, request) == NULL;
}

/* Did any lock find a row? */
static bool
locks_a_row(const GckAdmission *good)
{
	ListCell *cell;

	foreach(cell, gck_admission_contract(good)->locks)
	{
		const GckStep *step = lfirst(cell);

		for (int i = 0; step->kind == GCK_STEP_LOCK && i < gck_admission_elements(good, step->loop);
			 i++)
		{
			if (gck_admission_found(good, step, i) == GCK_ROW_FOUND &&
				(!step->lock.all || gck_admission_elements(good, step) > 0))
				return true;
		}
	}
	return false;
}

/*
 * Must the locked rows be out of reach with another value in this field?  Where nothing asks whose
 * they are, the field that should have said is the tenant or, without one, any.
 */
static bool
says_whose(const GckAdmission *good, const char *name, const GckDependents *use)
{
	bool asked = gck_dependents_asks_whose(good);

	if (!locks_a_row(good))
		return false;
	if (strcmp(name, "tenant") == 0)
		return use->gates != 0 || !asked;
	return !asked && *gck_context_tenant(gck_admission_context(good)) == '\0';
}

/* Reports the first other value of a context field that the contract can judge. */
static void
mutate_context_field(GckMutator *mutator, const char *name, GckJson value)
{
	GckMutation mutation = {psprintf("another_%s", name)};
	GckGates owners = GCK_PROBE;
	const GckShape *shape =
		gck_shape_field(gck_shape_root(gck_admission_contract(mutator->good)->context), name);
	List *others = gck_mutate_others(value, shape ? gck_shape_nodes(shape) : NIL);
	GckDependents use = gck_dependents_of_field(mutator->good, name);
	ListCell *cell;

	if (says_whose(mutator->good, name, &use))
		owners = GCK_GATES(GCK_GATE_REFERENCE) | use.gates;

	foreach(cell, others)
	{
		GckRequest request = *gck_admission_request(mutator->good);

		if (!change_context(&request, name, lfirst(cell)) ||
			report(mutator, mutation, &request, &use, owners))
			return;
	}
}

/* Does that for each field of the context. */
static void
mutate_context(GckMutator *mutator)
{
	GckJson context = gck_json_root(gck_admission_request(mutator->good)->context);
	MemoryContext caller = MemoryContextSwitchTo(mutator->scratch);

	for (GckChildren field = gck_children(context); gck_children_next(&field);)
	{
		mutate_context_field(mutator, gck_json_to_cstring(field.key), field.value);
		MemoryContextReset(mutator->scratch);
	}
	MemoryContextSwitchTo(caller);
}

/* The version that this one replaces, if it takes the good proposal too. */
static const GckVersion *
find_baseline(const GckAdmission *good)
{
	List *versions = gck_rollback_candidates(gck_admission_request(good)->operation,
											 gck_admission_version(good));
	GckRequest request = *gck_admission_request(good);
	const GckAdmission *admission;

	if (versions == NIL)
		return NULL;
	request.forced = linitial(versions);
	admission = gck_attempt_assess(&request, NULL);
	return admission && !gck_admission_failed(admission) ? request.forced : NULL;
}

/* Derives and judges every mutation of a proposal that passed. */
void
gck_mutate(const GckAdmission *good, GckMutationSink sink, void *arg)
{
	const GckRequest *request = gck_admission_request(good);
	GckMutator mutator = {good, request->text, .sink = sink, .arg = arg};
	GckJson given = gck_json_root(gck_admission_given(good));
	const GckSpan *root;

	Assert(!gck_admission_failed(good));
	if (given.kind != GCK_JSON_OBJECT && given.kind != GCK_JSON_ARRAY)
		mutator.text = JsonbToCString(NULL, &gck_admission_given(good)->root, 0);
	root = gck_spans_find(mutator.text);
	mutator.sees_rows = request->facts || gck_privilege_owns(request->operation);
	mutator.baseline = mutator.sees_rows ? find_baseline(good) : NULL;
	mutator.scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck mutation", ALLOCSET_DEFAULT_SIZES);

	mutate_text(&mutator, root);
	gck_mutate_walk(&mutator, root);
	mutate_context(&mutator);
	MemoryContextDelete(mutator.scratch);
}

/* Adds a row to gate_mutate's result.  A GckMutationSink. */
static void
put_mutation(void *arg, const GckMutation *mutation)
{
	ReturnSetInfo *result = arg;
	const GckReceipt *receipt = gck_admission_receipt(mutation->admission);
	const char *texts[] = {mutation->kind,
						   mutation->path,
						   mutation->proposal,
						   gck_gate_names[mutation->expected],
						   gck_gate_names[receipt->gate],
						   receipt->rule};
	Datum values[lengthof(texts) + 1];
	bool nulls[lengthof(texts) + 1] = {false};

	for (size_t i = 0; i < lengthof(texts); i++)
	{
		nulls[i] = texts[i] == NULL;
		values[i] = nulls[i] ? 0 : CStringGetTextDatum(texts[i]);
	}
	values[lengthof(texts)] = BoolGetDatum(mutation->ok);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(gatecheck_mutate);

/* gate_mutate(operation, proposal, context, version) */
Datum
gatecheck_mutate(PG_FUNCTION_ARGS)
{
	const GckVersion *version;
	const GckAdmission *good;
	GckRequest request;

	gck_request_init(&request, gck_required_text(fcinfo, 0), gck_optional_jsonb(fcinfo, 2), NULL);
	request.text = gck_required_text(fcinfo, 1);
	request.length = (int) strlen(request.text);
	request.version = gck_optional_text(fcinfo, 3);

	/*
	 * A version that is not enforced may lack a check, and so tell of rows that are not the user's.
	 */
	version = gck_version_get(request.operation, request.version);
	if (version->state != GCK_STATE_ENFORCE)
	{
		gck_privilege_require_owner(request.operation);
		request.forced = version;
	}

	good = gck_assess(&request, false);
	if (gck_admission_failed(good))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot mutate a proposal that does not pass"),
				errdetail("It fails rule \"%s\" of gate \"%s\" with code \"%s\".",
						  gck_admission_receipt(good)->rule, gck_gate_names[gate_of(good)],
						  gck_admission_receipt(good)->code),
				errhint("Start from one that gate_dry_run commits."));
	InitMaterializedSRF(fcinfo, 0);
	gck_mutate(good, put_mutation, fcinfo->resultinfo);
	return (Datum) 0;
}
