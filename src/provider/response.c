/*
 * response.c
 *		From a provider's whole response to the proposals in it.
 *
 * The response is read as spans and never becomes jsonb, so a call's arguments reach the parser as
 * the model spelled them, and what they hold cannot spoil the response around them.  Arguments are
 * most of a large response, and only their text is wanted, so they are folded into one span each.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/settings.h"
#include "provider/reading.h"
#include "json/encode.h"
#include "json/parse.h"

/* A response holds thoughts and escapes too, so it may be this many times a proposal's limit. */
#define RESPONSE_SIZE_FACTOR 8
#define MIN_RESPONSE_LIMIT (1024 * 1024)
#define MAX_CALLS 1000
#define MAX_STRING 1000

/* Rejects the response, unless it has been already. */
void
gck_read_reject(GckReading *reading, const char *code, const char *detail)
{
	if (reading->rejection == NULL)
		reading->rejection = gck_violation(code, "", detail);
}

/* Rejects content that might be a call or a refusal in a form that is new to us. */
void
gck_read_unknown_block(GckReading *reading)
{
	gck_read_reject(reading, GCK_NOT_A_PROPOSAL, "the response holds content of an unknown kind");
}

/* Decodes a quoted string, with "mark" in place of the backslash of an escape that cannot be. */
static char *
unquote(const char *text, int len, char mark, int *result_len)
{
	char *result = palloc(len);
	GckSpan rest = {.text = text, .len = len};
	int done = 0;

	for (;;)
	{
		const char *escape;
		int part = gck_syntax_unescape(&rest, result + done, &escape);
		GckSpan before = {.text = rest.text};

		if (part >= 0)
		{
			*result_len = done + part;
			result[*result_len] = '\0';
			return result;
		}
		/* A span's first and last bytes are not read, whatever they are. */
		before.len = (int) (escape - rest.text) + 1;
		done += gck_syntax_unescape(&before, result + done, &escape);
		result[done++] = mark;
		rest = (GckSpan){.text = escape, .len = (int) (text + len - escape)};
		CHECK_FOR_INTERRUPTS();
	}
}

/* Are these bytes this name, which is in camelCase if it has several words? */
static bool
spells_name(const GckReading *reading, const char *c, int len, const char *name)
{
	const char *end = c + len;

	for (; *name != '\0' && c < end; name++, c++)
	{
		if (reading->snake_case && *c == '_' && c + 1 < end && *name >= 'A' && *name <= 'Z' &&
			c[1] == *name - 'A' + 'a')
			c++;
		else if (*c != *name)
			return false;
	}
	return *name == '\0' && c == end;
}

/* The same for a key, which may have escapes. */
static bool
key_is(const GckReading *reading, const GckSpan *key, const char *name)
{
	char *decoded;
	int len;
	bool same;

	if (memchr(key->text, '\\', key->len) == NULL)
		return spells_name(reading, key->text + 1, key->len - 2, name);
	decoded = unquote(key->text, key->len, '\\', &len);
	same = spells_name(reading, decoded, len, name);
	pfree(decoded);
	return same;
}

/* Rejects a response that two readers could read differently. */
static void
reject_duplicate_key(GckReading *reading)
{
	gck_read_reject(reading, GCK_PROVIDER_ERROR, "the response has a duplicate or malformed key");
}

/* An object's member; NULL if it is absent or null. */
const GckSpan *
gck_read_member(GckReading *reading, const GckSpan *object, const char *name)
{
	const GckSpan *found = NULL;

	if (object == NULL || object->kind != GCK_JSON_OBJECT)
		return NULL;
	Assert(!gck_span_is_folded(object));
	for (const GckSpan *key = object + 1; key < gck_span_next(object); key = gck_span_next(key + 1))
	{
		CHECK_FOR_INTERRUPTS();
		if (key[1].kind == GCK_JSON_NULL || !key_is(reading, key, name))
			continue;
		if (found != NULL)
			reject_duplicate_key(reading);
		found = key + 1;
	}
	return found;
}

/* The same, rejecting a member of another kind. */
const GckSpan *
gck_read_typed(GckReading *reading, const GckSpan *object, const char *name, GckJsonKind kind)
{
	const GckSpan *member = gck_read_member(reading, object, name);

	if (member == NULL || member->kind == kind)
		return member;
	gck_read_reject(reading, GCK_NOT_A_PROPOSAL,
					psprintf("\"%s\" in the response is of the wrong type", name));
	return NULL;
}

