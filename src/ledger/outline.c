/*
 * outline.c
 *		What a backend remembers of a long task: which of its calls have which digests.
 *
 * Two calls of an operation bear on each other only if they share a digest: of what they proposed,
 * or of part of their target.  An outline leads from a digest to the first and the latest commit
 * that have it, and tells whether a refusal has it.  It only says which records to read, and is no
 * record itself.
 *
 * Nothing invalidates an outline.  Calls are numbered in turn, so a number can get another record
 * only after every later call has gone.  It is enough to see that the call after the last one
 * covered, the witness, is still there.  Its id alone does not show that: a response that is undone
 * is stored again under the same ids, with other verdicts.
 *
 * Two kinds of call can change while later ones stay, so they are left out.  A hold can get a
 * second record.  A missing call comes back if the transaction that removed it is rolled back.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "ledger/outline.h"

/* A task with fewer calls is as quickly read whole. */
#define MIN_CALLS 4

/* Past this many bytes in all, the outlines that were used longest ago are forgotten. */
#define MAX_SIZE ((Size) 4 * 1024 * 1024)

#define NO_CALL (-1)

/* One of the operations that the task has called. */
typedef struct Operation
{
	const char *name;
	int number;
	int versions; /* how many have drawn its targets: 0, 1, or 2 for more */
	GckDigest contract_hash;
} Operation;

/* A call's digests, in order.  A target may have any number. */
enum
{
	FINGERPRINT,
	CONTENT,
	FIRST_TARGET
};

/* A digest, or the start of a longer one.  It has no padding. */
typedef struct Mark
{
	uint32 operation;
	uint32 kind;
	uint32 digest[GCK_NAME_DIGEST_LENGTH / sizeof(uint32)];
} Mark;

typedef struct MarkEntry
{
	Mark mark;
	int first; /* of the commits that have it, or NO_CALL */
	int latest;
	bool refused;
	char status;
} MarkEntry;

#define SH_PREFIX marks
#define SH_ELEMENT_TYPE MarkEntry
#define SH_KEY_TYPE Mark
#define SH_KEY mark
#define SH_HASH_KEY(table, key) ((key).digest[0] ^ murmurhash32((key).operation * 4 + (key).kind))
#define SH_EQUAL(table, a, b) (memcmp(&(a), &(b), sizeof(Mark)) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct TaskEntry
{
	uint64 hash;
	GckOutline *outline;
} TaskEntry;

static HTAB *tasks = NULL;
static dlist_head by_use = DLIST_STATIC_INIT(by_use);
static Size total_size = 0;

/* Hashes a tenant and a task. */
static uint64
hash_task(const GckKey *key)
{
	uint64 hash =
		hash_bytes_extended((const unsigned char *) key->tenant, (int) strlen(key->tenant), 0);

	return hash_bytes_extended((const unsigned char *) key->task, (int) strlen(key->task), hash);
}

/* The outline that has this hash, which may be another task's; or NULL. */
static GckOutline *
find_by_hash(uint64 hash)
{
	const TaskEntry *entry = tasks ? hash_search(tasks, &hash, HASH_FIND, NULL) : NULL;

	return entry ? entry->outline : NULL;
}

/* The task's outline, or NULL.  It lasts as long as the current memory context's contents. */
GckOutline *
gck_outline_find(const GckKey *key)
{
	GckOutline *outline = find_by_hash(hash_task(key));

	if (outline == NULL || strcmp(outline->key.task, key->task) != 0 ||
		strcmp(outline->key.tenant, key->tenant) != 0)
		return NULL;
	dlist_move_head(&by_use, &outline->link);
	gck_refcount_borrow(&outline->ref);
	return outline;
}

/* Is this the outline's witness, as it was stored when the outline was last extended? */
bool
gck_outline_has_witness(const GckOutline *outline, const GckRecord *record)
{
	return gck_uuid_equal(record->receipt.id, &outline->witness) &&
		   record->inserter == outline->witness_inserter;
}

