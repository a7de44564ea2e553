/*
 * encode.c
 *		From spans to jsonb.
 *
 * The layout is the one that utils/jsonb.h describes.  The spans give every container's size in
 * advance, so each byte is written once, into one allocation.  The upper bound of
 * gatecheck.max_proposal_size keeps every offset within a JEntry.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/settings.h"
#include "json/encode.h"
#include "json/number.h"

/* The most that a span adds to its own text: an entry, padding, and a header. */
#define SPAN_OVERHEAD (sizeof(JEntry) + ALIGNOF_INT - 1 + GCK_NUMBER_OVERHEAD)

/*
 * A jsonb prints 7e998 in full, so exponents may add only this many digits for each byte of text.
 */
#define ZEROS_PER_BYTE 16

/* Objects of up to this many members are sorted on the stack, by insertion. */
#define FEW_MEMBERS 16

typedef struct Member
{
	const char *name;
	int len;
	const GckSpan *key;
} Member;

typedef struct Encoder
{
	char *to;
	bool has_escapes; /* anywhere in the text */
	bool as_floats;
	int64 zeros; /* how many more digits exponents may add */
	GckEncodeFault fault;
	const char *place;
} Encoder;

/* A container that is being written. */
typedef struct Container
{
	JEntry *entries;
	int count;
	const char *data;
	const char *child; /* where the next child starts */
} Container;

static bool put_container(Encoder *encoder, const GckSpan *span);

/* Notes a fault and its place in the text, and returns false. */
static bool
fail(Encoder *encoder, GckEncodeFault fault, const char *place)
{
	encoder->fault = fault;
	encoder->place = place;
	return false;
}

/* Pads with zeros to the alignment that numbers and containers need. */
static inline void
put_padding(Encoder *encoder)
{
	memset(encoder->to, 0, ALIGNOF_INT);
	encoder->to += INTALIGN(encoder->to) - (uintptr_t) encoder->to;
}

/* Writes a container's header, and leaves room for its children's entries. */
static inline Container
begin_container(Encoder *encoder, uint32 header, int children)
{
	JsonbContainer *container;

	put_padding(encoder);
	container = (JsonbContainer *) encoder->to;
	container->header = header;
	encoder->to = (char *) &container->children[children];
	return (Container){container->children, 0, encoder->to, encoder->to};
}

/* Records all that was written since the previous child as the next one. */
static inline void
end_child(const Encoder *encoder, Container *container, JEntry type)
{
	if (container->count % JB_OFFSET_STRIDE == 0)
		type |= JENTRY_HAS_OFF | (JEntry) (encoder->to - container->data);
	else
		type |= (JEntry) (encoder->to - container->child);
	container->entries[container->count++] = type;
	container->child = encoder->to;
}

/* Writes a string's content.  Like the other put functions, it returns false on a fault. */
static inline bool
put_string(Encoder *encoder, const GckSpan *span)
{
	int len = span->len - 2;
	const char *escape;

	if (!encoder->has_escapes)
		memcpy(encoder->to, span->text + 1, len);
	else if ((len = gck_syntax_unescape(span, encoder->to, &escape)) < 0)
		return fail(encoder, GCK_ENCODE_BAD_ESCAPE, escape);
	encoder->to += len;
	return true;
}

/* Writes a number as a numeric. */
static bool
put_number(Encoder *encoder, const GckSpan *span)
{
	int len;

	put_padding(encoder);
	len =
		gck_number_encode(span->text, span->len, encoder->as_floats, encoder->to, &encoder->zeros);
	encoder->to += len;
	if (encoder->zeros < 0)
		return fail(encoder, GCK_ENCODE_MANY_ZEROS, span->text);
	return len > 0 || fail(encoder, GCK_ENCODE_LONG_NUMBER, span->text);
}

/* Writes a value of any kind as a container's next child. */
static inline bool
put_child(Encoder *encoder, Container *container, const GckSpan *span)
{
	bool done = true;
	JEntry type = JENTRY_ISCONTAINER;

	CHECK_FOR_INTERRUPTS();
	switch (span->kind)
	{
		case GCK_JSON_STRING:
			type = JENTRY_ISSTRING;
			done = put_string(encoder, span);
			break;
		case GCK_JSON_NUMBER:
			type = JENTRY_ISNUMERIC;
			done = put_number(encoder, span);
			break;
		case GCK_JSON_FALSE:
			type = JENTRY_ISBOOL_FALSE;
			break;
		case GCK_JSON_TRUE:
			type = JENTRY_ISBOOL_TRUE;
			break;
		case GCK_JSON_NULL:
			type = JENTRY_ISNULL;
			break;
		default:
			done = put_container(encoder, span);
			break;
	}
	end_child(encoder, container, type);
	return done;
}

