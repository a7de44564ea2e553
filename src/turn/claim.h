/*
 * claim.h
 *		Turns, as locks in the server's lock table.
 */
#ifndef GCK_TURN_CLAIM_H
#define GCK_TURN_CLAIM_H

/* Readers share a turn, and so do writers; but the two keep each other out. */
typedef enum GckClaimMode
{
	GCK_CLAIM_READ = 1,
	GCK_CLAIM_WRITE = 2,
	GCK_CLAIM_BOTH = 3
} GckClaimMode;

/* One turn that an admission needs. */
typedef struct GckClaim
{
	Oid table;	   /* invalid for a mutex */
	bool on_value; /* or else on the whole table, or on all mutexes */
	uint64 hash;
	GckClaimMode mode;
} GckClaim;

/* Start with all zeros.  It grows in the memory context that is current at its first addition. */
typedef struct GckClaims
{
	int count;
	int room;
	GckClaim *items;
} GckClaims;

extern void gck_claims_add(GckClaims *claims, GckClaim claim);
extern void gck_claims_add_all(GckClaims *claims, const GckClaims *more);
extern void gck_claims_drop_values(GckClaims *claims);
extern int gck_claims_order(GckClaims *claims);

extern bool gck_claim_is_held(const GckClaim *claim);
extern bool gck_claim_take(const GckClaim *claim, bool wait);
extern bool gck_claims_fit(int values);

#endif
