/*
 * writes.c
 *		Working out what an effect's statement writes.
 *
 * A row that an UPDATE moves from one group to another concerns the readers of both.  So an UPDATE
 * has an access for its rows as they were, and one for them as they will be.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_trigger.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/inheritance.h"
#include "contract/equality.h"
#include "contract/footprint.h"

/* The values that an INSERT or an UPDATE gives columns. */
typedef struct Assigned
{
	List *known;   /* of GckKnown */
	List *unknown; /* the numbers of the columns whose values cannot be told beforehand */
} Assigned;

/* Where a statement's assignments get their values. */
typedef struct Source
{
	const Query *query;
	const List *values; /* one row of its VALUES list, if it has several */
} Source;

/* The table that a statement writes. */
static Oid
target_of(const Query *query)
{
	return rt_fetch(query->resultRelation, query->rtable)->relid;
}

/* Replaces a reference to an INSERT's VALUES list or SELECT by the expression that stands there. */
static Node *
resolve(Node *node, Source *source)
{
	const Var *column = node && IsA(node, Var) ? (Var *) node : NULL;
	const RangeTblEntry *entry;

	if (column == NULL)
		return node && IsA(node, SubLink) ? node : expression_tree_mutator(node, resolve, source);
	if (source->query->commandType != CMD_INSERT || column->varlevelsup > 0 ||
		column->varattno <= 0)
		return node;
	entry = rt_fetch(column->varno, source->query->rtable);
	if (entry->rtekind == RTE_VALUES && source->values)
		return list_nth(source->values, column->varattno - 1);
	if (entry->rtekind == RTE_SUBQUERY && entry->subquery->groupingSets == NIL)
		return (Node *) get_tle_by_resno(entry->subquery->targetList, column->varattno)->expr;
	return node;
}

/* Does the statement as its author wrote it give this column a value? */
static bool
is_given(const GckCompiler *compiler, const Query *query, AttrNumber attnum)
{
	const Query *original = compiler->draft->query;
	const TargetEntry *entry = get_tle_by_resno(original->targetList, attnum);

	return original->commandType != CMD_INSERT || target_of(original) != target_of(query) ||
		   (entry && !IsA(entry->expr, SetToDefault));
}

/* Sorts a list of assignments into those whose values are known, and the others. */
static Assigned
read_assignments(const GckCompiler *compiler, Source source, const List *assignments)
{
	Assigned assigned = {NIL, NIL};
	ListCell *cell;

	foreach(cell, assignments)
	{
		const TargetEntry *entry = lfirst(cell);
		Node *value = resolve((Node *) entry->expr, &source);
		GckKnown *known;
		int32 typmod;

		if (entry->resjunk)
			continue;
		if (!gck_equality_is_value(value))
		{
			assigned.unknown = lappend_int(assigned.unknown, entry->resno);
			continue;
		}
		known = palloc0(sizeof(GckKnown));
		known->attnum = entry->resno;
		known->value = (Expr *) value;
		known->is_default = !is_given(compiler, source.query, entry->resno);
		get_atttypetypmodcoll(target_of(source.query), entry->resno, &known->type, &typmod,
							  &known->collation);
		known->type = getBaseType(known->type);
		assigned.known = lappend(assigned.known, known);
	}
	return assigned;
}

/* The same for a change of rows, which may also change every generated column. */
static Assigned
read_changes(const GckCompiler *compiler, Source source, const List *assignments)
{
	Assigned assigned = read_assignments(compiler, source, assignments);

	if (assignments != NIL)
		assigned.unknown =
			list_concat(assigned.unknown, gck_access_generated_columns(target_of(source.query)));
	return assigned;
}

/* The numbers of all the columns that are assigned. */
static List *
columns_of(Assigned assigned)
{
	List *columns = list_copy(assigned.unknown);
	ListCell *cell;

	foreach(cell, assigned.known)
		columns = lappend_int(columns, ((GckKnown *) lfirst(cell))->attnum);
	return columns;
}

/* What is known of these columns, or with "among" false, of the others. */
static List *
filter(const List *known, const List *columns, bool among)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, known)
	{
		if (list_member_int(columns, ((GckKnown *) lfirst(cell))->attnum) == among)
			kept = lappend(kept, lfirst(cell));
	}
	return kept;
}

