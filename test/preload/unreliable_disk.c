/* Preloaded into the gateway, this puts an unreliable disk under the folder $DISK_ROOT. Its other half is
 * test/e2e/support/crash/disk.py.
 *
 * It counts the steps that change the folder, and does the harm that $DISK_SHADOW/orders asks for at one of them. It
 * also keeps in $DISK_SHADOW what a power cut would leave:
 *
 *   pin-INODE    a second name, so that no inode is used twice
 *   data-INODE   the offset from which the file waits for a sync, in 8 bytes, and then its contents as synced
 *   names-PATH   a folder's names as synced, a line for each: the inode, or 0 for a folder, and the name
 *
 * As in Linux, a sync that fails leaves nothing waiting, so the next one succeeds without the data. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum harm { NO_HARM, HALT_BEFORE, HALT_AFTER, FILL_UP, FAIL_SYNC };

static volatile struct {
    int64_t harm, steps_to_spare, has_struck;
} * orders;

static const char *root;
static int shadow;
static off_t room; /* that removals have made on a full disk */
static pthread_mutex_t one_step_at_a_time = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void take_orders(void)
{
    const char *folder = getenv("DISK_SHADOW");
    root = getenv("DISK_ROOT");
    if (!folder || !root)
        abort();
    shadow = open(folder, O_DIRECTORY | O_CLOEXEC);
    int fd = openat(shadow, "orders", O_RDWR | O_CLOEXEC);
    orders = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static bool is_due(enum harm harm)
{
    return orders->harm == harm && orders->steps_to_spare-- <= 0;
}

static bool strike(int cause)
{
    orders->has_struck = true;
    errno = cause;
    return true;
}

/* The disk hangs, and the test kills the process. */
static void halt_if_due(enum harm harm)
{
    if (is_due(harm) && strike(0))
        for (;;)
            pause();
}

/* Returns false for a path that is none of its business. */
static bool begin_step(const char *path)
{
    if (!root || strncmp(path, root, strlen(root)) != 0)
        return false;
    pthread_mutex_lock(&one_step_at_a_time);
    halt_if_due(HALT_BEFORE);
    return true;
}

static ssize_t end_step(ssize_t result)
{
    halt_if_due(HALT_AFTER);
    pthread_mutex_unlock(&one_step_at_a_time);
    return result;
}

struct path {
    char text[PATH_MAX];
};

static struct path name_with(const char *prefix, uintmax_t number)
{
    struct path name;
    snprintf(name.text, sizeof name.text, "%s%ju", prefix, number);
    return name;
}

/* Empty for a file that has been removed. */
static struct path path_of(int fd)
{
    struct path path = { 0 };
    if (readlink(name_with("/proc/self/fd/", (uintmax_t)fd).text, path.text, sizeof path.text - 1) < 0 ||
        strstr(path.text, " (deleted)"))
        path.text[0] = '\0';
    return path;
}

static struct path listing_of(const char *folder)
{
    struct path name;
    snprintf(name.text, sizeof name.text, "names-%s", folder + strlen(root));
    for (char *slash = name.text; (slash = strchr(slash, '/'));)
        *slash = '|';
    return name;
}

static void pin(int folder, const char *name, ino_t inode)
{
    if (linkat(folder, name, shadow, name_with("pin-", inode).text, 0) != 0 && errno != EEXIST && errno != ENOENT)
        abort();
}

struct file {
    int data;
    ino_t inode;
    off_t size;
    int64_t waits_from;
};

static void set_waiting(struct file *file, int64_t offset)
{
    file->waits_from = offset;
    if (pwritev2(file->data, &(struct iovec){ &offset, sizeof offset }, 1, 0, 0) != sizeof offset)
        abort();
}

static void copy_what_waits(struct file *file)
{
    int contents = openat(shadow, name_with("pin-", file->inode).text, O_RDONLY | O_CLOEXEC);
    off_t from = file->waits_from;
    off_t to = MIN(from, file->size) + (off_t)sizeof file->waits_from;
    while (from < file->size && copy_file_range(contents, &from, file->data, &to, (size_t)(file->size - from), 0) > 0)
        continue;
    close(contents);
    if (ftruncate(file->data, file->size + (off_t)sizeof file->waits_from) != 0)
        abort();
}

/* What a file holds when it is first met counts as synced. */
static struct file open_shadow(const char *path, const struct stat *status)
{
    pin(AT_FDCWD, path, status->st_ino);
    int data = openat(shadow, name_with("data-", status->st_ino).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct file file = { data, status->st_ino, status->st_size };
    if (pread(data, &file.waits_from, sizeof file.waits_from, 0) != sizeof file.waits_from) {
        copy_what_waits(&file);
        set_waiting(&file, INT64_MAX);
    }
    return file;
}

static bool lacks_room(off_t growth)
{
    room = orders->has_struck ? room : 0;
    if (growth <= 0 || !is_due(FILL_UP))
        return false;
    if (growth > room)
        return true;
    room -= growth;
    return false;
}

/* A full disk takes half of the first write that it cannot hold. */
ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    struct path path = path_of(fd);
    struct stat status;
    if (!begin_step(path.text))
        return pwritev2(fd, parts, count, offset, 0);
    fstat(fd, &status);
    struct file file = open_shadow(path.text, &status);
    offset = fcntl(fd, F_GETFL) & O_APPEND ? file.size : offset;
    set_waiting(&file, MIN(file.waits_from, offset));
    close(file.data);
    off_t end = offset;
    for (int i = 0; i < count; i++)
        end += (off_t)parts[i].iov_len;
    if (!lacks_room(end - file.size))
        return end_step(pwritev2(fd, parts, count, offset, 0));
    struct iovec half = { parts->iov_base, orders->has_struck ? 0 : parts->iov_len / 2 };
    strike(ENOSPC);
    return end_step(half.iov_len ? pwritev2(fd, &half, 1, offset, 0) : -1);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return pwritev(fd, &(struct iovec){ (void *)data, size }, 1, offset);
}

/* It only asks for the room. */
int posix_fallocate(int fd, off_t offset, off_t size)
{
    if (!begin_step(path_of(fd).text))
        abort();
    bool fails = lacks_room(offset + size - lseek(fd, 0, SEEK_END)) && strike(ENOSPC);
    return (int)end_step(fails || ftruncate(fd, offset + size) != 0 ? errno : 0);
}

static void sync_names(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    int draft = openat(shadow, "draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || fstatat(dirfd(entries), name, &status, 0) != 0)
            continue;
        if (S_ISREG(status.st_mode))
            pin(dirfd(entries), name, status.st_ino);
        if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
            dprintf(draft, "%ju %s\n", S_ISREG(status.st_mode) ? (uintmax_t)status.st_ino : 0, name);
    }
    closedir(entries);
    close(draft);
    renameat(shadow, "draft", shadow, listing_of(folder).text);
}

int fsync(int fd)
{
    struct path path = path_of(fd);
    struct stat status;
    if (!begin_step(path.text))
        return (int)syscall(SYS_fsync, fd);
    fstat(fd, &status);
    bool fails = !orders->has_struck && is_due(FAIL_SYNC);
    if (S_ISREG(status.st_mode)) {
        struct file file = open_shadow(path.text, &status);
        if (!fails)
            copy_what_waits(&file);
        set_waiting(&file, INT64_MAX);
        close(file.data);
    } else if (!fails) {
        sync_names(path.text);
    }
    return (int)end_step(fails && strike(EIO) ? -1 : 0);
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int mkdir(const char *path, mode_t mode)
{
    if (access(path, F_OK) == 0 || !begin_step(path))
        return mkdirat(AT_FDCWD, path, mode);
    if (lacks_room(1) && strike(ENOSPC))
        return (int)end_step(-1);
    unlinkat(shadow, listing_of(path).text, 0);
    return (int)end_step(mkdirat(AT_FDCWD, path, mode));
}

int rename(const char *from, const char *to)
{
    bool is_step = begin_step(to);
    int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
    return is_step ? (int)end_step(result) : result;
}

int unlink(const char *path)
{
    struct stat status;
    bool is_step = begin_step(path);
    if (is_step && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        room += status.st_size;
    int result = unlinkat(AT_FDCWD, path, 0);
    return is_step ? (int)end_step(result) : result;
}

int remove(const char *path)
{
    int result = unlink(path);
    return result != 0 && errno == EISDIR ? rmdir(path) : result;
}
