/*
 * number.h
 *		Exact arithmetic on a jsonb's numbers, read in place.
 */
#ifndef GCK_SCHEMA_NUMBER_H
#define GCK_SCHEMA_NUMBER_H

#include "json/number.h"

/* False if it has a fraction or is out of range. */
extern bool gck_number_to_int64(const GckNumber *number, int64 *result);

/* The divisor is positive.  The cost is in the steps that gatecheck.max_schema_work counts. */
extern int64 gck_number_multiple_cost(const GckNumber *number, const GckNumber *divisor);
extern bool gck_number_is_multiple(const GckNumber *number, const GckNumber *divisor);

/* The number, newly allocated, that a string spells as a plain decimal; else absent. */
extern GckJson gck_number_from_string(GckJson string);

#endif