/* A BEFORE trigger may put any value in a row.  Returns the name of one, or NULL. */
static const char *
find_trigger(const GckCompiler *compiler, Oid relid, CmdType command)
{
	int events = command == CMD_INSERT	 ? TRIGGER_TYPE_INSERT
				 : command == CMD_UPDATE ? TRIGGER_TYPE_UPDATE
										 : 0;

	/* A row that moves to another partition is inserted there. */
	if (command == CMD_UPDATE && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		events |= TRIGGER_TYPE_INSERT;
	return gck_access_scan_triggers(compiler->contract, relid, events,
									&compiler->contract->footprint->id);
}

/* Adds the change of rows that no step has locked, of which "known" held before. */
static void
add_unlocked(GckCompiler *compiler, Oid relid, List *known, Assigned assigned, const char *trigger)
{
	GckRows rows = {GCK_ACCESS_WRITE_UNLOCKED,
					{.relid = relid, .known = known, .trigger = trigger}};
	List *changed = columns_of(assigned);
	ListCell *cell;

	gck_footprint_add(compiler, rows);
	if (trigger || filter(known, changed, true) == NIL)
		return;
	rows.access.known = filter(known, changed, false);
	foreach(cell, assigned.known)
	{
		if (gck_equality_of_column(known, ((GckKnown *) lfirst(cell))->attnum))
			rows.access.known = lappend(rows.access.known, lfirst(cell));
	}
	gck_footprint_add(compiler, rows);
}

/* The columns of a table that earlier effects may have changed since its rows were locked. */
static List *
changed_earlier(const GckCompiler *compiler, Oid relid)
{
	List *columns = NIL;
	ListCell *step;
	ListCell *cell;

	foreach(step, compiler->drafts)
	{
		foreach(cell, ((GckDraft *) lfirst(step))->changed)
			columns = lappend_int(columns, get_attnum(relid, lfirst(cell)));
	}
	return columns;
}

/* Adds the change of a locked row.  All of its columns are known, as it was when it was locked. */
static void
add_locked(GckCompiler *compiler, const GckStep *lock, Assigned assigned, const char *trigger)
{
	Oid relid = lock->lock.relid;
	GckRows rows = {GCK_ACCESS_WRITE,
					{.relid = relid, .rest = GCK_REST_LOCKED_ROW, .row = lock, .trigger = trigger},
					.unknown = list_concat(changed_earlier(compiler, relid), assigned.unknown)};

	rows.matched = filter(gck_steps_draft(compiler, lock)->known, rows.unknown, false);
	gck_footprint_add(compiler, rows);
	if (trigger || assigned.known == NIL)
		return;
	rows.access.known = filter(assigned.known, rows.unknown, false);
	rows.matched = filter(rows.matched, columns_of(assigned), false);
	gck_footprint_add(compiler, rows);
}

/* Remembers by name which columns a statement assigns, for the effects after it. */
static void
note_changed(GckCompiler *compiler, Oid relid, Assigned assigned)
{
	ListCell *cell;

	foreach(cell, columns_of(assigned))
		compiler->draft->changed = lappend(
			compiler->draft->changed, get_attname(relid, (AttrNumber) lfirst_int(cell), false));
}

/* Plans a query for the rows that an UPDATE or DELETE would change, if it reads nothing else. */
static void
add_probe(GckCompiler *compiler, const Query *query)
{
	GckStepUse *use = &compiler->contract->footprint->steps[compiler->draft->step->id];
	Query *probe = copyObject(unconstify(Query *, query));

	if (list_length(compiler->draft->rewritten) > 1 || list_length(query->jointree->fromlist) > 1 ||
		contain_volatile_functions(query->jointree->quals))
	{
		use->reads_unchecked = true;
		return;
	}
	probe->commandType = CMD_SELECT;
	probe->resultRelation = 0;
	probe->targetList = probe->returningList = probe->withCheckOptions = NIL;
	use->probe =
		gck_statement_create(compiler->contract->writing, probe, "the rows of an effect", true);
}

/* Raises for a change to a table whose rows are locked, but none of them for update. */
static void
refuse_if_only_shared(const GckCompiler *compiler, Oid relid)
{
	Oid root = gck_inheritance_root(relid);
	bool shared = false;
	ListCell *cell;

	foreach(cell, compiler->contract->locks)
	{
		const GckLock *lock = &((GckStep *) lfirst(cell))->lock;

		if (lock->root == root && lock->mode != LockTupleShare)
			return;
		shared |= lock->root == root;
	}
	if (shared)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot write table \"%s\", which is locked only for share", get_rel_name(root)),
			errhint("Lock its row with mode => 'update'."));
}

/* Adds an UPDATE or a DELETE. */
static void
add_change(GckCompiler *compiler, const Query *query, List *known)
{
	Oid relid = target_of(query);
	const GckStep *lock = gck_rows_locked_by(compiler, relid, known);
	Assigned assigned = read_changes(compiler, (Source){query}, query->targetList);
	const char *trigger = find_trigger(compiler, relid, query->commandType);

	refuse_if_only_shared(compiler, relid);
	if (lock && lock->lock.mode != LockTupleShare)
		add_locked(compiler, lock, assigned, trigger);
	else
	{
		gck_footprint_read(compiler, relid, known);
		add_unlocked(compiler, relid, known, assigned, trigger);
		add_probe(compiler, query);
	}
	note_changed(compiler, relid, assigned);
}

