/*
 * functions.c
 *		gate_admit_response.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "admit/inspect.h"
#include "admit/shelf.h"
#include "base/arguments.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "provider/calls.h"

/* The elements, which are passed by reference, that are not null. */
static List *
array_elements(Datum array)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	List *elements = NIL;
	Datum element;
	bool isnull;

	while (array_iterate(iterator, &element, &isnull))
		if (!isnull)
			elements = lappend(elements, DatumGetPointer(element));
	return elements;
}

/* Every operation is checked, so that whether the call raises is not up to the model. */
static void
make_offers(GckCalls *calls, FunctionCallInfo fcinfo)
{
	List *names = array_elements(gck_required_argument(fcinfo, 0));
	ListCell *cell;

	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"operations\" cannot be empty"),
				errhint("List the operations whose tools were sent to the model."));
	foreach(cell, names)
	{
		GckRequest *offer = palloc(sizeof(GckRequest));

		gck_request_init(offer, text_to_cstring(lfirst(cell)), gck_optional_jsonb(fcinfo, 3),
						 gck_optional_jsonb(fcinfo, 7));
		gck_request_set_key(offer, gck_optional_text(fcinfo, 4), gck_optional_text(fcinfo, 8));
		if (gck_calls_offer(calls, offer->operation->name) == NULL)
			calls->offers = lappend(calls->offers, offer);
	}
}

/* Reads "ignore".  An operation in it would have its calls dropped without a word. */
static void
read_ignored(GckCalls *calls, FunctionCallInfo fcinfo)
{
	List *names = PG_ARGISNULL(9) ? NIL : array_elements(PG_GETARG_DATUM(9));
	ListCell *cell;

	foreach(cell, names)
	{
		char *name = text_to_cstring(lfirst(cell));

		if (gck_calls_offer(calls, name))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot both admit and ignore the tool \"%s\"", name),
					errhint("List in \"ignore\" only the agent's tools that are no operation."));
		calls->ignore = lappend(calls->ignore, name);
	}
}

/* Adds a call's id and its receipt to the result. */
static void
put_row(ReturnSetInfo *result, const GckCallState *call)
{
	Datum values[] = {gck_text_value(call->id).datum, 0};
	bool nulls[] = {call->id == NULL, call->admission == NULL};

	if (call->admission)
	{
		gck_shelf_take(call->admission);
		values[1] = gck_receipt_datum(gck_admission_receipt(call->admission),
									  TupleDescAttr(result->setDesc, 1)->atttypid);
		gck_shelf_put(call->admission);
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* gate_admit_response(operations, provider, response, ...): one row for each call. */
GCK_ROUTED_FUNCTION(gatecheck_admit_response, GCK_ROUTE_RESPONSE)
{
	const GckProvider *provider = gck_provider_get(gck_required_text(fcinfo, 1));
	text *response = PG_ARGISNULL(2) ? cstring_to_text("") : PG_GETARG_TEXT_PP(2);
	GckCalls calls = {
		.repair_of = PG_ARGISNULL(5) ? NIL : array_elements(PG_GETARG_DATUM(5)),
		.atomic = DatumGetBool(gck_required_argument(fcinfo, 6)),
		.shelf = gck_shelf_create(),
	};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext row =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck row", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	make_offers(&calls, fcinfo);
	read_ignored(&calls, fcinfo);
	gck_calls_admit(&calls, provider, VARDATA_ANY(response), VARSIZE_ANY_EXHDR(response));
	foreach(cell, calls.calls)
	{
		MemoryContext caller = MemoryContextSwitchTo(row);

		put_row(result, lfirst(cell));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row);
	}
	MemoryContextDelete(row);
	gck_shelf_close(calls.shelf);
	return (Datum) 0;
}
