/*
 * watch.c
 *		Seeing what a step's functions and triggers read and write, and taking those turns.
 *
 * Every statement of theirs starts the executor, dynamic SQL and foreign keys' actions too.  Its
 * rows cannot be told from here, so it takes the table's turn.  The contract's footprint keeps
 * what was seen, so later admissions wait for that turn in its order.  A trigger's reads are its
 * own business.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "admit/inspect.h"
#include "admit/turns.h"
#include "admit/watch.h"
#include "catalog/private.h"
#include "citus/citus.h"
#include "exec/replan.h"

/* The innermost admission whose phases are running. */
typedef struct Watch
{
	GckAdmission *admission;
	int trigger_depth;
	ResourceOwner owner; /* of its locks, which must outlast a function's own subtransactions */
	const struct Watch *outer;
} Watch;

/*
 * A statement that inserts into an attached table.  The user's triggers run when its rows'
 * admissions are over, so an admission with only a contract takes the turns for what they write,
 * unless the statement is part of another admission.
 */
typedef struct Insertion
{
	dlist_node link;
	MemoryContextCallback on_reset;
	Watch watch;
	const GckAdmission *within; /* that other admission, or NULL */
	bool several;				/* it has had more than one row admitted */
} Insertion;

static Watch watch = {NULL};
static dlist_head insertions = DLIST_STATIC_INIT(insertions);
static ExecutorStart_hook_type next_hook = NULL;

/* How many triggers are running. */
static int
trigger_depth(void)
{
	LOCAL_FCINFO(call, 0);

	return DatumGetInt32(pg_trigger_depth(call));
}

/* Runs phases, with the statements that their steps set off being watched. */
GckProgress
gck_watch(GckAdmission *admission, GckProgress (*phases)(GckAdmission *admission))
{
	Watch outer = watch;
	volatile GckProgress progress = GCK_START_OVER;

	watch = (Watch){admission, trigger_depth(), CurrentResourceOwner, &outer};
	PG_TRY();
	{
		progress = phases(admission);
	}
	PG_FINALLY();
	{
		watch = outer;
	}
	PG_END_TRY();
	return progress;
}

/* Stops watching an insertion, whose statement has ended. */
static void
end_insertion(void *arg)
{
	dlist_delete(&((Insertion *) arg)->link);
}

/* See the header. */
void
gck_watch_insertion(const GckAdmission *row, MemoryContext statement)
{
	const GckContract *contract = row->contract;
	GckAdmission *admission;
	Insertion *insertion;
	MemoryContext caller;
	dlist_iter iter;

	Assert(row->mode == GCK_MODE_JUDGE && !gck_failed(row));
	dlist_foreach(iter, &insertions)
	{
		insertion = dlist_container(Insertion, link, iter.cur);
		if (GetMemoryChunkContext(insertion) == statement &&
			insertion->watch.admission->contract == contract)
		{
			insertion->several = true;
			return;
		}
	}
	if (contract->steps == NIL)
		return;
	caller = MemoryContextSwitchTo(statement);
	gck_refcount_borrow(&unconstify(GckContract *, contract)->ref);
	admission = palloc0(sizeof(GckAdmission));
	admission->mode = GCK_MODE_JUDGE;
	admission->contract = contract;
	admission->turns = palloc0(sizeof(GckTurns));
	admission->locks.held = admission->locks.must_wait = true;
	admission->running.step =
		contract->effects ? linitial(contract->effects) : llast(contract->steps);

	/* This runs in a trigger of that statement's. */
	insertion = palloc(sizeof(Insertion));
	*insertion = (Insertion){.on_reset = {end_insertion, insertion},
							 .watch = {admission, trigger_depth() - 1, CurrentResourceOwner},
							 .within = watch.admission};
	MemoryContextRegisterResetCallback(statement, &insertion->on_reset);
	dlist_push_head(&insertions, &insertion->link);
	MemoryContextSwitchTo(caller);
}

/* Raises for a read that cannot be compared with what has been committed since the snapshot. */
void
gck_watch_refuse_isolation(const GckAdmission *admission)
{
	const GckStep *step = admission->running.step;

	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("operation \"%s\" can only be admitted at READ COMMITTED",
			   admission->contract->operation),
		step->kind == GCK_STEP_EFFECT
			? errdetail(
				  "Effect \"%s\" reads a table, and may miss rows that are newer than the transaction's snapshot.",
				  step->title)
			: errdetail(
				  "Step \"%s\" reads a table through a volatile function, which may miss rows that are newer than the transaction's snapshot.",
				  step->title),
		step->kind == GCK_STEP_EFFECT
			? errhint(
				  "Use READ COMMITTED, or read with gate_read and use its columns in the effect.")
			: errhint("Use READ COMMITTED, or declare the function STABLE."));
}

