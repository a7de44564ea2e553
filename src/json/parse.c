/*
 * parse.c
 *		From text to one unambiguous JSON value.
 *
 * syntax.c reads the grammar and encode.c writes the jsonb.  This file finds the JSON in a
 * proposal and gives each failure its code.  A text with several faults gets the first of: its
 * size, its bytes, its grammar and depth, and then what jsonb cannot hold.
 */
#include "postgres.h"

#include "base/ascii.h"
#include "base/settings.h"
#include "json/encode.h"
#include "json/encoding.h"
#include "json/parse.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define MIN_FENCE 3

typedef struct Text
{
	const char *origin; /* lines and columns count from here */
	const char *start;
	const char *end;
	Jsonb **floats; /* see gck_json_parse_with_floats(); or NULL */
} Text;

/* "line 2, column 7", with columns in characters.  The text before the place must be valid. */
static char *
describe_place(const Text *text, const char *place)
{
	int encoding = gck_encoding();
	int line = 1;
	int column = 1;

	Assert(place >= text->origin);
	for (const char *c = text->origin; c < place; c += pg_encoding_mblen(encoding, c))
	{
		line += *c == '\n';
		column = *c == '\n' ? 1 : column + 1;
	}
	return psprintf("line %d, column %d", line, column);
}

/* A violation that says what was expected at a line and column. */
static GckViolation *
violation_at(const Text *text, const char *place, const char *code, const char *expected)
{
	return gck_violation(code, "",
						 psprintf("expected %s at %s", expected, describe_place(text, place)));
}

/* The violation for text that is too long or not valid in the encoding, or NULL. */
static GckViolation *
check_bytes(const Text *text)
{
	int len = (int) (text->end - text->start);
	int valid;

	if (len > gck_max_proposal_size)
		return gck_violation("too_large", "",
							 psprintf("expected at most %d bytes", gck_max_proposal_size));
	valid = pg_encoding_verifymbstr(gck_encoding(), text->start, len);
	if (valid < len)
		return violation_at(text, text->start + valid, "invalid_unicode",
							psprintf("valid %s", pg_encoding_to_char(gck_encoding())));
	return NULL;
}

/* Narrows a text to leave out the white space around it. */
static void
trim_space(Text *text)
{
	while (text->start < text->end && gck_syntax_is_space(*text->start))
		text->start++;
	while (text->start < text->end && gck_syntax_is_space(text->end[-1]))
		text->end--;
}

/* The length of a leading byte-order mark, which only UTF-8 has, or 0. */
int
gck_json_byte_order_mark(const char *text, int len)
{
	int mark = strlen(BYTE_ORDER_MARK);

	if (len < mark || memcmp(text, BYTE_ORDER_MARK, mark) != 0 || gck_encoding() != PG_UTF8)
		return 0;
	return mark;
}

/* Skips a fence's language tag: one word that ends the line, or "json". */
static const char *
skip_language(const char *start, const char *end)
{
	const char *c;

	while (start < end && (*start == ' ' || *start == '\t'))
		start++;
	if (start == end || !gck_ascii_is_letter(*start))
		return start;
	for (c = start; c < end && (gck_ascii_is_alnum(*c) || gck_ascii_is_one_of(*c, "+-_/"));)
		c++;
	if (c - start == 4 && pg_strncasecmp(start, "json", 4) == 0)
		return c;
	while (c < end && (*c == ' ' || *c == '\t'))
		c++;
	return c == end || *c == '\n' || *c == '\r' ? c : start;
}

/* Narrows a trimmed text to what is inside its fence.  Returns false if that is never closed. */
static bool
remove_fence(Text *text)
{
	const char *start = text->start;
	const char *end = text->end;
	bool closed;

	if (start == end || likely(*start != '`' && *start != '~'))
		return true;
	while (start < end && *start == *text->start)
		start++;
	if (start - text->start < MIN_FENCE)
		return true;
	while (end > start && end[-1] == *text->start)
		end--;

	closed = text->end - end >= start - text->start;
	text->start = skip_language(start, end);
	text->end = end;
	trim_space(text);
	return closed;
}

/* Is there an object or an array, or the start of one, somewhere in this prose? */
static bool
contains_json(const Text *text)
{
	for (const char *c = text->start; c < text->end;)
	{
		GckSyntax syntax;
		GckSyntaxStatus status;

		if (*c != '{' && *c != '[')
		{
			c++;
			continue;
		}
		status = gck_syntax_read(&syntax, c, (int) (text->end - c), gck_max_depth);
		gck_syntax_end(&syntax);
		if (status != GCK_SYNTAX_INVALID)
			return true;
		/* Reading nothing twice keeps this linear. */
		c = syntax.stopped_at;
	}
	return false;
}

