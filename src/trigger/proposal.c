/*
 * proposal.c
 *		From a new row to a proposal and a context.
 *
 * The proposal is text, so that it meets the parser and its limits as any other does.  Expressions
 * run as the inserter, with the search path and time zone that gate_attach was called with.
 *
 * A renamed column still answers to its former name, until another takes that.  Otherwise a rename
 * would leave an optional property out of the proposal, and its column unchecked.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/name_match.h"
#include "trigger/attachment.h"
#include "trigger/guard.h"
#include "json/builder.h"
#include "json/convert.h"
#include "json/parse.h"

typedef struct Field
{
	char *label;	 /* its name as JSON, and a colon */
	bool is_string;	 /* otherwise its value is JSON text already */
	bool sends_null; /* otherwise a NULL is left out, and the schema's default applies */
} Field;

typedef struct FieldSet
{
	const GckVersion *version;
	List *fields;
	GckRowExpr *values;
	const char *lacking; /* a required property that no column is named after */
} FieldSet;

typedef struct Scope
{
	GckAttachment *attachment;
	Relation table;
	List *present; /* its columns' names */
	List *former;
	bool saw_whole_row;
} Scope;

/* Adds the columns that an expression uses to those that the verdict rests on. */
static bool
add_checked_columns(Node *node, GckAttachment *attachment)
{
	if (node != NULL && IsA(node, Param))
		attachment->checked = bms_add_member(attachment->checked, ((Param *) node)->paramid);
	return expression_tree_walker(node, add_checked_columns, attachment);
}

/* The column that has this name, or had it; InvalidAttrNumber if there is none. */
static AttrNumber
column_named(const Scope *scope, const char *name)
{
	GckJson present = gck_json_get(gck_json_root(scope->attachment->source.renamed), name);
	int attnum = attnameAttNum(scope->table, name, true);

	if (attnum == InvalidAttrNumber && present.kind == GCK_JSON_STRING)
		attnum = attnameAttNum(scope->table, gck_json_to_cstring(present), false);
	return (AttrNumber) attnum;
}

/* The parser's hook for NEW, and for NEW.<column>. */
static Node *
resolve_new(ParseState *parser, ColumnRef *reference)
{
	Scope *scope = parser->p_ref_hook_state;
	Node *first = linitial(reference->fields);
	Node *last = llast(reference->fields);
	AttrNumber attnum = 0;
	Node *column;

	if (list_length(reference->fields) > 2 || !IsA(first, String) ||
		strcmp(strVal(first), "new") != 0)
		return NULL;
	if (last != first && IsA(last, String))
	{
		attnum = column_named(scope, strVal(last));
		if (attnum == InvalidAttrNumber)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of table \"%s\" does not exist", strVal(last),
						   RelationGetRelationName(scope->table)),
					errhint("Call gate_attach with an expression over the table's columns."));
	}
	column = (Node *) gck_row_expr_column(scope->table, attnum, 0);
	if (attnum == 0)
		scope->saw_whole_row = true;
	else
		add_checked_columns(column, scope->attachment);
	return column;
}

/* Makes the parser resolve NEW. */
static void
install_hooks(ParseState *parser, void *scope)
{
	parser->p_pre_columnref_hook = resolve_new;
	parser->p_ref_hook_state = scope;
}

/* Makes an error point into our text, and not into the statement that the client sent. */
static void
show_position(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

/* Parses and analyzes text that would follow the word SELECT. */
static Query *
analyze(Scope *scope, const char *text)
{
	ErrorContextCallback callback = {error_context_stack, show_position, pstrdup(text)};
	Query *select;

	error_context_stack = &callback;
	select = parse_analyze_withcb(linitial(raw_parser(text, RAW_PARSE_PLPGSQL_EXPR)), text,
								  install_hooks, scope, NULL);
	error_context_stack = callback.previous;
	return select;
}

/* Compiles the proposal or the context, cast to the wanted type.  "what" names it in errors. */
static GckRowExpr *
compile_expression(Scope *scope, const char *what, const char *text, Oid wanted)
{
	GckAttachment *attachment = scope->attachment;
	Query *select = analyze(scope, text);
	TargetEntry *target;
	GckRowExpr *expr;
	Oid type;

	if (list_length(select->targetList) != 1 || select->jointree->fromlist != NIL ||
		select->jointree->quals != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("%s must be exactly one expression", what),
				errhint("Put a query in parentheses."));
	target = linitial(select->targetList);
	type = exprType((Node *) target->expr);
	if (getBaseType(type) != JSONBOID && getBaseType(type) != JSONOID &&
		TypeCategory(type) != TYPCATEGORY_STRING)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s must be of type jsonb, json or text, not %s", what, format_type_be(type)),
			errhint("Build it with jsonb_build_object or to_jsonb."));
	target->expr = (Expr *) coerce_to_target_type(NULL, (Node *) target->expr, type, wanted, -1,
												  COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
	expr = gck_row_expr_create(attachment->plans, select);
	if (scope->saw_whole_row)
		attachment->over_whole_row = lappend(attachment->over_whole_row, expr);
	scope->saw_whole_row = false;
	return expr;
}

/* That very name, or else the only one that differs from it in letter case alone; or NULL. */
static const char *
match_name(const List *names, const char *name)
{
	int position = gck_name_match(names, name).position;

	return names == NIL || position < 0 ? NULL : list_nth(names, position);
}

/* The names of a table's columns. */
static List *
present_names(TupleDesc columns)
{
	List *names = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		if (!TupleDescAttr(columns, i)->attisdropped)
			names = lappend(names, NameStr(TupleDescAttr(columns, i)->attname));
	}
	return names;
}

