/*
 * subtransaction.c
 *		Work that can be undone.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "base/subtransaction.h"

/*
 * Runs work in a subtransaction, in the caller's memory context.  If it raises, it is undone and
 * the error is returned; the caller must rethrow any that it does not understand.
 */
ErrorData *
gck_subtransaction(GckWork work, void *arg)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	volatile bool keep = false;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		keep = work(arg);
		if (likely(keep))
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		keep = false;
	}
	PG_END_TRY();
	if (unlikely(!keep))
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	return error;
}

/* The same, for work that the caller can do without.  A cancellation is raised, not returned. */
ErrorData *
gck_subtransaction_try(GckWork work, void *arg)
{
	ErrorData *error = gck_subtransaction(work, arg);

	if (error && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}
