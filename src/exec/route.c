/*
 * route.c
 *		Finding the partitions that a statement's values lead to.
 *
 * If a statement's conditions leave one partition of each partitioned table, it does the same with
 * that partition in the table's place.  The planner's own pruning tells which, one level at a time,
 * from the table's present partitions.  Nothing about their bounds is kept here.
 *
 * An INSERT's values count as conditions on its row.  Whichever path writes that row checks it
 * against the partition's bounds.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "partitioning/partdesc.h"
#include "partitioning/partprune.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/inheritance.h"
#include "catalog/private.h"
#include "exec/analyze.h"
#include "exec/retarget.h"
#include "exec/route.h"

/* A comparison of a column with a value that is the same for every row. */
typedef struct Condition
{
	const char *name; /* the column's, which every level of the tree knows it by */
	Var *column;
	Expr *clause; /* with a null constant in the value's place */
	int place;	  /* that argument's position */
	Expr *value;
	GckExpression *expression; /* planned when it is first needed */
} Condition;

/* One place where the statement names a partitioned table. */
typedef struct Routed
{
	int level; /* among gck_query_levels() */
	int varno;
	const RangeTblEntry *entry;
	List *conditions;
} Routed;

struct GckRouter
{
	GckPlans *set;
	Query *query;
	List *tables; /* of Routed */
};

/* Does an expression use more than constants, parameters and functions of those? */
static bool
depends_on_rows(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
		(IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN))
		return true;
	return expression_tree_walker(node, depends_on_rows, unused);
}

/* The arguments of an operator, which may be over an array. */
static List *
arguments_of(const Expr *clause)
{
	return IsA(clause, OpExpr) ? ((const OpExpr *) clause)->args
							   : ((const ScalarArrayOpExpr *) clause)->args;
}

/* Adds a clause to a table's conditions, if this one of its two arguments is a column of that. */
static void
add_condition(Routed *table, Expr *clause, int side)
{
	Var *column = list_nth(arguments_of(clause), side);
	Node *value = list_nth(arguments_of(clause), 1 - side);
	Condition *condition;

	while (IsA(column, RelabelType))
		column = (Var *) ((RelabelType *) column)->arg;
	if (!IsA(column, Var) || column->varno != table->varno || column->varlevelsup != 0 ||
		column->varattno <= 0 || depends_on_rows(value, NULL) || expression_returns_set(value) ||
		contain_volatile_functions(value))
		return;
	condition = palloc(sizeof(Condition));
	*condition = (Condition){get_attname(table->entry->relid, column->varattno, false), column,
							 copyObject(clause), 1 - side, (Expr *) value};
	lfirst(list_nth_cell(arguments_of(condition->clause), condition->place)) =
		makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
	table->conditions = lappend(table->conditions, condition);
}

/* Adds the comparisons that a WHERE or ON clause requires of the table's rows. */
static void
add_conjuncts(Routed *table, Node *clause)
{
	ListCell *cell;

	if (is_andclause(clause))
	{
		foreach(cell, ((BoolExpr *) clause)->args)
			add_conjuncts(table, lfirst(cell));
	}
	else if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
	{
		add_condition(table, (Expr *) clause, 0);
		add_condition(table, (Expr *) clause, 1);
	}
	else if (clause != NULL && IsA(clause, ScalarArrayOpExpr))
		add_condition(table, (Expr *) clause, 0);
}

/* Adds those of a join tree.  Returns whether the table is in it, and under no outer join. */
static bool
add_join_conditions(Routed *table, Node *node)
{
	bool found = false;
	ListCell *cell;

	if (IsA(node, RangeTblRef))
		return ((RangeTblRef *) node)->rtindex == table->varno;
	if (IsA(node, JoinExpr))
	{
		const JoinExpr *join = (JoinExpr *) node;

		return join->jointype == JOIN_INNER &&
			   add_join_conditions(
				   table, (Node *) makeFromExpr(list_make2(join->larg, join->rarg), join->quals));
	}
	foreach(cell, castNode(FromExpr, node)->fromlist)
		found |= add_join_conditions(table, lfirst(cell));
	if (found)
		add_conjuncts(table, ((FromExpr *) node)->quals);
	return found;
}

