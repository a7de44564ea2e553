/*
 * table.h
 *		Statements on the ledger's tables that are planned once.
 */
#ifndef GCK_LEDGER_TABLE_H
#define GCK_LEDGER_TABLE_H

#include "catalog/private.h"

/* Declare one as a static variable, with its name. */
typedef struct GckTable
{
	const char *name;
	struct GckPrepared *insert;
} GckTable;

/* Declare one as a static variable, with its text. */
typedef struct GckTableStatement
{
	const char *sql;
	struct GckPrepared *prepared;
} GckTableStatement;

/* Takes a value for every column, in order, and raises as INSERT would. */
extern void gck_table_insert(GckTable *table, int count, const GckValue *values);

/*
 * Like gck_private_execute(), for a statement that finds one row by its key.  Returns the row that
 * it selects or returns, or NULL if there is none.
 */
extern GckValue *gck_table_run(GckTableStatement *statement, int count, const GckValue *values);

#endif
