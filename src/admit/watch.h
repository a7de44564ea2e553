/*
 * watch.h
 *		Seeing what a step's functions and triggers read and write.
 */
#ifndef GCK_ADMIT_WATCH_H
#define GCK_ADMIT_WATCH_H

/* Installs the executor's hook. */
extern void gck_watch_init(void);

#endif
