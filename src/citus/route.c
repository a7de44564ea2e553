/*
 * route.c
 *		Getting a call to its tenant's node, and giving it its place there.
 *
 * Each routed function has a twin in schema gatecheck_citus, with the same C code and the tenant as
 * a last argument.  Citus delegates the twin, as the caller and within the caller's transaction.  A
 * twin never passes a call on: if the shard has left meanwhile, it raises.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/arguments.h"
#include "base/compat.h"
#include "base/uuid.h"
#include "catalog/privilege.h"
#include "citus/cluster.h"
#include "ledger/hold.h"
#include "json/builder.h"

/* The innermost call that is running on its own shards. */
typedef struct Place
{
	const char *tenant; /* NULL if there is none */
	int64 shard;
	bool delegated;
} Place;

/* A receipt that this transaction was given, and that may be visible to no other. */
typedef struct Given
{
	pg_uuid_t id;
	const char *tenant;
} Given;

static Place place = {NULL};

/* The latest transactions that delegated a call, and that were given receipts. */
static LocalTransactionId delegated_in = InvalidLocalTransactionId;
static LocalTransactionId given_in = InvalidLocalTransactionId;
static List *given = NIL;

/* Is this a call of a twin? */
bool
gck_citus_is_delegated(FunctionCallInfo fcinfo)
{
	return get_func_namespace(fcinfo->flinfo->fn_oid) == get_namespace_oid(GCK_CITUS_SCHEMA, false);
}

/*
 * Is a call running for another node, which may want to prepare the transaction?  Works anywhere.
 */
bool
gck_citus_serves_another(void)
{
	return place.delegated;
}

/* Raises unless a call has a place. */
static void
require_place(void)
{
	if (place.tenant == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot do this with a distributed ledger"),
				errdetail("Attachments, gate_bypass and gate_mutate are not supported on Citus."),
				errhint("If gate_distribute has only just committed, retry the transaction."));
}

/* The tenant of the running call. */
const char *
gck_citus_place_tenant(void)
{
	require_place();
	return place.tenant;
}

/* The id of its shard of receipts. */
int64
gck_citus_place_shard(void)
{
	require_place();
	return place.shard;
}

/* What Citus appends to the names of that shard and its indexes; empty if no call has a place. */
const char *
gck_citus_shard_suffix(void)
{
	return place.tenant ? psprintf("_" INT64_FORMAT, place.shard) : "";
}

/* That shard, or one of its indexes. */
Oid
gck_citus_ledger_relid(const char *name)
{
	Oid relid;

	require_place();
	relid = get_relname_relid(psprintf("%s%s", name, gck_citus_shard_suffix()),
							  get_namespace_oid(GCK_CITUS_SCHEMA, false));
	if (!OidIsValid(relid))
		elog(ERROR, "shard " INT64_FORMAT " has no relation \"%s\"", place.shard, name);
	return relid;
}

/* Raises for a call that another tenant's has made. */
static void
refuse_other_tenant(const char *tenant)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot act for tenant \"%s\" within a call for tenant \"%s\"", tenant,
				   place.tenant));
}

/* Raises unless an admission in this context may run here. */
void
gck_citus_require_tenant(const Jsonb *context)
{
	const char *tenant = gck_context_tenant(context);

	if (tenant[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a call needs a tenant when the ledger is distributed"),
				errhint("Put \"tenant\" in the context, or pin it with gate_grant."));

	/* The number 7.0 is tenant "7", but a step could see it as "7.0". */
	if (gck_citus_tenant_type() != INT8OID &&
		gck_json_get(gck_json_root(context), "tenant").kind != GCK_JSON_STRING)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the tenant must be a JSON string, since the ledger is distributed by %s",
					   format_type_be(gck_citus_tenant_type())));
	if (strcmp(tenant, gck_citus_place_tenant()) != 0)
		refuse_other_tenant(tenant);
}

/* Pins the context argument here, where the caller's settings are, and returns its tenant. */
static const char *
tenant_of_context(FunctionCallInfo fcinfo, const Datum *operations, int count, int number)
{
	Jsonb *context = gck_optional_jsonb(fcinfo, number);
	Jsonb *pinned = NULL;

	for (int i = 0; i < count; i++)
	{
		const char *name = TextDatumGetCString(operations[i]);
		const GckOperation *operation = gck_operation_find(name);
		Jsonb *own =
			gck_privilege_pin(operation ? operation : gck_operation_get(name), GCK_PRIVILEGE_ADMIT,
							  context ? context : gck_json_empty_object());

		if (pinned && !gck_json_equal(gck_json_root(own), gck_json_root(pinned)))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a response cannot have several contexts when the ledger is distributed"),
				errhint("Pin the same fields in the grants of all its operations."));
		pinned = own;
	}
	if (pinned == NULL)
		return "";
	fcinfo->args[number] = (NullableDatum){JsonbPGetDatum(pinned), false};
	return gck_context_tenant(pinned);
}

