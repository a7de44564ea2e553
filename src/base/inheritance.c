/*
 * inheritance.c
 *		Looking at a partition or inheritance tree, without locking it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "base/inheritance.h"

/* The rows of pg_inherits that lead up or down from a table.  A null snapshot is the latest. */
static List *
links(Oid relid, bool above, Snapshot snapshot)
{
	Relation inherits = table_open(InheritsRelationId, AccessShareLock);
	List *found = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, above ? Anum_pg_inherits_inhrelid : Anum_pg_inherits_inhparent,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(inherits, above ? InheritsRelidSeqnoIndexId : InheritsParentIndexId,
							  true, snapshot, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		found = lappend(found, heap_copytuple(tuple));
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	return found;
}

/* The OIDs of the tables that this one is a partition of, or inherits from directly, in order. */
List *
gck_inheritance_parents(Oid relid)
{
	List *parents = NIL;
	ListCell *cell;

	foreach(cell, links(relid, true, NULL))
		parents = lappend_oid(parents,
							  ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell)))->inhparent);
	return parents;
}

/* The tables above a partition, the nearest first.  One that is being detached still has them. */
List *
gck_inheritance_ancestors(Oid relid)
{
	List *ancestors = NIL;
	List *parents;

	while ((parents = gck_inheritance_parents(relid)) != NIL)
	{
		relid = linitial_oid(parents);
		ancestors = lappend_oid(ancestors, relid);
	}
	return ancestors;
}

/*
 * Has another transaction given it a child, or taken one, since the active snapshot was taken?  One
 * that was taken and given back counts, since it may have other bounds now.
 */
bool
gck_inheritance_has_other_children(Oid relid)
{
	List *now = links(relid, false, NULL);
	List *then;
	ListCell *a;
	ListCell *b;

	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();
	then = links(relid, false, GetActiveSnapshot());
	PopActiveSnapshot();
	forboth(a, now, b, then)
	{
		if (!ItemPointerEquals(&((HeapTuple) lfirst(a))->t_self, &((HeapTuple) lfirst(b))->t_self))
			return true;
	}
	return list_length(now) != list_length(then);
}

/* Is it that table, or one of its descendants? */
bool
gck_inheritance_is_within(Oid relid, Oid ancestor)
{
	ListCell *cell;

	check_stack_depth();
	if (relid == ancestor)
		return true;
	foreach(cell, gck_inheritance_parents(relid))
	{
		if (gck_inheritance_is_within(lfirst_oid(cell), ancestor))
			return true;
	}
	return false;
}

/* Adds to a list the tables at the top of a table's trees, that of its first parents first. */
List *
gck_inheritance_add_roots(List *roots, Oid relid)
{
	List *parents = gck_inheritance_parents(relid);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, parents)
		roots = gck_inheritance_add_roots(roots, lfirst_oid(cell));
	return parents == NIL ? list_append_unique_oid(roots, relid) : roots;
}

/* The table at the top of its tree, following the first parent where there are several. */
Oid
gck_inheritance_root(Oid relid)
{
	return linitial_oid(gck_inheritance_add_roots(NIL, relid));
}
