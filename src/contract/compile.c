/*
 * compile.c
 *		From a version's stored source to a compiled contract.
 *
 * Steps are compiled in the order in which they run, so a fragment can name only what will have a
 * value by then.  It all happens in a subtransaction that is rolled back, which frees the table
 * locks that analysis took: a dry run must not hold locks on the tables that effects write.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/subtransaction.h"
#include "catalog/private.h"
#include "contract/compiler.h"
#include "schema/node.h"

enum
{
	SOURCE_SCHEMA,
	SOURCE_CONTEXT,
	SOURCE_STEPS,
	SOURCE_SETTINGS
};

typedef struct Job
{
	GckCompiler compiler;
	const GckVersion *version;
	const GckValue *source;
} Job;

static const GckSchemaOptions contract_options = {.contract = true, .formats = true};

/* Kinds that share a phase keep the order in which they were written. */
static const int phases[] = {
	[GCK_STEP_EACH] = 0,   [GCK_STEP_LOCK] = 1,	  [GCK_STEP_MUTEX] = 1, [GCK_STEP_READ] = 2,
	[GCK_STEP_TOTAL] = 2,  [GCK_STEP_RULE] = 3,	  [GCK_STEP_LABEL] = 3, [GCK_STEP_SHOW] = 3,
	[GCK_STEP_TARGET] = 3, [GCK_STEP_EFFECT] = 4, [GCK_STEP_LET] = 5,
};

/* Reads a version's schemas, steps and settings.  Raises if it has been dropped. */
static const GckValue *
read_source(const GckOperation *operation, const GckVersion *version)
{
	List *rows = gck_private_select(
		"SELECT schema::jsonb, context::jsonb, steps, settings FROM gatecheck.version "
		"WHERE operation = $1 AND version = $2 AND id = $3",
		GCK_VALUES(gck_text_value(operation->name), gck_text_value(version->name),
				   gck_pointer_value(UUIDOID, &version->id)));

	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("version \"%s\" of operation \"%s\" was dropped concurrently", version->name,
					   operation->name),
				errhint("Retry the transaction."));
	return linitial(rows);
}

/* Compiles a version's schema alone, into the current memory context. */
GckSchema *
gck_contract_schema(const GckOperation *operation, const GckVersion *version)
{
	return gck_schema_compile(gck_value_pointer(read_source(operation, version)[SOURCE_SCHEMA]),
							  &contract_options);
}

/* Raises unless the version_field, if there is one, is a property of the schema. */
static void
check_version_field(const GckContract *contract, const char *field)
{
	if (field && gck_shape_field(gck_shape_root(contract->schema), field) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("version_field \"%s\" is not a property of the schema", field),
				errhint("Name a top-level property, in the schema's letter case."));
}

/* A key belongs to a tenant.  With another default in the next version, it would write again. */
static void
check_tenant_has_no_default(const GckSchema *context)
{
	const GckShape *tenant = gck_shape_field(gck_shape_root(context), "tenant");
	List *nodes = tenant ? gck_shape_nodes(tenant) : NIL;
	ListCell *cell;

	foreach(cell, nodes)
	{
		if (!gck_json_is_null(((const GckNode *) lfirst(cell))->default_value))
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("\"tenant\" cannot have a default"),
					errdetail("Keys belong to a tenant, whichever version judges them."),
					errhint("Pass the tenant in each call, or pin it with gate_grant."));
	}
}

/* Compiles the schemas of the proposal and of the context, into the contract's memory. */
static void
compile_schemas(Job *job)
{
	GckContract *contract = job->compiler.contract;
	GckSchemaOptions options = contract_options;
	MemoryContext scratch = MemoryContextSwitchTo(contract->ref.memory);

	options.defining = job->compiler.defining;
	contract->schema = gck_schema_compile(gck_value_pointer(job->source[SOURCE_SCHEMA]), &options);
	options.may_be_open = true;
	job->compiler.argument = "context";
	contract->context =
		gck_schema_compile(gck_value_pointer(job->source[SOURCE_CONTEXT]), &options);
	MemoryContextSwitchTo(scratch);
	check_tenant_has_no_default(contract->context);
	job->compiler.argument = NULL;
	check_version_field(contract, job->version->version_field);
}

