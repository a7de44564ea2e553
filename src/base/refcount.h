/*
 * refcount.h
 *		Cached objects that may be replaced while a caller still uses them.
 *
 * An object has a memory context of its own, which is deleted when the cache has let go of it and
 * the last caller's memory context has been reset.  That holds after errors too.
 */
#ifndef GCK_BASE_REFCOUNT_H
#define GCK_BASE_REFCOUNT_H

typedef struct GckRefcount
{
	MemoryContext memory;
	int holders;
} GckRefcount;

extern void *gck_refcount_create(size_t size, const char *identifier);
extern void gck_refcount_keep(GckRefcount *ref);
extern void gck_refcount_release(GckRefcount *ref);
extern void gck_refcount_borrow(GckRefcount *ref);

#endif
