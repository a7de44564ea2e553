/*
 * rows.c
 *		Which rows a list of known values stands for: one row, a locked row, or its children.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "contract/equality.h"
#include "contract/rows.h"

/*
 * For each index that can make two rows collide, the numbers of the columns that both must have
 * equal. With "constraint", only for that one's index.  With "exact", only where having them equal
 * is also enough to collide, at once.
 */
List *
gck_rows_unique_keys(Oid relid, Oid constraint, bool exact)
{
	Relation table = table_open(relid, NoLock);
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Form_pg_index form = index->rd_index;
		bool plain = form->indisunique && !form->indisexclusion;
		List *columns = NIL;

		for (int i = 0; plain && i < form->indnkeyatts; i++)
		{
			AttrNumber attnum = form->indkey.values[i];

			if (attnum > 0 && index->rd_indcollation[i] ==
								  TupleDescAttr(RelationGetDescr(table), attnum - 1)->attcollation)
				columns = lappend_int(columns, attnum);
		}
		if (exact ? list_length(columns) == form->indnkeyatts && form->indisvalid &&
						form->indimmediate && RelationGetIndexPredicate(index) == NIL
				  : (plain || form->indisexclusion) &&
						(!OidIsValid(constraint) ||
						 get_constraint_index(constraint) == lfirst_oid(cell)))
			keys = lappend(keys, columns);
		index_close(index, NoLock);
	}
	table_close(table, NoLock);
	return keys;
}

/* An inheritance child can repeat a key of its parent's; a partition cannot. */
static bool
keys_span_table(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE || !has_subclass(relid);
}

/* Can at most one row of the table ever have these values? */
bool
gck_rows_are_one(Oid relid, const List *known)
{
	ListCell *key;
	ListCell *cell;

	foreach(key, keys_span_table(relid) ? gck_rows_unique_keys(relid, InvalidOid, true) : NIL)
	{
		bool whole = true;

		foreach(cell, (List *) lfirst(key))
		{
			const GckKnown *column = gck_equality_of_column(known, (AttrNumber) lfirst_int(cell));

			whole &= column != NULL && !column->is_array;
		}
		if (whole)
			return true;
	}
	return false;
}

/* Adds to a list each table that a statement's conditions narrow to one row.  A GckScanCallback. */
static void
note_single(void *arg, const Query *query, Index varno, List *known)
{
	RangeTblEntry *entry = rt_fetch(varno, query->rtable);

	if (gck_rows_are_one(entry->relid, known))
		*(List **) arg = lappend(*(List **) arg, entry);
}

static bool gives_one(const Query *query, const List *single);

/* Can a part of a FROM clause give only one row?  "single" lists the tables that do. */
static bool
joins_one(const Query *query, const Node *node, const List *single)
{
	const RangeTblEntry *entry;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, JoinExpr))
		return ((JoinExpr *) node)->jointype != JOIN_FULL &&
			   joins_one(query, ((JoinExpr *) node)->larg, single) &&
			   joins_one(query, ((JoinExpr *) node)->rarg, single);
	if (IsA(node, FromExpr))
	{
		foreach(cell, ((FromExpr *) node)->fromlist)
		{
			if (!joins_one(query, lfirst(cell), single))
				return false;
		}
		return true;
	}
	entry = rt_fetch(((RangeTblRef *) node)->rtindex, query->rtable);
	if (entry->rtekind == RTE_SUBQUERY)
		return gives_one(entry->subquery, single);
	if (entry->rtekind == RTE_FUNCTION)
		return !expression_returns_set((Node *) entry->functions);
	return list_length(entry->values_lists) == 1 || list_member_ptr(single, entry);
}

/* The same for a query, or for the rows that a statement writes. */
static bool
gives_one(const Query *query, const List *single)
{
	const Node *limit = eval_const_expressions(NULL, query->limitCount);

	/* A row is changed once, however many others it is joined to. */
	if (query->commandType == CMD_UPDATE || query->commandType == CMD_DELETE)
		return list_member_ptr(single, rt_fetch(query->resultRelation, query->rtable));
	if (limit && IsA(limit, Const) && !((Const *) limit)->constisnull &&
		DatumGetInt64(((Const *) limit)->constvalue) <= 1 &&
		query->limitOption != LIMIT_OPTION_WITH_TIES)
		return true;
	if (query->commandType == CMD_MERGE || query->hasTargetSRFs || query->setOperations ||
		query->groupingSets)
		return false;
	return (query->hasAggs && query->groupClause == NIL) ||
		   joins_one(query, (Node *) query->jointree, single);
}