/* Compiles the steps in the order in which they run, and then plans the locks. */
static void
compile_steps(GckCompiler *compiler)
{
	ListCell *cell;

	for (int phase = 0; phase <= phases[GCK_STEP_LET]; phase++)
	{
		foreach(cell, compiler->drafts)
		{
			GckDraft *draft = lfirst(cell);

			if (phases[draft->step->kind] == phase)
				gck_steps_compile(compiler, draft);
		}
	}
	/* Only now is it known which columns of a locked row are used. */
	foreach(cell, compiler->drafts)
	{
		GckDraft *draft = lfirst(cell);

		if (draft->step->kind == GCK_STEP_LOCK)
			gck_lock_plan(compiler, draft);
	}
}

/* Compiles the job's version as its owner, under its own settings. */
static bool
compile(void *arg)
{
	Job *job = arg;
	GckContract *contract = job->compiler.contract;
	MemoryContext scratch = MemoryContextSwitchTo(contract->ref.memory);
	GckRunAs run_as;

	contract->environment = gck_environment_create(
		contract->owner, job->compiler.trial ? job->compiler.trial->settings
											 : gck_value_pointer(job->source[SOURCE_SETTINGS]));
	contract->judging = gck_plans_create(contract->environment);
	contract->writing = gck_plans_create(contract->environment);
	if (job->compiler.defining)
	{
		gck_plans_prefer_generic(contract->judging);
		gck_plans_prefer_generic(contract->writing);
	}
	MemoryContextSwitchTo(scratch);

	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(contract->owner)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the role that owned operation \"%s\" has been dropped", contract->operation),
			errhint("A superuser can give it to another role with gate_set_owner."));

	gck_run_as_enter(&run_as, contract->environment);
	gck_run_as_impose_all(contract->environment);
	PushActiveSnapshot(GetTransactionSnapshot());
	compile_schemas(job);
	gck_steps_read(&job->compiler, gck_json_root(gck_value_pointer(job->source[SOURCE_STEPS])));
	compile_steps(&job->compiler);
	gck_footprint_make(&job->compiler, &job->version->id);
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
	return false;
}

/* Makes an error from the server's parser, or from us, say which step it is about. */
static void
name_the_step(const GckCompiler *compiler, ErrorData *error)
{
	const GckContract *contract = compiler->contract;

	if (compiler->draft && compiler->argument)
		error->message = psprintf("step \"%s\", in %s: %s", compiler->draft->step->title,
								  compiler->argument, error->message);
	else if (compiler->draft)
		error->message = psprintf("step \"%s\": %s", compiler->draft->step->title, error->message);
	else if (compiler->argument)
		error->message = psprintf("in %s: %s", compiler->argument, error->message);

	/* The position is in our fragment, not in the statement that the client sent. */
	if (error->cursorpos > 0 && compiler->text)
	{
		error->internalquery = pstrdup(compiler->text);
		error->internalpos = error->cursorpos;
	}
	error->cursorpos = 0;

	/* The server's own hint is to turn row security off. */
	if (error->funcname && strcmp(error->funcname, "check_enable_rls") == 0)
		error->hint = pstrdup(
			"A contract must see every row.  Give the operation to a role that has BYPASSRLS, with gate_set_owner, or define it as one.");
	if (error->hint == NULL && compiler->argument && strcmp(compiler->argument, "detail") == 0)
		error->hint = pstrdup(
			"A detail is an SQL expression, so plain text needs quotes of its own, as in $$'Too much.'$$.");
	if (error->hint == NULL && compiler->draft)
		error->hint = psprintf(
			"Mend this step of version \"%s\" of operation \"%s\", or the objects that it names.",
			contract->version, contract->operation);
}

/* Compiles a version into a child of the current memory context.  "trial" may be NULL. */
GckContract *
gck_compile_on_trial(const GckOperation *operation, const GckVersion *version, bool defining,
					 GckTrial *trial)
{
	GckContract *contract = gck_refcount_create(sizeof(GckContract), operation->name);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck compiler", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Job job = {.compiler = {.contract = contract, .defining = defining, .trial = trial},
			   .version = version};
	ErrorData *error;

	job.source = read_source(operation, version);
	contract->operation = MemoryContextStrdup(contract->ref.memory, operation->name);
	contract->version = MemoryContextStrdup(contract->ref.memory, version->name);
	contract->owner = operation->owner;

	error = gck_subtransaction(compile, &job);
	if (error)
	{
		if (error->sqlerrcode != ERRCODE_QUERY_CANCELED)
			name_the_step(&job.compiler, error);
		ReThrowError(error);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return contract;
}

/* Compiles a version under its stored settings. */
GckContract *
gck_compile(const GckOperation *operation, const GckVersion *version, bool defining)
{
	return gck_compile_on_trial(operation, version, defining, NULL);
}
