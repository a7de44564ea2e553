/*
 * tables.c
 *		Which tables a step, a guard or an attachment may use.
 *
 * These checks see what a statement names, through views and rewrite rules.  What its functions and
 * triggers write is checked when they run, in trigger/reach.c.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "citus/citus.h"
#include "contract/tables.h"

/* Does Citus manage this table?  It lists each one in the first column of pg_dist_partition. */
bool
gck_tables_is_distributed(Oid relid)
{
	Oid list = get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE);
	Relation table;
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	if (!OidIsValid(list))
		return false;
	table = table_open(list, AccessShareLock);
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(table, InvalidOid, false, NULL, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return found;
}

/* Raises if Citus manages the table.  See citus/citus.h for the uses that are supported. */
void
gck_tables_require_local(Oid relid)
{
	if (gck_tables_is_distributed(relid))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot use table \"%s\", which Citus manages", get_rel_name(relid)),
			errdetail("Its rows are in shards, which this node's locks and triggers miss."),
			errhint(
				"Contracts and guards can use tables that are sharded by tenant, after gate_distribute."));
}

/* Raises if this one table, leaving aside its descendants, cannot be used in that way. */
void
gck_tables_check(Oid relid, GckTableUse use)
{
	Assert(OidIsValid(relid));
	if (use == GCK_TABLE_CONSULT || get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE)
		return;
	if (use == GCK_TABLE_WRITE)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot write foreign table \"%s\" in an effect", get_rel_name(relid)),
				errdetail("It would commit apart from the key, so a retry could write twice."),
				errhint("Insert into a local outbox table, and send its rows from there."));
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot judge by foreign table \"%s\"", get_rel_name(relid)),
			errdetail("Its rows follow neither this server's snapshots nor its locks."),
			errhint("Copy what is needed into a local table, or pass it in the context."));
}

/* Checks a table that a statement names, and the descendants that the statement can reach. */
static void
check_entry(const RangeTblEntry *entry, GckTableUse use)
{
	bool descends =
		entry->inh || (use == GCK_TABLE_WRITE && entry->relkind == RELKIND_PARTITIONED_TABLE);
	ListCell *cell;

	/* Though searched last, a caller's table could take the place of one that was dropped. */
	if (get_rel_persistence(entry->relid) == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot use temporary table \"%s\"", get_rel_name(entry->relid)),
				errhint("A contract serves every connection; use a permanent table."));
	if (!gck_citus_is_active())
		gck_tables_require_local(entry->relid);
	foreach(cell, descends ? find_all_inheritors(entry->relid, AccessShareLock, NULL)
						   : list_make1_oid(entry->relid))
		gck_tables_check(lfirst_oid(cell), use);
}

/* Checks the tables of every query in a rewritten tree. */
static bool
check_node(Node *node, GckTableUse *reading)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, check_node, reading);
	foreach(cell, ((Query *) node)->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);
		bool written = foreach_current_index(cell) + 1 == ((Query *) node)->resultRelation;

		if (OidIsValid(entry->relid))
			check_entry(entry, written ? GCK_TABLE_WRITE : *reading);
	}
	return query_tree_walker((Query *) node, check_node, reading, 0);
}

/* Raises if an analyzed statement uses a table that it may not.  The statement is not changed. */
void
gck_tables_check_query(Query *query, GckTableUse reading)
{
	Query *copy = copyObject(query);

	Assert(reading != GCK_TABLE_WRITE);
	AcquireRewriteLocks(copy, true, false);
	check_node((Node *) QueryRewrite(copy), &reading);
}
