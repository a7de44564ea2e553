/*
 * parse.h
 *		From text to one unambiguous JSON value.
 */
#ifndef GCK_JSON_PARSE_H
#define GCK_JSON_PARSE_H

#include "utils/jsonb.h"

#include "base/violation.h"

/*
 * Parses text in the server's encoding, within the limits in base/settings.h.  No text makes it
 * raise: it returns NULL and sets *error, whose detail never quotes the text.
 */
extern Jsonb *gck_json_parse(const char *text, int len, GckViolation **error);

/* The same, after removing one byte-order mark and one Markdown fence around the whole text. */
extern Jsonb *gck_json_parse_proposal(const char *text, int len, GckViolation **error);

/*
 * The same.  jsonb forgets that 1e18 had an exponent, so if the proposal has such numbers, *floats
 * is set to a copy with each of them written as 1000000000000000000.0 would be.
 */
extern Jsonb *gck_json_parse_with_floats(const char *text, int len, GckViolation **error,
										 Jsonb **floats);

/* The length of the byte-order mark with which a text starts, or 0. */
extern int gck_json_byte_order_mark(const char *text, int len);

#endif
