/*
 * explain.c
 *		Telling an author what waits for what: gate_explain, and the notices of gate_define.
 *
 * The registry also has the patterns of contracts that are gone, on which nobody waits any more. So
 * this compares a contract with the versions that are enforced, and compiles them to do so.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "base/arguments.h"
#include "base/subtransaction.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "contract/access.h"
#include "turn/registry.h"

static const char *const turn_names[] = {"none", "row", "value", "table"};

/* One row of the answer: the widest turn that a step takes to read a table, or to write it. */
typedef struct Finding
{
	const GckStep *step;
	Oid relid; /* invalid for the tables that a function has not been seen to use yet */
	bool reads;
	GckTurn turn;
	const char *detail;
} Finding;

/* An access, and its contract. */
typedef struct Party
{
	const GckContract *contract;
	const GckAccess *access;
} Party;

typedef struct Compilation
{
	const GckOperation *operation;
	const GckVersion *version;
	const GckContract *contract;
} Compilation;

/* A GckWork that compiles a version. */
static bool
compile_version(void *arg)
{
	Compilation *job = arg;

	job->contract = gck_contract_get(job->operation, job->version);
	return false;
}

/* This contract, and every other that is enforced and compiles, as those can run beside it. */
static List *
list_contracts(const GckContract *own)
{
	List *contracts = list_make1(unconstify(GckContract *, own));
	ListCell *row;
	ListCell *cell;

	foreach(row,
			gck_private_select("SELECT operation FROM gatecheck.operation ORDER BY 1", 0, NULL))
	{
		Compilation job = {gck_operation_find(gck_value_text(*(GckValue *) lfirst(row)))};

		foreach(cell, job.operation ? job.operation->versions : NIL)
		{
			job.version = lfirst(cell);
			job.contract = NULL;
			if (job.version->state == GCK_STATE_ENFORCE &&
				(strcmp(job.operation->name, own->operation) != 0 ||
				 strcmp(job.version->name, own->version) != 0))
				gck_subtransaction_try(compile_version, &job);
			if (job.contract)
				contracts = lappend(contracts, unconstify(GckContract *, job.contract));
		}
	}
	foreach(cell, contracts)
		gck_access_refresh(lfirst(cell));
	return contracts;
}

/* The names of up to a few columns of a table. */
static char *
name_columns(Oid table, const GckColumns *columns)
{
	StringInfoData names;
	AttrNumber attnum = InvalidAttrNumber;

	initStringInfo(&names);
	while ((attnum = gck_columns_next(columns, attnum)) != InvalidAttrNumber)
		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
						 quote_identifier(get_attname(table, attnum, false)));
	return names.data;
}

/* What to call a step to the author of "own", who may have no business with another operation. */
static const char *
name_step(Party party, const GckContract *own)
{
	const GckOperation *operation;

	if (party.contract == own)
		return psprintf("step \"%s\"", party.access->step->title);
	operation = gck_operation_find(party.contract->operation);
	if (operation == NULL || !gck_privilege_held(operation, GCK_PRIVILEGE_AUDIT, NULL))
		return "a step of another operation";
	return psprintf("step \"%s\" of operation \"%s\"", party.access->step->title, operation->name);
}

/* Why a read and a write have no column in common, and what would give them one. */
static const char *
advise(Party read, Party write, const GckContract *own)
{
	const GckPattern *pattern = &read.access->narrow.pattern;

	if (read.access->learnt || write.access->learnt)
		return psprintf(
			"A function or trigger of %s uses the table, and cannot be seen into.  To narrow "
			"the turn, write its SQL in the step itself.",
			name_step(read.access->learnt ? read : write, own));
	if (write.access->trigger)
		return psprintf(
			"Trigger \"%s\" may change any value that is written.  To narrow the turn, do "
			"its work in the effect or in a column's default.",
			write.access->trigger);
	if (gck_columns_next(&pattern->columns, 0) == InvalidAttrNumber)
		return psprintf(
			"To narrow the turn, give %s a condition of the form \"column = value\", outside "
			"any OR.",
			name_step(read, own));
	if (write.access->inserts)
		return psprintf(
			"To narrow the turn, have %s give a value for %s, or find the row with gate_lock.",
			name_step(write, own), name_columns(pattern->table, &pattern->columns));
	if (pattern->kind == GCK_ACCESS_READ_LOCKED)
		return psprintf(
			"To narrow the turn, lock the rows that %s changes, or give it a condition of the "
			"form \"column = value\".",
			name_step(write, own));
	return psprintf(
		"To narrow the turn, lock the rows that %s changes, or have it give a value for %s.",
		name_step(write, own), name_columns(pattern->table, &pattern->columns));
}

/* Describes the turn that one of a contract's accesses takes with another access. */
static const char *
describe(Party own, Party other, GckTurn turn, const GckColumns *common)
{
	bool reads = gck_pattern_reads(&own.access->narrow.pattern);
	const char *with = name_step(other, own.contract);

	Assert(reads != gck_pattern_reads(&other.access->narrow.pattern));
	if (turn == GCK_TURN_ROW)
		return psprintf("It waits for %s on a row that is locked anyway.", with);
	if (turn == GCK_TURN_VALUE)
		return psprintf("It waits for %s where both have the same %s.", with,
						name_columns(own.access->narrow.pattern.table, common));
	return psprintf("It waits for %s, whatever the rows.  %s", with,
					advise(reads ? own : other, reads ? other : own, own.contract));
}