/*
 * Adds "column = value" for each value that an INSERT gives to a column.  Routing evaluates it a
 * second time, which only built-in code is known to allow.
 */
static void
add_inserted_values(GckPlans *plans, Routed *table, const List *targets)
{
	ListCell *cell;

	foreach(cell, targets)
	{
		const TargetEntry *target = lfirst(cell);
		Var *column = makeVar(table->varno, target->resno, InvalidOid, -1, InvalidOid, 0);
		GckAnalysis analysis = {.plans = plans};
		Oid equality;

		gck_analyze_node(&analysis, target->expr);
		if (target->resjunk || analysis.opaque)
			continue;
		get_atttypetypmodcoll(table->entry->relid, target->resno, &column->vartype,
							  &column->vartypmod, &column->varcollid);
		equality = lookup_type_cache(column->vartype, TYPECACHE_EQ_OPR)->eq_opr;
		if (OidIsValid(equality))
			add_condition(table,
						  make_opclause(equality, BOOLOID, false, (Expr *) column, target->expr,
										InvalidOid, column->varcollid),
						  0);
	}
}

/* Adds a level's partitioned tables to the router.  Returns false if one cannot be routed. */
static bool
add_tables(GckRouter *router, const Query *query, int level)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);
		Routed table = {level, foreach_current_index(cell) + 1, entry};
		bool inserted = query->commandType == CMD_INSERT && table.varno == query->resultRelation;

		if (entry->rtekind != RTE_RELATION || entry->relkind != RELKIND_PARTITIONED_TABLE ||
			!(entry->inh || inserted))
			continue;
		if (!inserted)
			(void) add_join_conditions(&table, (Node *) query->jointree);
		else if (query->jointree->fromlist == NIL && query->jointree->quals == NULL &&
				 query->onConflict == NULL)
			add_inserted_values(router->set, &table, query->targetList);
		else
			continue; /* the executor routes its rows */
		if (table.conditions == NIL || entry->securityQuals != NIL)
			return false;
		router->tables =
			lappend(router->tables, memcpy(palloc(sizeof(Routed)), &table, sizeof(Routed)));
	}
	return true;
}

