/*
 * anchor.h
 *		Making the server aware of the roles that an operation depends on.
 */
#ifndef GCK_CATALOG_ANCHOR_H
#define GCK_CATALOG_ANCHOR_H

extern uint32 gck_anchor_hash(const char *operation);
extern Oid gck_anchor_owner(const char *operation, Oid recorded);
extern void gck_anchor_set_owner(const char *operation, Oid owner);

#endif
