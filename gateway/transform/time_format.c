#include "gateway/transform/time_format.h"

#include <strings.h>

#include "codec/base/ascii.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"

enum part { YEAR, MONTH, DAY, DAY_OF_YEAR, WEEKDAY, HOUR, HOUR_OF_HALF, HALF, MINUTE, SECOND, NANOS, PARTS, LITERAL };

enum { NANO_DIGITS = 9, SHORT_NAME = 3, FULL_NAME = 9, DEFAULT_FIRST_YEAR = 1900 };

#define BIT(part) (1U << (part))

static const char *const months[] = { "January", "February",  "March",   "April",    "May",      "June", "July",
                                      "August",  "September", "October", "November", "December", NULL };
static const char *const weekdays[] = { "Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday",    NULL };
static const char *const halves[] = { "am", "pm", NULL };

struct element {
    const char *text; /* a tag without its %, or the one byte of a literal */
    enum part part;
    int least_size, most_size;
    const char *const *names; /* which count from 1, and are cut to `most_size` */
    int first_year;           /* of the hundred that two digits can mean */
};

/* A tag comes before any that it starts with. */
static const struct element tags[] = {
    { "yyyy", YEAR, 4, 4 },
    { "yy", YEAR, 2, 2, .first_year = DEFAULT_FIRST_YEAR },
    { "mmmm", MONTH, .most_size = FULL_NAME, months },
    { "mmm", MONTH, .most_size = SHORT_NAME, months },
    { "mm", MONTH, 2, 2 },
    { "m", MONTH, 1, 2 },
    { "ddd", DAY_OF_YEAR, 3, 3 },
    { "dd", DAY, 2, 2 },
    { "d", DAY, 1, 2 },
    { "eeee", WEEKDAY, .most_size = FULL_NAME, weekdays },
    { "eee", WEEKDAY, .most_size = SHORT_NAME, weekdays },
    { "hh", HOUR, 2, 2 },
    { "h", HOUR, 1, 2 },
    { "HH", HOUR_OF_HALF, 2, 2 },
    { "H", HOUR_OF_HALF, 1, 2 },
    { "aa", HALF, .most_size = FULL_NAME, halves },
    { "nn", MINUTE, 2, 2 },
    { "n", MINUTE, 1, 2 },
    { "ss", SECOND, 2, 2 },
    { "s", SECOND, 1, 2 },
    { "SSSSSS", NANOS, 6, 6 },
    { "SSS", NANOS, 3, 3 },
    { "%", LITERAL },
};

struct time_format {
    struct bytes text;
    enum type_kind kind;
    unsigned parts;
    struct element *elements;
    size_t count;
};

/* Takes up to `most` digits, and returns how many. */
static int take_digits(struct bytes *text, int most, int64_t *number)
{
    int count = 0;
    for (*number = 0; count < most && text->size && is_digit(text->data[0]); count++) {
        *number = *number * 10 + (text->data[0] - '0');
        *text = bytes_after(*text, 1);
    }
    return count;
}

static bool take_text(struct bytes *text, const char *start)
{
    size_t size = strlen(start);
    if (text->size < size || memcmp(text->data, start, size) != 0)
        return false;
    *text = bytes_after(*text, size);
    return true;
}

/* The ".N" that may follow the seconds. */
static void take_fraction(struct time_format *format, struct bytes *text)
{
    struct bytes rest = *text;
    int64_t digits;
    if (!take_text(&rest, ".") || !take_digits(&rest, 1, &digits))
        return;
    *text = rest;
    if (digits) {
        format->elements[format->count++] = (struct element){ ".", LITERAL };
        format->elements[format->count++] = (struct element){ "ss.N", NANOS, 1, (int)digits };
    }
}

/* Starts behind the %. */
static bool take_tag(struct time_format *format, struct bytes *text)
{
    int64_t first_year;
    int digits = take_digits(text, 4, &first_year);
    const struct element *tag = tags;
    while (!take_text(text, tag->text))
        if (++tag == tags + COUNT_OF(tags))
            return false;
    struct element *element = &format->elements[format->count++];
    *element = *tag;
    if (digits)
        element->first_year = (int)first_year;
    if (tag->part == SECOND)
        take_fraction(format, text);
    return !digits || (digits == 4 && first_year && tag->first_year);
}

