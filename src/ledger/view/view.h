/*
 * view.h
 *		The foreign data wrapper behind the views: it returns only the rows that a role may see.
 *
 * A view that filters a table cannot be both safe and quick.  As a security barrier it hides ORDER
 * BY and LIMIT from the indexes, and EXPLAIN ANALYZE still counts the rows that its filter removed.
 * So each view selects from a foreign table, whose scan runs a query of its own as the extension's
 * owner.  The user's plan meets no other rows, has no statistics of them, and cannot write or lock.
 *
 * A foreign table says what it shows in its options, which only the install script sets:
 *
 * query           A SELECT with the table's columns, and "operation" if that is not one of them.
 * privileges      A role sees an operation's rows if it holds one of these.  tenant
 * The query's column with the tenant as stored.  Without it, any tenant's grant will do. indexed
 * The columns by which rows can be looked up. clock               The column with the time that
 * "id" begins with.  It is searched and sorted by "id".
 */
#ifndef GCK_LEDGER_VIEW_H
#define GCK_LEDGER_VIEW_H

#include "foreign/fdwapi.h"
#include "lib/stringinfo.h"

/* What the planner leaves in a ForeignScan's fdw_private. */
enum
{
	GCK_VIEW_SELECT,	 /* String: SELECT ... FROM (query) AS v */
	GCK_VIEW_CONDITIONS, /* List of String: the n-th compares a column with $n, the n-th fdw_expr */
	GCK_VIEW_PROBING,	 /* IntList: is the n-th condition a range of text? */
	GCK_VIEW_ORDER,		 /* String: an ORDER BY clause, or empty */
	GCK_VIEW_BY_INDEX,	 /* Boolean: the conditions or the order call for an index */
	GCK_VIEW_FIRST_ROWS	 /* Boolean: the user's query may stop early */
};

/* plan.c */
extern const char *gck_view_option(Oid view, const char *name);
extern bool gck_view_option_lists(Oid view, const char *name, const char *word);

/* scan.c */
extern void gck_view_begin(ForeignScanState *node, int flags);
extern TupleTableSlot *gck_view_next(ForeignScanState *node);
extern void gck_view_stop(ForeignScanState *node);

/* visible.c */
extern bool gck_view_restrict(Oid view, StringInfo sql, List **parameters);

#endif
