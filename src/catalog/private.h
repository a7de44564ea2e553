/*
 * private.h
 *		Reaching the extension's own tables, which only its owner may read or write.
 */
#ifndef GCK_CATALOG_PRIVATE_H
#define GCK_CATALOG_PRIVATE_H

#include "access/tupdesc.h"
#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"

#include "exec/run_as.h"

#define GCK_PRIVATE_SCHEMA "gatecheck"

extern const GckEnvironment *gck_private_environment(void);
extern Oid gck_private_relid(const char *name);

/* A private relation's remembered OID.  Declare one as a static variable, with its name. */
typedef struct GckPrivateRelation
{
	const char *name;
	Oid relid;
	uint64 generation;
} GckPrivateRelation;

extern Oid gck_private_relation(GckPrivateRelation *relation);

/* A query's parameter, or a column of its result. */
typedef struct GckValue
{
	Oid type;
	Datum datum;
	bool isnull;
} GckValue;

/* These make parameters, and read columns. */
static inline GckValue
gck_value(Oid type, Datum datum)
{
	return (GckValue){type, datum, false};
}

/* For types passed by reference.  NULL gives a null. */
static inline GckValue
gck_pointer_value(Oid type, const void *pointer)
{
	return (GckValue){type, PointerGetDatum(pointer), pointer == NULL};
}

extern GckValue gck_text_value(const char *string);
extern GckValue gck_bytes_value(const void *bytes, int length);

static inline void *
gck_value_pointer(GckValue value)
{
	return value.isnull ? NULL : PG_DETOAST_DATUM(value.datum);
}

static inline char *
gck_value_text(GckValue value)
{
	return value.isnull ? NULL : TextDatumGetCString(value.datum);
}

#define GCK_VALUES(...)                                                                            \
	(int) (sizeof((GckValue[]){__VA_ARGS__}) / sizeof(GckValue)), ((GckValue[]){__VA_ARGS__})

extern GckValue *gck_private_copy_row(TupleDesc columns, const Datum *values, const bool *nulls);

/*
 * Run SQL as the extension's owner, planning it each time, and return a list of rows, each an
 * array of GckValue, in the current context.  The first only reads, under the latest snapshot;
 * the second runs under the transaction's.
 */
extern List *gck_private_select(const char *sql, int count, const GckValue *parameters);
extern List *gck_private_execute(const char *sql, int count, const GckValue *parameters);

#endif
