#include "gateway/journal/writer.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"
#include "gateway/core/log.h"
#include "gateway/core/loop.h"

static const int64_t max_segment_size = 32 * MIB;

/* Descriptors to sync and close on another thread. */
struct sync_task {
    struct journal_writer *writer; /* NULL once it is freed */
    int *fds;
    size_t count;
    char *folder; /* set if it has new files */
    uint64_t sequence;
    bool ok;
    struct error err;
};

struct journal_writer {
    struct segments *segments;
    int64_t max_size;
    int64_t size;
    const char *subject;
    const struct writer_events *events;
    void *context;

    int fd; /* of the newest file, or -1 */
    struct journal_place next;
    uint32_t layout_hash;  /* of the last layout appended */
    struct buffer layout;  /* the last one written, which each new file repeats */
    struct buffer waiting; /* whole frames that the disk has refused */

    uint64_t synced;
    struct sync_task *unsynced; /* gathers what the next sync covers; or NULL */
    struct sync_task *syncing;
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

static struct sync_task *unsynced(struct journal_writer *writer)
{
    if (!writer->unsynced)
        writer->unsynced = NEW(struct sync_task);
    tick_soon(writer);
    return writer->unsynced;
}

static void hand_over(struct sync_task *task, int fd)
{
    task->fds = xrealloc(task->fds, task->count + 1, sizeof *task->fds);
    task->fds[task->count++] = fd;
}

static void run_sync(void *context)
{
    struct sync_task *task = context;
    task->ok = true;
    for (size_t i = 0; i < task->count; i++) {
        if (fdatasync(task->fds[i]) != 0)
            task->ok = error_errno(&task->err, "cannot sync the journal");
        close(task->fds[i]);
    }
    if (task->ok && task->folder) {
        char *above = parent_folder(task->folder);
        task->ok = sync_path(task->folder, &task->err) && sync_path(above, &task->err);
        free(above);
    }
}

static void on_synced(void *context)
{
    struct sync_task *task = context;
    struct journal_writer *writer = task->writer;
    if (writer) {
        writer->syncing = NULL;
        if (task->ok)
            writer->synced = task->sequence;
        if (!task->ok || writer->unsynced)
            unsynced(writer);
        writer->events->synced(writer->context, task->ok ? NULL : &task->err);
    }
    free(task->fds);
    free(task->folder);
    free(task);
}

static void start_sync(struct journal_writer *writer)
{
    if (writer->syncing || !writer->unsynced)
        return;
    struct sync_task *task = writer->syncing = writer->unsynced;
    writer->unsynced = NULL;
    task->writer = writer;
    task->sequence = writer->segments->end.sequence;
    if (writer->fd >= 0)
        hand_over(task, fcntl(writer->fd, F_DUPFD_CLOEXEC, 0));
    blocking_call(run_sync, on_synced, task);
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
    writer->segments->end =
        (struct journal_place){ frame->sequence + frame->records, frame->rows_before + frame->rows };
    unsynced(writer);
    return true;
}

static bool newest_is_full(const struct journal_writer *writer)
{
    const struct segment *segment = newest(writer);
    return segment->size >= MIN(max_segment_size, writer->max_size / 16) &&
           writer->segments->end.sequence > segment->start.sequence;
}

/* Makes sure that the newest file is open, has room, and starts with a layout. */
static bool prepare_file(struct journal_writer *writer)
{
    struct segments *segments = writer->segments;
    bool is_new = !segments->count || newest_is_full(writer);
    if (is_new || writer->fd < 0) {
        char *path = segment_path(segments, is_new ? segments->end.sequence : newest(writer)->start.sequence);
        int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        free(path);
        if (fd < 0)
            return false;
        struct sync_task *task = unsynced(writer);
        if (writer->fd >= 0)
            hand_over(task, writer->fd);
        if (!task->folder)
            task->folder = xstrdup(segments->folder);
        writer->fd = fd;
        if (is_new)
            segments_add(segments);
        else if (ftruncate(fd, newest(writer)->size) != 0)
            return false;
    }
    struct frame layout = { .kind = FRAME_LAYOUT,
                            .sequence = segments->end.sequence,
                            .rows_before = segments->end.rows,
                            .payload = buffer_bytes(&writer->layout) };
    return newest(writer)->size > 0 || write_frame(writer, &layout);
}

static bool store(struct journal_writer *writer, const struct frame *frame)
{
    if (!prepare_file(writer) || !write_frame(writer, frame))
        return false;
    if (frame->kind == FRAME_LAYOUT) {
        writer->layout.size = 0;
        buffer_append(&writer->layout, frame->payload.data, frame->payload.size);
    }
    return true;
}

static void retry_waiting(struct journal_writer *writer)
{
    struct bytes rest = buffer_bytes(&writer->waiting);
    struct frame frame;
    while (frame_parse(rest, writer->segments->id, &frame) && store(writer, &frame))
        rest = bytes_after(rest, frame_size(&frame));
    buffer_drop_front(&writer->waiting, writer->waiting.size - rest.size);
    if (writer->waiting.size) {
        tick_soon(writer);
        return;
    }
    buffer_free(&writer->waiting);
    log_info(writer->subject, "the journal can be written again");
}

static void on_tick(void *context)
{
    struct journal_writer *writer = context;
    if (writer->waiting.size) {
        retry_waiting(writer);
        writer->events->changed(writer->context);
    }
    start_sync(writer);
}

void writer_append(struct journal_writer *writer, struct frame frame)
{
    if (frame.kind == FRAME_LAYOUT)
        writer->layout_hash = XXH32(frame.payload.data, frame.payload.size, 0);
    frame.layout = writer->layout_hash;
    frame.sequence = writer->next.sequence;
    frame.rows_before = writer->next.rows;
    writer->next = (struct journal_place){ frame.sequence + frame.records, frame.rows_before + frame.rows };

    if (!writer->waiting.size) {
        if (store(writer, &frame)) {
            writer->events->changed(writer->context);
            return;
        }
        log_error(writer->subject, "cannot write the journal in %s: %m; reading pauses", writer->segments->folder);
        tick_soon(writer);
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
    return writer->waiting.size > 0;
}

bool writer_sync(struct journal_writer *writer, uint64_t sequence)
{
    if (writer->synced >= sequence)
        return true;
    start_sync(writer);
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
        .synced = segments->end.sequence,
        .tick = timer_new(on_tick, writer),
    };
    for (size_t i = 0; i < segments->count; i++)
        writer->size += segments->items[i].size;
    return writer;
}

void writer_free(struct journal_writer *writer)
{
    if (writer->waiting.size)
        retry_waiting(writer);
    if (writer->waiting.size)
        log_error(writer->subject, "%ju rows are lost: the journal could not be written before the stop",
                  (uintmax_t)(writer->next.rows - writer->segments->end.rows));
    if (writer->syncing)
        writer->syncing->writer = NULL;
    writer->syncing = NULL;
    start_sync(writer);
    if (writer->syncing)
        writer->syncing->writer = NULL;
    if (writer->fd >= 0)
        close(writer->fd);
    timer_free(writer->tick);
    buffer_free(&writer->layout);
    buffer_free(&writer->waiting);
    free(writer);
}
