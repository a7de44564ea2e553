/*
 * syntax.c
 *		A JSON text's structure, as spans of that text.
 *
 * The server's lexer finds the tokens.  It is not asked to decode strings, because it may then
 * raise an error.  There is no recursion: until a container is closed, its "size" holds the index
 * of the container around it.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "miscadmin.h"

#include "base/ascii.h"
#include "json/encoding.h"
#include "json/syntax.h"

#define NO_CONTAINER (-1)
#define UNICODE_ESCAPE_LENGTH 6

/* What the grammar allows next. */
typedef enum Expect
{
	EXPECT_VALUE,
	EXPECT_FIRST_ELEMENT,
	EXPECT_NEXT_ELEMENT,
	EXPECT_FIRST_KEY,
	EXPECT_KEY,
	EXPECT_COLON,
	EXPECT_NEXT_MEMBER,
	EXPECT_END
} Expect;

static const char *const expectations[] = {
	[EXPECT_VALUE] =
		"an object, an array, a string in double quotes, a number, true, false or null",
	[EXPECT_FIRST_ELEMENT] = "a JSON value or \"]\"",
	[EXPECT_NEXT_ELEMENT] = "\",\" or \"]\"",
	[EXPECT_FIRST_KEY] = "a property name in double quotes or \"}\"",
	[EXPECT_KEY] = "a property name in double quotes",
	[EXPECT_COLON] = "\":\"",
	[EXPECT_NEXT_MEMBER] = "\",\" or \"}\"",
	[EXPECT_END] = "the end of the text",
};

typedef struct Reader
{
	JsonLexContext lex;
	GckSyntax *syntax;
	Expect expect;
	int open; /* the innermost container that is not yet closed */
	int depth;
	bool (*folds)(const GckSpan *key); /* or NULL */
} Reader;

/* Doubles the room for spans. */
static pg_noinline void
grow(GckSyntax *syntax)
{
	Size size = syntax->capacity * sizeof(GckSpan);

	if (syntax->spans == syntax->inline_spans)
		syntax->spans = memcpy(palloc(2 * size), syntax->inline_spans, size);
	else
		syntax->spans = repalloc_huge(syntax->spans, 2 * size);
	syntax->capacity *= 2;
}

/* Adds a span for the current token to the open container. */
static inline GckSpan *
add_span(Reader *reader, GckJsonKind kind)
{
	GckSyntax *syntax = reader->syntax;
	const char *text = reader->lex.token_start;
	GckSpan *span;

	if (unlikely(syntax->count == syntax->capacity))
		grow(syntax);
	if (reader->open != NO_CONTAINER)
		syntax->spans[reader->open].children++;
	span = &syntax->spans[syntax->count++];
	*span = (GckSpan){text, (int) (reader->lex.token_terminator - text), kind, 0, 1};
	return span;
}

/* Sets what may follow a complete value, and returns true. */
static inline bool
end_value(Reader *reader)
{
	if (reader->open == NO_CONTAINER)
		reader->expect = EXPECT_END;
	else if (reader->syntax->spans[reader->open].kind == GCK_JSON_OBJECT)
		reader->expect = EXPECT_NEXT_MEMBER;
	else
		reader->expect = EXPECT_NEXT_ELEMENT;
	return true;
}

/* May a value come next? */
static inline bool
expects_value(const Reader *reader)
{
	return reader->expect == EXPECT_VALUE || reader->expect == EXPECT_FIRST_ELEMENT;
}

/* May a property name come next? */
static inline bool
expects_key(const Reader *reader)
{
	return reader->expect == EXPECT_KEY || reader->expect == EXPECT_FIRST_KEY;
}

/* Takes a scalar.  Like the other take functions, it returns false if none may come here. */
static inline bool
take_scalar(Reader *reader, GckJsonKind kind)
{
	if (!expects_value(reader))
		return false;
	add_span(reader, kind);
	return end_value(reader);
}

/* Takes the bracket that opens a container. */
static inline bool
take_opening(Reader *reader, GckJsonKind kind, Expect first)
{
	if (!expects_value(reader))
		return false;
	add_span(reader, kind)->size = reader->open;
	reader->open = reader->syntax->count - 1;
	reader->depth++;
	reader->expect = first;
	return true;
}

