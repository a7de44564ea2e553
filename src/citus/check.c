/*
 * check.c
 *		Keeping a contract within its tenant's shards.
 *
 * A step sees one shard of each table.  That gives the same answer as the whole table only if the
 * step's own conditions confine it to the tenant, so whatever is in doubt is refused.  Functions
 * and triggers cannot be seen into, and are stopped when they run.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "citus/cluster.h"
#include "contract/compiler.h"
#include "contract/equality.h"

/* The check of one statement. */
typedef struct Check
{
	const GckCompiler *compiler;
	List *confined; /* the range table entries whose rows are known to be the tenant's */
} Check;

/* Is it a type that holds a tenant of the ledger's type without changing it? */
static bool
keeps_tenant(Oid type)
{
	Oid own = gck_citus_tenant_type();

	return type == own || type == TEXTOID ||
		   (own == INT8OID && (type == NUMERICOID || type == INT4OID));
}

/*
 * Is this value the call's tenant: ctx.tenant, or the distribution column of a row that is always
 * locked?
 */
static bool
is_tenant(const Check *check, const Node *value)
{
	const GckVariable *variable;

	if (value == NULL || !keeps_tenant(getBaseType(exprType(value))))
		return false;
	if (IsA(value, RelabelType))
		return is_tenant(check, (Node *) ((const RelabelType *) value)->arg);
	if (IsA(value, CoerceViaIO))
		return is_tenant(check, (Node *) ((const CoerceViaIO *) value)->arg);
	if (IsA(value, FuncExpr))
	{
		const FuncExpr *call = (const FuncExpr *) value;
		bool casts = call->funcformat != COERCE_EXPLICIT_CALL &&
					 call->funcid < FirstNormalObjectId && list_length(call->args) == 1;
		bool checks =
			get_func_namespace(call->funcid) == get_namespace_oid(GCK_PRIVATE_SCHEMA, false) &&
			strcmp(get_func_name(call->funcid), "exact") == 0;

		return (casts || checks) && is_tenant(check, linitial(call->args));
	}
	if ((variable = gck_names_variable(check->compiler, value)) == NULL)
		return false;
	if (variable->source == GCK_FROM_CONTEXT)
		return list_length(variable->path) == 1 && strcmp(linitial(variable->path), "tenant") == 0;
	return variable->source == GCK_FROM_STEP && OidIsValid(variable->step->lock.relid) &&
		   variable->step->only_if.expression == NULL &&
		   variable->position + 1 == gck_citus_column(variable->step->lock.relid);
}

/* Notes a table if its conditions confine it to the tenant. */
static void
note_scan(void *arg, const Query *query, Index varno, List *known)
{
	Check *check = arg;
	RangeTblEntry *entry = rt_fetch(varno, query->rtable);
	const GckKnown *value = gck_citus_is_colocated(entry->relid)
								? gck_equality_of_column(known, gck_citus_column(entry->relid))
								: NULL;

	if (value && !value->is_array && is_tenant(check, (Node *) value->value))
		check->confined = lappend(check->confined, entry);
}

/* Does an INSERT give the tenant in each of its rows? */
static bool
inserts_tenant(const Check *check, const Query *query, const Node *value)
{
	const RangeTblEntry *source;
	ListCell *cell;

	if (value == NULL || !IsA(value, Var))
		return is_tenant(check, value);
	source = rt_fetch(((const Var *) value)->varno, query->rtable);
	if (source->rtekind == RTE_SUBQUERY && source->subquery->groupingSets == NIL &&
		source->subquery->setOperations == NULL && query->commandType == CMD_INSERT)
		return is_tenant(check, (Node *) get_tle_by_resno(source->subquery->targetList,
														  ((const Var *) value)->varattno)
									->expr);
	foreach(cell, source->values_lists)
	{
		if (!is_tenant(check, list_nth(lfirst(cell), ((const Var *) value)->varattno - 1)))
			return false;
	}
	return source->rtekind == RTE_VALUES;
}

/* Raises for a step's use of a table. */
static void
refuse(Oid relid, const char *verb, const char *why, const char *mend)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot %s table \"%s\", %s", verb, get_rel_name(relid), why),
			errdetail("An admission runs on the shards of its own tenant."), errhint("%s", mend));
}

/*
 * Does an INSERT fill an integer column from a sequence?  Citus can do that only on the
 * coordinator.
 */
static bool
uses_small_sequence(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		Node *value = (Node *) lfirst_node(TargetEntry, cell)->expr;
		const Node *bare = strip_implicit_coercions(value);

		if ((exprType(value) == INT2OID || exprType(value) == INT4OID) && IsA(bare, FuncExpr) &&
			((const FuncExpr *) bare)->funcid == F_NEXTVAL)
			return true;
	}
	return false;
}

