/*
 * analyze.c
 *		Finding out what code a statement or an expression can run.
 *
 * Two things follow from it: which settings must be imposed, and whether an expression's state may
 * be kept from one transaction to the next.  Only what is listed here is trusted.  The rest is
 * opaque: it may look up names, cache what a transaction's end frees, or call us again.
 *
 * Operator classes are trusted, since only a superuser can create one.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_am.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "exec/analyze.h"
#include "exec/shadow.h"

static bool analyze_walker(Node *node, void *context);

/* Notes that the code depends on at least these settings. */
static void
require_settings(GckAnalysis *analysis, GckImposed imposed)
{
	analysis->imposed = Max(analysis->imposed, imposed);
}

/* Notes that the code may do anything. */
static void
found_opaque(GckAnalysis *analysis)
{
	analysis->opaque = true;
	require_settings(analysis, GCK_IMPOSE_ALL);
}

/* Is it one of the built-in types of dates, times and intervals? */
static bool
is_time_type(Oid type)
{
	return type == DATEOID || type == TIMEOID || type == TIMETZOID || type == TIMESTAMPOID ||
		   type == TIMESTAMPTZOID || type == INTERVALOID;
}

/* Does a value of this type turn into text without any name being looked up? */
static bool
is_plain_type(Oid type)
{
	static const Oid types[] = {BOOLOID,	INT2OID, INT4OID,	 INT8OID,	FLOAT4OID,
								FLOAT8OID,	TEXTOID, VARCHAROID, BPCHAROID, NUMERICOID,
								UNKNOWNOID, UUIDOID, JSONOID,	 JSONBOID};

	for (size_t i = 0; i < lengthof(types); i++)
	{
		if (type == types[i])
			return true;
	}
	return is_time_type(type);
}

/* Functions that take any type, and run nothing but their arguments' output functions. */
static bool
formats_plain_values(const FuncExpr *call)
{
	ListCell *cell;

	if (call->funcid != F_FORMAT_TEXT_ANY && call->funcid != F_CONCAT &&
		call->funcid != F_CONCAT_WS && call->funcid != F_TO_JSONB &&
		call->funcid != F_JSONB_BUILD_OBJECT_ANY && call->funcid != F_JSONB_BUILD_ARRAY_ANY)
		return false;

	foreach(cell, call->args)
	{
		if (!is_plain_type(exprType(lfirst(cell))))
			return false;
	}
	return true;
}

/* Built-in functions that are not immutable, yet read no setting. */
static bool
ignores_settings(Oid function)
{
	return function == F_NEXTVAL || function == F_NOW || function == F_TRANSACTION_TIMESTAMP ||
		   function == F_STATEMENT_TIMESTAMP || function == F_CLOCK_TIMESTAMP ||
		   function == F_GEN_RANDOM_UUID || function == F_ENUM_IN || function == F_ENUM_OUT;
}

/* Does the function take or return a date, a time or an interval? */
static bool
works_on_times(const FormData_pg_proc *function)
{
	for (int i = 0; i < function->pronargs; i++)
	{
		if (is_time_type(function->proargtypes.values[i]))
			return true;
	}
	return is_time_type(function->prorettype);
}

/* Returns a function's entry in the system cache, for the caller to release. */
static HeapTuple
function_tuple(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	return tuple;
}

/*
 * Is it a C function of ours?  The immutable ones read no setting of the caller's, and our triggers
 * impose what they need.
 */
static bool
is_in_this_library(Oid function)
{
	HeapTuple tuple = function_tuple(function);
	bool isnull;
	Datum library = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_probin, &isnull);
	bool ours = ((Form_pg_proc) GETSTRUCT(tuple))->prolang == ClanguageId && !isnull &&
				strcmp(TextDatumGetCString(library), "$libdir/gatecheck") == 0;

	ReleaseSysCache(tuple);
	return ours;
}

