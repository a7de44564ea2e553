/*
 * inheritance.h
 *		Looking up a partition or inheritance tree, without locking it.
 */
#ifndef GCK_BASE_INHERITANCE_H
#define GCK_BASE_INHERITANCE_H

#include "nodes/pg_list.h"

extern List *gck_inheritance_parents(Oid relid);
extern List *gck_inheritance_ancestors(Oid relid);
extern bool gck_inheritance_has_other_children(Oid relid);
extern bool gck_inheritance_is_within(Oid relid, Oid ancestor);
extern List *gck_inheritance_add_roots(List *roots, Oid relid);
extern Oid gck_inheritance_root(Oid relid);

#endif
