#include "gateway/journal/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "codec/base/memory.h"

static const off_t reserve_size = 4 * MIB;

static char *reserve_path(const char *journal_folder)
{
    return xformat("%s.reserve", journal_folder);
}

bool reserve_give_up_if_full(const char *journal_folder)
{
    int cause = errno;
    if (cause != ENOSPC && cause != EDQUOT)
        return false;
    char *path = reserve_path(journal_folder);
    unlink(path);
    free(path);
    errno = cause;
    return true;
}

bool reserve_take(const char *journal_folder)
{
    char *path = reserve_path(journal_folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int cause = fd < 0 ? errno : posix_fallocate(fd, 0, reserve_size);
    if (fd >= 0)
        close(fd);
    free(path);
    errno = cause;
    return !reserve_give_up_if_full(journal_folder);
}
