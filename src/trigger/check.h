/*
 * check.h
 *		Finding out whether a stored contract or attachment still compiles.
 */
#ifndef GCK_TRIGGER_CHECK_H
#define GCK_TRIGGER_CHECK_H

extern ErrorData *gck_check_version(const char *operation, const char *version);
extern ErrorData *gck_check_attachment(Oid relid);

#endif