/* Analyzes one call of a function.  A callback for check_functions_in_node(). */
static bool
analyze_function(Oid function, void *context)
{
	GckAnalysis *analysis = context;
	HeapTuple tuple = function_tuple(function);
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);

	/* Built-in ones too: EXECUTE is checked only when an expression's state is made. */
	gck_plans_depend_on_object(analysis->plans, PROCOID, function);
	analysis->draws_sequence |= function == F_NEXTVAL;

	if (function >= FirstGenbkiObjectId || form->prolang != INTERNALlanguageId)
	{
		bool pure = form->provolatile == PROVOLATILE_IMMUTABLE;

		if (!(pure || analysis->in_trigger_when) || !is_in_this_library(function))
			found_opaque(analysis);
	}
	else if (form->provolatile != PROVOLATILE_IMMUTABLE && !ignores_settings(function))
	{
		if (form->provolatile == PROVOLATILE_STABLE && works_on_times(form))
			require_settings(analysis, GCK_IMPOSE_LOCALE);
		else
			found_opaque(analysis);
	}
	ReleaseSysCache(tuple);
	return false;
}

/* An expression's state holds the constraints of the domain, and of those that it is based on. */
static void
analyze_domain(GckAnalysis *analysis, Oid domain)
{
	DomainConstraintRef *reference = palloc(sizeof(DomainConstraintRef));
	ListCell *cell;

	for (Oid type = domain; OidIsValid(type);)
	{
		HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for type %u", type);
		if (isAnyTempNamespace(((Form_pg_type) GETSTRUCT(tuple))->typnamespace))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot use temporary type %s in a contract", format_type_be(type)),
					errhint("Use a permanent type."));
		gck_plans_depend_on_object(analysis->plans, TYPEOID, type);
		type = ((Form_pg_type) GETSTRUCT(tuple))->typbasetype;
		ReleaseSysCache(tuple);
	}

	InitDomainConstraintRef(domain, reference, CurrentMemoryContext, false);
	foreach(cell, reference->constraints)
		gck_analyze_node(analysis, ((DomainConstraintState *) lfirst(cell))->check_expr);
}

/* Does the node run nothing but its children and the functions that it names? */
static bool
is_transparent(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_Aggref:
			/* An aggregate that sorts its input holds files. */
			return ((const Aggref *) node)->aggkind == AGGKIND_NORMAL &&
				   ((const Aggref *) node)->aggorder == NIL &&
				   ((const Aggref *) node)->aggdistinct == NIL;
		case T_SQLValueFunction:
			return ((const SQLValueFunction *) node)->op != SVFOP_CURRENT_SCHEMA;
		case T_Var:
#if PG_VERSION_NUM >= 180000
			return ((const Var *) node)->varreturningtype == VAR_RETURNING_DEFAULT;
#endif
		case T_ArrayCoerceExpr:
		case T_ArrayExpr:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CoerceToDomain:
		case T_CoerceToDomainValue:
		case T_CoerceViaIO:
		case T_CollateExpr:
		case T_CommonTableExpr:
		case T_Const:
		case T_DistinctExpr:
		case T_FieldSelect:
		case T_FromExpr:
		case T_FuncExpr:
		case T_InferenceElem:
		case T_JoinExpr:
		case T_List:
		case T_MergeAction:
		case T_MinMaxExpr:
		case T_NextValueExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OnConflictExpr:
		case T_OpExpr:
		case T_Param:
		case T_RangeTblRef:
		case T_RelabelType:
		case T_ScalarArrayOpExpr:
		case T_SetOperationStmt:
		case T_SubLink:
		case T_SubscriptingRef:
		case T_TargetEntry:
			return true;
		default:
			return false;
	}
}

/* Analyzes a node and all that is below it. */
static bool
analyze_walker(Node *node, void *context)
{
	GckAnalysis *analysis = context;

	if (node == NULL)
		return false;
	check_stack_depth();
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, analyze_walker, context, 0);

	if (!analysis->in_trigger_when)
		gck_shadow_check(node);
	if (!is_transparent(node))
		found_opaque(analysis);

	/* Reading a domain's constraints runs parts of them, and anyone may have written a trigger. */
	if (IsA(node, CoerceToDomain) && analysis->in_trigger_when)
		found_opaque(analysis);
	else if (IsA(node, CoerceToDomain))
		analyze_domain(analysis, ((CoerceToDomain *) node)->resulttype);
	else if (IsA(node, NextValueExpr))
		analysis->draws_sequence = true;
	else if (IsA(node, SQLValueFunction))
		require_settings(analysis, GCK_IMPOSE_LOCALE);
	else if (IsA(node, FuncExpr) && formats_plain_values((FuncExpr *) node))
	{
		gck_plans_depend_on_object(analysis->plans, PROCOID, ((FuncExpr *) node)->funcid);
		require_settings(analysis, GCK_IMPOSE_LOCALE);
	}
	else
		(void) check_functions_in_node(node, analyze_function, context);

	return expression_tree_walker(node, analyze_walker, context);
}

