/*
 * preview.c
 *		The row values that a statement reads for itself, as SELECTs that can be run beforehand.
 *
 * An approval is bound to row values, and not all of them have a name in the contract:
 *
 *		INSERT INTO payments SELECT account, p.amount, now() + terms FROM suppliers WHERE id = p.to
 *
 * Its preview is SELECT account, terms FROM suppliers WHERE id = p.to.  That of an UPDATE or DELETE
 * also says which rows it changes.  Left out is whatever differs each time: the clock, volatile
 * functions, and a column's old value in its own assignment, as in balance = balance - p.amount.
 *
 * A query that cannot be run beforehand, such as a MERGE or one that uses what an effect returns,
 * is previewed in parts: each of its subqueries, and each of its tables under the conditions that
 * are about that table alone.  The parts may take in more rows than it would, but never fewer.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "admit/approval.h"
#include "contract/rows.h"

/* A walk through the expressions of one query. */
typedef struct Walk
{
	const GckContract *contract;
	const Query *query;
	List **previews;	 /* of GckOwnRead, for the whole statement */
	bool is_shown;		 /* the statement uses all of this query's rows */
	bool is_read;		 /* it is a gate_read's, and gives one row */
	Bitmapset *changing; /* the columns of the row that it changes which are left out */
	List *found;		 /* of TargetEntry */
	List *inner;		 /* of Query, whose values could not be taken whole */
	bool incomplete;	 /* it has to be previewed in parts */
} Walk;

#if PG_VERSION_NUM < 160000
#define PERMISSIONS(query, table) (table)
#else
#define PERMISSIONS(query, table) getRTEPermissionInfo((query)->rteperminfos, table)
#endif

static void add_query(Walk *walk, const List *returned);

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

