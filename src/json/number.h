/*
 * number.h
 *		The stored form of numeric: reading it in place, and writing it from a JSON number's text.
 *
 * The server keeps this layout private, but cannot change it: it is on disk, and pg_upgrade keeps
 * it.  After the varlena header come one or two header words and then base-10000 digits, most
 * significant first, with no zero at either end.  A jsonb holds no NaN or infinity.  The tests
 * compare our bytes with the server's.
 */
#ifndef GCK_JSON_NUMBER_H
#define GCK_JSON_NUMBER_H

#include "lib/stringinfo.h"

#include "json/value.h"

/* The first header word.  In the short form it holds the weight too, in two's complement. */
#define GCK_NUMERIC_SHORT 0x8000
#define GCK_NUMERIC_SHORT_NEGATIVE 0x2000
#define GCK_NUMERIC_SHORT_SCALE_SHIFT 7
#define GCK_NUMERIC_SHORT_MAX 63 /* of its scale and of its weight */
#define GCK_NUMERIC_LONG_NEGATIVE 0x4000
#define GCK_NUMERIC_SPECIAL 0xC000

/* A numeric takes at most this many bytes more than its text. */
#define GCK_NUMBER_OVERHEAD 12

typedef struct GckNumber
{
	const char *digits;
	int ndigits; /* none for zero */
	int weight;	 /* the power of 10000 that the first digit stands for */
	int scale;	 /* decimal places as written */
	int sign;	 /* -1, 0 or 1 */
	Numeric numeric;
} GckNumber;

/* A numeric may have a one-byte varlena header, and so be unaligned. */
static inline int
gck_number_word(const char *words, int index)
{
	int16 word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

/* Is a detoasted numeric neither NaN nor an infinity? */
static inline bool
gck_number_is_finite(Numeric numeric)
{
	return (gck_number_word(VARDATA_ANY(numeric), 0) & GCK_NUMERIC_SPECIAL) != GCK_NUMERIC_SPECIAL;
}

/* Reads a number's header.  The digits stay where they are. */
static inline GckNumber
gck_number(GckJson value)
{
	const char *words = VARDATA_ANY(value.data);
	uint16 header = (uint16) gck_number_word(words, 0);
	bool is_short = likely(header & GCK_NUMERIC_SHORT);
	int header_words = is_short ? 1 : 2;
	GckNumber number;

	number.numeric = gck_json_numeric(value);
	number.digits = words + header_words * sizeof(int16);
	number.ndigits = (int) (value.data + value.len - number.digits) / 2;
	number.weight = is_short
						? (header & GCK_NUMERIC_SHORT_MAX) - (header & (GCK_NUMERIC_SHORT_MAX + 1))
						: gck_number_word(words, 1);
	number.scale = is_short ? (header >> GCK_NUMERIC_SHORT_SCALE_SHIFT) & GCK_NUMERIC_SHORT_MAX
							: header & (GCK_NUMERIC_LONG_NEGATIVE - 1);
	number.sign =
		(header & (is_short ? GCK_NUMERIC_SHORT_NEGATIVE : GCK_NUMERIC_LONG_NEGATIVE)) ? -1 : 1;
	if (number.ndigits == 0)
		number.sign = 0;
	return number;
}

/* Is its fraction zero, however it was written? */
static inline bool
gck_number_is_integer(const GckNumber *number)
{
	return number->ndigits <= number->weight + 1 || number->sign == 0;
}

/* Negative, zero or positive as "a" is less than, equal to or greater than "b". */
static inline int
gck_number_compare(const GckNumber *a, const GckNumber *b)
{
	if (a->sign != b->sign || a->sign == 0)
		return a->sign - b->sign;
	if (a->weight != b->weight)
		return (a->weight - b->weight) * a->sign;
	for (int i = 0; i < a->ndigits && i < b->ndigits; i++)
	{
		int difference = gck_number_word(a->digits, i) - gck_number_word(b->digits, i);

		if (difference != 0)
			return difference * a->sign;
	}
	return (a->ndigits - b->ndigits) * a->sign;
}

/* A detoasted, finite numeric as a JSON value. */
static inline GckJson
gck_number_to_json(Numeric numeric)
{
	return (GckJson){(const char *) numeric, VARSIZE_ANY(numeric), GCK_JSON_NUMBER};
}

/*
 * Writes the bytes that numeric_in would for a well-formed JSON number, at an int-aligned address,
 * and returns how many.  Returns 0 if the number has more than gatecheck.max_digits digits.
 * Takes the size of its exponent from *zeros.  With "as_float", a number that has an exponent gets
 * at least one decimal place.
 */
extern int gck_number_encode(const char *text, int len, bool as_float, char *out, int64 *zeros);

/* Appends the significant digits and, unless it is 0, the exponent: 0, 2e1, -1999e-2. */
extern void gck_number_canonical(StringInfo out, GckJson value);

#endif
