/*
 * compat.h
 *		The newest server's API, on older ones.
 */
#ifndef GCK_COMPAT_H
#define GCK_COMPAT_H

/* 16 moved the varlena macros out of postgres.h. */
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* 16 moved the privileges that a plan needs out of its range table. */
#if PG_VERSION_NUM < 160000
#define ExecCheckPermissions(rtable, permissions, raise) ExecCheckRTPerms(rtable, raise)
#define RTEPermissionInfo RangeTblEntry
#define rteperminfos rtable
#endif

#if PG_VERSION_NUM < 160000
#define gck_plan_permissions(plan) ((plan)->rtable)
#else
#define gck_plan_permissions(plan) ((plan)->permInfos)
#endif

/* 17 merged backend ids into process numbers, and gave LockHeldByMe() "orstronger". */
#if PG_VERSION_NUM < 170000
#define procNumber backendId
#define gck_local_transaction() (MyProc->lxid)
#define gck_lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#else
#define gck_local_transaction() (MyProc->vxid.lxid)
#define gck_lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#endif

/* 16 has one function for the owners of all kinds of object; we ask only about relations. */
#if PG_VERSION_NUM < 160000
#define object_ownercheck(class, relid, role) pg_class_ownercheck(relid, role)
#endif

/* 16 added "missing_ok". */
#if PG_VERSION_NUM < 160000
#include "access/attmap.h"
#define build_attrmap_by_name(from, to, missing_ok) build_attrmap_by_name(from, to)
#endif

/* 16 tells being a member of a role from being able to become it. */
#if PG_VERSION_NUM < 160000
#define check_can_set_role check_is_member_of_role
#endif

/* 16 renamed "relfilenode". */
#if PG_VERSION_NUM < 160000
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#endif

/* 18 replaced pg_attribute_noreturn() with a specifier. */
#if PG_VERSION_NUM < 180000
#define pg_noreturn __attribute__((noreturn))
#endif

#endif
