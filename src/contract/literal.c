/*
 * literal.c
 *		Giving a document's field the SQL type that its place in a statement calls for.
 *
 * A string can be a date, an enum, a uuid or an integer, and an array of scalars can be jsonb or
 * an SQL array.  So we first note from the raw tree how each name is used.  Where something else
 * decides the type, the field enters analysis with type "unknown", as a literal does, and the
 * server asks us to coerce it.  Anywhere else it has its schema's type, so that functions and
 * operators resolve as users expect.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "contract/literal.h"
#include "schema/datum.h"

/* The ways in which a name can be used, as bits. */
enum
{
	USE_MEETS = 1 << 0,			/* it shares its type with something that is not a constant */
	USE_TYPED = 1 << 1,			/* and that is no field, so it has a type to give */
	USE_ARRAY = 1 << 2,			/* only an SQL array will do */
	USE_JSON_ARGUMENT = 1 << 3, /* it is given to one of the server's JSON functions */
	USE_JSON_OPERAND = 1 << 4,	/* it is taken apart with ->, or meets a constant like '"a"' */
	USE_QUOTED_TEXT = 1 << 5,	/* it is cast to text, and then meets such a constant */
	USE_GIVEN_TYPE = USE_MEETS | USE_TYPED
};

typedef struct Place
{
	int location;
	int uses;
} Place;

typedef struct Finder
{
	const GckCompiler *compiler;
	List *places;
} Finder;

/* The values that a COALESCE, GREATEST, LEAST or CASE chooses from; NIL for any other node. */
List *
gck_literal_alternatives(Node *node)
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

/* Notes a use of the name, or of each name in a list, a row or a choice of values. */
static void
mark(Finder *finder, void *node, int uses)
{
	ListCell *cell;
	Place *place;

	if (node == NULL)
		return;
	switch (nodeTag(node))
	{
		case T_ColumnRef:
			place = palloc(sizeof(Place));
			*place = (Place){((ColumnRef *) node)->location, uses};
			finder->places = lappend(finder->places, place);
			break;
		case T_List:
			foreach(cell, (List *) node)
				mark(finder, lfirst(cell), uses);
			break;
		case T_ResTarget:
			mark(finder, ((ResTarget *) node)->val, uses);
			break;
		case T_NamedArgExpr:
			mark(finder, ((NamedArgExpr *) node)->arg, uses);
			break;
		case T_MultiAssignRef:
			mark(finder, ((MultiAssignRef *) node)->source, uses);
			break;
		case T_RowExpr:
			mark(finder, ((RowExpr *) node)->args, uses);
			break;
		case T_TypeCast:
			if ((uses & USE_JSON_OPERAND) &&
				!strstr(strVal(llast(((TypeCast *) node)->typeName->names)), "json"))
				mark(finder, ((TypeCast *) node)->arg, USE_QUOTED_TEXT);
			break;
		default:
			/* Alternatives settle on a type among themselves first. */
			mark(finder, gck_literal_alternatives(node), uses & ~USE_TYPED);
			break;
	}
}

/* The use of a name that shares its type with this node, or with the members of this list. */
static int
use_beside(const Finder *finder, Node *other)
{
	int uses = 0;
	ListCell *cell;

	if (other == NULL)
		return 0;

	/* A string compared with the number 5 is a mistake; but an array beside '{}' is SQL's. */
	if (IsA(other, A_Const))
	{
		A_Const *constant = (A_Const *) other;
		const char *text =
			!constant->isnull && IsA(&constant->val, String) ? strVal(&constant->val) : "";

		if (strlen(text) > 1 && text[0] == '"' && text[strlen(text) - 1] == '"')
			return USE_JSON_OPERAND;
		return text[0] == '{' ? USE_ARRAY : 0;
	}
	if (!IsA(other, List))
		return gck_names_is_field(finder->compiler, other) ? USE_MEETS : USE_GIVEN_TYPE;
	foreach(cell, (List *) other)
		uses |= use_beside(finder, lfirst(cell));
	return uses;
}

