/*
 * install.c
 *		Our triggers on users' tables: reading, creating and dropping them.
 *
 * They are ordinary triggers, known by their function and their events rather than by name.  A
 * guard is nothing but its triggers.  Each guarded column has its own, which names the column in
 * its WHEN condition, so that the server follows a rename and dropping one column frees no other.
 * A guard's roles are a constant in the condition too, so that a rename and a dump keep them.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parser.h"
#include "utils/lsyscache.h"

#include "base/inheritance.h"
#include "catalog/private.h"
#include "citus/citus.h"
#include "contract/tables.h"
#include "trigger/guard.h"
#include "trigger/install.h"

#define BEFORE_ROW (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_ROW)
#define AFTER_ROW (TRIGGER_TYPE_AFTER | TRIGGER_TYPE_ROW)
#define BEFORE_TRUNCATE (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE)

typedef struct Template
{
	const char *name;
	const char *function;
	int16 type;
	const char *when;
} Template;

/* Triggers fire in the order of their names: an attachment judges a row before a guard sees it. */
static const Template templates[] = {
	[GCK_TRIGGER_GUARD] = {"gate_guard", "guard_table",
						   BEFORE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE |
							   TRIGGER_TYPE_DELETE},
	[GCK_TRIGGER_GUARD_TRUNCATE] = {"gate_guard_truncate", "guard_table", BEFORE_TRUNCATE},
	[GCK_TRIGGER_COLUMN] = {"gate_guard_column", "guard_column", AFTER_ROW | TRIGGER_TYPE_UPDATE},
	[GCK_TRIGGER_JUDGE] = {"gate_attach", "judge_row", BEFORE_ROW | TRIGGER_TYPE_INSERT},
	[GCK_TRIGGER_SETTLE] = {"gate_attach_settle", "keep_row", AFTER_ROW | TRIGGER_TYPE_INSERT,
							"NOT gatecheck.settle_row()"},
	[GCK_TRIGGER_KEEP_UPDATE] = {"gate_attach_update", "keep_row", AFTER_ROW | TRIGGER_TYPE_UPDATE},
	[GCK_TRIGGER_KEEP_DELETE] = {"gate_attach_delete", "keep_row",
								 BEFORE_ROW | TRIGGER_TYPE_DELETE},
	[GCK_TRIGGER_KEEP_TRUNCATE] = {"gate_attach_truncate", "keep_row", BEFORE_TRUNCATE},
	[GCK_TRIGGER_MOVE] = {"gate_move", "follow_row",
						  BEFORE_ROW | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE},
	[GCK_TRIGGER_MOVED] = {"gate_moved", "follow_row", AFTER_ROW | TRIGGER_TYPE_INSERT,
						   "gatecheck.check_move(NEW)"},
};

/* The kind of trigger that stands for the guard or the attachment that this kind serves. */
GckTriggerKind
gck_trigger_leader(GckTriggerKind kind)
{
	if (kind == GCK_TRIGGER_GUARD_TRUNCATE)
		return GCK_TRIGGER_GUARD;
	if (kind >= GCK_TRIGGER_MOVE)
		return GCK_TRIGGER_COLUMN;
	return Min(kind, GCK_TRIGGER_JUDGE);
}

/* Collects the roles in a trigger's condition. */
static bool
find_roles(Node *node, List **roles)
{
	if (node != NULL && IsA(node, Const) && ((Const *) node)->consttype == REGROLEARRAYOID &&
		!((Const *) node)->constisnull)
		*roles = gck_guard_roles_in(((Const *) node)->constvalue);
	return expression_tree_walker(node, find_roles, roles);
}

/* The column that a GCK_TRIGGER_COLUMN compares, under its present name; NULL if there is none. */
const char *
gck_trigger_column(Relation table, const Trigger *trigger)
{
	List *columns = trigger->tgqual ? pull_var_clause(stringToNode(trigger->tgqual), 0) : NIL;

	if (columns == NIL)
		return NULL;
	return get_attname(RelationGetRelid(table), linitial_node(Var, columns)->varattno, true);
}