/* Makes sure that an outline is not found again. */
void
gck_outline_forget(GckOutline *outline)
{
	if (find_by_hash(outline->hash) != outline)
		return;
	hash_search(tasks, &outline->hash, HASH_REMOVE, NULL);
	dlist_delete(&outline->link);
	total_size -= outline->size;
	gck_refcount_release(&outline->ref);
}

/* Keeps an empty outline for the task, in place of any that has the same hash. */
static GckOutline *
create_outline(const GckKey *key)
{
	GckOutline *outline = gck_refcount_create(sizeof(GckOutline), "task");
	GckOutline *other;

	if (tasks == NULL)
	{
		HASHCTL options = {.keysize = sizeof(uint64), .entrysize = sizeof(TaskEntry)};

		tasks = hash_create("gatecheck tasks", 16, &options, HASH_ELEM | HASH_BLOBS);
	}
	outline->key.task = MemoryContextStrdup(outline->ref.memory, key->task);
	outline->key.tenant = MemoryContextStrdup(outline->ref.memory, key->tenant);
	outline->hash = hash_task(key);
	outline->marks = marks_create(outline->ref.memory, 4 * MIN_CALLS, NULL);
	if ((other = find_by_hash(outline->hash)) != NULL)
		gck_outline_forget(other);
	((TaskEntry *) hash_search(tasks, &outline->hash, HASH_ENTER, NULL))->outline = outline;
	dlist_push_head(&by_use, &outline->link);
	gck_refcount_keep(&outline->ref);
	return outline;
}