static bool check_parts(struct time_format *format, enum time_direction direction, struct error *err)
{
    for (const struct element *element = format->elements; element < format->elements + format->count; element++) {
        if (element->part == LITERAL)
            continue;
        if (format->kind == (element->part < HOUR ? TYPE_TIME : TYPE_DATE))
            return error_set(err, "a %s has no %%%s", type_kind_name(format->kind), element->text);
        if (direction == TIME_READING && format->parts & BIT(element->part))
            return error_set(err, "%%%s reads a part for the second time (%%mm is months, %%nn is minutes)",
                             element->text);
        format->parts |= BIT(element->part);
    }
    if (direction == TIME_WRITING)
        return true;
    unsigned day = format->parts & (BIT(YEAR) | BIT(MONTH) | BIT(DAY) | BIT(DAY_OF_YEAR));
    if (format->kind != TYPE_TIME && day != (BIT(YEAR) | BIT(MONTH) | BIT(DAY)) &&
        day != (BIT(YEAR) | BIT(DAY_OF_YEAR)))
        return error_set(err, "the format needs a year, and either a month and a day or a day of the year");
    unsigned hour = format->parts & (BIT(HOUR) | BIT(HOUR_OF_HALF) | BIT(HALF));
    return hour <= BIT(HOUR) || hour == (BIT(HOUR_OF_HALF) | BIT(HALF)) ||
           error_set(err, "the format needs either %%hh, the hour up to 23, or %%HH, the hour up to 12, with %%aa");
}

static const char *default_format(enum type_kind kind)
{
    if (kind == TYPE_TIMESTAMP)
        return "%yyyy-%mm-%dd %hh:%nn:%ss";
    return kind == TYPE_DATE ? "%yyyy-%mm-%dd" : "%hh:%nn:%ss";
}

const struct time_format *time_format_new(const struct value *text, enum type_kind kind, enum time_direction direction,
                                          struct arena *arena, struct error *err)
{
    struct bytes rest = text ? value_bytes(text) : bytes_of(default_format(kind));
    struct time_format *format = arena_alloc(arena, sizeof *format);
    *format = (struct time_format){ rest, kind, .elements = arena_calloc(arena, rest.size, sizeof(struct element)) };
    while (rest.size) {
        struct bytes start = rest;
        rest = bytes_after(rest, 1);
        if (start.data[0] != '%') {
            format->elements[format->count++] = (struct element){ start.data, LITERAL };
        } else if (!take_tag(format, &rest)) {
            error_set(err, "expected a tag such as %%yyyy, %%mm, %%dd, %%hh, %%nn or %%ss, found %s",
                      excerpt_of(start).text);
            return NULL;
        }
    }
    return check_parts(format, direction, err) ? format : NULL;
}

static bool read_name(const struct element *element, struct bytes *text, int64_t *number)
{
    for (*number = 1; element->names[*number - 1]; ++*number) {
        const char *name = element->names[*number - 1];
        size_t size = strnlen(name, (size_t)element->most_size);
        if (size <= text->size && strncasecmp(name, text->data, size) == 0) {
            *text = bytes_after(*text, size);
            return true;
        }
    }
    return false;
}

static bool read_element(const struct element *element, struct bytes *text, int64_t parts[PARTS])
{
    if (element->part == LITERAL)
        return take_text(text, (const char[]){ element->text[0], '\0' });
    int64_t *number = &parts[element->part];
    if (element->names)
        return read_name(element, text, number);
    int digits = take_digits(text, element->most_size, number);
    if (element->part == NANOS)
        *number *= (int64_t)powers_of_ten[NANO_DIGITS - digits];
    if (element->first_year)
        *number = element->first_year + (*number + 100 - element->first_year % 100) % 100;
    return digits >= element->least_size;
}

static void split_day(int64_t days, int64_t parts[PARTS])
{
    struct civil_date date = civil_from_days(days);
    parts[YEAR] = date.year;
    parts[MONTH] = date.month;
    parts[DAY] = date.day;
    parts[DAY_OF_YEAR] = days - days_from_civil((struct civil_date){ date.year, 1, 1 }) + 1;
    parts[WEEKDAY] = (days % 7 + 7 + 3) % 7 + 1; /* day 0 was a Thursday */
}

