/*
 * export.c
 *		gate_export.  This chooses what to write out; the function gatecheck.export() spells it.
 */
#include "postgres.h"

#include "utils/array.h"

#include "base/arguments.h"
#include "catalog/define.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "trigger/check.h"

/* Adds the ids of an operation's retired versions that gate_define would no longer accept. */
static void
add_broken(ArrayBuildState *ids, const GckOperation *operation)
{
	ListCell *cell;

	foreach(cell, operation->versions)
	{
		const GckVersion *version = lfirst(cell);

		if (version->state == GCK_STATE_RETIRED &&
			gck_check_version(operation->name, version->name) != NULL)
			accumArrayResult(ids, PointerGetDatum(&version->id), false, UUIDOID, ids->mcontext);
	}
}

/*
 * The call of gatecheck.export().  Citus cannot plan its body, so there that is run as our own SQL.
 */
static const char *
export_query(void)
{
	const GckValue *body;

	if (!gck_citus_is_active())
		return "SELECT gatecheck.export($1, $2, $3)";
	body = linitial(gck_private_select(
		"SELECT prosrc FROM pg_proc WHERE oid = 'gatecheck.export'::regproc", 0, NULL));
	return psprintf(
		"SELECT (%s) FROM (SELECT $1, $2, $3) AS arguments (operations, broken, default_context)",
		gck_value_text(*body));
}

PG_FUNCTION_INFO_V1(gatecheck_export);

/* gate_export(operation) */
Datum
gatecheck_export(PG_FUNCTION_ARGS)
{
	const char *only = gck_optional_text(fcinfo, 0);
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ArrayBuildState *broken = initArrayResult(UUIDOID, CurrentMemoryContext, false);
	List *rows;
	ListCell *cell;

	if (only)
		gck_privilege_require_owner(gck_operation_get(only));
	rows = gck_private_select(
		"SELECT DISTINCT operation FROM gatecheck.version WHERE operation = $1 OR $1 IS NULL",
		GCK_VALUES(gck_text_value(only)));
	foreach(cell, rows)
	{
		const GckValue *name = lfirst(cell);
		const GckOperation *operation = gck_operation_get(gck_value_text(*name));

		if (!gck_privilege_owns(operation))
			continue;
		accumArrayResult(names, name->datum, false, TEXTOID, CurrentMemoryContext);
		add_broken(broken, operation);
	}
	rows = gck_private_select(
		export_query(),
		GCK_VALUES(gck_value(TEXTARRAYOID, makeArrayResult(names, CurrentMemoryContext)),
				   gck_value(UUIDARRAYOID, makeArrayResult(broken, CurrentMemoryContext)),
				   gck_text_value(gck_default_context)));
	PG_RETURN_DATUM(((GckValue *) linitial(rows))->datum);
}
