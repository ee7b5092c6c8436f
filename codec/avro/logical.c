#include "codec/avro/logical.h"

#include <endian.h>
#include <inttypes.h>

#include "codec/avro/binary.h"
#include "codec/scalar/decimal.h"
#include "codec/scalar/hex.h"
#include "codec/scalar/utf8.h"

enum { UUID_TEXT_SIZE = 36, DURATION_PARTS = 3 };

static const uint8_t uuid_groups[] = { 4, 2, 2, 2, 6 };

/* Returns the remainder. */
static unsigned divide_by_ten(uint8_t *digits, size_t size)
{
    unsigned rest = 0;
    for (size_t i = 0; i < size; i++) {
        rest = rest << 8 | digits[i];
        digits[i] = (uint8_t)(rest / 10);
        rest %= 10;
    }
    return rest;
}

static bool load_coefficient(const uint8_t *digits, size_t size, struct decimal *out)
{
    out->coefficient = 0;
    for (size_t i = 0; i < size; i++) {
        if (out->coefficient >> 120)
            return false;
        out->coefficient = out->coefficient << 8 | digits[i];
    }
    return out->coefficient < decimal_power_of_ten(DECIMAL_MAX_DIGITS);
}

/* From big-endian two's complement. A number of over 38 digits fits if the rest are zeros. */
static bool read_unscaled(struct bytes bytes, int64_t scale, struct decimal *out, struct error *err)
{
    if (bytes.size > AVRO_LOGICAL_MAX_SIZE || scale > DECIMAL_MAX_EXPONENT || scale < -DECIMAL_MAX_EXPONENT + 1000)
        return error_set(err, "a decimal of %zu bytes with the scale %" PRId64 " is out of range", bytes.size, scale);
    *out = (struct decimal){ .exponent = (int32_t)-scale, .negative = bytes.size && bytes.data[0] & 0x80 };
    uint8_t digits[AVRO_LOGICAL_MAX_SIZE];
    unsigned carry = out->negative;
    for (size_t i = bytes.size; i-- > 0; carry >>= 8) {
        carry += (uint8_t)(out->negative ? ~bytes.data[i] : bytes.data[i]);
        digits[i] = (uint8_t)carry;
    }
    for (; !load_coefficient(digits, bytes.size, out); out->exponent++)
        if (divide_by_ten(digits, bytes.size))
            return error_set(err, "the decimal has more than %d digits", DECIMAL_MAX_DIGITS);
    return true;
}

static bool read_big_decimal(struct bytes bytes, struct decimal *out, struct error *err)
{
    struct avro_input input = { bytes.data + bytes.size, err };
    struct bytes unscaled;
    int64_t scale;
    const char *at = avro_take_bytes(&input, bytes.data, &unscaled);
    return at && avro_take_long(&input, at, &scale) && read_unscaled(unscaled, scale, out, err);
}

static bool read_decimal(const struct avro_node *node, struct bytes bytes, struct arena *arena, struct value *out,
                         struct error *err)
{
    struct decimal *decimal = arena_alloc(arena, sizeof *decimal);
    *out = (struct value){ .decimal = decimal };
    bool ok = node->meaning == AVRO_AS_DECIMAL_TEXT  ? decimal_parse(bytes, decimal, err)
              : node->meaning == AVRO_AS_BIG_DECIMAL ? read_big_decimal(bytes, decimal, err)
                                                     : read_unscaled(bytes, node->scale, decimal, err);
    bool is_bare = node->type.kind == TYPE_DECIMAL && !node->type.precision;
    return ok && (is_bare || decimal_fit(decimal, &node->type, err));
}

static bool read_uint64(struct bytes bytes, struct value *out, struct error *err)
{
    struct decimal decimal;
    if (!read_unscaled(bytes, 0, &decimal, err))
        return false;
    *out = (struct value){ .natural = (uint64_t)decimal.coefficient };
    return (!decimal.negative && decimal.coefficient <= UINT64_MAX) || error_set(err, "the number does not fit uint64");
}

static struct value read_uuid(const char *at, struct arena *arena)
{
    char *text = arena_alloc(arena, UUID_TEXT_SIZE + 1), *end = text;
    for (size_t i = 0; i < COUNT_OF(uuid_groups); at += uuid_groups[i++]) {
        hex_print((struct bytes){ at, uuid_groups[i] }, HEX_LOWER, end);
        end += 2 * uuid_groups[i];
        *end++ = '-';
    }
    return value_of_bytes((struct bytes){ text, UUID_TEXT_SIZE });
}

