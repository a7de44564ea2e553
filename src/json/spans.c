/*
 * spans.c
 *		Finding the places in a proposal's text.
 */
#include "postgres.h"

#include "utils/json.h"

#include "json/spans.h"

static const GckSpan *
read_value(const char *text, bool trailing)
{
	GckSyntax *syntax = palloc(sizeof(GckSyntax));
	GckSyntaxStatus status = gck_syntax_read(syntax, text, (int) strlen(text), PG_INT32_MAX);

	if (status == GCK_SYNTAX_OK || (trailing && status == GCK_SYNTAX_TRAILING_TEXT))
		return syntax->spans;
	return NULL;
}

const GckSpan *
gck_spans_read(const char *text)
{
	return read_value(text, false);
}

const GckSpan *
gck_spans_find(const char *text)
{
	const GckSpan *whole = gck_spans_read(text);
	const char *bracket = strpbrk(text, "{[");

	return whole || bracket == NULL ? whole : read_value(bracket, true);
}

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

char *
gck_spans_quote(const char *string)
{
	StringInfoData text;

	initStringInfo(&text);
	escape_json(&text, string);
	return text.data;
}