/* Does the tree use a column or WITH query from more than "depth" levels of query further out? */
static bool
reaches_out(Node *node, int *depth)
{
	if (node && IsA(node, Var))
		return (int) ((Var *) node)->varlevelsup > *depth;
	if (node && IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_CTE &&
			   (int) ((RangeTblEntry *) node)->ctelevelsup > *depth;
	if (node && IsA(node, Query))
		return query_tree_walker((Query *) node, reaches_out, &(int){*depth + 1},
								 QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, reaches_out, depth);
}

/* Does a query or an expression need nothing of the queries around it? */
static bool
stands_alone(const void *node)
{
	return !reaches_out((Node *) node, &(int){-1});
}

/* Can it be evaluated before the effects, and give what it will give in them? */
static bool
is_known_early(Walk *walk, const void *node)
{
	return !uses_effect((Node *) node, walk) && !contain_volatile_functions((Node *) node);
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

/* Is it a call of a user's stable function, which may read rows? */
static bool
is_reading_call(const Node *node)
{
	return IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid >= FirstGenbkiObjectId &&
		   func_volatile(((FuncExpr *) node)->funcid) == PROVOLATILE_STABLE;
}

/* Does any part of a call in FROM come from rows? */
static bool
call_reads_rows(Node *node, void *unused)
{
	return node && (IsA(node, Var) || IsA(node, SubLink) || is_reading_call(node) ||
					expression_tree_walker(node, call_reads_rows, unused));
}

/* Does the node itself bring in a value from a table? */
static bool
reads_rows(const Walk *walk, const Node *node)
{
	if (IsA(node, Var))
	{
		const RangeTblEntry *source = rt_fetch(((Var *) node)->varno, walk->query->rtable);

		if (source->rtekind == RTE_FUNCTION)
			return call_reads_rows((Node *) source->functions, NULL);
		if (((Var *) node)->varno == walk->query->resultRelation)
			return !bms_is_member(Max(((Var *) node)->varattno, 0), walk->changing);
		return source->rtekind != RTE_VALUES || walk->query->commandType != CMD_INSERT;
	}
	return is_reading_call(node) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
		   IsA(node, SubLink);
}

/* Has it the same value at each approval, while the rows stay as they are? */
static bool
is_steady(Walk *walk, Node *node)
{
	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == MULTIEXPR_SUBLINK)
		return false;

	/* A function that makes a number of the time is taken to look up the rate of the day. */
	return is_known_early(walk, node) &&
		   (!uses_clock(node, walk) ||
			(IsA(node, FuncExpr) && TypeCategory(exprType(node)) == TYPCATEGORY_NUMERIC));
}

/* Adds a column to those found, under a name of its own, unless it is there already. */
static void
add_column(Walk *walk, Node *node)
{
	AttrNumber number = (AttrNumber) (list_length(walk->found) + 1);
	char *name = "value";
	ListCell *cell;

	if (IsA(node, Var) && ((Var *) node)->varattno > 0)
		name = get_rte_attribute_name(rt_fetch(((Var *) node)->varno, walk->query->rtable),
									  ((Var *) node)->varattno);
	foreach(cell, walk->found)
	{
		if (equal(lfirst_node(TargetEntry, cell)->expr, node))
			return;
		if (strcmp(lfirst_node(TargetEntry, cell)->resname, name) == 0)
			name = psprintf("%s_%d", name, number);
	}
	walk->found =
		lappend(walk->found, makeTargetEntry(copyObject((Expr *) node), number, name, false));
}

/* Adds a column of one of the query's tables, or with 0 its whole row. */
static void
add_attribute(Walk *walk, int varno, AttrNumber attnum)
{
	RangeTblEntry *table = rt_fetch(varno, walk->query->rtable);
	Var *column = makeWholeRowVar(table, varno, 0, false);

	Assert(table->rtekind == RTE_RELATION);
	column->varattno = column->varattnosyn = attnum;
	if (attnum != 0)
		get_atttypetypmodcoll(table->relid, attnum, &column->vartype, &column->vartypmod,
							  &column->varcollid);
	add_column(walk, (Node *) column);
}

/* Adds the columns of the changed row that some expressions use, except those that it assigns. */
static void
add_unchanged(Walk *walk, const void *expressions)
{
	const Query *query = walk->query;
	const Bitmapset *assigned =
		PERMISSIONS(query, rt_fetch(query->resultRelation, query->rtable))->updatedCols;
	ListCell *cell;

	foreach(cell, pull_vars_of_level((Node *) expressions, 0))
	{
		const Var *column = lfirst(cell);

		if (column->varno == query->resultRelation &&
			!bms_is_member(column->varattno - FirstLowInvalidHeapAttributeNumber, assigned))
			add_attribute(walk, column->varno, column->varattno);
	}
}

/* Collects the parts of an expression that come from rows. */
static bool
collect(Node *node, Walk *walk)
{
	const Query *inner = NULL;

	if (node == NULL || IsA(node, Query))
		return false;
	if (!reads_rows(walk, node))
		return expression_tree_walker(node, collect, walk);
	if (is_steady(walk, node))
	{
		add_column(walk, node);
		return false;
	}
	if (IsA(node, Var))
		inner = subquery_of(walk, (Var *) node);
	else if (IsA(node, SubLink))
		inner = castNode(Query, ((SubLink *) node)->subselect);
	if (inner && stands_alone(inner))
		walk->inner = list_append_unique_ptr(walk->inner, unconstify(Query *, inner));
	else if (!IsA(node, FuncExpr))
		walk->incomplete = true;
	return expression_tree_walker(node, collect, walk);
}

/* Does an UPDATE or DELETE name one row by a unique key, with values that come from no table? */
static bool
names_its_row(const Walk *walk)
{
	Query *query = copyObjectImpl(walk->query);
	Walk condition = {walk->contract, query};

	condition.changing = bms_add_range(NULL, 0, MaxHeapAttributeNumber);
	collect(query->jointree->quals, &condition);
	if (condition.found != NIL || condition.inner != NIL || condition.incomplete)
		return false;
	AcquireRewriteLocks(query, true, false);
	return gck_rows_return_one(QueryRewrite(query));
}

/*
 * Collects what tells which rows an UPDATE or DELETE changes: their primary key, or else every
 * column that it leaves alone.  Those are more than the contract uses, so they are not shown.
 */
static void
collect_rows(Walk *walk)
{
	const Query *query = walk->query;
	RangeTblEntry *table = rt_fetch(query->resultRelation, query->rtable);
	Oid constraint;
	Bitmapset *key = get_primary_key_attnos(table->relid, true, &constraint);
	List *columns;

	if ((key == NULL && query->jointree->quals == NULL) || names_its_row(walk))
		return;
	for (int bit = -1; (bit = bms_next_member(key, bit)) >= 0;)
		add_attribute(walk, query->resultRelation,
					  (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber));
	if (key != NULL)
		return;
#if PG_VERSION_NUM < 180000
	expandRTE(table, query->resultRelation, 0, -1, false, NULL, &columns);
#else
	expandRTE(table, query->resultRelation, 0, VAR_RETURNING_DEFAULT, -1, false, NULL, &columns);
#endif
	add_unchanged(walk, columns);
	walk->is_shown = false;
}

/* Collects the row values that go into what a query writes, selects or hands on. */
static void
collect_values(Walk *walk, const List *returned)
{
	const Query *query = walk->query;
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		walk->changing = bms_make_singleton(lfirst_node(TargetEntry, cell)->resno);
		collect(lfirst(cell), walk);
	}
	foreach(cell, query->commandType == CMD_INSERT ? query->rtable : NIL)
		collect((Node *) lfirst_node(RangeTblEntry, cell)->values_lists, walk);
	if (query->commandType != CMD_UPDATE && query->commandType != CMD_DELETE)
		return;
	collect_rows(walk);
	add_unchanged(walk, returned);
	foreach(cell, pull_vars_of_level((Node *) returned, 0))
	{
		Var *column = copyObject(lfirst_node(Var, cell));

		column->varlevelsup = 0;
		if (column->varno != query->resultRelation)
			collect((Node *) column, walk);
	}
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
		PERMISSIONS(query, table)->requiredPerms = ACL_SELECT;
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

/* Adds a preview to the statement's. */
static void
add_preview(const Walk *walk, Query *query, bool is_shown)
{
	GckOwnRead *preview = palloc(sizeof(GckOwnRead));

	Assert(query->commandType == CMD_SELECT);
	*preview = (GckOwnRead){query, is_shown};
	*walk->previews = lappend(*walk->previews, preview);
}

/* A SELECT of these columns, with no table yet. */
static Query *
make_select(List *columns)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->targetList = columns;
	query->jointree = makeFromExpr(NIL, NULL);
	return query;
}

