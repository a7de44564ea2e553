/*
 * row_state.c
 *		What one trigger leaves for a later one that fires for the same row.
 */
#include "postgres.h"

#include "lib/ilist.h"

#include "trigger/row_state.h"

typedef struct Note
{
	dlist_node link;
	MemoryContextCallback on_reset;
	MemoryContext memory; /* NULL once removed */
	GckRowStateKind kind;
	void *content;
} Note;

static dlist_head notes = DLIST_STATIC_INIT(notes);

static void
unlist(void *arg)
{
	Note *note = arg;

	if (note != NULL && note->memory != NULL)
	{
		dlist_delete(&note->link);
		note->memory = NULL;
	}
}

static Note *
find(GckRowStateKind kind)
{
	dlist_iter iter;

	dlist_foreach(iter, &notes)
	{
		Note *note = dlist_container(Note, link, iter.cur);

		if (note->memory == CurrentMemoryContext && note->kind == kind)
			return note;
	}
	return NULL;
}

void *
gck_row_state_add(GckRowStateKind kind, size_t size)
{
	Note *note = palloc(sizeof(Note));

	*note = (Note){.on_reset = {unlist, note},
				   .memory = CurrentMemoryContext,
				   .kind = kind,
				   .content = palloc0(size)};
	gck_row_state_remove(kind);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &note->on_reset);
	dlist_push_head(&notes, &note->link);
	return note->content;
}

void *
gck_row_state_find(GckRowStateKind kind)
{
	Note *note = find(kind);

	return note ? note->content : NULL;
}

void
gck_row_state_remove(GckRowStateKind kind)
{
	unlist(find(kind));
}
