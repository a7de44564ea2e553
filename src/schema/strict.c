/*
 * strict.c
 *		What a contract reads into a schema, beyond the specification.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/bitmapset.h"

#include "schema/compiler.h"
#include "schema/explain.h"
#include "json/convert.h"

/* How the patterns begin that Pydantic puts on a Decimal's string. */
#define DECIMAL_PATTERN "^(?!^[-+.]*$)"

/* The SQL type for a string of this format, or InvalidOid if it is text. */
static Oid
format_type_oid(GckJson name)
{
	if (gck_values_is_string(name, "uuid"))
		return UUIDOID;
	if (gck_values_is_string(name, "date"))
		return DATEOID;
	return gck_values_is_string(name, "date-time") ? TIMESTAMPTZOID : InvalidOid;
}

/* Gemini takes only strings in an enum, whatever the type. */
static void
read_numeric_enum(GckNode *node)
{
	GckValueSet *set = node->enumeration;

	if (set == NULL || !(set->kinds & GCK_KIND(GCK_JSON_STRING)) ||
		(node->types & ~GCK_KIND(GCK_JSON_NULL)) != GCK_KIND(GCK_JSON_NUMBER))
		return;
	for (int i = 0; i < set->count; i++)
	{
		if (set->values[i].kind != GCK_JSON_STRING)
			continue;
		set->values[i] = gck_number_from_string(set->values[i]);
		gck_keywords_expect(set->values[i].kind == GCK_JSON_NUMBER, node, "enum",
							"an array of numbers, since the type is numeric");
	}
	node->enumeration = gck_values_create_set(set->values, set->count);
}

/* Does each number in an enum fit a bigint? */
static bool
numbers_are_bigints(const GckValueSet *set)
{
	for (int i = 0; i < set->nothers; i++)
	{
		GckNumber number;
		int64 integer;

		if (set->others[i].kind != GCK_JSON_NUMBER)
			continue;
		number = gck_number(set->others[i]);
		if (!gck_number_to_int64(&number, &integer))
			return false;
	}
	return true;
}

/* Does a node that names no type show by its keywords that it describes an object? */
static bool
has_object_keywords(const GckNode *node)
{
	const GckObjectRules *rules = &node->object;

	return gck_json_get(node->source, "properties").kind != GCK_JSON_ABSENT ||
		   rules->nrequired > 0 || rules->patterns != NIL || rules->property_names != NULL ||
		   rules->dependencies != NIL || gck_range_is_set(rules->count);
}

/* Does the pattern match any of these strings? */
static bool
matches_any(const GckRegex *regex, const char *const *samples)
{
	for (; *samples != NULL; samples++)
	{
		if (gck_pattern_match(regex->pattern, *samples, (int) strlen(*samples)) == GCK_MATCH_YES)
			return true;
	}
	return false;
}

/*
 * Is it a pattern for numbers, as Pydantic and .NET write?  Patterns cannot be compared, so it must
 * name no letter but an exponent's, take a small amount, and take nothing shaped like a code.
 */
static bool
is_number_pattern(const GckRegex *regex)
{
	static const char *const numbers[] = {"1", "10", "1.0", "1.00", "0.5", NULL};
	static const char *const others[] = {"a", "e", "1a", "a1", "1-1", "1.1.1", "1,1", "1 1", NULL};
	const char *source = gck_json_to_cstring(regex->source);

	return strncmp(source, DECIMAL_PATTERN, strlen(DECIMAL_PATTERN)) == 0 ||
		   (source[strspn(source, "0123456789deE^$()[]{}?:=!|*+-.,\\")] == '\0' &&
			matches_any(regex, numbers) && !matches_any(regex, others));
}

/* Reads "type": ["string", "number"].  A pattern, or else a bound, may show that it is a number. */
static void
read_quoted_number(GckNode *node)
{
	const GckNumberRules *rules = &node->number;

	if ((node->types & ~GCK_KIND(GCK_JSON_NULL)) !=
			(GCK_KIND(GCK_JSON_STRING) | GCK_KIND(GCK_JSON_NUMBER)) ||
		gck_node_values(node) || node->string.format)
		return;
	node->bounds_strings = rules->minimum || rules->maximum || rules->exclusive_minimum ||
						   rules->exclusive_maximum || rules->multiple_of;
	node->decimal =
		node->string.regex.pattern ? is_number_pattern(&node->string.regex) : node->bounds_strings;
}

