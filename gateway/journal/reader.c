#include "gateway/journal/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "gateway/core/json.h"

void reader_init(struct journal_reader *reader, const struct segments *segments, struct source *source)
{
    *reader = (struct journal_reader){ .segments = segments, .source = source, .cursor.fd = -1 };
}

static void close_file(struct journal_reader *reader)
{
    if (reader->cursor.fd >= 0)
        close(reader->cursor.fd);
    reader->cursor.fd = -1;
    reader->file_is_damaged = false;
}

void reader_free(struct journal_reader *reader)
{
    close_file(reader);
    decoder_release(reader->decoder);
}

void reader_seek(struct journal_reader *reader, uint64_t from, uint64_t until)
{
    if (from < reader->next)
        close_file(reader);
    reader->next = from;
    reader->until = until;
}

void layout_print(const struct schema *schema, const struct format_options *options, struct buffer *out)
{
    json_t *layout = json_pack("{s:s, s:b, s:b}", "schema", schema->text, "punctuations", options->punctuations,
                               "delay_field", options->delay_field);
    json_append(allocated(layout), out);
    json_decref(layout);
}

struct decoder *layout_decoder(struct bytes text, struct error *err)
{
    json_t *layout = json_loadb(text.data, text.size, 0, NULL);
    struct format_options options = {
        .punctuations = json_is_true(json_object_get(layout, "punctuations")),
        .delay_field = json_is_true(json_object_get(layout, "delay_field")),
        .max_tuple_size = INT32_MAX, /* the limit was applied when the records arrived */
    };
    struct schema *schema = schema_parse(bytes_of(json_text_at(layout, "schema")), err);
    struct decoder *decoder = schema ? decoder_new(&format_spl_bin, schema, &options, err) : NULL;
    schema_release(schema);
    json_decref(layout);
    return decoder;
}

static bool use_layout(struct journal_reader *reader, struct bytes text, struct error *err)
{
    uint32_t hash = layout_hash(text);
    if (!text.size || (reader->decoder && hash == reader->layout))
        return true;
    decoder_release(reader->decoder);
    reader->decoder = layout_decoder(text, err);
    reader->layout = hash;
    return reader->decoder || error_wrap(err, "the journal's schema");
}

/* Adds a row that stands for the records from `next` up to `end`. */
static struct row *add_row(struct journal_reader *reader, struct batch *batch, enum row_kind kind, uint64_t end)
{
    reader->next = MIN(end, reader->until);
    struct row *row = batch_next_row(batch);
    *row = (struct row){ .kind = kind, .origin.offset = reader->next - 1 };
    batch->count++;
    return row;
}

/* Gives the open file a second name, which trimming leaves. The caller frees the path. */
static char *set_file_aside(const struct journal_reader *reader)
{
    char *path = segment_path(reader->segments, reader->file_start);
    char *kept = xformat("%s" DAMAGED_SUFFIX, path);
    bool is_kept = link(path, kept) == 0 || access(kept, F_OK) == 0;
    free(is_kept ? path : kept);
    return is_kept ? kept : path;
}

/* Reports the records from `next` up to `end` as lost. */
static void add_lost(struct journal_reader *reader, struct batch *batch, uint64_t end)
{
    char *path = reader->file_is_damaged ? set_file_aside(reader) : NULL;
    struct error damage;
    error_set(&damage, "the journal is damaged: records %" PRIu64 " to %" PRIu64 " cannot be read; %s %s", reader->next,
              end - 1, path ? "`wavegate journal salvage` shows what is left of them in" : "they are missing from",
              path ? path : reader->segments->folder);
    log_error(reader->source->subject, "%s", damage.text);
    row_set_bad(add_row(reader, batch, ROW_BAD, end), &batch->arena, &damage);
    free(path);
}

/* A power cut can take rows whose rejects are written, and their numbers are then used again. Those rejects must not
 * withhold the new rows. */
static uint64_t lane_of(const struct frame *frame)
{
    return frame->checksum;
}

static const char *take_text(struct bytes *payload)
{
    const char *text = payload->data;
    size_t size = strnlen(text, payload->size);
    if (size == payload->size)
        return NULL;
    *payload = bytes_after(*payload, size + 1);
    return size ? text : NULL;
}

static void add_bad(struct journal_reader *reader, struct batch *batch, const struct frame *frame)
{
    struct row *row = add_row(reader, batch, ROW_BAD, frame->sequence + frame->records);
    struct fault *fault = arena_calloc(&batch->arena, 1, sizeof *fault);
    row->origin.lane = lane_of(frame);
    row->fault = fault;
    row->raw = frame->payload;
    fault->column = take_text(&row->raw);
    const char *reason = take_text(&row->raw);
    fault->reason = reason ? reason : "the journal does not say why";
    fault->reading = frame->kind == FRAME_FOREIGN ? take_text(&row->raw) : NULL;
}

