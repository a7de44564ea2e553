/*
 * footprint.c
 *		Working out what a contract's statements read.  What they write is in writes.c.
 *
 * Statements are looked at after views and rules have been expanded.  What a function or a trigger
 * does cannot be seen from here; admit/watch.c learns it when it runs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/inheritance.h"
#include "citus/citus.h"
#include "contract/equality.h"
#include "contract/footprint.h"
#include "contract/tables.h"

/* The number that a column has at the top of its tree; 0 if that table lacks it. */
static AttrNumber
column_in(Oid root, Oid relid, AttrNumber attnum)
{
	if (attnum == InvalidAttrNumber || root == relid)
		return attnum;
	return get_attnum(root, get_attname(relid, attnum, false));
}

/* Copies what is known, with the numbers of its columns in "root".  Only one array is kept. */
static List *
number_columns(const List *known, Oid root, Oid relid)
{
	List *numbered = NIL;
	bool has_array = false;
	ListCell *cell;

	foreach(cell, known)
	{
		GckKnown *copy = palloc(sizeof(GckKnown));

		*copy = *(GckKnown *) lfirst(cell);
		copy->column = column_in(root, relid, copy->attnum);
		if (copy->attnum == InvalidAttrNumber)
			copy->column = (AttrNumber) (-1 - foreach_current_index(cell));
		if (!has_array || !copy->is_array)
			numbered = lappend(numbered, copy);
		has_array |= copy->is_array;
	}
	return numbered;
}

/* The pattern of some rows in one tree.  It sets what their access knows. */
static GckPattern
make_pattern(const GckCompiler *compiler, GckRows *rows, Oid root)
{
	GckAccess *access = &rows->access;
	GckPattern pattern = {root, rows->kind};
	ListCell *cell;

	/* Another parent of one of its children has other columns. */
	if (access->trigger || !gck_inheritance_is_within(access->relid, root))
	{
		access->known = NIL;
		return pattern;
	}
	access->known = number_columns(access->known, root, access->relid);
	if (access->inserts || access->rest == GCK_REST_LOCKED_ROW)
		pattern.columns = gck_access_stored_columns(root);
	else
	{
		foreach(cell, access->known)
			gck_columns_set(&pattern.columns, ((GckKnown *) lfirst(cell))->column, true);
	}
	foreach(cell, rows->unknown)
		gck_columns_set(&pattern.columns,
						column_in(root, access->relid, (AttrNumber) lfirst_int(cell)), false);
	gck_rows_find_parents(
		compiler, list_concat(number_columns(rows->matched, root, access->relid), access->known),
		&pattern);
	return pattern;
}

/* Gives the step in hand an access to these rows, in each tree that they are in. */
void
gck_footprint_add(GckCompiler *compiler, GckRows rows)
{
	const GckContract *contract = compiler->contract;
	ListCell *cell;

	rows.access.step = compiler->draft->step;
	foreach(cell, gck_access_trees(rows.access.relid))
	{
		GckRows own = rows;
		GckPattern pattern = make_pattern(compiler, &own, lfirst_oid(cell));
		GckAccess *access = gck_access_create(contract, own.access, pattern);

		/* Whoever announces a pattern finds us by our lock on the top of the tree. */
		if (pattern.table != rows.access.relid)
			gck_plans_add_relation(contract->judging, pattern.table, AccessShareLock);
		if (rows.only_orders)
		{
			MemoryContext scratch = MemoryContextSwitchTo(contract->ref.memory);

			contract->footprint->unique = lappend(contract->footprint->unique, access);
			MemoryContextSwitchTo(scratch);
		}
		else
			gck_access_add(contract, access);
	}
}

/* Adds a read by a condition.  Without effects, the caller is taken to write those rows. */
void
gck_footprint_read(GckCompiler *compiler, Oid relid, List *known)
{
	gck_footprint_add(compiler, (GckRows){GCK_ACCESS_READ, {.relid = relid, .known = known}});
	if (compiler->contract->effects == NIL)
		gck_footprint_add(compiler, (GckRows){GCK_ACCESS_WRITE, {.relid = relid, .known = known}});
}

