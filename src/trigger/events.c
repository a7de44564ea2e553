/*
 * events.c
 *		Keeping triggers and attachments in step with DDL.
 *
 * Triggers are created only when a command changes who inherits from whom.  A restore adds
 * constraints while it is still creating triggers, and must not find that we have created one
 * first.  Nothing here needs the extension's help unless the command concerns a gated table, so
 * other DDL works even while the extension waits to be updated.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/inheritance.h"
#include "trigger/attachment.h"
#include "trigger/install.h"

/* Gives a new child and its descendants the triggers of its parent. */
static void
adopt(Oid child, Oid parent)
{
	List *triggers = gck_triggers_of_relid(parent);
	List *tree;
	ListCell *cell;

	if (triggers == NIL && gck_triggers_of_relid(child) == NIL)
		return;
	tree = find_all_inheritors(child, AccessExclusiveLock, NULL);
	foreach(cell, triggers)
	{
		GckTrigger *trigger = lfirst(cell);

		/* A child is gated even if its parent's trigger is disabled for the moment. */
		if (trigger->firing != TRIGGER_FIRES_ALWAYS)
			trigger->firing = TRIGGER_FIRES_ON_ORIGIN;
		gck_trigger_create(tree, trigger);
	}
	gck_trigger_follow_moves(tree);
}

/* Gives a table the triggers of each of its parents. */
static void
adopt_by_all_parents(Oid child)
{
	ListCell *cell;

	foreach(cell, gck_inheritance_parents(child))
		adopt(child, lfirst_oid(cell));
}

/* Takes a former parent's triggers from a table and its descendants. */
static void
disown(Oid child, Oid parent)
{
	List *triggers = gck_triggers_of_relid(parent);
	List *tree;
	ListCell *cell;

	if (triggers == NIL)
		return;
	tree = find_all_inheritors(child, AccessExclusiveLock, NULL);
	foreach(cell, triggers)
	{
		const GckTrigger *trigger = lfirst(cell);

		gck_trigger_drop(tree, trigger->kind, trigger->column);
	}

	/* Another parent may ask for the same. */
	foreach(cell, tree)
		adopt_by_all_parents(lfirst_oid(cell));
	gck_trigger_follow_moves(tree);
}

/*
 * Runs a query for one column of OIDs.  It must qualify every name: the search path is the user's.
 */
static List *
select_oids(const char *sql)
{
	MemoryContext caller = CurrentMemoryContext;
	List *oids = NIL;
	bool isnull;

	SPI_connect();
	if (SPI_execute(sql, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql);
	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; i < SPI_processed; i++)
		oids = lappend_oid(oids, DatumGetObjectId(SPI_getbinval(
									 SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1, &isnull)));
	SPI_finish();
	return oids;
}

/* The OID of a table that the command has locked. */
static Oid
relid_of(const RangeVar *name)
{
	return RangeVarGetRelid(name, NoLock, false);
}

/*
 * The server refuses to change the type of a column that a trigger's condition names.  So before
 * such a command a guard's dependency on its column is removed, and afterwards the guard is made
 * anew.  In between its condition has the old type, and would raise.
 */
static void
retype_guards(Oid relid, const char *column, bool before)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, AccessExclusiveLock, NULL))
	{
		Oid table = lfirst_oid(cell);
		const GckTrigger *guard =
			gck_trigger_find(gck_triggers_of_relid(table), GCK_TRIGGER_COLUMN, column);

		if (guard && before)
			deleteDependencyRecordsForClass(TriggerRelationId, guard->oid, RelationRelationId,
											DEPENDENCY_NORMAL);
		else if (guard && !gck_trigger_is_inherited(table, guard))
		{
			List *tree = find_all_inheritors(table, NoLock, NULL);

			gck_trigger_drop(tree, GCK_TRIGGER_COLUMN, column);
			gck_trigger_create(tree, guard);
		}
	}
	CommandCounterIncrement();
}

/* Brings the triggers in step with one subcommand of an ALTER TABLE that has run. */
static void
follow_alteration(const RangeVar *table, const AlterTableCmd *command)
{
	switch (command->subtype)
	{
		case AT_AttachPartition:
			adopt(relid_of(castNode(PartitionCmd, command->def)->name), relid_of(table));
			break;
		case AT_DetachPartition:
		case AT_DetachPartitionFinalize:
			disown(relid_of(castNode(PartitionCmd, command->def)->name), relid_of(table));
			break;
		case AT_AddInherit:
			adopt_by_all_parents(relid_of(table));
			break;
		case AT_DropInherit:
			disown(relid_of(table), relid_of(castNode(RangeVar, command->def)));
			break;
		case AT_AlterColumnType:
			retype_guards(relid_of(table), command->name, false);
			break;
		default:
			break;
	}
}

/* Returns the command that fired an event trigger. */
static Node *
command_of(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not called as an event trigger");
	return ((EventTriggerData *) fcinfo->context)->parsetree;
}

/* Is there such a table?  ALTER TABLE may name an index or, with IF EXISTS, nothing. */
static bool
is_table(const RangeVar *name)
{
	char kind = get_rel_relkind(RangeVarGetRelid(name, NoLock, true));

	return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
		   kind == RELKIND_FOREIGN_TABLE;
}