/* Called once the node's keywords are read. */
void
gck_strict_read(GckNode *node)
{
	bool typed = gck_json_get(node->source, "type").kind != GCK_JSON_ABSENT;

	read_numeric_enum(node);
	node->number.bigint = node->number.integer || (!typed && gck_node_values(node) &&
												   numbers_are_bigints(gck_node_values(node)));
	if (node->string.format)
		node->string.type = format_type_oid(node->string.format_name);
	read_quoted_number(node);
	node->default_value = gck_json_get(node->source, "default");

	/* An enum or a const describes its objects in full. */
	node->object.closed =
		!gck_node_values(node) &&
		(typed ? (node->types & GCK_KIND(GCK_JSON_OBJECT)) != 0 : has_object_keywords(node));

	if (node->condition == NULL && (node->then || node->otherwise))
		gck_compile_refuse(node, "\"then\" or \"else\" without \"if\"",
						   errhint("Add the condition under \"if\"."));
}

/*
 * Is it a number or a string that spells one, and perhaps null?  Pydantic may leave out the
 * pattern.
 */
static bool
is_decimal(const GckUnion *choice)
{
	const GckNode *number = NULL;
	const GckNode *string = NULL;
	const GckRegex *regex;

	for (int i = 0; i < choice->count; i++)
	{
		const GckNode *branch = choice->branches[i].node;
		GckKinds kinds = branch->kinds & ~GCK_KIND(GCK_JSON_NULL);

		if (kinds == GCK_KIND(GCK_JSON_NUMBER) && number == NULL)
			number = branch->via[GCK_JSON_NUMBER];
		else if (kinds == GCK_KIND(GCK_JSON_STRING) && string == NULL)
			string = branch;
		else if (kinds != 0)
			return false;
	}
	if (number == NULL || string == NULL || gck_node_values(number))
		return false;
	if (string->passes & GCK_KIND(GCK_JSON_STRING))
		return !number->number.integer;
	regex = &string->via[GCK_JSON_STRING]->string.regex;
	return regex->pattern && is_number_pattern(regex);
}

/* The default in a union of one schema and null, which is how Zod writes .default().nullable(). */
static GckJson
nullable_default(const GckUnion *choice)
{
	for (int i = 0; choice->count == 2 && i < 2; i++)
	{
		if (choice->branches[1 - i].node->kinds == GCK_KIND(GCK_JSON_NULL))
			return choice->branches[i].node->default_value;
	}
	return GCK_JSON_NONE;
}

/* Is some branch a Decimal, with no other branch that takes strings? */
static bool
has_only_decimal_strings(const GckUnion *choice)
{
	bool found = false;

	for (int i = 0; i < choice->count; i++)
	{
		const GckNode *branch = choice->branches[i].node;

		if ((branch->kinds & GCK_KIND(GCK_JSON_STRING)) && !branch->decimal)
			return false;
		found |= branch->decimal;
	}
	return found;
}

/*
 * Called once the subschemas for the same value are linked.  What is built on a Decimal is one too,
 * or a string would escape the bounds that it adds.
 */
void
gck_strict_link(GckNode *node)
{
	ListCell *cell;

	foreach(cell, node->unions)
	{
		const GckUnion *choice = lfirst(cell);

		node->decimal |= is_decimal(choice) || has_only_decimal_strings(choice);
		if (node->default_value.kind == GCK_JSON_ABSENT)
			node->default_value = nullable_default(choice);
	}
	foreach(cell, node->all_of)
	{
		const GckNode *part = lfirst(cell);

		node->decimal |= part->decimal;
		if (node->default_value.kind == GCK_JSON_ABSENT)
			node->default_value = part->default_value;
	}
	node->bounds_strings |= node->decimal;
}

/* Pydantic gives "default": null to fields that cannot be null; they just stay absent. */
static void
find_defaults(GckSchema *schema, GckObjectRules *rules)
{
	for (int i = 0; i < rules->nproperties; i++)
	{
		GckProperty *property = &rules->properties[i];
		GckJson value = property->node ? property->node->default_value : GCK_JSON_NONE;
		GckRun run;

		gck_run_start(&run);
		property->has_default =
			value.kind != GCK_JSON_ABSENT &&
			(value.kind != GCK_JSON_NULL || gck_check(&run, property->node, value));
		rules->ndefaults += property->has_default;
		schema->has_defaults |= property->has_default;
	}
}