/* The names that columns have had since the table was attached. */
static List *
former_names(GckJson renamed)
{
	List *names = NIL;

	for (uint32 i = 0; i < gck_json_count(renamed); i++)
		names = lappend(names, gck_json_to_cstring(gck_json_child(renamed, i)));
	return names;
}

/* The column that holds a property; NULL if none does. */
static Form_pg_attribute
column_for(const Scope *scope, const char *property)
{
	const GckAttachment *attachment = scope->attachment;
	const char *name = match_name(scope->present, property);
	AttrNumber attnum;

	if (name == NULL)
		name = match_name(scope->former, property);
	attnum = name ? column_named(scope, name) : InvalidAttrNumber;
	return attnum > 0 ? TupleDescAttr(attachment->columns, attnum - 1) : NULL;
}

/* Adds the SQL for a field's value, as text, to a select list. */
static Field *
make_field(const GckShape *root, const char *name, Form_pg_attribute column, StringInfo sql)
{
	const GckShape *shape = gck_shape_field(root, name);
	Oid type = getBaseType(column->atttypid);
	bool is_number = type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;
	Field *field = palloc(sizeof(Field));
	StringInfoData label;

	initStringInfo(&label);
	escape_json(&label, name);
	field->label = psprintf("%s:", label.data);
	field->sends_null = gck_shape_requires(root, name, false) && gck_shape_takes_null(shape);

	/* A contract compares a string with an integer column, so such a column may spell one. */
	field->is_string = type == TEXTOID || type == VARCHAROID || type == BPCHAROID ||
					   (is_number && gck_shape_type(shape) == TEXTOID &&
						gck_shape_kinds(shape) == GCK_KIND(GCK_JSON_STRING));
	appendStringInfo(sql, "%s%s(NEW.%s)::pg_catalog.text", sql->len > 0 ? ", " : "",
					 field->is_string || is_number || type == BOOLOID ? "" : "pg_catalog.to_json",
					 quote_identifier(NameStr(column->attname)));
	return field;
}

/* Compiles the SELECT of the columns that a version's schema names. */
static FieldSet *
compile_fields(Scope *scope, const GckVersion *version)
{
	GckAttachment *attachment = scope->attachment;
	const GckShape *root = gck_shape_root(gck_contract_get(attachment->operation, version)->schema);
	FieldSet *set = palloc0(sizeof(FieldSet));
	StringInfoData sql;
	ListCell *cell;

	set->version = version;
	initStringInfo(&sql);
	foreach(cell, gck_shape_field_names(root))
	{
		Form_pg_attribute column = column_for(scope, lfirst(cell));

		if (column && gck_shape_field(root, lfirst(cell)))
			set->fields = lappend(set->fields, make_field(root, lfirst(cell), column, &sql));
		else if (set->lacking == NULL && gck_shape_requires(root, lfirst(cell), true))
			set->lacking = lfirst(cell);
	}
	set->values = gck_row_expr_create(attachment->plans, analyze(scope, sql.data));
	return set;
}

/*
 * Compiles the proposal and the context.  "table" is the one that was attached, and the
 * attachment's settings are imposed.
 */
void
gck_proposal_compile(GckAttachment *attachment, Relation table, const List *versions)
{
	const GckAttachmentSource *source = &attachment->source;
	Scope scope = {attachment, table, present_names(attachment->columns),
				   former_names(gck_json_root(source->renamed)), false};
	ListCell *cell;

	Assert(RelationGetRelid(table) == source->relid && versions != NIL);
	if (source->context)
		attachment->context = compile_expression(&scope, "context", source->context, JSONBOID);
	if (source->proposal)
		attachment->proposal = compile_expression(&scope, "proposal", source->proposal, TEXTOID);
	foreach(cell, source->proposal ? NIL : versions)
		attachment->field_sets =
			lappend(attachment->field_sets, compile_fields(&scope, lfirst(cell)));
}

