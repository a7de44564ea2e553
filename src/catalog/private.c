/*
 * private.c
 *		Reaching the extension's own tables, which only its owner may read or write.
 *
 * What is known of the extension is forgotten when any relation or function changes.  That may be
 * DROP EXTENSION, an update to a version that this library does not match, or REINDEX CONCURRENTLY
 * giving one of our indexes a new OID.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "executor/spi.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/relcache.h"
#include "catalog/private.h"
#include "citus/citus.h"

static uint64 generation = 1;
static uint64 checked_at = 0;
static Oid extension_owner = InvalidOid;
static const GckEnvironment *environment = NULL;

/* Forgets what is known of the extension when a relation changes. */
static void
note_relation_change(Datum arg, Oid relid)
{
	generation++;
}

/* Forgets what is known of the extension when a function changes. */
static void
note_function_change(Datum arg, int cache, uint32 hash)
{
	generation++;
}

/* Returns the extension's owner.  Raises unless the installed script matches this library. */
static Oid
read_extension_owner(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	char *version;
	bool isnull;
	Oid owner;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("gatecheck"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"gatecheck\" is not installed in this database"));
	owner = ((Form_pg_extension) GETSTRUCT(tuple))->extowner;
	version = TextDatumGetCString(
		heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &isnull));
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);

	if (strcmp(version, GATECHECK_VERSION) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("gatecheck library version %s does not match installed version %s",
					   GATECHECK_VERSION, version),
				errhint("Run ALTER EXTENSION gatecheck UPDATE, in a new connection."));
	return owner;
}

/*
 * Returns the environment that private SQL runs in.  Raises unless the script matches this
 * library.
 */
const GckEnvironment *
gck_private_environment(void)
{
	uint64 read_at = generation;
	Oid owner;

	if (likely(checked_at == generation))
		return environment;

	owner = read_extension_owner();
	if (owner != extension_owner)
	{
		/* Plans may still point to the former owner's environment, so it is never freed. */
		MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);
		const GckEnvironment *created = gck_environment_create(owner, NULL);

		MemoryContextSwitchTo(caller);
		if (environment == NULL)
		{
			gck_relcache_watch(note_relation_change);
			CacheRegisterSyscacheCallback(PROCOID, note_function_change, 0);
		}
		environment = created;
		extension_owner = owner;
	}
	checked_at = read_at;
	return environment;
}

/* Looks up one of the private relations by name. */
Oid
gck_private_relid(const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid(GCK_PRIVATE_SCHEMA, false));

	if (!OidIsValid(relid))
		elog(ERROR, "relation \"%s.%s\" is missing", GCK_PRIVATE_SCHEMA, name);
	return relid;
}

/* Does the same, but remembers the answer until a relation changes. */
Oid
gck_private_relation(GckPrivateRelation *relation)
{
	gck_private_environment();
	if (unlikely(relation->generation != generation))
	{
		uint64 read_at = generation;

		relation->relid = gck_private_relid(relation->name);
		relation->generation = read_at;
	}
	return relation->relid;
}

/* A string as a text value, and NULL as a null. */
GckValue
gck_text_value(const char *string)
{
	return gck_pointer_value(TEXTOID, string ? cstring_to_text(string) : NULL);
}

/* The same for bytes. */
GckValue
gck_bytes_value(const void *bytes, int length)
{
	return gck_pointer_value(BYTEAOID, bytes ? cstring_to_text_with_len(bytes, length) : NULL);
}

/* Copies a row into the current context, with nothing left in TOAST. */
GckValue *
gck_private_copy_row(TupleDesc columns, const Datum *values, const bool *nulls)
{
	GckValue *row = palloc(sizeof(GckValue) * columns->natts);

	for (int c = 0; c < columns->natts; c++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, c);

		row[c] = (GckValue){column->atttypid, 0, nulls[c]};
		if (nulls[c])
			continue;
		row[c].datum = column->attlen == -1
						   ? PointerGetDatum(PG_DETOAST_DATUM_COPY(values[c]))
						   : datumCopy(values[c], column->attbyval, column->attlen);
	}
	return row;
}

/* Copies a result of SPI into the current context. */
static List *
copy_rows(const SPITupleTable *table)
{
	Datum *values = palloc(sizeof(Datum) * table->tupdesc->natts);
	bool *nulls = palloc(sizeof(bool) * table->tupdesc->natts);
	List *rows = NIL;

	for (uint64 i = 0; i < table->numvals; i++)
	{
		heap_deform_tuple(table->vals[i], table->tupdesc, values, nulls);
		rows = lappend(rows, gck_private_copy_row(table->tupdesc, values, nulls));
	}
	return rows;
}

/* Runs SQL as the extension's owner, planning it each time, and returns its rows. */
static List *
run(const char *sql, int count, const GckValue *parameters, bool read_only)
{
	const GckEnvironment *owner = gck_private_environment();
	MemoryContext caller = CurrentMemoryContext;
	Oid *types = palloc(sizeof(Oid) * count);
	Datum *values = palloc(sizeof(Datum) * count);
	char *nulls = palloc(count);
	GckRunAs run_as;
	List *rows;
	int status;

	Assert(count == 0 || parameters != NULL);
	Assert(!read_only || ActiveSnapshotSet());
	for (int i = 0; i < count; i++)
	{
		types[i] = parameters[i].type;
		values[i] = parameters[i].datum;
		nulls[i] = parameters[i].isnull ? 'n' : ' ';
	}

	sql = gck_citus_translate(sql, GCK_CITUS_OWN_SHARDS | (read_only ? GCK_CITUS_OWN_CATALOG : 0));
	gck_run_as_enter(&run_as, owner);
	gck_run_as_impose_all(owner);
	gck_citus_impose();
	SPI_connect();
	status = SPI_execute_with_args(sql, count, types, values, nulls, read_only, 0);
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
	MemoryContextSwitchTo(caller);
	rows = SPI_tuptable ? copy_rows(SPI_tuptable) : NIL;
	SPI_finish();
	gck_run_as_leave(&run_as);
	return rows;
}

/* Runs a query under the latest snapshot.  It does not see what the current command has written. */
List *
gck_private_select(const char *sql, int count, const GckValue *parameters)
{
	List *rows;

	PushActiveSnapshot(GetLatestSnapshot());
	rows = run(sql, count, parameters, true);
	PopActiveSnapshot();
	return rows;
}

/* Runs statements that may write, under the transaction's snapshot. */
List *
gck_private_execute(const char *sql, int count, const GckValue *parameters)
{
	return run(sql, count, parameters, false);
}
