/*
 * applied.c
 *		The nodes that apply to one value in a document, and the branch that a union meant.
 *
 * The value need not pass.  Of a union's branches, the one meant is the only one that the value's
 * kind and tag allow; else the one that passes and describes most of it; else the closest.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "schema/applied.h"

static void add(GckApplied *set, const GckApplication *from, const GckNode *node);

/* Makes an empty set. */
static void
init(GckApplied *set, GckRun *run, GckJson value, bool unconditional)
{
	set->run = run;
	set->value = value;
	set->unconditional = unconditional;
	set->count = 0;
	set->capacity = lengthof(set->few);
	set->entries = set->few;
}

/* Frees what the set holds, so that a long array takes no more memory than a short one. */
void
gck_applied_end(GckApplied *set)
{
	for (int i = 0; i < set->count; i++)
	{
		list_free(set->entries[i].undecided);
		if (set->entries[i].inner != NULL)
		{
			gck_applied_end(set->entries[i].inner);
			pfree(set->entries[i].inner);
		}
	}
	if (set->entries != set->few)
		pfree(set->entries);
}

/* Does the set's value pass a node, in an entry's dynamic scope? */
static bool
passes(GckApplied *set, const GckApplication *from, const GckNode *node)
{
	set->run->scope = from->scope;
	return gck_check(set->run, node, set->value);
}

/* Adds a node that describes properties but demands nothing. */
static void
add_incidental(GckApplied *set, const GckApplication *from, const GckNode *node)
{
	GckApplication incidental = *from;

	incidental.incidental = true;
	add(set, &incidental, node);
}

/* How like an object is to what a node describes, going by its own members only. */
static int
likeness(GckApplied *set, const GckApplication *from, const GckNode *node)
{
	int score = -node->object.nrequired;
	ListCell *cell;

	Assert(set->value.kind == GCK_JSON_OBJECT);
	if (!gck_run_spend(set->run, 1 + gck_json_count(set->value)))
		return 0;
	for (GckChildren each = gck_children(set->value); gck_children_next(&each);)
	{
		const GckProperty *property = gck_node_property(node, each.key);

		if (property == NULL)
			continue;
		score += 2 + property->required;
		set->run->scope = from->scope;
		if (property->node && gck_check(set->run, property->node, each.value))
			score++;
	}
	foreach(cell, node->all_of)
		score += likeness(set, from, lfirst(cell));
	foreach(cell, node->unions)
	{
		const GckUnion *choice = lfirst(cell);
		int best = PG_INT32_MIN;

		for (int i = 0; i < choice->count; i++)
		{
			int other = likeness(set, from, choice->branches[i].node);

			best = Max(best, other);
		}
		score += best;
	}
	return score;
}

/* The same for an array, going by the elements that pass. */
static int
count_fitting(GckApplied *set, const GckArrayRules *rules)
{
	GckChildren each = gck_children(set->value);
	int count = 0;

	Assert(set->value.kind == GCK_JSON_ARRAY);
	while (gck_children_next(&each) && gck_run_spend(set->run, 1))
	{
		const GckNode *item = gck_node_item(rules, each.index);

		count += item && (item->kinds & GCK_KIND(each.value.kind));
		count += item && gck_check(set->run, item, each.value);
	}
	return count;
}

/* NULL if the branches only list values, of which none is nearer than another. */
static const GckNode *
closest(GckApplied *set, const GckApplication *from, List *candidates)
{
	const GckNode *best = NULL;
	int best_score = PG_INT32_MIN;
	ListCell *cell;

	foreach(cell, candidates)
	{
		const GckNode *branch = lfirst(cell);
		const GckNode *decider = branch->via[set->value.kind];
		int score;

		if (branch->enumerator)
			continue;
		if (set->value.kind == GCK_JSON_OBJECT)
			score = likeness(set, from, branch);
		else
		{
			GckFaults faults = gck_check_faults(set->run, decider, set->value);

			/* The wrong type hides whatever else is wrong. */
			score = (faults & GCK_FAULT(GCK_FAULT_TYPE)) ? -GCK_NUM_FAULTS : -pg_popcount32(faults);
		}
		if (set->value.kind == GCK_JSON_ARRAY)
			score += count_fitting(set, &decider->array);
		if (score > best_score)
		{
			best = branch;
			best_score = score;
		}
	}
	return best;
}

