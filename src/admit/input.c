/*
 * input.c
 *		From a request to a proposal that fits its contract: the parser and schema gates.
 *
 * The key is looked up before the contract is compiled, and before anything is checked.  So a key
 * that was decided replays whatever has become of its contract.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "admit/approval.h"
#include "admit/key.h"
#include "admit/phases.h"
#include "admit/step.h"
#include "admit/verdict.h"
#include "base/arguments.h"
#include "base/text.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "json/builder.h"
#include "json/convert.h"
#include "json/parse.h"

/* A field of "meta", cut to the length that the ledger keeps; or NULL. */
static const char *
meta_field(const Jsonb *meta, const char *name)
{
	char *value = gck_json_to_cstring(gck_json_get(gck_json_root(meta), name));

	return value ? gck_text_clip(value, strlen(value), GCK_MAX_KEY) : NULL;
}

/* Starts a request for the current user, who must be allowed to admit in this context. */
void
gck_request_init(GckRequest *request, const char *operation, Jsonb *context, const Jsonb *meta)
{
	/* An operation whose versions were dropped still has its keys. */
	*request = (GckRequest){.operation = gck_operation_find(operation)};
	if (request->operation == NULL)
		request->operation = gck_operation_get(operation);
	if (context == NULL)
		context = gck_json_empty_object();
	request->context = gck_privilege_pin(request->operation, GCK_PRIVILEGE_ADMIT, context);
	if (unlikely(meta) && gck_json_root(meta).kind != GCK_JSON_NULL)
	{
		gck_check_object("meta", meta);
		request->model = meta_field(meta, "model");
		request->correlation_id = meta_field(meta, "correlation_id");
	}
}

/* Gives the request its key or its task.  Either may be NULL, and one must be. */
void
gck_request_set_key(GckRequest *request, const char *key, const char *task)
{
	if (key && task)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a call cannot have both a key and a task"),
			errhint("Pass a key for one request, or a task for all the calls of a conversation."));
	request->key = key;
	request->task = task;
}

/* NULL if the value names none.  No version has the empty name that stands for a container. */
static const char *
version_name(GckJson value)
{
	if (value.kind == GCK_JSON_ARRAY || value.kind == GCK_JSON_OBJECT)
		return "";
	return gck_json_to_cstring(value);
}

/* The version that the proposal names, else the one enforced last; NULL if it names another. */
static const GckVersion *
version_of_proposal(const GckOperation *operation, const Jsonb *given)
{
	const GckVersion *last = NULL;
	bool named = false;
	ListCell *cell;

	foreach(cell, operation->versions)
	{
		const GckVersion *version = lfirst(cell);
		const char *name = NULL;

		if (version->state != GCK_STATE_ENFORCE)
			continue;
		if (last == NULL)
			last = version;
		if (given && version->version_field)
			name = version_name(gck_json_get(gck_json_root(given), version->version_field));
		if (name == NULL)
			continue;
		named = true;
		version = gck_version_find(operation, name);
		if (version && version->state == GCK_STATE_ENFORCE)
			return version;
	}
	return named ? NULL : last;
}

/* The version that judges the request; NULL if the one asked for is not enforced. */
static const GckVersion *
choose_version(const GckRequest *request, const Jsonb *given)
{
	const GckVersion *version;

	if (unlikely(request->forced))
		return request->forced;

	/*
	 * A hold is judged by its own version for as long as that is enforced, and then by its
	 * successor.
	 */
	if (unlikely(request->held))
	{
		version = gck_version_find(request->operation, request->held->receipt.version);
		return version && version->state == GCK_STATE_ENFORCE
				   ? version
				   : version_of_proposal(request->operation, NULL);
	}
	if (likely(request->version == NULL))
		return version_of_proposal(request->operation, given);

	version = gck_version_find(request->operation, request->version);
	return version && version->state == GCK_STATE_ENFORCE ? version : NULL;
}

/* Could the model have picked a version that takes this context? */
static bool
another_version_takes_context(const GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	ListCell *cell;
	List *ignored;

	if (request->forced || request->version || request->held ||
		admission->input.version->version_field == NULL)
		return false;
	foreach(cell, request->operation->versions)
	{
		const GckVersion *version = lfirst(cell);

		if (version->state == GCK_STATE_ENFORCE &&
			gck_schema_admit(gck_contract_get(request->operation, version)->context,
							 request->context, &ignored))
			return true;
	}
	return false;
}

