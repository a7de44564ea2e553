/*
 * row_state.h
 *		What one trigger leaves for a later one that fires for the same row.
 *
 * The executor calls a row's BEFORE triggers, and the WHEN conditions of its AFTER triggers, in one
 * memory context, which it resets before the next row.  A state lives in that context and is found
 * only from it, so no other statement can see it, and no error or dropped row can leave it behind.
 */
#ifndef GCK_TRIGGER_ROW_STATE_H
#define GCK_TRIGGER_ROW_STATE_H

typedef enum GckRowStateKind
{
	GCK_ROW_STATE_NEW_ROW,
	GCK_ROW_STATE_MOVE
} GckRowStateKind;

extern void *gck_row_state_add(GckRowStateKind kind, size_t size);
extern void *gck_row_state_find(GckRowStateKind kind);
extern void gck_row_state_remove(GckRowStateKind kind);

#endif
