/*
 * encoding.c
 *		Between the server's encoding and Unicode, without errors.
 *
 * Only pg_catalog's conversions are used, so that search_path cannot change a verdict.
 */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"

#include "json/encoding.h"

/* "out" has room for len * MAX_CONVERSION_GROWTH + 1 bytes, and gets a terminator. */
static bool
convert(int from, int to, const char *text, int len, char *out)
{
	Oid function = FindDefaultConversion(PG_CATALOG_NAMESPACE, from, to);

	return OidIsValid(function) &&
		   pg_do_encoding_conversion_buf(
			   function, from, to, (unsigned char *) unconstify(char *, text), len,
			   (unsigned char *) out, len * MAX_CONVERSION_GROWTH + 1, true) == len;
}

/* Is the text all ASCII, and so the same in every server encoding? */
static bool
is_ascii(const char *text, int len)
{
	for (int i = 0; i < len; i++)
		if (IS_HIGHBIT_SET(text[i]))
			return false;
	return true;
}

/* The text in UTF-8, which may be the text itself; NULL if it has no equivalent. */
const char *
gck_encoding_to_utf8(const char *text, int *len)
{
	int encoding = GetDatabaseEncoding();
	char *converted;

	if (encoding == PG_UTF8 || is_ascii(text, *len))
		return text;
	if (encoding == PG_SQL_ASCII)
		return pg_encoding_verifymbstr(PG_UTF8, text, *len) == *len ? text : NULL;

	converted = palloc((Size) *len * MAX_CONVERSION_GROWTH + 1);
	if (!convert(encoding, PG_UTF8, text, *len, converted))
		return NULL;
	*len = (int) strlen(converted);
	return converted;
}

/* Writes a character in the server's encoding and returns its length; 0 if it has none. */
int
gck_encoding_put(pg_wchar code_point, char *out)
{
	unsigned char utf8[MAX_MULTIBYTE_CHAR_LEN];
	char converted[MAX_UNICODE_EQUIVALENT_STRING + 1];
	const char *result = (const char *) unicode_to_utf8(code_point, utf8);
	int len = pg_utf_mblen(utf8);

	if (len > 1 && gck_encoding() != PG_UTF8)
	{
		if (!convert(PG_UTF8, gck_encoding(), result, len, converted))
			return 0;
		result = converted;
		len = (int) strlen(converted);
		if (len > MAX_MULTIBYTE_CHAR_LEN)
			return 0;
	}
	memcpy(out, result, len);
	return len;
}
