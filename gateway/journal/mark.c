#include "gateway/journal/mark.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "gateway/core/files.h"
#include "gateway/core/log.h"

/* The payload of a FRAME_MARK, little-endian. */
struct stored_mark {
    uint64_t journal_id, file, size;
};

enum { MARK_SIZE = FRAME_HEADER_SIZE + sizeof(struct stored_mark) };

static int open_mark(const char *folder, int flags)
{
    char *path = xformat("%s/synced", folder);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

bool mark_read(const char *folder, struct journal_mark *mark)
{
    char bytes[MARK_SIZE];
    struct frame frame;
    int fd = open_mark(folder, O_RDONLY);
    if (fd < 0)
        return false;
    bool is_sound =
        read_at(fd, bytes, sizeof bytes, 0) && frame_parse((struct bytes){ bytes, sizeof bytes }, 0, &frame);
    close(fd);
    if (!is_sound)
        return false;
    struct stored_mark stored;
    memcpy(&stored, frame.payload.data, sizeof stored);
    *mark = (struct journal_mark){ le64toh(stored.journal_id), frame_start(&frame), le64toh(stored.file),
                                   (off_t)le64toh(stored.size) };
    return true;
}

void mark_write(const char *folder, const struct journal_mark *mark)
{
    struct stored_mark stored = { htole64(mark->journal_id), htole64(mark->file), htole64((uint64_t)mark->size) };
    struct frame frame = { .kind = FRAME_MARK,
                           .sequence = mark->end.sequence,
                           .rows_before = mark->end.rows,
                           .payload = { (const char *)&stored, sizeof stored } };
    char bytes[MARK_SIZE];
    frame_write_header(&frame, 0, bytes);
    memcpy(bytes + FRAME_HEADER_SIZE, &stored, sizeof stored);
    int fd = open_mark(folder, O_WRONLY | O_CREAT);
    if (fd < 0)
        return;
    if (!write_at(fd, (struct bytes){ bytes, sizeof bytes }, 0))
        log_debug(NULL, "cannot note how far the journal in %s is synced: %m", folder);
    close(fd);
}
