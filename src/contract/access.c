/*
 * access.c
 *		Keeping a contract's footprint: adding accesses to it, and following the registry.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/inheritance.h"
#include "catalog/private.h"
#include "contract/access.h"
#include "turn/registry.h"

typedef struct VariableSearch
{
	const GckContract *contract;
	List *found;
} VariableSearch;

/* The walker of gck_access_variables(). */
static bool
find_variables(Node *node, VariableSearch *search)
{
	if (node && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
		search->found = list_append_unique_ptr(
			search->found, list_nth(search->contract->variables, ((Param *) node)->paramid - 1));
	return expression_tree_walker(node, find_variables, search);
}

/* Lists the variables that an expression uses outside its subqueries. */
List *
gck_access_variables(const GckContract *contract, Node *expression)
{
	VariableSearch search = {contract};

	find_variables(expression, &search);
	return search.found;
}

/* A copy of "wanted" in the contract's memory, with this pattern. */
GckAccess *
gck_access_create(const GckContract *contract, GckAccess wanted, GckPattern pattern)
{
	MemoryContext caller = MemoryContextSwitchTo(contract->ref.memory);
	GckAccess *access = palloc(sizeof(GckAccess));
	ListCell *cell;

	*access = wanted;
	access->trigger = wanted.trigger ? pstrdup(wanted.trigger) : NULL;
	access->narrow = access->wide = (GckSide){pattern};
	access->wide.pattern.columns = (GckColumns){0};
	access->known = NIL;
	foreach(cell, wanted.known)
	{
		GckKnown *known = palloc(sizeof(GckKnown));

		*known = *(GckKnown *) lfirst(cell);
		known->value = copyObject(known->value);
		known->fragment =
			(GckFragment){NULL, gck_access_variables(contract, (Node *) known->value)};
		access->known = lappend(access->known, known);
	}
	MemoryContextSwitchTo(caller);
	return access;
}

/* Does the contract write the table? */
static bool
is_written(const GckFootprint *footprint, Oid table)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(footprint->accesses, footprint->new_rows))
	{
		const GckPattern *pattern = &((GckAccess *) lfirst(cell))->narrow.pattern;

		if (pattern->table == table && !gck_pattern_reads(pattern))
			return true;
	}
	return false;
}

/*
 * Is it a read that two elements must not make of the same rows?  Two that lock one row for update
 * are refused when they find it.
 */
bool
gck_access_may_repeat(const GckFootprint *footprint, const GckAccess *access)
{
	const GckPattern *pattern = &access->narrow.pattern;

	return footprint->steps[access->step->id].judged_alone && pattern->kind == GCK_ACCESS_READ &&
		   access->row == NULL && is_written(footprint, pattern->table);
}

/* Appends to one of a footprint's lists. */
static void
keep(const GckContract *contract, List **list, GckAccess *access)
{
	MemoryContext caller = MemoryContextSwitchTo(contract->ref.memory);

	*list = lappend(*list, access);
	MemoryContextSwitchTo(caller);
}

/* Makes an access one of its step's. */
void
gck_access_add(const GckContract *contract, GckAccess *access)
{
	GckFootprint *footprint = contract->footprint;

	Assert(access->step != NULL && access->step->id < contract->nsteps);
	keep(contract, &footprint->accesses, access);
	keep(contract, &footprint->steps[access->step->id].accesses, access);
	footprint->generation = 0;
	footprint->settled = false;
}

/* The OIDs of the tops of all the trees that a table's rows belong to. */
List *
gck_access_trees(Oid relid)
{
	List *roots = gck_inheritance_add_roots(NIL, relid);
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_RELATION || !has_subclass(relid))
		return roots;
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		roots = gck_inheritance_add_roots(roots, lfirst_oid(cell));
	return roots;
}

/*
 * Returns the name of a trigger of the user's that may change a row before one of these events, on
 * the table or a descendant; or NULL.  Mixes all of their triggers into *hash, and makes the
 * contract depend on them.
 */
const char *
gck_access_scan_triggers(const GckContract *contract, Oid relid, int events, uint64 *hash)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	Oid ours = get_namespace_oid(GCK_PRIVATE_SCHEMA, false);
	const char *name = NULL;
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple tuple;

		gck_plans_watch_relation(contract->judging, lfirst_oid(cell));
		ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(lfirst_oid(cell)));
		scan = systable_beginscan(triggers, TriggerRelidNameIndexId, true, NULL, 1, &key);
		while ((tuple = systable_getnext(scan)) != NULL)
		{
			Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);

			if (trigger->tgenabled == TRIGGER_DISABLED ||
				get_func_namespace(trigger->tgfoid) == ours)
				continue;
			*hash = hash_combine64(*hash, hash_bytes_uint32_extended(trigger->oid, 0));
			if (TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_BEFORE(trigger->tgtype) &&
				(trigger->tgtype & events))
				name = pstrdup(NameStr(trigger->tgname));
		}
		systable_endscan(scan);
	}
	table_close(triggers, AccessShareLock);
	return name;
}

