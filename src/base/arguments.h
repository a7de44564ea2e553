/*
 * arguments.h
 *		Unpacking the arguments of SQL entry points, none of which can be STRICT.
 */
#ifndef GCK_ARGUMENTS_H
#define GCK_ARGUMENTS_H

#include "fmgr.h"
#include "utils/jsonb.h"

extern Datum gck_required_argument(FunctionCallInfo fcinfo, int number);
extern char *gck_required_text(FunctionCallInfo fcinfo, int number);
extern char *gck_optional_text(FunctionCallInfo fcinfo, int number);
extern Jsonb *gck_optional_jsonb(FunctionCallInfo fcinfo, int number);
extern int gck_choose(const char *what, const char *word, const char *const *choices, int count);
extern void gck_check_name(const char *what, const char *name, int max);
extern void gck_check_object(const char *what, const Jsonb *document);

#endif
