/*
 * privilege.c
 *		Who may do what with an operation.
 *
 * The owner holds every privilege.  Anyone else holds what was granted to them or, failing that,
 * to a role that they inherit from: a role's own pin is not lifted by a wider grant to its group.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"

#include "base/arguments.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "json/builder.h"
#include "json/convert.h"

const char *
gck_context_tenant(const Jsonb *context)
{
	GckJson tenant = gck_json_get(gck_json_root(context), "tenant");
	StringInfoData text;

	if (gck_json_is_null(tenant))
		return "";
	if (tenant.kind == GCK_JSON_STRING)
		return gck_json_to_cstring(tenant);
	/* Tenant 7.0 is tenant 7. */
	if (tenant.kind == GCK_JSON_NUMBER)
		return numeric_normalize(gck_json_numeric(tenant));
	initStringInfo(&text);
	gck_json_canonical(&text, tenant);
	return text.data;
}

bool
gck_privilege_owns(const GckOperation *operation)
{
	return has_privs_of_role(GetUserId(), operation->owner);
}

void
gck_privilege_require_owner(const GckOperation *operation)
{
	if (!gck_privilege_owns(operation))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of operation \"%s\"", operation->name),
				errhint("An operation belongs to the role that first defined it."));
}

static List *
applicable_grants(const GckOperation *operation, GckPrivilege privilege)
{
	List *inherited = NIL;
	ListCell *cell;

	foreach(cell, operation->grants)
	{
		GckGrant *grant = lfirst(cell);

		if (grant->privilege != privilege)
			continue;
		if (grant->role == GetUserId())
			return list_make1(grant);
		if (has_privs_of_role(GetUserId(), grant->role))
			inherited = lappend(inherited, grant);
	}
	return inherited;
}

static bool
pins_tenant(const GckGrant *grant)
{
	return grant->pinned &&
		   gck_json_get(gck_json_root(grant->pinned), "tenant").kind != GCK_JSON_ABSENT;
}

static bool
covers_tenant(const GckGrant *grant, const char *tenant)
{
	return tenant == NULL || !pins_tenant(grant) ||
		   strcmp(gck_context_tenant(grant->pinned), tenant) == 0;
}

bool
gck_privilege_held(const GckOperation *operation, GckPrivilege privilege, const char *tenant)
{
	List *grants;
	ListCell *cell;

	if (gck_privilege_owns(operation))
		return true;
	grants = applicable_grants(operation, privilege);
	foreach(cell, grants)
	{
		if (covers_tenant(lfirst(cell), tenant))
			return true;
	}
	return false;
}

bool
gck_privilege_held_for_all(const GckOperation *operation, GckPrivilege privilege)
{
	List *grants = applicable_grants(operation, privilege);
	ListCell *cell;

	foreach(cell, grants)
	{
		if (!pins_tenant(lfirst(cell)))
			return true;
	}
	return gck_privilege_owns(operation);
}

/* The tenants that the current user's grants of a privilege are pinned to, as strings. */
List *
gck_privilege_tenants(const GckOperation *operation, GckPrivilege privilege)
{
	List *grants = applicable_grants(operation, privilege);
	List *tenants = NIL;
	ListCell *cell;

	foreach(cell, grants)
	{
		const GckGrant *grant = lfirst(cell);

		if (pins_tenant(grant))
			tenants = lappend(tenants, pstrdup(gck_context_tenant(grant->pinned)));
	}
	return tenants;
}

void
gck_privilege_require(const GckOperation *operation, GckPrivilege privilege, const char *tenant)
{
	if (!gck_privilege_held(operation, privilege, tenant))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for operation \"%s\"", operation->name),
				errhint("Its owner can give the \"%s\" privilege with gate_grant.",
						gck_privilege_names[privilege]));
}

void
gck_privilege_require_reviewer(const GckOperation *operation, const char *tenant,
							   const char *reviewer)
{
	List *grants = applicable_grants(operation, GCK_PRIVILEGE_REVIEW);
	ListCell *cell;

	if (gck_privilege_owns(operation))
		return;
	gck_privilege_require(operation, GCK_PRIVILEGE_REVIEW, tenant);
	foreach(cell, grants)
	{
		const GckGrant *grant = lfirst(cell);
		const char *actor =
			grant->pinned ? gck_json_to_cstring(gck_json_get(gck_json_root(grant->pinned), "actor"))
						  : NULL;

		if (covers_tenant(grant, tenant) && (actor == NULL || strcmp(actor, reviewer) == 0))
			return;
	}
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for this reviewer of operation \"%s\"", operation->name),
			errdetail("The role's grant pins \"actor\" to another value."),
			errhint("Review under the pinned name."));
}

