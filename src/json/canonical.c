/*
 * canonical.c
 *		One spelling for each JSON value, and digests of it.
 *
 * The spelling is ASCII, so that it is the same in every database encoding.  It has no white space.
 * Members are ordered by the length and then the bytes of their names in UTF-8.  Numbers are as
 * number.h says.  In strings, a quote, a backslash, a control character and everything beyond ASCII
 * are \u escapes in lower case; only text with no equivalent in Unicode keeps its high bytes.
 */
#include "postgres.h"

#include "common/cryptohash.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#ifdef USE_OPENSSL
#include <openssl/sha.h>
#endif

#include "json/canonical.h"
#include "json/encoding.h"
#include "json/number.h"

typedef struct Member
{
	GckJson key;
	GckJson value;
	const char *utf8;
	int utf8_len;
} Member;

/* Does this byte stand for itself in a string? */
static inline bool
is_plain(char c)
{
	return (signed char) c >= ' ' && c != '"' && c != '\\';
}

/* Appends the \u escape of a UTF-16 code unit. */
static void
put_code_unit(StringInfo out, pg_wchar unit)
{
	char escape[] = "\\u0000";

	Assert(unit <= 0xFFFF);
	for (char *digit = escape + strlen(escape); unit != 0; unit >>= 4)
		*--digit = "0123456789abcdef"[unit & 0xF];
	appendBinaryStringInfo(out, escape, sizeof(escape) - 1);
}

/* Appends the part of a string from its first byte that needs an escape. */
static void
put_escaped(StringInfo out, const char *text, int len)
{
	const char *utf8 = gck_encoding_to_utf8(text, &len);
	const char *c = utf8 ? utf8 : text;

	for (const char *end = c + len; c < end;)
	{
		pg_wchar code_point;

		if (is_plain(*c) || (IS_HIGHBIT_SET(*c) && utf8 == NULL))
		{
			appendStringInfoCharMacro(out, *c);
			c++;
			continue;
		}
		code_point = utf8_to_unicode((const unsigned char *) c);
		c += pg_utf_mblen((const unsigned char *) c);
		if (code_point > 0xFFFF)
		{
			put_code_unit(out, 0xD800 + ((code_point - 0x10000) >> 10));
			code_point = 0xDC00 + (code_point & 0x3FF);
		}
		put_code_unit(out, code_point);
	}
}

/* Appends a string in quotes.  Most need no escape, and are copied in one pass. */
static void
put_string(StringInfo out, GckJson string)
{
	uint32 plain = 0;
	char *to;

	if (unlikely(out->maxlen - out->len < (int) string.len + 3))
		enlargeStringInfo(out, (int) string.len + 2);
	to = out->data + out->len;
	*to++ = '"';
	for (; plain < string.len && is_plain(string.data[plain]); plain++)
		to[plain] = string.data[plain];
	out->len += (int) plain + 1;
	if (unlikely(plain < string.len))
		put_escaped(out, string.data + plain, (int) (string.len - plain));
	appendStringInfoCharMacro(out, '"');
}

/* Appends a member, after a comma unless it is the first. */
static inline void
put_member(StringInfo out, uint32 index, GckJson key, GckJson value)
{
	if (index > 0)
		appendStringInfoCharMacro(out, ',');
	put_string(out, key);
	appendStringInfoCharMacro(out, ':');
	gck_json_canonical(out, value);
}

/* Orders members by their names in UTF-8. */
static int
compare_members(const void *a, const void *b)
{
	const Member *left = a;
	const Member *right = b;

	return gck_json_compare_keys(left->utf8, left->utf8_len, right->utf8, right->utf8_len);
}

/* In other encodings than UTF-8, jsonb's order of members is not ours. */
static void
put_members_sorted(StringInfo out, GckJsonCursor keys, GckJsonCursor values, uint32 count)
{
	Member *members = palloc(count * sizeof(Member));

	for (Member *member = members; member < members + count; member++)
	{
		member->key = gck_json_next(&keys);
		member->value = gck_json_next(&values);
		member->utf8_len = (int) member->key.len;
		member->utf8 = gck_encoding_to_utf8(member->key.data, &member->utf8_len);
		if (member->utf8 == NULL)
			member->utf8 = member->key.data;
	}
	qsort(members, count, sizeof(Member), compare_members);
	for (uint32 i = 0; i < count; i++)
		put_member(out, i, members[i].key, members[i].value);
	pfree(members);
}

