/*
 * value.h
 *		Reading jsonb in place.
 *
 * A GckJson points into a detoasted jsonb and is valid as long as that is.  Nothing here allocates.
 */
#ifndef GCK_JSON_VALUE_H
#define GCK_JSON_VALUE_H

#include "utils/jsonb.h"
#include "utils/numeric.h"

#include "base/compat.h"

typedef enum GckJsonKind
{
	GCK_JSON_STRING,
	GCK_JSON_NUMBER,
	GCK_JSON_FALSE,
	GCK_JSON_TRUE,
	GCK_JSON_NULL,
	GCK_JSON_ARRAY,
	GCK_JSON_OBJECT,
	GCK_JSON_ABSENT
} GckJsonKind;

typedef struct GckJson
{
	const char *data; /* a string's bytes (no terminator), a Numeric or a JsonbContainer */
	uint32 len;
	GckJsonKind kind;
} GckJson;

#define GCK_JSON_NONE ((GckJson){NULL, 0, GCK_JSON_ABSENT})

/* A position in a run of a container's children: its elements, its keys or its values. */
typedef struct GckJsonCursor
{
	const JEntry *entry;
	const char *base;
	uint32 offset;
} GckJsonCursor;

/* The number of an array's elements or an object's members. */
static inline uint32
gck_json_count(GckJson container)
{
	Assert(container.kind == GCK_JSON_ARRAY || container.kind == GCK_JSON_OBJECT);
	return JsonContainerSize((const JsonbContainer *) container.data);
}

/* A cursor at child number "index".  An object's keys come first, in order, then its values. */
static inline GckJsonCursor
gck_json_cursor(GckJson container, uint32 index)
{
	const JsonbContainer *c = (const JsonbContainer *) container.data;
	uint32 children = JsonContainerSize(c) * (container.kind == GCK_JSON_OBJECT ? 2 : 1);
	GckJsonCursor cursor = {&c->children[index], (const char *) &c->children[children], 0};

	Assert(index <= children);
	while (index-- > 0)
	{
		cursor.offset += JBE_OFFLENFLD(c->children[index]);
		if (JBE_HAS_OFF(c->children[index]))
			break;
	}
	return cursor;
}

/* Is a container an array or an object? */
static inline GckJsonKind
gck_json_container_kind(const JsonbContainer *container)
{
	return (GckJsonKind) (GCK_JSON_ARRAY + JsonContainerIsObject(container));
}

/* Returns the child at the cursor and moves on.  The caller counts. */
static inline GckJson
gck_json_next(GckJsonCursor *cursor)
{
	JEntry entry = *cursor->entry++;
	uint32 start = cursor->offset;
	GckJson value;

	JBE_ADVANCE_OFFSET(cursor->offset, entry);

	/* Numbers and containers begin at an aligned address. */
	start += -start & (JBE_ISNUMERIC(entry) | JBE_ISCONTAINER(entry)) * (ALIGNOF_INT - 1);
	value.data = cursor->base + start;
	value.len = cursor->offset - start;
	value.kind = (GckJsonKind) ((entry & JENTRY_TYPEMASK) >> 28);
	if (JBE_ISCONTAINER(entry))
		value.kind = gck_json_container_kind((const JsonbContainer *) value.data);
	return value;
}

/* The same, where the child is known to be an object's key. */
static inline GckJson
gck_json_next_key(GckJsonCursor *cursor)
{
	JEntry entry = *cursor->entry++;
	uint32 start = cursor->offset;

	Assert(JBE_ISSTRING(entry));
	JBE_ADVANCE_OFFSET(cursor->offset, entry);
	return (GckJson){cursor->base + start, cursor->offset - start, GCK_JSON_STRING};
}

/* A container's child by number.  To visit them all, a cursor is quicker. */
static inline GckJson
gck_json_child(GckJson container, uint32 index)
{
	GckJsonCursor cursor = gck_json_cursor(container, index);

	return gck_json_next(&cursor);
}

/* A document's top value. */
static inline GckJson
gck_json_root(const Jsonb *document)
{
	GckJson root = {(const char *) &document->root, VARSIZE(document) - VARHDRSZ,
					gck_json_container_kind(&document->root)};

	Assert(!VARATT_IS_EXTENDED(document));
	return unlikely(JsonContainerIsScalar(&document->root)) ? gck_json_child(root, 0) : root;
}

/* A number as the server's type. */
static inline Numeric
gck_json_numeric(GckJson number)
{
	Assert(number.kind == GCK_JSON_NUMBER);
	return (Numeric) number.data;
}

/* jsonb's order of keys: shorter first, then by bytes. */
static inline int
gck_json_compare_keys(const char *a, uint32 alen, const char *b, uint32 blen)
{
	if (alen != blen)
		return alen < blen ? -1 : 1;
	return memcmp(a, b, alen);
}

/* An object's member; absent if there is none, or if "object" is something else. */
extern GckJson gck_json_member(GckJson object, const char *name, uint32 len);

/* An object's member by a C string; absent if there is none. */
static inline GckJson
gck_json_get(GckJson object, const char *name)
{
	return gck_json_member(object, name, strlen(name));
}

/* Is it null or absent? */
static inline bool
gck_json_is_null(GckJson value)
{
	return value.kind == GCK_JSON_NULL || value.kind == GCK_JSON_ABSENT;
}

#endif
