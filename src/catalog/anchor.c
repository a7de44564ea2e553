/*
 * anchor.c
 *		Making the server aware of the roles that an operation depends on.
 *
 * DROP ROLE and REASSIGN OWNED fire no event trigger, and know only the server's own objects.  So
 * each operation has an anchor: an empty function in schema gatecheck_roles, which belongs to the
 * operation's owner and is granted to every role that has a grant on the operation.
 *
 * The anchor's owner is the operation's owner, and pg_dump carries it like any function's.  The
 * operation's row repeats it, for where rows arrive without DDL, as in logical replication; a
 * trigger then creates the anchor.  After REASSIGN OWNED the row lags until the operation next
 * changes, or until DROP OWNED or a change to a publication.  Grants are the other way round: the
 * rows count, and the anchor's privileges only keep DROP ROLE from leaving one behind.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "commands/event_trigger.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/arguments.h"
#include "catalog/anchor.h"
#include "catalog/define.h"
#include "catalog/private.h"
#include "citus/citus.h"

#define ANCHOR_SCHEMA "gatecheck_roles"

/* An anchor's key in the system cache of functions by name. */
#define ANCHOR_KEY(operation)                                                                      \
	CStringGetDatum(anchor_name(operation)), PointerGetDatum(buildoidvector(NULL, 0)),             \
		ObjectIdGetDatum(get_namespace_oid(ANCHOR_SCHEMA, false))

/* How many digits of its hash stand for the end of a name that is too long for a function. */
#define HASH_DIGITS 24

/* Returns the name of an operation's anchor. */
static const char *
anchor_name(const char *operation)
{
	int length = (int) strlen(operation);
	GckDigest digest;

	if (length < NAMEDATALEN - HASH_DIGITS - 4)
		return operation;
	gck_digest(operation, length, &digest);
	return psprintf("%.*s %.*s", pg_mbcliplen(operation, length, NAMEDATALEN - HASH_DIGITS - 2),
					operation, HASH_DIGITS, gck_digest_hex(&digest));
}

/* Runs a command on an operation's anchor: the text before its name, and the text after. */
static void
run_on_anchor(const char *before, const char *operation, const char *after)
{
	gck_private_execute(psprintf("%s FUNCTION %s() %s", before,
								 quote_qualified_identifier(ANCHOR_SCHEMA, anchor_name(operation)),
								 after),
						0, NULL);
}

/* Returns a role's name as SQL, or NULL if there is no such role. */
static const char *
role_sql(Oid role)
{
	const char *name = GetUserNameFromId(role, true);

	return name ? quote_identifier(name) : NULL;
}

/* Returns the hash value by which an invalidation message names an operation's anchor. */
uint32
gck_anchor_hash(const char *operation)
{
	return GetSysCacheHashValue(PROCNAMEARGSNSP, ANCHOR_KEY(operation), 0);
}

