/* Each function writes a value at `at`, where there is room for any number, and returns its end or NULL. */
#include <endian.h>
#include <inttypes.h>

#include "codec/avro/binary.h"
#include "codec/avro/datum.h"
#include "codec/avro/logical.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"
#include "codec/text/output.h"

struct writer {
    struct text_output output;
    bool cuts_times;
};

static char *write_uncommon(const struct writer *writer, const struct avro_node *node, const struct value *value,
                            char *at);

static inline char *write_integer(const struct writer *writer, const struct avro_node *node, int64_t number, char *at)
{
    if (LIKELY(number >= node->least && number <= node->greatest))
        return avro_put_long(number, at);
    return REFUSE(&writer->output, "%" PRId64 " is out of the range of an Avro %s", number,
                  type_kind_name(node->type.kind));
}

static char *refuse_moment(const struct writer *writer, const struct avro_node *node)
{
    if (node->ticks_a_second == NANOS_PER_SECOND)
        return REFUSE(&writer->output,
                      "in nanoseconds Avro holds only the years 1678 to 2261; set avro_time_unit to micros");
    return REFUSE(&writer->output, "the %s is out of Avro's range", type_kind_name(node->type.kind));
}

static inline char *write_moment(const struct writer *writer, const struct avro_node *node, const struct value *value,
                                 char *at)
{
    uint32_t tick = NANOS_PER_SECOND / node->ticks_a_second;
    if (UNLIKELY(value->nanos % tick) && !writer->cuts_times)
        return REFUSE(&writer->output, "the Avro field holds whole %sseconds; to drop finer digits, set avro_time_unit",
                      tick == 1000 ? "micro" : "milli");
    __int128 ticks = (__int128)value->seconds * node->ticks_a_second + value->nanos / tick;
    return LIKELY(ticks >= node->least && ticks <= node->greatest) ? avro_put_long((int64_t)ticks, at)
                                                                   : refuse_moment(writer, node);
}

static inline char *write_sized(const struct writer *writer, struct bytes bytes, char *at)
{
    at = make_room(&writer->output, avro_put_long((int64_t)bytes.size, at), bytes.size);
    return bytes.size ? mempcpy(at, bytes.data, bytes.size) : at;
}

static inline char *write_text(const struct writer *writer, struct bytes text, char *at)
{
    if (LIKELY(utf8_is_valid(text)))
        return write_sized(writer, text, at);
    return REFUSE(&writer->output, "an Avro string is UTF-8, and byte %zu of this one is not; a blob holds any bytes",
                  utf8_valid_size(text) + 1);
}

static inline char *write_float32(const struct value *value, char *at)
{
    uint32_t bits;
    memcpy(&bits, &value->float32, sizeof bits);
    return mempcpy(at, &(uint32_t){ htole32(bits) }, sizeof bits);
}

static ALWAYS_INLINE char *write_value(const struct writer *writer, const struct avro_node *node,
                                       const struct value *value, char *at)
{
    at = make_room(&writer->output, at, AVRO_LONG_MAX_SIZE);
    switch (node->meaning) {
    case AVRO_AS_BOOLEAN:
        return put((char)value->boolean, at);
    case AVRO_AS_INTEGER:
        return write_integer(writer, node, value->integer, at);
    case AVRO_AS_FLOAT32:
        return write_float32(value, at);
    case AVRO_AS_FLOAT64:
        return mempcpy(at, &(uint64_t){ htole64(value->natural) }, sizeof(uint64_t));
    case AVRO_AS_MOMENT:
        return write_moment(writer, node, value, at);
    case AVRO_AS_TEXT:
        return write_text(writer, value_bytes(value), at);
    default:
        return write_uncommon(writer, node, value, at);
    }
}

static char *write_fields(const struct writer *writer, const struct avro_node *node, const struct value *items,
                          char *at)
{
    for (uint32_t i = 0; i < node->count; i++) {
        if (UNLIKELY(!(at = write_value(writer, node->items[i], &items[i], at)))) {
            error_in_column(writer->output.err, node->type.fields[i].name);
            break;
        }
    }
    return at;
}

static char *write_collection(const struct writer *writer, const struct avro_node *node, const struct value *value,
                              char *at)
{
    if (value->size)
        at = avro_put_long(value->size, at);
    for (size_t i = 0; at && i < (size_t)value->size * node->count; i++)
        at = write_value(writer, node->items[i & (node->count - 1)], &value->items[i], at);
    return at ? put(0, make_room(&writer->output, at, 1)) : NULL;
}

static char *write_branch(const struct writer *writer, const struct avro_node *node, uint32_t branch,
                          const struct value *value, char *at)
{
    return write_value(writer, node->items[branch], value, avro_put_long(branch, at));
}

static char *write_choice(const struct writer *writer, const struct avro_node *node, const struct value *items,
                          char *at)
{
    uint32_t count = 0, chosen = 0;
    for (uint32_t branch = 0; branch < node->count; branch++) {
        if (branch != node->null_branch && !value_is_null(&items[avro_branch_field(node, branch)])) {
            chosen = branch;
            count++;
        }
    }
    if (count != 1)
        return REFUSE(&writer->output, "expected a value for one branch of the Avro union, found %u", count);
    return write_branch(writer, node, chosen, &items[avro_branch_field(node, chosen)], at);
}

static char *write_bytes(const struct writer *writer, const struct avro_node *node, struct bytes bytes, char *at)
{
    if (node->kind != AVRO_FIXED)
        return write_sized(writer, bytes, at);
    if (bytes.size != node->size)
        return REFUSE(&writer->output, "expected %u bytes for the Avro fixed, found %zu", node->size, bytes.size);
    return bytes.size ? mempcpy(make_room(&writer->output, at, bytes.size), bytes.data, bytes.size) : at;
}

static char *write_logical(const struct writer *writer, const struct avro_node *node, const struct value *value,
                           char *at)
{
    char bytes[AVRO_LOGICAL_MAX_SIZE];
    const char *end = avro_logical_write(node, value, bytes, writer->output.err);
    return end ? write_bytes(writer, node, (struct bytes){ bytes, (size_t)(end - bytes) }, at) : NULL;
}

static char *write_uncommon(const struct writer *writer, const struct avro_node *node, const struct value *value,
                            char *at)
{
    if (node->kind == AVRO_UNION && value_is_null(value))
        return avro_put_long(node->null_branch, at);
    switch (node->meaning) {
    case AVRO_AS_NULL:
        return value_is_null(value) ? at : REFUSE(&writer->output, "the Avro field holds only null");
    case AVRO_AS_PRESENCE:
        return value->boolean ? at : REFUSE(&writer->output, "an Avro record with no fields stands only for true");
    case AVRO_AS_BLOB:
        return write_bytes(writer, node, value_bytes(value), at);
    case AVRO_AS_FIELDS:
        return write_fields(writer, node, value->items, at);
    case AVRO_AS_COLLECTION:
        return write_collection(writer, node, value, at);
    case AVRO_AS_OPTIONAL:
        return write_branch(writer, node, node->null_branch == 0 ? node->count - 1 : 0, value, at);
    case AVRO_AS_CHOICE:
        return write_choice(writer, node, value->items, at);
    default:
        return write_logical(writer, node, value, at);
    }
}

bool avro_write_datum(const struct avro_node *root, const struct value *values, bool cuts_times, struct buffer *out,
                      struct error *err)
{
    struct writer writer = { { out, err }, cuts_times };
    return finish_output(write_fields(&writer, root, values, buffer_reserve(out, 1)), out);
}
