/*
 * openai.c
 *		OpenAI's Chat Completions and Responses APIs.
 */
#include "postgres.h"

#include "provider/reading.h"
#include "provider/tool.h"

/* OpenAI's own words, and those of compatible servers and of proxies that pass on a vendor's. */
static const GckFinish chat_finishes[] = {
	{"stop", NULL},
	{"eos", NULL},
	{"eos_token", NULL},
	{"stop_sequence", NULL},
	{"end_turn", NULL},
	{"STOP", NULL},
	{"COMPLETE", NULL},
	{"tool_calls", NULL},
	{"tool_call", NULL},
	{"tool_use", NULL},
	{"function_call", NULL},
	{"length", GCK_TRUNCATED},
	{"max_tokens", GCK_TRUNCATED},
	{"MAX_TOKENS", GCK_TRUNCATED},
	{"model_length", GCK_TRUNCATED},
	{"content_filter", GCK_FILTERED},
	{"content_filtered", GCK_FILTERED},
	{"guardrail_intervened", GCK_FILTERED},
	{"sensitive", GCK_FILTERED},
	{"SAFETY", GCK_FILTERED},
	{"refusal", GCK_REFUSED},
	{"error", GCK_PROVIDER_ERROR},
	{NULL, NULL},
};

/* Those of them with which the model stopped for a tool. */
static const char *const tool_finishes[] = {
	"tool_calls", "tool_call", "tool_use", "function_call", NULL,
};

/* Mistral's parts of a message that are not the answer: thoughts and citations. */
static const char *const passive_parts[] = {"thinking", "reference", NULL};

/* Of a response, and of an item in it. */
static const GckFinish statuses[] = {
	{"completed", NULL},
	{"failed", GCK_PROVIDER_ERROR},
	{"incomplete", GCK_INCOMPLETE},
	{"in_progress", GCK_INCOMPLETE},
	{"queued", GCK_INCOMPLETE},
	{"cancelled", GCK_INCOMPLETE},
	{NULL, NULL},
};

static const GckFinish incomplete_reasons[] = {
	{"max_output_tokens", GCK_TRUNCATED},
	{"content_filter", GCK_FILTERED},
	{NULL, NULL},
};

/* Thoughts, and the work of tools that have already run. */
static const char *const passive_items[] = {
	"reasoning",
	"compaction",
	"additional_tools",
	"program",
	"program_output",
	"file_search_call",
	"web_search_call",
	"code_interpreter_call",
	"image_generation_call",
	"x_search_call",
	"code_execution_call",
	"view_image_call",
	"view_x_video_call",
	"tool_search_call",
	"tool_search_output",
	"shell_call",
	"shell_call_output",
	"mcp_call",
	"mcp_list_tools",
	"mcp_approval_response",
	"function_call_output",
	"custom_tool_call_output",
	"computer_call_output",
	"local_shell_call_output",
	"apply_patch_call_output",
	NULL,
};

/* xAI reports its own searches as calls of custom tools with these names. */
static const char *const xai_searches[] = {
	"x_keyword_search", "x_semantic_search", "x_user_search", "x_thread_fetch", NULL,
};

/* Requests to the application that are not for a gate. */
static const char *const waiting_items[] = {
	"computer_call", "local_shell_call", "apply_patch_call", "mcp_approval_request", NULL,
};

/* Reads a message's list of parts.  Those of this type are its text. */
static void
read_content(GckReading *reading, const GckSpan *message, const char *text_type, bool is_answer)
{
	List *parts = gck_read_elements(reading, message, "content");
	ListCell *cell;

	foreach(cell, parts)
	{
		const GckSpan *part = lfirst(cell);

		if (gck_read_is(reading, part, "type", "refusal"))
			gck_read_reject(reading, GCK_REFUSED, gck_read_string(reading, part, "refusal"));
		else if (gck_provider_listed(gck_read_string(reading, part, "type"), passive_parts))
			continue;
		else if (!gck_read_is(reading, part, "type", text_type))
			gck_read_unknown_block(reading);
		else if (is_answer)
			gck_read_text(reading, part, "text");
	}
}

/* Adds a call whose JSON text is in the member that "arguments" names. */
static void
read_chat_call(GckReading *reading, const char *id, const GckSpan *call, const char *arguments)
{
	gck_read_quoted_call(reading, id, gck_read_string(reading, call, "name"),
						 gck_read_member(reading, call, arguments));
}