/* The outline's entry for an operation, or NULL. */
static Operation *
find_operation(const GckOutline *outline, const char *name)
{
	ListCell *cell;

	foreach(cell, outline->operations)
	{
		if (strcmp(((Operation *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}

/* Where one of a call's digests begins; NULL if it lacks that one. */
static const void *
digest_at(const GckRecord *call, int index)
{
	/* Two targets that have no digests meet, as they would on this one. */
	static const uint8 only_target[GCK_NAME_DIGEST_LENGTH];
	Size offset = VARHDRSZ + (Size) (index - FIRST_TARGET) * GCK_NAME_DIGEST_LENGTH;

	if (index < FIRST_TARGET)
		return index == FINGERPRINT ? call->fingerprint : call->content;
	if (call->target && offset < VARSIZE(call->target))
		return (const char *) call->target + offset;
	return call->target && index == FIRST_TARGET ? only_target : NULL;
}

/* Gives a call's marks one by one, with *index at first 0.  Returns false after the last. */
static bool
next_mark(const Operation *operation, const GckRecord *call, int *index, Mark *mark)
{
	const void *digest;

	while ((digest = digest_at(call, *index)) == NULL && *index < FIRST_TARGET)
		++*index;
	if (digest == NULL)
		return false;
	mark->operation = operation->number;
	mark->kind = Min(*index, FIRST_TARGET);
	memcpy(mark->digest, digest, sizeof(mark->digest));
	++*index;
	return true;
}

/* Has another version than the call's drawn targets for its operation? */
static bool
has_other_version(const Operation *operation, const GckRecord *call)
{
	return operation->versions > 1 ||
		   (operation->versions == 1 &&
			!gck_digest_equal(&operation->contract_hash, call->contract_hash));
}

/* Notes the record's operation and version, in the current context. */
static const Operation *
add_operation(GckOutline *outline, const GckRecord *record)
{
	Operation *operation = find_operation(outline, record->key.operation);

	if (operation == NULL)
	{
		operation = palloc0(sizeof(Operation));
		operation->name = pstrdup(record->key.operation);
		operation->number = list_length(outline->operations);
		outline->operations = lappend(outline->operations, operation);
	}
	if (record->target == NULL)
		return operation;
	operation->versions = has_other_version(operation, record) || !record->contract_hash ? 2 : 1;
	if (record->contract_hash)
		operation->contract_hash = *record->contract_hash;
	return operation;
}

/* Will the call never have another record than this one? */
static bool
is_final(const GckRecord *record)
{
	return record->seq == 1 && record->receipt.action != GCK_ACTION_HOLD;
}

/* Moves the end of the outline up to this call, and leaves out those that it passes. */
static void
skip_to(GckOutline *outline, int call)
{
	MemoryContext caller = MemoryContextSwitchTo(outline->ref.memory);

	outline->unknown = bms_add_range(outline->unknown, outline->end, call - 1);
	MemoryContextSwitchTo(caller);
	outline->end = call;
}

/* Covers the call at the end of the outline. */
static void
add_record(GckOutline *outline, const GckRecord *record)
{
	bool commit = record->receipt.action == GCK_ACTION_COMMIT;
	MemoryContext caller = MemoryContextSwitchTo(outline->ref.memory);
	const Operation *operation = add_operation(outline, record);
	Mark mark;

	if (!is_final(record))
		outline->unknown = bms_add_member(outline->unknown, record->key.call);
	else if (!commit)
		outline->refused = bms_add_member(outline->refused, record->key.call);
	MemoryContextSwitchTo(caller);

	for (int i = 0; is_final(record) && next_mark(operation, record, &i, &mark);)
	{
		bool found;
		MarkEntry *entry = marks_insert(outline->marks, mark, &found);

		if (!found)
		{
			entry->first = entry->latest = NO_CALL;
			entry->refused = false;
		}
		if (commit)
			entry->latest = record->key.call;
		if (entry->first == NO_CALL)
			entry->first = entry->latest;
		entry->refused |= !commit;
	}
	outline->end++;
}

/* Counts an outline's memory, and forgets others until all fit. */
static void
make_room_for(GckOutline *outline)
{
	total_size -= outline->size;
	outline->size = MemoryContextMemAllocated(outline->ref.memory, false);
	total_size += outline->size;
	while (total_size > MAX_SIZE && dlist_tail_node(&by_use) != &outline->link)
		gck_outline_forget(dlist_tail_element(GckOutline, link, &by_use));
}

/*
 * Makes the task's outline, or a new one for NULL, cover as much as it can.  The records have just
 * been read, in order, and include each call from the end of the outline on.
 */
void
gck_outline_extend(GckOutline *outline, const GckKey *key, const List *records)
{
	int last = list_length(records) - 1;
	const GckRecord *witness;

	while (last >= 0 && !is_final(list_nth(records, last)))
		last--;
	if (last < 0 || (witness = list_nth(records, last))->key.call + 1 < MIN_CALLS)
		return;
	if (outline == NULL)
		outline = create_outline(key);

	/* If an error stops this halfway, no record will be the witness. */
	outline->witness = (pg_uuid_t){0};
	for (int i = 0; i < last; i++)
	{
		const GckRecord *record = list_nth(records, i);

		if (record->key.call < outline->end)
			continue;
		skip_to(outline, record->key.call);
		add_record(outline, record);
	}
	skip_to(outline, witness->key.call);
	outline->witness = *witness->receipt.id;
	outline->witness_inserter = witness->inserter;
	make_room_for(outline);
}

/*
 * Adds to *calls the latest commit for each of a call's digests, with "first" the first too, and
 * every refusal if any shares one.  Returns false if digests do not tell, since versions may draw
 * their targets differently.
 */
bool
gck_outline_search(const GckOutline *outline, const GckRecord *call, bool first, Bitmapset **calls)
{
	const Operation *operation = find_operation(outline, call->key.operation);
	Mark mark;

	if (operation == NULL)
		return true;
	if (call->target && has_other_version(operation, call))
		return false;
	for (int i = 0; next_mark(operation, call, &i, &mark);)
	{
		const MarkEntry *entry = marks_lookup(outline->marks, mark);

		if (likely(entry == NULL))
			continue;
		if (entry->latest != NO_CALL)
			*calls = bms_add_member(*calls, entry->latest);
		if (first && entry->first != NO_CALL)
			*calls = bms_add_member(*calls, entry->first);
		if (entry->refused)
			*calls = bms_add_members(*calls, outline->refused);
	}
	return true;
}