/* Is the name among these, each of which has a space on both sides? */
static bool
is_among(const char *name, const char *names)
{
	return strstr(names, psprintf(" %s ", name)) != NULL;
}

/* Notes how an operator uses its operands. */
static void
mark_operands(Finder *finder, const A_Expr *expr)
{
	const char *name = strVal(llast(expr->name));
	bool compares = expr->kind == AEXPR_BETWEEN || expr->kind == AEXPR_NOT_BETWEEN ||
					is_among(name, " = <> < <= > >= ");
	int allowed = compares							? ~0
				  : is_among(name, " && @> <@ || ") ? ~(USE_MEETS | USE_JSON_OPERAND)
													: 0;
	int both = strcmp(name, "&&") == 0 ? USE_ARRAY : 0;
	int left = (use_beside(finder, expr->rexpr) & allowed) | both;
	int right = (use_beside(finder, expr->lexpr) & allowed) | both;

	if (expr->kind == AEXPR_OP_ANY || expr->kind == AEXPR_OP_ALL)
	{
		left &= ~USE_ARRAY;
		right = USE_ARRAY | USE_GIVEN_TYPE;
	}
	else if (is_among(name, " ?| ?& "))
		right = USE_ARRAY;
	else if (is_among(name, " -> ->> #> #>> "))
		left = USE_JSON_OPERAND;
	mark(finder, expr->lexpr, left);
	mark(finder, expr->rexpr, right);
}

/* Notes how a function uses its arguments.  One of the user's own says which types it takes. */
static void
mark_arguments(Finder *finder, const FuncCall *call)
{
	const char *name = strVal(llast(call->funcname));
	FuncCandidateList only =
		FuncnameGetCandidates(call->funcname, -1, NIL, false, false, false, true);
	bool has_types = only && only->next == NULL && only->oid >= FirstNormalObjectId;

	for (int i = 0; has_types && i < only->nargs; i++)
		has_types = get_typtype(only->args[i]) != TYPTYPE_PSEUDO;
	if (has_types)
		mark(finder, call->args, USE_GIVEN_TYPE);
	else if (strstr(name, "json") != NULL)
		mark(finder, call->args, USE_JSON_ARGUMENT);
	else if (is_among(name, " unnest cardinality ") ||
			 (strncmp(name, "array_", strlen("array_")) == 0 && strcmp(name, "array_agg") != 0))
		mark(finder, call->args, USE_ARRAY);
}

/* Notes the values that a statement or a clause assigns to columns, if the node is one. */
static void
mark_assigned(Finder *finder, Node *node)
{
	if (IsA(node, InsertStmt) && ((InsertStmt *) node)->selectStmt)
	{
		SelectStmt *source = castNode(SelectStmt, ((InsertStmt *) node)->selectStmt);
		bool sorts = source->distinctClause || source->groupClause || source->sortClause;

		/* What is sorted becomes text before it meets its column. */
		mark(finder, source->valuesLists, USE_GIVEN_TYPE);
		mark(finder, source->targetList, sorts ? USE_MEETS : USE_GIVEN_TYPE);
	}
	else if (IsA(node, UpdateStmt))
		mark(finder, ((UpdateStmt *) node)->targetList, USE_GIVEN_TYPE);
	else if (IsA(node, OnConflictClause))
		mark(finder, ((OnConflictClause *) node)->targetList, USE_GIVEN_TYPE);
	else if (IsA(node, MergeWhenClause))
	{
		mark(finder, ((MergeWhenClause *) node)->targetList, USE_GIVEN_TYPE);
		mark(finder, ((MergeWhenClause *) node)->values, USE_GIVEN_TYPE);
	}
}

