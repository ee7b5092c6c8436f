#include "gateway/core/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "codec/base/arena.h"
#include "gateway/core/blocking.h"
#include "gateway/core/loop.h"

enum { OUTPUT, COMPLAINTS, STREAM_COUNT };
enum { MAX_PRINTED = 64 * KIB, LOOK_INTERVAL = 10 };

struct subprocess {
    struct arena arena;
    char **arguments;
    const char *folder;
    int64_t limit;
    subprocess_done_fn *done;
    void *context;
    _Atomic bool is_cancelled;

    struct pollfd pipes[STREAM_COUNT];
    struct buffer printed[STREAM_COUNT];
    bool succeeded;
    struct error failure;
};

/* Returns 0 or an errno. The child has a process group of its own, and none of our descriptors or signal settings. */
static int spawn(const struct subprocess *subprocess, const int *write_ends, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, write_ends[OUTPUT], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, write_ends[COMPLAINTS], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, subprocess->folder);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    int failure = posix_spawnp(child, subprocess->arguments[0], &actions, &attributes, subprocess->arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool launch(struct subprocess *subprocess, pid_t *child, struct error *err)
{
    int write_ends[STREAM_COUNT];
    bool ok = true;
    for (int i = 0; i < STREAM_COUNT; i++) {
        int ends[2] = { -1, -1 };
        ok = ok && (pipe2(ends, O_CLOEXEC) == 0 || error_errno(err, "cannot make a pipe"));
        subprocess->pipes[i] = (struct pollfd){ ends[0], POLLIN };
        write_ends[i] = ends[1];
    }
    int failure = ok ? spawn(subprocess, write_ends, child) : 0;
    for (int i = 0; i < STREAM_COUNT; i++)
        if (write_ends[i] >= 0)
            close(write_ends[i]);
    return ok && (!failure || error_set(err, "cannot be run: %s", strerror(failure)));
}

static void close_pipe(struct pollfd *pipe)
{
    if (pipe->fd >= 0)
        close(pipe->fd);
    pipe->fd = -1;
}

/* One read takes all that a pipe can hold. */
static void collect(struct subprocess *subprocess, int patience)
{
    if (poll(subprocess->pipes, STREAM_COUNT, patience) <= 0)
        return;
    for (int i = 0; i < STREAM_COUNT; i++) {
        struct buffer *printed = &subprocess->printed[i];
        if (!subprocess->pipes[i].revents)
            continue;
        ssize_t count = read(subprocess->pipes[i].fd, buffer_reserve(printed, MAX_PRINTED), MAX_PRINTED);
        if (count > 0)
            printed->size += (size_t)count;
        else
            close_pipe(&subprocess->pipes[i]);
    }
}

static bool may_go_on(const struct subprocess *subprocess, int64_t start, struct error *err)
{
    if (subprocess->printed[OUTPUT].size + subprocess->printed[COMPLAINTS].size > MAX_PRINTED)
        return error_transient(err, "printed more than %d bytes", MAX_PRINTED);
    return (!subprocess->is_cancelled && loop_now() - start < subprocess->limit) ||
           error_transient(err, "did not end within %g s", (double)subprocess->limit / SECOND);
}

static bool judge_status(struct subprocess *subprocess, int status, struct error *err)
{
    if (!WIFEXITED(status))
        return error_transient(err, "was ended by signal %d", WTERMSIG(status));
    const char *complaint = buffer_text(&subprocess->printed[COMPLAINTS]);
    return WEXITSTATUS(status) == 0 ||
           error_transient(err, "exited with status %d%s%.*s", WEXITSTATUS(status), *complaint ? ": " : "",
                           (int)strcspn(complaint, "\n"), complaint);
}

static bool await_exit(struct subprocess *subprocess, pid_t child, struct error *err)
{
    int64_t start = loop_now();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!may_go_on(subprocess, start, err)) {
            kill(-child, SIGKILL);
            waitpid(child, &status, 0);
            return false;
        }
        collect(subprocess, LOOK_INTERVAL);
    }
    collect(subprocess, 0);
    return judge_status(subprocess, status, err);
}

static void run(void *context)
{
    struct subprocess *subprocess = context;
    struct error *err = &subprocess->failure;
    pid_t child = 0;
    subprocess->succeeded = (launch(subprocess, &child, err) && await_exit(subprocess, child, err)) ||
                            error_wrap(err, "%s", subprocess->arguments[0]);
    for (int i = 0; i < STREAM_COUNT; i++)
        close_pipe(&subprocess->pipes[i]);
}

static void report(void *context)
{
    struct subprocess *subprocess = context;
    struct buffer *output = &subprocess->printed[OUTPUT];
    if (!subprocess->is_cancelled)
        subprocess->done(subprocess->context, (struct bytes){ buffer_text(output), output->size },
                         subprocess->succeeded ? NULL : &subprocess->failure);
    for (int i = 0; i < STREAM_COUNT; i++)
        buffer_free(&subprocess->printed[i]);
    arena_free(&subprocess->arena);
    free(subprocess);
}

struct subprocess *subprocess_start(const char *const *arguments, const char *folder, int64_t limit,
                                    subprocess_done_fn *done, void *context)
{
    struct subprocess *subprocess = NEW(struct subprocess);
    *subprocess = (struct subprocess){ .limit = limit, .done = done, .context = context };
    size_t count = 0;
    while (arguments[count])
        count++;
    subprocess->arguments = arena_calloc(&subprocess->arena, count + 1, sizeof *subprocess->arguments);
    for (size_t i = 0; i < count; i++)
        subprocess->arguments[i] = arena_copy(&subprocess->arena, bytes_of(arguments[i]));
    subprocess->folder = arena_copy(&subprocess->arena, bytes_of(folder));
    blocking_call(run, report, subprocess);
    return subprocess;
}

void subprocess_cancel(struct subprocess *subprocess)
{
    if (subprocess)
        subprocess->is_cancelled = true;
}
