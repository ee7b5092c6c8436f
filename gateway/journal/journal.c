#include "gateway/journal/journal.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "gateway/core/blocking.h"
#include "gateway/core/json.h"
#include "gateway/core/meter.h"
#include "gateway/journal/reader.h"
#include "gateway/journal/writer.h"

struct journal {
    struct source *source; /* NULL if it was closed while loading */
    int64_t max_size;
    journal_room_fn *on_room;

    struct segments segments;
    struct journal_tail tail;
    uint64_t released; /* no file has been deleted that holds records from here on */
    bool loaded;
    struct error load_error;

    struct journal_writer *writer; /* NULL while loading */
    struct journal_reader reader;
    struct journal_place cursor;
    struct meter bytes_appended;
    bool had_room;
    bool sync_wanted;
};

static struct journal *journal_of(struct source *source)
{
    return CONTAINER_OF(source, struct journalled_source, source)->journal;
}

static json_t *place_to_position(struct journal_place place)
{
    return allocated(json_pack("{s:I, s:I}", "sequence", (json_int_t)place.sequence, "rows", (json_int_t)place.rows));
}

static struct journal_place position_to_place(const json_t *position)
{
    return (struct journal_place){ (uint64_t)json_integer_at(position, "sequence"),
                                   (uint64_t)json_integer_at(position, "rows") };
}

/* What lies before the start of the run is either delivered or discarded. */
static struct journal_place within_run(const struct journal *journal, struct journal_place place)
{
    return place.sequence < journal->tail.run_start.sequence ? journal->tail.run_start : place;
}

static struct journal_place earliest(const struct journal *journal)
{
    return within_run(journal, journal->segments.count ? journal->segments.items[0].start : journal->segments.end);
}

static void on_changed(void *context)
{
    struct journal *journal = context;
    bool had_room = journal->had_room;
    journal->had_room = journal_has_room(journal);
    if (had_room && writer_is_at_max_size(journal->writer))
        log_debug(journal->source->subject, "the journal has reached journal_max_size: reading pauses");
    source_readable(journal->source);
    if (!had_room && journal->had_room)
        journal->on_room(journal->source);
}

static void on_synced(void *context)
{
    struct journal *journal = context;
    if (journal->sync_wanted && writer_sync(journal->writer, journal->cursor.sequence)) {
        journal->sync_wanted = false;
        source_synced(journal->source, NULL);
    }
    if (journal->had_room != journal_has_room(journal))
        on_changed(journal);
}

static const struct writer_events writer_events = { on_changed, on_synced };

static void append(struct journal *journal, struct frame frame)
{
    meter_add(&journal->bytes_appended, frame.payload.size + FRAME_HEADER_SIZE);
    writer_append(journal->writer, frame);
    journal->had_room = journal_has_room(journal);
}

static void announce(struct journal *journal)
{
    char identity[32];
    snprintf(identity, sizeof identity, "journal %016" PRIx64, journal->segments.id);
    source_opened(journal->source, identity);
}

static void journal_free(struct journal *journal)
{
    if (journal->source)
        CONTAINER_OF(journal->source, struct journalled_source, source)->journal = NULL;
    if (journal->writer) {
        writer_free(journal->writer);
        reader_free(&journal->reader);
    }
    segments_free(&journal->segments);
    free(journal);
}

static void load(void *context)
{
    struct journal *journal = context;
    journal->loaded = segments_load(&journal->segments, &journal->tail, &journal->load_error);
}

static void account_for_tail(struct journal *journal)
{
    const struct journal_tail *tail = &journal->tail;
    if (tail->lost_records)
        log_warning(journal->source->subject, "the last %" PRIu64 " records of the journal are damaged or missing",
                    tail->lost_records);
    else if (tail->torn_size)
        log_warning(journal->source->subject, "trimmed %jd bytes of an unfinished write from the end of the journal",
                    (intmax_t)tail->torn_size);
    if (tail->torn_size)
        append(journal, (struct frame){ .kind = FRAME_GAP, .records = (uint32_t)tail->torn_size });
}

