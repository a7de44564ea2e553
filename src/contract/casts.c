/*
 * casts.c
 *		Keeping a proposal's values as they were meant, where they are cast.
 *
 * The server reads "tomorrow" and "04/05/1990" as dates and "NaN" as a number, drops an offset by
 * way of the session's time zone, and keeps JSON's quotes in text.  So a proposal's string must
 * spell a date or time in ISO 8601 and a number that is finite, and its date-time reaches a type
 * with no zone only through AT TIME ZONE.  A field is checked at the schema gate; text that is
 * computed from one is checked when it is cast.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "contract/exact.h"
#include "contract/literal.h"
#include "schema/datum.h"
#include "schema/node.h"

/* Which of a document's values to follow through a fragment. */
typedef enum Follow
{
	FOLLOW_ALL,		/* whatever is made from any */
	FOLLOW_MOMENTS, /* those of type timestamptz */
	FOLLOW_UNTYPED	/* fields that are jsonb but may be strings, while nothing computes with them */
} Follow;

/* A place in an analyzed fragment. */
typedef struct Scope
{
	GckCompiler *compiler;
	const Query *query;	   /* the one that columns belong to */
	const List *variables; /* all that the fragment uses */
	Follow follow;
} Scope;

static bool is_proposed(Node *node, Scope *scope);

/* A type, or its elements' if it is an array, with any domain taken off. */
static Oid
scalar_type(Oid type)
{
	type = getBaseType(type);
	return type_is_array(type) ? getBaseType(get_element_type(type)) : type;
}

/* Is it a date or a time that keeps no offset? */
static bool
is_local(Oid type)
{
	return type == DATEOID || type == TIMEOID || type == TIMESTAMPOID;
}

/* Raises for a value with an offset that meets a type with none. */
static void
refuse_offset(Oid type)
{
	ereport(
		ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
		errmsg("cannot use a value with an offset as type %s", format_type_be(type)),
		errdetail("Which day and hour it means depends on a time zone."),
		errhint(
			"Name the zone, as in p.starts AT TIME ZONE 'America/Chicago'.  For a wall-clock value, remove the field's \"format\": a plain string is then checked as ISO 8601."));
}

/* A field read as a date or time, or as an array of them.  Only its plain strings are retyped. */
GckVariable *
gck_casts_retype_time(GckCompiler *compiler, GckVariable *variable, Oid type)
{
	Oid scalar = scalar_type(type);
	const GckShape *shape = scalar == type ? variable->shape : gck_shape_items(variable->shape);
	ListCell *cell;

	Assert(gck_datum_is_time(scalar) && shape != NULL);
	foreach(cell, gck_shape_nodes(shape))
	{
		GckJson format = ((const GckNode *) lfirst(cell))->string.format_name;

		/* No value could pass both the format and the type. */
		if (is_local(scalar) && (gck_shape_type(shape) == TIMESTAMPTZOID ||
								 (scalar == TIMEOID && gck_values_is_string(format, "time"))))
			refuse_offset(scalar);
	}
	return gck_shape_type(shape) == TEXTOID ? gck_names_retype(compiler, variable, type) : variable;
}

/* Has the schema gate check a field as a date or time, though no parameter takes it as one. */
static void
demand(GckCompiler *compiler, GckVariable *variable, Oid type)
{
	if (variable && variable->shape && gck_datum_is_time(type))
		gck_names_param(compiler, gck_casts_retype_time(compiler, variable, type), -1);
}

/* The same for each field that a COALESCE, CASE or their like may yield. */
static void
demand_fields(GckCompiler *compiler, Node *node, Oid type)
{
	ListCell *cell;

	demand(compiler, gck_names_variable(compiler, node), type);
	foreach(cell, gck_literal_alternatives(node))
		demand_fields(compiler, lfirst(cell), type);
}

/* The same for the fields of an object that is about to fill a row. */
void
gck_casts_demand_columns(GckCompiler *compiler, const Node *json, TupleDesc columns)
{
	const GckVariable *object = gck_names_variable(compiler, json);

	for (int i = 0; object && object->shape && i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && gck_datum_is_time(getBaseType(column->atttypid)))
			demand(compiler, gck_names_field(compiler, object, NameStr(column->attname)),
				   getBaseType(column->atttypid));
	}
}

static bool any_is_proposed(const List *variables, const Scope *scope);

