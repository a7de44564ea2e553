/*
 * scope.c
 *		The rows that a key may lock for update.
 *
 * The first attempt that finds its rows sets the scope; later ones must stay within it.  A scope
 * is stored as sorted digests of each row's table name and key, so it holds no OID and no value.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "admit/key.h"
#include "admit/lock_set.h"
#include "admit/row.h"
#include "admit/verdict.h"

#define ROW_DIGEST_LENGTH 16

static void
digest_row(const GckAdmission *admission, const GckLockItem *item, char *out)
{
	const GckLock *lock = &item->step->lock;
	StringInfoData name;
	GckDigest digest;

	initStringInfo(&name);
	appendStringInfoString(&name, get_namespace_name(get_rel_namespace(lock->root)));
	appendStringInfoChar(&name, '\0');
	appendStringInfoString(&name, get_rel_name(lock->root));
	for (int i = 0; i < lock->nkeys; i++)
	{
		Oid output;
		bool varlena;

		gck_step_prepare_output(admission, lock->keys[i].type);
		getTypeOutputInfo(lock->keys[i].type, &output, &varlena);
		appendStringInfoChar(&name, '\0');
		appendStringInfoString(&name, OidOutputFunctionCall(output, item->key[i]));
	}
	gck_digest(name.data, name.len, &digest);
	memcpy(out, digest.bytes, ROW_DIGEST_LENGTH);
}

static int
compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, ROW_DIGEST_LENGTH);
}

/* The digests of the rows that were found for update. */
static bytea *
digest_rows(const GckAdmission *admission)
{
	bytea *scope =
		palloc(VARHDRSZ + (size_t) ROW_DIGEST_LENGTH * list_length(admission->locks.items));
	size_t count = 0;
	GckRunAs run_as;
	ListCell *cell;

	gck_run_as_enter(&run_as, admission->contract->environment);
	foreach(cell, admission->locks.items)
	{
		if (gck_item_is_updated_row(lfirst(cell)))
			digest_row(admission, lfirst(cell), VARDATA(scope) + ROW_DIGEST_LENGTH * count++);
	}
	gck_run_as_leave(&run_as);
	qsort(VARDATA(scope), count, ROW_DIGEST_LENGTH, compare_digests);
	SET_VARSIZE(scope, VARHDRSZ + ROW_DIGEST_LENGTH * count);
	return scope;
}

/* The scope that the admission would give its key; NULL unless it has found all of its rows. */
bytea *
gck_scope_of(const GckAdmission *admission)
{
	return admission->locks.located ? digest_rows(admission) : NULL;
}

static size_t
count_rows(const bytea *scope)
{
	return (VARSIZE(scope) - VARHDRSZ) / ROW_DIGEST_LENGTH;
}

static size_t
count_rows_within(const bytea *rows, const bytea *scope)
{
	size_t found = 0;

	for (size_t i = 0; i < count_rows(rows); i++)
		found += bsearch(VARDATA(rows) + ROW_DIGEST_LENGTH * i, VARDATA(scope), count_rows(scope),
						 ROW_DIGEST_LENGTH, compare_digests) != NULL;
	return found;
}

bool
gck_scope_overlaps(const bytea *a, const bytea *b)
{
	return count_rows_within(a, b) > 0;
}

/* Fails the idempotency gate if the rows that were found are not all in the key's scope. */
void
gck_scope_check(GckAdmission *admission)
{
	const bytea *allowed = admission->record.scope;
	const bytea *wanted;

	if (allowed == NULL)
		return;
	wanted = digest_rows(admission);
	if (count_rows_within(wanted, allowed) < count_rows(wanted))
		gck_verdict_refuse_key(admission, "scope_changed",
							   "The proposal names a row that the key's earlier attempt did not.");
}
