/*
 * tool_functions.c
 *		gate_tool and gate_tools.
 *
 * Both read the catalog's text and compile no contract, so one that no longer fits its tables
 * cannot hide the others.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/parser.h"

#include "base/arguments.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "provider/tool.h"
#include "json/convert.h"

/* Is the statement an INSERT that changes no existing row? */
static bool
only_inserts(const char *statement)
{
	List *parsed = raw_parser(statement, RAW_PARSE_DEFAULT);
	const Node *node = list_length(parsed) == 1 ? linitial_node(RawStmt, parsed)->stmt : NULL;
	const InsertStmt *insert = (const InsertStmt *) node;

	return node != NULL && IsA(node, InsertStmt) && insert->withClause == NULL &&
		   (insert->onConflictClause == NULL ||
			insert->onConflictClause->action == ONCONFLICT_NOTHING);
}

/* The definition of one version; NULL, after a report, if the provider cannot take it. */
static GckDoc *
define_version(GckToolList *list, const GckOperation *operation, const GckVersion *version)
{
	List *rows = gck_private_select(
		"SELECT schema, jsonb_path_query_array(steps, '$[*] ? (@.kind == \"effect\").statement') "
		"FROM gatecheck.version WHERE operation = $1 AND version = $2",
		GCK_VALUES(gck_text_value(operation->name), gck_text_value(version->name)));
	GckTool tool = {.name = operation->name, .description = version->description};
	const GckValue *row;
	const char *schema;
	GckJson effects;

	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("operation \"%s\" was dropped concurrently", operation->name));
	row = linitial(rows);
	schema = gck_value_text(row[0]);
	tool.schema = gck_doc_parse(schema, (int) strlen(schema));

	/* Without effects the caller writes, and may write anything. */
	effects = gck_json_root(gck_value_pointer(row[1]));
	tool.only_adds = gck_json_count(effects) > 0;
	for (uint32 i = 0; tool.only_adds && i < gck_json_count(effects); i++)
		tool.only_adds = only_inserts(gck_json_to_cstring(gck_json_child(effects, i)));
	return gck_tool_define(list, &tool);
}

PG_FUNCTION_INFO_V1(gatecheck_tool);

/* gate_tool(operation, provider, version) */
Datum
gatecheck_tool(PG_FUNCTION_ARGS)
{
	const GckOperation *operation = gck_operation_get(gck_required_text(fcinfo, 0));
	GckToolList list = {gck_provider_get(gck_required_text(fcinfo, 1)), ERROR};
	const char *name = gck_optional_text(fcinfo, 2);
	const GckVersion *version;

	gck_privilege_require(operation, GCK_PRIVILEGE_ADMIT, NULL);
	version = gck_version_get(operation, name);
	if (name == NULL && version->state != GCK_STATE_ENFORCE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("operation \"%s\" has no enforced version", operation->name),
				errhint("Enforce one with gate_set_state, or name a version."));
	PG_RETURN_TEXT_P(cstring_to_text(gck_doc_text(define_version(&list, operation, version))));
}

/* The enforced version of an operation that the current user may admit; otherwise NULL. */
static const GckVersion *
offered_version(const GckOperation *operation)
{
	const GckVersion *version;

	if (operation == NULL || operation->versions == NIL ||
		!gck_privilege_held(operation, GCK_PRIVILEGE_ADMIT, NULL))
		return NULL;
	version = gck_version_get(operation, NULL);
	return version->state == GCK_STATE_ENFORCE ? version : NULL;
}

PG_FUNCTION_INFO_V1(gatecheck_tools);

/* gate_tools(provider), in order of name.  What is left out is named in a warning. */
Datum
gatecheck_tools(PG_FUNCTION_ARGS)
{
	GckToolList list = {gck_provider_get(gck_required_text(fcinfo, 0)), WARNING};
	List *names =
		gck_private_select("SELECT operation FROM gatecheck.operation ORDER BY 1", 0, NULL);
	GckDoc *tools = gck_doc_array();
	int count = 0;
	ListCell *cell;

	foreach(cell, names)
	{
		const GckOperation *operation =
			gck_operation_find(gck_value_text(*(GckValue *) lfirst(cell)));
		const GckVersion *version = offered_version(operation);
		GckDoc *tool = version ? define_version(&list, operation, version) : NULL;

		CHECK_FOR_INTERRUPTS();
		if (tool == NULL)
			continue;
		if (++count > list.provider->max_tools && list.provider->max_tools > 0)
		{
			ereport(
				WARNING, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("provider \"%s\" takes at most %d tools in one request", list.provider->name,
					   list.provider->max_tools),
				errdetail("Operation \"%s\" and those after it are left out.", operation->name),
				errhint("Choose the tools with gate_tool, or grant the role fewer operations."));
			break;
		}
		gck_doc_append(tools, tool);
	}
	PG_RETURN_TEXT_P(cstring_to_text(gck_doc_text(tools)));
}