/* Raises if the columns alone could never make a proposal that passes the schema. */
void
gck_proposal_check_fields(const GckAttachment *attachment)
{
	const FieldSet *set = attachment->field_sets != NIL ? linitial(attachment->field_sets) : NULL;
	const char *table = get_rel_name(attachment->source.relid);

	if (set && (set->lacking || set->fields == NIL))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				set->lacking ? errmsg("table \"%s\" has no column for required property \"%s\"",
									  table, set->lacking)
							 : errmsg("table \"%s\" has no column that the schema names", table),
				errhint("Pass proposal => an expression that builds the proposal from NEW."));
}

/* Appends a field's value as JSON. */
static void
append_value(StringInfo json, const Field *field, NullableDatum value)
{
	if (value.isnull)
		appendStringInfoString(json, "null");
	else if (field->is_string)
		escape_json(json, TextDatumGetCString(value.value));
	else
		appendStringInfoString(json, TextDatumGetCString(value.value));
}

/* Sets the request's text to the JSON object of a row's fields. */
static void
write_fields(const FieldSet *set, ParamListInfo row, GckRequest *request)
{
	const NullableDatum *values = gck_row_expr_run(set->values, row);
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	appendStringInfoChar(&json, '{');
	foreach(cell, set->fields)
	{
		const Field *field = lfirst(cell);
		NullableDatum value = values[foreach_current_index(cell)];

		if (value.isnull && !field->sends_null)
			continue;
		if (json.len > 1)
			appendStringInfoChar(&json, ',');
		appendStringInfoString(&json, field->label);
		append_value(&json, field, value);
	}
	appendStringInfoChar(&json, '}');
	request->text = json.data;
	request->length = json.len;
}

/* A row that names another of the enforced versions is read by that one's schema. */
static void
propose_columns(const GckAttachment *attachment, ParamListInfo row, GckRequest *request)
{
	const FieldSet *first = linitial(attachment->field_sets);
	const char *field = first->version->version_field;
	GckViolation *ignored;
	const Jsonb *given;
	const char *named;
	ListCell *cell;

	write_fields(first, row, request);
	if (field == NULL || list_length(attachment->field_sets) == 1)
		return;
	given = gck_json_parse(request->text, request->length, &ignored);
	named = given ? gck_json_to_cstring(gck_json_get(gck_json_root(given), field)) : NULL;
	for_each_from(cell, attachment->field_sets, 1)
	{
		if (named && strcmp(((FieldSet *) lfirst(cell))->version->name, named) == 0)
			write_fields(lfirst(cell), row, request);
	}
}

/* Evaluates the proposal or the context for a row.  Returns NULL for a null. */
static void *
evaluate(const char *what, const GckRowExpr *expr, ParamListInfo row)
{
	const NullableDatum *value = gck_row_expr_run(expr, row);

	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("an attachment's %s must have exactly one value", what),
				errhint("Call gate_attach with an expression that returns no set."));
	return value->isnull ? NULL : PG_DETOAST_DATUM(value->value);
}

/* Sets the request's text, and its context before any grant is applied. */
void
gck_proposal_make(const GckAttachment *attachment, ParamListInfo row, GckRequest *request)
{
	GckRunAs run_as;

	gck_run_as_enter(&run_as, attachment->environment);
	request->context = attachment->context ? evaluate("context", attachment->context, row) : NULL;
	if (attachment->proposal)
	{
		text *proposal = evaluate("proposal", attachment->proposal, row);

		request->text = proposal ? VARDATA(proposal) : "";
		request->length = proposal ? (int) (VARSIZE(proposal) - VARHDRSZ) : 0;
	}
	else
		propose_columns(attachment, row, request);
	gck_run_as_leave(&run_as);

	if (request->context == NULL)
		request->context = gck_json_empty_object();
}

/*
 * Would the two rows give another proposal or context?  Only its results tell which columns an
 * expression takes from the whole row.
 */
bool
gck_proposal_differs(const GckAttachment *attachment, ParamListInfo before, ParamListInfo after)
{
	bool differs = false;
	GckRunAs run_as;
	ListCell *cell;

	gck_run_as_enter(&run_as, attachment->environment);
	foreach(cell, attachment->over_whole_row)
	{
		const NullableDatum *a = gck_row_expr_run(lfirst(cell), before);
		const NullableDatum *b = gck_row_expr_run(lfirst(cell), after);

		differs |= a == NULL || b == NULL || !gck_guard_same_value(*a, *b, false, -1);
	}
	gck_run_as_leave(&run_as);
	return differs;
}
