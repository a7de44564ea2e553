/*
 * registry.c
 *		The patterns that admissions have used since the server started.
 *
 * An admission takes a turn only for the patterns that it finds here.  So before one relies on a
 * new pattern, it announces it, and then waits for the transactions that looked too early to see
 * it.  That settles the pattern.  Two things tell who they are: each backend publishes the
 * generation that its transaction first looked at, and a transaction locks a table before it looks
 * it up.
 *
 * The registry is in shared memory, and not in a table, because it must take effect at once,
 * whatever becomes of the transaction that adds to it.  It needs no saving: after a restart, the
 * only admissions under way are prepared transactions, which are always waited for.  Nothing is
 * removed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/proc.h"

#include "base/compat.h"
#include "base/shared_table.h"
#include "turn/registry.h"

/* Names a table's patterns, or a contract's, or without a database a backend's mark. */
typedef struct Key
{
	Oid database;
	Oid table;
	uint64 other;
} Key;

typedef struct Entry
{
	Key key;
	int count;
	dsa_pointer patterns; /* an array of GckAnnounced */

	/* A backend's local transaction id, above the low half of the generation that it looked at. */
	pg_atomic_uint64 mark;
} Entry;

static GckSharedTable registry = {"gatecheck turns", sizeof(Key), sizeof(Entry)};
static pg_atomic_uint64 *own_mark = NULL;

/* Returns the entry, which is made if need be, locked exclusively. */
static Entry *
lock_entry(Key key)
{
	bool found;
	Entry *entry = dshash_find_or_insert(gck_shared_table_attach(&registry, false), &key, &found);

	if (!found)
	{
		entry->count = 0;
		entry->patterns = InvalidDsaPointer;
		pg_atomic_init_u64(&entry->mark, 0);
	}
	return entry;
}

/* The pattern's place in a locked entry, where it is added unless it is there. */
static GckAnnounced *
find_or_add(Entry *entry, const GckPattern *pattern, int step)
{
	GckAnnounced *before = dsa_get_address(registry.area, entry->patterns);
	GckAnnounced *after;
	dsa_pointer grown;

	for (int i = 0; i < entry->count; i++)
	{
		if (before[i].step == step && memcmp(&before[i].pattern, pattern, sizeof(GckPattern)) == 0)
			return &before[i];
	}
	grown = dsa_allocate(registry.area, sizeof(GckAnnounced) * (entry->count + 1));
	after = dsa_get_address(registry.area, grown);
	if (entry->count > 0)
	{
		memcpy(after, before, sizeof(GckAnnounced) * entry->count);
		dsa_free(registry.area, entry->patterns);
	}
	entry->patterns = grown;

	/* Whoever sees the new generation waits for this entry's lock, and then sees the pattern. */
	after[entry->count] = (GckAnnounced){
		*pattern, pg_atomic_add_fetch_u64(&registry.anchor->counter, 1), .step = step};
	return &after[entry->count++];
}

/* Adds a pattern to an entry, and returns a copy of what is there now. */
static GckAnnounced
add(Key key, const GckPattern *pattern, int step, bool settled)
{
	Entry *entry = lock_entry(key);
	GckAnnounced *stored = find_or_add(entry, pattern, step);
	GckAnnounced copy;

	stored->settled |= settled;
	copy = *stored;
	dshash_release_lock(registry.hash, entry);
	return copy;
}

/* Copies of an entry's patterns, in the order in which they were added. */
static List *
copy_patterns(Key key)
{
	Entry *entry = dshash_find(gck_shared_table_attach(&registry, false), &key, false);
	GckAnnounced *copy;
	List *patterns = NIL;

	if (entry == NULL)
		return NIL;
	copy = palloc(sizeof(GckAnnounced) * entry->count);
	for (int i = 0; i < entry->count; i++)
	{
		copy[i] = ((GckAnnounced *) dsa_get_address(registry.area, entry->patterns))[i];
		patterns = lappend(patterns, &copy[i]);
	}
	dshash_release_lock(registry.hash, entry);
	return patterns;
}

/* It is never 0. */
uint64
gck_registry_generation(void)
{
	if (unlikely(registry.hash == NULL))
		gck_shared_table_attach(&registry, false);
	return pg_atomic_read_u64(&registry.anchor->counter) + 1;
}

/* Read the generation first, and the list is at least as new as that. */
List *
gck_registry_patterns(Oid table)
{
	return copy_patterns((Key){MyDatabaseId, table});
}

