/*
 * arguments.h
 *		Unpacking the arguments of SQL entry points, none of which can be STRICT.
 */
#ifndef GCK_ARGUMENTS_H
#define GCK_ARGUMENTS_H

#include "fmgr.h"
#include "utils/jsonb.h"

/* Raises if the argument is null. */
extern Datum gck_required_argument(FunctionCallInfo fcinfo, int number);
extern char *gck_required_text(FunctionCallInfo fcinfo, int number);

/* NULL if the argument is null. */
extern char *gck_optional_text(FunctionCallInfo fcinfo, int number);
extern Jsonb *gck_optional_jsonb(FunctionCallInfo fcinfo, int number);

/* The position of a word, in any letter case, among "choices"; raises if it is none of them. */
extern int gck_choose(const char *what, const char *word, const char *const *choices, int count);

/* Raises unless the name has from 1 to "max" bytes. */
extern void gck_check_name(const char *what, const char *name, int max);

/* Raises unless the document is a JSON object. */
extern void gck_check_object(const char *what, const Jsonb *document);

#endif
