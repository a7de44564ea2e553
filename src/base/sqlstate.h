/*
 * sqlstate.h
 *		The SQLSTATEs that are gatecheck's own.
 */
#ifndef GCK_SQLSTATE_H
#define GCK_SQLSTATE_H

/* How a trigger refuses a write. */
#define ERRCODE_GATE_REJECT MAKE_SQLSTATE('Q', 'G', '0', '0', '1')
#define ERRCODE_GATE_HOLD MAKE_SQLSTATE('Q', 'G', '0', '0', '2')
#define ERRCODE_GATE_RELOAD MAKE_SQLSTATE('Q', 'G', '0', '0', '3')
#define ERRCODE_GATE_UNGATED_WRITE MAKE_SQLSTATE('Q', 'G', '0', '0', '4')

/* Raised by a step that would round a number. */
#define ERRCODE_GATE_WOULD_ROUND MAKE_SQLSTATE('2', '2', 'Q', 'G', '1')

/* Ends a step that has already added its violation, and is always caught. */
#define ERRCODE_GATE_STEP_FAILED MAKE_SQLSTATE('2', '2', 'Q', 'G', '2')

/* Raised by a step that would guess at a date, or take NaN.  Its message is fit for the model. */
#define ERRCODE_GATE_MISSPELLED MAKE_SQLSTATE('2', '2', 'Q', 'G', '8')

#endif
