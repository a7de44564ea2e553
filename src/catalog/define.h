/*
 * define.h
 *		Adding, dropping and switching versions of a contract.
 */
#ifndef GCK_CATALOG_DEFINE_H
#define GCK_CATALOG_DEFINE_H

#include "catalog/operation.h"

typedef struct GckDefinition
{
	const char *operation;
	const char *version;
	const char *schema;	 /* JSON text */
	const char *context; /* JSON text; NULL for the default */
	Datum steps;		 /* a gate_step[] */
	Oid steps_type;
	const char *version_field;
	bool require_key;
	int max_attempts;
	GckKeep keep;
	Interval *hold_for;
	const char *description;
	bool repeatable;
	bool replace; /* a version of that name with other content gives way */
} GckDefinition;

/* The schema of the context, where a definition gives none. */
extern const char gck_default_context[];

extern bool gck_define(const GckDefinition *definition, GckDigest *hash);

extern void gck_define_take_turn(const char *operation);
extern const GckOperation *gck_define_lock(const char *operation, bool may_be_empty);

extern void gck_define_set_state(const char *operation, const char *version, GckState state,
								 bool alongside);
extern void gck_define_set_owner(const char *operation, Oid owner);
extern void gck_define_drop(const GckOperation *operation, const char *version);

#endif
