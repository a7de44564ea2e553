/*
 * contract.h
 *		A compiled contract.  It is read-only; what one admission finds lives in its GckAdmission.
 */
#ifndef GCK_CONTRACT_H
#define GCK_CONTRACT_H

#include "nodes/lockoptions.h"

#include "base/gate.h"
#include "catalog/operation.h"
#include "exec/plan.h"
#include "schema/shape.h"

typedef struct GckStep GckStep;

typedef enum GckStepKind
{
	GCK_STEP_EACH,
	GCK_STEP_LOCK,
	GCK_STEP_MUTEX,
	GCK_STEP_READ,
	GCK_STEP_TOTAL,
	GCK_STEP_RULE,
	GCK_STEP_LABEL,
	GCK_STEP_SHOW,
	GCK_STEP_TARGET,
	GCK_STEP_EFFECT,
	GCK_STEP_LET /* it never runs: its expression stands wherever it is named */
} GckStepKind;

typedef enum GckSource
{
	GCK_FROM_PROPOSAL,
	GCK_FROM_CONTEXT,
	GCK_FROM_ELEMENT,
	GCK_FROM_INDEX,
	GCK_FROM_STEP,
	GCK_FROM_GIVEN,
	GCK_FROM_RECEIPT_ID,
	GCK_FROM_CALLER,
	GCK_FROM_NOW
} GckSource;

/* A name that some SQL fragment uses.  It travels as parameter number id + 1. */
typedef struct GckVariable
{
	int id;
	GckSource source;
	const char *name; /* "p.item.qty", "o.total" */

	Oid type;
	int32 typmod;
	Oid collation;
	int16 typlen;
	bool typbyval;

	/* From a JSON document.  A string that took a column's type has "type" unlike its shape's. */
	List *path;
	const GckShape *shape;

	/* From a step: one of its columns, or an element of a gate_each. */
	GckStep *step;
	const char *column;
	int position; /* in the step's "columns" */
	bool beside;  /* the element is that of the second array */

	GckStep *loop;	/* the gate_each or gate_lock_all that it varies with, or NULL */
	bool is_fact;	/* a verdict cannot be replayed without it */
	bool is_needed; /* some step uses it whatever only_if says */
} GckVariable;

typedef struct GckFragment
{
	GckExpression *expression; /* NULL if there is none, or if the fragment is a statement */
	List *variables;		   /* those that it uses */
	List *named;			   /* the same, but for those that a gate_let mixes with row values */
} GckFragment;

typedef struct GckKeyColumn
{
	AttrNumber attnum;
	const char *quoted; /* its name as a JSON string */
	Oid type;
	Oid base; /* of a domain; else the same */
	Oid collation;
	int16 typlen;
	bool typbyval;
	FmgrInfo compare;
	FmgrInfo output;
} GckKeyColumn;

/* A lock's statement returns these, then the key columns, then the step's "outputs". */
enum
{
	GCK_LOCK_TABLEOID,
	GCK_LOCK_CTID,
	GCK_LOCK_FIRST_KEY
};

typedef struct GckLock
{
	Oid relid;
	const char *quoted; /* its name as a JSON string */
	Oid root;			/* the top of its partition or inheritance tree */
	LockTupleMode mode;
	bool all;	/* it is a gate_lock_all: a loop, whose elements are its rows */
	bool bound; /* its rows are among a loop's, and its first outputs are their keys */
	int nkeys;
	GckKeyColumn *keys;
	GckStatement *any_owner; /* "match" alone, to tell an auditor foreign from missing */
	GckStatement *guarded;	 /* tests "owner" first; NULL if no row can make "match" raise */
} GckLock;

#define GCK_ABOUT_ITEMS 1
#define GCK_ABOUT_BESIDE 2

