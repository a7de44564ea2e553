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

extern Jsonb *gck_environment_capture(void);
extern GckEnvironment *gck_environment_create(Oid role, const Jsonb *captured);
extern void gck_run_as_enter(GckRunAs *run_as, const GckEnvironment *environment);
extern void gck_run_as_impose_all(const GckEnvironment *environment);

/* How much of an environment some code can depend on.  Each level includes those before it. */
typedef enum GckImposed
{
	GCK_IMPOSE_BASIC,  /* what gck_run_as_enter() imposes */
	GCK_IMPOSE_LOCALE, /* the time zone, and how dates, times and numbers are spelled */
	GCK_IMPOSE_ALL	   /* the search path and row security, which nearly always differ */
} GckImposed;

extern void gck_run_as_impose(const GckEnvironment *environment, GckImposed imposed);
extern int gck_run_as_impose_planner(bool keyed);
extern void gck_run_as_leave(GckRunAs *run_as);

#endif