/* The violation for text that is not one JSON value. */
static GckViolation *
syntax_violation(const Text *text, const GckSyntax *syntax, GckSyntaxStatus status)
{
	const char *place = syntax->stopped_at;

	Assert(status != GCK_SYNTAX_OK);
	if (text->start == text->end)
		return gck_violation("empty", "", "expected a JSON value, but the text is empty");
	if (status == GCK_SYNTAX_TRUNCATED)
		return violation_at(text, text->end, "truncated", "the rest of the JSON value");
	if (status == GCK_SYNTAX_TOO_DEEP)
		return violation_at(text, place, "too_deep",
							psprintf("at most %d levels of nesting", gck_max_depth));
	if (status == GCK_SYNTAX_TRAILING_TEXT)
		return violation_at(text, place, "text_around_json", "nothing after the JSON value");
	if (syntax->count == 0 && *text->start != '"' && contains_json(text))
		return violation_at(text, text->start, "text_around_json", "nothing before the JSON value");
	return violation_at(text, place, "invalid_json", syntax->expected);
}

/* The violation for JSON that jsonb cannot hold, or would change. */
static GckViolation *
encode_violation(const Text *text, GckEncodeFault fault, const char *place)
{
	if (fault == GCK_ENCODE_DUPLICATE_KEY)
		return violation_at(text, place, "duplicate_key",
							"a property name that this object does not have yet");
	if (fault == GCK_ENCODE_MANY_ZEROS)
		return violation_at(text, place, "number_out_of_range",
							"fewer numbers with large exponents");
	if (fault == GCK_ENCODE_LONG_NUMBER)
		return violation_at(
			text, place, "number_out_of_range",
			psprintf("a number of at most %d digits, its exponent counted,", gck_max_digits));
	return violation_at(text, place, "invalid_unicode",
						psprintf("the escape of a whole %s character other than U+0000",
								 pg_encoding_to_char(gck_encoding())));
}

/* Is any of the numbers written with an exponent? */
static bool
has_exponent(const GckSyntax *syntax)
{
	bool found = false;

	for (const GckSpan *span = syntax->spans; span < syntax->spans + syntax->count; span++)
	{
		/* Of a number's characters, only "e" and "E" come after the digits. */
		for (int i = 0; span->kind == GCK_JSON_NUMBER && i < span->len; i++)
			found |= span->text[i] > '9';
	}
	return found;
}

/* Parses a trimmed text, or returns NULL and sets *error. */
static Jsonb *
parse_value(const Text *text, GckViolation **error)
{
	GckSyntax syntax;
	GckSyntaxStatus status =
		gck_syntax_read(&syntax, text->start, (int) (text->end - text->start), gck_max_depth);
	GckEncodeFault fault;
	const char *place;
	Jsonb *result = NULL;

	if (unlikely(status != GCK_SYNTAX_OK))
		*error = syntax_violation(text, &syntax, status);
	else if ((result = gck_encode_jsonb(syntax.spans, false, &fault, &place)) == NULL)
		*error = encode_violation(text, fault, place);
	else if (text->floats && has_exponent(&syntax))
		*text->floats = gck_encode_jsonb(syntax.spans, true, &fault, &place);
	gck_syntax_end(&syntax);
	return result;
}

/* Parses text that must be JSON and nothing else. */
Jsonb *
gck_json_parse(const char *text, int len, GckViolation **error)
{
	Text whole = {text, text, text + len};

	if ((*error = check_bytes(&whole)) != NULL)
		return NULL;
	trim_space(&whole);
	return parse_value(&whole, error);
}

/* Parses what is left of a text without its byte-order mark and its fence. */
Jsonb *
gck_json_parse_with_floats(const char *text, int len, GckViolation **error, Jsonb **floats)
{
	Text inner = {text, text, text + len, floats};
	const char *fence;
	bool closed;
	Jsonb *result;

	if ((*error = check_bytes(&inner)) != NULL)
		return NULL;
	inner.origin = inner.start += gck_json_byte_order_mark(text, len);
	trim_space(&inner);
	fence = inner.start;
	closed = remove_fence(&inner);
	result = parse_value(&inner, error);
	if (likely(closed))
		return result;

	/* Half of a fence is not removed. */
	if (result != NULL)
		*error = violation_at(&inner, fence, "text_around_json", "a closed code fence or none");
	else if (inner.start == inner.end)
		*error = violation_at(&inner, inner.end, "truncated", "a JSON value");
	return NULL;
}

/* Parses what a model wrote. */
Jsonb *
gck_json_parse_proposal(const char *text, int len, GckViolation **error)
{
	return gck_json_parse_with_floats(text, len, error, NULL);
}