/* Takes the bracket that closes a container, whose size is now known. */
static inline bool
take_closing(Reader *reader, Expect first, Expect next)
{
	int index = reader->open;
	GckSpan *span;

	if (reader->expect != first && reader->expect != next)
		return false;
	span = &reader->syntax->spans[index];
	reader->open = span->size;
	reader->depth--;
	if (unlikely(reader->folds) && reader->open != NO_CONTAINER &&
		reader->syntax->spans[reader->open].kind == GCK_JSON_OBJECT && reader->folds(span - 1))
		reader->syntax->count = index + 1;
	span->size = reader->syntax->count - index;
	span->len = (int) (reader->lex.token_terminator - span->text);
	return end_value(reader);
}

/* Takes a comma or a colon. */
static inline bool
take_separator(Reader *reader, Expect before, Expect after)
{
	if (reader->expect != before)
		return false;
	reader->expect = after;
	return true;
}

/* False if the grammar does not allow the current token here. */
static inline bool
take_token(Reader *reader)
{
	switch (reader->lex.token_type)
	{
		case JSON_TOKEN_STRING:
			if (!expects_key(reader))
				return take_scalar(reader, GCK_JSON_STRING);
			add_span(reader, GCK_JSON_STRING);
			reader->expect = EXPECT_COLON;
			return true;
		case JSON_TOKEN_NUMBER:
			return take_scalar(reader, GCK_JSON_NUMBER);
		case JSON_TOKEN_TRUE:
			return take_scalar(reader, GCK_JSON_TRUE);
		case JSON_TOKEN_FALSE:
			return take_scalar(reader, GCK_JSON_FALSE);
		case JSON_TOKEN_NULL:
			return take_scalar(reader, GCK_JSON_NULL);
		case JSON_TOKEN_OBJECT_START:
			return take_opening(reader, GCK_JSON_OBJECT, EXPECT_FIRST_KEY);
		case JSON_TOKEN_ARRAY_START:
			return take_opening(reader, GCK_JSON_ARRAY, EXPECT_FIRST_ELEMENT);
		case JSON_TOKEN_OBJECT_END:
			return take_closing(reader, EXPECT_FIRST_KEY, EXPECT_NEXT_MEMBER);
		case JSON_TOKEN_ARRAY_END:
			return take_closing(reader, EXPECT_FIRST_ELEMENT, EXPECT_NEXT_ELEMENT);
		case JSON_TOKEN_COLON:
			return take_separator(reader, EXPECT_COLON, EXPECT_VALUE);
		case JSON_TOKEN_COMMA:
			return take_separator(reader, EXPECT_NEXT_MEMBER, EXPECT_KEY) ||
				   take_separator(reader, EXPECT_NEXT_ELEMENT, EXPECT_VALUE);
		default:
			return false;
	}
}

/* Could more text make a number, true, false or null of this malformed token? */
static bool
is_unfinished_scalar(const char *token, int len)
{
	char *text = psprintf("%.*s0", len, token);

	return IsValidJsonNumber(text, len + 1) || strncmp(text, "true", len) == 0 ||
		   strncmp(text, "false", len) == 0 || strncmp(text, "null", len) == 0;
}

/* Says why reading stopped at the current token, for which the lexer returned "error". */
static GckSyntaxStatus
diagnose(const Reader *reader, JsonParseErrorType error)
{
	const JsonLexContext *lex = &reader->lex;
	const char *end = lex->input + lex->input_length;
	const char *token = lex->token_start;
	GckSyntax *syntax = reader->syntax;

	syntax->stopped_at = token ? token : end;
	syntax->expected = expectations[reader->expect];
	if (reader->expect == EXPECT_END)
		return token ? GCK_SYNTAX_TRAILING_TEXT : GCK_SYNTAX_OK;
	if (token == NULL)
		return GCK_SYNTAX_TRUNCATED;
	if (!expects_value(reader) && !expects_key(reader))
		return GCK_SYNTAX_INVALID;

	if (error == JSON_INVALID_TOKEN && lex->token_terminator == end &&
		(*token == '"' ||
		 (expects_value(reader) && is_unfinished_scalar(token, (int) (end - token)))))
		return GCK_SYNTAX_TRUNCATED;
	if (error == JSON_ESCAPING_REQUIRED)
	{
		syntax->stopped_at = lex->token_terminator;
		syntax->expected = "an escape such as \\n in place of a control character in a string";
	}
	else if (error == JSON_ESCAPING_INVALID)
		syntax->expected = "one of \" \\ / b f n r t u after a backslash";
	else if (error == JSON_UNICODE_ESCAPE_FORMAT)
		syntax->expected = "a string with four hexadecimal digits after each \\u";
	return GCK_SYNTAX_INVALID;
}

