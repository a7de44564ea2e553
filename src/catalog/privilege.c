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

#include "base/arguments.h"
#include "catalog/grant.h"
#include "catalog/privilege.h"
#include "json/builder.h"
#include "json/convert.h"

/* Returns a context field as text, or an empty string if it is null or absent. */
static const char *
field_text(const Jsonb *context, const char *name)
{
	GckJson value = gck_json_get(gck_json_root(context), name);
	StringInfoData text;

	if (gck_json_is_null(value))
		return "";
	if (likely(value.kind == GCK_JSON_STRING))
		return gck_json_to_cstring(value);
	/* Tenant 7.0 is tenant 7. */
	if (value.kind == GCK_JSON_NUMBER)
		return numeric_normalize(gck_json_numeric(value));
	initStringInfo(&text);
	gck_json_canonical(&text, value);
	return text.data;
}

/* Returns the tenant as the ledger stores it: empty when the context has none. */
const char *
gck_context_tenant(const Jsonb *context)
{
	return field_text(context, "tenant");
}

/* Tells whether the current user is the operation's owner, or inherits from it. */
bool
gck_privilege_owns(const GckOperation *operation)
{
	return has_privs_of_role(GetUserId(), operation->owner);
}

/* Raises unless the current user owns the operation. */
void
gck_privilege_require_owner(const GckOperation *operation)
{
	if (!gck_privilege_owns(operation))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of operation \"%s\"", operation->name),
				errhint("An operation belongs to the role that first defined it."));
}

/* Returns the current user's own grant of a privilege, or else those that the user inherits. */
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

/*
 * Returns what the current user's grants of a privilege pin: a Jsonb for each, or NULL where it
 * pins nothing.  The owner has one that pins nothing.
 */
static List *
held_pins(const GckOperation *operation, GckPrivilege privilege)
{
	List *grants;
	List *held = NIL;
	ListCell *cell;

	if (gck_privilege_owns(operation))
		return list_make1(NULL);
	grants = applicable_grants(operation, privilege);
	foreach(cell, grants)
	{
		Jsonb *pins;

		if (gck_grant_pins(operation, lfirst(cell), &pins))
			held = lappend(held, pins);
	}
	return held;
}

/* Tells whether these pins, which may be NULL, include a tenant. */
static bool
pins_tenant(const Jsonb *pins)
{
	return pins && gck_json_get(gck_json_root(pins), "tenant").kind != GCK_JSON_ABSENT;
}

/* Tells whether these pins, which may be NULL, allow this tenant.  Any allow a NULL one. */
static bool
covers_tenant(const Jsonb *pins, const char *tenant)
{
	return tenant == NULL || !pins_tenant(pins) || strcmp(gck_context_tenant(pins), tenant) == 0;
}

/* Tells whether the current user holds a privilege for a tenant.  For NULL, any grant will do. */
bool
gck_privilege_held(const GckOperation *operation, GckPrivilege privilege, const char *tenant)
{
	List *held;
	ListCell *cell;

	if (tenant == NULL)
		return gck_privilege_owns(operation) || applicable_grants(operation, privilege) != NIL;
	held = held_pins(operation, privilege);
	foreach(cell, held)
	{
		if (covers_tenant(lfirst(cell), tenant))
			return true;
	}
	return false;
}

/* Tells whether the current user holds a privilege whatever the tenant. */
bool
gck_privilege_held_for_all(const GckOperation *operation, GckPrivilege privilege)
{
	List *held = held_pins(operation, privilege);
	ListCell *cell;

	foreach(cell, held)
	{
		if (!pins_tenant(lfirst(cell)))
			return true;
	}
	return false;
}

/* Returns the tenants that the current user's grants of a privilege are pinned to, as strings. */
List *
gck_privilege_tenants(const GckOperation *operation, GckPrivilege privilege)
{
	List *held = held_pins(operation, privilege);
	List *tenants = NIL;
	ListCell *cell;

	foreach(cell, held)
	{
		if (pins_tenant(lfirst(cell)))
			tenants = lappend(tenants, pstrdup(gck_context_tenant(lfirst(cell))));
	}
	return tenants;
}

