/*
 * plan.c
 *		Planning the scan of a view: which conditions and which order its own query takes over.
 *
 * The user's plan checks every condition again, so handing one over only saves work.  Nothing but
 * the built-in comparison of a column with a value is handed over, and the value is computed in the
 * user's plan, so no code of the user's runs as the extension's owner or meets a hidden row.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "foreign/foreign.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "ledger/view/view.h"

/*
 * True estimates would tell of hidden rows.  These only have to favor a look-up over a full scan,
 * and keep an ordinary query's cost below that at which the server would spend time on JIT.
 */
#define ASSUMED_ROWS 10000.0
#define START_COST 0.5
#define ROW_COST 2.0

/* 17 added a path's conditions, and 18 its count of disabled nodes and a sort key's "cmptype". */
#if PG_VERSION_NUM < 170000
#define create_foreignscan_path(root, rel, target, rows, disabled, start, total, keys, outer,      \
								path, conditions, private)                                         \
	create_foreignscan_path(root, rel, target, rows, start, total, keys, outer, path, private)
#elif PG_VERSION_NUM < 180000
#define create_foreignscan_path(root, rel, target, rows, disabled, ...)                            \
	create_foreignscan_path(root, rel, target, rows, __VA_ARGS__)
#endif
#if PG_VERSION_NUM < 180000
#define descends(key) (((PathKey *) (key))->pk_strategy == BTGreaterStrategyNumber)
#else
#define descends(key) (((PathKey *) (key))->pk_cmptype == COMPARE_GT)
#endif

/* A condition that can be handed over: <column> <strategy> [ANY] <value>. */
typedef struct Comparison
{
	const Var *column;
	int strategy;
	bool any;
	Node *value;
} Comparison;

/* The value of one of a view's options, or NULL. */
const char *
gck_view_option(Oid view, const char *name)
{
	List *options = GetForeignTable(view)->options;
	ListCell *cell;

	foreach(cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return defGetString(lfirst(cell));
	}
	return NULL;
}

/* Is this one of the words, separated by spaces, of an option's value? */
bool
gck_view_option_lists(Oid view, const char *name, const char *word)
{
	const char *words = gck_view_option(view, name);

	return words && strstr(psprintf(" %s ", words), psprintf(" %s ", word));
}

/* Does an option name this column? */
static bool
column_is(Oid view, const Var *column, const char *option)
{
	return gck_view_option_lists(view, option, get_attname(view, column->varattno, false));
}

/* The expression as a column of the scanned table; NULL if it is anything else. */
static const Var *
as_column(const RelOptInfo *rel, const void *expression)
{
	const Var *var = expression;

	return IsA(var, Var) && (Index) var->varno == rel->relid && var->varattno > 0 ? var : NULL;
}

/* Checks the rest of "<column> <operator> <value>", and fills in the strategy. */
static bool
is_plain(PlannerInfo *root, Oid operator, Oid collation, Comparison *comparison)
{
	const Var *column = comparison->column;
	Oid family = lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Oid type = exprType(comparison->value);

	if (!OidIsValid(family) ||
		operator>= FirstGenbkiObjectId || collation != column->varcollid ||
		bms_is_member(column->varno, pull_varnos(root, comparison->value)) ||
		contain_volatile_functions(comparison->value) || contain_subplans(comparison->value))
		return false;
	comparison->strategy = get_op_opfamily_strategy(operator, family);
	if (comparison->strategy == InvalidStrategy)
		return false;
	if (comparison->any)
		return comparison->strategy == BTEqualStrategyNumber &&
			   get_element_type(type) == column->vartype;

	/* A date is a time only in the user's time zone. */
	if (column->vartype == TIMESTAMPTZOID)
		comparison->value = coerce_to_target_type(NULL, comparison->value, type, TIMESTAMPTZOID, -1,
												  COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1);
	return comparison->value && exprType(comparison->value) == column->vartype;
}

/* Returns whether a condition can be handed over, and if so describes it. */
static bool
read_comparison(PlannerInfo *root, const RelOptInfo *rel, const RestrictInfo *info,
				Comparison *comparison)
{
	if (IsA(info->clause, ScalarArrayOpExpr))
	{
		const ScalarArrayOpExpr *test = (ScalarArrayOpExpr *) info->clause;

		*comparison = (Comparison){as_column(rel, linitial(test->args)), .any = true,
								   .value = lsecond(test->args)};
		return test->useOr && comparison->column &&
			   is_plain(root, test->opno, test->inputcollid, comparison);
	}
	if (is_opclause(info->clause) && list_length(((OpExpr *) info->clause)->args) == 2)
	{
		const OpExpr *test = (OpExpr *) info->clause;
		bool reversed = as_column(rel, linitial(test->args)) == NULL;

		*comparison = (Comparison){as_column(rel, list_nth(test->args, reversed)),
								   .value = list_nth(test->args, !reversed)};
		return comparison->column &&
			   is_plain(root, reversed ? get_commutator(test->opno) : test->opno, test->inputcollid,
						comparison);
	}
	return false;
}

