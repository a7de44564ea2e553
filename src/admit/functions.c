/*
 * functions.c
 *		gate_admit and gate_dry_run.
 *
 * They are declared SETOF, and return a set of one row.
 */
#include "postgres.h"

#include "nodes/supportnodes.h"

#include "admit/inspect.h"
#include "base/arguments.h"
#include "citus/citus.h"

/* How many arguments gate_admit has, and the first of those at the end whose default is NULL. */
#define ADMIT_ARGUMENTS 9
#define ADMIT_FIRST_NULL 3

/* The first three arguments: operation, proposal and context.  A null proposal is an empty one. */
static void
start_request(GckRequest *request, FunctionCallInfo fcinfo, const Jsonb *meta)
{
	gck_request_init(request, gck_required_text(fcinfo, 0), gck_optional_jsonb(fcinfo, 2), meta);
	if (likely(!PG_ARGISNULL(1)))
	{
		text *proposal = PG_GETARG_TEXT_PP(1);

		request->text = VARDATA_ANY(proposal);
		request->length = VARSIZE_ANY_EXHDR(proposal);
	}
}

PG_FUNCTION_INFO_V1(gatecheck_admit_support);

/*
 * gate_admit's support function for the planner.  The executor prepares each argument anew for each
 * statement, so those at the end that are left at NULL are dropped from the call.
 */
Datum
gatecheck_admit_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);
	FuncExpr *call;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = copyObject(((SupportRequestSimplify *) request)->fcall);
	while (list_length(call->args) > ADMIT_FIRST_NULL && IsA(llast(call->args), Const) &&
		   llast_node(Const, call->args)->constisnull)
		call->args = list_delete_last(call->args);
	PG_RETURN_POINTER(call);
}

/* gate_admit(operation, proposal, context, key, repair_of, version, meta, task, reviewer) */
GCK_ROUTED_FUNCTION(gatecheck_admit, GCK_ROUTE_CONTEXT)
{
	LOCAL_FCINFO(padded, ADMIT_ARGUMENTS);
	GckRequest request;

	InitFunctionCallInfoData(*padded, fcinfo->flinfo, ADMIT_ARGUMENTS, InvalidOid, NULL,
							 fcinfo->resultinfo);
	for (int i = 0; i < ADMIT_ARGUMENTS; i++)
		padded->args[i] = i < PG_NARGS() ? fcinfo->args[i] : (NullableDatum){0, true};
	fcinfo = padded;

	start_request(&request, fcinfo, gck_optional_jsonb(fcinfo, 6));
	gck_request_set_key(&request, gck_optional_text(fcinfo, 3), gck_optional_text(fcinfo, 7));
	request.reviewer = gck_optional_text(fcinfo, 8);
	request.repair_of = PG_ARGISNULL(4) ? NULL : PG_GETARG_UUID_P(4);
	request.version = gck_optional_text(fcinfo, 5);
	return gck_receipt_result(fcinfo, gck_admit(&request));
}

/* gate_dry_run(operation, proposal, context, version) */
GCK_ROUTED_FUNCTION(gatecheck_dry_run, GCK_ROUTE_CONTEXT)
{
	GckRequest request;
	GckReceipt *receipt;

	start_request(&request, fcinfo, NULL);
	request.version = gck_optional_text(fcinfo, 3);
	receipt = gck_admission_receipt(gck_assess(&request, true));
	/* Nothing is stored that an id could name. */
	receipt->id = NULL;
	return gck_receipt_result(fcinfo, receipt);
}
