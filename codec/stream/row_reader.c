#include "codec/stream/row_reader.h"

#include <inttypes.h>

#include "codec/scalar/block.h"
#include "codec/stream/queue.h"

enum { CHEAP_TO_RESCAN = 16 * KIB, SLICE_SIZE = 32 * KIB, HUGE_RECORD = MIB };

struct row_reader {
    struct decoder *decoder;
    struct unpacker *unpacker;
    bool may_have_flaws;
    bool is_bypassing; /* the inbox is `plain` */

    struct byte_queue plain;
    bool plain_ended;
    uint64_t offset; /* of the first unread byte */
    size_t too_few;  /* this many unread bytes are known to be less than a record */

    /* Lines are counted in bulk, when bytes leave or someone asks. */
    uint64_t counted_offset;
    uint64_t line;
    bool after_carriage_return;
};

struct row_reader *row_reader_new(struct decoder *decoder, const struct packing *packing, struct error *err)
{
    struct packing applied = *packing;
    applied.detect_encoding &= decoder->format->is_text;
    struct unpacker *unpacker = packing_check(packing, decoder->format, err) ? unpacker_new(&applied, err) : NULL;
    if (!unpacker)
        return NULL;
    struct row_reader *reader = NEW(struct row_reader);
    *reader = (struct row_reader){ decoder_retain(decoder), unpacker, applied.encoding || applied.detect_encoding,
                                   .line = decoder->format->is_text };
    return reader;
}

void row_reader_free(struct row_reader *reader)
{
    if (!reader)
        return;
    decoder_release(reader->decoder);
    unpacker_free(reader->unpacker);
    buffer_free(&reader->plain.buffer);
    free(reader);
}

/* A line ends at a carriage return, or a line feed that follows none. `at` has a byte before it. */
static uint64_t count_line_ends(const char *at, const char *end)
{
    uint64_t count = 0;
    while (end - at >= BLOCK_SIZE) {
        block counts = { 0 };
        for (int round = 0; round < INT8_MAX && end - at >= BLOCK_SIZE; round++, at += BLOCK_SIZE) {
            block bytes = block_load(at, at + BLOCK_SIZE), before = block_load(at - 1, at - 1 + BLOCK_SIZE);
            counts -= (bytes == '\r') | ((bytes == '\n') & (before != '\r'));
        }
        for (int lane = 0; lane < BLOCK_SIZE; lane++)
            count += (uint64_t)counts[lane];
    }
    for (; at < end; at++)
        count += *at == '\r' || (*at == '\n' && at[-1] != '\r');
    return count;
}

uint64_t line_ends_in(struct bytes text)
{
    return text.size
               ? (text.data[0] == '\r' || text.data[0] == '\n') + count_line_ends(text.data + 1, text.data + text.size)
               : 0;
}

static uint64_t line_at(struct row_reader *reader, uint64_t offset)
{
    if (!reader->line || offset <= reader->counted_offset)
        return reader->line;
    const char *unread = queue_unread(&reader->plain).data;
    const char *at = unread - (reader->offset - reader->counted_offset), *end = unread - (reader->offset - offset);
    reader->line += *at == '\r' || (*at == '\n' && !reader->after_carriage_return);
    reader->line += count_line_ends(at + 1, end);
    reader->after_carriage_return = end[-1] == '\r';
    reader->counted_offset = offset;
    return reader->line;
}

static bool blame_offset(struct row_reader *reader, uint64_t offset, struct error *err)
{
    uint64_t line = line_at(reader, offset);
    return line ? error_wrap(err, "line %" PRIu64, line) : error_wrap(err, "byte %" PRIu64, offset);
}

bool row_reader_blame(struct row_reader *reader, const struct row *row, struct error *err)
{
    return blame_offset(reader, row->origin.offset, err);
}

uint64_t row_reader_offset(const struct row_reader *reader)
{
    return reader->offset;
}

struct bytes row_reader_unread(const struct row_reader *reader)
{
    return queue_unread(&reader->plain);
}

