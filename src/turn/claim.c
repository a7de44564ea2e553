/*
 * claim.c
 *		Turns, as locks in the server's lock table.
 *
 * They are advisory locks, so they bind admissions only.  In pg_locks, "classid" is the table.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/proc.h"

#include "base/compat.h"
#include "turn/claim.h"

/* The last field of the locks' tags, which pg_advisory_lock() cannot produce. */
#define TAG_VALUE 0x4743
#define TAG_WHOLE 0x4744

/* How many values a transaction takes one by one, as a multiple of what one batch may. */
#define TRANSACTION_ALLOWANCE 4

static const LOCKMODE lock_modes[] = {
	[GCK_CLAIM_READ] = ShareLock,
	[GCK_CLAIM_WRITE] = RowExclusiveLock,
	[GCK_CLAIM_BOTH] = ShareRowExclusiveLock,
};

/* The turns on values that the last transaction to take any has taken. */
static LocalTransactionId counted_in = InvalidLocalTransactionId;
static int values_taken = 0;

/* Appends a claim, whether or not it is there already. */
void
gck_claims_add(GckClaims *claims, GckClaim claim)
{
	if (claims->count == claims->room)
	{
		claims->room = Max(8, claims->room * 2);
		claims->items = claims->items ? repalloc(claims->items, sizeof(GckClaim) * claims->room)
									  : palloc(sizeof(GckClaim) * claims->room);
	}
	claims->items[claims->count++] = claim;
}

/* Appends those of another list. */
void
gck_claims_add_all(GckClaims *claims, const GckClaims *more)
{
	for (int i = 0; i < more->count; i++)
		gck_claims_add(claims, more->items[i]);
}

/* Removes the claims on values. */
void
gck_claims_drop_values(GckClaims *claims)
{
	int kept = 0;

	for (int i = 0; i < claims->count; i++)
	{
		if (!claims->items[i].on_value)
			claims->items[kept++] = claims->items[i];
	}
	claims->count = kept;
}

/* The one order in which every admission takes its turns. */
static int
compare_claims(const void *left, const void *right)
{
	const GckClaim *a = left;
	const GckClaim *b = right;

	if (a->table != b->table)
		return a->table < b->table ? -1 : 1;
	if (a->on_value != b->on_value)
		return a->on_value ? 1 : -1;
	return a->hash < b->hash ? -1 : a->hash > b->hash;
}

/*
 * Sorts the claims, and merges those on one turn, since strengthening a lock later could deadlock.
 * Returns how many are on values.
 */
int
gck_claims_order(GckClaims *claims)
{
	int kept = 0;
	int values = 0;

	if (claims->count > 1)
		qsort(claims->items, claims->count, sizeof(GckClaim), compare_claims);
	for (int i = 0; i < claims->count; i++)
	{
		if (kept > 0 && compare_claims(&claims->items[kept - 1], &claims->items[i]) == 0)
			claims->items[kept - 1].mode |= claims->items[i].mode;
		else
		{
			values += claims->items[i].on_value;
			claims->items[kept++] = claims->items[i];
		}
	}
	claims->count = kept;
	return values;
}

/* The lock that a claim stands for. */
static LOCKTAG
tag_of(const GckClaim *claim)
{
	LOCKTAG tag;

	Assert(claim->mode >= GCK_CLAIM_READ && claim->mode <= GCK_CLAIM_BOTH);
	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, claim->table,
						 (uint32) (claim->hash ^ claim->hash >> 32),
						 claim->on_value ? TAG_VALUE : TAG_WHOLE);
	return tag;
}

/* Has this transaction got the turn already? */
bool
gck_claim_is_held(const GckClaim *claim)
{
	LOCKTAG tag = tag_of(claim);

	return gck_lock_is_held(&tag, lock_modes[GCK_CLAIM_BOTH]) ||
		   gck_lock_is_held(&tag, lock_modes[claim->mode]);
}

/* The count of this transaction's turns on values.  It includes those that were given up again. */
static int *
transaction_count(void)
{
	if (counted_in != gck_local_transaction())
	{
		counted_in = gck_local_transaction();
		values_taken = 0;
	}
	return &values_taken;
}

/* Takes a turn for the current resource owner.  Returns false if it would have had to wait. */
bool
gck_claim_take(const GckClaim *claim, bool wait)
{
	LOCKTAG tag = tag_of(claim);
	LockAcquireResult result = LockAcquire(&tag, lock_modes[claim->mode], false, !wait);

	if (result == LOCKACQUIRE_OK && claim->on_value)
		++*transaction_count();
	return result != LOCKACQUIRE_NOT_AVAIL;
}

/*
 * May one batch take turns on so many values?  The lock table has room for about
 * max_locks_per_transaction for each connection.  A transaction of many admissions gets more, since
 * waiting for a table while it holds values can deadlock.
 */
bool
gck_claims_fit(int values)
{
	return values <= max_locks_per_xact &&
		   *transaction_count() / TRANSACTION_ALLOWANCE < max_locks_per_xact;
}
