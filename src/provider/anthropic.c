/*
 * anthropic.c
 *		Anthropic's Messages API.
 */
#include "postgres.h"

#include "provider/reading.h"
#include "provider/tool.h"

static const GckFinish finishes[] = {
	{"end_turn", NULL},
	{"tool_use", NULL},
	{"stop_sequence", NULL},
	{"refusal", GCK_REFUSED},
	{"max_tokens", GCK_TRUNCATED},
	{"model_context_window_exceeded", GCK_TRUNCATED},
	{"pause_turn", GCK_INCOMPLETE},
	{"compaction", GCK_INCOMPLETE},
	{"server_timeout", GCK_INCOMPLETE},
	{"schema_enforcement_failed", GCK_PROVIDER_ERROR},
	{NULL, NULL},
};

/* Thoughts, and the work of tools that have already run. */
static const char *const passive_blocks[] = {
	"thinking",
	"redacted_thinking",
	"compaction",
	"container_upload",
	"server_tool_use",
	"web_search_tool_result",
	"web_fetch_tool_result",
	"code_execution_tool_result",
	"bash_code_execution_tool_result",
	"text_editor_code_execution_tool_result",
	"tool_search_tool_result",
	"advisor_tool_result",
	"mcp_tool_use",
	"mcp_tool_result",
	"mcp_tool_listing",
	NULL,
};

/* Reads one block of a message's content. */
static void
read_block(GckReading *reading, const GckSpan *block)
{
	if (gck_read_is(reading, block, "type", "text"))
		gck_read_text(reading, block, "text");
	else if (gck_read_is(reading, block, "type", "tool_use"))
		gck_read_call(reading, gck_read_string(reading, block, "id"),
					  gck_read_tool_name(reading, block, "toolset_name"),
					  gck_read_member(reading, block, "input"));
	else if (gck_read_is(reading, block, "type", "fallback"))
	{
		/* What came before is from a model that then declined. */
		reading->answer = NULL;
		reading->calls = NIL;
	}
	else if (!gck_provider_listed(gck_read_string(reading, block, "type"), passive_blocks))
		gck_read_unknown_block(reading);
}

/* Reads a message. */
static void
read_message(GckReading *reading, const GckSpan *body)
{
	const GckSpan *details = gck_read_member(reading, body, "stop_details");
	const char *reason = gck_read_string(reading, body, "stop_reason");
	const char *explanation = gck_read_string(reading, details, "explanation");
	List *blocks = gck_read_elements(reading, body, "content");
	ListCell *cell;

	if (reason == NULL && gck_read_member(reading, body, "content") == NULL)
		return;
	if (explanation == NULL)
		explanation = gck_read_string(reading, details, "category");
	gck_read_role(reading, body, "assistant");
	reading->awaits_tool = gck_read_is(reading, body, "stop_reason", "tool_use");

	/* With no details, a refusal's reason is what the model wrote. */
	if (explanation == NULL && blocks != NIL &&
		gck_read_is(reading, body, "stop_reason", "refusal"))
		explanation = gck_read_string(reading, llast(blocks), "text");
	gck_read_finish(reading, reason, finishes, explanation);
	foreach(cell, blocks)
		read_block(reading, lfirst(cell));
}

/* An element of "tools". */
static GckDoc *
define_tool(const GckTool *tool)
{
	return gck_tool_put(gck_doc_object(), tool, "input_schema", tool->schema);
}

const GckProvider gck_provider_anthropic = {
	.name = "anthropic",
	.read = read_message,
	.define_tool = define_tool,
	.name_punctuation = "_-",
	.max_name = 128,
	.checks_property_names = true,
	.checks_schema = true,
	.not_at_root = gck_tool_unions,
	.strict_mode = GCK_STRICT_ANTHROPIC,
};
