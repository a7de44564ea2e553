/*
 * spans.c
 *		Finding the places in a proposal's text.
 */
#include "postgres.h"

#include "utils/json.h"

#include "json/spans.h"

/* The spans of the value with which a text starts, or NULL.  "trailing" allows text after it. */
static const GckSpan *
read_value(const char *text, bool trailing)
{
	GckSyntax *syntax = palloc(sizeof(GckSyntax));
	GckSyntaxStatus status = gck_syntax_read(syntax, text, (int) strlen(text), PG_INT32_MAX);

	if (status == GCK_SYNTAX_OK || (trailing && status == GCK_SYNTAX_TRAILING_TEXT))
		return syntax->spans;
	return NULL;
}

/* The spans of a text that is one JSON value, or NULL. */
const GckSpan *
gck_spans_read(const char *text)
{
	return read_value(text, false);
}

/* The spans of the whole text, or else of the value at its first bracket, or NULL. */
const GckSpan *
gck_spans_find(const char *text)
{
	const GckSpan *whole = gck_spans_read(text);
	const char *bracket = strpbrk(text, "{[");

	return whole || bracket == NULL ? whole : read_value(bracket, true);
}

/* A string's content, or its text as written if an escape cannot be held. */
char *
gck_spans_string(const GckSpan *string)
{
	char *content = palloc(string->len);
	const char *bad_escape;
	int length = gck_syntax_unescape(string, content, &bad_escape);

	if (length < 0)
		return pnstrdup(string->text + 1, string->len - 2);
	content[length] = '\0';
	return content;
}

/* A string as JSON text. */
char *
gck_spans_quote(const char *string)
{
	StringInfoData text;

	initStringInfo(&text);
	escape_json(&text, string);
	return text.data;
}