/* Does a column of a query's output come from a document? */
static bool
output_is_proposed(const Query *query, const List *output, int position, Scope scope)
{
	scope.query = query;
	if (query->setOperations)
		return any_is_proposed(scope.variables, &scope);
	return is_proposed(list_nth(output, position), &scope);
}

/* Does a variable come from a document, directly or through earlier steps? */
static bool
variable_is_proposed(const GckVariable *variable, Scope scope)
{
	const Query *query;

	if (variable->source != GCK_FROM_STEP && scope.follow == FOLLOW_UNTYPED)
		return variable->shape && variable->type == JSONBOID &&
			   (gck_shape_kinds(variable->shape) & GCK_KIND(GCK_JSON_STRING));
	if (variable->source != GCK_FROM_STEP)
		return (variable->shape || variable->source == GCK_FROM_GIVEN) &&
			   (scope.follow == FOLLOW_ALL || variable->type == JSONBOID ||
				scalar_type(variable->type) == TIMESTAMPTZOID);
	if (variable->step->kind == GCK_STEP_LOCK)
		return false;
	query = gck_steps_draft(scope.compiler, variable->step)->query;
	scope.variables = variable->step->value.variables;
	if (query == NULL)
		return any_is_proposed(scope.variables, &scope);
	return output_is_proposed(
		query, query->commandType == CMD_SELECT ? query->targetList : query->returningList,
		variable->position, scope);
}

/* What cannot be traced may be any name that its fragment uses. */
static bool
any_is_proposed(const List *variables, const Scope *scope)
{
	ListCell *cell;

	foreach(cell, variables)
	{
		if (variable_is_proposed(lfirst(cell), *scope))
			return true;
	}
	return false;
}

/* Can the values that are followed come out of this node? */
static bool
carries(const Node *node, Follow follow)
{
	if (follow == FOLLOW_ALL || IsA(node, List) || IsA(node, TargetEntry) || IsA(node, CaseWhen))
		return true;
	if (follow == FOLLOW_MOMENTS)
		return scalar_type(exprType(node)) == TIMESTAMPTZOID;
	return scalar_type(exprType(node)) == JSONBOID && !IsA(node, FuncExpr) && !IsA(node, OpExpr) &&
		   !IsA(node, SubscriptingRef);
}

/* Is an expression made from the proposal or the context, rather than from rows or the clock? */
static bool
is_proposed(Node *node, Scope *scope)
{
	const GckVariable *variable = gck_names_variable(scope->compiler, node);
	const RangeTblEntry *entry = NULL;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return output_is_proposed((Query *) node, ((Query *) node)->targetList, 0, *scope);
	if (!carries(node, scope->follow))
		return false;
	if (variable)
		return variable_is_proposed(variable, *scope);
	if (!IsA(node, Var) && !IsA(node, CaseTestExpr) && !IsA(node, Param))
		return expression_tree_walker(node, is_proposed, scope);

	if (scope->query && IsA(node, Var) && ((Var *) node)->varlevelsup == 0 &&
		((Var *) node)->varattno > 0)
		entry = rt_fetch(((Var *) node)->varno, scope->query->rtable);
	if (entry && entry->rtekind == RTE_SUBQUERY)
		return output_is_proposed(entry->subquery, entry->subquery->targetList,
								  ((Var *) node)->varattno - 1, *scope);
	return !(entry && entry->rtekind == RTE_RELATION) && any_is_proposed(scope->variables, scope);
}

/* Refuses a proposed date-time that is cast to, or operated on with, a value of a local type. */
static void
check_meeting(Node *moment, Node *other, Scope scope)
{
	Oid type = scalar_type(exprType(other));

	scope.follow = FOLLOW_MOMENTS;
	if (is_local(type) && is_proposed(moment, &scope))
		refuse_offset(type);
}

/* Raises for a way of reading proposed text that no check can be put under. */
static void
refuse_unchecked(Oid type)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot read a proposal's text as type %s in this way", format_type_be(type)),
			errdetail("The dates and numbers in it could not be checked."),
			errhint("Take each value as text, and cast it by itself."));
}

