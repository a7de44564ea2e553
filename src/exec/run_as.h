/*
 * run_as.h
 *		Running stored SQL as a chosen role, under settings that the caller cannot change.
 */
#ifndef GCK_EXEC_RUN_AS_H
#define GCK_EXEC_RUN_AS_H

#include "utils/jsonb.h"

/* A role, and the settings that its SQL runs under. */
typedef struct GckEnvironment GckEnvironment;

/* What gck_run_as_leave() restores.  After an error, the (sub)transaction's abort restores it. */
typedef struct GckRunAs
{
	Oid user;
	int security_context;
	int nest_level;
} GckRunAs;

/* The current search path (resolved), time zone and locale settings, in a form to store. */
extern Jsonb *gck_environment_capture(void);

/* Allocates in the current context.  Without "captured", the search path is pg_catalog alone. */
extern GckEnvironment *gck_environment_create(Oid role, const Jsonb *captured);

/*
 * Becomes the role, and pins what built-in immutable functions can depend on.  That is cheap, and
 * enough for the functions in exec/plan.h, which call gck_run_as_impose_all() when they need it.
 */
extern void gck_run_as_enter(GckRunAs *run_as, const GckEnvironment *environment);

/*
 * Pins the rest, above all the search path, until the session or the current subtransaction ends.
 * Call it before parsing, or running code that may look up a name or read a setting.
 */
extern void gck_run_as_impose_all(const GckEnvironment *environment);

/* How much of an environment some code can depend on.  Each level includes those before it. */
typedef enum GckImposed
{
	GCK_IMPOSE_BASIC,  /* what gck_run_as_enter() pins */
	GCK_IMPOSE_LOCALE, /* the time zone, and how dates, times and numbers are spelled */
	GCK_IMPOSE_ALL	   /* the search path and row security, which nearly always differ */
} GckImposed;

/* Like gck_run_as_impose_all(), for code that is known to need less. */
extern void gck_run_as_impose(const GckEnvironment *environment, GckImposed pins);

/*
 * Pins the planner's switches until AtEOXact_GUC() is called with the level returned.  For "keyed",
 * see gck_statement_create().
 */
extern int gck_run_as_impose_planner(bool keyed);

extern void gck_run_as_leave(GckRunAs *run_as);

#endif
