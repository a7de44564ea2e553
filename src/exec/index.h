/*
 * index.h
 *		Beginning and ending a scan of an open index, which keeps its lock.
 */
#ifndef GCK_EXEC_INDEX_H
#define GCK_EXEC_INDEX_H

#include "access/genam.h"
#include "access/relscan.h"

/* The keys are copied, but not the values that they point to. */
static inline IndexScanDesc
gck_index_begin(Relation table, Relation index, Snapshot snapshot, ScanKey keys, int key_count)
{
#if PG_VERSION_NUM >= 180000
	IndexScanDesc scan = index_beginscan(table, index, snapshot, NULL, key_count, 0);
#else
	IndexScanDesc scan = index_beginscan(table, index, snapshot, key_count, 0);
#endif

	index_rescan(scan, keys, key_count, NULL, 0);
	return scan;
}

/* Closes the index too. */
static inline void
gck_index_end(IndexScanDesc scan)
{
	Relation index = scan->indexRelation;

	index_endscan(scan);
	index_close(index, NoLock);
}

#endif
