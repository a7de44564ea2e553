/*
 * targets.c
 *		What must hold for every input.  The properties that need a contract are in targets.sql.
 */
#include "postgres.h"

#include <arpa/inet.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "catalog/pg_type_d.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "base/subtransaction.h"
#include "provider/response.h"
#include "schema/format.h"
#include "schema/pattern.h"
#include "schema/pattern_syntax.h"
#include "schema/schema.h"
#include "targets.h"
#include "json/parse.h"

#define REQUIRE(property)                                                                          \
	do                                                                                             \
	{                                                                                              \
		if (!(property))                                                                           \
			elog(ERROR, "not so: %s", #property);                                                  \
	} while (0)

typedef struct ServerReading
{
	PGFunction input;
	char *text;
	Datum value;
} ServerReading;

static bool
call_input(void *arg)
{
	ServerReading *reading = arg;

	reading->value = DirectFunctionCall3(reading->input, CStringGetDatum(reading->text),
										 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	return false;
}

/* Does a type's input function take the text? */
static bool
server_reads(PGFunction input, const char *text, int len, Datum *value)
{
	ServerReading reading = {input, pnstrdup(text, len), 0};
	bool taken = gck_subtransaction(call_input, &reading) == NULL;

	*value = reading.value;
	return taken;
}

static void
check_in_sql(const char *function, const char *first, const char *text, int len)
{
	Datum oid = DirectFunctionCall1(regprocin, CStringGetDatum(function));

	OidFunctionCall2(DatumGetObjectId(oid), CStringGetTextDatum(first),
					 PointerGetDatum(cstring_to_text_with_len(text, len)));
}

static void
check_format(const char *text, int len)
{
	char address[sizeof(struct in6_addr)];
	const char *string = pnstrdup(text, len);
	Datum ours, theirs;

#define IS(format) gck_format_lookup(format, strlen(format))(text, len)
	REQUIRE(IS("ipv4") == (inet_pton(AF_INET, string, address) == 1));
	REQUIRE(IS("ipv6") == (inet_pton(AF_INET6, string, address) == 1));
	REQUIRE(IS("uri-reference") >= IS("uri"));
	REQUIRE(IS("date") + IS("time") + IS("date-time") + IS("duration") + IS("uuid") <= 1);
	REQUIRE(IS("hostname") + IS("email") + IS("ipv6") <= 1);
	REQUIRE(!IS("json-pointer") || len == 0 || text[0] == '/');
	REQUIRE(!IS("regex") || len == 0 || text[0] != '*');

	if (gck_format_to_uuid(text, len, &ours))
		REQUIRE(IS("uuid") && server_reads(uuid_in, text, len, &theirs) &&
				DatumGetBool(DirectFunctionCall2(uuid_eq, ours, theirs)));

	if (gck_format_to_time(text, len, DATEOID, &ours))
		REQUIRE(IS("date") && server_reads(date_in, text, len, &theirs) &&
				DatumGetDateADT(ours) == DatumGetDateADT(theirs));

	/* The server refuses some leap seconds and long fractions, and rounds in floating point. */
	if (gck_format_to_time(text, len, TIMESTAMPTZOID, &ours))
		REQUIRE(!server_reads(timestamptz_in, text, len, &theirs) ||
				llabs(DatumGetTimestampTz(ours) - DatumGetTimestampTz(theirs)) <= 1);
}

/* What PCRE2's interpreter makes of a translation; other results than these two are no answer. */
static GckMatch
interpret(const char *translation, const char *text, int len)
{
	PCRE2_SIZE offset;
	int result;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR) psprintf("(*LIMIT_MATCH=5000)%s", translation),
									 PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_MATCH_UNSET_BACKREF,
									 &result, &offset, NULL);
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);

	result = pcre2_match(code, (PCRE2_SPTR) text, len, 0, 0, data, NULL);
	pcre2_match_data_free(data);
	pcre2_code_free(code);
	if (result >= 0)
		return GCK_MATCH_YES;
	return result == PCRE2_ERROR_NOMATCH ? GCK_MATCH_NO : GCK_MATCH_TOO_COSTLY;
}

/* The input is a pattern, a line break and a text. */
static void
check_pattern(const char *input, int len)
{
	const char *split = memchr(input, '\n', len);
	int source_len = split ? (int) (split - input) : len;
	const char *text = split ? split + 1 : input + len;
	int text_len = (int) (input + len - text);
	const char *problem = NULL;
	const char *metered = gck_pattern_translate(input, source_len, GCK_PATTERN_METERED, &problem);
	const GckPattern *pattern = gck_pattern_compile(input, source_len, &problem);
	GckMatch ours, theirs;

	if (pattern == NULL)
	{
		REQUIRE(problem != NULL);
		return;
	}
	REQUIRE(metered != NULL);
	ours = gck_pattern_match(pattern, text, text_len);
	theirs = interpret(metered, text, text_len);
	REQUIRE(ours == theirs || ours == GCK_MATCH_TOO_COSTLY || theirs == GCK_MATCH_TOO_COSTLY);
}

