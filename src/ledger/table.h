/*
 * table.h
 *		Reaching the ledger's tables: columns by name, and statements that are planned once.
 */
#ifndef GCK_LEDGER_TABLE_H
#define GCK_LEDGER_TABLE_H

#include "access/htup.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#include "catalog/private.h"

#define GCK_TABLE_MAX_COLUMNS 48

/*
 * A table, and the columns that the C code uses, in an order of its own.  The table may have them
 * in any order, and have others too.  Declare one as a static variable, with GCK_TABLE().
 */
typedef struct GckTable
{
	GckPrivateRelation relation;
	const char *const *columns;
	int count;

	AttrNumber numbers[GCK_TABLE_MAX_COLUMNS]; /* of the columns; gck_table_open() sets them */
	uint64 numbered_at;
	Oid numbered_for;
	struct GckPrepared *insert;
} GckTable;

#define GCK_TABLE(name, columns)                                                                   \
	{                                                                                              \
		{name}, columns, lengthof(columns)                                                         \
	}

/* Declare one as a static variable, with its text. */
typedef struct GckTableStatement
{
	const char *sql;
	struct GckPrepared *prepared;
} GckTableStatement;

extern Oid gck_table_relid(GckPrivateRelation *relation);
extern Relation gck_table_open(GckTable *table, LOCKMODE lock);
extern GckValue *gck_table_read(const GckTable *table, Relation relation, HeapTuple tuple);
extern void gck_table_insert(GckTable *table, const GckValue *row);
extern GckValue *gck_table_run(GckTableStatement *statement, int count, const GckValue *values);

#endif