/* Applies the context's defaults, or notes what is wrong with it. */
static void
read_context(GckAdmission *admission)
{
	List *violations;
	Jsonb *normalized =
		gck_schema_admit(admission->contract->context, admission->input.context, &violations);

	if (normalized)
		admission->input.context = normalized;
	else if (another_version_takes_context(admission))
		admission->contract = NULL;
	else
		admission->input.context_error = linitial(violations);
}

/* Gives it its id, and what the request says of who asks for what. */
void
gck_input_start_record(GckAdmission *admission)
{
	const GckRequest *request = admission->request;
	GckRecord *record = &admission->record;

	record->decided_at = GetCurrentTimestamp();
	admission->id = gck_uuid_generate(record->decided_at);
	record->receipt.id = &admission->id;
	record->receipt.gate = GCK_GATE_NONE;
	record->receipt.operation = request->operation->name;
	record->caller = GetUserNameFromId(GetUserId(), false);
	record->model = request->model;
	record->correlation_id = request->correlation_id;
	record->reviewer = unlikely(request->held) ? request->reviewer : NULL;
	record->repair_of = unlikely(request->task) ? NULL : request->repair_of;
	record->repairable = true;
	record->key = (GckKey){request->key, gck_context_tenant(admission->input.context),
						   request->operation->name, request->call, request->task};
}

/*
 * An admission that starts over, or is one of many, must see the versions as they are now.  A row's
 * request is made for one state of them, and is made anew instead.
 */
static const GckRequest *
with_current_operation(const GckRequest *request)
{
	const GckOperation *operation = unlikely(request->forced) || unlikely(request->row)
										? request->operation
										: gck_operation_refresh(request->operation);
	GckRequest *copy;

	if (likely(operation == request->operation))
		return request;
	copy = palloc(sizeof(GckRequest));
	*copy = *request;
	copy->operation = operation;
	return copy;
}

/* Starts an admission: parses the proposal, and only notes what is wrong with it. */
GckAdmission *
gck_input_read(const GckRequest *request, GckMode mode, bool tracing)
{
	GckAdmission *admission = palloc0(sizeof(GckAdmission));
	GckInput *input = &admission->input;

	Assert(request->facts == NULL || mode == GCK_MODE_ASSESS);
	admission->request = request = with_current_operation(request);
	if (gck_citus_is_active() && request->facts == NULL)
		gck_citus_require_tenant(request->context);
	admission->mode = mode;
	admission->source = request->facts ? GCK_ROWS_FACTS : GCK_ROWS_LIVE;
	admission->verdict.tracing = tracing;

	admission->verdict.lap = gck_seconds();
	input->context = request->context;
	input->given = request->document;
	if (likely(input->given == NULL))
		input->given =
			gck_json_parse_with_floats(request->text ? request->text : "", request->length,
									   &input->parse_error, &input->floats);
	gck_input_start_record(admission);
	gck_verdict_lap(admission, GCK_GATE_PARSER);
	return admission;
}

/* Picks the version, compiles it unless it is cached, and normalizes the context by it. */
static void
read_contract(GckAdmission *admission)
{
	const GckOperation *operation = admission->request->operation;
	GckInput *input = &admission->input;
	GckRecord *record = &admission->record;

	input->version = choose_version(admission->request, input->given);
	if (likely(input->version))
	{
		admission->contract = gck_contract_get(operation, input->version);
		read_context(admission);
	}
	else
		input->version = gck_version_get(
			operation->versions != NIL ? operation : gck_operation_get(operation->name), NULL);

	record->actor = gck_json_to_cstring(gck_json_get(gck_json_root(input->context), "actor"));
	if (admission->contract)
	{
		record->receipt.version = input->version->name;
		record->contract_hash = &input->version->hash;
		record->caller_writes = admission->contract->effects == NIL;
	}
}

/*
 * Reads a proposal as far as its schema, which works whatever has become of the contract's tables.
 */
GckPreview
gck_input_preview(const GckRequest *request)
{
	GckViolation *error;
	Jsonb *given = gck_json_parse_proposal(request->text, request->length, &error);
	const GckVersion *version = choose_version(request, given);
	Jsonb *normalized = NULL;
	List *ignored;

	Assert(request->text != NULL && request->document == NULL);
	if (given && version && request->refusal == NULL)
		normalized = gck_schema_admit(gck_contract_cached_schema(request->operation, version),
									  given, &ignored);
	return (GckPreview){given, normalized ? normalized : given, version && version->repeatable};
}

