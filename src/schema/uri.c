/*
 * uri.c
 *		URI references (RFC 3986).
 */
#include "postgres.h"

#include <ctype.h>

#include "mb/pg_wchar.h"

#include "schema/uri.h"

/* Where a URI's parts end.  A part that is not there ends where the one before it does. */
typedef struct UriParts
{
	int scheme;
	int authority;
	int path;
	int query;
} UriParts;

/* A buffer's text in an allocation of its own size.  Frees the buffer. */
char *
gck_uri_finish(StringInfo buffer)
{
	char *text = pstrdup(buffer->data);

	pfree(buffer->data);
	return text;
}

/* Finds where a URI's scheme, authority, path and query end. */
static UriParts
split(const char *uri)
{
	UriParts ends;
	int at = (int) strcspn(uri, ":/?#");

	ends.scheme = ends.authority = uri[at] == ':' ? at + 1 : 0;
	if (strncmp(uri + ends.scheme, "//", 2) == 0)
		ends.authority += 2 + (int) strcspn(uri + ends.scheme + 2, "/?#");
	ends.path = ends.authority + (int) strcspn(uri + ends.authority, "?#");
	ends.query = ends.path + (int) strcspn(uri + ends.path, "#");
	return ends;
}

/* Cuts "out" back to just after its last slash, but not below "floor". */
static void
drop_segment(StringInfo out, int floor)
{
	while (out->len > floor && out->data[out->len - 1] != '/')
		out->len--;
	out->data[out->len] = '\0';
}

/* Appends a path to the one that starts at "floor", acting on its dot segments. */
static void
append_path(StringInfo out, int floor, const char *path, const char *end)
{
	while (path < end)
	{
		int len = (int) strcspn(path, "/?#");
		int with_slash = path[len] == '/' ? len + 1 : len;

		if (len == 2 && strncmp(path, "..", 2) == 0)
		{
			if (out->len > floor + 1)
			{
				out->len--;
				drop_segment(out, floor);
			}
		}
		else if (len != 1 || path[0] != '.')
			appendBinaryStringInfo(out, path, with_slash);
		path += with_slash;
	}
}

/*
 * Escapes stand for UTF-8, while the text around them is in the server's encoding.  Those that
 * spell no text stay as they are, so that the reference is reported as unresolved.
 */
static char *
percent_decode(const char *text)
{
	StringInfoData out;
	StringInfoData bytes;

	initStringInfo(&out);
	initStringInfo(&bytes);
	while (*text != '\0')
	{
		const char *start = text;

		resetStringInfo(&bytes);
		for (; text[0] == '%' && isxdigit((uint8) text[1]) && isxdigit((uint8) text[2]); text += 3)
		{
			char hex[] = {text[1], text[2], '\0'};

			appendStringInfoChar(&bytes, (char) strtol(hex, NULL, 16));
		}
		if (bytes.len == 0)
			appendStringInfoChar(&out, *text++);
		else if (pg_verify_mbstr(PG_UTF8, bytes.data, bytes.len, true))
			appendStringInfoString(&out, pg_any_to_server(bytes.data, bytes.len, PG_UTF8));
		else
			appendBinaryStringInfo(&out, start, (int) (text - start));
	}
	pfree(bytes.data);
	return gck_uri_finish(&out);
}

/* Resolves a reference against a base, and returns its fragment apart, decoded. */
char *
gck_uri_resolve(const char *base, const char *reference, char **fragment)
{
	UriParts from = split(base);
	UriParts to = split(reference);
	StringInfoData out;

	*fragment = percent_decode(reference[to.query] == '#' ? reference + to.query + 1 : "");
	if (to.query == 0)
		return pstrdup(base);

	initStringInfo(&out);
	if (to.authority > 0)
	{
		appendBinaryStringInfo(&out, base, to.scheme > 0 ? 0 : from.scheme);
		appendBinaryStringInfo(&out, reference, to.authority);
		from.authority = out.len;
	}
	else
		appendBinaryStringInfo(&out, base, reference[0] == '/' ? from.authority : from.path);

	if (to.authority == 0 && to.path > 0 && reference[0] != '/')
	{
		drop_segment(&out, from.authority);
		if (from.authority > from.scheme && out.len == from.authority)
			appendStringInfoChar(&out, '/');
	}
	append_path(&out, from.authority, reference + to.authority, reference + to.path);
	appendBinaryStringInfo(&out, reference + to.path, to.query - to.path);
	return gck_uri_finish(&out);
}
