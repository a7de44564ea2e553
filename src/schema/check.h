/*
 * check.h
 *		Does a value pass a node?
 *
 * Nothing here raises, except to cancel.  Past a limit the run is stopped, and from then on the
 * answers mean nothing: whoever starts a run must look at its "limit" before trusting one.
 */
#ifndef GCK_SCHEMA_CHECK_H
#define GCK_SCHEMA_CHECK_H

#include "schema/node.h"

typedef enum GckLimit
{
	GCK_LIMIT_NONE,
	GCK_LIMIT_WORK,
	GCK_LIMIT_PATTERN,
	GCK_LIMIT_DEPTH
} GckLimit;

/* The resources with dynamic anchors that evaluation has entered, innermost first. */
typedef struct GckScope
{
	const struct GckScope *outer;
	const GckResource *resource;
} GckScope;

typedef struct GckRun
{
	int64 steps;   /* left until the next look at the limits */
	int64 reserve; /* left after those */
	const GckScope *scope;
	GckLimit limit;

	/*
	 * What a contract must look at again in a document that passed.  A doubt is a property that
	 * one node does not describe, though another may, or a value that does not fit an SQL type.
	 */
	uint32 doubts;
	bool unnormalized;

	bool rejected; /* the verdict is in, and only its explanation is wanted */
} GckRun;

/* A node's own keywords that a value can fail, as bit numbers, in the order of reporting. */
typedef enum GckFault
{
	GCK_FAULT_TYPE,
	GCK_FAULT_CONST,
	GCK_FAULT_ENUM,
	GCK_FAULT_MINIMUM,
	GCK_FAULT_EXCLUSIVE_MINIMUM,
	GCK_FAULT_MAXIMUM,
	GCK_FAULT_EXCLUSIVE_MAXIMUM,
	GCK_FAULT_MULTIPLE_OF,
	GCK_FAULT_MIN_LENGTH,
	GCK_FAULT_MAX_LENGTH,
	GCK_FAULT_FORMAT,
	GCK_FAULT_PATTERN,
	GCK_FAULT_MIN_ITEMS,
	GCK_FAULT_MAX_ITEMS,
	GCK_FAULT_UNIQUE_ITEMS,
	GCK_FAULT_MIN_CONTAINS,
	GCK_FAULT_MAX_CONTAINS,
	GCK_FAULT_MIN_PROPERTIES,
	GCK_FAULT_MAX_PROPERTIES,
	GCK_FAULT_NOT,
	GCK_NUM_FAULTS
} GckFault;

typedef uint32 GckFaults;

#define GCK_FAULT(fault) ((GckFaults) 1 << (fault))

extern void gck_run_start(GckRun *run);
extern bool gck_run_replenish(GckRun *run);
extern void gck_run_stop(GckRun *run, GckLimit limit);

/* Counts work, and now and then looks at interrupts and the stack.  False once stopped. */
static inline bool
gck_run_spend(GckRun *run, int64 steps)
{
	run->steps -= steps;
	return likely(run->steps >= 0) || gck_run_replenish(run);
}

extern bool gck_run_matches(GckRun *run, const GckRegex *regex, GckJson string);

/* The scope after entering a node: "outer" itself, or *storage filled in. */
extern const GckScope *gck_scope_enter(const GckScope *outer, const GckNode *node,
									   GckScope *storage);
extern const GckNode *gck_scope_resolve(const GckScope *scope, const GckNode *node);

extern bool gck_check(GckRun *run, const GckNode *node, GckJson value);

/* All that a value fails, apart from what concerns single members and other subschemas. */
extern GckFaults gck_check_faults(GckRun *run, const GckNode *node, GckJson value);

/* Does a scalar that passed the node fit the SQL type that a contract reads it as? */
extern bool gck_check_fits(const GckNode *node, GckJson value);

/* The value of a union's tag in "value", or absent. */
static inline GckJson
gck_check_tag(const GckUnion *choice, GckJson value)
{
	if (choice->tag.kind == GCK_JSON_ABSENT)
		return GCK_JSON_NONE;
	return gck_json_member(value, choice->tag.data, choice->tag.len);
}

/* False if the value's kind or its tag rules the branch out. */
static inline bool
gck_check_is_candidate(const GckBranch *branch, GckJson value, GckJson tag)
{
	return (branch->node->kinds & GCK_KIND(value.kind)) &&
		   (branch->tag == NULL || tag.kind == GCK_JSON_ABSENT ||
			gck_values_contain(gck_node_values(branch->tag), tag));
}

/*
 * Do a node's own keywords evaluate this member of an object, or (with an absent key) this element
 * of an array?  Its "unevaluated" keywords count unless it is the node that asks.
 */
extern bool gck_check_evaluates(GckRun *run, const GckNode *node, const GckNode *asker, GckJson key,
								uint32 index, GckJson child);

/* A walk over an object's members, or over an array's elements with absent keys. */
typedef struct GckChildren
{
	GckJsonCursor keys;
	GckJsonCursor values;
	uint32 count;
	uint32 index;
	GckJson key;
	GckJson value;
} GckChildren;

/* Starts a walk, before the first child. */
static inline GckChildren
gck_children(GckJson container)
{
	GckChildren children = {.count = gck_json_count(container), .index = (uint32) -1};

	children.key = GCK_JSON_NONE;
	children.values = gck_json_cursor(container, 0);
	if (container.kind == GCK_JSON_OBJECT)
	{
		children.keys = children.values;
		children.values = gck_json_cursor(container, children.count);
	}
	return children;
}

/* Moves to the next child.  False if there is none. */
static inline bool
gck_children_next(GckChildren *children)
{
	if (++children->index >= children->count)
		return false;
	if (children->keys.entry != NULL)
		children->key = gck_json_next_key(&children->keys);
	children->value = gck_json_next(&children->values);
	return true;
}

/* The node's unevaluatedProperties or unevaluatedItems for this kind, or NULL. */
static inline const GckNode *
gck_node_unevaluated(const GckNode *node, GckJsonKind kind)
{
	if (kind == GCK_JSON_OBJECT)
		return node->object.unevaluated;
	return kind == GCK_JSON_ARRAY ? node->array.unevaluated : NULL;
}

#endif
