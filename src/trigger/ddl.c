/*
 * ddl.c
 *		Failing a transaction whose DDL leaves an enforced contract or attachment unable to compile.
 *
 * Contracts are stored as source text, so the server knows of no dependency on them.  Instead, from
 * a transaction's first DDL command on, we collect the name of each object that it creates, changes
 * or drops.  Just before it commits, we add the names of what is built on those objects, and
 * compile the contracts whose text has such a name.  Other DDL costs a search of the texts, and
 * cannot be stopped by a contract that is broken already.
 *
 * This is a help and not a defence: a contract that gets past it raises whenever it is used.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_rewrite.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/inheritance.h"
#include "base/subtransaction.h"
#include "catalog/define.h"
#include "catalog/private.h"
#include "citus/citus.h"
#include "trigger/check.h"

/* The name that an object had, or has. */
typedef struct FullName
{
	const char *schema; /* NULL for any */
	const char *name;	/* NULL for any */
	bool dropped;		/* it was a relation or a schema, and was dropped */
} FullName;

/* What the current transaction has touched, in its memory. */
typedef struct Touched
{
	List *names;
	List *objects; /* of ObjectAddress, each once */
	HTAB *seen;
	bool dropped_table; /* or a schema */
} Touched;

/* Lower-case texts to search: the enforced versions, the attachments, then the SQL functions. */
static const char *const text_queries[] = {
	"SELECT operation, version, lower((steps::text || (settings -> 'search_path')) COLLATE \"C\") "
	"FROM gatecheck.version WHERE state = 'enforce' ORDER BY 1, 2",
	"SELECT relation, relation::text, lower(concat_ws(' ', relation, to_json(proposal), "
	"to_json(context), settings -> 'search_path') COLLATE \"C\") FROM gatecheck.attachment a "
	"WHERE NOT observe AND relation IN (SELECT oid FROM pg_class) AND operation IN "
	"(SELECT operation FROM gatecheck.version WHERE state = 'enforce') ORDER BY 2",
	"SELECT nspname::text, proname::text, lower(to_json(prosrc)::text COLLATE \"C\") "
	"FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE p.oid >= 16384 AND "
	"prolang = (SELECT oid FROM pg_language WHERE lanname = 'sql') AND prosrc <> ''",
};

enum
{
	VERSIONS,
	ATTACHMENTS,
	FUNCTIONS
};

static Touched *touched = NULL;
static object_access_hook_type next_access_hook;

/* Adds a name to those that the transaction has touched. */
static void
add_name(const char *schema, const char *name, bool dropped)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	FullName *entry = palloc(sizeof(FullName));

	*entry = (FullName){schema ? pstrdup(schema) : NULL, name ? pstrdup(name) : NULL, dropped};
	touched->names = lappend(touched->names, entry);
	MemoryContextSwitchTo(caller);
}

/* Adds an object's present name.  Returns false if it has none that a contract could use. */
static bool
add_name_of(Oid class, Oid object, bool dropped)
{
	int cache = is_objectclass_supported(class) ? get_object_catcache_oid(class) : -1;
	HeapTuple tuple;
	Oid schema;
	bool isnull;

	if (class == CastRelationId)
		add_name(NULL, NULL, false);
	if (class == NamespaceRelationId && !isAnyTempNamespace(object) && get_namespace_name(object))
		add_name(get_namespace_name(object), NULL, dropped);
	if (cache < 0 || get_object_attnum_namespace(class) == InvalidAttrNumber)
		return false;
	tuple = SearchSysCacheCopy1(cache, ObjectIdGetDatum(object));
	if (!HeapTupleIsValid(tuple))
		return false;
	schema = SysCacheGetAttr(cache, tuple, get_object_attnum_namespace(class), &isnull);
	if (isAnyTempNamespace(schema) || schema == PG_TOAST_NAMESPACE)
		return false;
	add_name(get_namespace_name(schema),
			 NameStr(*DatumGetName(
				 SysCacheGetAttr(cache, tuple, get_object_attnum_name(class), &isnull))),
			 dropped);
	return true;
}

/* Adds an object, to be named and followed to its dependents at commit. */
static void
add_object(Oid class, Oid object)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	bool found;
	ObjectAddress *address =
		hash_search(touched->seen, &(ObjectAddress){class, object, 0}, HASH_ENTER, &found);

	if (!found)
		touched->objects = lappend(touched->objects, address);
	MemoryContextSwitchTo(caller);
}

/*
 * The object access hook.  A change is not visible yet, so the name that it finds is the old one.
 */
