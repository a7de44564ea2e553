/*
 * fragment.c
 *		Parsing and analyzing the SQL that a step was given.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "contract/compiler.h"

/* A few gate_let steps that each name the last twice would make a huge expression. */
#define MAX_EXPANSIONS 5000

/* Parses text that must be one statement, and makes it the fragment in hand. */
static RawStmt *
parse_one(GckCompiler *compiler, const char *text, RawParseMode mode)
{
	List *statements;

	compiler->text = text;
	compiler->used = compiler->named = NIL;
	statements = raw_parser(text, mode);
	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("must be exactly one statement"),
				errhint("Give each statement a step of its own."));
	compiler->literal_like = gck_literal_find(compiler, linitial_node(RawStmt, statements)->stmt);
	return linitial(statements);
}

/* The raw tree of text that is one expression and nothing else. */
Node *
gck_fragment_parse_expression(GckCompiler *compiler, const char *text)
{
	/* This mode takes all that may follow the word SELECT. */
	SelectStmt *select =
		castNode(SelectStmt, parse_one(compiler, text, RAW_PARSE_PLPGSQL_EXPR)->stmt);
	SelectStmt *bare = makeNode(SelectStmt);

	bare->targetList = select->targetList;
	bare->limitOption = select->limitOption;
	if (list_length(select->targetList) != 1 ||
		linitial_node(ResTarget, select->targetList)->name || !equal(select, bare))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("must be exactly one expression"),
				errhint("Queries go in gate_read."));
	return linitial_node(ResTarget, select->targetList)->val;
}

/* Casts an expression as an assignment would.  With no type, only a bare literal gets one. */
static Node *
coerce(ParseState *parser, Node *expr, Oid type)
{
	Oid given = exprType(expr);
	Node *coerced;

	if (!OidIsValid(type))
		type = given == UNKNOWNOID ? TEXTOID : given;
	coerced = coerce_to_target_type(parser, expr, given, type, -1, COERCION_ASSIGNMENT,
									COERCE_EXPLICIT_CAST, -1);
	if (coerced == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("must be of type %s, not %s", format_type_be(type), format_type_be(given)),
				errhint("Rewrite or cast the expression."));
	return coerced;
}

/* A total of "count(x)" is the number of elements in which x is not null, as it would be in SQL. */
static void
read_as_count(Node *raw)
{
	FuncCall *call = (FuncCall *) raw;

	if (IsA(raw, FuncCall) && list_length(call->args) == 1 &&
		equal(call,
			  makeFuncCall(list_make1(makeString("count")), call->args, call->funcformat, -1)))
		call->funcname = SystemFuncName("num_nonnulls");
}

/* An analyzed expression of this type, or of its own if "type" is invalid. */
Expr *
gck_fragment_expression(GckCompiler *compiler, const char *text, GckPurity purity, Oid type)
{
	Node *expr = gck_fragment_parse_expression(compiler, text);
	ParseState *parser = make_parsestate(NULL);

	if (compiler->draft->step->kind == GCK_STEP_TOTAL)
		read_as_count(expr);
	compiler->is_statement = false;
	parser->p_sourcetext = text;
	gck_names_install(parser, compiler);
	expr = coerce(parser, transformExpr(parser, expr, EXPR_KIND_SELECT_TARGET), type);
	if (parser->p_hasSubLinks)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION), errmsg("cannot use a subquery"),
				errhint("Run it in a gate_read, and use that step's columns here."));
	if (parser->p_hasAggs || parser->p_hasWindowFuncs || parser->p_hasTargetSRFs)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot use an aggregate, window or set-returning function"),
			errhint(
				"For an array or a gate_lock_all, sum with gate_total(name, 'x') and count with gate_total(name, 'count(x)').  For a table, use gate_read."));
	gck_literal_settle(compiler, expr);
	assign_expr_collations(parser, expr);
	free_parsestate(parser);

	gck_purity_check(expr, purity);
	gck_purity_check_literals(compiler, expr);
	if (type != BOOLOID)
		gck_rounding_guard(compiler, expr);
	gck_meaning_note(compiler, expr);
	return (Expr *) expr;
}

/*
 * The expression of a gate_let, to stand in the fragment that is being analyzed.  It is analyzed
 * anew each time, so it can name just what that fragment can, and its variables become the
 * fragment's.  Facts, turns, loops and approvals therefore need to know nothing of it.
 */
Node *
gck_fragment_expand(GckCompiler *compiler, GckDraft *let)
{
	GckCompiler outer = *compiler;
	Expr *expr;

	Assert(let->step->kind == GCK_STEP_LET);
	if (let->user)
		ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
				errmsg("the value of \"%s\" depends on itself", let->step->name),
				errhint("Give the new value a name of its own."));
	if (++compiler->expansions > MAX_EXPANSIONS)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("gate_let steps are used more than %d times", MAX_EXPANSIONS),
				errdetail("Each use of one counts those that it uses in turn."),
				errhint("Compute a value that is used so often in a gate_read."));
	let->user = outer.draft->user ? outer.draft->user : outer.draft->step;
	compiler->draft = let;
	expr = gck_fragment_expression(compiler, gck_steps_argument(compiler, "value", true), GCK_PURE,
								   InvalidOid);
	let->user = NULL;
	outer.used = list_concat_unique_ptr(outer.used, compiler->used);
	if (!gck_variables_have_rows(compiler->used))
		outer.named = list_concat_unique_ptr(outer.named, compiler->named);
	outer.expansions = compiler->expansions;
	*compiler = outer;

	/* This drops its locations, which are in another text. */
	return stringToNode(nodeToString(expr));
}

/* An analyzed statement that reads or writes rows. */
Query *
gck_fragment_statement(GckCompiler *compiler, const char *text)
{
	RawStmt *raw = parse_one(compiler, text, RAW_PARSE_DEFAULT);
	Query *query;

	Assert(compiler->draft != NULL);
	compiler->is_statement = true;
	query = parse_analyze_withcb(raw, text, gck_names_install, compiler, NULL);
	if (query->commandType == CMD_UTILITY)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("must be a SELECT, INSERT, UPDATE, DELETE or MERGE"),
				errhint("Anything else can go in a function that an effect selects."));
	if (query->hasModifyingCTE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION), errmsg("cannot write within WITH"),
			errdetail("Such a write could change no row without anyone noticing."),
			errhint(
				"Give each write a gate_effect; a later one can use the columns that a named one returns."));
	gck_literal_settle(compiler, (Node *) query);
	gck_purity_check_literals(compiler, (Node *) query);
	gck_rounding_guard(compiler, (Node *) query);
	gck_meaning_note(compiler, (Node *) query);
	return query;
}

/* Notes which variables the last fragment used, in the contract's memory. */
void
gck_fragment_keep_variables(GckCompiler *compiler, GckFragment *fragment)
{
	MemoryContext scratch = MemoryContextSwitchTo(compiler->contract->ref.memory);

	fragment->variables = list_copy(compiler->used);
	fragment->named = list_copy(compiler->named);
	MemoryContextSwitchTo(scratch);
}

/* Is one of these variables a value that a lock, a read or another step found? */
bool
gck_variables_have_rows(const List *variables)
{
	ListCell *cell;

	foreach(cell, variables)
	{
		if (((GckVariable *) lfirst(cell))->source == GCK_FROM_STEP)
			return true;
	}
	return false;
}
