/* The format spl_bin. A record is a delay if there are delays, a tag if there are punctuations, and the tuple. */
#include "codec/bin/read.h"
#include "codec/bin/scan.h"
#include "codec/bin/skip.h"
#include "codec/bin/write.h"

static const char likely_cause[] = "the schema, punctuations or has_delay_field may differ from the sender's";

struct bin_decoder {
    struct decoder base;
    const struct bin_node *root;
    size_t prefix_size; /* the delay and the tag */
    size_t longest_record;
};

struct bin_encoder {
    struct encoder base;
    const struct bin_node *root;
};

struct record {
    uint8_t tag;
    size_t size; /* the least that it could be, unless it is whole */
};

static bool plan_decoder(struct decoder *base, struct error *err)
{
    struct bin_decoder *decoder = CONTAINER_OF(base, struct bin_decoder, base);
    decoder->root = bin_plan(base->schema->tuple, &base->options.max_tuple_size, &base->plan, err);
    decoder->prefix_size = (base->options.delay_field ? BIN_DELAY_SIZE : 0) + base->options.punctuations;
    decoder->longest_record = decoder->prefix_size + base->options.max_tuple_size;
    return decoder->root != NULL;
}

/* As much of the input as one record may take. */
static struct bytes within_limit(const struct bin_decoder *decoder, struct bytes input)
{
    return bytes_first(input, decoder->longest_record);
}

static ALWAYS_INLINE enum decode_result measure(const struct bin_decoder *decoder, struct bytes input,
                                                struct record *record)
{
    *record = (struct record){ BIN_TAG_TUPLE, decoder->prefix_size };
    if (UNLIKELY(input.size < record->size))
        return DECODE_SHORT;
    if (decoder->base.options.punctuations)
        record->tag = (uint8_t)input.data[record->size - 1];
    if (UNLIKELY(record->tag != BIN_TAG_TUPLE))
        return record->tag > BIN_TAG_FINAL ? DECODE_CORRUPT : DECODE_ROW;
    input = within_limit(decoder, input);
    record->size = bin_skip(decoder->root->steps, input, record->size);
    if (LIKELY(record->size <= input.size))
        return DECODE_ROW;
    return record->size > decoder->longest_record ? DECODE_CORRUPT : DECODE_SHORT;
}

/* The column in which a tuple runs out of the input, and where that column starts. */
static const char *unfinished_column(const struct bin_decoder *decoder, struct bytes input, size_t *start)
{
    const struct bin_node *root = decoder->root;
    uint32_t column = 0;
    input = within_limit(decoder, input);
    for (*start = decoder->prefix_size; column + 1 < root->type->count; column++) {
        size_t end = bin_skip(root->items[column].steps, input, *start);
        if (end > input.size)
            break;
        *start = end;
    }
    return root->type->fields[column].name;
}

/* Says why `record` is not whole. */
static bool explain(const struct bin_decoder *decoder, struct bytes input, struct record record, struct error *err)
{
    if (record.tag > BIN_TAG_FINAL)
        return error_set(err, "at byte %zu of the record: expected the tag 00, 01 or 02, found %02x; %s",
                         decoder->prefix_size - 1, record.tag, likely_cause);
    if (input.size < decoder->prefix_size)
        return error_set(err, "the record is cut off after %zu bytes, before its tuple", input.size);
    size_t start = 0;
    const char *column = unfinished_column(decoder, input, &start);
    if (record.size > decoder->longest_record)
        error_set(err,
                  "column %s, at byte %zu of the record: the tuple would take at least %zu bytes, and "
                  "max_tuple_size is %zu; %s",
                  column, start, record.size - decoder->prefix_size, decoder->base.options.max_tuple_size,
                  likely_cause);
    else
        error_set(err, "the tuple is cut off: expected at least %zu bytes, found %zu", record.size, input.size);
    return error_in_column(err, column);
}