/* Walks a raw tree. */
static bool
find_places(Node *node, Finder *finder)
{
	List *alternatives;
	ListCell *cell;

	if (node == NULL)
		return false;
	alternatives = gck_literal_alternatives(node);
	foreach(cell, alternatives)
	{
		List *others = list_delete_nth_cell(list_copy(alternatives), foreach_current_index(cell));

		mark(finder, lfirst(cell), use_beside(finder, (Node *) others));
	}
	foreach(cell, IsA(node, CaseExpr) ? ((CaseExpr *) node)->args : NIL)
		mark(finder, lfirst_node(CaseWhen, cell)->expr,
			 use_beside(finder, (Node *) ((CaseExpr *) node)->arg));
	if (IsA(node, A_Expr))
		mark_operands(finder, (A_Expr *) node);
	else if (IsA(node, FuncCall))
		mark_arguments(finder, (FuncCall *) node);
	else if (IsA(node, SubLink))
		mark(finder, ((SubLink *) node)->testexpr, USE_GIVEN_TYPE);
	else if (IsA(node, TypeCast) && IsA(((TypeCast *) node)->arg, ColumnRef))
		mark(finder, ((TypeCast *) node)->arg, USE_GIVEN_TYPE);
	else
		mark_assigned(finder, node);
	return raw_expression_tree_walker(node, find_places, finder);
}

/* How a raw statement uses its names, for gck_literal_param(). */
List *
gck_literal_find(const GckCompiler *compiler, Node *raw)
{
	Finder finder = {compiler, NIL};

	if (IsA(raw, SelectStmt) || IsA(raw, InsertStmt) || IsA(raw, UpdateStmt) ||
		IsA(raw, DeleteStmt) || IsA(raw, MergeStmt))
		find_places(raw, &finder);
	return finder.places;
}

/* The type of a field's items if it is an array of one scalar type, or else InvalidOid. */
static Oid
item_type(const GckVariable *variable)
{
	Oid type = gck_shape_kinds(variable->shape) == GCK_KIND(GCK_JSON_ARRAY)
				   ? gck_shape_type(gck_shape_items(variable->shape))
				   : JSONBOID;

	return type == JSONBOID ? InvalidOid : type;
}

/* Can the field be a string, and something else too? */
static bool
is_mixed(const GckVariable *variable)
{
	GckKinds kinds = gck_shape_kinds(variable->shape);

	return (kinds & GCK_KIND(GCK_JSON_STRING)) && kinds != GCK_KIND(GCK_JSON_STRING);
}

/* The parameter for the field that is named at this location. */
Param *
gck_literal_param(GckCompiler *compiler, GckVariable *variable, int location)
{
	Oid items = item_type(variable);
	int uses = 0;
	bool open;
	ListCell *cell;
	Param *param;

	Assert(variable->shape != NULL);
	foreach(cell, compiler->literal_like)
		uses |= ((Place *) lfirst(cell))->location == location ? ((Place *) lfirst(cell))->uses : 0;

	/* The comparison would never hold, and a rule that forbids the value would let it through. */
	if ((uses & USE_QUOTED_TEXT) && is_mixed(variable))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot compare the text of \"%s\" with a JSON string", variable->name),
				errhint("As text it has no double quotes, so take them off the constant."));

	if (OidIsValid(items) && (uses & USE_ARRAY) && (items != TEXTOID || !(uses & USE_TYPED)))
	{
		variable = gck_names_retype(compiler, variable, get_array_type(items));
		open = false;
	}
	else if (is_mixed(variable) && ((uses & USE_JSON_OPERAND) ||
									((uses & USE_JSON_ARGUMENT) && variable->type == TEXTOID)))
	{
		variable = gck_names_retype(compiler, variable, JSONBOID);
		open = false;
	}
	else if (variable->type == JSONBOID)
		open = (uses & USE_TYPED) && (OidIsValid(items) || is_mixed(variable));
	else
		open = (uses & USE_MEETS) && variable->type == TEXTOID;

	param = gck_names_param(compiler, variable, location);
	if (open)
		param->paramtype = UNKNOWNOID;
	return param;
}