/* Appends an object. */
static void
put_object(StringInfo out, GckJson object)
{
	uint32 count = gck_json_count(object);
	GckJsonCursor keys = gck_json_cursor(object, 0);
	GckJsonCursor values = gck_json_cursor(object, count);

	check_stack_depth();
	appendStringInfoCharMacro(out, '{');
	if (unlikely(gck_encoding() != PG_UTF8))
		put_members_sorted(out, keys, values, count);
	else
		for (uint32 i = 0; i < count; i++)
			put_member(out, i, gck_json_next(&keys), gck_json_next(&values));
	appendStringInfoCharMacro(out, '}');
}

/* Appends an array. */
static void
put_array(StringInfo out, GckJson array)
{
	uint32 count = gck_json_count(array);
	GckJsonCursor elements = gck_json_cursor(array, 0);

	check_stack_depth();
	appendStringInfoCharMacro(out, '[');
	for (uint32 i = 0; i < count; i++)
	{
		if (i > 0)
			appendStringInfoCharMacro(out, ',');
		gck_json_canonical(out, gck_json_next(&elements));
	}
	appendStringInfoCharMacro(out, ']');
}

/* Appends a value's one spelling.  An absent value is spelled as null. */
void
gck_json_canonical(StringInfo out, GckJson value)
{
	CHECK_FOR_INTERRUPTS();
	switch (value.kind)
	{
		case GCK_JSON_STRING:
			put_string(out, value);
			break;
		case GCK_JSON_NUMBER:
			gck_number_canonical(out, value);
			break;
		case GCK_JSON_FALSE:
			appendStringInfoString(out, "false");
			break;
		case GCK_JSON_TRUE:
			appendStringInfoString(out, "true");
			break;
		case GCK_JSON_NULL:
		case GCK_JSON_ABSENT:
			appendStringInfoString(out, "null");
			break;
		case GCK_JSON_ARRAY:
			put_array(out, value);
			break;
		case GCK_JSON_OBJECT:
			put_object(out, value);
			break;
	}
}

#if defined(USE_OPENSSL) && !defined(OPENSSL_NO_DEPRECATED_3_0)

/*
 * The server's wrapper goes through OpenSSL's providers, which takes longer than hashing a
 * proposal.  These functions do not, and allocate nothing.
 */
void
gck_digest(const void *data, size_t len, GckDigest *digest)
{
	SHA256_CTX context;

	if (!SHA256_Init(&context) || !SHA256_Update(&context, data, len) ||
		!SHA256_Final(digest->bytes, &context))
		elog(ERROR, "could not compute a SHA-256 digest");
}

#else

/* Computes SHA-256 through the server's wrapper. */
void
gck_digest(const void *data, size_t len, GckDigest *digest)
{
	pg_cryptohash_ctx *context = pg_cryptohash_create(PG_SHA256);

	if (pg_cryptohash_init(context) < 0 || pg_cryptohash_update(context, data, len) < 0 ||
		pg_cryptohash_final(context, digest->bytes, sizeof(digest->bytes)) < 0)
		elog(ERROR, "could not compute a SHA-256 digest: %s", pg_cryptohash_error(context));
	pg_cryptohash_free(context);
}

#endif

/* A digest in lower-case hexadecimal. */
char *
gck_digest_hex(const GckDigest *digest)
{
	char *hex = palloc0(2 * GCK_DIGEST_LENGTH + 1);

	hex_encode((const char *) digest->bytes, GCK_DIGEST_LENGTH, hex);
	return hex;
}

/* Equal objects have their keys in the same order, so one loop serves both kinds. */
static int
compare_containers(GckJson a, GckJson b)
{
	uint32 count = gck_json_count(a);
	GckJsonCursor in_a = gck_json_cursor(a, 0);
	GckJsonCursor in_b = gck_json_cursor(b, 0);
	int order = 0;

	Assert(a.kind == b.kind);
	if (count != gck_json_count(b))
		return count < gck_json_count(b) ? -1 : 1;
	check_stack_depth();
	if (a.kind == GCK_JSON_OBJECT)
		count *= 2;
	while (order == 0 && count-- > 0)
		order = gck_json_compare(gck_json_next(&in_a), gck_json_next(&in_b));
	return order;
}

/* Orders two values, first by kind.  Numbers compare by value, so 1.0 equals 1. */
int
gck_json_compare(GckJson a, GckJson b)
{
	CHECK_FOR_INTERRUPTS();
	if (a.kind != b.kind)
		return (int) a.kind - (int) b.kind;
	if (a.kind == GCK_JSON_STRING)
		return gck_json_compare_keys(a.data, a.len, b.data, b.len);
	if (a.kind == GCK_JSON_NUMBER)
	{
		GckNumber x = gck_number(a);
		GckNumber y = gck_number(b);

		return gck_number_compare(&x, &y);
	}
	return a.kind == GCK_JSON_ARRAY || a.kind == GCK_JSON_OBJECT ? compare_containers(a, b) : 0;
}
