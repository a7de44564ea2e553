/*
 * names.c
 *		Pointing our own SQL at the tables that gate_distribute has put in place of the extension's.
 *
 * The ledger gets tables of its own, which no extension owns, because a node that joins later must
 * learn the tenant's type from the coordinator.  Reading the catalog from this node's copy keeps
 * Citus out of it, so it works in any backend and at any point of a transaction.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "citus/cluster.h"

#define PREFIX " " GCK_PRIVATE_SCHEMA "."

/* What to write for one of the extension's relations or functions; NULL if it keeps its name. */
static const char *
replacement(const char *name, int flags)
{
	Oid schema = get_namespace_oid(GCK_CITUS_SCHEMA, false);
	Oid relid = get_relname_relid(name, schema);

	if (OidIsValid(relid))
	{
		if ((flags & GCK_CITUS_OWN_SHARDS) && gck_citus_shard_suffix()[0] != '\0')
			name = get_rel_name(gck_citus_shard_relid(relid, gck_citus_place_tenant()));
		return quote_qualified_identifier(GCK_CITUS_SCHEMA, name);
	}
	relid = get_relname_relid(name, get_namespace_oid(GCK_PRIVATE_SCHEMA, false));
	if (!(flags & GCK_CITUS_OWN_CATALOG) || !OidIsValid(relid) ||
		gck_citus_kind(relid) != GCK_CITUS_REFERENCE)
		return NULL;
	return quote_qualified_identifier(GCK_PRIVATE_SCHEMA,
									  get_rel_name(gck_citus_shard_relid(relid, "")));
}

/* Returns one of our statements, for the tables that are in use.  Quoted names are left alone. */
const char *
gck_citus_translate(const char *sql, int flags)
{
	static const char no_tenant[] = "nullif(tenant::text, '";
	StringInfoData text;
	bool quoted = false;

	if (!gck_citus_is_active())
		return sql;
	initStringInfo(&text);
	while (*sql != '\0')
	{
		if (!quoted && strncmp(sql, PREFIX, strlen(PREFIX)) == 0)
		{
			const char *start = sql + strlen(PREFIX);
			size_t length = strspn(start, "abcdefghijklmnopqrstuvwxyz_");
			const char *name = replacement(pnstrdup(start, length), flags);

			if (name)
			{
				appendStringInfo(&text, " %s", name);
				sql = start + length;
				continue;
			}
		}
		if (!quoted && strncmp(sql, no_tenant, strlen(no_tenant)) == 0)
		{
			appendStringInfo(&text, "%s%s", no_tenant, gck_citus_no_tenant());
			sql += strlen(no_tenant);
		}
		quoted ^= *sql == '"';
		appendStringInfoChar(&text, *sql++);
	}
	return text.data;
}