/* A record that is not whole, or a message with more in it. */
static enum decode_result decode_misfit(const struct bin_decoder *decoder, struct bytes input, enum input_end end,
                                        struct arena *arena, struct row *row, struct error *err)
{
    struct record record;
    enum decode_result result = measure(decoder, input, &record);
    if (result == DECODE_SHORT && end == INPUT_CONTINUES)
        return DECODE_SHORT;
    if (result == DECODE_ROW)
        error_set(err, "the message has %zu bytes, and its record ends after %zu; %s", input.size, record.size,
                  likely_cause);
    else
        explain(decoder, input, record, err);
    if (result == DECODE_CORRUPT && end != INPUT_IS_MESSAGE)
        return DECODE_CORRUPT;
    row->raw = input;
    row_set_bad(row, arena, err);
    return DECODE_ROW;
}

static enum decode_result decode(struct decoder *base, struct bytes input, enum input_end end, struct arena *arena,
                                 struct row *row, struct error *err)
{
    const struct bin_decoder *decoder = CONTAINER_OF(base, struct bin_decoder, base);
    struct record record;
    if (UNLIKELY(measure(decoder, input, &record) != DECODE_ROW ||
                 (end == INPUT_IS_MESSAGE && record.size != input.size)))
        return decode_misfit(decoder, input, end, arena, row, err);

    row->raw = (struct bytes){ input.data, record.size };
    if (UNLIKELY(record.tag != BIN_TAG_TUPLE)) {
        row->kind = record.tag == BIN_TAG_WINDOW ? ROW_WINDOW : ROW_FINAL;
        return DECODE_ROW;
    }
    row->kind = ROW_DATA;
    row->values = bin_read_tuple(decoder->root, bytes_after(row->raw, decoder->prefix_size), base->wanted, arena, err);
    if (UNLIKELY(!row->values))
        row_set_bad(row, arena, err);
    return DECODE_ROW;
}

bool bin_scan(struct decoder *decoder, struct bytes input, size_t enough, struct bin_extent *extent, struct error *err)
{
    const struct bin_decoder *self = CONTAINER_OF(decoder, struct bin_decoder, base);
    struct bin_extent found = { .needed = 1 };
    enum decode_result result = DECODE_ROW;
    struct record record;
    while (found.size < enough) {
        result = measure(self, bytes_after(input, found.size), &record);
        if (UNLIKELY(result != DECODE_ROW)) {
            found.needed = record.size;
            break;
        }
        found.size += record.size;
        found.records++;
        found.tuples += record.tag == BIN_TAG_TUPLE;
        found.ends_with_final = record.tag == BIN_TAG_FINAL;
    }
    *extent = found;
    return result != DECODE_CORRUPT || explain(self, bytes_after(input, found.size), record, err);
}

static bool plan_encoder(struct encoder *base, struct error *err)
{
    struct bin_encoder *encoder = CONTAINER_OF(base, struct bin_encoder, base);
    encoder->root = bin_plan(base->schema->tuple, &base->options.max_tuple_size, &base->plan, err);
    return encoder->root != NULL;
}

static inline void write_prefix(const struct format_options *options, char tag, struct buffer *out)
{
    if (options->delay_field)
        buffer_append(out, (char[BIN_DELAY_SIZE]){ 0 }, BIN_DELAY_SIZE);
    if (options->punctuations)
        buffer_append_byte(out, tag);
}

static bool encode(struct encoder *base, const struct value *values, struct buffer *out, struct error *err)
{
    const struct bin_encoder *encoder = CONTAINER_OF(base, struct bin_encoder, base);
    write_prefix(&base->options, BIN_TAG_TUPLE, out);
    return bin_write_tuple(encoder->root, values, base->options.max_tuple_size, out, err);
}

static void encode_mark(struct encoder *encoder, enum row_kind kind, struct buffer *out)
{
    write_prefix(&encoder->options, kind == ROW_WINDOW ? BIN_TAG_WINDOW : BIN_TAG_FINAL, out);
}

const struct format format_spl_bin = {
    .name = "spl_bin",
    .rescans = true,
    .decoder_size = sizeof(struct bin_decoder),
    .plan_decoder = plan_decoder,
    .decode = decode,
    .encoder_size = sizeof(struct bin_encoder),
    .plan_encoder = plan_encoder,
    .encode = encode,
    .encode_punctuation = encode_mark,
};
