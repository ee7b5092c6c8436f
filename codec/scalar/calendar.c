#include "codec/scalar/calendar.h"

#include <inttypes.h>

#include "codec/scalar/decimal.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "codec/scalar/word.h"

/* An era is 400 years from a first of March, which puts each leap day at the end of its year. */
enum { DAYS_PER_ERA = 146097, DAYS_FROM_ERA_TO_1970 = 719468 };
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 }; /* 0001-01-01 and 9999-12-31 */
enum { DATE_SIZE = 10, CLOCK_SIZE = 8, SECOND_SIZE = DATE_SIZE + 1 + CLOCK_SIZE, NANO_DIGITS = 9 };

/* The rows of a stream mostly share their second, so the last one printed or read is remembered. */
static _Thread_local struct {
    int64_t seconds;
    char text[SECOND_SIZE + 1];
} recent = { 0, "1970-01-01T00:00:00" };

static int days_before_year(int year_of_era)
{
    return 365 * year_of_era + year_of_era / 4 - year_of_era / 100;
}

static int days_before_month(int months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

int64_t days_from_civil(struct civil_date date)
{
    int64_t year = date.year - (date.month <= 2), era = floor_divide(year, 400);
    int day_of_era =
        days_before_year((int)(year - era * 400)) + days_before_month((date.month + 9) % 12) + date.day - 1;
    return era * DAYS_PER_ERA + day_of_era - DAYS_FROM_ERA_TO_1970;
}

struct civil_date civil_from_days(int64_t days)
{
    int shifted = (int)(days % DAYS_PER_ERA) + DAYS_FROM_ERA_TO_1970; /* positive, and far from overflowing */
    int64_t era = days / DAYS_PER_ERA + shifted / DAYS_PER_ERA;
    int day_of_era = shifted % DAYS_PER_ERA;
    int leap_days = day_of_era / 1460 - day_of_era / 36524 + day_of_era / (DAYS_PER_ERA - 1);
    int year_of_era = (day_of_era - leap_days) / 365;
    int day_of_year = day_of_era - days_before_year(year_of_era);
    int months_since_march = (5 * day_of_year + 2) / 153, month = (months_since_march + 2) % 12 + 1;
    return (struct civil_date){ era * 400 + year_of_era + (month <= 2), month,
                                day_of_year - days_before_month(months_since_march) + 1 };
}

int days_in_month(int64_t year, int month)
{
    static const uint8_t usual[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    return usual[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static bool has_four_digit_year(int64_t days)
{
    return days >= FIRST_DAY && days <= LAST_DAY;
}

static bool is_time_of_day(const struct value *time)
{
    return time->seconds >= 0 && time->seconds <= SECONDS_PER_DAY - (time->nanos != 0);
}

static inline char *print_pair(unsigned number, char *out)
{
    out[0] = (char)('0' + number / 10);
    out[1] = (char)('0' + number % 10);
    return out + 2;
}

static inline char *print_pair_after(char separator, unsigned number, char *out)
{
    *out = separator;
    return print_pair(number, out + 1);
}

static char *print_date(int64_t days, char *out, struct error *err)
{
    struct civil_date date = civil_from_days(days);
    if (!has_four_digit_year(days)) {
        error_set(err, "expected a year from 1 to 9999, found %" PRId64, date.year);
        return NULL;
    }
    out = print_pair((unsigned)date.year % 100, print_pair((unsigned)date.year / 100, out));
    return print_pair_after('-', date.day, print_pair_after('-', date.month, out));
}

static char *print_clock(unsigned seconds, char *out)
{
    out = print_pair(seconds / 3600, out);
    return print_pair_after(':', seconds % 60, print_pair_after(':', seconds / 60 % 60, out));
}

static bool remember_second(int64_t seconds, struct error *err)
{
    int64_t days = floor_divide(seconds, SECONDS_PER_DAY);
    if (!print_date(days, recent.text, err))
        return false;
    print_clock((unsigned)(seconds - days * SECONDS_PER_DAY), recent.text + DATE_SIZE + 1);
    recent.seconds = seconds;
    return true;
}

static inline char *print_nanos(uint32_t nanos, char *out)
{
    out[0] = '.';
    out[1] = (char)('0' + nanos / EIGHT_DIGITS);
    word_store(out + 2, word_of_digits(nanos % EIGHT_DIGITS) | EACH_BYTE('0'));
    return out + 1 + NANO_DIGITS;
}

static char *print_fraction_if_any(uint32_t nanos, char *out)
{
    if (!nanos)
        return out;
    out = print_nanos(nanos, out);
    while (out[-1] == '0')
        out--;
    return out;
}

static char *print_time(const struct value *time, char *out, struct error *err)
{
    if (!is_time_of_day(time)) {
        error_set(err, "expected a time of day, found %" PRId64 " seconds since midnight", time->seconds);
        return NULL;
    }
    return print_fraction_if_any(time->nanos, print_clock((unsigned)time->seconds, out));
}

char *calendar_print(enum type_kind kind, const struct value *value, char *out, struct error *err)
{
    if (kind == TYPE_DATE)
        return print_date(value->integer, out, err);
    if (kind == TYPE_TIME)
        return print_time(value, out, err);
    if (value->seconds != recent.seconds && !remember_second(value->seconds, err))
        return NULL;
    out = mempcpy(out, recent.text, SECOND_SIZE);
    if (kind == TYPE_DATETIME)
        return print_fraction_if_any(value->nanos, out);
    out = print_nanos(value->nanos, out);
    *out = 'Z';
    return out + 1;
}

/* Each take_ function moves `text` past what it reads. */
static inline bool take_byte(struct bytes *text, char byte)
{
    if (!text->size || *text->data != byte)
        return false;
    *text = bytes_after(*text, 1);
    return true;
}

static inline bool take_pair(struct bytes *text, int highest, int *number)
{
    if (text->size < 2 || !is_digit(text->data[0]) || !is_digit(text->data[1]))
        return false;
    *number = (text->data[0] - '0') * 10 + (text->data[1] - '0');
    *text = bytes_after(*text, 2);
    return *number <= highest;
}

static bool take_date(struct bytes *text, int64_t *days)
{
    int century, year, month, day;
    if (!(take_pair(text, 99, &century) && take_pair(text, 99, &year) && take_byte(text, '-') &&
          take_pair(text, 12, &month) && take_byte(text, '-') && take_pair(text, 31, &day)))
        return false;
    year += 100 * century;
    *days = days_from_civil((struct civil_date){ year, month, day });
    return year && month && day && day <= days_in_month(year, month);
}

static bool take_clock(struct bytes *text, int last_hour, int64_t *seconds)
{
    int hour, minute, second;
    if (!(take_pair(text, last_hour, &hour) && take_byte(text, ':') && take_pair(text, 59, &minute) &&
          take_byte(text, ':') && take_pair(text, 59, &second)))
        return false;
    *seconds = hour * 3600 + minute * 60 + second;
    return true;
}

static inline bool take_second(struct bytes *text, int64_t *seconds)
{
    const char *start = text->data;
    if (text->size >= SECOND_SIZE && memcmp(start, recent.text, SECOND_SIZE) == 0) {
        *text = bytes_after(*text, SECOND_SIZE);
    } else {
        int64_t days, clock;
        if (!(take_date(text, &days) && (take_byte(text, 'T') || take_byte(text, ' ') || take_byte(text, 't')) &&
              take_clock(text, 23, &clock)))
            return false;
        recent.seconds = days * SECONDS_PER_DAY + clock;
        memcpy(recent.text, start, SECOND_SIZE);
        recent.text[DATE_SIZE] = 'T';
    }
    *seconds = recent.seconds;
    return true;
}

static inline bool take_fraction_if_any(struct bytes *text, uint32_t *nanos)
{
    if (!take_byte(text, '.'))
        return true;
    size_t count = 0;
    uint32_t number = 0;
    if (text->size >= WORD_SIZE && !word_non_digits(word_load(text->data) - EACH_BYTE('0'))) {
        number = word_to_number(word_load(text->data) - EACH_BYTE('0'));
        count = WORD_SIZE;
    }
    for (; count < NANO_DIGITS && count < text->size && is_digit(text->data[count]); count++)
        number = number * 10 + (uint32_t)(text->data[count] - '0');
    *nanos = number * (uint32_t)powers_of_ten[NANO_DIGITS - count];
    *text = bytes_after(*text, count);
    while (take_byte(text, '0')) {
    }
    return count > 0;
}

static inline bool take_offset(struct bytes *text, int64_t *seconds)
{
    if (take_byte(text, 'Z') || take_byte(text, 'z'))
        return true;
    bool west = take_byte(text, '-');
    int hours, minutes = 0, more_seconds = 0;
    if (!(west || take_byte(text, '+')) || !take_pair(text, 23, &hours))
        return false;
    bool colons = take_byte(text, ':');
    if ((colons || text->size) && !take_pair(text, 59, &minutes))
        return false;
    if (colons && take_byte(text, ':') && !take_pair(text, 59, &more_seconds))
        return false;
    int offset = hours * 3600 + minutes * 60 + more_seconds;
    *seconds += west ? offset : -offset;
    return true;
}

static inline bool take_value(struct bytes *text, enum type_kind kind, struct value *out)
{
    *out = (struct value){ 0 };
    if (kind == TYPE_DATE)
        return take_date(text, &out->integer);
    if (kind == TYPE_TIME)
        return take_clock(text, 24, &out->seconds) && take_fraction_if_any(text, &out->nanos) && is_time_of_day(out);
    return take_second(text, &out->seconds) && take_fraction_if_any(text, &out->nanos) &&
           (kind == TYPE_DATETIME || take_offset(text, &out->seconds));
}

static bool timestamp_from_seconds(struct bytes text, struct decimal number, struct value *out, struct error *err)
{
    const unsigned __int128 past_every_year = (unsigned __int128)1 << 80;
    unsigned __int128 magnitude = number.coefficient;
    int64_t shift = magnitude ? (int64_t)number.exponent + NANO_DIGITS : 0;
    for (; shift < 0; shift++, magnitude /= 10)
        if (magnitude % 10)
            return error_set(err, "%s seconds is not a whole number of nanoseconds", excerpt_of(text).text);
    for (; shift > 0 && magnitude < past_every_year; shift--)
        magnitude *= 10;
    __int128 nanos = number.negative ? -(__int128)magnitude : (__int128)magnitude;
    __int128 seconds = nanos / NANOS_PER_SECOND - (nanos % NANOS_PER_SECOND < 0);
    if (magnitude >= past_every_year || !has_four_digit_year(floor_divide((int64_t)seconds, SECONDS_PER_DAY)))
        return error_set(err, "%s seconds since 1970 is outside the years 1 to 9999; is it in a smaller unit?",
                         excerpt_of(text).text);
    *out = (struct value){ .seconds = (int64_t)seconds, .nanos = (uint32_t)(nanos - seconds * NANOS_PER_SECOND) };
    return true;
}

__attribute__((noinline)) static bool parse_other_form(struct bytes text, enum type_kind kind, struct value *out,
                                                       struct error *err)
{
    static const char *const expected[] = {
        [TYPE_DATE] = "a date such as 2024-03-01",
        [TYPE_TIME] = "a time such as 13:05:09, no finer than nanoseconds",
        [TYPE_DATETIME] = "a datetime such as 2024-03-01T13:05:09, with no offset and no finer than nanoseconds",
        [TYPE_TIMESTAMP] =
            "a timestamp such as 2024-03-01T13:05:09Z, with Z or an offset and no finer than nanoseconds",
    };
    struct decimal seconds;
    if (kind == TYPE_TIMESTAMP && decimal_parse(text, &seconds, err) && seconds.form == DECIMAL_FINITE)
        return timestamp_from_seconds(text, seconds, out, err);
    return error_set(err, "expected %s, found %s", expected[kind], excerpt_of(text).text);
}

bool calendar_parse(struct bytes text, enum type_kind kind, struct value *out, struct error *err)
{
    struct bytes rest = text;
    return (take_value(&rest, kind, out) && !rest.size) || parse_other_form(text, kind, out, err);
}
