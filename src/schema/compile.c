/*
 * compile.c
 *		From a schema's source to its nodes.
 *
 * Every subschema of a document is compiled, used or not, so that its mistakes are found and its
 * identifiers known before any reference is resolved.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "schema/compiler.h"
#include "schema/uri.h"
#include "json/convert.h"
#include "json/pointer.h"

typedef struct AddressEntry
{
	const char *address;
	GckNode *node;
} AddressEntry;

/* Appends the JSON Pointer from a node's document to the node. */
static void
append_location(StringInfo out, const GckNode *node)
{
	check_stack_depth();
	if (node->parent != NULL)
		append_location(out, node->parent);
	else if (node->name.kind != GCK_JSON_ABSENT)
	{
		appendStringInfo(out, "%.*s#", (int) node->name.len, node->name.data);
		return;
	}
	if (node->keyword != NULL)
		appendStringInfo(out, "/%s", node->keyword);
	if (node->name.kind != GCK_JSON_ABSENT)
		gck_json_pointer_append(out, node->name.data, node->name.len);
}

/* Where a node, or one of its keywords, is written. */
char *
gck_node_location(const GckNode *node, const char *keyword)
{
	StringInfoData out;

	initStringInfo(&out);
	append_location(&out, node);
	if (keyword != NULL)
		appendStringInfo(&out, "/%s", keyword);
	return gck_uri_finish(&out);
}

/* The node's location as a URI reference, which is never empty. */
char *
gck_compile_place(const GckNode *node)
{
	char *location = gck_node_location(node, NULL);

	return location[0] == '\0' || location[0] == '/' ? psprintf("#%s", location) : location;
}

/* The node that was compiled from this very object, or NULL. */
GckNode *
gck_compile_find(GckCompiler *compiler, GckJson source)
{
	AddressEntry *entry = NULL;

	if (source.kind == GCK_JSON_OBJECT)
		entry = hash_search(compiler->by_address, &source.data, HASH_FIND, NULL);
	return entry ? entry->node : NULL;
}

/* Adds a node that allows everything, or for the schema "false", nothing. */
static GckNode *
create_node(GckCompiler *compiler, GckResource *resource, GckJson name, GckJson source)
{
	GckNode *node = palloc0(sizeof(GckNode));
	GckRange any = {0, GCK_UNBOUNDED};

	node->types = source.kind == GCK_JSON_FALSE ? 0 : GCK_ALL_KINDS;
	node->string.length = node->array.count = node->object.count = any;
	node->array.contained = (GckRange){1, GCK_UNBOUNDED};
	node->default_value = GCK_JSON_NONE;
	node->id = list_length(compiler->schema->nodes);
	node->source = source;
	node->resource = resource;
	node->name = name;
	compiler->schema->nodes = lappend(compiler->schema->nodes, node);
	return node;
}

/* Fills a node in from its source, compiling its subschemas. */
static GckNode *
read_node(GckCompiler *compiler, GckNode *node)
{
	AddressEntry *entry;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!(GCK_KIND(node->source.kind) & (GCK_BOOLEANS | GCK_KIND(GCK_JSON_OBJECT))))
		gck_compile_refuse(node, "value that is not a schema",
						   errhint("Write a schema as a JSON object, or as true or false."));

	gck_reference_identify(compiler, node);
	if (node->source.kind != GCK_JSON_OBJECT)
		return node;

	entry = hash_search(compiler->by_address, &node->source.data, HASH_ENTER, NULL);
	entry->node = node;
	gck_keywords_read(compiler, node);
	if (compiler->options->contract)
		gck_strict_read(node);
	return node;
}

/* The node for a subschema, which is compiled only once. */
GckNode *
gck_compile_subschema(GckCompiler *compiler, GckNode *parent, const char *keyword, GckJson name,
					  GckJson source)
{
	GckNode *node = gck_compile_find(compiler, source);

	if (node != NULL)
		return node;
	node = create_node(compiler, parent->resource, name, source);
	node->parent = parent;
	node->keyword = keyword;
	return read_node(compiler, node);
}

/* Compiles a copy of a whole document.  Without $schema, it is in its referrer's dialect. */
GckNode *
gck_compile_document(GckCompiler *compiler, GckJson source, const char *uri,
					 const GckResource *referrer)
{
	GckResource *resource = palloc0(sizeof(GckResource));
	GckJson name = referrer ? gck_values_string(uri) : GCK_JSON_NONE;

	source.data = memcpy(palloc(source.len), source.data, source.len);
	resource->uri = uri;
	resource->draft = referrer ? referrer->draft : GCK_DRAFT_2020;
	resource->vocabularies = GCK_VOCABULARY_FORMAT_ASSERTION - 1;
	resource->root = create_node(compiler, resource, name, source);
	return read_node(compiler, resource->root);
}

/* Compiles, resolves and links a schema in the current memory context. */
GckSchema *
gck_schema_compile(const Jsonb *source, const GckSchemaOptions *options)
{
	GckSchema *schema = palloc0(sizeof(GckSchema));
	GckCompiler compiler = {.options = options, .schema = schema};
	HASHCTL control = {
		.keysize = sizeof(char *), .entrysize = sizeof(AddressEntry), .hcxt = CurrentMemoryContext};

	if (options->resources && gck_json_root(options->resources).kind != GCK_JSON_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("resources must be a JSON object"),
				errhint("Pass an object that maps each URI to its schema."));

	schema->context = CurrentMemoryContext;
	schema->contract = options->contract;
	compiler.by_address =
		hash_create("gatecheck subschemas", 32, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	schema->root = gck_compile_document(&compiler, gck_json_root(source), "", NULL);
	gck_reference_resolve_all(&compiler);
	hash_destroy(compiler.by_address);
	hash_destroy(compiler.by_uri);

	gck_link_schema(schema);
	if (options->contract)
		gck_strict_finish(schema, options);
	return schema;
}
