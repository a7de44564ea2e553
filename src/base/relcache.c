/*
 * relcache.c
 *		Hearing of changes to relations.
 *
 * A backend has room for ten such callbacks, of which the server and Citus take most.  So all of
 * ours share one.
 */
#include "postgres.h"

#include "base/relcache.h"

static RelcacheCallbackFunction callbacks[8];
static size_t count = 0;

/* Passes a change on to each of our callbacks. */
static void
relation_changed(Datum arg, Oid relid)
{
	for (size_t i = 0; i < count; i++)
		callbacks[i](arg, relid);
}

/* Use it in the place of CacheRegisterRelcacheCallback(). */
void
gck_relcache_watch(RelcacheCallbackFunction callback)
{
	Assert(count < lengthof(callbacks));
	if (count == 0)
		CacheRegisterRelcacheCallback(relation_changed, 0);
	callbacks[count++] = callback;
}
