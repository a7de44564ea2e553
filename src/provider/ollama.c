/*
 * ollama.c
 *		Ollama's /api/chat and /api/generate.
 */
#include "postgres.h"

#include "provider/reading.h"
#include "provider/tool.h"

static const GckFinish finishes[] = {
	{"stop", NULL}, {"length", GCK_TRUNCATED}, {"load", GCK_INCOMPLETE}, {"unload", GCK_INCOMPLETE},
	{NULL, NULL},
};

/* Reads an answer of /api/chat, or of /api/generate, which has its text and calls at the top. */
static void
read_response(GckReading *reading, const GckSpan *body)
{
	const GckSpan *done = gck_read_member(reading, body, "done");
	const GckSpan *message = gck_read_typed(reading, body, "message", GCK_JSON_OBJECT);
	List *calls = list_concat(gck_read_elements(reading, message, "tool_calls"),
							  gck_read_elements(reading, body, "tool_calls"));
	bool finished = done != NULL && done->kind == GCK_JSON_TRUE;
	ListCell *cell;

	if (done == NULL && message == NULL && gck_read_member(reading, body, "response") == NULL)
		return;
	if (done != NULL && done->kind == GCK_JSON_FALSE)
		gck_read_reject(reading, GCK_INCOMPLETE, GCK_READ_STREAM);
	gck_read_finish(reading, finished ? gck_read_string(reading, body, "done_reason") : NULL,
					finishes, NULL);
	gck_read_role(reading, message, "assistant");
	if (message != NULL)
		gck_read_text(reading, message, "content");
	else
		gck_read_text(reading, body, "response");
	foreach(cell, calls)
	{
		const GckSpan *function = gck_read_member(reading, lfirst(cell), "function");

		gck_read_call(reading, gck_read_string(reading, lfirst(cell), "id"),
					  gck_read_string(reading, function, "name"),
					  gck_read_member(reading, function, "arguments"));
	}
}

/* A tool in OpenAI's style, without a strict mode. */
static GckDoc *
define_tool(const GckTool *tool)
{
	GckDoc *definition = gck_tool_function();

	gck_doc_put(definition, "function",
				gck_tool_put(gck_doc_object(), tool, "parameters", tool->schema));
	return definition;
}

const GckProvider gck_provider_ollama = {
	.name = "ollama",
	.read = read_response,
	.define_tool = define_tool,
};
