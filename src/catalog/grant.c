/*
 * grant.c
 *		gate_grant and gate_revoke, and working out what a grant pins.
 *
 * A grant's context_sql is written by the operation's owner and runs as the caller.  Neither may
 * use it against the other: names are looked up on the owner's search path, and the expression can
 * neither write nor change the caller's session.  Its plan is freed with the cached operation.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"

#include "base/arguments.h"
#include "base/subtransaction.h"
#include "catalog/define.h"
#include "catalog/grant.h"
#include "catalog/private.h"
#include "json/builder.h"

/* Raises unless these fields can be pinned for this privilege. */
static void
check_pins(GckPrivilege privilege, GckJson pins)
{
	uint32 enforced = 0;

	if (pins.kind != GCK_JSON_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a grant's context must be a JSON object"),
				errhint("Write it as in {\"tenant\": \"t1\"}."));
	if (gck_json_get(pins, "tenant").kind != GCK_JSON_ABSENT)
		enforced++;
	if (gck_json_get(pins, "actor").kind != GCK_JSON_ABSENT)
		enforced++;

	/* A pin that nothing would enforce must not look as if it did. */
	if (privilege != GCK_PRIVILEGE_ADMIT && gck_json_count(pins) > enforced)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot pin fields other than \"tenant\" and \"actor\" for privilege \"%s\"",
					   gck_privilege_names[privilege]),
				errhint("Receipts and holds are told apart by tenant alone."));
}

/* Says where an error comes from. */
static void
in_context_sql(void *operation)
{
	errcontext("context_sql of a grant on operation \"%s\"", (const char *) operation);
}

/* Plans a grant's context_sql.  SPI must be connected. */
static SPIPlanPtr
prepare(const char *expression)
{
	SPIPlanPtr plan = SPI_prepare(psprintf("SELECT (%s\n)::pg_catalog.jsonb", expression), 0, NULL);
	List *sources = plan ? SPI_plan_get_plan_sources(plan) : NIL;
	TupleDesc columns =
		list_length(sources) == 1 ? ((CachedPlanSource *) linitial(sources))->resultDesc : NULL;

	if (columns == NULL || columns->natts != 1 || TupleDescAttr(columns, 0)->atttypid != JSONBOID)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("context_sql is not one expression"),
				errhint("Write it as in jsonb_build_object('actor', auth.uid())."));
	return plan;
}

/* Frees a kept plan, when its grant's memory is freed. */
static void
free_plan(void *plan)
{
	SPI_freeplan(plan);
}

/* Returns the plan of a grant's context_sql, making it at its first use. */
static SPIPlanPtr
plan_of(const GckOperation *operation, GckGrant *grant)
{
	Assert(list_member_ptr(operation->grants, grant) && grant->context_sql != NULL);
	if (grant->plan == NULL)
	{
		SPIPlanPtr plan = prepare(grant->context_sql);

		SPI_keepplan(plan);
		grant->plan = MemoryContextAlloc(operation->ref.memory, sizeof(MemoryContextCallback));
		*grant->plan = (MemoryContextCallback){.func = free_plan, .arg = plan};
		MemoryContextRegisterResetCallback(operation->ref.memory, grant->plan);
	}
	return grant->plan->arg;
}

/* One evaluation of a grant's context_sql. */
typedef struct Evaluation
{
	const GckOperation *operation;
	GckGrant *grant;
	Jsonb *value; /* NULL for a null */
} Evaluation;

/*
 * Evaluates a grant's context_sql as the current user.  A GckWork that is always rolled back, since
 * in PostgreSQL 15 a function can RESET transaction_read_only.
 */
static bool
evaluate(void *arg)
{
	Evaluation *evaluation = arg;
	const GckOperation *operation = evaluation->operation;
	GckGrant *grant = evaluation->grant;
	GckEnvironment *environment = gck_environment_create(GetUserId(), grant->settings);
	ErrorContextCallback callback = {error_context_stack, in_context_sql,
									 unconstify(char *, operation->name)};
	MemoryContext caller = CurrentMemoryContext;
	bool isnull = true;
	GckRunAs run_as;
	Datum value = 0;

	/* The rollback undoes all of this. */
	error_context_stack = &callback;
	gck_run_as_enter(&run_as, environment);
	gck_run_as_impose_all(environment);
	SetUserIdAndSecContext(GetUserId(), run_as.security_context | SECURITY_LOCAL_USERID_CHANGE |
											SECURITY_RESTRICTED_OPERATION);
	XactReadOnly = true;
	set_config_option("row_security", "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
					  false);
	PushActiveSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());

	SPI_connect();
	if (SPI_execute_plan(plan_of(operation, grant), NULL, NULL, true, 2) != SPI_OK_SELECT ||
		SPI_processed > 1)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("context_sql gave more than one value"));
	if (SPI_processed == 1)
		value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
	MemoryContextSwitchTo(caller);
	if (!isnull)
		evaluation->value = DatumGetJsonbPCopy(value);
	SPI_finish();

	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
	error_context_stack = callback.previous;
	return false;
}