/* Checks what a statement stores in the distribution column of its table. */
static void
check_write(const Check *check, const Query *query, Oid relid, const char *name)
{
	AttrNumber column = gck_citus_column(relid);
	const TargetEntry *given = get_tle_by_resno(query->targetList, column);
	bool inserts = query->commandType == CMD_INSERT;

	if (query->commandType == CMD_MERGE)
		refuse(relid, "MERGE into", "which is distributed", "Use INSERT ... ON CONFLICT.");
	if (query->onConflict && OidIsValid(query->onConflict->constraint))
		refuse(relid, "name a constraint of", "which is distributed",
			   "List its columns after ON CONFLICT.");
	if (inserts && uses_small_sequence(query))
		refuse(relid, "insert into", "whose serial column no worker can fill", "Make it a bigint.");
	if (inserts && !inserts_tenant(check, query, given ? (Node *) given->expr : NULL))
		refuse(relid, "insert into", "unless the rows are the tenant's",
			   psprintf("Give ctx.tenant for column %s.", name));
	if (inserts ? query->onConflict && get_tle_by_resno(query->onConflict->onConflictSet, column)
				: given != NULL)
		refuse(relid, "move rows of", "to another tenant", psprintf("Do not set column %s.", name));
}

/* Checks one table of a statement. */
static void
check_table(const Check *check, const Query *query, const RangeTblEntry *entry, bool written)
{
	Oid relid = entry->relid;
	GckTableKind kind = gck_citus_kind(relid);
	const char *name;

	if (kind == GCK_CITUS_REFERENCE)
	{
		if (written || entry->rellockmode != AccessShareLock ||
			check->compiler->draft->step->lock.relid == relid)
			refuse(relid, written ? "write" : "lock", "which is a reference table",
				   "Only read it, with gate_read; or distribute it by tenant.");
		return;
	}
	if (kind != GCK_CITUS_COLOCATED)
		refuse(relid, "use", "which is not a plain table beside the ledger",
			   "Use a reference table, or one that is distributed by tenant, colocated with "
			   "gatecheck_citus.receipt and not partitioned.");
	name = quote_identifier(get_attname(relid, gck_citus_column(relid), false));
	if (written)
		check_write(check, query, relid, name);
	if (!(written && query->commandType == CMD_INSERT) && !list_member_ptr(check->confined, entry))
		refuse(relid, "use", "where it could reach another tenant's rows",
			   psprintf("Add the condition %s.%s = ctx.tenant.",
						quote_identifier(entry->eref->aliasname), name));
}

/* Checks the tables of every level of a statement. */
static bool
check_node(Node *node, void *check)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, check_node, check);
	foreach(cell, ((Query *) node)->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW &&
			entry->relkind != RELKIND_COMPOSITE_TYPE)
			check_table(check, (Query *) node, entry,
						foreach_current_index(cell) + 1 == ((Query *) node)->resultRelation);
	}
	return query_tree_walker((Query *) node, check_node, check, 0);
}

/* Raises, with the mend, unless a step's rewritten queries keep to the tenant's shards. */
void
gck_citus_check_step(const GckCompiler *compiler, List *rewritten)
{
	Check check = {compiler};
	ListCell *cell;

	foreach(cell, rewritten)
		gck_equality_scan(lfirst(cell), note_scan, &check);
	check_node((Node *) rewritten, &check);
}

/*
 * Checks a table that a function, a trigger or a cascade uses during an admission.  Returns the
 * table whose turn that takes: for a shard the one that contracts name, and for our own none.
 */
Oid
gck_citus_watched_table(Oid relid, bool writes)
{
	Oid schema = get_rel_namespace(relid);
	GckTableKind kind = gck_citus_kind(relid);
	char *name = get_rel_name(relid);
	char *suffix = strrchr(name, '_');

	if (schema == PG_CATALOG_NAMESPACE ||
		(kind == GCK_CITUS_LOCAL && schema == get_namespace_oid(GCK_CITUS_SCHEMA, false)))
		return InvalidOid;
	if (kind == GCK_CITUS_LOCAL && suffix && strspn(suffix + 1, "0123456789") > 0)
	{
		Oid parent = get_relname_relid(pnstrdup(name, suffix - name), schema);

		if (OidIsValid(parent) && gck_citus_is_colocated(parent))
			return parent;
	}
	if (writes || (kind != GCK_CITUS_LOCAL && kind != GCK_CITUS_REFERENCE))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a function or trigger cannot %s table \"%s\" in an admission on Citus",
					   writes ? "write" : "read", name),
				errdetail("It may reach rows that are not in the tenant's shards."),
				errhint("Put the statement in a gate_read or a gate_effect."));
	return relid;
}
