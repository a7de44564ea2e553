/*
 * access.h
 *		What a contract reads and writes: its footprint.
 *
 * It lives in the contract's memory.  Unlike the rest of a contract, it changes after compiling: it
 * follows the registry, and grows by what functions and triggers are seen to do.
 */
#ifndef GCK_CONTRACT_ACCESS_H
#define GCK_CONTRACT_ACCESS_H

#include "utils/relcache.h"

#include "contract/contract.h"
#include "turn/side.h"

/*
 * The value that a column has in every row of an access.  It may also be that of an expression, or
 * of a column in the one row that each is joined to; those only tell one element's rows from
 * another's.
 */
typedef struct GckKnown
{
	Index varno;
	AttrNumber attnum; /* in the table that the statement names; 0 for any other value */
	AttrNumber column; /* in the table of the pattern; not positive if it has no part in that */

	Expr *value;
	GckFragment fragment; /* its expression is planned when it is first needed */
	bool is_array;		  /* any one of the value's elements */
	bool from_numeric;	  /* the column is an integer, and the value a numeric */
	bool is_default;	  /* an INSERT does not give it */

	/* Hash it as this type does, under this collation. */
	Oid type;
	Oid collation;
} GckKnown;

/* Where an access gets the values of the columns that are in its pattern, but not "known". */
typedef enum GckRest
{
	GCK_REST_NULL,		 /* an INSERT leaves them out */
	GCK_REST_LOCKED_ROW, /* they are those of the row that "row" has locked */
	GCK_REST_NEW_ROW	 /* they are those of the row that comes through an attachment */
} GckRest;

/* One step's use of one table. */
typedef struct GckAccess
{
	const GckStep *step; /* NULL for a row that comes through an attachment */
	Oid relid;			 /* as the statement names it */
	List *known;
	GckRest rest;
	const GckStep *row;

	bool inserts;
	bool covered;		 /* it reads a row that another step has locked, and takes no turn itself */
	bool learnt;		 /* a function or a trigger does it */
	const char *trigger; /* one that may change the row's values before it is written */

	GckSide narrow;
	GckSide wide; /* the same with no column known, for when there are too many values */
} GckAccess;

/* What one step does. */
typedef struct GckStepUse
{
	List *accesses;
	List *functions;   /* the OIDs of those that it calls, which may use any table */
	List *arguments;   /* the variables that their arguments may depend on */
	bool judged_alone; /* it runs for each element, and a rule judges each by what it found */

	/* Of a rule on each element: the step that finds one limit for them all, which each spends. */
	const GckStep *limit;

	/*
	 * An effect that reads has a query for the same rows, or else cannot be checked against a
	 * snapshot.
	 */
	GckStatement *probe;
	bool reads_unchecked;
} GckStepUse;

typedef struct GckFootprint
{
	uint64 id;		   /* what the registry knows the contract by */
	List *accesses;	   /* of all steps */
	List *unique;	   /* those of the keys that it inserts, which only need to be put in order */
	List *new_rows;	   /* those made for attached tables */
	GckStepUse *steps; /* by the step's id */
	bool judged_alone; /* some step is */
	bool has_mutex;

	int nlearnt;	   /* how many of the registry's notes on it are among the accesses */
	uint64 generation; /* the registry's, when all this was brought up to date */
	bool takes_turns;  /* some access has a pair */
	bool timed;		   /* gate.now has been used to name a turn, or to leave one out */
	bool settled;	   /* every narrow side is, for good */
} GckFootprint;

/* access.c */
extern GckAccess *gck_access_create(const GckContract *contract, GckAccess wanted,
									GckPattern pattern);
extern List *gck_access_variables(const GckContract *contract, Node *expression);
extern bool gck_access_may_repeat(const GckFootprint *footprint, const GckAccess *access);
extern void gck_access_add(const GckContract *contract, GckAccess *access);
extern List *gck_access_trees(Oid relid);
extern const char *gck_access_scan_triggers(const GckContract *contract, Oid relid, int events,
											uint64 *hash);
extern List *gck_access_generated_columns(Oid relid);
extern GckColumns gck_access_stored_columns(Oid root);
extern GckAccess *gck_access_of_new_row(const GckContract *contract, Oid relid);
extern GckAccess *gck_access_learn(const GckContract *contract, const GckStep *step, Oid root,
								   GckAccessKind kind);
extern void gck_access_refresh(const GckContract *contract);

/* explain.c */
extern void gck_explain_defined(const GckOperation *operation, const char *name);

#endif
