/*
 * pattern_syntax.c
 *		From ECMA-262's regular expressions to PCRE2's.
 *
 * The source is parsed in full and written out again, so none of PCRE2's own syntax gets through,
 * and every class is spelled as ranges.  It is read twice, because a backreference may come before
 * its group.  Groups capture only if something refers to one.  The first problem ends the reading.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/ascii.h"
#include "schema/pattern_property.h"
#include "schema/pattern_syntax.h"

#define MAX_NESTING 200
#define MAX_NAMED_GROUPS 200
#define MAX_CODE_POINT 0x10FFFF
#define NOT_A_CHARACTER (-1) /* an escape that stands for a set */

#define ANY_CHARACTER "\\x{0}-\\x{10ffff}"
#define NOT_LINE_END "[^\\n\\r\\x{2028}\\x{2029}]"

/* The flags of (?ims-ims:...), in that order. */
#define FLAG_IGNORE_CASE 1
#define FLAG_MULTILINE 2
#define FLAG_DOT_ALL 4

typedef struct NamedGroup
{
	const char *name;
	int number;
} NamedGroup;

typedef struct Translator
{
	const char *at; /* in a copy of the source that has a terminator */
	GckPatternMode mode;
	StringInfoData out;
	const char *problem;
	int depth;
	int flags;
	int groups;

	/* What the first reading learns. */
	bool second_reading;
	bool has_references;
	int all_groups;
	int name_count;
	NamedGroup names[MAX_NAMED_GROUPS];
} Translator;

/* First and last characters of ascending ranges, up to a zero. */
static const int digit_ranges[] = {'0', '9', 0};
static const int word_ranges[] = {'0', '9', 'A', 'Z', '_', '_', 'a', 'z', 0};
static const int space_ranges[] = {'\t',   '\r',   ' ',	   ' ',	   0xA0,   0xA0,   0x1680,
								   0x1680, 0x2000, 0x200A, 0x2028, 0x2029, 0x202F, 0x202F,
								   0x205F, 0x205F, 0x3000, 0x3000, 0xFEFF, 0xFEFF, 0};

static void read_disjunction(Translator *t);

/* Moves to an end of the source, which stops every loop. */
static int
fail(Translator *t, const char *problem)
{
	if (t->problem == NULL)
		t->problem = problem;
	t->at = "";
	return 0;
}

/* Moves past the prefix, if the source goes on with it. */
static bool
take(Translator *t, const char *prefix)
{
	size_t len = strlen(prefix);

	if (strncmp(t->at, prefix, len) != 0)
		return false;
	t->at += len;
	return true;
}

/* Reads one character as a code point. */
static int
read_character(Translator *t)
{
	const unsigned char *c = (const unsigned char *) t->at;

	if (*c == '\0')
		return fail(t, "it ends too soon");
	t->at += pg_utf_mblen(c);
	return (int) utf8_to_unicode(c);
}

/* Reads a run of digits, whose value stops growing at the largest int. */
static int
read_decimal(Translator *t)
{
	int64 value = 0;

	for (; gck_ascii_is_digit(*t->at); t->at++)
		value = Min(value * 10 + (*t->at - '0'), PG_INT32_MAX);
	return (int) value;
}

/* Reads exactly this many hexadecimal digits as a code point. */
static int
read_hexadecimal(Translator *t, size_t digits)
{
	int value = 0;

	for (; digits > 0 && value <= MAX_CODE_POINT && gck_ascii_hex(*t->at) >= 0; digits--, t->at++)
		value = value * 16 + gck_ascii_hex(*t->at);
	return digits == 0 && value <= MAX_CODE_POINT ? value
												  : fail(t, "a \\x or \\u escape is malformed");
}

/* After "\u": a code point in braces, or four digits, which may start a surrogate pair. */
static int
read_unicode_escape(Translator *t)
{
	const char *after;
	int first;
	int second;

	if (take(t, "{"))
	{
		size_t digits = strcspn(t->at, "}");

		first = read_hexadecimal(t, Max(digits, 1));
		return take(t, "}") ? first : fail(t, "a \\u escape is not closed");
	}
	first = read_hexadecimal(t, 4);
	after = t->at;
	if (!is_utf16_surrogate_first(first) || !take(t, "\\u") || *t->at == '{')
		second = 0;
	else
		second = read_hexadecimal(t, 4);
	if (is_utf16_surrogate_second(second))
		return (int) surrogate_pair_to_codepoint(first, second);
	if (t->problem == NULL)
		t->at = after;
	return first;
}