static void on_loaded(void *context)
{
    struct journal *journal = context;
    struct source *source = journal->source;
    if (!source || !journal->loaded) {
        if (source)
            source_failed(source, &journal->load_error);
        journal_free(journal);
        return;
    }
    journal->writer = writer_new(&journal->segments, journal->max_size, source->subject, &writer_events, journal);
    reader_init(&journal->reader, &journal->segments, source);
    journal->had_room = journal_has_room(journal);
    journal->tail.ended = journal->tail.ended && journal->released < journal->segments.end.sequence;
    account_for_tail(journal);
    if (source->starts_afresh)
        journal_discard_unfinished(journal);
    announce(journal);
}

void journalled_open(struct source *source, const json_t *recorded, int64_t max_size, journal_room_fn *on_room)
{
    struct journal *journal = journal_of(source);
    if (journal) {
        if (journal->writer)
            announce(journal);
        return;
    }
    journal = CONTAINER_OF(source, struct journalled_source, source)->journal = NEW(struct journal);
    *journal = (struct journal){
        .source = source,
        .max_size = max_size,
        .on_room = on_room,
        .segments.folder = segments_folder(source->job->state_dir),
        .released = position_to_place(recorded).sequence,
    };
    blocking_call(load, on_loaded, journal);
}

void journalled_set_max_size(struct source *source, int64_t max_size)
{
    struct journal *journal = journal_of(source);
    if (!journal)
        return;
    journal->max_size = max_size;
    if (journal->writer) {
        writer_set_max_size(journal->writer, max_size);
        on_changed(journal);
    }
}

void journalled_report(struct source *source, json_t *details)
{
    struct journal *journal = journal_of(source);
    if (!journal || !journal->writer)
        return;
    int64_t size = writer_size(journal->writer);
    double rate = meter_rate(&journal->bytes_appended, METER_SECONDS);
    bool is_full = !journal_has_room(journal);
    json_t *left = is_full ? json_real(0) : rate > 0 ? json_real((double)(journal->max_size - size) / rate) : NULL;
    json_object_set_new(details, "journal",
                        json_pack("{s:I, s:I, s:o*}", "bytes", (json_int_t)size, "max_bytes",
                                  (json_int_t)journal->max_size, "seconds_left", left));
    if (writer_is_stalled(journal->writer))
        json_object_set_new(details, "problem", json_string("the journal cannot be written, so reading is paused"));
}

void journalled_close(struct source *source)
{
    struct journal *journal = journal_of(source);
    if (journal && journal->writer)
        journal_free(journal);
    else if (journal)
        journal->source = NULL;
}

bool journalled_is_taking_in(struct source *source)
{
    return !journal_has_ended(journal_of(source));
}

json_t *journalled_edge(struct source *source, enum source_edge edge)
{
    struct journal *journal = journal_of(source);
    return place_to_position(edge == EDGE_LATEST ? journal->segments.end : earliest(journal));
}

uint64_t journalled_distance(struct source *source, const json_t *from, const json_t *to)
{
    const struct journal *journal = journal_of(source);
    uint64_t first = within_run(journal, position_to_place(from)).rows;
    uint64_t last = within_run(journal, position_to_place(to)).rows;
    return last > first ? last - first : 0;
}

void journalled_name_position(struct source *source, const json_t *position, struct buffer *out)
{
    buffer_printf(out, "journal sequence %" PRIu64, position_to_place(position).sequence);
}

bool journalled_seek(struct source *source, const json_t *from, const json_t *until, struct error *err)
{
    struct journal *journal = journal_of(source);
    struct journal_place start = within_run(journal, position_to_place(from));
    uint64_t stop = until ? position_to_place(until).sequence : start.sequence;
    /* If files are gone that were not released, the reader names their records as lost. */
    uint64_t first = MIN(earliest(journal).sequence, journal->released);
    uint64_t end = within_run(journal, journal->segments.end).sequence;
    if (start.sequence < first || start.sequence > end || stop > end)
        return error_set(err,
                         "an output stands at record %" PRIu64 ", but the journal goes from %" PRIu64 " to %" PRIu64
                         "; choose where to go on with `wavegate reset`",
                         start.sequence < first ? start.sequence : stop, first, end);
    journal->cursor = start;
    journal->sync_wanted = false;
    reader_seek(&journal->reader, start.sequence, until ? stop : UINT64_MAX);
    return true;
}

