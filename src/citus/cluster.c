/*
 * cluster.c
 *		Asking Citus how tables are distributed, and where a tenant's shards are.
 *
 * The answers are kept until any relation changes.  Citus announces a change to a table's metadata
 * or placements as a change to that table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "storage/lock.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "base/compat.h"
#include "base/relcache.h"
#include "citus/cluster.h"

/* A table's row in pg_dist_partition. */
typedef struct Table
{
	Oid relid;
	uint64 generation;
	char method; /* 0 if it has no row */
	char replication;
	int32 colocation;
	AttrNumber column;
} Table;

bool gck_citus_is_loaded = false;
static uint64 generation = 1;

/* The table of receipts, or InvalidOid if the ledger is not distributed; and its tenant column. */
static struct
{
	uint64 generation;
	Oid relid;
	Oid type;
	Oid collation;
} ledger;

/* Forgets every answer. */
static void
relation_changed(Datum arg, Oid relid)
{
	generation++;
}

/* Runs when the library is loaded.  Citus insists on being loaded before any other. */
void
gck_citus_init(void)
{
	gck_citus_is_loaded = GetConfigOption("citus.enable_local_execution", true, false) != NULL &&
						  GetConfigOption("citus.version", true, false) != NULL;
	if (gck_citus_is_loaded)
		gck_relcache_watch(relation_changed);
}

/* A column of a row of one of Citus's catalogs, by name; 0 for a null. */
static Datum
column_of(Relation catalog, HeapTuple row, const char *name)
{
	bool isnull;
	Datum value =
		heap_getattr(row, attnameAttNum(catalog, name, false), RelationGetDescr(catalog), &isnull);

	return isnull ? 0 : value;
}

/* Says how a table is distributed. */
static Table
describe(Oid relid)
{
	static Table known[64];
	Table table = {relid, generation};
	Table *entry = &known[relid % lengthof(known)];
	Relation catalog;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	if (entry->relid == relid && entry->generation == generation)
		return *entry;
	catalog =
		table_open(get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE), AccessShareLock);
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	if ((row = systable_getnext(scan)) != NULL)
	{
		Datum column = column_of(catalog, row, "partkey");

		table.method = DatumGetChar(column_of(catalog, row, "partmethod"));
		table.replication = DatumGetChar(column_of(catalog, row, "repmodel"));
		table.colocation = DatumGetInt32(column_of(catalog, row, "colocationid"));
		if (column)
			table.column = castNode(Var, stringToNode(TextDatumGetCString(column)))->varattno;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return *entry = table;
}

/* See gck_citus_is_active(). */
bool
gck_citus_has_ledger(void)
{
	while (ledger.generation != generation)
	{
		Oid schema = get_namespace_oid(GCK_CITUS_SCHEMA, true);
		uint64 read_at = generation;
		Oid relid = OidIsValid(schema) ? get_relname_relid("receipt", schema) : InvalidOid;
		int32 typmod;

		if (OidIsValid(relid) &&
			(!OidIsValid(get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE)) ||
			 describe(relid).method != 'h'))
			relid = InvalidOid;
		if (OidIsValid(relid))
			get_atttypetypmodcoll(relid, describe(relid).column, &ledger.type, &typmod,
								  &ledger.collation);
		ledger.relid = relid;
		ledger.generation = read_at;
		if (debug_discard_caches > 0)
			break;
	}
	return OidIsValid(ledger.relid);
}

/* Raises if the extension's own ledger has been replaced, and so would know none of the keys. */
void
gck_citus_require_no_ledger(void)
{
	if (gck_citus_is_active())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent gate_distribute"),
				errhint("Retry the transaction."));
	if (OidIsValid(get_namespace_oid(GCK_CITUS_SCHEMA, true)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the ledger is in schema \"%s\", but Citus does not distribute it",
					   GCK_CITUS_SCHEMA),
				errdetail("It may have been restored from a dump."));
}

/* Is this one of a cluster's workers? */
bool
gck_citus_is_worker(void)
{
	return gck_citus_is_active() &&
		   gck_private_select("SELECT FROM pg_dist_local_group WHERE groupid <> 0", 0, NULL) != NIL;
}

/*
 * Sets what our own SQL needs, until the present run_as ends.  Each node makes its own anchors,
 * and a role has another OID on each, so it must travel as text.
 */
