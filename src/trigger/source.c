/*
 * source.c
 *		Writing and reading the table gatecheck.attachment.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/inheritance.h"
#include "catalog/private.h"
#include "trigger/attachment.h"

/* Stores an attachment.  Its table has none. */
void
gck_attachment_insert(const GckAttachmentSource *source)
{
	Assert(source->operation != NULL && source->settings != NULL);
	gck_private_execute(
		"INSERT INTO gatecheck.attachment VALUES ($1, $2, $3, $4, $5, $6, coalesce($7, '{}'))",
		GCK_VALUES(gck_value(REGCLASSOID, source->relid), gck_text_value(source->operation),
				   gck_text_value(source->proposal), gck_text_value(source->context),
				   gck_value(BOOLOID, BoolGetDatum(source->observe)),
				   gck_pointer_value(JSONBOID, source->settings),
				   gck_pointer_value(JSONBOID, source->renamed)));
	CommandCounterIncrement();
}

/* The attachment that was made on this very table; NULL if there is none. */
static GckAttachmentSource *
read_own(Oid relid)
{
	List *rows =
		gck_private_select("SELECT operation, proposal, context, observe, settings, renamed "
						   "FROM gatecheck.attachment WHERE relation = $1",
						   GCK_VALUES(gck_value(REGCLASSOID, relid)));
	GckAttachmentSource *source;
	const GckValue *row;

	if (rows == NIL)
		return NULL;
	row = linitial(rows);
	source = palloc(sizeof(GckAttachmentSource));
	*source = (GckAttachmentSource){relid,
									gck_value_text(row[0]),
									gck_value_text(row[1]),
									gck_value_text(row[2]),
									DatumGetBool(row[3].datum),
									gck_value_pointer(row[4]),
									gck_value_pointer(row[5])};
	return source;
}

/*
 * Changes the table's own attachment, if it has one.  The table is locked exclusively, so only an
 * old snapshot can miss it.
 */
static void
change_own(Oid relid, const char *sql, int count, const GckValue *parameters)
{
	if (read_own(relid) == NULL)
		return;
	if (gck_private_execute(sql, count, parameters) == NIL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent gate_attach"),
				errhint("Retry the transaction."));
	CommandCounterIncrement();
}

/* Deletes a table's own attachment, if it has one. */
void
gck_attachment_delete(Oid relid)
{
	change_own(relid, "DELETE FROM gatecheck.attachment WHERE relation = $1 RETURNING true",
			   GCK_VALUES(gck_value(REGCLASSOID, relid)));
}

/* Records that a column of an attached table has a new name. */
void
gck_attachment_rename(Oid relid, const char *former, const char *present)
{
	change_own(
		relid,
		"UPDATE gatecheck.attachment SET renamed = renamed || "
		"(SELECT jsonb_object_agg(key, $3) "
		"FROM jsonb_each_text(renamed || jsonb_build_object($2, $2)) WHERE value = $2) "
		"WHERE relation = $1 RETURNING true",
		GCK_VALUES(gck_value(REGCLASSOID, relid), gck_text_value(former), gck_text_value(present)));
}

/*
 * Deletes the attachments of dropped tables.  It looks first without the extension's help, which
 * refuses until it has been updated.
 */
void
gck_attachment_forget(const List *dropped)
{
	Relation table;
	Snapshot latest;
	SysScanDesc scan;
	HeapTuple tuple;
	List *orphans = NIL;
	ListCell *cell;

	if (dropped == NIL)
		return;
	table = table_open(gck_private_relid("attachment"), AccessShareLock);
	latest = RegisterSnapshot(GetLatestSnapshot());
	scan = systable_beginscan(table, InvalidOid, false, latest, 0, NULL);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		bool isnull;
		Oid relid = DatumGetObjectId(heap_getattr(tuple, 1, RelationGetDescr(table), &isnull));

		if (list_member_oid(dropped, relid))
			orphans = lappend_oid(orphans, relid);
	}
	systable_endscan(scan);
	UnregisterSnapshot(latest);
	table_close(table, AccessShareLock);

	foreach(cell, orphans)
		gck_attachment_delete(lfirst_oid(cell));
}

/* The attachment of this table or of its nearest ancestor that has one; NULL if none has. */
GckAttachmentSource *
gck_attachment_read(Oid relid)
{
	GckAttachmentSource *source = read_own(relid);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, source ? NIL : gck_inheritance_parents(relid))
	{
		source = gck_attachment_read(lfirst_oid(cell));
		if (source)
			break;
	}
	return source;
}
