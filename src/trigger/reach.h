/*
 * reach.h
 *		Checking each table that a running effect is about to write.
 */
#ifndef GCK_TRIGGER_REACH_H
#define GCK_TRIGGER_REACH_H

#include "nodes/parsenodes.h"

extern void gck_reach_init(void);
extern void gck_reach_check_query(const Query *query, Oid role);

#endif
