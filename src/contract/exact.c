/*
 * exact.c
 *		gatecheck.exact(): raising where a value would not become a type as it was meant.
 *
 * rounding.c and casts.c put a call of it under the casts that they distrust.  It takes a number,
 * which must not be rounded; text, whose dates and times must be ISO 8601 and whose numbers must be
 * finite; or JSON that is about to fill a row, whose members are held to both rules.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/sqlstate.h"
#include "catalog/private.h"
#include "contract/exact.h"
#include "schema/datum.h"
#include "schema/values.h"
#include "json/convert.h"
#include "json/number.h"

PG_FUNCTION_INFO_V1(gatecheck_exact);

/* A constant of a four-byte type. */
static Const *
make_int4(Oid type, int32 value)
{
	return makeConst(type, -1, InvalidOid, sizeof(int32), Int32GetDatum(value), false, true);
}

/* Builds the call.  It is found by OID, so the contract's owner needs no right to our schema. */
Node *
gck_exact_call(Node *value, Oid type, int32 typmod)
{
	static const Oid types[] = {ANYELEMENTOID, OIDOID, INT4OID};
	Oid function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("exact"),
								   PointerGetDatum(buildoidvector(types, lengthof(types))),
								   ObjectIdGetDatum(get_namespace_oid(GCK_PRIVATE_SCHEMA, false)));
	List *arguments =
		list_make3(value, make_int4(OIDOID, (int32) type), make_int4(INT4OID, typmod));

	Assert(OidIsValid(function));
	return (Node *) makeFuncExpr(function, exprType(value), arguments, exprCollation(value),
								 exprCollation(value), COERCE_EXPLICIT_CALL);
}

/* The numeric that a text spells. */
static Datum
parse_numeric(const char *text)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text), 0, Int32GetDatum(-1));
}

/* The number that a value stands for.  For a float, that is the shortest that reads back as it. */
static Datum
as_numeric(Datum value, Oid type)
{
	char text[DOUBLE_SHORTEST_DECIMAL_LEN];

	if (type == NUMERICOID)
		return value;
	if (type == INT4OID || type == INT8OID)
		return DirectFunctionCall1(type == INT4OID ? int4_numeric : int8_numeric, value);
	if (type == FLOAT4OID)
		float_to_shortest_decimal_buf(DatumGetFloat4(value), text);
	else if (type == FLOAT8OID)
		double_to_shortest_decimal_buf(DatumGetFloat8(value), text);
	else
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot check a value of type %s", format_type_be(type)));
	return parse_numeric(text);
}

/* Raises unless the server's cast from "source" to "type" leaves the number as it is. */
static void
check_number(Datum value, Oid source, Oid type, int32 typmod)
{
	Datum given = as_numeric(value, source);
	Datum stored;

	if (type == NUMERICOID && (source == FLOAT4OID || source == FLOAT8OID))
		stored = DirectFunctionCall1(source == FLOAT4OID ? float4_numeric : float8_numeric, value);
	else if (type == NUMERICOID)
		stored = DirectFunctionCall2(numeric, given, Int32GetDatum(typmod));
	else if (type == FLOAT4OID || type == FLOAT8OID)
		stored = as_numeric(
			DirectFunctionCall1(type == FLOAT4OID ? numeric_float4 : numeric_float8, given), type);
	else if (type == MONEYOID)
		stored = DirectFunctionCall1(cash_numeric, DirectFunctionCall1(numeric_cash, given));
	else
		stored = DirectFunctionCall2(numeric_round, given, Int32GetDatum(0));

	if (!DatumGetBool(DirectFunctionCall2(numeric_eq, given, stored)))
		ereport(ERROR, errcode(ERRCODE_GATE_WOULD_ROUND),
				errmsg("a number would be rounded to fit type %s",
					   format_type_with_typemod(type, typmod)),
				errhint("Use round() or a cast where rounding is meant."));
}

/*
 * What must be checked in the text of a type: the dates, times or numbers that it or its elements
 * or bounds are, or a row type.  InvalidOid if there is nothing.
 */
Oid
gck_exact_part(Oid type)
{
	type = getBaseType(type);
	if (type_is_array(type))
		return gck_exact_part(get_element_type(type));
	if (type_is_multirange(type))
		return gck_exact_part(get_multirange_range(type));
	if (type_is_range(type))
		return gck_exact_part(get_range_subtype(type));
	return gck_datum_is_time(type) || type == NUMERICOID || type == FLOAT4OID ||
				   type == FLOAT8OID || type == INTERVALOID || type_is_rowtype(type)
			   ? type
			   : InvalidOid;
}

