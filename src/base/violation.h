/*
 * violation.h
 *		One finding against a proposal, from any gate.
 */
#ifndef GCK_VIOLATION_H
#define GCK_VIOLATION_H

/* The most violations on one receipt, and the most bytes in a path. */
#define GCK_MAX_VIOLATIONS 20
#define GCK_MAX_PATH 256

typedef struct GckViolation
{
	const char *rule;		 /* filled in by the pipeline for the parser and the schema */
	const char *code;		 /* the parser's code, the failing keyword or the rule's code */
	const char *path;		 /* JSON Pointer into the instance; "" is the whole of it */
	const char *schema_path; /* JSON Pointer to the failing keyword, or NULL */
	const char *detail;		 /* what was expected, or NULL */
	const char *cause;		 /* for auditors only, or NULL */
	bool disclose;			 /* the model may read the detail, at whichever gate */
} GckViolation;

/* The strings are not copied. */
static inline GckViolation *
gck_violation(const char *code, const char *path, const char *detail)
{
	GckViolation *violation = palloc0(sizeof(GckViolation));

	violation->code = code;
	violation->path = path;
	violation->detail = detail;
	return violation;
}

#endif
