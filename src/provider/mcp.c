/*
 * mcp.c
 *		The Model Context Protocol.  The proposal is the "tools/call" request that a server gets.
 */
#include "postgres.h"

#include "provider/reading.h"
#include "provider/tool.h"

/* Reads a "tools/call" request, which is one call. */
static void
read_request(GckReading *reading, const GckSpan *body)
{
	const GckSpan *params = gck_read_member(reading, body, "params");
	const GckSpan *id = gck_read_member(reading, body, "id");
	bool numbered = id != NULL && id->kind == GCK_JSON_NUMBER;

	if (!gck_read_is(reading, body, "method", "tools/call") ||
		gck_read_member(reading, body, "result"))
		gck_read_reject(reading, GCK_NOT_A_PROPOSAL, "expected a \"tools/call\" request");
	gck_read_call(
		reading, numbered ? pnstrdup(id->text, id->len) : gck_read_string(reading, body, "id"),
		gck_read_string(reading, params, "name"), gck_read_member(reading, params, "arguments"));
}

/* The hints are true of calls in a task, where a call that is repeated has no further effect. */
static GckDoc *
define_tool(const GckTool *tool)
{
	GckDoc *definition = gck_tool_put(gck_doc_object(), tool, "inputSchema", tool->schema);
	GckDoc *hints = gck_doc_put(definition, "annotations", gck_doc_object());

	gck_doc_put_string(definition, "title",
					   gck_doc_string_value(gck_doc_member(tool->schema, "title")));
	gck_doc_put(hints, "readOnlyHint", gck_doc_boolean(false));
	gck_doc_put(hints, "destructiveHint", gck_doc_boolean(!tool->only_adds));
	gck_doc_put(hints, "idempotentHint", gck_doc_boolean(true));
	gck_doc_put(hints, "openWorldHint", gck_doc_boolean(false));
	return definition;
}

const GckProvider gck_provider_mcp = {
	.name = "mcp",
	.read = read_request,
	.define_tool = define_tool,
	.name_punctuation = "_-.",
	.max_name = 128,
};
