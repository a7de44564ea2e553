/*
 * canonical.h
 *		One spelling for each JSON value, and digests of it.
 *
 * Digests are stored with keys, so the spelling is part of the stored format.
 */
#ifndef GCK_JSON_CANONICAL_H
#define GCK_JSON_CANONICAL_H

#include "lib/stringinfo.h"

#include "json/value.h"

#define GCK_DIGEST_LENGTH 32

typedef struct GckDigest
{
	uint8 bytes[GCK_DIGEST_LENGTH];
} GckDigest;

/* Appends JSON text that is the same for two values exactly when they are equal. */
extern void gck_json_canonical(StringInfo out, GckJson value);

/* A total order in which values are equal exactly when JSON Schema says so. */
extern int gck_json_compare(GckJson a, GckJson b);

/* An absent value equals only another. */
static inline bool
gck_json_equal(GckJson a, GckJson b)
{
	return gck_json_compare(a, b) == 0;
}

/* SHA-256. */
extern void gck_digest(const void *data, size_t len, GckDigest *digest);

/* A missing digest equals no other, not even a missing one. */
static inline bool
gck_digest_equal(const GckDigest *a, const GckDigest *b)
{
	return a && b && memcmp(a, b, sizeof(GckDigest)) == 0;
}

extern char *gck_digest_hex(const GckDigest *digest);

#endif
