/*
 * scope.c
 *		The rows that a key may lock for update.
 *
 * The first attempt that finds its rows sets the scope; later ones must stay within it.  A scope
 * is stored as sorted digests of each row's table name and key, so it holds no OID and no value.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "admit/key.h"
#include "admit/lock_set.h"
#include "admit/target.h"
#include "admit/verdict.h"

/* The digests of the rows that were found for update, with or without those of a gate_lock_all. */
static bytea *
digest_rows(const GckAdmission *admission, bool with_bound)
{
	List *names = NIL;
	GckRunAs run_as;
	ListCell *cell;

	gck_run_as_enter(&run_as, admission->contract->environment);
	foreach(cell, admission->locks.items)
	{
		const GckLockItem *item = lfirst(cell);
		Oid table = item->step->lock.root;

		if (!gck_item_is_updated_row(item) || (item->step->lock.bound && !with_bound))
			continue;
		names = lappend(names, makeStringInfo());
		appendStringInfo(llast(names), "%s%c%s", get_namespace_name(get_rel_namespace(table)), '\0',
						 get_rel_name(table));
		gck_target_spell_key(admission, item, llast(names));
	}
	gck_run_as_leave(&run_as);
	return gck_digests_of(names);
}

/* The scope that the admission would give its key; NULL unless it has found all of its rows. */
bytea *
gck_scope_of(const GckAdmission *admission)
{
	return admission->locks.located ? digest_rows(admission, true) : NULL;
}

/* Has the admission found all of its rows, and is one of them in this scope? */
bool
gck_scope_overlaps(const GckAdmission *admission, const bytea *scope)
{
	return scope && admission->locks.located &&
		   gck_digests_count_within(digest_rows(admission, true), scope) > 0;
}

/* Fails the idempotency gate if the rows that were found are not all in the key's scope. */
void
gck_scope_check(GckAdmission *admission)
{
	const bytea *allowed = admission->record.scope;
	const bytea *wanted;

	if (likely(allowed == NULL))
		return;
	/* An approval of the same proposal is bound to a gate_lock_all's rows by their values. */
	wanted =
		digest_rows(admission, admission->request->held == NULL || admission->request->amended);
	if (gck_digests_count_within(wanted, allowed) < gck_digests_count(wanted))
		gck_verdict_refuse_key(admission, "scope_changed",
							   "The proposal names a row that the key's earlier attempt did not.");
}
