/*
 * equality.c
 *		Finding the tables that a query scans, and the values that its conditions fix in them.
 *
 * "refunds.order_id = o.id" means that rows with any other order_id cannot change the answer.  Such
 * facts are carried across joins, into views, and into correlated subqueries.  Missing one only
 * makes a turn wider, so whatever is in doubt is left out.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "contract/equality.h"
#include "contract/rows.h"

/* How many joins an element's values are followed through. */
#define MAX_JOINS 3

/* One level of a query. */
typedef struct Scope
{
	Query *query;
	List *known; /* of GckKnown, for all of its tables */
	struct Scope *outer;
	GckScanCallback callback;
	void *arg;
	List *conditions; /* those that have given no fact */
} Scope;

/* One term of a WHERE or an ON, and the tables whose rows it can rule out. */
typedef struct Condition
{
	Node *term;
	Bitmapset *binds;
} Condition;

/* A column that one of another table's is equal to. */
typedef struct Link
{
	const Scope *scope;
	const Var *column;
} Link;

static void scan_query(Query *query, List *known, Scope *outer);

/* Might this function give another answer later in the same statement? */
static bool
may_change(Oid function, void *context)
{
	char volatility = func_volatile(function);

	return volatility == PROVOLATILE_VOLATILE ||
		   (volatility == PROVOLATILE_STABLE && function >= FirstNormalObjectId);
}

/* Does an expression depend on more than the contract's variables? */
static bool
varies(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
		IsA(node, WindowFunc) || IsA(node, NextValueExpr) || IsA(node, SetToDefault) ||
		(IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN))
		return true;
	return check_functions_in_node(node, may_change, context) ||
		   expression_tree_walker(node, varies, context);
}

/* Can the expression be evaluated before its statement runs, with the same result? */
bool
gck_equality_is_value(Node *node)
{
	return !varies(node, NULL) && !expression_returns_set(node);
}

/* The family of a type's own equality; invalid if its values cannot be hashed. */
static Oid
family_of(Oid type)
{
	TypeCacheEntry *entry = lookup_type_cache(getBaseType(type), TYPECACHE_HASH_EXTENDED_PROC);

	return OidIsValid(entry->hash_extended_proc) ? entry->hash_opf : InvalidOid;
}

