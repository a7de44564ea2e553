/*
 * spans.h
 *		Finding the places in a proposal's text, so that an edit leaves the rest as it was written.
 */
#ifndef GCK_JSON_SPANS_H
#define GCK_JSON_SPANS_H

#include "json/syntax.h"

/* The text as one JSON value; NULL if it is not. */
extern const GckSpan *gck_spans_read(const char *text);

/* The same, or else the first object or array, inside a fence or prose. */
extern const GckSpan *gck_spans_find(const char *text);

/* A string's content, or what is between its quotes if the database cannot hold that. */
extern char *gck_spans_string(const GckSpan *string);

/* A string as JSON text. */
extern char *gck_spans_quote(const char *string);

/* Just past the span's last byte. */
static inline const char *
gck_span_end(const GckSpan *span)
{
	return span->text + span->len;
}

/* A copy of the span's text. */
static inline char *
gck_span_text(const GckSpan *span)
{
	return pnstrdup(span->text, span->len);
}

/* A walk over an object's members, or over an array's elements with null keys. */
typedef struct GckSpanChild
{
	const GckSpan *parent; /* NULL has no children */
	const GckSpan *key;
	const GckSpan *value;
	int index;
} GckSpanChild;

/* Moves to the first or the next child.  False if there is none. */
static inline bool
gck_spans_next(GckSpanChild *child)
{
	const GckSpan *next;

	if (child->parent == NULL)
		return false;
	next = child->value ? gck_span_next(child->value) : child->parent + 1;
	if (next == gck_span_next(child->parent))
		return false;
	child->index = child->value ? child->index + 1 : 0;
	child->key = child->parent->kind == GCK_JSON_OBJECT ? next : NULL;
	child->value = child->key ? next + 1 : next;
	return true;
}

/* The child's token in a JSON Pointer, unescaped. */
static inline char *
gck_spans_name(const GckSpanChild *child)
{
	return child->key ? gck_spans_string(child->key) : psprintf("%d", child->index);
}

#endif
