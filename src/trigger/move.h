/*
 * move.h
 *		Following a row that an UPDATE moves to another partition.
 */
#ifndef GCK_TRIGGER_MOVE_H
#define GCK_TRIGGER_MOVE_H

#include "commands/trigger.h"

extern bool gck_move_is_leaving(const TriggerData *trigger);
extern Relation gck_move_origin(void);

#endif