/* Are strings equal under this collation only if their bytes are? */
static bool
is_bytewise(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

/* Do two columns agree on which values are equal? */
bool
gck_equality_is_same(Oid type, Oid collation, Oid other_type, Oid other_collation)
{
	return OidIsValid(family_of(type)) && family_of(type) == family_of(other_type) &&
		   (collation == other_collation ||
			(is_bytewise(collation) && is_bytewise(other_collation)));
}

/* What the list says of a column of one table, or NULL. */
GckKnown *
gck_equality_of_column(const List *known, AttrNumber attnum)
{
	ListCell *cell;

	foreach(cell, known)
	{
		if (((GckKnown *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);
	}
	return NULL;
}

/* What a scope knows of one of its tables. */
static List *
known_of(const Scope *scope, Index varno)
{
	List *known = NIL;
	ListCell *cell;

	foreach(cell, scope->known)
	{
		if (((GckKnown *) lfirst(cell))->varno == varno)
			known = lappend(known, lfirst(cell));
	}
	return known;
}

/* The column that a node is, apart from casts that change no byte; or NULL. */
static Var *
as_column(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Var) && ((Var *) node)->varattno > 0 ? (Var *) node : NULL;
}

/* The integer column that a node casts to numeric, as "id = p.id" does for a "number"; or NULL. */
static Var *
as_widened_column(Node *node)
{
	Oid function = IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid : InvalidOid;

	if (function != F_NUMERIC_INT2 && function != F_NUMERIC_INT4 && function != F_NUMERIC_INT8)
		return NULL;
	return as_column(linitial(((FuncExpr *) node)->args));
}

/*
 * Fills in how to hash a value that an operator finds equal to something of this type and
 * collation, so that it hashes as that would.  Returns false if there is no way.
 */
static bool
choose_hash(GckKnown *known, Oid type, Oid collation, Oid operator, Oid operator_collation)
{
	Oid family = family_of(type);
	Oid left;
	Oid right;

	known->type = getBaseType(type);
	known->collation = collation;
	if (!OidIsValid(family) ||
		(operator_collation != collation && !is_bytewise(operator_collation)))
		return false;
	/* The same bytes are equal under any type, as with a citext that is compared as text. */
	if (get_opcode(operator) == F_TEXTEQ && is_bytewise(operator_collation))
		return true;
	op_input_types(operator, & left, &right);
	if (left != right)
		known->type =
			getBaseType(known->is_array ? get_base_element_type(exprType((Node *) known->value))
										: exprType((Node *) known->value));
	return op_in_opfamily(operator, family) && family_of(known->type) == family;
}

/* What is known of a column, which may be of an enclosing query; or NULL. */
static const GckKnown *
look_up(const Scope *scope, const Var *column)
{
	for (Index level = 0; scope && level < column->varlevelsup; level++)
		scope = scope->outer;
	return scope ? gck_equality_of_column(known_of(scope, column->varno), column->varattno) : NULL;
}

/* The one table of this level that an expression is about, or 0. */
static Index
table_of(Node *node)
{
	List *columns = contain_subplans(node) ? NIL : pull_vars_of_level(node, 0);
	Index varno = 0;
	ListCell *cell;

	foreach(cell, columns)
	{
		if (!IsA(lfirst(cell), Var) ||
			(varno != 0 && varno != (Index) lfirst_node(Var, cell)->varno))
			return 0;
		varno = lfirst_node(Var, cell)->varno;
	}
	return varno;
}

/* What "subject <operator> other" says of the subject, where that is worth knowing; or NULL. */
static GckKnown *
derive(const Scope *scope, Node *subject, Node *other, GckKnown known, Oid operator, Oid collation)
{
	Var *column = as_column(subject);
	const Var *source = as_column(other);
	const GckKnown *carried = source ? look_up(scope, source) : NULL;
	GckKnown *result;

	known.value = (Expr *) other;
	if (column == NULL && get_opcode(operator) == F_NUMERIC_EQ)
	{
		column = as_widened_column(subject);
		known.from_numeric = column != NULL;
	}
	if (column && !known.from_numeric)
		subject = (Node *) column;
	if (!choose_hash(&known, exprType(subject), exprCollation(subject), operator, collation))
		return NULL;

	if (carried && column && !known.is_array && !known.from_numeric &&
		gck_equality_is_same(column->vartype, column->varcollid, source->vartype,
							 source->varcollid))
		known = *carried;
	else if (!gck_equality_is_value(other))
		return NULL;
	known.varno = table_of(subject);
	known.attnum = column ? column->varattno : InvalidAttrNumber;

	result = palloc(sizeof(GckKnown));
	*result = known;
	return result;
}

/* Adds what a condition says of its left side, or its right.  Returns whether that was news. */
static bool
apply_condition(Scope *scope, const Condition *condition, int side)
{
	Node *term = condition->term;
	GckKnown *known = NULL;

	if (IsA(term, OpExpr) && list_length(((OpExpr *) term)->args) == 2)
	{
		const OpExpr *test = (OpExpr *) term;

		known = derive(scope, list_nth(test->args, side), list_nth(test->args, 1 - side),
					   (GckKnown){0}, test->opno, test->inputcollid);
	}
	else if (IsA(term, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *) term)->useOr && side == 0)
	{
		const ScalarArrayOpExpr *test = (ScalarArrayOpExpr *) term;

		known = derive(scope, linitial(test->args), lsecond(test->args),
					   (GckKnown){.is_array = true}, test->opno, test->inputcollid);
	}
	if (known == NULL || !bms_is_member((int) known->varno, condition->binds) ||
		(known->attnum && gck_equality_of_column(known_of(scope, known->varno), known->attnum)))
		return false;
	scope->known = lappend(scope->known, known);
	return true;
}

/* Splits a condition at its ANDs. */
static void
add_conditions(List **conditions, Node *term, Bitmapset *binds)
{
	Condition *condition;
	ListCell *cell;

	if (term == NULL)
		return;
	if (is_andclause(term))
	{
		foreach(cell, ((BoolExpr *) term)->args)
			add_conditions(conditions, lfirst(cell), binds);
		return;
	}
	condition = palloc(sizeof(Condition));
	*condition = (Condition){term, binds};
	*conditions = lappend(*conditions, condition);
}

/* Gathers the conditions in a join tree, and returns its tables. */
static Bitmapset *
gather_conditions(Node *node, List **conditions)
{
	Bitmapset *tables = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return bms_make_singleton(((RangeTblRef *) node)->rtindex);
	if (IsA(node, JoinExpr))
	{
		const JoinExpr *join = (JoinExpr *) node;
		Bitmapset *left = gather_conditions(join->larg, conditions);
		Bitmapset *right = gather_conditions(join->rarg, conditions);

		/* An outer join keeps the rows of its outer side whatever its condition says. */
		tables = bms_union(left, right);
		add_conditions(conditions, join->quals,
					   join->jointype == JOIN_INNER	  ? tables
					   : join->jointype == JOIN_LEFT  ? right
					   : join->jointype == JOIN_RIGHT ? left
													  : NULL);
		return tables;
	}
	foreach(cell, castNode(FromExpr, node)->fromlist)
		tables = bms_union(tables, gather_conditions(lfirst(cell), conditions));
	add_conditions(conditions, ((FromExpr *) node)->quals, tables);
	return tables;
}

/* Applies the conditions until nothing more follows.  One that has given a fact is used up. */
static void
find_known(Scope *scope)
{
	List *conditions = NIL;
	bool news = true;

	if (scope->query->jointree && scope->query->commandType != CMD_MERGE)
		gather_conditions((Node *) scope->query->jointree, &conditions);
	while (news)
	{
		ListCell *cell;

		news = false;
		foreach(cell, conditions)
		{
			if (apply_condition(scope, lfirst(cell), 0) || apply_condition(scope, lfirst(cell), 1))
			{
				conditions = foreach_delete_current(conditions, cell);
				news = true;
			}
		}
	}
	scope->conditions = conditions;
}

/* What is known of a subquery's output, as facts about its own tables. */
static List *
push_down(const List *outside, const Query *subquery)
{
	bool grouped = subquery->hasAggs || subquery->groupClause != NIL;
	List *inside = NIL;
	ListCell *cell;

	/* With any of these, rows that are not returned still decide which are. */
	if (subquery->limitCount || subquery->limitOffset || subquery->hasWindowFuncs ||
		subquery->hasDistinctOn || subquery->groupingSets || subquery->setOperations)
		return NIL;
	foreach(cell, outside)
	{
		const GckKnown *known = lfirst(cell);
		TargetEntry *output = get_tle_by_resno(subquery->targetList, known->attnum);
		Var *column;
		GckKnown *copy;

		if (output == NULL || !IsA(output->expr, Var) ||
			(grouped &&
			 !get_sortgroupref_clause_noerr(output->ressortgroupref, subquery->groupClause)))
			continue;
		column = (Var *) output->expr;
#if PG_VERSION_NUM >= 180000
		/* A grouped column is reached through an entry for the grouping step. */
		if (column->varlevelsup == 0 &&
			rt_fetch(column->varno, subquery->rtable)->rtekind == RTE_GROUP)
			column = list_nth(rt_fetch(column->varno, subquery->rtable)->groupexprs,
							  column->varattno - 1);
#endif
		if (!IsA(column, Var) || column->varlevelsup > 0 || column->varattno <= 0)
			continue;
		copy = palloc(sizeof(GckKnown));
		*copy = *known;
		copy->varno = column->varno;
		copy->attnum = column->varattno;
		inside = lappend(inside, copy);
	}
	return inside;
}

/* The scope of a subquery in one of a scope's conditions. */
static Scope *
enter(const Scope *outer, const SubLink *link)
{
	Scope *scope = palloc0(sizeof(Scope));

	scope->query = castNode(Query, link->subselect);
	scope->outer = unconstify(Scope *, outer);
	find_known(scope);
	return scope;
}

/*
 * Adds the columns that a condition makes equal to one of table "varno", which is "up" levels out.
 */
static List *
add_links(List *links, const Scope *scope, Node *term, Index varno, Index up)
{
	const SubLink *sublink = IsA(term, SubLink) ? (SubLink *) term : NULL;
	const OpExpr *test =
		(OpExpr *) (sublink && sublink->subLinkType == ANY_SUBLINK ? sublink->testexpr : term);
	ListCell *cell;

	check_stack_depth();
	if (sublink && sublink->subLinkType == EXISTS_SUBLINK)
	{
		const Scope *inner = enter(scope, sublink);
		Node *where = inner->query->hasAggs ? NULL : inner->query->jointree->quals;

		foreach(cell, make_ands_implicit((Expr *) where))
			links = add_links(links, inner, lfirst(cell), varno, up + 1);
	}
	for (int side = 0; IsA(test, OpExpr) && list_length(test->args) == 2 && side < 2; side++)
	{
		const Var *own = as_column(list_nth(test->args, side));
		Node *other = list_nth(test->args, 1 - side);
		const SubLink *from =
			IsA(other, SubLink) && ((SubLink *) other)->subLinkType == EXPR_SUBLINK
				? (SubLink *) other
				: sublink;
		Link link = {scope};

		if (own == NULL || (Index) own->varno != varno || own->varlevelsup != up ||
			!choose_hash(&(GckKnown){.value = (Expr *) other}, own->vartype, own->varcollid,
						 test->opno, test->inputcollid))
			continue;
		if (from)
		{
			link.scope = enter(scope, from);
			other = (Node *) linitial_node(TargetEntry, link.scope->query->targetList)->expr;
		}
		link.column = as_column(other);
		if (link.column == NULL ||
			!gck_equality_is_same(own->vartype, own->varcollid, link.column->vartype,
								  link.column->varcollid))
			continue;
		for (Index level = 0; level < link.column->varlevelsup; level++)
			link.scope = link.scope->outer;
		links = lappend(links, palloc(sizeof(Link)));
		*(Link *) llast(links) = link;
	}
	return links;
}

/* Is each row, of which "known" holds, linked to at most one row of this link's table? */
static bool
leads_to_one(const Link *link, const List *links, const List *known)
{
	const RangeTblEntry *entry = rt_fetch(link->column->varno, link->scope->query->rtable);
	List *key = NIL;
	ListCell *other;
	ListCell *cell;

	foreach(cell, links)
	{
		const Link *another = lfirst(cell);

		if (another->scope->query != link->scope->query ||
			another->column->varno != link->column->varno)
			continue;
		key = lappend(key, palloc0(sizeof(GckKnown)));
		((GckKnown *) llast(key))->attnum = another->column->varattno;
	}
	foreach(other, known_of(link->scope, link->column->varno))
	{
		foreach(cell, known)
		{
			if (equal(((GckKnown *) lfirst(cell))->value, ((GckKnown *) lfirst(other))->value))
				key = lappend(key, lfirst(other));
		}
	}
	return entry->rtekind == RTE_RELATION && gck_rows_are_one(entry->relid, key);
}

/*
 * What is known of a table, and of the rows that each of its rows is joined to by their unique key.
 * Returns that belong to one product cannot belong to another, so the product's values tell them
 * apart.
 */
static List *
known_with_joined(const Scope *scope, Index varno, int joins)
{
	List *known = known_of(scope, varno);
	List *joined = NIL;
	List *links = NIL;
	ListCell *link;
	ListCell *cell;

	foreach(cell, joins < MAX_JOINS ? scope->conditions : NIL)
	{
		const Condition *condition = lfirst(cell);

		if (bms_is_member((int) varno, condition->binds))
			links = add_links(links, scope, condition->term, varno, 0);
	}
	foreach(link, links)
	{
		const Link *one = lfirst(link);

		foreach(cell, leads_to_one(one, links, known)
						  ? known_with_joined(one->scope, one->column->varno, joins + 1)
						  : NIL)
		{
			GckKnown *copy = palloc(sizeof(GckKnown));

			*copy = *(GckKnown *) lfirst(cell);
			copy->attnum = InvalidAttrNumber;
			joined = lappend(joined, copy);
		}
	}
	return list_concat(known, joined);
}

/* Scans the subqueries in an expression. */
static bool
scan_subqueries(Node *node, Scope *scope)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, scan_subqueries, scope);
	scan_query((Query *) node, NIL, scope);
	return false;
}