/* The numbers of a table's columns that are generated, in it or in any of its descendants. */
List *
gck_access_generated_columns(Oid relid)
{
	Relation attributes = table_open(AttributeRelationId, AccessShareLock);
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple tuple;

		ScanKeyInit(&key, Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(lfirst_oid(cell)));
		scan = systable_beginscan(attributes, AttributeRelidNumIndexId, true, NULL, 1, &key);
		while ((tuple = systable_getnext(scan)) != NULL)
		{
			Form_pg_attribute column = (Form_pg_attribute) GETSTRUCT(tuple);

			if (column->attgenerated)
				columns =
					list_append_unique_int(columns, get_attnum(relid, NameStr(column->attname)));
		}
		systable_endscan(scan);
	}
	table_close(attributes, AccessShareLock);
	return list_delete_int(columns, InvalidAttrNumber);
}

/* A table's columns, except those that are generated from the others. */
GckColumns
gck_access_stored_columns(Oid root)
{
	Relation table = table_open(root, AccessShareLock);
	List *generated = gck_access_generated_columns(root);
	GckColumns columns = {0};

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		gck_columns_set(&columns, column->attnum,
						!column->attisdropped && !list_member_int(generated, column->attnum));
	}
	table_close(table, NoLock);
	return columns;
}

/*
 * The write of a row that someone inserts into an attached table.  If it takes the place of an
 * INSERT of the contract's, it is checked to hold what that gives, but may hold anything in other
 * columns.
 */
GckAccess *
gck_access_of_new_row(const GckContract *contract, Oid relid)
{
	GckFootprint *footprint = contract->footprint;
	GckAccess wanted = {.relid = relid, .rest = GCK_REST_NEW_ROW};
	GckPattern pattern = {.kind = GCK_ACCESS_WRITE};
	uint64 ignored = 0;
	ListCell *cell;

	foreach(cell, footprint->new_rows)
	{
		if (((GckAccess *) lfirst(cell))->relid == relid)
			return lfirst(cell);
	}
	pattern.table = gck_inheritance_root(relid);
	pattern.columns = gck_access_stored_columns(pattern.table);
	foreach(cell, footprint->accesses)
	{
		const GckAccess *insert = lfirst(cell);
		ListCell *known;

		if (!insert->inserts || insert->step->loop ||
			!gck_inheritance_is_within(relid, insert->relid) ||
			insert->narrow.pattern.table != pattern.table)
			continue;
		wanted.step = insert->step;
		pattern = insert->narrow.pattern;
		foreach(known, insert->known)
		{
			if (!((GckKnown *) lfirst(known))->is_default)
				wanted.known = lappend(wanted.known, lfirst(known));
		}
		break;
	}
	if (gck_access_scan_triggers(contract, relid, TRIGGER_TYPE_INSERT, &ignored))
		pattern = (GckPattern){pattern.table, GCK_ACCESS_WRITE};
	keep(contract, &footprint->new_rows, gck_access_create(contract, wanted, pattern));
	return llast(footprint->new_rows);
}

/* The access that a step has been seen to make, or NULL. */
static GckAccess *
find_learnt(const GckContract *contract, const GckStep *step, Oid root, GckAccessKind kind)
{
	ListCell *cell;

	foreach(cell, contract->footprint->steps[step->id].accesses)
	{
		GckAccess *access = lfirst(cell);

		if (access->learnt && access->relid == root && access->narrow.pattern.kind == kind)
			return access;
	}
	return NULL;
}

/* Notes that a step's function or trigger uses a table, and returns that access. */
GckAccess *
gck_access_learn(const GckContract *contract, const GckStep *step, Oid root, GckAccessKind kind)
{
	GckAccess *access = find_learnt(contract, step, root, kind);

	if (access)
		return access;
	gck_registry_learn(contract->footprint->id, step->id, &(GckPattern){root, kind});
	gck_access_refresh(contract);
	return find_learnt(contract, step, root, kind);
}

/* Brings the footprint up to date with the registry.  It is cheap if nothing has changed. */
void
gck_access_refresh(const GckContract *contract)
{
	GckFootprint *footprint = contract->footprint;
	uint64 generation = gck_registry_generation();
	ListCell *cell;

	if (likely(footprint->generation == generation))
		return;
	for_each_from(cell, gck_registry_learnt(footprint->id), footprint->nlearnt)
	{
		const GckAnnounced *note = lfirst(cell);
		GckAccess wanted = {list_nth(contract->steps, note->step), note->pattern.table,
							.learnt = true};

		gck_access_add(contract, gck_access_create(contract, wanted, note->pattern));
		footprint->nlearnt++;
	}
	footprint->takes_turns = false;
	foreach(cell, footprint->accesses)
	{
		GckAccess *access = lfirst(cell);

		if (!access->covered)
			gck_side_refresh(&access->narrow, contract->ref.memory);
		footprint->takes_turns |= access->narrow.npairs > 0;
	}
	footprint->generation = generation;
}