/* After a backslash: an escape that stands for one character. */
static int
read_character_escape(Translator *t)
{
	static const char controls[] = "tnvfr";
	int c = read_character(t);

	if (gck_ascii_is_one_of(c, controls))
		return '\t' + (int) (strchr(controls, c) - controls);
	if (c == 'c' && gck_ascii_is_letter(*t->at))
		return *t->at++ % 32;
	if (c == '0')
		return gck_ascii_is_digit(*t->at) ? fail(t, "it has an octal escape") : 0;
	if (c == 'x')
		return read_hexadecimal(t, 2);
	if (c == 'u')
		return read_unicode_escape(t);
	/* Other dialects give letters a meaning, such as \A and \Z, that would be lost in silence. */
	if (gck_ascii_is_alnum(c) ||
		(t->mode == GCK_PATTERN_STRICT && !gck_ascii_is_one_of(c, "^$\\.*+?()[]{}|/")))
		return fail(t, c < 128 ? psprintf("\\%c is not an escape in ECMA-262", c)
							   : "an escape is unknown");
	return c;
}

/* Writes text to the translation. */
static void
put(Translator *t, const char *text)
{
	appendStringInfoString(&t->out, text);
}

/* Writes a range of characters, escaped so that none has a meaning to PCRE2. */
static void
put_range(Translator *t, int first, int last)
{
	if (first == last && gck_ascii_is_alnum(first))
		appendStringInfoChar(&t->out, (char) first);
	else if (first == last)
		appendStringInfo(&t->out, "\\x{%x}", first);
	else
		appendStringInfo(&t->out, "\\x{%x}-\\x{%x}", first, last);
}

/* Writes a list of ranges, or all the characters between them. */
static void
put_ranges(Translator *t, const int *range, bool negated)
{
	int next = 0;

	for (; range[0] != 0; range += 2)
	{
		put_range(t, negated ? next : range[0], negated ? range[0] - 1 : range[1]);
		next = range[1] + 1;
	}
	if (negated)
		put_range(t, next, MAX_CODE_POINT);
}

/* Writes a callout, if the translation is the metered one. */
static void
put_callout(Translator *t, int number)
{
	if (t->mode == GCK_PATTERN_METERED)
		appendStringInfo(&t->out, "(?C%d)", number);
}

/* Reads an identifier, or a property with its value, and the delimiter after it. */
static char *
read_name(Translator *t, const char *punctuation, const char *delimiter)
{
	const char *start = t->at;
	char *name;

	while (gck_ascii_is_alnum(*t->at) || IS_HIGHBIT_SET(*t->at) ||
		   gck_ascii_is_one_of(*t->at, punctuation))
		t->at++;
	name = pnstrdup(start, t->at - start);
	if (name[0] == '\0' || gck_ascii_is_digit(name[0]) || !take(t, delimiter))
		fail(t, "the name of a group or a property is malformed");
	return name;
}

/* Is \d, \p or another escape for a set next? */
static bool
at_set_escape(const Translator *t)
{
	return t->at[0] == '\\' && gck_ascii_is_one_of(t->at[1], "dDsSwWpP");
}

/* Writes \d, \p{L} or the like as the inside of a class. */
static void
read_set_escape(Translator *t)
{
	char letter = t->at[1];
	bool negated = letter < 'a';
	const char *property;

	t->at += 2;
	if (gck_ascii_is_one_of(letter, "dD"))
		put_ranges(t, digit_ranges, negated);
	else if (gck_ascii_is_one_of(letter, "wW"))
		put_ranges(t, word_ranges, negated);
	else if (gck_ascii_is_one_of(letter, "sS"))
		put_ranges(t, space_ranges, negated);
	else if (take(t, "{") && (property = gck_pattern_property(read_name(t, "_=", "}"), negated)))
		put(t, property);
	else
		fail(t, "\\p names no Unicode property, such as \\p{L} or \\p{Script=Greek}");
}

/* Returns a character, or writes a set. */
static int
read_class_atom(Translator *t)
{
	if (at_set_escape(t))
	{
		read_set_escape(t);
		return NOT_A_CHARACTER;
	}
	if (take(t, "\\b"))
		return '\b';
	if (take(t, "\\-"))
		return '-';
	if (*t->at == '\0')
		return fail(t, "a \"[\" is not closed");
	return take(t, "\\") ? read_character_escape(t) : read_character(t);
}

/* Translates one character, range or set within a class. */
static void
read_class_item(Translator *t)
{
	int first = read_class_atom(t);
	int last = first;

	if (t->at[0] == '-' && t->at[1] != ']')
	{
		t->at++;
		last = read_class_atom(t);
		if (first == NOT_A_CHARACTER || last == NOT_A_CHARACTER)
		{
			/* Without the "u" flag, the hyphen in [\w-.] is itself. */
			if (t->mode == GCK_PATTERN_STRICT)
				fail(t, "a range starts or ends with a set");
			put_range(t, '-', '-');
			first = last = Max(first, last);
		}
	}
	if (first > last)
		fail(t, "a range is out of order");
	else if (first != NOT_A_CHARACTER)
		put_range(t, first, last);
}

