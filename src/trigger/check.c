/*
 * check.c
 *		gate_check and the view gate_guards: what gates the tables, and what is broken.
 *
 * Each trial runs in a subtransaction that is rolled back, so it keeps no lock.
 */
#include "postgres.h"

#include "access/table.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/sqlstate.h"
#include "base/subtransaction.h"
#include "catalog/private.h"
#include "catalog/privilege.h"
#include "citus/citus.h"
#include "contract/compiler.h"
#include "contract/tables.h"
#include "trigger/attachment.h"
#include "trigger/check.h"
#include "trigger/install.h"
#include "trigger/reach.h"

typedef struct Trial
{
	const char *operation;
	const char *version;
	bool strict; /* look also for what would make its effects fail, though it compiles */
} Trial;

/* Runs a trial.  An error about the server or the transaction is no finding, and is thrown on. */
static ErrorData *
run_trial(GckWork work, void *arg)
{
	ErrorData *error = gck_subtransaction(work, arg);
	int category = error ? ERRCODE_TO_CATEGORY(error->sqlerrcode) : 0;

	if (category == ERRCODE_TRANSACTION_ROLLBACK || category == ERRCODE_INSUFFICIENT_RESOURCES ||
		category == ERRCODE_OPERATOR_INTERVENTION ||
		(error && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE))
		ReThrowError(error);
	return error;
}

/* Compiles a version afresh, since a new object that hides another invalidates no cached one. */
static bool
try_version(void *arg)
{
	const Trial *trial = arg;
	const GckOperation *operation = gck_operation_get(trial->operation);
	GckContract *contract =
		gck_compile(operation, gck_version_get(operation, trial->version), false);
	ListCell *cell;

	foreach(cell, trial->strict ? contract->effects : NIL)
		gck_reach_check_query(((GckStep *) lfirst(cell))->query, contract->owner);
	if (trial->strict && contract->rounds)
		ereport(ERROR, errcode(ERRCODE_GATE_WOULD_ROUND),
				errmsg_internal("%s", gck_rounding_advice(contract)));
	MemoryContextDelete(contract->ref.memory);
	return false;
}

/* Returns the error that a version would raise when it is used, or NULL. */
ErrorData *
gck_check_version(const char *operation, const char *version)
{
	return run_trial(try_version, &(Trial){operation, version, false});
}

/* Compiles an attachment as the table's owner, since planning runs some of that role's code. */
static bool
try_attachment(void *relid)
{
	Relation table = table_open(*(Oid *) relid, AccessShareLock);
	GckRunAs run_as;

	gck_run_as_enter(&run_as, gck_environment_create(table->rd_rel->relowner, NULL));
	gck_attachment_check(table);
	gck_run_as_leave(&run_as);
	table_close(table, AccessShareLock);
	return false;
}

/* Returns the error that a table's attachment would raise for the next row, or NULL. */
ErrorData *
gck_check_attachment(Oid relid)
{
	ErrorData *error = run_trial(try_attachment, &relid);

	/* The inserters may read what the table's owner may not. */
	return error && error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE ? NULL : error;
}

/* May the current user see this operation's contracts?  False if it is not defined. */
static bool
may_see(const char *name)
{
	const GckOperation *operation = gck_operation_find(name);

	return operation && (gck_privilege_held(operation, GCK_PRIVILEGE_AUDIT, NULL) ||
						 gck_privilege_held(operation, GCK_PRIVILEGE_REVIEW, NULL));
}

/* Has this operation an enforced version? */
static bool
is_enforced(const char *name)
{
	const GckOperation *operation = gck_operation_find(name);

	return operation && operation->versions != NIL &&
		   gck_version_get(operation, NULL)->state == GCK_STATE_ENFORCE;
}

