/* The Gregorian calendar, and dates and times as ISO 8601 text. No time zone is ever consulted. */
#pragma once

#include "codec/type.h"
#include "codec/value.h"

enum { SECONDS_PER_DAY = 86400, NANOS_PER_SECOND = 1000000000, CALENDAR_TEXT_MAX = 32 };

struct civil_date {
    int64_t year;
    int month; /* 1 to 12 */
    int day;   /* from 1 */
};

/* Days count from 1970-01-01. The first is right for any day that 64 bits of seconds can reach, the second for all. */
int64_t days_from_civil(struct civil_date date);
struct civil_date civil_from_days(int64_t days);

int days_in_month(int64_t year, int month);

/* Rounds towards minus infinity, as a time before 1970 needs. `divisor` is positive. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* Writes a value of one of these kinds and returns the end of the text. It needs CALENDAR_TEXT_MAX bytes of room.
 *
 *   TYPE_DATE        2024-03-01
 *   TYPE_TIME        13:05:09, with a fraction if there is one: 13:05:09.25
 *   TYPE_DATETIME    2024-03-01T13:05:09, likewise
 *   TYPE_TIMESTAMP   2024-03-01T13:05:09.250000000Z
 *
 * Fails outside the years 1 to 9999, and for a time outside 00:00:00 to 24:00:00. */
MUST_CHECK char *calendar_print(enum type_kind kind, const struct value *value, char *out, struct error *err);

/* Reads the whole of `text`, as calendar_print writes it. A space may stand for the T, and a fraction may have any
 * length if it is whole nanoseconds. A timestamp ends in Z or an offset (+01, +0100, +01:00, +00:53:28), or is a
 * number of seconds since 1970. */
MUST_CHECK bool calendar_parse(struct bytes text, enum type_kind kind, struct value *out, struct error *err);