void
gck_citus_impose(void)
{
	static const char *const names[] = {"citus.enable_ddl_propagation",
										"citus.enable_binary_protocol"};

	for (size_t i = 0; gck_citus_is_loaded && i < lengthof(names); i++)
		set_config_option(names[i], "off", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
						  false);
}

/* Sorts a table by what a contract may do with it. */
GckTableKind
gck_citus_kind(Oid relid)
{
	Table table = describe(relid);

	if (table.method == '\0')
		return GCK_CITUS_LOCAL;
	if (table.method == 'n' && table.replication == 't')
		return GCK_CITUS_REFERENCE;
	if (table.method == 'h' && table.colocation == describe(ledger.relid).colocation &&
		get_rel_relkind(relid) == RELKIND_RELATION && !get_rel_relispartition(relid))
		return GCK_CITUS_COLOCATED;
	return GCK_CITUS_OTHER;
}

/* Is the table sharded as the ledger is? */
bool
gck_citus_is_colocated(Oid relid)
{
	return gck_citus_kind(relid) == GCK_CITUS_COLOCATED;
}

/* A table's distribution column. */
AttrNumber
gck_citus_column(Oid relid)
{
	return describe(relid).column;
}

/* The type of the distribution column: text, bigint or uuid. */
Oid
gck_citus_tenant_type(void)
{
	Assert(OidIsValid(ledger.relid));
	return ledger.type;
}

/* What the ledger stores for the receipts that came without a tenant. */
const char *
gck_citus_no_tenant(void)
{
	if (ledger.type == TEXTOID)
		return "";
	return ledger.type == INT8OID ? "-9223372036854775808" : "ffffffff-ffff-ffff-ffff-ffffffffffff";
}

/* See gck_tenant_name(). */
const char *
gck_citus_tenant_name(GckValue stored)
{
	const char *name = stored.type == TEXTOID
						   ? gck_value_text(stored)
						   : DatumGetCString(DirectFunctionCall1(
								 stored.type == INT8OID ? int8out : uuid_out, stored.datum));

	return strcmp(name, gck_citus_no_tenant()) == 0 ? "" : name;
}

/* See gck_tenant_value().  Grants compare tenants as text, so each has only one spelling. */
GckValue
gck_citus_tenant_value(const char *tenant)
{
	Datum text = CStringGetDatum(tenant[0] != '\0' ? tenant : gck_citus_no_tenant());
	GckValue value = {ledger.type};

	if (ledger.type == TEXTOID)
		return gck_text_value(tenant);
	value.datum = DirectFunctionCall1(ledger.type == INT8OID ? int8in : uuid_in, text);
	if (strcmp(gck_citus_tenant_name(value), tenant) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("tenant \"%s\" is not written as type %s prints it", tenant,
					   format_type_be(ledger.type)),
				errhint("Use lower case and hyphens in a uuid, and no leading zero in a number."));
	return value;
}

/* See gck_tenant_scan_key(). */
void
gck_citus_tenant_scan_key(ScanKey key, AttrNumber column, const char *tenant)
{
	Oid equals = ledger.type == TEXTOID ? F_TEXTEQ : ledger.type == INT8OID ? F_INT8EQ : F_UUID_EQ;

	ScanKeyEntryInitialize(key, 0, column, BTEqualStrategyNumber, InvalidOid, ledger.collation,
						   equals, gck_citus_tenant_value(tenant).datum);
}

/*
 * Calls one of Citus's functions, with no check of privileges.  "info" is looked up at first use.
 */
static Datum
call_citus(FmgrInfo *info, const char *name, Datum first, GckValue second)
{
	LOCAL_FCINFO(call, 3);
	FmgrInfo copy;
	Datum result;
	Oid user;
	int context;

	if (!OidIsValid(info->fn_oid))
		fmgr_info_cxt(DatumGetObjectId(DirectFunctionCall1(regprocin, CStringGetDatum(name))), info,
					  TopMemoryContext);

	/* One of them takes any type, and asks the call's expression which it has been given. */
	fmgr_info_copy(&copy, info, CurrentMemoryContext);
	copy.fn_expr = (Node *) makeFuncExpr(
		info->fn_oid, InvalidOid,
		list_make2(makeBoolConst(false, true), makeConst(second.type, -1, 0, -1, 0, true, false)),
		InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	InitFunctionCallInfoData(*call, &copy, copy.fn_nargs, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){first, false};
	call->args[1] = (NullableDatum){second.datum, second.isnull};
	call->args[2] = (NullableDatum){BoolGetDatum(true), false}; /* shard_name()'s default */

	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, context | SECURITY_LOCAL_USERID_CHANGE);
	result = FunctionCallInvoke(call);
	SetUserIdAndSecContext(user, context);
	return result;
}

