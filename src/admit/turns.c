/*
 * turns.c
 *		Making admissions take turns wherever one may write what another reads.
 *
 * An admission holds each turn from before the step that needs it until its transaction ends.  That
 * is two-phase locking, so overlapping admissions end as if they had run one after the other.
 *
 * To avoid deadlocks, it waits only once: for all the turns that it can name once its rows are
 * found, in one order, before it locks any row.  A turn that it can name only later, because its
 * value comes from a read or a function turns out to use its table, is taken if it is free.  If it
 * is not, the admission starts over, and that turn is then among those that it waits for.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "admit/step.h"
#include "admit/turns.h"
#include "turn/registry.h"

/* A value can be new at each start, as a serial's is.  After so many misses, take whole tables. */
#define MAX_MISSES 3

/* Dynamic SQL can use any number of tables.  Beyond so many, their turns are taken as they come. */
#define MAX_LEARNT_AHEAD 32

/* The side of an access that this batch uses, with its pairs up to date. */
static GckSide *
side_of(const GckAdmission *admission, GckAccess *access)
{
	MemoryContext memory = admission->contract->ref.memory;

	gck_side_refresh(&access->narrow, memory);
	if (!admission->turns->wide || !access->narrow.on_values)
		return &access->narrow;
	gck_side_refresh(&access->wide, memory);
	return &access->wide;
}

/* The access of the row that comes through an attachment, if one does. */
static GckAccess *
new_row_of(const GckAdmission *admission)
{
	Relation table = admission->request->row_table;
	GckAccess *access;

	if (likely(table == NULL))
		return NULL;
	access = gck_access_of_new_row(admission->contract, RelationGetRelid(table));

	/* Whoever announces a pattern finds us by our lock on the top of the tree. */
	if (access->narrow.pattern.table != access->relid)
		LockRelationOid(access->narrow.pattern.table, AccessShareLock);
	return access;
}

/*
 * Makes sure that other admissions know of this one's patterns.  The first to use a pattern may
 * have to wait for them, so this comes before anything is locked.
 */
void
gck_turns_settle(GckAdmission *admission)
{
	GckFootprint *footprint = admission->contract->footprint;
	GckAccess *new_row = new_row_of(admission);
	bool settled = true;
	ListCell *cell;

	gck_access_refresh(admission->contract);
	if (unlikely(new_row != NULL))
		gck_side_settle(side_of(admission, new_row), true);
	if (likely(footprint->settled && !admission->turns->wide))
		return;
	foreach(cell, footprint->accesses)
	{
		GckAccess *access = lfirst(cell);

		if (access->covered)
			continue;
		gck_side_settle(&access->narrow, true);
		gck_side_settle(side_of(admission, access), true);
		settled &= access->narrow.settled;
	}
	footprint->settled = settled;
}

/* Adds the turns of one access, for the selected element.  Returns false if one has no name yet. */
static bool
add_claims(GckAdmission *admission, GckAccess *access, GckClaims *claims)
{
	GckSide *side = side_of(admission, access);
	GckClaimMode mode = gck_pattern_reads(&side->pattern) ? GCK_CLAIM_READ : GCK_CLAIM_WRITE;
	bool named = true;

	if (!gck_side_settle(side, admission->locks.must_wait))
		admission->locks.missed = true;
	for (int i = 0; i < side->npairs; i++)
	{
		const GckPair *pair = &side->pairs[i];
		GckClaim claim = {side->pattern.table, pair->on_value, pair->hash, mode};

		if (pair->on_value)
			named &= gck_values_of_columns(admission, access, &pair->columns, claim, claims);
		else
			gck_claims_add(claims, claim);
	}
	return named;
}

/* Selects a step ahead of its time.  Returns false if it is already clear that it will not run. */
static bool
select_ahead(GckAdmission *admission, const GckStep *step, int element)
{
	bool isnull;

	gck_step_select(admission, step, element);
	if (step->only_if.expression == NULL || !gck_step_is_ready(admission, &step->only_if))
		return true;
	return DatumGetBool(gck_values_evaluate(admission, &step->only_if, &isnull)) || isnull;
}

/*
 * Adds an access's turns for every element.  A rule may yet stop a read or an effect from running,
 * so an error in its values is no verdict: the batch starts over, and leaves them until they are
 * due.
 */
static void
list_access(GckAdmission *admission, GckAccess *access)
{
	const GckStep *step = access->step;
	GckLockSet *locks = &admission->locks;
	bool has_run = OidIsValid(step->lock.relid);

	if (!side_of(admission, access)->on_values)
	{
		add_claims(admission, access, &locks->claims);
		return;
	}
	if (admission->turns->lazy && !has_run)
	{
		locks->provisional = true;
		return;
	}
	admission->running.on_error = has_run ? GCK_ERROR_REJECTS : GCK_ERROR_IS_EARLY;
	for (int i = 0; i < gck_step_count(admission, step); i++)
	{
		if (select_ahead(admission, step, i) && !add_claims(admission, access, &locks->claims))
			locks->provisional = true;
	}
}

