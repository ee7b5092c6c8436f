/* Each function reads the value at `at` and returns its end, or NULL if it is a bad one. */
#include <endian.h>
#include <inttypes.h>
#include <sys/param.h>

#include "codec/avro/binary.h"
#include "codec/avro/datum.h"
#include "codec/avro/logical.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"
#include "codec/value_compare.h"

struct reader {
    struct avro_input input;
    struct arena *arena;
    size_t values_left;
};

static const char *read_uncommon(struct reader *reader, const struct avro_node *node, const char *at,
                                 struct value *out);

static inline struct value *new_values(struct reader *reader, size_t count)
{
    if (UNLIKELY(count > reader->values_left)) {
        error_set(reader->input.err, "the row has more values than max_tuple_size has bytes");
        return NULL;
    }
    reader->values_left -= count;
    return arena_alloc(reader->arena, count * sizeof(struct value));
}

static const char *refuse_range(struct reader *reader, const struct avro_node *node, int64_t number)
{
    error_set(reader->input.err, "expected %" PRId64 " to %" PRId64 " for the %s, found %" PRId64, node->least,
              node->greatest, type_kind_name(node->type.kind), number);
    return NULL;
}

static ALWAYS_INLINE const char *read_integer(struct reader *reader, const struct avro_node *node, const char *at,
                                              struct value *out)
{
    int64_t number;
    at = avro_take_long(&reader->input, at, &number);
    *out = (struct value){ .integer = number };
    return LIKELY(number >= node->least && number <= node->greatest) ? at : refuse_range(reader, node, number);
}

static inline const char *read_moment(struct reader *reader, const struct avro_node *node, const char *at,
                                      struct value *out)
{
    at = read_integer(reader, node, at, out);
    int64_t ticks = node->ticks_a_second, rest = out->integer % ticks;
    *out = (struct value){ .seconds = floor_divide(out->integer, ticks),
                           .nanos =
                               (uint32_t)(rest < 0 ? rest + ticks : rest) * (NANOS_PER_SECOND / node->ticks_a_second) };
    return at;
}

static inline const char *read_boolean(struct reader *reader, const char *at, struct value *out)
{
    if (!avro_step(&reader->input, at, 1))
        return NULL;
    *out = (struct value){ .boolean = *at };
    if (LIKELY((uint8_t)*at <= 1))
        return at + 1;
    error_set(reader->input.err, "expected 0 or 1 for a boolean, found %u", (uint8_t)*at);
    return NULL;
}

static inline const char *read_float32(struct reader *reader, const char *at, struct value *out)
{
    uint32_t bits = 0;
    const char *end = avro_step(&reader->input, at, sizeof bits);
    if (end)
        memcpy(&bits, at, sizeof bits);
    bits = le32toh(bits);
    *out = (struct value){ 0 };
    memcpy(&out->float32, &bits, sizeof bits);
    return end;
}

static inline const char *read_float64(struct reader *reader, const char *at, struct value *out)
{
    uint64_t bits = 0;
    const char *end = avro_step(&reader->input, at, sizeof bits);
    if (end)
        memcpy(&bits, at, sizeof bits);
    *out = (struct value){ .natural = le64toh(bits) };
    return end;
}

static bool check_text(const struct type *type, struct bytes text, struct error *err)
{
    if (type->kind == TYPE_USTRING && !utf8_is_valid(text))
        return error_set(err, "expected UTF-8, found %s", excerpt_of(text).text);
    return type_check_bound(type, text.size, err);
}

static ALWAYS_INLINE const char *read_text(struct reader *reader, const struct avro_node *node, const char *at,
                                           struct value *out)
{
    struct bytes text;
    at = avro_take_bytes(&reader->input, at, &text);
    *out = value_of_bytes(text);
    if (LIKELY(node->type.kind == TYPE_RSTRING && !node->type.bound) || !at)
        return at;
    return check_text(&node->type, text, reader->input.err) ? at : NULL;
}

static ALWAYS_INLINE const char *read_value(struct reader *reader, const struct avro_node *node, const char *at,
                                            struct value *out)
{
    switch (node->meaning) {
    case AVRO_AS_BOOLEAN:
        return read_boolean(reader, at, out);
    case AVRO_AS_INTEGER:
        return read_integer(reader, node, at, out);
    case AVRO_AS_FLOAT32:
        return read_float32(reader, at, out);
    case AVRO_AS_FLOAT64:
        return read_float64(reader, at, out);
    case AVRO_AS_MOMENT:
        return read_moment(reader, node, at, out);
    case AVRO_AS_TEXT:
        return read_text(reader, node, at, out);
    default:
        return read_uncommon(reader, node, at, out);
    }
}

