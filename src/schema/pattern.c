/*
 * pattern.c
 *		Regular expressions that mean what ECMA-262 says, with bounded work.
 *
 * PCRE2's match limit does not bound time: it starts afresh at each position in the text, and does
 * not count the characters that a repetition scans.  That is harmless while both the text and the
 * limit are small, which is the everyday case.  Anything else is matched by a second, metered
 * compilation, whose callouts count the steps and watch for a cancel.  Only that one decides that a
 * match is too costly.
 *
 * PCRE2 allocates with malloc.  A pattern's code is freed with its memory context, and nothing
 * raises an error while a match holds memory.
 */
#include "postgres.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "miscadmin.h"

#include "base/settings.h"
#include "schema/pattern.h"
#include "schema/pattern_syntax.h"
#include "json/encoding.h"

#define SHORT_TEXT 256
#define SHORT_MATCH_LIMIT 1000

/* gatecheck.max_pattern_work is allowed for each piece of this size, so linear patterns pass. */
#define WORK_PIECE (64 * 1024)

/* Comparing this many characters in a tight loop counts as one step. */
#define CHARACTERS_PER_STEP 4

/* Room to backtrack: a repeated group takes some for every repetition. */
#define STACK_START (32 * 1024)
#define STACK_BASE (1024 * 1024)
#define STACK_PER_BYTE 128
#define STACK_MAX (256 * 1024 * 1024)

typedef struct Program
{
	pcre2_code *code;
	bool prepared; /* the JIT has had its turn */
	bool has_jit;
} Program;

struct GckPattern
{
	char *source; /* UTF-8 */
	Program plain;
	Program metered; /* compiled when it is first needed */
	MemoryContextCallback release;
};

typedef struct Meter
{
	uint64 limit; /* on gck_pattern_steps */
	PCRE2_SIZE position;
} Meter;

uint64 gck_pattern_steps = 0;

/* Returns what PCRE2 allocated, or raises if it could not. */
static void *
allocated(void *pointer)
{
	if (pointer == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return pointer;
}

/* Frees a pattern's code when its memory context ends. */
static void
release_pattern(void *arg)
{
	GckPattern *pattern = arg;

	pcre2_code_free(pattern->plain.code);
	pcre2_code_free(pattern->metered.code);
}

/* Translates and compiles a source.  On failure, returns false and sets *problem. */
static bool
compile_program(Program *program, const char *source, GckPatternMode mode, const char **problem)
{
	static pcre2_compile_context *context;
	char *translation = gck_pattern_translate(source, (int) strlen(source), mode, problem);
	PCRE2_UCHAR message[128];
	PCRE2_SIZE offset;
	int error;

	if (translation == NULL)
		return false;
	if (context == NULL)
	{
		context = allocated(pcre2_compile_context_create(NULL));
		pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
	}
	program->code = pcre2_compile((PCRE2_SPTR) translation, PCRE2_ZERO_TERMINATED,
								  PCRE2_UTF | PCRE2_MATCH_UNSET_BACKREF, &error, &offset, context);
	pfree(translation);
	if (program->code != NULL)
		return true;
	pcre2_get_error_message(error, message, sizeof(message));
	*problem = psprintf("PCRE2 cannot run it: %s", (char *) message);
	return false;
}

/* Compiles a pattern in the current context, or returns NULL and sets *problem. */
GckPattern *
gck_pattern_compile(const char *source, int len, const char **problem)
{
	const char *utf8 = gck_encoding_to_utf8(source, &len);
	GckPattern *pattern;

	if (utf8 == NULL)
	{
		*problem = "it has no equivalent in Unicode";
		return NULL;
	}
	pattern = palloc0(sizeof(GckPattern));
	pattern->source = pnstrdup(utf8, len);
	pattern->release.func = release_pattern;
	pattern->release.arg = pattern;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &pattern->release);
	return compile_program(&pattern->plain, pattern->source, GCK_PATTERN_PLAIN, problem) ? pattern
																						 : NULL;
}

/* The JIT waits for the first match: most patterns of a large schema never see a text. */
static inline int
run(Program *program, const char *text, int len, pcre2_match_data *data,
	pcre2_match_context *context)
{
	Assert(program->code != NULL);
	if (unlikely(!program->prepared))
	{
		program->has_jit = pcre2_jit_compile(program->code, PCRE2_JIT_COMPLETE) == 0;
		program->prepared = true;
	}
	if (program->has_jit)
		return pcre2_jit_match(program->code, (PCRE2_SPTR) text, len, 0, 0, data, context);
	return pcre2_match(program->code, (PCRE2_SPTR) text, len, 0, 0, data, context);
}

