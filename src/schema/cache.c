/*
 * cache.c
 *		The schemas that gate_matches and gate_violations compiled last in this backend.
 *
 * An entry is found by the bytes of its arguments as they arrived, compressed or not, so a hit
 * costs one comparison.  Nothing invalidates it: a compiled schema depends on those bytes alone.
 * The least recently used entries go when there are too many or they hold too much memory.
 *
 * A call site with a constant schema remembers its entry, and compares nothing.  Entries sit in a
 * fixed array and carry a serial number, so that it can tell when the entry has gone.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "lib/ilist.h"
#include "nodes/primnodes.h"
#include "utils/memutils.h"

#include "schema/cache.h"

#define MAX_ENTRIES 256
#define MAX_BYTES ((Size) 32 * 1024 * 1024)

typedef struct Key
{
	const struct varlena *source;
	const struct varlena *resources;
	bool formats;
} Key;

typedef struct Entry
{
	dlist_node in_use_order;
	uint64 serial; /* 0 while the entry is free */
	Key key;
	Size size; /* of the source, to pass over most entries without reading them */
	Size bytes;
	MemoryContext context;
	const GckSchema *schema;
} Entry;

typedef struct CallSite
{
	Entry *entry;
	uint64 serial;
} CallSite;

static Entry entries[MAX_ENTRIES];
static dlist_head use_order = DLIST_STATIC_INIT(use_order); /* most recent first */
static Size total_bytes;
static uint64 last_serial;

/* Are two values stored as the same bytes? */
static bool
same_bytes(const struct varlena *a, const struct varlena *b)
{
	return VARSIZE_ANY(a) == VARSIZE_ANY(b) && memcmp(a, b, VARSIZE_ANY(a)) == 0;
}

/* A pointer into a TOAST table can come to mean another value, so the value is fetched. */
static const struct varlena *
argument_bytes(Datum argument)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(argument);

	return VARATT_IS_EXTERNAL(value) ? detoast_external_attr(value) : value;
}

/* Copies a value as it is stored, into the current context. */
static const struct varlena *
copy_bytes(const struct varlena *value)
{
	return memcpy(palloc(VARSIZE_ANY(value)), value, VARSIZE_ANY(value));
}

/* The entry for these arguments, or NULL. */
static Entry *
find_entry(const Key *key)
{
	Size size = VARSIZE_ANY(key->source);
	dlist_iter iter;

	dlist_foreach(iter, &use_order)
	{
		Entry *entry = dlist_container(Entry, in_use_order, iter.cur);

		if (entry->size == size && entry->key.formats == key->formats &&
			same_bytes(entry->key.source, key->source) &&
			same_bytes(entry->key.resources, key->resources))
			return entry;
	}
	return NULL;
}

/* Frees the entry that was used least recently, and returns it. */
static Entry *
evict_oldest(void)
{
	Entry *entry = dlist_tail_element(Entry, in_use_order, &use_order);

	Assert(entry->serial != 0 && total_bytes >= entry->bytes);
	dlist_delete(&entry->in_use_order);
	entry->serial = 0;
	total_bytes -= entry->bytes;
	MemoryContextDelete(entry->context);
	return entry;
}

/* Returns a free entry, after evicting enough for a schema of this size. */
static Entry *
make_room(Size bytes)
{
	while (!dlist_is_empty(&use_order) && total_bytes + bytes > MAX_BYTES)
		evict_oldest();
	for (int i = 0; i < MAX_ENTRIES; i++)
	{
		if (entries[i].serial == 0)
			return &entries[i];
	}
	return evict_oldest();
}

/* The entry's context is the caller's child until nothing can fail any more. */
static Entry *
create_entry(const Key *key)
{
	const Jsonb *source = DatumGetJsonbP(PointerGetDatum(key->source));
	GckSchemaOptions options = {.formats = key->formats,
								.resources = DatumGetJsonbP(PointerGetDatum(key->resources))};
	Entry made = {.size = VARSIZE_ANY(key->source)};
	MemoryContext caller;
	Entry *entry;

	made.context =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck schema", ALLOCSET_START_SMALL_SIZES);
	caller = MemoryContextSwitchTo(made.context);
	made.schema = gck_schema_compile(source, &options);
	made.key = (Key){copy_bytes(key->source), copy_bytes(key->resources), key->formats};
	MemoryContextSwitchTo(caller);

	made.bytes = MemoryContextMemAllocated(made.context, true);
	made.serial = ++last_serial;
	entry = make_room(made.bytes);
	*entry = made;
	total_bytes += made.bytes;
	dlist_push_head(&use_order, &entry->in_use_order);
	MemoryContextSetParent(made.context, TopMemoryContext);
	return entry;
}

/* A parameter will not do: PL/pgSQL keeps one call site while its variables change. */
static bool
has_constant_schema(const FmgrInfo *flinfo)
{
	const FuncExpr *call = (const FuncExpr *) flinfo->fn_expr;

	return call != NULL && IsA(call, FuncExpr) && call->funcid == flinfo->fn_oid &&
		   list_length(call->args) == 4 && IsA(linitial(call->args), Const) &&
		   IsA(lthird(call->args), Const) && IsA(lfourth(call->args), Const);
}

/* Finds or compiles a call's schema, and remembers it at the call site if it is constant. */
static pg_noinline const GckSchema *
look_up(FunctionCallInfo fcinfo)
{
	FmgrInfo *flinfo = fcinfo->flinfo;
	Key key = {argument_bytes(PG_GETARG_DATUM(0)), argument_bytes(PG_GETARG_DATUM(2)),
			   PG_GETARG_BOOL(3)};
	Entry *entry = find_entry(&key);

	if (entry == NULL)
		entry = create_entry(&key);
	dlist_move_head(&use_order, &entry->in_use_order);

	if (has_constant_schema(flinfo))
	{
		if (flinfo->fn_extra == NULL)
			flinfo->fn_extra = MemoryContextAlloc(flinfo->fn_mcxt, sizeof(CallSite));
		*(CallSite *) flinfo->fn_extra = (CallSite){entry, entry->serial};
	}
	return entry->schema;
}

/* The compiled schema for a call of gate_matches or gate_violations. */
const GckSchema *
gck_cache_schema(FunctionCallInfo fcinfo)
{
	const CallSite *site = fcinfo->flinfo->fn_extra;

	if (site != NULL && site->entry->serial == site->serial)
		return site->entry->schema;
	return look_up(fcinfo);
}
