/*
 * repeats.c
 *		Keeping one proposal from getting round a rule by splitting a request into several elements.
 *
 * Every element is judged before any is written.  So three lines that each return the one
 * television that was bought would each see that none has been returned.  Where two elements read
 * the same rows of a table that the effects write, and a rule judges each alone, the later one is
 * refused.  So is an operation that its own effect calls, on rows that the outer call may yet
 * write.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "admit/step.h"
#include "admit/turns.h"
#include "admit/verdict.h"

/* The hash of something that an element's rows are found by. */
typedef struct Seen
{
	uint64 hash;
	int element;
} Seen;

/* Orders by hash, and then by element. */
static int
compare_seen(const ListCell *left, const ListCell *right)
{
	const Seen *a = lfirst(left);
	const Seen *b = lfirst(right);

	return a->hash != b->hash ? (a->hash < b->hash ? -1 : 1) : a->element - b->element;
}

/*
 * Any of a function's arguments may be the one that picks its rows, so each counts by itself.
 * Returns false if none differs from element to element.
 */
static bool
add_arguments(const GckAdmission *admission, const GckStepUse *use, GckClaims *hashes)
{
	bool varies = false;
	ListCell *cell;

	/*
	 * A function that is declared IMMUTABLE has been seen to read, and its arguments are not
	 * listed.
	 */
	foreach(cell, use->functions != NIL ? use->arguments : admission->running.step->value.variables)
	{
		const GckVariable *variable = lfirst(cell);
		const ParamExternData *value = &admission->bindings.params->params[variable->id];
		TypeCacheEntry *type =
			lookup_type_cache(getBaseType(variable->type), TYPECACHE_HASH_PROC_FINFO);
		uint32 hash;

		varies |= variable->loop != NULL;
		if (variable->loop == NULL || value->isnull)
			continue;
		hash = OidIsValid(type->hash_proc)
				   ? DatumGetUInt32(FunctionCall1Coll(&type->hash_proc_finfo, variable->collation,
													  value->value))
				   : datum_image_hash(value->value, variable->typbyval, variable->typlen);
		gck_claims_add(hashes, (GckClaim){.hash = (uint64) variable->id << 32 | hash});
	}
	return varies;
}

/*
 * The first element that may read rows of this access that an earlier one does; or -1.  Only known
 * values tell rows apart.  Without any, as for a range, any two elements may read the same.
 */
static int
find_repeat(GckAdmission *admission, const GckStepUse *use, const GckAccess *access)
{
	GckClaims hashes = {0};
	List *all = NIL;
	int repeat = -1;

	Assert(use->judged_alone && access->step->loop != NULL);
	for (int i = 0; i < gck_step_count(admission, access->step); i++)
	{
		if (gck_admission_found(admission, access->step, i) == GCK_ROW_NOT_SOUGHT)
			continue;
		gck_step_select(admission, access->step, i);
		hashes.count = 0;
		if (!access->learnt || !add_arguments(admission, use, &hashes))
			gck_values_of_known(admission, access->known, (GckClaim){0}, &hashes);
		for (int j = 0; j < hashes.count; j++)
		{
			all = lappend(all, palloc(sizeof(Seen)));
			*(Seen *) llast(all) = (Seen){hashes.items[j].hash, i};
		}
	}
	list_sort(all, compare_seen);
	for (int i = 1; i < list_length(all); i++)
	{
		const Seen *earlier = list_nth(all, i - 1);
		const Seen *later = list_nth(all, i);

		if (earlier->hash == later->hash && earlier->element != later->element &&
			(repeat < 0 || later->element < repeat))
			repeat = later->element;
	}
	return repeat;
}

