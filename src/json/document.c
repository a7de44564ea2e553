/*
 * document.c
 *		JSON documents that we build or walk, on json-c.
 *
 * This is the only file that includes json-c, whose type json_object clashes with a function that
 * utils/builtins.h declares.  json-c allocates with malloc and counts references.  Every value that
 * is handed out has one reference that belongs to a memory context, registered before the value
 * exists, so an error leaks nothing.
 *
 * json-c's own parser is not used, since it rounds numbers.  Nor are its JSON Pointers: 0.16
 * takes a null element for a missing one.
 */
#include "postgres.h"

#include <json-c/json.h>

#include "miscadmin.h"

#include "json/document.h"
#include "json/pointer.h"
#include "json/syntax.h"

/* json-c recurses without checking the stack.  This is above every gatecheck.max_depth. */
#define MAX_DEPTH 2000

/* The json-c value behind our opaque type. */
static inline json_object *
unwrap(const GckDoc *doc)
{
	return (json_object *) unconstify(GckDoc *, doc);
}

/* Raises if json-c could not allocate. */
static void
require_memory(bool allocated)
{
	if (!allocated)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

/* Drops a memory context's reference to a value. */
static void
release(void *value)
{
	json_object_put(value);
}

/* Where to keep a reference that ends with the current memory context. */
static void **
new_reference(void)
{
	MemoryContextCallback *callback = palloc0(sizeof(MemoryContextCallback));

	callback->func = release;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	return &callback->arg;
}

/* Hands a new value's reference to the memory context. */
static GckDoc *
keep(void **reference, json_object *value)
{
	require_memory(value != NULL);
	return *reference = value;
}

/* A new, empty object. */
GckDoc *
gck_doc_object(void)
{
	void **reference = new_reference();

	return keep(reference, json_object_new_object());
}

/* A new, empty array. */
GckDoc *
gck_doc_array(void)
{
	void **reference = new_reference();

	return keep(reference, json_object_new_array_ext(1));
}

/* A new string, or JSON's null for NULL. */
GckDoc *
gck_doc_string(const char *string)
{
	void **reference = new_reference();

	return string ? keep(reference, json_object_new_string(string)) : NULL;
}

/* Only the spelling is ever read. */
static GckDoc *
number(const char *spelling)
{
	void **reference = new_reference();

	return keep(reference, json_object_new_double_s(0, spelling));
}

/* A new integer. */
GckDoc *
gck_doc_integer(int64 value)
{
	return number(psprintf(INT64_FORMAT, value));
}

/* A new true or false. */
GckDoc *
gck_doc_boolean(bool value)
{
	void **reference = new_reference();

	return keep(reference, json_object_new_boolean(value));
}

/* json-c takes over a reference when it stores a value, and not when it fails to. */
static GckDoc *
stored(int status, GckDoc *value)
{
	if (status != 0)
		json_object_put(unwrap(value));
	require_memory(status == 0);
	return value;
}

/* Sets an object's member, and returns the value. */
GckDoc *
gck_doc_put(GckDoc *object, const char *key, GckDoc *value)
{
	Assert(gck_doc_kind(object) == GCK_JSON_OBJECT);
	return stored(json_object_object_add(unwrap(object), key, json_object_get(unwrap(value))),
				  value);
}

/* Adds an element to an array, and returns it. */
GckDoc *
gck_doc_append(GckDoc *array, GckDoc *value)
{
	Assert(gck_doc_kind(array) == GCK_JSON_ARRAY);
	return stored(json_object_array_add(unwrap(array), json_object_get(unwrap(value))), value);
}

/* Sets a member to a string, unless that is NULL. */
void
gck_doc_put_string(GckDoc *object, const char *key, const char *string)
{
	if (string != NULL)
		gck_doc_put(object, key, gck_doc_string(string));
}

/* A string's content.  Raises if the database cannot hold it. */
static char *
string_of(const GckSpan *span)
{
	char *string = palloc(span->len);
	const char *escape;
	int len = gck_syntax_unescape(span, string, &escape);

	if (len < 0)
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("cannot store JSON escape \"%.6s\" in this database", escape));
	string[len] = '\0';
	return string;
}

/* Builds the document for a span and all within it. */
static GckDoc *
from_span(const GckSpan *span)
{
	const GckSpan *child = span + 1;
	GckDoc *doc;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	switch (span->kind)
	{
		case GCK_JSON_STRING:
			return gck_doc_string(string_of(span));
		case GCK_JSON_NUMBER:
			return number(pnstrdup(span->text, span->len));
		case GCK_JSON_FALSE:
		case GCK_JSON_TRUE:
			return gck_doc_boolean(span->kind == GCK_JSON_TRUE);
		case GCK_JSON_ARRAY:
			for (doc = gck_doc_array(); child < gck_span_next(span); child = gck_span_next(child))
				gck_doc_append(doc, from_span(child));
			return doc;
		case GCK_JSON_OBJECT:
			for (doc = gck_doc_object(); child < gck_span_next(span);
				 child = gck_span_next(child + 1))
				gck_doc_put(doc, string_of(child), from_span(child + 1));
			return doc;
		default:
			return NULL;
	}
}