/* A member's string, decoded and cut short. */
char *
gck_read_string(GckReading *reading, const GckSpan *object, const char *name)
{
	const GckSpan *member = gck_read_member(reading, object, name);
	char *string;
	char *start;
	int len;

	if (member == NULL || member->kind != GCK_JSON_STRING)
		return NULL;
	string = unquote(member->text, member->len, '\\', &len);
	if (member->len <= MAX_STRING)
		return string;
	start = pnstrdup(string, pg_mbcliplen(string, len, MAX_STRING));
	pfree(string);
	return start;
}

/* Is the member this string? */
bool
gck_read_is(GckReading *reading, const GckSpan *object, const char *name, const char *string)
{
	char *found = gck_read_string(reading, object, name);
	bool same = found != NULL && strcmp(found, string) == 0;

	if (found != NULL)
		pfree(found);
	return same;
}

/* Is the member there, and not an empty string? */
bool
gck_read_filled(GckReading *reading, const GckSpan *object, const char *name)
{
	return gck_read_member(reading, object, name) && !gck_read_is(reading, object, name, "");
}

/* The elements of a member that must be an array. */
List *
gck_read_elements(GckReading *reading, const GckSpan *object, const char *name)
{
	const GckSpan *array = gck_read_typed(reading, object, name, GCK_JSON_ARRAY);
	List *elements = NIL;

	if (array == NULL)
		return NIL;
	Assert(!gck_span_is_folded(array));
	for (const GckSpan *span = array + 1; span < gck_span_next(array); span = gck_span_next(span))
		elements = lappend(elements, unconstify(GckSpan *, span));
	return elements;
}

/* Rejects a block that has any member but these. */
void
gck_read_only(GckReading *reading, const GckSpan *block, const char *const *names)
{
	if (block->kind != GCK_JSON_OBJECT)
	{
		gck_read_unknown_block(reading);
		return;
	}
	for (const GckSpan *key = block + 1; key < gck_span_next(block); key = gck_span_next(key + 1))
	{
		const char *const *name = names;

		while (*name != NULL && !key_is(reading, key, *name))
			name++;
		if (*name == NULL && key[1].kind != GCK_JSON_NULL)
			gck_read_unknown_block(reading);
	}
}

/* The only choice, or the only one with calls. */
const GckSpan *
gck_read_choose(GckReading *reading, List *choices,
				bool (*has_calls)(GckReading *, const GckSpan *))
{
	List *eligible = NIL;
	ListCell *cell;

	foreach(cell, choices)
		if (list_length(choices) == 1 || has_calls(reading, lfirst(cell)))
			eligible = lappend(eligible, lfirst(cell));
	if (list_length(eligible) == 1)
		return linitial(eligible);
	if (choices == NIL)
		gck_read_reject(reading, GCK_NOT_A_PROPOSAL, "the response has no choice or candidate");
	else
		gck_read_reject(reading, GCK_SEVERAL_CHOICES,
						"expected one choice, or only one with tool calls");
	return NULL;
}

/* Rejects unless the finish reason says that the model finished. */
void
gck_read_finish(GckReading *reading, const char *reason, const GckFinish *finishes,
				const char *explanation)
{
	if (reason == NULL)
	{
		gck_read_reject(reading, GCK_INCOMPLETE,
						"the response does not say that the model finished");
		return;
	}
	while (finishes->reason != NULL && strcmp(finishes->reason, reason) != 0)
		finishes++;
	if (finishes->reason == NULL)
		gck_read_reject(reading, GCK_INCOMPLETE, psprintf("unknown finish reason \"%s\"", reason));
	else if (finishes->code != NULL)
		gck_read_reject(reading, finishes->code,
						explanation ? explanation
									: psprintf("the response ended with \"%s\"", reason));
	else
		reading->finished = true;
}

/* Rejects a message that someone other than the model wrote. */
void
gck_read_role(GckReading *reading, const GckSpan *message, const char *role)
{
	if (gck_read_member(reading, message, "role") && !gck_read_is(reading, message, "role", role))
		gck_read_reject(reading, GCK_NOT_A_PROPOSAL, "the message is not the model's");
}

/* Parts are joined before they are decoded: a surrogate pair may be split between two. */
void
gck_read_text(GckReading *reading, const GckSpan *object, const char *name)
{
	const GckSpan *text = gck_read_typed(reading, object, name, GCK_JSON_STRING);

	if (text == NULL)
		return;
	if (reading->answer == NULL)
	{
		reading->answer = makeStringInfo();
		appendStringInfoChar(reading->answer, '"');
	}
	appendBinaryStringInfo(reading->answer, text->text + 1, text->len - 2);
}