/* The name of a function in our private schema; NULL for any other. */
static const char *
private_name(Oid function)
{
	return strcmp(get_namespace_name(get_func_namespace(function)), GCK_PRIVATE_SCHEMA) == 0
			   ? get_func_name(function)
			   : NULL;
}

/* Is it one of the functions that our own triggers' conditions call?  They are safe for anyone. */
bool
gck_trigger_is_condition(Oid function)
{
	static const char *const names[] = {"binds", "check_move", "settle_row", "ungated_change"};
	const char *name = private_name(function);

	for (size_t i = 0; name != NULL && i < lengthof(names); i++)
	{
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

/* Describes a trigger of ours.  Returns NULL for someone else's. */
static GckTrigger *
recognize(Relation table, const Trigger *trigger)
{
	const char *function = private_name(trigger->tgfoid);
	GckTrigger *ours;
	size_t kind = 0;

	if (function == NULL)
		return NULL;
	while (templates[kind].type != trigger->tgtype ||
		   strcmp(templates[kind].function, function) != 0)
	{
		if (++kind == lengthof(templates))
			return NULL;
	}

	ours = palloc0(sizeof(GckTrigger));
	ours->kind = kind;
	ours->oid = trigger->tgoid;
	ours->name = trigger->tgname;
	ours->is_clone = trigger->tgisclone;
	ours->fires = trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
				  trigger->tgenabled == (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA
											 ? TRIGGER_FIRES_ON_REPLICA
											 : TRIGGER_FIRES_ON_ORIGIN);
	ours->firing = trigger->tgenabled;
	if (trigger->tgqual)
		find_roles(stringToNode(trigger->tgqual), &ours->roles);
	for (int i = 0; i < trigger->tgnargs; i++)
		ours->arguments = lappend(ours->arguments, trigger->tgargs[i]);
	if (kind == GCK_TRIGGER_COLUMN)
		ours->column = gck_trigger_column(table, trigger);
	return kind == GCK_TRIGGER_COLUMN && ours->column == NULL ? NULL : ours;
}

/* Our triggers on an open table, as a list of GckTrigger. */
List *
gck_triggers_of(Relation table)
{
	/* A copy, because any catalog access may rebuild the original. */
	TriggerDesc *all = CopyTriggerDesc(table->trigdesc);
	List *triggers = NIL;

	for (int i = 0; all != NULL && i < all->numtriggers; i++)
	{
		GckTrigger *ours = recognize(table, &all->triggers[i]);

		if (ours)
			triggers = lappend(triggers, ours);
	}
	return triggers;
}

/* The same for a table that may be gone.  It is locked only while they are read. */
List *
gck_triggers_of_relid(Oid relid)
{
	Relation table = try_table_open(relid, AccessShareLock);
	List *triggers;

	if (table == NULL)
		return NIL;
	triggers = gck_triggers_of(table);
	table_close(table, AccessShareLock);
	return triggers;
}

/* The trigger of this kind in a list, for this column if one is given; NULL if there is none. */
const GckTrigger *
gck_trigger_find(const List *triggers, GckTriggerKind kind, const char *column)
{
	ListCell *cell;

	Assert(column == NULL || kind == GCK_TRIGGER_COLUMN);
	foreach(cell, triggers)
	{
		const GckTrigger *trigger = lfirst(cell);

		if (trigger->kind == kind && (column == NULL || strcmp(trigger->column, column) == 0))
			return trigger;
	}
	return NULL;
}

/* Has the table this trigger because one of its parents has? */
bool
gck_trigger_is_inherited(Oid relid, const GckTrigger *trigger)
{
	ListCell *cell;

	foreach(cell, gck_inheritance_parents(relid))
	{
		if (gck_trigger_find(gck_triggers_of_relid(lfirst_oid(cell)), trigger->kind,
							 trigger->column))
			return true;
	}
	return false;
}

/*
 * The tables that have a guard or an attachment, by name, without the partitions that have copies.
 */
List *
gck_trigger_gated_tables(void)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(
		cell,
		gck_private_select(
			"SELECT tgrelid FROM pg_trigger WHERE tgparentid = 0 AND tgtype & 1 = 1 AND tgfoid IN "
			"(SELECT oid FROM pg_proc WHERE pronamespace = 'gatecheck'::regnamespace "
			"AND proname IN ('guard_table', 'guard_column', 'judge_row')) "
			"GROUP BY tgrelid ORDER BY tgrelid::regclass::text",
			0, NULL))
		tables = lappend_oid(tables, DatumGetObjectId(((GckValue *) lfirst(cell))->datum));
	return tables;
}

/* A trigger's arguments, as SQL literals with commas between them. */
static char *
argument_list(const List *arguments)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, arguments)
		appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "", quote_literal_cstr(lfirst(cell)));
	return text.data;
}

