/*
 * shadow.c
 *		Refusing a function or an operator with which another role may have hidden the intended one.
 *
 * A contract's names are looked up again whenever it is compiled.  A role that may create objects
 * in a schema on its search path could add a closer match, and have that run as the contract's
 * owner.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "exec/shadow.h"

/* A copy of an object's row in the catalog. */
static void *
read_row(int cache, Oid object)
{
	HeapTuple tuple = SearchSysCacheCopy1(cache, ObjectIdGetDatum(object));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for object %u", object);
	return GETSTRUCT(tuple);
}

/*
 * Is this role neither the current one nor the owner of this schema, which is on the search path?
 */
static bool
is_guest(Oid role, Oid schema)
{
	return !has_privs_of_role(role, GetUserId()) &&
		   !has_privs_of_role(role,
							  ((Form_pg_namespace) read_row(NAMESPACEOID, schema))->nspowner) &&
		   list_member_oid(fetch_search_path(true), schema);
}

/* Raises the error for a guest's object. */
pg_noreturn static void
refuse(const char *kind, const char *name, Oid owner)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("cannot use %s \"%s\" of role \"%s\", which may hide another of that name", kind,
				   name, GetUserNameFromId(owner, false)),
			errhint("Drop it, or if you trust it, give it to the owner of its schema."));
}

/* Raises if a guest's function has the name of another role's on the search path. */
static bool
check_function(Oid function, void *unused)
{
	Form_pg_proc form = function < FirstNormalObjectId ? NULL : read_row(PROCOID, function);
	CatCList *namesakes;

	if (form == NULL || !is_guest(form->proowner, form->pronamespace))
		return false;
	namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, NameGetDatum(&form->proname));
	for (int i = 0; i < namesakes->n_members; i++)
	{
		Form_pg_proc other = (Form_pg_proc) GETSTRUCT(&namesakes->members[i]->tuple);

		if (other->proowner != form->proowner && !isAnyTempNamespace(other->pronamespace) &&
			list_member_oid(fetch_search_path(true), other->pronamespace))
			refuse("function", NameStr(form->proname), form->proowner);
	}
	ReleaseSysCacheList(namesakes);
	return false;
}

/* Checks the functions and the operator that one node calls.  Every operator has namesakes. */
void
gck_shadow_check(Node *node)
{
	Oid opno = InvalidOid;

	Assert(node != NULL);
	if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
		opno = ((OpExpr *) node)->opno;
	else if (IsA(node, ScalarArrayOpExpr))
		opno = ((ScalarArrayOpExpr *) node)->opno;
	if (opno >= FirstNormalObjectId)
	{
		Form_pg_operator form = read_row(OPEROID, opno);

		if (is_guest(form->oprowner, form->oprnamespace))
			refuse("operator", NameStr(form->oprname), form->oprowner);
	}
	(void) check_functions_in_node(node, check_function, NULL);
}
