/*
 * attach.h
 *		What an attachment's triggers tell the others.
 */
#ifndef GCK_TRIGGER_ATTACH_H
#define GCK_TRIGGER_ATTACH_H

#include "commands/trigger.h"

extern bool gck_attach_has_judged(const TriggerData *trigger, const char *operation);

/* Raises if a row changed what its verdict rests on while it moved to another partition. */
extern void gck_attach_check_move(Relation origin, const char *operation, HeapTuple before,
								  HeapTuple after);

#endif
