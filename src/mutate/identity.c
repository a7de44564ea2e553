/*
 * identity.c
 *		Mutations that put another value of the same kind: another row, revision or choice.
 *
 * These pass the schema, so they find what the steps have forgotten.  A contract that has lost a
 * rule no longer says that it should have one; that is told from the field's name and the rows.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/formatting.h"

#include "base/ascii.h"
#include "mutate/mutator.h"
#include "json/convert.h"

#define MAX_LISTED 20

/* The values of the first "enum" or "const" among the nodes; or NULL. */
static const GckValueSet *
listed_values(const List *nodes)
{
	ListCell *cell;

	foreach(cell, nodes)
	{
		if (gck_node_values(lfirst(cell)))
			return gck_node_values(lfirst(cell));
	}
	return NULL;
}

/* Do the nodes list the values that they take? */
bool
gck_mutate_is_listed(const List *nodes)
{
	return listed_values(nodes) != NULL;
}

/* A value as JSON text. */
static char *
json_text(GckJson value)
{
	return JsonbToCString(NULL, &gck_json_to_jsonb(value)->root, 0);
}

/* The sum, as JSON text. */
static char *
number_plus(GckJson number, int64 addend)
{
	Assert(number.kind == GCK_JSON_NUMBER);
	return numeric_normalize(
		DatumGetNumeric(DirectFunctionCall2(numeric_add, NumericGetDatum(gck_json_numeric(number)),
											NumericGetDatum(int64_to_numeric(addend)))));
}

/* Another character of the same class, so that most patterns and formats still hold. */
static char
rotated(char c, int by)
{
	static const char *const classes[] = {"9876543210", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz",
										  "GHIJKLMNOPQRSTUVWXYZ"};

	for (size_t i = 0; i < lengthof(classes); i++)
	{
		if (gck_ascii_is_one_of(c, classes[i]))
			return classes[i][(strchr(classes[i], c) - classes[i] + by) % strlen(classes[i])];
	}
	return c;
}

/* Strings like this one: with its last digit or letter changed, with its last word, and longer. */
static List *
other_strings(const char *string)
{
	bool has_digit = strpbrk(string, "0123456789") != NULL;
	int last = (int) strlen(string) - 1;
	List *others = NIL;

	while (last >= 0 &&
		   !(has_digit ? gck_ascii_is_digit(string[last]) : gck_ascii_is_letter(string[last])))
		last--;
	for (int round = 0; last >= 0 && round < 10; round++)
	{
		char *other = pstrdup(string);

		for (int i = last; i >= 0 && gck_ascii_is_alnum(other[i]) && (i == last || round >= 5); i--)
			other[i] = rotated(other[i], 1 + round % 5);
		others = lappend(others, gck_spans_quote(other));
	}
	return lappend(others, gck_spans_quote(psprintf("%s9999991", string)));
}

/* Other values of the same kind, as JSON text. */
List *
gck_mutate_others(GckJson value, const List *nodes)
{
	const GckValueSet *listed = listed_values(nodes);
	List *others = NIL;

	for (int i = 0; listed && i < listed->count && list_length(others) < MAX_LISTED; i++)
	{
		if (!gck_json_equal(listed->values[i], value))
			others = lappend(others, json_text(listed->values[i]));
	}
	if (listed)
		return others;
	switch (value.kind)
	{
		case GCK_JSON_STRING:
			return other_strings(gck_json_to_cstring(value));
		case GCK_JSON_NUMBER:
			return list_make4(number_plus(value, -1), number_plus(value, 1),
							  number_plus(value, 30011), number_plus(value, 1000000007));
		case GCK_JSON_FALSE:
		case GCK_JSON_TRUE:
			return list_make1(pstrdup(value.kind == GCK_JSON_TRUE ? "false" : "true"));
		default:
			return NIL;
	}
}