/* After "[": translates a class.  Unlike PCRE2's, it may be empty. */
static void
read_class(Translator *t)
{
	bool negated = take(t, "^");

	if (take(t, "]"))
	{
		put(t, negated ? "[" ANY_CHARACTER "]" : "[^" ANY_CHARACTER "]");
		return;
	}
	put(t, negated ? "[^" : "[");
	while (t->problem == NULL && !take(t, "]"))
	{
		CHECK_FOR_INTERRUPTS();
		read_class_item(t);
	}
	put(t, "]");
}

/* The number of the group with this name, or 0. */
static int
find_group(const Translator *t, const char *name)
{
	for (int i = 0; i < t->name_count; i++)
		if (strcmp(t->names[i].name, name) == 0)
			return t->names[i].number;
	return 0;
}

/* Notes the latest group's name, during the first reading. */
static void
name_group(Translator *t, const char *name)
{
	if (t->second_reading)
		return;
	if (find_group(t, name) != 0)
		fail(t, "two groups have one name");
	else if (t->name_count == MAX_NAMED_GROUPS)
		fail(t, "it has too many named groups");
	else
		t->names[t->name_count++] = (NamedGroup){name, t->groups};
}

/* Writes a backreference, whose group is checked during the second reading. */
static void
put_backreference(Translator *t, int group)
{
	t->has_references = true;
	if (t->second_reading && (group == 0 || group > t->all_groups))
		fail(t, "a backreference names no group");
	put(t, "(?:");
	put_callout(t, GCK_CALLOUT_BACKREFERENCE);
	appendStringInfo(&t->out, "\\g{%d})", group);
}

/* Reads any of the letters "ims", as bits. */
static int
read_flags(Translator *t)
{
	static const char letters[] = "ims";
	int flags = 0;

	for (; gck_ascii_is_one_of(*t->at, letters); t->at++)
	{
		int flag = 1 << (strchr(letters, *t->at) - letters);

		if (flags & flag)
			return fail(t, "a flag is repeated");
		flags |= flag;
	}
	return flags;
}

/* After "(?": the rest of "(?:", or of "(?i-s:" and its like. */
static void
read_modifiers(Translator *t)
{
	int on = read_flags(t);
	bool minus = take(t, "-");
	int off = minus ? read_flags(t) : 0;

	if (!take(t, ":") || (on & off) != 0 || (minus && (on | off) == 0))
		fail(
			t,
			"a group that starts with \"(?\" is not one of (?:...), (?i:...), (?<name>...) or a lookaround");
	t->flags = (t->flags | on) & ~off;
	put(t, (on & FLAG_IGNORE_CASE) ? "(?i:" : (off & FLAG_IGNORE_CASE) ? "(?-i:" : "(?:");
}

/* Reads a group's alternatives and its ")", and goes back to the flags outside it. */
static void
read_group_body(Translator *t, int outer_flags)
{
	if (++t->depth > MAX_NESTING)
		fail(t, "its groups nest too deeply");
	read_disjunction(t);
	if (!take(t, ")"))
		fail(t, "a \"(\" is not closed");
	put(t, ")");
	t->depth--;
	t->flags = outer_flags;
}

/* After "(": translates a group that is not a lookaround. */
static void
read_group(Translator *t)
{
	int outer_flags = t->flags;
	bool named = take(t, "?<");

	if (!named && take(t, "?"))
		read_modifiers(t);
	else
	{
		t->groups++;
		if (named)
			name_group(t, read_name(t, "_$", ">"));
		put(t, t->has_references ? "(" : "(?:");
	}
	read_group_body(t, outer_flags);
}

/* Translates an anchor, a word boundary or a lookaround.  False if none is next. */
static bool
read_assertion(Translator *t)
{
	const char *start = t->at;
	bool multiline = (t->flags & FLAG_MULTILINE) != 0;

	if (take(t, "^"))
		put(t, multiline ? "(?<!" NOT_LINE_END ")" : "^");
	else if (take(t, "$"))
		put(t, multiline ? "(?!" NOT_LINE_END ")" : "\\z");
	else if (take(t, "\\b") || take(t, "\\B"))
		appendBinaryStringInfo(&t->out, start, 2);
	else if (take(t, "(?=") || take(t, "(?!") || take(t, "(?<=") || take(t, "(?<!"))
	{
		appendBinaryStringInfo(&t->out, start, (int) (t->at - start));
		read_group_body(t, t->flags);
	}
	else
		return false;
	return true;
}