/* Has any table in the tree a trigger of this name? */
static bool
name_is_taken(const List *tree, const char *name)
{
	ListCell *cell;

	foreach(cell, tree)
	{
		if (OidIsValid(get_trigger_oid(lfirst_oid(cell), name, true)))
			return true;
	}
	return false;
}

/*
 * Names a new trigger.  A long column name is cut short, and a renamed column's trigger keeps its
 * name.
 */
static const char *
choose_name(const List *tree, const GckTrigger *trigger)
{
	const char *stem = templates[trigger->kind].name;
	const char *name;

	if (trigger->name || trigger->column == NULL)
		return trigger->name ? trigger->name : stem;
	name = makeObjectName(stem, trigger->column, NULL);
	for (int n = 2; name_is_taken(tree, name); n++)
		name = makeObjectName(stem, trigger->column, psprintf("%d", n));
	return name;
}

/* The text of a trigger's WHEN condition; NULL if it has none. */
static const char *
condition_of(const GckTrigger *trigger)
{
	const char *when = templates[trigger->kind].when;
	const char *roles = NULL;
	ListCell *cell;

	if (trigger->column)
		when = psprintf("gatecheck.ungated_change(OLD.%1$s, NEW.%1$s, ARRAY[%2$s])",
						quote_identifier(trigger->column), argument_list(trigger->arguments));
	foreach(cell, trigger->roles)
		roles = psprintf("%s%s%u", roles ? roles : "", roles ? "," : "", lfirst_oid(cell));
	if (roles == NULL)
		return when;
	return psprintf("gatecheck.binds('{%s}')%s%s", roles, when ? " AND " : "", when ? when : "");
}

/* Is it a table whose triggers Citus keeps on every shard? */
static bool
is_sharded(Oid relid)
{
	return gck_citus_is_active() && gck_citus_is_colocated(relid);
}

/*
 * CREATE TRIGGER <name> <events> ON <table> FOR EACH ROW WHEN (...)
 *		EXECUTE FUNCTION gatecheck.<function>(<arguments>)
 *
 * Only the condition and the call are parsed; the table is given by its OID.
 */
static void
create_on(Oid relid, const GckTrigger *trigger, const char *name, char firing)
{
	const Template *template = &templates[trigger->kind];
	const char *arguments = argument_list(trigger->arguments);
	const char *when = condition_of(trigger);
	CreateTrigStmt *create;
	char *sql;

	Assert(trigger->roles == NIL || trigger->kind <= GCK_TRIGGER_COLUMN);
	sql = psprintf("CREATE TRIGGER t AFTER INSERT ON t %s EXECUTE FUNCTION gatecheck.%s(%s)",
				   when ? psprintf("WHEN (%s)", when) : "", template->function, arguments);
	create =
		castNode(CreateTrigStmt, linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt);
	create->trigname = pstrdup(name);
	create->row = TRIGGER_FOR_ROW(template->type);
	create->timing = (int16) (template->type & TRIGGER_TYPE_TIMING_MASK);
	create->events = (int16) (template->type & TRIGGER_TYPE_EVENT_MASK);
	CreateTriggerFiringOn(create, sql, relid, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
						  InvalidOid, NULL, false, false, firing);
	CommandCounterIncrement();
	if (is_sharded(relid))
		gck_citus_spread_trigger(get_trigger_oid(relid, name, false));
}