static void
object_accessed(ObjectAccessType access, Oid class, Oid object, int column, void *arg)
{
	if (next_access_hook)
		next_access_hook(access, class, object, column, arg);
	if (touched == NULL || creating_extension)
		return;

	if (access == OAT_POST_ALTER)
		add_name_of(class, object, false);
	if (access == OAT_POST_ALTER || access == OAT_POST_CREATE)
		add_object(class, object);
	if (access == OAT_DROP)
	{
		char kind = class == RelationRelationId && column == 0 ? get_rel_relkind(object) : '\0';
		bool is_schema = class == NamespaceRelationId;
		bool named = add_name_of(class, object, kind != '\0' || is_schema);

		if (kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX)
			add_object(class, IndexGetRelation(object, true));
		if (is_schema ||
			(named && (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
			 !(((ObjectAccessDrop *) arg)->dropflags & PERFORM_DELETION_INTERNAL)))
			touched->dropped_table = true;
	}
}

/* Adds what a command names, where the server calls no access hook for it. */
static void
add_command(Node *command)
{
	ListCell *cell;

	if (IsA(command, AlterTableStmt))
		add_command((Node *) ((AlterTableStmt *) command)->relation);
	else if (IsA(command, RuleStmt))
		add_command((Node *) ((RuleStmt *) command)->relation);
	else if (IsA(command, RangeVar))
		add_object(RelationRelationId, RangeVarGetRelid((RangeVar *) command, NoLock, true));
	else if (IsA(command, ObjectWithArgs))
	{
		char *schema;
		char *name;

		DeconstructQualifiedName(((ObjectWithArgs *) command)->objname, &schema, &name);
		add_name(schema, name, false);
	}
	else if (IsA(command, String))
		add_name(strVal(command), NULL, false);
	else if (IsA(command, GrantStmt) && !((GrantStmt *) command)->is_grant)
	{
		foreach(cell, ((GrantStmt *) command)->objects)
			add_command(lfirst(cell));
	}
}

/*
 * Adds the views, functions, types and tables that are built on an object, and a table's parents.
 */
static void
add_dependents(const ObjectAddress *address)
{
	Relation depends = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	ListCell *cell;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(address->classId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(address->objectId));
	scan = systable_beginscan(depends, DependReferenceIndexId, true, NULL, 2, keys);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_depend depend = (Form_pg_depend) GETSTRUCT(tuple);
		Relation rules;

		if (depend->classid != RewriteRelationId)
		{
			if (depend->deptype != DEPENDENCY_AUTO)
				add_object(depend->classid, depend->objid);
			continue;
		}
		rules = table_open(RewriteRelationId, AccessShareLock);
		tuple = get_catalog_object_by_oid(rules, Anum_pg_rewrite_oid, depend->objid);
		if (tuple)
			add_object(RelationRelationId, ((Form_pg_rewrite) GETSTRUCT(tuple))->ev_class);
		table_close(rules, AccessShareLock);
	}
	systable_endscan(scan);
	table_close(depends, AccessShareLock);

	foreach(cell, gck_inheritance_parents(address->objectId))
		add_object(RelationRelationId, lfirst_oid(cell));
}

/* Can this character be part of an identifier? */
static bool
is_word_character(char c)
{
	return c == '_' || IS_HIGHBIT_SET(c) || isalnum((unsigned char) c);
}

/* Does a lower-case JSON text have this name as a word?  Only its part before any escape counts. */
static bool
has_word(const char *text, const char *name)
{
	char word[NAMEDATALEN];
	int length = 0;

	for (; name && name[length] && !strchr("\"\\\n\t", name[length]); length++)
		word[length] = (char) pg_ascii_tolower(name[length]);
	word[length] = '\0';
	for (const char *at = text; length > 0 && (at = strstr(at, word)) != NULL; at++)
	{
		if (!is_word_character(word[0]) ||
			((at < text + 2 || !is_word_character(at[-1]) || at[-2] == '\\') &&
			 !is_word_character(at[length])))
			return true;
	}
	return length == 0;
}

/* Was this a relation or a schema whose name nothing has taken since it was dropped? */
static bool
is_gone(const FullName *name)
{
	Oid schema = name->dropped ? get_namespace_oid(name->schema, true) : InvalidOid;

	return touched->dropped_table && name->dropped &&
		   (!OidIsValid(schema) ||
			(name->name && !OidIsValid(get_relname_relid(name->name, schema))));
}

/*
 * Does a row of one of the texts mention a touched name, or with "gone", a table that is no more?
 */
static bool
mentions(const GckValue *row, bool gone)
{
	const char *text = gck_value_text(row[2]);
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, touched->names)
	{
		const FullName *name = lfirst(cell);

		if (has_word(text, name->name) && has_word(text, name->schema) && (!gone || is_gone(name)))
			return true;
	}
	return false;
}

/* Adds each SQL function whose body has a touched name, since the planner parses such bodies. */
static void
add_callers(List *functions)
{
	ListCell *names;
	ListCell *cell;

	foreach(names, touched->names)
	{
		const char *name = ((FullName *) lfirst(names))->name;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, name ? functions : NIL)
		{
			GckValue *row = lfirst(cell);
			char *text = row[2].isnull ? NULL : gck_value_text(row[2]);

			if (text == NULL)
				continue;
			row[2].isnull = has_word(text, name);
			if (row[2].isnull)
				add_name(gck_value_text(row[0]), gck_value_text(row[1]), false);
			pfree(text);
		}
	}
}

