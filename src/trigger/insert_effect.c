/*
 * insert_effect.c
 *		A new row in the place of a contract's own INSERT into its table.
 *
 * The INSERT is taken apart into two SELECTs: of the values that it would write, and of what it
 * would return.  They keep its casts and its checks against rounding, and run as its owner.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/inheritance.h"
#include "base/retry.h"
#include "trigger/guard.h"
#include "trigger/insert_effect.h"

struct GckInsertEffect
{
	GckRefcount ref;
	const GckContract *contract;
	const GckStep *insert; /* NULL if the contract has none */
	TupleDesc columns;	   /* of the attached table */
	GckPlans *plans;
	List *attnums; /* the column for each of the values */
	GckRowExpr *values;
	GckRowExpr *returning; /* its parameters are the contract's, then the row; may be NULL */
};

/* The table that a statement writes. */
static Oid
target_of(const Query *query)
{
	Assert(query->resultRelation > 0);
	return rt_fetch(query->resultRelation, query->rtable)->relid;
}

/* Can a row that is inserted into "target" end up in the table or one of its descendants? */
static bool
reaches(Oid target, Oid table)
{
	return gck_inheritance_is_within(target, table) ||
		   (get_rel_relispartition(table) && gck_inheritance_is_within(table, target));
}

/* Raises the error for an effect whose place no one row can take. */
pg_noreturn static void
refuse_insert(const GckContract *contract, const GckStep *effect, const char *reason)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("a row cannot take the place of step \"%s\" of version \"%s\" of operation \"%s\"",
			   effect->title, contract->version, contract->operation),
		errdetail_internal("%s", reason),
		errhint("Give the contract one plain INSERT into the table, or use gate_guard."));
}

/* Does this effect insert into the table through a view, a rewrite rule or MERGE? */
static bool
inserts_indirectly(const GckStep *effect, Oid table)
{
	Query *copy = copyObject(effect->query);
	ListCell *cell;
	ListCell *action;

	AcquireRewriteLocks(copy, true, false);
	foreach(cell, QueryRewrite(copy))
	{
		const Query *query = lfirst(cell);
		bool inserts = query->commandType == CMD_INSERT;

		foreach(action, query->mergeActionList)
			inserts |= lfirst_node(MergeAction, action)->commandType == CMD_INSERT;
		if (inserts && reaches(target_of(query), table))
			return true;
	}
	return false;
}

/* Is this effect an INSERT that names the table, or a table that shares its rows? */
static bool
inserts_directly(const GckStep *effect, Oid table)
{
	return effect->query->commandType == CMD_INSERT && reaches(target_of(effect->query), table);
}

/* The contract's INSERT into the table; NULL if it has none.  Raises if it has several. */
static const GckStep *
find_insert(const GckContract *contract, Oid table)
{
	const GckStep *insert = NULL;
	ListCell *cell;

	foreach(cell, contract->effects)
	{
		const GckStep *effect = lfirst(cell);

		if (!inserts_directly(effect, table))
			continue;
		if (insert)
			refuse_insert(contract, effect, "An earlier effect inserts into the table too.");
		insert = effect;
	}
	return insert;
}

/* From a column of the INSERT's target to the attached table's of that name. */
static AttrNumber
attached_column(const GckContract *contract, const GckStep *insert, AttrNumber attnum, Oid table)
{
	if (attnum > 0)
		attnum = get_attnum(table, get_attname(target_of(insert->query), attnum, false));
	if (attnum == 0)
		refuse_insert(contract, insert, "It uses a column that the table lacks.");
	return attnum;
}

/* The columns of the attached table that the contract's INSERT gives a value. */
Bitmapset *
gck_insert_effect_columns(const GckContract *contract, Relation table)
{
	const GckStep *insert = find_insert(contract, RelationGetRelid(table));
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach(cell, insert ? insert->query->targetList : NIL)
	{
		const TargetEntry *target = lfirst(cell);

		if (!IsA(target->expr, SetToDefault))
			columns = bms_add_member(
				columns, attached_column(contract, insert, target->resno, RelationGetRelid(table)));
	}
	return columns;
}

/* Does a fragment use what an effect returns? */
static bool
uses_an_effect(const GckFragment *fragment)
{
	ListCell *cell;

	foreach(cell, fragment->variables)
	{
		const GckVariable *variable = lfirst(cell);

		if (variable->source == GCK_FROM_STEP && variable->step->kind == GCK_STEP_EFFECT)
			return true;
	}
	return false;
}

