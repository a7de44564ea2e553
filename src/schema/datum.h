/*
 * datum.h
 *		From a document's value to a value of an SQL type.
 */
#ifndef GCK_SCHEMA_DATUM_H
#define GCK_SCHEMA_DATUM_H

#include "json/value.h"

/* Is it date, time or timestamp, with or without a time zone? */
extern bool gck_datum_is_time(Oid type);

/* Is it a uuid, an integer or an enum, which a string may spell? */
extern bool gck_datum_is_identifier(Oid type);

/*
 * Converts a value that is not null, whatever the session's settings.  The type is one of the
 * above, a shape's, or an array of those.  The result may point into the document.  Returns false,
 * and never raises, if the value does not fit.
 */
extern bool gck_datum_from_json(GckJson value, Oid type, Datum *result);

/* What a value must be to fit the type, in words for the model. */
extern const char *gck_datum_expected(Oid type);

#endif
