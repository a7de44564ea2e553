/*
 * encode.h
 *		From spans to jsonb.
 */
#ifndef GCK_JSON_ENCODE_H
#define GCK_JSON_ENCODE_H

#include "lib/stringinfo.h"

#include "json/syntax.h"

/* What well-formed JSON can say, and jsonb cannot hold or would lose. */
typedef enum GckEncodeFault
{
	GCK_ENCODE_DUPLICATE_KEY,
	GCK_ENCODE_BAD_ESCAPE,
	GCK_ENCODE_LONG_NUMBER,
	GCK_ENCODE_MANY_ZEROS
} GckEncodeFault;

/* An array's element, or with its key, an object's member. */
typedef struct GckJsonChild
{
	GckJson key;
	GckJson value;
} GckJsonChild;

/* A new array or object with copies of these children.  Sorts members, whose keys must differ. */
extern GckJson gck_encode_container(GckJsonKind kind, GckJsonChild *children, uint32 count);

/* An array of known length that is written one element at a time, so that none need be kept. */
typedef struct GckArrayWriter
{
	StringInfoData bytes;
	uint32 count;
	uint32 written;
} GckArrayWriter;

extern void gck_encode_array_begin(GckArrayWriter *array, uint32 count);
extern void gck_encode_array_add(GckArrayWriter *array, GckJson element);
extern GckJson gck_encode_array_end(GckArrayWriter *array);

/*
 * Returns the bytes that jsonb_in would; or NULL, a fault and its place in the text.  With
 * "as_floats", each number that has an exponent also gets a fraction.
 */
extern Jsonb *gck_encode_jsonb(const GckSpan *value, bool as_floats, GckEncodeFault *fault,
							   const char **place);

/* Are an object's own keys all different, and all such as the database can hold? */
extern bool gck_encode_keys_are_sound(const GckSpan *object);

#endif
