/*
 * deferred.h
 *		Checking at once what some statements defer, and nothing else.
 */
#ifndef GCK_EXEC_DEFERRED_H
#define GCK_EXEC_DEFERRED_H

#include "exec/plan.h"

extern bool gck_deferred_is_possible(void);
extern void gck_deferred_begin(void);
extern void gck_deferred_check(const GckPlans *plans);

#endif
