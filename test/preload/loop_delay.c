/* Preloaded into the gateway, this times each turn of its event loop, and prints each new record to standard error.
 * Time spent waiting for a processor does not count, so that a loaded machine gives the same figure. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static int64_t nanoseconds_queued(void)
{
    char text[96] = { 0 };
    int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (read(fd, text, sizeof text - 1) <= 0)
        abort();
    close(fd);
    return strtoll(strchr(text, ' '), NULL, 10);
}

static int64_t own_time(void)
{
    struct timespec now;
    int64_t queued;
    do {
        queued = nanoseconds_queued();
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while (queued != nanoseconds_queued());
    return now.tv_sec * 1000000000 + now.tv_nsec - queued;
}

int epoll_wait(int fd, struct epoll_event *events, int room, int timeout)
{
    static int64_t woke_at, longest;
    int64_t turn = woke_at ? own_time() - woke_at : 0;
    if (turn > longest) {
        longest = turn;
        dprintf(STDERR_FILENO, "longest turn of the loop: %.1f ms\n", (double)turn / 1e6);
    }
    int count = epoll_pwait(fd, events, room, timeout, NULL);
    woke_at = own_time();
    return count;
}
