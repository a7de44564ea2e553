/*
 * shape.h
 *		What a contract's schema says about one place in a document: its fields and its SQL type.
 *
 * Shapes see through $ref, allOf, unions and nullable forms.  They live as long as their schema.
 */
#ifndef GCK_SCHEMA_SHAPE_H
#define GCK_SCHEMA_SHAPE_H

#include "schema/schema.h"
#include "schema/values.h"

typedef struct GckShape GckShape;

extern const GckShape *gck_shape_root(const GckSchema *schema);

/* The names (char *) of the properties that any branch describes here. */
extern List *gck_shape_field_names(const GckShape *shape);

/* The property with exactly this name, or NULL if the schema does not describe it. */
extern const GckShape *gck_shape_field(const GckShape *shape, const char *name);

/* Does some branch that describes properties here require this one, or with "always", each? */
extern bool gck_shape_requires(const GckShape *shape, const char *name, bool always);

extern bool gck_shape_takes_null(const GckShape *shape);
extern GckKinds gck_shape_kinds(const GckShape *shape);

/* An array's elements, or NULL if there can be no array here. */
extern const GckShape *gck_shape_items(const GckShape *shape);

/* Every GckNode (schema/node.h) that may apply here, from all branches.  Not to be changed. */
extern List *gck_shape_nodes(const GckShape *shape);

/* text, bigint, numeric, boolean, uuid, date, timestamptz or jsonb. */
extern Oid gck_shape_type(const GckShape *shape);

#endif
