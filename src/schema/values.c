/*
 * values.c
 *		Finding and comparing JSON values: property names, enums and uniqueItems.
 *
 * Only a schema's strings go into hash tables.  A document's values are sorted instead, so that
 * no choice of them makes the work quadratic.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "schema/values.h"
#include "json/canonical.h"

/* Up to this many elements, comparing every pair is quicker than sorting. */
#define FEW_ELEMENTS 12

/* Makes an empty table for at most this many names. */
void
gck_name_set_init(GckNameSet *names, uint32 capacity)
{
	uint32 size = pg_nextpower2_32(capacity * 3 + 1);

	names->slots = palloc0(mul_size(size, sizeof(GckName)));
	names->mask = size - 1;
	for (uint32 i = 0; i < size; i++)
		names->slots[i].index = -1;
}

/* Finds the slot for a name so long that its middle must be hashed and compared too. */
GckName *
gck_name_set_long_slot(const GckNameSet *names, GckJson name)
{
	uint64 seed = name.len;

	for (uint32 at = sizeof(uint64); at + sizeof(uint64) < name.len; at += sizeof(uint64))
	{
		uint64 word;

		memcpy(&word, name.data + at, sizeof(word));
		seed = gck_name_set_mix(seed, word);
	}
	return gck_name_set_probe(names, name, seed, true);
}

/* Adds a name unless it is there, and returns its number. */
int
gck_name_set_add(GckNameSet *names, GckJson name, int index)
{
	GckName *slot = gck_name_set_slot(names, name);

	CHECK_FOR_INTERRUPTS();
	if (slot->text == NULL)
		*slot = (GckName){gck_name_set_ends(name), name.data, name.len, index};
	return slot->index;
}

/* gck_json_compare() for qsort() and bsearch(). */
static int
compare_pointed(const void *a, const void *b)
{
	return gck_json_compare(*(const GckJson *) a, *(const GckJson *) b);
}

/* An array's elements as a C array. */
GckJson *
gck_values_of_array(GckJson array)
{
	uint32 count = gck_json_count(array);
	GckJson *values = palloc(mul_size(count, sizeof(GckJson)));
	GckJsonCursor cursor = gck_json_cursor(array, 0);

	for (uint32 i = 0; i < count; i++)
		values[i] = gck_json_next(&cursor);
	return values;
}

/* Are a short array's elements all different?  Compares every pair. */
static bool
few_are_unique(GckJson array, uint32 count)
{
	GckJson values[FEW_ELEMENTS];
	GckJsonCursor cursor = gck_json_cursor(array, 0);

	Assert(count <= FEW_ELEMENTS);
	for (uint32 i = 0; i < count; i++)
	{
		values[i] = gck_json_next(&cursor);
		for (uint32 j = 0; j < i; j++)
		{
			if (values[i].kind == GCK_JSON_STRING && values[i].len != values[j].len)
				continue;
			if (gck_json_compare(values[i], values[j]) == 0)
				return false;
		}
	}
	return true;
}

/* Are an array's elements all different? */
bool
gck_values_are_unique(GckJson array)
{
	uint32 count = gck_json_count(array);
	GckJson *values;
	bool unique = true;

	if (count <= FEW_ELEMENTS)
		return few_are_unique(array, count);
	values = gck_values_of_array(array);
	qsort(values, count, sizeof(GckJson), compare_pointed);
	for (uint32 i = 1; unique && i < count; i++)
		unique = gck_json_compare(values[i - 1], values[i]) != 0;
	pfree(values);
	return unique;
}

/* Makes a set of the values, whose array it keeps. */
GckValueSet *
gck_values_create_set(GckJson *values, int count)
{
	GckValueSet *set = palloc0(sizeof(GckValueSet));

	set->values = values;
	set->count = count;
	set->others = palloc(mul_size(count, sizeof(GckJson)));
	gck_name_set_init(&set->strings, count);
	for (int i = 0; i < count; i++)
	{
		set->kinds |= GCK_KIND(values[i].kind);
		if (values[i].kind == GCK_JSON_STRING)
			gck_name_set_add(&set->strings, values[i], i);
		else
			set->others[set->nothers++] = values[i];
	}
	qsort(set->others, set->nothers, sizeof(GckJson), compare_pointed);
	return set;
}

/* Is a value that is not a string in the set? */
bool
gck_values_contain_other(const GckValueSet *set, GckJson value)
{
	Assert(value.kind != GCK_JSON_STRING);
	return bsearch(&value, set->others, set->nothers, sizeof(GckJson), compare_pointed) != NULL;
}
