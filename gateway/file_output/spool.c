#include "gateway/file_output/spool.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "codec/base/checksum.h"
#include "gateway/core/files.h"
#include "gateway/file_output/local.h"

#define SEGMENT_SUFFIX ".spool"

/* A segment ends at the first sync that finds it this large. */
static const int64_t segment_size = 4 * MIB;
static const size_t read_ahead = 64 * KIB;

/* Little-endian. The folder and the payload follow. */
struct frame_head {
    uint64_t checksum; /* of all that follows it */
    uint32_t type, part, folder_size, payload_size;
};

size_t spool_frame_begin(const struct spool_frame *frame, struct buffer *out)
{
    size_t start = out->size;
    struct frame_head head = { 0, htole32(frame->type), htole32(frame->part), htole32((uint32_t)frame->folder.size) };
    buffer_append(out, &head, sizeof head);
    buffer_append(out, frame->folder.data, frame->folder.size);
    buffer_append(out, frame->payload.data, frame->payload.size);
    return start;
}

static uint64_t checksum_of(const char *frame, size_t size)
{
    return htole64(XXH3_64bits(frame + sizeof(uint64_t), size - sizeof(uint64_t)));
}

void spool_frame_end(size_t start, struct buffer *out)
{
    char *frame = out->data + start;
    size_t size = out->size - start;
    struct frame_head head;
    memcpy(&head, frame, sizeof head);
    head.payload_size = htole32((uint32_t)(size - sizeof head - le32toh(head.folder_size)));
    memcpy(frame, &head, sizeof head);
    head.checksum = checksum_of(frame, size);
    memcpy(frame, &head, sizeof head);
}

static char *segment_path(const char *folder, int64_t start)
{
    return xformat("%s/%020" PRId64 SEGMENT_SUFFIX, folder, start);
}

static void close_segment(struct spool_cursor *cursor)
{
    if (cursor->path)
        close(cursor->fd);
    free(cursor->path);
    cursor->path = NULL;
    cursor->window.size = 0;
}

void spool_cursor_close(struct spool_cursor *cursor)
{
    close_segment(cursor);
    buffer_free(&cursor->window);
}

static bool open_segment(struct spool_cursor *cursor, int64_t start, int flags, struct error *err)
{
    close_segment(cursor);
    char *path = segment_path(cursor->folder, start);
    cursor->fd = open(path, flags | O_CLOEXEC, 0600);
    if (cursor->fd < 0) {
        disk_error(err, "open", path);
        free(path);
        return false;
    }
    cursor->path = path;
    cursor->segment_start = start;
    return true;
}

bool spool_write(struct spool_cursor *cursor, struct bytes frames, struct error *err)
{
    if (!frames.size)
        return true;
    if (!cursor->path &&
        !(open_segment(cursor, cursor->offset, O_WRONLY | O_CREAT | O_TRUNC, err) && sync_parent(cursor->path, err)))
        return false;
    off_t at = cursor->offset - cursor->segment_start;
    if (frames.size > 64 * KIB) /* Blocks cost less all at once. If there are too few, the write says so. */
        (void)fallocate(cursor->fd, FALLOC_FL_KEEP_SIZE, at, (off_t)frames.size);
    if (!write_at(cursor->fd, frames, at))
        return disk_error(err, "write", cursor->path);
    cursor->offset += (int64_t)frames.size;
    return true;
}

bool spool_sync(struct spool_cursor *cursor, struct error *err)
{
    if (cursor->path && fdatasync(cursor->fd) != 0)
        return disk_error(err, "sync", cursor->path);
    if (cursor->offset - cursor->segment_start >= segment_size)
        close_segment(cursor);
    return true;
}

struct segment {
    int64_t start, end;
};

static bool add_segment(void *context, const char *name, struct file_status status)
{
    char *suffix;
    struct segment segment = { strtoll(name, &suffix, 10) };
    segment.end = segment.start + status.size;
    if (strcmp(suffix, SEGMENT_SUFFIX) == 0)
        buffer_append(context, &segment, sizeof segment);
    return true;
}

typedef bool segment_fn(struct spool_cursor *cursor, struct segment segment, const char *path, struct error *err);