/* The tenants that a query finds, one at most in each shard.  It has no part in the transaction. */
static List *
ask_each_shard(const char *condition)
{
	List *tenants = NIL;
	ListCell *cell;

	foreach(cell,
			gck_private_select(
				"SELECT success, result FROM run_command_on_shards('" GCK_CITUS_SCHEMA ".receipt', "
				"$1, parallel => false) WHERE result <> '' OR NOT success ORDER BY shardid",
				GCK_VALUES(gck_text_value(
					psprintf("SELECT '=' || tenant FROM %%s WHERE %s LIMIT 1", condition)))))
	{
		const GckValue *row = lfirst(cell);
		char *result = gck_value_text(row[1]);

		if (!DatumGetBool(row[0].datum))
			ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("could not read a shard of the ledger: %s", result));
		tenants =
			lappend(tenants, strcmp(result + 1, gck_citus_no_tenant()) == 0 ? "" : result + 1);
	}
	return tenants;
}

/* Remembers a receipt's tenant until the transaction ends. */
static void
note_given(const pg_uuid_t *id, const char *tenant)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Given *note = palloc(sizeof(Given));

	*note = (Given){*id, pstrdup(tenant)};
	given = lappend(given_in == gck_local_transaction() ? given : NIL, note);
	given_in = gck_local_transaction();
	MemoryContextSwitchTo(caller);
}

/* Notes a receipt that the running call returns, so that gate_reply need not look for its shard. */
void
gck_citus_note_receipt(const pg_uuid_t *id)
{
	if (id && place.tenant)
		note_given(id, place.tenant);
}

/* The tenant of a receipt.  If there is none, any shard can say so. */
static const char *
tenant_of_id(Datum id)
{
	List *found;

	if (place.tenant)
		return place.tenant;
	for (int i = given_in == gck_local_transaction() ? list_length(given) - 1 : -1; i >= 0; i--)
	{
		const Given *note = list_nth(given, i);

		if (gck_uuid_equal(&note->id, DatumGetUUIDP(id)))
			return note->tenant;
	}
	if (delegated_in != gck_local_transaction())
	{
		found = gck_private_select("SELECT tenant FROM gatecheck.receipt WHERE id = $1",
								   GCK_VALUES(gck_value(UUIDOID, id)));
		return found ? gck_citus_tenant_name(*(GckValue *) linitial(found)) : "";
	}

	/* Citus lets no other role into the shards that the caller's transaction has used. */
	found =
		ask_each_shard(psprintf("id = '%s'", DatumGetCString(DirectFunctionCall1(uuid_out, id))));
	return found ? linitial(found) : "";
}

/* The id in a gate_receipt, or 0 if it has none. */
static Datum
id_in(Datum receipt)
{
	bool isnull;
	Datum id = GetAttributeByNum(DatumGetHeapTupleHeader(receipt), 1, &isnull);

	return isnull ? 0 : id;
}

/* Notes a receipt from another node, and tells this node's listeners what that one could not. */
static void
receive(Datum receipt, const char *tenant, bool reviewed)
{
	bool isnull;
	Datum action = GetAttributeByName(DatumGetHeapTupleHeader(receipt), "action", &isnull);

	if (id_in(receipt) == 0)
		return;
	note_given(DatumGetUUIDP(id_in(receipt)), tenant);
	if (reviewed || strcmp(TextDatumGetCString(action), gck_action_names[GCK_ACTION_HOLD]) == 0)
		gck_hold_notify();
}

/* Makes the rows that SPI has selected the result of the call. */
static Datum
return_rows(FunctionCallInfo fcinfo, const char *tenant)
{
	TupleDesc columns = SPI_tuptable->tupdesc;
	const FormData_pg_attribute *first = TupleDescAttr(columns, 0);
	bool reviewed = get_fn_expr_argtype(fcinfo->flinfo, 0) == UUIDOID;
	Datum value;

	for (uint64 i = 0; fcinfo->flinfo->fn_retset && i < SPI_processed; i++)
	{
		HeapTuple row = SPI_tuptable->vals[i];
		int nested = SPI_fnumber(columns, "receipt");
		bool isnull = nested < 0 && SPI_fnumber(columns, "replayed") < 0;

		tuplestore_puttuple(((ReturnSetInfo *) fcinfo->resultinfo)->setResult, row);
		value = nested > 0 ? heap_getattr(row, nested, columns, &isnull)
						   : heap_copy_tuple_as_datum(row, BlessTupleDesc(columns));
		if (!isnull)
			receive(value, tenant, reviewed);
	}
	if (fcinfo->flinfo->fn_retset)
		return (Datum) 0;
	Assert(SPI_processed == 1);
	value = heap_getattr(SPI_tuptable->vals[0], 1, columns, &fcinfo->isnull);
	return fcinfo->isnull ? 0 : SPI_datumTransfer(value, first->attbyval, first->attlen);
}

