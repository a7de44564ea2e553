/*
 * bypass.h
 *		Letting a table's owner write past its guards and its attachment.
 */
#ifndef GCK_TRIGGER_BYPASS_H
#define GCK_TRIGGER_BYPASS_H

#include "utils/rel.h"

extern void gck_bypass_init(void);
extern bool gck_bypass_passes(Relation table, const List *operations);

#endif
