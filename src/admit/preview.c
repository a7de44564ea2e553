/*
 * preview.c
 *		The row values that a statement reads for itself, as a SELECT that can be run beforehand.
 *
 * An approval is bound to row values, and not all of them have a name in the contract:
 *
 *		INSERT INTO payments SELECT account, p.amount, now() + terms FROM suppliers WHERE id = p.to
 *
 * Its preview is SELECT account, terms FROM suppliers WHERE id = p.to.  Left out are the row that
 *an UPDATE changes, and whatever differs each time: the clock, volatile functions, and what earlier
 * effects return.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "admit/approval.h"

/* A walk through the expressions of one query. */
typedef struct Walk
{
	const GckContract *contract;
	const Query *query;
	List *found; /* of TargetEntry */
} Walk;

/* The variable that a node stands for, or NULL. */
static const GckVariable *
as_variable(const Walk *walk, const Node *node)
{
	return IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN
			   ? list_nth(walk->contract->variables, ((Param *) node)->paramid - 1)
			   : NULL;
}

/* Does any part of the tree use what an effect returns? */
static bool
uses_effect(Node *node, Walk *walk)
{
	const GckVariable *variable = node ? as_variable(walk, node) : NULL;

	if (variable)
		return variable->source == GCK_FROM_STEP && variable->step->kind == GCK_STEP_EFFECT;
	if (node && IsA(node, Query))
		return query_tree_walker((Query *) node, uses_effect, walk, 0);
	return expression_tree_walker(node, uses_effect, walk);
}

/* The subquery or WITH query that a column comes from; NULL if it is from something else. */
static const Query *
subquery_of(const Walk *walk, const Var *column)
{
	const RangeTblEntry *source;
	ListCell *cell;

	if (column->varlevelsup != 0 || column->varattno <= 0)
		return NULL;
	source = rt_fetch(column->varno, walk->query->rtable);
	foreach(cell, source->rtekind == RTE_CTE ? walk->query->cteList : NIL)
	{
		if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, source->ctename) == 0)
			return castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery);
	}
	return source->rtekind == RTE_SUBQUERY ? source->subquery : NULL;
}

/* Is the time, or the receipt's id, part of the value?  A comparison with it does not count. */
static bool
uses_clock(Node *node, Walk *walk)
{
	const GckVariable *variable = node ? as_variable(walk, node) : NULL;
	const Query *inner = node && IsA(node, Var) ? subquery_of(walk, (Var *) node) : NULL;
	Oid function = node && IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid : InvalidOid;

	if (node == NULL || (IsA(node, OpExpr) && exprType(node) == BOOLOID))
		return false;
	if (variable)
		return variable->source == GCK_FROM_NOW || variable->source == GCK_FROM_RECEIPT_ID;
	if (inner)
		return uses_clock((Node *) get_tle_by_resno(inner->targetList, ((Var *) node)->varattno),
						  &(Walk){walk->contract, inner});
	if (IsA(node, Query))
		return uses_clock((Node *) ((Query *) node)->targetList,
						  &(Walk){walk->contract, (Query *) node});
	return IsA(node, SQLValueFunction) || function == F_NOW ||
		   function == F_TRANSACTION_TIMESTAMP || function == F_STATEMENT_TIMESTAMP ||
		   function == F_AGE_TIMESTAMP || function == F_AGE_TIMESTAMPTZ ||
		   expression_tree_walker(node, uses_clock, walk);
}

/* Does the node itself bring in a value from a table?  A user's stable function may. */
static bool
reads_rows(const Walk *walk, const Node *node)
{
	if (IsA(node, Var))
	{
		const RangeTblEntry *source = rt_fetch(((Var *) node)->varno, walk->query->rtable);
		Node *call = source->rtekind == RTE_FUNCTION
						 ? linitial_node(RangeTblFunction, source->functions)->funcexpr
						 : NULL;

		if (call)
			return reads_rows(walk, call) || contain_var_clause(call) || checkExprHasSubLink(call);
		return ((Var *) node)->varno != walk->query->resultRelation &&
			   source->rtekind != RTE_VALUES;
	}
	if (IsA(node, FuncExpr))
		return ((FuncExpr *) node)->funcid >= FirstGenbkiObjectId &&
			   func_volatile(((FuncExpr *) node)->funcid) == PROVOLATILE_STABLE;
	return IsA(node, Aggref) || IsA(node, WindowFunc) ||
		   (IsA(node, SubLink) && ((SubLink *) node)->subLinkType != MULTIEXPR_SUBLINK);
}

