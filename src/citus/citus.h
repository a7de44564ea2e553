/*
 * citus.h
 *		What the rest of gatecheck needs to know of a Citus cluster.
 *
 * The tenant is the unit.  gate_distribute moves the ledger to tables that are sharded beside the
 * application's, and makes the catalog's tables reference tables.  Citus takes each call to its
 * tenant's node.  There the call has a "place": a tenant, whose shards cannot move until the
 * transaction ends.  Its statements run on those shards as on ordinary tables, so nothing that it
 * does can leave the node.  Whatever needs a shard and has no place raises.
 *
 * Contracts, turns and locks' names still speak of the tables that the application knows.
 *
 * Citus is reached only through its SQL functions and catalogs.  Unless a function says otherwise,
 * call it only if gck_citus_is_active().
 */
#ifndef GCK_CITUS_H
#define GCK_CITUS_H

#include "access/skey.h"
#include "fmgr.h"
#include "nodes/parsenodes.h"
#include "utils/uuid.h"

#include "catalog/private.h"
#include "exec/plan.h"

#define GCK_CITUS_SCHEMA "gatecheck_citus"

/* cluster.c.  The first five work anywhere. */
extern bool gck_citus_is_loaded;
extern void gck_citus_init(void);
extern bool gck_citus_has_ledger(void);
extern void gck_citus_require_no_ledger(void);
extern bool gck_citus_is_worker(void);
extern void gck_citus_impose(void);
extern bool gck_citus_is_colocated(Oid relid);
extern GckValue gck_citus_tenant_value(const char *tenant);
extern const char *gck_citus_tenant_name(GckValue stored);
extern void gck_citus_tenant_scan_key(ScanKey key, AttrNumber column, const char *tenant);

/* Has gate_distribute been run in this database? */
static inline bool
gck_citus_is_active(void)
{
	return unlikely(gck_citus_is_loaded) && gck_citus_has_ledger();
}

/* route.c */
typedef enum GckRoute
{
	GCK_ROUTE_CONTEXT,	/* (operation, proposal, context, ...) */
	GCK_ROUTE_RESPONSE, /* (operations, provider, response, context, ...) */
	GCK_ROUTE_ID,		/* (receipt uuid, ...) */
	GCK_ROUTE_RECEIPT,	/* (receipt gate_receipt) */
	GCK_ROUTE_TENANT,	/* (tenant, ...); a null stands for every shard */
	GCK_ROUTE_ALL		/* every shard; the results are added up */
} GckRoute;

extern bool gck_citus_is_delegated(FunctionCallInfo fcinfo);
extern bool gck_citus_serves_another(void);
extern void gck_citus_note_receipt(const pg_uuid_t *id);
extern Datum gck_citus_route(FunctionCallInfo fcinfo, GckRoute route, PGFunction body);
extern void gck_citus_require_tenant(const Jsonb *context);
extern const char *gck_citus_shard_suffix(void);
extern Oid gck_citus_ledger_relid(const char *name);

/*
 * Use it in the place of PG_FUNCTION_INFO_V1() and the head of an SQL function that must run on a
 * tenant's node.  gate_distribute lists these functions too.
 */
#define GCK_ROUTED_FUNCTION(name, route)                                                           \
	static Datum name##_here(PG_FUNCTION_ARGS);                                                    \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		return gck_citus_is_active() ? gck_citus_route(fcinfo, route, name##_here)                 \
									 : name##_here(fcinfo);                                        \
	}                                                                                              \
	static Datum name##_here(PG_FUNCTION_ARGS)

/* names.c.  It works anywhere. */
#define GCK_CITUS_OWN_SHARDS 0x01  /* the ledger of the call's place, if it has one */
#define GCK_CITUS_OWN_CATALOG 0x02 /* this node's copy of the catalog, which is for reading */
extern const char *gck_citus_translate(const char *sql, int flags);

/* statement.c */
typedef struct GckSharded GckSharded;
extern GckSharded *gck_citus_shard_statement(GckPlans *plans, List *rewritten, const char *source,
											 bool keyed);
extern GckStatement *gck_citus_open_statement(GckSharded *sharded, GckOpenPlans **open);
extern void gck_citus_check_plan(const List *tables);

/* check.c */
struct GckCompiler;
extern void gck_citus_check_step(const struct GckCompiler *compiler, List *rewritten);
extern Oid gck_citus_watched_table(Oid relid, bool writes);

/* move.c */
extern void gck_citus_check_publication(const Node *statement);

/* trigger.c */
extern void gck_citus_spread_trigger(Oid trigger);
extern void gck_citus_drop_trigger(Oid relid, const char *name);

#endif
