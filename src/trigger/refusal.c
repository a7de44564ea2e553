/*
 * refusal.c
 *		The errors with which a trigger refuses a write.  DETAIL holds the Problem Details.
 *
 * The server logs these errors, so they keep from the log whatever would quote the row: the
 * statement, its context, and a rule's detail.  The client gets all of it.
 */
#include "postgres.h"

#include "admit/problem.h"
#include "base/sqlstate.h"
#include "trigger/refusal.h"
#include "json/document.h"

/* Raises QG004 with this message. */
void
gck_refuse_unchecked(Relation table, const char *message, const char *hint)
{
	GckDoc *problem = gck_doc_object();
	const char *detail;

	gck_doc_put_string(problem, "type", GCK_PROBLEM_TYPE_PREFIX "ungated_write");
	gck_doc_put_string(problem, "title", "The write did not go through the gate");
	gck_doc_put(problem, "status", gck_doc_integer(403));
	gck_doc_put_string(problem, "detail", "It had no effect. Do not send it again.");
	gck_doc_put_string(problem, "code", "ungated_write");
	gck_doc_put_string(problem, "retry", gck_retry_names[GCK_RETRY_NEVER]);
	detail = gck_doc_text(problem);
	ereport(ERROR, errcode(ERRCODE_GATE_UNGATED_WRITE), errmsg_internal("%s", message),
			errdetail_internal("%s", detail), errhint("%s", hint), errtable(table),
			errhidestmt(true), errhidecontext(true));
}

/* Raises QG004 for a direct write to a column or, without one, to the table. */
void
gck_refuse_write(Relation table, const char *column, const List *operations)
{
	const char *name = RelationGetRelationName(table);
	StringInfoData hint;
	ListCell *cell;

	initStringInfo(&hint);
	appendStringInfoString(&hint, "Submit the change as a proposal");
	foreach(cell, operations)
		appendStringInfo(&hint, " %s \"%s\"",
						 foreach_current_index(cell) == 0 ? "to operation" : "or",
						 (const char *) lfirst(cell));
	appendStringInfoChar(&hint, '.');
	gck_refuse_unchecked(
		table,
		column ? psprintf("cannot change column \"%s\" of table \"%s\" directly", column, name)
			   : psprintf("cannot write directly to table \"%s\"", name),
		hint.data);
}

/* The SQLSTATE for a verdict that is not a commit. */
static int
sqlstate_of(GckAction action)
{
	Assert(action != GCK_ACTION_COMMIT);
	if (action == GCK_ACTION_HOLD)
		return ERRCODE_GATE_HOLD;
	return action == GCK_ACTION_RELOAD ? ERRCODE_GATE_RELOAD : ERRCODE_GATE_REJECT;
}

/*
 * Counts a verdict that is not a commit, and raises it as QG001, QG002 or QG003.  "applied": its
 * effects ran.
 */
void
gck_refuse_row(Relation table, GckAdmission *admission, bool applied)
{
	const GckReceipt *receipt = gck_admission_receipt(admission);
	const char *detail;

	gck_row_count_refusal(admission, applied);
	detail = gck_problem_text(receipt, gck_admission_record(admission));
	ereport(ERROR, errcode(sqlstate_of(receipt->action)),
			errmsg("new row for table \"%s\" fails rule \"%s\" of operation \"%s\"",
				   RelationGetRelationName(table), receipt->rule, receipt->operation),
			errdetail_internal("%s", detail),
			errdetail_log("The %s gate gave code \"%s\".", gck_gate_names[receipt->gate],
						  receipt->code),
			errhidestmt(true), errhidecontext(true),
			receipt->action == GCK_ACTION_HOLD
				? errhint("No hold was queued.  To ask for a review, submit it with gate_admit.")
				: 0,
			errtable(table));
}
