/*
 * explain.c
 *		Why a document fails, and what only a contract rejects.
 *
 * The walk reports a value's own violations before those of its members.  For a contract it is
 * also the judge of undescribed properties and of values that do not fit their SQL type; for all
 * else gck_check() is the judge, and this only finds the words.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "schema/applied.h"
#include "schema/expected.h"
#include "schema/explain.h"
#include "schema/uri.h"
#include "json/canonical.h"
#include "json/pointer.h"

/* The steps that a violation counts as, which bounds the memory for an unbounded list. */
#define VIOLATION_STEPS 20

/* The way from the top of the document to a value.  The top itself is NULL. */
typedef struct Path
{
	const struct Path *parent;
	GckJson key; /* absent for an element */
	uint32 index;
	const GckApplied *holder; /* the nodes of the enclosing value, where they are known */
} Path;

typedef struct Report
{
	GckRun *run;
	bool contract;
	List *violations;
	bool has_limit; /* the list says why the run was stopped */

	MemoryContext memory;  /* the caller's, for the list */
	MemoryContext scratch; /* for finding the words, which takes far more than keeping them */
} Report;

static void explain_value(Report *report, GckApplied *set, const Path *path);

/* Has the run been stopped, or a contract's list of violations filled? */
static bool
is_finished(const Report *report)
{
	return report->run->limit != GCK_LIMIT_NONE ||
		   (report->contract && list_length(report->violations) >= GCK_MAX_VIOLATIONS);
}

/* Returns false if the path was cut, which leaves a pointer to an enclosing value. */
static bool
append_path(StringInfo out, const Path *path, int most)
{
	int before;

	if (path == NULL)
		return true;
	if (!append_path(out, path->parent, most))
		return false;
	before = out->len;
	if (path->key.kind == GCK_JSON_ABSENT)
		appendStringInfo(out, "/%u", path->index);
	else
		gck_json_pointer_append(out, path->key.data, Min(path->key.len, most));
	if (out->len <= most)
		return true;
	out->data[before] = '\0';
	out->len = before;
	return false;
}

/* A path as a JSON Pointer, which is of limited length for a contract. */
static char *
pointer_to(const Report *report, const Path *path)
{
	StringInfoData pointer;

	initStringInfo(&pointer);
	append_path(&pointer, path, report->contract ? GCK_MAX_PATH : PG_INT32_MAX);
	return gck_uri_finish(&pointer);
}

/* The violation for a run that was stopped at a limit. */
GckViolation *
gck_explain_limit(GckLimit limit, const char *path)
{
	Assert(limit != GCK_LIMIT_NONE);
	if (limit == GCK_LIMIT_PATTERN)
		return gck_violation("pattern", path, "takes too much work to match against a pattern");
	if (limit == GCK_LIMIT_DEPTH)
		return gck_violation("too_deep", path, "is nested too deeply to validate");
	return gck_violation("too_complex", path, "takes too much work to validate");
}

/* Adds a copy of a violation, whose code is a constant, to the list. */
static void
keep(Report *report, const GckViolation *violation)
{
	MemoryContext caller = MemoryContextSwitchTo(report->memory);
	GckViolation *copy =
		gck_violation(violation->code, pstrdup(violation->path), pstrdup(violation->detail));

	if (violation->schema_path)
		copy->schema_path = pstrdup(violation->schema_path);
	report->violations = lappend(report->violations, copy);
	MemoryContextSwitchTo(caller);
}

/* Returns from the scratch context, and empties it unless the caller was in it already. */
static void
leave_scratch(Report *report, MemoryContext caller)
{
	MemoryContextSwitchTo(caller);
	if (caller != report->scratch)
		MemoryContextReset(report->scratch);
}

/* The innermost value that was being looked at gets the blame for a pattern. */
static void
note_limit(Report *report, const Path *path)
{
	GckLimit limit = report->run->limit;

	if (limit == GCK_LIMIT_NONE || report->has_limit || !report->contract ||
		list_length(report->violations) >= GCK_MAX_VIOLATIONS)
		return;
	report->has_limit = true;
	keep(report,
		 gck_explain_limit(limit, pointer_to(report, limit == GCK_LIMIT_PATTERN ? path : NULL)));
}