/* Writes an array, given its first element. */
static bool
put_elements(Encoder *encoder, const GckSpan *element, int count, uint32 flags)
{
	Container container = begin_container(encoder, count | flags, count);

	for (int i = 0; i < count; i++, element = gck_span_next(element))
		if (!put_child(encoder, &container, element))
			return false;
	return true;
}

/* Orders members as jsonb does. */
static inline int
compare_members(const void *a, const void *b)
{
	const Member *left = a;
	const Member *right = b;

	return gck_json_compare_keys(left->name, left->len, right->name, right->len);
}

/* Sorts members into jsonb's order. */
static void
sort_members(Member *members, int count)
{
	if (unlikely(count > FEW_MEMBERS))
	{
		qsort(members, count, sizeof(Member), compare_members);
		return;
	}
	for (int i = 1; i < count; i++)
	{
		Member member = members[i];
		int j = i;

		for (; j > 0 && compare_members(&members[j - 1], &member) > 0; j--)
			members[j] = members[j - 1];
		members[j] = member;
	}
}

/* Lists an object's members in jsonb's order. */
static bool
list_members(Encoder *encoder, const GckSpan *object, Member *members, int count)
{
	const GckSpan *key = object + 1;

	for (int i = 0; i < count; i++, key = gck_span_next(key + 1))
	{
		members[i] = (Member){key->text + 1, key->len - 2, key};
		if (unlikely(encoder->has_escapes) && memchr(key->text, '\\', key->len) != NULL)
		{
			char *name = palloc(key->len);
			const char *escape;

			members[i] = (Member){name, gck_syntax_unescape(key, name, &escape), key};
			if (members[i].len < 0)
				return fail(encoder, GCK_ENCODE_BAD_ESCAPE, escape);
		}
	}
	sort_members(members, count);
	for (int i = 1; i < count; i++)
		if (unlikely(compare_members(&members[i - 1], &members[i]) == 0))
			return fail(encoder, GCK_ENCODE_DUPLICATE_KEY,
						Max(members[i - 1].key, members[i].key)->text);
	return true;
}

/* Writes an object: its keys in order, and then their values. */
static bool
put_object(Encoder *encoder, const GckSpan *object)
{
	int count = object->children / 2;
	Container container = begin_container(encoder, count | JB_FOBJECT, 2 * count);
	Member few[FEW_MEMBERS];
	Member *members = count <= FEW_MEMBERS ? few : palloc(count * sizeof(Member));

	Assert(object->kind == GCK_JSON_OBJECT && object->children % 2 == 0);
	if (!list_members(encoder, object, members, count))
		return false;
	for (int i = 0; i < count; i++)
	{
		memcpy(encoder->to, members[i].name, members[i].len);
		encoder->to += members[i].len;
		end_child(encoder, &container, JENTRY_ISSTRING);
	}
	for (int i = 0; i < count; i++)
		if (!put_child(encoder, &container, members[i].key + 1))
			return false;
	if (unlikely(members != few))
		pfree(members);
	return true;
}

/* Writes a value as a container, which is what a document's root must be. */
static bool
put_container(Encoder *encoder, const GckSpan *span)
{
	check_stack_depth();
	if (span->kind == GCK_JSON_OBJECT)
		return put_object(encoder, span);
	if (span->kind == GCK_JSON_ARRAY)
		return put_elements(encoder, span + 1, span->children, JB_FARRAY);
	/* A scalar document is stored as a marked array of one. */
	return put_elements(encoder, span, 1, JB_FARRAY | JB_FSCALAR);
}

/* Allocates the most that a value can need, and writes it as a jsonb. */
Jsonb *
gck_encode_jsonb(const GckSpan *value, bool as_floats, GckEncodeFault *fault, const char **place)
{
	char *result = palloc(VARHDRSZ + value->len + (value->size + 1) * SPAN_OVERHEAD);
	Encoder encoder = {.to = result + VARHDRSZ,
					   .has_escapes = memchr(value->text, '\\', value->len) != NULL,
					   .as_floats = as_floats,
					   .zeros = (int64) ZEROS_PER_BYTE * value->len + 2 * (int64) gck_max_digits};

	if (!put_container(&encoder, value))
	{
		*fault = encoder.fault;
		*place = encoder.place;
		return NULL;
	}
	SET_VARSIZE(result, encoder.to - result);
	return (Jsonb *) result;
}

