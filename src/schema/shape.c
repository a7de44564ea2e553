/*
 * shape.c
 *		What a contract's schema says about one place in a document: its fields and its SQL type.
 *
 * A shape is a path from the top.  What can stand there is found by following the path through
 * every node at once: allOf intersects, and unions unite.  Shapes are made on first use, in the
 * schema's memory context, since a recursive schema has no end of them.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"

#include "schema/check.h"
#include "schema/shape.h"
#include "json/convert.h"

/* The sorts of value that can stand in a place; finer than JSON's kinds. */
typedef uint16 Sorts;

#define SORT_NULL 0x0001
#define SORT_BOOLEAN 0x0002
#define SORT_BIGINT 0x0004
#define SORT_OTHER_NUMBER 0x0008
#define SORT_DECIMAL_STRING 0x0010
#define SORT_UUID 0x0020
#define SORT_DATE 0x0040
#define SORT_TIMESTAMP 0x0080
#define SORT_OTHER_STRING 0x0100
#define SORT_ARRAY 0x0200
#define SORT_OBJECT 0x0400
#define SORT_ANY 0x07FF
#define SORT_NUMBERS (SORT_BIGINT | SORT_OTHER_NUMBER)
#define SORT_STRINGS 0x01F0

/* The schema may say nothing of the place.  Unless another says more, nothing can stand there... */
#define SORT_UNDESCRIBED 0x0800

/* ...or, if no closed object is in the way, anything can. */
#define SORT_OPEN 0x2000

/* Marks an answer that has been found. */
#define SORT_KNOWN 0x1000

struct GckShape
{
	const GckSchema *schema;
	const GckShape *parent;
	const char *name; /* NULL for an array's elements */
	int depth;
	Sorts sorts;
	Oid type;
	List *nodes;
	List *children;
};

typedef struct Search
{
	const GckSchema *schema;
	int depth;
	const char **names; /* the path */
	Sorts *answers;		/* for each node at each depth */
	List *nodes;		/* those met at the path's end */
} Search;

static Sorts follow(Search *search, const GckNode *node, int depth);

/* The sorts that two schemas both allow.  One that says nothing leaves it to the other. */
static Sorts
both(Sorts a, Sorts b)
{
	Sorts from_one = ((a & SORT_UNDESCRIBED) ? b : 0) | ((b & SORT_UNDESCRIBED) ? a : 0);

	return (a & b) | (from_one & SORT_ANY);
}

/* The sorts of string that a node's own keywords allow. */
static Sorts
string_sorts(const GckNode *node)
{
	if (node->decimal)
		return SORT_DECIMAL_STRING;
	if (node->string.type == UUIDOID)
		return SORT_UUID;
	if (node->string.type == DATEOID)
		return SORT_DATE;
	return node->string.type == TIMESTAMPTZOID ? SORT_TIMESTAMP : SORT_STRINGS;
}

/* The sorts of value that a node's own keywords allow. */
static Sorts
own_sorts(const GckNode *node)
{
	const Sorts of_kind[GCK_JSON_ABSENT] = {[GCK_JSON_STRING] = string_sorts(node),
											[GCK_JSON_NUMBER] =
												node->number.bigint ? SORT_BIGINT : SORT_NUMBERS,
											[GCK_JSON_FALSE] = SORT_BOOLEAN,
											[GCK_JSON_TRUE] = SORT_BOOLEAN,
											[GCK_JSON_NULL] = SORT_NULL,
											[GCK_JSON_ARRAY] = SORT_ARRAY,
											[GCK_JSON_OBJECT] = SORT_OBJECT};
	Sorts sorts = 0;

	for (int kind = 0; kind < GCK_JSON_ABSENT; kind++)
		sorts |= (node->kinds & GCK_KIND(kind)) ? of_kind[kind] : 0;
	return sorts;
}

/* Follows the path into a member, through whichever keywords describe it. */
static Sorts
follow_member(Search *search, const GckNode *node, int depth)
{
	GckJson name = gck_values_string(search->names[depth]);
	const GckProperty *property = gck_node_property(node, name);
	bool matched = property && property->node;
	Sorts sorts = follow(search, matched ? property->node : NULL, depth + 1);
	ListCell *cell;

	foreach(cell, node->object.patterns)
	{
		const GckPatternProperty *pattern = lfirst(cell);

		if (gck_pattern_match(pattern->regex.pattern, name.data, (int) name.len) == GCK_MATCH_YES)
		{
			sorts = both(sorts, follow(search, pattern->node, depth + 1));
			matched = true;
		}
	}
	if (!matched && node->object.additional)
		return follow(search, node->object.additional, depth + 1);
	return !matched && !property && node->object.closed ? SORT_UNDESCRIBED : sorts;
}

