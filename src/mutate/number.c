/*
 * number.c
 *		Mutations of a number: its spelling, the schema's bounds, and the bounds that rules set.
 *
 * A rule's bound is an expression over rows, so it is not read off the contract but searched for,
 * with dry runs.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "mutate/mutator.h"
#include "json/convert.h"

/* More than any sound contract takes.  A bound beyond it only says what a double can hold. */
#define FAR_OUT INT64CONST(999999999999999)

/* The places that a number is taken to have where nothing says more. */
#define USUAL_SCALE 2

typedef struct Bound
{
	const char *inside;
	const char *outside;
	int direction; /* in which the outside lies */
	bool exclusive;
} Bound;

static const Bound minimum = {"at_minimum", "below_minimum", -1, false};
static const Bound maximum = {"at_maximum", "above_maximum", 1, false};
static const Bound exclusive_minimum = {"above_exclusive_minimum", "at_exclusive_minimum", -1,
										true};
static const Bound exclusive_maximum = {"below_exclusive_maximum", "at_exclusive_maximum", 1, true};

typedef struct Subject
{
	GckMutator *mutator;
	const GckPlace *place;
	Numeric unit; /* from one value that the schema takes to the next */
	bool has_floor;
	bool has_ceiling;
} Subject;

/* Calls an arithmetic function. */
static Numeric
calculate(PGFunction function, Numeric a, Numeric b)
{
	return DatumGetNumeric(DirectFunctionCall2(function, NumericGetDatum(a), NumericGetDatum(b)));
}

/* The number that lies so many units from another, as JSON text. */
static const char *
moved(const Subject *subject, Numeric from, int64 units)
{
	Numeric distance = calculate(numeric_mul, subject->unit, int64_to_numeric(units));

	return numeric_normalize(calculate(numeric_add, from, distance));
}

/* The distance between two neighbouring values that the place takes. */
static Numeric
unit_of(const GckPlace *place)
{
	Numeric unit = int64_div_fast_to_numeric(1, Max(gck_number(place->value).scale, USUAL_SCALE));
	ListCell *cell;

	foreach(cell, place->nodes)
	{
		const GckNumberRules *rules = &((GckNode *) lfirst(cell))->number;

		if (rules->multiple_of)
			return rules->multiple_of->numeric;
		if (rules->integer)
			unit = int64_to_numeric(1);
	}
	return unit;
}

/* Tries both sides of one of the schema's bounds, if it has that bound. */
static void
cross_bound(Subject *subject, const Bound *bound, const GckNumber *limit)
{
	Numeric far;

	if (limit == NULL)
		return;
	gck_mutate_value(subject->mutator, subject->place, bound->inside,
					 moved(subject, limit->numeric, bound->exclusive ? -bound->direction : 0),
					 GCK_PROBE);
	gck_mutate_value(subject->mutator, subject->place, bound->outside,
					 moved(subject, limit->numeric, bound->exclusive ? 0 : bound->direction),
					 gck_place_schema(subject->place));

	far = int64_to_numeric(FAR_OUT * bound->direction);
	if (DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(far),
										  NumericGetDatum(limit->numeric))) *
			bound->direction >
		0)
		*(bound->direction > 0 ? &subject->has_ceiling : &subject->has_floor) = true;
}

/* Tries both sides of each bound of a node, and a value between two units. */
static void
cross_schema(Subject *subject, const GckNumberRules *rules)
{
	const GckPlace *place = subject->place;
	Numeric half = calculate(numeric_mul, subject->unit, int64_div_fast_to_numeric(5, 1));

	cross_bound(subject, &minimum, rules->minimum);
	cross_bound(subject, &exclusive_minimum, rules->exclusive_minimum);
	cross_bound(subject, &maximum, rules->maximum);
	cross_bound(subject, &exclusive_maximum, rules->exclusive_maximum);
	if (place->span && (rules->multiple_of || rules->integer))
		gck_mutate_value(
			subject->mutator, place, rules->multiple_of ? "not_a_multiple" : "fraction",
			numeric_normalize(calculate(numeric_add, gck_json_numeric(place->value), half)),
			gck_place_schema(place));
}