/* Is it a column that an earlier INSERT left to its default, such as the id of its new row? */
static bool
is_new_value(const Walk *walk, Node *node)
{
	const GckVariable *variable = as_variable(walk, strip_implicit_coercions(node));
	const Query *insert =
		variable && uses_effect(node, &(Walk){walk->contract}) ? variable->step->query : NULL;
	const Var *column;

	if (insert == NULL || insert->commandType != CMD_INSERT || insert->onConflict)
		return false;
	column = (Var *) list_nth_node(TargetEntry, insert->returningList, variable->position)->expr;
	return IsA(column, Var) && get_tle_by_resno(insert->targetList, column->varattno) == NULL;
}

/*
 * Finds the query's conditions that are about one of its tables alone.  Returns false if they ask
 * for rows that an earlier effect has yet to make.
 */
static bool
find_conditions(Walk *walk, int varno, List **conditions)
{
	const Query *query = walk->query;
	bool holds = query->commandType != CMD_MERGE;
	ListCell *cell;

	foreach(cell, query->rtable)
		holds &= !IS_OUTER_JOIN(lfirst_node(RangeTblEntry, cell)->jointype);
	foreach(cell, holds ? make_ands_implicit((Expr *) query->jointree->quals) : NIL)
	{
		Node *condition = lfirst(cell);
		const OpExpr *test = lfirst(cell);

		if (checkExprHasSubLink(condition) || reaches_out(condition, &(int){0}) ||
			!bms_equal(pull_varnos(NULL, condition), bms_make_singleton(varno)))
			continue;
		if (IsA(test, OpExpr) && strcmp(get_opname(test->opno), "=") == 0 &&
			(is_new_value(walk, linitial(test->args)) || is_new_value(walk, llast(test->args))))
			return false;
		if (is_known_early(walk, condition))
			*conditions = lappend(*conditions, copyObject(condition));
	}
	return true;
}

/* Previews the columns that a query uses of one of its tables. */
static void
add_table(const Walk *outer, int varno, const List *returned)
{
	const Query *query = outer->query;
	Walk walk = {outer->contract, query};
	RangeTblEntry *table = copyObject(rt_fetch(varno, query->rtable));
	Bitmapset *used = PERMISSIONS(query, table)->selectedCols;
	List *conditions = NIL;
	Query *select;

	if (varno == query->resultRelation)
		add_unchanged(
			&walk, query->onConflict
					   ? query->onConflict->onConflictSet
					   : list_make3(query->targetList, query->mergeActionList,
									query->commandType == CMD_INSERT ? NIL : list_copy(returned)));
	for (int bit = -1; varno != query->resultRelation && (bit = bms_next_member(used, bit)) >= 0;)
		add_attribute(&walk, varno, (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber));
	if ((varno == query->resultRelation && walk.found == NIL) ||
		!find_conditions(&walk, varno, &conditions))
		return;

	select = make_select(walk.found);
	select->jointree->quals = (Node *) make_ands_explicit(conditions);
	ChangeVarNodes((Node *) select, varno, 1, 0);
	select->jointree->fromlist = list_make1(makeNode(RangeTblRef));
	linitial_node(RangeTblRef, select->jointree->fromlist)->rtindex = 1;
	select->rtable = list_make1(table);
	table->rellockmode = AccessShareLock;
#if PG_VERSION_NUM >= 160000
	table->perminfoindex = 0;
	addRTEPermissionInfo(&select->rteperminfos, table)->selectedCols = used;
#endif
	PERMISSIONS(select, table)->requiredPerms = ACL_SELECT;
	add_preview(outer, select, false);
}