/* Returns the branch meant among several, or NULL.  Sets *passing to those that pass. */
static const GckNode *
choose(GckApplied *set, const GckApplication *from, List *candidates, List **passing)
{
	const GckNode *best = NULL;
	uint32 fewest = 0;
	ListCell *cell;

	foreach(cell, candidates)
	{
		set->run->doubts = 0;
		if (!passes(set, from, lfirst(cell)))
			continue;
		*passing = lappend(*passing, lfirst(cell));
		if (best == NULL || set->run->doubts < fewest)
		{
			best = lfirst(cell);
			fewest = set->run->doubts;
		}
	}

	/* A branch can pass just because it ignores the property that another branch finds wrong. */
	if (best == NULL || (set->run->rejected && fewest > 0 && set->value.kind == GCK_JSON_OBJECT))
	{
		const GckNode *nearest = closest(set, from, candidates);

		if (best == NULL || (nearest && likeness(set, from, nearest) > likeness(set, from, best)))
			return nearest;
	}
	return best;
}

/* Returns false if no one branch was meant. */
static bool
add_union(GckApplied *set, const GckApplication *from, const GckUnion *choice)
{
	GckJson tag = gck_check_tag(choice, set->value);
	GckApplication chosen = *from;
	const GckNode *meant;
	List *candidates = NIL;
	List *passing = NIL;
	ListCell *cell;

	gck_run_spend(set->run, choice->count);
	for (int i = 0; i < choice->count; i++)
	{
		if (gck_check_is_candidate(&choice->branches[i], set->value, tag))
			candidates = lappend(candidates, choice->branches[i].node);
	}
	if (list_length(candidates) == 1)
		meant = linitial(candidates);
	else
		meant = choose(set, from, candidates, &passing);
	if (choice->exclusive && list_length(passing) > 1)
		meant = NULL;

	if (list_length(candidates) > 1 || tag.kind != GCK_JSON_ABSENT)
		chosen.branch = meant;
	add(set, &chosen, meant);
	foreach(cell, passing)
		add_incidental(set, from, lfirst(cell));
	list_free(candidates);
	list_free(passing);
	return meant != NULL;
}

/* Adds the side of an "if" that is taken, and the schemas that present properties call for. */
static void
add_conditional(GckApplied *set, const GckApplication *from)
{
	const GckNode *node = from->node;
	ListCell *cell;

	if (node->condition && passes(set, from, node->condition))
	{
		add(set, from, node->then);
		add_incidental(set, from, node->condition);
	}
	else if (node->condition)
		add(set, from, node->otherwise);

	foreach(cell, node->object.dependencies)
	{
		const GckDependency *dependency = lfirst(cell);
		GckJson name = dependency->name;

		if (gck_json_member(set->value, name.data, name.len).kind != GCK_JSON_ABSENT)
			add(set, from, dependency->node);
	}
}

/* Returns the new entry's position, or -1 if the set has it already. */
static int
append(GckApplied *set, const GckApplication *entry)
{
	for (int i = 0; i < set->count; i++)
	{
		const GckApplication *other = &set->entries[i];

		if (other->node == entry->node && other->scope == entry->scope &&
			(entry->incidental || !other->incidental))
			return -1;
	}
	if (set->count == set->capacity)
	{
		GckApplication *larger = palloc(2 * sizeof(GckApplication) * set->capacity);

		memcpy(larger, set->entries, sizeof(GckApplication) * set->capacity);
		if (set->entries != set->few)
			pfree(set->entries);
		set->entries = larger;
		set->capacity *= 2;
	}
	set->entries[set->count] = *entry;
	return set->count++;
}

/* Adds a node, which may be NULL, and the subschemas that it applies to the same value. */
static void
add(GckApplied *set, const GckApplication *from, const GckNode *node)
{
	GckApplication entry = {node, from->scope, from->branch, from->incidental};
	int position;
	ListCell *cell;

	if (node == NULL || (node->nullable && set->value.kind == GCK_JSON_NULL) ||
		!gck_run_spend(set->run, 1 + set->count / 8))
		return;
	if (node->enters_scope)
		entry.scope = gck_scope_enter(from->scope, node, palloc(sizeof(GckScope)));
	position = append(set, &entry);
	if (position < 0 || !(node->types & GCK_KIND(set->value.kind)))
		return;

	foreach(cell, node->all_of)
		add(set, &entry, lfirst(cell));
	if (node->dynamic_target)
		add(set, &entry, gck_scope_resolve(entry.scope, node));
	foreach(cell, node->unions)
	{
		if (!add_union(set, &entry, lfirst(cell)))
			set->entries[position].undecided =
				lappend(set->entries[position].undecided, lfirst(cell));
	}
	if (!set->unconditional)
		add_conditional(set, &entry);
}