/* Reads tokens until the text ends or the grammar fails. */
static GckSyntaxStatus
read_text(GckSyntax *syntax, const char *text, int len, int max_depth,
		  bool (*folds)(const GckSpan *key))
{
	/* The lexer's constructor would allocate, and sets no more than this. */
	char *input = unconstify(char *, text);
	Reader reader = {.lex = {.input = input,
							 .input_length = len,
							 .input_encoding = GetDatabaseEncoding(),
							 .token_terminator = input,
							 .line_start = input,
							 .line_number = 1},
					 .syntax = syntax,
					 .expect = EXPECT_VALUE,
					 .open = NO_CONTAINER,
					 .folds = folds};

	syntax->spans = syntax->inline_spans;
	syntax->capacity = GCK_SYNTAX_INLINE_SPANS;
	syntax->count = 0;
	for (;;)
	{
		JsonParseErrorType error = json_lex(&reader.lex);

		if (error != JSON_SUCCESS || !take_token(&reader))
			return diagnose(&reader, error);
		if (unlikely(reader.depth > max_depth))
		{
			syntax->stopped_at = reader.lex.token_start;
			return GCK_SYNTAX_TOO_DEEP;
		}
		CHECK_FOR_INTERRUPTS();
	}
}

/* Reads a text, with a span for each key and value. */
GckSyntaxStatus
gck_syntax_read(GckSyntax *syntax, const char *text, int len, int max_depth)
{
	return read_text(syntax, text, len, max_depth, NULL);
}

/* Reads a text, without the spans inside some of its members. */
GckSyntaxStatus
gck_syntax_read_folded(GckSyntax *syntax, const char *text, int len,
					   bool (*folds)(const GckSpan *key))
{
	return read_text(syntax, text, len, PG_INT32_MAX, folds);
}

/* The value of a \u escape's four digits. */
static pg_wchar
read_code_unit(const char *escape)
{
	pg_wchar unit = 0;

	for (int i = 2; i < UNICODE_ESCAPE_LENGTH; i++)
		unit = unit * 16 + gck_ascii_hex(escape[i]);
	return unit;
}

/* Reads one escape, or a surrogate pair, that the lexer has passed.  0 for half of a pair. */
static pg_wchar
read_escape(const char **position)
{
	static const char letters[] = "bfnrt";
	const char *escape = *position;
	pg_wchar unit;

	Assert(escape[0] == '\\');
	if (escape[1] != 'u')
	{
		const char *letter = strchr(letters, escape[1]);

		*position += 2;
		return letter ? "\b\f\n\r\t"[letter - letters] : escape[1];
	}

	unit = read_code_unit(escape);
	escape = *position += UNICODE_ESCAPE_LENGTH;
	if (!is_utf16_surrogate_first(unit))
		return is_utf16_surrogate_second(unit) ? 0 : unit;
	if (escape[0] != '\\' || escape[1] != 'u' || !is_utf16_surrogate_second(read_code_unit(escape)))
		return 0;
	*position += UNICODE_ESCAPE_LENGTH;
	return surrogate_pair_to_codepoint(unit, read_code_unit(escape));
}

/* Writes a string's content and returns its length, or -1 at a bad escape. */
int
gck_syntax_unescape(const GckSpan *string, char *out, const char **bad_escape)
{
	const char *from = string->text + 1;
	const char *end = string->text + string->len - 1;
	char *to = out;

	Assert(string->kind == GCK_JSON_STRING && string->len >= 2);
	for (;;)
	{
		const char *escape = memchr(from, '\\', end - from);
		size_t plain = (escape ? escape : end) - from;
		pg_wchar code_point;
		int len;

		memcpy(to, from, plain);
		to += plain;
		if (escape == NULL)
			return (int) (to - out);

		from = escape;
		code_point = read_escape(&from);
		len = code_point == 0 ? 0 : gck_encoding_put(code_point, to);
		if (len == 0)
		{
			*bad_escape = escape;
			return -1;
		}
		to += len;
		CHECK_FOR_INTERRUPTS();
	}
}
