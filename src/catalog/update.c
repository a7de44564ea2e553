/*
 * update.c
 *		What the update script and the released install scripts need from the library.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "executor/spi.h"
#include "miscadmin.h"

#include "base/arguments.h"
#include "catalog/private.h"

/*
 * Restoring an old dump runs its release's install script, which fails unless every C function that
 * it names exists.  List here those that this version no longer has.  Each raises the error that
 * says to update the extension.
 */
#define RETIRED_FUNCTION(name)                                                                     \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		gck_private_environment();                                                                 \
		elog(ERROR, "function \"%s\" belongs to an earlier version", #name);                       \
	}                                                                                              \
	extern int no_such_variable

RETIRED_FUNCTION(gatecheck_may);
RETIRED_FUNCTION(gatecheck_unrounded);
RETIRED_FUNCTION(gatecheck_unrounded_member);

PG_FUNCTION_INFO_V1(gatecheck_update_as_user);

/*
 * Runs a statement from within the update script as if a user had.  Otherwise the server would
 * refuse to replace a user's view, and would leave a user's GRANT out of later dumps.
 */
Datum
gatecheck_update_as_user(PG_FUNCTION_ARGS)
{
	if (!creating_extension || !superuser())
		elog(ERROR, "not called from the update script");

	SPI_connect();
	creating_extension = false;
	PG_TRY();
	{
		if (SPI_execute(gck_required_text(fcinfo, 0), false, 0) < 0)
			elog(ERROR, "could not run a statement of the update script");
	}
	PG_FINALLY();
	{
		creating_extension = true;
	}
	PG_END_TRY();
	SPI_finish();
	PG_RETURN_VOID();
}
