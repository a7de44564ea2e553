/*
 * compiler.h
 *		What the files that compile a contract share.
 *
 * Compiling runs as the contract's owner, in a scratch memory context.  Whatever the contract
 * keeps is allocated in its own.
 */
#ifndef GCK_CONTRACT_COMPILER_H
#define GCK_CONTRACT_COMPILER_H

#include "parser/parse_node.h"

#include "contract/contract.h"

/* A step while it is being compiled. */
typedef struct GckDraft
{
	GckStep *step;
	GckJson source;
	bool visible;		 /* later fragments can name its columns */
	Query *query;		 /* a lock's, read's or effect's statement */
	List *rewritten;	 /* the queries that it becomes once views and rules are expanded */
	List *known;		 /* a lock's: the GckKnown that its conditions give its row */
	Expr *test;			 /* a rule's expression */
	List *changed;		 /* an effect's: the names of the columns that it updates */
	const GckStep *user; /* a gate_let's: the step that it is being expanded for, if it is */
} GckDraft;

/* Compiling under chosen settings, to see what the contract's text would mean there. */
typedef struct GckTrial
{
	const Jsonb *settings;
	MemoryContext memory;
	List *trees; /* each fragment as analyzed and rewritten, in that memory */
} GckTrial;

typedef struct GckCompiler
{
	GckContract *contract;
	List *drafts;
	int expansions;	 /* of gate_let steps, so far */
	bool defining;	 /* the version is new, so notices are due */
	GckTrial *trial; /* or NULL */

	/* What is being compiled, for errors. */
	GckDraft *draft;
	const char *argument;

	/* The fragment that is being analyzed. */
	const char *text;
	bool is_statement;
	List *literal_like; /* how its names are used, as literal.c found it */
	List *used;			/* variables */
	List *named;		/* see GckFragment */
} GckCompiler;

/* compile.c */
extern GckContract *gck_compile(const GckOperation *operation, const GckVersion *version,
								bool defining);
extern GckContract *gck_compile_on_trial(const GckOperation *operation, const GckVersion *version,
										 bool defining, GckTrial *trial);

/* meaning.c */
extern void gck_meaning_note(const GckCompiler *compiler, const Node *analyzed);

/* drafts.c */
extern void gck_steps_read(GckCompiler *compiler, GckJson steps);
extern GckDraft *gck_steps_draft(const GckCompiler *compiler, const GckStep *step);
extern const char *gck_steps_argument(GckCompiler *compiler, const char *name, bool required);
extern const char *gck_steps_name(GckCompiler *compiler, const char *argument, bool required);
extern int gck_steps_integer(GckCompiler *compiler, const char *argument, int absent, int least,
							 int most);
extern bool gck_steps_flag(const GckCompiler *compiler, const char *argument);

/* steps.c */
extern void gck_steps_compile(GckCompiler *compiler, GckDraft *draft);
extern bool gck_steps_is_within(const GckStep *inner, const GckStep *outer);
extern bool gck_steps_locks_one(const GckStep *step);

/* lock.c */
extern void gck_lock_analyze(GckCompiler *compiler, GckDraft *draft);
extern void gck_lock_plan(GckCompiler *compiler, GckDraft *draft);

/* fragment.c */
typedef enum GckPurity
{
	GCK_PURE,  /* the same values always give the same result */
	GCK_STABLE /* anything that neither writes nor takes a snapshot of its own */
} GckPurity;

extern Node *gck_fragment_parse_expression(GckCompiler *compiler, const char *text);
extern Expr *gck_fragment_expression(GckCompiler *compiler, const char *text, GckPurity purity,
									 Oid type);
extern Node *gck_fragment_expand(GckCompiler *compiler, GckDraft *let);
extern Query *gck_fragment_statement(GckCompiler *compiler, const char *text);
extern void gck_fragment_keep_variables(GckCompiler *compiler, GckFragment *fragment);

/* names.c */
extern void gck_names_install(ParseState *parser, void *compiler);
extern GckVariable *gck_names_variable(const GckCompiler *compiler, const Node *node);
extern GckVariable *gck_names_retype(GckCompiler *compiler, const GckVariable *variable, Oid type);
extern GckVariable *gck_names_column(GckCompiler *compiler, GckStep *step, int position);
extern Param *gck_names_param(GckCompiler *compiler, GckVariable *variable, int location);

/* literal.c */
extern List *gck_literal_find(const GckCompiler *compiler, Node *raw);
extern Node *gck_literal_coerce(ParseState *parser, Param *param, Oid type, int32 typmod,
								int location);
extern void gck_literal_settle(GckCompiler *compiler, Node *analyzed);

/* purity.c */
extern void gck_purity_check(Node *node, GckPurity purity);
extern void gck_purity_check_literals(const GckCompiler *compiler, Node *analyzed);

/* footprint.c */
extern void gck_footprint_inspect(const GckCompiler *compiler, GckDraft *draft);
extern void gck_footprint_make(GckCompiler *compiler, const pg_uuid_t *version);

/* rounding.c */
extern void gck_rounding_guard(GckCompiler *compiler, Node *analyzed);

#endif