/* Is the same violation among the latest ones? */
static bool
is_repeated(const Report *report, const GckViolation *violation)
{
	int count = list_length(report->violations);

	for (int i = Max(0, count - GCK_MAX_VIOLATIONS); i < count; i++)
	{
		const GckViolation *other = list_nth(report->violations, i);

		if (strcmp(other->path, violation->path) == 0 &&
			strcmp(other->code, violation->code) == 0 &&
			strcmp(other->detail, violation->detail) == 0)
			return true;
	}
	return false;
}

/* "keyword" is where in the entry's node the schema path ends, or NULL. */
static void
add_violation(Report *report, const GckApplication *entry, const char *keyword, const Path *path,
			  const char *code, const char *detail)
{
	GckViolation *violation;

	if (is_finished(report))
		return;
	violation = gck_violation(code, pointer_to(report, path),
							  gck_expected_in_branch(detail, entry->branch));
	if (!report->contract)
		violation->schema_path = gck_node_location(entry->node, keyword);
	if (!report->contract || !is_repeated(report, violation))
		keep(report, violation);
	gck_run_spend(report->run,
				  VIOLATION_STEPS + (int64) (strlen(violation->path) + strlen(detail)) / 8);
}

/* Adds a violation whose code is the keyword that failed. */
static void
add_keyword(Report *report, const GckApplication *entry, const char *keyword, const Path *path,
			const char *detail)
{
	add_violation(report, entry, keyword, path, keyword, detail);
}

/* The schema "false" has no keyword, so it fails under the one that holds it. */
static void
explain_false(Report *report, const GckApplication *entry, const Path *path)
{
	const GckNode *node = entry->node;
	const GckNode *parent = node->parent;
	const char *detail = "is not allowed";
	bool is_held = parent != NULL && strchr(node->keyword, '/') == NULL;

	if (is_held && node == parent->object.additional)
		detail = gck_expected_properties(list_make1(node->parent));
	add_violation(report, entry, NULL, path, is_held ? node->keyword : "false", detail);
}

/* Is the value a member that its object could do without? */
static bool
is_optional(const Report *report, const Path *path)
{
	if (path == NULL || path->holder == NULL || path->key.kind == GCK_JSON_ABSENT)
		return false;
	for (int i = 0; i < path->holder->count; i++)
	{
		const GckObjectRules *rules = &path->holder->entries[i].node->object;

		gck_run_spend(report->run, rules->nproperties);
		for (int j = 0; j < rules->nproperties; j++)
			if (rules->properties[j].required &&
				gck_json_equal(rules->properties[j].name, path->key))
				return false;
	}
	return true;
}

/* Adds the mend for two habits of models: JSON inside a string, and a blank for an absent value. */
static const char *
with_mend(const Report *report, const GckNode *node, GckJson value, const Path *path,
		  const char *detail)
{
	bool is_string = value.kind == GCK_JSON_STRING;

	if (!report->contract)
		return detail;
	if (is_string && value.len > 0 && !(node->kinds & GCK_KIND(GCK_JSON_STRING)) &&
		((value.data[0] == '{' && (node->kinds & GCK_KIND(GCK_JSON_OBJECT))) ||
		 (value.data[0] == '[' && (node->kinds & GCK_KIND(GCK_JSON_ARRAY)))))
		return psprintf("%s, not a string that spells one", detail);
	if ((value.kind == GCK_JSON_NULL || (is_string && value.len == 0)) && is_optional(report, path))
		return psprintf("%s; if there is no value, leave it out", detail);
	return detail;
}

