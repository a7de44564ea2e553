/*
 * discard.c
 *		A stand-in for debug_discard_caches, on a server that was built without it.
 *
 * The real setting resets all caches whenever a lock is taken.  This does so wherever an extension
 * gets a chance, which is several times in each compilation and in each admission.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "optimizer/plancat.h"
#include "utils/inval.h"

PG_MODULE_MAGIC;

void _PG_init(void);

/* Resets the caches as the planner looks at a table. */
static void
while_planning(PlannerInfo *root, Oid relid, bool inherited, RelOptInfo *relation)
{
	InvalidateSystemCaches();
}

/* Resets the caches as a subtransaction starts, and before it is released. */
static void
at_subtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_START_SUB || event == SUBXACT_EVENT_PRE_COMMIT_SUB)
		InvalidateSystemCaches();
}

/* Installs the hooks. */
void
_PG_init(void)
{
	debug_discard_caches = 1;
	get_relation_info_hook = while_planning;
	RegisterSubXactCallback(at_subtransaction, NULL);
}
