/*
 * cluster.h
 *		What the files of this folder share.
 */
#ifndef GCK_CITUS_CLUSTER_H
#define GCK_CITUS_CLUSTER_H

#include "citus/citus.h"

typedef enum GckTableKind
{
	GCK_CITUS_LOCAL, /* Citus does not manage it; a shard is one of these */
	GCK_CITUS_REFERENCE,
	GCK_CITUS_COLOCATED, /* sharded as the ledger is */
	GCK_CITUS_OTHER
} GckTableKind;

/* cluster.c */
extern GckTableKind gck_citus_kind(Oid relid);
extern AttrNumber gck_citus_column(Oid relid);
extern Oid gck_citus_tenant_type(void);
extern const char *gck_citus_no_tenant(void);
extern int64 gck_citus_ledger_shard(GckValue tenant);
extern bool gck_citus_is_here(int64 shard);
extern void gck_citus_hold_shard(int64 shard);
extern void gck_citus_require_settled_copies(void);
extern Oid gck_citus_shard_relid(Oid relid, const char *tenant);

/* route.c */
extern const char *gck_citus_place_tenant(void);
extern int64 gck_citus_place_shard(void);

#endif
