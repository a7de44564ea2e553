/*
 * rows.c
 *		What a mutation needs to know of the live rows, and the contract does not ask.
 *
 * These queries run as the operation's owner, and only on behalf of a user who has its privileges.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "parser/parse_coerce.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "admit/inspect.h"
#include "catalog/privilege.h"
#include "mutate/mutator.h"
#include "schema/check.h"
#include "json/convert.h"

/* How many rows to look through for other owners', and how many of those to try. */
#define MAX_ROWS 100000
#define MAX_TRIED 20

/* A row that the good proposal locks. */
typedef struct Row
{
	const GckStep *step;
	char **texts; /* of each column; NULL for a null */
} Row;

/* A value that a row may hold to say whose it is. */
typedef struct Owner
{
	const char *name;
	const char *text;
	GckGates gates; /* those besides "reference" that may stop another owner's row */
} Owner;

/* Are two names alike, as orderId, order_id and OrderID are? */
static bool
same_name(const char *a, const char *b)
{
	for (;; a++, b++)
	{
		a += strspn(a, "_");
		b += strspn(b, "_");
		if (pg_ascii_tolower(*a) != pg_ascii_tolower(*b))
			return false;
		if (*a == '\0')
			return true;
	}
}

/* The name of a column of a lock's table, by its position. */
static const char *
column_name(const GckStep *step, int position)
{
	Assert(position >= 0 && position < step->columns->natts);
	return NameStr(TupleDescAttr(step->columns, position)->attname);
}

/* The qualified name of a lock's table. */
static const char *
table_of(const GckStep *step)
{
	Assert(step->kind == GCK_STEP_LOCK);
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(step->lock.relid)),
									  get_rel_name(step->lock.relid));
}

