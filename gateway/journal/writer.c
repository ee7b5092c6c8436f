#include "gateway/journal/writer.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"
#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/journal/reserve.h"
#include "gateway/journal/syncer.h"

static const int64_t max_segment_size = 32 * MIB;

struct journal_writer {
    struct segments *segments;
    int64_t max_size;
    int64_t size;
    const char *subject;
    const struct writer_events *events;
    void *context;

    int fd; /* of the newest file, or -1; the syncer closes it */
    struct journal_place next;
    uint32_t layout_hash;  /* of the last layout appended */
    struct buffer layout;  /* the last one written, which each new file repeats */
    struct buffer waiting; /* whole frames that the disk has refused */
    bool lacks_reserve;

    struct syncer *syncer;
    bool has_logged_failure; /* of a sync */
    struct timer *tick;
};

static struct segment *newest(const struct journal_writer *writer)
{
    return &writer->segments->items[writer->segments->count - 1];
}

static void tick_soon(struct journal_writer *writer)
{
    if (!timer_is_running(writer->tick))
        timer_start(writer->tick, SECOND);
}

static void on_synced(void *context, const struct error *failure)
{
    struct journal_writer *writer = context;
    if (failure && !writer->has_logged_failure)
        log_error(writer->subject, "%s; reading and commits pause", failure->text);
    else if (!failure && writer->has_logged_failure)
        log_info(writer->subject, "the journal can be synced again");
    writer->has_logged_failure = failure != NULL;
    if (syncer_is_needed(writer->syncer))
        tick_soon(writer);
    writer->events->synced(writer->context);
}

static bool write_frame(struct journal_writer *writer, const struct frame *frame)
{
    char header[FRAME_HEADER_SIZE];
    frame_write_header(frame, writer->segments->id, header);
    struct segment *segment = newest(writer);
    struct iovec parts[] = { { header, sizeof header }, { (void *)frame->payload.data, frame->payload.size } };
    if (pwritev(writer->fd, parts, 2, segment->size) != (ssize_t)frame_size(frame)) {
        /* A short write does not say why. Writing the parts again does, or succeeds. */
        if (!write_at(writer->fd, (struct bytes){ header, sizeof header }, segment->size) ||
            !write_at(writer->fd, frame->payload, segment->size + FRAME_HEADER_SIZE))
            return false;
    }
    segment->size += (off_t)frame_size(frame);
    writer->size += (int64_t)frame_size(frame);
    writer->segments->end = frame_end(frame);
    syncer_note_growth(writer->syncer, segment->size, writer->segments->end);
    tick_soon(writer);
    return true;
}

static int64_t full_size(const struct journal_writer *writer)
{
    return MIN(max_segment_size, writer->max_size / 16);
}

/* On a full disk it ends early, so that its room can be had back. */
static bool newest_is_full(const struct journal_writer *writer)
{
    const struct segment *segment = newest(writer);
    return (writer->lacks_reserve || segment->size >= full_size(writer)) &&
           writer->segments->end.sequence > segment->start.sequence;
}

static bool open_file(struct journal_writer *writer, bool is_new)
{
    struct segments *segments = writer->segments;
    char *path = segment_path(segments, is_new ? segments->end.sequence : newest(writer)->start.sequence);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    free(path);
    if (fd < 0)
        return false;
    if (is_new)
        segments_add(segments);
    writer->fd = fd;
    syncer_add_file(writer->syncer, fd, newest(writer));
    /* Blocks cost less all at once than with each write. If there are too few, the others need them more. */
    bool has_blocks = is_new && !writer->lacks_reserve && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, full_size(writer)) == 0;
    return has_blocks || ftruncate(fd, newest(writer)->size) == 0;
}

/* Every record needs its layout, so one flipped bit must not take that. */
static bool write_layout(struct journal_writer *writer, struct bytes text)
{
    struct journal_place end = writer->segments->end;
    struct frame layout = { .kind = FRAME_LAYOUT, .sequence = end.sequence, .rows_before = end.rows, .payload = text };
    return write_frame(writer, &layout) && (!text.size || write_frame(writer, &layout));
}

/* Makes sure that the newest file is open, has room, and starts with a layout. */
static bool prepare_file(struct journal_writer *writer)
{
    bool is_new = !writer->segments->count || newest_is_full(writer);
    if ((is_new || writer->fd < 0) && !open_file(writer, is_new))
        return false;
    return newest(writer)->size > 0 || write_layout(writer, buffer_bytes(&writer->layout));
}

static bool store(struct journal_writer *writer, const struct frame *frame)
{
    if (!prepare_file(writer))
        return false;
    if (frame->kind != FRAME_LAYOUT)
        return write_frame(writer, frame);
    writer->layout.size = 0;
    buffer_append(&writer->layout, frame->payload.data, frame->payload.size);
    return write_layout(writer, frame->payload);
}

static void retry_waiting(struct journal_writer *writer)
{
    struct bytes rest = buffer_bytes(&writer->waiting);
    struct frame frame;
    while (frame_parse(rest, writer->segments->id, &frame) && store(writer, &frame))
        rest = bytes_after(rest, frame_size(&frame));
    buffer_drop_front(&writer->waiting, writer->waiting.size - rest.size);
    if (!writer->waiting.size)
        buffer_free(&writer->waiting);
}

