/*
 * guard.c
 *		Letting only admitted effects write a table.
 *
 * A trigger's arguments name operations, and a write passes while one of them is the innermost
 * whose effects are running.  The only other way past is gate_bypass, for the table's owner.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "trigger/attach.h"
#include "trigger/bypass.h"
#include "trigger/guard.h"
#include "trigger/refusal.h"

/* Raises unless the function was called as a trigger. */
TriggerData *
gck_guard_trigger_data(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function can be called only as a trigger"));
	return (TriggerData *) fcinfo->context;
}

/* What a BEFORE trigger returns to let the write go on. */
Datum
gck_guard_proceed(const TriggerData *trigger)
{
	Assert(IsA(trigger, TriggerData));
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
																	  : trigger->tg_trigtuple);
}

/* Are this operation's effects the innermost that are running? */
static bool
in_effect_of(const char *operation)
{
	const GckAdmission *admission = gck_effects_current();

	return admission != NULL &&
		   strcmp(gck_admission_contract(admission)->operation, operation) == 0;
}

/* Are the effects of one of these operations running?  Only the innermost count. */
bool
gck_guard_in_effect_of_any(const List *operations)
{
	ListCell *cell;

	foreach(cell, operations)
	{
		if (in_effect_of(lfirst(cell)))
			return true;
	}
	return false;
}

/* Is an attachment's operation writing, or one that a guard on the whole table lets in? */
bool
gck_guard_passes_attachment(Relation table, const char *operation)
{
	const GckTrigger *guard;

	if (gck_effects_current() == NULL)
		return false;
	if (in_effect_of(operation))
		return true;
	guard = gck_trigger_find(gck_triggers_of(table), GCK_TRIGGER_GUARD, NULL);
	return guard != NULL && gck_guard_in_effect_of_any(guard->arguments);
}

/*
 * pg_restore --jobs makes a table's triggers wait for its own rows only, so a partition can get its
 * parent's before it is loaded.  It then still lacks its own trigger on TRUNCATE, and the restore
 * truncates it in the transaction that loads it.  Only the owner is believed, who could as well
 * disable the triggers.
 */
bool
gck_guard_is_being_restored(const TriggerData *trigger, GckTriggerKind truncate)
{
	Relation table = trigger->tg_relation;

	return table->rd_firstRelfilelocatorSubid != InvalidSubTransactionId &&
		   trigger->tg_trigger->tgisclone && TRIGGER_FIRED_BY_INSERT(trigger->tg_event) &&
		   object_ownercheck(RelationRelationId, RelationGetRelid(table), GetUserId()) &&
		   gck_trigger_find(gck_triggers_of(table), truncate, NULL) == NULL;
}

/* Have two values the same bytes? */
bool
gck_guard_same_value(NullableDatum a, NullableDatum b, bool byval, int length)
{
	if (a.isnull || b.isnull)
		return a.isnull == b.isnull;
	return datum_image_eq(a.value, b.value, byval, length);
}

/* Are two values equal as their type has it?  A type that has no equality is compared by bytes. */
bool
gck_guard_equal_values(NullableDatum a, NullableDatum b, Oid type, Oid collation)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_EQ_OPR_FINFO);

	if (gck_guard_same_value(a, b, entry->typbyval, entry->typlen))
		return true;
	return !a.isnull && !b.isnull && OidIsValid(entry->eq_opr) &&
		   DatumGetBool(FunctionCall2Coll(&entry->eq_opr_finfo, collation, a.value, b.value));
}

/* The roles in a regrole[], without its nulls. */
List *
gck_guard_roles_in(Datum array)
{
	List *roles = NIL;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), REGROLEOID, sizeof(Oid), true, TYPALIGN_INT,
					  &values, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (!nulls[i])
			roles = lappend_oid(roles, DatumGetObjectId(values[i]));
	}
	return roles;
}

/* Is the user that role, or one that inherits from it?  Being a superuser does not make it so. */
static bool
acts_as(Oid user, Oid role)
{
	return user == role || (!superuser_arg(user) && has_privs_of_role(user, role));
}

/*
 * Does a guard against these roles, or against all if there are none, bind this write?  A cascade
 * or a SECURITY DEFINER function writes as another role, so the one that called it counts too.
 */
bool
gck_guard_binds(const List *roles)
{
	ListCell *cell;

	foreach(cell, roles)
	{
		if (acts_as(GetUserId(), lfirst_oid(cell)) || acts_as(GetOuterUserId(), lfirst_oid(cell)))
			return true;
	}
	return roles == NIL;
}

PG_FUNCTION_INFO_V1(gatecheck_binds);

/* The WHEN condition of a guard that has roles. */
Datum
gatecheck_binds(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(gck_guard_binds(gck_guard_roles_in(PG_GETARG_DATUM(0))));
}

/* Raises QG004 for a write that a guard stops, unless the table's owner bypasses it. */
static void
refuse_unless_bypassed(const TriggerData *trigger, const char *column)
{
	List *operations = NIL;

	for (int i = 0; i < trigger->tg_trigger->tgnargs; i++)
		operations = lappend(operations, trigger->tg_trigger->tgargs[i]);
	if (!gck_bypass_passes(trigger->tg_relation, operations))
		gck_refuse_write(trigger->tg_relation, column, operations);
}

PG_FUNCTION_INFO_V1(gatecheck_guard_table);

/* The BEFORE trigger of a guarded table, for each row and for TRUNCATE. */
Datum
gatecheck_guard_table(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = gck_guard_trigger_data(fcinfo);

	for (int i = 0; i < trigger->tg_trigger->tgnargs; i++)
	{
		const char *operation = trigger->tg_trigger->tgargs[i];

		if (in_effect_of(operation) || gck_attach_has_judged(trigger, operation))
			return gck_guard_proceed(trigger);
	}
	if (!gck_guard_is_being_restored(trigger, GCK_TRIGGER_GUARD_TRUNCATE))
		refuse_unless_bypassed(trigger, NULL);
	return gck_guard_proceed(trigger);
}

/* Are the effects of one of the operations in this text[] running? */
static bool
in_effect_of_array(ArrayType *operations)
{
	Datum *values;
	bool *nulls;
	int count;

	if (gck_effects_current() == NULL)
		return false;
	deconstruct_array(operations, TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (!nulls[i] && in_effect_of(TextDatumGetCString(values[i])))
			return true;
	}
	return false;
}

PG_FUNCTION_INFO_V1(gatecheck_ungated_change);

/*
 * The WHEN condition of a column's trigger.  It sees the row as every BEFORE trigger has left it,
 * and keeps the writes that pass out of the queue of AFTER triggers.
 */
Datum
gatecheck_ungated_change(PG_FUNCTION_ARGS)
{
	if (!PG_ARGISNULL(2) && in_effect_of_array(PG_GETARG_ARRAYTYPE_P(2)))
		PG_RETURN_BOOL(false);
	PG_RETURN_BOOL(!gck_guard_equal_values(fcinfo->args[0], fcinfo->args[1],
										   get_fn_expr_argtype(fcinfo->flinfo, 0),
										   PG_GET_COLLATION()));
}

PG_FUNCTION_INFO_V1(gatecheck_guard_column);

/* The AFTER trigger of a guarded column.  It fires only for a change that no effect made. */
Datum
gatecheck_guard_column(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = gck_guard_trigger_data(fcinfo);

	refuse_unless_bypassed(trigger, gck_trigger_column(trigger->tg_relation, trigger->tg_trigger));
	return gck_guard_proceed(trigger);
}
