/*
 * number.c
 *		Exact arithmetic on a jsonb's numbers, read in place.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/fmgrprotos.h"

#include "base/settings.h"
#include "schema/number.h"

#define BASE 10000

/* With a divisor of up to this many digits, a remainder times the base fits in 64 bits. */
#define SHORT_DIVISOR 3

/* Such a divisor has fewer than 40 factors of 2 or 5, so zeros beyond these add nothing. */
#define USEFUL_ZEROS 10

/* Converts an integer.  False if it has a fraction or is out of range. */
bool
gck_number_to_int64(const GckNumber *number, int64 *result)
{
	int64 sum = 0;

	if (!gck_number_is_integer(number))
		return false;
	for (int i = 0; number->sign != 0 && i <= number->weight; i++)
	{
		int64 digit = i < number->ndigits ? gck_number_word(number->digits, i) * number->sign : 0;

		if (pg_mul_s64_overflow(sum, BASE, &sum) || pg_add_s64_overflow(sum, digit, &sum))
			return false;
	}
	*result = sum;
	return true;
}

/* How many places the number's last digit stands to the left of the divisor's. */
static int
trailing_zeros(const GckNumber *number, const GckNumber *divisor)
{
	return (number->weight - number->ndigits) - (divisor->weight - divisor->ndigits);
}

/* About how many steps gck_number_is_multiple() will take. */
int64
gck_number_multiple_cost(const GckNumber *number, const GckNumber *divisor)
{
	int64 places = number->ndigits;

	if (divisor->ndigits <= SHORT_DIVISOR)
		return places / 2;
	places += Max(trailing_zeros(number, divisor), 0);
	return 16 + places * divisor->ndigits;
}

/* Divides with the server's arithmetic, for a divisor too long for ours. */
static bool
divides_long(const GckNumber *number, const GckNumber *divisor)
{
	Numeric rest = DatumGetNumeric(DirectFunctionCall2(
		numeric_mod, NumericGetDatum(number->numeric), NumericGetDatum(divisor->numeric)));
	bool divides = gck_number(gck_number_to_json(rest)).sign == 0;

	pfree(rest);
	return divides;
}

/* Is the number an exact multiple of a positive divisor? */
bool
gck_number_is_multiple(const GckNumber *number, const GckNumber *divisor)
{
	int zeros = trailing_zeros(number, divisor);
	uint64 modulus = 0;
	uint64 rest = 0;

	Assert(divisor->sign > 0);
	if (number->sign == 0)
		return true;
	if (zeros < 0)
		return false;
	if (divisor->ndigits > SHORT_DIVISOR)
		return divides_long(number, divisor);

	for (int i = 0; i < divisor->ndigits; i++)
		modulus = modulus * BASE + gck_number_word(divisor->digits, i);
	if (modulus == 0)
		elog(ERROR, "multipleOf is zero");
	for (int i = 0; i < number->ndigits; i++)
		rest = (rest * BASE + gck_number_word(number->digits, i)) % modulus;
	for (int i = 0; i < Min(zeros, USEFUL_ZEROS) && rest != 0; i++)
		rest = rest * BASE % modulus;
	return rest == 0;
}

/* Is it digits, with perhaps a sign and a point between digits, and not too many? */
static bool
is_plain_decimal(GckJson string)
{
	uint32 start = string.len > 0 && (string.data[0] == '-' || string.data[0] == '+') ? 1 : 0;
	bool has_point = false;
	int digits = 0;

	for (uint32 i = start; i < string.len; i++)
	{
		if (string.data[i] == '.' && !has_point && i > start && i + 1 < string.len)
			has_point = true;
		else if (string.data[i] < '0' || string.data[i] > '9' || ++digits > gck_max_digits)
			return false;
	}
	return digits > 0;
}

/* The number that a string spells as a plain decimal; absent if it spells none. */
GckJson
gck_number_from_string(GckJson string)
{
	char *text;
	Numeric numeric;

	Assert(string.kind == GCK_JSON_STRING);
	if (!is_plain_decimal(string))
		return GCK_JSON_NONE;
	text = pnstrdup(string.data, string.len);
	numeric = DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
												  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	pfree(text);
	return gck_number_to_json(numeric);
}