/* Has proposed text checked before the server reads it as a date, a time or a number. */
static void
guard_text(CoerceViaIO *cast, Scope *scope)
{
	Oid type = getBaseType(cast->resulttype);
	Oid part = gck_exact_part(type);

	if (!OidIsValid(part) || TypeCategory(exprType((Node *) cast->arg)) != TYPCATEGORY_STRING ||
		!is_proposed((Node *) cast->arg, scope))
		return;
	if (type_is_rowtype(part))
		refuse_unchecked(type);
	demand_fields(scope->compiler, (Node *) cast->arg, type);
	cast->arg = (Expr *) gck_exact_call(
		coerce_to_target_type(NULL, (Node *) cast->arg, exprType((Node *) cast->arg), TEXTOID, -1,
							  COERCION_EXPLICIT, COERCE_IMPLICIT_CAST, -1),
		type, -1);
}

/* Where an untyped field is about to become text, makes that <value> #>> '{}'. */
static void
unquote(Node **value, Scope scope)
{
	Const *path;

	scope.follow = FOLLOW_UNTYPED;
	if (exprType(*value) != JSONBOID || !is_proposed(*value, &scope))
		return;
	path = makeConst(TEXTARRAYOID, -1, DEFAULT_COLLATION_OID, -1,
					 PointerGetDatum(construct_empty_array(TEXTOID)), false, false);
	*value =
		(Node *) makeFuncExpr(F_JSONB_EXTRACT_PATH_TEXT, TEXTOID, list_make2(*value, path),
							  DEFAULT_COLLATION_OID, DEFAULT_COLLATION_OID, COERCE_EXPLICIT_CALL);
	((FuncExpr *) *value)->funcvariadic = true;
}

/* The arguments of a call that takes values of any type and makes text of them; otherwise NIL. */
static List *
printed_arguments(const Node *node)
{
	switch (IsA(node, FuncExpr) ? ((const FuncExpr *) node)->funcid
			: IsA(node, OpExpr) ? ((const OpExpr *) node)->opfuncid
								: InvalidOid)
	{
		case F_CONCAT:
		case F_CONCAT_WS:
		case F_FORMAT_TEXT_ANY:
		case F_QUOTE_LITERAL_ANYELEMENT:
		case F_QUOTE_NULLABLE_ANYELEMENT:
			return ((const FuncExpr *) node)->args;
		case F_ANYTEXTCAT:
		case F_TEXTANYCAT:
			return IsA(node, OpExpr) ? ((const OpExpr *) node)->args : NIL;
		default:
			return NIL;
	}
}

/* Guards a node that reads text as something else, or makes text of something else. */
static void
guard_text_casts(Node *node, Scope *scope)
{
	List *printed = printed_arguments(node);
	ListCell *cell;

	foreach(cell, printed)
		unquote((Node **) &lfirst(cell), *scope);
	if (IsA(node, CoerceViaIO) && TypeCategory(exprType(node)) == TYPCATEGORY_STRING)
		unquote((Node **) &((CoerceViaIO *) node)->arg, *scope);
	else if (IsA(node, CoerceViaIO))
		guard_text((CoerceViaIO *) node, scope);
#if PG_VERSION_NUM >= 170000
	else if (IsA(node, JsonExpr) && gck_datum_is_time(gck_exact_part(exprType(node))) &&
			 is_proposed(node, scope))
		refuse_unchecked(exprType(node));
#endif
}

/* Walks an expression or a query. */
static bool
guard_casts(Node *node, Scope *scope)
{
	List *operands = NIL;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, guard_casts,
								 (&(Scope){scope->compiler, (Query *) node, scope->variables}), 0);
	guard_text_casts(node, scope);
	if (IsA(node, FuncExpr) && (((FuncExpr *) node)->funcid == F_DATE_TIMESTAMPTZ ||
								((FuncExpr *) node)->funcid == F_TIME_TIMESTAMPTZ ||
								((FuncExpr *) node)->funcid == F_TIMESTAMP_TIMESTAMPTZ))
		check_meeting(linitial(((FuncExpr *) node)->args), node, *scope);
	else if (IsA(node, OpExpr) || IsA(node, DistinctExpr))
		operands = ((OpExpr *) node)->args;
	else if (IsA(node, ScalarArrayOpExpr))
		operands = ((ScalarArrayOpExpr *) node)->args;
	for (int i = 0; list_length(operands) == 2 && i < 2; i++)
		check_meeting(list_nth(operands, i), strip_implicit_coercions(list_nth(operands, 1 - i)),
					  *scope);
	return expression_tree_walker(node, guard_casts, scope);
}

/* Checks and guards an analyzed fragment in place. */
void
gck_casts_guard(GckCompiler *compiler, Node *analyzed)
{
	guard_casts(analyzed, &(Scope){compiler, NULL, list_copy(compiler->used)});
}