enum read_result journalled_read(struct source *source, struct batch *batch, struct error *err)
{
    struct journal *journal = journal_of(source);
    enum read_result result = reader_read(&journal->reader, batch, err);
    if (result != READ_WAIT || writer_next_place(journal->writer).sequence > journal->segments.end.sequence)
        return result;
    if (journal->tail.ended)
        return READ_END;
    if (!writer_is_at_max_size(journal->writer))
        return READ_WAIT;
    error_set(err,
              "a wave does not fit in the journal: raise journal_max_size, now %" PRId64 " bytes, or end waves sooner",
              journal->max_size);
    return READ_FULL;
}

void journalled_advance(struct source *source, const struct batch *batch, size_t first, size_t count)
{
    struct journal *journal = journal_of(source);
    uint64_t rows = 0;
    for (size_t i = first; i < first + count; i++)
        rows += row_counts(&batch->rows[i]);
    journal->cursor.rows += rows;
    if (count)
        journal->cursor.sequence = batch->rows[first + count - 1].origin.offset + 1;
    if (journal->cursor.sequence == journal->segments.end.sequence) /* one bad row stands for all that damage took */
        journal->cursor = journal->segments.end;
}

json_t *journalled_position(struct source *source)
{
    return place_to_position(journal_of(source)->cursor);
}

json_t *journalled_locate(struct source *source, const struct row *row)
{
    return allocated(json_pack("{s:I}", "sequence", (json_int_t)row->origin.offset));
}

void journalled_sync(struct source *source)
{
    struct journal *journal = journal_of(source);
    journal->sync_wanted = true;
    on_synced(journal);
}

void journalled_release(struct source *source, const json_t *position)
{
    struct journal *journal = journal_of(source);
    uint64_t sequence = position_to_place(position).sequence;
    journal->released = MAX(journal->released, sequence);
    writer_trim(journal->writer, sequence);
}

bool journalled_has_dropped_rows(struct source *source)
{
    return earliest(journal_of(source)).rows > 0;
}

bool journal_has_room(const struct journal *journal)
{
    return !writer_is_at_max_size(journal->writer) && !writer_is_stalled(journal->writer);
}

void journal_set_schema(struct journal *journal, struct schema *schema, const struct format_options *options)
{
    struct buffer layout = { 0 };
    layout_print(schema, options, &layout);
    append(journal, (struct frame){ .kind = FRAME_LAYOUT, .payload = buffer_bytes(&layout) });
    buffer_free(&layout);
}

void journal_append(struct journal *journal, struct bytes records, size_t record_count, size_t tuple_count)
{
    append(journal, (struct frame){ .kind = FRAME_RECORDS,
                                    .records = (uint32_t)record_count,
                                    .rows = (uint32_t)tuple_count,
                                    .payload = records });
}

static void append_text(struct buffer *payload, const char *text)
{
    buffer_append_text(payload, text ? text : "");
    buffer_append_byte(payload, '\0');
}

void journal_append_fault(struct journal *journal, struct bytes raw, const struct fault *fault)
{
    struct buffer payload = { 0 };
    append_text(&payload, fault->column);
    append_text(&payload, fault->reason);
    if (fault->reading)
        append_text(&payload, fault->reading);
    buffer_append(&payload, raw.data, raw.size);
    append(journal, (struct frame){ .kind = fault->reading ? FRAME_FOREIGN : FRAME_BAD,
                                    .records = 1,
                                    .rows = 1,
                                    .payload = buffer_bytes(&payload) });
    buffer_free(&payload);
}

void journal_append_bad(struct journal *journal, struct bytes raw, const struct error *err)
{
    journal_append_fault(journal, raw, &(struct fault){ err->column, err->text });
}

void journal_append_end(struct journal *journal)
{
    struct stored_place start = { htole64(journal->tail.run_start.sequence), htole64(journal->tail.run_start.rows) };
    struct bytes payload = { (const char *)&start, journal->source->starts_afresh ? sizeof start : 0 };
    journal->tail.ended = true;
    append(journal, (struct frame){ .kind = FRAME_END, .records = 1, .payload = payload });
}

void journal_discard_unfinished(struct journal *journal)
{
    if (journal->tail.ended)
        return;
    journal->tail.run_start = writer_next_place(journal->writer);
    writer_trim(journal->writer, journal->segments.end.sequence);
}

bool journal_has_ended(const struct journal *journal)
{
    return journal->tail.ended;
}

uint64_t journal_next_sequence(const struct journal *journal)
{
    return writer_next_place(journal->writer).sequence;
}