/* Appends a proposal to those found. */
static void
add_call(GckReading *reading, const char *id, const char *name, const char *text, int len)
{
	GckCall *call = palloc(sizeof(GckCall));

	*call = (GckCall){id, name, text, len};
	reading->calls = lappend(reading->calls, call);
}

/* Is the text only white space? */
static bool
is_blank(const char *text, int len)
{
	while (len > 0 && gck_syntax_is_space(text[len - 1]))
		len--;
	return len == 0;
}

/* Adds a tool call.  If "quoted", a string of arguments holds their JSON text. */
static void
read_call(GckReading *reading, const char *id, const char *name, const GckSpan *arguments,
		  bool quoted)
{
	const char *text = arguments ? arguments->text : "{}";
	int len = arguments ? arguments->len : 2;

	if (name == NULL)
		gck_read_reject(reading, GCK_NOT_A_PROPOSAL, "a tool call has no name");
	if (list_length(reading->calls) == MAX_CALLS)
		gck_read_reject(reading, GCK_NOT_A_PROPOSAL,
						"expected at most " CppAsString2(MAX_CALLS) " tool calls");
	if (reading->rejection != NULL)
		return;

	if (arguments != NULL)
		reading->arguments = lappend(reading->arguments, unconstify(GckSpan *, arguments));
	if (arguments != NULL && arguments->kind == GCK_JSON_STRING)
	{
		int content_len;
		const char *content = unquote(text, len, '\0', &content_len);

		if (is_blank(content, content_len))
			len = 0;
		else if (quoted)
		{
			text = content;
			len = content_len;
		}
	}
	add_call(reading, id, name, text, len);
}

/* Adds a call whose arguments are a JSON value. */
void
gck_read_call(GckReading *reading, const char *id, const char *name, const GckSpan *arguments)
{
	read_call(reading, id, name, arguments, false);
}

/* Adds a call whose arguments are JSON text in a string. */
void
gck_read_quoted_call(GckReading *reading, const char *id, const char *name,
					 const GckSpan *arguments)
{
	read_call(reading, id, name, arguments, true);
}

/* A call's name, after that of its namespace if it has one. */
const char *
gck_read_tool_name(GckReading *reading, const GckSpan *call, const char *space)
{
	const char *name = gck_read_string(reading, call, "name");
	const char *prefix = gck_read_string(reading, call, space);

	return name && prefix ? psprintf("%s.%s", prefix, name) : name;
}

/* Every provider's errors have a member "error": a string, or an object with a message. */
static void
read_error(GckReading *reading, const GckSpan *body)
{
	static const char *const filters[] = {"content_filter", "content_policy_violation", NULL};
	const GckSpan *error = gck_read_member(reading, body, "error");
	const char *message = gck_read_string(reading, error, "message");
	bool filtered = gck_provider_listed(gck_read_string(reading, error, "code"), filters);

	if (message == NULL)
		message = gck_read_string(reading, body, "error");
	if (error != NULL)
		gck_read_reject(reading, filtered ? GCK_FILTERED : GCK_PROVIDER_ERROR, message);
}

/* Is this what some provider calls a call's arguments?  No reader looks into such a member. */
static bool
names_arguments(const GckSpan *key)
{
	static const char *const names[] = {"\"args\"", "\"input\"", "\"arguments\""};

	for (size_t i = 0; i < lengthof(names); i++)
		if (key->len == (int) strlen(names[i]) && memcmp(key->text, names[i], key->len) == 0)
			return true;
	return false;
}

static void check_keys(GckReading *reading, const GckSpan *body);

/* Checks the keys within a member that was folded, and has turned out to be no call's arguments. */
static void
check_folded_keys(GckReading *reading, const GckSpan *folded)
{
	GckSyntax syntax;

	(void) gck_syntax_read(&syntax, folded->text, folded->len, PG_INT32_MAX);
	check_keys(reading, syntax.spans);
	gck_syntax_end(&syntax);
}

/*
 * A client that keeps the other of two keys would see another response than we did.
 * The keys of arguments are left to the parser.
 */
static void
check_keys(GckReading *reading, const GckSpan *body)
{
	int next = 0;

	for (const GckSpan *span = body; span < gck_span_next(body);)
	{
		CHECK_FOR_INTERRUPTS();
		if (next < list_length(reading->arguments) && list_nth(reading->arguments, next) == span)
		{
			next++;
			span = gck_span_next(span);
			continue;
		}
		if (gck_span_is_folded(span))
			check_folded_keys(reading, span);
		else if (span->kind == GCK_JSON_OBJECT && !gck_encode_keys_are_sound(span))
			reject_duplicate_key(reading);
		span++;
	}
}

