/*
 * steps.c
 *		Compiling each kind of step.  Locks are in lock.c.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/arguments.h"
#include "contract/compiler.h"
#include "contract/rows.h"

#define MAX_APPROVALS 100

/* The highest "max" of a gate_lock_all, whose rows are all kept in memory. */
#define MAX_LOCKED_ROWS 1000000

/* The set of plans that the step in hand belongs to. */
static GckPlans *
plans_for(const GckCompiler *compiler)
{
	return compiler->draft->step->kind == GCK_STEP_EFFECT ? compiler->contract->writing
														  : compiler->contract->judging;
}

/* Plans an argument as a fragment.  Returns it analyzed, or NULL if it was not given. */
static Expr *
compile_expression(GckCompiler *compiler, const char *argument, bool required, GckPurity purity,
				   Oid type, GckFragment *fragment)
{
	const char *text = gck_steps_argument(compiler, argument, required);
	Expr *expr;

	if (text == NULL)
		return NULL;
	expr = gck_fragment_expression(compiler, text, purity, type);
	gck_fragment_keep_variables(compiler, fragment);
	fragment->expression = gck_expression_create(plans_for(compiler), expr);
	return expr;
}

/* Gives a step the columns that later steps can name. */
static void
keep_columns(GckCompiler *compiler, GckStep *step, TupleDesc columns)
{
	MemoryContext scratch = MemoryContextSwitchTo(compiler->contract->ref.memory);

	step->columns = CreateTupleDescCopy(columns);
	MemoryContextSwitchTo(scratch);
}

/* Gives a mutex or a total its one column, <name>.value, which is always its first output. */
static void
offer_value(GckCompiler *compiler, GckStep *step, const Expr *expr)
{
	TupleDesc columns = CreateTemplateTupleDesc(1);

	TupleDescInitEntry(columns, 1, "value", exprType((const Node *) expr), -1, 0);
	TupleDescInitEntryCollation(columns, 1, exprCollation((const Node *) expr));
	keep_columns(compiler, step, columns);
}

/* The array that an argument of a gate_each names; NULL if an optional one was not given. */
static const GckVariable *
array_argument(GckCompiler *compiler, const char *argument, bool required)
{
	const char *text = gck_steps_argument(compiler, argument, required);
	const GckVariable *array;

	if (text == NULL)
		return NULL;
	array = gck_names_variable(
		compiler, (Node *) gck_fragment_expression(compiler, text, GCK_PURE, InvalidOid));
	if (array == NULL || array->shape == NULL || gck_shape_items(array->shape) == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("not a field that the schema describes as an array"),
				errhint("Name the array itself, as in p.lines."));
	return array;
}

/* Compiles gate_each. */
static void
compile_each(GckCompiler *compiler, GckStep *step)
{
	step->gate = GCK_GATE_SCHEMA;
	step->min = gck_steps_integer(compiler, "min", -1, 0, PG_INT32_MAX);
	step->items = array_argument(compiler, "items", true);
	gck_fragment_keep_variables(compiler, &step->value);
	step->beside = array_argument(compiler, "beside", false);
	if (step->beside && step->beside->loop != step->items->loop)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot pair \"%s\" with \"%s\"", step->items->name, step->beside->name),
				errhint("Take both arrays from the same gate_each's element, or neither."));
}

/* Compiles gate_lock and gate_lock_all, but for their statements, which are planned last. */
static void
compile_lock(GckCompiler *compiler, GckDraft *draft)
{
	GckStep *step = draft->step;

	if (step->lock.all)
	{
		step->max = gck_steps_integer(compiler, "max", -1, 1, MAX_LOCKED_ROWS);
		step->min = gck_steps_integer(compiler, "min", -1, 0, step->max);
	}
	gck_lock_analyze(compiler, draft);
	step->repairable = gck_steps_flag(compiler, "repairable");
	compile_expression(compiler, "detail", false, GCK_PURE, TEXTOID, &step->detail);
}

/* Looks up the function that hashes the step's value. */
static void
keep_hash(GckCompiler *compiler, GckStep *step, Oid type)
{
	Oid hash =
		lookup_type_cache(getBaseType(type), TYPECACHE_HASH_EXTENDED_PROC)->hash_extended_proc;

	if (!OidIsValid(hash))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot hash values of type %s", format_type_be(type)),
				errhint("Cast the value to text."));
	fmgr_info_cxt(hash, &step->hash, compiler->contract->ref.memory);
}

