#include "codec/cast_scalar.h"

#include <math.h>
#include <stdio.h>

#include "codec/json/value_text.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/number.h"
#include "codec/scalar/utf8.h"
#include "codec/value_compare.h"

static const char out_of_range[] = "it is out of range";
static const char rounded[] = "it would be rounded";

static bool does_not_fit(const struct cast *cast, const struct value *value, const char *reason, struct error *err)
{
    struct buffer text = { 0 };
    if (!value_to_text(cast->from, value, &text, err))
        buffer_append_text(&text, "the value");
    error_set(err, "%s does not fit %s: %s", buffer_text(&text), type_kind_name(cast->to->kind), reason);
    buffer_free(&text);
    return false;
}

static __int128 integer_of(const struct type *type, const struct value *value)
{
    return type_is_signed(type) ? (__int128)value->integer : (__int128)value->natural;
}

static double float_of(const struct type *type, const struct value *value)
{
    return type->kind == TYPE_FLOAT32 ? value->float32 : value->float64;
}

static struct value value_of_float(const struct type *type, double number)
{
    return type->kind == TYPE_FLOAT32 ? (struct value){ .float32 = (float)number }
                                      : (struct value){ .float64 = number };
}

static bool store_integer(const struct cast *cast, const struct value *value, __int128 number, struct value *out,
                          struct error *err)
{
    __int128 limit = (__int128)1 << (type_integer_bits(cast->to) - type_is_signed(cast->to));
    *out = (struct value){ .natural = (uint64_t)number };
    return (number < limit && number >= (type_is_signed(cast->to) ? -limit : 0)) ||
           does_not_fit(cast, value, out_of_range, err);
}

static bool store_decimal(const struct cast *cast, struct decimal number, struct arena *arena, struct value *out,
                          struct error *err)
{
    struct decimal *copy = arena_alloc(arena, sizeof *copy);
    *copy = number;
    *out = (struct value){ .decimal = copy };
    return decimal_fit(copy, cast->to, err);
}

static bool integer_to_integer(const struct cast *cast, const struct value *value, struct arena *arena,
                               struct value *out, struct error *err)
{
    return store_integer(cast, value, integer_of(cast->from, value), out, err);
}

static bool integer_to_float(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                             struct error *err)
{
    *out = value_of_float(cast->to, type_is_signed(cast->from) ? (double)value->integer : (double)value->natural);
    return (__int128)float_of(cast->to, out) == integer_of(cast->from, value) ||
           does_not_fit(cast, value, rounded, err);
}

static bool integer_to_decimal(const struct cast *cast, const struct value *value, struct arena *arena,
                               struct value *out, struct error *err)
{
    __int128 number = integer_of(cast->from, value);
    struct decimal decimal = { .coefficient = (unsigned __int128)(number < 0 ? -number : number),
                               .negative = number < 0 };
    return store_decimal(cast, decimal, arena, out, err);
}

static bool float_to_integer(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                             struct error *err)
{
    double number = float_of(cast->from, value);
    if (isnan(number) || fabs(number) > 0x1p64)
        return does_not_fit(cast, value, out_of_range, err);
    if (number != trunc(number))
        return does_not_fit(cast, value, rounded, err);
    return store_integer(cast, value, (__int128)number, out, err);
}

static bool float_to_float(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                           struct error *err)
{
    double number = float_of(cast->from, value);
    *out = value_of_float(cast->to, number);
    double result = float_of(cast->to, out);
    return result == number || isnan(number) || does_not_fit(cast, value, isinf(result) ? out_of_range : rounded, err);
}

/* The shortest decimal that reads back as the float: 0.1, and not the 55 digits of its binary value. */
static bool shortest_decimal(const struct type *type, const struct value *value, struct decimal *out, struct error *err)
{
    char text[NUMBER_TEXT_MAX];
    char *end = type->kind == TYPE_FLOAT32 ? float32_print(value->float32, text) : float64_print(value->float64, text);
    return decimal_parse((struct bytes){ text, (size_t)(end - text) }, out, err);
}

static bool float_to_decimal(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                             struct error *err)
{
    struct decimal decimal;
    return shortest_decimal(cast->from, value, &decimal, err) && store_decimal(cast, decimal, arena, out, err);
}

static bool decimal_to_integer(const struct cast *cast, const struct value *value, struct arena *arena,
                               struct value *out, struct error *err)
{
    struct decimal whole = *value->decimal;
    if (whole.form != DECIMAL_FINITE || !decimal_rescale(&whole, 0))
        return does_not_fit(cast, value, whole.exponent < 0 ? rounded : out_of_range, err);
    __int128 magnitude = (__int128)whole.coefficient;
    return store_integer(cast, value, whole.negative ? -magnitude : magnitude, out, err);
}

/* Whether the decimal is the float's shortest form, or else its binary value in full. */
static bool spells_float(const struct value *decimal, const struct type *type, const struct value *number)
{
    struct decimal spelt;
    struct error ignored;
    const struct value candidate = { .decimal = &spelt };
    if (shortest_decimal(type, number, &spelt, &ignored) && value_equal(type_plain(TYPE_DECIMAL), decimal, &candidate))
        return true;
    char text[2 * DECIMAL_TEXT_MAX];
    snprintf(text, sizeof text, "%.*e", DECIMAL_TEXT_MAX, float_of(type, number));
    return decimal_parse(bytes_of(text), &spelt, &ignored) &&
           value_equal(type_plain(TYPE_DECIMAL), decimal, &candidate);
}

