/*
 * format.c
 *		The list of formats, and the small ones.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/uuid.h"

#include "schema/format.h"
#include "schema/format_scan.h"
#include "schema/pattern_syntax.h"
#include "json/encoding.h"

/* Reads a uuid in its one standard spelling, in either letter case. */
static bool
read_uuid(const char *text, int len, pg_uuid_t *uuid)
{
	if (len != 2 * UUID_LEN + 4)
		return false;
	for (int i = 0; i < UUID_LEN; i++, text += 2)
	{
		if ((i == 4 || i == 6 || i == 8 || i == 10) && *text++ != '-')
			return false;
		if (gck_ascii_hex(text[0]) < 0 || gck_ascii_hex(text[1]) < 0)
			return false;
		uuid->data[i] = gck_ascii_hex(text[0]) * 16 + gck_ascii_hex(text[1]);
	}
	return true;
}

/* The format "uuid". */
static bool
is_uuid(const char *text, int len)
{
	pg_uuid_t uuid;

	return read_uuid(text, len, &uuid);
}

/* Converts a text of the format "uuid". */
bool
gck_format_to_uuid(const char *text, int len, Datum *result)
{
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	*result = UUIDPGetDatum(uuid);
	return read_uuid(text, len, uuid);
}

/* RFC 6901 */
static bool
is_json_pointer(const char *text, int len)
{
	for (int i = 0; i < len; i++)
		if (text[i] == '~' && (i + 1 == len || (text[i + 1] != '0' && text[i + 1] != '1')))
			return false;
	return len == 0 || text[0] == '/';
}

/* Only the grammar counts here, not whether PCRE2 could run the expression. */
static bool
is_regex(const char *text, int len)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck regex", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	const char *utf8 = gck_encoding_to_utf8(text, &len);
	const char *problem;
	bool valid = utf8 && gck_pattern_translate(utf8, len, GCK_PATTERN_STRICT, &problem);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return valid;
}

static const struct
{
	const char *name;
	GckFormatCheck check;
} formats[] = {
	{"date", gck_format_is_date},
	{"date-time", gck_format_is_date_time},
	{"duration", gck_format_is_duration},
	{"email", gck_format_is_email},
	{"hostname", gck_format_is_hostname},
	{"ipv4", gck_format_is_ipv4},
	{"ipv6", gck_format_is_ipv6},
	{"json-pointer", is_json_pointer},
	{"regex", is_regex},
	{"time", gck_format_is_time},
	{"uri", gck_format_is_uri},
	{"uri-reference", gck_format_is_uri_reference},
	{"uuid", is_uuid},
};

/* The check for the format of this name, or NULL. */
GckFormatCheck
gck_format_lookup(const char *name, int len)
{
	for (size_t i = 0; i < lengthof(formats); i++)
		if (strlen(formats[i].name) == (size_t) len && memcmp(formats[i].name, name, len) == 0)
			return formats[i].check;
	return NULL;
}