/* Skips the block of thoughts that open reasoning models put before their answer. */
static const char *
skip_thoughts(const char *text)
{
	static const char *const tags[][2] = {{"<think>", "</think>"}, {"<thinking>", "</thinking>"}};
	const char *start = text + strspn(text, " \t\r\n");

	for (size_t i = 0; i < lengthof(tags); i++)
	{
		const char *end =
			strncmp(start, tags[i][0], strlen(tags[i][0])) == 0 ? strstr(start, tags[i][1]) : NULL;

		if (end != NULL)
			return end + strlen(tags[i][1]);
	}
	return text;
}

/* Takes the text of a response without calls as structured output. */
static void
take_answer(GckReading *reading)
{
	const char *text;
	const char *answer;
	int len;

	Assert(reading->calls == NIL);
	if (reading->answer == NULL || reading->awaits_tool)
	{
		gck_read_reject(reading, GCK_NOT_A_PROPOSAL, "expected a tool call or an answer in JSON");
		return;
	}
	appendStringInfoChar(reading->answer, '"');
	text = unquote(reading->answer->data, reading->answer->len, '\0', &len);
	answer = skip_thoughts(text);
	add_call(reading, NULL, NULL, answer, len - (int) (answer - text));
}

/* Is this text, which stops being JSON at "stop", server-sent events or one object a line? */
static bool
is_stream(const char *text, int len, const char *stop)
{
	static const char *const starts[] = {"data:", "event:", ": "};
	size_t left = text + len - stop;
	GckSyntax first;
	bool whole;

	Assert(stop >= text && stop <= text + len);
	if (stop > text && stop[-1] != '\n')
		return false;
	for (size_t i = 0; i < lengthof(starts); i++)
		if (left >= strlen(starts[i]) && memcmp(stop, starts[i], strlen(starts[i])) == 0)
			return true;
	if (left == 0 || *stop != '{')
		return false;
	whole =
		gck_syntax_read_folded(&first, text, (int) (stop - text), names_arguments) == GCK_SYNTAX_OK;
	gck_syntax_end(&first);
	return whole;
}

/* Finds the calls and the text in a response, or rejects it. */
static void
read_body(GckReading *reading, const GckProvider *provider, const char *text, int len)
{
	int mark = gck_json_byte_order_mark(text, len);
	GckSyntax syntax = {.stopped_at = text, .expected = "text in the database's encoding"};
	GckSyntaxStatus status = GCK_SYNTAX_INVALID;

	if (pg_verifymbstr(text, len, true))
		status = gck_syntax_read_folded(&syntax, text + mark, len - mark, names_arguments);
	if (status == GCK_SYNTAX_TRUNCATED && syntax.count > 0)
		gck_read_reject(reading, GCK_TRUNCATED, "the response is cut off");
	else if (status != GCK_SYNTAX_OK && syntax.stopped_at >= text + mark &&
			 is_stream(text + mark, len - mark, syntax.stopped_at))
		gck_read_reject(reading, GCK_PROVIDER_ERROR, GCK_READ_STREAM);
	else if (status != GCK_SYNTAX_OK)
		gck_read_reject(reading, GCK_PROVIDER_ERROR,
						psprintf("the response is not JSON: expected %s at byte %d",
								 syntax.expected, (int) (syntax.stopped_at - text) + 1));
	else
	{
		/* Gemini streams its pieces as one array. */
		if (syntax.spans->kind == GCK_JSON_ARRAY && syntax.count > 1 &&
			gck_read_member(reading, syntax.spans + 1, "candidates"))
			gck_read_reject(reading, GCK_NOT_A_PROPOSAL, GCK_READ_STREAM);
		read_error(reading, syntax.spans);
		provider->read(reading, syntax.spans);
		check_keys(reading, syntax.spans);
	}
	gck_syntax_end(&syntax);
}

/* The proposals in a response, in order. */
List *
gck_response_read(const GckProvider *provider, const char *text, int len, bool calls_only,
				  GckViolation **rejection)
{
	GckReading reading = {0};
	int limit = Max(gck_max_proposal_size * RESPONSE_SIZE_FACTOR, MIN_RESPONSE_LIMIT);

	if (len > limit)
		gck_read_reject(&reading, GCK_NOT_A_PROPOSAL,
						psprintf("expected a response of at most %d bytes", limit));
	else
		read_body(&reading, provider, text, len);
	if (reading.rejection == NULL && reading.calls == NIL && !(calls_only && reading.finished))
		take_answer(&reading);
	*rejection = reading.rejection;
	return reading.rejection ? NIL : reading.calls;
}