/* Reports a union of which no one branch was meant. */
static void
explain_union(Report *report, const GckApplication *entry, const GckUnion *choice, GckJson value,
			  const Path *path)
{
	const char *keyword = choice->exclusive ? "oneOf" : "anyOf";
	GckJson tag = gck_check_tag(choice, value);
	Path tag_path = {path, choice->tag};
	List *branches = NIL;
	List *listed = NIL;
	int passed = 0;

	for (int i = 0; i < choice->count; i++)
	{
		const GckBranch *branch = &choice->branches[i];
		const GckNode *lister =
			tag.kind != GCK_JSON_ABSENT ? branch->tag : branch->node->enumerator;

		branches = lappend(branches, branch->node);
		if (lister != NULL && (branch->node->kinds & GCK_KIND(value.kind)))
			listed = lappend(listed, unconstify(GckNode *, lister));
		passed += gck_check(report->run, branch->node, value);
	}

	if (passed > 1)
		add_keyword(report, entry, keyword, path,
					psprintf("must match exactly one alternative, but matches %d", passed));
	else if (listed == NIL)
		add_violation(report, entry, keyword, path, "type",
					  with_mend(report, entry->node, value, path, gck_expected_types(branches)));
	else
		add_violation(report, entry, keyword, tag.kind != GCK_JSON_ABSENT ? &tag_path : path,
					  ((const GckNode *) linitial(listed))->constant ? "const" : "enum",
					  gck_expected_values(listed));
}

/* Does the object have a member of this name? */
static bool
has_member(GckJson object, GckJson name)
{
	return gck_json_member(object, name.data, name.len).kind != GCK_JSON_ABSENT;
}

/* Reports each property that is required and absent. */
static void
explain_missing(Report *report, const GckApplication *entry, GckJson object, const Path *path)
{
	const GckObjectRules *rules = &entry->node->object;
	ListCell *cell;

	for (int i = 0; i < rules->nproperties && !is_finished(report); i++)
	{
		Path missing = {path, rules->properties[i].name};

		gck_run_spend(report->run, 1);
		if (rules->properties[i].required && !has_member(object, missing.key))
			add_keyword(report, entry, "required", &missing,
						psprintf("property %s is required", gck_expected_quote(missing.key)));
	}
	foreach(cell, rules->dependencies)
	{
		const GckDependency *dependency = lfirst(cell);
		GckChildren each;

		if (dependency->node != NULL || !has_member(object, dependency->name))
			continue;
		each = gck_children(dependency->required);
		while (gck_children_next(&each) && gck_run_spend(report->run, 1) && !is_finished(report))
		{
			Path missing = {path, each.value};

			if (!has_member(object, missing.key))
				add_keyword(report, entry, dependency->keyword, &missing,
							psprintf("property %s is required when %s is present",
									 gck_expected_quote(missing.key),
									 gck_expected_quote(dependency->name)));
		}
	}
}

/* Reports each member whose name fails "propertyNames". */
static void
explain_names(Report *report, const GckApplication *entry, GckJson object, const Path *path)
{
	const GckNode *names = entry->node->object.property_names;

	for (GckChildren each = gck_children(object); gck_children_next(&each) && !is_finished(report);)
	{
		Path member = {path, each.key};

		if (gck_run_spend(report->run, 1) && !gck_check(report->run, names, each.key))
			add_keyword(
				report, entry, "propertyNames", &member,
				psprintf("must have a name matching %s", gck_expected_quote(names->source)));
	}
}

/* Reports what a string fails as the number that it spells, or that it spells none. */
static void
explain_decimal(Report *report, const GckApplication *entry, GckJson string, const Path *path)
{
	GckJson number = gck_number_from_string(string);
	GckApplied set;

	if (number.kind == GCK_JSON_ABSENT)
	{
		if (entry->node->decimal)
			add_keyword(report, entry, "type", path,
						"must be a number, or a string that spells a plain decimal number");
		return;
	}
	gck_applied_start(&set, report->run, entry->node, number, false);
	explain_value(report, &set, path);
	gck_applied_end(&set);
}

/* Reports a value that passes its node but does not fit its SQL type. */
static void
explain_misfit(Report *report, const GckApplication *entry, GckJson value, const Path *path)
{
	if (value.kind == GCK_JSON_NUMBER)
	{
		GckNumber number = gck_number(value);
		int64 integer;

		add_keyword(
			report, entry, "type", path,
			gck_number_to_int64(&number, &integer)
				? "must have no fraction or exponent past 2^53, where floats lose digits; write every digit"
				: "must be an integer from -9223372036854775808 to 9223372036854775807");
	}
	else
		add_keyword(report, entry, "format", path,
					"must be in year 0001 or later, with any offset within 15:59 of UTC");
}

