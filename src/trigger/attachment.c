/*
 * attachment.c
 *		Each backend's compiled attachments.
 *
 * There is one for each table and inserter, since planning an expression already runs some of it.
 * It is built again when its tables change, or anything in the catalog of operations does.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/retry.h"
#include "catalog/private.h"
#include "contract/tables.h"
#include "trigger/attachment.h"
#include "trigger/guard.h"
#include "trigger/insert_effect.h"
#include "trigger/install.h"
#include "trigger/refusal.h"

typedef struct Key
{
	Oid relid;
	Oid role;
} Key;

typedef struct Entry
{
	Key key;
	GckAttachment *attachment;
} Entry;

static HTAB *entries = NULL;

/* The enforced versions, the default first.  If none is enforced, the one that was last. */
static List *
versions_of(const GckOperation *operation)
{
	const GckVersion *first = gck_version_get(operation, NULL);
	List *versions = NIL;
	ListCell *cell;

	foreach(cell, operation->versions)
	{
		if (lfirst(cell) == first || ((GckVersion *) lfirst(cell))->state == GCK_STATE_ENFORCE)
			versions = lappend(versions, lfirst(cell));
	}
	return versions;
}

/* Says in an error's context which attachment was being compiled. */
static void
name_the_attachment(void *table)
{
	errcontext("attachment of table \"%s\"", RelationGetRelationName((Relation) table));
}

/* Finds the columns that the verdicts rest on, and compiles the proposal and the context. */
static void
compile(GckAttachment *attachment, Relation table)
{
	ErrorContextCallback callback = {error_context_stack, name_the_attachment, table};
	List *versions = versions_of(attachment->operation);
	GckRunAs run_as;
	ListCell *cell;

	Assert(RelationGetRelid(table) == attachment->source.relid && versions != NIL);
	error_context_stack = &callback;
	foreach(cell, versions)
	{
		const GckContract *contract = gck_contract_get(attachment->operation, lfirst(cell));

		attachment->checked =
			bms_add_members(attachment->checked, gck_insert_effect_columns(contract, table));
		attachment->read =
			bms_add_members(attachment->read, gck_attachment_read_columns(contract, table, false));
		attachment->defaulted = bms_add_members(attachment->defaulted,
												gck_attachment_read_columns(contract, table, true));
		attachment->contracts = lappend(attachment->contracts, unconstify(GckContract *, contract));
	}

	gck_run_as_enter(&run_as, attachment->environment);
	gck_run_as_impose_all(attachment->environment);
	PushActiveSnapshot(GetTransactionSnapshot());
	gck_proposal_compile(attachment, table, versions);
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);
	error_context_stack = callback.previous;
}

/* Has the current user an admit grant on the operation, or one that was revoked? */
static bool
needs_grant(const char *operation)
{
	return gck_private_select(
			   "SELECT FROM (SELECT role FROM gatecheck.privilege WHERE operation = $1 AND "
			   "privilege = 'admit' UNION ALL SELECT role FROM gatecheck.revocation "
			   "WHERE operation = $1) AS g WHERE pg_has_role($2, role::oid, 'USAGE')",
			   GCK_VALUES(gck_text_value(operation), gck_value(OIDOID, GetUserId()))) != NIL;
}

/* Has the table a trigger of the user's that may give a new row's columns their values? */
static bool
fills_columns(Relation table)
{
	const TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);

	for (int i = 0; triggers && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW, TRIGGER_TYPE_BEFORE,
								 TRIGGER_TYPE_INSERT) &&
			get_func_namespace(trigger->tgfoid) != get_namespace_oid(GCK_PRIVATE_SCHEMA, false))
			return true;
	}
	return false;
}

/* Compiles a table's attachment for the current user, into a child of the current context. */
static GckAttachment *
build(Relation table)
{
	GckAttachment *attachment =
		gck_refcount_create(sizeof(GckAttachment), RelationGetRelationName(table));
	MemoryContext caller = MemoryContextSwitchTo(attachment->ref.memory);
	const GckAttachmentSource *source = gck_attachment_read(RelationGetRelid(table));
	const GckTrigger *settle = gck_trigger_find(gck_triggers_of(table), GCK_TRIGGER_SETTLE, NULL);
	Relation attached;

	if (source == NULL)
		gck_refuse_unchecked(table,
							 psprintf("table \"%s\" has the triggers of an attachment, but none",
									  RelationGetRelationName(table)),
							 "Call gate_attach or gate_detach on it.");
	gck_tables_require_local(source->relid);
	attachment->source = *source;
	attachment->operation = gck_operation_get(source->operation);
	attachment->needs_grant = needs_grant(source->operation);
	attachment->is_unnoted = attachment->needs_grant &&
							 gck_private_select("SELECT FROM gatecheck.pinned_members($1, $2)",
												GCK_VALUES(gck_text_value(source->operation),
														   gck_value(OIDOID, GetUserId()))) != NIL;
	attachment->settles = settle && settle->fires;
	attachment->environment = gck_environment_create(GetUserId(), source->settings);
	attachment->plans = gck_plans_create(attachment->environment);
	gck_plans_watch_relation(attachment->plans, RelationGetRelid(table));
	gck_plans_watch_relation(attachment->plans, source->relid);

	attached = table_open(source->relid, AccessShareLock);
	attachment->is_partition = attached->rd_rel->relispartition;
	attachment->columns = CreateTupleDescCopy(RelationGetDescr(attached));
	attachment->map = build_attrmap_by_name(RelationGetDescr(table), attachment->columns, false);
	compile(attachment, attached);
	table_close(attached, NoLock);
	attachment->defaulted = attachment->over_whole_row != NIL || fills_columns(table)
								? NULL
								: bms_difference(attachment->defaulted, attachment->checked);

	MemoryContextSwitchTo(caller);
	return attachment;
}

