/*
 * trail.h
 *		Reading the calls of a task.
 */
#ifndef GCK_LEDGER_TRAIL_H
#define GCK_LEDGER_TRAIL_H

#include "ledger/record.h"

extern List *gck_trail_read(const GckKey *key);

#endif