/* Adds a lock's own read.  One by a unique key needs no turn: no other row can come to match. */
static void
add_lock(GckCompiler *compiler, List *known)
{
	const GckStep *step = compiler->draft->step;
	Oid relid = step->lock.relid;
	GckRows rows = {
		GCK_ACCESS_READ,
		{.relid = relid, .known = known, .row = gck_steps_locks_one(step) ? step : NULL}};

	if (gck_steps_locks_one(step) &&
		(gck_rows_are_one(relid, known) || gck_statement_is_point_lookup(step->statement)))
		gck_footprint_add(compiler,
						  (GckRows){GCK_ACCESS_READ_LOCKED,
									{.relid = relid, .rest = GCK_REST_LOCKED_ROW, .row = step},
									.matched = known});
	else
		gck_footprint_add(compiler, rows);

	/* Without effects, the caller is taken to write the rows that it has locked for update. */
	rows.kind = GCK_ACCESS_WRITE;
	if (compiler->contract->effects == NIL && step->lock.mode != LockTupleShare)
		gck_footprint_add(compiler, rows);
}

/* The statement that is being scanned. */
typedef struct Scan
{
	GckCompiler *compiler;
	const Query *query;
} Scan;

/* Is this entry the table that a lock's statement looks its row up in? */
static bool
is_lock_table(const Scan *scan, const Query *query, Index varno)
{
	return OidIsValid(scan->compiler->draft->step->lock.relid) && query == scan->query &&
		   varno == 1;
}

/* Notes what a lock's conditions say of its row, which other steps' values are compared with. */
static void
note_match(void *arg, const Query *query, Index varno, List *known)
{
	const Scan *scan = arg;

	if (is_lock_table(scan, query, varno))
		scan->compiler->draft->known = known;
}

/* Adds the accesses of one table in a statement. */
static void
add_table(void *arg, const Query *query, Index varno, List *known)
{
	const Scan *scan = arg;
	GckCompiler *compiler = scan->compiler;
	const GckStep *step = compiler->draft->step;
	Oid relid = rt_fetch(varno, query->rtable)->relid;

	if (is_lock_table(scan, query, varno))
		add_lock(compiler, known);
	else if (varno == (Index) query->resultRelation)
		gck_writes_add(compiler, query, known);
	else if (gck_rows_locked_by(compiler, relid, known))
		gck_footprint_add(compiler,
						  (GckRows){GCK_ACCESS_READ_LOCKED, {.relid = relid, .covered = true}});
	else
	{
		gck_footprint_read(compiler, relid, known);
		compiler->contract->footprint->steps[step->id].reads_unchecked |=
			step->kind == GCK_STEP_EFFECT;
	}
}

/* Notes a function that may use tables, which is one of the user's in SQL or its like. */
static bool
note_function(Oid function, void *arg)
{
	const GckCompiler *compiler = arg;
	GckFootprint *footprint = compiler->contract->footprint;
	GckStepUse *use = &footprint->steps[compiler->draft->step->id];
	MemoryContext scratch;
	HeapTuple tuple;
	Form_pg_proc form;

	if (function < FirstNormalObjectId)
		return false;
	tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	if (form->provolatile == PROVOLATILE_IMMUTABLE || form->prolang == INTERNALlanguageId ||
		form->prolang == ClanguageId)
		return false;

	scratch = MemoryContextSwitchTo(compiler->contract->ref.memory);
	use->functions = list_append_unique_oid(use->functions, function);
	MemoryContextSwitchTo(scratch);
	footprint->id = hash_combine64(footprint->id, HeapTupleHeaderGetRawXmin(tuple->t_data));
	return true;
}

/* Notes what a call's arguments depend on.  One that comes from a table may depend on anything. */
static void
note_arguments(const GckCompiler *compiler, Node *call)
{
	const GckContract *contract = compiler->contract;
	const GckStep *step = compiler->draft->step;
	GckStepUse *use = &contract->footprint->steps[step->id];
	List *variables =
		IsA(call, FuncExpr) && gck_equality_is_value((Node *) ((FuncExpr *) call)->args)
			? gck_access_variables(contract, call)
			: step->value.variables;
	MemoryContext scratch = MemoryContextSwitchTo(contract->ref.memory);

	use->arguments = list_concat_unique_ptr(use->arguments, variables);
	MemoryContextSwitchTo(scratch);
}