/* Reports the tables of one level of a query, and goes on to the levels within it. */
static void
scan_query(Query *query, List *known, Scope *outer)
{
	Scope scope = {query, known, outer, outer->callback, outer->arg};
	Query rest = *query;
	ListCell *cell;

	check_stack_depth();
	find_known(&scope);
	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst_node(RangeTblEntry, cell);
		Index varno = foreach_current_index(cell) + 1;

		if (entry->rtekind == RTE_SUBQUERY)
			scan_query(entry->subquery, push_down(known_of(&scope, varno), entry->subquery),
					   &scope);
		else if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW &&
				 entry->relkind != RELKIND_COMPOSITE_TYPE)
			scope.callback(scope.arg, query, varno, known_with_joined(&scope, varno, 0));
	}

	rest.returningList = NIL;
	query_tree_walker(&rest, scan_subqueries, &scope,
					  QTW_IGNORE_RT_SUBQUERIES | QTW_IGNORE_JOINALIASES);
	/* RETURNING sees a row as it has been changed. */
	scope.known = scope.conditions = NIL;
	scan_subqueries((Node *) query->returningList, &scope);
}

/* Calls back for each table in a rewritten query, also the one that it writes. */
void
gck_equality_scan(Query *query, GckScanCallback callback, void *arg)
{
	Scope top = {.callback = callback, .arg = arg};

	scan_query(query, NIL, &top);
}
