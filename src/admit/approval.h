/*
 * approval.h
 *		What an approval covers.  Private to this folder.
 */
#ifndef GCK_ADMIT_APPROVAL_H
#define GCK_ADMIT_APPROVAL_H

#include "admit/admission.h"
#include "json/builder.h"

/*
 * A SELECT of row values that a statement reads for itself.  Its columns come first, and are named.
 */
typedef struct GckOwnRead
{
	Query *query;
	bool is_shown; /* otherwise it may give rows that are none of a reviewer's business */
} GckOwnRead;

/* approval.c */
extern const char *gck_approval_fold_name(const char *name);
extern void gck_approval_limit_scope(GckAdmission *admission);
extern void gck_approval_check_target(GckAdmission *admission);
extern void gck_approval_note_failure(GckAdmission *admission);
extern void gck_approval_decide(GckAdmission *admission);
extern bool gck_approval_was_overtaken(GckAdmission *admission);
extern bool gck_approval_ends_hold(const GckAdmission *admission);

/* preview.c */
extern bool gck_preview_is_needed(const GckContract *contract, const GckVariable *column);
extern List *gck_previews_of(const GckContract *contract, const GckStep *step, int position);

/* shown.c */
extern void gck_shown_add_selected(GckBuilder *builder, const GckAdmission *admission,
								   const GckFragment *fragment);
extern Jsonb *gck_shown_row_values(GckAdmission *admission, const List *steps);
extern Jsonb *gck_shown_to_reviewers(GckAdmission *admission, const Jsonb *used);
extern void gck_approval_require_another(const char *reviewer, const char *proposer);

#endif
