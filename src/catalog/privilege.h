/*
 * privilege.h
 *		Who may do what with an operation.  The checks are of the current user.
 */
#ifndef GCK_CATALOG_PRIVILEGE_H
#define GCK_CATALOG_PRIVILEGE_H

#include "catalog/operation.h"

extern const char *gck_context_tenant(const Jsonb *context);

extern bool gck_privilege_owns(const GckOperation *operation);
extern bool gck_privilege_held(const GckOperation *operation, GckPrivilege privilege,
							   const char *tenant);
extern bool gck_privilege_held_for_all(const GckOperation *operation, GckPrivilege privilege);
extern List *gck_privilege_tenants(const GckOperation *operation, GckPrivilege privilege);

extern void gck_privilege_require_owner(const GckOperation *operation);
extern void gck_privilege_require(const GckOperation *operation, GckPrivilege privilege,
								  const char *tenant);
extern void gck_privilege_require_reviewer(const GckOperation *operation, const char *tenant,
										   const char *reviewer);
extern const char *gck_privilege_reviewer(const GckOperation *operation, const char *tenant);
extern Jsonb *gck_privilege_pin(const GckOperation *operation, GckPrivilege privilege,
								Jsonb *context);

#endif