/* Tells whether an object is empty, or has a member that is null or an empty string. */
static bool
lacks_a_value(GckJson object)
{
	uint32 count = gck_json_count(object);

	Assert(object.kind == GCK_JSON_OBJECT);
	for (uint32 i = 0; i < count; i++)
	{
		GckJson value = gck_json_child(object, count + i);

		if (value.kind == GCK_JSON_NULL || (value.kind == GCK_JSON_STRING && value.len == 0))
			return true;
	}
	return count == 0;
}

/*
 * Sets *pins to the context fields that a grant pins for the current user, or to NULL for none.
 * Returns false if the grant gives this user nothing: its context_sql lacks a value, as it does
 * when nobody is signed in.
 */
bool
gck_grant_pins(const GckOperation *operation, GckGrant *grant, Jsonb **pins)
{
	GckBuilder builder = {0};
	Evaluation evaluation = {operation, grant};
	ErrorData *error;
	Jsonb *computed;

	*pins = grant->pinned;
	if (grant->context_sql == NULL)
		return true;

	error = gck_subtransaction(evaluate, &evaluation);
	if (error)
		ReThrowError(error);
	computed = evaluation.value;
	if (computed == NULL)
		return false;
	check_pins(grant->privilege, gck_json_root(computed));
	if (lacks_a_value(gck_json_root(computed)))
		return false;

	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(computed));
	if (grant->pinned)
		gck_build_members(&builder, gck_json_root(grant->pinned));
	*pins = gck_build_finish(&builder);

	/* With "actor" alone, each user of a shared role would read every user's receipts. */
	if (grant->privilege == GCK_PRIVILEGE_AUDIT &&
		gck_json_get(gck_json_root(*pins), "tenant").kind == GCK_JSON_ABSENT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("context_sql of an \"audit\" grant on operation \"%s\" pins no \"tenant\"",
					   operation->name),
				errhint("Receipts and holds are told apart by tenant alone."));
	return true;
}

/*
 * Notes the roles that inherit a pinned admit grant as needing a grant from now on: this one or,
 * for InvalidOid, all.  No trigger fires when a role leaves its group, so it must be done before.
 */
void
gck_grant_note_members(const char *operation, Oid member)
{
	gck_private_execute(
		"INSERT INTO gatecheck.revocation SELECT * FROM gatecheck.pinned_members($1, $2) "
		"ON CONFLICT DO NOTHING",
		GCK_VALUES(gck_text_value(operation), gck_value(OIDOID, member)));
}

/* Reads the privilege that is the third argument of gate_grant and gate_revoke. */
static GckPrivilege
privilege_argument(FunctionCallInfo fcinfo)
{
	return gck_choose("privilege", gck_required_text(fcinfo, 2), gck_privilege_names,
					  lengthof(gck_privilege_names));
}

PG_FUNCTION_INFO_V1(gatecheck_grant);

/* gate_grant(operation, role, privilege, context, context_sql) */
Datum
gatecheck_grant(PG_FUNCTION_ARGS)
{
	/* Grants outlive gate_drop, so they can be changed after it too. */
	const GckOperation *operation = gck_define_lock(gck_required_text(fcinfo, 0), true);
	Oid role = DatumGetObjectId(gck_required_argument(fcinfo, 1));
	GckPrivilege privilege = privilege_argument(fcinfo);
	Jsonb *pinned = gck_optional_jsonb(fcinfo, 3);
	const char *context_sql = gck_optional_text(fcinfo, 4);

	/* A regrole takes any number; this raises unless it is a role's. */
	GetUserNameFromId(role, false);
	if (pinned)
		check_pins(privilege, gck_json_root(pinned));
	if (context_sql)
	{
		SPI_connect();
		prepare(context_sql);
		SPI_finish();
	}
	gck_private_execute(
		"INSERT INTO gatecheck.privilege VALUES ($1, $2, $3, $4, $5, $6) "
		"ON CONFLICT (operation, role, privilege) "
		"DO UPDATE SET context = $4, context_sql = $5, settings = $6",
		GCK_VALUES(gck_text_value(operation->name), gck_value(REGROLEOID, role),
				   gck_text_value(gck_privilege_names[privilege]),
				   gck_pointer_value(JSONBOID, pinned), gck_text_value(context_sql),
				   gck_pointer_value(JSONBOID, context_sql ? gck_environment_capture() : NULL)));
	gck_grant_note_members(operation->name, InvalidOid);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_revoke);

/* gate_revoke(operation, role, privilege) */
Datum
gatecheck_revoke(PG_FUNCTION_ARGS)
{
	const GckOperation *operation = gck_define_lock(gck_required_text(fcinfo, 0), true);

	gck_grant_note_members(operation->name, InvalidOid);
	gck_private_execute(
		"WITH revoked AS (DELETE FROM gatecheck.privilege "
		"WHERE operation = $1 AND role = $2 AND privilege = $3 RETURNING *) "
		"INSERT INTO gatecheck.revocation SELECT operation, role FROM revoked "
		"WHERE privilege = 'admit' ON CONFLICT DO NOTHING",
		GCK_VALUES(gck_text_value(operation->name),
				   gck_value(REGROLEOID, gck_required_argument(fcinfo, 1)),
				   gck_text_value(gck_privilege_names[privilege_argument(fcinfo)])));
	PG_RETURN_VOID();
}