/* The context with the pinned fields; NULL, and *conflict set, if it contradicts one of them. */
static Jsonb *
apply_pins(const GckGrant *grant, Jsonb *context, const char **conflict)
{
	GckJson pinned = grant->pinned ? gck_json_root(grant->pinned) : GCK_JSON_NONE;
	uint32 count = grant->pinned ? gck_json_count(pinned) : 0;
	GckBuilder builder = {0};
	bool complete = true;

	for (uint32 i = 0; i < count; i++)
	{
		GckJson name = gck_json_child(pinned, i);
		GckJson claimed = gck_json_member(gck_json_root(context), name.data, name.len);

		if (claimed.kind == GCK_JSON_ABSENT)
			complete = false;
		else if (!gck_json_equal(claimed, gck_json_child(pinned, count + i)))
		{
			*conflict = gck_json_to_cstring(name);
			return NULL;
		}
	}
	if (complete)
		return context;
	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(context));
	gck_build_members(&builder, pinned);
	return gck_build_finish(&builder);
}

Jsonb *
gck_privilege_pin(const GckOperation *operation, GckPrivilege privilege, Jsonb *context)
{
	const char *conflict = NULL;
	Jsonb *chosen = NULL;
	bool ambiguous = false;
	List *grants;
	ListCell *cell;

	if (gck_privilege_owns(operation))
		return context;
	gck_privilege_require(operation, privilege, NULL);

	grants = applicable_grants(operation, privilege);
	foreach(cell, grants)
	{
		Jsonb *pinned = apply_pins(lfirst(cell), context, &conflict);

		if (pinned == context)
			return context;
		if (pinned && chosen && !gck_json_equal(gck_json_root(pinned), gck_json_root(chosen)))
			ambiguous = true;
		if (pinned)
			chosen = pinned;
	}
	if (chosen == NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for this context of operation \"%s\"", operation->name),
				errdetail("The role's grant pins \"%s\" to another value.", conflict),
				errhint("Use the pinned value."));
	if (ambiguous)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("several grants on operation \"%s\" pin different contexts", operation->name),
			errhint("Pass the pinned fields of the one that is meant."));
	return chosen;
}

static const char *
check_grant_arguments(FunctionCallInfo fcinfo, Oid *role, GckPrivilege *privilege)
{
	const char *name = gck_required_text(fcinfo, 0);
	const GckOperation *operation = gck_operation_find(name);

	/* Grants outlive gate_drop, so they can be changed after it too. */
	gck_privilege_require_owner(operation ? operation : gck_operation_get(name));
	*role = DatumGetObjectId(gck_required_argument(fcinfo, 1));
	*privilege = gck_choose("privilege", gck_required_text(fcinfo, 2), gck_privilege_names,
							lengthof(gck_privilege_names));
	return name;
}

/* A pin that nothing would enforce must not look as if it did. */
static void
check_pins(GckPrivilege privilege, GckJson pinned)
{
	uint32 enforced = 0;

	if (pinned.kind != GCK_JSON_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a grant's context must be a JSON object"),
				errhint("Write it as in {\"tenant\": \"t1\"}."));
	if (gck_json_get(pinned, "tenant").kind != GCK_JSON_ABSENT)
		enforced++;
	if (gck_json_get(pinned, "actor").kind != GCK_JSON_ABSENT)
		enforced++;
	if (privilege != GCK_PRIVILEGE_ADMIT && gck_json_count(pinned) > enforced)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot pin fields other than \"tenant\" and \"actor\" for privilege \"%s\"",
					   gck_privilege_names[privilege]),
				errhint("Receipts and holds are told apart by tenant alone."));
}

PG_FUNCTION_INFO_V1(gatecheck_grant);

Datum
gatecheck_grant(PG_FUNCTION_ARGS)
{
	Oid role;
	GckPrivilege privilege;
	const char *operation = check_grant_arguments(fcinfo, &role, &privilege);
	Jsonb *pinned = gck_optional_jsonb(fcinfo, 3);

	/* A regrole takes any number; this raises unless it is a role's. */
	GetUserNameFromId(role, false);
	if (pinned)
		check_pins(privilege, gck_json_root(pinned));
	gck_private_execute("INSERT INTO gatecheck.privilege VALUES ($1, $2, $3, $4) "
						"ON CONFLICT (operation, role, privilege) DO UPDATE SET context = $4",
						GCK_VALUES(gck_text_value(operation), gck_value(REGROLEOID, role),
								   gck_text_value(gck_privilege_names[privilege]),
								   gck_pointer_value(JSONBOID, pinned)));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_revoke);

Datum
gatecheck_revoke(PG_FUNCTION_ARGS)
{
	Oid role;
	GckPrivilege privilege;
	const char *operation = check_grant_arguments(fcinfo, &role, &privilege);

	gck_private_execute(
		"DELETE FROM gatecheck.privilege WHERE operation = $1 AND role = $2 AND privilege = $3",
		GCK_VALUES(gck_text_value(operation), gck_value(REGROLEOID, role),
				   gck_text_value(gck_privilege_names[privilege])));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_may);

Datum
gatecheck_may(PG_FUNCTION_ARGS)
{
	const GckOperation *operation = gck_operation_find(gck_required_text(fcinfo, 0));
	GckPrivilege privilege = gck_choose("privilege", gck_required_text(fcinfo, 1),
										gck_privilege_names, lengthof(gck_privilege_names));

	if (operation == NULL)
		PG_RETURN_BOOL(superuser());
	PG_RETURN_BOOL(gck_privilege_held(operation, privilege, gck_optional_text(fcinfo, 2)));
}
