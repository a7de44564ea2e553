/*
 * visible.c
 *		The rows of a view that the current user may see, as a condition that an index can test.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"

#include "catalog/privilege.h"
#include "ledger/tenant.h"
#include "ledger/view/view.h"

/* The operations that are visible for one tenant. */
typedef struct Share
{
	const char *tenant; /* NULL for every tenant */
	ArrayBuildState *operations;
} Share;

/* Notes that an operation is visible for a tenant, and returns the list of shares. */
static List *
add_share(List *shares, const GckOperation *operation, const char *tenant)
{
	Share *share = NULL;
	ListCell *cell;

	foreach(cell, shares)
	{
		const char *other = ((Share *) lfirst(cell))->tenant;

		if (other && tenant ? strcmp(other, tenant) == 0 : other == tenant)
			share = lfirst(cell);
	}
	if (share == NULL)
	{
		share = palloc(sizeof(Share));
		*share = (Share){tenant, initArrayResult(TEXTOID, CurrentMemoryContext, false)};
		shares = lappend(shares, share);
	}
	accumArrayResult(share->operations, CStringGetTextDatum(operation->name), false, TEXTOID,
					 CurrentMemoryContext);
	return shares;
}

/* Adds what the view shows of one operation to *shares.  Returns whether that is all of it. */
static bool
add_operation(Oid view, const GckOperation *operation, List **shares)
{
	for (GckPrivilege privilege = 0; privilege < lengthof(gck_privilege_names); privilege++)
	{
		List *tenants;
		ListCell *cell;

		if (!gck_view_option_lists(view, "privileges", gck_privilege_names[privilege]))
			continue;
		tenants = gck_privilege_tenants(operation, privilege);
		if (gck_privilege_held_for_all(operation, privilege) ||
			(tenants != NIL && gck_view_option(view, "tenant") == NULL))
		{
			*shares = add_share(*shares, operation, NULL);
			return true;
		}
		foreach(cell, tenants)
			*shares = add_share(*shares, operation, lfirst(cell));
	}
	return false;
}

/* Appends a parameter to the list, and returns its number. */
static int
add_parameter(List **parameters, GckValue value)
{
	GckValue *copy = palloc(sizeof(GckValue));

	*copy = value;
	*parameters = lappend(*parameters, copy);
	return list_length(*parameters);
}

/*
 * Appends the condition to "sql", and its values to a list of GckValue.  Returns true if it hides
 * nothing.  For a role that audits one tenant of some operations and all of others, it is
 *
 *		(false OR v.operation = ANY ($1) AND v.<tenant> = $2 OR v.operation = ANY ($3))
 */
bool
gck_view_restrict(Oid view, StringInfo sql, List **parameters)
{
	bool sees_all = true;
	List *shares = NIL;
	List *names;
	ListCell *cell;

	if (superuser())
	{
		appendStringInfoString(sql, "true");
		return true;
	}
	names = gck_private_select(
		"SELECT operation FROM gatecheck.operation UNION SELECT operation FROM gatecheck.version "
		"UNION SELECT operation FROM gatecheck.privilege",
		0, NULL);
	foreach(cell, names)
	{
		const GckOperation *operation =
			gck_operation_find(gck_value_text(*(GckValue *) lfirst(cell)));

		if (operation == NULL || !add_operation(view, operation, &shares))
			sees_all = false;
	}

	appendStringInfoString(sql, "(false");
	foreach(cell, shares)
	{
		const Share *share = lfirst(cell);
		Datum operations = makeArrayResult(share->operations, CurrentMemoryContext);

		appendStringInfo(sql, " OR v.operation = ANY ($%d)",
						 add_parameter(parameters, gck_value(TEXTARRAYOID, operations)));
		if (share->tenant)
			appendStringInfo(sql, " AND v.%s = $%d", gck_view_option(view, "tenant"),
							 add_parameter(parameters, gck_tenant_value(share->tenant)));
	}
	appendStringInfoChar(sql, ')');
	return sees_all;
}
