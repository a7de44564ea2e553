/*
 * convert.h
 *		From a value read in place to the server's own forms.
 */
#ifndef GCK_JSON_CONVERT_H
#define GCK_JSON_CONVERT_H

#include "json/value.h"

extern Jsonb *gck_json_to_jsonb(GckJson value);
extern char *gck_json_to_cstring(GckJson value);

#endif