static bool for_each_segment(struct spool_cursor *cursor, segment_fn *act, struct error *err)
{
    struct buffer found = { 0 };
    bool ok = local_files.type->list(&local_files, cursor->folder, add_segment, &found, err);
    for (size_t at = 0; ok && at < found.size; at += sizeof(struct segment)) {
        struct segment segment;
        memcpy(&segment, found.data + at, sizeof segment);
        char *path = segment_path(cursor->folder, segment.start);
        ok = act(cursor, segment, path, err);
        free(path);
    }
    buffer_free(&found);
    return ok;
}

static bool cut_segment(struct spool_cursor *cut, struct segment segment, const char *path, struct error *err)
{
    if (segment.start >= cut->offset)
        return remove_tree(path, err);
    return segment.end <= cut->offset || (truncate(path, cut->offset - segment.start) == 0 && sync_path(path, err)) ||
           disk_error(err, "shorten", path);
}

bool spool_cut(const char *folder, int64_t offset, struct error *err)
{
    return for_each_segment(&(struct spool_cursor){ folder, offset }, cut_segment, err);
}

static bool trim_segment(struct spool_cursor *trim, struct segment segment, const char *path, struct error *err)
{
    return segment.start >= trim->offset || remove_tree(path, err);
}

bool spool_trim(const char *folder, int64_t offset, struct error *err)
{
    return for_each_segment(&(struct spool_cursor){ folder, offset }, trim_segment, err);
}

static bool open_if_at_cursor(struct spool_cursor *cursor, struct segment segment, const char *path, struct error *err)
{
    return cursor->offset < segment.start || cursor->offset >= segment.end ||
           open_segment(cursor, segment.start, O_RDONLY, err);
}

static bool damaged(const struct spool_cursor *cursor, struct error *err)
{
    return error_set(err, "the rows that wait in %s are damaged or missing at byte %" PRId64, cursor->folder,
                     cursor->offset);
}

static bool holds_cursor(const struct spool_cursor *cursor)
{
    return cursor->path && cursor->offset >= cursor->segment_start &&
           cursor->offset < cursor->segment_start + lseek(cursor->fd, 0, SEEK_END);
}

/* The `size` bytes at the cursor, or NULL. */
static const char *view(struct spool_cursor *cursor, size_t size, int64_t limit, struct error *err)
{
    int64_t skipped = cursor->offset - cursor->window_start;
    if (skipped >= 0 && (size_t)skipped + size <= cursor->window.size)
        return cursor->window.data + skipped;
    if (!holds_cursor(cursor)) {
        if (cursor->path && cursor->reads_once)
            posix_fadvise(cursor->fd, 0, 0, POSIX_FADV_DONTNEED);
        close_segment(cursor);
        if (!for_each_segment(cursor, open_if_at_cursor, err))
            return NULL;
    }
    int64_t end = cursor->path ? MIN(limit, cursor->segment_start + lseek(cursor->fd, 0, SEEK_END)) : 0;
    if (cursor->offset + (int64_t)size > end) {
        damaged(cursor, err);
        return NULL;
    }
    size_t count = MIN(size + read_ahead, (size_t)(end - cursor->offset));
    cursor->window.size = 0;
    if (!read_at(cursor->fd, buffer_reserve(&cursor->window, count), count, cursor->offset - cursor->segment_start)) {
        disk_error(err, "read", cursor->path);
        return NULL;
    }
    cursor->window.size = count;
    cursor->window_start = cursor->offset;
    return cursor->window.data;
}

bool spool_read(struct spool_cursor *cursor, int64_t limit, struct spool_frame *frame, struct error *err)
{
    struct frame_head head;
    const char *bytes = view(cursor, sizeof head, limit, err);
    if (!bytes)
        return false;
    memcpy(&head, bytes, sizeof head);
    size_t folder_size = le32toh(head.folder_size);
    size_t size = sizeof head + folder_size + le32toh(head.payload_size);
    bytes = view(cursor, size, limit, err);
    if (!bytes)
        return false;
    if (checksum_of(bytes, size) != head.checksum)
        return damaged(cursor, err);
    *frame = (struct spool_frame){ le32toh(head.type), le32toh(head.part), { bytes + sizeof head, folder_size } };
    frame->payload = bytes_after((struct bytes){ bytes, size }, sizeof head + folder_size);
    cursor->offset += (int64_t)size;
    return true;
}
