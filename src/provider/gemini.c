/*
 * gemini.c
 *		Google's generateContent API.  Its Python SDK writes member names in snake_case.
 */
#include "postgres.h"

#include "provider/reading.h"
#include "provider/tool.h"

static const GckFinish finishes[] = {
	{"STOP", NULL},
	{"MAX_TOKENS", GCK_TRUNCATED},
	{"SAFETY", GCK_FILTERED},
	{"RECITATION", GCK_FILTERED},
	{"LANGUAGE", GCK_FILTERED},
	{"BLOCKLIST", GCK_FILTERED},
	{"PROHIBITED_CONTENT", GCK_FILTERED},
	{"SPII", GCK_FILTERED},
	{"MODEL_ARMOR", GCK_FILTERED},
	{"IMAGE_SAFETY", GCK_FILTERED},
	{"IMAGE_PROHIBITED_CONTENT", GCK_FILTERED},
	{"IMAGE_RECITATION", GCK_FILTERED},
	{"MALFORMED_FUNCTION_CALL", GCK_PROVIDER_ERROR},
	{"UNEXPECTED_TOOL_CALL", GCK_PROVIDER_ERROR},
	{"TOO_MANY_TOOL_CALLS", GCK_PROVIDER_ERROR},
	{"CONTINUATION", GCK_INCOMPLETE},
	{"NO_IMAGE", GCK_INCOMPLETE},
	{"IMAGE_OTHER", GCK_INCOMPLETE},
	{"OTHER", GCK_INCOMPLETE},
	{"FINISH_REASON_UNSPECIFIED", GCK_INCOMPLETE},
	{NULL, NULL},
};

static const char *const part_members[] = {
	"text",
	"functionCall",
	"thought",
	"thoughtSignature",
	"partMetadata",
	"toolCall",
	"toolResponse",
	"functionResponse",
	"executableCode",
	"codeExecutionResult",
	"inlineData",
	"fileData",
	"audioTranscription",
	"mediaResolution",
	"mediaProcessing",
	"speechMetadata",
	"videoMetadata",
	NULL,
};

/* The parts of a candidate's content. */
static List *
parts_of(GckReading *reading, const GckSpan *candidate)
{
	return gck_read_elements(reading, gck_read_member(reading, candidate, "content"), "parts");
}

/* Anything but false counts, so that an odd value keeps a part out. */
static bool
has_flag(GckReading *reading, const GckSpan *object, const char *name)
{
	const GckSpan *flag = gck_read_member(reading, object, name);

	return flag != NULL && flag->kind != GCK_JSON_FALSE;
}

/* Does the candidate call any tool outside its thoughts? */
static bool
candidate_has_calls(GckReading *reading, const GckSpan *candidate)
{
	List *parts = parts_of(reading, candidate);
	ListCell *cell;

	foreach(cell, parts)
		if (gck_read_member(reading, lfirst(cell), "functionCall") &&
			!has_flag(reading, lfirst(cell), "thought"))
			return true;
	return false;
}

/* Reads one part of a candidate's content. */
static void
read_part(GckReading *reading, const GckSpan *part)
{
	const GckSpan *call = gck_read_member(reading, part, "functionCall");

	gck_read_only(reading, part, part_members);
	if (has_flag(reading, part, "thought"))
		return;
	gck_read_text(reading, part, "text");
	if (has_flag(reading, call, "willContinue") ||
		gck_read_elements(reading, call, "partialArgs") != NIL)
		gck_read_reject(reading, GCK_INCOMPLETE, "a tool call is only a piece of a stream");
	if (call != NULL)
		gck_read_call(reading, gck_read_string(reading, call, "id"),
					  gck_read_string(reading, call, "name"),
					  gck_read_member(reading, call, "args"));
}

/* Rejects a response whose prompt was blocked. */
static void
read_feedback(GckReading *reading, const GckSpan *feedback)
{
	const char *message = gck_read_string(reading, feedback, "blockReasonMessage");

	if (gck_read_member(reading, feedback, "blockReason") != NULL)
		gck_read_reject(reading, GCK_FILTERED,
						message ? message : gck_read_string(reading, feedback, "blockReason"));
}

/* Reads a generateContent response. */
static void
read_response(GckReading *reading, const GckSpan *body)
{
	const GckSpan *candidate;
	List *parts;
	ListCell *cell;

	reading->snake_case = true;
	read_feedback(reading, gck_read_member(reading, body, "promptFeedback"));
	candidate = gck_read_choose(reading, gck_read_elements(reading, body, "candidates"),
								candidate_has_calls);
	gck_read_finish(reading, gck_read_string(reading, candidate, "finishReason"), finishes,
					gck_read_string(reading, candidate, "finishMessage"));
	gck_read_role(reading, gck_read_member(reading, candidate, "content"), "model");
	parts = parts_of(reading, candidate);
	foreach(cell, parts)
		read_part(reading, lfirst(cell));
}

/* An element of "functionDeclarations". */
static GckDoc *
define_tool(const GckTool *tool)
{
	return gck_tool_put(gck_doc_object(), tool,
						tool->gemini_dialect ? "parameters" : "parametersJsonSchema", tool->schema);
}

const GckProvider gck_provider_gemini = {
	.name = "gemini",
	.read = read_response,
	.define_tool = define_tool,
	.name_punctuation = "_-.:",
	.max_name = 128,
	.name_starts_with_letter = true,
	.max_tools = 512,
	.takes_gemini_dialect = true,
};
