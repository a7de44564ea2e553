/*
 * reference.c
 *		Identifiers, anchors, and the references to them.
 *
 * Documents in "resources" are compiled when they are first referred to.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "schema/compiler.h"
#include "schema/uri.h"
#include "json/canonical.h"
#include "json/convert.h"
#include "json/pointer.h"

typedef struct UriEntry
{
	const char *uri;
	GckNode *node;
	GckNode *rival; /* a different schema that has the same URI, or NULL */
} UriEntry;

typedef struct Reference
{
	GckNode *node;
	const char *keyword;
	const char *text;
} Reference;

/* Hashes a table's key, which is a pointer to a URI. */
static uint32
hash_uri(const void *key, Size size)
{
	const char *uri = *(const char *const *) key;

	return hash_bytes((const unsigned char *) uri, (int) strlen(uri));
}

/* Compares two such keys. */
static int
compare_uris(const void *a, const void *b, Size size)
{
	return strcmp(*(const char *const *) a, *(const char *const *) b);
}

/* Raises if two different schemas have the entry's URI. */
static void
refuse_rival(const UriEntry *entry)
{
	if (entry->rival)
		gck_compile_refuse(
			entry->rival, psprintf("duplicate identifier \"%s\"", entry->uri),
			errdetail("A different schema at \"%s\" has it too.", gck_compile_place(entry->node)),
			errhint("Give each schema an identifier of its own."));
}

/* The one node with this absolute URI, or NULL. */
static GckNode *
find_uri(GckCompiler *compiler, const char *uri)
{
	UriEntry *entry = hash_search(compiler->by_uri, &uri, HASH_FIND, NULL);

	if (entry == NULL)
		return NULL;
	refuse_rival(entry);
	return entry->node;
}

/*
 * Gives a node a URI.  Generators repeat a subschema with its $id wherever it is used, sometimes
 * with another description, so a contract minds a clash only where something refers to it.
 */
