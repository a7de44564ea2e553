/*
 * refcount.h
 *		Cached objects that may be replaced while a caller still uses them.
 *
 * An object has a memory context of its own, which is deleted when the cache has let go of it and
 * the last caller's memory context has been reset.  That holds after errors too.
 */
#ifndef GCK_BASE_REFCOUNT_H
#define GCK_BASE_REFCOUNT_H

/*
 * A connection may keep hundreds of these contexts, so their blocks stay small.  That leaves little
 * unused, and whatever is over 256 bytes gets a block of its own size, not a power of two.
 */
#define GCK_CACHE_BLOCK_SIZES 0, 1024, 2048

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
