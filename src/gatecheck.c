/*
 * gatecheck.c
 *		The library's load-time entry point.
 */
#include "postgres.h"

#include "fmgr.h"

#include "admit/watch.h"
#include "base/settings.h"
#include "citus/citus.h"
#include "trigger/bypass.h"
#include "trigger/reach.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	gck_bypass_init();
	gck_citus_init();
	gck_settings_define();
	gck_reach_init();
	gck_watch_init();
}
