/*
 * refcount.c
 *		Cached objects that may be replaced while a caller still uses them.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/refcount.h"

void *
gck_refcount_create(size_t size, const char *identifier)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck cache", ALLOCSET_START_SMALL_SIZES);
	GckRefcount *ref = MemoryContextAllocZero(memory, size);

	MemoryContextCopyAndSetIdentifier(memory, identifier);
	ref->memory = memory;
	return ref;
}

void
gck_refcount_keep(GckRefcount *ref)
{
	MemoryContextSetParent(ref->memory, CacheMemoryContext);
	ref->holders = 1;
}

void
gck_refcount_release(GckRefcount *ref)
{
	if (--ref->holders == 0)
		MemoryContextDelete(ref->memory);
}

static void
unpin(void *ref)
{
	gck_refcount_release(ref);
}

void
gck_refcount_borrow(GckRefcount *ref)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = unpin;
	callback->arg = ref;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	ref->holders++;
}
