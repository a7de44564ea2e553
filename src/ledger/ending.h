/*
 * ending.h
 *		Holds that end without being judged again: by denial or by expiry.
 */
#ifndef GCK_LEDGER_ENDING_H
#define GCK_LEDGER_ENDING_H

#include "base/compat.h"
#include "ledger/hold.h"

pg_noreturn extern void gck_ending_no_such_hold(const pg_uuid_t *id);

/* The caller has locked the hold, which is still waiting.  Each returns the record that ends it. */
extern GckRecord *gck_ending_reject(const GckRecord *held, const char *code, const char *detail,
									const char *reviewer, const char *note);
extern GckRecord *gck_ending_expire(const GckRecord *held);

/* The record that has ended a hold. */
extern GckRecord *gck_ending_of(const GckRecord *held, const GckHold *hold);

/* Locks a hold that is past its time, ends it unless someone else has, and returns that record. */
extern GckRecord *gck_ending_expire_once(GckRecord *held);

#endif
