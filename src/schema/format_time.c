/*
 * format_time.c
 *		Dates, times and durations, as RFC 3339 has them.
 *
 * The SQL values are computed here and not by the types' input functions, which raise errors and
 * take less: no year 0000, no offset past 15:59, and no fraction of a leap second.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "schema/format.h"
#include "schema/format_scan.h"

#define MINUTES_PER_DAY (HOURS_PER_DAY * MINS_PER_HOUR)

/* Moves past a letter, in either case. */
static bool
take_letter(GckScan *scan, char upper)
{
	return gck_scan_take(scan, upper) || gck_scan_take(scan, (char) pg_ascii_tolower(upper));
}

/* Reads "YYYY-MM-DD", which must be a day in the calendar. */
static bool
read_date(GckScan *scan, DateADT *date)
{
	int year;
	int month;
	int day;

	if (!gck_scan_number(scan, 4, 9999, &year) || !gck_scan_take(scan, '-') ||
		!gck_scan_number(scan, 2, MONTHS_PER_YEAR, &month) || month == 0 ||
		!gck_scan_take(scan, '-') ||
		!gck_scan_number(scan, 2, day_tab[isleap(year)][month - 1], &day) || day == 0)
		return false;
	*date = date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
	return true;
}

/* Reads "hh:mm" as minutes. */
static bool
read_clock(GckScan *scan, int *minutes)
{
	int hour;

	if (!gck_scan_number(scan, 2, HOURS_PER_DAY - 1, &hour) || !gck_scan_take(scan, ':') ||
		!gck_scan_number(scan, 2, MINS_PER_HOUR - 1, minutes))
		return false;
	*minutes += hour * MINS_PER_HOUR;
	return true;
}

/* Reads a fraction of a second, if there is one, rounded to microseconds with ties to even. */
static bool
read_fraction(GckScan *scan, int *microseconds)
{
	const char *digit;
	bool past_half = false;

	*microseconds = 0;
	if (!gck_scan_take(scan, '.'))
		return true;
	digit = scan->at;
	if (gck_scan_digits(scan) == 0)
		return false;
	for (int i = 0; i < MAX_TIMESTAMP_PRECISION; i++)
		*microseconds = *microseconds * 10 + (digit < scan->at ? *digit++ - '0' : 0);
	for (const char *rest = digit + 1; rest < scan->at; rest++)
		past_half |= *rest != '0';
	if (digit < scan->at && (*digit > '5' || (*digit == '5' && (past_half || *microseconds % 2))))
		(*microseconds)++;
	return true;
}

/* A time of day as it was written. */
typedef struct Clock
{
	int64 time; /* microseconds from midnight */
	int offset; /* minutes east of UTC */
} Clock;

/* Reads "Z" or "+hh:mm" as minutes.  ISO 8601 also has "+hhmm" and "+hh". */
static bool
read_offset(GckScan *scan, bool iso, int *minutes)
{
	bool west = gck_scan_take(scan, '-');
	int hours;

	*minutes = 0;
	if (!west && !gck_scan_take(scan, '+'))
		return take_letter(scan, 'Z');
	if (!gck_scan_number(scan, 2, iso ? MAX_TZDISP_HOUR : HOURS_PER_DAY - 1, &hours))
		return false;
	if (!(iso && gck_scan_done(scan)) && !((gck_scan_take(scan, ':') || iso) &&
										   gck_scan_number(scan, 2, MINS_PER_HOUR - 1, minutes)))
		return false;
	*minutes = (hours * MINS_PER_HOUR + *minutes) * (west ? -1 : 1);
	return true;
}

/* Reads a time, and its offset if it is to have one, to the end.  ISO 8601 may omit seconds. */
static bool
read_time(GckScan *scan, bool iso, bool zoned, Clock *clock)
{
	int minutes;
	int second = 0;
	int fraction = 0;

	clock->offset = 0;
	if (!read_clock(scan, &minutes))
		return false;
	if (gck_scan_take(scan, ':')
			? !gck_scan_number(scan, 2, SECS_PER_MINUTE, &second) || !read_fraction(scan, &fraction)
			: !iso)
		return false;
	if ((zoned && !read_offset(scan, iso, &clock->offset)) || !gck_scan_done(scan))
		return false;
	clock->time = minutes * USECS_PER_MINUTE + second * USECS_PER_SEC + fraction;

	/* A leap second ends a day in UTC. */
	return second < SECS_PER_MINUTE ||
		   (zoned && (minutes - clock->offset + 1) % MINUTES_PER_DAY == 0);
}

/* The format "date". */
bool
gck_format_is_date(const char *text, int len)
{
	GckScan scan = {text, text + len};
	DateADT date;

	return read_date(&scan, &date) && gck_scan_done(&scan);
}

/* The format "time". */
bool
gck_format_is_time(const char *text, int len)
{
	GckScan scan = {text, text + len};
	Clock clock;

	return read_time(&scan, false, true, &clock);
}

/* The format "date-time". */
bool
gck_format_is_date_time(const char *text, int len)
{
	GckScan scan = {text, text + len};
	DateADT date;
	Clock clock;

	return read_date(&scan, &date) && take_letter(&scan, 'T') &&
		   read_time(&scan, false, true, &clock);
}

/*
 * Reads ISO 8601's extended form as a date, time, timetz, timestamp or timestamptz.  It has an
 * offset if and only if the type has a zone.  As in RFC 3339, a space may stand for the "T".
 */
bool
gck_format_to_time(const char *text, int len, Oid type, Datum *result)
{
	GckScan scan = {text, text + len};
	bool dated = type != TIMEOID && type != TIMETZOID;
	DateADT date = 0;
	Clock clock;

	Assert(dated == (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID));
	if (dated && (!read_date(&scan, &date) || memcmp(text, "0000", strlen("0000")) == 0))
		return false;
	if (type == DATEOID)
	{
		*result = DateADTGetDatum(date);
		return gck_scan_done(&scan);
	}
	if ((dated && !take_letter(&scan, 'T') && !gck_scan_take(&scan, ' ')) ||
		!read_time(&scan, true, type == TIMETZOID || type == TIMESTAMPTZOID, &clock))
		return false;
	if (type == TIMETZOID)
	{
		TimeTzADT *zoned = palloc(sizeof(TimeTzADT));

		*zoned = (TimeTzADT){clock.time, -clock.offset * SECS_PER_MINUTE};
		*result = TimeTzADTPGetDatum(zoned);
	}
	else
		*result =
			Int64GetDatum(date * USECS_PER_DAY + clock.time - clock.offset * USECS_PER_MINUTE);
	return dated || clock.time <= USECS_PER_DAY;
}

/* Reads numbers whose units follow each other in "units" without a gap.  True if there is one. */
static bool
read_units(GckScan *scan, const char *units)
{
	bool found = false;

	for (; *units != '\0'; units++)
	{
		GckScan next = *scan;

		if (gck_scan_digits(&next) > 0 && gck_scan_take(&next, *units))
		{
			*scan = next;
			found = true;
		}
		else if (found)
			break;
	}
	return found;
}

/* The format "duration". */
bool
gck_format_is_duration(const char *text, int len)
{
	GckScan scan = {text, text + len};
	bool valid;

	if (!gck_scan_take(&scan, 'P'))
		return false;
	if (read_units(&scan, "W"))
		return gck_scan_done(&scan);
	valid = read_units(&scan, "YMD");
	if (gck_scan_take(&scan, 'T'))
		valid = read_units(&scan, "HMS");
	return valid && gck_scan_done(&scan);
}