/* Does the condition find a few rows through an index? */
static bool
is_lookup(PlannerInfo *root, const RelOptInfo *rel, Oid view, const RestrictInfo *info)
{
	Comparison comparison;

	return read_comparison(root, rel, info, &comparison) &&
		   comparison.strategy == BTEqualStrategyNumber &&
		   column_is(view, comparison.column, "indexed");
}

/* GetForeignRelSize: one row for a look-up, and otherwise the planner's own defaults. */
static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid view)
{
	ListCell *cell;

	/*
	 * A table's query runs as a superuser, so USAGE on the server must not be enough to write one.
	 */
	if (getExtensionOfObject(RelationRelationId, view) != get_extension_oid("gatecheck", false))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot read foreign table \"%s\"", get_rel_name(view)),
			errdetail("Foreign-data wrapper \"gatecheck\" serves only the extension's own views."));
	rel->tuples = ASSUMED_ROWS;
	rel->rows = clamp_row_est(
		ASSUMED_ROWS * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
	foreach(cell, rel->baserestrictinfo)
	{
		if (is_lookup(root, rel, view, lfirst(cell)))
			rel->rows = 1;
	}
}

/* Offers a path that reads this many rows to return "rows" of them. */
static void
offer(PlannerInfo *root, RelOptInfo *rel, double read, double rows, List *pathkeys, Relids outer)
{
	Cost total = START_COST + ROW_COST * (read - 1) * (pathkeys ? 1.02 : 1);

	add_path(rel, (Path *) create_foreignscan_path(root, rel, NULL, rows, 0, START_COST, total,
												   pathkeys, outer, NULL, NIL, NIL));
}

/* Is a sort key "id" or the clock, in the order that the index on "id" gives them? */
static bool
sorts_by_id(const RelOptInfo *rel, Oid view, const PathKey *key)
{
	ListCell *cell;

	foreach(cell, key->pk_eclass->ec_members)
	{
		const Var *column = as_column(rel, lfirst_node(EquivalenceMember, cell)->em_expr);

		if (column &&
			(column->varattno == get_attnum(view, "id") || column_is(view, column, "clock")))
			return key->pk_opfamily ==
				   lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	}
	return false;
}

/*
 * The leading sort keys of the user's query that ORDER BY id satisfies.  Neither column has nulls.
 */
static List *
keys_in_id_order(const PlannerInfo *root, const RelOptInfo *rel, Oid view)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, root->query_pathkeys)
	{
		PathKey *key = lfirst(cell);

		if (!sorts_by_id(rel, view, key) || (keys && descends(key) != descends(linitial(keys))))
			break;
		keys = lappend(keys, key);
	}
	return keys;
}

/*
 * For generate_implied_equalities_for_column(): is the member the column whose number is at *arg?
 */
static bool
is_column(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class, EquivalenceMember *member,
		  void *arg)
{
	const Var *column = as_column(rel, member->em_expr);

	return column && column->varattno == *(AttrNumber *) arg;
}

/* Offers a look-up for each join condition on an indexed column. */
static void
offer_joins(PlannerInfo *root, RelOptInfo *rel, Oid view)
{
	List *conditions = list_copy(rel->joininfo);
	ListCell *cell;

	for (AttrNumber number = 1; rel->has_eclass_joins && number <= rel->max_attr; number++)
		conditions =
			list_concat(conditions, generate_implied_equalities_for_column(
										root, rel, is_column, &number, rel->lateral_referencers));
	foreach(cell, conditions)
	{
		RestrictInfo *info = lfirst(cell);
		Relids outer =
			bms_del_member(bms_union(info->clause_relids, rel->lateral_relids), (int) rel->relid);

		if (join_clause_is_movable_to(info, rel) && is_lookup(root, rel, view, info) &&
			!bms_is_empty(outer))
			offer(root, rel, 1, 1, NIL, outer);
	}
}

/*
 * GetForeignPaths: a plain scan, one in the order of time if that is wanted, and look-ups for
 * joins.
 */
