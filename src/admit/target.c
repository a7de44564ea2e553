/*
 * target.c
 *		What a call is about: the value of gate_target, or the rows of its first update lock.
 *
 * A target is a set of names, stored as sorted digests.  The empty set is the one target of a
 * contract that has neither step.  A name is the text of a row's key or of a value, with no step,
 * table or type in it, so that the next version of a contract gives a row the same name.
 *
 * A gate_lock_all that finds no row is about what it searched for.  That name is stored beside the
 * rows of one that finds some, since its effects may be the reason that the next finds none.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "admit/lock_set.h"
#include "admit/row.h"
#include "admit/step.h"
#include "admit/target.h"
#include "json/builder.h"
#include "json/convert.h"

/* qsort() and bsearch() comparator for the members of a set. */
static int
compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, GCK_NAME_DIGEST_LENGTH);
}

/* The stored form of a list of names. */
bytea *
gck_digests_of(const List *names)
{
	size_t size = VARHDRSZ + (size_t) GCK_NAME_DIGEST_LENGTH * list_length(names);
	bytea *set = palloc(size);
	ListCell *cell;

	SET_VARSIZE(set, size);
	foreach(cell, names)
	{
		const StringInfoData *name = lfirst(cell);
		GckDigest digest;

		gck_digest(name->data, name->len, &digest);
		memcpy(VARDATA(set) + (size_t) GCK_NAME_DIGEST_LENGTH * foreach_current_index(cell),
			   digest.bytes, GCK_NAME_DIGEST_LENGTH);
	}
	qsort(VARDATA(set), list_length(names), GCK_NAME_DIGEST_LENGTH, compare_digests);
	return set;
}

/* How many members a set has. */
size_t
gck_digests_count(const bytea *set)
{
	Assert((VARSIZE(set) - VARHDRSZ) % GCK_NAME_DIGEST_LENGTH == 0);
	return (VARSIZE(set) - VARHDRSZ) / GCK_NAME_DIGEST_LENGTH;
}

/* How many members of a set the other has too. */
size_t
gck_digests_count_within(const bytea *set, const bytea *other)
{
	size_t found = 0;

	for (size_t i = 0; i < gck_digests_count(set); i++)
		found += bsearch(VARDATA(set) + GCK_NAME_DIGEST_LENGTH * i, VARDATA(other),
						 gck_digests_count(other), GCK_NAME_DIGEST_LENGTH, compare_digests) != NULL;
	return found;
}

/* The name of a row within its table. */
void
gck_target_spell_key(const GckAdmission *admission, const GckLockItem *item, StringInfo name)
{
	const GckLock *lock = &item->step->lock;

	Assert(item->step->kind == GCK_STEP_LOCK);
	for (int i = 0; i < lock->nkeys; i++)
	{
		gck_step_prepare_output(admission, lock->keys[i].base);
		appendStringInfoChar(name, '\0');
		appendStringInfoString(name, OutputFunctionCall(&lock->keys[i].output, item->key[i]));
	}
}

static void spell_value(const GckAdmission *admission, Oid type, Oid collation, Datum value,
						StringInfo name);

/* Appends a name for each field of a row value, as for the columns of a key. */
static void
spell_fields(const GckAdmission *admission, HeapTupleHeader row, StringInfo name)
{
	TupleDesc fields =
		lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));

	check_stack_depth();
	for (int i = 0; i < fields->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(fields, i);
		bool isnull = true;
		Datum value = field->attisdropped ? 0 : GetAttributeByNum(row, field->attnum, &isnull);

		if (isnull)
			appendBinaryStringInfo(name, "\0\1", 2);
		else
			spell_value(admission, field->atttypid, field->attcollation, value, name);
	}
}

/* Can equal values of this base type be written in different ways, other than by collation? */
static bool
has_spellings(Oid type)
{
	return type == NUMERICOID || type == TIMESTAMPTZOID || type == INTERVALOID;
}

/*
 * Appends a name that is the same for equal values, in whatever time zone.  Strings that can be
 * equal without being spelled alike, as in citext, are named by their type's own hash.
 */
