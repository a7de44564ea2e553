/*
 * mutator.h
 *		What the files that derive mutations share.
 *
 * A mutation comes with the set of gates that own it, one of which has to stop it.  With none it
 * is a probe: the contract may let it through, and the result shows whether it does.
 */
#ifndef GCK_MUTATE_MUTATOR_H
#define GCK_MUTATE_MUTATOR_H

#include "mutate/mutate.h"
#include "schema/node.h"
#include "json/spans.h"

typedef uint32 GckGates;

#define GCK_GATES(gate) ((GckGates) 1 << (gate))
#define GCK_PROBE ((GckGates) 0)

/* The schema's if it refuses it, and otherwise a probe. */
#define GCK_IF_REFUSED GCK_GATES(GCK_GATE_NONE)

/* The schema's, unless a later gate stops it. */
#define GCK_ANY_GATE (GCK_GATES(GCK_GATE_EFFECT) - GCK_GATES(GCK_GATE_SCHEMA))

typedef struct GckMutator
{
	const GckAdmission *good;
	const char *text;
	const GckVersion *baseline; /* what it stops must still be stopped; or NULL */
	bool sees_rows;				/* the user may be shown what the rows hold */
	GckMutationSink sink;
	void *arg;
	MemoryContext scratch; /* reset after each mutation */
} GckMutator;

/* What the contract does with a value. */
typedef struct GckDependents
{
	Bitmapset *steps;	 /* the ids of those that depend on it */
	GckGates gates;		 /* those whose verdict depends on it, through any step */
	const GckStep *lock; /* one that found its row by this very value, or NULL */
	int element;		 /* on which it did */
	bool looked_up;		 /* some lock or read depends on it */
	bool written;		 /* some effect does, or the caller writes */
} GckDependents;

/* A value in the proposal, or a member that it could have. */
typedef struct GckPlace
{
	const char *pointer;
	const char *name; /* NULL unless it is an object's member */
	GckJson value;	  /* for an absent member, some value of a type that it could have */
	List *nodes;	  /* the GckNodes that apply to it */
	bool flexible;	  /* another branch of the schema may take what these nodes do not */
	GckDependents use;

	/* Another value goes between "start" and "end" in the text, after "lead". */
	const GckSpan *span; /* NULL if it is absent */
	const char *start;
	const char *end;
	const char *lead;
} GckPlace;

/* mutate.c.  Values are JSON text. */
extern void gck_mutate_value(GckMutator *mutator, const GckPlace *place, const char *kind,
							 const char *value, GckGates owners);

/* The gate that would stop this value, without reporting it.  "not_found" may be NULL. */
extern GckGate gck_mutate_try(GckMutator *mutator, const GckPlace *place, const char *value,
							  bool *not_found);

/* walk.c, number.c, string.c: what there is to try in each kind of place. */
extern void gck_mutate_walk(GckMutator *mutator, const GckSpan *root);
extern void gck_mutate_number(GckMutator *mutator, const GckPlace *place);
extern void gck_mutate_string(GckMutator *mutator, const GckPlace *place);

/* Another JSON type, which the schema must refuse if none of the place's nodes takes it. */
extern void gck_mutate_type(GckMutator *mutator, const GckPlace *place, const char *kind,
							const char *value, GckJsonKind type);

/*
 * Both sides of a length's or count's bounds.  A resizer gives NULL for what is too large to send.
 */
typedef const char *(*GckResize)(const GckPlace *place, const GckNode *node, uint32 size);
extern void gck_mutate_range(GckMutator *mutator, const GckPlace *place, const GckNode *node,
							 const char *what, GckRange range, GckResize resize);

/* identity.c: values that name a row, a tenant or a revision. */
extern void gck_mutate_identity(GckMutator *mutator, const GckPlace *place);

/* Other values, as JSON text: those that the nodes list, or else some that look like this one. */
extern List *gck_mutate_others(GckJson value, const List *nodes);
extern bool gck_mutate_is_listed(const List *nodes);

/* The first of these values that the schema takes in the place; else the first. */
extern const char *gck_mutate_well_formed(GckMutator *mutator, const GckPlace *place,
										  const List *values);

/* rows.c: the rows that one lock found. */
extern List *gck_mutate_items_of(const GckAdmission *admission, const GckStep *lock);

/* rows.c: what only the live rows can tell.  They tell nothing if they may not be read. */
extern bool gck_mutate_mirrors_row(const GckMutator *mutator, const GckPlace *place);
extern void gck_mutate_foreign_rows(GckMutator *mutator, const GckPlace *place);

/* dependents.c.  The source is the proposal or the context; a field is one of the context's. */
extern GckDependents gck_dependents_of(const GckAdmission *admission, GckSource source,
									   const char *pointer);
extern GckDependents gck_dependents_of_field(const GckAdmission *admission, const char *name);

/* Does a fragment use a column of some lock or read? */
extern bool gck_dependents_has_rows(const GckFragment *fragment);

/* Does a lock depend on the context, or an authorization rule on both the context and a row? */
extern bool gck_dependents_asks_whose(const GckAdmission *admission);

/* Who owns a value that the place's nodes refuse. */
static inline GckGates
gck_place_schema(const GckPlace *place)
{
	return place->flexible ? GCK_IF_REFUSED : GCK_GATES(GCK_GATE_SCHEMA);
}

/* Who owns a value that no sound contract takes: whatever depends on it, or else "usual". */
static inline GckGates
gck_place_owners(const GckPlace *place, GckGate usual)
{
	return place->use.gates ? place->use.gates : GCK_GATES(usual);
}

#endif
