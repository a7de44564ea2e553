/*
 * lock.c
 *		Compiling gate_lock and gate_lock_all.
 *
 * The statement only finds rows.  Locking is a separate act, in admit/locks.c, so that all of
 * an admission's rows can be locked in one order, and a foreign row not at all.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "base/arguments.h"
#include "base/inheritance.h"
#include "contract/compiler.h"

static const char *const mode_names[] = {"update", "share"};

/* Opens a lock's table, and checks that the operation's owner may lock its rows. */
static Relation
open_relation(GckCompiler *compiler)
{
	const char *name = gck_steps_argument(compiler, "relation", true);
	Relation relation = relation_openrv(
		makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name))), AccessShareLock);
	Oid relid = RelationGetRelid(relation);
	Oid owner = compiler->contract->owner;

	if (relation->rd_rel->relkind != RELKIND_RELATION &&
		relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", RelationGetRelationName(relation)),
				errhint("Lock a table, and consult this with gate_read."));

	/* The privilege that SELECT ... FOR UPDATE asks for. */
	if (pg_class_aclcheck(relid, owner, ACL_UPDATE) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, owner, ACL_UPDATE, ACLMASK_ANY) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", RelationGetRelationName(relation)),
				errhint("The operation's owner needs the UPDATE privilege to lock its rows."));
	return relation;
}

/* Does every row have a value of its own in this index? */
static bool
identifies_rows(Relation relation, Relation index)
{
	Form_pg_index form = index->rd_index;

	if (!form->indisunique || !form->indisvalid || RelationGetIndexPredicate(index) != NIL)
		return false;
	for (int i = 0; i < form->indnkeyatts; i++)
	{
		AttrNumber attnum = form->indkey.values[i];

		if (attnum <= 0 || !TupleDescAttr(RelationGetDescr(relation), attnum - 1)->attnotnull)
			return false;
	}
	return true;
}

/* The primary key or, without one, the oldest unique index on columns that are never null. */
static Relation
open_key(Relation relation)
{
	List *indexes = RelationGetIndexList(relation);
	Relation key = NULL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (!identifies_rows(relation, index) || (key && !index->rd_index->indisprimary))
		{
			index_close(index, NoLock);
			continue;
		}
		if (key)
			index_close(key, NoLock);
		key = index;
	}
	if (key == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("table \"%s\" has no primary key", RelationGetRelationName(relation)),
				errdetail("Rows are locked in the order of their keys."), errhint("Add one."));
	return key;
}

/* A name as a JSON string. */
static const char *
quote_json(const char *name)
{
	StringInfoData quoted;
	char *copy;

	initStringInfo(&quoted);
	escape_json(&quoted, name);
	copy = pstrdup(quoted.data);
	pfree(quoted.data);
	return copy;
}

/* Fills in the columns that name a lock's rows, and how to spell them and put them in order. */
static void
describe_key(GckLock *lock, Relation relation)
{
	Relation index = open_key(relation);

	lock->quoted = quote_json(RelationGetRelationName(relation));
	lock->nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	lock->keys = palloc(sizeof(GckKeyColumn) * lock->nkeys);
	for (int i = 0; i < lock->nkeys; i++)
	{
		GckKeyColumn *key = &lock->keys[i];
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(relation), index->rd_index->indkey.values[i] - 1);
		Oid base = getBaseType(column->atttypid);
		Oid compare = lookup_type_cache(base, TYPECACHE_CMP_PROC)->cmp_proc;
		Oid output;
		bool varlena;

		if (!OidIsValid(compare))
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("key column \"%s\" has no ordering", NameStr(column->attname)),
					errhint("Give its type a default btree operator class."));
		key->attnum = column->attnum;
		key->quoted = quote_json(NameStr(column->attname));
		key->type = column->atttypid;
		key->base = base;
		key->collation = column->attcollation;
		key->typlen = column->attlen;
		key->typbyval = column->attbyval;
		fmgr_info(compare, &key->compare);
		getTypeOutputInfo(base, &output, &varlena);
		fmgr_info(output, &key->output);
	}
	index_close(index, NoLock);
}

