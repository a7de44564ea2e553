/*
 * refusal_log.h
 *		What the log says of a refusal whose receipt was rolled back.
 */
#ifndef GCK_STATS_REFUSAL_LOG_H
#define GCK_STATS_REFUSAL_LOG_H

#include "ledger/record.h"

typedef struct GckRefusal GckRefusal;

extern GckRefusal *gck_refusal_note(const GckRecord *record);

extern char *gck_refusal_line(const GckRefusal *refusal);

#endif