static struct value read_duration(const char *at, struct arena *arena)
{
    uint32_t parts[DURATION_PARTS];
    memcpy(parts, at, sizeof parts);
    struct value *items = arena_alloc(arena, DURATION_PARTS * sizeof *items);
    for (size_t i = 0; i < DURATION_PARTS; i++)
        items[i] = (struct value){ .natural = le32toh(parts[i]) };
    return (struct value){ .items = items, .size = DURATION_PARTS };
}

bool avro_logical_read(const struct avro_node *node, struct bytes bytes, struct arena *arena, struct value *out,
                       struct error *err)
{
    switch (node->meaning) {
    case AVRO_AS_UUID:
        *out = read_uuid(bytes.data, arena);
        return true;
    case AVRO_AS_DURATION:
        *out = read_duration(bytes.data, arena);
        return true;
    case AVRO_AS_UINT64:
        return read_uint64(bytes, out, err);
    default:
        return read_decimal(node, bytes, arena, out, err);
    }
}

static __int128 unscaled_of(const struct decimal *decimal)
{
    return decimal->negative ? -(__int128)decimal->coefficient : (__int128)decimal->coefficient;
}

static size_t size_of(__int128 number)
{
    size_t size = 1;
    for (number >>= 7; number != 0 && number != -1; number >>= 8)
        size++;
    return size;
}

static char *put_unscaled(__int128 number, size_t size, char *out)
{
    for (size_t i = size; i-- > 0; number >>= 8)
        out[i] = (char)number;
    return out + size;
}

static char *write_unscaled(const struct avro_node *node, __int128 number, char *out, struct error *err)
{
    size_t size = node->kind == AVRO_FIXED ? node->size : size_of(number);
    if (size_of(number) <= size && size <= AVRO_LOGICAL_MAX_SIZE)
        return put_unscaled(number, size, out);
    error_set(err, "the number cannot be written as a fixed of %zu bytes", size);
    return NULL;
}

static char *write_decimal(const struct avro_node *node, struct decimal decimal, char *out, struct error *err)
{
    bool is_big = node->meaning == AVRO_AS_BIG_DECIMAL;
    if (decimal.form != DECIMAL_FINITE ||
        (!is_big && decimal.exponent != -node->scale && !decimal_rescale(&decimal, -node->scale))) {
        error_set(err, "the number is not finite, or does not fit %d digits at the Avro schema's scale",
                  DECIMAL_MAX_DIGITS);
        return NULL;
    }
    __int128 number = unscaled_of(&decimal);
    if (!is_big)
        return write_unscaled(node, number, out, err);
    out = put_unscaled(number, size_of(number), avro_put_long((int64_t)size_of(number), out));
    return avro_put_long(-(int64_t)decimal.exponent, out);
}

static char *write_uuid(struct bytes text, char *out, struct error *err)
{
    const char *at = text.data;
    bool ok = text.size == UUID_TEXT_SIZE;
    for (size_t i = 0; ok && i < COUNT_OF(uuid_groups); out += uuid_groups[i++]) {
        ok = (!i || *at++ == '-') && hex_parse((struct bytes){ at, 2 * (size_t)uuid_groups[i] }, out, err);
        at += 2 * uuid_groups[i];
    }
    if (!ok)
        error_set(err, "expected a UUID, found %s", excerpt_of(text).text);
    return ok ? out : NULL;
}

static char *write_duration(const struct value *items, char *out)
{
    uint32_t parts[DURATION_PARTS];
    for (size_t i = 0; i < DURATION_PARTS; i++)
        parts[i] = htole32((uint32_t)items[i].natural);
    return mempcpy(out, parts, sizeof parts);
}

char *avro_logical_write(const struct avro_node *node, const struct value *value, char *out, struct error *err)
{
    switch (node->meaning) {
    case AVRO_AS_UUID:
        return write_uuid(value_bytes(value), out, err);
    case AVRO_AS_DURATION:
        return write_duration(value->items, out);
    case AVRO_AS_UINT64:
        return write_unscaled(node, value->natural, out, err);
    case AVRO_AS_DECIMAL_TEXT:
        return decimal_print(value->decimal, out);
    default:
        return write_decimal(node, *value->decimal, out, err);
    }
}