/* Returns the owner of an operation's anchor, or "recorded" if it has no anchor. */
Oid
gck_anchor_owner(const char *operation, Oid recorded)
{
	HeapTuple tuple = SearchSysCache(PROCNAMEARGSNSP, ANCHOR_KEY(operation), 0);
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return recorded;
	owner = ((Form_pg_proc) GETSTRUCT(tuple))->proowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* Tells whether an operation has an anchor. */
static bool
is_anchored(const char *operation)
{
	return OidIsValid(gck_anchor_owner(operation, InvalidOid));
}

/* Grants the anchor to a role while the role has a grant on the operation, and else revokes it. */
static void
follow_grantee(const char *operation, Oid role)
{
	const char *name = role_sql(role);

	if (name == NULL || !is_anchored(operation) || gck_anchor_owner(operation, InvalidOid) == role)
		return;
	if (gck_private_select("SELECT FROM gatecheck.privilege WHERE operation = $1 AND role = $2",
						   GCK_VALUES(gck_text_value(operation), gck_value(REGROLEOID, role))))
		run_on_anchor("GRANT EXECUTE ON", operation, psprintf("TO %s", name));
	else
		run_on_anchor("REVOKE ALL ON", operation, psprintf("FROM %s", name));
}

/* Gives an operation's anchor to a role, creating it if need be.  Drops it if there is no role. */
void
gck_anchor_set_owner(const char *operation, Oid owner)
{
	const char *name = role_sql(owner);
	List *grantees;
	ListCell *cell;

	if (name == NULL)
	{
		if (is_anchored(operation))
			run_on_anchor("DROP", operation, "");
		return;
	}
	if (!is_anchored(operation))
	{
		run_on_anchor("CREATE", operation, "RETURNS void LANGUAGE sql AS ''");
		run_on_anchor("ALTER", operation, "DEPENDS ON EXTENSION gatecheck");
	}
	run_on_anchor("ALTER", operation, psprintf("OWNER TO %s", name));

	/* A former owner's privileges have gone to the new one, though it may have a grant too. */
	grantees =
		gck_private_select("SELECT DISTINCT role FROM gatecheck.privilege WHERE operation = $1",
						   GCK_VALUES(gck_text_value(operation)));
	foreach(cell, grantees)
		follow_grantee(operation, DatumGetObjectId(((GckValue *) lfirst(cell))->datum));
}

/* Returns the role in a row of operations or of privileges.  It is the second column of both. */
static Oid
role_in(const TriggerData *trigger, HeapTuple row)
{
	bool isnull;

	Assert(TupleDescAttr(RelationGetDescr(trigger->tg_relation), 1)->atttypid == REGROLEOID);
	return DatumGetObjectId(heap_getattr(row, 2, RelationGetDescr(trigger->tg_relation), &isnull));
}

PG_FUNCTION_INFO_V1(gatecheck_follow_roles);

/* The row trigger that keeps an anchor in step with the tables of operations and privileges. */
Datum
gatecheck_follow_roles(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	const char *operation;
	Oid role;

	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	operation = SPI_getvalue(trigger->tg_trigtuple, RelationGetDescr(trigger->tg_relation), 1);
	role = role_in(trigger, trigger->tg_newtuple ? trigger->tg_newtuple : trigger->tg_trigtuple);

	/* The queries below must see this command's rows. */
	CommandCounterIncrement();
	if (attnameAttNum(trigger->tg_relation, "privilege", false) != InvalidAttrNumber)
		follow_grantee(operation, role);
	else if (TRIGGER_FIRED_BY_DELETE(trigger->tg_event))
		gck_anchor_set_owner(operation, InvalidOid);
	else if (!is_anchored(operation) || role != role_in(trigger, trigger->tg_trigtuple))
		gck_anchor_set_owner(operation, role);
	return PointerGetDatum(NULL);
}

PG_FUNCTION_INFO_V1(gatecheck_owner);

/* gatecheck.owner(operation, recorded): gck_anchor_owner() for SQL, as of now. */
Datum
gatecheck_owner(PG_FUNCTION_ARGS)
{
	AcceptInvalidationMessages();
	PG_RETURN_OID(gck_anchor_owner(gck_required_text(fcinfo, 0),
								   PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1)));
}

/* Takes back a role's grants, and drops its operations.  Their names and ledgers stay reserved. */
static void
drop_owned(Oid role)
{
	GckValue key = gck_value(REGROLEOID, role);
	List *owned = gck_private_select(
		"SELECT operation FROM gatecheck.operation WHERE owner = $1 ORDER BY 1", 1, &key);
	ListCell *cell;

	gck_private_execute("DELETE FROM gatecheck.privilege WHERE role = $1", 1, &key);
	foreach(cell, owned)
	{
		const char *operation = gck_value_text(*(GckValue *) lfirst(cell));

		gck_define_drop(gck_define_lock(operation, true), NULL);
		gck_private_execute("DELETE FROM gatecheck.privilege WHERE operation = $1", 1,
							lfirst(cell));
		gck_define_set_owner(operation, InvalidOid);
	}
}

PG_FUNCTION_INFO_V1(gatecheck_settle_roles);

/* The event trigger that runs before DROP OWNED, and before a publication is made or changed. */
Datum
gatecheck_settle_roles(PG_FUNCTION_ARGS)
{
	const Node *statement;
	ListCell *cell;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not called as an event trigger");
	statement = ((EventTriggerData *) fcinfo->context)->parsetree;

	/* Citus publishes the shards that it moves.  Its nodes each have anchors of their own. */
	if (gck_citus_is_active())
		gck_citus_check_publication(statement);
	else
		gck_private_execute(
			"UPDATE gatecheck.operation SET owner = gatecheck.owner(operation, owner) "
			"WHERE owner <> gatecheck.owner(operation, owner); "
			"INSERT INTO gatecheck.operation SELECT operation, gatecheck.owner(operation, NULL) "
			"FROM (SELECT operation FROM gatecheck.version EXCEPT SELECT operation "
			"FROM gatecheck.operation) AS unrecorded; "
			"DELETE FROM gatecheck.revocation WHERE role NOT IN (SELECT oid FROM pg_roles)",
			0, NULL);
	if (!IsA(statement, DropOwnedStmt) || gck_citus_is_worker())
		PG_RETURN_VOID();

	foreach(cell, ((const DropOwnedStmt *) statement)->roles)
	{
		Oid role = get_rolespec_oid(lfirst(cell), false);

		/* If not, the command itself is about to raise. */
		if (has_privs_of_role(GetUserId(), role))
			drop_owned(role);
	}
	PG_RETURN_VOID();
}