/* Makes the set for a value that has to pass one node. */
void
gck_applied_start(GckApplied *set, GckRun *run, const GckNode *node, GckJson value,
				  bool unconditional)
{
	GckApplication top = {0};

	init(set, run, value, unconditional);
	add(set, &top, node);
}

/* While a union is undecided, nothing is known to be left over. */
static bool
is_evaluated(GckApplied *parent, GckApplication *entry, const GckChildren *child)
{
	if (entry->inner == NULL)
	{
		entry->inner = palloc(sizeof(GckApplied));
		init(entry->inner, parent->run, parent->value, false);
		add(entry->inner, entry, entry->node);
	}
	for (int i = 0; i < entry->inner->count; i++)
	{
		const GckApplication *inner = &entry->inner->entries[i];

		parent->run->scope = inner->scope;
		if (inner->undecided != NIL || gck_check_evaluates(parent->run, inner->node, entry->node,
														   child->key, child->index, child->value))
			return true;
	}
	return false;
}

/* Adds what an entry's node says of one member.  Returns whether it describes that member. */
static bool
add_member(GckApplied *set, const GckApplication *from, GckJson key)
{
	const GckObjectRules *rules = &from->node->object;
	const GckProperty *property = gck_node_property(from->node, key);
	bool matched = property && property->node;
	ListCell *cell;

	Assert(key.kind == GCK_JSON_STRING);
	if (matched)
		add(set, from, property->node);
	foreach(cell, rules->patterns)
	{
		const GckPatternProperty *pattern = lfirst(cell);

		if (gck_run_matches(set->run, &pattern->regex, key))
		{
			add(set, from, pattern->node);
			matched = true;
		}
	}
	if (!matched)
		add(set, from, rules->additional);
	return matched || property || rules->additional || gck_node_values(from->node);
}

/* The entry that closes the set's object, or NULL if none does or a union is undecided. */
const GckApplication *
gck_applied_closer(const GckApplied *set)
{
	const GckApplication *closer = NULL;

	for (int i = 0; set->value.kind == GCK_JSON_OBJECT && i < set->count; i++)
	{
		const GckApplication *entry = &set->entries[i];

		if (entry->incidental)
			continue;
		if (entry->undecided != NIL)
			return NULL;
		if (closer == NULL && entry->node->object.closed)
			closer = entry;
	}
	return closer;
}

/* A member that only incidental nodes let into a closed object is held to them in full. */
static void
promote_incidental(GckApplied *set, const GckApplied *parent)
{
	for (int i = 0; i < set->count; i++)
	{
		if (!set->entries[i].incidental)
			return;
	}
	if (set->count == 0 || gck_applied_closer(parent) == NULL)
		return;
	for (int i = 0; i < set->count; i++)
		set->entries[i].incidental = false;
}

/* Makes the set for a child.  Returns whether the parent's nodes describe that child. */
bool
gck_applied_descend(GckApplied *set, GckApplied *parent, const GckChildren *child)
{
	bool described = false;

	init(set, parent->run, child->value, parent->unconditional);
	for (int i = 0; i < parent->count && gck_run_spend(set->run, 1); i++)
	{
		GckApplication *from = &parent->entries[i];
		const GckNode *unevaluated = gck_node_unevaluated(from->node, parent->value.kind);

		if (!(from->node->types & GCK_KIND(parent->value.kind)))
			continue;
		if (parent->value.kind == GCK_JSON_OBJECT)
			described |= add_member(set, from, child->key);
		else
			add(set, from, gck_node_item(&from->node->array, child->index));

		if (unevaluated && !is_evaluated(parent, from, child))
		{
			add(set, from, unevaluated);
			described = true;
		}
	}
	promote_incidental(set, parent);
	return described;
}