static bool is_refused(const struct journal_writer *writer)
{
    return writer->waiting.size || writer->lacks_reserve;
}

/* Follows a failure that has set errno. Returns whether it has given up the reserve, which makes room. */
static bool note_refusal(struct journal_writer *writer)
{
    tick_soon(writer);
    if (writer->lacks_reserve)
        return false;
    writer->lacks_reserve = reserve_give_up_if_full(writer->segments->folder);
    log_error(writer->subject, "cannot write the journal in %s: %m; reading pauses", writer->segments->folder);
    return writer->lacks_reserve;
}

static void try_to_go_on(struct journal_writer *writer)
{
    retry_waiting(writer);
    if (!writer->waiting.size)
        writer->lacks_reserve = !reserve_take(writer->segments->folder);
    if (is_refused(writer))
        tick_soon(writer);
    else
        log_info(writer->subject, "the journal can be written again");
    writer->events->changed(writer->context);
}

static void on_tick(void *context)
{
    struct journal_writer *writer = context;
    if (is_refused(writer))
        try_to_go_on(writer);
    syncer_start(writer->syncer);
}

void writer_append(struct journal_writer *writer, struct frame frame)
{
    if (frame.kind == FRAME_LAYOUT)
        writer->layout_hash = layout_hash(frame.payload);
    frame.layout = writer->layout_hash;
    frame.sequence = writer->next.sequence;
    frame.rows_before = writer->next.rows;
    writer->next = frame_end(&frame);

    if (!writer->waiting.size && (store(writer, &frame) || (note_refusal(writer) && store(writer, &frame)))) {
        writer->events->changed(writer->context);
        return;
    }
    frame_write_header(&frame, writer->segments->id, buffer_reserve(&writer->waiting, FRAME_HEADER_SIZE));
    writer->waiting.size += FRAME_HEADER_SIZE;
    buffer_append(&writer->waiting, frame.payload.data, frame.payload.size);
}

struct journal_place writer_next_place(const struct journal_writer *writer)
{
    return writer->next;
}

void writer_set_max_size(struct journal_writer *writer, int64_t max_size)
{
    writer->max_size = max_size;
}

int64_t writer_size(const struct journal_writer *writer)
{
    return writer->size;
}

bool writer_is_at_max_size(const struct journal_writer *writer)
{
    return writer->size >= writer->max_size;
}

bool writer_is_stalled(const struct journal_writer *writer)
{
    return is_refused(writer) || syncer_is_failing(writer->syncer);
}

bool writer_sync(struct journal_writer *writer, uint64_t sequence)
{
    if (syncer_durable_end(writer->syncer) >= sequence)
        return true;
    if (!syncer_is_failing(writer->syncer))
        syncer_start(writer->syncer);
    return false;
}

/* `paths` holds one after another, each with its NUL. */
static void delete_files(void *context)
{
    struct buffer *paths = context;
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
        unlink(paths->data + at);
    buffer_free(paths);
    free(paths);
}

void writer_trim(struct journal_writer *writer, uint64_t sequence)
{
    struct segments *segments = writer->segments;
    /* A full file can go only once there is a newer one. If that cannot be made, the next append says why. */
    if (segments->count && sequence == segments->end.sequence && newest_is_full(writer))
        (void)prepare_file(writer);

    const struct segment *kept = segments_find(segments, sequence);
    if (!kept || kept == segments->items)
        return;
    size_t done = (size_t)(kept - segments->items);
    struct buffer *paths = NEW(struct buffer);
    for (size_t i = 0; i < done; i++) {
        char *path = segment_path(segments, segments->items[i].start.sequence);
        buffer_append(paths, path, strlen(path) + 1);
        free(path);
        writer->size -= segments->items[i].size;
    }
    blocking_call(delete_files, NULL, paths);
    segments->count -= done;
    memmove(segments->items, segments->items + done, segments->count * sizeof *segments->items);
    writer->events->changed(writer->context);
}

struct journal_writer *writer_new(struct segments *segments, int64_t max_size, const char *subject,
                                  const struct writer_events *events, void *context)
{
    struct journal_writer *writer = NEW(struct journal_writer);
    *writer = (struct journal_writer){
        .segments = segments,
        .max_size = max_size,
        .subject = subject,
        .events = events,
        .context = context,
        .fd = -1,
        .next = segments->end,
        .syncer = syncer_new(segments, on_synced, writer),
        .tick = timer_new(on_tick, writer),
    };
    for (size_t i = 0; i < segments->count; i++)
        writer->size += segments->items[i].size;
    if (!reserve_take(segments->folder))
        note_refusal(writer);
    return writer;
}

void writer_free(struct journal_writer *writer)
{
    if (writer->waiting.size)
        retry_waiting(writer);
    if (writer->waiting.size)
        log_error(writer->subject, "%ju rows are lost: the journal could not be written before the stop",
                  (uintmax_t)(writer->next.rows - writer->segments->end.rows));
    syncer_free(writer->syncer);
    timer_free(writer->tick);
    buffer_free(&writer->layout);
    buffer_free(&writer->waiting);
    free(writer);
}