/* SELECT * FROM gatecheck_citus.<function>($1, ..., <tenant>) */
static Datum
delegate(FunctionCallInfo fcinfo, const char *tenant)
{
	GckValue stored = gck_citus_tenant_value(tenant);
	Datum values[FUNC_MAX_ARGS];
	char nulls[FUNC_MAX_ARGS];
	StringInfoData sql;
	Datum result;
	Oid *types;
	int count;

	get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
	types = repalloc(types, sizeof(Oid) * (count + 1));
	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT * FROM %s.%s(", GCK_CITUS_SCHEMA,
					 get_func_name(fcinfo->flinfo->fn_oid));
	for (int i = 0; i < count; i++)
	{
		/* The planner drops the nulls at the end of gate_admit's arguments. */
		nulls[i] = i >= PG_NARGS() || PG_ARGISNULL(i) ? 'n' : ' ';
		values[i] = nulls[i] == 'n' ? 0 : PG_GETARG_DATUM(i);
		appendStringInfo(&sql, "$%d, ", i + 1);
	}
	appendStringInfo(&sql, "$%d)", count + 1);
	nulls[count] = ' ';
	values[count] = stored.datum;
	types[count] = stored.type;

	delegated_in = gck_local_transaction();
	if (fcinfo->flinfo->fn_retset)
		InitMaterializedSRF(fcinfo, 0);
	SPI_connect();
	if (SPI_execute_with_args(sql.data, count + 1, types, values, nulls, false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql.data);
	result = return_rows(fcinfo, tenant);
	SPI_finish();
	return result;
}

/* Runs a function's body with its place. */
static Datum
run_here(FunctionCallInfo fcinfo, PGFunction body, Place here)
{
	Place outer = place;
	volatile Datum result = 0;

	/* The rest of the transaction would reach the same shards through other connections. */
	if (strcmp(GetConfigOption("citus.enable_local_execution", false, false), "on") != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("gatecheck needs citus.enable_local_execution to be on"));
	place = here;
	PG_TRY();
	{
		result = body(fcinfo);
	}
	PG_FINALLY();
	{
		place = outer;
	}
	PG_END_TRY();
	return result;
}

/* Runs a call on the node that has this tenant's shards. */
static Datum
run_for(FunctionCallInfo fcinfo, PGFunction body, const char *tenant, bool delegated)
{
	int64 shard = gck_citus_ledger_shard(gck_citus_tenant_value(tenant));

	if (place.tenant && strcmp(place.tenant, tenant) != 0)
		refuse_other_tenant(tenant);

	/* A move locks each node in turn.  Locking here and then on another could deadlock with it. */
	if (gck_citus_is_here(shard))
	{
		gck_citus_hold_shard(shard);
		if (gck_citus_is_here(shard))
			return run_here(fcinfo, body, (Place){tenant, shard, delegated || place.delegated});
	}
	if (delegated)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the shard of tenant \"%s\" is not on this node", tenant),
				errdetail("It may have been moved while the call was on its way."),
				errhint("Retry the transaction."));
	gck_citus_require_settled_copies();
	return delegate(fcinfo, tenant);
}

/* Runs a call once on each shard that has receipts, and adds up the results. */
static Datum
run_for_all(FunctionCallInfo fcinfo, PGFunction body)
{
	bool counts = get_func_rettype(fcinfo->flinfo->fn_oid) == INT8OID;
	List *tenants = ask_each_shard("true");
	int64 sum = 0;
	ListCell *cell;

	/* An empty ledger must still have the arguments and the caller checked. */
	foreach(cell, tenants != NIL ? tenants : list_make1(""))
	{
		Datum result = run_for(fcinfo, body, lfirst(cell), false);

		sum += counts ? DatumGetInt64(result) : 0;
	}
	return counts ? Int64GetDatum(sum) : (Datum) 0;
}

/* Runs a call of an SQL function where it belongs, and returns its result. */
Datum
gck_citus_route(FunctionCallInfo fcinfo, GckRoute route, PGFunction body)
{
	const char *tenant = "";
	Datum first;
	Datum *names;
	int count;

	if (gck_citus_is_delegated(fcinfo))
		return run_for(fcinfo, body,
					   gck_citus_tenant_name(gck_value(
						   gck_citus_tenant_type(), gck_required_argument(fcinfo, PG_NARGS() - 1))),
					   true);
	if (route == GCK_ROUTE_ALL || (route == GCK_ROUTE_TENANT && PG_ARGISNULL(0)))
		return run_for_all(fcinfo, body);

	first = gck_required_argument(fcinfo, 0);
	if (route == GCK_ROUTE_RECEIPT && id_in(first) == 0)
		return body(fcinfo);
	if (route == GCK_ROUTE_CONTEXT)
		tenant = tenant_of_context(fcinfo, &first, 1, 2);
	else if (route == GCK_ROUTE_RESPONSE && !array_contains_nulls(DatumGetArrayTypeP(first)))
	{
		deconstruct_array(DatumGetArrayTypeP(first), TEXTOID, -1, false, TYPALIGN_INT, &names, NULL,
						  &count);
		tenant = tenant_of_context(fcinfo, names, count, 3);
	}
	else if (route == GCK_ROUTE_ID || route == GCK_ROUTE_RECEIPT)
		tenant = tenant_of_id(route == GCK_ROUTE_ID ? first : id_in(first));
	else if (route == GCK_ROUTE_TENANT)
		tenant = TextDatumGetCString(first);
	return run_for(fcinfo, body, tenant, false);
}