/* Widens a finding to the turns that an access takes with those of the contracts. */
static void
compare(Finding *finding, Party own, const List *contracts)
{
	ListCell *contract;
	ListCell *cell;

	foreach(contract, own.access->covered ? NIL : contracts)
	{
		foreach(cell, ((GckContract *) lfirst(contract))->footprint->accesses)
		{
			Party other = {lfirst(contract), lfirst(cell)};
			GckColumns common;
			GckTurn turn = gck_pattern_turn(&own.access->narrow.pattern,
											&other.access->narrow.pattern, &common);

			if (turn <= finding->turn || other.access->covered)
				continue;
			finding->turn = turn;
			finding->detail = describe(own, other, turn, &common);
		}
	}
}

/* The list's finding on this step, table and way of access, which is added if there is none. */
static Finding *
find_finding(List **findings, Finding wanted)
{
	Finding *finding;
	ListCell *cell;

	foreach(cell, *findings)
	{
		finding = lfirst(cell);
		if (finding->step == wanted.step && finding->relid == wanted.relid &&
			finding->reads == wanted.reads)
			return finding;
	}
	finding = palloc(sizeof(Finding));
	*finding = wanted;
	*findings = lappend(*findings, finding);
	return finding;
}

/* What is to be said of an access before it is compared with any other. */
static Finding
first_finding(const GckAccess *access)
{
	Finding finding = {access->step, access->relid, gck_pattern_reads(&access->narrow.pattern)};

	if (access->covered || (access->row && access->row->lock.mode != LockTupleShare))
	{
		finding.turn = GCK_TURN_ROW;
		finding.detail = "It waits on the row that is locked.";
	}
	else
		finding.detail =
			finding.reads ? "No contract writes the table." : "No contract reads the table.";
	return finding;
}

/* Lists a contract's findings, step by step. */
static List *
explain(const GckContract *contract, const List *contracts)
{
	List *findings = NIL;
	ListCell *step;
	ListCell *cell;

	foreach(step, contract->steps)
	{
		const GckStepUse *use = &contract->footprint->steps[foreach_current_index(step)];
		bool seen = false;

		foreach(cell, use->accesses)
		{
			const GckAccess *access = lfirst(cell);

			compare(find_finding(&findings, first_finding(access)), (Party){contract, access},
					contracts);
			seen |= access->learnt;
		}
		if (use->functions != NIL && !seen)
			find_finding(
				&findings,
				(Finding){
					lfirst(step), InvalidOid, ((GckStep *) lfirst(step))->kind != GCK_STEP_EFFECT,
					GCK_TURN_TABLE,
					psprintf(
						"Function %s cannot be seen into, so any table that it uses is waited for as a "
						"whole.  To narrow the turn, write its SQL in the step itself.",
						format_procedure(linitial_oid(use->functions)))});
	}
	return findings;
}

/* Does the registry know of a pattern with which the contract takes a table's turn? */
static bool
may_take_table_turn(const GckContract *contract)
{
	ListCell *cell;

	gck_access_refresh(contract);
	foreach(cell, contract->footprint->accesses)
	{
		const GckSide *side = &((GckAccess *) lfirst(cell))->narrow;

		for (int i = 0; i < side->npairs; i++)
		{
			if (!side->pairs[i].on_value)
				return true;
		}
	}
	return false;
}

/* For a version that has just been defined: announces its patterns, and names each table's turn. */
void
gck_explain_defined(const GckOperation *operation, const char *name)
{
	const GckVersion *version = gck_version_get(operation, name);
	const GckContract *contract = gck_contract_get(operation, version);
	List *named = NIL;
	List *contracts = list_make1(unconstify(GckContract *, contract));
	ListCell *cell;

	/*
	 * Admissions then know of the patterns before the first one that uses them, which need not
	 * wait.
	 */
	foreach(cell, version->state == GCK_STATE_ENFORCE ? contract->footprint->accesses : NIL)
	{
		if (!((GckAccess *) lfirst(cell))->covered)
			gck_registry_announce(&((GckAccess *) lfirst(cell))->narrow.pattern);
	}
	if (may_take_table_turn(contract))
		contracts = list_contracts(contract);
	foreach(cell, explain(contract, contracts))
	{
		const Finding *finding = lfirst(cell);

		if (finding->turn != GCK_TURN_TABLE || list_member_oid(named, finding->relid))
			continue;
		named = lappend_oid(named, finding->relid);
		ereport(NOTICE,
				OidIsValid(finding->relid)
					? errmsg("step \"%s\" takes turns on the whole of table \"%s\"",
							 finding->step->title, get_rel_name(finding->relid))
					: errmsg("step \"%s\" may take turns on whole tables", finding->step->title),
				errdetail_internal("%s", finding->detail));
	}
}

PG_FUNCTION_INFO_V1(gatecheck_explain);

/* gate_explain(operation, version) */
Datum
gatecheck_explain(PG_FUNCTION_ARGS)
{
	const GckOperation *operation = gck_operation_get(gck_required_text(fcinfo, 0));
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const GckContract *contract;
	ListCell *cell;

	gck_privilege_require(operation, GCK_PRIVILEGE_AUDIT, NULL);
	contract =
		gck_contract_get(operation, gck_version_get(operation, gck_optional_text(fcinfo, 1)));
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, explain(contract, list_contracts(contract)))
	{
		const Finding *finding = lfirst(cell);
		Datum values[] = {
			CStringGetTextDatum(finding->step->title), ObjectIdGetDatum(finding->relid),
			CStringGetTextDatum(finding->reads ? "read" : "write"),
			CStringGetTextDatum(turn_names[finding->turn]), CStringGetTextDatum(finding->detail)};
		bool nulls[lengthof(values)] = {false, !OidIsValid(finding->relid)};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
