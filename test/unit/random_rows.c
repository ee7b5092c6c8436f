#include "test/unit/random_rows.h"

#include <assert.h>
#include <float.h>
#include <math.h>

#include "codec/scalar/calendar.h"
#include "codec/scalar/decimal.h"
#include "codec/value_compare.h"

enum { DEEPEST = 3, FIRST_DAY = -719162, LAST_DAY = 2932896 };

#define PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

/* SplitMix64. */
uint64_t random_bits(struct random_rows *random)
{
    uint64_t bits = random->seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint64_t random_below(struct random_rows *random, uint64_t limit)
{
    return random_bits(random) % limit;
}

static bool one_in(struct random_rows *random, uint64_t times)
{
    return random_below(random, times) == 0;
}

static int64_t between(struct random_rows *random, int64_t least, int64_t most)
{
    if (one_in(random, 8))
        return one_in(random, 2) ? least : most;
    return least + (int64_t)random_below(random, (uint64_t)(most - least) + 1);
}

static enum type_kind random_kind(struct random_rows *random, unsigned depth)
{
    uint64_t excluded = random->excluded_kinds;
    if (random->spl_only)
        excluded |= KIND_BIT(TYPE_DECIMAL) | KIND_BIT(TYPE_DATE) | KIND_BIT(TYPE_TIME) | KIND_BIT(TYPE_DATETIME);
    for (;;) {
        bool composite = !random->flat && depth < DEEPEST && one_in(random, 3);
        uint64_t kind = composite ? TYPE_LIST + random_below(random, 4) : random_below(random, TYPE_LIST);
        if (!(excluded & KIND_BIT(kind)))
            return (enum type_kind)kind;
    }
}

static void print_random_type(struct random_rows *random, unsigned depth, struct buffer *out);

static void print_random_fields(struct random_rows *random, unsigned depth, struct buffer *out)
{
    for (int64_t i = 0, count = between(random, 1, depth ? 3 : 8); i < count; i++) {
        buffer_append_byte(out, i ? ',' : '<');
        print_random_type(random, depth + 1, out);
        buffer_printf(out, " c%d", (int)i);
    }
    buffer_append_byte(out, '>');
}

static void print_random_parameters(struct random_rows *random, enum type_kind kind, unsigned depth, struct buffer *out)
{
    if (kind == TYPE_ENUM) {
        buffer_append_text(out, one_in(random, 4) ? "{only}" : "{red,green,Blue_3}");
    } else if (kind == TYPE_DECIMAL && !one_in(random, 3)) {
        int precision = (int)between(random, 1, DECIMAL_MAX_DIGITS);
        buffer_printf(out, "(%d,%d)", precision, (int)between(random, 0, precision));
    } else if (kind == TYPE_RSTRING && one_in(random, 3)) {
        buffer_printf(out, "[%d]", (int)between(random, 1, one_in(random, 8) ? 256 : 12));
    } else if (kind == TYPE_TUPLE) {
        print_random_fields(random, depth, out);
    } else if (type_is_composite(type_plain(kind))) {
        for (int i = 0; i < (kind == TYPE_MAP ? 2 : 1); i++) {
            buffer_append_byte(out, i ? ',' : '<');
            print_random_type(random, depth + 1, out);
        }
        buffer_append_byte(out, '>');
        if (one_in(random, 3))
            buffer_printf(out, "[%d]", (int)between(random, 1, 5));
    }
}

static void print_random_type(struct random_rows *random, unsigned depth, struct buffer *out)
{
    bool optional = one_in(random, 5);
    enum type_kind kind = random_kind(random, depth);
    buffer_printf(out, "%s%s", optional ? "optional<" : "", type_kind_name(kind));
    print_random_parameters(random, kind, depth, out);
    buffer_append_text(out, optional ? ">" : "");
}

struct schema *random_schema(struct random_rows *random)
{
    struct buffer text = { 0 };
    struct error err;
    buffer_append_text(&text, "tuple");
    print_random_fields(random, 0, &text);
    struct schema *schema = schema_parse(buffer_bytes(&text), &err);
    assert(schema);
    buffer_free(&text);
    return schema;
}

static struct value random_integer(struct random_rows *random, const struct type *type)
{
    static const uint64_t edges[] = { 0, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN };
    uint64_t bits = one_in(random, 4) ? PICK(random, edges) : random_bits(random);
    unsigned width = type_integer_bits(type);
    unsigned shift = 64 - (one_in(random, 2) ? width : (unsigned)between(random, 1, width));
    return (struct value){ .natural = type_is_signed(type) ? (uint64_t)((int64_t)bits >> shift) : bits >> shift };
}

static struct value random_float(struct random_rows *random, const struct type *type)
{
    static const double edges[] = { 0.0,          -0.0,    1.0,          1e21,     1e-5,      DBL_MAX,
                                    DBL_TRUE_MIN, FLT_MAX, FLT_TRUE_MIN, INFINITY, -INFINITY, NAN };
    for (;;) {
        bool narrow = type->kind == TYPE_FLOAT32;
        struct value value = { .natural = random_bits(random) >> (narrow ? 32 : 0) };
        if (one_in(random, 2)) {
            double chosen = one_in(random, 2) ? PICK(random, edges) : (double)between(random, -99999, 99999) / 100;
            value = narrow ? (struct value){ .float32 = (float)chosen } : (struct value){ .float64 = chosen };
        }
        double number = narrow ? value.float32 : value.float64;
        if (random->finite_only && !isfinite(number))
            continue;
        if (random->json_only && isnan(number))
            return narrow ? (struct value){ .float32 = NAN } : (struct value){ .float64 = NAN };
        return value;
    }
}

static unsigned __int128 random_coefficient(struct random_rows *random, unsigned most_digits)
{
    unsigned __int128 limit = decimal_power_of_ten((unsigned)between(random, 0, most_digits));
    unsigned __int128 bits = (unsigned __int128)random_bits(random) << 64;
    return one_in(random, 8) ? limit - 1 : (bits | random_bits(random)) % limit;
}

static struct value random_decimal(struct random_rows *random, const struct type *type, struct arena *arena)
{
    struct decimal_limits limits = decimal_limits_of(type->kind);
    struct decimal *decimal = arena_calloc(arena, 1, sizeof *decimal);
    decimal->negative = one_in(random, 2);
    if (type->precision) {
        decimal->coefficient = random_coefficient(random, type->precision);
        decimal->exponent = -type->scale;
        decimal->negative &= decimal->coefficient != 0;
    } else if (!random->finite_only && one_in(random, 10)) {
        decimal->form = (enum decimal_form)between(random, DECIMAL_INFINITE, DECIMAL_SIGNALLING_NAN);
        decimal->coefficient = decimal->form == DECIMAL_INFINITE ? 0 : random_coefficient(random, limits.digits - 1);
    } else {
        decimal->coefficient = random_coefficient(random, limits.digits);
        decimal->exponent =
            (int32_t)(one_in(random, 4) ? between(random, limits.least_exponent, limits.greatest_exponent)
                                        : between(random, -12, 3));
    }
    return (struct value){ .decimal = decimal };
}

static struct value random_moment(struct random_rows *random, const struct type *type)
{
    static const uint32_t units[] = { 1, 1000, 1000000, 1000000000 };
    int64_t day = one_in(random, 2) ? between(random, FIRST_DAY, LAST_DAY) : between(random, -10, 30000);
    if (type->kind == TYPE_DATE)
        return (struct value){ .integer = day };
    struct value value = { .seconds = between(random, 0, SECONDS_PER_DAY - 1) };
    value.nanos = (uint32_t)between(random, 0, 999999999);
    value.nanos -= value.nanos % PICK(random, units);
    if (type->kind != TYPE_TIME)
        value.seconds += day * SECONDS_PER_DAY;
    if (type->kind == TYPE_TIMESTAMP && !random->json_only && one_in(random, 4)) {
        value.seconds = (int64_t)random_bits(random);
        value.machine = (int32_t)random_bits(random);
    }
    return value;
}

static struct bytes random_piece(struct random_rows *random, const struct type *type)
{
    static const char *const text[] = { "a",  "Z",  "7",  " ",  "word", "null", ",", ";",  "#",      "\"",     "'",
                                        "\\", "\n", "\r", "\t", "\x01", "\x7f", "é", "日", "\u2028", "\uffff", "😀" };
    static const char *const lone_surrogates[] = { "\xed\xa0\x80-", "-\xed\xbf\xbf" };
    static const char *const not_utf8[] = { "\xff", "\x80", "\xc3", "\xc0\xaf", "\xed\xa0\x80" };
    if (!random->no_nul && one_in(random, 30))
        return (struct bytes){ "", 1 };
    if (type->kind == TYPE_BLOB ? one_in(random, 2) : !random->json_only && one_in(random, 20))
        return bytes_of(type->kind == TYPE_USTRING ? PICK(random, lone_surrogates) : PICK(random, not_utf8));
    return bytes_of(PICK(random, text));
}

static struct value random_string(struct random_rows *random, const struct type *type, struct arena *arena)
{
    struct buffer text = { 0 };
    for (int64_t pieces = between(random, 0, one_in(random, 10) ? 150 : 8); pieces; pieces--) {
        struct bytes piece = random_piece(random, type);
        if (!type->bound || text.size + piece.size <= type->bound)
            buffer_append(&text, piece.data, piece.size);
    }
    struct value value = { .data = arena_copy(arena, buffer_bytes(&text)), .size = (uint32_t)text.size };
    buffer_free(&text);
    return value;
}

static struct value random_xml(struct random_rows *random)
{
    static const char *const documents[] = { "", "<a/>", "<a b=\"1\">é &amp;\n</a>" };
    return value_of_bytes(bytes_of(PICK(random, documents)));
}

static struct value random_collection(struct random_rows *random, const struct type *type, struct arena *arena)
{
    size_t stride = type->key ? 2 : 1;
    bool large = !type_is_composite(type->element) && one_in(random, 30);
    int64_t most = large ? 140 : 4;
    size_t tries = (size_t)between(random, 0, type->bound && type->bound < most ? type->bound : most);
    struct value *items = arena_calloc(arena, tries * stride, sizeof *items);
    struct value value = { .items = items };
    while (tries--) {
        struct value *next = &items[value.size * stride];
        for (size_t i = 0; i < stride; i++)
            next[i] = random_value(random, type_of_item(type, i), arena);
        bool repeated = false;
        for (const struct value *key = items; type->kind != TYPE_LIST && key < next; key += stride)
            repeated |= value_equal(type_of_item(type, 0), key, next);
        value.size += !repeated;
    }
    return value;
}

static struct value random_items(struct random_rows *random, const struct type *type, struct arena *arena)
{
    size_t count = type_item_count(type, NULL);
    struct value *items = arena_calloc(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = random_value(random, type_of_item(type, i), arena);
    return (struct value){ .items = items, .size = (uint32_t)count };
}

struct value random_value(struct random_rows *random, const struct type *type, struct arena *arena)
{
    if (type->optional && one_in(random, 3))
        return VALUE_NULL;
    if (type_is_integer(type))
        return random_integer(random, type);
    if (type_is_float(type))
        return random_float(random, type);
    if (type_is_decimal(type))
        return random_decimal(random, type, arena);
    if (type_is_string(type) || type->kind == TYPE_BLOB)
        return random_string(random, type, arena);
    if (type_is_complex(type) || type->kind == TYPE_TUPLE)
        return random_items(random, type, arena);
    if (type->element)
        return random_collection(random, type, arena);
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return (struct value){ .boolean = one_in(random, 2) };
    case TYPE_ENUM:
        return (struct value){ .natural = random_below(random, type->count) };
    case TYPE_XML:
        return random_xml(random);
    default:
        return random_moment(random, type);
    }
}

const struct value *random_row(struct random_rows *random, const struct schema *schema, struct arena *arena)
{
    return random_items(random, schema->tuple, arena).items;
}

static bool decimals_identical(const struct decimal *a, const struct decimal *b)
{
    return a->form == b->form && a->negative == b->negative && a->coefficient == b->coefficient &&
           (a->form != DECIMAL_FINITE || a->exponent == b->exponent);
}

bool values_identical(const struct type *type, const struct value *a, const struct value *b)
{
    if (value_is_null(a) || value_is_null(b))
        return value_is_null(a) && value_is_null(b);
    if (type_is_float(type))
        return memcmp(a, b, type->kind == TYPE_FLOAT32 ? sizeof(float) : sizeof(double)) == 0;
    if (type_is_decimal(type))
        return decimals_identical(a->decimal, b->decimal);
    if (!type_is_composite(type) && !type_is_complex(type))
        return value_equal(type, a, b);
    size_t count = type_item_count(type, a);
    bool identical = count == type_item_count(type, b);
    for (size_t i = 0; identical && i < count; i++)
        identical = values_identical(type_of_item(type, i), &a->items[i], &b->items[i]);
    return identical;
}

bool rows_identical(const struct schema *schema, const struct value *a, const struct value *b)
{
    return values_identical(schema->tuple, &(struct value){ .items = a }, &(struct value){ .items = b });
}