/* Collects the parts of an expression that come from rows, each under a name of its own. */
static bool
collect(Node *node, Walk *walk)
{
	AttrNumber number = (AttrNumber) (list_length(walk->found) + 1);
	char *name = "value";
	ListCell *cell;

	if (node == NULL || IsA(node, Query))
		return false;
	if (!reads_rows(walk, node))
		return expression_tree_walker(node, collect, walk);
	if (uses_clock(node, walk) || uses_effect(node, walk) || contain_volatile_functions(node))
		return false;
	if (IsA(node, Var) && ((Var *) node)->varattno > 0)
		name = get_rte_attribute_name(rt_fetch(((Var *) node)->varno, walk->query->rtable),
									  ((Var *) node)->varattno);
	foreach(cell, walk->found)
	{
		if (strcmp(lfirst_node(TargetEntry, cell)->resname, name) == 0)
			name = psprintf("%s_%d", name, number);
	}
	walk->found =
		lappend(walk->found, makeTargetEntry(copyObject((Expr *) node), number, name, false));
	return false;
}

/* The query whose target list has a statement's values: for INSERT ... SELECT, the SELECT. */
static const Query *
source_of(const Query *statement)
{
	const List *from = statement->jointree->fromlist;
	const RangeTblEntry *source =
		statement->commandType == CMD_INSERT && from != NIL
			? rt_fetch(linitial_node(RangeTblRef, from)->rtindex, statement->rtable)
			: NULL;
	Query *select;

	if (source == NULL || source->rtekind != RTE_SUBQUERY)
		return statement;
	select = copyObject(source->subquery);
	IncrementVarSublevelsUp((Node *) select, -1, 1);
	select->cteList = list_concat_copy(select->cteList, statement->cteList);
	return select;
}

/* A copy of the query that only reads, and returns these columns. */
static Query *
select_instead(const Query *source, List *columns)
{
	Query *query = copyObjectImpl(source);
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);

		entry->resjunk = true;
		entry->resno = (AttrNumber) (list_length(columns) + 1);
		if (entry->ressortgroupref != 0)
			columns = lappend(columns, entry);
	}
	foreach(cell, query->rtable)
	{
		RangeTblEntry *table = lfirst(cell);

		if (table->rtekind != RTE_RELATION)
			continue;
		table->rellockmode = AccessShareLock;
#if PG_VERSION_NUM < 160000
		table->requiredPerms = ACL_SELECT;
#else
		getRTEPermissionInfo(query->rteperminfos, table)->requiredPerms = ACL_SELECT;
#endif
	}
	if (query->commandType == CMD_INSERT)
	{
		*query = (Query){T_Query, .cteList = query->cteList, .hasSubLinks = query->hasSubLinks};
		query->jointree = makeFromExpr(NIL, NULL);
	}
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->resultRelation = 0;
	query->targetList = columns;
	query->returningList = query->rowMarks = NIL;
	return query;
}

/* Is the time part of a read's column?  No approval could be bound to that, so it is previewed
 * instead. */
bool
gck_preview_is_needed(const GckContract *contract, const GckVariable *column)
{
	Assert(column->source == GCK_FROM_STEP);
	return column->step->kind == GCK_STEP_READ &&
		   uses_clock(list_nth(column->step->query->targetList, column->position),
					  &(Walk){contract, column->step->query});
}

/*
 * The preview of an effect, or of one column of a read if "position" is not negative.  Its columns
 * come first, and are named.  NULL if the statement reads no values, or they cannot be told.
 */
Query *
gck_preview_of(const GckContract *contract, const GckStep *step, int position)
{
	Walk walk = {contract, source_of(step->query)};
	const List *values = walk.query->targetList;
	Query *preview;

	if (step->query->hasModifyingCTE || walk.query->setOperations ||
		step->query->commandType == CMD_MERGE)
		return NULL;
	collect(position < 0 ? (Node *) values : list_nth(values, position), &walk);
	if (walk.found == NIL)
		return NULL;
	preview = select_instead(walk.query, walk.found);
	return uses_effect((Node *) preview, &walk) || contain_volatile_functions((Node *) preview)
			   ? NULL
			   : preview;
}
