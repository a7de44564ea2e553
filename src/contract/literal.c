/*
 * literal.c
 *		Letting a string take the type of the enum, uuid or integer column that it meets.
 *
 * Where a string field is compared or assigned, it enters analysis with type "unknown", as a
 * literal does, and the server asks us to coerce it.  Anywhere else it is text, so that functions
 * and operators resolve as users expect.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "contract/compiler.h"

/* The values that a COALESCE, GREATEST, LEAST or CASE chooses from; NIL for any other node. */
static List *
alternatives(Node *node)
{
	List *results = NIL;
	ListCell *cell;

	if (IsA(node, CoalesceExpr))
		return ((CoalesceExpr *) node)->args;
	if (IsA(node, MinMaxExpr))
		return ((MinMaxExpr *) node)->args;
	if (!IsA(node, CaseExpr))
		return NIL;
	foreach(cell, ((CaseExpr *) node)->args)
		results = lappend(results, lfirst_node(CaseWhen, cell)->result);
	return lappend(results, ((CaseExpr *) node)->defresult);
}

static void
mark(Node *node, List **locations)
{
	ListCell *cell;

	if (node == NULL)
		return;
	switch (nodeTag(node))
	{
		case T_ColumnRef:
			*locations = lappend_int(*locations, ((ColumnRef *) node)->location);
			break;
		case T_List:
			foreach(cell, (List *) node)
				mark(lfirst(cell), locations);
			break;
		case T_ResTarget:
			mark(((ResTarget *) node)->val, locations);
			break;
		case T_MultiAssignRef:
			mark(((MultiAssignRef *) node)->source, locations);
			break;
		case T_RowExpr:
			mark((Node *) ((RowExpr *) node)->args, locations);
			break;
		default:
			mark((Node *) alternatives(node), locations);
			break;
	}
}

static bool
is_comparison(const A_Expr *expr)
{
	const char *name = strVal(llast(expr->name));

	if (expr->kind == AEXPR_BETWEEN || expr->kind == AEXPR_NOT_BETWEEN)
		return true;
	return strcmp(name, "=") == 0 || strcmp(name, "<>") == 0 || strcmp(name, "<") == 0 ||
		   strcmp(name, "<=") == 0 || strcmp(name, ">") == 0 || strcmp(name, ">=") == 0;
}

/* How many of a list's members, or of the one node, are not constants. */
static int
count_variable(Node *node)
{
	int count = 0;
	ListCell *cell;

	if (node == NULL || !IsA(node, List))
		return node != NULL && !IsA(node, A_Const);
	foreach(cell, (List *) node)
		count += count_variable(lfirst(cell));
	return count;
}

static bool
is_constant(Node *node)
{
	return count_variable(node) == 0;
}

/* Alternatives share one type, which a string takes from another that is not a constant. */
static void
mark_alternatives(Node *node, List **locations)
{
	if (count_variable((Node *) alternatives(node)) > 1)
		mark(node, locations);
}

static bool
find_places(Node *node, List **locations)
{
	if (node == NULL)
		return false;
	mark_alternatives(node, locations);
	if (IsA(node, A_Expr) && is_comparison((A_Expr *) node))
	{
		A_Expr *expr = (A_Expr *) node;

		/* A string compared with the number 5 is a mistake, not an integer. */
		if (!is_constant(expr->rexpr))
			mark(expr->lexpr, locations);
		if (!is_constant(expr->lexpr) && expr->kind != AEXPR_OP_ANY && expr->kind != AEXPR_OP_ALL)
			mark(expr->rexpr, locations);
	}
	else if (IsA(node, SubLink))
		mark(((SubLink *) node)->testexpr, locations);
	else if (IsA(node, CaseExpr) && !is_constant((Node *) ((CaseExpr *) node)->arg))
	{
		ListCell *cell;

		foreach(cell, ((CaseExpr *) node)->args)
			mark((Node *) lfirst_node(CaseWhen, cell)->expr, locations);
	}
	else if (IsA(node, InsertStmt) && ((InsertStmt *) node)->selectStmt)
	{
		SelectStmt *source = castNode(SelectStmt, ((InsertStmt *) node)->selectStmt);

		mark((Node *) source->valuesLists, locations);
		mark((Node *) source->targetList, locations);
	}
	else if (IsA(node, UpdateStmt))
		mark((Node *) ((UpdateStmt *) node)->targetList, locations);
	else if (IsA(node, OnConflictClause))
		mark((Node *) ((OnConflictClause *) node)->targetList, locations);
	else if (IsA(node, MergeWhenClause))
	{
		mark((Node *) ((MergeWhenClause *) node)->targetList, locations);
		mark((Node *) ((MergeWhenClause *) node)->values, locations);
	}
	return raw_expression_tree_walker(node, find_places, locations);
}

/* The locations of the names that a raw statement compares or assigns. */
List *
gck_literal_find(const GckCompiler *compiler, Node *raw)
{
	List *locations = NIL;

	if (IsA(raw, SelectStmt) || IsA(raw, InsertStmt) || IsA(raw, UpdateStmt) ||
		IsA(raw, DeleteStmt) || IsA(raw, MergeStmt))
		find_places(raw, &locations);
	return locations;
}

Node *
gck_literal_coerce(ParseState *parser, Param *param, Oid type, int32 typmod, int location)
{
	GckCompiler *compiler = parser->p_ref_hook_state;
	GckVariable *variable = gck_names_variable(compiler, (Node *) param);
	Oid base = getBaseType(type);
	Node *coerced = NULL;

	if (variable == NULL || param->paramtype != UNKNOWNOID)
		return NULL;
	if (base == UUIDOID || base == INT2OID || base == INT4OID || base == INT8OID ||
		type_is_enum(base))
		variable = gck_names_retype(compiler, variable, base);
	if (variable->type == base || TypeCategory(base) == TYPCATEGORY_STRING)
		coerced = coerce_to_target_type(
			NULL, (Node *) gck_names_param(compiler, variable, param->location), variable->type,
			type, -1, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, location);
	if (coerced == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("\"%s\" is a string, but is used as type %s", variable->name,
					   format_type_be(type)),
				errhint("Give the field another type or format in the schema, or cast it."),
				parser_errposition(parser, param->location));
	return coerced;
}

static bool
settle(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN &&
		((Param *) node)->paramtype == UNKNOWNOID)
		((Param *) node)->paramtype = TEXTOID;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, settle, context, 0);
	return expression_tree_walker(node, settle, context);
}

/* A string that nothing coerced is text. */
void
gck_literal_settle(GckCompiler *compiler, Node *analyzed)
{
	settle(analyzed, NULL);
}
