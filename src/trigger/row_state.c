/*
 * row_state.c
 *		What one trigger leaves for a later one that fires for the same row.
 */
#include "postgres.h"

#include "lib/ilist.h"

#include "trigger/row_state.h"

typedef struct State
{
	dlist_node link;
	MemoryContextCallback on_reset;
	MemoryContext memory; /* NULL once removed */
	GckRowStateKind kind;
	void *content;
} State;

static dlist_head states = DLIST_STATIC_INIT(states);

/* Makes a state impossible to find.  It is also called when the state's context is reset. */
static void
unlist(void *arg)
{
	State *state = arg;

	if (state != NULL && state->memory != NULL)
	{
		dlist_delete(&state->link);
		state->memory = NULL;
	}
}

/* The state of this kind that belongs to the current memory context; NULL if there is none. */
static State *
find(GckRowStateKind kind)
{
	dlist_iter iter;

	dlist_foreach(iter, &states)
	{
		State *state = dlist_container(State, link, iter.cur);

		if (state->memory == CurrentMemoryContext && state->kind == kind)
			return state;
	}
	return NULL;
}

/* Starts a zeroed state for the current row, in place of any earlier one of that kind. */
void *
gck_row_state_add(GckRowStateKind kind, size_t size)
{
	State *state = palloc(sizeof(State));

	*state = (State){.on_reset = {unlist, state},
					 .memory = CurrentMemoryContext,
					 .kind = kind,
					 .content = palloc0(size)};
	gck_row_state_remove(kind);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &state->on_reset);
	dlist_push_head(&states, &state->link);
	return state->content;
}

/* The current row's state of this kind; NULL if there is none. */
void *
gck_row_state_find(GckRowStateKind kind)
{
	State *state = find(kind);

	return state ? state->content : NULL;
}

/* Ends the current row's state of this kind.  It can no longer be found, but stays in memory. */
void
gck_row_state_remove(GckRowStateKind kind)
{
	unlist(find(kind));
}
