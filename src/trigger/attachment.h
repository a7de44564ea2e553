/*
 * attachment.h
 *		An attachment: its stored source, and its compiled form for one table and one inserter.
 *
 * A row is passed around as parameters, numbered as the columns of the table that was attached,
 * whichever of its partitions or children the row is in.
 */
#ifndef GCK_TRIGGER_ATTACHMENT_H
#define GCK_TRIGGER_ATTACHMENT_H

#include "access/attmap.h"

#include "admit/row.h"
#include "trigger/row_expr.h"

/* The second argument of an observing attachment's triggers. */
#define GCK_OBSERVE_ARGUMENT "observe"

typedef struct GckAttachmentSource
{
	Oid relid;
	const char *operation;
	const char *proposal; /* NULL for the columns that the schema names */
	const char *context;
	bool observe;
	Jsonb *settings;
	Jsonb *renamed; /* from a column's former name to its present one */
} GckAttachmentSource;

typedef struct GckAttachment
{
	GckRefcount ref;
	GckAttachmentSource source;
	const GckOperation *operation;
	TupleDesc columns; /* of the table that was attached */
	AttrMap *map;	   /* where those are in the table that is written */
	bool is_partition; /* the table that was attached is one */
	bool needs_grant;  /* the inserter has a grant, which binds it, or had one */
	bool is_unnoted;   /* the inserter joined a pinned group after its grant was made */
	bool settles;	   /* the trigger that acts on the verdict is enabled */

	GckEnvironment *environment; /* the inserter's */
	GckPlans *plans;
	GckRowExpr *proposal;
	GckRowExpr *context;
	List *contracts;	  /* of the versions that may judge */
	List *field_sets;	  /* without a proposal expression, one for each version that may judge */
	List *insert_effects; /* one for each version that has judged */

	Bitmapset *checked;	  /* the columns that a verdict rests on */
	Bitmapset *read;	  /* those that the contract reads of the rows that are stored */
	Bitmapset *defaulted; /* those that locks and reads name, but that nothing gives a value */
	List *over_whole_row; /* the expressions that may use any other */
} GckAttachment;

/* source.c */
extern void gck_attachment_insert(const GckAttachmentSource *source);
extern void gck_attachment_delete(Oid relid);
extern void gck_attachment_rename(Oid relid, const char *former, const char *present);
extern void gck_attachment_forget(const List *dropped);
extern GckAttachmentSource *gck_attachment_read(Oid relid);

/* attachment.c */
extern GckAttachment *gck_attachment_get(Relation table);
extern void gck_attachment_check(Relation table);
extern ParamListInfo gck_attachment_row(const GckAttachment *attachment, HeapTuple tuple,
										TupleDesc columns, const AttrMap *map);
extern const char *gck_attachment_changed(const GckAttachment *attachment, const Bitmapset *also,
										  ParamListInfo before, ParamListInfo after);

/* read_columns.c */
extern Bitmapset *gck_attachment_read_columns(const GckContract *contract, Relation table,
											  bool named_only);

/* proposal.c */
extern void gck_proposal_compile(GckAttachment *attachment, Relation table, const List *versions);
extern void gck_proposal_check_fields(const GckAttachment *attachment);
extern bool gck_proposal_differs(const GckAttachment *attachment, ParamListInfo before,
								 ParamListInfo after);
extern void gck_proposal_make(const GckAttachment *attachment, ParamListInfo row,
							  GckRequest *request);

#endif
