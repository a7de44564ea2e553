/*
 * reach.c
 *		Checking each table that a running effect is about to write.
 *
 * The executor's permission hook sees every statement, also those of functions, triggers and
 * cascades.  While effects run, it refuses a write to a table that no effect may use, and one that
 * would fire a trigger with an untrusted role's code, which would run as the operation's owner.
 *
 * Trusted are superusers, members of the operation's owner, and members of the owner of the table
 * that the statement names.  The owner of a table that only a cascade reaches is not, since anyone
 * with the REFERENCES privilege can make such a table.
 *
 * Writes that have passed are remembered until any table, function or role changes.  No trigger can
 * be added between the check and the write: the named table is locked, events.c makes a trigger on
 * a partition wait for that lock, and an untrusted role's table is locked and checked each time.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "admit/inspect.h"
#include "admit/watch.h"
#include "base/compat.h"
#include "base/relcache.h"
#include "citus/citus.h"
#include "contract/tables.h"
#include "trigger/install.h"
#include "trigger/reach.h"

#define ROW_EVENTS (TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE)

/* A write that has passed. */
typedef struct Passed
{
	Oid relid;
	Oid role;
	int events;
	uint64 generation;
} Passed;

/* The check of one statement's write. */
typedef struct Reach
{
	Oid role;		   /* the operation's owner */
	Oid steward;	   /* the owner of the table that the statement names */
	List *visited[2];  /* the tables that a cascade deletes from, and those that it updates */
	bool may_remember; /* no untrusted role owns one of them */
	bool is_open;	   /* an untrusted role may add triggers to the table at hand */
} Reach;

static ExecutorCheckPerms_hook_type next_permission_hook;
static object_access_hook_type next_access_hook;
static Passed passed[64]; /* the latest ones; an effect makes few writes */
static size_t next_passed;
static uint64 generation = 1;

static void check_tree(Reach *reach, Oid relid, int events);

/* Is this role's code fit to run as the operation's owner? */
static bool
is_trusted(const Reach *reach, Oid role)
{
	return role != ACL_ID_PUBLIC &&
		   (has_privs_of_role(role, reach->role) || has_privs_of_role(role, reach->steward));
}

/* Does an untrusted role hold the TRIGGER privilege, by a grant or as the table's owner? */
static bool
is_open_to_triggers(const Reach *reach, Relation table)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));
	bool isnull;
	Datum datum = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);
	Acl *acl = isnull ? NULL : DatumGetAclP(datum);

	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
	{
		if ((ACLITEM_GET_PRIVS(ACL_DAT(acl)[i]) & ACL_TRIGGER) &&
			!is_trusted(reach, ACL_DAT(acl)[i].ai_grantee))
			return true;
	}
	return !is_trusted(reach, table->rd_rel->relowner);
}

/* Returns a copy of a function's row in the catalog. */
static Form_pg_proc
read_function(Oid function)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	return (Form_pg_proc) GETSTRUCT(tuple);
}

/*
 * Is this function unfit for a WHEN condition?  Where anyone may have written the condition, even
 * the server's own functions can be: query_to_xml runs any SQL.
 */
static bool
is_unfit_function(Oid function, void *arg)
{
	const Reach *reach = arg;
	Form_pg_proc form = read_function(function);

	if (!is_trusted(reach, form->proowner))
		return true;
	return reach->is_open && form->provolatile != PROVOLATILE_IMMUTABLE &&
		   function != F_PG_TRIGGER_DEPTH && function != F_NOW &&
		   function != F_CURRENT_SETTING_TEXT && function != F_CURRENT_SETTING_TEXT_BOOL &&
		   !gck_trigger_is_condition(function);
}

/* Can a WHEN condition run an untrusted role's code?  A domain brings its constraints with it. */
static bool
is_unfit_condition(Node *node, Reach *reach)
{
	if (node == NULL)
		return false;
	return (reach->is_open && IsA(node, CoerceToDomain)) ||
		   check_functions_in_node(node, is_unfit_function, reach) ||
		   expression_tree_walker(node, is_unfit_condition, reach);
}

