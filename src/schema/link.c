/*
 * link.c
 *		Works out what each node makes of each kind of value, and refuses cycles.
 *
 * Most nodes decide by the kind alone, or leave it to one subschema: a $ref, or the one branch of
 * a union that takes this kind.  Validation then goes straight to the node that has work to do.
 * A node is linked after the subschemas that it applies to the same value.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "schema/compiler.h"

/* How many nodes are searched for a branch's tag, and how many of their properties tried. */
#define MAX_TAG_HOLDERS 16

typedef enum Progress
{
	NOT_LINKED,
	BEING_LINKED,
	LINKED
} Progress;

/* What a node's subschemas demand of one kind of value. */
typedef struct Demands
{
	bool impossible;
	int count;
	const GckNode *last; /* the last demand, if it is just to pass that node */
} Demands;

/* Counts one more demand.  "node" is NULL if it is more than passing one node. */
static void
demand(Demands *demands, const GckNode *node)
{
	demands->count++;
	demands->last = node;
}

/* Demands that the value pass a node, unless every value of its kind does. */
static void
demand_node(Demands *demands, const GckNode *node, GckKinds kind)
{
	if (node == NULL || (node->passes & kind))
		return;
	demands->impossible |= !(node->kinds & kind);
	demand(demands, node);
}

/* A contract must visit the first branch that matches, for its defaults. */
static void
demand_union(Demands *demands, const GckUnion *choice, GckKinds kind, bool contract)
{
	const GckNode *candidate = NULL;
	int candidates = 0;
	bool certain = false;

	for (int i = 0; i < choice->count; i++)
	{
		const GckNode *branch = choice->branches[i].node;

		if (branch->kinds & kind)
		{
			certain |= (branch->passes & kind) && (!contract || candidates == 0);
			candidate = branch;
			candidates++;
		}
	}
	if (candidates == 0)
		demands->impossible = true;
	else if (candidates == 1)
		demand_node(demands, candidate, kind);
	else if (choice->exclusive || !certain)
		demand(demands, NULL);
}

/* Works out what a node's subschemas demand of one kind of value. */
static Demands
find_demands(const GckNode *node, GckJsonKind of, bool contract)
{
	GckKinds kind = GCK_KIND(of);
	Demands demands = {0};
	ListCell *cell;

	foreach(cell, node->all_of)
		demand_node(&demands, lfirst(cell), kind);
	foreach(cell, node->unions)
		demand_union(&demands, lfirst(cell), kind, contract);
	if (node->negated && (node->negated->kinds & kind))
	{
		demands.impossible |= (node->negated->passes & kind) != 0;
		demand(&demands, NULL);
	}
	if (node->condition && !(node->condition->kinds & kind))
		demand_node(&demands, node->otherwise, kind);
	else if (node->condition && (node->condition->passes & kind))
		demand_node(&demands, node->then, kind);
	else if (node->condition && (node->then || node->otherwise))
		demand(&demands, NULL);

	if (node->dynamic_target || gck_node_unevaluated(node, of) ||
		(of == GCK_JSON_OBJECT && node->object.dependencies != NIL) ||
		(of == GCK_JSON_STRING && node->bounds_strings) ||
		((kind & GCK_CONTAINERS) && gck_node_values(node)))
		demand(&demands, NULL);
	return demands;
}

/* The kinds of value for which a node has rules of its own. */
static GckKinds
ruled_kinds(const GckNode *node)
{
	const GckStringRules *string = &node->string;
	const GckNumberRules *number = &node->number;
	const GckArrayRules *array = &node->array;
	const GckObjectRules *object = &node->object;
	GckKinds kinds = 0;

	if (gck_node_values(node) || gck_range_is_set(string->length) || string->regex.pattern ||
		string->format)
		kinds |= GCK_KIND(GCK_JSON_STRING);
	if (gck_node_values(node) || number->integer || number->minimum || number->maximum ||
		number->exclusive_minimum || number->exclusive_maximum || number->multiple_of)
		kinds |= GCK_KIND(GCK_JSON_NUMBER);
	if (gck_range_is_set(array->count) || array->prefix || array->items || array->contains ||
		array->unique)
		kinds |= GCK_KIND(GCK_JSON_ARRAY);
	if (gck_range_is_set(object->count) || object->nproperties > 0 || object->closed ||
		object->patterns || object->property_names ||
		(object->additional && object->additional->source.kind != GCK_JSON_TRUE))
		kinds |= GCK_KIND(GCK_JSON_OBJECT);
	return kinds;
}

/* The node itself, or a part of it, whose enum or const lists all its values; or NULL. */
static const GckNode *
find_enumerator(const GckNode *node)
{
	const GckNode *found = gck_node_values(node) ? node : NULL;

	for (int i = 0; found == NULL && i < list_length(node->all_of); i++)
		found = ((const GckNode *) list_nth(node->all_of, i))->enumerator;
	return node->nullable ? NULL : found;
}

/* Works out whether one kind of value always passes, never does, or which node decides. */
static void
link_kind(GckNode *node, GckJsonKind of, bool contract)
{
	GckKinds kind = GCK_KIND(of);
	Demands demands = find_demands(node, of, contract);
	bool ruled = (node->ruled & kind) != 0;

	if (node->nullable && of == GCK_JSON_NULL)
		demands.count = 0;
	else if (demands.impossible || !(node->types & kind) ||
			 (node->constant && !(node->constant->kinds & kind)) ||
			 (node->enumeration && !(node->enumeration->kinds & kind)))
		return;

	node->kinds |= kind;
	node->via[of] = node;
	if (!ruled && demands.count == 0)
		node->passes |= kind;
	else if (!ruled && demands.count == 1 && demands.last && !node->enters_scope)
		node->via[of] = demands.last->via[of];
	else if (demands.count > 0 || node->enters_scope)
		node->general |= kind;
}