/* Has any transaction ended since this snapshot was taken? */
static bool
is_stale(Snapshot snapshot)
{
	Snapshot latest = IsInParallelMode() ? NULL : GetLatestSnapshot();

	return latest == NULL || latest->xmax != snapshot->xmax || latest->xcnt != snapshot->xcnt;
}

/* Learns one access of the running step's, and takes its turn if the others have been taken. */
static void
take_turn(const Watch *by, const QueryDesc *query, Oid root, GckAccessKind kind)
{
	GckAdmission *admission = by->admission;
	GckAccess *access = gck_access_learn(admission->contract, admission->running.step, root, kind);
	ResourceOwner owner = CurrentResourceOwner;
	bool took;

	Assert(access != NULL);
	if (!admission->locks.held)
		return;
	CurrentResourceOwner = by->owner;
	LockRelationOid(root, AccessShareLock);
	took = gck_turns_take_late(admission, access);
	CurrentResourceOwner = owner;

	/* The statement has its snapshot already, which may lack what the turn's last holder wrote. */
	if (took && kind == GCK_ACCESS_READ && is_stale(query->snapshot))
		admission->locks.missed = true;
	if (admission->locks.missed)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the admission must start over to take a turn on table \"%s\"",
					   get_rel_name(root)));
}

/* Can another connection's admission use this table? */
static bool
is_contended(Oid relid)
{
	return relid >= FirstNormalObjectId && get_rel_relkind(relid) != RELKIND_VIEW &&
		   get_rel_persistence(relid) != RELPERSISTENCE_TEMP &&
		   get_rel_namespace(relid) != get_namespace_oid(GCK_PRIVATE_SCHEMA, true);
}

/* Is it an INSERT that looks at no row of its table? */
static bool
only_inserts(const PlannedStmt *plan, AclMode privileges)
{
	return (privileges & (ACL_INSERT | ACL_UPDATE | ACL_DELETE)) == ACL_INSERT &&
		   plan->commandType == CMD_INSERT && !plan->hasModifyingCTE &&
		   IsA(plan->planTree, ModifyTable) &&
		   ((ModifyTable *) plan->planTree)->onConflictAction == ONCONFLICT_NONE;
}

/*
 * Have triggers changed rows of this table before, in this batch?  Two batches that each change
 * several could lock them in opposite orders, so they take turns as if they had locked them all.
 */
static bool
changes_again(GckTurns *turns, Oid root)
{
	MemoryContext caller;

	if (list_member_oid(turns->triggered, root))
		return true;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(turns));
	turns->triggered = lappend_oid(turns->triggered, root);
	MemoryContextSwitchTo(caller);
	return false;
}

/* Takes the turns for one table of a statement, which is told by the privileges that it needs. */
static void
see_table(const Watch *by, const QueryDesc *query, Oid relid, AclMode privileges)
{
	GckAdmission *admission = by->admission;
	const PlannedStmt *plan = query->plannedstmt;
	bool may_write = plan->commandType != CMD_SELECT || plan->hasModifyingCTE;
	bool changes = may_write && (privileges & (ACL_UPDATE | ACL_DELETE));
	bool writes = changes || (may_write && (privileges & ACL_INSERT));
	bool reads = !only_inserts(plan, privileges) && trigger_depth() == by->trigger_depth;
	ListCell *cell;

	if (gck_citus_is_active() && privileges != 0 && is_contended(relid))
		relid = gck_citus_watched_table(relid, writes);
	if (privileges == 0 || (!reads && !writes) || !is_contended(relid))
		return;
	if (reads && gck_takes_locks(admission) && IsolationUsesXactSnapshot() &&
		(admission->running.step->kind == GCK_STEP_EFFECT ||
		 (admission->running.snapshot && query->snapshot != admission->running.snapshot)))
		gck_watch_refuse_isolation(admission);

	foreach(cell, gck_access_trees(relid))
	{
		if (writes || admission->contract->effects == NIL)
			take_turn(by, query, lfirst_oid(cell),
					  changes ? GCK_ACCESS_WRITE_UNLOCKED : GCK_ACCESS_WRITE);
		if (reads)
			take_turn(by, query, lfirst_oid(cell), GCK_ACCESS_READ);
		else if (changes && changes_again(admission->turns, lfirst_oid(cell)))
			take_turn(by, query, lfirst_oid(cell), GCK_ACCESS_READ_LOCKED);
	}
}

