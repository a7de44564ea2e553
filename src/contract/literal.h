/*
 * literal.h
 *		Giving a document's field the SQL type that its place in a statement calls for.
 */
#ifndef GCK_CONTRACT_LITERAL_H
#define GCK_CONTRACT_LITERAL_H

#include "contract/compiler.h"

/* literal.c */
extern Param *gck_literal_param(GckCompiler *compiler, GckVariable *variable, int location);
extern List *gck_literal_alternatives(Node *node);

/* names.c */
extern bool gck_names_is_field(const GckCompiler *compiler, const Node *raw);
extern GckVariable *gck_names_field(GckCompiler *compiler, const GckVariable *object,
									const char *name);

/* casts.c */
extern GckVariable *gck_casts_retype_time(GckCompiler *compiler, GckVariable *variable, Oid type);
extern void gck_casts_demand_columns(GckCompiler *compiler, const Node *json, TupleDesc columns);
extern void gck_casts_guard(GckCompiler *compiler, Node *analyzed);

#endif