/* Previews the subqueries in a tree, and the calls of functions that may read rows. */
static bool
add_parts(Node *node, Walk *walk)
{
	Walk part = {walk->contract, walk->query, walk->previews};
	Query *select;

	if (node && IsA(node, Query))
	{
		part.query = (Query *) node;
		part.is_shown = walk->is_shown && walk->query->setOperations;
		add_query(&part, NIL);
		return false;
	}
	if (node == NULL || !is_reading_call(node) || exprType(node) == RECORDOID ||
		!stands_alone(node) || !is_steady(walk, node))
		return expression_tree_walker(node, add_parts, walk);
	add_column(&part, node);
	select = make_select(part.found);
	select->hasTargetSRFs = expression_returns_set(node);
	select->hasSubLinks = checkExprHasSubLink(node);
	add_preview(walk, select, walk->is_shown && !select->hasTargetSRFs);
	return false;
}

/* Previews a query part by part. */
static void
add_in_parts(Walk *walk, const List *returned)
{
	Query *query = copyObjectImpl(walk->query);
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		int varno = foreach_current_index(cell) + 1;

		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_RELATION &&
			!(query->onConflict && varno == query->onConflict->exclRelIndex))
			add_table(walk, varno, returned);
	}
	query->returningList = list_copy(returned);
	query_tree_walker(query, add_parts, walk, QTW_IGNORE_JOINALIASES);
}

/* Does the number of a SELECT's rows depend on some table? */
static bool
counts_rows(const Query *query)
{
	bool found = checkExprHasSubLink(query->jointree->quals);
	ListCell *cell;

	foreach(cell, query->rtable)
		found |= lfirst_node(RangeTblEntry, cell)->rtekind == RTE_RELATION ||
				 lfirst_node(RangeTblEntry, cell)->rtekind == RTE_CTE ||
				 lfirst_node(RangeTblEntry, cell)->subquery != NULL;
	return found && query->commandType == CMD_SELECT;
}

/* Previews a query.  "returned" is the part of its RETURNING list that goes on to be used. */
static void
add_query(Walk *walk, const List *returned)
{
	const Query *query = walk->query;
	Walk values = *walk;
	Query *select = NULL;
	ListCell *cell;

	Assert(!query->hasModifyingCTE);
	check_stack_depth();
	values.incomplete = !stands_alone(query) || query->commandType == CMD_MERGE ||
						(query->cteList != NIL && (query->onConflict || returned != NIL));
	if (!values.incomplete)
		values.query = source_of(query);
	values.incomplete |= values.query->setOperations != NULL;
	if (!values.incomplete)
		collect_values(&values, query->commandType == CMD_INSERT ? NIL : returned);
	if (!values.incomplete &&
		(values.found != NIL || (!walk->is_read && counts_rows(values.query))))
		select = select_instead(values.query, values.found);
	if (values.incomplete || !is_known_early(walk, select))
	{
		add_in_parts(walk, returned);
		return;
	}
	if (select)
		add_preview(walk, select, values.is_shown);
	foreach(cell, values.inner)
		add_parts(lfirst(cell), walk);
	add_parts((Node *) returned, walk);
	add_parts((Node *) query->onConflict, walk);
	if (query->onConflict)
		add_table(walk, query->resultRelation, NIL);
}

/*
 * Is the time part of a read's column?  No approval could be bound to that, so it is previewed
 * instead.
 */
bool
gck_preview_is_needed(const GckContract *contract, const GckVariable *column)
{
	Assert(column->source == GCK_FROM_STEP);
	return column->step->kind == GCK_STEP_READ &&
		   uses_clock(list_nth(column->step->query->targetList, column->position),
					  &(Walk){contract, column->step->query});
}

/* The previews of an effect, or of one column of a read if "position" is not negative. */
List *
gck_previews_of(const GckContract *contract, const GckStep *step, int position)
{
	Query *query = copyObject(step->query);
	List *previews = NIL;
	List *returned = NIL;
	ListCell *cell;

	foreach(cell, position >= 0 && !query->setOperations ? query->targetList : NIL)
	{
		TargetEntry *entry = lfirst(cell);

		if (foreach_current_index(cell) != position && entry->ressortgroupref == 0)
			entry->expr = (Expr *) makeBoolConst(false, false);
	}
	foreach(cell, query->returningList ? step->outputs : NIL)
		returned = lappend(
			returned, list_nth(query->returningList, ((GckVariable *) lfirst(cell))->position));
	add_query(&(Walk){contract, query, &previews, true, position >= 0}, returned);
	return previews;
}