/* The first of the values that the schema takes; else the first. */
const char *
gck_mutate_well_formed(GckMutator *mutator, const GckPlace *place, const List *values)
{
	ListCell *cell;

	Assert(values != NIL);
	foreach(cell, values)
	{
		if (gck_mutate_try(mutator, place, lfirst(cell), NULL) > GCK_GATE_SCHEMA)
			return lfirst(cell);
	}
	return linitial(values);
}

/* The first of the values that names no row; or NULL. */
static const char *
first_not_found(GckMutator *mutator, const GckPlace *place, const List *values)
{
	bool not_found;
	ListCell *cell;

	foreach(cell, values)
	{
		gck_mutate_try(mutator, place, lfirst(cell), &not_found);
		if (not_found)
			return lfirst(cell);
	}
	return NULL;
}

/* Does the string end with the suffix? */
static bool
ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string);

	return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

/* Is the field called as a row's revision is?  One with listed values is a format's version. */
static bool
is_named_like_revision(const GckMutator *mutator, const GckPlace *place)
{
	static const char *const suffixes[] = {"revision", "version", "etag", "_rev"};
	const GckAdmission *good = mutator->good;
	const char *name;

	if (place->name == NULL || gck_admission_contract(good)->locks == NIL ||
		gck_mutate_is_listed(place->nodes) ||
		(gck_admission_version(good)->version_field &&
		 strcmp(gck_admission_version(good)->version_field, place->name) == 0))
		return false;
	name = asc_tolower(psprintf("_%s", place->name), strlen(place->name) + 1);
	for (size_t i = 0; i < lengthof(suffixes); i++)
	{
		if (ends_with(name, suffixes[i]))
			return true;
	}
	return false;
}

/* Is it a copy of something that the database or the caller knows better? */
static bool
is_a_claim(const GckMutator *mutator, const GckPlace *place)
{
	GckJson context = gck_json_root(gck_admission_context(mutator->good));

	if (place->name == NULL)
		return false;
	if (strcmp(place->name, "tenant") == 0)
		return gck_json_equal(place->value, gck_json_get(context, "tenant"));
	return gck_mutate_mirrors_row(mutator, place);
}

/* Tries other values of the same kind in a place that holds a scalar. */
void
gck_mutate_identity(GckMutator *mutator, const GckPlace *place)
{
	List *others = gck_mutate_others(place->value, place->nodes);
	bool listed = gck_mutate_is_listed(place->nodes);
	bool is_revision = is_named_like_revision(mutator, place);
	GckGates owners;
	ListCell *cell;

	if (listed)
		gck_mutate_value(mutator, place, "unlisted_value",
						 place->value.kind == GCK_JSON_NUMBER ? "-987654321" : "\"unlisted value\"",
						 gck_place_schema(place));
	if (others == NIL || (place->span == NULL && !listed))
		return;
	if (is_revision || (place->use.gates == GCK_GATES(GCK_GATE_STATE) && !listed))
	{
		gck_mutate_value(mutator, place, "stale_revision",
						 gck_mutate_well_formed(mutator, place, others),
						 is_revision ? gck_place_owners(place, GCK_GATE_STATE) : GCK_PROBE);
		return;
	}
	if (place->use.lock && place->span)
	{
		const char *missing = first_not_found(mutator, place, others);

		if (missing)
			gck_mutate_value(mutator, place, "missing_row", missing, GCK_GATES(GCK_GATE_REFERENCE));
		gck_mutate_foreign_rows(mutator, place);
		return;
	}
	if (!listed && place->value.kind == GCK_JSON_NUMBER)
		return;

	owners = place->span && is_a_claim(mutator, place) ? gck_place_owners(place, GCK_GATE_BUSINESS)
													   : GCK_PROBE;
	if (!listed)
		others = list_make1(unconstify(char *, gck_mutate_well_formed(mutator, place, others)));
	foreach(cell, others)
		gck_mutate_value(mutator, place, "other_value", lfirst(cell), owners);
}
