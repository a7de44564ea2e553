/*
 * refcount.c
 *		Cached objects that may be replaced while a caller still uses them.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/refcount.h"

/* A zeroed object that starts with a GckRefcount.  It ends with the current context unless kept. */
void *
gck_refcount_create(size_t size, const char *identifier)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck cache", GCK_CACHE_BLOCK_SIZES);
	GckRefcount *ref = MemoryContextAllocZero(memory, size);

	MemoryContextCopyAndSetIdentifier(memory, identifier);
	ref->memory = memory;
	return ref;
}

/* Hands the object to a cache, which later calls gck_refcount_release(). */
void
gck_refcount_keep(GckRefcount *ref)
{
	Assert(ref->holders == 0);
	MemoryContextSetParent(ref->memory, CacheMemoryContext);
	ref->holders = 1;
}

/* Lets go of an object, and frees it if nobody else holds it. */
void
gck_refcount_release(GckRefcount *ref)
{
	Assert(ref->holders > 0);
	if (--ref->holders == 0)
		MemoryContextDelete(ref->memory);
}

/* Ends a borrowing, as the borrower's memory context is reset. */
static void
give_back(void *ref)
{
	gck_refcount_release(ref);
}

/* Keeps a cached object alive for as long as the current memory context's contents. */
void
gck_refcount_borrow(GckRefcount *ref)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = give_back;
	callback->arg = ref;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	ref->holders++;
}