static struct buffer *plain_back(struct row_reader *reader)
{
    line_at(reader, reader->offset);
    struct buffer *back = queue_back(&reader->plain);
    /* Room costs nothing until it is touched, while growing a huge record by steps leaves a trail of copies. */
    size_t most = reader->decoder->options.max_tuple_size + HUGE_RECORD;
    if (UNLIKELY(reader->too_few > HUGE_RECORD) && back->capacity < most)
        buffer_grow(back, most - back->size);
    return back;
}

struct buffer *row_reader_inbox(struct row_reader *reader)
{
    reader->is_bypassing = reader->is_bypassing || unpacker_is_idle(reader->unpacker);
    reader->may_have_flaws &= !reader->is_bypassing;
    return reader->is_bypassing ? plain_back(reader) : unpacker_inbox(reader->unpacker);
}

void row_reader_end_input(struct row_reader *reader)
{
    unpacker_end_input(reader->unpacker);
}

static inline void use_up(struct row_reader *reader, size_t size)
{
    reader->plain.used += size;
    reader->offset += size;
    reader->too_few = 0;
}

void row_reader_jump_to(struct row_reader *reader, uint64_t offset, uint64_t line)
{
    struct error never;
    unpacker_free(reader->unpacker);
    *reader = (struct row_reader){
        .decoder = reader->decoder,
        .unpacker = unpacker_new(&(struct packing){ 0 }, &never),
        .plain = { reader->plain.buffer, reader->plain.buffer.size },
        .offset = offset,
        .counted_offset = offset,
        .line = reader->decoder->format->is_text ? line : 0,
    };
}

/* For a format that rescans, waiting for growth by a fixed share keeps the work linear in a record's size. */
static inline bool is_worth_decoding(const struct row_reader *reader, size_t unread)
{
    size_t too_few = reader->too_few;
    if (LIKELY(!too_few) || reader->plain_ended)
        return unread > 0;
    return unread > too_few + (reader->decoder->format->rescans && too_few > CHEAP_TO_RESCAN ? too_few / 4 : 0);
}

bool row_reader_is_putting_off(const struct row_reader *reader)
{
    return queue_unread(&reader->plain).size > reader->too_few;
}

void row_reader_insist(struct row_reader *reader)
{
    if (row_reader_is_putting_off(reader))
        reader->too_few = 0;
}

__attribute__((noinline)) static void place_fault(struct row_reader *reader, struct arena *arena, struct row *row)
{
    struct error err;
    bool is_flawed = !unpacker_check_text(reader->unpacker, reader->offset, &err) && row_counts(row);
    if (!is_flawed && row->kind != ROW_BAD)
        return;
    if (!is_flawed) {
        error_set(&err, "%s", row->fault->reason);
        if (row->fault->column)
            error_in_column(&err, row->fault->column);
    }
    row_reader_blame(reader, row, &err);
    row_set_bad(row, arena, &err);
    ((struct fault *)row->fault)->raw_is_inexact = is_flawed || reader->decoder->is_mid_record;
}

static void keep_header(struct decoder *decoder, const struct row *row)
{
    if (!decoder->awaits_header)
        decoder->header = (struct bytes){ arena_copy(&decoder->plan, row->raw), row->raw.size };
}

/* `input` is the unread bytes, or a copy of their start. */
static inline enum decode_result decode_next(struct row_reader *reader, struct bytes input, enum input_end end,
                                             struct arena *arena, struct row *row, struct error *err)
{
    bool awaited_header = reader->decoder->awaits_header;
    enum decode_result result = decode_row(reader->decoder, input, end, arena, row, err);
    if (UNLIKELY(result != DECODE_ROW)) {
        if (result == DECODE_CORRUPT)
            blame_offset(reader, reader->offset, err);
        reader->too_few = input.size;
        return result;
    }
    if (UNLIKELY(awaited_header))
        keep_header(reader->decoder, row);
    row->ends_wave = false;
    row->origin = (struct origin){ .offset = reader->offset };
    use_up(reader, row->raw.size);
    if (UNLIKELY(row->kind == ROW_BAD || reader->may_have_flaws))
        place_fault(reader, arena, row);
    return DECODE_ROW;
}

