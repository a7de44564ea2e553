/*
 * node.h
 *		A compiled schema: a graph with one node for each subschema.
 *
 * The drafts' differences and the generators' dialects end at compilation; a node means the same
 * wherever it came from.  Nodes are read-only once linked.  Their GckJsons point into the schema's
 * own copy of its source.  A keyword that is not there is NULL, zero, or a range that allows all.
 */
#ifndef GCK_SCHEMA_NODE_H
#define GCK_SCHEMA_NODE_H

#include "schema/format.h"
#include "schema/number.h"
#include "schema/pattern.h"
#include "schema/schema.h"
#include "schema/values.h"

typedef struct GckNode GckNode;

typedef struct GckAnchor
{
	const char *name; /* empty for $recursiveAnchor */
	GckNode *node;
} GckAnchor;

/* A document, or a subschema with an $id. */
typedef struct GckResource
{
	const char *uri;
	GckNode *root;
	int draft;		  /* a GckDraft */
	int vocabularies; /* GckVocabulary bits */
	List *dynamic_anchors;
} GckResource;

/* The lengths or counts that are allowed, both ends included. */
typedef struct GckRange
{
	uint32 min;
	uint32 max;
} GckRange;

#define GCK_UNBOUNDED PG_UINT32_MAX

typedef struct GckRegex
{
	GckPattern *pattern;
	GckJson source;
} GckRegex;

/* A name under "properties" or "required". */
typedef struct GckProperty
{
	GckNode *node; /* NULL if it is only required */
	bool required;
	bool has_default;
	GckJson name;
} GckProperty;

typedef struct GckPatternProperty
{
	GckRegex regex;
	GckNode *node;
} GckPatternProperty;

/* What the presence of one property demands: others, or a schema. */
typedef struct GckDependency
{
	const char *keyword;
	GckJson name;
	GckJson required;
	GckNode *node;
} GckDependency;

typedef struct GckBranch
{
	GckNode *node;
	const GckNode *tag; /* the enum or const that it demands of the union's tag, or NULL */
} GckBranch;

/* An anyOf or a oneOf. */
typedef struct GckUnion
{
	bool exclusive; /* oneOf */
	GckJson tag;	/* the name of the property that tells the branches apart, or absent */
	int count;
	GckBranch branches[FLEXIBLE_ARRAY_MEMBER];
} GckUnion;

typedef struct GckNumberRules
{
	GckNumber *minimum;
	GckNumber *maximum;
	GckNumber *exclusive_minimum;
	GckNumber *exclusive_maximum;
	GckNumber *multiple_of;
	bool integer;	  /* the type allows integers, and no other numbers */
	bool no_fraction; /* draft 4: 1.0 is not an integer */
	bool bigint;	  /* a contract reads it as a bigint */
} GckNumberRules;

typedef struct GckStringRules
{
	GckRange length;
	GckRegex regex;
	GckFormatCheck format; /* NULL unless it is asserted */
	GckJson format_name;
	Oid type; /* uuid, date or timestamptz, if a contract reads it as one */
} GckStringRules;

typedef struct GckArrayRules
{
	GckRange count;
	List *prefix;
	GckNode *items; /* those after the prefix */
	GckNode *contains;
	GckRange contained;
	bool contains_evaluates; /* 2020-12: what "contains" matches counts as evaluated */
	bool unique;
	GckNode *unevaluated;
} GckArrayRules;

typedef struct GckObjectRules
{
	GckRange count;
	GckNameSet names; /* positions in "properties" */
	GckProperty *properties;
	int nproperties;
	int nrequired;
	int ndefaults;
	bool closed; /* a contract's schema for an object: what nothing describes is rejected */
	GckNode *additional;
	List *patterns; /* GckPatternProperty */
	GckNode *property_names;
	List *dependencies; /* GckDependency */
	GckNode *unevaluated;
} GckObjectRules;

struct GckNode
{
	/* Worked out by linking, for each kind of value. */
	GckKinds passes;					 /* every such value passes */
	GckKinds kinds;						 /* some such value may pass */
	GckKinds ruled;						 /* the node has rules of its own for that kind */
	GckKinds general;					 /* there is more to check than those rules */
	const GckNode *via[GCK_JSON_ABSENT]; /* the node that decides, or NULL if none passes */

	GckKinds types;		 /* none for the schema "false" */
	bool nullable;		 /* null passes, whatever else is said */
	bool decimal;		 /* a string must spell a number that passes */
	bool bounds_strings; /* a string that does spell a number must pass as one */
	bool enters_scope;
	GckValueSet *enumeration;
	GckValueSet *constant;
	const GckNode *enumerator; /* itself or a part of it, whose enum or const has all its values */

	GckStringRules string;
	GckObjectRules object;
	GckArrayRules array;
	GckNumberRules number;

	/* Subschemas for the same value. */
	List *all_of;		/* with the target of $ref */
	List *unions;		/* GckUnion */
	GckNode *negated;	/* not */
	GckNode *condition; /* if */
	GckNode *then;
	GckNode *otherwise;
	GckNode *dynamic_target; /* unless the dynamic scope has an anchor of this name: */
	const char *dynamic_name;

	GckJson default_value; /* in a contract: its own, or that of a schema in all_of */

	/* Where it was written. */
	int id; /* its position in the schema's nodes */
	GckJson source;
	GckResource *resource;
	GckNode *parent;
	const char *keyword; /* under which its parent holds it, or NULL */
	GckJson name;		 /* the name or index after that, or absent */
};

struct GckSchema
{
	const GckNode *root;
	List *nodes;
	List *resources;
	MemoryContext context;
	const struct GckShape *shape; /* made on first use */
	bool contract;
	bool has_defaults;
	bool has_conditions; /* "if", or a schema that depends on a property */
};

/* The node's entry for a property that it describes or requires, or NULL. */
static inline const GckProperty *
gck_node_property(const GckNode *node, GckJson name)
{
	int index = node->object.nproperties > 0 ? gck_name_set_find(&node->object.names, name) : -1;

	return index < 0 ? NULL : &node->object.properties[index];
}

/* The schema for an array's element, or NULL. */
static inline const GckNode *
gck_node_item(const GckArrayRules *rules, uint32 index)
{
	return index < list_length(rules->prefix) ? list_nth(rules->prefix, (int) index) : rules->items;
}

/* The node's const, or else its enum, or NULL. */
static inline const GckValueSet *
gck_node_values(const GckNode *node)
{
	return node->constant ? node->constant : node->enumeration;
}

/* Does the range rule any count out? */
static inline bool
gck_range_is_set(GckRange range)
{
	return range.min > 0 || range.max < GCK_UNBOUNDED;
}

/*
 * A JSON Pointer to the node, or to one of its keywords.  In a document from "resources", it
 * follows that document's URI and a "#".
 */
extern char *gck_node_location(const GckNode *node, const char *keyword);

#endif