/* Raises for a value that the model can spell better. */
static void
refuse_spelling(const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_GATE_MISSPELLED), errmsg("expected %s", expected));
}

/* Raises unless text spells this type of date or time in ISO 8601. */
static void
check_time(const char *text, Oid type)
{
	Datum ignored;

	Assert(gck_datum_is_time(type));
	if (!gck_datum_from_json(gck_values_string(text), type, &ignored))
		refuse_spelling(gck_datum_expected(type));
}

/* Checks text that a type's input function is about to read, and writes over it. */
static void
check_text(char *text, Oid type)
{
	static const char punctuation[] = "{}[](),\"";
	Oid part = gck_exact_part(type);
	char *rest;

	if (!OidIsValid(part))
		return;
	if (type_is_rowtype(part))
		refuse_spelling("an object");
	else if (!gck_datum_is_time(part))
	{
		text = asc_tolower(text, strlen(text));
		if (strstr(text, "nan") || strstr(text, "inf"))
			refuse_spelling("a finite number");
	}
	else if (part == type)
		check_time(text, type);
	else
	{
		for (char *item = strtok_r(text, punctuation, &rest); item;
			 item = strtok_r(NULL, punctuation, &rest))
		{
			item += strspn(item, " ");
			if (*item && pg_strcasecmp(item, "null") != 0 && pg_strcasecmp(item, "empty") != 0)
				check_time(item, part);
		}
	}
}

/* Checks what jsonb_populate_record() and its like would make of a value, at any depth. */
static void
check_json(GckJson value, Oid type, int32 typmod)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	type = getBaseTypeAndTypmod(type, &typmod);
	if (gck_json_is_null(value) || type == JSONBOID || type == JSONOID)
		return;
	if (value.kind == GCK_JSON_STRING || (gck_datum_is_time(type) && value.kind != GCK_JSON_ARRAY))
		check_text(gck_json_to_cstring(value), type);
	if (value.kind == GCK_JSON_ARRAY)
	{
		for (uint32 i = 0; i < gck_json_count(value); i++)
			check_json(gck_json_child(value, i), type, typmod);
	}
	else if (type_is_array(type))
		check_json(value, get_element_type(type), typmod);
	else if (type_is_rowtype(type))
	{
		TupleDesc columns = lookup_rowtype_tupdesc(type, typmod);

		for (int i = 0; i < columns->natts; i++)
		{
			Form_pg_attribute column = TupleDescAttr(columns, i);

			if (!column->attisdropped)
				check_json(gck_json_get(value, NameStr(column->attname)), column->atttypid,
						   column->atttypmod);
		}
		ReleaseTupleDesc(columns);
	}
	else if ((type == NUMERICOID && typmod >= 0) || type == FLOAT4OID || type == FLOAT8OID ||
			 type == MONEYOID)
		check_number(parse_numeric(gck_json_to_cstring(value)), NUMERICOID, type, typmod);
}

/* Has the numeric no more decimal places than a type with this modifier keeps? */
static bool
is_within_scale(Datum value, int32 typmod)
{
	Numeric numeric = (Numeric) PG_DETOAST_DATUM_PACKED(value);

	/* The scale is the modifier's last eleven bits, with a sign. */
	return gck_number_is_finite(numeric) && gck_number(gck_number_to_json(numeric)).scale <=
												(((typmod - VARHDRSZ) & 0x7FF) ^ 1024) - 1024;
}

/* gatecheck.exact(value anyelement, type oid, typmod integer) */
Datum
gatecheck_exact(PG_FUNCTION_ARGS)
{
	Datum value = PG_GETARG_DATUM(0);
	Oid source = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Oid type = PG_GETARG_OID(1);
	int32 typmod = PG_GETARG_INT32(2);

	if (source == NUMERICOID && type == NUMERICOID && likely(is_within_scale(value, typmod)))
		return value;
	source = getBaseType(source);
	if (source == JSONOID)
		value = DirectFunctionCall1(jsonb_in, CStringGetDatum(TextDatumGetCString(value)));
	if (source == JSONOID || source == JSONBOID)
		check_json(gck_json_root(DatumGetJsonbP(value)), type, typmod);
	else if (source == TEXTOID)
		check_text(TextDatumGetCString(value), type);
	else
		check_number(value, source, type, typmod);
	return PG_GETARG_DATUM(0);
}
