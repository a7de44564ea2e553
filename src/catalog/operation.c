/*
 * operation.c
 *		Each backend's copy of the operations, their versions and their grants.
 *
 * A trigger on each of the three tables invalidates the table of operations, which makes every
 * entry here stale.  So does a change to an anchor.  Entries are cheap to read again; compiled
 * contracts are cached apart.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "base/arguments.h"
#include "base/compat.h"
#include "base/relcache.h"
#include "catalog/anchor.h"
#include "catalog/operation.h"
#include "catalog/private.h"

const char *const gck_state_names[] = {"observe", "enforce", "retired"};
const char *const gck_keep_names[] = {"failures", "all", "none"};
const char *const gck_privilege_names[] = {"admit", "review", "audit"};

typedef struct Entry
{
	char name[GCK_MAX_OPERATION + 1];
	GckOperation *operation;
} Entry;

static HTAB *entries = NULL;
static Oid watched_table = InvalidOid;
static List *watched_anchors = NIL; /* their hash values in the system cache */
static uint64 generation = 0;

PG_FUNCTION_INFO_V1(gatecheck_catalog_changed);

/* The row trigger that tells every backend of a change to the catalog's tables. */
Datum
gatecheck_catalog_changed(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	CacheInvalidateRelcacheByRelid(gck_private_relid("operation"));
	return PointerGetDatum(NULL);
}

/* Makes every entry stale when a change to the catalog is announced, or all caches are reset. */
static void
note_change(Datum arg, Oid relid)
{
	static TimestampTz reset_in = 0;

	if (relid == InvalidOid)
	{
		/* debug_discard_caches resets at every chance, so heed it only once in a statement. */
		if (debug_discard_caches > 0 && reset_in == GetCurrentStatementStartTimestamp())
			return;
		reset_in = GetCurrentStatementStartTimestamp();
	}
	if (relid == InvalidOid || relid == watched_table)
		generation++;
}

/* Makes every entry stale when an anchor changes, as it does in REASSIGN OWNED. */
static void
note_function_change(Datum arg, int cache, uint32 hash)
{
	/* note_change() hears of a reset, for which "hash" is 0. */
	if (list_member_int(watched_anchors, (int) hash))
		generation++;
}

/* Returns an operation's owner, given its row if it has one, and watches for a change of it. */
static Oid
read_owner(const char *name, const List *rows)
{
	uint32 hash = gck_anchor_hash(name);
	MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);

	watched_anchors = list_append_unique_int(watched_anchors, (int) hash);
	MemoryContextSwitchTo(caller);
	return gck_anchor_owner(name, rows ? DatumGetObjectId(((GckValue *) linitial(rows))->datum)
									   : InvalidOid);
}

/* Builds a version from its row. */
static GckVersion *
make_version(const GckValue *row)
{
	GckVersion *version = palloc(sizeof(GckVersion));

	Assert(VARSIZE(DatumGetPointer(row[2].datum)) == VARHDRSZ + sizeof(GckDigest));
	version->name = gck_value_text(row[0]);
	version->id = *DatumGetUUIDP(row[1].datum);
	memcpy(&version->hash, VARDATA(DatumGetPointer(row[2].datum)), sizeof(GckDigest));
	version->state =
		gck_choose("state", gck_value_text(row[3]), gck_state_names, lengthof(gck_state_names));
	version->version_field = gck_value_text(row[4]);
	version->require_key = DatumGetBool(row[5].datum);
	version->max_attempts = DatumGetInt32(row[6].datum);
	version->keep =
		gck_choose("keep", gck_value_text(row[7]), gck_keep_names, lengthof(gck_keep_names));
	version->hold_for = *DatumGetIntervalP(row[8].datum);
	version->was_enforced = DatumGetBool(row[9].datum);
	version->description = gck_value_text(row[10]);
	version->repeatable = DatumGetBool(row[11].datum);
	version->settings = DatumGetJsonbPCopy(row[12].datum);
	return version;
}

/* Builds a grant from its row. */
static GckGrant *
make_grant(const GckValue *row)
{
	GckGrant *grant = palloc0(sizeof(GckGrant));

	Assert(row[3].isnull == row[4].isnull);
	grant->role = DatumGetObjectId(row[0].datum);
	grant->privilege = gck_choose("privilege", gck_value_text(row[1]), gck_privilege_names,
								  lengthof(gck_privilege_names));
	grant->pinned = row[2].isnull ? NULL : DatumGetJsonbPCopy(row[2].datum);
	grant->context_sql = gck_value_text(row[3]);
	grant->settings = row[4].isnull ? NULL : DatumGetJsonbPCopy(row[4].datum);
	return grant;
}

