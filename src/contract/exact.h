/*
 * exact.h
 *		The check, compiled into a contract's SQL, that a cast leaves a value as it was meant.
 */
#ifndef GCK_CONTRACT_EXACT_H
#define GCK_CONTRACT_EXACT_H

#include "nodes/nodes.h"

/* gatecheck.exact(<value>, <type>, <typmod>), which returns the value or raises. */
extern Node *gck_exact_call(Node *value, Oid type, int32 typmod);
extern Oid gck_exact_part(Oid type);

#endif
