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

/*
 * Checks and stores a version, in the state "retired", and gives its hash.  Returns false if it
 * was there already with the same content.
 */
extern bool gck_define(const GckDefinition *definition, GckDigest *hash);

/* Holds off other changes to the operation until the transaction ends. */
extern void gck_define_take_turn(const char *operation);

/* The same, for the operation's owner only. */
extern const GckOperation *gck_define_lock(const char *operation);

/* These need gck_define() or gck_define_lock() first.  Dropping a NULL version drops all. */
extern void gck_define_set_state(const char *operation, const char *version, GckState state,
								 bool alongside);
extern void gck_define_drop(const GckOperation *operation, const char *version);

#endif
