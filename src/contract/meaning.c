/*
 * meaning.c
 *		Telling whether a contract's text means the same under another search path or time zone.
 *
 * The version is compiled under both, and the analyzed trees are compared.  What they cannot show
 * is what happens at run time: a time that is taken apart in the zone, and a function's body that
 * looks up names.  Where a tree has either, the setting itself must agree.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "pgtime.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/subtransaction.h"
#include "contract/compiler.h"
#include "json/convert.h"

/* A version on trial. */
typedef struct Subject
{
	const GckOperation *operation;
	const GckVersion *version;
	GckTrial trial;
} Subject;

/* The settings that are in question, and whether the node in hand works on a zoned time. */
typedef struct Doubt
{
	bool path;
	bool zone;
	bool on_times;
} Doubt;

/* Tells whether a function's result can depend on a setting in doubt. */
static bool
function_depends(Oid function, void *context)
{
	const Doubt *doubt = context;
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form;
	bool isnull;
	Datum settings;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	if (function < FirstNormalObjectId || form->prolang == ClanguageId)
		return doubt->zone && doubt->on_times && form->provolatile != PROVOLATILE_IMMUTABLE;
	if (doubt->zone && form->provolatile != PROVOLATILE_IMMUTABLE)
		return true;

	settings = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proconfig, &isnull);
	return doubt->path && heap_attisnull(tuple, Anum_pg_proc_prosqlbody, NULL) &&
		   (isnull || !strstr(OidOutputFunctionCall(F_ARRAY_OUT, settings), "search_path="));
}

/* Tells whether the function of any trigger on a table can depend on a setting in doubt. */
static bool
triggers_depend(Oid relid, Doubt *doubt)
{
	Relation table = relation_open(relid, AccessShareLock);
	const TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);

	relation_close(table, AccessShareLock);
	doubt->on_times = false;
	for (int i = 0; triggers && i < triggers->numtriggers; i++)
	{
		if (function_depends(triggers->triggers[i].tgfoid, doubt))
			return true;
	}
	return false;
}

/* Tells whether an expression, or one in a list, is a time with a zone. */
static bool
is_zoned(Node *node, void *context)
{
	if (node && IsA(node, List))
		return expression_tree_walker(node, is_zoned, context);
	return node && (exprType(node) == TIMESTAMPTZOID || exprType(node) == TIMETZOID);
}

/* Tells whether anything in a tree can depend on a setting in doubt. */
static bool
tree_depends(Node *node, void *context)
{
	Doubt *doubt = context;

	if (node == NULL)
		return false;
	check_stack_depth();
	if (IsA(node, Query))
	{
		Query *query = (Query *) node;

		return (query->resultRelation > 0 &&
				triggers_depend(rt_fetch(query->resultRelation, query->rtable)->relid, doubt)) ||
			   query_tree_walker(query, tree_depends, context, 0);
	}
	if (IsA(node, SQLValueFunction))
		return doubt->zone && exprType(node) != TIMESTAMPTZOID && exprType(node) != NAMEOID;

	/* now() has no argument, and is the same moment in every zone. */
	doubt->on_times = (IsA(node, OpExpr) || IsA(node, CoerceViaIO) ||
					   (IsA(node, FuncExpr) && ((FuncExpr *) node)->args != NIL)) &&
					  (is_zoned(node, NULL) || expression_tree_walker(node, is_zoned, NULL));
	return check_functions_in_node(node, function_depends, context) ||
		   expression_tree_walker(node, tree_depends, context);
}

/* Returns one of the settings that gck_environment_capture() gave. */
static const char *
setting(const Jsonb *settings, const char *name)
{
	return gck_json_to_cstring(gck_json_get(gck_json_root(settings), name));
}

/* Tells whether two zones have one name, or one offset that never changes. */
static bool
same_zone(const char *a, const char *b)
{
	pg_tz *zones[] = {pg_tzset(a), pg_tzset(b)};
	long offsets[2];

	return zones[0] == zones[1] ||
		   (zones[0] && zones[1] && pg_get_timezone_offset(zones[0], &offsets[0]) &&
			pg_get_timezone_offset(zones[1], &offsets[1]) && offsets[0] == offsets[1]);
}

/* Tells whether one search path is the other with more schemas after it.  Both end in pg_temp. */
static bool
same_start(const char *a, const char *b)
{
	return strncmp(a, b, Min(strlen(a), strlen(b)) - strlen("pg_temp")) == 0;
}

/* Keeps a copy of an analyzed fragment, if the contract is compiled on trial. */
void
gck_meaning_note(const GckCompiler *compiler, const Node *analyzed)
{
	MemoryContext caller;
	Node *tree;

	if (compiler->trial == NULL)
		return;
	caller = MemoryContextSwitchTo(compiler->trial->memory);
	tree = copyObject(unconstify(Node *, analyzed));

	/* Rewriting brings in views and columns' defaults. */
	if (IsA(tree, Query))
		tree = (Node *) QueryRewrite((Query *) tree);
	compiler->trial->trees = lappend(compiler->trial->trees, tree);
	MemoryContextSwitchTo(caller);
}

/* Compiles a version on trial, in a subtransaction. */
static bool
run_trial(void *arg)
{
	Subject *subject = arg;

	gck_compile_on_trial(subject->operation, subject->version, false, &subject->trial);
	return false;
}

/* Returns a version's fragments as analyzed under these settings, up to the first that fails. */
static List *
trees_under(const GckOperation *operation, const GckVersion *version, const Jsonb *settings)
{
	Subject subject = {operation, version, {settings, CurrentMemoryContext}};
	ErrorData *error = gck_subtransaction(run_trial, &subject);

	/* An old migration may be run again after the objects of its version are gone. */
	if (error &&
		ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
		ReThrowError(error);
	return subject.trial.trees;
}

/* Tells whether a stored version's text means the same under the present settings. */
bool
gck_contract_means_the_same(const GckOperation *operation, const GckVersion *version)
{
	const Jsonb *stored = version->settings;
	const Jsonb *present = gck_environment_capture();
	Doubt doubt = {!same_start(setting(stored, "search_path"), setting(present, "search_path")),
				   !same_zone(setting(stored, "TimeZone"), setting(present, "TimeZone"))};
	List *before;

	if (gck_json_equal(gck_json_root(stored), gck_json_root(present)))
		return true;
	before = trees_under(operation, version, stored);
	return equal(before, trees_under(operation, version, present)) &&
		   !tree_depends((Node *) before, &doubt);
}
