#include "gateway/input/plain_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec/stream/charset.h"
#include "gateway/core/files.h"

enum { CHUNK_SIZE = 256 * KIB, ALWAYS_KEPT = 4 * CHUNK_SIZE, MAX_STEPS = 256, FLAW_SIZE = sizeof FLAW_MARK - 1 };

struct plain_file {
    int fd;
    uint64_t size;

    struct packing packing;
    char *encoding;
    struct unpacker *unpacker; /* NULL if the file is plain as it is; the rest goes with this */
    uint64_t fed, unpacked;
    bool has_ended, has_flaws;
    int scratch; /* has the plain bytes at their own offsets: the first few, and those from `kept_from` */
    uint64_t kept_from;
};

void plain_file_close(struct plain_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    if (file->scratch >= 0)
        close(file->scratch);
    unpacker_free(file->unpacker);
    free(file->encoding);
    free(file);
}

static bool is_packed(const struct packing *packing, struct bytes start)
{
    return packing->compression || packing->is_avro_container ||
           (packing->detect_compression && compression_detect(start)) || !charset_is_utf8(packing->encoding) ||
           (packing->detect_encoding && charset_detect(start));
}

static bool start_unpacking(struct plain_file *file, struct error *err)
{
    unpacker_free(file->unpacker);
    file->unpacker = unpacker_new(&file->packing, err);
    file->fed = file->unpacked = file->kept_from = 0;
    file->has_ended = false;
    return file->unpacker != NULL;
}

static bool open_scratch(struct plain_file *file, const char *folder, struct error *err)
{
    char *path = xformat("%s/unpacked-XXXXXX", folder);
    file->scratch = mkostemp(path, O_CLOEXEC);
    bool ok = (file->scratch >= 0 && unlink(path) == 0) || error_errno(err, "cannot unpack it in %s", folder);
    free(path);
    return ok;
}

static bool prepare(struct plain_file *file, const char *scratch_folder, struct error *err)
{
    struct stat status;
    char start[COMPRESSION_SIGNATURE_SIZE];
    ssize_t count = file->fd < 0 || fstat(file->fd, &status) != 0 ? -1 : pread(file->fd, start, sizeof start, 0);
    if (count < 0)
        return error_errno(err, "cannot read it");
    file->size = (uint64_t)status.st_size;
    posix_fadvise(file->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return !is_packed(&file->packing, (struct bytes){ start, (size_t)count }) ||
           (open_scratch(file, scratch_folder, err) && start_unpacking(file, err));
}

struct plain_file *plain_file_open(const char *path, const struct packing *packing, const char *scratch_folder,
                                   struct error *err)
{
    struct plain_file *file = NEW(struct plain_file);
    *file = (struct plain_file){ open(path, O_RDONLY | O_CLOEXEC), .packing = *packing, .scratch = -1 };
    file->packing.encoding = file->encoding = packing->encoding ? xstrdup(packing->encoding) : NULL;
    if (prepare(file, scratch_folder, err))
        return file;
    plain_file_close(file);
    return NULL;
}

/* Appends up to a chunk from `offset`, but nothing from `end` on. */
static bool append_from(int fd, uint64_t offset, uint64_t end, struct buffer *out, struct error *err)
{
    size_t size = offset < end ? (size_t)MIN(end - offset, CHUNK_SIZE) : 0;
    if (!read_at(fd, buffer_reserve(out, size), size, (off_t)offset))
        return errno == ENODATA ? error_set(err, "it became shorter while it was read")
                                : error_errno(err, "cannot read it");
    out->size += size;
    return true;
}

static bool feed_unpacker(struct plain_file *file, struct error *err)
{
    if (!append_from(file->fd, file->fed, file->size, unpacker_inbox(file->unpacker), err))
        return false;
    file->fed = MIN(file->fed + CHUNK_SIZE, file->size);
    if (file->fed == file->size)
        unpacker_end_input(file->unpacker);
    return true;
}

/* The unpacker's own mark, U+FFFD, could also be what the file says. */
static void mark_flaws(struct plain_file *file, char *start, size_t size)
{
    struct error flaw;
    for (char *at = start; (at = memmem(at, size - (size_t)(at - start), "\xef\xbf\xbd", FLAW_SIZE)); at += FLAW_SIZE)
        if (!unpacker_check_text(file->unpacker, file->unpacked + (uint64_t)(at - start) + 1, &flaw)) {
            memcpy(at, FLAW_MARK, FLAW_SIZE);
            file->has_flaws = true;
        }
}

static bool unpack_step(struct plain_file *file, struct buffer *out, struct error *err)
{
    size_t before = out->size;
    enum stream_result result = unpacker_read(file->unpacker, out, err);
    file->has_ended = result == STREAM_END;
    if (result != STREAM_MORE)
        return result == STREAM_HUNGRY ? feed_unpacker(file, err) : file->has_ended;

    struct bytes fresh = bytes_after(buffer_bytes(out), before);
    mark_flaws(file, out->data + before, fresh.size);
    bool is_kept = file->unpacked < ALWAYS_KEPT || file->unpacked + fresh.size > file->kept_from;
    if (is_kept && !write_at(file->scratch, fresh, (off_t)file->unpacked))
        return error_errno(err, "cannot unpack it in the state folder");
    file->unpacked += fresh.size;
    return true;
}

/* The bytes before a fault are given first. The unpacker then reports it again. */
static bool unpack_from(struct plain_file *file, uint64_t offset, struct buffer *out, struct error *err)
{
    if (offset > file->unpacked)
        plain_file_forget(file, offset);
    for (int step = 0; step < MAX_STEPS && out->size < CHUNK_SIZE && !file->has_ended; step++) {
        size_t sound = out->size;
        if (!unpack_step(file, out, err))
            return (out->size = sound) > 0;
        uint64_t start = file->unpacked - out->size;
        if (start < offset)
            buffer_drop_front(out, (size_t)MIN(offset - start, out->size));
    }
    return true;
}

static bool read_unpacked(struct plain_file *file, uint64_t offset, struct buffer *out, struct error *err)
{
    uint64_t kept_end = offset >= file->kept_from ? file->unpacked : MIN(file->unpacked, ALWAYS_KEPT);
    if (offset < kept_end)
        return append_from(file->scratch, offset, kept_end, out, err);
    return (offset >= file->unpacked || start_unpacking(file, err)) && unpack_from(file, offset, out, err);
}

bool plain_file_read(struct plain_file *file, uint64_t offset, struct chunk *chunk, struct error *err)
{
    chunk->bytes.size = 0;
    bool ok = file->unpacker ? read_unpacked(file, offset, &chunk->bytes, err)
                             : append_from(file->fd, offset, file->size, &chunk->bytes, err);
    uint64_t end = offset + chunk->bytes.size;
    chunk->is_last = file->unpacker ? file->has_ended && end >= file->unpacked : end >= file->size;
    chunk->may_have_flaws = file->has_flaws;
    double read = file->unpacker ? (double)file->fed * (double)end / (double)MAX(file->unpacked, 1) : (double)end;
    chunk->share = MIN(read / (double)MAX(file->size, 1), 1);
    return ok;
}

void plain_file_forget(struct plain_file *file, uint64_t offset)
{
    if (!file->unpacker || offset <= file->kept_from)
        return;
    file->kept_from = offset;
    /* A file system that cannot do this only takes more room. */
    if (offset > ALWAYS_KEPT)
        fallocate(file->scratch, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, ALWAYS_KEPT,
                  (off_t)(offset - ALWAYS_KEPT));
}

uint64_t plain_file_unpacked_size(const struct plain_file *file)
{
    return file->unpacked;
}
