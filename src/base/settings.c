/*
 * settings.c
 *		The gatecheck.* settings.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "base/settings.h"

int gck_max_proposal_size;
int gck_max_depth;
int gck_max_digits;
int gck_max_elements;
int gck_max_pattern_work;
int gck_max_schema_work;
int gck_max_task_refusals;

int gck_cache_size;

bool gck_trace;
bool gck_notify;
bool gck_short_paths;

bool gck_track_stats;
int gck_stats_size;

/* Defines an integer setting that only a superuser may change. */
static void
define_limit(const char *name, const char *purpose, int *variable, int initial, int max, int flags)
{
	DefineCustomIntVariable(name, purpose, NULL, variable, initial, 1, max, PGC_SUSET, flags, NULL,
							NULL, NULL);
}

/* Defines a Boolean setting that any role may change. */
static void
define_switch(const char *name, const char *purpose, bool *variable, bool initial)
{
	DefineCustomBoolVariable(name, purpose, NULL, variable, initial, PGC_USERSET, 0, NULL, NULL,
							 NULL);
}

/* Defines all settings, as the library is loaded. */
void
gck_settings_define(void)
{
	define_limit("gatecheck.max_proposal_size", "Sets the size of the largest proposal.",
				 &gck_max_proposal_size, 1024 * 1024, 16 * 1024 * 1024, GUC_UNIT_BYTE);
	define_limit("gatecheck.max_depth", "Sets how deeply a proposal may nest.", &gck_max_depth, 64,
				 1000, 0);
	define_limit("gatecheck.max_digits", "Sets the most digits in a number, its exponent counted.",
				 &gck_max_digits, 1000, 16000, 0);
	define_limit("gatecheck.max_elements",
				 "Sets the most elements that gate_each takes, and rows that an effect changes.",
				 &gck_max_elements, 1000, 1000000, 0);
	define_limit("gatecheck.max_pattern_work", "Sets the most steps for matching one pattern.",
				 &gck_max_pattern_work, 1000000, INT_MAX, 0);
	define_limit("gatecheck.max_schema_work", "Sets the most steps for validating one document.",
				 &gck_max_schema_work, 10000000, INT_MAX, 0);
	define_limit("gatecheck.max_task_refusals", "Sets how many refusals end a task.",
				 &gck_max_task_refusals, 25, 10000, 0);

	define_limit("gatecheck.cache_size", "Sets the memory for a connection's compiled contracts.",
				 &gck_cache_size, 32 * 1024, MAX_KILOBYTES, GUC_UNIT_KB);

	define_switch("gatecheck.trace", "Puts each gate's outcome and duration on receipts.",
				  &gck_trace, false);
	define_switch("gatecheck.notify", "Sends a notification for each new hold.", &gck_notify, true);
	define_switch("gatecheck.short_paths", "Runs simple statements without executor start-up.",
				  &gck_short_paths, true);

	DefineCustomBoolVariable("gatecheck.track_stats", "Counts verdicts for gate_stats.", NULL,
							 &gck_track_stats, true, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("gatecheck.stats_size", "Sets the memory for a database's counters.",
							NULL, &gck_stats_size, 2048, 64, 1024 * 1024, PGC_SUSET, GUC_UNIT_KB,
							NULL, NULL, NULL);

	MarkGUCPrefixReserved("gatecheck");
}
