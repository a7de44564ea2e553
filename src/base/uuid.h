/*
 * uuid.h
 *		Time-ordered identifiers.
 */
#ifndef GCK_UUID_H
#define GCK_UUID_H

#include "datatype/timestamp.h"
#include "utils/uuid.h"

extern pg_uuid_t gck_uuid_generate(TimestampTz at);
extern pg_uuid_t gck_uuid_bound(TimestampTz at, bool last);
extern char *gck_uuid_text(const pg_uuid_t *id);

/* Null pointers are equal to each other only. */
static inline bool
gck_uuid_equal(const pg_uuid_t *a, const pg_uuid_t *b)
{
	return a && b ? memcmp(a, b, UUID_LEN) == 0 : a == b;
}

#endif
