/*
 * reading.h
 *		What each provider's reader is written with.
 *
 * A reader says what it finds and carries on: the first rejection stands, and outweighs every call.
 * Each function takes NULL, or a span of the wrong kind, so a reader need not check its way down.
 * A member that is null is taken as absent, because SDKs write their objects out that way.
 */
#ifndef GCK_PROVIDER_READING_H
#define GCK_PROVIDER_READING_H

#include "lib/stringinfo.h"

#include "provider/response.h"

/* What a streamed body, or a piece of one, is told. */
#define GCK_READ_STREAM "the response is streamed: put its pieces together into one response first"

struct GckReading
{
	GckViolation *rejection;
	List *calls;
	List *arguments;   /* the calls' spans, in the response's order */
	StringInfo answer; /* the text parts so far, still escaped; NULL if there were none */
	bool finished;	   /* the provider says that the model finished */
	bool awaits_tool;  /* the model stopped for a tool, so its text is no answer */
	bool snake_case;   /* members may also be spelled finish_reason for finishReason */
};

/* A finish reason, and the code that it gets.  A list of them ends with a NULL reason. */
typedef struct GckFinish
{
	const char *reason;
	const char *code; /* NULL if the model finished */
} GckFinish;

extern const GckSpan *gck_read_member(GckReading *reading, const GckSpan *object, const char *name);

/* The same for a member that must be of this kind, if it is there. */
extern const GckSpan *gck_read_typed(GckReading *reading, const GckSpan *object, const char *name,
									 GckJsonKind kind);

/* A member's string, cut to a length that suits a name or a detail.  NULL if it is no string. */
extern char *gck_read_string(GckReading *reading, const GckSpan *object, const char *name);

/* Is the member this string? */
extern bool gck_read_is(GckReading *reading, const GckSpan *object, const char *name,
						const char *string);

/* Is the member there, and not an empty string? */
extern bool gck_read_filled(GckReading *reading, const GckSpan *object, const char *name);

/* The elements (const GckSpan *) of a member that must be an array, if it is there. */
extern List *gck_read_elements(GckReading *reading, const GckSpan *object, const char *name);

/* Rejects a block that is no object, or has a member whose name is not in the list. */
extern void gck_read_only(GckReading *reading, const GckSpan *block, const char *const *names);

/* Of several choices, the only one with tool calls.  NULL if that is not one. */
extern const GckSpan *gck_read_choose(GckReading *reading, List *choices,
									  bool (*has_calls)(GckReading *, const GckSpan *));

/* Rejects unless the reason is listed as good.  "explanation" is the provider's, or NULL. */
extern void gck_read_finish(GckReading *reading, const char *reason, const GckFinish *finishes,
							const char *explanation);

/* Rejects a message that has a role, and another one than this. */
extern void gck_read_role(GckReading *reading, const GckSpan *message, const char *role);

extern void gck_read_reject(GckReading *reading, const char *code, const char *detail);
extern void gck_read_unknown_block(GckReading *reading);

/* Adds the member, if it is there, to the answer. */
extern void gck_read_text(GckReading *reading, const GckSpan *object, const char *name);

/* Adds a tool call whose arguments are a JSON value in the response. */
extern void gck_read_call(GckReading *reading, const char *id, const char *name,
						  const GckSpan *arguments);

/* The same, where the arguments are JSON text inside a string. */
extern void gck_read_quoted_call(GckReading *reading, const char *id, const char *name,
								 const GckSpan *arguments);

/* A tool of the same name in a namespace is another tool: "space.name". */
extern const char *gck_read_tool_name(GckReading *reading, const GckSpan *call, const char *space);

#endif