/* Notes the functions that a statement calls. */
static bool
find_functions(Node *node, GckCompiler *compiler)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_functions, compiler, 0);
	if (check_functions_in_node(node, note_function, compiler))
		note_arguments(compiler, node);
	return expression_tree_walker(node, find_functions, compiler);
}

/* Puts the bodies of SQL functions in FROM in their places, wherever the planner will do so. */
static bool
inline_functions(Node *node, PlannerInfo *root)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, inline_functions, root);
	check_stack_depth();
	root->parse = (Query *) node;
	foreach(cell, root->parse->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);
		RangeTblEntry folded = *entry;

		if (entry->rtekind != RTE_FUNCTION)
			continue;
		folded.functions = (List *) eval_const_expressions(root, (Node *) entry->functions);
		entry->subquery = inline_set_returning_function(root, &folded);
		if (entry->subquery == NULL)
			continue;
		entry->rtekind = RTE_SUBQUERY;
		entry->functions = NIL;
	}
	return query_tree_walker((Query *) node, inline_functions, root, 0);
}

/* Runs a callback over the tables of each step that has a statement, in the order that they run. */
static void
scan_steps(GckCompiler *compiler, List *steps, GckScanCallback callback)
{
	PlannerInfo *root = makeNode(PlannerInfo);
	ListCell *step;
	ListCell *cell;

	root->glob = makeNode(PlannerGlobal);
	foreach(step, steps)
	{
		compiler->draft = gck_steps_draft(compiler, lfirst(step));
		foreach(cell, compiler->draft->rewritten)
		{
			Scan scan = {compiler, lfirst(cell)};

			if (scan.query->commandType == CMD_UTILITY)
				continue;
			inline_functions(lfirst(cell), root);
			gck_equality_scan(lfirst(cell), callback, &scan);
			find_functions(lfirst(cell), compiler);
		}
	}
}

/* Works out the footprint of a contract whose steps have all been compiled. */
void
gck_footprint_make(GckCompiler *compiler, const pg_uuid_t *version)
{
	GckContract *contract = compiler->contract;
	GckFootprint *footprint = MemoryContextAllocZero(contract->ref.memory, sizeof(GckFootprint));
	List *judging = list_concat_copy(contract->locks, contract->reads);
	ListCell *cell;

	Assert(contract->footprint == NULL);
	footprint->id = hash_bytes_extended(version->data, UUID_LEN, 0);
	footprint->steps =
		MemoryContextAllocZero(contract->ref.memory, sizeof(GckStepUse) * contract->nsteps);
	foreach(cell, contract->locks)
		footprint->has_mutex |= ((const GckStep *) lfirst(cell))->kind == GCK_STEP_MUTEX;
	contract->footprint = footprint;
	compiler->argument = NULL;
	compiler->text = NULL;

	scan_steps(compiler, contract->locks, note_match);
	scan_steps(compiler, list_concat_copy(judging, contract->effects), add_table);
	gck_alone_mark(compiler);
	compiler->draft = NULL;
}

/* Checks what a lock's, read's or effect's statement uses, and keeps it with its views expanded. */
void
gck_footprint_inspect(const GckCompiler *compiler, GckDraft *draft)
{
	bool effect = draft->step->kind == GCK_STEP_EFFECT;
	ListCell *cell;

	gck_tables_check_query(draft->query, effect ? GCK_TABLE_CONSULT : GCK_TABLE_JUDGE);
	draft->rewritten = QueryRewrite(copyObject(draft->query));
	if (gck_citus_is_active())
		gck_citus_check_step(compiler, draft->rewritten);
	foreach(cell, effect ? NIL : draft->rewritten)
		gck_purity_check(lfirst(cell), GCK_STABLE);
}