/* A mutex is a turn that an author names.  Whoever takes one shares the turn on all of them. */
static void
list_mutexes(GckAdmission *admission)
{
	GckClaims *claims = &admission->locks.claims;
	bool wide = admission->turns->wide;
	ListCell *cell;

	foreach(cell, admission->locks.items)
	{
		const GckLockItem *item = lfirst(cell);

		if (item->step->kind != GCK_STEP_MUTEX)
			continue;
		gck_claims_add(claims,
					   (GckClaim){InvalidOid, false, 0, wide ? GCK_CLAIM_BOTH : GCK_CLAIM_READ});
		if (!wide)
			gck_claims_add(claims, (GckClaim){InvalidOid, true, item->mutex, GCK_CLAIM_BOTH});
	}
}

/*
 * Two admissions that each insert several unique keys could wait for each other's in the index.  So
 * they take those as turns too, as far as the keys are known and are not too many.
 */
static void
list_unique_keys(GckAdmission *admission, int values)
{
	const List *keys = admission->contract->footprint->unique;
	GckClaims claims = {0};
	ListCell *cell;

	if (likely(keys == NIL || (!admission->turns->several && list_length(keys) == 1 &&
							   ((GckAccess *) linitial(keys))->step->loop == NULL)) ||
		admission->turns->wide || admission->turns->lazy)
		return;
	admission->running.on_error = GCK_ERROR_IS_EARLY;
	foreach(cell, keys)
	{
		const GckAccess *key = lfirst(cell);
		const GckPattern *pattern = &key->narrow.pattern;

		for (int i = 0; !(pattern->parents[0] & GCK_PARENT_EXCLUSIVE) &&
						i < gck_step_count(admission, key->step);
			 i++)
		{
			if (select_ahead(admission, key->step, i))
				gck_values_of_known(admission, key->known,
									(GckClaim){pattern->table, true, 0, GCK_CLAIM_BOTH}, &claims);
		}
	}
	if (gck_claims_fit(values + claims.count))
		gck_claims_add_all(&admission->locks.claims, &claims);
}

/* The work of list_claims(), for an admission that may need a turn. */
static int
list_possible_claims(GckAdmission *admission)
{
	const GckFootprint *footprint = admission->contract->footprint;
	GckAccess *new_row = new_row_of(admission);
	int learnt = 0;
	ListCell *cell;

	list_mutexes(admission);
	foreach(cell, footprint->takes_turns || !footprint->settled ? footprint->accesses : NIL)
	{
		GckAccess *access = lfirst(cell);

		if (!access->covered && (!access->learnt || ++learnt <= MAX_LEARNT_AHEAD))
			list_access(admission, access);
	}
	if (new_row && new_row->step)
		list_access(admission, new_row);
	else if (new_row)
		add_claims(admission, new_row, &admission->locks.claims);
	return gck_claims_order(&admission->locks.claims);
}

/* Lists the turns that can be named, and returns how many are on values.  Most need none. */
static inline int
list_claims(GckAdmission *admission)
{
	const GckFootprint *footprint = admission->contract->footprint;

	admission->locks.claims.count = 0;
	admission->locks.provisional = false;
	if (likely(footprint->settled && !footprint->takes_turns && !footprint->has_mutex &&
			   admission->request->row_table == NULL))
		return 0;
	return list_possible_claims(admission);
}

/* Lists the turns that an admission needs, as far as the rows that it has found can tell. */
void
gck_turns_list(GckAdmission *admission)
{
	GckTurns *turns = admission->turns;
	int values;

	Assert(gck_takes_locks(admission) && admission->source == GCK_ROWS_LIVE);
	/* The tables are locked by now, which the registry relies on. */
	if (likely(!turns->entered))
		turns->mark = gck_registry_enter();
	turns->entered = true;
	gck_access_refresh(admission->contract);

	values = list_claims(admission);

	/* An attached row keeps its locks when it starts over, so it must leave no turn for later. */
	if ((unlikely(values > 0) && !gck_claims_fit(values)) ||
		(unlikely(admission->locks.provisional) && admission->mode == GCK_MODE_JUDGE))
	{
		turns->wide = true;
		values = list_claims(admission);
	}
	list_unique_keys(admission, values);
	admission->running = (GckRunning){0};
}

/*
 * Has the next start wait for this turn.  A value that keeps changing ends with the table's turn.
 */
static void
remember(GckAdmission *admission, const GckClaim *claim)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(admission->turns));

	gck_claims_add(&admission->turns->missed, *claim);
	MemoryContextSwitchTo(caller);
}

/*
 * Takes turns out of their order, so only if they are free.  Returns whether it took any.  A batch
 * keeps even those of a rejected admission, whose verdict must still hold when the others commit.
 */