/* What a lock's statement calls its table: the step's name, as SQL would fold it. */
static const char *
alias_of(const GckStep *step)
{
	Assert(step->kind == GCK_STEP_LOCK);
	return quote_identifier(downcase_identifier(step->name, (int) strlen(step->name), false, true));
}

/* Appends a column of a lock's table to its statement's output. */
static void
append_column(StringInfo sql, const GckStep *step, int position)
{
	Assert(position >= 0 && position < step->columns->natts);
	appendStringInfo(sql, ", %s.%s", alias_of(step),
					 quote_identifier(NameStr(TupleDescAttr(step->columns, position)->attname)));
}

/*
 * SELECT o.tableoid, o.ctid, o.<key>..., o.<output>... FROM <relation> o
 * WHERE (<match>) AND (<owner>)
 *
 * Each fragment is known to be one whole expression, so it cannot reach out of its parentheses.
 */
static Query *
analyze_lookup(GckCompiler *compiler, const GckStep *step, bool with_owner)
{
	const char *match = gck_steps_argument(compiler, "match", true);
	const char *owner = gck_steps_argument(compiler, "owner", true);
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT %s.tableoid, %s.ctid", alias_of(step), alias_of(step));
	for (int i = 0; i < step->lock.nkeys; i++)
		append_column(&sql, step, step->lock.keys[i].attnum - 1);
	foreach(cell, step->outputs)
		append_column(&sql, step, ((GckVariable *) lfirst(cell))->position);
	appendStringInfo(&sql, " FROM %s %s\nWHERE (%s\n)",
					 gck_steps_argument(compiler, "relation", true), alias_of(step), match);
	if (with_owner)
		appendStringInfo(&sql, " AND (%s\n)", owner);

	compiler->argument = "match or owner";
	return gck_fragment_statement(compiler, sql.data);
}

/*
 * Returns the top of the table's tree, and makes the plans go stale if that becomes another.  The
 * plans lock it too, since an admission looks up its name.
 */
static Oid
watch_ancestors(GckPlans *plans, Oid relid)
{
	List *parents;

	while ((parents = gck_inheritance_parents(relid)) != NIL)
	{
		relid = linitial_oid(parents);
		gck_plans_add_relation(plans, relid, AccessShareLock);
	}
	return relid;
}

/* Checks a lock's table and conditions, so that later steps can name its columns. */
void
gck_lock_analyze(GckCompiler *compiler, GckDraft *draft)
{
	GckStep *step = draft->step;
	Relation relation = open_relation(compiler);
	MemoryContext scratch = MemoryContextSwitchTo(compiler->contract->ref.memory);
	const char *mode;
	const char *rule;

	step->columns = CreateTupleDescCopy(RelationGetDescr(relation));
	step->lock.relid = RelationGetRelid(relation);
	describe_key(&step->lock, relation);
	MemoryContextSwitchTo(scratch);
	relation_close(relation, NoLock);
	step->lock.root = watch_ancestors(compiler->contract->judging, step->lock.relid);

	/* The weaker of the exclusive modes leaves foreign-key checks free to run. */
	mode = gck_steps_argument(compiler, "mode", true);
	step->lock.mode = gck_choose("mode", mode, mode_names, lengthof(mode_names)) == 0
						  ? LockTupleNoKeyExclusive
						  : LockTupleShare;
	rule = gck_steps_argument(compiler, "rule", false);
	step->rule = rule ? rule : step->name;
	gck_check_name("rule", step->rule, GCK_MAX_NAME);

	gck_fragment_parse_expression(compiler, gck_steps_argument(compiler, "match", true));
	gck_fragment_parse_expression(compiler, gck_steps_argument(compiler, "owner", true));
	draft->query = analyze_lookup(compiler, step, true);
	gck_fragment_keep_variables(compiler, &step->value);
	gck_footprint_inspect(compiler, draft);
}

