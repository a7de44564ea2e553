/*
 * memory.h
 *		The shared memory that holds the current database's counters: a table that only grows.
 */
#ifndef GCK_STATS_MEMORY_H
#define GCK_STATS_MEMORY_H

#include "nodes/pg_list.h"
#include "utils/dsa.h"

extern bool gck_stats_memory_is_current(void);
extern bool gck_stats_memory_attach(bool create);
extern void gck_stats_memory_discard(void);

/* The rest need an attached table.  A lack of shared memory raises no error. */
extern void *gck_stats_memory_find(const char *key, int length);
extern void *gck_stats_memory_add(const char *key, int length, const void *value, size_t size);
extern int gck_stats_memory_percent_used(void);
extern dsa_pointer gck_stats_memory_link(const void *value);
extern void *gck_stats_memory_at(dsa_pointer link);
extern List *gck_stats_memory_values(char first);
extern const char *gck_stats_memory_key(const void *value);

#endif
