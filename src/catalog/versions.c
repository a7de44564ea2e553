/*
 * versions.c
 *		gate_define, gate_set_state, gate_drop and gate_set_owner.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/arguments.h"
#include "base/compat.h"
#include "catalog/define.h"
#include "contract/access.h"
#include "contract/contract.h"
#include "fixture/fixture.h"

/* Reads an argument that names a state. */
static GckState
state_argument(FunctionCallInfo fcinfo, int number)
{
	return gck_choose("state", gck_required_text(fcinfo, number), gck_state_names,
					  lengthof(gck_state_names));
}

/* Sets a version's state, once it has passed the checks that this state needs. */
static void
set_state(const GckOperation *operation, const char *name, GckState state, bool alongside)
{
	const GckVersion *version = gck_version_get(operation, name);

	/* A version that no longer compiles must not replace one that works. */
	if (state != GCK_STATE_RETIRED)
		gck_contract_get(operation, version);
	if (state == GCK_STATE_ENFORCE)
		gck_fixtures_require(operation, version);
	gck_define_set_state(operation->name, name, state, alongside);
}

/* A version inherits nothing, and a tool that has lost its description is easy to miss. */
static void
notice_lost_description(const GckDefinition *definition)
{
	const GckOperation *operation = gck_operation_get(definition->operation);
	const GckVersion *former = linitial(operation->versions);

	if (definition->description == NULL && former->description)
		ereport(NOTICE,
				errmsg("version \"%s\" has no description, unlike version \"%s\"",
					   definition->version, former->name),
				errhint("Pass description => again, or give the schema one."));
}

PG_FUNCTION_INFO_V1(gatecheck_define);

/* gate_define(operation, version, schema, steps, ...) */
Datum
gatecheck_define(PG_FUNCTION_ARGS)
{
	GckDefinition definition = {
		.operation = gck_required_text(fcinfo, 0),
		.version = gck_required_text(fcinfo, 1),
		.schema = gck_required_text(fcinfo, 2),
		.steps = gck_required_argument(fcinfo, 3),
		.steps_type = get_fn_expr_argtype(fcinfo->flinfo, 3),
		.context = gck_optional_text(fcinfo, 4),
		.version_field = gck_optional_text(fcinfo, 5),
		.require_key = DatumGetBool(gck_required_argument(fcinfo, 8)),
		.max_attempts = DatumGetInt32(gck_required_argument(fcinfo, 9)),
		.keep = gck_choose("keep", gck_required_text(fcinfo, 10), gck_keep_names,
						   lengthof(gck_keep_names)),
		.hold_for = DatumGetIntervalP(gck_required_argument(fcinfo, 11)),
		.description = gck_optional_text(fcinfo, 12),
		.repeatable = DatumGetBool(gck_required_argument(fcinfo, 13)),
		.replace = DatumGetBool(gck_required_argument(fcinfo, 14)),
	};
	GckState state = state_argument(fcinfo, 6);
	bool alongside = DatumGetBool(gck_required_argument(fcinfo, 7));
	GckDigest hash;

	if (gck_define(&definition, &hash))
	{
		notice_lost_description(&definition);
		set_state(gck_operation_get(definition.operation), definition.version, state, alongside);
		gck_explain_defined(gck_operation_get(definition.operation), definition.version);
	}
	PG_RETURN_TEXT_P(cstring_to_text(gck_digest_hex(&hash)));
}

PG_FUNCTION_INFO_V1(gatecheck_set_state);

/* gate_set_state(operation, version, state, alongside) */
Datum
gatecheck_set_state(PG_FUNCTION_ARGS)
{
	set_state(gck_define_lock(gck_required_text(fcinfo, 0), false), gck_required_text(fcinfo, 1),
			  state_argument(fcinfo, 2), DatumGetBool(gck_required_argument(fcinfo, 3)));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_drop);

/* gate_drop(operation, version) */
Datum
gatecheck_drop(PG_FUNCTION_ARGS)
{
	gck_define_drop(gck_define_lock(gck_required_text(fcinfo, 0), false),
					gck_optional_text(fcinfo, 1));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(gatecheck_set_owner);

/* gate_set_owner(operation, role) */
Datum
gatecheck_set_owner(PG_FUNCTION_ARGS)
{
	const GckOperation *operation = gck_define_lock(gck_required_text(fcinfo, 0), true);
	Oid role = DatumGetObjectId(gck_required_argument(fcinfo, 1));

	/* The contracts will run as that role, so the caller must be able to become it. */
	GetUserNameFromId(role, false);
	check_can_set_role(GetUserId(), role);
	gck_define_set_owner(operation->name, role);
	PG_RETURN_VOID();
}
