/*
 * gate.h
 *		The gates, in the order in which they run.
 */
#ifndef GCK_GATE_H
#define GCK_GATE_H

typedef enum GckGate
{
	GCK_GATE_IDEMPOTENCY,
	GCK_GATE_RESPONSE,
	GCK_GATE_PARSER,
	GCK_GATE_SCHEMA,
	GCK_GATE_REFERENCE,
	GCK_GATE_AUTHORIZATION,
	GCK_GATE_SEMANTIC,
	GCK_GATE_EVIDENCE,
	GCK_GATE_BUSINESS,
	GCK_GATE_POLICY,
	GCK_GATE_STATE,
	GCK_GATE_EFFECT,
	GCK_GATE_NONE /* every gate passed; also the number of gates */
} GckGate;

#define GCK_FIRST_RULE_GATE GCK_GATE_AUTHORIZATION
#define GCK_LAST_RULE_GATE GCK_GATE_STATE

/* The code of the idempotency gate for a call whose target has a commit or a waiting hold. */
#define GCK_ALREADY_DONE "already_done"

/* The code of a gate_lock_all or an effect that meets more rows than it may. */
#define GCK_TOO_MANY_ROWS "too_many_rows"

/* The codes of the response gate. */
#define GCK_REFUSED "refused"
#define GCK_FILTERED "filtered"
#define GCK_TRUNCATED "truncated"
#define GCK_INCOMPLETE "incomplete"
#define GCK_PROVIDER_ERROR "provider_error"
#define GCK_NOT_A_PROPOSAL "not_a_proposal"
#define GCK_UNKNOWN_OPERATION "unknown_operation"
#define GCK_SEVERAL_CHOICES "several_choices"
#define GCK_DUPLICATE_CALL "duplicate_call"
#define GCK_ROLLED_BACK "rolled_back"

/* NULL for GCK_GATE_NONE. */
extern const char *const gck_gate_names[];

#endif
