/*
 * functions.c
 *		gate_guard, gate_attach and gate_detach.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/arguments.h"
#include "base/compat.h"
#include "base/inheritance.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "trigger/attachment.h"
#include "trigger/guard.h"
#include "trigger/install.h"

/* Raises unless this is a user's table, and the current user owns it. */
static void
require_own_table(Oid relid)
{
	char kind = get_rel_relkind(relid);

	if (kind == '\0')
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(kind), get_rel_name(relid));
	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE &&
		 kind != RELKIND_FOREIGN_TABLE) ||
		IsCatalogRelationOid(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a user's table", get_rel_name(relid)),
				errhint("Name the table that holds the rows."));
}

/* Returns the table and its descendants, locked. */
static List *
lock_tree(Oid relid)
{
	List *tree;
	ListCell *cell;

	PreventCommandIfReadOnly("a change to a table's gate");

	/* Before locking too, or anyone could make the table's users wait. */
	require_own_table(relid);
	LockRelationOid(relid, AccessExclusiveLock);
	tree = find_all_inheritors(relid, AccessExclusiveLock, NULL);
	foreach(cell, tree)
		require_own_table(lfirst_oid(cell));

	foreach(cell, gck_inheritance_parents(relid))
	{
		if (gck_triggers_of_relid(lfirst_oid(cell)) != NIL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table \"%s\" is gated through its parent \"%s\"", get_rel_name(relid),
						   get_rel_name(lfirst_oid(cell))),
					errhint("Name the parent instead."));
	}
	return tree;
}

/* The strings in an argument's text[].  Raises if there are none, or one is null. */
static List *
names_in(const char *what, Datum array)
{
	List *names = NIL;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls,
					  &count);
	if (count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be empty", what), errhint("Name at least one."));
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("%s must not contain a null", what));
		names = lappend(names, TextDatumGetCString(values[i]));
	}
	return names;
}

/* The roles that a guard is to bind.  Raises unless there are some, and each exists. */
static List *
roles_in(Datum array)
{
	List *roles = gck_guard_roles_in(array);
	ListCell *cell;

	if (roles == NIL || array_contains_nulls(DatumGetArrayTypeP(array)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("roles must not be empty or contain a null"),
				errhint("Leave it out to guard against every role."));
	foreach(cell, roles)
		(void) GetUserNameFromId(lfirst_oid(cell), false);
	list_sort(roles, list_oid_cmp);
	list_deduplicate_oid(roles);
	return roles;
}

/* Gives a tree this trigger, in place of any of its kind and column. */
static void
replace_trigger(const List *tree, GckTriggerKind kind, const char *column, GckTrigger guard)
{
	Oid relid = linitial_oid(tree);

	if (column && (strlen(column) >= NAMEDATALEN || get_attnum(relid, column) <= 0))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of table \"%s\" does not exist", column, get_rel_name(relid)),
				errhint("Spell its name as the table does, without quotes."));
	guard.kind = kind;
	guard.column = column;
	gck_trigger_drop(tree, kind, column);
	gck_trigger_create(tree, &guard);
}

PG_FUNCTION_INFO_V1(gatecheck_guard);

/* gate_guard(relation, operations, columns, roles) */
Datum
gatecheck_guard(PG_FUNCTION_ARGS)
{
	Oid relid = DatumGetObjectId(gck_required_argument(fcinfo, 0));
	List *operations = names_in("operations", gck_required_argument(fcinfo, 1));
	List *columns = PG_ARGISNULL(2) ? NIL : names_in("columns", PG_GETARG_DATUM(2));
	GckTrigger guard = {.arguments = operations,
						.roles = PG_NARGS() > 3 && !PG_ARGISNULL(3) ? roles_in(PG_GETARG_DATUM(3))
																	: NIL};
	List *tree;
	ListCell *cell;

	foreach(cell, operations)
		gck_privilege_require_owner(gck_operation_get(lfirst(cell)));
	tree = lock_tree(relid);
	if (columns == NIL)
	{
		replace_trigger(tree, GCK_TRIGGER_GUARD, NULL, guard);
		replace_trigger(tree, GCK_TRIGGER_GUARD_TRUNCATE, NULL, guard);
		PG_RETURN_VOID();
	}
	foreach(cell, columns)
		replace_trigger(tree, GCK_TRIGGER_COLUMN, lfirst(cell), guard);
	gck_trigger_follow_moves(tree);
	PG_RETURN_VOID();
}

/* Drops the triggers and the stored source of any attachment in a tree. */
static void
remove_attachment(const List *tree)
{
	ListCell *cell;

	for (GckTriggerKind kind = GCK_TRIGGER_JUDGE; kind <= GCK_TRIGGER_KEEP_TRUNCATE; kind++)
		gck_trigger_drop(tree, kind, NULL);
	foreach(cell, tree)
		gck_attachment_delete(lfirst_oid(cell));
}

PG_FUNCTION_INFO_V1(gatecheck_attach);

/* gate_attach(relation, operation, proposal, context, observe) */
Datum
gatecheck_attach(PG_FUNCTION_ARGS)
{
	GckAttachmentSource source = {
		.relid = DatumGetObjectId(gck_required_argument(fcinfo, 0)),
		.operation = gck_required_text(fcinfo, 1),
		.proposal = gck_optional_text(fcinfo, 2),
		.context = gck_optional_text(fcinfo, 3),
		.observe = DatumGetBool(gck_required_argument(fcinfo, 4)),
		.settings = gck_environment_capture(),
		.renamed = gck_optional_jsonb(fcinfo, 5),
	};
	List *arguments = list_make1(pstrdup(source.operation));
	GckTriggerKind last = source.observe ? GCK_TRIGGER_SETTLE : GCK_TRIGGER_KEEP_TRUNCATE;
	List *tree;
	Relation table;

	if (gck_citus_is_active())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot attach a table when the ledger is distributed"),
				errhint("Guard the table, and write it with gate_admit."));
	if (source.renamed)
		gck_check_object("former_names", source.renamed);
	gck_privilege_require_owner(gck_operation_get(source.operation));
	tree = lock_tree(source.relid);
	if (get_rel_persistence(source.relid) == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach temporary table \"%s\"", get_rel_name(source.relid)),
				errhint("Use a permanent or an unlogged table."));

	remove_attachment(tree);
	gck_attachment_insert(&source);
	if (source.observe)
		arguments = lappend(arguments, pstrdup(GCK_OBSERVE_ARGUMENT));
	for (GckTriggerKind kind = GCK_TRIGGER_JUDGE; kind <= last; kind++)
		gck_trigger_create(tree, &(GckTrigger){kind, NULL, arguments});
	gck_trigger_follow_moves(tree);

	table = table_open(source.relid, NoLock);
	gck_attachment_check(table);
	table_close(table, NoLock);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_detach);

/* gate_detach(relation) */
Datum
gatecheck_detach(PG_FUNCTION_ARGS)
{
	List *tree = lock_tree(DatumGetObjectId(gck_required_argument(fcinfo, 0)));
	ListCell *table;
	ListCell *cell;

	remove_attachment(tree);
	foreach(table, tree)
	{
		foreach(cell, gck_triggers_of_relid(lfirst_oid(table)))
		{
			const GckTrigger *trigger = lfirst(cell);

			gck_trigger_drop(list_make1_oid(lfirst_oid(table)), trigger->kind, trigger->column);
		}
	}
	PG_RETURN_VOID();
}
