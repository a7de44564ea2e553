/*
 * inheritance.h
 *		Looking up a partition or inheritance tree, without locking it.
 */
#ifndef GCK_BASE_INHERITANCE_H
#define GCK_BASE_INHERITANCE_H

#include "nodes/pg_list.h"

/* The OIDs of the tables that this one is a partition of, or inherits from directly, in order. */
extern List *gck_inheritance_parents(Oid relid);

/* Is it that table, or one of its descendants? */
extern bool gck_inheritance_is_within(Oid relid, Oid ancestor);

/* The table at the top of its tree, following the first parent where there are several. */
extern Oid gck_inheritance_root(Oid relid);

#endif
