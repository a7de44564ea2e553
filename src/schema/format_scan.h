/*
 * format_scan.h
 *		What the format checks share: a position in a text, and each other.
 *
 * Every format's grammar is ASCII, and means the same in every locale.
 */
#ifndef GCK_SCHEMA_FORMAT_SCAN_H
#define GCK_SCHEMA_FORMAT_SCAN_H

#include "base/ascii.h"

typedef struct GckScan
{
	const char *at;
	const char *end;
} GckScan;

/* Has the whole text been read? */
static inline bool
gck_scan_done(const GckScan *scan)
{
	return scan->at == scan->end;
}

/* The next byte, or zero at the end. */
static inline char
gck_scan_peek(const GckScan *scan)
{
	return gck_scan_done(scan) ? '\0' : *scan->at;
}

/* Moves past the next byte if it is this one. */
static inline bool
gck_scan_take(GckScan *scan, char c)
{
	if (gck_scan_peek(scan) != c)
		return false;
	scan->at++;
	return true;
}

/* Moves past a run of digits, and returns its length. */
static inline int
gck_scan_digits(GckScan *scan)
{
	const char *start = scan->at;

	while (gck_ascii_is_digit(gck_scan_peek(scan)))
		scan->at++;
	return (int) (scan->at - start);
}

/* Reads a run of exactly this many digits, whose value is at most "max". */
static inline bool
gck_scan_number(GckScan *scan, int digits, int max, int *value)
{
	for (*value = 0; digits > 0 && gck_ascii_is_digit(gck_scan_peek(scan)); digits--)
		*value = *value * 10 + (*scan->at++ - '0');
	return digits == 0 && *value <= max;
}

/* format_time.c */
extern bool gck_format_is_date(const char *text, int len);
extern bool gck_format_is_time(const char *text, int len);
extern bool gck_format_is_date_time(const char *text, int len);
extern bool gck_format_is_duration(const char *text, int len);

/* format_host.c */
extern bool gck_format_is_hostname(const char *text, int len);
extern bool gck_format_is_ipv4(const char *text, int len);
extern bool gck_format_is_ipv6(const char *text, int len);

/* format_address.c */
extern bool gck_format_is_email(const char *text, int len);
extern bool gck_format_is_uri(const char *text, int len);
extern bool gck_format_is_uri_reference(const char *text, int len);

#endif