static bool
take_late(GckAdmission *admission, const GckClaims *claims)
{
	GckLockSet *locks = &admission->locks;
	ResourceOwner caller = CurrentResourceOwner;
	bool took = false;

	if (admission->turns->owner)
		CurrentResourceOwner = admission->turns->owner;
	for (int i = 0; i < claims->count; i++)
	{
		const GckClaim *claim = &claims->items[i];

		if (gck_claim_is_held(claim))
			continue;
		remember(admission, claim);
		if (locks->missed || !gck_claim_take(claim, locks->must_wait))
			locks->missed = true;
		took = true;
	}
	CurrentResourceOwner = caller;
	return took;
}

/* Takes the turns that a batch's admissions have listed. */
GckProgress
gck_turns_take(const List *admissions)
{
	GckAdmission *first = linitial(admissions);
	GckTurns *turns = first->turns;
	GckClaims claims = {0};
	int values;
	ListCell *cell;

	Assert(gck_takes_locks(first) && !first->locks.held);
	if (likely(list_length(admissions) == 1 && first->locks.claims.count == 0 &&
			   turns->missed.count == 0 && !first->locks.missed))
	{
		turns->waited = true;
		return GCK_PROCEED;
	}
	foreach(cell, admissions)
	{
		const GckLockSet *locks = &((GckAdmission *) lfirst(cell))->locks;

		if (locks->missed)
			return GCK_START_OVER;
		gck_claims_add_all(&claims, &locks->claims);
	}
	if (!turns->waited)
		gck_claims_add_all(&claims, &turns->missed);
	values = gck_claims_order(&claims);

	/* A batch may have turned wide only after its first admissions had listed their values. */
	if (values > 0 && !gck_claims_fit(values))
	{
		turns->wide = true;
		return GCK_START_OVER;
	}
	if (turns->waited)
		take_late(first, &claims);
	for (int i = 0; !turns->waited && i < claims.count; i++)
		gck_claim_take(&claims.items[i], true);
	turns->waited = true;
	return first->locks.missed ? GCK_START_OVER : GCK_PROCEED;
}

/* After the rows were found again, or the clock read again: these must name the same turns. */
GckProgress
gck_turns_confirm(GckAdmission *admission)
{
	const GckFootprint *footprint = admission->contract->footprint;
	GckLockSet *locks = &admission->locks;

	Assert(locks->held && admission->turns->waited);
	if ((!footprint->takes_turns && admission->request->row_table == NULL) ||
		(!locks->unsure && !footprint->timed))
		return GCK_PROCEED;
	list_claims(admission);
	admission->running = (GckRunning){0};
	for (int i = 0; i < locks->claims.count; i++)
	{
		if (!gck_claim_is_held(&locks->claims.items[i]))
		{
			remember(admission, &locks->claims.items[i]);
			locks->missed = true;
		}
	}
	return locks->missed ? GCK_START_OVER : GCK_PROCEED;
}

/*
 * Takes the turns of an access that the selected step is about to make, if it lacks any.  Returns
 * whether it did.  It sets "missed" if that takes a new start.
 */
bool
gck_turns_take_late(GckAdmission *admission, GckAccess *access)
{
	GckTurns *turns = admission->turns;
	GckClaims claims = {0};

	Assert(admission->locks.held && !access->covered);
	/* A value that is still lacking makes the step itself fail. */
	add_claims(admission, access, &claims);
	if (!turns->wide && !gck_claims_fit(turns->missed.count + gck_claims_order(&claims)))
	{
		turns->wide = true;
		claims.count = 0;
		add_claims(admission, access, &claims);
	}
	return take_late(admission, &claims);
}

/* Takes what the selected read or effect needs, and could not be named beforehand. */
GckProgress
gck_turns_before_step(GckAdmission *admission)
{
	const GckContract *contract = admission->contract;
	GckLockSet *locks = &admission->locks;
	bool took = false;
	ListCell *cell;

	if (likely(!locks->provisional))
		return locks->missed ? GCK_START_OVER : GCK_PROCEED;
	foreach(cell, contract->footprint->steps[admission->running.step->id].accesses)
	{
		GckAccess *access = lfirst(cell);

		if (!access->covered && !access->learnt)
			took |= gck_turns_take_late(admission, access);
	}
	if (admission->running.step == admission->effects.done)
		gck_turns_take_late(admission, new_row_of(admission));

	/* Whoever had the turn before may have written to a partition that our plans lack. */
	if (took && !locks->must_wait)
	{
		AcceptInvalidationMessages();
		locks->missed |= gck_contract_is_stale(contract);
	}
	return locks->missed ? GCK_START_OVER : GCK_PROCEED;
}

/*
 * Readies a batch's turns for its next start.  All that it took has been given up, or is of no use.
 */
void
gck_turns_start_over(GckTurns *turns)
{
	if (turns->entered)
		gck_registry_withdraw(turns->mark);
	turns->entered = turns->waited = false;
	turns->owner = NULL;
	turns->triggered = NIL;
	if (turns->missed.count > turns->missed_before && ++turns->misses > MAX_MISSES)
		turns->wide = true;
	if (turns->wide)
		gck_claims_drop_values(&turns->missed);
	turns->missed_before = turns->missed.count;
}