struct GckStep
{
	int id;
	GckStepKind kind;
	const char *name;  /* NULL for an unnamed effect */
	const char *title; /* what an error calls it */
	const char *rule;  /* what a receipt calls it */
	GckGate gate;
	GckStep *loop; /* it runs once per element of this gate_each or gate_lock_all */
	uint8 about;   /* the GCK_ABOUT_* arrays of that gate_each which lead to its verdict */

	GckFragment only_if;
	GckFragment value;
	GckStatement *statement;

	TupleDesc columns; /* what later steps can name */
	List *outputs;	   /* the variables of those that they do name */

	/* gate_each and gate_lock_all */
	int min;
	const GckVariable *items;
	const GckVariable *beside; /* NULL without a second array */
	List *varying;			   /* every variable whose "loop" it is */

	/* gate_lock and gate_lock_all */
	GckLock lock;

	/* gate_lock_all and gate_effect: the most rows of one run; 0 for gatecheck.max_elements */
	int max;

	/* gate_mutex, and gate_target of a string */
	FmgrInfo hash;

	/* gate_rule and locks */
	GckFragment detail;
	bool repairable;

	/* gate_rule */
	const char *code;
	bool disclose;
	int approvals; /* how many reviewers it takes to waive a policy rule */

	/* gate_effect */
	bool may_be_empty;
	Query *query;		/* as analyzed */
	List *result_names; /* for each of "columns", its name in the result; NULL to leave it out */
};

typedef struct GckContract
{
	GckRefcount ref;
	const char *operation;
	const char *version;
	Oid owner;
	GckEnvironment *environment;
	GckSchema *schema;
	GckSchema *context;

	GckPlans *judging; /* all that runs before the effects */
	GckPlans *writing;

	struct GckFootprint *footprint; /* see contract/access.h */

	int nsteps;
	List *steps; /* by id */
	List *variables;
	GckVariable *now; /* NULL if nothing uses gate.now */

	/* Steps, in the order in which they run. */
	List *loops;
	List *locks; /* and mutexes */
	List *reads; /* and totals */
	List *rules[GCK_GATE_NONE];
	List *labels;
	List *shows;
	List *targets; /* at most one */
	List *effects;

	const GckStep *rounds; /* one whose arithmetic is likely to need rounding, or NULL */
	bool finds_again; /* other rows may match once the locks are held, though none has changed */
	bool has_result;
} GckContract;

/* The array that an element's variable is from. */
static inline const GckVariable *
gck_variable_array(const GckVariable *element)
{
	Assert(element->source == GCK_FROM_ELEMENT);
	return element->beside ? element->loop->beside : element->loop->items;
}

/*
 * Compiles it if need be.  Raises, naming the step, if it no longer fits the database.  The
 * contract stays in memory until the current context is reset, but its plans may go stale.
 */
extern const GckContract *gck_contract_get(const GckOperation *operation,
										   const GckVersion *version);

/* Says that a contract will fail ordinary proposals for want of round(); NULL if it will not. */
extern const char *gck_rounding_advice(const GckContract *contract);

/* A version's schema alone, compiled into the current context, whatever became of its tables. */
extern GckSchema *gck_contract_schema(const GckOperation *operation, const GckVersion *version);

/* The same without compiling it, where the contract is cached. */
extern const GckSchema *gck_contract_cached_schema(const GckOperation *operation,
												   const GckVersion *version);

extern bool gck_contract_is_stale(const GckContract *contract);

/* Compiles a version afresh, with the notices that are due when it is defined. */
extern void gck_contract_check(const GckOperation *operation, const GckVersion *version);

extern bool gck_contract_means_the_same(const GckOperation *operation, const GckVersion *version);

/* fragment.c */
extern bool gck_variables_have_rows(const List *variables);

/* The gate_each that a loop is, or else the innermost that it runs within; or NULL. */
static inline const GckStep *
gck_step_each(const GckStep *loop)
{
	while (loop && loop->lock.all)
		loop = loop->loop;
	return loop;
}

#endif
