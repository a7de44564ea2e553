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

/* A zeroed object that starts with a GckRefcount.  It ends with the current context unless kept. */
extern void *gck_refcount_create(size_t size, const char *identifier);

/* Hands the object to a cache, which later calls gck_refcount_release(). */
extern void gck_refcount_keep(GckRefcount *ref);
extern void gck_refcount_release(GckRefcount *ref);

/* Keeps a cached object alive for as long as the current memory context's contents. */
extern void gck_refcount_borrow(GckRefcount *ref);

#endif
