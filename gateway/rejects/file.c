#include "gateway/rejects/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "gateway/core/files.h"
#include "gateway/rejects/stored.h"

static struct file_mark mark_at(int fd, ino_t inode, off_t offset)
{
    char before[4096];
    size_t size = (size_t)MIN(offset, (off_t)sizeof before);
    bool is_there = read_at(fd, before, size, offset - (off_t)size);
    return (struct file_mark){ (int64_t)inode, offset, is_there ? (int64_t)XXH32(before, size, 0) : -1 };
}

/* Moves `size` back to the end of the last whole line: a crash may have left half of one. */
static bool find_last_line_end(int fd, off_t *size)
{
    char block[4096];
    while (*size) {
        size_t count = (size_t)MIN(*size, (off_t)sizeof block);
        *size -= (off_t)count;
        if (!read_at(fd, block, count, *size))
            return false;
        const char *newline = memrchr(block, '\n', count);
        if (newline) {
            *size += newline + 1 - block;
            break;
        }
    }
    return true;
}

/* An editor may have saved the last line without its end. */
static bool is_whole_reject(int fd, off_t start, off_t end)
{
    struct bytes line = { xcalloc((size_t)(end - start), 1), (size_t)(end - start) };
    struct stored_reject reject = { 0 };
    struct error ignored;
    bool is_whole = read_at(fd, (char *)line.data, line.size, start) && stored_reject_parse(line, &reject, &ignored);
    stored_reject_clear(&reject);
    free((char *)line.data);
    return is_whole;
}

/* Makes the file end with a whole line, and updates `size`. */
static bool mend_end(int fd, off_t *size)
{
    off_t line_end = *size;
    if (!find_last_line_end(fd, &line_end))
        return false;
    if (line_end == *size)
        return true;
    if (is_whole_reject(fd, line_end, *size))
        return write_at(fd, bytes_of("\n"), (*size)++);
    return ftruncate(fd, *size = line_end) == 0;
}

static bool rotate(const char *path, int64_t rotate_at)
{
    struct stat status;
    if (!rotate_at || stat(path, &status) != 0 || status.st_size < rotate_at)
        return true;
    struct timespec now;
    struct tm utc;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &utc));
    char *rotated = xformat("%s.%s.%09ldZ", path, stamp, now.tv_nsec);
    bool ok = rename(path, rotated) == 0;
    free(rotated);
    return ok;
}

static bool append_to(int fd, struct bytes lines, struct file_mark *end)
{
    struct stat status;
    if (flock(fd, LOCK_EX) != 0 || fstat(fd, &status) != 0)
        return false;
    off_t size = status.st_size;
    if (!mend_end(fd, &size))
        return false;
    if (!write_at(fd, lines, size) || fdatasync(fd) != 0) {
        int cause = errno;
        if (ftruncate(fd, size) == 0)
            errno = cause;
        return false;
    }
    *end = mark_at(fd, status.st_ino, size + (off_t)lines.size);
    return true;
}

bool reject_file_append(const char *path, struct bytes lines, int64_t rotate_at, struct file_mark *end,
                        struct error *err)
{
    char *folder = parent_folder(path);
    bool ok = make_folders(folder, 0700, err);
    if (ok) {
        int fd = rotate(path, rotate_at) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
        bool is_new = fd >= 0 && lseek(fd, 0, SEEK_END) == 0;
        ok = (!is_new || sync_path(folder, err)) &&
             ((fd >= 0 && append_to(fd, lines, end)) || error_errno(err, "cannot write the reject file %s", path));
        if (fd >= 0)
            close(fd);
    }
    free(folder);
    return ok;
}

static bool has_scope(const struct reject_key *key, const uint64_t *scopes, size_t scope_count)
{
    for (size_t i = 0; i < scope_count; i++)
        if (scopes[i] == key->scope)
            return true;
    return false;
}

bool reject_file_recall(const char *path, const uint64_t *scopes, size_t scope_count, struct file_mark *mark,
                        struct withheld *keys, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true; /* nothing was ever written here, and an attempt will say why if that cannot be done */
    FILE *file = fopen(path, "re");
    if (!file)
        return error_errno(err, "cannot read the reject file %s", path);
    flock(fileno(file), LOCK_EX);
    struct file_mark now = mark_at(fileno(file), status.st_ino, mark->offset);
    off_t offset = now.inode == mark->inode && now.hash == mark->hash ? mark->offset : 0;
    off_t first = offset;

    char *line = NULL;
    size_t capacity = 0;
    ssize_t size;
    struct reject_key key;
    bool ok = fseeko(file, offset, SEEK_SET) == 0;
    while (ok && (size = getline(&line, &capacity, file)) > 0) {
        if (line[size - 1] != '\n' && !is_whole_reject(fileno(file), offset, offset + size))
            break;
        offset += size;
        if (reject_parse_key((struct bytes){ line, (size_t)size }, &key) && has_scope(&key, scopes, scope_count))
            withheld_add(keys, &key, NULL);
    }
    ok = (ok && !ferror(file)) || error_errno(err, "cannot read the reject file %s", path);
    /* The process that wrote the lines may have been killed before it synced them. */
    ok = ok && (offset == first || sync_again(path, first, offset, err));
    if (ok)
        *mark = mark_at(fileno(file), status.st_ino, offset);
    free(line);
    fclose(file);
    return ok;
}

static bool is_rotated_from(const char *name, const char *current)
{
    size_t size = strlen(current);
    return strncmp(name, current, size) == 0 && fnmatch(ROTATED_SUFFIX, name + size, FNM_EXTMATCH) == 0;
}

bool reject_file_visit_all(const char *path, reject_file_fn *visit, void *context, struct error *err)
{
    char *folder = parent_folder(path);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    bool ok = count >= 0 || errno == ENOENT || error_errno(err, "cannot list %s", folder);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *rotated = xformat("%s/%s", folder, name);
        if (ok && is_rotated_from(name, basename(path)))
            ok = visit(rotated, context, err);
        free(rotated);
        free(entries[i]);
    }
    free((void *)entries);
    free(folder);
    return ok && visit(path, context, err);
}
