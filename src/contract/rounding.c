/*
 * rounding.c
 *		Stopping an effect from rounding a proposal's number into its column.
 *
 * Rules judged 19.999, so 20.00 must not be what is written.  Wherever analysis put an implicit
 * cast that can round on a value that carries a proposal's number, we put a check under the cast.
 * Sums, differences and whole multiples carry the number; a product with a rate, a quotient and an
 * explicit round() make a new one, which the column may round.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/sqlstate.h"
#include "catalog/private.h"
#include "contract/compiler.h"
#include "json/convert.h"

static bool
any_carries(const GckCompiler *compiler, const List *exprs, const Query *query)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		if (gck_rounding_carries(compiler, lfirst(cell), query))
			return true;
	}
	return false;
}

static bool
variable_carries(const GckCompiler *compiler, const GckVariable *variable)
{
	if (variable->source == GCK_FROM_STEP)
		return bms_is_member(variable->position,
							 gck_steps_draft(compiler, variable->step)->carried);
	return variable->source == GCK_FROM_PROPOSAL || variable->source == GCK_FROM_ELEMENT ||
		   variable->source == GCK_FROM_GIVEN;
}

/* Where a column cannot be traced, it may carry any name that the statement uses. */
static bool
statement_carries(const GckCompiler *compiler)
{
	ListCell *cell;

	foreach(cell, compiler->used)
	{
		if (variable_carries(compiler, lfirst(cell)))
			return true;
	}
	return false;
}

static bool
output_carries(const GckCompiler *compiler, const Query *query, AttrNumber column)
{
	if (query->setOperations)
		return statement_carries(compiler);
	return gck_rounding_carries(compiler, (Node *) get_tle_by_resno(query->targetList, column),
								query);
}

