/*
 * insert_effect.h
 *		A new row in the place of a contract's own INSERT into its table.
 */
#ifndef GCK_TRIGGER_INSERT_EFFECT_H
#define GCK_TRIGGER_INSERT_EFFECT_H

#include "trigger/attachment.h"

typedef struct GckInsertEffect GckInsertEffect;

extern Bitmapset *gck_insert_effect_columns(const GckContract *contract, Relation table);
extern const GckInsertEffect *gck_insert_effect_get(GckAttachment *attachment,
													const GckContract *contract);
extern bool gck_insert_effect_exists(const GckInsertEffect *insert_effect);
extern void gck_insert_effect_fill(const GckInsertEffect *insert_effect, GckAdmission *admission,
								   ParamListInfo row);

/* Runs the other effects, as gck_row_apply() does, with the stored row as the INSERT's. */
extern void gck_insert_effect_apply(const GckInsertEffect *insert_effect, GckAdmission *admission,
									ParamListInfo row);

#endif
