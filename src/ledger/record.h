/*
 * record.h
 *		The stored form of a verdict: its receipt, and the state of its key.
 */
#ifndef GCK_LEDGER_RECORD_H
#define GCK_LEDGER_RECORD_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"

#include "base/compat.h"
#include "ledger/receipt.h"
#include "json/canonical.h"

/* The most bytes in a key, a tenant, a label or a field of "meta". */
#define GCK_MAX_KEY 255

/* A target or a scope is stored as digests of this many bytes. */
#define GCK_NAME_DIGEST_LENGTH 16

#define GCK_HOLD_EXPIRED "hold_expired"

/* Whose history a record belongs to. */
typedef struct GckKey
{
	const char *key; /* NULL if the call had none */
	const char *tenant;
	const char *operation;
	int call; /* its place among a response's calls of this operation, or among a task's calls */
	const char *task; /* NULL if the call had none; it cannot have a key too */
} GckKey;

typedef struct GckRecord
{
	GckReceipt receipt; /* its proposal and trace are not stored */
	TimestampTz decided_at;
	const char *caller;
	const GckDigest *contract_hash;
	const char *model;
	const char *correlation_id;
	int validate_us;
	int lock_wait_us;
	int effect_us;

	GckKey key;
	int seq;	 /* from 1; 0 if it is no part of the key's history */
	int attempt; /* from 1; a hold and the verdict on it are one attempt */
	const GckDigest *fingerprint;
	int place;				  /* among all of a response's calls, from 1; otherwise 0 */
	const GckDigest *content; /* of a response's call: its fingerprint without the context */
	const pg_uuid_t *repair_of;
	const char *actor;
	bytea *scope;
	bytea *target;			  /* digests of what a task's or a response's call is about; or NULL */
	const char *targets;	  /* the same for people to read, as JSON; or NULL */
	const pg_uuid_t *earlier; /* the receipt that stood in its way, or NULL */
	bool repairable;
	bool caller_writes;

	const pg_uuid_t *observes;
	const char *reviewer;
	Jsonb *amended;			/* the proposal that a reviewer put in place of the one that was sent */
	TimestampTz expires_at; /* of a hold; otherwise 0 */

	ItemPointerData position; /* where it was read from */
	TransactionId inserter;	  /* the transaction or subtransaction that put it there */
	bool skimmed; /* a task's commit, of which only the ids, key and digests were read */
} GckRecord;

/* Either actor may be absent. */
static inline bool
gck_record_has_actor(const GckRecord *record, const char *actor)
{
	return record->actor && actor ? strcmp(record->actor, actor) == 0 : record->actor == actor;
}

extern void gck_record_insert(const GckRecord *record);
extern bool gck_record_lost_key(const ErrorData *error);
extern List *gck_record_history(const GckKey *key);
extern TransactionId gck_record_histories(const GckKey *key, bool onward, List **records);
extern bool gck_record_protect(const GckRecord *record);
extern const GckRecord *gck_record_whole(const GckRecord *record);
pg_noreturn extern void gck_record_lost_to_pruning(void);
extern GckRecord *gck_record_find(const pg_uuid_t *id);
extern int gck_record_count_refusals(const GckKey *key, int limit);

/* What auditors may see of a verdict beyond its receipt. */
typedef struct GckEvidence
{
	text *raw;
	Jsonb *context;
	Jsonb *details;
	Jsonb *facts;
} GckEvidence;

/* evidence.c */
extern void gck_record_insert_evidence(const GckRecord *record, const GckEvidence *evidence);

#endif
