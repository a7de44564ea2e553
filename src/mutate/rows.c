/*
 * rows.c
 *		What a mutation needs to know of the live rows, and the contract does not ask.
 *
 * These queries run as the operation's owner, and only on behalf of a user who has its privileges.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "admit/inspect.h"
#include "catalog/privilege.h"
#include "mutate/mutator.h"
#include "json/convert.h"

/* How many rows to look through for another tenant's. */
#define MAX_ROWS 100000

static bool
may_read(const GckMutator *mutator, const GckStep *step)
{
	return mutator->sees_rows && step->kind == GCK_STEP_LOCK &&
		   pg_class_aclcheck(step->lock.relid, gck_admission_contract(mutator->good)->owner,
							 ACL_SELECT) == ACLCHECK_OK;
}

/* orderId, order_id and OrderID are one name. */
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

static const char *
column_like(const GckStep *step, const char *name)
{
	for (int i = 0; i < step->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(step->columns, i);

		if (!column->attisdropped && same_name(NameStr(column->attname), name))
			return NameStr(column->attname);
	}
	return NULL;
}

static const char *
table_of(const GckStep *step)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(step->lock.relid)),
									  get_rel_name(step->lock.relid));
}

/* The first column of the first row, as text; or NULL.  $1 and $2 are the target's table and place.
 */
static char *
select_text(const GckMutator *mutator, const char *query, const GckLockItem *target)
{
	const GckEnvironment *environment = gck_admission_contract(mutator->good)->environment;
	Oid types[] = {OIDOID, TIDOID};
	Datum values[] = {ObjectIdGetDatum(target->table), PointerGetDatum(&target->tid)};
	MemoryContext caller = CurrentMemoryContext;
	GckRunAs run_as;
	char *text = NULL;

	gck_run_as_enter(&run_as, environment);
	gck_run_as_impose_all(environment);
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute_with_args(query, lengthof(types), types, values, NULL, true, 1) !=
		SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", query);
	MemoryContextSwitchTo(caller);
	if (SPI_processed > 0)
		text = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
	SPI_finish();
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
	return text;
}

/* SELECT <column> FROM <table> WHERE tableoid = $1 AND ctid = $2 */
static char *
column_query(const GckLockItem *target, const char *column)
{
	return psprintf("SELECT %s FROM %s WHERE tableoid OPERATOR(pg_catalog.=) $1 "
					"AND ctid OPERATOR(pg_catalog.=) $2",
					quote_identifier(column), table_of(target->step));
}

static bool
column_holds(const GckMutator *mutator, const GckLockItem *target, const char *column,
			 GckJson value)
{
	const char *text = select_text(mutator, column_query(target, column), target);

	return text && strcmp(text, gck_json_to_cstring(value)) == 0;
}

/* An effect that is not a plain INSERT or UPDATE may set anything, as may the caller. */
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

bool
gck_mutate_mirrors_row(const GckMutator *mutator, const GckPlace *place)
{
	const GckAdmission *good = mutator->good;
	ListCell *cell;

	foreach(cell, place->value.kind == GCK_JSON_STRING && place->value.len > 0
					  ? gck_admission_lock_items(good)
					  : NIL)
	{
		const GckLockItem *target = lfirst(cell);
		const char *column = target->element == 0 && may_read(mutator, target->step)
								 ? column_like(target->step, place->name)
								 : NULL;

		if (column && !may_be_set(gck_admission_contract(good), column) &&
			column_holds(mutator, target, column, place->value))
			return true;
	}
	return false;
}

static const GckLockItem *
target_of(const GckAdmission *good, const GckDependents *use)
{
	ListCell *cell;

	foreach(cell, gck_admission_lock_items(good))
	{
		const GckLockItem *target = lfirst(cell);

		if (target->step == use->lock && target->element == use->element)
			return target;
	}
	return NULL;
}

/*
 * SELECT key FROM (SELECT <key>, <tenant> FROM <table> LIMIT n) AS r (key, tenant)
 * WHERE tenant::text <> (<the found row's tenant>)::text
 *
 * Where the tenant is a part of the key, the same value may name a row of each tenant.
 */
const char *
gck_mutate_foreign_key(const GckMutator *mutator, const GckPlace *place)
{
	const GckLockItem *target = target_of(mutator->good, &place->use);
	const GckStep *step = place->use.lock;
	const char *tenant = column_like(step, "tenant");
	const char *key;

	if (tenant == NULL)
		tenant = column_like(step, "tenant_id");
	if (target == NULL || tenant == NULL || step->lock.nkeys != 1 || !may_read(mutator, step) ||
		*gck_context_tenant(gck_admission_context(mutator->good)) == '\0')
		return NULL;
	key = NameStr(TupleDescAttr(step->columns, step->lock.keys[0].attnum - 1)->attname);
	if (!column_holds(mutator, target, key, place->value))
		return NULL;
	return select_text(
		mutator,
		psprintf("SELECT key FROM (SELECT %s, %s FROM %s LIMIT %d) AS r (key, tenant) WHERE "
				 "tenant::pg_catalog.text OPERATOR(pg_catalog.<>) (%s)::pg_catalog.text",
				 quote_identifier(key), quote_identifier(tenant), table_of(step), MAX_ROWS,
				 column_query(target, tenant)),
		target);
}
