/*
 * syntax.h
 *		A JSON text's structure, as spans of that text.
 *
 * This checks the grammar and nothing else.  Duplicate keys, the size of numbers and the meaning of
 * \u escapes are left to whoever uses a span, so that a part of a text can be cut out and judged by
 * itself.  Nothing here raises for a text.
 */
#ifndef GCK_JSON_SYNTAX_H
#define GCK_JSON_SYNTAX_H

#include "json/value.h"

/* Spans lie in one array, in the text's order.  An object's children are key, value, key... */
typedef struct GckSpan
{
	const char *text; /* with its quotes or brackets */
	int len;
	GckJsonKind kind;
	int children;
	int size; /* spans in this subtree, itself included */
} GckSpan;

typedef enum GckSyntaxStatus
{
	GCK_SYNTAX_OK,
	GCK_SYNTAX_TRAILING_TEXT, /* a whole value, and then more */
	GCK_SYNTAX_TRUNCATED,	  /* good so far, but it ends too soon */
	GCK_SYNTAX_TOO_DEEP,
	GCK_SYNTAX_INVALID
} GckSyntaxStatus;

#define GCK_SYNTAX_INLINE_SPANS 64

typedef struct GckSyntax
{
	GckSpan *spans; /* the first is the whole value */
	int count;
	int capacity;
	const char *stopped_at; /* where it failed */
	const char *expected;	/* what should have been there, if it is invalid */
	GckSpan inline_spans[GCK_SYNTAX_INLINE_SPANS];
} GckSyntax;

/* The text must be valid in the server's encoding.  The spans last as long as it and *syntax. */
extern GckSyntaxStatus gck_syntax_read(GckSyntax *syntax, const char *text, int len, int max_depth);

/*
 * The same at any depth, but a container is folded if it is the value of a key that "folds" picks.
 * It then has its span, and nothing within it has.
 */
extern GckSyntaxStatus gck_syntax_read_folded(GckSyntax *syntax, const char *text, int len,
											  bool (*folds)(const GckSpan *key));

/* Is it a container whose children were left out? */
static inline bool
gck_span_is_folded(const GckSpan *span)
{
	return span->size == 1 && span->children > 0;
}

/*
 * Writes a string's content, which is never longer than its span, and returns its length.  Returns
 * -1 at an escape that the database cannot hold, and points *bad_escape at it.
 */
extern int gck_syntax_unescape(const GckSpan *string, char *out, const char **bad_escape);

/* Frees the spans, which can take ten times as much memory as their text. */
static inline void
gck_syntax_end(GckSyntax *syntax)
{
	if (syntax->capacity > GCK_SYNTAX_INLINE_SPANS)
		pfree(syntax->spans);
}

/* The span after this one and all its descendants.  The first child of a span is span + 1. */
static inline const GckSpan *
gck_span_next(const GckSpan *span)
{
	return span + span->size;
}

/* Is it white space to JSON? */
static inline bool
gck_syntax_is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

#endif
