/*
 * uuid.c
 *		Time-ordered identifiers: version 7 of RFC 9562, with 12 bits of sub-millisecond time.
 */
#include "postgres.h"

#include "port/pg_bswap.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "base/uuid.h"

#define UNIX_EPOCH_OFFSET ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)

/* Asking for random bytes costs more than the bytes, so ask for many at once. */
static uint64
random_bits(void)
{
	static uint64 pool[128];
	static int left = 0;

	if (left == 0)
	{
		if (!pg_strong_random(pool, sizeof(pool)))
			elog(ERROR, "could not generate random values");
		left = lengthof(pool);
	}
	return pool[--left];
}

/* Returns a new identifier that sorts by this time. */
pg_uuid_t
gck_uuid_generate(TimestampTz at)
{
	uint64 micros = (uint64) (at + UNIX_EPOCH_OFFSET);
	uint64 halves[2];
	pg_uuid_t id;

	halves[0] = pg_hton64((micros / 1000) << 16 | 0x7000 | (micros % 1000) * 4096 / 1000);
	halves[1] = pg_hton64(random_bits() >> 2 | UINT64CONST(1) << 63);
	memcpy(id.data, halves, UUID_LEN);
	return id;
}

/* The first or the last id that the millisecond of this time can have. */
pg_uuid_t
gck_uuid_bound(TimestampTz at, bool last)
{
	const TimestampTz latest = ((INT64CONST(1) << 48) - 1) * 1000 - UNIX_EPOCH_OFFSET;
	uint64 micros = (uint64) (Max(Min(at, latest), -UNIX_EPOCH_OFFSET) + UNIX_EPOCH_OFFSET);
	uint64 halves[2] = {pg_hton64((micros / 1000) << 16 | (last ? 0xFFFF : 0)),
						last ? PG_UINT64_MAX : 0};
	pg_uuid_t id;

	memcpy(id.data, halves, UUID_LEN);
	return id;
}

PG_FUNCTION_INFO_V1(gatecheck_id_bound);

/* gatecheck.id_bound(at, last) */
Datum
gatecheck_id_bound(PG_FUNCTION_ARGS)
{
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));

	*id = gck_uuid_bound(PG_GETARG_TIMESTAMPTZ(0), PG_GETARG_BOOL(1));
	PG_RETURN_UUID_P(id);
}

/* Spells an identifier in the usual way. */
char *
gck_uuid_text(const pg_uuid_t *id)
{
	return DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(id)));
}
