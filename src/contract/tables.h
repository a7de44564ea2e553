/*
 * tables.h
 *		Which tables a step, a guard or an attachment may use.
 */
#ifndef GCK_CONTRACT_TABLES_H
#define GCK_CONTRACT_TABLES_H

#include "nodes/parsenodes.h"

typedef enum GckTableUse
{
	GCK_TABLE_CONSULT, /* an effect or an attachment's expression reads it */
	GCK_TABLE_JUDGE,   /* a lock or a read does, so a verdict rests on it */
	GCK_TABLE_WRITE
} GckTableUse;

extern bool gck_tables_is_distributed(Oid relid);
extern void gck_tables_require_local(Oid relid);
extern void gck_tables_check(Oid relid, GckTableUse use);
extern void gck_tables_check_query(Query *query, GckTableUse reading);

#endif