/* A message's "function_call", unless that is a placeholder with neither name nor arguments. */
static const GckSpan *
old_style_call(GckReading *reading, const GckSpan *message)
{
	const GckSpan *call = gck_read_member(reading, message, "function_call");

	if (call != NULL && call->kind == GCK_JSON_OBJECT && !gck_read_filled(reading, call, "name") &&
		!gck_read_filled(reading, call, "arguments"))
		return NULL;
	return call;
}

/* Adds a chat message's calls. */
static void
read_chat_calls(GckReading *reading, const GckSpan *message)
{
	List *calls = gck_read_elements(reading, message, "tool_calls");
	const GckSpan *old_style = old_style_call(reading, message);
	ListCell *cell;

	if (calls == NIL && old_style != NULL)
		read_chat_call(reading, NULL, old_style, "arguments");
	foreach(cell, calls)
	{
		const GckSpan *call = lfirst(cell);
		const char *id = gck_read_string(reading, call, "id");

		if (gck_read_is(reading, call, "type", "custom"))
			read_chat_call(reading, id, gck_read_member(reading, call, "custom"), "input");
		else if (gck_read_is(reading, call, "type", "function") ||
				 !gck_read_member(reading, call, "type"))
			read_chat_call(reading, id, gck_read_member(reading, call, "function"), "arguments");
		else
			gck_read_unknown_block(reading);
	}
}

/* Does the choice call any tool? */
static bool
choice_has_calls(GckReading *reading, const GckSpan *choice)
{
	const GckSpan *message = gck_read_member(reading, choice, "message");

	return gck_read_elements(reading, message, "tool_calls") != NIL ||
		   old_style_call(reading, message) != NULL;
}

/* Reads a chat completion. */
static void
read_chat(GckReading *reading, const GckSpan *body)
{
	const GckSpan *choice =
		gck_read_choose(reading, gck_read_elements(reading, body, "choices"), choice_has_calls);
	const GckSpan *message = gck_read_typed(reading, choice, "message", GCK_JSON_OBJECT);
	const GckSpan *content = gck_read_member(reading, message, "content");
	const char *reason = gck_read_string(reading, choice, "finish_reason");

	if (message == NULL && gck_read_member(reading, choice, "delta"))
		gck_read_reject(reading, GCK_INCOMPLETE, GCK_READ_STREAM);
	/* Snowflake leaves the reason empty, even in what it calls a whole completion. */
	if (reason != NULL && reason[0] == '\0' &&
		gck_read_is(reading, body, "object", "chat.completion"))
		reason = "stop";
	if (gck_read_filled(reading, message, "refusal"))
		gck_read_reject(reading, GCK_REFUSED, gck_read_string(reading, message, "refusal"));
	gck_read_finish(reading, reason, chat_finishes, NULL);
	gck_read_role(reading, message, "assistant");
	reading->awaits_tool = gck_provider_listed(reason, tool_finishes);

	if (content != NULL && content->kind == GCK_JSON_ARRAY)
		read_content(reading, message, "text", true);
	else
		gck_read_text(reading, message, "content");
	read_chat_calls(reading, message);
}

/* Rejects an item that says it is not complete. */
static void
read_item_status(GckReading *reading, const GckSpan *item)
{
	if (gck_read_member(reading, item, "status") != NULL)
		gck_read_finish(reading, gck_read_string(reading, item, "status"), statuses, NULL);
}

/* Reads a message.  Commentary is no part of the answer. */
static void
read_item_message(GckReading *reading, const GckSpan *item)
{
	bool commentary = gck_read_is(reading, item, "phase", "commentary");

	if (!commentary && gck_read_member(reading, item, "phase") &&
		!gck_read_is(reading, item, "phase", "final_answer"))
		gck_read_unknown_block(reading);
	gck_read_role(reading, item, "assistant");
	read_content(reading, item, "output_text", !commentary);
	read_item_status(reading, item);
}

