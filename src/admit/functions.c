/*
 * functions.c
 *		gate_admit, gate_dry_run, gate_approve and gate_deny.
 *
 * They are declared SETOF, and return their one row as any plain function would, which the
 * executor takes as a set of one.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "admit/inspect.h"
#include "admit/review.h"
#include "base/arguments.h"

static Datum
receipt_result(FunctionCallInfo fcinfo, const GckReceipt *receipt)
{
	Oid type = get_fn_expr_rettype(fcinfo->flinfo);

	return gck_receipt_datum(receipt,
							 OidIsValid(type) ? type : get_func_rettype(fcinfo->flinfo->fn_oid));
}

/* The first three arguments: operation, proposal and context.  A null proposal is an empty one. */
static void
start_request(GckRequest *request, FunctionCallInfo fcinfo, const Jsonb *meta)
{
	gck_request_init(request, gck_required_text(fcinfo, 0), gck_optional_jsonb(fcinfo, 2), meta);
	if (!PG_ARGISNULL(1))
	{
		text *proposal = PG_GETARG_TEXT_PP(1);

		request->text = VARDATA_ANY(proposal);
		request->length = VARSIZE_ANY_EXHDR(proposal);
	}
}

PG_FUNCTION_INFO_V1(gatecheck_admit);

Datum
gatecheck_admit(PG_FUNCTION_ARGS)
{
	GckRequest request;

	start_request(&request, fcinfo, gck_optional_jsonb(fcinfo, 6));
	request.key = gck_optional_text(fcinfo, 3);
	request.repair_of = PG_ARGISNULL(4) ? NULL : PG_GETARG_UUID_P(4);
	request.version = gck_optional_text(fcinfo, 5);
	return receipt_result(fcinfo, gck_admit(&request));
}

PG_FUNCTION_INFO_V1(gatecheck_dry_run);

Datum
gatecheck_dry_run(PG_FUNCTION_ARGS)
{
	GckRequest request;
	GckReceipt *receipt;

	start_request(&request, fcinfo, NULL);
	request.version = gck_optional_text(fcinfo, 3);
	receipt = gck_admission_receipt(gck_assess(&request, true));
	/* Nothing is stored that an id could name. */
	receipt->id = NULL;
	return receipt_result(fcinfo, receipt);
}

static Datum
review(FunctionCallInfo fcinfo, bool approve)
{
	return receipt_result(fcinfo,
						  gck_review(DatumGetUUIDP(gck_required_argument(fcinfo, 0)), approve,
									 gck_required_text(fcinfo, 1), gck_optional_text(fcinfo, 2)));
}

PG_FUNCTION_INFO_V1(gatecheck_approve);

Datum
gatecheck_approve(PG_FUNCTION_ARGS)
{
	return review(fcinfo, true);
}

PG_FUNCTION_INFO_V1(gatecheck_deny);

Datum
gatecheck_deny(PG_FUNCTION_ARGS)
{
	return review(fcinfo, false);
}