/* The violation for a version that is not enforced, which lists those that are. */
static GckViolation *
unsupported_version(const GckAdmission *admission)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach(cell, admission->request->operation->versions)
	{
		const GckVersion *version = lfirst(cell);

		if (version->state == GCK_STATE_ENFORCE)
			appendStringInfo(&names, "%s\"%s\"", names.len > 0 ? ", " : "", version->name);
	}
	return gck_violation("unsupported_version", "",
						 names.len > 0 ? psprintf("The supported versions are %s.", names.data)
									   : "The operation is paused: no version is enforced.");
}

/* What a proposal says in the version_field of a version that it did not choose; or absent. */
static GckJson
claimed_version(const GckAdmission *admission)
{
	const char *field = admission->input.version->version_field;

	if ((likely(admission->request->forced == NULL) && likely(admission->request->held == NULL)) ||
		field == NULL)
		return GCK_JSON_NONE;
	return gck_json_get(gck_json_root(admission->input.given), field);
}

/* Does the proposal name a version that the operation does not have? */
static bool
claims_unknown_version(const GckAdmission *admission)
{
	const char *name = version_name(claimed_version(admission));

	return name && !admission->request->any_version &&
		   gck_version_find(admission->request->operation, name) == NULL;
}

/* The proposal, claiming to be of the version that judges it; as a number, if it claimed one. */
static Jsonb *
with_own_version(const GckAdmission *admission)
{
	const GckVersion *version = admission->input.version;
	GckBuilder builder = {0};
	GckViolation *ignored;
	Jsonb *number = NULL;

	if (claimed_version(admission).kind == GCK_JSON_NUMBER)
		number = gck_json_parse(version->name, (int) strlen(version->name), &ignored);
	gck_build_object(&builder, NULL);
	gck_build_members(&builder, gck_json_root(admission->input.given));
	if (number)
		gck_build_json(&builder, version->version_field, gck_json_root(number));
	else
		gck_build_string(&builder, version->version_field, version->name);
	return gck_build_finish(&builder);
}

/* The schema gate.  A proposal that passes is normalized and bound to the variables. */
static void
check_schema(GckAdmission *admission)
{
	const GckSchema *schema = admission->contract->schema;
	GckReceipt *receipt = &admission->record.receipt;
	List *violations = NIL;
	ListCell *cell;

	receipt->proposal = gck_schema_admit(schema, admission->input.given, &violations);
	/* A version on trial judges proposals that were written for another. */
	if (receipt->proposal == NULL && claimed_version(admission).kind <= GCK_JSON_NUMBER)
		receipt->proposal = gck_schema_admit(schema, with_own_version(admission), &violations);

	if (receipt->proposal)
		gck_bind_documents(admission);
	else
	{
		foreach(cell, violations)
			gck_verdict_add(admission, GCK_GATE_SCHEMA, lfirst(cell));
	}
}

/* The gates from "response" to "schema", and the caller's own part of the request. */
static void
check_input(GckAdmission *admission)
{
	const GckViolation *bad = admission->input.context_error;

	if (bad)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("context does not fit operation \"%s\"", admission->request->operation->name),
			errdetail("At \"%s\" (%s): %s", bad->path, bad->code, bad->detail),
			errdetail_log("It fails \"%s\".", bad->code),
			errhint(
				"The context's schema is the \"context\" argument of gate_define; by default it has the optional strings \"tenant\" and \"actor\"."));
	if (gck_failed(admission))
		return;

	if (unlikely(admission->request->refusal))
		gck_verdict_add(admission, GCK_GATE_RESPONSE, admission->request->refusal);
	else if (admission->input.given == NULL)
		gck_verdict_add(admission, GCK_GATE_PARSER, admission->input.parse_error);
	else if (admission->contract == NULL || claims_unknown_version(admission))
		gck_verdict_add(admission, GCK_GATE_SCHEMA, unsupported_version(admission));
	else
		check_schema(admission);
	gck_verdict_lap(admission, GCK_GATE_SCHEMA);
}

/* The prepare phase.  Afterwards the admission is a replay, has failed, or has its bindings. */
GckProgress
gck_phase_prepare(GckAdmission *admission)
{
	bool keyed = gck_takes_locks(admission);
	List *history = NIL;

	if (keyed && gck_key_look_up(admission, &history) == GCK_START_OVER)
		return GCK_START_OVER;
	if (unlikely(admission->replay))
		return GCK_PROCEED;
	read_contract(admission);
	if (keyed)
	{
		gck_key_place(admission, history);
		gck_verdict_lap(admission, GCK_GATE_IDEMPOTENCY);
	}
	if (unlikely(admission->request->held) && admission->contract)
		gck_approval_limit_scope(admission);
	check_input(admission);
	return GCK_PROCEED;
}
