/*
 * operation.h
 *		Each backend's copy of the operations, their versions and their grants.
 *
 * What these functions return stays valid until the current memory context is reset.
 */
#ifndef GCK_CATALOG_OPERATION_H
#define GCK_CATALOG_OPERATION_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "base/refcount.h"
#include "base/uuid.h"
#include "json/canonical.h"

/* The most bytes in the name of an operation, and in any other name. */
#define GCK_MAX_OPERATION 127
#define GCK_MAX_NAME 63

typedef enum GckState
{
	GCK_STATE_OBSERVE,
	GCK_STATE_ENFORCE,
	GCK_STATE_RETIRED
} GckState;

typedef enum GckKeep
{
	GCK_KEEP_FAILURES,
	GCK_KEEP_ALL,
	GCK_KEEP_NONE
} GckKeep;

typedef enum GckPrivilege
{
	GCK_PRIVILEGE_ADMIT,
	GCK_PRIVILEGE_REVIEW,
	GCK_PRIVILEGE_AUDIT
} GckPrivilege;

extern const char *const gck_state_names[3];
extern const char *const gck_keep_names[3];
extern const char *const gck_privilege_names[3];

typedef struct GckVersion
{
	const char *name;
	pg_uuid_t id;
	GckDigest hash;
	GckState state;
	bool was_enforced; /* now or at any time before */
	const char *version_field;
	bool require_key;
	int max_attempts;
	GckKeep keep;
	Interval hold_for;
	const char *description; /* the tool's, for a schema that has none; or NULL */
	const Jsonb *settings;	 /* the search path, time zone and so on that it was defined under */
	bool repeatable;		 /* its effect is safe to run again on the same target */
} GckVersion;

typedef struct GckGrant
{
	Oid role;
	GckPrivilege privilege;
	Jsonb *pinned; /* context fields, or NULL */

	/* An expression that gives more of them, or NULL; see grant.c. */
	const char *context_sql;
	Jsonb *settings;
	MemoryContextCallback *plan; /* frees the plan, which is its argument */
} GckGrant;

typedef struct GckOperation
{
	GckRefcount ref;
	const char *name;
	Oid owner;		/* invalid after DROP OWNED */
	List *versions; /* the one enforced last comes first; empty after gate_drop */
	List *grants;
	uint64 generation;
} GckOperation;

extern const GckOperation *gck_operation_find(const char *name);

extern const GckOperation *gck_operation_get(const char *name);

extern const GckOperation *gck_operation_refresh(const GckOperation *operation);

extern const GckVersion *gck_version_find(const GckOperation *operation, const char *name);

extern const GckVersion *gck_version_get(const GckOperation *operation, const char *name);

#endif