static void
check_proposal(const char *text, int len)
{
	static const char *const stricter[] = {"duplicate_key", "number_out_of_range", "too_deep",
										   NULL};
	GckViolation *error = NULL;
	Jsonb *ours = gck_json_parse(text, len, &error);
	Datum theirs;

	if (!server_reads(jsonb_in, text, len, &theirs))
		REQUIRE(ours == NULL);
	else if (ours == NULL)
		REQUIRE(gck_provider_listed(error->code, stricter));
	else
		REQUIRE(VARSIZE(ours) == VARSIZE(DatumGetPointer(theirs)) &&
				memcmp(ours, DatumGetPointer(theirs), VARSIZE(ours)) == 0);
	REQUIRE(gck_json_parse_proposal(text, len, &error) != NULL || ours == NULL);
	check_in_sql("check_proposal", "refund", text, len);
}

/* The input's first character picks the provider. */
static void
check_response(const char *input, int len)
{
	static const char *const names[] = {"openai_chat", "openai_responses", "anthropic", "gemini",
										"bedrock",	   "ollama",		   "mcp"};
	unsigned int which = len > 0 ? input[0] - '0' : lengthof(names);
	GckViolation *rejection = NULL;
	List *calls;

	if (which >= lengthof(names))
		return;
	calls =
		gck_response_read(gck_provider_get(names[which]), input + 1, len - 1, false, &rejection);
	REQUIRE(calls != NIL || rejection != NULL);
	check_in_sql("check_response", names[which], input + 1, len - 1);
}

typedef struct Compilation
{
	const Jsonb *source;
	GckSchema *schema;
} Compilation;

static bool
compile_contract_schema(void *arg)
{
	Compilation *compilation = arg;
	GckSchemaOptions options = {.contract = true};

	compilation->schema = gck_schema_compile(compilation->source, &options);
	return false;
}

static Jsonb *
element(Jsonb *array, int index)
{
	JsonbValue *value =
		JB_ROOT_IS_ARRAY(array) ? getIthJsonbValueFromContainer(&array->root, index) : NULL;

	return value ? JsonbValueToJsonb(value) : NULL;
}

static void
check_document(const GckSchema *schema, Jsonb *document)
{
	List *violations = NIL;
	Jsonb *normalized = gck_schema_admit(schema, document, &violations);

	if (normalized == NULL)
		REQUIRE(violations != NIL && list_length(violations) <= GCK_MAX_VIOLATIONS);
	else
		REQUIRE(gck_schema_admit(schema, normalized, &violations) != NULL);
}

/* The input is [schema, [document, ...]], with the resources as an optional third element. */
static void
check_schema(const char *text, int len)
{
	GckViolation *violation;
	Jsonb *input = gck_json_parse(text, len, &violation);
	Jsonb *documents = input ? element(input, 1) : NULL;
	Compilation compilation;
	ErrorData *error;

	if (documents == NULL || !JB_ROOT_IS_ARRAY(documents) || JB_ROOT_IS_SCALAR(documents))
		return;
	check_in_sql("check_functions", len % 2 ? "on" : "off", text, len);

	compilation.source = element(input, 0);
	error = gck_subtransaction(compile_contract_schema, &compilation);
	if (error != NULL && error->sqlerrcode != ERRCODE_INVALID_PARAMETER_VALUE)
		ReThrowError(error);
	if (error != NULL)
		return;
	for (int i = 0; i < (int) JB_ROOT_COUNT(documents); i++)
		check_document(compilation.schema, element(documents, i));

	/* Defining a contract takes far longer than all of the above. */
	if (len % 5 == 0)
		check_in_sql("check_contract", "fuzzed", text, len);
}

const GckFuzzTarget *
gck_fuzz_target(const char *name)
{
	static const GckFuzzTarget targets[] = {
		{"format", check_format, 400, false},	  {"pattern", check_pattern, 600, false},
		{"proposal", check_proposal, 2000, true}, {"response", check_response, 3000, true},
		{"schema", check_schema, 3000, true},
	};

	for (size_t i = 0; i < lengthof(targets); i++)
		if (strcmp(targets[i].name, name) == 0)
			return &targets[i];
	elog(ERROR, "there is no target \"%s\"", name);
}