static bool decimal_to_float(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                             struct error *err)
{
    char text[DECIMAL_TEXT_MAX];
    struct bytes spelling = { text, (size_t)(decimal_print(value->decimal, text) - text) };
    if (!number_parse(spelling, cast->to->kind, out, err))
        return does_not_fit(cast, value, out_of_range, err);
    return spells_float(value, cast->to, out) || does_not_fit(cast, value, rounded, err);
}

static bool decimal_to_decimal(const struct cast *cast, const struct value *value, struct arena *arena,
                               struct value *out, struct error *err)
{
    return store_decimal(cast, *value->decimal, arena, out, err);
}

enum number_class { INTEGER, FLOAT, DECIMAL, NOT_A_NUMBER };

static enum number_class number_class_of(const struct type *type)
{
    if (type_is_integer(type))
        return INTEGER;
    if (type_is_float(type))
        return FLOAT;
    return type_is_decimal(type) ? DECIMAL : NOT_A_NUMBER;
}

/* Whether every number of `from` is one of `to`, and is held in the same way. */
static bool number_stays(const struct type *from, const struct type *to)
{
    if (type_is_integer(from) && type_is_integer(to))
        return from->kind == to->kind ||
               (type_integer_bits(from) < type_integer_bits(to) && (type_is_signed(to) || type_is_unsigned(from)));
    if (!type_is_decimal(from) || !type_is_decimal(to))
        return from->kind == to->kind;
    if (to->precision)
        return from->precision && from->precision <= to->precision && from->scale == to->scale;
    return from->kind <= to->kind;
}

static convert_fn *plan_number(const struct type *from, const struct type *to)
{
    static convert_fn *const converters[NOT_A_NUMBER][NOT_A_NUMBER] = {
        [INTEGER] = { integer_to_integer, integer_to_float, integer_to_decimal },
        [FLOAT] = { float_to_integer, float_to_float, float_to_decimal },
        [DECIMAL] = { decimal_to_integer, decimal_to_float, decimal_to_decimal },
    };
    return number_stays(from, to) ? NULL : converters[number_class_of(from)][number_class_of(to)];
}

/* A ustring may hold a lone surrogate, and the other kinds any bytes. What they have in common is UTF-8. */
static bool needs_utf8(const struct cast *cast)
{
    return (cast->from->kind == TYPE_USTRING) != (cast->to->kind == TYPE_USTRING);
}

static bool bytes_to_bytes(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                           struct error *err)
{
    if (needs_utf8(cast) && !utf8_is_valid(value_bytes(value)))
        return error_set(err, "%s does not fit %s: %s", excerpt_of(value_bytes(value)).text,
                         type_kind_name(cast->to->kind),
                         cast->to->kind == TYPE_USTRING ? "it is not UTF-8" : "it has a lone surrogate");
    return type_check_bound(cast->to, value->size, err);
}

/* A date or datetime is taken to be in UTC. Only a timestamp has a machine id. */
static bool moment_to_moment(const struct cast *cast, const struct value *value, struct arena *arena, struct value *out,
                             struct error *err)
{
    out->machine = 0;
    if (cast->from->kind == TYPE_DATE)
        return !__builtin_mul_overflow(value->integer, SECONDS_PER_DAY, &out->seconds) ||
               does_not_fit(cast, value, out_of_range, err);
    if (cast->to->kind != TYPE_DATE)
        return true;
    *out = (struct value){ .integer = value->seconds / SECONDS_PER_DAY };
    return (!value->nanos && value->seconds % SECONDS_PER_DAY == 0) ||
           does_not_fit(cast, value, "it is not at midnight", err);
}

static bool calendar_to_string(const struct cast *cast, const struct value *value, struct arena *arena,
                               struct value *out, struct error *err)
{
    char *text = arena_alloc(arena, CALENDAR_TEXT_MAX);
    const char *end = calendar_print(cast->from->kind, value, text, err);
    if (!end)
        return false;
    *out = (struct value){ .data = text, .size = (uint32_t)(end - text) };
    return type_check_bound(cast->to, out->size, err);
}

bool cast_plan_scalar(struct cast *cast)
{
    const struct type *from = cast->from;
    const struct type *to = cast->to;
    if (number_class_of(from) != NOT_A_NUMBER && number_class_of(to) != NOT_A_NUMBER)
        cast->convert = plan_number(from, to);
    else if (type_is_bytes(from) && type_is_bytes(to))
        cast->convert = needs_utf8(cast) || cast_tightens_bound(cast) ? bytes_to_bytes : NULL;
    else if (from->kind == to->kind)
        cast->convert = NULL;
    else if (type_is_moment(from) && type_is_moment(to))
        cast->convert = moment_to_moment;
    else if (from->kind >= TYPE_DATE && from->kind <= TYPE_DATETIME && type_is_string(to))
        cast->convert = calendar_to_string; /* for Streams, which has none of the three */
    else
        return false;
    return true;
}
