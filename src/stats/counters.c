/*
 * counters.c
 *		Counting verdicts in shared memory, where a rollback does not reach.
 *
 * A series counts the verdicts that have the same labels.  The series of one subject share its
 * histograms, and its spinlock.  Callers choose the model and the tenant, so each may take only so
 * much room; past that, verdicts are still counted, in a series that does not tell them apart.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "base/subtransaction.h"
#include "stats/memory.h"
#include "stats/pending.h"

#define MAX_MODELS 64 /* of one operation */
#define OTHER_MODELS "(other)"

/* How full the table may be when it takes a new one, in percent. */
#define ROOM_FOR_TENANTS 50
#define ROOM_FOR_MODELS 75

#define RETRY_AFTER_MS 60000

/* A key's first byte says what its value is. */
#define KEY_SUBJECT 'S'	  /* Subject */
#define KEY_SERIES 'C'	  /* Series */
#define KEY_MODEL 'M'	  /* nothing: the model has its own label */
#define KEY_OPERATION 'O' /* how many of its models do */

/* A few bytes, and up to six strings, each with its zero byte. */
typedef struct Key
{
	int length;
	char bytes[8 + 6 * (GCK_MAX_KEY + 1)];
} Key;

typedef struct Subject
{
	slock_t lock;
	GckHistogram stages[GCK_STAGE_COUNT];
} Subject;

typedef struct Series
{
	dsa_pointer subject;
	GckTally fates[GCK_FATE_COUNT]; /* only the first is allocated, unless it counts commits */
} Series;

/* A verdict that is yet to be counted. */
typedef struct Postponed
{
	Key key;
	GckTally tally;
} Postponed;

static List *postponed = NIL;
bool gck_stats_awaiting_abort = false;

const char *const gck_kind_names[] = {
	[GCK_KIND_FIRST] = "first",	  [GCK_KIND_REPAIR] = "repair", [GCK_KIND_APPROVAL] = "approval",
	[GCK_KIND_DENIAL] = "denial", [GCK_KIND_EXPIRY] = "expiry", [GCK_KIND_OBSERVED] = "observed",
};

const char *const gck_stage_names[] = {"validation", "lock_wait", "effect"};

const int gck_latency_bounds[] = {10,	25,	  50,	 100,	250,	500,	 1000,
								  2500, 5000, 10000, 50000, 250000, 1000000, 10000000};

static const char *const fate_names[] = {"commit", "rolled_back", "prepared"};

/* Appends a byte to a key. */
static void
put_byte(Key *key, int byte)
{
	Assert(key->length < (int) sizeof(key->bytes));
	key->bytes[key->length++] = (char) byte;
}

/* Appends a string to a key.  Null and empty are one label, as they are to Prometheus. */
static void
put_string(Key *key, const char *string)
{
	if (string)
	{
		int length = (int) strlen(string);

		if (unlikely(length > GCK_MAX_KEY))
			length = pg_mbcliplen(string, length, GCK_MAX_KEY);
		memcpy(key->bytes + key->length, string, length);
		key->length += length;
	}
	put_byte(key, '\0');
}

/* Returns a copy of a key's next string, or NULL if it is empty, and moves past it. */
static const char *
take_string(const char **at)
{
	const char *string = *at;

	*at += strlen(string) + 1;
	return *string ? pstrdup(string) : NULL;
}

/* Begins a key of this type. */
static void
start_key(Key *key, char type, const char *operation)
{
	key->length = 0;
	put_byte(key, type);
	put_string(key, operation);
}

/* Begins a key with an operation, a version and a tenant. */
static void
make_subject_key(Key *key, char type, const GckSubject *subject)
{
	start_key(key, type, subject->operation);
	put_string(key, subject->version);
	put_string(key, subject->tenant);
	put_byte(key, subject->tenant != NULL);
}

/* Undoes make_subject_key(), and returns the rest of the key. */
static const char *
read_subject_key(const char *key, GckSubject *subject)
{
	key++;
	subject->operation = take_string(&key);
	subject->version = take_string(&key);
	subject->tenant = take_string(&key);
	if (*key++ && subject->tenant == NULL)
		subject->tenant = "";
	return key;
}