/* Raises unless the INSERT writes one row, whose values are known before any effect runs. */
static void
check_insert(const GckContract *contract, const GckStep *insert)
{
	ListCell *cell;

	if (insert->loop)
		refuse_insert(contract, insert, "It runs once for each element of an array.");
	if (uses_an_effect(&insert->value) || uses_an_effect(&insert->only_if))
		refuse_insert(contract, insert, "It uses what an earlier effect returns.");
	foreach(cell, insert->query->rtable)
	{
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_VALUES)
			refuse_insert(contract, insert, "It inserts several rows.");
	}
}

/* The INSERT as a SELECT of nothing yet.  Its target stays in the range table, unused. */
static Query *
as_select(Query *insert)
{
	Query *select = copyObject(insert);

	Assert(insert->commandType == CMD_INSERT);
	select->commandType = CMD_SELECT;
	select->resultRelation = 0;
	select->onConflict = NULL;
	select->targetList = select->returningList = NIL;
	return select;
}

/* Adds a column, and the value that the INSERT would give it, to the SELECT of those values. */
static void
add_value(GckInsertEffect *insert_effect, Query *select, AttrNumber attnum, void *value)
{
	insert_effect->attnums = lappend_int(insert_effect->attnums, attnum);
	select->targetList =
		lappend(select->targetList,
				makeTargetEntry(copyObjectImpl(value),
								(AttrNumber) list_length(insert_effect->attnums), NULL, false));
}

/* A column's default, if it is the same for every role: a constant, null, or now().  Else NULL. */
static Node *
settled_default(Relation table, AttrNumber attnum)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), attnum - 1);
	Node *value = build_column_default(table, attnum);

	if (value == NULL && column->attnotnull)
		return NULL;
	if (value == NULL)
		return (Node *) makeNullConst(column->atttypid, column->atttypmod, column->attcollation);
	if (column->attidentity || contain_volatile_functions(value))
		return NULL;
	return column->atttypid == TIMESTAMPTZOID || !contain_mutable_functions(value) ? value : NULL;
}

/*
 * Compiles the SELECT of the values that the INSERT would write.  The "defaulted" columns count
 * too, or a row could be born cancelled or backdated, and so hide from the reads that judge the
 * next.
 */
static void
compile_values(GckInsertEffect *insert_effect, Relation table, const Bitmapset *defaulted)
{
	const GckStep *insert = insert_effect->insert;
	Query *select = as_select(insert->query);
	ListCell *cell;

	foreach(cell, insert->query->targetList)
	{
		const TargetEntry *target = lfirst(cell);
		AttrNumber attnum;

		if (IsA(target->expr, SetToDefault))
			continue;
		attnum = attached_column(insert_effect->contract, insert, target->resno,
								 RelationGetRelid(table));
		if (list_member_int(insert_effect->attnums, attnum))
			refuse_insert(insert_effect->contract, insert, "It writes a column in several parts.");
		add_value(insert_effect, select, attnum, target->expr);
	}
	for (int attnum = -1; (attnum = bms_next_member(defaulted, attnum)) >= 0;)
	{
		Node *value = settled_default(table, (AttrNumber) attnum);

		if (value)
			add_value(insert_effect, select, (AttrNumber) attnum, value);
	}
	insert_effect->values = gck_row_expr_create(insert_effect->plans, select);
}

typedef struct Returning
{
	const GckInsertEffect *insert_effect;
	Relation table;
} Returning;

/* Replaces a column in the INSERT's RETURNING list with that of the stored row. */
static Node *
returned_column(Var *var, replace_rte_variables_context *context)
{
	const Returning *returning = context->callback_arg;
	const GckInsertEffect *insert_effect = returning->insert_effect;
	Oid table = RelationGetRelid(returning->table);
	AttrNumber attnum = var->varattno;

#if PG_VERSION_NUM >= 180000
	if (var->varreturningtype == VAR_RETURNING_OLD)
		return (Node *) makeNullConst(var->vartype, var->vartypmod, var->varcollid);
#endif
	if (target_of(insert_effect->insert->query) != table)
		attnum = attached_column(insert_effect->contract, insert_effect->insert, attnum, table);
	return (Node *) gck_row_expr_column(returning->table, attnum,
										list_length(insert_effect->contract->variables));
}