/* STREAM_MORE says that the unread bytes are worth decoding. */
static enum stream_result gather(struct row_reader *reader, struct error *err)
{
    for (;;) {
        size_t unread = queue_unread(&reader->plain).size;
        if (is_worth_decoding(reader, unread))
            return STREAM_MORE;
        if (reader->plain_ended)
            return STREAM_END;
        enum stream_result result = unpacker_read(reader->unpacker, plain_back(reader), err);
        if (result == STREAM_FAILED && unread > reader->too_few)
            return STREAM_MORE;
        if (result == STREAM_FAILED)
            blame_offset(reader, reader->offset, err);
        if (result == STREAM_FAILED || result == STREAM_HUNGRY)
            return result;
        reader->plain_ended = result == STREAM_END;
    }
}

enum stream_result row_reader_next(struct row_reader *reader, struct arena *arena, struct row *row, struct error *err)
{
    for (;;) {
        if (UNLIKELY(reader->too_few || reader->plain.used == reader->plain.buffer.size)) {
            enum stream_result result = gather(reader, err);
            if (result != STREAM_MORE)
                return result;
        }
        enum input_end end = reader->plain_ended ? INPUT_ENDS : INPUT_CONTINUES;
        enum decode_result decoded = decode_next(reader, queue_unread(&reader->plain), end, arena, row, err);
        if (LIKELY(decoded != DECODE_SHORT))
            return decoded == DECODE_ROW ? STREAM_MORE : STREAM_FAILED;
    }
}

/* Decodes the records that lie whole in a copy of the next bytes. False if the stream is corrupt. */
static bool fill_from_slice(struct row_reader *reader, struct batch *batch, struct error *err)
{
    struct bytes slice = bytes_first(queue_unread(&reader->plain), SLICE_SIZE);
    slice.data = arena_copy(&batch->arena, slice);
    enum decode_result result = DECODE_ROW;
    while (slice.size && result == DECODE_ROW) {
        struct row *row = batch_next_row(batch);
        result = decode_next(reader, slice, INPUT_CONTINUES, &batch->arena, row, err);
        if (result == DECODE_ROW) {
            slice = bytes_after(slice, row->raw.size);
            batch->count++;
        }
        if (UNLIKELY(batch->arena.size > 4 * MIB)) /* short records can stand for very wide rows */
            break;
    }
    return result != DECODE_CORRUPT;
}

static const struct fault *copy_of_fault(const struct fault *fault, struct arena *arena)
{
    struct fault *copy = memcpy(arena_alloc(arena, sizeof *copy), fault, sizeof *copy);
    copy->column = fault->column ? arena_copy(arena, bytes_of(fault->column)) : NULL;
    copy->reason = arena_copy(arena, bytes_of(fault->reason));
    return copy;
}

/* A record that crosses slices is found in place, so that it is copied only once however long it takes to arrive. */
static enum stream_result fill_with_one(struct row_reader *reader, struct batch *batch, struct error *err)
{
    struct row *row = batch_next_row(batch);
    struct arena first_reading = { 0 }; /* its values may be many times the record's size */
    enum stream_result result = row_reader_next(reader, &first_reading, row, err);
    if (result == STREAM_MORE && row->kind == ROW_BAD)
        row->fault = copy_of_fault(row->fault, &batch->arena);
    arena_free(&first_reading);
    if (result != STREAM_MORE)
        return result;
    row->raw.data = arena_copy(&batch->arena, row->raw);
    if (row->kind == ROW_DATA &&
        decode_row(reader->decoder, row->raw, INPUT_IS_MESSAGE, &batch->arena, row, err) != DECODE_ROW)
        return STREAM_FAILED;
    batch->count++;
    return STREAM_MORE;
}

enum stream_result row_reader_fill(struct row_reader *reader, struct batch *batch, struct error *err)
{
    enum stream_result result = STREAM_MORE;
    while (result == STREAM_MORE && !batch_is_full(batch) && (result = gather(reader, err)) == STREAM_MORE) {
        if (reader->too_few)
            result = fill_with_one(reader, batch, err);
        else if (!fill_from_slice(reader, batch, err))
            result = STREAM_FAILED;
    }
    batch_set_decoder(batch, reader->decoder); /* last, as the header may have brought the schema */
    return result;
}