/* Is a quantifier next?  A brace that starts none is an ordinary character. */
static bool
at_quantifier(const Translator *t)
{
	const char *c = t->at;

	if (c[0] != '{' || !gck_ascii_is_digit(c[1]))
		return gck_ascii_is_one_of(*c, "*+?");
	c += 1 + strspn(c + 1, "0123456789");
	if (*c == ',')
		c += 1 + strspn(c + 1, "0123456789");
	return *c == '}';
}

/* Translates one thing that a quantifier could repeat. */
static void
read_atom(Translator *t)
{
	if (at_quantifier(t))
		fail(t, "a quantifier has nothing to repeat");
	else if (t->mode == GCK_PATTERN_STRICT && gck_ascii_is_one_of(*t->at, "{}]"))
		fail(t, "a bracket is not escaped");
	else if (take(t, "."))
		put(t, (t->flags & FLAG_DOT_ALL) ? "[" ANY_CHARACTER "]" : NOT_LINE_END);
	else if (take(t, "["))
		read_class(t);
	else if (take(t, "("))
		read_group(t);
	else if (at_set_escape(t))
	{
		put(t, "[");
		read_set_escape(t);
		put(t, "]");
	}
	else if (take(t, "\\k<"))
		put_backreference(t, find_group(t, read_name(t, "_$", ">")));
	else if (t->at[0] == '\\' && gck_ascii_is_one_of(t->at[1], "123456789"))
	{
		t->at++;
		put_backreference(t, read_decimal(t));
	}
	else
	{
		int c = take(t, "\\") ? read_character_escape(t) : read_character(t);

		put_range(t, c, c);
	}
}

/* Returns the least number of repetitions, if it is written as a number. */
static int
read_quantifier(Translator *t)
{
	const char *start = t->at;
	int min = 0;

	if (take(t, "{"))
	{
		min = read_decimal(t);
		if (take(t, ",") && gck_ascii_is_digit(*t->at) && read_decimal(t) < min)
			return fail(t, "a quantifier's bounds are out of order");
	}
	t->at++;
	take(t, "?");
	appendBinaryStringInfo(&t->out, start, (int) (t->at - start));
	return min;
}

/* The callout before a repeated atom can be written only once its quantifier has been read. */
static void
insert_callout(Translator *t, int position, int number)
{
	char *atom = pstrdup(t->out.data + position);

	t->out.len = position;
	put_callout(t, number);
	put(t, atom);
	pfree(atom);
}

/* Translates an assertion, or an atom with any quantifier. */
static void
read_term(Translator *t)
{
	int start = t->out.len;
	bool branches;

	if (read_assertion(t))
		return;
	read_atom(t);
	branches = t->out.data[start] == '(';
	if (at_quantifier(t))
	{
		int min = read_quantifier(t);

		if (t->mode == GCK_PATTERN_METERED)
			insert_callout(t, start, GCK_CALLOUT_BEFORE + (branches ? 0 : min / GCK_CALLOUT_UNIT));
		branches = true;
	}
	if (branches)
		put_callout(t, GCK_CALLOUT_AFTER);
}

/* Translates alternatives, up to a ")" or the end. */
static void
read_disjunction(Translator *t)
{
	check_stack_depth();
	if (t->depth > 0)
		put_callout(t, GCK_CALLOUT_BEFORE);
	while (*t->at != '\0' && *t->at != ')')
	{
		CHECK_FOR_INTERRUPTS();
		if (take(t, "|"))
		{
			put(t, "|");
			put_callout(t, GCK_CALLOUT_BEFORE);
		}
		else
			read_term(t);
	}
}

/* Reads the whole source once, and writes the translation afresh. */
static void
read_pattern(Translator *t, const char *source)
{
	t->at = source;
	t->groups = 0;
	resetStringInfo(&t->out);

	/* A search gains nothing from a leading ".*" but quadratic time. */
	if (take(t, ".*"))
		take(t, "?");
	read_disjunction(t);
	if (*t->at != '\0')
		fail(t, "a \")\" closes no group");
	t->all_groups = t->groups;
}

/* Translates a source in UTF-8, or returns NULL and sets *problem. */
char *
gck_pattern_translate(const char *source, int len, GckPatternMode mode, const char **problem)
{
	Translator t = {.mode = mode};
	char *terminated = pnstrdup(source, len);

	initStringInfo(&t.out);
	read_pattern(&t, terminated);
	t.second_reading = true;
	if (t.has_references && t.problem == NULL)
		read_pattern(&t, terminated);
	pfree(terminated);

	*problem = t.problem;
	return t.problem ? NULL : t.out.data;
}
