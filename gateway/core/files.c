#include "gateway/core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

bool sync_folder_of(const char *path, struct error *err)
{
    char *folder = parent_folder(path);
    bool ok = sync_path(folder, err);
    free(folder);
    return ok;
}

bool make_folders(const char *path, mode_t mode, struct error *err)
{
    char *partial = xstrdup(path);
    bool ok = true;
    for (char *end = partial; ok && *end;) {
        end = strchrnul(end + 1, '/');
        char separator = *end;
        *end = '\0';
        if (mkdir(partial, mode) == 0)
            ok = sync_folder_of(partial, err);
        else if (errno != EEXIST)
            ok = error_errno(err, "cannot create the folder %s", partial);
        *end = separator;
    }
    free(partial);
    return ok;
}

char *parent_folder(const char *path)
{
    char *scratch = xstrdup(path);
    char *parent = xstrdup(dirname(scratch));
    free(scratch);
    return parent;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || !path[size]);
}

char *resolve_path(const char *path)
{
    char *resolved = realpath(path, NULL);
    const char *slash = strrchr(path, '/');
    if (resolved || !slash || slash == path)
        return resolved ? resolved : xstrdup(path);
    char *folder = xformat("%.*s", (int)(slash - path), path);
    char *resolved_folder = resolve_path(folder);
    resolved = xformat("%s%s", resolved_folder, slash);
    free(resolved_folder);
    free(folder);
    return resolved;
}

bool read_file(const char *path, struct buffer *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? -1 : 1;
    while (count > 0 && (count = read(fd, buffer_reserve(out, 16 * KIB), 16 * KIB)) > 0)
        out->size += (size_t)count;
    int cause = errno;
    bool ok = count == 0 || error_errno(err, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    errno = cause;
    return ok;
}

bool write_at(int fd, struct bytes bytes, off_t offset)
{
    while (bytes.size) {
        ssize_t count = pwrite(fd, bytes.data, bytes.size, offset);
        if (count < 0)
            return false;
        bytes = bytes_after(bytes, (size_t)count);
        offset += count;
    }
    return true;
}

bool read_at(int fd, void *out, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)out + done, size - done, offset + (off_t)done);
        if (count == 0)
            errno = ENODATA;
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool sync_path(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || error_errno(err, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool write_again(int fd, off_t from, off_t to)
{
    char block[64 * KIB];
    to = MIN(to, lseek(fd, 0, SEEK_END));
    for (off_t at = from; at < to; at += (off_t)sizeof block) {
        struct bytes part = { block, MIN(sizeof block, (size_t)(to - at)) };
        if (!read_at(fd, block, part.size, at) || !write_at(fd, part, at))
            return false;
    }
    return true;
}

bool sync_again(const char *path, off_t from, off_t to, struct error *err)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    bool ok = (fd >= 0 && write_again(fd, from, to) && fdatasync(fd) == 0) || error_errno(err, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return ok && sync_folder_of(path, err);
}

bool replace_file(const char *path, struct bytes contents, struct error *err)
{
    char *draft = xformat("%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && write_at(fd, contents, 0) && fdatasync(fd) == 0 && rename(draft, path) == 0;
    ok = ok ? sync_folder_of(path, err) : error_errno(err, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    free(draft);
    return ok;
}
