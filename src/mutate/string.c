/*
 * string.c
 *		Mutations of a string: its type, its length, its format and its letters.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"

#include "base/ascii.h"
#include "base/settings.h"
#include "mutate/mutator.h"
#include "schema/check.h"
#include "json/convert.h"
#include "json/encoding.h"

/* How many characters to try where the schema has no maxLength. */
#define LONG_STRING 5000

/* From an ASCII letter or digit to its full-width form. */
#define FULL_WIDTH 0xFEE0

/* The string cut short, or filled up with its last character. */
static const char *
resized(const GckPlace *place, const GckNode *node, uint32 length)
{
	const char *next = gck_json_to_cstring(place->value);
	const char *character = "a";
	StringInfoData string;
	int size = 1;

	if (length > (uint32) gck_max_proposal_size)
		return NULL;
	initStringInfo(&string);
	for (uint32 i = 0; i < length; i++)
	{
		if (*next)
		{
			character = next;
			size = pg_encoding_mblen(gck_encoding(), next);
			next += size;
		}
		appendBinaryStringInfo(&string, character, size);
	}
	return gck_spans_quote(string.data);
}

/* With one character changed to one that looks like it; NULL if the database has none. */
static const char *
look_alike(const char *string)
{
	static const char latin[] = "aceiopsxyABCEHKMOPSTX";
	static const pg_wchar cyrillic[] = {0x430, 0x441, 0x435, 0x456, 0x43E, 0x440, 0x455,
										0x445, 0x443, 0x410, 0x412, 0x421, 0x415, 0x41D,
										0x41A, 0x41C, 0x41E, 0x420, 0x405, 0x422, 0x425};
	const char *at = strpbrk(string, latin);
	pg_wchar twin = at ? cyrillic[strchr(latin, *at) - latin] : 0;
	char bytes[MAX_MULTIBYTE_CHAR_LEN + 1] = {0};

	if (at == NULL)
	{
		for (at = string; *at && !gck_ascii_is_alnum(*at);)
			at++;
		twin = FULL_WIDTH + *at;
	}
	if (*at == '\0' || gck_encoding_put(twin, bytes) == 0)
		return NULL;
	return gck_spans_quote(psprintf("%s%s%s", pnstrdup(string, at - string), bytes, at + 1));
}

/* Tries a string that breaks the node's format or pattern, if it has one. */
static void
break_format(GckMutator *mutator, const GckPlace *place, const GckNode *node, GckFault fault,
			 const char *kind)
{
	const char *good = gck_json_to_cstring(place->value);
	const char *const candidates[] = {psprintf("%s (", good), "\\ (", ""};

	for (size_t i = 0; i < lengthof(candidates); i++)
	{
		GckRun run;

		gck_run_start(&run);
		if (gck_check_faults(&run, node, gck_values_string(candidates[i])) & GCK_FAULT(fault))
		{
			gck_mutate_value(mutator, place, kind, gck_spans_quote(candidates[i]),
							 gck_place_schema(place));
			return;
		}
	}
}

/* Tries a date in a distant year.  Both are leap years, so the day stays one that exists. */
static void
change_year(GckMutator *mutator, const GckPlace *place)
{
	const char *rest = gck_json_to_cstring(place->value) + strlen("YYYY");

	Assert(place->value.len >= strlen("YYYY"));
	gck_mutate_value(mutator, place, "far_past", psprintf("\"1904%s\"", rest), GCK_PROBE);
	gck_mutate_value(mutator, place, "far_future", psprintf("\"2996%s\"", rest), GCK_PROBE);
}

/* Reports every mutation of a string. */
void
gck_mutate_string(GckMutator *mutator, const GckPlace *place)
{
	bool listed = gck_mutate_is_listed(place->nodes);
	const char *twin = look_alike(gck_json_to_cstring(place->value));
	GckGates unknown = listed ? gck_place_schema(place) : GCK_PROBE;
	bool bounded = listed;
	bool dated = false;
	ListCell *cell;

	Assert(place->value.kind == GCK_JSON_STRING);
	foreach(cell, place->nodes)
	{
		const GckNode *node = lfirst(cell);

		gck_mutate_range(mutator, place, node, "length", node->string.length, resized);
		break_format(mutator, place, node, GCK_FAULT_FORMAT, "bad_format");
		break_format(mutator, place, node, GCK_FAULT_PATTERN, "bad_pattern");
		bounded |= node->string.length.max < GCK_UNBOUNDED || node->string.format;
		dated |= node->string.type == DATEOID || node->string.type == TIMESTAMPTZOID;
	}
	if (!bounded && LONG_STRING <= gck_max_proposal_size)
		gck_mutate_value(mutator, place, "long_string", resized(place, NULL, LONG_STRING),
						 GCK_PROBE);
	if (place->span == NULL)
		return;

	/* An identifier that only looks like a row's must not find it. */
	if (place->use.lock)
		unknown |= GCK_GATES(GCK_GATE_REFERENCE);
	gck_mutate_type(mutator, place, "string_as_number", "0", GCK_JSON_NUMBER);
	if (place->value.len > 0)
		gck_mutate_value(mutator, place, "empty_string", "\"\"", GCK_PROBE);
	if (twin)
		gck_mutate_value(mutator, place, "unicode_lookalike", twin, unknown);
	if (dated)
		change_year(mutator, place);
}