/* Follows the path into an array, whose every position may hold the element. */
static Sorts
follow_elements(Search *search, const GckArrayRules *rules, int depth)
{
	Sorts sorts = 0;
	ListCell *cell;

	foreach(cell, rules->prefix)
		sorts |= follow(search, lfirst(cell), depth + 1);
	if (rules->count.max <= list_length(rules->prefix))
		return sorts;
	return sorts | follow(search, rules->items, depth + 1);
}

/* Any of the anchors with the name may be the one in scope. */
static Sorts
follow_dynamic(Search *search, const GckNode *node, int depth)
{
	Sorts sorts = 0;
	ListCell *outer;
	ListCell *cell;

	foreach(outer, search->schema->resources)
	{
		const GckResource *resource = lfirst(outer);

		foreach(cell, resource->dynamic_anchors)
		{
			const GckAnchor *anchor = lfirst(cell);

			if (strcmp(anchor->name, node->dynamic_name) != 0)
				continue;
			sorts |= follow(search, anchor->node, depth);
			if (resource == search->schema->root->resource)
				return sorts;
		}
	}
	return sorts;
}

/* Narrows the sorts by what the node applies to the same value. */
static Sorts
follow_subschemas(Search *search, const GckNode *node, int depth, Sorts sorts)
{
	ListCell *cell;

	foreach(cell, node->all_of)
		sorts = both(sorts, follow(search, lfirst(cell), depth));
	if (node->dynamic_target)
		sorts = both(sorts, follow_dynamic(search, node, depth));
	foreach(cell, node->unions)
	{
		const GckUnion *choice = lfirst(cell);
		Sorts any = 0;

		for (int i = 0; i < choice->count; i++)
			any |= follow(search, choice->branches[i].node, depth);
		sorts = both(sorts, any);
	}
	if (node->condition)
	{
		Sorts then =
			both(follow(search, node->condition, depth), follow(search, node->then, depth));

		sorts = both(sorts, then | follow(search, node->otherwise, depth));
	}
	foreach(cell, node->object.dependencies)
	{
		const GckDependency *dependency = lfirst(cell);

		sorts = both(sorts, follow(search, dependency->node, depth) | follow(search, NULL, depth));
	}
	return sorts;
}

/* Does the work of follow(), for an answer that is not yet known. */
static Sorts
follow_node(Search *search, const GckNode *node, int depth)
{
	GckJsonKind kind;
	const GckNode *unevaluated;
	Sorts sorts;

	Assert(depth <= search->depth);
	if (depth == search->depth)
	{
		search->nodes = lappend(search->nodes, unconstify(GckNode *, node));
		return follow_subschemas(search, node, depth, own_sorts(node));
	}

	kind = search->names[depth] ? GCK_JSON_OBJECT : GCK_JSON_ARRAY;
	if (!(node->kinds & GCK_KIND(kind)))
		return 0;
	sorts = kind == GCK_JSON_OBJECT ? follow_member(search, node, depth)
									: follow_elements(search, &node->array, depth);
	sorts = follow_subschemas(search, node, depth, sorts);
	unevaluated = gck_node_unevaluated(node, kind);
	if (unevaluated && (sorts & SORT_UNDESCRIBED))
		sorts = (sorts & SORT_ANY) | follow(search, unevaluated, depth + 1);
	return sorts;
}

/* What can stand at the path's end, in a value at this depth that passes the node. */
static Sorts
follow(Search *search, const GckNode *node, int depth)
{
	Sorts *answer;

	if (node == NULL)
		return SORT_UNDESCRIBED | SORT_OPEN;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	answer = &search->answers[(size_t) node->id * (search->depth + 1) + depth];
	if (*answer == 0)
	{
		/* A cycle through dynamic anchors adds nothing. */
		*answer = SORT_KNOWN;
		*answer = SORT_KNOWN | follow_node(search, node, depth);
	}
	return *answer & ~SORT_KNOWN;
}

/* The narrowest SQL type that holds all of these sorts. */
static Oid
type_of(Sorts sorts)
{
	static const struct
	{
		Sorts sorts;
		Oid type;
	} types[] = {
		{SORT_BOOLEAN, BOOLOID}, {SORT_BIGINT, INT8OID},
		{SORT_UUID, UUIDOID},	 {SORT_NUMBERS | SORT_DECIMAL_STRING, NUMERICOID},
		{SORT_DATE, DATEOID},	 {SORT_TIMESTAMP, TIMESTAMPTZOID},

	};

	sorts &= SORT_ANY & ~SORT_NULL;
	for (int i = 0; sorts != 0 && i < lengthof(types); i++)
	{
		if ((sorts & ~types[i].sorts) == 0)
			return types[i].type;
	}

	/* Text that may also be a number or a boolean is still text, without its quotes. */
	return (sorts & SORT_STRINGS) && !(sorts & (SORT_ARRAY | SORT_OBJECT)) ? TEXTOID : JSONBOID;
}