/* Spells a series' labels as a key. */
static void
make_series_key(Key *key, const GckLabels *labels)
{
	make_subject_key(key, KEY_SERIES, &labels->subject);
	put_byte(key, labels->kind);
	put_byte(key, labels->action);
	put_byte(key, labels->gate);
	put_string(key, labels->model);
	put_string(key, labels->rule);
	put_string(key, labels->code);
}

/* Undoes make_series_key(). */
static void
read_series_key(const char *key, GckLabels *labels)
{
	key = read_subject_key(key, &labels->subject);
	labels->kind = (uint8) *key++;
	labels->action = (uint8) *key++;
	labels->gate = (uint8) *key++;
	labels->model = take_string(&key);
	labels->rule = take_string(&key);
	labels->code = take_string(&key);
}

/* Can the end of the transaction still undo what such a verdict stands for? */
static bool
has_fate(const GckLabels *labels)
{
	return labels->action == GCK_ACTION_COMMIT && labels->kind != GCK_KIND_OBSERVED;
}

/* Returns how many of the timed stages such a verdict has run. */
static int
stages_run(const GckLabels *labels)
{
	if (labels->kind == GCK_KIND_DENIAL || labels->kind == GCK_KIND_EXPIRY ||
		labels->gate < GCK_GATE_PARSER)
		return 0;
	if (labels->kind == GCK_KIND_OBSERVED || labels->gate < GCK_GATE_REFERENCE)
		return GCK_STAGE_LOCK_WAIT;
	return labels->gate < GCK_GATE_EFFECT ? GCK_STAGE_EFFECT : GCK_STAGE_COUNT;
}

/* Gives a model a label of its own, if there is room.  Returns whether it has one. */
static bool
model_has_label(const char *operation, const char *model)
{
	pg_atomic_uint32 none;
	pg_atomic_uint32 *labelled;
	Key key;
	int prefix;

	start_key(&key, KEY_MODEL, operation);
	prefix = key.length;
	put_string(&key, model);
	if (gck_stats_memory_find(key.bytes, key.length))
		return true;
	if (gck_stats_memory_percent_used() >= ROOM_FOR_MODELS)
		return false;

	pg_atomic_init_u32(&none, 0);
	key.bytes[0] = KEY_OPERATION;
	labelled = gck_stats_memory_add(key.bytes, prefix, &none, sizeof(none));
	if (labelled == NULL || pg_atomic_read_u32(labelled) >= MAX_MODELS ||
		pg_atomic_fetch_add_u32(labelled, 1) >= MAX_MODELS)
		return false;
	key.bytes[0] = KEY_MODEL;
	return gck_stats_memory_add(key.bytes, key.length, "", 0) != NULL;
}

/* Returns the series with these labels, or NULL. */
static Series *
find_series(const GckLabels *labels)
{
	Key key;

	make_series_key(&key, labels);
	return gck_stats_memory_find(key.bytes, key.length);
}

/* Adds a series, and its subject if that is new.  Returns NULL if there is no room. */
static Series *
add_series(const GckLabels *labels)
{
	Subject empty = {0};
	Series series = {0};
	Subject *subject;
	Key key;

	SpinLockInit(&empty.lock);
	make_subject_key(&key, KEY_SUBJECT, &labels->subject);
	subject = gck_stats_memory_add(key.bytes, key.length, &empty, sizeof(empty));
	if (subject == NULL)
		return NULL;
	series.subject = gck_stats_memory_link(subject);
	make_series_key(&key, labels);
	return gck_stats_memory_add(key.bytes, key.length, &series,
								has_fate(labels) ? sizeof(Series) : offsetof(Series, fates[1]));
}

/*
 * Finds or adds a series, giving up the labels that there is no room for.  NULL if even that fails.
 */
