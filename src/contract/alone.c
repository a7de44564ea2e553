/*
 * alone.c
 *		Finding the steps by whose rows a rule judges each element alone.
 *
 * Such a rule holds for a whole proposal only if no two elements rest on the same rows, which
 * admit/repeats.c checks.  A condition that uses a gate_total judges the elements together.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "contract/footprint.h"

/* What the rules make of one step's rows. */
typedef struct Judgement
{
	List *dependents; /* the step, and the reads that build on it */
	List *totals;	  /* every total, and the reads that build on one */
} Judgement;

/* The variables that are columns of one of these steps. */
static List *
columns_among(const List *variables, const List *steps)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, variables)
	{
		GckVariable *variable = lfirst(cell);

		if (variable->source == GCK_FROM_STEP && list_member_ptr(steps, variable->step))
			columns = lappend(columns, variable);
	}
	return columns;
}

/* All the variables that decide what a step gives. */
static List *
variables_of(const GckStep *step)
{
	return list_concat_copy(step->value.variables, step->only_if.variables);
}

/* Follows a step's columns, and the totals, through the reads. */
static Judgement
follow(const GckContract *contract, GckStep *step)
{
	Judgement judgement = {list_make1(step), NIL};
	ListCell *cell;

	foreach(cell, contract->reads)
	{
		GckStep *other = lfirst(cell);

		if (other->kind == GCK_STEP_TOTAL ||
			(other->loop == NULL && columns_among(variables_of(other), judgement.totals)))
			judgement.totals = lappend(judgement.totals, other);
		else if (columns_among(variables_of(other), judgement.dependents))
			judgement.dependents = lappend(judgement.dependents, other);
	}
	return judgement;
}

/* The conditions that a rule joins with AND. */
static List *
terms_of(const GckCompiler *compiler, const GckStep *rule)
{
	List *pending = list_make1(gck_steps_draft(compiler, rule)->test);
	List *terms = NIL;

	Assert(rule->kind == GCK_STEP_RULE && linitial(pending) != NULL);
	for (int i = 0; i < list_length(pending); i++)
	{
		Node *term = list_nth(pending, i);

		if (is_andclause(term))
			pending = list_concat(pending, ((BoolExpr *) term)->args);
		else
			terms = lappend(terms, term);
	}
	return terms;
}

/* The lists of variables of each rule as a whole, and of each of its conditions. */
static List *
list_conditions(const GckCompiler *compiler)
{
	List *conditions = NIL;
	ListCell *step;
	ListCell *cell;

	foreach(step, compiler->contract->steps)
	{
		const GckStep *rule = lfirst(step);

		if (rule->kind != GCK_STEP_RULE)
			continue;
		conditions = lappend(conditions, variables_of(rule));
		foreach(cell, terms_of(compiler, rule))
			conditions =
				lappend(conditions, gck_access_variables(compiler->contract, lfirst(cell)));
	}
	return conditions;
}

/* Does a condition use what this step found together with a total, or else without one? */
static bool
is_judged(const GckCompiler *compiler, GckStep *step, bool with_total)
{
	Judgement judgement = follow(compiler->contract, step);
	ListCell *cell;

	foreach(cell, list_conditions(compiler))
	{
		if (columns_among(lfirst(cell), judgement.dependents) &&
			(columns_among(lfirst(cell), judgement.totals) != NIL) == with_total)
			return true;
	}
	return false;
}

/* Does an effect that runs for each element change this column of a lock, or this read's tables? */
static bool
is_spent(const GckCompiler *compiler, const GckVariable *column)
{
	const GckFootprint *footprint = compiler->contract->footprint;
	ListCell *write;
	ListCell *cell;

	foreach(write, footprint->accesses)
	{
		const GckAccess *access = lfirst(write);
		Oid table = access->narrow.pattern.table;

		if (access->step->loop == NULL || access->step->kind != GCK_STEP_EFFECT ||
			gck_pattern_reads(&access->narrow.pattern))
			continue;
		foreach(cell, column->step->lock.root == table
						  ? gck_steps_draft(compiler, access->step)->changed
						  : NIL)
		{
			if (strcmp(lfirst(cell), column->column) == 0)
				return true;
		}
		foreach(cell, column->step->kind == GCK_STEP_READ
						  ? footprint->steps[column->step->id].accesses
						  : NIL)
		{
			if (((GckAccess *) lfirst(cell))->narrow.pattern.table == table)
				return true;
		}
	}
	return false;
}

/*
 * Does a condition hold each element of its rule's array to a limit that all of them spend, as
 * "line.amount <= o.balance" does, with no rule on their total?  Returns the limit's step, or NULL.
 */
static const GckStep *
find_shared_limit(const GckCompiler *compiler, const GckStep *rule, Node *term)
{
	const char *operator= IsA(term, OpExpr) ? get_opname(((OpExpr *) term)->opno) : "";
	GckStep *limit = NULL;
	bool varies = false;
	ListCell *cell;

	if ((operator[0] != '<' && operator[0] != '>') || strcmp(operator, "<>") == 0)
		return NULL;
	foreach(cell, gck_access_variables(compiler->contract, term))
	{
		const GckVariable *variable = lfirst(cell);

		/* An element's position accounts for those before it. */
		if (variable->source == GCK_FROM_INDEX)
			return NULL;
		if (variable->loop == rule->loop)
			varies = true;
		else if (variable->source == GCK_FROM_STEP &&
				 TypeCategory(variable->type) == TYPCATEGORY_NUMERIC &&
				 is_spent(compiler, variable) && !is_judged(compiler, variable->step, true))
			limit = variable->step;
	}
	return varies ? limit : NULL;
}

/* A replay must tell the elements apart as the admission did, so it needs these values too. */
static void
keep_as_facts(const GckFootprint *footprint, const GckStep *step)
{
	ListCell *access;
	ListCell *known;
	ListCell *cell;

	foreach(access, footprint->steps[step->id].accesses)
	{
		const GckAccess *read = lfirst(access);

		foreach(known, gck_access_may_repeat(footprint, read) ? read->known : NIL)
		{
			foreach(cell, ((GckKnown *) lfirst(known))->fragment.variables)
				((GckVariable *) lfirst(cell))->is_fact = true;
		}
	}
}

/* Marks the locks and reads by whose rows each element is judged alone. */
void
gck_alone_mark(const GckCompiler *compiler)
{
	const GckContract *contract = compiler->contract;
	GckFootprint *footprint = contract->footprint;
	ListCell *cell;

	foreach(cell, list_concat_copy(contract->locks, contract->reads))
	{
		GckStep *step = lfirst(cell);

		/* A lock's conditions are a rule of their own. */
		if (step->loop == NULL || step->statement == NULL ||
			(step->kind == GCK_STEP_READ && !is_judged(compiler, step, false)))
			continue;
		footprint->judged_alone = footprint->steps[step->id].judged_alone = true;
		keep_as_facts(footprint, step);
	}
	foreach(cell, contract->steps)
	{
		const GckStep *rule = lfirst(cell);
		GckStepUse *use = &footprint->steps[rule->id];
		ListCell *term;

		if (rule->kind != GCK_STEP_RULE || rule->loop == NULL || rule->loop->lock.all)
			continue;
		foreach(term, terms_of(compiler, rule))
		{
			if (use->limit == NULL)
				use->limit = find_shared_limit(compiler, rule, lfirst(term));
		}
		footprint->judged_alone |= use->limit != NULL;
	}
}
