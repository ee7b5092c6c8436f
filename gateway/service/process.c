#include "gateway/service/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"
#include "gateway/core/log.h"
#include "gateway/core/loop.h"

enum { DEADLINE_SECONDS = 9 };

static _Atomic int64_t deadline;
static volatile sig_atomic_t status_at_deadline;
static void (*loop_signal_handler)(int signal_number);

static bool take_lock(int fd, const char *state_dir, struct error *err)
{
    struct flock lock = { .l_type = F_WRLCK };
    if (fcntl(fd, F_SETLK, &lock) == 0)
        return true;
    if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) != 0)
        return error_errno(err, "cannot lock the state folder %s", state_dir);
    return error_set(err,
                     "the state folder %s is in use by another wavegate (process %d); stop that one, or give this "
                     "configuration a state_dir of its own",
                     state_dir, lock.l_pid);
}

/* No job's folder can have a name that starts with a dot. */
static char *lock_path(const char *state_dir)
{
    return xformat("%s/.lock", state_dir);
}

/* The descriptor stays open to hold the lock. */
static bool lock_state_dir(const char *state_dir, struct error *err)
{
    if (!make_folders(state_dir, 0700, err))
        return error_wrap(err, "state_dir");
    char *path = lock_path(state_dir);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok = fd >= 0 ? take_lock(fd, state_dir, err) : error_errno(err, "state_dir: cannot open %s", path);
    if (!ok && fd >= 0)
        close(fd);
    free(path);
    return ok;
}

/* The usual soft limit of 1024 suits select(), and would run out at a few dozen jobs. */
static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool process_begin(const char *state_dir, struct error *err)
{
    if (!lock_state_dir(state_dir, err))
        return false;
    raise_open_file_limit();
    loop_init();
    return true;
}

bool process_become_owner(const char *state_dir, struct error *err)
{
    char *path = lock_path(state_dir);
    struct stat lock;
    bool is_anothers = geteuid() == 0 && lstat(path, &lock) == 0 && lock.st_uid != 0;
    free(path);
    if (!is_anothers)
        return true;
    const struct passwd *owner = getpwuid(lock.st_uid);
    gid_t group = owner ? owner->pw_gid : lock.st_gid;
    bool has_groups = (owner ? initgroups(owner->pw_name, group) : setgroups(0, NULL)) == 0;
    return (has_groups && setgid(group) == 0 && setuid(lock.st_uid) == 0) ||
           error_errno(err, "cannot act as the user who owns %s", state_dir);
}

static void on_deadline(int signal_number)
{
    _exit(status_at_deadline);
}

static void start_countdown(void)
{
    if (deadline)
        return;
    deadline = loop_now() + DEADLINE_SECONDS * SECOND;
    signal(SIGALRM, on_deadline);
    alarm(DEADLINE_SECONDS);
}

void process_set_deadline(int status)
{
    status_at_deadline = status;
    start_countdown();
}

static void on_final_signal(int signal_number)
{
    start_countdown();
    loop_signal_handler(signal_number);
}

void process_set_deadline_on(int signal_number)
{
    struct sigaction action;
    sigaction(signal_number, NULL, &action);
    loop_signal_handler = action.sa_handler;
    action.sa_handler = on_final_signal;
    sigaction(signal_number, &action, NULL);
}

void process_end(int status)
{
    process_set_deadline(status);
    fflush(stdout);
    if (!loop_settle(deadline - loop_now() - SECOND / 2)) {
        log_warning(NULL, "exiting without waiting longer for connections to close");
        _exit(status);
    }
    blocking_shutdown();
    loop_free();
    alarm(0);
}
