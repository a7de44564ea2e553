/*
 * purity.c
 *		Refusing SQL whose result rests on more than the contract can lock or replay.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "contract/compiler.h"

/* Does the name start with the prefix? */
static bool
has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

/*
 * Most built-in stable functions depend only on settings, which are imposed.  These read the clock,
 * the session or the catalogs.
 */
static bool
reads_the_world(Oid function)
{
	const char *name = get_func_name(function);

	return get_func_nargs(function) == 0 || function == F_AGE_TIMESTAMP ||
		   function == F_AGE_TIMESTAMPTZ || function == F_AGE_XID || has_prefix(name, "pg_") ||
		   has_prefix(name, "has_") || has_prefix(name, "current_") || has_prefix(name, "to_reg") ||
		   strstr(name, "_to_xml") != NULL;
}

/* Raises for something that could give another answer on a replay. */
static void
refuse_impure(const char *what)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION), errmsg("cannot use %s", what),
		errdetail("A verdict must be the same whenever it is replayed on the same values."),
		errhint(
			"Use gate.now for the time and gate.caller for the role; compute anything else in a gate_read."));
}

/* Raises unless a function is as pure as is required. */
static bool
check_function(Oid function, void *purity)
{
	char volatility = func_volatile(function);

	if (volatility == PROVOLATILE_VOLATILE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot use volatile function %s() outside an effect", get_func_name(function)),
			errhint(
				"Use gate.now for the time.  Declare a function that only reads STABLE, and call it in a gate_read."));
	if (*(GckPurity *) purity == GCK_PURE && volatility != PROVOLATILE_IMMUTABLE &&
		(function >= FirstNormalObjectId || reads_the_world(function)))
		refuse_impure(psprintf("function %s(), which is not immutable", get_func_name(function)));
	return false;
}

/* Walks an expression or a query. */
static bool
check_node(Node *node, GckPurity *purity)
{
	if (node == NULL)
		return false;
	check_functions_in_node(node, check_function, purity);
	if (IsA(node, SQLValueFunction) && *purity == GCK_PURE)
		refuse_impure("the current time, role or schema");
	if (!IsA(node, Query))
		return expression_tree_walker(node, check_node, purity);

	if (((Query *) node)->rowMarks != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot use FOR UPDATE or FOR SHARE"),
				errhint("Lock rows with gate_lock or gate_lock_all."));
	return query_tree_walker((Query *) node, check_node, purity, 0);
}

/* Raises if an analyzed fragment locks rows or is less pure than this. */
void
gck_purity_check(Node *node, GckPurity purity)
{
	check_node(node, &purity);
}

/* Does the string literal that starts here hold a word that date input reads off the clock? */
static bool
names_the_clock(const char *literal)
{
	static const char *const words[] = {"now", "today", "tomorrow", "yesterday"};
	const char *c = strpbrk(literal, "'$");
	char quote;

	if (c == NULL)
		return false;
	quote = *c;
	if (quote == '$')
		c = strchr(c + 1, '$');
	for (; c && *++c && *c != quote;)
	{
		for (int i = 0; i < (int) lengthof(words); i++)
		{
			if (pg_strncasecmp(c, words[i], strlen(words[i])) == 0)
				return true;
		}
	}
	return false;
}

/* Is it a date or time type, or an array or a range of one? */
static bool
holds_times(Oid type)
{
	Oid inner = get_element_type(type);

	if (!OidIsValid(inner))
		inner = get_range_subtype(type);
	return TypeCategory(OidIsValid(inner) ? inner : type) == TYPCATEGORY_DATETIME;
}

/* Walks an expression or a query, looking for a literal such as 'now'. */
static bool
check_literal(Node *node, const GckCompiler *compiler)
{
	void *context = unconstify(GckCompiler *, compiler);

	if (node == NULL)
		return false;
	if (IsA(node, Const) && !((Const *) node)->constisnull && ((Const *) node)->location >= 0 &&
		holds_times(((Const *) node)->consttype) &&
		names_the_clock(compiler->text + ((Const *) node)->location))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot use 'now', 'today' or their like as a literal"),
				errdetail("It would keep the time at which the contract was compiled."),
				errhint("Use gate.now."));
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, check_literal, context, 0);
	return expression_tree_walker(node, check_literal, context);
}

/* Refuses what analysis took from the moment at which it ran. */
void
gck_purity_check_literals(const GckCompiler *compiler, Node *analyzed)
{
	check_literal(analyzed, compiler);
}
