#include "gateway/core/blocking.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "codec/base/memory.h"
#include "gateway/core/loop.h"

enum { MAX_IDLE_WORKERS = 8 };

/* The loop owns a worker, but for the time between `wake` and `finished`. */
struct worker {
    pthread_t thread;
    sem_t wake;
    struct event *finished;
    blocking_fn *work; /* NULL ends the thread */
    blocking_fn *done;
    void *context;
};

static struct worker *idle[MAX_IDLE_WORKERS];
static size_t idle_count;

static void *serve(void *context)
{
    struct worker *worker = context;
    for (;;) {
        if (sem_wait(&worker->wake) != 0)
            continue;
        if (!worker->work)
            return NULL;
        worker->work(worker->context);
        event_active(worker->finished, 0, 0);
    }
}

static void retire(struct worker *worker)
{
    worker->work = NULL;
    sem_post(&worker->wake);
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->wake);
    event_free(worker->finished);
    free(worker);
}

static void on_finished(evutil_socket_t unused, short events, void *argument)
{
    struct worker *worker = argument;
    blocking_fn *done = worker->done;
    void *context = worker->context;
    if (idle_count < MAX_IDLE_WORKERS)
        idle[idle_count++] = worker;
    else
        retire(worker);
    if (done)
        done(context);
    loop_release();
}

static struct worker *hire(void)
{
    struct worker *worker = NEW(struct worker);
    sem_init(&worker->wake, 0, 0);
    worker->finished = allocated(event_new(loop_base(), -1, 0, on_finished, worker));

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* signals belong to the loop's thread */
    int failure = pthread_create(&worker->thread, NULL, serve, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return allocated(failure ? NULL : worker);
}

void blocking_call(blocking_fn *work, blocking_fn *done, void *context)
{
    struct worker *worker = idle_count ? idle[--idle_count] : hire();
    worker->work = work;
    worker->done = done;
    worker->context = context;
    loop_hold();
    sem_post(&worker->wake);
}

void blocking_shutdown(void)
{
    while (idle_count)
        retire(idle[--idle_count]);
}
