/*
 * bedrock.c
 *		Amazon Bedrock's Converse API.
 */
#include "postgres.h"

#include "provider/reading.h"
#include "provider/tool.h"

static const GckFinish finishes[] = {
	{"end_turn", NULL},
	{"tool_use", NULL},
	{"stop_sequence", NULL},
	{"max_tokens", GCK_TRUNCATED},
	{"model_context_window_exceeded", GCK_TRUNCATED},
	{"guardrail_intervened", GCK_FILTERED},
	{"content_filtered", GCK_FILTERED},
	{"malformed_model_output", GCK_PROVIDER_ERROR},
	{"malformed_tool_use", GCK_PROVIDER_ERROR},
	{NULL, NULL},
};

static const char *const block_members[] = {
	"text",			"citationsContent",
	"toolUse",		"reasoningContent",
	"toolResult",	"toolAddition",
	"toolRemoval",	"searchResult",
	"guardContent", "cachePoint",
	"document",		"image",
	"audio",		"video",
	NULL,
};

/* Reads one block of a message's content. */
static void
read_block(GckReading *reading, const GckSpan *block)
{
	const GckSpan *call = gck_read_member(reading, block, "toolUse");
	List *cited =
		gck_read_elements(reading, gck_read_member(reading, block, "citationsContent"), "content");
	ListCell *cell;

	gck_read_only(reading, block, block_members);
	gck_read_text(reading, block, "text");
	foreach(cell, cited)
		gck_read_text(reading, lfirst(cell), "text");

	if (call == NULL || gck_read_is(reading, call, "type", "server_tool_use"))
		return;
	if (gck_read_member(reading, call, "type") && !gck_read_is(reading, call, "type", "tool_use"))
		gck_read_unknown_block(reading);
	gck_read_call(reading, gck_read_string(reading, call, "toolUseId"),
				  gck_read_string(reading, call, "name"), gck_read_member(reading, call, "input"));
}

/* An exception's body has only a message; boto3 puts it under "Error". */
static void
read_exception(GckReading *reading, const GckSpan *body)
{
	const GckSpan *error = gck_read_member(reading, body, "Error");
	const char *message = gck_read_string(reading, error ? error : body, "Message");

	if (message == NULL)
		message = gck_read_string(reading, body, "message");
	if (message != NULL || error != NULL || gck_read_member(reading, body, "__type") != NULL)
		gck_read_reject(reading, GCK_PROVIDER_ERROR, message);
}

/* Reads a Converse response, or an exception. */
static void
read_response(GckReading *reading, const GckSpan *body)
{
	const GckSpan *message =
		gck_read_member(reading, gck_read_member(reading, body, "output"), "message");
	const char *reason = gck_read_string(reading, body, "stopReason");
	List *blocks = gck_read_elements(reading, message, "content");
	ListCell *cell;

	read_exception(reading, body);
	if (reason == NULL && message == NULL)
		return;
	gck_read_finish(reading, reason, finishes, NULL);
	gck_read_role(reading, message, "assistant");
	reading->awaits_tool = gck_read_is(reading, body, "stopReason", "tool_use");
	foreach(cell, blocks)
		read_block(reading, lfirst(cell));
}

/* An element of "toolConfig.tools". */
static GckDoc *
define_tool(const GckTool *tool)
{
	GckDoc *definition = gck_doc_object();
	GckDoc *input = gck_doc_object();

	gck_doc_put(input, "json", tool->schema);
	gck_doc_put(definition, "toolSpec", gck_tool_put(gck_doc_object(), tool, "inputSchema", input));
	return definition;
}

const GckProvider gck_provider_bedrock = {
	.name = "bedrock",
	.read = read_response,
	.define_tool = define_tool,
	.name_punctuation = "_-",
	.max_name = 64,
	.checks_schema = true,
	.not_at_root = gck_tool_unions,
	.strict_mode = GCK_STRICT_ANTHROPIC,
};
