/*
 * refusal.h
 *		The errors with which a trigger refuses a write.  DETAIL holds the Problem Details.
 */
#ifndef GCK_TRIGGER_REFUSAL_H
#define GCK_TRIGGER_REFUSAL_H

#include "utils/rel.h"

#include "admit/row.h"

pg_noreturn extern void gck_refuse_write(Relation table, const char *column,
										 const List *operations);
pg_noreturn extern void gck_refuse_unchecked(Relation table, const char *message, const char *hint);
pg_noreturn extern void gck_refuse_row(Relation table, GckAdmission *admission, bool applied);

#endif
