/*
 * value.c
 *		Reading jsonb in place.
 */
#include "postgres.h"

#include "json/value.h"

/*
 * Finds a member.  Going to a key means adding up the lengths of as many as JB_OFFSET_STRIDE keys
 * before it, so the search halves the range only until it is that short, and then walks it.
 */
GckJson
gck_json_member(GckJson object, const char *name, uint32 len)
{
	uint32 count;
	uint32 first = 0;
	uint32 end;
	GckJsonCursor keys;

	if (unlikely(object.kind != GCK_JSON_OBJECT))
		return GCK_JSON_NONE;
	end = count = gck_json_count(object);
	while (unlikely(end - first > JB_OFFSET_STRIDE))
	{
		uint32 middle = first + (end - first) / 2;
		GckJson key = gck_json_child(object, middle);

		if (gck_json_compare_keys(key.data, key.len, name, len) <= 0)
			first = middle;
		else
			end = middle;
	}
	for (keys = gck_json_cursor(object, first); first < end; first++)
	{
		GckJson key = gck_json_next_key(&keys);

		if (key.len == len && memcmp(key.data, name, len) == 0)
			return gck_json_child(object, count + first);
	}
	return GCK_JSON_NONE;
}