static void
add_uri(GckCompiler *compiler, const char *uri, GckNode *node)
{
	HASHCTL control = {.keysize = sizeof(char *),
					   .entrysize = sizeof(UriEntry),
					   .hash = hash_uri,
					   .match = compare_uris,
					   .hcxt = CurrentMemoryContext};
	UriEntry *entry;
	bool found;

	if (compiler->by_uri == NULL)
		compiler->by_uri = hash_create("gatecheck schema URIs", 8, &control,
									   HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
	entry = hash_search(compiler->by_uri, &uri, HASH_ENTER, &found);
	if (!found)
		*entry = (UriEntry){uri, node, NULL};
	else if (entry->node != node && !gck_json_equal(entry->node->source, node->source))
		entry->rival = node;
	if (!compiler->options->contract)
		refuse_rival(entry);
}

/* Gives a node a name within its resource. */
void
gck_reference_add_anchor(GckCompiler *compiler, GckNode *node, const char *name, bool dynamic)
{
	add_uri(compiler, psprintf("%s#%s", node->resource->uri, name), node);
	if (dynamic)
	{
		GckAnchor *anchor = palloc(sizeof(GckAnchor));

		*anchor = (GckAnchor){name, node};
		node->resource->dynamic_anchors = lappend(node->resource->dynamic_anchors, anchor);
	}
}

/* Reads $schema and $id, which decide what the node's other keywords mean. */
void
gck_reference_identify(GckCompiler *compiler, GckNode *node)
{
	GckResource own = *node->resource;
	bool is_document = node->parent == NULL;
	const char *keyword;
	char *fragment = NULL;
	GckJson id;

	gck_dialect_read(compiler, node, &own);
	keyword = own.draft == GCK_DRAFT_4 ? "id" : "$id";
	id = gck_json_get(node->source, keyword);
	if (id.kind != GCK_JSON_ABSENT && !gck_compile_is_bare_reference(compiler, node, own.draft))
	{
		gck_keywords_expect(id.kind == GCK_JSON_STRING, node, keyword, "a string");
		own.uri = gck_uri_resolve(own.uri, gck_json_to_cstring(id), &fragment);
	}

	if (is_document)
		add_uri(compiler, node->resource->uri, node);
	if (is_document || strcmp(own.uri, node->resource->uri) != 0)
	{
		own.root = node;
		own.dynamic_anchors = NIL;
		node->resource = palloc(sizeof(GckResource));
		*node->resource = own;
		compiler->schema->resources = lappend(compiler->schema->resources, node->resource);
		add_uri(compiler, own.uri, node);
	}
	if (fragment != NULL && fragment[0] != '\0' && fragment[0] != '/')
		gck_reference_add_anchor(compiler, node, fragment, false);
}

/* Notes a reference for gck_reference_resolve_all(). */
void
gck_reference_add(GckCompiler *compiler, GckNode *node, const char *keyword, GckJson uri)
{
	Reference *reference = palloc(sizeof(Reference));

	*reference = (Reference){node, keyword, gck_json_to_cstring(uri)};
	compiler->references = lappend(compiler->references, reference);
}

/* The entry of "resources" for a URI, which may be written there with an empty fragment. */
GckJson
gck_reference_document(const GckCompiler *compiler, const char *uri)
{
	GckJson resources;
	GckJson document;

	if (compiler->options->resources == NULL)
		return GCK_JSON_NONE;
	resources = gck_json_root(compiler->options->resources);
	document = gck_json_get(resources, uri);
	if (document.kind == GCK_JSON_ABSENT)
		document = gck_json_get(resources, psprintf("%s#", uri));
	return document;
}

/* Does an $id in this value resolve to "uri"?  It need not be where a schema can stand. */
static bool
declares(GckJson value, const char *base, const char *uri)
{
	GckJson id = gck_json_get(value, "$id");
	char *fragment;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!(GCK_KIND(value.kind) & GCK_CONTAINERS))
		return false;
	if (id.kind != GCK_JSON_STRING)
		id = gck_json_get(value, "id");
	if (id.kind == GCK_JSON_STRING)
	{
		base = gck_uri_resolve(base, gck_json_to_cstring(id), &fragment);
		if (strcmp(base, uri) == 0)
			return true;
	}
	for (GckChildren each = gck_children(value); gck_children_next(&each);)
	{
		if (declares(each.value, base, uri))
			return true;
	}
	return false;
}

/* The root of the resource with this URI, or NULL. */
static GckNode *
find_resource(GckCompiler *compiler, const char *uri, const GckResource *referrer)
{
	GckNode *root = find_uri(compiler, uri);
	GckJson document;
	GckChildren each;

	if (root != NULL || compiler->options->resources == NULL)
		return root;
	document = gck_reference_document(compiler, uri);
	if (document.kind != GCK_JSON_ABSENT)
		return gck_compile_document(compiler, document, uri, referrer);

	each = gck_children(gck_json_root(compiler->options->resources));
	while (root == NULL && gck_children_next(&each))
	{
		char *fragment;
		char *name = gck_uri_resolve("", gck_json_to_cstring(each.key), &fragment);

		if (find_uri(compiler, name) == NULL && declares(each.value, name, uri))
		{
			gck_compile_document(compiler, each.value, name, referrer);
			root = find_uri(compiler, uri);
		}
	}
	return root;
}

/* Follows one token of a JSON Pointer; absent if it leads nowhere. */
static GckJson
step_into(GckJson value, const char *token)
{
	size_t digits = strspn(token, "0123456789");
	unsigned long index;

	if (value.kind != GCK_JSON_ARRAY)
		return gck_json_get(value, token);
	if (digits == 0 || token[digits] != '\0' || (token[0] == '0' && digits > 1))
		return GCK_JSON_NONE;
	index = strtoul(token, NULL, 10);
	return index < gck_json_count(value) ? gck_json_child(value, index) : GCK_JSON_NONE;
}