/* Does the table lack this trigger?  Raises if it cannot have it, or has one that differs. */
static bool
needs_trigger(Oid relid, const GckTrigger *trigger)
{
	const GckTrigger *existing;

	if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot gate foreign table \"%s\"", get_rel_name(relid)),
				errdetail("Its rows can be written on the other server."),
				errhint("Keep a gated table's partitions and children on this server."));
	if (!is_sharded(relid))
		gck_tables_require_local(relid);
	existing = gck_trigger_find(gck_triggers_of_relid(relid), trigger->kind, trigger->column);
	if (existing &&
		(strcmp(argument_list(existing->arguments), argument_list(trigger->arguments)) != 0 ||
		 !equal(existing->roles, trigger->roles)))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("table \"%s\" is gated differently from its parent", get_rel_name(relid)),
				errhint("Remove its own guard or attachment with gate_detach first."));
	return existing == NULL;
}

/* Creates a trigger on each table of a tree that lacks it. */
void
gck_trigger_create(const List *tree, const GckTrigger *trigger)
{
	const GckEnvironment *owner = gck_private_environment();
	const char *name = choose_name(tree, trigger);
	GckRunAs run_as;
	ListCell *cell;

	Assert(tree != NIL && (trigger->kind == GCK_TRIGGER_COLUMN) == (trigger->column != NULL));

	/* The table's owner may have no access to our schema. */
	gck_run_as_enter(&run_as, owner);
	gck_run_as_impose_all(owner);

	/* A partition has its parent's row triggers by the time that we get to it. */
	foreach(cell, tree)
	{
		if (needs_trigger(lfirst_oid(cell), trigger))
			create_on(lfirst_oid(cell), trigger, name,
					  trigger->firing ? trigger->firing : TRIGGER_FIRES_ON_ORIGIN);
	}
	gck_run_as_leave(&run_as);
}

/* Drops the trigger of this kind and column from each table of a tree that has it. */
void
gck_trigger_drop(const List *tree, GckTriggerKind kind, const char *column)
{
	ListCell *cell;

	foreach(cell, tree)
	{
		const GckTrigger *trigger =
			gck_trigger_find(gck_triggers_of_relid(lfirst_oid(cell)), kind, column);
		ObjectAddress address;

		if (trigger == NULL || trigger->is_clone)
			continue;
		ObjectAddressSet(address, TriggerRelationId, trigger->oid);
		if (is_sharded(lfirst_oid(cell)))
			gck_citus_drop_trigger(lfirst_oid(cell), trigger->name);
		else
			performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
		CommandCounterIncrement();
	}
}

/* Adds the triggers that follow rows between partitions, if the tree needs them. */
void
gck_trigger_follow_moves(const List *tree)
{
	Oid top = linitial_oid(tree);
	List *triggers = gck_triggers_of_relid(top);

	if (get_rel_relkind(top) != RELKIND_PARTITIONED_TABLE && !get_rel_relispartition(top))
		return;
	if (!gck_trigger_find(triggers, GCK_TRIGGER_COLUMN, NULL) &&
		!gck_trigger_find(triggers, GCK_TRIGGER_JUDGE, NULL))
		return;
	for (GckTriggerKind kind = GCK_TRIGGER_MOVE; kind <= GCK_TRIGGER_MOVED; kind++)
	{
		/* A partition's own would be in the way of the clone. */
		gck_trigger_drop(tree, kind, NULL);
		gck_trigger_create(tree, &(GckTrigger){.kind = kind});
	}
}
