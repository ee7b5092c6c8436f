/* Each function reads the value at `at` and returns its end, or NULL if it is a bad one. */
#include "codec/bin/read.h"

#include <inttypes.h>

#include "codec/bin/decimal_bytes.h"
#include "codec/bin/skip.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"
#include "codec/value_compare.h"

struct reader {
    struct bytes tuple;
    struct arena *arena;
    struct error *err;
    size_t nested_fields;
};

static const char *read_uncommon(const struct bin_node *node, const char *at, struct value *out, struct reader *reader);

static const char *step_over(const struct bin_node *node, const char *at, const struct reader *reader)
{
    return reader->tuple.data + bin_skip(node->steps, reader->tuple, (size_t)(at - reader->tuple.data));
}

static inline const char *read_unsigned(const char *at, size_t width, struct value *out)
{
    *out = (struct value){ .natural = bin_load(at, width) };
    return at + width;
}

static inline const char *read_signed(const char *at, size_t width, struct value *out)
{
    size_t spare_bits = 64 - 8 * width;
    *out = (struct value){ .integer = (int64_t)(bin_load(at, width) << spare_bits) >> spare_bits };
    return at + width;
}

static inline const char *read_float32(const char *at, struct value *out)
{
    uint32_t bits = (uint32_t)bin_load(at, 4);
    *out = (struct value){ 0 };
    memcpy(&out->float32, &bits, sizeof bits);
    return at + 4;
}

static inline const char *read_string(const char *at, struct value *out)
{
    uint32_t size = 0;
    at = bin_load_size(at, &size);
    *out = (struct value){ .data = at, .size = size };
    return at + size;
}

static inline const char *read_moment(const char *at, bool has_machine, struct value *out, struct reader *reader)
{
    uint32_t nanos = (uint32_t)bin_load(at + 8, 4);
    if (UNLIKELY(nanos >= NANOS_PER_SECOND)) {
        bin_refuse_nanos(nanos, reader->err);
        return NULL;
    }
    int32_t machine = has_machine ? (int32_t)bin_load(at + 12, 4) : 0;
    *out = (struct value){ .seconds = (int64_t)bin_load(at, 8), .nanos = nanos, .machine = machine };
    return at + (has_machine ? 16 : 12);
}

static ALWAYS_INLINE const char *read_value(const struct bin_node *node, const char *at, struct value *out,
                                            struct reader *reader)
{
    if (UNLIKELY(node->optional) && !*at++) {
        *out = VALUE_NULL;
        return at;
    }
    switch (node->kind) {
    case TYPE_BOOLEAN:
        *out = (struct value){ .boolean = *at != 0 };
        return at + 1;
    case TYPE_INT8:
        return read_signed(at, 1, out);
    case TYPE_INT16:
        return read_signed(at, 2, out);
    case TYPE_INT32:
        return read_signed(at, 4, out);
    case TYPE_UINT8:
        return read_unsigned(at, 1, out);
    case TYPE_UINT16:
        return read_unsigned(at, 2, out);
    case TYPE_UINT32:
        return read_unsigned(at, 4, out);
    case TYPE_INT64:
    case TYPE_UINT64:
    case TYPE_FLOAT64:
    case TYPE_DATE:
        return read_unsigned(at, 8, out);
    case TYPE_FLOAT32:
        return read_float32(at, out);
    case TYPE_TIMESTAMP:
        return read_moment(at, true, out, reader);
    case TYPE_RSTRING:
        return LIKELY(!node->count_width) ? read_string(at, out) : read_uncommon(node, at, out, reader);
    default:
        return read_uncommon(node, at, out, reader);
    }
}

static ALWAYS_INLINE const char *read_fields(const struct bin_node *node, size_t count, const bool *wanted,
                                             const char *at, struct value *out, struct reader *reader)
{
    const struct bin_node *fields = node->items;
    struct value *items = arena_alloc(reader->arena, count * sizeof *items);
    *out = (struct value){ .items = items, .size = (uint32_t)count };
    for (size_t i = 0; i < count; i++) {
        at = wanted && !wanted[i] ? step_over(&fields[i], at, reader) : read_value(&fields[i], at, &items[i], reader);
        if (UNLIKELY(!at)) {
            error_in_column(reader->err, node->type->fields[i].name);
            return NULL;
        }
    }
    return at;
}

static const char *read_members(const struct bin_node *node, size_t count, const char *at, struct value *items,
                                struct reader *reader)
{
    size_t each = bin_member_items(node);
    for (size_t i = 0; at && i < count * each; i++)
        at = read_value(&node->items[i & (each - 1)], at, &items[i], reader);
    return at;
}

static const char *read_count(const struct bin_node *node, const char *at, uint32_t *count, struct reader *reader)
{
    if (!node->count_width)
        return bin_load_size(at, count);
    *count = (uint32_t)bin_load(at, node->count_width);
    return type_check_bound(node->type, *count, reader->err) ? at + node->count_width : NULL;
}

/* The members of a bounded set or map lie in any slots, and the flags behind the slots say which. */
static bool read_flagged_slots(const struct bin_node *node, size_t count, const char *at, const char *flags,
                               struct value *items, struct reader *reader)
{
    size_t used = 0;
    for (size_t slot = 0; slot < node->type->bound; slot++)
        used += flags[slot] != 0;
    if (used != count)
        return error_set(reader->err, "the %s counts %zu members, and %zu of its slots are in use",
                         type_kind_name(node->kind), count, used);

