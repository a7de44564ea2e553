/*
 * convert.c
 *		From a value read in place to the server's own forms.
 */
#include "postgres.h"

#include "json/convert.h"

/* The result points into the same jsonb.  An absent value becomes null. */
static JsonbValue
to_value(GckJson value)
{
	JsonbValue result = {.type = jbvNull};

	switch (value.kind)
	{
		case GCK_JSON_STRING:
			result.type = jbvString;
			result.val.string.val = unconstify(char *, value.data);
			result.val.string.len = (int) value.len;
			break;
		case GCK_JSON_NUMBER:
			result.type = jbvNumeric;
			result.val.numeric = gck_json_numeric(value);
			break;
		case GCK_JSON_FALSE:
		case GCK_JSON_TRUE:
			result.type = jbvBool;
			result.val.boolean = value.kind == GCK_JSON_TRUE;
			break;
		case GCK_JSON_ARRAY:
		case GCK_JSON_OBJECT:
			result.type = jbvBinary;
			result.val.binary.data = (JsonbContainer *) value.data;
			result.val.binary.len = (int) value.len;
			break;
		case GCK_JSON_NULL:
		case GCK_JSON_ABSENT:
			break;
	}
	return result;
}

/* A copy of the value as a document of its own. */
Jsonb *
gck_json_to_jsonb(GckJson value)
{
	JsonbValue result = to_value(value);

	return JsonbValueToJsonb(&result);
}

/* What the ->> operator gives: a string's content, NULL for null or absent, else JSON text. */
char *
gck_json_to_cstring(GckJson value)
{
	if (gck_json_is_null(value))
		return NULL;
	if (value.kind == GCK_JSON_STRING)
		return pnstrdup(value.data, value.len);
	return JsonbToCString(NULL, &gck_json_to_jsonb(value)->root, (int) value.len);
}