/*
 * The reading of a field that is nearest to the base type that is wanted.  A written cast to an
 * identifier is left to the server, since the author may have tested the string first.
 */
static GckVariable *
nearest_reading(GckCompiler *compiler, GckVariable *variable, Oid type, bool written)
{
	Oid have = variable->type;
	bool array = OidIsValid(item_type(variable)) && type_is_array(type);
	Oid want = array ? getBaseType(get_element_type(type)) : type;

	if (array)
		have = item_type(variable);
	if (have == TEXTOID && gck_datum_is_time(want))
		return gck_casts_retype_time(compiler, variable, array ? get_array_type(want) : want);
	if (have == TEXTOID && gck_datum_is_identifier(want) && (array || !written))
		have = want;
	else if (is_mixed(variable) && (want == JSONBOID || want == JSONOID))
		have = JSONBOID;
	else if (is_mixed(variable) && TypeCategory(want) == TYPCATEGORY_STRING)
		have = TEXTOID;
	else if (is_mixed(variable) && have == TEXTOID && TypeCategory(want) == TYPCATEGORY_NUMERIC)
		have = NUMERICOID;
	return gck_names_retype(compiler, variable, array ? get_array_type(have) : have);
}

/* The server's hook for a parameter of type "unknown".  Only a written cast has a location. */
Node *
gck_literal_coerce(ParseState *parser, Param *param, Oid type, int32 typmod, int location)
{
	GckCompiler *compiler = parser->p_ref_hook_state;
	GckVariable *variable = gck_names_variable(compiler, (Node *) param);
	bool written = location >= 0;
	Node *coerced;

	if (variable == NULL || param->paramtype != UNKNOWNOID)
		return NULL;
	variable = nearest_reading(compiler, variable, getBaseType(type), written);
	coerced = coerce_to_target_type(
		NULL, (Node *) gck_names_param(compiler, variable, param->location), variable->type, type,
		-1, written ? COERCION_EXPLICIT : COERCION_ASSIGNMENT,
		written ? COERCE_EXPLICIT_CAST : COERCE_IMPLICIT_CAST, location);
	if (coerced == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("\"%s\" is %s, but is used as type %s", variable->name,
					   variable->type == TEXTOID
						   ? "a string"
						   : psprintf("of type %s", format_type_be(variable->type)),
					   format_type_be(type)),
				errhint("Give the field another type or format in the schema, or cast it."),
				parser_errposition(parser, param->location));

	/* The server goes on to apply the modifier, and expects to find a cast under that. */
	if (typmod >= 0 && IsA(coerced, Param))
		return (Node *) makeRelabelType((Expr *) coerced, type, -1, InvalidOid,
										COERCE_IMPLICIT_CAST);
	return coerced;
}

/* Walks an analyzed tree. */
static bool
settle(Node *node, GckCompiler *compiler)
{
	GckVariable *variable = gck_names_variable(compiler, node);

	if (node == NULL)
		return false;
	if (variable && ((Param *) node)->paramtype == UNKNOWNOID)
		((Param *) node)->paramtype = variable->type;

	/* A number that may be a string becomes text as it was written, with any leading zeros. */
	if (IsA(node, CoerceViaIO) && TypeCategory(exprType(node)) == TYPCATEGORY_STRING)
	{
		Expr **value = &((CoerceViaIO *) node)->arg;

		variable = gck_names_variable(compiler, (Node *) *value);
		if (variable && variable->shape && is_mixed(variable))
			*value = (Expr *) gck_names_param(compiler,
											  gck_names_retype(compiler, variable, TEXTOID), -1);
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, settle, compiler, 0);
	return expression_tree_walker(node, settle, compiler);
}

/* Finishes the typing of an analyzed fragment.  A field that nothing coerced keeps its own type. */
void
gck_literal_settle(GckCompiler *compiler, Node *analyzed)
{
	settle(analyzed, compiler);
	gck_casts_guard(compiler, analyzed);
}