/* Adds a call whose JSON text is in the member that "arguments" names. */
static void
read_item_call(GckReading *reading, const GckSpan *item, const char *arguments)
{
	/* A program's call is whole, but stays in progress for as long as the program waits for it. */
	if (!gck_read_is(reading, gck_read_member(reading, item, "caller"), "type", "program") ||
		!gck_read_is(reading, item, "status", "in_progress"))
		read_item_status(reading, item);
	gck_read_quoted_call(reading, gck_read_string(reading, item, "call_id"),
						 gck_read_tool_name(reading, item, "namespace"),
						 gck_read_member(reading, item, arguments));
}

/*
 * Is the item a request that the application has yet to carry out?  "next" follows it, or is NULL.
 */
static bool
awaits_application(GckReading *reading, const GckSpan *item, const GckSpan *next)
{
	const GckSpan *environment = gck_read_member(reading, item, "environment");

	if (gck_read_is(reading, item, "type", "tool_search_call"))
		return gck_read_is(reading, item, "execution", "client");
	if (gck_read_is(reading, item, "type", "shell_call"))
		return environment ? !gck_read_is(reading, environment, "type", "container_reference")
						   : !gck_read_is(reading, next, "type", "shell_call_output");
	return gck_provider_listed(gck_read_string(reading, item, "type"), waiting_items);
}

/* Reads one item of a response's output. */
static void
read_item(GckReading *reading, const GckSpan *item, const GckSpan *next)
{
	const char *type = gck_read_string(reading, item, "type");

	if (gck_read_is(reading, item, "type", "message"))
		read_item_message(reading, item);
	else if (gck_read_is(reading, item, "type", "function_call"))
		read_item_call(reading, item, "arguments");
	else if (gck_read_is(reading, item, "type", "custom_tool_call"))
	{
		if (!gck_provider_listed(gck_read_string(reading, item, "name"), xai_searches))
			read_item_call(reading, item, "input");
	}
	else if (awaits_application(reading, item, next))
		reading->awaits_tool = true;
	else if (!gck_provider_listed(type, passive_items))
		gck_read_unknown_block(reading);
}

/* Reads a response of the Responses API. */
static void
read_responses(GckReading *reading, const GckSpan *body)
{
	const char *status = gck_read_string(reading, body, "status");
	const char *reason =
		gck_read_string(reading, gck_read_member(reading, body, "incomplete_details"), "reason");
	List *items = gck_read_elements(reading, body, "output");
	ListCell *cell;

	if (gck_read_is(reading, body, "type", "error"))
		gck_read_reject(reading, GCK_PROVIDER_ERROR, gck_read_string(reading, body, "message"));
	if (status == NULL && items == NIL)
		return;
	if (reason != NULL)
		gck_read_finish(reading, reason, incomplete_reasons, NULL);
	gck_read_finish(reading, status, statuses, NULL);
	foreach(cell, items)
		read_item(reading, lfirst(cell), lnext(items, cell) ? lfirst(lnext(items, cell)) : NULL);
}

/* "strict" is always there, because the Responses API takes its absence for true. */
static void
put_function(GckDoc *function, const GckTool *tool)
{
	gck_tool_put(function, tool, "parameters", tool->schema);
	gck_doc_put(function, "strict", gck_doc_boolean(tool->strict));
}

/* A tool for Chat Completions. */
static GckDoc *
define_chat_tool(const GckTool *tool)
{
	GckDoc *definition = gck_tool_function();

	put_function(gck_doc_put(definition, "function", gck_doc_object()), tool);
	return definition;
}

/* A tool for the Responses API. */
static GckDoc *
define_responses_tool(const GckTool *tool)
{
	GckDoc *definition = gck_tool_function();

	put_function(definition, tool);
	return definition;
}

static const char *const not_at_root[] = {"anyOf", "oneOf", "allOf", "not", "enum", NULL};

const GckProvider gck_provider_openai_chat = {
	.name = "openai_chat",
	.read = read_chat,
	.define_tool = define_chat_tool,
	.name_punctuation = "_-",
	.max_name = 64,
	.max_tools = 128,
	.checks_schema = true,
	.not_at_root = not_at_root,
	.strict_mode = GCK_STRICT_OPENAI,
};

const GckProvider gck_provider_openai_responses = {
	.name = "openai_responses",
	.read = read_responses,
	.define_tool = define_responses_tool,
	.name_punctuation = "_-",
	.max_name = 64,
	.max_tools = 128,
	.checks_schema = true,
	.not_at_root = not_at_root,
	.strict_mode = GCK_STRICT_OPENAI,
};
