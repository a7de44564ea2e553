/*
 * relcache.h
 *		Hearing of changes to relations.
 */
#ifndef GCK_RELCACHE_H
#define GCK_RELCACHE_H

#include "utils/inval.h"

extern void gck_relcache_watch(RelcacheCallbackFunction callback);

#endif