/* Matches a short text under a small limit, and returns PCRE2's result. */
static int
run_plain(GckPattern *pattern, const char *text, int len)
{
	static pcre2_match_data *data;
	static pcre2_match_context *context;
	static int limit;

	Assert(len <= SHORT_TEXT);
	if (unlikely(limit != Min(gck_max_pattern_work, SHORT_MATCH_LIMIT)))
	{
		if (data == NULL)
			data = allocated(pcre2_match_data_create(1, NULL));
		if (context == NULL)
			context = allocated(pcre2_match_context_create(NULL));
		limit = Min(gck_max_pattern_work, SHORT_MATCH_LIMIT);
		pcre2_set_match_limit(context, limit);
	}
	return run(&pattern->plain, text, len, data, context);
}

/* The length of the longest capture so far, which a backreference may have to compare. */
static PCRE2_SIZE
longest_capture(const pcre2_callout_block *block)
{
	PCRE2_SIZE longest = 0;

	for (size_t i = 1; i < block->capture_top; i++)
		longest = Max(longest, block->offset_vector[2 * i + 1] - block->offset_vector[2 * i]);
	return longest;
}

/* PCRE2's callout: counts the work since the last one, and stops at the limit or a cancel. */
static int
count_steps(pcre2_callout_block *block, void *arg)
{
	Meter *meter = arg;
	PCRE2_SIZE characters = 0;

	if (block->callout_number == GCK_CALLOUT_BACKREFERENCE)
		characters = longest_capture(block);
	else if (block->callout_number != GCK_CALLOUT_AFTER)
		characters = (PCRE2_SIZE) (block->callout_number - GCK_CALLOUT_BEFORE) * GCK_CALLOUT_UNIT;
	else if (block->current_position > meter->position)
		characters = block->current_position - meter->position;
	meter->position = block->current_position;
	gck_pattern_steps += 1 + characters / CHARACTERS_PER_STEP;

	if (gck_pattern_steps > meter->limit)
		return PCRE2_ERROR_MATCHLIMIT;
	if (unlikely(QueryCancelPending || ProcDiePending) && INTERRUPTS_CAN_BE_PROCESSED())
		return PCRE2_ERROR_CALLOUT;
	return 0;
}

/* One metered match, which frees all that it allocates and returns PCRE2's result. */
static int
run_metered_once(Program *program, const char *text, int len)
{
	Meter meter = {gck_pattern_steps + (uint64) gck_max_pattern_work * (1 + len / WORK_PIECE), 0};
	size_t room = Min(STACK_BASE + (size_t) len * STACK_PER_BYTE, STACK_MAX);
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	pcre2_jit_stack *stack = NULL;
	int result = PCRE2_ERROR_NOMEMORY;

	if (data != NULL && context != NULL)
	{
		pcre2_set_callout(context, count_steps, &meter);
		pcre2_set_match_limit(context, PG_INT32_MAX);
		pcre2_set_heap_limit(context, STACK_MAX / 1024);
		result = run(program, text, len, data, context);
	}
	/* Mapping a stack costs more than most matches, so the machine's own is tried first. */
	if (result == PCRE2_ERROR_JIT_STACKLIMIT &&
		(stack = pcre2_jit_stack_create(STACK_START, room, NULL)) != NULL)
	{
		pcre2_jit_stack_assign(context, NULL, stack);
		result = run(program, text, len, data, context);
	}
	pcre2_jit_stack_free(stack);
	pcre2_match_context_free(context);
	pcre2_match_data_free(data);
	return result;
}

/* Matches with the work counted, and starts again after an interrupt that did not raise. */
static int
run_metered(GckPattern *pattern, const char *text, int len)
{
	const char *problem;
	int result;

	if (pattern->metered.code == NULL &&
		!compile_program(&pattern->metered, pattern->source, GCK_PATTERN_METERED, &problem))
		return PCRE2_ERROR_MATCHLIMIT;
	do
	{
		result = run_metered_once(&pattern->metered, text, len);
		CHECK_FOR_INTERRUPTS();
	} while (result == PCRE2_ERROR_CALLOUT);
	return result;
}

/* Matches text in UTF-8: plainly if that is enough, and otherwise metered. */
GckMatch
gck_pattern_match_utf8(const GckPattern *pattern, const char *text, int len)
{
	/* Compiling on demand changes nothing that a caller can see. */
	GckPattern *cache = unconstify(GckPattern *, pattern);
	int result = len <= SHORT_TEXT ? run_plain(cache, text, len) : PCRE2_ERROR_MATCHLIMIT;

	if (result < PCRE2_ERROR_NOMATCH)
		result = run_metered(cache, text, len);
	if (result >= 0)
		return GCK_MATCH_YES;
	return result == PCRE2_ERROR_NOMATCH ? GCK_MATCH_NO : GCK_MATCH_TOO_COSTLY;
}

/* Matches text in the server's encoding.  Text that is not Unicode never passes. */
GckMatch
gck_pattern_match(const GckPattern *pattern, const char *text, int len)
{
	const char *utf8 = gck_encoding_to_utf8(text, &len);
	GckMatch match;

	if (utf8 == NULL)
		return GCK_MATCH_TOO_COSTLY;
	match = gck_pattern_match_utf8(pattern, utf8, len);
	if (utf8 != text)
		pfree(unconstify(char *, utf8));
	return match;
}