/* From now on, admissions take turns with this pattern. */
void
gck_registry_announce(const GckPattern *pattern)
{
	add((Key){MyDatabaseId, pattern->table}, pattern, 0, false);
}

/* Notes that a step's function or trigger has used a table. */
void
gck_registry_learn(uint64 contract, int step, const GckPattern *pattern)
{
	add((Key){MyDatabaseId, InvalidOid, contract}, pattern, step, false);
}

/* All that has been noted so, oldest first. */
List *
gck_registry_learnt(uint64 contract)
{
	return copy_patterns((Key){MyDatabaseId, InvalidOid, contract});
}

/* A backend's mark.  Entries do not move, so it can be used without a lock. */
static pg_atomic_uint64 *
mark_of(int backend)
{
	Entry *entry = lock_entry((Key){InvalidOid, InvalidOid, (uint64) backend});

	dshash_release_lock(registry.hash, entry);
	return &entry->mark;
}

/* This backend's transaction. */
static VirtualTransactionId
own_transaction(void)
{
	VirtualTransactionId own;

	GET_VXID_FROM_PGPROC(own, *MyProc);
	return own;
}

/*
 * Call it before reading patterns in order to act on them.  Returns what gck_registry_withdraw()
 * needs.  Only a transaction's first call counts.
 */
uint64
gck_registry_enter(void)
{
	VirtualTransactionId own = own_transaction();
	uint64 before;

	if (unlikely(own_mark == NULL))
		own_mark = mark_of(own.procNumber);
	before = pg_atomic_read_u64(own_mark);

	/* A full barrier: an announcer sees the mark, or else we go on to see its pattern. */
	if (before >> 32 != own.localTransactionId)
		pg_atomic_exchange_u64(own_mark,
							   (uint64) own.localTransactionId << 32 |
								   (uint32) pg_atomic_read_u64(&registry.anchor->counter));
	return before;
}

/* Undoes gck_registry_enter(), once all that was done since has been rolled back. */
void
gck_registry_withdraw(uint64 before)
{
	Assert(own_mark != NULL);
	pg_atomic_write_u64(own_mark, before);
}

/* May this transaction have looked at the registry before it had that generation? */
static bool
looked_before(VirtualTransactionId transaction, uint64 generation)
{
	uint64 mark = pg_atomic_read_u64(mark_of(transaction.procNumber));
	int32 later = (int32) ((uint32) (mark >> 32) - transaction.localTransactionId);

	/* If its backend has moved on, it has either ended or been prepared. */
	return mark != 0 &&
		   (later > 0 || (later == 0 && (int32) ((uint32) mark - (uint32) generation) < 0));
}

/* Would an older pattern have taken a turn with this one? */
static bool
is_opposed(const GckAnnounced *announced)
{
	List *others = gck_registry_patterns(announced->pattern.table);
	ListCell *cell;

	foreach(cell, others)
	{
		const GckAnnounced *other = lfirst(cell);
		GckColumns common;

		if (other->generation < announced->generation &&
			gck_pattern_turn(&other->pattern, &announced->pattern, &common) > GCK_TURN_ROW)
			return true;
	}
	return false;
}

/*
 * Announces a pattern, and makes sure that no other transaction is left that should have taken
 * turns with it.  Returns false if one is and "wait" is false.  Otherwise, *for_good says whether
 * that holds for every transaction: it does not if ours is itself one that looked too early.
 */
bool
gck_registry_settle(const GckPattern *pattern, bool wait, bool *for_good)
{
	Key key = {MyDatabaseId, pattern->table};
	GckAnnounced announced = add(key, pattern, 0, false);
	VirtualTransactionId *users;
	bool opposed;
	LOCKTAG tag;
	int count;

	*for_good = true;
	if (announced.settled)
		return true;
	opposed = is_opposed(&announced);
	SET_LOCKTAG_RELATION(tag, MyDatabaseId, pattern->table);
	users = GetLockConflicts(&tag, AccessExclusiveLock, &count);
	for (int i = 0; i < count; i++)
	{
		if ((VirtualTransactionIdIsRecoveredPreparedXact(users[i]) ||
			 (opposed && looked_before(users[i], announced.generation))) &&
			!VirtualXactLock(users[i], wait))
			return false;
	}
	*for_good = !opposed || !looked_before(own_transaction(), announced.generation);
	add(key, pattern, 0, *for_good);
	return true;
}
