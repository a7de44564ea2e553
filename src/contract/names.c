/*
 * names.c
 *		Resolving p.field, ctx.field, <step>.column and gate.* to parameters.
 *
 * The server tries its own tables first.  A name that both it and we can resolve is an error,
 * since "o.id = o.id" would otherwise be true of every row.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "parser/scansup.h"
#include "utils/lsyscache.h"

#include "base/name_match.h"
#include "contract/literal.h"

#define MAX_NAMES_IN_HINT 30

typedef struct Reference
{
	GckCompiler *compiler;
	ParseState *parser;
	const ColumnRef *ref;
	bool tentative; /* the server has resolved it, so our not knowing it is no error */
} Reference;

/* One of the dotted parts of a name. */
static const char *
part(const Reference *reference, int index)
{
	return strVal(list_nth(reference->ref->fields, index));
}

/* How many dotted parts the name has. */
static int
count_parts(const Reference *reference)
{
	return list_length(reference->ref->fields);
}

/* Do two lists of field names lead to the same place? */
static bool
same_path(const List *a, const List *b)
{
	if (list_length(a) != list_length(b))
		return false;
	for (int i = 0; i < list_length(a); i++)
	{
		if (strcmp(list_nth(a, i), list_nth(b, i)) != 0)
			return false;
	}
	return true;
}

/* The contract's variable that is like "wanted", which is added if there is none. */
static GckVariable *
intern(GckCompiler *compiler, const GckVariable *wanted)
{
	GckContract *contract = compiler->contract;
	MemoryContext scratch;
	GckVariable *variable;
	ListCell *cell;

	foreach(cell, contract->variables)
	{
		variable = lfirst(cell);
		if (variable->source == wanted->source && variable->step == wanted->step &&
			variable->position == wanted->position && variable->beside == wanted->beside &&
			variable->type == wanted->type && same_path(variable->path, wanted->path))
			return variable;
	}

	scratch = MemoryContextSwitchTo(contract->ref.memory);
	variable = palloc(sizeof(GckVariable));
	*variable = *wanted;
	variable->id = list_length(contract->variables);
	variable->name = pstrdup(wanted->name);
	variable->is_fact = variable->is_needed = false;
	variable->path = NIL;
	foreach(cell, wanted->path)
		variable->path = lappend(variable->path, pstrdup(lfirst(cell)));
	get_typlenbyval(variable->type, &variable->typlen, &variable->typbyval);
	if (variable->source != GCK_FROM_STEP)
	{
		variable->typmod = -1;
		variable->collation = get_typcollation(variable->type);
	}

	contract->variables = lappend(contract->variables, variable);
	if (variable->step)
		variable->step->outputs = lappend(variable->step->outputs, variable);
	if (variable->loop)
		variable->loop->varying = lappend(variable->loop->varying, variable);
	if (variable->source == GCK_FROM_NOW)
		contract->now = variable;
	MemoryContextSwitchTo(scratch);
	return variable;
}

/* Was this part of the name written in double quotes? */
static bool
was_quoted(const Reference *reference, int index)
{
	const char *c = reference->compiler->text + reference->ref->location;
	bool in_quotes = false;

	for (; *c && index > 0; c++)
	{
		if (*c == '"')
			in_quotes = !in_quotes;
		else if (*c == '.' && !in_quotes)
			index--;
	}
	while (scanner_isspace(*c))
		c++;
	return *c == '"';
}

/* The first few names, joined with commas for a hint. */
static char *
list_names(const List *names)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach(cell, names)
	{
		if (foreach_current_index(cell) == MAX_NAMES_IN_HINT)
		{
			appendStringInfoString(&list, " and more");
			break;
		}
		if (lfirst(cell))
			appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "", (char *) lfirst(cell));
	}
	return list.data;
}

/* The position among "names" of one part of the name; -1 if it is absent and that is no error. */
static int
match_part(const Reference *reference, int index, const List *names, const char *owner)
{
	const char *name = part(reference, index);
	GckNameMatch match = gck_name_match(names, name);

	if (match.alike > 1 && (match.position < 0 || !was_quoted(reference, index)))
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("\"%s\" has more than one field like \"%s\"", owner, name),
				errhint("Write the name in double quotes, in the letter case that is meant."),
				parser_errposition(reference->parser, reference->ref->location));
	if (match.alike == 0 && !reference->tentative)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("\"%s\" has no field \"%s\"", owner, name),
			names != NIL
				? errhint("It has %s.", list_names(names))
				: errhint("Describe the field in the schema, or reach it with the ->> operator."),
			parser_errposition(reference->parser, reference->ref->location));
	return match.position;
}

