/*
 * owned.h
 *		What pruning and erasure share: they change the ledger of the operations that the caller
 *		owns.
 */
#ifndef GCK_LEDGER_OWNED_H
#define GCK_LEDGER_OWNED_H

#include "catalog/private.h"

/* Picks those operations' rows, in a statement whose first parameter is gck_owned_operations(). */
#define GCK_OWNED " ($1 IS NULL OR operation = ANY ($1)) "

extern GckValue gck_owned_operations(const char *function);
extern int64 gck_owned_change(const char *sql, int count, const GckValue *parameters);

#endif