/* Reports what a value fails of one node's own keywords. */
static void
explain_entry(Report *report, const GckApplication *entry, GckJson value, const Path *path)
{
	const GckNode *node = entry->node;
	GckFaults faults;
	ListCell *cell;

	if (node->source.kind == GCK_JSON_FALSE)
	{
		explain_false(report, entry, path);
		return;
	}
	report->run->scope = entry->scope;
	faults = gck_check_faults(report->run, node, value);
	for (GckFault fault = 0; (faults >> fault) != 0; fault++)
	{
		const char *keyword;
		const char *detail;

		if (!(faults & GCK_FAULT(fault)))
			continue;
		detail = gck_expected_fault(node, fault, &keyword);
		add_keyword(report, entry, keyword, path, with_mend(report, node, value, path, detail));
		if (fault == GCK_FAULT_TYPE)
			return;
	}

	if (faults == 0 && !gck_check_fits(node, value))
		explain_misfit(report, entry, value, path);
	foreach(cell, entry->undecided)
		explain_union(report, entry, lfirst(cell), value, path);
	if (value.kind == GCK_JSON_OBJECT)
		explain_missing(report, entry, value, path);
	if (value.kind == GCK_JSON_OBJECT && node->object.property_names)
		explain_names(report, entry, value, path);
	if (value.kind == GCK_JSON_STRING && node->bounds_strings)
		explain_decimal(report, entry, value, path);
}

/* Reports a member of a closed object that none of its nodes describes. */
static void
explain_undescribed(Report *report, const GckApplied *set, const GckApplication *closer,
					const Path *path)
{
	MemoryContext caller = MemoryContextSwitchTo(report->scratch);
	List *nodes = NIL;

	for (int i = 0; i < set->count; i++)
		nodes = lappend(nodes, unconstify(GckNode *, set->entries[i].node));
	add_violation(report, closer, NULL, path, "additionalProperties",
				  gck_expected_properties(nodes));
	leave_scratch(report, caller);
}

/* Reports a value's own violations, and then its children's. */
static void
explain_value(Report *report, GckApplied *set, const Path *path)
{
	const GckApplication *closer = gck_applied_closer(set);
	MemoryContext caller = MemoryContextSwitchTo(report->scratch);
	GckChildren each;

	for (int i = 0; i < set->count && !is_finished(report); i++)
	{
		if (!set->entries[i].incidental)
			explain_entry(report, &set->entries[i], set->value, path);
	}
	note_limit(report, path);
	leave_scratch(report, caller);
	if (set->count == 0 || !(GCK_KIND(set->value.kind) & GCK_CONTAINERS))
		return;

	for (each = gck_children(set->value); gck_children_next(&each) && !is_finished(report);)
	{
		Path child_path = {path, each.key, each.index, set};
		GckApplied child;

		if (!gck_applied_descend(&child, set, &each) && closer != NULL)
			explain_undescribed(report, set, closer, &child_path);
		explain_value(report, &child, &child_path);
		gck_applied_end(&child);
	}
}

/* Walks the document and returns its violations. */
List *
gck_explain(GckRun *run, const GckSchema *schema, const GckNode *node, GckJson value, bool failed)
{
	Report report = {run, schema->contract, .memory = CurrentMemoryContext,
					 .scratch = AllocSetContextCreate(CurrentMemoryContext, "gatecheck explain",
													  ALLOCSET_DEFAULT_SIZES)};
	GckApplication top = {node};
	GckApplied set;

	run->rejected = failed;
	gck_applied_start(&set, run, node, value, false);
	explain_value(&report, &set, NULL);
	gck_applied_end(&set);
	note_limit(&report, NULL);
	if (failed && report.violations == NIL)
		add_violation(&report, &top, NULL, NULL, "false", "must match the schema");
	MemoryContextDelete(report.scratch);
	return report.violations;
}
