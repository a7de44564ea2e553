/*
 * shadow.h
 *		Refusing a function or an operator with which another role may have hidden the intended one.
 */
#ifndef GCK_EXEC_SHADOW_H
#define GCK_EXEC_SHADOW_H

#include "nodes/nodes.h"

extern void gck_shadow_check(Node *node);

#endif
