#include "gateway/core/errand.h"

#include "codec/base/memory.h"
#include "gateway/core/loop.h"

static void on_loop(evutil_socket_t unused, short events, void *context)
{
    struct errand *errand = context;
    errand->begin(errand->context);
}

void errand_run(struct errand *errand, blocking_fn *begin, void *context)
{
    *errand = (struct errand){ begin, context };
    sem_init(&errand->finished, 0, 0);
    if (event_base_once(loop_base(), -1, EV_TIMEOUT, on_loop, errand, NULL) != 0)
        abort(); /* for want of memory */
    while (sem_wait(&errand->finished) != 0)
        continue;
    sem_destroy(&errand->finished);
}

void errand_finish(struct errand *errand)
{
    sem_post(&errand->finished);
}