static void
offer_paths(PlannerInfo *root, RelOptInfo *rel, Oid view)
{
	List *pathkeys = keys_in_id_order(root, rel, view);
	double read = ASSUMED_ROWS;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		Comparison comparison;

		if (is_lookup(root, rel, view, lfirst(cell)))
		{
			/* Sorting the few rows is quicker than meeting them in order among all the others. */
			read = 1;
			pathkeys = NIL;
		}
		else if (read_comparison(root, rel, lfirst(cell), &comparison))
			read = Min(read, rel->rows * 2);
	}
	offer(root, rel, read, rel->rows, NIL, rel->lateral_relids);
	if (pathkeys != NIL)
		offer(root, rel, read, rel->rows, pathkeys, rel->lateral_relids);
	offer_joins(root, rel, view);
}

/*
 * SELECT v.<column>, NULL, ... FROM (<query>) AS v, with a null for each column that is not used.
 */
static char *
select_text(const RelOptInfo *rel, Oid view, List *conditions)
{
	Bitmapset *used = NULL;
	StringInfoData sql;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	pull_varattnos((Node *) conditions, rel->relid, &used);
	initStringInfo(&sql);
	for (AttrNumber number = 1; number <= rel->max_attr; number++)
	{
		bool wanted = bms_is_member(number - FirstLowInvalidHeapAttributeNumber, used) ||
					  bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used);

		appendStringInfo(&sql, "%s %s::%s", number == 1 ? "SELECT" : ",",
						 wanted ? quote_qualified_identifier("v", get_attname(view, number, false))
								: "NULL",
						 format_type_be_qualified(get_atttype(view, number)));
	}
	appendStringInfo(&sql, " FROM (%s) AS v", gck_view_option(view, "query"));
	return sql.data;
}

/*
 * v.<column> <= $1.  One on the clock bounds the id too: AND v.id <= gatecheck.id_bound($1, true)
 */
static char *
condition_text(Oid view, const Comparison *comparison, int number)
{
	static const char *const operators[] = {NULL, "<", "<=", "=", ">=", ">"};
	bool clock = column_is(view, comparison->column, "clock") && !comparison->any;
	StringInfoData sql;

	Assert(comparison->strategy >= BTLessStrategyNumber &&
		   comparison->strategy <= BTMaxStrategyNumber);
	initStringInfo(&sql);
	appendStringInfo(&sql, "v.%s %s %s($%d)",
					 quote_identifier(get_attname(view, comparison->column->varattno, false)),
					 operators[comparison->strategy], comparison->any ? "ANY " : "", number);
	if (clock && comparison->strategy <= BTEqualStrategyNumber)
		appendStringInfo(&sql, " AND v.id <= gatecheck.id_bound($%d, true)", number);
	if (clock && comparison->strategy >= BTEqualStrategyNumber)
		appendStringInfo(&sql, " AND v.id >= gatecheck.id_bound($%d, false)", number);
	return sql.data;
}

/* GetForeignPlan: writes the parts of the scan's own query. */
static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid view, ForeignPath *path, List *targets,
		  List *clauses, Plan *outer)
{
	List *checked = extract_actual_clauses(clauses, false);
	List *pathkeys = path->path.pathkeys;
	bool by_index = pathkeys != NIL;
	const char *order = "";
	List *conditions = NIL;
	List *probing = NIL;
	List *values = NIL;
	List *parts;
	ListCell *cell;

	foreach(cell, clauses)
	{
		Comparison comparison;

		if (!read_comparison(root, rel, lfirst(cell), &comparison))
			continue;
		values = lappend(values, comparison.value);
		conditions =
			lappend(conditions, makeString(condition_text(view, &comparison, list_length(values))));
		probing = lappend_int(probing, OidIsValid(comparison.column->varcollid) &&
										   comparison.strategy != BTEqualStrategyNumber);
		by_index |= column_is(view, comparison.column, "indexed") ||
					column_is(view, comparison.column, "clock");
	}
	if (pathkeys != NIL)
		order = descends(linitial(pathkeys)) ? " ORDER BY v.id DESC" : " ORDER BY v.id";

	parts = list_make4(makeString(select_text(rel, view, checked)), conditions, probing,
					   makeString(pstrdup(order)));
	parts = lappend(parts, makeBoolean(by_index));
	parts = lappend(parts, makeBoolean(root->tuple_fraction > 0));
	return make_foreignscan(targets, checked, rel->relid, values, parts, NIL, NIL, outer);
}

PG_FUNCTION_INFO_V1(gatecheck_view_handler);

/* The wrapper's handler.  It has no routines for writing, so no grant makes a view writable. */
Datum
gatecheck_view_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = offer_paths;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = gck_view_begin;
	routine->IterateForeignScan = gck_view_next;
	routine->ReScanForeignScan = gck_view_stop;
	routine->EndForeignScan = gck_view_stop;
	PG_RETURN_POINTER(routine);
}