/* Is it certain, whatever the tables hold, that a rewritten statement returns at most one row? */
bool
gck_rows_return_one(const List *queries)
{
	List *single = NIL;
	ListCell *cell;

	foreach(cell, queries)
	{
		Query *query = lfirst(cell);

		if (!query->canSetTag)
			continue;
		gck_equality_scan(query, note_single, &single);
		return gives_one(query, single);
	}
	return false;
}

/* An expression without the casts that either keep its value or raise. */
static Node *
strip_casts(Node *node)
{
	for (;;)
	{
		Oid function = IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid : InvalidOid;

		if (IsA(node, RelabelType))
			node = (Node *) ((RelabelType *) node)->arg;
		else if (IsA(node, CoerceToDomain))
			node = (Node *) ((CoerceToDomain *) node)->arg;
		else if (function == F_INT4_INT8 || function == F_INT8_INT4 || function == F_INT2_INT4 ||
				 function == F_INT4_INT2 || function == F_INT2_INT8 || function == F_INT8_INT2)
			node = linitial(((FuncExpr *) node)->args);
		else
			return node;
	}
}

/*
 * Is this value that of a column of a lock's row?  It is if it names the column, as "o.id" does, or
 * if it is what the lock always sets the column equal to, as "p.orderId" may be.
 */
static bool
is_column_of(const GckCompiler *compiler, const GckKnown *known, const GckStep *lock,
			 AttrNumber attnum)
{
	Node *value = strip_casts((Node *) known->value);
	const GckVariable *variable = gck_names_variable(compiler, value);
	const GckKnown *matched =
		gck_equality_of_column(gck_steps_draft(compiler, lock)->known, attnum);
	Form_pg_attribute column = TupleDescAttr(lock->columns, attnum - 1);

	Assert(attnum > 0 && attnum <= lock->columns->natts);
	if (known->attnum == InvalidAttrNumber || known->is_array ||
		!gck_equality_is_same(known->type, known->collation, column->atttypid,
							  column->attcollation))
		return false;
	if (variable && variable->source == GCK_FROM_STEP && variable->step == lock)
		return variable->position == attnum - 1;
	return matched && !matched->is_array && gck_steps_locks_one(lock) &&
		   lock->only_if.expression == NULL &&
		   gck_steps_is_within(compiler->draft->step->loop, lock->loop) &&
		   equal(value, strip_casts((Node *) matched->value));
}

/* The lock whose row is the only one that can have these values, the stronger first; or NULL. */
const GckStep *
gck_rows_locked_by(const GckCompiler *compiler, Oid relid, const List *known)
{
	const GckStep *found = NULL;
	ListCell *step;
	ListCell *cell;

	foreach(step, compiler->contract->locks)
	{
		const GckStep *lock = lfirst(step);
		List *its_own = NIL;

		foreach(cell, lock->lock.relid == relid ? known : NIL)
		{
			GckKnown *column = lfirst(cell);

			if (column->attnum > 0 && is_column_of(compiler, column, lock, column->attnum))
				its_own = lappend(its_own, column);
		}
		if (its_own != NIL && gck_rows_are_one(relid, its_own) &&
			(found == NULL || found->lock.mode == LockTupleShare))
			found = lock;
	}
	return found;
}

/* What stands for "these columns hold the lock's whole key"; or 0 if they do not. */
static uint64
parent_of(const GckCompiler *compiler, const GckStep *lock, const List *known)
{
	uint64 parent = hash_bytes_uint32_extended(lock->lock.relid, 0);

	for (int i = 0; i < lock->lock.nkeys; i++)
	{
		AttrNumber key = lock->lock.keys[i].attnum;
		AttrNumber holder = InvalidAttrNumber;
		ListCell *cell;

		foreach(cell, known)
		{
			const GckKnown *column = lfirst(cell);

			if (!holder && !column->is_default && is_column_of(compiler, column, lock, key))
				holder = column->column;
		}
		if (!holder)
			return 0;
		parent = hash_bytes_uint32_extended((uint32) key << 16 | (uint32) holder, parent);
	}
	parent = (parent | 2) & ~(uint64) GCK_PARENT_EXCLUSIVE;
	return lock->lock.mode == LockTupleShare ? parent : parent | GCK_PARENT_EXCLUSIVE;
}

/* Fills in the pattern's parents: the locked rows whose keys all of its rows hold. */
void
gck_rows_find_parents(const GckCompiler *compiler, const List *known, GckPattern *pattern)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, compiler->contract->locks)
	{
		const GckStep *lock = lfirst(cell);
		uint64 parent = OidIsValid(lock->lock.relid) && keys_span_table(lock->lock.relid)
							? parent_of(compiler, lock, known)
							: 0;

		if (parent != 0 && count < GCK_PATTERN_PARENTS)
			pattern->parents[count++] = parent;
	}
}
