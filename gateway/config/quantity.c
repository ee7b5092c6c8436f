#include "gateway/config/quantity.h"

#include <strings.h>

#include "codec/base/ascii.h"
#include "gateway/core/loop.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Far enough from the end of int64_t that adding the clock is safe. */
#define MAX_DURATION (DAY * 365 * 1000)

struct unit {
    const char *name;
    int64_t factor;
};

static const struct unit no_units[] = { { "", 1 }, { 0 } };

static const struct unit time_units[] = {
    { "", SECOND },    { "ms", 1 },   { "s", SECOND }, { "m", MINUTE },
    { "min", MINUTE }, { "h", HOUR }, { "d", DAY },    { 0 },
};

static const struct unit size_units[] = {
    { "", 1 },
    { "B", 1 },
    { "KiB", INT64_C(1) << 10 },
    { "MiB", INT64_C(1) << 20 },
    { "GiB", INT64_C(1) << 30 },
    { "TiB", INT64_C(1) << 40 },
    { "kB", INT64_C(1000) },
    { "MB", INT64_C(1000000) },
    { "GB", INT64_C(1000000000) },
    { "TB", INT64_C(1000000000000) },
    { 0 },
};

/* Appends the digits at `*text` to `*number`, and moves past them. There must be one. */
static bool read_digits(const char **text, int64_t *number)
{
    const char *start = *text;
    for (; is_digit(**text); ++*text)
        if (__builtin_mul_overflow(*number, 10, number) || __builtin_add_overflow(*number, **text - '0', number))
            return false;
    return *text > start;
}

static bool parse_scaled(const char *text, const struct unit *unit, bool fractions, int64_t *value)
{
    int64_t digits = 0;
    if (!read_digits(&text, &digits))
        return false;
    const char *fraction = text;
    if (fractions && *text == '.') {
        fraction = ++text;
        if (!read_digits(&text, &digits))
            return false;
    }
    while (unit->name && strcasecmp(unit->name, text + (*text == ' ')) != 0)
        unit++;
    __int128 scaled = (__int128)digits * unit->factor;
    for (; fraction < text; fraction++, scaled /= 10)
        if (scaled % 10 != 0)
            return false;
    *value = (int64_t)scaled;
    return unit->name && scaled <= INT64_MAX;
}

bool parse_quantity(enum option_type type, const char *text, int64_t *value)
{
    if (type == OPTION_DURATION)
        return parse_scaled(text, time_units, true, value) && *value <= MAX_DURATION;
    if (type == OPTION_SIZE)
        return parse_scaled(text, size_units, true, value);
    if (strcmp(text, "-9223372036854775808") == 0) {
        *value = INT64_MIN; /* its magnitude alone does not fit */
        return true;
    }
    if (!parse_scaled(text + (*text == '-' || *text == '+'), no_units, false, value))
        return false;
    if (*text == '-')
        *value = -*value;
    return true;
}