/* Raises unless gck_privilege_held(). */
void
gck_privilege_require(const GckOperation *operation, GckPrivilege privilege, const char *tenant)
{
	if (!gck_privilege_held(operation, privilege, tenant))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for operation \"%s\"", operation->name),
				errhint("Its owner can give the \"%s\" privilege with gate_grant.",
						gck_privilege_names[privilege]));
}

/* Requires "review".  A grant that pins "actor" lets its holder review under that name only. */
void
gck_privilege_require_reviewer(const GckOperation *operation, const char *tenant,
							   const char *reviewer)
{
	List *held = held_pins(operation, GCK_PRIVILEGE_REVIEW);
	ListCell *cell;

	Assert(reviewer != NULL);
	foreach(cell, held)
	{
		const Jsonb *pins = lfirst(cell);
		const char *actor = pins ? field_text(pins, "actor") : "";

		if (covers_tenant(pins, tenant) && (*actor == '\0' || strcmp(actor, reviewer) == 0))
			return;
	}
	gck_privilege_require(operation, GCK_PRIVILEGE_REVIEW, tenant);
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for this reviewer of operation \"%s\"", operation->name),
			errdetail("The role's grant pins \"actor\" to another value."),
			errhint("Review under the pinned name."));
}

/* The name that a grant of "review" pins the current user to, or else the user's own. */
const char *
gck_privilege_reviewer(const GckOperation *operation, const char *tenant)
{
	List *held = held_pins(operation, GCK_PRIVILEGE_REVIEW);
	ListCell *cell;

	foreach(cell, held)
	{
		const Jsonb *pins = lfirst(cell);

		if (pins && covers_tenant(pins, tenant) && *field_text(pins, "actor") != '\0')
			return field_text(pins, "actor");
	}
	return GetUserNameFromId(GetUserId(), false);
}

/* Returns the context with the pinned fields; NULL, with *conflict set, if it contradicts one. */
static Jsonb *
apply_pins(GckJson pins, Jsonb *context, const char **conflict)
{
	uint32 count = gck_json_count(pins);
	GckBuilder builder = {0};
	bool complete = true;

	Assert(pins.kind == GCK_JSON_OBJECT && JB_ROOT_IS_OBJECT(context));
	for (uint32 i = 0; i < count; i++)
	{
		GckJson name = gck_json_child(pins, i);
		GckJson claimed = gck_json_member(gck_json_root(context), name.data, name.len);

		if (claimed.kind == GCK_JSON_ABSENT)
			complete = false;
		else if (!gck_json_equal(claimed, gck_json_child(pins, count + i)))
		{
			*conflict = gck_json_to_cstring(name);
			return NULL;
		}
	}
	if (complete)
		return context;
	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(context));
	gck_build_members(&builder, pins);
	return gck_build_finish(&builder);
}

/*
 * Requires the privilege for this context, and returns the context with the grant's pinned fields
 * filled in.  Raises if it is no object, or claims another value for one of those fields.
 */
Jsonb *
gck_privilege_pin(const GckOperation *operation, GckPrivilege privilege, Jsonb *context)
{
	List *held = held_pins(operation, privilege);
	const char *conflict = NULL;
	Jsonb *chosen = NULL;
	bool ambiguous = false;
	ListCell *cell;

	if (held == NIL)
		gck_privilege_require(operation, privilege, NULL);
	gck_check_object("context", context);
	foreach(cell, held)
	{
		const Jsonb *pins = lfirst(cell);
		Jsonb *pinned =
			unlikely(pins) ? apply_pins(gck_json_root(pins), context, &conflict) : context;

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
				conflict ? errdetail("The role's grant pins \"%s\" to another value.", conflict)
						 : errdetail("The context_sql of the role's grant lacks a value."),
				errhint(conflict ? "Use the pinned value." : "Check that a user is signed in."));
	if (ambiguous)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("several grants on operation \"%s\" pin different contexts", operation->name),
			errhint("Pass the pinned fields of the one that is meant."));
	return chosen;
}