/* Compiles gate_mutex. */
static void
compile_mutex(GckCompiler *compiler, GckStep *step)
{
	Expr *value = compile_expression(compiler, "value", true, GCK_STABLE, InvalidOid, &step->value);

	keep_hash(compiler, step, exprType((Node *) value));
	offer_value(compiler, step, value);
}

/* Compiles gate_target. */
static void
compile_target(GckCompiler *compiler, GckStep *step)
{
	Expr *value = compile_expression(compiler, "value", true, GCK_STABLE, InvalidOid, &step->value);

	if (compiler->contract->targets != NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("a contract can have only one gate_target"),
				errhint("Put its parts in one value, as in gate_target('(p.room, p.day)')."));
	if (OidIsValid(exprCollation((Node *) value)))
		keep_hash(compiler, step, exprType((Node *) value));
	offer_value(compiler, step, value);
}

/* Compiles gate_total. */
static void
compile_total(GckCompiler *compiler, GckDraft *draft)
{
	GckStep *step = draft->step;
	Expr *value = compile_expression(compiler, "value", true, GCK_PURE, NUMERICOID, &step->value);

	offer_value(compiler, step, value);
}

/* What reads and effects share: one statement, whose output later steps can name. */
static void
compile_statement(GckCompiler *compiler, GckDraft *draft, const char *argument)
{
	GckStep *step = draft->step;
	const char *text = gck_steps_argument(compiler, argument, true);
	Query *query = gck_fragment_statement(compiler, text);
	List *output = query->commandType == CMD_SELECT ? query->targetList : query->returningList;
	MemoryContext scratch;

	Assert(draft->step->kind == GCK_STEP_READ || draft->step->kind == GCK_STEP_EFFECT);
	if (step->kind == GCK_STEP_READ && query->commandType != CMD_SELECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a read must be a SELECT"), errhint("Write with gate_effect."));
	gck_fragment_keep_variables(compiler, &step->value);
	keep_columns(compiler, step, ExecCleanTypeFromTL(output));

	draft->query = query;
	scratch = MemoryContextSwitchTo(compiler->contract->ref.memory);
	step->query = copyObject(query);
	MemoryContextSwitchTo(scratch);
	gck_footprint_inspect(compiler, draft);
	step->statement =
		gck_statement_create(plans_for(compiler), query, text, step->kind == GCK_STEP_EFFECT);
}

/* How many reviewers must approve a proposal that the rule holds. */
static int
approvals_argument(GckCompiler *compiler, const GckStep *rule)
{
	int approvals = gck_steps_integer(compiler, "approvals", 1, 1, MAX_APPROVALS);

	if (approvals > 1 && rule->gate != GCK_GATE_POLICY)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("only a policy rule can be approved"),
			errhint("Put the rule in the \"policy\" gate, where it holds a proposal for review."));
	return approvals;
}

/* Compiles gate_rule. */
static void
compile_rule(GckCompiler *compiler, GckStep *step)
{
	const char *gate = gck_steps_argument(compiler, "gate", true);

	step->gate =
		GCK_FIRST_RULE_GATE + gck_choose("gate", gate, gck_gate_names + GCK_FIRST_RULE_GATE,
										 GCK_LAST_RULE_GATE - GCK_FIRST_RULE_GATE + 1);
	step->code = gck_steps_name(compiler, "code", false);
	if (step->code == NULL)
		step->code = step->gate == GCK_GATE_STATE ? "stale_snapshot" : step->name;
	step->repairable = gck_steps_flag(compiler, "repairable");
	step->disclose = gck_steps_flag(compiler, "disclose");
	compiler->argument = "disclose";
	if (step->disclose && step->gate == GCK_GATE_AUTHORIZATION)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("an authorization rule cannot disclose its detail"),
				errdetail("Whoever fails that gate is told nothing of the rows."),
				errhint("Put the rule in the \"business\" gate."));
	step->approvals = approvals_argument(compiler, step);
	compiler->draft->test =
		compile_expression(compiler, "expr", true, GCK_PURE, BOOLOID, &step->value);
	compile_expression(compiler, "detail", false, GCK_PURE, TEXTOID, &step->detail);
}