static Series *
series_for(GckLabels *labels)
{
	Series *series;

	if (unlikely(strlen(labels->subject.tenant) > GCK_MAX_KEY))
		labels->subject.tenant = NULL;
	series = find_series(labels);
	if (series == NULL && labels->model && *labels->model &&
		!model_has_label(labels->subject.operation, labels->model))
	{
		labels->model = OTHER_MODELS;
		series = find_series(labels);
	}
	if (series == NULL && gck_stats_memory_percent_used() >= ROOM_FOR_TENANTS)
	{
		labels->subject.tenant = NULL;
		series = find_series(labels);
	}
	return series ? series : add_series(labels);
}

/* Makes sure that this backend uses the current table.  Returns whether there is one. */
static bool
attach(bool create)
{
	if (gck_stats_memory_is_current())
		return true;
	gck_pending_forget_commits();
	return gck_stats_memory_attach(create);
}

/* attach(), as a GckWork. */
static bool
attach_or_create(void *unused)
{
	return attach(true);
}

/* When this backend last said that it cannot count.  It says so at most once a minute. */
static TimestampTz complained_at = 0;

/* Has this backend complained within the last minute? */
static bool
complained_lately(void)
{
	return complained_at != 0 &&
		   !TimestampDifferenceExceeds(complained_at, GetCurrentTimestamp(), RETRY_AFTER_MS);
}

/* Logs why a verdict was not counted. */
static void
complain(const char *reason)
{
	complained_at = GetCurrentTimestamp();
	ereport(LOG_SERVER_ONLY, errmsg("gatecheck could not count a verdict: %s", reason),
			errhint("Check gatecheck.stats_size, then call gatecheck.reset_stats()."),
			errhidestmt(true), errhidecontext(true));
}

/* Attaches to the counters if need be.  After a failure, does not try again for a minute. */
static bool
can_count(void)
{
	static bool failed = false;
	ErrorData *error;

	if (likely(gck_stats_memory_is_current()))
		return true;
	if (failed && complained_lately())
		return false;
	error = gck_subtransaction_try(attach_or_create, NULL);
	if (error)
		complain(error->message);
	failed = error != NULL;
	return !failed && gck_stats_memory_is_current();
}

/* Returns the histogram bucket for a duration. */
static int
bucket_of(int64 microseconds)
{
	int bucket = 0;

	for (int i = 0; i < GCK_BOUND_COUNT; i++)
		bucket += microseconds > gck_latency_bounds[i];
	return bucket;
}

/* Adds a verdict's times to its subject, and counts it now or when its transaction ends. */
static void
add_verdict(Series *series, const GckLabels *labels, const GckTally *tally)
{
	Subject *subject = gck_stats_memory_at(series->subject);
	int stages = stages_run(labels);

	SpinLockAcquire(&subject->lock);
	for (int stage = 0; stage < stages; stage++)
	{
		subject->stages[stage].microseconds += tally->microseconds[stage];
		subject->stages[stage].buckets[bucket_of(tally->microseconds[stage])]++;
	}
	if (!has_fate(labels))
		gck_tally_add(&series->fates[GCK_FATE_KEPT], tally);
	SpinLockRelease(&subject->lock);
	if (has_fate(labels))
		gck_pending_add_commit(series->fates, &subject->lock, tally);
}

/* Adds one verdict to its series. */
static void
count(GckLabels *labels, const GckTally *tally)
{
	Series *series;

	if (!likely(gck_track_stats) || !can_count())
		return;
	series = series_for(labels);
	if (series)
		add_verdict(series, labels, tally);
	else if (!complained_lately())
		complain("the counters' memory is full");
}

/* Counts the verdicts that were postponed.  The abort that they waited for is over. */
static void
count_postponed(void)
{
	while (postponed != NIL)
	{
		Postponed verdict = *(Postponed *) linitial(postponed);
		GckLabels labels;

		pfree(linitial(postponed));
		postponed = list_delete_first(postponed);
		read_series_key(verdict.key.bytes, &labels);
		count(&labels, &verdict.tally);
	}
}

/* Counts them when the next transaction commits. */
static void
count_before_commit(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT)
		count_postponed();
}