static void
spell_value(const GckAdmission *admission, Oid type, Oid collation, Datum value, StringInfo name)
{
	Oid base = getBaseType(type);
	FmgrInfo *hash =
		&lookup_type_cache(base, TYPECACHE_HASH_EXTENDED_PROC_FINFO)->hash_extended_proc_finfo;
	bool is_loose =
		OidIsValid(collation) && !type_is_array(base) &&
		((base != TEXTOID && base != VARCHAROID) || !get_collation_isdeterministic(collation));
	GckBuilder builder = {0};
	GckJson json;

	if (type_is_rowtype(base))
	{
		spell_fields(admission, DatumGetHeapTupleHeader(value), name);
		return;
	}
	appendStringInfoChar(name, '\0');
	if (OidIsValid(hash->fn_oid) && (is_loose || base == INTERVALOID))
	{
		appendStringInfo(
			name, UINT64_FORMAT,
			DatumGetUInt64(FunctionCall2Coll(hash, collation, value, UInt64GetDatum(0))));
		return;
	}
	/* The same number, as a timestamp, is the time in UTC. */
	if (base == TIMESTAMPTZOID)
		base = TIMESTAMPOID;
	gck_step_prepare_output(admission, base);
	gck_build_array(&builder, NULL);
	gck_build_datum(&builder, NULL, value, false, base);
	json = gck_json_child(gck_json_root(gck_build_finish(&builder)), 0);
	if (json.kind == GCK_JSON_STRING)
		appendBinaryStringInfo(name, json.data, (int) json.len);
	else if (json.kind == GCK_JSON_NUMBER)
		appendStringInfoString(name, numeric_normalize(gck_json_numeric(json)));
	else
		gck_json_canonical(name, json);
}

/* Adds {"table": ..., "key": {...}} to a list, from what gck_target_spell_key() wrote. */
static void
describe_row(const GckLock *lock, const char *spelled, StringInfo readable)
{
	const char *part = spelled + 1;

	appendStringInfoString(readable, readable->len > 1 ? ",{\"table\":" : "{\"table\":");
	appendStringInfoString(readable, lock->quoted);
	for (int i = 0; i < lock->nkeys; i++, part += strlen(part) + 1)
	{
		Oid type = lock->keys[i].type;

		appendStringInfoString(readable, i > 0 ? "," : ",\"key\":{");
		appendStringInfoString(readable, lock->keys[i].quoted);
		appendStringInfoChar(readable, ':');
		if (type == INT2OID || type == INT4OID || type == INT8OID)
			appendStringInfoString(readable, part);
		else
			escape_json(readable, part);
	}
	appendStringInfoString(readable, "}}");
}

/* Names a row, and describes it in "readable" unless that is NULL. */
static StringInfo
name_row(const GckAdmission *admission, const GckLockItem *item, StringInfo readable)
{
	const GckLock *lock = &item->step->lock;
	StringInfo name = makeStringInfo();
	bool is_plain = true;

	gck_target_spell_key(admission, item, name);
	if (readable)
		describe_row(lock, name->data, readable);
	for (int i = 0; i < lock->nkeys; i++)
		is_plain &= !has_spellings(lock->keys[i].base);
	if (likely(is_plain))
		return name;
	resetStringInfo(name);
	for (int i = 0; i < lock->nkeys; i++)
		spell_value(admission, lock->keys[i].type, InvalidOid, item->key[i], name);
	return name;
}

/* The contract's first lock for update; NULL if it has none. */
static const GckStep *
first_update_lock(const GckContract *contract)
{
	ListCell *cell;

	foreach(cell, contract->locks)
	{
		const GckStep *step = lfirst(cell);

		if (step->kind == GCK_STEP_LOCK && step->lock.mode != LockTupleShare)
			return step;
	}
	return NULL;
}

/*
 * Names the rows of the first update lock that has any.  Where that stands in for one that did not
 * apply, its table is part of the names, since two tables' keys may be spelled alike.
 */
static List *
name_rows(const GckAdmission *admission, StringInfo readable)
{
	const GckStep *first = first_update_lock(admission->contract);
	const GckStep *step = NULL;
	List *names = NIL;
	ListCell *cell;

	foreach(cell, admission->locks.items)
	{
		const GckLockItem *item = lfirst(cell);

		if (step ? item->step != step : !gck_item_is_updated_row(item))
			continue;
		step = item->step;
		names = lappend(names, name_row(admission, item, readable));
		if (unlikely(step->lock.root != first->lock.root))
			appendStringInfo(llast(names), "%c%s", '\0', get_rel_name(step->lock.root));
	}
	return names;
}

/* Names what the selected gate_lock_all searches for: the values in its conditions. */
static StringInfo
name_search(const GckAdmission *admission)
{
	StringInfo name = makeStringInfo();
	GckBuilder builder = {0};
	ListCell *cell;

	gck_build_array(&builder, NULL);
	foreach(cell, admission->running.step->value.variables)
	{
		const GckVariable *variable = lfirst(cell);
		const ParamExternData *value = &admission->bindings.params->params[variable->id];

		if (variable->source == GCK_FROM_NOW || variable->source == GCK_FROM_RECEIPT_ID)
			continue;
		gck_step_prepare_output(admission, variable->type);
		gck_build_datum(&builder, NULL, value->value, value->isnull, variable->type);
	}
	gck_json_canonical(name, gck_json_root(gck_build_finish(&builder)));
	return name;
}

