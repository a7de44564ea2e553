/*
 * read_columns.c
 *		The columns of an attached table that its contract reads.
 *
 * A contract that sums the refunds that are not cancelled rests on "status" as much as on "amount",
 * though no proposal names it.  So an UPDATE may change neither, and a new row must have the
 * "status" that the contract's own INSERT would have left it with.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/inheritance.h"
#include "trigger/attachment.h"

typedef struct Search
{
	Relation table;
	bool judging;	 /* the step is a lock or a read */
	bool named_only; /* leave out effects, whole rows, and what functions may read */
	Bitmapset *columns;
} Search;

/* Adds a column of the attached table, or all of them for 0.  A generated one adds its inputs. */
static void
add_column(Search *search, int attnum)
{
	TupleDesc columns = RelationGetDescr(search->table);
	ListCell *cell;

	Assert(attnum >= 0 && attnum <= columns->natts);
	if (attnum == 0 && search->named_only)
		return;
	if (attnum == 0)
		search->columns = bms_add_range(search->columns, 1, columns->natts);
	else if (!TupleDescAttr(columns, attnum - 1)->attgenerated)
		search->columns = bms_add_member(search->columns, attnum);
	else
	{
		foreach(cell, pull_var_clause(build_column_default(search->table, attnum), 0))
			search->columns =
				bms_add_member(search->columns, Max(lfirst_node(Var, cell)->varattno, 0));
	}
}

/* Adds what a statement selects from a table, if that shares rows with the attached one. */
static void
add_selected(Search *search, const RTEPermissionInfo *entry)
{
	Oid attached = RelationGetRelid(search->table);

	/* What an INSERT selects from its own table is the new row, for RETURNING. */
	if (!OidIsValid(entry->relid) ||
		((entry->requiredPerms & ACL_INSERT) && !(entry->requiredPerms & ACL_UPDATE)) ||
		!(gck_inheritance_is_within(entry->relid, attached) ||
		  gck_inheritance_is_within(attached, entry->relid)))
		return;
	for (int bit = -1; (bit = bms_next_member(entry->selectedCols, bit)) >= 0;)
	{
		AttrNumber attnum = (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber);

		if (attnum == 0)
			add_column(search, 0);
		else if (attnum > 0 &&
				 (attnum = get_attnum(attached, get_attname(entry->relid, attnum, false))) > 0)
			add_column(search, attnum);
	}
}

/* Is this a stored function that may read any table, unseen? */
static bool
may_read_tables(Oid function, void *unused)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);

	return function >= FirstNormalObjectId && form->provolatile != PROVOLATILE_IMMUTABLE &&
		   form->prolang != ClanguageId && form->prolang != INTERNALlanguageId;
}

/* Adds the columns that a rewritten tree reads. */
static bool
search_node(Node *node, Search *search)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	if (search->judging && check_functions_in_node(node, may_read_tables, NULL))
		add_column(search, 0);
	if (!IsA(node, Query))
		return expression_tree_walker(node, search_node, search);
	foreach(cell, ((Query *) node)->rteperminfos)
		add_selected(search, lfirst(cell));
	return query_tree_walker((Query *) node, search_node, search, 0);
}

/* The columns of the table that a contract's locks, reads and effects use, through views. */
Bitmapset *
gck_attachment_read_columns(const GckContract *contract, Relation table, bool named_only)
{
	Search search = {.table = table, .named_only = named_only};
	GckRunAs run_as;
	ListCell *cell;

	gck_run_as_enter(&run_as, contract->environment);
	gck_run_as_impose_all(contract->environment);
	foreach(cell,
			list_concat(list_concat_copy(contract->locks, contract->reads), contract->effects))
	{
		const GckStep *step = lfirst(cell);
		Query *query = copyObject(step->query);

		if (query == NULL || (named_only && step->kind == GCK_STEP_EFFECT))
			continue;
		search.judging = step->kind != GCK_STEP_EFFECT;
		AcquireRewriteLocks(query, true, false);
		search_node((Node *) QueryRewrite(query), &search);
	}
	gck_run_as_leave(&run_as);
	return search.columns;
}