/* Or, if there is none, when the connection ends. */
static void
count_before_exit(int code, Datum arg)
{
	if (postponed == NIL)
		return;
	AbortOutOfAnyTransaction();
	StartTransactionCommand();
	CommitTransactionCommand();
}

/* Keeps a verdict for count_postponed(). */
static void
postpone(const GckLabels *labels, const GckTally *tally)
{
	static bool registered = false;
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Postponed *verdict = palloc(sizeof(Postponed));

	if (!registered)
	{
		RegisterXactCallback(count_before_commit, NULL);
		before_shmem_exit(count_before_exit, 0);
		registered = true;
	}
	make_series_key(&verdict->key, labels);
	verdict->tally = *tally;
	postponed = lappend(postponed, verdict);
	MemoryContextSwitchTo(caller);
}

/*
 * Counts a finished verdict: call it once, when it is final, and not for a replay or a dry run.
 * A commit is counted when its transaction ends.  A refusal is counted at once, and logged if the
 * current subtransaction is rolled back, so call this before raising one.  A lack of shared memory
 * raises no error.
 */
void
gck_stats_count(const GckRecord *record, GckKind kind)
{
	const GckReceipt *receipt = &record->receipt;
	const GckTally tally = {1, {record->validate_us, record->lock_wait_us, record->effect_us}};
	GckLabels labels = {
		.subject = {receipt->operation, receipt->version, record->key.tenant},
		.kind = kind,
		.action = receipt->action,
		.gate = receipt->gate,
		.model = record->model,
		.rule = receipt->rule,
		.code = receipt->code,
	};

	if (unlikely(receipt->action != GCK_ACTION_COMMIT) && kind != GCK_KIND_OBSERVED)
		gck_pending_add_refusal(record);
	if (unlikely(gck_stats_awaiting_abort))
		postpone(&labels, &tally);
	else
		count(&labels, &tally);
}

/* Appends a GckCount for each fate of a series that has occurred. */
static List *
append_counts(List *counts, const Series *series)
{
	Subject *subject = gck_stats_memory_at(series->subject);
	GckLabels labels;

	read_series_key(gck_stats_memory_key(series), &labels);
	for (GckFate fate = 0; fate < (has_fate(&labels) ? GCK_FATE_COUNT : 1); fate++)
	{
		GckCount *count = palloc(sizeof(GckCount));

		count->labels = labels;
		count->action = has_fate(&labels) ? fate_names[fate] : gck_action_names[labels.action];
		count->stages = stages_run(&labels);
		SpinLockAcquire(&subject->lock);
		count->tally = series->fates[fate];
		SpinLockRelease(&subject->lock);
		if (fate == GCK_FATE_KEPT)
			gck_pending_sum_commits(series->fates, &count->tally);
		if (count->tally.count > 0)
			counts = lappend(counts, count);
	}
	return counts;
}

/* Returns copies of all counts, as a list of GckCount.  This transaction sees its own commits. */
List *
gck_stats_counts(void)
{
	List *counts = NIL;
	ListCell *cell;

	count_postponed();
	foreach(cell, attach(false) ? gck_stats_memory_values(KEY_SERIES) : NIL)
	{
		CHECK_FOR_INTERRUPTS();
		counts = append_counts(counts, lfirst(cell));
	}
	return counts;
}

/* Returns copies of all histograms, as a list of GckLatencies. */
List *
gck_stats_latencies(void)
{
	List *all = attach(false) ? gck_stats_memory_values(KEY_SUBJECT) : NIL;
	ListCell *cell;

	foreach(cell, all)
	{
		Subject *subject = lfirst(cell);
		GckLatencies *copy = palloc(sizeof(GckLatencies));

		CHECK_FOR_INTERRUPTS();
		read_subject_key(gck_stats_memory_key(subject), &copy->subject);
		SpinLockAcquire(&subject->lock);
		memcpy(copy->stages, subject->stages, sizeof(copy->stages));
		SpinLockRelease(&subject->lock);
		lfirst(cell) = copy;
	}
	return all;
}