static bool add_records(struct journal_reader *reader, struct batch *batch, const struct frame *frame,
                        struct error *err)
{
    struct bytes rest = frame->payload;
    uint64_t end = MIN(frame->sequence + frame->records, reader->until);
    for (uint64_t sequence = frame->sequence; sequence < end; sequence++) {
        struct row *row = batch_next_row(batch);
        if (!rest.size || decode_row(reader->decoder, rest, INPUT_ENDS, &batch->arena, row, err) != DECODE_ROW)
            return error_set(err, "record %" PRIu64 " of the journal does not match its schema", sequence);
        rest = bytes_after(rest, row->raw.size);
        row->origin = (struct origin){ lane_of(frame), sequence };
        if (UNLIKELY(row->kind == ROW_FINAL))
            row->kind = ROW_SKIPPED;
        batch->count += sequence >= reader->next;
    }
    reader->next = end;
    return true;
}

static bool add_frame(struct journal_reader *reader, struct batch *batch, const struct frame *frame, struct error *err)
{
    uint64_t end = frame->sequence + frame->records;
    if (frame->kind == FRAME_LAYOUT)
        return use_layout(reader, frame->payload, err);
    if (end <= reader->next)
        return true;
    if (reader->decoder && !batch->decoder)
        source_use_decoder(reader->source, batch, reader->decoder);

    if (frame->kind == FRAME_RECORDS && reader->decoder && frame->layout == reader->layout)
        return add_records(reader, batch, frame, err);
    reader->file_is_damaged |= frame->kind == FRAME_RECORDS;
    if (frame->kind == FRAME_RECORDS)
        add_lost(reader, batch, end);
    else if (frame->kind == FRAME_BAD || frame->kind == FRAME_FOREIGN)
        add_bad(reader, batch, frame);
    else
        add_row(reader, batch, frame->kind == FRAME_END ? ROW_FINAL : ROW_SKIPPED, end);
    return true;
}

/* Adds the frames of one stretch of the open file, as long as they have one schema. */
static bool add_stretch(struct journal_reader *reader, struct batch *batch, struct error *err)
{
    struct bytes stretch;
    struct frame frame;
    off_t expected_at = reader->cursor.offset;
    batch_reset(batch);
    if (!frame_cursor_read(&reader->cursor, &batch->arena, &stretch, &frame, err))
        return false;
    reader->file_is_damaged |= reader->cursor.offset != expected_at;
    for (bool more = stretch.size > 0; more; more = frame_parse(stretch, reader->segments->id, &frame)) {
        if (frame.sequence > reader->next)
            add_lost(reader, batch, frame.sequence);
        if (reader->next >= reader->until || (frame.kind == FRAME_LAYOUT && batch->count))
            break;
        if (!add_frame(reader, batch, &frame, err))
            return false;
        if (reader->next < frame.sequence + frame.records)
            break;
        reader->cursor.offset += (off_t)frame_size(&frame);
        stretch = bytes_after(stretch, frame_size(&frame));
    }
    return true;
}

static bool open_file(struct journal_reader *reader, const struct segment *segment, struct error *err)
{
    if (reader->cursor.fd < 0 || reader->file_start != segment->start.sequence) {
        close_file(reader);
        char *path = segment_path(reader->segments, segment->start.sequence);
        reader->cursor = (struct frame_cursor){ reader->segments->id, open(path, O_RDONLY | O_CLOEXEC) };
        reader->file_start = segment->start.sequence;
        if (reader->cursor.fd < 0)
            error_errno(err, "cannot open %s", path);
        free(path);
    }
    reader->cursor.size = segment->size;
    return reader->cursor.fd >= 0;
}

enum read_result reader_read(struct journal_reader *reader, struct batch *batch, struct error *err)
{
    const struct segments *segments = reader->segments;
    while (!batch->count) {
        if (reader->next >= reader->until)
            return READ_END;
        if (reader->next >= segments->end.sequence)
            return READ_WAIT;
        const struct segment *segment = segments_find(segments, reader->next);
        if (!segment) {
            close_file(reader);
            add_lost(reader, batch, segments->items[0].start.sequence);
            break;
        }
        if (!open_file(reader, segment, err))
            return READ_FAILED;
        bool is_newest = segment == &segments->items[segments->count - 1];
        if (reader->cursor.offset >= reader->cursor.size)
            add_lost(reader, batch, is_newest ? segments->end.sequence : segment[1].start.sequence);
        else if (!add_stretch(reader, batch, err))
            return READ_FAILED;
    }
    return READ_ROWS;
}