static bool
var_carries(const GckCompiler *compiler, const Var *var, const Query *query)
{
	const RangeTblEntry *entry;

	if (var->varlevelsup > 0 || var->varattno <= 0)
		return statement_carries(compiler);
	entry = rt_fetch(var->varno, query->rtable);
	if (entry->rtekind == RTE_RELATION)
		return false;
	if (entry->rtekind == RTE_SUBQUERY)
		return output_carries(compiler, entry->subquery, var->varattno);
	return statement_carries(compiler);
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_whole(Node *expr)
{
	Oid type;

	expr = strip_implicit_coercions(expr);
	type = getBaseType(exprType(expr));
	if (IsA(expr, Const) && type == NUMERICOID && !((Const *) expr)->constisnull)
	{
		Datum value = ((Const *) expr)->constvalue;

		return DatumGetBool(
			DirectFunctionCall2(numeric_eq, value, DirectFunctionCall1(numeric_floor, value)));
	}
	return is_integer(type);
}

static bool
operator_carries(const GckCompiler *compiler, const OpExpr *op, const Query *query)
{
	const char *name = get_opname(op->opno);

	if (strcmp(name, "*") == 0 && list_length(op->args) == 2)
		return (is_whole(lsecond(op->args)) &&
				gck_rounding_carries(compiler, linitial(op->args), query)) ||
			   (is_whole(linitial(op->args)) &&
				gck_rounding_carries(compiler, lsecond(op->args), query));
	return strcmp(name, "/") != 0 && strcmp(name, "^") != 0 &&
		   any_carries(compiler, op->args, query);
}

/* A user's function that is given only an id or a name looks its number up. */
static bool
function_carries(const GckCompiler *compiler, const FuncExpr *function, const Query *query)
{
	ListCell *cell;

	foreach(cell, function->args)
	{
		Oid type = getBaseType(exprType(lfirst(cell)));
		bool identifies = is_integer(type) || type == UUIDOID || type_is_enum(type) ||
						  TypeCategory(type) == TYPCATEGORY_STRING ||
						  TypeCategory(type) == TYPCATEGORY_DATETIME;

		if ((function->funcid < FirstNormalObjectId || !identifies) &&
			gck_rounding_carries(compiler, lfirst(cell), query))
			return true;
	}
	return false;
}

/* "query" is the one that the expression's columns belong to. */
bool
gck_rounding_carries(const GckCompiler *compiler, Node *expr, const Query *query)
{
	const GckVariable *variable = gck_names_variable(compiler, expr);

	check_stack_depth();
	if (expr == NULL)
		return false;
	if (variable)
		return variable_carries(compiler, variable);
	switch (nodeTag(expr))
	{
		case T_Const:
		case T_SetToDefault:
			return false;
		case T_Var:
			return var_carries(compiler, (Var *) expr, query);
		case T_OpExpr:
			return operator_carries(compiler, (OpExpr *) expr, query);
		case T_NullIfExpr:
			return any_carries(compiler, ((NullIfExpr *) expr)->args, query);
		case T_FuncExpr:
			return function_carries(compiler, (FuncExpr *) expr, query);
		case T_Aggref:
			return strcmp(get_func_name(((Aggref *) expr)->aggfnoid), "avg") != 0 &&
				   any_carries(compiler, ((Aggref *) expr)->args, query);
		case T_SubLink:
			if (((SubLink *) expr)->subLinkType != EXPR_SUBLINK)
				return statement_carries(compiler);
			return output_carries(compiler, (Query *) ((SubLink *) expr)->subselect, 1);
		case T_TargetEntry:
			return gck_rounding_carries(compiler, (Node *) ((TargetEntry *) expr)->expr, query);
		case T_CoalesceExpr:
			return any_carries(compiler, ((CoalesceExpr *) expr)->args, query);
		case T_MinMaxExpr:
			return any_carries(compiler, ((MinMaxExpr *) expr)->args, query);
		case T_CaseExpr:
			return any_carries(compiler, ((CaseExpr *) expr)->args, query) ||
				   gck_rounding_carries(compiler, (Node *) ((CaseExpr *) expr)->defresult, query);
		case T_CaseWhen:
			return gck_rounding_carries(compiler, (Node *) ((CaseWhen *) expr)->result, query);
		case T_RelabelType:
			return gck_rounding_carries(compiler, (Node *) ((RelabelType *) expr)->arg, query);
		default:
			return statement_carries(compiler);
	}
}

static Expr *
call(Oid function, Oid type, List *arguments)
{
	return (Expr *) makeFuncExpr(function, type, arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

static Const *
make_int4(Oid type, int32 value)
{
	return makeConst(type, -1, InvalidOid, sizeof(int32), Int32GetDatum(value), false, true);
}

static Oid
private_function(const char *name, const Oid *types, int count)
{
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(types, count)),
						   ObjectIdGetDatum(get_namespace_oid(GCK_PRIVATE_SCHEMA, false)));
}

/* cast(x) becomes cast(gatecheck.unrounded(x, <type>, <typmod>)). */
static void
guard_cast(FuncExpr *cast)
{
	static const Oid types[] = {NUMERICOID, OIDOID, INT4OID};
	Expr *value = linitial(cast->args);
	Oid unrounded = private_function("unrounded", types, lengthof(types));

	if (cast->funcid == F_FLOAT4_INT8 || cast->funcid == F_FLOAT8_INT8)
	{
		cast->funcid = cast->funcid == F_FLOAT4_INT8 ? F_FLOAT4_NUMERIC : F_FLOAT8_NUMERIC;
		value = call(F_NUMERIC_INT8, NUMERICOID, list_make1(value));
	}
	linitial(cast->args) = call(unrounded, NUMERICOID,
								list_make3(value, make_int4(OIDOID, (int32) cast->funcresulttype),
										   make_int4(INT4OID, exprTypmod((Node *) cast))));
}

static bool
can_round(const FuncExpr *cast)
{
	switch (cast->funcid)
	{
		case F_NUMERIC_NUMERIC_INT4:
		case F_INT2_NUMERIC:
		case F_INT4_NUMERIC:
		case F_INT8_NUMERIC:
		case F_FLOAT4_NUMERIC:
		case F_FLOAT8_NUMERIC:
		case F_FLOAT4_INT8:
		case F_FLOAT8_INT8:
		case F_MONEY_NUMERIC:
			return cast->funcformat == COERCE_IMPLICIT_CAST;
		default:
			return false;
	}
}

static Node *
cast_json(Node *value, Oid type)
{
	return coerce_to_target_type(NULL, value, exprType(value), type, -1, COERCION_EXPLICIT,
								 COERCE_EXPLICIT_CAST, -1);
}

/*
 * Some functions read a JSON object's members straight into a row's columns, with no cast.  For
 * each column that can round, their json becomes gatecheck.unrounded_member(json, <name>, <type>,
 * <typmod>).
 */
static void
guard_members(Node **json, TupleDesc columns)
{
	static const Oid types[] = {JSONBOID, TEXTOID, OIDOID, INT4OID};

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		int32 typmod = column->atttypmod;
		Oid type =
			column->attisdropped ? InvalidOid : getBaseTypeAndTypmod(column->atttypid, &typmod);
		Const *name;
		Expr *checked;

		if (!(type == NUMERICOID && typmod >= 0) && type != FLOAT4OID && type != FLOAT8OID &&
			type != MONEYOID)
			continue;
		name = makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
						 CStringGetTextDatum(NameStr(column->attname)), false, false);
		checked = call(private_function("unrounded_member", types, lengthof(types)), JSONBOID,
					   list_make4(cast_json(*json, JSONBOID), name, make_int4(OIDOID, (int32) type),
								  make_int4(INT4OID, typmod)));
		*json = cast_json((Node *) checked, exprType(*json));
	}
}