/* Is the name in a list, which may hold NULLs? */
static bool
has_name(const List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (lfirst(cell) && strcmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

/* Has an earlier effect, or this one, put this name in the result? */
static bool
result_has(const GckContract *contract, const GckStep *step, const char *name)
{
	ListCell *cell;

	foreach(cell, contract->effects)
	{
		if (has_name(((GckStep *) lfirst(cell))->result_names, name))
			return true;
	}
	return has_name(step->result_names, name);
}

/* A column whose name an earlier effect took goes into the result as "<effect>.<column>". */
static char *
result_name(const GckContract *contract, const GckStep *step, const char *column)
{
	char *name = pstrdup(column);

	if (step->name && result_has(contract, step, name))
		name = psprintf("%s.%s", step->name, column);
	if (result_has(contract, step, name))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("the result already has a column \"%s\"", name),
				errhint("Give the column another name with AS."));
	return name;
}

/* Compiles gate_effect.  One that can return only one row gets that as its limit. */
static void
compile_effect(GckCompiler *compiler, GckDraft *draft)
{
	GckContract *contract = compiler->contract;
	GckStep *step = draft->step;
	MemoryContext scratch;

	step->may_be_empty = gck_steps_flag(compiler, "may_be_empty");
	step->max = gck_steps_integer(compiler, "max_rows", 0, 1, PG_INT32_MAX);
	compile_statement(compiler, draft, "statement");
	if (step->columns->natts > 0 && gck_rows_return_one(draft->rewritten))
		step->max = 1;

	scratch = MemoryContextSwitchTo(contract->ref.memory);
	for (int i = 0; i < step->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(step->columns, i);
		char *name = NULL;

		if (column->atttypid != VOIDOID)
		{
			name = result_name(contract, step, NameStr(column->attname));
			contract->has_result = true;
		}
		step->result_names = lappend(step->result_names, name);
	}
	MemoryContextSwitchTo(scratch);
}

/* Is the first loop the second, or nested in it?  Every loop is within NULL. */
bool
gck_steps_is_within(const GckStep *inner, const GckStep *outer)
{
	while (inner && inner != outer)
		inner = inner->loop;
	return inner == outer;
}

/* Makes a step run once per element of the innermost loop that these variables vary with. */
static void
join_loops(GckStep *step, const List *variables)
{
	ListCell *cell;

	foreach(cell, variables)
	{
		GckStep *loop = ((GckVariable *) lfirst(cell))->loop;

		if (gck_steps_is_within(loop, step->loop))
			step->loop = loop;
		else if (!gck_steps_is_within(step->loop, loop))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot run once per element of both \"%s\" and \"%s\"", step->loop->name,
					   loop->name),
				errhint(
					"Sum one of them with gate_total, use a step for each, or pair two arrays with \"beside\"."));
	}
}

/*
 * Makes a step run for each element that its detail uses.  Where there could be none, the wording
 * of a refusal would decide whether the step is checked at all, so that is refused.
 */
static void
join_detail_loops(GckCompiler *compiler, GckStep *step)
{
	const GckStep *own = step->loop;

	join_loops(step, step->detail.variables);
	for (const GckStep *loop = step->loop; loop != own; loop = loop->loop)
	{
		if (loop->min == 0 || loop->only_if.expression != NULL)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("only its detail uses \"%s\", which can be empty", loop->name),
				errdetail(
					"The step would run once for each element, and with none it would not be checked."),
				errhint("Leave \"%s\" out of the detail, or use a gate_total of it.", loop->name));
	}
}

/* Notes that a verdict rests on these variables, or that they are used whatever only_if says. */
static void
mark_variables(const List *variables, bool facts, bool needed)
{
	ListCell *cell;

	foreach(cell, variables)
	{
		GckVariable *variable = lfirst(cell);

		variable->is_fact |= facts;
		variable->is_needed |= needed;
	}
}

/* The contract's list that a step runs from. */
static List **
list_for(GckContract *contract, const GckStep *step)
{
	switch (step->kind)
	{
		case GCK_STEP_EACH:
			return &contract->loops;
		case GCK_STEP_LOCK:
		case GCK_STEP_MUTEX:
			return &contract->locks;
		case GCK_STEP_READ:
		case GCK_STEP_TOTAL:
			return &contract->reads;
		case GCK_STEP_RULE:
			return &contract->rules[step->gate];
		case GCK_STEP_LABEL:
			return &contract->labels;
		case GCK_STEP_SHOW:
			return &contract->shows;
		case GCK_STEP_TARGET:
			return &contract->targets;
		case GCK_STEP_EFFECT:
		case GCK_STEP_LET:
			break;
	}
	Assert(step->kind == GCK_STEP_EFFECT);
	return &contract->effects;
}

