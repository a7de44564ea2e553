/*
 * deferred.c
 *		Checking at once what some statements defer, and nothing else.
 *
 * The server keeps one private queue of deferred trigger events for a transaction.  SET CONSTRAINTS
 * IMMEDIATE would fire the caller's events along with ours, and would stay in force afterwards.  It
 * has no call that fires part of the queue, but three of its rules add up to one:
 *
 * - SET CONSTRAINTS marks every event as in progress before it fires the first, and later firings
 *	 pass over events that are marked.
 * - AfterTriggerBeginSubXact() notes the state to which the current subtransaction would roll back.
 * - AfterTriggerEndSubXact(false) goes back to that state: it drops the events queued since,
 *   unmarks the older ones, and undoes SET CONSTRAINTS.  It touches no row.
 *
 * So the caller's events are marked by a firing that is stopped before it runs anything.  Ours are
 * then queued and fired, and the queue alone is rolled back.  An error in between needs no care,
 * since the abort rolls the queue back in the same way.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "base/subtransaction.h"
#include "exec/deferred.h"
#include "exec/plan_set.h"

/* Counts changes to pg_constraint. */
static uint64 generation = 0;

/* Notes that a constraint has changed. */
static void
constraint_changed(Datum arg, int cache, uint32 hash)
{
	generation++;
}

/* Has the database any deferrable constraint or constraint trigger, outside our own schema? */
bool
gck_deferred_is_possible(void)
{
	static uint64 read_at = 0;
	static bool possible;
	uint64 before;
	Relation constraints;
	ScanKeyData keys[2];
	SysScanDesc scan;

	if (generation == 0)
	{
		CacheRegisterSyscacheCallback(CONSTROID, constraint_changed, 0);
		generation++;
	}
	if (read_at == generation)
		return possible;

	before = generation;
	ScanKeyInit(&keys[0], Anum_pg_constraint_condeferrable, BTEqualStrategyNumber, F_BOOLEQ,
				BoolGetDatum(true));
	ScanKeyInit(&keys[1], Anum_pg_constraint_connamespace, InvalidStrategy, F_OIDNE,
				ObjectIdGetDatum(get_namespace_oid("gatecheck", false)));
	constraints = table_open(ConstraintRelationId, AccessShareLock);
	scan = systable_beginscan(constraints, InvalidOid, false, NULL, lengthof(keys), keys);
	possible = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(constraints, AccessShareLock);
	read_at = before;
	return possible;
}

/* SET CONSTRAINTS ALL DEFERRED, or IMMEDIATE. */
static void
set_all_constraints(bool deferred)
{
	AfterTriggerSetState(&(ConstraintsSetStmt){T_ConstraintsSetStmt, NIL, deferred});
}

/*
 * Marks the events that are waiting, and raises if there are any.  To fire an event the server must
 * first fetch its row, which it refuses to do while CheckXidAlive is set.  A GckWork.
 */
static bool
mark_events(void *keep_marks)
{
	Assert(!TransactionIdIsValid(CheckXidAlive));
	CheckXidAlive = FrozenTransactionId;
	PG_TRY();
	{
		set_all_constraints(false);
	}
	PG_CATCH();
	{
		CheckXidAlive = InvalidTransactionId;
		if (*(bool *) keep_marks)
			AfterTriggerBeginSubXact();
		PG_RE_THROW();
	}
	PG_END_TRY();
	CheckXidAlive = InvalidTransactionId;
	return true;
}

/* Returns whether any event is waiting to be fired.  Fires none. */
static bool
find_waiting_events(bool keep_marks)
{
	ErrorData *error = gck_subtransaction(mark_events, &keep_marks);

	if (error && error->sqlerrcode != ERRCODE_INTERNAL_ERROR)
		ReThrowError(error);
	return error != NULL;
}

/*
 * Sets the caller's events aside, and defers all that can be deferred, whatever the caller has set.
 * The current subtransaction must have queued no event yet, and must not be released before
 * gck_deferred_check().
 */
void
gck_deferred_begin(void)
{
	Assert(IsSubTransaction());

	/* The first change in a subtransaction saves the caller's settings. */
	set_all_constraints(true);
	(void) find_waiting_events(true);
	set_all_constraints(true);
}

/*
 * Fires what the set's statements have deferred since gck_deferred_begin(), as the current role and
 * under the set's settings, and gives the caller its queue back.  Raises what a trigger raises.
 */
void
gck_deferred_check(const GckPlans *plans)
{
	Assert(IsSubTransaction());
	gck_run_as_impose(plans->environment, plans->deferred_needs);

	/* Code of the user's may defer more, with a SET CONSTRAINTS of its own. */
	do
	{
		CHECK_FOR_INTERRUPTS();
		set_all_constraints(false);
		CommandCounterIncrement();
	} while (plans->deferred_needs == GCK_IMPOSE_ALL && find_waiting_events(false));
	AfterTriggerEndSubXact(false);
}