/* The lists of columns by which a new row may collide with another. */
static List *
collision_keys(const Query *query)
{
	const OnConflictExpr *conflict = query->onConflict;
	List *columns = NIL;
	ListCell *cell;

	if (conflict == NULL || conflict->arbiterElems == NIL)
		return gck_rows_unique_keys(target_of(query), conflict ? conflict->constraint : InvalidOid,
									false);
	foreach(cell, conflict->arbiterElems)
	{
		const InferenceElem *element = lfirst(cell);

		if (IsA(element->expr, Var) && !OidIsValid(element->infercollid) &&
			!OidIsValid(element->inferopclass))
			columns = lappend_int(columns, ((Var *) element->expr)->varattno);
	}
	return list_make1(columns);
}

/*
 * Does the key have a column that gets a new value each time, such as a serial?  Any other volatile
 * value may well be one that the table has, which matters if the statement provides for that.
 */
static bool
is_fresh(const GckCompiler *compiler, const Query *query, const List *key)
{
	const OnConflictExpr *conflict = query->onConflict;
	ListCell *cell;

	foreach(cell, key)
	{
		AttrNumber attnum = (AttrNumber) lfirst_int(cell);
		const TargetEntry *entry = get_tle_by_resno(query->targetList, attnum);
		const Node *value = entry ? strip_implicit_coercions((Node *) entry->expr) : NULL;
		Oid function = value && IsA(value, FuncExpr) ? ((FuncExpr *) value)->funcid : InvalidOid;

		if (value == NULL || !contain_volatile_functions((Node *) entry->expr))
			continue;
		if (conflict == NULL || IsA(value, NextValueExpr) || function == F_NEXTVAL ||
			function == F_GEN_RANDOM_UUID ||
			(conflict->action == ONCONFLICT_NOTHING && conflict->arbiterElems == NIL &&
			 !is_given(compiler, query, attnum)))
			return true;
	}
	return false;
}

/* What is known of these columns, where their types can be hashed. */
static List *
known_key(const List *known, const List *key)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, filter(known, key, true))
	{
		GckKnown *column = lfirst(cell);

		if (gck_equality_is_same(column->type, column->collation, column->type, column->collation))
			kept = lappend(kept, column);
	}
	return kept;
}

/*
 * Adds one new row.  ON CONFLICT reads the row that it may collide with.  Without it, a collision
 * only fails, but two admissions that wait for each other's keys would deadlock.
 */
static void
add_new_row(GckCompiler *compiler, Source source, const char *trigger)
{
	const Query *query = source.query;
	Oid relid = target_of(query);
	Assigned row = read_assignments(compiler, source, query->targetList);
	ListCell *cell;

	gck_footprint_add(
		compiler,
		(GckRows){GCK_ACCESS_WRITE,
				  {.relid = relid, .known = row.known, .inserts = true, .trigger = trigger},
				  .unknown = row.unknown});
	foreach(cell, collision_keys(query))
	{
		List *key = trigger ? NIL : known_key(row.known, lfirst(cell));
		Assigned update;

		if (is_fresh(compiler, query, lfirst(cell)))
			continue;
		if (query->onConflict == NULL)
		{
			if (key != NIL)
				gck_footprint_add(compiler, (GckRows){GCK_ACCESS_WRITE,
													  {.relid = relid, .known = key},
													  .only_orders = true});
			continue;
		}
		gck_footprint_read(compiler, relid, key);
		if (query->onConflict->action != ONCONFLICT_UPDATE)
			continue;
		update = read_changes(compiler, source, query->onConflict->onConflictSet);
		add_unlocked(compiler, relid, key, update, find_trigger(compiler, relid, CMD_UPDATE));
		note_changed(compiler, relid, update);
	}
}

/* Adds an INSERT, a row of its VALUES list at a time. */
static void
add_insert(GckCompiler *compiler, const Query *query)
{
	const char *trigger = find_trigger(compiler, target_of(query), CMD_INSERT);
	List *rows = list_make1(NIL);
	ListCell *cell;

	if (list_length(query->jointree->fromlist) == 1 &&
		IsA(linitial(query->jointree->fromlist), RangeTblRef))
	{
		const RangeTblEntry *from =
			rt_fetch(linitial_node(RangeTblRef, query->jointree->fromlist)->rtindex, query->rtable);

		if (from->rtekind == RTE_VALUES)
			rows = from->values_lists;
	}
	foreach(cell, rows)
		add_new_row(compiler, (Source){query, lfirst(cell)}, trigger);
}

/* Adds what a statement does to its target, whose rows meet "known". */
void
gck_writes_add(GckCompiler *compiler, const Query *query, List *known)
{
	Oid relid = target_of(query);

	Assert(compiler->draft->step->kind == GCK_STEP_EFFECT);
	if (query->commandType == CMD_INSERT)
		add_insert(compiler, query);
	else if (query->commandType != CMD_MERGE)
		add_change(compiler, query, known);
	else
	{
		/* A MERGE is taken to read and write any row. */
		find_trigger(compiler, relid, CMD_MERGE);
		gck_footprint_read(compiler, relid, NIL);
		add_unlocked(compiler, relid, NIL, (Assigned){NIL, NIL}, NULL);
		compiler->contract->footprint->steps[compiler->draft->step->id].reads_unchecked = true;
	}
}
