/*
 * format_host.c
 *		Host names (RFC 1123, with RFC 5891's "xn--" labels) and IP addresses.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "schema/format_scan.h"
#include "schema/pattern.h"

#define MAX_HOSTNAME 253
#define MAX_LABEL 63
#define IPV6_GROUPS 8

/* RFC 3492's parameters. */
#define PUNY_BASE 36
#define PUNY_TMIN 1
#define PUNY_TMAX 26
#define PUNY_SKEW 38
#define PUNY_DAMP 700
#define PUNY_INITIAL_BIAS 72
#define PUNY_INITIAL_N 128

/*
 * What RFC 5891 and RFC 5892 forbid in a decoded label.  General categories stand in for the table
 * of valid characters, and scripts for joining types.  The rules on direction are not applied.
 */
#define JOINING "[\\p{sc=Arabic}\\p{sc=Syriac}\\p{sc=Nko}\\p{sc=Mongolian}\\p{Mn}]"
#define JAPANESE "[\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Han}]"
static const char forbidden_in_label[] =
	"^\\p{M}|^-|-$|^..--"
	"|[^\\p{Ll}\\p{Lo}\\p{Lm}\\p{Mn}\\p{Mc}\\p{Nd}\\-"
	"\\u00b7\\u0375\\u05f3\\u05f4\\u06fd\\u06fe\\u0f0b\\u200c\\u200d\\u3007\\u30fb]"
	"|[\\u0640\\u07fa\\u302e\\u302f\\u3031-\\u3035\\u303b]"
	"|(?<!l)\\u00b7|\\u00b7(?!l)"
	"|\\u0375(?!\\p{sc=Greek})"
	"|(?<!\\p{sc=Hebrew})[\\u05f3\\u05f4]"
	"|^(?!.*" JAPANESE ").*\\u30fb"
	"|^(?=.*[\\u0660-\\u0669]).*[\\u06f0-\\u06f9]"
	"|(?<!\\p{Grapheme_Link})(?:\\u200d|(?<!" JOINING ")\\u200c|\\u200c(?!" JOINING "))";

/* Punycode's bias for the next integer (RFC 3492, section 6.1). */
static int
adapt_bias(int64 delta, int count, bool first)
{
	int bias = 0;

	delta /= first ? PUNY_DAMP : 2;
	delta += delta / count;
	for (; delta > (PUNY_BASE - PUNY_TMIN) * PUNY_TMAX / 2; bias += PUNY_BASE)
		delta /= PUNY_BASE - PUNY_TMIN;
	return bias + (int) (PUNY_BASE * delta / (delta + PUNY_SKEW));
}

/* Reads one of Punycode's integers; -1 if it is malformed or too large for any character. */
static int64
read_delta(GckScan *scan, int bias)
{
	int64 delta = 0;
	int64 weight = 1;

	for (int k = PUNY_BASE; gck_ascii_is_alnum(gck_scan_peek(scan)) && delta < PG_INT32_MAX;
		 k += PUNY_BASE)
	{
		int c = pg_ascii_tolower(*scan->at++);
		int digit = gck_ascii_is_digit(c) ? c - '0' + 26 : c - 'a';
		int threshold = Min(Max(k - bias, PUNY_TMIN), PUNY_TMAX);

		delta += digit * weight;
		if (digit < threshold)
			return delta;
		weight *= PUNY_BASE - threshold;
	}
	return -1;
}

/* Returns the number of characters, at most "len"; 0 if it is malformed or all ASCII. */
static int
decode_punycode(const char *text, int len, pg_wchar *out)
{
	int basic = len - 1;
	GckScan scan = {text, text + len};
	int64 code_point = PUNY_INITIAL_N;
	int64 position = 0;
	int bias = PUNY_INITIAL_BIAS;
	int count = 0;

	while (basic > 0 && text[basic] != '-')
		basic--;
	while (count < basic)
		out[count++] = pg_ascii_tolower(*scan.at++);
	if (basic > 0)
		scan.at++;

	while (!gck_scan_done(&scan))
	{
		int64 delta = read_delta(&scan, bias);

		if (delta < 0)
			return 0;
		bias = adapt_bias(delta, count + 1, count == basic);
		code_point += (position + delta) / (count + 1);
		position = (position + delta) % (count + 1);
		if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF))
			return 0;
		memmove(out + position + 1, out + position, (count++ - position) * sizeof(pg_wchar));
		out[position++] = (pg_wchar) code_point;
	}
	return count > basic ? count : 0;
}