/* Moves a variable on to one of its fields, which the schema describes. */
static void
enter_field(GckVariable *variable, const char *field)
{
	variable->shape = gck_shape_field(variable->shape, field);
	variable->path = lappend(list_copy(variable->path), unconstify(char *, field));
	variable->name = psprintf("%s.%s", variable->name, field);
	Assert(variable->shape != NULL);
}

/* An object's field of exactly this name, or NULL if the schema does not describe it. */
GckVariable *
gck_names_field(GckCompiler *compiler, const GckVariable *object, const char *name)
{
	GckVariable field = *object;

	if (gck_shape_field(object->shape, name) == NULL)
		return NULL;
	enter_field(&field, name);
	return gck_names_retype(compiler, &field, gck_shape_type(field.shape));
}

/* Follows the rest of the name through a document, from the place that "variable" describes. */
static GckVariable *
resolve_path(const Reference *reference, GckVariable variable, int first)
{
	for (int i = first; i < count_parts(reference); i++)
	{
		List *names = gck_shape_field_names(variable.shape);
		int position = match_part(reference, i, names, variable.name);

		if (position < 0)
			return NULL;
		enter_field(&variable, list_nth(names, position));
	}
	variable.type = gck_shape_type(variable.shape);
	return intern(reference->compiler, &variable);
}

/* An element's own fields come before "value" and "index". */
static GckVariable *
resolve_element(const Reference *reference, GckStep *each)
{
	GckVariable variable = {
		.source = GCK_FROM_ELEMENT, .name = each->name, .step = each, .loop = each};
	Reference probe = *reference;

	if (each->beside && count_parts(reference) > 1 && strcmp(part(reference, 1), "beside") == 0)
	{
		variable.beside = true;
		variable.name = psprintf("%s.beside", each->name);
		variable.shape = gck_shape_items(each->beside->shape);
		return resolve_path(reference, variable, 2);
	}
	variable.shape = gck_shape_items(each->items->shape);
	probe.tentative = true;
	if (count_parts(reference) == 1 ||
		match_part(&probe, 1, gck_shape_field_names(variable.shape), variable.name) >= 0)
		return resolve_path(reference, variable, 1);
	if (count_parts(reference) == 2 && strcmp(part(reference, 1), "index") == 0)
	{
		variable.source = GCK_FROM_INDEX;
		variable.name = psprintf("%s.index", each->name);
		variable.type = INT4OID;
		variable.shape = NULL;
		return intern(reference->compiler, &variable);
	}
	return resolve_path(reference, variable, strcmp(part(reference, 1), "value") == 0 ? 2 : 1);
}

/* The variable for one of a step's columns. */
GckVariable *
gck_names_column(GckCompiler *compiler, GckStep *step, int position)
{
	Form_pg_attribute column = TupleDescAttr(step->columns, position);
	GckVariable variable = {
		.source = GCK_FROM_STEP,
		.name = psprintf("%s.%s", step->name, NameStr(column->attname)),
		.type = column->atttypid,
		.typmod = column->atttypmod,
		.collation = column->attcollation,
		.step = step,
		.column = NameStr(column->attname),
		.position = position,
		.loop = step->lock.all				   ? step
				: step->kind == GCK_STEP_TOTAL ? NULL
											   : step->loop,
	};

	Assert(position >= 0 && !column->attisdropped);
	return intern(compiler, &variable);
}

/* Is the name of the form a.b?  Raises if not, unless the server has resolved it. */
static bool
has_two_parts(const Reference *reference)
{
	if (count_parts(reference) != 2 && !reference->tentative)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("\"%s\" must be followed by exactly one column name", part(reference, 0)),
				errhint("Reach into a composite column with parentheses, as in (o.address).city."),
				parser_errposition(reference->parser, reference->ref->location));
	return count_parts(reference) == 2;
}

