/*
 * reach.h
 *		Checking each table that a running effect is about to write.
 */
#ifndef GCK_TRIGGER_REACH_H
#define GCK_TRIGGER_REACH_H

extern void gck_reach_init(void);

#endif
