/*
 * pattern.h
 *		How a step uses a table, and which two uses must take turns.
 *
 * A pattern says which columns of the rows in question have values that are known beforehand.  The
 * read "WHERE org = u.org" knows one, and an INSERT knows most.  A read and a write can concern the
 * same row only if they agree on the columns that both know.  So those columns' values name the
 * turn that they take, and if there are no such columns, it is the table's turn.
 */
#ifndef GCK_TURN_PATTERN_H
#define GCK_TURN_PATTERN_H

#include "access/attnum.h"

/* Later columns count as unknown. */
#define GCK_PATTERN_COLUMNS 256
#define GCK_PATTERN_PARENTS 3

/* In a parent: the lock on it is for update. */
#define GCK_PARENT_EXCLUSIVE 1

typedef struct GckColumns
{
	uint64 words[GCK_PATTERN_COLUMNS / 64];
} GckColumns;

typedef enum GckAccessKind
{
	GCK_ACCESS_READ,		  /* reads whatever rows meet a condition */
	GCK_ACCESS_READ_LOCKED,	  /* reads one row, found by a unique key, that it locks */
	GCK_ACCESS_WRITE,		  /* inserts rows, or changes one that it has locked */
	GCK_ACCESS_WRITE_UNLOCKED /* changes rows that no step has locked */
} GckAccessKind;

/* It is compared and hashed as bytes, and has no padding. */
typedef struct GckPattern
{
	Oid table; /* the top of its partition or inheritance tree */
	GckAccessKind kind;
	GckColumns columns;

	/*
	 * Each stands for "these columns hold the key of a row of that table, which the admission has
	 * locked"; or is 0.  Two patterns with a parent in common already take turns on that row.
	 */
	uint64 parents[GCK_PATTERN_PARENTS];
} GckPattern;

/* What two patterns wait for each other on, from the narrowest to the widest. */
typedef enum GckTurn
{
	GCK_TURN_NONE,
	GCK_TURN_ROW,
	GCK_TURN_VALUE,
	GCK_TURN_TABLE
} GckTurn;

extern void gck_columns_set(GckColumns *columns, AttrNumber attnum, bool known);
extern AttrNumber gck_columns_next(const GckColumns *columns, AttrNumber after);

extern bool gck_pattern_reads(const GckPattern *pattern);
extern GckTurn gck_pattern_turn(const GckPattern *a, const GckPattern *b, GckColumns *common);
extern uint64 gck_pattern_hash_pair(const GckPattern *a, const GckPattern *b);

#endif
