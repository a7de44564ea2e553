/*
 * rows.h
 *		Which rows a list of known values stands for.  Private to the compiler.
 */
#ifndef GCK_CONTRACT_ROWS_H
#define GCK_CONTRACT_ROWS_H

#include "contract/access.h"
#include "contract/compiler.h"

extern List *gck_rows_unique_keys(Oid relid, Oid constraint, bool exact);
extern bool gck_rows_return_one(const List *queries);
extern bool gck_rows_are_one(Oid relid, const List *known);
extern const GckStep *gck_rows_locked_by(const GckCompiler *compiler, Oid relid, const List *known);
extern void gck_rows_find_parents(const GckCompiler *compiler, const List *known,
								  GckPattern *pattern);

#endif
