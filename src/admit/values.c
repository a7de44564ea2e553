/*
 * values.c
 *		Hashing the values that name a turn, for the selected step and element.
 *
 * Values that a column's type and collation call equal hash alike, however they are spelled.  A
 * NULL is equal to nothing, so an access with one needs no turn.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "admit/step.h"
#include "admit/turns.h"

/* The hash of one value.  The seed tells the columns apart. */
static uint64
hash_value(Oid type, Oid collation, Datum value, uint64 seed)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC_FINFO);

	/* No contract reads by such a column.  The pair is with one that did, under an earlier type. */
	if (!OidIsValid(entry->hash_extended_proc))
		return 0;
	return DatumGetUInt64(FunctionCall2Coll(&entry->hash_extended_proc_finfo, collation, value,
											UInt64GetDatum(seed)));
}

/* The same for a value that a column is known to have. */
static uint64
hash_known(const GckKnown *known, Datum value)
{
	if (!known->from_numeric)
		return hash_value(known->type, known->collation, value, known->column);

	/* A number that is no integer is equal to no row's, so any hash will do for it. */
	value =
		Int64GetDatum(strtoi64(DatumGetCString(DirectFunctionCall1(numeric_out, value)), NULL, 10));
	return hash_value(INT8OID, InvalidOid, value, known->column);
}

/* Evaluates something that decides which turns are needed, and notes if the clock has a part. */
Datum
gck_values_evaluate(GckAdmission *admission, const GckFragment *fragment, bool *isnull)
{
	const GckContract *contract = admission->contract;

	if (contract->now && list_member_ptr(fragment->variables, contract->now))
		contract->footprint->timed = true;
	return gck_step_evaluate(admission, fragment, isnull);
}

/* Evaluates a known value. */
static Datum
evaluate(GckAdmission *admission, GckKnown *known, bool *isnull)
{
	if (known->fragment.expression == NULL)
		known->fragment.expression =
			gck_expression_create(admission->contract->judging, known->value);
	return gck_values_evaluate(admission, &known->fragment, isnull);
}

/* Adds the claim for each element of a known array. */
static void
add_elements(GckAdmission *admission, GckKnown *known, GckClaim claim, GckClaims *claims)
{
	uint64 others = claim.hash;
	bool isnull;
	Datum value = evaluate(admission, known, &isnull);
	ArrayIterator elements;

	if (isnull)
		return;
	elements = array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);
	while (array_iterate(elements, &value, &isnull))
	{
		if (isnull)
			continue;
		claim.hash = others + hash_known(known, value);
		gck_claims_add(claims, claim);
	}
	array_free_iterator(elements);
}

/* For a list of GckKnown.  Returns false, and adds nothing, if a value cannot be had yet. */
bool
gck_values_of_known(GckAdmission *admission, const List *known, GckClaim claim, GckClaims *claims)
{
	GckKnown *array = NULL;
	ListCell *cell;

	foreach(cell, known)
	{
		if (!gck_step_is_ready(admission, &((GckKnown *) lfirst(cell))->fragment))
			return false;
	}
	foreach(cell, known)
	{
		GckKnown *one = lfirst(cell);
		bool isnull;
		Datum value;

		if (one->is_array)
		{
			array = one;
			continue;
		}
		value = evaluate(admission, one, &isnull);
		if (isnull)
			return true;
		claim.hash += hash_known(one, value);
	}
	if (array)
		add_elements(admission, array, claim, claims);
	else
		gck_claims_add(claims, claim);
	return true;
}

/* Adds these columns of a row to a hash.  "root" numbers them.  Returns false if one is NULL. */
static bool
hash_row(Relation table, TupleTableSlot *row, Oid root, const List *columns, uint64 *hash)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		AttrNumber column = (AttrNumber) lfirst_int(cell);
		AttrNumber attnum =
			RelationGetRelid(table) == root
				? column
				: get_attnum(RelationGetRelid(table), get_attname(root, column, false));
		Form_pg_attribute form = TupleDescAttr(RelationGetDescr(table), attnum - 1);
		bool isnull;
		Datum value = slot_getattr(row, attnum, &isnull);

		if (isnull)
			return false;
		*hash += hash_value(getBaseType(form->atttypid), form->attcollation, value, column);
	}
	return true;
}

/* Orders lock items as they were found. */
static int
compare_items(const void *left, const void *right)
{
	const GckLockItem *a = lfirst((const ListCell *) left);
	const GckLockItem *b = lfirst((const ListCell *) right);

	return a->step != b->step ? a->step->id - b->step->id : a->element - b->element;
}

/* The same for the row of a lock, as it was found or locked.  Returns false if it has none. */
static bool
hash_locked_row(GckAdmission *admission, const GckAccess *access, const List *columns, uint64 *hash)
{
	const List *items = admission->locks.items;
	GckLockItem wanted = {.step = access->row,
						  .element = gck_step_element_of(admission, access->row)};
	ListCell key = {.ptr_value = &wanted};
	const ListCell *found = items != NIL ? bsearch(&key, list_head(items), list_length(items),
												   sizeof(ListCell), compare_items)
										 : NULL;
	GckLockItem *item = found ? lfirst(found) : NULL;
	Relation table;
	TupleTableSlot *row;
	bool hashed;

	Assert(access->rest == GCK_REST_LOCKED_ROW);
	if (item == NULL)
		return false;
	Assert(ItemPointerIsValid(&item->tid));

	/* The statement that found the row has locked its table. */
	table = table_open(item->table, NoLock);
	row = table_slot_create(table, NULL);
	if (!table_tuple_fetch_row_version(table, &item->tid, SnapshotAny, row))
		elog(ERROR, "could not fetch a row that has been found");
	hashed = hash_row(table, row, access->narrow.pattern.table, columns, hash);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, NoLock);
	return hashed;
}

/* For some columns of an access's pattern.  Returns false if a value cannot be had yet. */
bool
gck_values_of_columns(GckAdmission *admission, const GckAccess *access, const GckColumns *columns,
					  GckClaim claim, GckClaims *claims)
{
	const GckRequest *request = admission->request;
	AttrNumber column = InvalidAttrNumber;
	List *known = NIL;
	List *rest = NIL;
	bool has_row = true;

	while ((column = gck_columns_next(columns, column)) != InvalidAttrNumber)
	{
		GckKnown *given = NULL;
		ListCell *cell;

		foreach(cell, access->known)
		{
			if (((GckKnown *) lfirst(cell))->column == column)
				given = lfirst(cell);
		}
		if (given)
			known = lappend(known, given);
		else
			rest = lappend_int(rest, column);
	}
	if (rest != NIL && access->rest == GCK_REST_LOCKED_ROW)
		has_row = hash_locked_row(admission, access, rest, &claim.hash);
	else if (rest != NIL)
		has_row = access->rest == GCK_REST_NEW_ROW &&
				  hash_row(request->row_table, request->row_slot, access->narrow.pattern.table,
						   rest, &claim.hash);
	return !has_row || gck_values_of_known(admission, known, claim, claims);
}
