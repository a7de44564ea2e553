/*
 * values.h
 *		Finding and comparing JSON values: property names, enums and uniqueItems.
 *
 * Tables point to the values that they were given, and are allocated in the current context.
 */
#ifndef GCK_SCHEMA_VALUES_H
#define GCK_SCHEMA_VALUES_H

#include "json/value.h"

/* A set of GckJsonKinds. */
typedef uint8 GckKinds;

#define GCK_KIND(kind) ((GckKinds) (1 << (kind)))
#define GCK_BOOLEANS (GCK_KIND(GCK_JSON_FALSE) | GCK_KIND(GCK_JSON_TRUE))
#define GCK_CONTAINERS (GCK_KIND(GCK_JSON_ARRAY) | GCK_KIND(GCK_JSON_OBJECT))
#define GCK_ALL_KINDS ((GckKinds) (GCK_KIND(GCK_JSON_ABSENT) - 1))

/* A string's first and last bytes.  With its length, they are the whole of a short string. */
typedef struct GckNameEnds
{
	uint64 head;
	uint64 tail;
} GckNameEnds;

typedef struct GckName
{
	GckNameEnds ends;
	const char *text; /* NULL in a free slot */
	uint32 len;
	int index;
} GckName;

/* A hash table from strings to numbers, at most half full. */
typedef struct GckNameSet
{
	GckName *slots;
	uint32 mask;
} GckNameSet;

/* The values of an enum or a const. */
typedef struct GckValueSet
{
	GckNameSet strings;
	GckKinds kinds;
	int nothers;
	GckJson *others; /* all but the strings, sorted */
	int count;
	GckJson *values; /* as written */
} GckValueSet;

/* Reads a name's first and last bytes, and none beyond it. */
static inline GckNameEnds
gck_name_set_ends(GckJson name)
{
	GckNameEnds ends = {0, 0};

	if (name.len >= sizeof(uint64))
	{
		memcpy(&ends.head, name.data, sizeof(uint64));
		memcpy(&ends.tail, name.data + name.len - sizeof(uint64), sizeof(uint64));
	}
	else if (name.len >= sizeof(uint32))
	{
		uint32 head;
		uint32 tail;

		memcpy(&head, name.data, sizeof(uint32));
		memcpy(&tail, name.data + name.len - sizeof(uint32), sizeof(uint32));
		ends.head = head;
		ends.tail = tail;
	}
	else if (name.len > 0)
	{
		ends.head = (uint8) name.data[0] << 8 | (uint8) name.data[name.len / 2];
		ends.tail = (uint8) name.data[name.len - 1];
	}
	return ends;
}

extern GckName *gck_name_set_long_slot(const GckNameSet *names, GckJson name);

/* Mixes one word into a hash. */
static inline uint64
gck_name_set_mix(uint64 hash, uint64 word)
{
	hash = (hash ^ word) * UINT64CONST(0x9E3779B97F4A7C15);
	return hash ^ (hash >> 32);
}

/* The slot that holds the name, or the free one where it would go. */
static pg_attribute_always_inline GckName *
gck_name_set_probe(const GckNameSet *names, GckJson name, uint64 seed, bool is_long)
{
	GckNameEnds ends = gck_name_set_ends(name);
	uint32 at = (uint32) gck_name_set_mix(gck_name_set_mix(seed, ends.head), ends.tail);

	for (;; at++)
	{
		GckName *slot = &names->slots[at & names->mask];

		if (slot->ends.head == ends.head && slot->ends.tail == ends.tail && slot->len == name.len &&
			(!is_long || memcmp(slot->text, name.data, name.len) == 0))
			return slot;
		if (slot->text == NULL)
			return slot;
	}
}

/* Finds the slot for a name of any length. */
static pg_attribute_always_inline GckName *
gck_name_set_slot(const GckNameSet *names, GckJson name)
{
	if (name.len > sizeof(GckNameEnds))
		return gck_name_set_long_slot(names, name);
	return gck_name_set_probe(names, name, name.len, false);
}

/* The name's number, or -1. */
static pg_attribute_always_inline int
gck_name_set_find(const GckNameSet *names, GckJson name)
{
	return gck_name_set_slot(names, name)->index;
}

extern void gck_name_set_init(GckNameSet *names, uint32 capacity);

/* Returns the number that the name has already, else "index". */
extern int gck_name_set_add(GckNameSet *names, GckJson name, int index);

/* An array's elements, newly allocated. */
extern GckJson *gck_values_of_array(GckJson array);

extern bool gck_values_are_unique(GckJson array);

extern GckValueSet *gck_values_create_set(GckJson *values, int count);
extern bool gck_values_contain_other(const GckValueSet *set, GckJson value);

/* Is the value in the set? */
static inline bool
gck_values_contain(const GckValueSet *set, GckJson value)
{
	if (value.kind == GCK_JSON_STRING)
		return gck_name_set_find(&set->strings, value) >= 0;
	return gck_values_contain_other(set, value);
}

/* A C string as a JSON value, which points to it. */
static inline GckJson
gck_values_string(const char *text)
{
	return (GckJson){text, (uint32) strlen(text), GCK_JSON_STRING};
}

/* Is the value this very string? */
static inline bool
gck_values_is_string(GckJson value, const char *text)
{
	return value.kind == GCK_JSON_STRING && value.len == strlen(text) &&
		   memcmp(value.data, text, value.len) == 0;
}

#endif
