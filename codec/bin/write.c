/* Each function writes a value at `at` and returns its end, or NULL if it has no safe form. The position stays out of
 * the buffer until the tuple is done, so that it can stay in a register. */
#include "codec/bin/write.h"

#include "codec/bin/decimal_bytes.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"
#include "codec/scalar/xml.h"

/* Every value starts with this much room: enough for its flag, any scalar or count, and what bin_store overwrites. */
enum { HEADROOM = 1 + BIN_LONGEST_SCALAR + 8 };

struct writer {
    struct buffer *out; /* its size is where the tuple starts */
    const char *end;    /* of its capacity */
    size_t limit;
    struct error *err;
};

static char *write_uncommon(const struct bin_node *node, const struct value *value, char *at, struct writer *writer);

static size_t written(const struct writer *writer, const char *at)
{
    return (size_t)(at - writer->out->data) - writer->out->size;
}

static char *grow(struct writer *writer, size_t used, size_t more)
{
    char *start = buffer_reserve(writer->out, used + more);
    writer->end = writer->out->data + writer->out->capacity;
    return start + used;
}

static inline char *make_room(struct writer *writer, char *at, size_t size)
{
    return LIKELY((size_t)(writer->end - at) >= size) ? at : grow(writer, written(writer, at), size);
}

static bool check_limit(const struct writer *writer, size_t size)
{
    return size <= writer->limit ||
           error_set(writer->err, "the tuple takes at least %zu bytes as bin, and max_tuple_size is %zu", size,
                     writer->limit);
}

/* Four overlapping moves cover any size from 4 to 16, with no branch on a size that changes from row to row. */
static inline void copy_short(char *to, const char *from, size_t size)
{
    size_t second = size / 8 * 4;
    memcpy(to, from, 4);
    memcpy(to + second, from + second, 4);
    memcpy(to + size - 4 - second, from + size - 4 - second, 4);
    memcpy(to + size - 4, from + size - 4, 4);
}

static inline char *write_bytes(const struct value *value, char *at, struct writer *writer)
{
    size_t size = value->size;
    at = make_room(writer, at, size);
    if (size >= 4 && size <= 16)
        copy_short(at, value->data, size);
    else if (size)
        memcpy(at, value->data, size);
    return at + size;
}

static char *write_zeros(size_t size, char *at, struct writer *writer)
{
    return (char *)memset(make_room(writer, at, size), 0, size) + size;
}

static inline char *write_float32(const struct value *value, char *at)
{
    uint32_t bits = 0;
    memcpy(&bits, &value->float32, sizeof bits);
    return bin_store(at, bits, 4);
}

static inline char *write_moment(const struct value *value, bool has_machine, char *at, struct writer *writer)
{
    if (UNLIKELY(value->nanos >= NANOS_PER_SECOND)) {
        bin_refuse_nanos(value->nanos, writer->err);
        return NULL;
    }
    at = bin_store(at, value->natural, 8);
    at = bin_store(at, value->nanos, 4);
    return has_machine ? bin_store(at, (uint32_t)value->machine, 4) : at;
}

static char *write_null(const struct bin_node *node, char *at, struct writer *writer)
{
    if (node->optional)
        return bin_store(at, 0, 1);
    error_set(writer->err, "expected %s, found null", type_kind_name(node->kind));
    return NULL;
}

static ALWAYS_INLINE char *write_value(const struct bin_node *node, const struct value *value, char *at,
                                       struct writer *writer)
{
    at = make_room(writer, at, HEADROOM);
    if (UNLIKELY(value_is_null(value)))
        return write_null(node, at, writer);
    if (UNLIKELY(node->optional))
        *at++ = 1;
    switch (node->kind) {
    case TYPE_BOOLEAN:
        return bin_store(at, value->boolean, 1);
    case TYPE_INT8:
    case TYPE_UINT8:
        return bin_store(at, value->natural, 1);
    case TYPE_INT16:
    case TYPE_UINT16:
        return bin_store(at, value->natural, 2);
    case TYPE_INT32:
    case TYPE_UINT32:
        return bin_store(at, value->natural, 4);
    case TYPE_INT64:
    case TYPE_UINT64:
    case TYPE_FLOAT64:
    case TYPE_DATE:
        return bin_store(at, value->natural, 8);
    case TYPE_FLOAT32:
        return write_float32(value, at);
    case TYPE_TIMESTAMP:
        return write_moment(value, true, at, writer);
    case TYPE_RSTRING:
        return LIKELY(!node->count_width) ? write_bytes(value, bin_store_size(at, value->size), writer)
                                          : write_uncommon(node, value, at, writer);
    default:
        return write_uncommon(node, value, at, writer);
    }
}

static ALWAYS_INLINE char *write_fields(const struct bin_node *node, const struct value *items, size_t count, char *at,
                                        struct writer *writer)
{
    const struct bin_node *fields = node->items;
    for (size_t i = 0; i < count; i++) {
        at = write_value(&fields[i], &items[i], at, writer);
        if (UNLIKELY(!at)) {
            error_in_column(writer->err, node->type->fields[i].name);
            return NULL;
        }
    }
    return at;
}

