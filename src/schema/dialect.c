/*
 * dialect.c
 *		What $schema selects: a draft, and the vocabularies in use.
 */
#include "postgres.h"

#include "schema/compiler.h"
#include "json/convert.h"

/* How many metaschemas may stand between a schema and a draft. */
#define MAX_METASCHEMAS 16

static const struct
{
	const char *path;
	GckDraft draft;
} drafts[] = {
	{"draft/2020-12/schema", GCK_DRAFT_2020}, {"draft/2019-09/schema", GCK_DRAFT_2019},
	{"draft-07/schema", GCK_DRAFT_7},		  {"draft-06/schema", GCK_DRAFT_6},
	{"draft-04/schema", GCK_DRAFT_4},		  {"schema", GCK_DRAFT_2020},
};

static const struct
{
	const char *path;
	int bits;
} vocabularies[] = {
	{"draft/2020-12/vocab/core", GCK_VOCABULARY_CORE},
	{"draft/2020-12/vocab/applicator", GCK_VOCABULARY_APPLICATOR},
	{"draft/2020-12/vocab/unevaluated", GCK_VOCABULARY_UNEVALUATED},
	{"draft/2020-12/vocab/validation", GCK_VOCABULARY_VALIDATION},
	{"draft/2020-12/vocab/format-assertion", GCK_VOCABULARY_FORMAT_ASSERTION},
	{"draft/2020-12/vocab/format-annotation", 0},
	{"draft/2020-12/vocab/meta-data", 0},
	{"draft/2020-12/vocab/content", 0},
	{"draft/2019-09/vocab/core", GCK_VOCABULARY_CORE},
	{"draft/2019-09/vocab/applicator", GCK_VOCABULARY_APPLICATOR | GCK_VOCABULARY_UNEVALUATED},
	{"draft/2019-09/vocab/validation", GCK_VOCABULARY_VALIDATION},
	{"draft/2019-09/vocab/format", 0},
	{"draft/2019-09/vocab/meta-data", 0},
	{"draft/2019-09/vocab/content", 0},
};

/* What follows the specification's host in a URI; empty for another host. */
static const char *
official_path(const char *uri)
{
	static const char *const hosts[] = {"https://json-schema.org/", "http://json-schema.org/"};

	for (int i = 0; i < lengthof(hosts); i++)
	{
		if (strncmp(uri, hosts[i], strlen(hosts[i])) == 0)
			return uri + strlen(hosts[i]);
	}
	return "";
}

/* The bits for a metaschema's $vocabulary.  Raises if it requires one that we lack. */
static int
read_vocabularies(const GckNode *node, GckJson declared)
{
	int bits = GCK_VOCABULARY_CORE;

	for (GckChildren each = gck_children(declared); gck_children_next(&each);)
	{
		char *uri = gck_json_to_cstring(each.key);
		int i = 0;

		while (i < lengthof(vocabularies) && strcmp(official_path(uri), vocabularies[i].path) != 0)
			i++;
		if (i < lengthof(vocabularies))
			bits |= vocabularies[i].bits;
		else if (each.value.kind != GCK_JSON_FALSE)
			gck_compile_refuse(node, psprintf("unsupported vocabulary \"%s\"", uri),
							   errhint("Use a metaschema that does not require it."));
	}
	return bits;
}

/* Sets the resource's dialect from the node's $schema, if it has one. */
void
gck_dialect_read(GckCompiler *compiler, const GckNode *node, GckResource *resource)
{
	GckJson name = gck_json_get(node->source, "$schema");
	char *uri = NULL;

	if (name.kind == GCK_JSON_ABSENT)
		return;
	gck_keywords_expect(name.kind == GCK_JSON_STRING, node, "$schema", "a string");
	resource->vocabularies = GCK_VOCABULARY_FORMAT_ASSERTION - 1;

	for (int depth = 0; name.kind == GCK_JSON_STRING && depth < MAX_METASCHEMAS; depth++)
	{
		GckJson metaschema;
		GckJson declared;

		uri = gck_json_to_cstring(name);
		uri[strcspn(uri, "#")] = '\0';
		for (int i = 0; i < lengthof(drafts); i++)
		{
			if (strcmp(official_path(uri), drafts[i].path) == 0)
			{
				resource->draft = drafts[i].draft;
				return;
			}
		}
		metaschema = gck_reference_document(compiler, uri);
		declared = gck_json_get(metaschema, "$vocabulary");
		if (depth == 0 && declared.kind == GCK_JSON_OBJECT)
			resource->vocabularies = read_vocabularies(node, declared);
		name = gck_json_get(metaschema, "$schema");
	}
	gck_compile_refuse(
		node, psprintf("unsupported $schema \"%s\"", uri),
		errhint(
			"Name draft 2020-12, 2019-09, 7, 6 or 4, or a metaschema in \"resources\" that is based on one."));
}