/* A day that does not exist, or is not the weekday that was read, splits into other parts than it was made of. */
static bool join_day(const struct time_format *format, const int64_t parts[PARTS], int64_t *days)
{
    if (parts[YEAR] < 1 || parts[MONTH] < 1 || parts[MONTH] > 12)
        return false;
    int64_t day = parts[format->parts & BIT(DAY) ? DAY : DAY_OF_YEAR];
    *days = days_from_civil((struct civil_date){ parts[YEAR], (int)parts[MONTH], 1 }) + day - 1;
    int64_t actual[PARTS];
    split_day(*days, actual);
    for (enum part part = YEAR; part <= WEEKDAY; part++)
        if (format->parts & BIT(part) && actual[part] != parts[part])
            return false;
    return true;
}

static bool join_time(const int64_t parts[PARTS], int64_t *seconds)
{
    int64_t hour = parts[HALF] ? parts[HOUR_OF_HALF] % 12 + (parts[HALF] - 1) * 12 : parts[HOUR];
    *seconds = (hour * 60 + parts[MINUTE]) * 60 + parts[SECOND];
    return hour < 24 && parts[MINUTE] < 60 && parts[SECOND] < 60 && parts[HOUR_OF_HALF] >= 1 &&
           parts[HOUR_OF_HALF] <= 12;
}

bool time_format_read(const struct time_format *format, struct bytes text, struct value *out, struct error *err)
{
    int64_t parts[PARTS] = { [YEAR] = 1970, [MONTH] = 1, [DAY_OF_YEAR] = 1, [HOUR_OF_HALF] = 12 };
    struct bytes rest = text;
    size_t read = 0;
    while (read < format->count && read_element(&format->elements[read], &rest, parts))
        read++;
    if (read < format->count || rest.size)
        return error_set(err, "%s does not match the format %s", excerpt_of(text).text, excerpt_of(format->text).text);

    int64_t days, seconds;
    if (!join_day(format, parts, &days) || !join_time(parts, &seconds))
        return error_set(err, "%s is a %s that does not exist", excerpt_of(text).text, type_kind_name(format->kind));
    if (format->kind == TYPE_DATE)
        *out = (struct value){ .integer = days };
    else
        *out = (struct value){ .seconds = days * SECONDS_PER_DAY + seconds, .nanos = (uint32_t)parts[NANOS] };
    return true;
}

static void write_element(const struct element *element, const int64_t parts[PARTS], struct buffer *out)
{
    if (element->part == LITERAL) {
        buffer_append_byte(out, element->text[0]);
        return;
    }
    uint64_t number = (uint64_t)parts[element->part];
    if (element->names) {
        buffer_append(out, element->names[number - 1], strnlen(element->names[number - 1], (size_t)element->most_size));
        return;
    }
    int size = element->most_size;
    if (element->part == NANOS)
        number /= powers_of_ten[NANO_DIGITS - size];
    else if (number < 10)
        size = element->least_size;
    while (size--)
        buffer_append_byte(out, (char)('0' + number / powers_of_ten[size] % 10));
}

bool time_format_write(const struct time_format *format, const struct value *value, struct buffer *out,
                       struct error *err)
{
    int64_t days = format->kind == TYPE_DATE ? value->integer : floor_divide(value->seconds, SECONDS_PER_DAY);
    if (days < days_from_civil((struct civil_date){ 1, 1, 1 }) ||
        days > days_from_civil((struct civil_date){ 9999, 12, 31 }))
        return error_set(err, "the %s is outside the years 1 to 9999", type_kind_name(format->kind));
    int64_t seconds = format->kind == TYPE_DATE ? 0 : value->seconds - days * SECONDS_PER_DAY;
    int64_t hour = seconds / 3600;
    int64_t parts[PARTS] = {
        [HOUR] = hour,           [HOUR_OF_HALF] = (hour + 11) % 12 + 1,
        [HALF] = hour / 12 + 1,  [MINUTE] = seconds / 60 % 60,
        [SECOND] = seconds % 60, [NANOS] = value->nanos,
    };
    split_day(days, parts);
    for (size_t i = 0; i < format->count; i++)
        write_element(&format->elements[i], parts, out);
    return true;
}