/* Raises if the trigger would run an untrusted role's code. */
static void
check_trigger(Reach *reach, Relation table, const Trigger *trigger)
{
	Form_pg_proc function = read_function(trigger->tgfoid);
	const char *detail;

	/*
	 * A SECURITY DEFINER function runs as its owner, but must be one that the table's owner chose.
	 */
	if (!is_trusted(reach, function->proowner) &&
		(!function->prosecdef || pg_class_aclcheck(RelationGetRelid(table), function->proowner,
												   ACL_TRIGGER) == ACLCHECK_OK))
		detail = psprintf("Its function belongs to role \"%s\"",
						  GetUserNameFromId(function->proowner, false));
	else if (trigger->tgqual && is_unfit_condition(stringToNode(trigger->tgqual), reach))
		detail = "Its WHEN condition may run another role's code";
	else
		return;
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("an effect cannot fire trigger \"%s\" on table \"%s\"", trigger->tgname,
				   RelationGetRelationName(table)),
			errdetail("%s, and it would run as the operation's owner.", detail),
			errhint("Drop the trigger.  If you trust it, give its functions to the table's owner, "
					"and revoke the TRIGGER privilege from other roles."));
}

/* If this is the trigger of a foreign key's action, checks the table that the action writes. */
static void
follow_cascade(Reach *reach, const Trigger *trigger)
{
	Oid function = trigger->tgfoid;
	bool deletes = function == F_RI_FKEY_CASCADE_DEL;
	List **visited = &reach->visited[deletes ? 0 : 1];

	if (!deletes && function != F_RI_FKEY_CASCADE_UPD && function != F_RI_FKEY_SETNULL_DEL &&
		function != F_RI_FKEY_SETNULL_UPD && function != F_RI_FKEY_SETDEFAULT_DEL &&
		function != F_RI_FKEY_SETDEFAULT_UPD)
		return;
	if (list_member_oid(*visited, trigger->tgconstrrelid))
		return;
	*visited = lappend_oid(*visited, trigger->tgconstrrelid);
	check_tree(reach, trigger->tgconstrrelid, deletes ? TRIGGER_TYPE_DELETE : TRIGGER_TYPE_UPDATE);
}

/* Checks one table's triggers on these events, and what they cascade to. */
static void
check_table(Reach *reach, Oid relid, int events)
{
	Relation table = try_relation_open(relid, AccessShareLock);
	TriggerDesc *triggers;

	if (table == NULL)
		return;
	if (!is_trusted(reach, table->rd_rel->relowner))
	{
		LockRelationOid(relid, RowExclusiveLock);
		reach->may_remember = false;
	}
	gck_tables_check(relid, GCK_TABLE_WRITE);

	/* A copy, because any catalog access may rebuild the original. */
	triggers = CopyTriggerDesc(table->trigdesc);
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (!(trigger->tgtype & events) || trigger->tgenabled == TRIGGER_DISABLED)
			continue;
		reach->is_open = trigger->tgqual && is_open_to_triggers(reach, table);
		check_trigger(reach, table, trigger);
		follow_cascade(reach, trigger);
	}
	relation_close(table, AccessShareLock);
}

/* Checks a table and its descendants. */
static void
check_tree(Reach *reach, Oid relid, int events)
{
	bool partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	ListCell *cell;

	check_stack_depth();

	/*
	 * A step's own statement runs on shards, though gate_check asks about the table that it names.
	 */
	if (gck_effects_current() != NULL || !gck_citus_is_active())
		gck_tables_require_local(relid);

	/* A row that changes partition is deleted and inserted.  No row is inserted into an heir. */
	if (partitioned && (events & TRIGGER_TYPE_UPDATE))
		events |= ROW_EVENTS;
	foreach(cell, partitioned || events != TRIGGER_TYPE_INSERT
					  ? find_all_inheritors(relid, NoLock, NULL)
					  : list_make1_oid(relid))
		check_table(reach, lfirst_oid(cell), events);
}