/* The argument from which a call fills a row, or NULL if it is no such call. */
static Node **
row_source(Node *node)
{
	if (!IsA(node, FuncExpr))
		return NULL;
	switch (((FuncExpr *) node)->funcid)
	{
		case F_JSON_TO_RECORD:
		case F_JSON_TO_RECORDSET:
		case F_JSONB_TO_RECORD:
		case F_JSONB_TO_RECORDSET:
			return (Node **) &linitial(((FuncExpr *) node)->args);
		case F_JSON_POPULATE_RECORD:
		case F_JSON_POPULATE_RECORDSET:
		case F_JSONB_POPULATE_RECORD:
		case F_JSONB_POPULATE_RECORDSET:
			return (Node **) &lsecond(((FuncExpr *) node)->args);
		default:
			return NULL;
	}
}

static void
guard_row(const GckCompiler *compiler, Node *node, const Query *query)
{
	const RangeTblFunction *from = IsA(node, RangeTblFunction) ? (RangeTblFunction *) node : NULL;
	Node **json = row_source(from ? from->funcexpr : node);

	if (json == NULL || IsA(*json, NamedArgExpr) || !gck_rounding_carries(compiler, *json, query))
		return;
	if (from && from->funccolnames != NIL)
		guard_members(json, BuildDescFromLists(from->funccolnames, from->funccoltypes,
											   from->funccoltypmods, from->funccolcollations));
	else if (!from && exprType(node) != RECORDOID)
		guard_members(json, lookup_rowtype_tupdesc_copy(getBaseType(exprType(node)), -1));
}

typedef struct Walk
{
	const GckCompiler *compiler;
	Query *query;
} Walk;

static bool
guard_casts(Node *node, Walk *walk)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		Walk inner = {walk->compiler, (Query *) node};

		return query_tree_walker(inner.query, guard_casts, &inner, 0);
	}
	expression_tree_walker(node, guard_casts, walk);
	if (IsA(node, FuncExpr) && can_round((FuncExpr *) node) &&
		gck_rounding_carries(walk->compiler, linitial(((FuncExpr *) node)->args), walk->query))
		guard_cast((FuncExpr *) node);
	guard_row(walk->compiler, node, walk->query);
	return false;
}

void
gck_rounding_guard(const GckCompiler *compiler, Query *query)
{
	Walk walk = {compiler, query};

	guard_casts((Node *) query, &walk);
}

/* A float holds a number if the shortest text that reads back as that float is that number. */
static Datum
through_float(Datum value, Oid type)
{
	char text[DOUBLE_SHORTEST_DECIMAL_LEN];

	if (type == FLOAT4OID)
		float_to_shortest_decimal_buf(DatumGetFloat4(DirectFunctionCall1(numeric_float4, value)),
									  text);
	else
		double_to_shortest_decimal_buf(DatumGetFloat8(DirectFunctionCall1(numeric_float8, value)),
									   text);
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text), 0, Int32GetDatum(-1));
}

static void
refuse_rounding(Datum value, Oid type, int32 typmod)
{
	Datum stored;

	if (type == NUMERICOID)
		stored = DirectFunctionCall2(numeric, value, Int32GetDatum(typmod));
	else if (type == FLOAT4OID || type == FLOAT8OID)
		stored = through_float(value, type);
	else if (type == MONEYOID)
		stored = DirectFunctionCall1(cash_numeric, DirectFunctionCall1(numeric_cash, value));
	else
		stored = DirectFunctionCall2(numeric_round, value, Int32GetDatum(0));

	if (!DatumGetBool(DirectFunctionCall2(numeric_eq, value, stored)))
		ereport(ERROR, errcode(ERRCODE_GATE_WOULD_ROUND),
				errmsg("a number would be rounded to fit type %s",
					   format_type_with_typemod(type, typmod)));
}

PG_FUNCTION_INFO_V1(gatecheck_unrounded);

Datum
gatecheck_unrounded(PG_FUNCTION_ARGS)
{
	refuse_rounding(PG_GETARG_DATUM(0), PG_GETARG_OID(1), PG_GETARG_INT32(2));
	return PG_GETARG_DATUM(0);
}

PG_FUNCTION_INFO_V1(gatecheck_unrounded_member);

Datum
gatecheck_unrounded_member(PG_FUNCTION_ARGS)
{
	Jsonb *document = PG_GETARG_JSONB_P(0);
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(1));
	GckJson root = gck_json_root(document);
	bool several = root.kind == GCK_JSON_ARRAY;

	for (uint32 i = 0; i < (several ? gck_json_count(root) : 1); i++)
	{
		const char *number =
			gck_json_to_cstring(gck_json_get(several ? gck_json_child(root, i) : root, name));

		CHECK_FOR_INTERRUPTS();
		if (number)
			refuse_rounding(
				DirectFunctionCall3(numeric_in, CStringGetDatum(number), 0, Int32GetDatum(-1)),
				PG_GETARG_OID(2), PG_GETARG_INT32(3));
	}
	PG_RETURN_JSONB_P(document);
}
