/*
 * format_address.c
 *		Mailboxes (RFC 5321) and URIs (RFC 3986).
 */
#include "postgres.h"

#include "schema/format_scan.h"

#define MAX_LOCAL_PART 64
#define ATOM_PUNCTUATION "!#$%&'*+-/=?^_`{|}~"

/* RFC 3986's "unreserved" and "sub-delims", which every part of a URI may hold. */
#define URI_PUNCTUATION "-._~!$&'()*+,;="

/* Moves past letters, digits and the given punctuation.  True if there was any. */
static bool
skip_word(GckScan *scan, const char *punctuation)
{
	const char *start = scan->at;

	while (gck_ascii_is_alnum(gck_scan_peek(scan)) ||
		   gck_ascii_is_one_of(gck_scan_peek(scan), punctuation))
		scan->at++;
	return scan->at > start;
}

/* Reads what comes before the "@": a quoted string, or words joined by dots. */
static bool
read_local_part(GckScan *scan)
{
	if (gck_scan_take(scan, '"'))
	{
		while (!gck_scan_take(scan, '"'))
		{
			gck_scan_take(scan, '\\');
			if (gck_scan_peek(scan) < ' ' || gck_scan_peek(scan) > '~')
				return false;
			scan->at++;
		}
		return true;
	}
	do
	{
		if (!skip_word(scan, ATOM_PUNCTUATION))
			return false;
	} while (gck_scan_take(scan, '.'));
	return true;
}

/* The format "email". */
bool
gck_format_is_email(const char *text, int len)
{
	GckScan scan = {text, text + len};

	if (!read_local_part(&scan) || scan.at - text > MAX_LOCAL_PART || !gck_scan_take(&scan, '@'))
		return false;
	if (!gck_scan_take(&scan, '['))
		return gck_format_is_hostname(scan.at, (int) (scan.end - scan.at));
	if (scan.end[-1] != ']')
		return false;
	len = (int) (scan.end - scan.at) - 1;
	if (len > 5 && pg_strncasecmp(scan.at, "IPv6:", 5) == 0)
		return gck_format_is_ipv6(scan.at + 5, len - 5);
	return gck_format_is_ipv4(scan.at, len);
}

/* Like skip_word, with percent escapes. */
static void
skip_component(GckScan *scan, const char *punctuation)
{
	for (;;)
	{
		skip_word(scan, punctuation);
		if (scan->end - scan->at < 3 || scan->at[0] != '%' || gck_ascii_hex(scan->at[1]) < 0 ||
			gck_ascii_hex(scan->at[2]) < 0)
			return;
		scan->at += 3;
	}
}

/* Reads a scheme and its colon, or stays put and returns false. */
static bool
read_scheme(GckScan *scan)
{
	GckScan ahead = *scan;

	if (!gck_ascii_is_letter(gck_scan_peek(&ahead)) || !skip_word(&ahead, "+-.") ||
		!gck_scan_take(&ahead, ':'))
		return false;
	*scan = ahead;
	return true;
}

/* After "[": an IPv6 address, or one of a future version. */
static bool
read_ip_literal(GckScan *scan)
{
	const char *start = scan->at;

	if (gck_scan_take(scan, 'v') || gck_scan_take(scan, 'V'))
	{
		while (gck_ascii_hex(gck_scan_peek(scan)) >= 0)
			scan->at++;
		return scan->at > start + 1 && gck_scan_take(scan, '.') &&
			   skip_word(scan, URI_PUNCTUATION ":") && gck_scan_take(scan, ']');
	}
	skip_word(scan, ":.");
	return gck_format_is_ipv6(start, (int) (scan->at - start)) && gck_scan_take(scan, ']');
}

/* Reads the user, host and port that follow "//". */
static bool
read_authority(GckScan *scan)
{
	GckScan user = *scan;

	skip_component(&user, URI_PUNCTUATION ":");
	if (gck_scan_take(&user, '@'))
		*scan = user;
	if (!gck_scan_take(scan, '['))
		skip_component(scan, URI_PUNCTUATION);
	else if (!read_ip_literal(scan))
		return false;
	if (gck_scan_take(scan, ':'))
		gck_scan_digits(scan);
	return gck_scan_done(scan) || gck_ascii_is_one_of(*scan->at, "/?#");
}

/* Is it a URI, or where no scheme is needed, a relative reference? */
static bool
is_reference(const char *text, int len, bool needs_scheme)
{
	GckScan scan = {text, text + len};
	bool has_scheme = read_scheme(&scan);

	if (needs_scheme && !has_scheme)
		return false;
	if (scan.end - scan.at >= 2 && scan.at[0] == '/' && scan.at[1] == '/')
	{
		scan.at += 2;
		if (!read_authority(&scan))
			return false;
	}
	else if (!has_scheme)
	{
		/* A colon in the first segment would make a scheme of it. */
		skip_component(&scan, URI_PUNCTUATION "@");
		if (gck_scan_peek(&scan) == ':')
			return false;
	}
	/* The path and the query differ only in that the first "?" ends the path. */
	skip_component(&scan, URI_PUNCTUATION ":@/?");
	if (gck_scan_take(&scan, '#'))
		skip_component(&scan, URI_PUNCTUATION ":@/?");
	return gck_scan_done(&scan);
}

/* The format "uri". */
bool
gck_format_is_uri(const char *text, int len)
{
	return is_reference(text, len, true);
}

/* The format "uri-reference". */
bool
gck_format_is_uri_reference(const char *text, int len)
{
	return is_reference(text, len, false);
}
