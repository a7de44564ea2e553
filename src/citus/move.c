/*
 * move.c
 *		Stopping the ways of moving a shard that would lose or spoil our rows.
 *
 * For a move that blocks no writes, Citus makes a subscription for each owner of the tables.  It
 * (13.2) switches over once those that have started have caught up, and what the others had still
 * to apply is lost: a receipt without its effect, or an effect without its key.  A subscription
 * also sends a role as its OID, which on the other node is another role's.
 */
#include "postgres.h"

#include "citus/cluster.h"

/* Do the ledger and the tables beside it have more than one owner? */
static bool
has_several_owners(void)
{
	return list_length(gck_private_select(
			   "SELECT DISTINCT relowner FROM pg_dist_partition JOIN pg_class ON oid = logicalrelid "
			   "WHERE colocationid = (SELECT colocationid FROM pg_dist_partition "
			   "WHERE logicalrelid = '" GCK_CITUS_SCHEMA ".receipt'::regclass)",
			   0, NULL)) > 1;
}

/* Raises if this is the command with which Citus begins such a move, or a split. */
void
gck_citus_check_publication(const Node *statement)
{
	const CreatePublicationStmt *create = (const CreatePublicationStmt *) statement;
	ListCell *cell;

	if (!IsA(statement, CreatePublicationStmt) ||
		strncmp(create->pubname, "citus_shard_", strlen("citus_shard_")) != 0)
		return;
	foreach(cell, create->pubobjects)
	{
		const PublicationTable *table = lfirst_node(PublicationObjSpec, cell)->pubtable;
		const char *schema =
			table && table->relation->schemaname ? table->relation->schemaname : "";

		if (strcmp(schema, GCK_PRIVATE_SCHEMA) == 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot copy gatecheck's catalog by logical replication"),
					errhint("Run replicate_reference_tables('block_writes') first."));
		if (strcmp(schema, GCK_CITUS_SCHEMA) == 0 && has_several_owners())
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"cannot move the ledger by logical replication with tables of another owner"),
				errdetail("Citus could lose the latest writes to one owner's tables."),
				errhint(
					"Pass shard_transfer_mode => 'block_writes', or give the tables to the ledger's owner."));
	}
}
