/*
 * format.h
 *		JSON Schema's string formats, and the SQL values of some of them.
 *
 * Texts are in the server's encoding, and need no terminator.  Nothing here raises for a text, or
 * depends on a setting of the session.
 */
#ifndef GCK_SCHEMA_FORMAT_H
#define GCK_SCHEMA_FORMAT_H

typedef bool (*GckFormatCheck)(const char *text, int len);

/* NULL if the format is unknown. */
extern GckFormatCheck gck_format_lookup(const char *name, int len);

/* False if the text is not in the format, or the SQL type cannot hold it. */
extern bool gck_format_to_uuid(const char *text, int len, Datum *result);
extern bool gck_format_to_time(const char *text, int len, Oid type, Datum *result);

#endif