static const char *read_fields(struct reader *reader, const struct avro_node *node, const bool *wanted, const char *at,
                               struct value *out)
{
    struct value *items = new_values(reader, node->count);
    *out = (struct value){ .items = items, .size = node->count };
    for (uint32_t i = 0; items && i < node->count; i++) {
        const struct avro_node *field = node->items[i];
        at = wanted && !wanted[i] ? avro_skip(&reader->input, field, at) : read_value(reader, field, at, &items[i]);
        if (UNLIKELY(!at)) {
            if (node->type.kind == TYPE_TUPLE)
                error_in_column(reader->input.err, node->type.fields[i].name);
            return NULL;
        }
    }
    return items ? at : NULL;
}

struct members {
    struct value *items;
    size_t count, capacity;
};

/* Most collections come in one block. For the others, room doubles so that the copying stays linear. */
static bool make_room(struct reader *reader, struct members *members, size_t more)
{
    if (members->count + more <= members->capacity)
        return true;
    members->capacity = MAX(members->count + more, MIN(2 * members->capacity, reader->values_left));
    struct value *items = new_values(reader, members->capacity);
    if (items && members->count)
        memcpy(items, members->items, members->count * sizeof *items);
    members->items = items;
    return items != NULL;
}

static const char *read_collection(struct reader *reader, const struct avro_node *node, const char *at,
                                   struct value *out)
{
    static struct value none[1];
    struct members members = { none };
    size_t count;
    while (at && (at = avro_take_count(&reader->input, node, at, &count)) && count) {
        if (!make_room(reader, &members, count * node->count))
            return NULL;
        for (size_t i = 0; at && i < count * node->count; i++)
            at = read_value(reader, node->items[i & (node->count - 1)], at, &members.items[members.count++]);
    }
    *out = (struct value){ .items = members.items, .size = (uint32_t)(members.count / node->count) };
    struct error *err = reader->input.err;
    if (!at || !type_check_bound(&node->type, out->size, err))
        return NULL;
    return node->type.kind == TYPE_LIST || value_check_unique(&node->type, out, reader->arena, err) ? at : NULL;
}

static const char *read_union(struct reader *reader, const struct avro_node *node, const char *at, struct value *out)
{
    uint32_t branch;
    if (!(at = avro_take_branch(&reader->input, node, at, &branch)))
        return NULL;
    if (node->meaning == AVRO_AS_CHOICE && branch != node->null_branch) {
        struct value *items = new_values(reader, node->type.count);
        if (!items)
            return NULL;
        for (uint32_t i = 0; i < node->type.count; i++)
            items[i] = VALUE_NULL;
        *out = (struct value){ .items = items, .size = node->type.count };
        out = &items[avro_branch_field(node, branch)];
    }
    return read_value(reader, node->items[branch], at, out);
}

static const char *read_bytes(struct reader *reader, const struct avro_node *node, const char *at, struct value *out)
{
    struct bytes bytes = { at, node->size };
    at = node->kind == AVRO_FIXED ? avro_step(&reader->input, at, node->size)
                                  : avro_take_bytes(&reader->input, at, &bytes);
    *out = value_of_bytes(bytes);
    if (!at || node->meaning == AVRO_AS_BLOB)
        return at;
    return avro_logical_read(node, bytes, reader->arena, out, reader->input.err) ? at : NULL;
}

static const char *read_uncommon(struct reader *reader, const struct avro_node *node, const char *at, struct value *out)
{
    switch (node->meaning) {
    case AVRO_AS_NULL:
        *out = VALUE_NULL;
        return at;
    case AVRO_AS_PRESENCE:
        *out = (struct value){ .boolean = true };
        return at;
    case AVRO_AS_FIELDS:
        return read_fields(reader, node, NULL, at, out);
    case AVRO_AS_COLLECTION:
        return read_collection(reader, node, at, out);
    case AVRO_AS_OPTIONAL:
    case AVRO_AS_CHOICE:
        return read_union(reader, node, at, out);
    default:
        return read_bytes(reader, node, at, out);
    }
}

const struct value *avro_read_datum(const struct avro_node *root, struct bytes datum, const bool *wanted,
                                    size_t max_values, struct arena *arena, struct error *err)
{
    struct reader reader = { { datum.data + datum.size, err }, arena, max_values };
    struct value row;
    const char *end = read_fields(&reader, root, wanted, datum.data, &row);
    if (end && end != reader.input.end)
        error_set(err, "the row ends after %td of its %zu bytes, so it was written with another schema",
                  end - datum.data, datum.size);
    return end == reader.input.end ? row.items : NULL;
}
