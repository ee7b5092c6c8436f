#include "gateway/sql/postgres_numeric.h"

#include "codec/scalar/calendar.h"
#include "codec/scalar/number.h"
#include "gateway/sql/column.h"

enum { BASE = 10000, BASE_DIGITS = 4, MAX_GROUPS = 12, MAX_SCALE = 16383, MAX_EXPONENT = 131000 };
enum sign { POSITIVE = 0, NEGATIVE = 0x4000, NOT_A_NUMBER = 0xc000, PLUS_INFINITY = 0xd000, MINUS_INFINITY = 0xf000 };

static void put_header(struct buffer *out, int count, int weight, enum sign sign, int scale)
{
    const int members[] = { count, weight, (int)sign, scale };
    for (size_t i = 0; i < COUNT_OF(members); i++)
        put_be16(out, (int16_t)members[i]);
}

static bool write_special(const struct decimal *decimal, struct buffer *out, struct error *err)
{
    enum sign endless = decimal->negative ? MINUS_INFINITY : PLUS_INFINITY;
    put_header(out, 0, 0, decimal->form == DECIMAL_INFINITE ? endless : NOT_A_NUMBER, 0);
    return decimal->form == DECIMAL_INFINITE || (decimal->form == DECIMAL_NAN && !decimal->coefficient) ||
           error_set(err, "PostgreSQL has no NaN that signals or has a payload");
}

bool postgres_numeric_write(const struct decimal *decimal, struct buffer *out, struct error *err)
{
    if (decimal->form != DECIMAL_FINITE)
        return write_special(decimal, out, err);
    if (decimal->exponent < -MAX_SCALE || decimal->exponent > MAX_EXPONENT)
        return error_set(err, "the exponent %d is outside PostgreSQL's range", decimal->exponent);

    int last_weight = (int)floor_divide(decimal->exponent, BASE_DIGITS);
    uint64_t padding = powers_of_ten[decimal->exponent - last_weight * BASE_DIGITS];
    int16_t groups[MAX_GROUPS] = { (int16_t)(decimal->coefficient % (BASE / padding) * padding) };
    int count = decimal->coefficient != 0;
    for (unsigned __int128 rest = decimal->coefficient / (BASE / padding); rest; rest /= BASE)
        groups[count++] = (int16_t)(rest % BASE);
    put_header(out, count, last_weight + count - 1, decimal->negative ? NEGATIVE : POSITIVE,
               decimal->exponent < 0 ? -decimal->exponent : 0);
    while (count)
        put_be16(out, groups[--count]);
    return true;
}

/* Appends `count` decimal digits to the coefficient, if it has room. */
static bool shift_in(struct decimal *decimal, unsigned digits, unsigned count)
{
    if (decimal->coefficient >= decimal_power_of_ten(DECIMAL_MAX_DIGITS - count))
        return false;
    decimal->coefficient = decimal->coefficient * powers_of_ten[count] + digits;
    decimal->exponent -= (int32_t)count;
    return true;
}

bool postgres_numeric_read(struct bytes field, struct decimal *out, struct error *err)
{
    const char *at = field.data;
    int count = sql_next_count(&at);
    int weight = sql_next_count(&at);
    enum sign sign = (uint16_t)sql_next_count(&at);
    int scale = sql_next_count(&at);
    *out = (struct decimal){ .negative = sign == NEGATIVE || sign == MINUS_INFINITY };
    if (sign != POSITIVE && sign != NEGATIVE) {
        out->form = sign == NOT_A_NUMBER ? DECIMAL_NAN : DECIMAL_INFINITE;
        return true;
    }
    out->exponent = count ? (weight + 1) * BASE_DIGITS : -scale;
    while (count--) {
        unsigned group = (unsigned)sql_next_count(&at);
        unsigned digits = BASE_DIGITS;
        for (; !count && digits > 1 && group % 10 == 0; digits--)
            group /= 10;
        if (!shift_in(out, group, digits))
            return error_set(err, "a decimal holds %d digits, and this number has more; cast it to text in the query",
                             DECIMAL_MAX_DIGITS);
    }
    while (out->exponent > -scale && shift_in(out, 0, 1))
        continue;
    return true;
}