/* Which arrays of its gate_each a step is about: those that it names, or else those of its rows. */
static uint8
find_about(const GckStep *step)
{
	const GckStep *each = gck_step_each(step->loop);
	uint8 named = 0;
	uint8 inherited = 0;
	ListCell *cell;

	foreach(cell, step->value.variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable->loop == each && variable->source == GCK_FROM_ELEMENT)
			named |= variable->beside ? GCK_ABOUT_BESIDE : GCK_ABOUT_ITEMS;
		else if (gck_step_each(variable->loop) == each && variable->source == GCK_FROM_STEP)
			inherited |= variable->step->about;
	}
	return named != 0 ? named : inherited;
}

/*
 * Which rows a gate_lock_all leads to can change while a hold waits.  So an approval is bound to
 * their keys as to any row value, and a change holds it again.
 */
static void
bind_keys(GckCompiler *compiler, GckStep *lock)
{
	Assert(lock->kind == GCK_STEP_LOCK && lock->outputs == NIL);
	for (const GckStep *step = lock; step && lock->lock.mode != LockTupleShare; step = step->loop)
		lock->lock.bound |= step->lock.all;
	for (int i = 0; lock->lock.bound && i < lock->lock.nkeys; i++)
		gck_names_column(compiler, lock, lock->lock.keys[i].attnum - 1);
}

/* Works out what follows from the names that the step uses, and adds it to the contract. */
static void
finish_step(GckCompiler *compiler, GckDraft *draft)
{
	GckContract *contract = compiler->contract;
	GckStep *step = draft->step;
	List **list = list_for(contract, step);
	MemoryContext scratch;

	compiler->argument = NULL;
	join_loops(step, step->only_if.variables);
	join_loops(step, step->value.variables);
	join_detail_loops(compiler, step);
	step->about = find_about(step);
	if (step->kind == GCK_STEP_TOTAL && step->loop == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("a total needs a per-element expression"),
			errhint(
				"Use the name of a gate_each or a gate_lock_all in it, or name a single value with gate_let."));

	mark_variables(step->only_if.variables, step->kind != GCK_STEP_EFFECT, true);
	mark_variables(step->value.variables,
				   step->kind == GCK_STEP_RULE || step->kind == GCK_STEP_TOTAL,
				   step->only_if.expression == NULL);
	if (list == &contract->locks &&
		(step->lock.all || list_member_ptr(step->value.variables, contract->now) ||
		 list_member_ptr(step->only_if.variables, contract->now)))
		contract->finds_again = true;
	if (step->kind == GCK_STEP_LOCK)
		bind_keys(compiler, step);
	if (step->kind == GCK_STEP_MUTEX || step->kind == GCK_STEP_TOTAL)
		gck_names_column(compiler, step, 0);

	scratch = MemoryContextSwitchTo(contract->ref.memory);
	*list = lappend(*list, step);
	MemoryContextSwitchTo(scratch);
	draft->visible = true;
}

/* Compiles a step.  All that run before it must have been compiled. */
void
gck_steps_compile(GckCompiler *compiler, GckDraft *draft)
{
	GckStep *step = draft->step;

	Assert(!draft->visible);
	compiler->draft = draft;
	compile_expression(compiler, "only_if", false, GCK_PURE, BOOLOID, &step->only_if);
	switch (step->kind)
	{
		case GCK_STEP_EACH:
			compile_each(compiler, step);
			break;
		case GCK_STEP_LOCK:
			compile_lock(compiler, draft);
			break;
		case GCK_STEP_MUTEX:
			compile_mutex(compiler, step);
			break;
		case GCK_STEP_READ:
			compile_statement(compiler, draft, "query");
			break;
		case GCK_STEP_TOTAL:
			compile_total(compiler, draft);
			break;
		case GCK_STEP_RULE:
			compile_rule(compiler, step);
			break;
		case GCK_STEP_LABEL:
			compile_expression(compiler, "value", true, GCK_STABLE, TEXTOID, &step->value);
			break;
		case GCK_STEP_TARGET:
			compile_target(compiler, step);
			break;
		case GCK_STEP_SHOW:
			step->gate = GCK_GATE_POLICY;
			offer_value(
				compiler, step,
				compile_expression(compiler, "value", true, GCK_STABLE, InvalidOid, &step->value));
			break;
		case GCK_STEP_EFFECT:
			compile_effect(compiler, draft);
			break;
		case GCK_STEP_LET:
			/* This only checks it, in case no step has used it. */
			gck_fragment_expand(compiler, draft);
			return;
	}
	finish_step(compiler, draft);
}

/* Is it a lock that fails unless it finds exactly one row? */
bool
gck_steps_locks_one(const GckStep *step)
{
	return step->kind == GCK_STEP_LOCK && !step->lock.all;
}