/* This spares the user a surprise.  Each proposal is checked with its defaults all the same. */
static void
check_default(const GckSchema *schema, const GckNode *node)
{
	List *violations;
	const GckViolation *first;

	CHECK_FOR_INTERRUPTS();
	if (gck_admit_value(schema, node, gck_json_to_jsonb(node->default_value), &violations))
		return;
	first = linitial(violations);
	gck_compile_refuse(
		node, "default that fails its own schema",
		errdetail("It fails \"%s\"%s%s: %s.", first->code, first->path[0] ? " at " : "",
				  first->path, first->detail),
		strcmp(first->code, "format") == 0 && strstr(first->detail, "time")
			? errhint(
				  "Give the default an offset.  For a wall-clock value, remove \"format\" and use the field as a time or timestamp, which checks it as ISO 8601.")
			: errhint("Correct the default, or remove it."));
}

/* Notes whether a node or its subschemas for the same value close an object, or let members in. */
static void
survey_members(const GckNode *node, bool *closed, bool *open, Bitmapset **seen)
{
	const GckObjectRules *rules = &node->object;
	ListCell *cell;

	if (!(node->kinds & GCK_KIND(GCK_JSON_OBJECT)) || bms_is_member(node->id, *seen))
		return;
	check_stack_depth();
	*seen = bms_add_member(*seen, node->id);
	*closed |= rules->closed;
	*open |= rules->nproperties > 0 || rules->patterns != NIL || rules->dependencies != NIL ||
			 (rules->additional && rules->additional->kinds) ||
			 (rules->unevaluated && rules->unevaluated->kinds) || gck_node_values(node) ||
			 node->condition || node->dynamic_target;
	foreach(cell, node->all_of)
		survey_members(lfirst(cell), closed, open, seen);
	foreach(cell, node->unions)
	{
		for (int i = 0; i < ((const GckUnion *) lfirst(cell))->count; i++)
			survey_members(((const GckUnion *) lfirst(cell))->branches[i].node, closed, open, seen);
	}
}

/* A bare "type": "object" is how many tools describe a map, but a contract closes it. */
static void
notice_if_always_empty(const GckNode *node)
{
	bool closed = false;
	bool open = false;
	Bitmapset *seen = NULL;

	CHECK_FOR_INTERRUPTS();
	if (node != NULL)
		survey_members(node, &closed, &open, &seen);
	if (closed && !open)
		ereport(
			NOTICE,
			errmsg("the object at \"%s\" in the schema can only ever be {}",
				   gck_compile_place(node)),
			errdetail("A contract rejects every property that its schema does not describe."),
			errhint("Describe its properties, or add \"additionalProperties\": true for a map."));
	bms_free(seen);
}

/* What is checked only while a user defines the contract. */
static void
review_node(const GckSchema *schema, const GckNode *node)
{
	for (int i = 0; i < node->object.nproperties; i++)
	{
		if (node->object.properties[i].has_default)
			check_default(schema, node->object.properties[i].node);
		notice_if_always_empty(node->object.properties[i].node);
	}
	notice_if_always_empty(node->object.additional);
	notice_if_always_empty(node->array.items);
}

/* Called once the whole schema is linked: finds its defaults, and refuses what is useless. */
void
gck_strict_finish(GckSchema *schema, const GckSchemaOptions *options)
{
	ListCell *cell;

	if (!options->may_be_open && schema->root->passes == GCK_ALL_KINDS)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("schema constrains nothing"),
			errdetail("Every JSON value would pass it."),
			errhint(
				"Describe the proposal with \"type\" and \"properties\". If zod-to-json-schema was given a Zod 4 schema, use z.toJSONSchema() instead."));

	foreach(cell, schema->nodes)
	{
		GckNode *node = lfirst(cell);

		find_defaults(schema, &node->object);
		schema->has_conditions |= node->condition != NULL || node->object.dependencies != NIL;
	}
	foreach(cell, options->defining ? schema->nodes : NIL)
		review_node(schema, lfirst(cell));
}