/* Compiles the SELECT of what the INSERT would return. */
static void
compile_returning(GckInsertEffect *insert_effect, Relation table)
{
	Query *insert = insert_effect->insert->query;
	Query *select = as_select(insert);

	select->jointree = makeFromExpr(NIL, NULL);
	select->targetList = (List *) replace_rte_variables(
		(Node *) insert->returningList, insert->resultRelation, 0, returned_column,
		&(Returning){insert_effect, table}, &select->hasSubLinks);
	insert_effect->returning = gck_row_expr_create(insert_effect->plans, select);
}

/* Finds the contract's INSERT, checks it, and compiles its two halves. */
static void
compile(GckInsertEffect *insert_effect, Relation table, const Bitmapset *defaulted)
{
	const GckContract *contract = insert_effect->contract;
	Oid relid = RelationGetRelid(table);
	ListCell *cell;

	foreach(cell, contract->effects)
	{
		if (!inserts_directly(lfirst(cell), relid) && inserts_indirectly(lfirst(cell), relid))
			refuse_insert(contract, lfirst(cell),
						  "It inserts through a view, a rewrite rule or MERGE.");
	}
	insert_effect->insert = find_insert(contract, relid);
	if (insert_effect->insert == NULL)
		return;
	check_insert(contract, insert_effect->insert);
	compile_values(insert_effect, table, defaulted);
	if (insert_effect->insert->query->returningList != NIL)
		compile_returning(insert_effect, table);
}

/* Compiles a contract's INSERT as its owner, into a child of the current context. */
static GckInsertEffect *
build(const GckAttachment *attachment, const GckContract *contract)
{
	GckInsertEffect *insert_effect =
		gck_refcount_create(sizeof(GckInsertEffect), contract->operation);
	MemoryContext caller = MemoryContextSwitchTo(insert_effect->ref.memory);
	Relation table = table_open(attachment->source.relid, AccessShareLock);
	GckRunAs run_as;

	/* For as long as we tell it by its address, no other contract may get that address. */
	gck_refcount_borrow(&unconstify(GckContract *, contract)->ref);
	insert_effect->contract = contract;
	insert_effect->columns = attachment->columns;
	insert_effect->plans = gck_plans_create(contract->environment);

	gck_run_as_enter(&run_as, contract->environment);
	gck_run_as_impose_all(contract->environment);
	PushActiveSnapshot(GetTransactionSnapshot());
	compile(insert_effect, table, attachment->defaulted);
	PopActiveSnapshot();
	gck_run_as_leave(&run_as);

	table_close(table, NoLock);
	MemoryContextSwitchTo(caller);
	return insert_effect;
}

/* Hands a compiled INSERT to the attachment, which lets go of any other for that version. */
static void
remember(GckAttachment *attachment, GckInsertEffect *insert_effect)
{
	MemoryContext caller = MemoryContextSwitchTo(attachment->ref.memory);
	ListCell *cell;

	foreach(cell, attachment->insert_effects)
	{
		GckInsertEffect *former = lfirst(cell);

		if (strcmp(former->contract->version, insert_effect->contract->version) != 0)
			continue;
		attachment->insert_effects = foreach_delete_current(attachment->insert_effects, cell);
		gck_refcount_release(&former->ref);
	}
	attachment->insert_effects = lappend(attachment->insert_effects, insert_effect);

	/* Whoever holds it holds the attachment too, so it can end with that. */
	gck_refcount_keep(&insert_effect->ref);
	MemoryContextSetParent(insert_effect->ref.memory, attachment->ref.memory);
	MemoryContextSwitchTo(caller);
}

/*
 * Returns a contract's INSERT, compiled for this attachment and valid until the current context is
 * reset.  Raises if the contract inserts into the table in a way whose place no one row can take.
 */
const GckInsertEffect *
gck_insert_effect_get(GckAttachment *attachment, const GckContract *contract)
{
	for (int tries = 0;; gck_note_retry(&tries))
	{
		ListCell *cell;

		foreach(cell, attachment->insert_effects)
		{
			GckInsertEffect *insert_effect = lfirst(cell);

			if (insert_effect->contract == contract && gck_row_expr_lock(insert_effect->plans))
			{
				gck_refcount_borrow(&insert_effect->ref);
				return insert_effect;
			}
		}
		remember(attachment, build(attachment, contract));
	}
}