/* Resolves <step>.column. */
static GckVariable *
resolve_column(const Reference *reference, GckStep *step)
{
	List *names = NIL;
	int position;

	if (!has_two_parts(reference))
		return NULL;
	for (int i = 0; i < step->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(step->columns, i);

		names = lappend(names, column->attisdropped ? NULL : NameStr(column->attname));
	}
	if (names == NIL && !reference->tentative)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("step \"%s\" returns no columns", step->name),
				errhint("Add a RETURNING list to it."));
	position = match_part(reference, 1, names, step->name);
	return position < 0 ? NULL : gck_names_column(reference->compiler, step, position);
}

/* Resolves gate.now and its like. */
static GckVariable *
resolve_gate(const Reference *reference)
{
	static const GckVariable known[] = {
		{.column = "caller", .name = "gate.caller", .source = GCK_FROM_CALLER, .type = TEXTOID},
		{.column = "given", .name = "gate.given", .source = GCK_FROM_GIVEN, .type = JSONBOID},
		{.column = "now", .name = "gate.now", .source = GCK_FROM_NOW, .type = TIMESTAMPTZOID},
		{.column = "receipt_id",
		 .name = "gate.receipt_id",
		 .source = GCK_FROM_RECEIPT_ID,
		 .type = UUIDOID},
	};
	List *names = NIL;
	int position;

	if (!has_two_parts(reference))
		return NULL;
	for (int i = 0; i < (int) lengthof(known); i++)
		names = lappend(names, unconstify(char *, known[i].column));
	position = match_part(reference, 1, names, "gate");
	return position < 0 ? NULL : intern(reference->compiler, &known[position]);
}

/* Resolves a name that starts with a step's.  Raises if that step runs later. */
static GckVariable *
resolve_step(const Reference *reference)
{
	const GckCompiler *compiler = reference->compiler;
	ListCell *cell;

	foreach(cell, compiler->drafts)
	{
		GckDraft *draft = lfirst(cell);
		GckStep *step = draft->step;

		if (step->name == NULL || step->kind == GCK_STEP_RULE || step->kind == GCK_STEP_LABEL ||
			step->kind == GCK_STEP_SHOW || pg_strcasecmp(step->name, part(reference, 0)) != 0)
			continue;
		if (draft->visible)
			return step->kind == GCK_STEP_EACH ? resolve_element(reference, step)
											   : resolve_column(reference, step);
		if (!reference->tentative && (draft != compiler->draft || !compiler->is_statement))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg("step \"%s\" has not run at this point", step->name),
				compiler->draft->user
					? errdetail("Step \"%s\" needs the value.", compiler->draft->user->title)
					: 0,
				errhint(
					"Locks and mutexes run first, then reads and totals, then rules and labels, then effects; within each group, in the order written."),
				parser_errposition(reference->parser, reference->ref->location));
	}
	return NULL;
}

/* The variable that a name stands for, or NULL if it is not the contract's. */
static GckVariable *
resolve(const Reference *reference)
{
	const GckContract *contract = reference->compiler->contract;
	const char *first = part(reference, 0);

	if (strcmp(first, "p") == 0)
		return resolve_path(reference,
							(GckVariable){.source = GCK_FROM_PROPOSAL,
										  .name = "p",
										  .shape = gck_shape_root(contract->schema)},
							1);
	if (strcmp(first, "ctx") == 0)
		return resolve_path(reference,
							(GckVariable){.source = GCK_FROM_CONTEXT,
										  .name = "ctx",
										  .shape = gck_shape_root(contract->context)},
							1);
	if (strcmp(first, "gate") == 0)
		return resolve_gate(reference);
	return resolve_step(reference);
}

/* Makes a parameter for a variable, and notes that the current fragment uses it. */
Param *
gck_names_param(GckCompiler *compiler, GckVariable *variable, int location)
{
	Param *param = makeNode(Param);

	param->paramkind = PARAM_EXTERN;
	param->paramid = variable->id + 1;
	param->paramtype = variable->type;
	param->paramtypmod = variable->typmod;
	param->paramcollid = variable->collation;
	param->location = location;

	/* In a statement the other column's collation must win, or its index would be of no use. */
	if (compiler->is_statement && OidIsValid(variable->collation) &&
		get_collation_isdeterministic(variable->collation))
		param->paramcollid = DEFAULT_COLLATION_OID;
	compiler->used = list_append_unique_ptr(compiler->used, variable);
	compiler->named = list_append_unique_ptr(compiler->named, variable);
	return param;
}

