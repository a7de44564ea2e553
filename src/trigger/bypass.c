/*
 * bypass.c
 *		Letting a table's owner write past its guards and its attachment.
 *
 * The permission is ownership of the table, checked at each write.  Who asked, and why, is kept in
 * a setting that nothing but gate_bypass can assign, so that it ends as settings do: with the
 * transaction, a rollback, RESET, or the DISCARD ALL of a connection pool.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "admit/inspect.h"
#include "base/arguments.h"
#include "base/compat.h"
#include "base/inheritance.h"
#include "catalog/private.h"
#include "ledger/record.h"
#include "trigger/bypass.h"
#include "trigger/install.h"
#include "json/builder.h"

#define SETTING "gatecheck.bypass"
#define MAX_REASON 1000

/* A receipt that this transaction has written. */
typedef struct Written
{
	TransactionId xid; /* of its subtransaction, which may have been rolled back since */
	Oid relid;
	char *operation;
	char *request;
} Written;

static char *request; /* "<role's OID> <reason>", or empty */
static bool assigning = false;

static TransactionId written_in = InvalidTransactionId;
static List *written = NIL; /* in that transaction's memory */

/* The setting's check hook.  A parallel worker copies its leader's value, and cannot write. */
static bool
check_request(char **value, void **extra, GucSource source)
{
	bool allowed = assigning || IsParallelWorker() || **value == '\0';

	assigning = false;
	if (!allowed)
		GUC_check_errdetail("Only gate_bypass can set it.");
	return allowed;
}

/* Defines the setting, when the library is loaded. */
void
gck_bypass_init(void)
{
	DefineCustomStringVariable(SETTING, "Shows who called gate_bypass, and why.", NULL, &request,
							   "", PGC_USERSET, GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE,
							   check_request, NULL, NULL);
}

/* Has this transaction a receipt for this table, operation and request? */
static bool
is_recorded(Oid relid, const char *operation)
{
	ListCell *cell;

	if (written_in != GetTopTransactionId())
		written = NIL;
	written_in = GetTopTransactionId();
	foreach(cell, written)
	{
		const Written *receipt = lfirst(cell);

		if (receipt->relid == relid && strcmp(receipt->operation, operation) == 0 &&
			strcmp(receipt->request, request) == 0 &&
			TransactionIdIsCurrentTransactionId(receipt->xid))
			return true;
	}
	return false;
}

/* Writes the receipt that tells an operation's auditors of a bypass. */
static void
record_bypass(Oid relid, const char *operation, Oid role, const char *reason)
{
	TimestampTz now = GetCurrentTimestamp();
	pg_uuid_t id = gck_uuid_generate(now);
	GckRecord record = {.receipt = {.id = &id,
									.action = GCK_ACTION_BYPASS,
									.gate = GCK_GATE_NONE,
									.retry = GCK_RETRY_NONE,
									.operation = operation},
						.key = {.tenant = "", .operation = operation},
						.decided_at = now,
						.caller = GetUserNameFromId(role, false)};
	GckBuilder labels = {0};
	MemoryContext caller;
	Written *receipt;

	gck_build_object(&labels, NULL);
	gck_build_string(&labels, "reason", reason);
	gck_build_string(&labels, "table",
					 quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
												get_rel_name(relid)));
	record.receipt.labels = gck_build_finish(&labels);
	gck_record_insert(&record);

	caller = MemoryContextSwitchTo(TopTransactionContext);
	receipt = palloc(sizeof(Written));
	*receipt = (Written){GetCurrentTransactionId(), relid, pstrdup(operation), pstrdup(request)};
	written = lappend(written, receipt);
	MemoryContextSwitchTo(caller);
}

/*
 * May this write pass a gate of these operations?  If so, each has a receipt for it.
 *
 * The role that asked must own the table too, since a cascade or a SECURITY DEFINER function writes
 * as the owner for anyone.  An effect never passes, so that tests see it behave as in production.
 */
bool
gck_bypass_passes(Relation table, const List *operations)
{
	Oid relid = RelationGetRelid(table);
	char *reason;
	ListCell *cell;
	Oid role;

	if (request[0] == '\0' || gck_effects_current() != NULL)
		return false;
	role = (Oid) strtoul(request, &reason, 10);
	Assert(*reason == ' ');
	if (!object_ownercheck(RelationRelationId, relid, role) ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return false;

	if (table->rd_rel->relispartition)
		relid = gck_inheritance_root(relid);
	foreach(cell, XactReadOnly ? NIL : operations)
	{
		if (!is_recorded(relid, lfirst(cell)))
			record_bypass(relid, lfirst(cell), role, reason + 1);
	}
	return true;
}

/*
 * Raises if there are gated tables, and none is the caller's.  Before a migration there are none.
 */
static void
require_own_gate(void)
{
	List *tables = gck_trigger_gated_tables();
	ListCell *cell;

	foreach(cell, tables)
	{
		if (object_ownercheck(RelationRelationId, lfirst_oid(cell), GetUserId()))
			return;
	}
	if (tables != NIL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of a guarded or attached table to bypass its gate"),
				errhint("Connect as the role that runs the migrations."));
}

PG_FUNCTION_INFO_V1(gatecheck_bypass);

/* gate_bypass(reason, local) */
Datum
gatecheck_bypass(PG_FUNCTION_ARGS)
{
	const char *reason = gck_required_text(fcinfo, 0);
	bool local = DatumGetBool(gck_required_argument(fcinfo, 1));
	const char *value = psprintf("%u %s", GetUserId(), reason);

	gck_check_name("reason", reason, MAX_REASON);
	PreventCommandIfParallelMode("gate_bypass");
	require_own_gate();
	assigning = true;
	(void) set_config_option(SETTING, value, PGC_USERSET, PGC_S_SESSION,
							 local ? GUC_ACTION_LOCAL : GUC_ACTION_SET, true, ERROR, false);
	PG_RETURN_VOID();
}