/* Returns NULL if no values could lead the query to single partitions. */
GckRouter *
gck_router_create(GckPlans *plans, const Query *rewritten)
{
	MemoryContext memory;
	MemoryContext caller;
	GckRouter *router;
	bool routes = true;
	ListCell *cell;

	if (rewritten->commandType == CMD_MERGE || rewritten->hasModifyingCTE || !rewritten->canSetTag)
		return NULL;
	memory = AllocSetContextCreate(plans->context, "gatecheck router", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(memory);
	router = palloc(sizeof(GckRouter));
	*router = (GckRouter){plans, copyObject(unconstify(Query *, rewritten))};
	foreach(cell, gck_query_levels((Node *) router->query))
		routes = routes && add_tables(router, lfirst(cell), foreach_current_index(cell));
	MemoryContextSwitchTo(caller);
	if (routes && router->tables != NIL && list_length(router->tables) <= GCK_MAX_ROUTED)
		return router;
	MemoryContextDelete(memory);
	return NULL;
}

/* Returns a condition's clause, with this run's value in it. */
static Expr *
bind_condition(const GckRouter *router, Condition *condition, ParamListInfo params)
{
	Expr *clause = copyObject(condition->clause);
	Const *constant = list_nth_node(Const, arguments_of(clause), condition->place);

	if (condition->expression == NULL)
		condition->expression = gck_expression_create(router->set, condition->value);
	constant->constvalue =
		gck_expression_run(condition->expression, params, &constant->constisnull);
	if (!constant->constisnull && constant->constlen == -1)
		constant->constvalue = PointerGetDatum(PG_DETOAST_DATUM(constant->constvalue));
	return clause;
}

/*
 * Returns the only direct partition of "parent" that the conditions leave, or InvalidOid.  The
 * planner is given no more of a RelOptInfo than its pruning reads.
 */
static Oid
prune(const GckRouter *router, const Routed *table, Relation parent, ParamListInfo params)
{
	PartitionKey key = RelationGetPartitionKey(parent);
	PartitionSchemeData scheme = {.strategy = (char) key->strategy,
								  .partnatts = key->partnatts,
								  .partopfamily = key->partopfamily,
								  .partopcintype = key->partopcintype,
								  .partcollation = key->partcollation,
								  .parttyplen = key->parttyplen,
								  .parttypbyval = key->parttypbyval,
								  .partsupfunc = key->partsupfunc};
	List *columns[PARTITION_MAX_KEYS];
	RelOptInfo rel = {.type = T_RelOptInfo, .part_scheme = &scheme, .partexprs = columns};
	PartitionDesc partitions;
	int only;

	for (int i = 0; i < key->partnatts; i++)
	{
		const char *name;
		ListCell *cell;

		if (key->partattrs[i] == InvalidAttrNumber)
			return InvalidOid;
		name = NameStr(TupleDescAttr(RelationGetDescr(parent), key->partattrs[i] - 1)->attname);
		columns[i] = list_make1(NULL);
		foreach(cell, table->conditions)
		{
			Condition *condition = lfirst(cell);

			if (strcmp(condition->name, name) != 0)
				continue;
			linitial(columns[i]) = condition->column;
			rel.baserestrictinfo =
				lappend(rel.baserestrictinfo, bind_condition(router, condition, params));
		}
	}
	partitions = RelationGetPartitionDesc(parent, true);
	rel.boundinfo = partitions->boundinfo;
	rel.nparts = partitions->nparts;
	return bms_get_singleton_member(prune_append_rel_partitions(&rel), &only)
			   ? partitions->oids[only]
			   : InvalidOid;
}

/*
 * Finds the partitions for these values, and locks them and the tables above them, as the planner
 * would.  Returns false unless there is exactly one for each table.
 */
bool
gck_router_find(GckRouter *router, ParamListInfo params, GckRoute *route)
{
	ListCell *cell;

	*route = (GckRoute){0};
	foreach(cell, router->tables)
	{
		const Routed *table = lfirst(cell);
		Relation at = table_open(table->entry->relid, NoLock);

		while (at->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		{
			Oid below = prune(router, table, at, params);

			table_close(at, NoLock);
			at = OidIsValid(below) ? try_table_open(below, table->entry->rellockmode) : NULL;
			if (at == NULL)
				return false;
		}
		route->partitions[foreach_current_index(cell)] = RelationGetRelid(at);
		table_close(at, NoLock);
	}
	return true;
}

/*
 * Has the table a trigger that makes it matter which table a write names?  A statement trigger
 * fires only for the one named, and a BEFORE trigger of the user's may send the row elsewhere.
 */
static bool
has_telling_trigger(Relation table, CmdType command)
{
	const TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);
	int event = command == CMD_INSERT	? TRIGGER_TYPE_INSERT
				: command == CMD_UPDATE ? TRIGGER_TYPE_UPDATE
										: TRIGGER_TYPE_DELETE;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if ((trigger->tgtype & event) &&
			(!TRIGGER_FOR_ROW(trigger->tgtype) ||
			 (TRIGGER_FOR_BEFORE(trigger->tgtype) && command != CMD_DELETE &&
			  get_func_namespace(trigger->tgfoid) != get_namespace_oid(GCK_PRIVATE_SCHEMA, true))))
			return true;
	}
	return false;
}

