/*
 * install.h
 *		Our triggers on users' tables: reading, creating and dropping them.
 */
#ifndef GCK_TRIGGER_INSTALL_H
#define GCK_TRIGGER_INSTALL_H

#include "utils/rel.h"

typedef enum GckTriggerKind
{
	GCK_TRIGGER_GUARD,
	GCK_TRIGGER_GUARD_TRUNCATE,
	GCK_TRIGGER_COLUMN,
	GCK_TRIGGER_JUDGE,
	GCK_TRIGGER_SETTLE,
	GCK_TRIGGER_KEEP_UPDATE,
	GCK_TRIGGER_KEEP_DELETE,
	GCK_TRIGGER_KEEP_TRUNCATE,
	GCK_TRIGGER_MOVE,
	GCK_TRIGGER_MOVED
} GckTriggerKind;

/* A table has at most one for each kind and column. */
typedef struct GckTrigger
{
	GckTriggerKind kind;
	const char *column; /* only for GCK_TRIGGER_COLUMN */
	List *arguments;	/* of char * */
	List *roles;		/* those that a guard binds; NIL for all */

	/* Of one that exists. */
	Oid oid;
	const char *name;
	bool is_clone;
	bool fires;
	char firing; /* as in pg_trigger.tgenabled */
} GckTrigger;

extern bool gck_trigger_is_condition(Oid function);
extern GckTriggerKind gck_trigger_leader(GckTriggerKind kind);
extern bool gck_trigger_is_inherited(Oid relid, const GckTrigger *trigger);
extern List *gck_trigger_gated_tables(void);
extern List *gck_triggers_of(Relation table);
extern List *gck_triggers_of_relid(Oid relid);
extern const GckTrigger *gck_trigger_find(const List *triggers, GckTriggerKind kind,
										  const char *column);
extern const char *gck_trigger_column(Relation table, const Trigger *trigger);

/*
 * These take a table and its descendants, the table first, locked exclusively.  They check no
 * privilege.  Creating leaves a table alone if it has that very trigger, and raises if it has one
 * of that kind with other arguments.
 */
extern void gck_trigger_create(const List *tree, const GckTrigger *trigger);
extern void gck_trigger_drop(const List *tree, GckTriggerKind kind, const char *column);
extern void gck_trigger_follow_moves(const List *tree);

#endif