/* Does what follows "xn--" decode to a label that is allowed? */
static bool
is_international_label(const char *punycode, int len)
{
	static GckPattern *forbidden;
	pg_wchar characters[MAX_LABEL];
	unsigned char utf8[MAX_LABEL * MAX_MULTIBYTE_CHAR_LEN];
	int count = decode_punycode(punycode, len, characters);
	int size = 0;

	Assert(len <= MAX_LABEL);
	if (forbidden == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
		const char *problem;

		forbidden = gck_pattern_compile(forbidden_in_label, strlen(forbidden_in_label), &problem);
		MemoryContextSwitchTo(caller);
		if (forbidden == NULL)
			elog(ERROR, "could not compile the rules for host names: %s", problem);
	}
	for (int i = 0; i < count; i++)
		size += pg_utf_mblen(unicode_to_utf8(characters[i], utf8 + size));
	return count > 0 && gck_pattern_match_utf8(forbidden, (char *) utf8, size) == GCK_MATCH_NO;
}

/* Reads one label of a host name. */
static bool
read_label(GckScan *scan)
{
	const char *label = scan->at;
	int len;

	while (gck_ascii_is_alnum(gck_scan_peek(scan)) || gck_scan_peek(scan) == '-')
		scan->at++;
	len = (int) (scan->at - label);
	if (len == 0 || len > MAX_LABEL || label[0] == '-' || label[len - 1] == '-')
		return false;
	return len < 4 || pg_strncasecmp(label, "xn--", 4) != 0 ||
		   is_international_label(label + 4, len - 4);
}

/* The format "hostname". */
bool
gck_format_is_hostname(const char *text, int len)
{
	GckScan scan = {text, text + len};

	if (len > MAX_HOSTNAME)
		return false;
	do
	{
		if (!read_label(&scan))
			return false;
	} while (gck_scan_take(&scan, '.'));
	return gck_scan_done(&scan);
}

/* Leading zeroes are refused: some programs read them as octal. */
static bool
read_octet(GckScan *scan)
{
	GckScan ahead = *scan;
	int digits = gck_scan_digits(&ahead);
	int value;

	return digits >= 1 && digits <= 3 && (digits == 1 || *scan->at != '0') &&
		   gck_scan_number(scan, digits, 255, &value);
}

/* The format "ipv4". */
bool
gck_format_is_ipv4(const char *text, int len)
{
	GckScan scan = {text, text + len};

	for (int i = 0; i < 4; i++)
		if ((i > 0 && !gck_scan_take(&scan, '.')) || !read_octet(&scan))
			return false;
	return gck_scan_done(&scan);
}

/* The format "ipv6", whose last two groups may be written as an IPv4 address. */
bool
gck_format_is_ipv6(const char *text, int len)
{
	GckScan scan = {text, text + len};
	bool has_gap = len >= 2 && text[0] == ':' && text[1] == ':';
	int groups = 0;

	scan.at += has_gap ? 2 : 0;
	while (!gck_scan_done(&scan) && groups <= IPV6_GROUPS)
	{
		const char *group = scan.at;

		if (gck_format_is_ipv4(group, (int) (scan.end - group)))
		{
			groups += 2;
			break;
		}
		while (gck_ascii_hex(gck_scan_peek(&scan)) >= 0)
			scan.at++;
		if (scan.at == group || scan.at - group > 4)
			return false;
		groups++;
		if (gck_scan_done(&scan))
			break;
		if (!gck_scan_take(&scan, ':') || gck_scan_done(&scan))
			return false;
		if (!has_gap)
			has_gap = gck_scan_take(&scan, ':');
	}
	return has_gap ? groups < IPV6_GROUPS : groups == IPV6_GROUPS;
}
