/*
 * shelf.h
 *		Keeping a batch's large proposals in a temporary file while they wait.
 */
#ifndef GCK_ADMIT_SHELF_H
#define GCK_ADMIT_SHELF_H

#include "admit/admit.h"

/* An admission whose documents are smaller than this always keeps them in memory. */
#define GCK_SHELF_MIN_SIZE 4096

extern GckShelf *gck_shelf_create(void);
extern void gck_shelf_close(GckShelf *shelf);
extern void gck_shelf_consider(GckShelf *shelf, GckAdmission *admission);
extern void gck_shelf_put(GckAdmission *admission);
extern void gck_shelf_take(GckAdmission *admission);

#endif