/* Links a node after its subschemas for the same value.  Raises on a cycle among those. */
static void
link_node(const GckSchema *schema, GckNode *node, Progress *progress)
{
	ListCell *cell;

	if (node == NULL || progress[node->id] == LINKED)
		return;
	if (progress[node->id] == BEING_LINKED)
		gck_compile_refuse(
			node, "$ref cycle",
			errdetail("This schema applies itself to the same value, without end."),
			errhint("Let it refer to itself only from within a property or an item."));
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	progress[node->id] = BEING_LINKED;

	foreach(cell, node->all_of)
		link_node(schema, lfirst(cell), progress);
	foreach(cell, node->unions)
	{
		const GckUnion *choice = lfirst(cell);

		for (int i = 0; i < choice->count; i++)
			link_node(schema, choice->branches[i].node, progress);
	}
	foreach(cell, node->object.dependencies)
		link_node(schema, ((GckDependency *) lfirst(cell))->node, progress);
	link_node(schema, node->negated, progress);
	if (node->condition != NULL)
	{
		link_node(schema, node->condition, progress);
		link_node(schema, node->then, progress);
		link_node(schema, node->otherwise, progress);
	}

	/* Elsewhere the scope chooses the target, and a cycle ends at the limit on depth. */
	if (node->dynamic_target && node->dynamic_target->resource == schema->root->resource)
		link_node(schema, node->dynamic_target, progress);

	if (schema->contract)
		gck_strict_link(node);
	node->ruled = ruled_kinds(node);
	node->enumerator = find_enumerator(node);
	for (GckJsonKind kind = 0; kind < GCK_JSON_ABSENT; kind++)
		link_kind(node, kind, schema->contract);
	progress[node->id] = LINKED;
}

/* The node, and the nearest of the nodes that a value must pass with it. */
static List *
conjuncts(const GckNode *node)
{
	List *nodes = list_make1(unconstify(GckNode *, node));

	for (int i = 0; i < list_length(nodes); i++)
	{
		const List *parts = ((GckNode *) list_nth(nodes, i))->all_of;

		for (int j = 0; j < list_length(parts) && list_length(nodes) < MAX_TAG_HOLDERS; j++)
			nodes = lappend(nodes, list_nth(parts, j));
	}
	return nodes;
}

/* The node that lists a property's values, or NULL. */
static const GckNode *
enumerator_of(const GckProperty *property)
{
	return property && property->node ? property->node->enumerator : NULL;
}

/* The narrowest enum or const that a branch demands of a property, or NULL. */
static const GckNode *
tag_of(const GckNode *branch, GckJson name)
{
	List *holders = conjuncts(branch);
	const GckNode *tag = NULL;
	ListCell *cell;

	foreach(cell, holders)
	{
		const GckNode *found = enumerator_of(gck_node_property(lfirst(cell), name));

		if (found && (!tag || gck_node_values(found)->count < gck_node_values(tag)->count))
			tag = found;
	}
	list_free(holders);
	return tag;
}

/* How many branches the property rules out, when it has the first value that a branch allows. */
static int
score_tag(const GckUnion *choice, GckJson name)
{
	GckJson sample = GCK_JSON_NONE;
	int score = 0;

	for (int i = 0; i < choice->count; i++)
	{
		const GckNode *tag = tag_of(choice->branches[i].node, name);

		CHECK_FOR_INTERRUPTS();
		if (tag == NULL || gck_node_values(tag)->count == 0)
			continue;
		if (sample.kind == GCK_JSON_ABSENT)
			sample = gck_node_values(tag)->values[0];
		score += !gck_values_contain(gck_node_values(tag), sample);
	}
	return score;
}

/* The names of the properties with an enum or a const, in the first branch that has any. */
static List *
tag_candidates(const GckUnion *choice)
{
	List *properties = NIL;
	ListCell *cell;

	for (int i = 0; i < choice->count && properties == NIL; i++)
	{
		foreach(cell, conjuncts(choice->branches[i].node))
		{
			const GckObjectRules *rules = &((const GckNode *) lfirst(cell))->object;

			for (int j = 0; j < rules->nproperties && list_length(properties) < MAX_TAG_HOLDERS;
				 j++)
			{
				if (enumerator_of(&rules->properties[j]))
					properties = lappend(properties, &rules->properties[j]);
			}
		}
	}
	return properties;
}

/*
 * Finds the property that tells a union's branches apart.  Looking at it first keeps a recursive
 * union from validating the same subtree once for each branch, at every level.
 */
static void
choose_tag(GckUnion *choice)
{
	int best = 0;
	ListCell *cell;

	foreach(cell, tag_candidates(choice))
	{
		const GckProperty *property = lfirst(cell);
		int score = score_tag(choice, property->name);

		if (score > best)
		{
			best = score;
			choice->tag = property->name;
		}
	}
	for (int i = 0; best > 0 && i < choice->count; i++)
		choice->branches[i].tag = tag_of(choice->branches[i].node, choice->tag);
}

/* Links every node, and then finds each union's tag. */
void
gck_link_schema(GckSchema *schema)
{
	Progress *progress = palloc0(list_length(schema->nodes) * sizeof(Progress));
	ListCell *cell;
	ListCell *inner;

	foreach(cell, schema->nodes)
		link_node(schema, lfirst(cell), progress);
	foreach(cell, schema->nodes)
	{
		foreach(inner, ((GckNode *) lfirst(cell))->unions)
		{
			CHECK_FOR_INTERRUPTS();
			choose_tag(lfirst(inner));
		}
	}
	pfree(progress);
}
