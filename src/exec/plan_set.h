/*
 * plan_set.h
 *		What the members of a set of plans know about it.  Private to this folder.
 */
#ifndef GCK_EXEC_PLAN_SET_H
#define GCK_EXEC_PLAN_SET_H

#include "datatype/timestamp.h"
#include "lib/ilist.h"
#include "storage/itemptr.h"
#include "storage/lock.h"
#include "utils/relcache.h"

#include "exec/plan.h"

/* A relation that is locked and open while the set is open. */
typedef struct GckSetRelation
{
	Oid relid;
	LOCKMASK modes;
	Relation relation; /* valid only while the set is open */
} GckSetRelation;

/* The functions or the types that a set depends on, by their hash values in a system cache. */
typedef struct GckSetObjects
{
	List *hashes;
	uint64 changed; /* a bit for each hash, modulo 64, that was invalidated since creation */
} GckSetObjects;

struct GckPlans
{
	dlist_node link;
	MemoryContext context;
	MemoryContextCallback on_reset;
	const GckEnvironment *environment;

	List *relations; /* of GckSetRelation */
	List *relids;	 /* those, and relations that are only mentioned */
	GckSetObjects functions;
	GckSetObjects types;
	int replication_role;		  /* decides which rewrite rules apply */
	TransactionId transient_xmin; /* if valid, plans last only while this is TransactionXmin */
	TimestampTz created_in;		  /* the start of that statement */
	bool invalidated;

	bool generic;			   /* plan at once, however many partitions there are */
	GckImposed deferred_needs; /* the most that a statement needs, and so what it defers */
};

extern MemoryContext gck_plans_begin_planning(const GckPlans *plans);
extern GckSetRelation *gck_plans_use_relation(GckPlans *plans, Oid relid, LOCKMODE mode);
extern ItemPointer gck_plans_recall_row(const GckSetRelation *table, uint32 hash);
extern void gck_plans_remember_row(const GckSetRelation *table, uint32 hash,
								   const ItemPointerData *row);
extern void gck_plans_depend_on_object(GckPlans *plans, int cache, Oid object);
extern void gck_plans_depend_on(GckPlans *plans, List *relids, List *items);

#endif