/* Takes an expression, a Query or a list of them. */
void
gck_analyze_node(GckAnalysis *analysis, void *node)
{
	(void) analyze_walker(node, analysis);
}

/* Can the command fire this trigger? */
static bool
fires_on(const Trigger *trigger, CmdType command)
{
	switch (command)
	{
		case CMD_INSERT:
			return TRIGGER_FOR_INSERT(trigger->tgtype);
		case CMD_UPDATE:
			return TRIGGER_FOR_UPDATE(trigger->tgtype);
		case CMD_DELETE:
			return TRIGGER_FOR_DELETE(trigger->tgtype);
		default:
			return true;
	}
}

/* Is it a trigger of the server's that writes nothing, and qualifies every name in its queries? */
static bool
only_checks_keys(Oid function)
{
	return function == F_RI_FKEY_CHECK_INS || function == F_RI_FKEY_CHECK_UPD ||
		   function == F_RI_FKEY_NOACTION_DEL || function == F_RI_FKEY_NOACTION_UPD ||
		   function == F_RI_FKEY_RESTRICT_DEL || function == F_RI_FKEY_RESTRICT_UPD ||
		   function == F_UNIQUE_KEY_RECHECK;
}

/* A trigger's function is looked up for each statement, so it makes nothing opaque. */
static void
analyze_trigger(GckAnalysis *analysis, const Trigger *trigger)
{
	analysis->defers |= trigger->tgdeferrable;
	if (only_checks_keys(trigger->tgfoid))
		require_settings(analysis, GCK_IMPOSE_LOCALE);
	else if (is_in_this_library(trigger->tgfoid))
		gck_plans_depend_on_object(analysis->plans, PROCOID, trigger->tgfoid);
	else
		require_settings(analysis, GCK_IMPOSE_ALL);

	if (trigger->tgqual != NULL)
	{
		analysis->in_trigger_when = true;
		gck_analyze_node(analysis, stringToNode(trigger->tgqual));
		analysis->in_trigger_when = false;
	}
}

/* Analyzes what adding a row to the table's indexes runs. */
static void
analyze_indexes(GckAnalysis *analysis, Relation table)
{
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		/* GiST, for one, calls a range type's difference function, which anyone may write. */
		if (index->rd_rel->relam != BTREE_AM_OID && index->rd_rel->relam != HASH_AM_OID)
			require_settings(analysis, GCK_IMPOSE_ALL);
		gck_analyze_node(analysis, RelationGetIndexExpressions(index));
		gck_analyze_node(analysis, RelationGetIndexPredicate(index));
		index_close(index, AccessShareLock);
	}
}

/* Analyzes the table's CHECK constraints and generated columns. */
static void
analyze_constraints(GckAnalysis *analysis, Relation table)
{
	TupleDesc columns = RelationGetDescr(table);

	for (int i = 0; columns->constr != NULL && i < columns->constr->num_check; i++)
		gck_analyze_node(analysis, stringToNode(columns->constr->check[i].ccbin));

	for (int i = 0; i < columns->natts; i++)
	{
		if (TupleDescAttr(columns, i)->attgenerated)
			gck_analyze_node(analysis, build_column_default(table, i + 1));
	}
}

/* Analyzes what a command on a table runs besides its plan.  CMD_UNKNOWN stands for any command. */
void
gck_analyze_target(GckAnalysis *analysis, Relation table, CmdType command)
{
	TriggerDesc *triggers;

	/* A partitioned table's rows may be routed to any of its partitions. */
	if (table->rd_rel->relkind != RELKIND_RELATION)
	{
		found_opaque(analysis);
		return;
	}

	if (command != CMD_DELETE)
	{
		gck_analyze_node(analysis, RelationGetPartitionQual(table));
		analyze_constraints(analysis, table);
		analyze_indexes(analysis, table);
	}

	/* A copy, because any catalog access may rebuild the original. */
	triggers = CopyTriggerDesc(table->trigdesc);
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		if (fires_on(&triggers->triggers[i], command))
			analyze_trigger(analysis, &triggers->triggers[i]);
	}
}
