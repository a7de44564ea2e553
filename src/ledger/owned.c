/*
 * owned.c
 *		What pruning and erasure share: they change the ledger of the operations that the caller
 *		owns.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/array.h"

#include "catalog/privilege.h"
#include "ledger/owned.h"

/*
 * The names of the current user's operations as an array, or null for a superuser, who has all.
 * Raises, naming the SQL function, if there are none or the transaction cannot write.
 */
GckValue
gck_owned_operations(const char *function)
{
	ArrayBuildState *owned = NULL;
	List *rows;
	ListCell *cell;

	PreventCommandIfReadOnly(function);
	if (superuser())
		return gck_pointer_value(TEXTARRAYOID, NULL);
	rows = gck_private_select("SELECT operation FROM gatecheck.operation", 0, NULL);
	foreach(cell, rows)
	{
		GckValue name = *(GckValue *) lfirst(cell);
		const GckOperation *operation = gck_operation_find(gck_value_text(name));

		if (operation && gck_privilege_owns(operation))
			owned = accumArrayResult(owned, name.datum, false, TEXTOID, CurrentMemoryContext);
	}
	if (owned == NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of an operation to call %s", function),
				errhint("An operation belongs to the role that first defined it."));
	return gck_value(TEXTARRAYOID, makeArrayResult(owned, CurrentMemoryContext));
}

/* Runs an UPDATE or DELETE, and returns how many rows it changed. */
int64
gck_owned_change(const char *sql, int count, const GckValue *parameters)
{
	List *rows = gck_private_execute(
		psprintf("WITH changed AS (%s RETURNING 1) SELECT count(*) FROM changed", sql), count,
		parameters);

	Assert(list_length(rows) == 1);
	return DatumGetInt64(((GckValue *) linitial(rows))->datum);
}
