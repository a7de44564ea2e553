/*
 * guard.h
 *		Letting only admitted effects write a table.
 */
#ifndef GCK_TRIGGER_GUARD_H
#define GCK_TRIGGER_GUARD_H

#include "commands/trigger.h"

#include "trigger/install.h"

extern TriggerData *gck_guard_trigger_data(FunctionCallInfo fcinfo);
extern Datum gck_guard_proceed(const TriggerData *trigger);
extern bool gck_guard_in_effect_of_any(const List *operations);
extern bool gck_guard_passes_attachment(Relation table, const char *operation);

/* Is a parallel restore loading this partition?  "truncate" is the trigger that it would lack. */
extern bool gck_guard_is_being_restored(const TriggerData *trigger, GckTriggerKind truncate);
extern bool gck_guard_same_value(NullableDatum a, NullableDatum b, bool byval, int length);
extern bool gck_guard_equal_values(NullableDatum a, NullableDatum b, Oid type, Oid collation);
extern List *gck_guard_roles_in(Datum array);
extern bool gck_guard_binds(const List *roles);

#endif