/* Reads an operation into a child of the current context; NULL if it was never defined. */
static GckOperation *
read_operation(const char *name)
{
	GckValue key = gck_text_value(name);
	List *owners =
		gck_private_select("SELECT owner FROM gatecheck.operation WHERE operation = $1", 1, &key);
	List *versions = gck_private_select(
		"SELECT version, id, hash, state, version_field, require_key, max_attempts, keep, hold_for, "
		"enforced_order IS NOT NULL, description, repeatable, settings FROM gatecheck.version "
		"WHERE operation = $1 ORDER BY enforced_order DESC NULLS LAST, defined_at DESC",
		1, &key);
	List *grants;
	Oid owner;
	GckOperation *operation;
	MemoryContext caller;
	ListCell *cell;

	if (owners == NIL && versions == NIL)
		return NULL;
	grants = gck_private_select("SELECT role, privilege, context, context_sql, settings "
								"FROM gatecheck.privilege WHERE operation = $1",
								1, &key);

	owner = read_owner(name, owners);

	operation = gck_refcount_create(sizeof(GckOperation), name);
	caller = MemoryContextSwitchTo(operation->ref.memory);
	operation->name = pstrdup(name);
	operation->owner = owner;
	foreach(cell, versions)
		operation->versions = lappend(operation->versions, make_version(lfirst(cell)));
	foreach(cell, grants)
		operation->grants = lappend(operation->grants, make_grant(lfirst(cell)));
	MemoryContextSwitchTo(caller);
	return operation;
}

/* Reads an operation into the cache, again and again until its three tables agree. */
static Entry *
refresh(const char *name)
{
	GckOperation *operation;
	uint64 read_at;
	Entry *entry;
	bool found;

	Assert(strlen(name) <= GCK_MAX_OPERATION);
	do
	{
		gck_private_environment();
		watched_table = gck_private_relid("operation");
		read_at = generation;
		operation = read_operation(name);
		AcceptInvalidationMessages();
	} while (read_at != generation);
	if (operation == NULL)
		return NULL;

	entry = hash_search(entries, name, HASH_ENTER, &found);
	if (found)
		gck_refcount_release(&entry->operation->ref);
	gck_refcount_keep(&operation->ref);
	entry->operation = operation;
	operation->generation = read_at;
	return entry;
}

/*
 * Returns an operation as of now, whatever the transaction's snapshot; NULL if it was never
 * defined.
 */
const GckOperation *
gck_operation_find(const char *name)
{
	Entry *entry;

	if (unlikely(entries == NULL))
	{
		HASHCTL control = {.keysize = GCK_MAX_OPERATION + 1, .entrysize = sizeof(Entry)};

		entries = hash_create("gatecheck operations", 16, &control, HASH_ELEM | HASH_STRINGS);
		gck_relcache_watch(note_change);
		CacheRegisterSyscacheCallback(PROCNAMEARGSNSP, note_function_change, 0);
	}
	if (strlen(name) > GCK_MAX_OPERATION)
		return NULL;

	AcceptInvalidationMessages();
	entry = hash_search(entries, name, HASH_FIND, NULL);
	if (unlikely(entry == NULL) || unlikely(entry->operation->generation != generation))
		entry = refresh(name);
	if (entry == NULL)
		return NULL;
	gck_refcount_borrow(&entry->operation->ref);
	return entry->operation;
}

/* Returns an operation as of now.  Raises unless it has a version. */
const GckOperation *
gck_operation_get(const char *name)
{
	const GckOperation *operation = gck_operation_find(name);

	if (operation == NULL || operation->versions == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("operation \"%s\" does not exist", name),
				errhint("Check its name, which is case-sensitive, or define it with gate_define."));
	return operation;
}

/* Returns the operation itself if nothing has changed since it was read, and else a fresh copy. */
const GckOperation *
gck_operation_refresh(const GckOperation *operation)
{
	AcceptInvalidationMessages();
	return operation->generation == generation ? operation : gck_operation_get(operation->name);
}

/* Returns the version of this name; NULL if there is none. */
const GckVersion *
gck_version_find(const GckOperation *operation, const char *name)
{
	ListCell *cell;

	foreach(cell, operation->versions)
	{
		const GckVersion *version = lfirst(cell);

		if (strcmp(version->name, name) == 0)
			return version;
	}
	return NULL;
}

/*
 * Returns the version of this name, or raises.  For NULL, the one that was enforced last, if any
 * was.
 */
const GckVersion *
gck_version_get(const GckOperation *operation, const char *name)
{
	const GckVersion *version;
	ListCell *cell;

	Assert(name != NULL || operation->versions != NIL);
	if (name == NULL)
	{
		foreach(cell, operation->versions)
		{
			version = lfirst(cell);
			if (version->state == GCK_STATE_ENFORCE)
				return version;
		}
		return linitial(operation->versions);
	}
	version = gck_version_find(operation, name);
	if (version == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("version \"%s\" of operation \"%s\" does not exist", name, operation->name),
				errhint("The view gate_contracts lists its versions."));
	return version;
}