/* The pointer may lead to a place that no keyword made a schema; that is compiled now. */
static GckNode *
follow_pointer(GckCompiler *compiler, GckNode *node, const char *pointer)
{
	GckJson value = node->source;
	const char *beyond = pointer;

	while (*pointer != '\0' && value.kind != GCK_JSON_ABSENT)
	{
		GckNode *known;

		value = step_into(value, gck_json_pointer_next(&pointer));
		known = gck_compile_find(compiler, value);
		if (known != NULL)
		{
			node = known;
			beyond = pointer;
		}
	}
	if (value.kind == GCK_JSON_ABSENT)
		return NULL;
	if (*beyond == '\0')
		return node;
	return gck_compile_subschema(compiler, node, beyond + 1, GCK_JSON_NONE, value);
}

/* Is the node its resource's dynamic anchor of this name? */
static bool
is_dynamic_anchor(const GckNode *node, const char *name)
{
	ListCell *cell;

	foreach(cell, node->resource->dynamic_anchors)
	{
		const GckAnchor *anchor = lfirst(cell);

		if (anchor->node == node && strcmp(anchor->name, name) == 0)
			return true;
	}
	return false;
}

/* Returns false if the target is not known yet. */
static bool
resolve(GckCompiler *compiler, const Reference *reference)
{
	GckNode *node = reference->node;
	char *fragment;
	char *uri = gck_uri_resolve(node->resource->uri, reference->text, &fragment);
	GckNode *target = find_resource(compiler, uri, node->resource);

	if (target != NULL && (fragment[0] == '\0' || fragment[0] == '/'))
		target = follow_pointer(compiler, target, fragment);
	else if (target != NULL)
		target = find_uri(compiler, psprintf("%s#%s", target->resource->uri, fragment));
	if (target == NULL)
		return false;

	target->enters_scope = true;
	if (strcmp(reference->keyword, "$ref") != 0 && is_dynamic_anchor(target, fragment))
	{
		node->dynamic_target = target;
		node->dynamic_name = fragment;
	}
	else
		node->all_of = lcons(target, node->all_of);
	return true;
}

/* Evaluation enters a resource at its root or through a reference; only some need recording. */
static void
mark_scopes(GckSchema *schema)
{
	ListCell *cell;

	foreach(cell, schema->nodes)
	{
		GckNode *node = lfirst(cell);

		node->enters_scope = node->resource->dynamic_anchors != NIL &&
							 (node->enters_scope || node == node->resource->root);
	}
}

/* Resolves every reference that was noted, or raises for the first that leads nowhere. */
void
gck_reference_resolve_all(GckCompiler *compiler)
{
	List *deferred = NIL;
	ListCell *cell;

	/* Resolving one can compile more of the source, with new references and new identifiers. */
	while (compiler->references != NIL)
	{
		List *round = list_concat(deferred, compiler->references);
		int nodes = list_length(compiler->schema->nodes);

		compiler->references = deferred = NIL;
		foreach(cell, round)
		{
			CHECK_FOR_INTERRUPTS();
			if (!resolve(compiler, lfirst(cell)))
				deferred = lappend(deferred, lfirst(cell));
		}
		if (list_length(compiler->schema->nodes) > nodes)
		{
			compiler->references = list_concat(deferred, compiler->references);
			deferred = NIL;
		}
	}

	if (deferred != NIL)
	{
		const Reference *first = linitial(deferred);

		gck_compile_refuse(
			first->node, psprintf("unresolved %s \"%s\"", first->keyword, first->text),
			compiler->options->contract
				? errhint("Nothing is fetched. Put the schema that it names under \"$defs\".")
				: errhint("Nothing is fetched. Pass other documents in \"resources\"."));
	}
	mark_scopes(compiler->schema);
}
