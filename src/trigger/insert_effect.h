/*
 * insert_effect.h
 *		A new row in the place of a contract's own INSERT into its table.
 */
#ifndef GCK_TRIGGER_INSERT_EFFECT_H
#define GCK_TRIGGER_INSERT_EFFECT_H

#include "trigger/attachment.h"

typedef struct GckInsertEffect GckInsertEffect;

/* The columns of the attached table that the contract's INSERT gives a value. */
extern Bitmapset *gck_insert_effect_columns(const GckContract *contract, Relation table);

/*
 * Valid until the current context is reset.  Raises if the contract inserts into the table in a
 * way that no one row can stand in for.
 */
extern const GckInsertEffect *gck_insert_effect_get(GckAttachment *attachment,
													const GckContract *contract);
extern bool gck_insert_effect_exists(const GckInsertEffect *insert_effect);

/*
 * Fills the row's NULLs with what the INSERT would write, and fails the effect gate if it holds
 * anything else.  It runs as the contract's owner, and may raise as a step does.
 */
extern void gck_insert_effect_fill(const GckInsertEffect *insert_effect, GckAdmission *admission,
								   ParamListInfo row);

/* Runs the other effects, as gck_row_apply() does, with the stored row as the INSERT's. */
extern void gck_insert_effect_apply(const GckInsertEffect *insert_effect, GckAdmission *admission,
									ParamListInfo row);

#endif