    size_t each = bin_member_items(node);
    for (const struct value *end = items + count * each; at && items < end; flags++) {
        if (*flags) {
            at = read_members(node, 1, at, items, reader);
            items += each;
        } else {
            for (size_t i = 0; i < each; i++)
                at = step_over(&node->items[i], at, reader);
        }
    }
    return at != NULL;
}

static const char *read_slots(const struct bin_node *node, size_t count, const char *at, struct value *items,
                              struct reader *reader)
{
    const char *end = step_over(node, at - node->count_width - node->optional, reader);
    bool good = node->kind == TYPE_LIST ? read_members(node, count, at, items, reader) != NULL
                                        : read_flagged_slots(node, count, at, end - node->type->bound, items, reader);
    return good ? end : NULL;
}

static const char *read_collection(const struct bin_node *node, const char *at, struct value *out,
                                   struct reader *reader)
{
    uint32_t count = 0;
    at = read_count(node, at, &count, reader);
    if (!at)
        return NULL;
    struct value *items = arena_alloc(reader->arena, count * bin_member_items(node) * sizeof *items);
    *out = (struct value){ .items = items, .size = count };
    at = node->count_width ? read_slots(node, count, at, items, reader) : read_members(node, count, at, items, reader);
    if (!at || node->kind == TYPE_LIST)
        return at;
    return value_check_unique(node->type, out, reader->arena, reader->err) ? at : NULL;
}

static const char *read_bounded_string(const struct bin_node *node, const char *at, struct value *out,
                                       struct reader *reader)
{
    uint32_t size = 0;
    at = read_count(node, at, &size, reader);
    *out = (struct value){ .data = at, .size = size };
    return at ? at + node->type->bound + 1 : NULL;
}

static const char *read_ustring(const char *at, struct value *out, struct reader *reader)
{
    uint32_t units = 0;
    at = bin_load_size(at, &units);
    char *text = arena_alloc(reader->arena, 3 * (size_t)units);
    *out = (struct value){ .data = text, .size = (uint32_t)(wtf8_from_utf16be(at, units, text) - text) };
    return at + 2 * (size_t)units;
}

static const char *read_blob(const char *at, struct value *out)
{
    *out = (struct value){ .data = at + 8, .size = (uint32_t)bin_load(at, 8) };
    return out->data + out->size;
}

static const char *read_enum(const struct bin_node *node, const char *at, struct value *out, struct reader *reader)
{
    at = read_unsigned(at, 4, out);
    if (out->natural < node->type->count)
        return at;
    bin_refuse_enum(node->type, out->natural, reader->err);
    return NULL;
}

static const char *read_time(const char *at, struct value *out, struct reader *reader)
{
    at = read_moment(at, false, out, reader);
    if (!at || (out->seconds >= 0 && out->seconds <= SECONDS_PER_DAY))
        return at;
    error_set(reader->err, "expected a time of day, found %" PRId64 " seconds", out->seconds);
    return NULL;
}

static const char *read_decimal(const struct bin_node *node, const char *at, struct value *out, struct reader *reader)
{
    struct decimal *decimal = arena_alloc(reader->arena, sizeof *decimal);
    *out = (struct value){ .decimal = decimal };
    return bin_read_decimal(node->type, at, decimal, reader->err);
}

/* Tuples within tuples take no bytes of their own, so a short record could stand for any number of values. */
static const char *read_nested(const struct bin_node *node, const char *at, struct value *out, struct reader *reader)
{
    size_t count = type_item_count(node->type, out);
    reader->nested_fields += count;
    if (LIKELY(reader->nested_fields <= reader->tuple.size + ROW_MAX_FREE_FIELDS))
        return read_fields(node, count, NULL, at, out, reader);
    error_set(reader->err, "the row's tuples have over %d more fields than it has bytes", ROW_MAX_FREE_FIELDS);
    return NULL;
}

static const char *read_uncommon(const struct bin_node *node, const char *at, struct value *out, struct reader *reader)
{
    switch (node->kind) {
    case TYPE_RSTRING:
        return read_bounded_string(node, at, out, reader);
    case TYPE_USTRING:
        return read_ustring(at, out, reader);
    case TYPE_XML:
        return read_string(at + 1, out);
    case TYPE_BLOB:
        return read_blob(at, out);
    case TYPE_ENUM:
        return read_enum(node, at, out, reader);
    case TYPE_TIME:
        return read_time(at, out, reader);
    case TYPE_DATETIME:
        return read_moment(at, false, out, reader);
    case TYPE_LIST:
    case TYPE_SET:
    case TYPE_MAP:
        return read_collection(node, at, out, reader);
    case TYPE_COMPLEX32:
    case TYPE_COMPLEX64:
    case TYPE_TUPLE:
        return read_nested(node, at, out, reader);
    default:
        return read_decimal(node, at, out, reader);
    }
}

const struct value *bin_read_tuple(const struct bin_node *root, struct bytes tuple, const bool *wanted,
                                   struct arena *arena, struct error *err)
{
    struct reader reader = { tuple, arena, err };
    struct value row;
    /* Two calls, so that the usual one is compiled without the test for each column. */
    const char *end = wanted ? read_fields(root, root->type->count, wanted, tuple.data, &row, &reader)
                             : read_fields(root, root->type->count, NULL, tuple.data, &row, &reader);
    return end ? row.items : NULL;
}