/* Reports what no longer compiles: as an error, unless a table that it needs has been dropped. */
static void
report(const char *what, const ErrorData *error, bool gone, const char *outcome, const char *hint)
{
	if (gone)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("%s %s, because a table that it uses was dropped", what, outcome),
				errdetail_internal("%s", error->message));
	else
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("this transaction would break %s: %s", what, error->message),
				errhint("%s", hint));
}

/* Compiles an enforced version, and retires it if its table is gone. */
static void
check_version(const GckValue *row)
{
	const char *operation = gck_value_text(row[0]);
	const char *version = gck_value_text(row[1]);
	ErrorData *error = gck_check_version(operation, version);

	if (error == NULL)
		return;
	report(
		psprintf("version \"%s\" of operation \"%s\"", version, operation), error,
		mentions(row, true), "is retired",
		"Define the mended version in the same transaction, or retire this one with gate_set_state.");
	gck_define_take_turn(operation);
	gck_define_set_state(operation, version, GCK_STATE_RETIRED, false);
}

/* Compiles an attachment. */
static void
check_attachment(const GckValue *row)
{
	ErrorData *error = gck_check_attachment(DatumGetObjectId(row[0].datum));

	if (error)
		report(psprintf("the attachment of table %s", gck_value_text(row[1])), error,
			   mentions(row, true), "refuses every row",
			   "Call gate_attach again in the same transaction, or gate_detach.");
}

/* Raises if the extension has been dropped, or waits to be updated. */
static bool
require_extension(void *unused)
{
	gck_private_environment();
	return true;
}

/* Checks whatever mentions an object that the transaction has touched.  A GckWork. */
static bool
check_touched(void *unused)
{
	List *versions;
	ListCell *cell;

	foreach(cell, touched->objects)
	{
		const ObjectAddress *address = lfirst(cell);

		if (add_name_of(address->classId, address->objectId, false))
			add_dependents(address);
	}
	if (touched->names == NIL || gck_subtransaction(require_extension, NULL) != NULL)
		return true;

	/*
	 * A worker gets a transaction's commands through several connections; the coordinator checks.
	 */
	if (gck_citus_is_worker())
		return true;
	versions = gck_private_select(text_queries[VERSIONS], 0, NULL);
	if (versions == NIL)
		return true;
	add_callers(gck_private_select(text_queries[FUNCTIONS], 0, NULL));
	foreach(cell, versions)
	{
		if (mentions(lfirst(cell), false))
			check_version(lfirst(cell));
	}
	foreach(cell, gck_private_select(text_queries[ATTACHMENTS], 0, NULL))
	{
		if (mentions(lfirst(cell), false))
			check_attachment(lfirst(cell));
	}
	return true;
}

/*
 * Runs the check, and hands back its error.  The server asserts that no subtransaction is rolled
 * back directly under a COMMIT, so this is one around them all that is always kept.
 */
static bool
enclose_check(void *error)
{
	*(ErrorData **) error = gck_subtransaction(check_touched, NULL);
	return true;
}

/* Checks before a commit, and forgets what was touched once the transaction has ended. */
static void
transaction_ends(XactEvent event, void *arg)
{
	if (touched != NULL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
		ErrorData *finding = NULL;
		ErrorData *error;

		CommandCounterIncrement();
		PushActiveSnapshot(GetTransactionSnapshot());
		error = gck_subtransaction(enclose_check, &finding);
		if (error || finding)
			ReThrowError(error ? error : finding);
		PopActiveSnapshot();
		MemoryContextSwitchTo(caller);
	}
	touched = NULL;
}

/* Starts to collect what the current transaction touches. */
static void
start_watching(void)
{
	static bool hooked = false;
	HASHCTL control = {.keysize = sizeof(ObjectAddress),
					   .entrysize = sizeof(ObjectAddress),
					   .hcxt = TopTransactionContext};
	Touched *fresh = MemoryContextAllocZero(TopTransactionContext, sizeof(Touched));

	Assert(touched == NULL);
	if (!hooked)
	{
		RegisterXactCallback(transaction_ends, NULL);
		next_access_hook = object_access_hook;
		object_access_hook = object_accessed;
		hooked = true;
	}
	fresh->seen = hash_create("gatecheck touched objects", 64, &control,
							  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	touched = fresh;
}

PG_FUNCTION_INFO_V1(gatecheck_watch_ddl);

/* The event trigger at the start of every DDL command. */
Datum
gatecheck_watch_ddl(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not called as an event trigger");

	/*
	 * A restore, known by these two settings, loads contracts before the keys and grants they need.
	 */
	if (creating_extension || (!check_function_bodies && namespace_search_path[0] == '\0'))
		PG_RETURN_VOID();
	if (touched == NULL)
		start_watching();
	add_command(((EventTriggerData *) fcinfo->context)->parsetree);
	PG_RETURN_VOID();
}