/* Raises unless this role's effect may write this table with these events. */
static void
check_write(Oid role, Oid relid, int events)
{
	Reach reach = {.role = role, .may_remember = true};
	uint64 read_at = generation;
	Relation table;

	Assert(events != 0);
	for (size_t age = 1; age <= lengthof(passed); age++)
	{
		const Passed *entry = &passed[(next_passed - age) % lengthof(passed)];

		if (entry->generation != generation)
			break;
		if (entry->relid == relid && entry->role == role && entry->events == events)
			return;
	}
	table = relation_open(relid, AccessShareLock);
	reach.steward = table->rd_rel->relowner;
	relation_close(table, AccessShareLock);
	check_tree(&reach, relid, events);
	if (reach.may_remember)
		passed[next_passed++ % lengthof(passed)] = (Passed){relid, reach.role, events, read_at};
}

/*
 * The events of a statement that needs these privileges.  A row lock updates no column, and a
 * partition that is written through its parent is checked with that.
 */
static int
events_of(AclMode privileges, const Bitmapset *updated)
{
	return ((privileges & ACL_INSERT) ? TRIGGER_TYPE_INSERT : 0) |
		   ((privileges & ACL_DELETE) ? TRIGGER_TYPE_DELETE : 0) |
		   ((privileges & ACL_UPDATE) && updated != NULL ? TRIGGER_TYPE_UPDATE : 0);
}

/* Checks each table that a statement writes. */
static void
check_writes(Oid role, const List *permissions)
{
	ListCell *cell;

	foreach(cell, permissions)
	{
		const RTEPermissionInfo *entry = lfirst(cell);
		int events = events_of(entry->requiredPerms, entry->updatedCols);

		if (events == 0 || !OidIsValid(entry->relid))
			continue;
		check_write(role, entry->relid, events);

		/* A cascade runs a table's constraints as its owner, who must not get past a guard so. */
		if (unlikely(InNoForceRLSOperation()) && !has_privs_of_role(GetUserId(), role) &&
			!object_ownercheck(RelationRelationId, entry->relid, GetUserId()) &&
			gck_triggers_of_relid(entry->relid) != NIL)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("a cascade into a table of role \"%s\" cannot write gated table \"%s\"",
						   GetUserNameFromId(GetUserId(), false), get_rel_name(entry->relid)),
					errhint("Give both tables the same owner."));
	}
}

/* Raises now what an analyzed effect of this role would raise for the table that it names. */
void
gck_reach_check_query(const Query *query, Oid role)
{
	check_writes(role, query->rteperminfos);
}

/* Checks a statement that the running effects are about to make. */
static void
check_effect(const List *permissions)
{
	check_writes(gck_admission_contract(gck_effects_current())->owner, permissions);
	gck_watch_effect_writes(permissions);
}

/* The executor's permission hook. */
#if PG_VERSION_NUM >= 160000
static bool
check_statement(List *tables, List *permissions, bool raise)
{
	if (gck_effects_current() != NULL)
		check_effect(permissions);
	return likely(next_permission_hook == NULL) || next_permission_hook(tables, permissions, raise);
}
#else
static bool
check_statement(List *tables, bool raise)
{
	if (gck_effects_current() != NULL)
		check_effect(tables);
	return likely(next_permission_hook == NULL) || next_permission_hook(tables, raise);
}
#endif

/* The object access hook, for TRUNCATE, which does not go through the executor. */
static void
check_truncate(ObjectAccessType access, Oid class, Oid object, int column, void *arg)
{
	if (unlikely(next_access_hook))
		next_access_hook(access, class, object, column, arg);
	if (unlikely(access == OAT_TRUNCATE) && gck_effects_current() != NULL)
	{
		/* The server asks before it locks. */
		LockRelationOid(object, AccessExclusiveLock);
		check_write(gck_admission_contract(gck_effects_current())->owner, object,
					TRIGGER_TYPE_TRUNCATE);
	}
}

/* Forgets every write that has passed, when a table changes. */
static void
relation_changed(Datum arg, Oid relid)
{
	generation++;
}

/* The same, when a function or a role does. */
static void
catalog_changed(Datum arg, int cache, uint32 hash)
{
	generation++;
}

/* Installs the hooks, when the library is loaded. */
void
gck_reach_init(void)
{
	next_permission_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_statement;
	next_access_hook = object_access_hook;
	object_access_hook = check_truncate;
	gck_relcache_watch(relation_changed);
	CacheRegisterSyscacheCallback(PROCOID, catalog_changed, 0);
	CacheRegisterSyscacheCallback(AUTHOID, catalog_changed, 0);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, catalog_changed, 0);
}