/* If the first update lock is a gate_lock_all, names each of its searches. */
static void
name_searches(GckAdmission *admission)
{
	const GckStep *step = first_update_lock(admission->contract);
	GckTarget *target = &admission->target;
	Bitmapset *fruitful = NULL;
	ListCell *cell;

	target->is_search = step && step->lock.all;
	if (!target->is_search || gck_failed(admission))
		return;
	foreach(cell, admission->locks.items)
	{
		if (((GckLockItem *) lfirst(cell))->step == step)
			fruitful = bms_add_member(fruitful, ((GckLockItem *) lfirst(cell))->run);
	}
	for (int i = 0; i < gck_step_count(admission, step); i++)
	{
		List **names = bms_is_member(i, fruitful) ? &target->searches : &target->names;

		gck_step_select(admission, step, i);
		if (gck_admission_found(admission, step, i) == GCK_ROW_FOUND)
			*names = lappend(*names, name_search(admission));
	}
}

/* Names the value of gate_target, or one value for each element that it runs on. */
static List *
name_values(GckAdmission *admission, const GckStep *step, StringInfo readable)
{
	Oid type = TupleDescAttr(step->columns, 0)->atttypid;
	List *names = NIL;

	for (int i = 0; i < gck_step_count(admission, step); i++)
	{
		GckBuilder builder = {0};
		Jsonb *shown;
		Datum value;
		bool isnull;

		gck_step_select(admission, step, i);
		value = gck_step_evaluate(admission, &step->value, &isnull);
		if (isnull)
			gck_step_fail(admission, "rule_error", "The target has no value.");
		gck_step_prepare_output(admission, type);
		gck_build_object(&builder, NULL);
		gck_build_datum(&builder, "value", value, false, type);
		shown = gck_build_finish(&builder);

		names = lappend(names, makeStringInfo());
		spell_value(admission, type, TupleDescAttr(step->columns, 0)->attcollation, value,
					llast(names));
		appendStringInfoString(readable, i > 0 ? "," : "");
		JsonbToCString(readable, &shown->root, 0);
	}
	return names;
}

/* Works out the digests of a known target, and puts it on the record. */
void
gck_target_record(GckAdmission *admission)
{
	GckTarget *target = &admission->target;

	Assert(target->known);
	admission->record.target = target->digests = gck_digests_of(target->names);
	if (target->searches != NIL)
		admission->record.target =
			gck_digests_of(list_concat_copy(target->names, target->searches));
}

/*
 * A call that lacks some row has no target.  The rows that it did find are still noted, since they
 * may show that it was done already.
 */
void
gck_target_find(GckAdmission *admission)
{
	const List *steps = admission->contract->targets;
	GckTarget *target = &admission->target;
	StringInfoData readable;

	if (admission->source == GCK_ROWS_FACTS || (gck_failed(admission) && steps != NIL))
		return;
	initStringInfo(&readable);
	appendStringInfoChar(&readable, '[');
	target->names = unlikely(steps != NIL) ? name_values(admission, linitial(steps), &readable)
										   : name_rows(admission, &readable);
	appendStringInfoChar(&readable, ']');
	if (unlikely(admission->contract->finds_again) && steps == NIL)
		name_searches(admission);
	admission->running.step = NULL;

	target->known = !gck_failed(admission);
	if (target->known)
		admission->record.targets = readable.data;
	/* A call under a key needs the digests only if it is held, which gck_key_finish() sees to. */
	if (unlikely(admission->trail || admission->request->held) && target->known)
		gck_target_record(admission);
}

/* Two targets meet if they share a name, or if each is its contract's only one. */
bool
gck_target_meets(const bytea *a, const bytea *b)
{
	if (a == NULL || b == NULL)
		return false;
	return gck_digests_count(a) + gck_digests_count(b) == 0 || gck_digests_count_within(a, b) > 0;
}

/*
 * Is the admission about any part of what a stored call was about?
 *
 * Another version may have drawn its targets otherwise.  Against such a call, every row that this
 * one locks for update counts, and a contract's only target stands for all.
 */
bool
gck_target_overlaps(const GckAdmission *admission, const GckRecord *record)
{
	const GckTarget *target = &admission->target;
	const bytea *own = target->digests;
	List *rows = NIL;
	ListCell *cell;

	if (record->target == NULL || (!target->known && target->names == NIL) ||
		strcmp(record->key.operation, admission->record.key.operation) != 0)
		return false;
	if (gck_target_meets(own ? own : gck_digests_of(target->names), record->target))
		return true;
	if (!target->known || gck_digest_equal(record->contract_hash, admission->record.contract_hash))
		return false;
	if (target->names == NIL || gck_digests_count(record->target) == 0)
		return true;
	foreach(cell, admission->locks.items)
	{
		if (gck_item_is_updated_row(lfirst(cell)))
			rows = lappend(rows, name_row(admission, lfirst(cell), NULL));
	}
	return gck_target_meets(gck_digests_of(rows), record->target);
}