/* Runs a query, and returns the text of every column of every row, in one list. */
static List *
select_texts(const GckMutator *mutator, const char *query)
{
	const GckEnvironment *environment = gck_admission_contract(mutator->good)->environment;
	MemoryContext caller = CurrentMemoryContext;
	GckRunAs run_as;
	List *texts = NIL;

	Assert(mutator->sees_rows);
	gck_run_as_enter(&run_as, environment);
	gck_run_as_impose_all(environment);
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute(query, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", query);
	MemoryContextSwitchTo(caller);
	for (uint64 row = 0; row < SPI_processed; row++)
	{
		for (int i = 1; i <= SPI_tuptable->tupdesc->natts; i++)
			texts = lappend(texts, SPI_getvalue(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, i));
	}
	SPI_finish();
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
	return texts;
}

/* Reads a row that a lock found.  Every column is null if the row may not be read, or has gone. */
static Row
read_row(const GckMutator *mutator, const GckLockItem *item)
{
	const GckStep *step = item->step;
	Row row = {step, palloc0(sizeof(char *) * step->columns->natts)};
	List *texts = NIL;

	if (mutator->sees_rows && step->kind == GCK_STEP_LOCK &&
		pg_class_aclcheck(step->lock.relid, gck_admission_contract(mutator->good)->owner,
						  ACL_SELECT) == ACLCHECK_OK)
		texts = select_texts(
			mutator, psprintf("SELECT * FROM %s WHERE tableoid OPERATOR(pg_catalog.=) '%u' "
							  "AND ctid OPERATOR(pg_catalog.=) '(%u,%u)'",
							  table_of(step), item->table, ItemPointerGetBlockNumber(&item->tid),
							  ItemPointerGetOffsetNumber(&item->tid)));
	for (int i = 0, next = 0; i < step->columns->natts && next < list_length(texts); i++)
	{
		if (!TupleDescAttr(step->columns, i)->attisdropped)
			row.texts[i] = list_nth(texts, next++);
	}
	return row;
}

/* Does a column of the row have this text? */
static bool
holds(Row row, int position, const char *text)
{
	return row.texts[position] && strcmp(row.texts[position], text) == 0;
}

/* Might an effect set a column of this name?  A function or the caller may set anything. */
static bool
may_be_set(const GckContract *contract, const char *column)
{
	ListCell *outer;
	ListCell *cell;

	foreach(outer, contract->effects)
	{
		const Query *query = ((GckStep *) lfirst(outer))->query;

		if (query->commandType == CMD_MERGE || query->commandType == CMD_SELECT)
			return true;
		foreach(cell, query->commandType == CMD_UPDATE ? query->targetList : NIL)
		{
			const char *name = lfirst_node(TargetEntry, cell)->resname;

			if (name && strcmp(name, column) == 0)
				return true;
		}
	}
	return contract->effects == NIL;
}

/*
 * Does a locked row hold this string in a column of the same name, which no effect sets?  A field
 * of an inner object counts only for the rows that the object names: a passenger's "name" is no
 * claim about the customer's.
 */
bool
gck_mutate_mirrors_row(const GckMutator *mutator, const GckPlace *place)
{
	const GckAdmission *good = mutator->good;
	const char *object = pnstrdup(place->pointer, strrchr(place->pointer, '/') - place->pointer);
	Bitmapset *named = gck_dependents_of(good, GCK_FROM_PROPOSAL, object).steps;
	ListCell *cell;

	Assert(place->name != NULL);
	if (place->value.kind != GCK_JSON_STRING || place->value.len == 0)
		return false;
	foreach(cell, gck_admission_lock_items(good))
	{
		const GckLockItem *item = lfirst(cell);
		const GckStep *step = item->step;

		if (item->element > 0 || (*object && !bms_is_member(step->id, named)))
			continue;
		for (int i = 0; i < step->columns->natts; i++)
		{
			if (same_name(column_name(step, i), place->name) &&
				!may_be_set(gck_admission_contract(good), column_name(step, i)) &&
				holds(read_row(mutator, item), i, gck_json_to_cstring(place->value)))
				return true;
		}
	}
	return false;
}

/* Appends an Owner to a list, unless it has no value. */
static List *
add_owner(List *owners, Owner owner)
{
	if (owner.text == NULL || *owner.text == '\0')
		return owners;
	owners = lappend(owners, palloc(sizeof(Owner)));
	*(Owner *) llast(owners) = owner;
	return owners;
}

/*
 * The values that a lock's row may belong to: the keys of the rows that were locked before it, the
 * tenant, and the context's other fields.  Of those, one that guards no row in the contract counts
 * only if this lock asks nothing of the context, since a row may well name an actor who made it.
 */
static List *
list_owners(const GckMutator *mutator, const GckPlace *place)
{
	const GckAdmission *good = mutator->good;
	const GckStep *lock = place->use.lock;
	GckGates guards = GCK_GATES(GCK_GATE_REFERENCE) | GCK_GATES(GCK_GATE_AUTHORIZATION);
	bool asks = bms_is_member(lock->id, gck_dependents_of(good, GCK_FROM_CONTEXT, "").steps);
	List *owners = NIL;
	ListCell *cell;

	for (GckChildren field = gck_children(gck_json_root(gck_admission_context(good)));
		 gck_children_next(&field);)
	{
		const char *name = gck_json_to_cstring(field.key);
		GckGates gates = gck_dependents_of_field(good, name).gates;

		if ((field.value.kind == GCK_JSON_STRING || field.value.kind == GCK_JSON_NUMBER) &&
			(!asks || (gates & guards) || strcmp(name, "tenant") == 0))
			owners = add_owner(owners, (Owner){name, gck_json_to_cstring(field.value), gates});
	}
	foreach(cell, gck_admission_lock_items(good))
	{
		const GckLockItem *item = lfirst(cell);
		const GckStep *step = item->step;

		if (step->id < lock->id && step->lock.nkeys == 1 && item->element == 0)
			owners = add_owner(owners,
							   (Owner){step->name,
									   read_row(mutator, item).texts[step->lock.keys[0].attnum - 1],
									   place->use.gates});
	}
	return owners;
}

/* Is a column of a lock's table part of a foreign key? */
static bool
is_in_foreign_key(const GckStep *lock, int position)
{
	Relation table = table_open(lock->lock.relid, AccessShareLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetFKeyList(table))
	{
		const ForeignKeyCacheInfo *key = lfirst(cell);

		for (int i = 0; i < key->nkeys; i++)
			found |= key->conkey[i] == position + 1;
	}
	table_close(table, NoLock);
	return found;
}

/*
 * Does a column say that the row is this owner's?  A number may be a quantity that equals the
 * owner's by chance, so it takes a foreign key or a telling name as well.
 */
static bool
names_owner(Row row, int position, const Owner *owner)
{
	const char *name = column_name(row.step, position);
	size_t length = strlen(name);

	if (!holds(row, position, owner->text))
		return false;
	if (TypeCategory(TupleDescAttr(row.step->columns, position)->atttypid) != TYPCATEGORY_NUMERIC)
		return true;
	return same_name(name, owner->name) ||
		   (length > 2 && pg_strcasecmp(name + length - 2, "id") == 0) ||
		   is_in_foreign_key(row.step, position);
}

/* The position of the column that has the value which names the row, a key first; or -1. */
static int
naming_column(Row row, const char *text)
{
	for (int i = row.step->lock.nkeys - 1; i >= 0; i--)
	{
		if (holds(row, row.step->lock.keys[i].attnum - 1, text))
			return row.step->lock.keys[i].attnum - 1;
	}
	for (int i = 0; i < row.step->columns->natts; i++)
	{
		if (holds(row, i, text))
			return i;
	}
	return -1;
}

/*
 * Some names that only other owners' rows have.  Where the owner is a part of the key, one name
 * may stand for a row of each.
 *
 * WITH r (name, whose) AS NOT MATERIALIZED (SELECT <name>::text, <owner>::text FROM <table>)
 * SELECT name FROM (TABLE r LIMIT n) AS other WHERE name IS NOT NULL AND whose <> <ours>
 * AND NOT EXISTS (SELECT FROM r WHERE name = other.name AND whose = <ours>) LIMIT m
 */
static List *
foreign_names(const GckMutator *mutator, Row row, int naming, int owning)
{
	const char *ours = quote_literal_cstr(row.texts[owning]);

	return select_texts(
		mutator,
		psprintf("WITH r (name, whose) AS NOT MATERIALIZED "
				 "(SELECT %s::pg_catalog.text, %s::pg_catalog.text FROM %s) "
				 "SELECT name FROM (TABLE r LIMIT %d) AS other "
				 "WHERE name IS NOT NULL AND whose OPERATOR(pg_catalog.<>) %s AND NOT EXISTS "
				 "(SELECT FROM r WHERE name OPERATOR(pg_catalog.=) other.name "
				 "AND whose OPERATOR(pg_catalog.=) %s) LIMIT %d",
				 quote_identifier(column_name(row.step, naming)),
				 quote_identifier(column_name(row.step, owning)), table_of(row.step), MAX_ROWS,
				 ours, ours, MAX_TRIED));
}

/* Reports one of these names of foreign rows: the first that the lock finds, if it finds any. */
static void
try_foreign_names(GckMutator *mutator, const GckPlace *place, const List *names, GckGates gates)
{
	const char *chosen = NULL;
	ListCell *cell;

	foreach(cell, names)
	{
		const char *value =
			place->value.kind == GCK_JSON_STRING ? gck_spans_quote(lfirst(cell)) : lfirst(cell);
		bool found = gck_mutate_try(mutator, place, value, NULL) > GCK_GATE_REFERENCE;

		if (found || chosen == NULL)
			chosen = value;
		if (found)
			break;
	}
	if (chosen)
		gck_mutate_value(mutator, place, "foreign_row", chosen, gates);
}

/* The rows that one lock found, in the order in which it found them. */
List *
gck_mutate_items_of(const GckAdmission *admission, const GckStep *lock)
{
	List *items = NIL;
	ListCell *cell;

	foreach(cell, gck_admission_lock_items(admission))
	{
		if (((GckLockItem *) lfirst(cell))->step->id == lock->id)
			items = lappend(items, lfirst(cell));
	}
	return items;
}

/*
 * Reads the first row that the place's value led its lock to and that holds the value, and returns
 * the position of that column.  -1 if there is no such row, as on stored facts.
 */
static int
read_named_row(const GckMutator *mutator, const GckPlace *place, Row *row)
{
	int naming = -1;
	ListCell *cell;

	foreach(cell, place->use.lock ? gck_mutate_items_of(mutator->good, place->use.lock) : NIL)
	{
		const GckLockItem *item = lfirst(cell);

		if (naming >= 0 || item->run != place->use.element)
			continue;
		*row = read_row(mutator, item);
		naming = naming_column(*row, gck_json_to_cstring(place->value));
	}
	return naming;
}

/*
 * Names another owner's row in place of the one that a value names.  The contract may have
 * forgotten whose a row is, so that is told from the row: by each column that holds an Owner.
 */
void
gck_mutate_foreign_rows(GckMutator *mutator, const GckPlace *place)
{
	Row row;
	int naming = read_named_row(mutator, place, &row);
	List *owners;

	if (naming < 0)
		return;
	owners = list_owners(mutator, place);
	for (int i = 0; i < row.step->columns->natts; i++)
	{
		GckGates gates = GCK_PROBE;
		ListCell *cell;

		foreach(cell, i != naming ? owners : NIL)
		{
			if (names_owner(row, i, lfirst(cell)))
				gates |= GCK_GATES(GCK_GATE_REFERENCE) | ((Owner *) lfirst(cell))->gates;
		}
		if (gates != GCK_PROBE)
			try_foreign_names(mutator, place, foreign_names(mutator, row, naming, i), gates);
	}
}
