/*
 * trigger.c
 *		Having Citus put a guard's triggers on every node and shard, and take them off again.
 *
 * Citus follows only commands that come as SQL.  From then on it copies the triggers to each shard
 * that it moves or makes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_trigger.h"
#include "executor/spi.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "citus/cluster.h"

/* Runs a command on a distributed table's triggers, as the extension's owner. */
static void
run(const char *sql)
{
	static const char *const names[] = {"citus.enable_ddl_propagation",
										"citus.enable_unsafe_triggers"};
	const GckEnvironment *owner = gck_private_environment();
	GckRunAs run_as;

	gck_run_as_enter(&run_as, owner);
	gck_run_as_impose_all(owner);
	for (size_t i = 0; i < lengthof(names); i++)
		set_config_option(names[i], "on", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
						  false);
	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
	gck_run_as_leave(&run_as);
}

/* Replaces a trigger that was just made on this node alone with the same one everywhere. */
void
gck_citus_spread_trigger(Oid trigger)
{
	const char *sql =
		TextDatumGetCString(DirectFunctionCall1(pg_get_triggerdef, ObjectIdGetDatum(trigger)));
	ObjectAddress address;

	ObjectAddressSet(address, TriggerRelationId, trigger);
	performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	run(sql);
}

/* Drops a trigger everywhere. */
void
gck_citus_drop_trigger(Oid relid, const char *name)
{
	run(psprintf("DROP TRIGGER %s ON %s", quote_identifier(name),
				 quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
											get_rel_name(relid))));
}