/* Is it an operator such as = or <, which raises on no value? */
static bool
only_compares(Oid operator)
{
	Oid estimator = get_oprrest(operator);

	return estimator == F_EQSEL || estimator == F_NEQSEL || estimator == F_SCALARLTSEL ||
		   estimator == F_SCALARLESEL || estimator == F_SCALARGTSEL || estimator == F_SCALARGESEL;
}

/* Does a condition do more than compare columns and values? */
static bool
may_raise(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_OpExpr:
			if (!only_compares(((OpExpr *) node)->opno))
				return true;
			break;
		case T_ScalarArrayOpExpr:
			if (!only_compares(((ScalarArrayOpExpr *) node)->opno))
				return true;
			break;
		case T_ArrayExpr:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_Const:
		case T_List:
		case T_NullTest:
		case T_Param:
		case T_RelabelType:
		case T_Var:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, may_raise, context);
}

/*
 * The planner tests conditions in any order, so "match" could raise on a foreign row and show that
 * it exists.  This makes the lookup
 *
 * WHERE <plain comparisons> AND (<owner>) AND CASE WHEN (<owner>) THEN <the rest of match> END
 *
 * which cannot, but may have lost its index.  Returns false if there is no need for it.
 */
static bool
guard_by_owner(Query *query)
{
	List *match = list_copy(castNode(BoolExpr, query->jointree->quals)->args);
	Expr *owner = llast(match);
	List *plain = list_make1(owner);
	List *rest = NIL;
	CaseExpr *guard = makeNode(CaseExpr);
	CaseWhen *owned = makeNode(CaseWhen);
	ListCell *cell;

	match = list_delete_last(match);
	/* As in "o.id = p.id::int": it raises whether or not there is such a row. */
	if (list_length(match) == 1 && is_opclause(linitial(match)) &&
		only_compares(linitial_node(OpExpr, match)->opno) &&
		IsA(get_leftop(linitial(match)), Var) && !query->hasSubLinks &&
		!contain_var_clause(get_rightop(linitial(match))))
		return false;
	foreach(cell, match)
	{
		if (may_raise(lfirst(cell), NULL))
			rest = lappend(rest, lfirst(cell));
		else
			plain = lappend(plain, lfirst(cell));
	}
	if (rest == NIL)
		return false;

	owned->expr = copyObject(owner);
	owned->result = make_ands_explicit(rest);
	guard->casetype = BOOLOID;
	guard->args = list_make1(owned);
	guard->defresult = (Expr *) makeBoolConst(false, false);
	guard->location = owned->location = -1;
	query->jointree->quals = (Node *) make_andclause(lappend(plain, guard));
	return true;
}

/* Plans a lock, now that its outputs are known.  It sees just the names that it saw before. */
void
gck_lock_plan(GckCompiler *compiler, GckDraft *draft)
{
	GckPlans *plans = compiler->contract->judging;
	GckStep *step = draft->step;
	bool earlier = true;
	MemoryContext scratch;
	ListCell *cell;
	Query *query;

	Assert(draft->query != NULL && draft->step->statement == NULL);
	foreach(cell, compiler->drafts)
	{
		GckDraft *other = lfirst(cell);

		earlier = earlier && other != draft;
		other->visible = other->step->kind == GCK_STEP_EACH ||
						 (earlier && list_member_ptr(compiler->contract->locks, other->step));
	}
	compiler->draft = draft;
	query = analyze_lookup(compiler, step, true);
	scratch = MemoryContextSwitchTo(compiler->contract->ref.memory);
	step->query = copyObject(query);
	MemoryContextSwitchTo(scratch);
	step->statement = gck_statement_create(plans, query, compiler->text, true);
	if (guard_by_owner(query))
		step->lock.guarded = gck_statement_create(plans, query, compiler->text, true);
	query = analyze_lookup(compiler, step, false);
	step->lock.any_owner = gck_statement_create(plans, query, compiler->text, true);
}