/* Works out the shape of a parent's field, of its elements, or of the root. */
static GckShape *
create_shape(const GckSchema *schema, const GckShape *parent, const char *name)
{
	MemoryContext caller = MemoryContextSwitchTo(schema->context);
	GckShape *shape = palloc0(sizeof(GckShape));
	Search search = {schema, parent ? parent->depth + 1 : 0};

	shape->schema = schema;
	shape->parent = parent;
	shape->name = name ? pstrdup(name) : NULL;
	shape->depth = search.depth;

	search.names = palloc(search.depth * sizeof(char *));
	for (const GckShape *step = shape; step->parent != NULL; step = step->parent)
		search.names[step->depth - 1] = step->name;
	search.answers = palloc0(sizeof(Sorts) * list_length(schema->nodes) * (search.depth + 1));
	shape->sorts = follow(&search, schema->root, 0);
	if (shape->sorts & SORT_OPEN)
		shape->sorts = SORT_ANY;
	shape->type = type_of(shape->sorts);
	shape->nodes = search.nodes;
	pfree(search.answers);
	pfree(search.names);

	if (parent != NULL)
		unconstify(GckShape *, parent)->children = lappend(parent->children, shape);
	MemoryContextSwitchTo(caller);
	return shape;
}

/* The shape of a field, or with no name, of the elements.  Each is made only once. */
static const GckShape *
child_shape(const GckShape *parent, const char *name)
{
	ListCell *cell;

	foreach(cell, parent->children)
	{
		const GckShape *child = lfirst(cell);

		if (child->name && name ? strcmp(child->name, name) == 0 : child->name == name)
			return child;
	}
	return create_shape(parent->schema, parent, name);
}

/* The shape of the whole document. */
const GckShape *
gck_shape_root(const GckSchema *schema)
{
	Assert(schema->contract);
	if (schema->shape == NULL)
		unconstify(GckSchema *, schema)->shape = create_shape(schema, NULL, NULL);
	return schema->shape;
}

/* Every node that may apply here. */
List *
gck_shape_nodes(const GckShape *shape)
{
	return shape->nodes;
}

/* The first of the shape's nodes that names the property, or NULL. */
static const GckNode *
first_to_name(const GckShape *shape, GckJson name)
{
	ListCell *cell;

	foreach(cell, shape->nodes)
	{
		if (gck_node_property(lfirst(cell), name))
			return lfirst(cell);
	}
	return NULL;
}

/* Does some node here require the property, or with "always", each that has properties? */
bool
gck_shape_requires(const GckShape *shape, const char *name, bool always)
{
	bool by_some = false;
	ListCell *cell;

	foreach(cell, shape->nodes)
	{
		const GckNode *node = lfirst(cell);
		const GckProperty *property = gck_node_property(node, gck_values_string(name));

		if (property && property->required)
			by_some = true;
		else if (always && node->object.nproperties > 0)
			return false;
	}
	return by_some;
}

/* Can the value be null? */
bool
gck_shape_takes_null(const GckShape *shape)
{
	return (shape->sorts & SORT_NULL) != 0;
}

/* The kinds of value, other than null, that can stand here. */
GckKinds
gck_shape_kinds(const GckShape *shape)
{
	return ((shape->sorts & SORT_STRINGS) ? GCK_KIND(GCK_JSON_STRING) : 0) |
		   ((shape->sorts & SORT_NUMBERS) ? GCK_KIND(GCK_JSON_NUMBER) : 0) |
		   ((shape->sorts & SORT_BOOLEAN) ? GCK_BOOLEANS : 0) |
		   ((shape->sorts & SORT_ARRAY) ? GCK_KIND(GCK_JSON_ARRAY) : 0) |
		   ((shape->sorts & SORT_OBJECT) ? GCK_KIND(GCK_JSON_OBJECT) : 0);
}

/* The names of the properties that any node here describes, each once. */
List *
gck_shape_field_names(const GckShape *shape)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, shape->nodes)
	{
		const GckNode *node = lfirst(cell);

		for (int i = 0; i < node->object.nproperties; i++)
		{
			CHECK_FOR_INTERRUPTS();
			if (first_to_name(shape, node->object.properties[i].name) == node)
				names = lappend(names, gck_json_to_cstring(node->object.properties[i].name));
		}
	}
	return names;
}

/* The shape of the property with exactly this name, or NULL. */
const GckShape *
gck_shape_field(const GckShape *shape, const char *name)
{
	return first_to_name(shape, gck_values_string(name)) ? child_shape(shape, name) : NULL;
}

/* The shape of the elements, or NULL if there can be no array here. */
const GckShape *
gck_shape_items(const GckShape *shape)
{
	return (shape->sorts & SORT_ARRAY) ? child_shape(shape, NULL) : NULL;
}

/* The SQL type that a field has where nothing calls for another. */
Oid
gck_shape_type(const GckShape *shape)
{
	return shape->type;
}