/* Does the test hold for one of these operations? */
static bool
any_operation(const List *names, bool (*test)(const char *name))
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (test(lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * One trigger for each guard and attachment that was made on this table itself, and that the
 * current user may see.  It counts as firing only if those that serve with it do.
 */
static List *
visible_gates(Oid relid)
{
	List *triggers = gck_triggers_of_relid(relid);
	List *gates = NIL;
	ListCell *cell;
	ListCell *other;

	foreach(cell, triggers)
	{
		GckTrigger *gate = lfirst(cell);

		if (gck_trigger_leader(gate->kind) != gate->kind || gck_trigger_is_inherited(relid, gate) ||
			!(object_ownercheck(RelationRelationId, relid, GetUserId()) ||
			  any_operation(gate->arguments, may_see)))
			continue;
		foreach(other, gate->column ? NIL : triggers)
		{
			if (gck_trigger_leader(((GckTrigger *) lfirst(other))->kind) == gate->kind)
				gate->fires &= ((GckTrigger *) lfirst(other))->fires;
		}
		/* An attachment's second argument is no operation. */
		if (gate->kind == GCK_TRIGGER_JUDGE)
			gate->arguments = list_truncate(gate->arguments, 1);
		gates = lappend(gates, gate);
	}
	return gates;
}

/* What is wrong with a guard or an attachment; NULL if nothing is. */
static const char *
problem_of(Oid relid, const GckTrigger *gate)
{
	ErrorData *error;
	ListCell *cell;

	if (!any_operation(gate->arguments, is_enforced))
		return "names no enforced operation";
	if (!gate->fires)
		return "has a disabled trigger";
	if (gck_tables_is_distributed(relid) &&
		!(gck_citus_is_active() && gck_citus_is_colocated(relid)))
		return "is on a table that Citus manages";
	foreach(cell, gate->roles)
	{
		if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(lfirst_oid(cell))))
			return "names a role that has been dropped";
	}
	error = gate->kind == GCK_TRIGGER_JUDGE ? gck_check_attachment(relid) : NULL;
	return error ? psprintf("does not compile: %s", error->message) : NULL;
}

/* Adds a row to the result of a set-returning function. */
static void
return_row(FunctionCallInfo fcinfo, int count, const GckValue *row)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum *values = palloc(sizeof(Datum) * count);
	bool *nulls = palloc(sizeof(bool) * count);

	Assert(count == result->setDesc->natts);
	for (int i = 0; i < count; i++)
	{
		values[i] = row[i].datum;
		nulls[i] = row[i].isnull;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Returns a row of gate_check for each broken guard or attachment of a table. */
static void
check_table(FunctionCallInfo fcinfo, Oid relid)
{
	ListCell *cell;

	foreach(cell, visible_gates(relid))
	{
		const GckTrigger *gate = lfirst(cell);
		const char *problem = problem_of(relid, gate);

		if (problem == NULL)
			continue;
		problem = psprintf("the %s of %stable %s %s",
						   gate->kind == GCK_TRIGGER_JUDGE ? "attachment" : "guard",
						   gate->column ? psprintf("column \"%s\" of ", gate->column) : "",
						   DatumGetCString(DirectFunctionCall1(regclassout, relid)), problem);
		return_row(fcinfo,
				   GCK_VALUES(gck_text_value(gate->arguments ? linitial(gate->arguments) : NULL),
							  gck_text_value(NULL), gck_text_value(problem)));
	}
}

PG_FUNCTION_INFO_V1(gatecheck_check);

/* gate_check() */
Datum
gatecheck_check(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, gck_private_select("SELECT operation, version FROM gatecheck.version "
									 "WHERE state <> 'retired' ORDER BY 1, 2",
									 0, NULL))
	{
		const GckValue *row = lfirst(cell);
		const char *operation = gck_value_text(row[0]);
		Trial trial = {operation, gck_value_text(row[1]), true};
		ErrorData *error = may_see(operation) ? run_trial(try_version, &trial) : NULL;

		if (error)
			return_row(fcinfo, GCK_VALUES(row[0], row[1], gck_text_value(error->message)));
	}
	foreach(cell, gck_trigger_gated_tables())
		check_table(fcinfo, lfirst_oid(cell));
	return (Datum) 0;
}

/* A list of strings or of roles, as an array; null if it is empty. */
static GckValue
array_of(const List *list, Oid type)
{
	ArrayBuildState *array = initArrayResult(type, CurrentMemoryContext, false);
	ListCell *cell;

	foreach(cell, list)
		accumArrayResult(array,
						 type == TEXTOID ? CStringGetTextDatum(lfirst(cell)) : lfirst_oid(cell),
						 false, type, CurrentMemoryContext);
	return (GckValue){get_array_type(type), makeArrayResult(array, CurrentMemoryContext),
					  list == NIL};
}

PG_FUNCTION_INFO_V1(gatecheck_gates);

/* gatecheck.gates(), behind the view gate_guards. */
Datum
gatecheck_gates(PG_FUNCTION_ARGS)
{
	ListCell *table;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(table, gck_trigger_gated_tables())
	{
		foreach(cell, visible_gates(lfirst_oid(table)))
		{
			const GckTrigger *gate = lfirst(cell);

			return_row(
				fcinfo,
				GCK_VALUES(gck_value(REGCLASSOID, lfirst_oid(table)),
						   gck_text_value(gate->kind == GCK_TRIGGER_JUDGE ? "attachment" : "guard"),
						   gck_text_value(gate->column), array_of(gate->arguments, TEXTOID),
						   array_of(gate->roles, REGROLEOID),
						   gck_value(BOOLOID, BoolGetDatum(gate->fires))));
		}
	}
	return (Datum) 0;
}
