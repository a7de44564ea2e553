/*
 * memory.h
 *		The shared memory that holds the current database's counters: a table that only grows.
 */
#ifndef GCK_STATS_MEMORY_H
#define GCK_STATS_MEMORY_H

#include "nodes/pg_list.h"

/* Is this backend attached to the table that the others use?  Cheap. */
extern bool gck_stats_memory_is_current(void);

/*
 * Lets go of the former table, whose values must not be used again, and attaches to the current
 * one.  Returns whether there is one.  Raises if the server cannot provide the memory.
 */
extern bool gck_stats_memory_attach(bool create);

/* Makes every backend start on an empty table. */
extern void gck_stats_memory_discard(void);

/* The rest need an attached table, take no lock and never raise. */

/* The key's value, or NULL. */
extern void *gck_stats_memory_find(const char *key, int length);

/* The key's value, which is a copy of this one if the key is new.  NULL if the table is full. */
extern void *gck_stats_memory_add(const char *key, int length, const void *value, size_t size);

extern int gck_stats_memory_percent_used(void);

/* A value's address differs between backends; its offset does not. */
extern uint32 gck_stats_memory_offset(const void *value);
extern void *gck_stats_memory_at(uint32 offset);

/* The values of all keys that start with this byte. */
extern List *gck_stats_memory_values(char first);
extern const char *gck_stats_memory_key(const void *value);

#endif
