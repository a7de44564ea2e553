/*
 * route.h
 *		Finding the partitions that a statement's values lead to.  Private to this folder.
 */
#ifndef GCK_EXEC_ROUTE_H
#define GCK_EXEC_ROUTE_H

#include "exec/plan_set.h"

/* A statement that names more partitioned tables than this is not routed. */
#define GCK_MAX_ROUTED 4

/* One partition for each of a statement's partitioned tables, and then zeros. */
typedef struct GckRoute
{
	Oid partitions[GCK_MAX_ROUTED];
} GckRoute;

typedef struct GckRouter GckRouter;

extern GckRouter *gck_router_create(GckPlans *plans, const Query *rewritten);
extern bool gck_router_find(GckRouter *router, ParamListInfo params, GckRoute *route);
extern Query *gck_router_query(const GckRouter *router, const GckRoute *route, GckPlans *plans);

#endif
