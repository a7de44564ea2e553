/*
 * registry.h
 *		The patterns that admissions have used since the server started.
 */
#ifndef GCK_TURN_REGISTRY_H
#define GCK_TURN_REGISTRY_H

#include "nodes/pg_list.h"

#include "turn/pattern.h"

/* A pattern, as the registry has it. */
typedef struct GckAnnounced
{
	GckPattern pattern;
	uint64 generation; /* the first that had it */
	bool settled;	   /* every admission that did not know of it has ended */
	int step;		   /* of one that a contract was seen to use: in which step */
} GckAnnounced;

/* Grows with each new pattern, so whatever was worked out from them holds while it is the same. */
extern uint64 gck_registry_generation(void);

/* Copies of a table's patterns, as GckAnnounced. */
extern List *gck_registry_patterns(Oid table);

extern void gck_registry_announce(const GckPattern *pattern);
extern bool gck_registry_settle(const GckPattern *pattern, bool wait, bool *for_good);

/* Bracket the time in which a transaction relies on what it reads here. */
extern uint64 gck_registry_enter(void);
extern void gck_registry_withdraw(uint64 before);

/* What a contract's functions and triggers have been seen to do, by any backend. */
extern void gck_registry_learn(uint64 contract, int step, const GckPattern *pattern);
extern List *gck_registry_learnt(uint64 contract);

#endif
