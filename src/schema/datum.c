/*
 * datum.c
 *		From a document's value to a value of an SQL type.
 *
 * The types' input functions are not trusted with a model's text.  They raise, which before
 * version 16 they cannot be asked not to do, and they guess at "tomorrow" and "04/05/1990".
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "schema/datum.h"
#include "schema/format.h"
#include "schema/number.h"
#include "schema/values.h"
#include "json/convert.h"

/* How the type is spelled, if it is a date or a time; otherwise NULL. */
static const char *
time_spelling(Oid type)
{
	switch (type)
	{
		case DATEOID:
			return "a date in ISO 8601, as YYYY-MM-DD";
		case TIMEOID:
			return "a time in ISO 8601 with no offset, as hh:mm:ss";
		case TIMETZOID:
			return "a time in ISO 8601 with an offset, as hh:mm:ss+hh:mm";
		case TIMESTAMPOID:
			return "a date and time in ISO 8601 with no offset, as YYYY-MM-DDThh:mm:ss";
		case TIMESTAMPTZOID:
			return "a date and time in ISO 8601 with an offset, as YYYY-MM-DDThh:mm:ss+hh:mm";
		default:
			return NULL;
	}
}

/* Is it a type that a string must spell in ISO 8601? */
bool
gck_datum_is_time(Oid type)
{
	return time_spelling(type) != NULL;
}

/* Is it a type that names a row or a state, and that a string may spell? */
bool
gck_datum_is_identifier(Oid type)
{
	return type == UUIDOID || type == INT2OID || type == INT4OID || type == INT8OID ||
		   type_is_enum(type);
}

/* Says what fits the type. */
const char *
gck_datum_expected(Oid type)
{
	if (type_is_array(type))
		return psprintf("each item to be %s", gck_datum_expected(get_element_type(type)));
	if (gck_datum_is_time(type))
		return time_spelling(type);
	return psprintf("a value of type %s", format_type_be(type));
}

/* As uuid_in() has it: optional braces, and an optional hyphen after each four digits. */
static bool
spells_uuid(const char *string)
{
	bool braces = *string == '{';

	string += braces;
	for (int group = 0; group < 8; group++)
	{
		if (strspn(string, "0123456789abcdefABCDEF") < 4)
			return false;
		string += string[4] == '-' && group < 7 ? 5 : 4;
	}
	return strcmp(string, braces ? "}" : "") == 0;
}

/* Is it a decimal integer within the type's range? */
static bool
spells_integer(const char *string, Oid type)
{
	int64 max = type == INT2OID ? PG_INT16_MAX : type == INT4OID ? PG_INT32_MAX : PG_INT64_MAX;
	char *end;
	int64 number;

	errno = 0;
	number = strtoi64(string, &end, 10);
	return errno == 0 && end != string && *end == '\0' && number <= max && number >= -max - 1;
}

/* Calls an identifier's input function, once it is sure not to raise. */
static bool
identifier_datum(const char *string, Oid type, Datum *result)
{
	Oid input;
	Oid parameter;
	bool fits;

	Assert(gck_datum_is_identifier(type));
	if (type == UUIDOID)
		fits = spells_uuid(string);
	else if (type == INT2OID || type == INT4OID || type == INT8OID)
		fits = spells_integer(string, type);
	else
		fits =
			strlen(string) < NAMEDATALEN &&
			SearchSysCacheExists2(ENUMTYPOIDNAME, ObjectIdGetDatum(type), CStringGetDatum(string));
	if (!fits)
		return false;
	getTypeInputInfo(type, &input, &parameter);
	*result = OidInputFunctionCall(input, unconstify(char *, string), parameter, -1);
	return true;
}

/* Converts a string's content. */
static bool
string_datum(GckJson value, Oid type, Datum *result)
{
	Assert(value.kind == GCK_JSON_STRING);
	if (type == TEXTOID)
	{
		*result = PointerGetDatum(cstring_to_text_with_len(value.data, (int) value.len));
		return true;
	}
	if (type == NUMERICOID)
	{
		value = gck_number_from_string(value);
		*result = PointerGetDatum(value.data);
		return value.kind == GCK_JSON_NUMBER;
	}
	if (gck_datum_is_time(type))
		return gck_format_to_time(value.data, (int) value.len, type, result);
	if (type == UUIDOID && gck_format_to_uuid(value.data, (int) value.len, result))
		return true;
	return gck_datum_is_identifier(type) &&
		   identifier_datum(gck_json_to_cstring(value), type, result);
}

/* Converts an array to one of a single dimension.  A null item becomes NULL. */
static bool
array_datum(GckJson array, Oid element, Datum *result)
{
	GckJsonCursor cursor = gck_json_cursor(array, 0);
	ArrayBuildState *state = initArrayResult(element, CurrentMemoryContext, false);

	Assert(array.kind == GCK_JSON_ARRAY);
	for (uint32 i = 0; i < gck_json_count(array); i++)
	{
		GckJson item = gck_json_next(&cursor);
		Datum value = 0;

		CHECK_FOR_INTERRUPTS();
		if (!gck_json_is_null(item) && !gck_datum_from_json(item, element, &value))
			return false;
		accumArrayResult(state, value, gck_json_is_null(item), element, CurrentMemoryContext);
	}
	*result = makeArrayResult(state, CurrentMemoryContext);
	return true;
}

/* Converts a value.  What is not a string, and is not wanted as itself, goes by its JSON text. */
bool
gck_datum_from_json(GckJson value, Oid type, Datum *result)
{
	Assert(!gck_json_is_null(value));
	if (type == JSONBOID)
		*result = JsonbPGetDatum(gck_json_to_jsonb(value));
	else if (value.kind == GCK_JSON_STRING)
		return string_datum(value, type, result);
	else if (type == NUMERICOID && value.kind == GCK_JSON_NUMBER)
		*result = PointerGetDatum(value.data);
	else if (type == INT8OID && value.kind == GCK_JSON_NUMBER)
	{
		GckNumber number = gck_number(value);
		int64 integer;

		if (!gck_number_to_int64(&number, &integer))
			return false;
		*result = Int64GetDatum(integer);
	}
	else if (type == BOOLOID && (value.kind == GCK_JSON_TRUE || value.kind == GCK_JSON_FALSE))
		*result = BoolGetDatum(value.kind == GCK_JSON_TRUE);
	else if (value.kind == GCK_JSON_ARRAY && type_is_array(type))
		return array_datum(value, get_element_type(type), result);
	else
		return string_datum(gck_values_string(gck_json_to_cstring(value)), type, result);
	return true;
}