/* Records a renamed column's former name in each attachment that has the column. */
static void
follow_rename(const RenameStmt *rename)
{
	ListCell *cell;

	if (rename->renameType != OBJECT_COLUMN || !is_table(rename->relation))
		return;
	foreach(cell, find_all_inheritors(relid_of(rename->relation), NoLock, NULL))
	{
		if (gck_trigger_find(gck_triggers_of_relid(lfirst_oid(cell)), GCK_TRIGGER_JUDGE, NULL))
			gck_attachment_rename(lfirst_oid(cell), rename->subname, rename->newname);
	}
}

PG_FUNCTION_INFO_V1(gatecheck_follow_tables);

/* The event trigger at the end of a command that creates or alters a table. */
Datum
gatecheck_follow_tables(PG_FUNCTION_ARGS)
{
	Node *command = command_of(fcinfo);
	ListCell *cell;

	if (IsA(command, AlterTableStmt) && is_table(((AlterTableStmt *) command)->relation))
	{
		foreach(cell, ((AlterTableStmt *) command)->cmds)
			follow_alteration(((AlterTableStmt *) command)->relation, lfirst(cell));
	}
	else if (IsA(command, RenameStmt))
		follow_rename((RenameStmt *) command);
	else if (IsA(command, CreateSchemaStmt) || IsA(command, CreateForeignTableStmt) ||
			 (IsA(command, CreateStmt) && ((CreateStmt *) command)->inhRelations != NIL))
	{
		foreach(cell, select_oids("SELECT objid FROM pg_catalog.pg_event_trigger_ddl_commands() "
								  "WHERE command_tag OPERATOR(pg_catalog.=) "
								  "ANY ('{CREATE TABLE, CREATE FOREIGN TABLE}')"))
			adopt_by_all_parents(lfirst_oid(cell));
	}
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_free_columns);

/*
 * The event trigger at the start of ALTER TABLE.  The lock and the owner's check are the command's.
 */
Datum
gatecheck_free_columns(PG_FUNCTION_ARGS)
{
	AlterTableStmt *alter = (AlterTableStmt *) command_of(fcinfo);
	ListCell *cell;

	foreach(cell, IsA(alter, AlterTableStmt) ? alter->cmds : NIL)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype == AT_AlterColumnType && is_table(alter->relation))
			retype_guards(AlterTableLookupRelation(alter, AccessExclusiveLock), command->name,
						  true);
	}
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_forget_dropped_tables);

/* The event trigger that deletes the attachments of dropped tables. */
Datum
gatecheck_forget_dropped_tables(PG_FUNCTION_ARGS)
{
	(void) command_of(fcinfo);
	gck_attachment_forget(
		select_oids("SELECT objid FROM pg_catalog.pg_event_trigger_dropped_objects() "
					"WHERE object_type OPERATOR(pg_catalog.=) 'table' AND NOT is_temporary"));
	PG_RETURN_VOID();
}

/* Raises if a role that does not own the table would replace one of our triggers. */
static void
protect_trigger(Oid relid, const char *name)
{
	ListCell *cell;

	if (object_ownercheck(RelationRelationId, relid, GetUserId()))
		return;
	foreach(cell, gck_triggers_of_relid(relid))
	{
		if (strcmp(((GckTrigger *) lfirst(cell))->name, name) == 0)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("must be owner of table \"%s\" to replace trigger \"%s\"",
						   get_rel_name(relid), name),
					errdetail("The trigger gates the table."),
					errhint("Give your trigger another name."));
	}
}

/*
 * An effect checks the triggers of a whole tree while it has locked only the top.  So a role that
 * adds a trigger further down waits for the writers of those ancestors that it does not own.
 */
static void
wait_for_ancestors(Oid relid)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, gck_inheritance_parents(relid))
	{
		wait_for_ancestors(lfirst_oid(cell));
		if (!object_ownercheck(RelationRelationId, lfirst_oid(cell), GetUserId()))
			LockRelationOid(lfirst_oid(cell), ShareLock);
	}
}

PG_FUNCTION_INFO_V1(gatecheck_protect_triggers);

/*
 * It takes the owner to drop a trigger, but the server lets the TRIGGER privilege replace one, and
 * with it those of that name on the table's partitions.  The locks are the command's own.
 */
Datum
gatecheck_protect_triggers(PG_FUNCTION_ARGS)
{
	const CreateTrigStmt *create = (CreateTrigStmt *) command_of(fcinfo);
	ListCell *cell;
	Oid relid;

	if (!IsA(create, CreateTrigStmt))
		PG_RETURN_VOID();
	relid = RangeVarGetRelid(create->relation, NoLock, false);
	if (pg_class_aclcheck(relid, GetUserId(), ACL_TRIGGER) != ACLCHECK_OK)
		PG_RETURN_VOID();
	wait_for_ancestors(relid);
	if (!create->replace)
		PG_RETURN_VOID();
	relid = RangeVarGetRelid(create->relation, ShareRowExclusiveLock, false);
	if (create->row && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
	{
		foreach(cell, find_all_inheritors(relid, ShareRowExclusiveLock, NULL))
			protect_trigger(lfirst_oid(cell), create->trigname);
	}
	else
		protect_trigger(relid, create->trigname);
	PG_RETURN_VOID();
}
