#include "gateway/file_output/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gateway/core/files.h"

static const size_t copy_size = 256 * KIB;

bool classify_disk_error(struct error *err)
{
    static const int outages[] = { ENOSPC, EDQUOT, EFBIG, EIO, EMFILE, ENFILE, ENOMEM, ESTALE };
    for (size_t i = 0; i < COUNT_OF(outages); i++)
        err->transient |= errno == outages[i];
    return false;
}

bool disk_error(struct error *err, const char *action, const char *path)
{
    error_errno(err, "cannot %s %s", action, path);
    return classify_disk_error(err);
}

static char *resolve(struct file_system *files, const char *path, struct error *err)
{
    return xstrdup(path);
}

static struct file_status status_from(const struct stat *found)
{
    enum file_kind kind = S_ISREG(found->st_mode) ? FILE_REGULAR : S_ISDIR(found->st_mode) ? FILE_FOLDER : FILE_SPECIAL;
    return (struct file_status){ kind, found->st_size };
}

static bool get_status(struct file_system *files, const char *path, struct file_status *status, struct error *err)
{
    struct stat found;
    bool exists = stat(path, &found) == 0;
    *status = exists ? status_from(&found) : (struct file_status){ FILE_ABSENT };
    return exists || errno == ENOENT || disk_error(err, "look at", path);
}

static bool list_folder(struct file_system *files, const char *folder, file_visitor *visit, void *context,
                        struct error *err)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return errno == ENOENT || disk_error(err, "list", folder);
    struct stat found;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        bool is_own = strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
        if (is_own && fstatat(dirfd(entries), entry->d_name, &found, 0) == 0 &&
            !visit(context, entry->d_name, status_from(&found)))
            break;
    }
    closedir(entries);
    return true;
}

static bool read_range(struct file_system *files, const char *path, int64_t offset, size_t size, struct buffer *out,
                       struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && read_at(fd, buffer_reserve(out, size), size, offset)) || disk_error(err, "read", path);
    err->transient |= !ok && (errno == ENOENT || errno == ENODATA); /* it was moved away just now */
    out->size += ok ? size : 0;
    if (fd >= 0)
        close(fd);
    return ok;
}

bool sync_parent(const char *path, struct error *err)
{
    return sync_folder_of(path, err) || classify_disk_error(err);
}

static bool make_parent(const char *path, struct error *err);

static bool make_folder(struct file_system *files, const char *path, struct error *err)
{
    if (access(path, F_OK) == 0)
        return true;
    return make_parent(path, err) &&
           (mkdir(path, 0777) == 0 || errno == EEXIST || disk_error(err, "create the folder", path)) &&
           sync_parent(path, err);
}

static bool make_parent(const char *path, struct error *err)
{
    char *parent = parent_folder(path);
    bool ok = make_folder(&local_files, parent, err);
    free(parent);
    return ok;
}

static bool write_whole(struct file_system *files, const char *path, struct bytes contents, struct error *err)
{
    return make_parent(path, err) && (replace_file(path, contents, err) || classify_disk_error(err));
}

/* A file that is replaced passes its permissions on. */
static bool move_file(struct file_system *files, const char *staged, const char *target, bool replaces,
                      struct error *err)
{
    if (access(staged, F_OK) != 0) /* An earlier attempt has moved it, and may have got no further. */
        return errno == ENOENT ? access(target, F_OK) != 0 || sync_parent(target, err)
                               : disk_error(err, "look at", staged);
    struct stat old;
    if (stat(target, &old) == 0) {
        if (!replaces && old.st_size) /* log rotation leaves an empty one */
            return error_target_exists(err, target);
        chmod(staged, old.st_mode & ACCESSPERMS);
    }
    return make_parent(target, err) && (rename(staged, target) == 0 || disk_error(err, "create", target)) &&
           sync_parent(target, err);
}

/* An append under way. Its functions fail with errno set. */
struct copy {
    int from, to;
    int64_t from_size, to_size;
    int64_t start; /* in `to`, of what an earlier attempt may have written */
    int64_t done;  /* bytes of `from` that `to` has */
    char *block;   /* twice copy_size */
};

/* A power cut can leave zeros in place of bytes that were not synced. */
static bool differs_only_by_zeros(const char *staged, const char *found, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (found[i] && found[i] != staged[i])
            return false;
    return true;
}