/* The id of the shard of a table that has this tenant's rows. */
static int64
shard_of(Oid relid, GckValue tenant)
{
	static FmgrInfo info;

	return DatumGetInt64(call_citus(&info, "pg_catalog.get_shard_id_for_distribution_column",
									ObjectIdGetDatum(relid), tenant));
}

/* The id of a tenant's shard of receipts.  It stands for all the shards that move with that one. */
int64
gck_citus_ledger_shard(GckValue tenant)
{
	return shard_of(ledger.relid, tenant);
}

/* Is this node the one that has the shard, or one that has a copy of it? */
bool
gck_citus_is_here(int64 shard)
{
	static struct
	{
		int64 shard;
		uint64 generation;
		bool here;
	} known[256];
	int slot = (int) (shard % (int64) lengthof(known));
	uint64 read_at = generation;

	if (known[slot].shard != shard || known[slot].generation != generation)
	{
		known[slot].here =
			gck_private_select("SELECT FROM pg_dist_placement JOIN pg_dist_local_group "
							   "USING (groupid) WHERE shardid = $1 AND shardstate = 1",
							   GCK_VALUES(gck_value(INT8OID, Int64GetDatum(shard)))) != NIL;
		known[slot].shard = shard;
		known[slot].generation = read_at;
	}
	return known[slot].here;
}

/* Takes the lock that Citus's own writes take, for which a move or a split of the shard waits. */
void
gck_citus_hold_shard(int64 shard)
{
	static FmgrInfo info;
	Datum id = Int64GetDatum(shard);
	ArrayType *ids = construct_array(&id, 1, INT8OID, 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE);

	call_citus(&info, "pg_catalog.lock_shard_metadata", Int32GetDatum(ShareLock),
			   gck_pointer_value(INT8ARRAYOID, ids));
	AcceptInvalidationMessages();
}

/* The reference tables that a verdict can rest on, which is all but the fixtures. */
static const List *
reference_tables(void)
{
	static List *known = NIL;
	static uint64 known_at = 0;
	uint64 read_at = generation;
	MemoryContext caller;
	List *rows;
	ListCell *cell;

	if (known_at == generation)
		return known;
	rows = gck_private_select(
		"SELECT logicalrelid::oid FROM pg_dist_partition WHERE repmodel = 't' AND logicalrelid <> $1",
		GCK_VALUES(gck_value(OIDOID, ObjectIdGetDatum(gck_private_relid("fixture")))));
	list_free(known);
	known = NIL;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	foreach(cell, rows)
		known = lappend_oid(known, DatumGetObjectId(((GckValue *) lfirst(cell))->datum));
	MemoryContextSwitchTo(caller);
	known_at = read_at;
	return known;
}

/*
 * Raises if this transaction has written a reference table, such as the one of contracts.  Citus
 * may send a call over another connection than it sent the write, and the call would see the old
 * rows.
 */
void
gck_citus_require_settled_copies(void)
{
	ListCell *cell;

	foreach(cell, reference_tables())
	{
		LOCKTAG tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, lfirst_oid(cell));
		if (gck_lock_is_held(&tag, RowExclusiveLock))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot send a call to another node, as this transaction has changed "
					   "reference table \"%s\"",
					   get_rel_name(lfirst_oid(cell))),
				errdetail(
					"The call might not see the change.  Contracts and grants are in reference tables too."),
				errhint("Commit the change first."));
	}
}

/* The table on this node that is a tenant's shard of another, or a reference table's copy. */
Oid
gck_citus_shard_relid(Oid relid, const char *tenant)
{
	static FmgrInfo info;
	int64 shard = shard_of(relid, gck_citus_tenant_value(tenant));
	Datum name = call_citus(&info, "pg_catalog.shard_name", ObjectIdGetDatum(relid),
							gck_value(INT8OID, Int64GetDatum(shard)));
	Oid found = get_relname_relid(strVal(llast(textToQualifiedNameList(DatumGetTextPP(name)))),
								  get_rel_namespace(relid));

	if (!OidIsValid(found) || !gck_citus_is_here(shard))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this node does not have shard %s", TextDatumGetCString(name)),
			errhint("If the node is new, run replicate_reference_tables() on the coordinator."));
	return found;
}