/* The first element that a rule holds to the same row of "limit" as the one before; or -1. */
static int
find_second(GckAdmission *admission, const GckStep *rule, const GckStep *limit)
{
	int before = -1;

	for (int i = 0; i < gck_step_count(admission, rule); i++)
	{
		gck_step_select(admission, rule, i);
		if (gck_step_element_of(admission, limit) == before)
			return i;
		before = gck_step_element_of(admission, limit);
	}
	return -1;
}

/* Fails the reference gate for one element, in a step's name. */
static void
refuse_element(GckAdmission *admission, const GckStep *step, int element)
{
	gck_step_select(admission, step, element);
	gck_verdict_add(
		admission, GCK_GATE_REFERENCE,
		gck_step_violation(
			admission, "duplicate_reference",
			"An earlier item is judged by the same rows. Merge the two, or send them one at a time."));
}

/* Refuses the first element that is judged by the rows of an earlier one. */
static void
check_elements(GckAdmission *admission)
{
	const GckFootprint *footprint = admission->contract->footprint;
	ListCell *cell;

	if (!footprint->judged_alone)
		return;
	gck_access_refresh(admission->contract);
	foreach(cell, footprint->accesses)
	{
		const GckAccess *access = lfirst(cell);
		const GckStepUse *use = &footprint->steps[access->step->id];
		int repeat;

		/* A replay runs no function, so it must not depend on what one has been seen to read. */
		if (!gck_access_may_repeat(footprint, access) ||
			(access->learnt && admission->source == GCK_ROWS_FACTS) ||
			(repeat = find_repeat(admission, use, access)) < 0)
			continue;
		refuse_element(admission, access->step, repeat);
		break;
	}
	foreach(cell, gck_failed(admission) ? NIL : admission->contract->steps)
	{
		const GckStep *rule = lfirst(cell);
		const GckStep *limit = footprint->steps[rule->id].limit;
		int repeat = limit ? find_second(admission, rule, limit) : -1;

		if (repeat < 0)
			continue;
		refuse_element(admission, rule, repeat);
		break;
	}
	admission->running.step = NULL;
}

/* Does the inner admission read under a turn on this table that the outer one writes under? */
static bool
reads_what_it_writes(const GckAdmission *inner, const GckAdmission *outer, Oid table)
{
	for (int i = 0; i < inner->locks.claims.count; i++)
	{
		const GckClaim *read = &inner->locks.claims.items[i];

		for (int j = 0; read->table == table && j < outer->locks.claims.count; j++)
		{
			const GckClaim *write = &outer->locks.claims.items[j];

			if (write->table == table && write->hash == read->hash &&
				(read->mode & GCK_CLAIM_READ) && (write->mode & GCK_CLAIM_WRITE))
				return true;
		}
	}
	return false;
}

/* A turn does not keep out its own transaction, so look at those of the enclosing admissions. */
static void
check_enclosing(GckAdmission *admission, const GckAdmission *outer)
{
	ListCell *cell;

	foreach(cell, admission->contract->footprint->accesses)
	{
		const GckAccess *access = lfirst(cell);

		if (access->step->kind == GCK_STEP_EFFECT ||
			access->narrow.pattern.kind != GCK_ACCESS_READ ||
			gck_step_count(admission, access->step) == 0 ||
			!reads_what_it_writes(admission, outer, access->narrow.pattern.table))
			continue;
		gck_step_select(admission, access->step, 0);
		gck_verdict_add(admission, GCK_GATE_REFERENCE,
						gck_step_violation(
							admission, "duplicate_reference",
							"The admission whose effect made this call may yet write these rows."));
		admission->running.step = NULL;
		return;
	}
}

/* Fails the reference gate for a repeat.  Call it once the reads have run. */
void
gck_repeats_check(GckAdmission *admission)
{
	check_elements(admission);
	for (const GckAdmission *outer = gck_effects_current();
		 unlikely(outer) && !gck_failed(admission); outer = outer->effects.outer)
	{
		if (strcmp(outer->contract->operation, admission->contract->operation) == 0)
			check_enclosing(admission, outer);
	}
}
