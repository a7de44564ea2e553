/*
 * violations.h
 *		Violations, as a receipt and its evidence carry them.
 */
#ifndef GCK_LEDGER_VIOLATIONS_H
#define GCK_LEDGER_VIOLATIONS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "base/violation.h"

extern Jsonb *gck_violations_json(const List *violations, bool with_causes);

#endif