/* Sets `done` if the target holds the start of the staged file at `offset`, as an interrupted append leaves it. If that
 * has holes and nothing follows it, it is removed instead. */
static bool find_progress(struct copy *copy, int64_t offset)
{
    int64_t overlap = MIN(copy->from_size, copy->to_size - offset);
    bool has_holes = false;
    for (int64_t at = 0; at < overlap; at += (int64_t)copy_size) {
        size_t size = MIN(copy_size, (size_t)(overlap - at));
        if (!read_at(copy->from, copy->block, size, at) || !read_at(copy->to, copy->block + size, size, offset + at))
            return false;
        if (!differs_only_by_zeros(copy->block, copy->block + size, size))
            return true;
        has_holes |= memcmp(copy->block, copy->block + size, size) != 0;
    }
    if (has_holes)
        return offset + overlap < copy->to_size || ftruncate(copy->to, copy->to_size = offset) == 0;
    copy->done = MAX(overlap, 0);
    return true;
}

/* The target is opened for appending, so the offsets of these writes only count what was written. */
static bool copy_rest(struct copy *copy, struct bytes header)
{
    if (!write_at(copy->to, header, 0))
        return false;
    for (int64_t at = copy->done; at < copy->from_size; at += (int64_t)copy_size) {
        struct bytes block = { copy->block, MIN(copy_size, (size_t)(copy->from_size - at)) };
        if (!read_at(copy->from, copy->block, block.size, at) || !write_at(copy->to, block, 0))
            return false;
    }
    return fdatasync(copy->to) == 0;
}

static bool add_to_end(struct copy *copy, const struct file_addition *addition)
{
    if (flock(copy->to, LOCK_EX) != 0)
        return false;
    copy->from_size = lseek(copy->from, 0, SEEK_END);
    copy->to_size = lseek(copy->to, 0, SEEK_END);
    bool is_another_file = copy->to_size < addition->offset;
    copy->start = is_another_file ? 0 : addition->offset;
    if (addition->resumes && !find_progress(copy, is_another_file ? (int64_t)addition->header.size : addition->offset))
        return false;
    if (copy_rest(copy, is_another_file && !copy->to_size ? addition->header : (struct bytes){ 0 }))
        return true;
    int cause = errno;
    bool is_clean = ftruncate(copy->to, copy->done < copy->from_size ? copy->to_size - copy->done : copy->to_size) == 0;
    errno = is_clean ? cause : errno;
    return false;
}

static bool append_file(struct file_system *files, const struct file_addition *addition, struct error *err)
{
    struct copy copy = { .from = open(addition->staged, O_RDONLY | O_CLOEXEC), .to = -1 };
    if (copy.from < 0)
        return errno == ENOENT || disk_error(err, "read", addition->staged);
    copy.block = xrealloc(NULL, 2, copy_size);
    bool ok = make_parent(addition->target, err);
    if (ok) {
        copy.to = open(addition->target, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
        ok = (copy.to >= 0 && add_to_end(&copy, addition)) || disk_error(err, "append to", addition->target);
    }
    if (ok && addition->resumes)
        ok = sync_again(addition->target, copy.start, copy.to_size, err) || classify_disk_error(err);
    ok = ok && (copy.to_size || sync_parent(addition->target, err));
    ok = ok && (unlink(addition->staged) == 0 || disk_error(err, "remove", addition->staged));
    if (copy.to >= 0)
        close(copy.to);
    close(copy.from);
    free(copy.block);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

bool remove_tree(const char *path, struct error *err)
{
    enum { MAX_OPEN_FOLDERS = 8 };
    return nftw(path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           disk_error(err, "remove", path);
}

static bool remove_durably(struct file_system *files, const char *path, struct error *err)
{
    return access(path, F_OK) != 0 || (remove_tree(path, err) && sync_parent(path, err));
}

static const struct file_system_type local_type = {
    .resolve = resolve,
    .status = get_status,
    .list = list_folder,
    .read = read_range,
    .write = write_whole,
    .make_folder = make_folder,
    .move = move_file,
    .append = append_file,
    .remove = remove_durably,
};

struct file_system local_files = { &local_type };
