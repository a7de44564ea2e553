/*
 * pattern.c
 *		Which two uses of a table must take turns.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"

#include "turn/pattern.h"

StaticAssertDecl(sizeof(GckPattern) == sizeof(Oid) + sizeof(GckAccessKind) + sizeof(GckColumns) +
										   sizeof(uint64) * GCK_PATTERN_PARENTS,
				 "a pattern is compared as bytes, and must have no padding");

/* Adds a column to the set, or removes it. */
void
gck_columns_set(GckColumns *columns, AttrNumber attnum, bool known)
{
	uint64 bit;

	if (attnum <= 0 || attnum > GCK_PATTERN_COLUMNS)
		return;
	bit = UINT64CONST(1) << ((attnum - 1) % 64);
	if (known)
		columns->words[(attnum - 1) / 64] |= bit;
	else
		columns->words[(attnum - 1) / 64] &= ~bit;
}

/* The set's first column after the given one, which may be 0.  Returns 0 if there is none. */
AttrNumber
gck_columns_next(const GckColumns *columns, AttrNumber after)
{
	for (int bit = after; bit < GCK_PATTERN_COLUMNS; bit += 64 - bit % 64)
	{
		uint64 rest = columns->words[bit / 64] >> (bit % 64);

		if (rest != 0)
			return (AttrNumber) (bit + pg_rightmost_one_pos64(rest) + 1);
	}
	return InvalidAttrNumber;
}

/* Is it a read, rather than a write? */
bool
gck_pattern_reads(const GckPattern *pattern)
{
	return pattern->kind == GCK_ACCESS_READ || pattern->kind == GCK_ACCESS_READ_LOCKED;
}

/* Do both lock the same parent of any row that they share, and at least one of them for update? */
static bool
share_a_parent(const GckPattern *a, const GckPattern *b)
{
	for (int i = 0; i < GCK_PATTERN_PARENTS; i++)
	{
		for (int j = 0; j < GCK_PATTERN_PARENTS; j++)
		{
			if ((a->parents[i] | GCK_PARENT_EXCLUSIVE) == (b->parents[j] | GCK_PARENT_EXCLUSIVE) &&
				((a->parents[i] | b->parents[j]) & GCK_PARENT_EXCLUSIVE))
				return true;
		}
	}
	return false;
}

/*
 * What two patterns wait for each other on.  For a value, "common" gets its columns.
 *
 * A locked row is safe from any write.  It still takes turns with a write of unlocked rows, since
 * that would lock them in no particular order, and could deadlock.
 */
GckTurn
gck_pattern_turn(const GckPattern *a, const GckPattern *b, GckColumns *common)
{
	const GckPattern *read = gck_pattern_reads(a) ? a : b;
	const GckPattern *write = read == a ? b : a;

	*common = (GckColumns){0};
	if (a->table != b->table || gck_pattern_reads(a) == gck_pattern_reads(b))
		return GCK_TURN_NONE;
	if ((read->kind == GCK_ACCESS_READ_LOCKED && write->kind == GCK_ACCESS_WRITE) ||
		share_a_parent(a, b))
		return GCK_TURN_ROW;
	for (size_t i = 0; i < lengthof(common->words); i++)
		common->words[i] = a->columns.words[i] & b->columns.words[i];
	return gck_columns_next(common, 0) ? GCK_TURN_VALUE : GCK_TURN_TABLE;
}

/*
 * The same for both of a pair.  Each pair has turns of its own, so one whose other half is no
 * longer in use makes nobody wait.
 */
uint64
gck_pattern_hash_pair(const GckPattern *a, const GckPattern *b)
{
	return hash_bytes_extended((const unsigned char *) a, sizeof(GckPattern), 0) +
		   hash_bytes_extended((const unsigned char *) b, sizeof(GckPattern), 0);
}
