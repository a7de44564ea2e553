/*
 * name_match.h
 *		Matching a name against others without regard to letter case, as SQL's users expect.
 */
#ifndef GCK_NAME_MATCH_H
#define GCK_NAME_MATCH_H

#include "nodes/pg_list.h"

typedef struct GckNameMatch
{
	int position; /* of that very name, or else of the only one like it; otherwise -1 */
	int alike;	  /* how many differ from it at most in letter case */
} GckNameMatch;

/* Looks for a name in a list of C strings, which may hold NULLs. */
static inline GckNameMatch
gck_name_match(const List *names, const char *name)
{
	int alike = 0;
	int last = -1;
	int exact = -1;
	ListCell *cell;

	foreach(cell, names)
	{
		if (lfirst(cell) == NULL || pg_strcasecmp(lfirst(cell), name) != 0)
			continue;
		alike++;
		last = foreach_current_index(cell);
		if (strcmp(lfirst(cell), name) == 0)
			exact = exact == -1 ? last : -2;
	}
	return (GckNameMatch){alike == 1 ? last : Max(exact, -1), alike};
}

#endif
