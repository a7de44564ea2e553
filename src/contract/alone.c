/*
 * alone.c
 *		Finding the steps by whose rows a rule judges each element alone.
 *
 * Such a rule holds for a whole proposal only if no two elements rest on the same rows, which
 * admit/repeats.c checks.  A condition that uses a gate_total judges the elements together.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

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

/* The lists of variables of a rule as a whole, and of each condition that it joins with AND. */
static List *
conditions_of(const GckCompiler *compiler, const GckStep *rule)
{
	Expr *test = gck_steps_draft(compiler, rule)->test;
	List *conditions = list_make1(variables_of(rule));
	List *terms = list_make1(test);

	Assert(rule->kind == GCK_STEP_RULE && test != NULL);
	for (int i = 0; i < list_length(terms); i++)
	{
		Node *term = list_nth(terms, i);

		if (is_andclause(term))
			terms = list_concat(terms, ((BoolExpr *) term)->args);
		else
			conditions = lappend(conditions, gck_access_variables(compiler->contract, term));
	}
	return conditions;
}

/* Does a rule judge each element by what this step found for it, with no total? */
static bool
is_judged_alone(const GckCompiler *compiler, GckStep *step)
{
	Judgement judgement = follow(compiler->contract, step);
	ListCell *rule;
	ListCell *cell;

	foreach(rule, compiler->contract->steps)
	{
		if (((GckStep *) lfirst(rule))->kind != GCK_STEP_RULE)
			continue;
		foreach(cell, conditions_of(compiler, lfirst(rule)))
		{
			if (columns_among(lfirst(cell), judgement.dependents) &&
				!columns_among(lfirst(cell), judgement.totals))
				return true;
		}
	}
	return false;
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

/* Marks the locks and reads that run for each element, and by whose rows it is judged alone. */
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
			(step->kind == GCK_STEP_READ && !is_judged_alone(compiler, step)))
			continue;
		footprint->judged_alone = footprint->steps[step->id].judged_alone = true;
		keep_as_facts(footprint, step);
	}
}
