/*
 * settings.h
 *		The gatecheck.* settings.
 */
#ifndef GCK_SETTINGS_H
#define GCK_SETTINGS_H

/* Limits.  They can change a verdict, so only a superuser sets them. */
extern int gck_max_proposal_size;
extern int gck_max_depth;
extern int gck_max_digits;
extern int gck_max_elements;
extern int gck_max_pattern_work;
extern int gck_max_schema_work;
extern int gck_max_task_refusals;

extern int gck_cache_size; /* in kB */

extern bool gck_trace;
extern bool gck_notify;
extern bool gck_short_paths;

extern void gck_settings_define(void);

extern bool gck_track_stats;
extern int gck_stats_size; /* in kB */

#endif