/* Has the contract an INSERT into the table, whose place the row takes? */
bool
gck_insert_effect_exists(const GckInsertEffect *insert_effect)
{
	return insert_effect->insert != NULL;
}

/* Converts a json value, which has no equality, to jsonb. */
static Datum
json_as_jsonb(Datum json)
{
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(TextDatumGetCString(json)));
}

/*
 * Does the row hold what the INSERT would write?  20.0 is 20, and JSON has no white space; but text
 * that a collation calls equal may not be.
 */
static bool
holds_value(const GckAdmission *admission, Form_pg_attribute column, Datum held,
			NullableDatum written)
{
	TypeCacheEntry *type;

	if (gck_guard_same_value((NullableDatum){held, false}, written, column->attbyval,
							 column->attlen))
		return true;
	if (written.isnull)
		return false;
	type = lookup_type_cache(getBaseType(column->atttypid), TYPECACHE_EQ_OPR_FINFO);
	if (type->type_id == JSONOID)
		return DatumGetBool(
			DirectFunctionCall2(jsonb_eq, json_as_jsonb(held), json_as_jsonb(written.value)));
	if (!OidIsValid(type->eq_opr) || OidIsValid(column->attcollation))
		return false;
	gck_step_prepare_output(admission, type->type_id);
	return DatumGetBool(FunctionCall2(&type->eq_opr_finfo, held, written.value));
}

/* Fills each NULL with the INSERT's value, and fails the effect gate for any other difference. */
static void
fill_or_compare(const GckInsertEffect *insert_effect, GckAdmission *admission, ParamListInfo row,
				const NullableDatum *values)
{
	ListCell *cell;

	foreach(cell, insert_effect->attnums)
	{
		Form_pg_attribute column = TupleDescAttr(insert_effect->columns, lfirst_int(cell) - 1);
		ParamExternData *held = &row->params[lfirst_int(cell) - 1];
		NullableDatum written = values[foreach_current_index(cell)];

		if (held->isnull)
		{
			held->value = written.value;
			held->isnull = written.isnull;
		}
		else if (!holds_value(admission, column, held->value, written))
			gck_row_fail_effect(admission,
								psprintf("Column \"%s\" does not hold what the effect would write.",
										 NameStr(column->attname)));
	}
}

/*
 * Fills the row's NULLs with what the INSERT would write, and fails the effect gate if it holds
 * anything else.  It runs as the contract's owner, and may raise as a step does.
 */
void
gck_insert_effect_fill(const GckInsertEffect *insert_effect, GckAdmission *admission,
					   ParamListInfo row)
{
	const NullableDatum *values = NULL;
	ParamListInfo params;

	if (insert_effect->insert == NULL)
		return;
	params = gck_row_select_effect(admission, insert_effect->insert);
	if (params)
		values = gck_row_expr_run(insert_effect->values, params);
	if (values)
		fill_or_compare(insert_effect, admission, row, values);
	else
		gck_row_fail_effect(admission, "The effect would not insert exactly one row.");
}

typedef struct StoredRow
{
	const GckInsertEffect *insert_effect;
	ParamListInfo row;
} StoredRow;

/* Evaluates the INSERT's RETURNING list, whose parameters are the contract's and then the row's. */
static NullableDatum *
return_stored_row(void *arg, ParamListInfo params)
{
	const StoredRow *stored = arg;
	ParamListInfo both;

	if (stored->insert_effect->returning == NULL)
		return NULL;
	both = makeParamList(params->numParams + stored->row->numParams);
	memcpy(both->params, params->params, sizeof(ParamExternData) * params->numParams);
	memcpy(both->params + params->numParams, stored->row->params,
		   sizeof(ParamExternData) * stored->row->numParams);
	return gck_row_expr_run(stored->insert_effect->returning, both);
}

/* Runs the contract's other effects, for a row that has been stored. */
void
gck_insert_effect_apply(const GckInsertEffect *insert_effect, GckAdmission *admission,
						ParamListInfo row)
{
	StoredRow stored = {insert_effect, row};

	gck_row_apply(admission, insert_effect->insert, return_stored_row, &stored);
}