/* The gate_let that a name begins with; NULL if there is none. */
static GckDraft *
find_let(const Reference *reference)
{
	ListCell *cell;

	foreach(cell, reference->compiler->drafts)
	{
		GckDraft *draft = lfirst(cell);

		if (draft->step->kind == GCK_STEP_LET &&
			pg_strcasecmp(draft->step->name, part(reference, 0)) == 0)
			return draft;
	}
	return NULL;
}

/* Raises for a name of ours that the server has resolved too. */
static void
refuse_if_resolved(const Reference *reference, const char *name)
{
	if (reference->tentative)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("\"%s\" could be the contract's or a column of a table in the statement", name),
			errhint("Give the table an alias other than \"%s\".", part(reference, 0)),
			parser_errposition(reference->parser, reference->ref->location));
}

/*
 * The expression that <let>.value stands for; NULL for another name that the server has resolved.
 */
static Node *
resolve_let(const Reference *reference, GckDraft *let)
{
	if (count_parts(reference) == 2 && strcmp(part(reference, 1), "value") == 0)
	{
		refuse_if_resolved(reference, psprintf("%s.value", let->step->name));
		return gck_fragment_expand(reference->compiler, let);
	}
	if (!reference->tentative)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("\"%s\" has only the field \"value\"", let->step->name),
				errhint("Write %s.value.", let->step->name),
				parser_errposition(reference->parser, reference->ref->location));
	return NULL;
}

/* The parser's hook for a column reference.  "resolved" is what the server made of it. */
static Node *
column_hook(ParseState *parser, ColumnRef *ref, Node *resolved)
{
	GckCompiler *compiler = parser->p_ref_hook_state;
	Reference reference = {compiler, parser, ref, resolved != NULL};
	GckVariable *variable;
	GckDraft *let;

	/* A bare column of a table keeps its meaning, whatever the steps are called. */
	if (!IsA(llast(ref->fields), String) || (resolved && list_length(ref->fields) == 1))
		return NULL;
	if ((let = find_let(&reference)) != NULL)
	{
		Node *value = resolve_let(&reference, let);

		/* One that only renames a variable is that variable, and takes a type as it would. */
		if ((variable = gck_names_variable(compiler, value)) == NULL)
			return value;
	}
	else if ((variable = resolve(&reference)) == NULL)
		return NULL;
	refuse_if_resolved(&reference, variable->name);

	if (variable->shape && variable->type == gck_shape_type(variable->shape))
		return (Node *) gck_literal_param(compiler, variable, ref->location);
	return (Node *) gck_names_param(compiler, variable, ref->location);
}

/* Lets a parser resolve the contract's names. */
void
gck_names_install(ParseState *parser, void *compiler)
{
	parser->p_post_columnref_hook = column_hook;
	parser->p_coerce_param_hook = gck_literal_coerce;
	parser->p_ref_hook_state = compiler;
}

/* The variable that a node stands for, or NULL if it is not one of our parameters. */
GckVariable *
gck_names_variable(const GckCompiler *compiler, const Node *node)
{
	if (node == NULL || !IsA(node, Param) || ((const Param *) node)->paramkind != PARAM_EXTERN)
		return NULL;
	return list_nth(compiler->contract->variables, ((const Param *) node)->paramid - 1);
}

/* Does a raw node name something in the proposal or the context? */
bool
gck_names_is_field(const GckCompiler *compiler, const Node *raw)
{
	const char *first;
	ListCell *cell;

	if (!IsA(raw, ColumnRef) || !IsA(linitial(((const ColumnRef *) raw)->fields), String))
		return false;
	first = strVal(linitial(((const ColumnRef *) raw)->fields));
	foreach(cell, compiler->contract->loops)
	{
		if (pg_strcasecmp(((GckStep *) lfirst(cell))->name, first) == 0)
			return true;
	}
	return strcmp(first, "p") == 0 || strcmp(first, "ctx") == 0;
}

/* The same field, read as another type. */
GckVariable *
gck_names_retype(GckCompiler *compiler, const GckVariable *variable, Oid type)
{
	GckVariable wanted = *variable;

	Assert(variable->shape != NULL && OidIsValid(type));
	wanted.type = type;
	return intern(compiler, &wanted);
}
