/*
 * grant.h
 *		What a grant pins.
 */
#ifndef GCK_CATALOG_GRANT_H
#define GCK_CATALOG_GRANT_H

#include "catalog/operation.h"

extern bool gck_grant_pins(const GckOperation *operation, GckGrant *grant, Jsonb **pins);
extern void gck_grant_note_members(const char *operation, Oid member);

#endif
