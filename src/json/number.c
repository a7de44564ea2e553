/*
 * number.c
 *		Between a JSON number's text and the stored form of numeric.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/settings.h"
#include "json/number.h"

#define GROUP_DIGITS 4

static const uint16 powers_of_ten[GROUP_DIGITS] = {1, 10, 100, 1000};

/* The power of 10000 to which a power of 10 belongs. */
static inline int
group_of(int power)
{
	return (power >= 0 ? power : power - (GROUP_DIGITS - 1)) / GROUP_DIGITS;
}

/* Reads what follows the "e".  Past every limit it stops counting, rather than overflow. */
static int
read_exponent(const char *text, const char *end)
{
	bool negative = *text == '-';
	int exponent = 0;

	if (*text == '-' || *text == '+')
		text++;
	for (; text < end && exponent <= gck_max_digits; text++)
		exponent = exponent * 10 + (*text - '0');
	return negative ? -exponent : exponent;
}

/* Writes a numeric's header words, in the short form where that can hold them. */
static uint16 *
put_header(uint16 *out, bool negative, int weight, int scale)
{
	if (scale <= GCK_NUMERIC_SHORT_MAX && weight <= GCK_NUMERIC_SHORT_MAX &&
		weight >= -GCK_NUMERIC_SHORT_MAX - 1)
		*out++ = GCK_NUMERIC_SHORT | (negative ? GCK_NUMERIC_SHORT_NEGATIVE : 0) |
				 (scale << GCK_NUMERIC_SHORT_SCALE_SHIFT) |
				 (weight & (2 * GCK_NUMERIC_SHORT_MAX + 1));
	else
	{
		*out++ = (negative ? GCK_NUMERIC_LONG_NEGATIVE : 0) | scale;
		*out++ = (uint16) weight;
	}
	return out;
}

/* Packs decimal digits, the first of which has the given power of 10, and skips the point. */
static uint16 *
put_digits(uint16 *out, const char *digit, const char *end, int power)
{
	int place = power - group_of(power) * GROUP_DIGITS;

	*out = 0;
	for (; digit < end; digit++)
	{
		if (*digit == '.')
			continue;
		if (place < 0)
		{
			*++out = 0;
			place = GROUP_DIGITS - 1;
		}
		*out += (*digit - '0') * powers_of_ten[place--];
	}
	return out + 1;
}

/* Converts a JSON number's text without numeric_in, which allocates and may raise. */
int
gck_number_encode(const char *text, int len, bool as_float, char *out, int64 *zeros)
{
	bool negative = *text == '-';
	const char *first = text + negative;
	const char *end = first;
	const char *point = NULL;
	uint16 *word = (uint16 *) (out + VARHDRSZ);
	int exponent;
	int whole;
	int decimals;
	int scale;
	int power;

	Assert(len > 0 && (uintptr_t) out % ALIGNOF_INT == 0);
	for (; end < text + len && *end != 'e' && *end != 'E'; end++)
		if (*end == '.')
			point = end;
	exponent = end < text + len ? read_exponent(end + 1, text + len) : 0;
	whole = (int) ((point ? point : end) - first);
	decimals = point ? (int) (end - point) - 1 : 0;
	if (whole + decimals + abs(exponent) > gck_max_digits)
		return 0;

	*zeros -= abs(exponent);
	scale = Max(decimals - exponent, as_float && end < text + len ? 1 : 0);
	power = whole - 1 + exponent;
	for (; first < end && (*first == '0' || *first == '.'); first++)
		power -= *first == '0';
	while (end > first && (end[-1] == '0' || end[-1] == '.'))
		end--;

	if (first == end)
		word = put_header(word, false, 0, scale);
	else
		word = put_digits(put_header(word, negative, group_of(power), scale), first, end, power);
	SET_VARSIZE(out, (char *) word - out);
	return (int) ((char *) word - out);
}

/* Spells a number so that equal ones are spelled alike. */
void
gck_number_canonical(StringInfo out, GckJson value)
{
	GckNumber number = gck_number(value);
	int exponent = (number.weight - number.ndigits + 1) * GROUP_DIGITS;
	char *to;

	if (number.sign == 0)
	{
		appendStringInfoChar(out, '0');
		return;
	}

	enlargeStringInfo(out, number.ndigits * GROUP_DIGITS + MAXINT8LEN);
	to = out->data + out->len;
	if (number.sign < 0)
		*to++ = '-';
	to = pg_ultostr(to, gck_number_word(number.digits, 0));
	for (int i = 1; i < number.ndigits; i++)
		to = pg_ultostr_zeropad(to, gck_number_word(number.digits, i), GROUP_DIGITS);
	for (; to[-1] == '0'; to--)
		exponent++;
	if (exponent != 0)
	{
		*to++ = 'e';
		to += pg_ltoa(exponent, to);
	}
	*to = '\0';
	out->len = (int) (to - out->data);
}