/* Finds, by doubling and then halving, how far the value can move and still pass. */
static void
cross_rules(const Subject *subject, int direction, const char *inside, const char *outside)
{
	GckMutator *mutator = subject->mutator;
	const GckPlace *place = subject->place;
	Numeric good = gck_json_numeric(place->value);
	GckGate stopped_at = GCK_GATE_NONE;
	int64 passes = 0;
	int64 fails = 0;

	Assert(direction == 1 || direction == -1);
	while (fails == 0 ? passes <= FAR_OUT : fails - passes > 1)
	{
		int64 units = fails == 0 ? 2 * passes + 1 : passes + (fails - passes) / 2;
		GckGate gate =
			gck_mutate_try(mutator, place, moved(subject, good, units * direction), NULL);

		if (gate == GCK_GATE_NONE)
			passes = units;
		else
		{
			fails = units;
			stopped_at = gate;
		}
	}
	if (stopped_at == GCK_GATE_NONE || stopped_at <= GCK_GATE_SCHEMA)
		return;
	if (passes > 0)
		gck_mutate_value(mutator, place, inside, moved(subject, good, passes * direction),
						 GCK_PROBE);
	gck_mutate_value(mutator, place, outside, moved(subject, good, fails * direction), GCK_PROBE);
}

/* Tries huge values where the schema has no bound.  One that is written has to be stopped. */
static void
go_far(const Subject *subject)
{
	GckMutator *mutator = subject->mutator;
	const GckPlace *place = subject->place;
	GckGates owners = place->use.written ? gck_place_owners(place, GCK_GATE_SCHEMA) : GCK_PROBE;

	if (!subject->has_ceiling)
		gck_mutate_value(mutator, place, "huge", psprintf(INT64_FORMAT, FAR_OUT), owners);
	if (!subject->has_floor)
	{
		gck_mutate_value(mutator, place, "huge_negative", psprintf(INT64_FORMAT, -FAR_OUT), owners);
		gck_mutate_value(mutator, place, "zero", "0", GCK_PROBE);
	}
}

/* Tries the number as a string, and the words that some writers of JSON take for numbers. */
static void
misspell(GckMutator *mutator, const GckPlace *place)
{
	static const char *const words[] = {"NaN", "Infinity", "-Infinity"};

	gck_mutate_type(mutator, place, "number_as_string",
					gck_spans_quote(gck_json_to_cstring(place->value)), GCK_JSON_STRING);
	for (size_t i = 0; i < lengthof(words); i++)
	{
		gck_mutate_value(mutator, place, "non_finite", words[i], GCK_GATES(GCK_GATE_PARSER));
		gck_mutate_type(mutator, place, "non_finite_string", gck_spans_quote(words[i]),
						GCK_JSON_STRING);
	}
}

/* Reports every mutation of a number. */
void
gck_mutate_number(GckMutator *mutator, const GckPlace *place)
{
	Subject subject = {mutator, place, unit_of(place)};
	ListCell *cell;

	Assert(place->value.kind == GCK_JSON_NUMBER);
	misspell(mutator, place);
	foreach(cell, place->nodes)
		cross_schema(&subject, &((GckNode *) lfirst(cell))->number);
	if (gck_mutate_is_listed(place->nodes))
		return;
	go_far(&subject);

	/* Where the number names a row, its neighbours are other rows and not its bounds. */
	if (mutator->sees_rows && place->span && place->use.gates && place->use.lock == NULL)
	{
		cross_rules(&subject, -1, "at_lower_limit", "below_lower_limit");
		cross_rules(&subject, 1, "at_upper_limit", "above_upper_limit");
	}
}
