/*
 * pointer.c
 *		The tokens of JSON Pointers (RFC 6901).
 */
#include "postgres.h"

#include "json/pointer.h"

/* Appends a slash and a token, escaped. */
void
gck_json_pointer_append(StringInfo out, const char *token, uint32 len)
{
	appendStringInfoChar(out, '/');
	for (uint32 i = 0; i < len; i++)
	{
		if (token[i] == '~' || token[i] == '/')
			appendStringInfoString(out, token[i] == '~' ? "~0" : "~1");
		else
			appendStringInfoChar(out, token[i]);
	}
}

/* Returns the token after the slash at *pointer, unescaped, and moves past it. */
char *
gck_json_pointer_next(const char **pointer)
{
	const char *in = *pointer + 1;
	char *token = palloc0(strcspn(in, "/") + 1);

	Assert(**pointer == '/');
	for (char *out = token; *in != '\0' && *in != '/'; in++)
	{
		if (in[0] == '~' && (in[1] == '0' || in[1] == '1'))
			*out++ = *++in == '0' ? '~' : '/';
		else
			*out++ = *in;
	}
	*pointer = in;
	return token;
}