static char *write_count(const struct bin_node *node, uint32_t count, char *at, struct writer *writer)
{
    if (!node->count_width)
        return bin_store_size(at, count);
    return type_check_bound(node->type, count, writer->err) ? bin_store(at, count, node->count_width) : NULL;
}

static void complete_default(const struct bin_node *node, char *at);

static void complete_default_members(const struct bin_node *node, size_t count, char *at)
{
    size_t each = bin_member_items(node);
    if (node->items[0].default_is_zeros && node->items[each - 1].default_is_zeros)
        return;
    for (size_t i = 0; i < count * each; at += node->items[i++ % each].least_size)
        complete_default(&node->items[i % each], at);
}

/* Turns zero bytes into the default value, as a TCPSink has it in an unused slot. */
static void complete_default(const struct bin_node *node, char *at)
{
    if (node->default_is_zeros)
        return;
    if (node->kind == TYPE_XML) {
        *at = 1;
    } else if (node->kind == TYPE_TUPLE) {
        for (uint32_t i = 0; i < node->type->count; at += node->items[i++].least_size)
            complete_default(&node->items[i], at);
    } else if (node->count_width) {
        complete_default_members(node, node->type->bound, at + node->count_width);
    } else {
        bin_write_zero_decimal(node->kind, at);
    }
}

/* What follows the members of a bounded collection, which take its first slots. */
static char *write_spare_slots(const struct bin_node *node, uint32_t used, char *at, struct writer *writer)
{
    size_t bound = node->type->bound;
    size_t spare_size = (bound - used) * bin_least_member_size(node);
    at = write_zeros(spare_size, at, writer);
    complete_default_members(node, bound - used, at - spare_size);
    if (node->kind == TYPE_LIST)
        return at;
    at = write_zeros(bound, at, writer);
    memset(at - bound, 1, used);
    return at;
}

static char *write_collection(const struct bin_node *node, const struct value *value, char *at, struct writer *writer)
{
    size_t each = bin_member_items(node);
    at = write_count(node, value->size, at, writer);
    for (size_t i = 0; at && i < value->size * each; i++) {
        if (!check_limit(writer, written(writer, at))) /* on the way, as small values can have large bounds */
            return NULL;
        at = write_value(&node->items[i & (each - 1)], &value->items[i], at, writer);
    }
    return at && node->count_width ? write_spare_slots(node, value->size, at, writer) : at;
}

static char *write_bounded_string(const struct bin_node *node, const struct value *value, char *at,
                                  struct writer *writer)
{
    at = write_count(node, value->size, at, writer);
    return at ? write_zeros(node->type->bound - value->size + 1, write_bytes(value, at, writer), writer) : NULL;
}

static char *write_ustring(const struct value *value, char *at, struct writer *writer)
{
    at = bin_store_size(at, wtf8_utf16_units(value_bytes(value)));
    return wtf8_to_utf16be(value_bytes(value), make_room(writer, at, 2 * (size_t)value->size));
}

static char *write_xml(const struct value *value, char *at, struct writer *writer)
{
    if (!xml_check(value_bytes(value), writer->err))
        return NULL;
    return write_bytes(value, bin_store_size(bin_store(at, 1, 1), value->size), writer);
}

static char *write_enum(const struct bin_node *node, const struct value *value, char *at, struct writer *writer)
{
    if (value->natural < node->type->count)
        return bin_store(at, value->natural, 4);
    bin_refuse_enum(node->type, value->natural, writer->err);
    return NULL;
}

static char *write_uncommon(const struct bin_node *node, const struct value *value, char *at, struct writer *writer)
{
    switch (node->kind) {
    case TYPE_RSTRING:
        return write_bounded_string(node, value, at, writer);
    case TYPE_USTRING:
        return write_ustring(value, at, writer);
    case TYPE_XML:
        return write_xml(value, at, writer);
    case TYPE_BLOB:
        return write_bytes(value, bin_store(at, value->size, 8), writer);
    case TYPE_ENUM:
        return write_enum(node, value, at, writer);
    case TYPE_TIME:
    case TYPE_DATETIME:
        return write_moment(value, false, at, writer);
    case TYPE_LIST:
    case TYPE_SET:
    case TYPE_MAP:
        return write_collection(node, value, at, writer);
    case TYPE_COMPLEX32:
    case TYPE_COMPLEX64:
    case TYPE_TUPLE:
        return write_fields(node, value->items, type_item_count(node->type, value), at, writer);
    default:
        return bin_write_decimal(node->type, value->decimal, at, writer->err);
    }
}

bool bin_write_tuple(const struct bin_node *root, const struct value *values, size_t max_tuple_size, struct buffer *out,
                     struct error *err)
{
    struct writer writer = { .out = out, .limit = max_tuple_size, .err = err };
    char *at = write_fields(root, values, root->type->count, grow(&writer, 0, HEADROOM), &writer);
    if (!at || !check_limit(&writer, written(&writer, at)))
        return false;
    out->size += written(&writer, at);
    return true;
}
