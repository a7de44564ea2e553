/*
 * retarget.c
 *		Putting one table in the place of another in a rewritten query.
 *
 * The other table is a partition or a shard of the first.  It has columns of the same names and
 * types, perhaps under other numbers.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "exec/retarget.h"

/* The walker of gck_query_levels(). */
static bool
collect_queries(Node *node, void *queries)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, collect_queries, queries);
	*(List **) queries = lappend(*(List **) queries, node);
	return query_tree_walker((Query *) node, collect_queries, queries, 0);
}

/* Lists every level of a query, or of a list of them.  Each comes before those within it. */
List *
gck_query_levels(Node *queries)
{
	List *levels = NIL;

	(void) collect_queries(queries, &levels);
	return levels;
}

/* A set of columns, numbered as privileges number them, in the other table's numbers. */
static Bitmapset *
map_columns(const Bitmapset *columns, const AttrMap *map)
{
	const int offset = FirstLowInvalidHeapAttributeNumber;
	Bitmapset *mapped = NULL;

	for (int i = bms_next_member(columns, -1); i >= 0; i = bms_next_member(columns, i))
		mapped = bms_add_member(mapped, i + offset > 0 ? map->attnums[i + offset - 1] - offset : i);
	return mapped;
}

/* Orders assignments by their columns. */
static int
compare_assignments(const ListCell *a, const ListCell *b)
{
	return lfirst_node(TargetEntry, a)->resno - lfirst_node(TargetEntry, b)->resno;
}

/* Makes the assignments of an INSERT or an UPDATE name the other table's columns. */
static void
map_assignments(const List *assignments, const AttrMap *map)
{
	ListCell *cell;

	foreach(cell, assignments)
	{
		TargetEntry *entry = lfirst(cell);

		if (!entry->resjunk)
			entry->resno = map->attnums[entry->resno - 1];
	}
}

/* The privileges that a query needs on one of its tables. */
static RTEPermissionInfo *
needs_of(const Query *query, RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 160000
	return entry->perminfoindex ? getRTEPermissionInfo(query->rteperminfos, entry)
								: makeNode(RTEPermissionInfo);
#else
	return entry;
#endif
}

/*
 * Puts an open table in the place of one of this level's, with the same need of privileges.  The
 * levels within it are replaced by copies.
 */
void
gck_retarget(Query *query, int varno, Relation other)
{
	RangeTblEntry *entry = rt_fetch(varno, query->rtable);
	Relation table = table_open(entry->relid, entry->rellockmode);
	AttrMap *map = build_attrmap_by_name(RelationGetDescr(other), RelationGetDescr(table), false);
	RTEPermissionInfo *needs;
	bool whole_row;

	*query = *(Query *) map_variable_attnos((Node *) query, varno, 0, map, other->rd_rel->reltype,
											&whole_row);
	if (varno == query->resultRelation)
	{
		map_assignments(query->targetList, map);
		map_assignments(query->onConflict ? query->onConflict->onConflictSet : NIL, map);
		if (query->commandType == CMD_INSERT)
			list_sort(query->targetList, compare_assignments);
	}
	if (query->onConflict && varno == query->onConflict->exclRelIndex)
		query->onConflict->exclRelTlist = BuildOnConflictExcludedTargetlist(other, varno);

	entry = rt_fetch(varno, query->rtable);
	needs = needs_of(query, entry);
	entry->relid = needs->relid = RelationGetRelid(other);
	needs->selectedCols = map_columns(needs->selectedCols, map);
	needs->insertedCols = map_columns(needs->insertedCols, map);
	needs->updatedCols = map_columns(needs->updatedCols, map);
	entry->eref->colnames = NIL;
	for (int i = 0; i < RelationGetNumberOfAttributes(other); i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(RelationGetDescr(other), i);

		entry->eref->colnames =
			lappend(entry->eref->colnames,
					makeString(pstrdup(column->attisdropped ? "" : NameStr(column->attname))));
	}
	table_close(table, NoLock);
}

/*
 * The same for a partition, which is reached by the privileges on its parent.  The parent stays in
 * the range table to have them checked, as a view does.
 */
void
gck_retarget_to_partition(Query *query, int varno, Relation partition)
{
	RangeTblEntry *entry = rt_fetch(varno, query->rtable);
	RangeTblEntry *parent = copyObject(entry);

	Assert(entry->relkind == RELKIND_PARTITIONED_TABLE && entry->securityQuals == NIL);
#if PG_VERSION_NUM >= 160000
	if (entry->perminfoindex != 0)
	{
		query->rteperminfos = lappend(query->rteperminfos, copyObject(needs_of(query, entry)));
		parent->perminfoindex = list_length(query->rteperminfos);
	}
#endif
	gck_retarget(query, varno, partition);
	entry = rt_fetch(varno, query->rtable);
	entry->relkind = partition->rd_rel->relkind;
	entry->inh = parent->inh = false;

	/* The executor finds the changed columns among the privileges, where it expects to check one.
	 */
	needs_of(query, entry)->requiredPerms = ACL_SELECT;
	needs_of(query, entry)->checkAsUser = BOOTSTRAP_SUPERUSERID;
	query->rtable = lappend(query->rtable, parent);
}
