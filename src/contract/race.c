/*
 * race.c
 *		Refusing contracts whose locks would not protect what they read and write.
 *
 * Tables are compared by the root of their partition or inheritance tree, after views have been
 * expanded.  What a function reads or writes inside its body cannot be seen from here.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/inheritance.h"
#include "contract/compiler.h"
#include "contract/tables.h"

static void
note_table(GckDraft *draft, const RangeTblEntry *entry)
{
	if (draft->step->kind == GCK_STEP_EFFECT)
		return;
	draft->relations = list_append_unique_oid(draft->relations, gck_inheritance_root(entry->relid));
}

static bool
find_tables(Node *node, GckDraft *draft)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (OidIsValid(((RangeTblEntry *) node)->relid))
			note_table(draft, (RangeTblEntry *) node);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_tables, draft, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, find_tables, draft);
}

/* Checks a step's statement by itself, and notes the tables that it reads or, if an effect, writes.
 */
void
gck_race_inspect(GckDraft *draft)
{
	List *queries = QueryRewrite(copyObject(draft->query));
	ListCell *cell;

	gck_tables_check_query(draft->query, draft->step->kind == GCK_STEP_EFFECT ? GCK_TABLE_CONSULT
																			  : GCK_TABLE_JUDGE);
	foreach(cell, queries)
	{
		Query *query = lfirst(cell);

		find_tables((Node *) query, draft);
		if (draft->step->kind != GCK_STEP_EFFECT)
			gck_purity_check((Node *) query, GCK_STABLE);
		else if (query->resultRelation > 0)
			draft->relations = list_append_unique_oid(
				draft->relations,
				gck_inheritance_root(rt_fetch(query->resultRelation, query->rtable)->relid));
	}
}

static Node *
strip_relabel(Node *node)
{
	return IsA(node, RelabelType) ? (Node *) ((RelabelType *) node)->arg : node;
}

/* Does the read use a value that the lock's conditions equate with this column? */
static bool
uses_equal_value(const GckCompiler *compiler, const GckStep *read, Node *condition,
				 AttrNumber attnum)
{
	ListCell *cell;

	if (is_andclause(condition))
	{
		foreach(cell, ((BoolExpr *) condition)->args)
		{
			if (uses_equal_value(compiler, read, lfirst(cell), attnum))
				return true;
		}
	}
	if (!is_opclause(condition) || strcmp(get_opname(((OpExpr *) condition)->opno), "=") != 0 ||
		list_length(((OpExpr *) condition)->args) != 2)
		return false;
	for (int side = 0; side < 2; side++)
	{
		Node *column = strip_relabel(list_nth(((OpExpr *) condition)->args, side));
		Node *value = strip_relabel(list_nth(((OpExpr *) condition)->args, 1 - side));

		if (IsA(column, Var) && ((Var *) column)->varattno == attnum &&
			(IsA(value, Const) ||
			 list_member_ptr(read->value.variables, gck_names_variable(compiler, value))))
			return true;
	}
	return false;
}

static bool
uses_column(const GckStep *read, const GckStep *step, int position)
{
	ListCell *cell;

	foreach(cell, read->value.variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable->step == step && variable->position == position)
			return true;
	}
	return false;
}

/* Part of a key would not do: the lock on (tenant, id) does not cover the whole tenant. */
static bool
uses_key(const GckCompiler *compiler, const GckStep *read, const GckStep *lock)
{
	Node *conditions = gck_steps_draft(compiler, lock)->query->jointree->quals;
	bool named = false;

	for (int i = 0; i < lock->lock.nkeys; i++)
	{
		AttrNumber attnum = lock->lock.keys[i].attnum;

		if (uses_column(read, lock, attnum - 1))
			named = true;
		else if (!uses_equal_value(compiler, read, conditions, attnum))
			return false;
	}
	return named;
}

static bool
is_serialized(const GckCompiler *compiler, const GckStep *read)
{
	ListCell *cell;

	foreach(cell, compiler->contract->locks)
	{
		const GckStep *step = lfirst(cell);

		if (step->kind == GCK_STEP_MUTEX
				? uses_column(read, step, 0)
				: step->lock.mode != LockTupleShare && uses_key(compiler, read, step))
			return true;
	}
	return false;
}

static bool
is_only_shared(const GckContract *contract, Oid root)
{
	bool shared = false;
	ListCell *cell;

	foreach(cell, contract->locks)
	{
		const GckStep *step = lfirst(cell);

		if (step->kind != GCK_STEP_LOCK || step->lock.root != root)
			continue;
		if (step->lock.mode != LockTupleShare)
			return false;
		shared = true;
	}
	return shared;
}

static void
check_written_table(GckCompiler *compiler, Oid root)
{
	ListCell *cell;

	if (is_only_shared(compiler->contract, root))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot write table \"%s\", which is locked only for share", get_rel_name(root)),
			errhint("Lock its row with mode => 'update'."));
	foreach(cell, compiler->drafts)
	{
		GckDraft *draft = lfirst(cell);

		if (draft->step->kind != GCK_STEP_READ || !list_member_oid(draft->relations, root) ||
			is_serialized(compiler, draft->step))
			continue;
		compiler->draft = draft;
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("reading table \"%s\", which an effect writes, would race", get_rel_name(root)),
			errdetail("Two admissions could each read it before the other has written."),
			errhint(
				"Select its rows by the whole primary key of a gate_lock in update mode, as in o.id, or by the value of a gate_mutex."));
	}
}

void
gck_race_check(GckCompiler *compiler)
{
	ListCell *effect;
	ListCell *table;

	compiler->argument = NULL;
	foreach(effect, compiler->contract->effects)
	{
		compiler->draft = gck_steps_draft(compiler, lfirst(effect));
		foreach(table, compiler->draft->relations)
			check_written_table(compiler, lfirst_oid(table));
	}
}