/* Takes the turns for each table of a statement. */
static void
see_statement(const Watch *by, const QueryDesc *query)
{
	ListCell *cell;

	foreach(cell, gck_plan_permissions(query->plannedstmt))
	{
		const RTEPermissionInfo *entry = lfirst(cell);

		see_table(by, query, entry->relid, entry->requiredPerms);
	}
}

/* Is this an UPDATE of a lock's table that sets no column which the contract uses? */
static bool
passes_lock_by(const GckAccess *access, const RTEPermissionInfo *write)
{
	Bitmapset *used = NULL;
	ListCell *cell;

	if (access->row != access->step || write->relid != access->relid ||
		(write->requiredPerms & (ACL_INSERT | ACL_DELETE)) || access->step->query->hasSubLinks)
		return false;
	pull_varattnos(access->step->query->jointree->quals, 1, &used);
	foreach(cell, access->step->outputs)
		used = bms_add_member(used, ((GckVariable *) lfirst(cell))->position + 1 -
										FirstLowInvalidHeapAttributeNumber);
	return !bms_overlap(used, write->updatedCols);
}

/*
 * AFTER triggers run when all of a statement's rows have been judged.  If one writes what those
 * verdicts rest on, each row has been judged without the others, and none may stay.
 */
static void
refuse_late_writes(const GckContract *contract, const List *permissions)
{
	ListCell *entry;
	ListCell *cell;

	foreach(entry, permissions)
	{
		const RTEPermissionInfo *write = lfirst(entry);
		bool writes = (write->requiredPerms & (ACL_INSERT | ACL_DELETE)) ||
					  ((write->requiredPerms & ACL_UPDATE) && write->updatedCols != NULL);
		List *roots = writes ? gck_access_trees(write->relid) : NIL;

		foreach(cell, contract->footprint->accesses)
		{
			const GckAccess *read = lfirst(cell);

			if (read->step->kind == GCK_STEP_EFFECT || !gck_pattern_reads(&read->narrow.pattern) ||
				!list_member_oid(roots, read->narrow.pattern.table) || passes_lock_by(read, write))
				continue;
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot admit several rows for operation \"%s\" in one statement",
					   contract->operation),
				errdetail(
					"A trigger writes table \"%s\", which step \"%s\" reads, only after every row has been judged.",
					get_rel_name(write->relid), read->step->title),
				errhint("Make that write an effect of the contract, or insert one row at a time."));
		}
	}
}

/* Is the running admission, or one around it, the work of one of the insertion's triggers? */
static bool
is_admitted_by_trigger(const Insertion *insertion)
{
	for (const Watch *inner = &watch; inner->admission != NULL; inner = inner->outer)
	{
		if (inner->outer->admission == insertion->within)
			return inner->trigger_depth > insertion->watch.trigger_depth;
	}
	return false;
}

/* See the header. */
void
gck_watch_effect_writes(const List *permissions)
{
	dlist_iter iter;

	dlist_foreach(iter, &insertions)
	{
		const Insertion *insertion = dlist_container(Insertion, link, iter.cur);

		if (insertion->several && gck_effects_current() == watch.admission &&
			is_admitted_by_trigger(insertion))
			refuse_late_writes(insertion->watch.admission->contract, permissions);
	}
}

/* The executor's hook.  A step's own statement, known by its parameters, needs no watching. */
static void
start_executor(QueryDesc *query, int flags)
{
	const GckAdmission *admission = watch.admission;
	const GckStep *step = unlikely(admission) ? admission->running.step : NULL;
	bool runs = !(flags & EXEC_FLAG_EXPLAIN_ONLY);
	dlist_iter iter;

	if (runs && step && step->kind != GCK_STEP_LABEL && query->params != admission->bindings.params)
		see_statement(&watch, query);
	dlist_foreach(iter, &insertions)
	{
		const Insertion *insertion = dlist_container(Insertion, link, iter.cur);

		if (!runs || admission != insertion->within ||
			trigger_depth() <= insertion->watch.trigger_depth)
			continue;
		if (insertion->several)
			refuse_late_writes(insertion->watch.admission->contract,
							   gck_plan_permissions(query->plannedstmt));
		if (admission == NULL)
			see_statement(&insertion->watch, query);
	}
	if (unlikely(next_hook))
		next_hook(query, flags);
	else
		standard_ExecutorStart(query, flags);
}

/* Makes the error that is about to be raised start the running admission over, if there is one. */
static void
start_over(void)
{
	if (watch.admission != NULL)
		watch.admission->locks.missed = true;
}

/* See the header. */
void
gck_watch_init(void)
{
	next_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
	gck_replan_outdated_hook = start_over;
}
