/*
 * ending.h
 *		Holds that end without being judged again: by denial or by expiry.
 */
#ifndef GCK_LEDGER_ENDING_H
#define GCK_LEDGER_ENDING_H

#include "base/compat.h"
#include "ledger/hold.h"

pg_noreturn extern void gck_ending_no_such_hold(const pg_uuid_t *id);

extern GckRecord *gck_ending_deny(const GckRecord *held, const char *reviewer, const char *note,
								  const char *reason);
extern GckRecord *gck_ending_expiry(const GckRecord *held);
extern GckRecord *gck_ending_expire(const GckRecord *held);
extern GckRecord *gck_ending_of(const GckRecord *held, const GckHold *hold);
extern GckRecord *gck_ending_expire_once(GckRecord *held);

#endif