/* Is it still what build() would make?  If so, the tables that its expressions read are locked. */
static bool
is_current(const GckAttachment *attachment)
{
	ListCell *cell;

	if (gck_operation_refresh(attachment->operation) != attachment->operation)
		return false;

	/* A view that a step reads may now select other columns. */
	foreach(cell, attachment->contracts)
	{
		const GckContract *contract = lfirst(cell);

		if (gck_plans_are_stale(contract->judging) || gck_plans_are_stale(contract->writing))
			return false;
	}
	return gck_row_expr_lock(attachment->plans);
}

/* Frees this key's attachment, and those of tables that have changed or are gone. */
static void
sweep(const Key *key)
{
	HASH_SEQ_STATUS scan;
	Entry *entry;

	hash_seq_init(&scan, entries);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (memcmp(&entry->key, key, sizeof(Key)) == 0 ||
			gck_plans_are_stale(entry->attachment->plans))
		{
			gck_refcount_release(&entry->attachment->ref);
			hash_search(entries, &entry->key, HASH_REMOVE, NULL);
		}
	}
}

/*
 * Returns a table's attachment, compiled for the current user and valid until the current context
 * is reset.  Raises if the table has none, or if it no longer fits the table or the operation.
 */
GckAttachment *
gck_attachment_get(Relation table)
{
	Key key = {RelationGetRelid(table), GetUserId()};

	if (entries == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Key), .entrysize = sizeof(Entry)};

		entries = hash_create("gatecheck attachments", 16, &control, HASH_ELEM | HASH_BLOBS);
	}
	for (int tries = 0;; gck_note_retry(&tries))
	{
		Entry *entry = hash_search(entries, &key, HASH_FIND, NULL);
		GckAttachment *attachment = entry ? entry->attachment : NULL;

		if (attachment)
		{
			gck_refcount_borrow(&attachment->ref);
			if (is_current(attachment))
				return attachment;
		}
		attachment = build(table);
		sweep(&key);
		entry = hash_search(entries, &key, HASH_ENTER, NULL);
		entry->attachment = attachment;
		gck_refcount_keep(&attachment->ref);
	}
}

/* Raises whatever the first INSERT would, and for what no row could get past. */
void
gck_attachment_check(Relation table)
{
	GckAttachment *attachment = gck_attachment_get(table);
	ListCell *cell;

	gck_proposal_check_fields(attachment);
	foreach(cell, versions_of(attachment->operation))
		gck_insert_effect_get(attachment, gck_contract_get(attachment->operation, lfirst(cell)));
}

/*
 * Takes a tuple apart into parameters.  "map" says where the attached table's columns are in
 * "columns".
 */
ParamListInfo
gck_attachment_row(const GckAttachment *attachment, HeapTuple tuple, TupleDesc columns,
				   const AttrMap *map)
{
	ParamListInfo row = makeParamList(map->maplen);
	Datum *values = palloc(sizeof(Datum) * columns->natts);
	bool *nulls = palloc(sizeof(bool) * columns->natts);

	Assert(map->maplen == attachment->columns->natts);
	heap_deform_tuple(tuple, columns, values, nulls);
	for (int i = 0; i < map->maplen; i++)
	{
		int place = map->attnums[i] - 1;

		row->params[i] = (ParamExternData){place < 0 ? 0 : values[place], place < 0 || nulls[place],
										   0, TupleDescAttr(attachment->columns, i)->atttypid};
	}
	return row;
}

/* The name of a column that differs and is checked, or is in "also"; NULL if there is none. */
const char *
gck_attachment_changed(const GckAttachment *attachment, const Bitmapset *also, ParamListInfo before,
					   ParamListInfo after)
{
	const char *other = NULL;

	Assert(before->numParams == attachment->columns->natts &&
		   after->numParams == before->numParams);
	for (int i = 0; i < attachment->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(attachment->columns, i);
		NullableDatum a = {before->params[i].value, before->params[i].isnull};
		NullableDatum b = {after->params[i].value, after->params[i].isnull};
		bool checked = bms_is_member(i + 1, attachment->checked) || bms_is_member(i + 1, also);

		/* Most have the same bytes, which takes no look-up of their type to tell. */
		if (column->attisdropped || (!checked && attachment->over_whole_row == NIL) ||
			gck_guard_same_value(a, b, column->attbyval, column->attlen) ||
			gck_guard_equal_values(a, b, column->atttypid, column->attcollation))
			continue;
		if (checked)
			return NameStr(column->attname);
		other = NameStr(column->attname);
	}
	return other && gck_proposal_differs(attachment, before, after) ? other : NULL;
}
