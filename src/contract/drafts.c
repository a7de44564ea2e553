/*
 * drafts.c
 *		Reading a version's stored steps: their kinds, names and arguments.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/arguments.h"
#include "contract/compiler.h"
#include "json/convert.h"

static const char *const kind_names[] = {
	[GCK_STEP_EACH] = "each",	  [GCK_STEP_LOCK] = "lock",	  [GCK_STEP_MUTEX] = "mutex",
	[GCK_STEP_READ] = "read",	  [GCK_STEP_TOTAL] = "total", [GCK_STEP_RULE] = "rule",
	[GCK_STEP_LABEL] = "label",	  [GCK_STEP_SHOW] = "show",	  [GCK_STEP_TARGET] = "target",
	[GCK_STEP_EFFECT] = "effect", [GCK_STEP_LET] = "let",
};

/* An argument of the step that is being compiled, which errors from here on are about. */
const char *
gck_steps_argument(GckCompiler *compiler, const char *name, bool required)
{
	const char *text = gck_json_to_cstring(gck_json_get(compiler->draft->source, name));

	compiler->argument = name;
	compiler->text = NULL;
	if (text == NULL && required)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("a value is required"),
				strcmp(name, "owner") == 0
					? errhint("Say whose the row must be, or pass 'true' if it is everyone's.")
					: errhint("Pass one that is not null."));
	return text ? MemoryContextStrdup(compiler->contract->ref.memory, text) : NULL;
}

/* The draft of a step. */
GckDraft *
gck_steps_draft(const GckCompiler *compiler, const GckStep *step)
{
	ListCell *cell;

	foreach(cell, compiler->drafts)
	{
		if (((GckDraft *) lfirst(cell))->step == step)
			return lfirst(cell);
	}
	elog(ERROR, "step \"%s\" has no draft", step->title);
}

/* An argument that is a name, checked as one. */
const char *
gck_steps_name(GckCompiler *compiler, const char *argument, bool required)
{
	const char *name = gck_steps_argument(compiler, argument, required);

	if (name)
		gck_check_name(argument, name, GCK_MAX_NAME);
	return name;
}

/* An integer argument that must lie in a range.  With "absent" -1, it is required. */
int
gck_steps_integer(GckCompiler *compiler, const char *argument, int absent, int least, int most)
{
	const char *text = gck_steps_argument(compiler, argument, absent < 0);
	int value = text ? pg_strtoint32(text) : absent;

	if (text && (value < least || value > most))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				value < 0 && least == 0 ? errmsg("cannot be negative") : errmsg("is out of range"),
				most < PG_INT32_MAX ? errhint("Use from %d to %d.", least, most)
									: errhint("Use %d or more.", least));
	return value;
}

/* A boolean argument, which is false if it is absent. */
bool
gck_steps_flag(const GckCompiler *compiler, const char *argument)
{
	return gck_json_get(compiler->draft->source, argument).kind == GCK_JSON_TRUE;
}

/* Rules, labels and shown values each have names of their own.  -1 for the names that SQL uses. */
static int
namespace_of(const GckStep *step)
{
	return step->kind == GCK_STEP_RULE || step->kind == GCK_STEP_LABEL ||
				   step->kind == GCK_STEP_SHOW
			   ? (int) step->kind
			   : -1;
}

/* Raises if the step's name is reserved, or an earlier step has it. */
static void
check_name_is_free(const GckCompiler *compiler, const GckStep *step)
{
	ListCell *cell;

	Assert(step->name != NULL);
	if (namespace_of(step) < 0 &&
		(pg_strcasecmp(step->name, "p") == 0 || pg_strcasecmp(step->name, "ctx") == 0 ||
		 pg_strcasecmp(step->name, "gate") == 0))
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME), errmsg("the name is reserved"),
				errhint("Choose a name other than p, ctx and gate."));
	foreach(cell, compiler->drafts)
	{
		const GckStep *other = ((GckDraft *) lfirst(cell))->step;

		if (other->name && namespace_of(other) == namespace_of(step) &&
			pg_strcasecmp(other->name, step->name) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("an earlier step has the same name"),
					errhint("Give each step a name of its own."));
	}
}

/* Reads a step's kind.  A gate_lock_all is a lock in all but a few things. */
static void
read_kind(GckCompiler *compiler, GckStep *step)
{
	const char *kind = gck_steps_argument(compiler, "kind", true);

	step->lock.all = strcmp(kind, "lock_all") == 0;
	step->kind = step->lock.all
					 ? GCK_STEP_LOCK
					 : gck_choose("kind of step", kind, kind_names, lengthof(kind_names));
}

/* Makes a draft of each step, with its kind and name. */
void
gck_steps_read(GckCompiler *compiler, GckJson steps)
{
	MemoryContext memory = compiler->contract->ref.memory;
	MemoryContext scratch;
	int effects = 0;

	for (uint32 i = 0; i < gck_json_count(steps); i++)
	{
		GckDraft *draft = palloc0(sizeof(GckDraft));
		GckStep *step = MemoryContextAllocZero(memory, sizeof(GckStep));

		step->id = compiler->contract->nsteps++;
		draft->step = step;
		draft->source = gck_json_child(steps, i);
		compiler->draft = draft;
		step->title = psprintf("%u", i + 1);
		read_kind(compiler, step);
		step->name = gck_steps_name(compiler, "name",
									step->kind != GCK_STEP_EFFECT && step->kind != GCK_STEP_TARGET);
		step->gate = step->kind == GCK_STEP_EFFECT ? GCK_GATE_EFFECT : GCK_GATE_REFERENCE;
		if (step->kind == GCK_STEP_EFFECT)
			effects++;
		step->title = step->rule =
			step->name ? step->name
			: step->kind == GCK_STEP_TARGET
				? "target"
				: MemoryContextStrdup(memory, psprintf("effect_%d", effects));
		compiler->argument = NULL;
		if (step->name)
			check_name_is_free(compiler, step);
		compiler->drafts = lappend(compiler->drafts, draft);
		scratch = MemoryContextSwitchTo(memory);
		compiler->contract->steps = lappend(compiler->contract->steps, step);
		MemoryContextSwitchTo(scratch);
	}
}
