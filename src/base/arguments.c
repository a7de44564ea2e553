/*
 * arguments.c
 *		Unpacking the arguments of SQL entry points.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/arguments.h"

/* Tells whether an argument is null.  Until the extension is updated, a new one is not passed. */
static bool
is_null(FunctionCallInfo fcinfo, int number)
{
	if (number >= PG_NARGS())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("gatecheck library version %s does not match the installed function %s",
					   GATECHECK_VERSION, get_func_name(fcinfo->flinfo->fn_oid)),
				errhint("Run ALTER EXTENSION gatecheck UPDATE, in a new connection."));
	return PG_ARGISNULL(number);
}

/* Returns an argument, and raises if it is null. */
Datum
gck_required_argument(FunctionCallInfo fcinfo, int number)
{
	Oid function = fcinfo->flinfo->fn_oid;
	Oid *types;
	char **names;
	char *modes;

	if (!is_null(fcinfo, number))
		return PG_GETARG_DATUM(number);
	get_func_arg_info(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function)), &types, &names,
					  &modes);
	ereport(
		ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
		errmsg("argument \"%s\" of %s must not be null", names[number], get_func_name(function)),
		errhint("Pass a value for it."));
}

/* The same for text, as a C string. */
char *
gck_required_text(FunctionCallInfo fcinfo, int number)
{
	return TextDatumGetCString(gck_required_argument(fcinfo, number));
}

/* Returns a text argument as a C string, or NULL. */
char *
gck_optional_text(FunctionCallInfo fcinfo, int number)
{
	return is_null(fcinfo, number) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(number));
}

/* Returns a jsonb argument, detoasted, or NULL. */
Jsonb *
gck_optional_jsonb(FunctionCallInfo fcinfo, int number)
{
	return is_null(fcinfo, number) ? NULL : PG_GETARG_JSONB_P(number);
}

/* The position of a word, in any letter case, among "choices"; raises if it is none of them. */
int
gck_choose(const char *what, const char *word, const char *const *choices, int count)
{
	StringInfoData list;

	for (int i = 0; i < count; i++)
	{
		if (pg_strcasecmp(word, choices[i]) == 0)
			return i;
	}
	initStringInfo(&list);
	for (int i = 0; i < count; i++)
		appendStringInfo(&list, "%s\"%s\"", i == 0 ? "" : ", ", choices[i]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid %s \"%s\"", what, word), errhint("Use one of %s.", list.data));
}

/* Raises unless the name has from 1 to "max" bytes. */
void
gck_check_name(const char *what, const char *name, int max)
{
	size_t length = strlen(name);

	if (length == 0 || length > (size_t) max)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				length == 0 ? errmsg("%s is empty", what) : errmsg("%s is too long", what),
				errhint("Use from 1 to %d bytes.", max));
}

/* Raises unless the document is a JSON object. */
void
gck_check_object(const char *what, const Jsonb *document)
{
	if (!JB_ROOT_IS_OBJECT(document))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object", what),
				errhint("Pass the object itself, not a string that spells it."));
}
