#include "codec/avro/binary.h"

#include <inttypes.h>

void avro_append_long(int64_t number, struct buffer *out)
{
    char *at = buffer_reserve(out, AVRO_LONG_MAX_SIZE);
    out->size += (size_t)(avro_put_long(number, at) - at);
}

void avro_append_bytes(struct bytes bytes, struct buffer *out)
{
    avro_append_long((int64_t)bytes.size, out);
    buffer_append(out, bytes.data, bytes.size);
}

const char *avro_refuse_long(const struct avro_input *input, const char *start)
{
    error_set(input->err, input->end - start < AVRO_LONG_MAX_SIZE ? "the data ends where a number is expected"
                                                                  : "a number has more than 64 bits");
    return NULL;
}

const char *avro_refuse_size(const struct avro_input *input, const char *at, int64_t size)
{
    error_set(input->err, "expected %" PRId64 " bytes, found %td", size, input->end - at);
    return NULL;
}

static bool check_count(struct avro_input *input, const struct avro_node *collection, const char *at, size_t count)
{
    if (!collection->items[0]->is_hollow || !collection->items[collection->count - 1]->is_hollow)
        return count <= (size_t)(input->end - at) ||
               error_set(input->err, "expected %zu members, found only %td bytes", count, input->end - at);
    input->hollow_count += count <= AVRO_MAX_HOLLOW ? count * (collection->weight - 1) : AVRO_MAX_HOLLOW + 1;
    return input->hollow_count <= AVRO_MAX_HOLLOW ||
           error_set(input->err, "the row has over %d values that take no bytes", AVRO_MAX_HOLLOW);
}

const char *avro_take_count(struct avro_input *input, const struct avro_node *collection, const char *at, size_t *count)
{
    int64_t number, size_in_bytes;
    at = avro_take_long(input, at, &number);
    if (number < 0)
        at = avro_take_long(input, at, &size_in_bytes);
    *count = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return at && check_count(input, collection, at, *count) ? at : NULL;
}

const char *avro_take_branch(const struct avro_input *input, const struct avro_node *node, const char *at,
                             uint32_t *branch)
{
    int64_t number;
    at = avro_take_long(input, at, &number);
    *branch = (uint32_t)number;
    if (LIKELY((uint64_t)number < node->count))
        return at;
    error_set(input->err, "expected a union's branch from 0 to %u, found %" PRId64, node->count - 1, number);
    return NULL;
}

static ALWAYS_INLINE const char *skip_item(struct avro_input *input, const struct avro_node *node, const char *at)
{
    int64_t number;
    struct bytes bytes;
    switch (node->kind) {
    case AVRO_BOOLEAN:
        return avro_step(input, at, 1);
    case AVRO_INT:
    case AVRO_LONG:
    case AVRO_ENUM:
        return avro_take_long(input, at, &number);
    case AVRO_FLOAT:
        return avro_step(input, at, sizeof(float));
    case AVRO_DOUBLE:
        return avro_step(input, at, sizeof(double));
    case AVRO_BYTES:
    case AVRO_STRING:
        return avro_take_bytes(input, at, &bytes);
    case AVRO_NULL:
    case AVRO_FIXED:
        return avro_step(input, at, node->size);
    default:
        return avro_skip(input, node, at);
    }
}

static inline const char *skip_items(struct avro_input *input, const struct avro_node *node, const char *at)
{
    for (uint32_t i = 0; at && i < node->count; i++)
        at = skip_item(input, node->items[i], at);
    return at;
}

static const char *skip_collection(struct avro_input *input, const struct avro_node *node, const char *at)
{
    size_t count;
    while (at && (at = avro_take_count(input, node, at, &count)) && count)
        for (; at && count; count--)
            at = skip_items(input, node, at);
    return at;
}

const char *avro_skip(struct avro_input *input, const struct avro_node *node, const char *at)
{
    uint32_t branch;
    switch (node->kind) {
    case AVRO_RECORD:
        return node->is_hollow ? at : skip_items(input, node, at);
    case AVRO_ARRAY:
    case AVRO_MAP:
        return skip_collection(input, node, at);
    case AVRO_UNION:
        at = avro_take_branch(input, node, at, &branch);
        return at ? avro_skip(input, node->items[branch], at) : NULL;
    default:
        return skip_item(input, node, at);
    }
}