/* Parses text that ought to be JSON, and raises if it is not. */
GckDoc *
gck_doc_parse(const char *text, int len)
{
	GckSyntax syntax;
	GckSyntaxStatus status = gck_syntax_read(&syntax, text, len, MAX_DEPTH);

	if (status == GCK_SYNTAX_TOO_DEEP)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("JSON document nests more than %d levels deep", MAX_DEPTH));
	if (status != GCK_SYNTAX_OK)
		ereport(ERROR, errcode(ERRCODE_INVALID_JSON_TEXT), errmsg("document is not JSON"));
	return from_span(syntax.spans);
}

/* The document as compact JSON text. */
char *
gck_doc_text(const GckDoc *doc)
{
	const char *text = json_object_to_json_string_ext(unwrap(doc), JSON_C_TO_STRING_NOSLASHESCAPE);

	require_memory(text != NULL);
	return pstrdup(text);
}

/* What kind of value it is. */
GckJsonKind
gck_doc_kind(const GckDoc *doc)
{
	switch (json_object_get_type(unwrap(doc)))
	{
		case json_type_string:
			return GCK_JSON_STRING;
		case json_type_int:
		case json_type_double:
			return GCK_JSON_NUMBER;
		case json_type_boolean:
			return json_object_get_boolean(unwrap(doc)) ? GCK_JSON_TRUE : GCK_JSON_FALSE;
		case json_type_array:
			return GCK_JSON_ARRAY;
		case json_type_object:
			return GCK_JSON_OBJECT;
		default:
			return GCK_JSON_NULL;
	}
}

/* A string's content, or NULL for any other kind. */
const char *
gck_doc_string_value(const GckDoc *doc)
{
	return gck_doc_kind(doc) == GCK_JSON_STRING ? json_object_get_string(unwrap(doc)) : NULL;
}

/* An object's member, or NULL if it is absent or null. */
GckDoc *
gck_doc_member(const GckDoc *doc, const char *key)
{
	return (GckDoc *) json_object_object_get(unwrap(doc), key);
}

/* Does the object have this member, even as null? */
bool
gck_doc_has(const GckDoc *doc, const char *key)
{
	return json_object_object_get_ex(unwrap(doc), key, NULL);
}

/* An object's keys in order, or NIL for any other kind. */
List *
gck_doc_keys(const GckDoc *doc)
{
	List *keys = NIL;
	json_object_iter member;

	if (gck_doc_kind(doc) != GCK_JSON_OBJECT)
		return NIL;
	json_object_object_foreachC(unwrap(doc), member)
	{
		keys = lappend(keys, pstrdup(member.key));
	}
	return keys;
}

/* An array's length, or 0 for any other kind. */
static size_t
count_elements(const GckDoc *doc)
{
	return gck_doc_kind(doc) == GCK_JSON_ARRAY ? json_object_array_length(unwrap(doc)) : 0;
}

/* An array's elements, or NIL for any other kind. */
List *
gck_doc_elements(const GckDoc *doc)
{
	List *elements = NIL;

	for (size_t i = 0; i < count_elements(doc); i++)
		elements = lappend(elements, json_object_array_get_idx(unwrap(doc), i));
	return elements;
}

/* Is a pointer's token, with no leading zero, an index within the array? */
static bool
find_element(const GckDoc *doc, const char *token, size_t *index)
{
	*index = strtoul(token, NULL, 10);
	return *index < count_elements(doc) && strcmp(token, psprintf("%zu", *index)) == 0;
}

/* Follows one token of a pointer.  False if there is no such child. */
static bool
find_child(const GckDoc *doc, const char *token, GckDoc **child)
{
	size_t index;

	if (find_element(doc, token, &index))
	{
		*child = (GckDoc *) json_object_array_get_idx(unwrap(doc), index);
		return true;
	}
	*child = gck_doc_member(doc, token);
	return gck_doc_has(doc, token);
}

/* Follows a JSON Pointer.  False if it leads nowhere. */
bool
gck_doc_pointer_get(const GckDoc *doc, const char *pointer, GckDoc **value)
{
	*value = unconstify(GckDoc *, doc);
	while (*pointer == '/')
	{
		if (!find_child(*value, gck_json_pointer_next(&pointer), value))
			return false;
	}
	return *pointer == '\0';
}
