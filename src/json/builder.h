/*
 * builder.h
 *		Building the jsonb documents that receipts and evidence carry.
 *
 * Start from a zeroed builder.  "key" is NULL for the root and for an array's elements.  Strings
 * and values from other documents are not copied until their container is closed.
 */
#ifndef GCK_JSON_BUILDER_H
#define GCK_JSON_BUILDER_H

#include "json/value.h"

typedef struct GckBuilder
{
	struct GckOpenContainer *state; /* the innermost; NULL before the root, and after it */
} GckBuilder;

extern void gck_build_object(GckBuilder *builder, const char *key);
extern void gck_build_array(GckBuilder *builder, const char *key);
extern void gck_build_end(GckBuilder *builder);

/* A NULL string is JSON's null. */
extern void gck_build_string(GckBuilder *builder, const char *key, const char *string);
extern void gck_build_integer(GckBuilder *builder, const char *key, int64 number);
extern void gck_build_json(GckBuilder *builder, const char *key, GckJson value);

/* Adds all of an object's members.  A member added later replaces one of the same name. */
extern void gck_build_members(GckBuilder *builder, GckJson object);

/* What to_jsonb() gives. */
extern void gck_build_datum(GckBuilder *builder, const char *key, Datum value, bool isnull,
							Oid type);

/* Ends the root container. */
extern Jsonb *gck_build_finish(GckBuilder *builder);

/* The way back from gck_build_datum().  Raises if the value is not of that type. */
extern Datum gck_json_to_datum(GckJson value, Oid type, bool *isnull);

extern Jsonb *gck_json_empty_object(void);
extern Jsonb *gck_json_empty_array(void);

#endif