/* Does the query assign a column that "table" is partitioned by, or that only it generates? */
static bool
assigns_special_column(const Query *query, Relation named, Relation table)
{
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		const TargetEntry *target = lfirst(cell);
		Form_pg_attribute column;
		AttrNumber attnum;

		if (target->resjunk)
			continue;
		column = TupleDescAttr(RelationGetDescr(named), target->resno - 1);
		attnum = get_attnum(RelationGetRelid(table), NameStr(column->attname));
		if (TupleDescAttr(RelationGetDescr(table), attnum - 1)->attgenerated !=
				column->attgenerated ||
			(query->commandType == CMD_UPDATE &&
			 has_partition_attrs(
				 table, bms_make_singleton(attnum - FirstLowInvalidHeapAttributeNumber), NULL)))
			return true;
	}
	return false;
}

/* Would an INSERT into the partition compute its values in another order, and could that show? */
static bool
reorders_volatile_values(const Query *query, Relation named, Relation partition)
{
	AttrNumber last = InvalidAttrNumber;
	ListCell *cell;

	if (query->commandType != CMD_INSERT || !contain_volatile_functions((Node *) query->targetList))
		return false;
	foreach(cell, query->targetList)
	{
		const TargetEntry *target = lfirst(cell);
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(named), target->resno - 1);
		AttrNumber attnum = get_attnum(RelationGetRelid(partition), NameStr(column->attname));

		if (attnum < last)
			return true;
		last = attnum;
	}
	return false;
}

/* Would a write do just the same if it named this partition, which is below these tables? */
static bool
may_write_directly(const Query *query, Relation partition, const List *ancestors)
{
	Relation named = table_open(rt_fetch(query->resultRelation, query->rtable)->relid, NoLock);
	bool may = !has_telling_trigger(named, query->commandType) &&
			   !has_telling_trigger(partition, query->commandType) &&
			   !assigns_special_column(query, named, partition) &&
			   !reorders_volatile_values(query, named, partition);
	ListCell *cell;

	foreach(cell, ancestors)
	{
		Relation above = table_open(lfirst_oid(cell), AccessShareLock);

		may = may && !assigns_special_column(query, named, above);
		table_close(above, NoLock);
	}
	table_close(named, NoLock);
	return may;
}

/*
 * Is it a plain table that any statement could name instead?  Not if it has virtual columns, which
 * follow the table that is named.  Nor if a default partition is above it: the server checks rows
 * and excludes scans by bounds that it has cached, and those do not follow when that one's change.
 */
static bool
may_take_place(Relation partition, const List *ancestors)
{
	ListCell *cell;

#if PG_VERSION_NUM >= 180000
	if (RelationGetDescr(partition)->constr != NULL &&
		RelationGetDescr(partition)->constr->has_generated_virtual)
		return false;
#endif
	foreach(cell, ancestors)
	{
		if (list_member_oid(ancestors, get_default_partition_oid(lfirst_oid(cell))))
			return false;
	}
	return partition->rd_rel->relkind == RELKIND_RELATION;
}

/*
 * Returns the rewritten query with a route's partitions in their tables' places, or NULL if that
 * could change what it does.  Either answer holds until "plans" goes stale.
 */
Query *
gck_router_query(const GckRouter *router, const GckRoute *route, GckPlans *plans)
{
	Query *query = copyObject(router->query);
	List *levels = gck_query_levels((Node *) query);
	bool same = true;

	/* Inner levels come first, since a change to a level copies those, and may reorder them. */
	for (int i = list_length(router->tables) - 1; i >= 0; i--)
	{
		const Routed *table = list_nth(router->tables, i);
		Query *level = list_nth(levels, table->level);
		Relation partition = table_open(route->partitions[i], NoLock);
		List *ancestors = gck_inheritance_ancestors(RelationGetRelid(partition));

		gck_plans_watch_relation(plans, RelationGetRelid(partition));
		gck_plans_depend_on(plans, ancestors, NIL);
		same = same && may_take_place(partition, ancestors) &&
			   (table->varno != level->resultRelation ||
				may_write_directly(level, partition, ancestors));
		if (same)
			gck_retarget_to_partition(level, table->varno, partition);
		table_close(partition, NoLock);
	}
	return same ? query : NULL;
}