/* Checks an object's own keys without writing anything. */
bool
gck_encode_keys_are_sound(const GckSpan *object)
{
	int count = object->children / 2;
	Member *members = palloc(count * sizeof(Member));
	Encoder encoder = {.has_escapes = true};
	bool sound = list_members(&encoder, object, members, count);

	Assert(object->kind == GCK_JSON_OBJECT);
	pfree(members);
	return sound;
}

/* Orders an object's members as jsonb does. */
static int
compare_children(const void *a, const void *b)
{
	GckJson left = ((const GckJsonChild *) a)->key;
	GckJson right = ((const GckJsonChild *) b)->key;

	return gck_json_compare_keys(left.data, left.len, right.data, right.len);
}

/* Copies a value from another jsonb.  Nothing in it depends on where it stands. */
static void
copy_child(Encoder *encoder, Container *container, GckJson value)
{
	/* The kinds are numbered as a JEntry's types are. */
	JEntry type = (JEntry) Min(value.kind, GCK_JSON_ARRAY) << 28;

	Assert(value.kind != GCK_JSON_ABSENT);
	if (type == JENTRY_ISNUMERIC || type == JENTRY_ISCONTAINER)
		put_padding(encoder);
	memcpy(encoder->to, value.data, value.len);
	encoder->to += value.len;
	end_child(encoder, container, type);
}

/* Raises unless a container may have so many bytes. */
static void
check_size(Size size)
{
	if (size > JENTRY_OFFLENMASK)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("document is too large for type jsonb"));
}

/* Builds an array or an object, in one allocation that starts at the result's "data". */
GckJson
gck_encode_container(GckJsonKind kind, GckJsonChild *children, uint32 count)
{
	bool object = kind == GCK_JSON_OBJECT;
	Size size = sizeof(uint32) + ALIGNOF_INT;
	Encoder encoder = {0};
	Container container;
	char *result;

	Assert(object || kind == GCK_JSON_ARRAY);
	for (uint32 i = 0; i < count; i++)
		size += sizeof(JEntry) + ALIGNOF_INT + children[i].value.len +
				(object ? sizeof(JEntry) + children[i].key.len : 0);
	check_size(size);
	if (object)
		qsort(children, count, sizeof(GckJsonChild), compare_children);

	encoder.to = result = palloc(size);
	container = begin_container(&encoder, count | (object ? JB_FOBJECT : JB_FARRAY),
								(int) count * (object ? 2 : 1));
	for (uint32 i = 0; object && i < count; i++)
		copy_child(&encoder, &container, children[i].key);
	for (uint32 i = 0; i < count; i++)
		copy_child(&encoder, &container, children[i].value);
	return (GckJson){result, (uint32) (encoder.to - result), kind};
}

/* Starts an array that will have so many elements. */
void
gck_encode_array_begin(GckArrayWriter *array, uint32 count)
{
	Size size = offsetof(JsonbContainer, children) + count * sizeof(JEntry);

	check_size(size);
	*array = (GckArrayWriter){.count = count};
	initStringInfo(&array->bytes);
	enlargeStringInfo(&array->bytes, (int) size);
	((JsonbContainer *) array->bytes.data)->header = count | JB_FARRAY;
	array->bytes.len = (int) size;
}

/* Appends a copy of the next element. */
void
gck_encode_array_add(GckArrayWriter *array, GckJson element)
{
	Encoder encoder = {0};
	JEntry *entries;

	Assert(array->written < array->count);
	check_size((Size) array->bytes.len + ALIGNOF_INT + element.len);
	enlargeStringInfo(&array->bytes, (int) (ALIGNOF_INT + element.len));
	entries = ((JsonbContainer *) array->bytes.data)->children;
	encoder.to = array->bytes.data + array->bytes.len;
	copy_child(
		&encoder,
		&(Container){entries, (int) array->written++, (char *) &entries[array->count], encoder.to},
		element);
	array->bytes.len = (int) (encoder.to - array->bytes.data);
}

/* Returns the array, in one allocation that starts at the result's "data". */
GckJson
gck_encode_array_end(GckArrayWriter *array)
{
	Assert(array->written == array->count);
	return (GckJson){array->bytes.data, (uint32) array->bytes.len, GCK_JSON_ARRAY};
}
