/*
 * tenant.h
 *		How the ledger's tables store a tenant.
 *
 * Everywhere else a tenant is a string, which is empty when the context has none.  Only these
 * functions know the type of the column.
 */
#ifndef GCK_LEDGER_TENANT_H
#define GCK_LEDGER_TENANT_H

#include "access/skey.h"
#include "utils/fmgroids.h"

#include "catalog/private.h"
#include "citus/citus.h"

/* The value to store in a "tenant" column, or to compare one with. */
static inline GckValue
gck_tenant_value(const char *tenant)
{
	Assert(tenant != NULL);
	return gck_citus_is_active() ? gck_citus_tenant_value(tenant) : gck_text_value(tenant);
}

/* The tenant that a stored value stands for. */
static inline const char *
gck_tenant_name(GckValue stored)
{
	return stored.type == TEXTOID ? gck_value_text(stored) : gck_citus_tenant_name(stored);
}

/* Makes the scan key that finds a tenant in this column of an index. */
static inline void
gck_tenant_scan_key(ScanKey key, AttrNumber column, const char *tenant)
{
	if (gck_citus_is_active())
		gck_citus_tenant_scan_key(key, column, tenant);
	else
		ScanKeyInit(key, column, BTEqualStrategyNumber, F_TEXTEQ, gck_tenant_value(tenant).datum);
}

#endif
