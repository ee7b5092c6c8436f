#include "gateway/core/loop.h"

#include <event2/thread.h>
#include <signal.h>
#include <time.h>

#include "codec/base/memory.h"

static struct event_base *base;
static unsigned holds;

static struct deferred {
    struct deferred *next;
    void (*act)(void *context);
    void *context;
} * deferred;

struct timer {
    struct event *event;
    timer_fn *fire;
    void *context;
};

void loop_init(void)
{
    signal(SIGPIPE, SIG_IGN);
    evthread_use_pthreads();
    struct event_config *config = allocated(event_config_new());
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    base = allocated(event_base_new_with_config(config));
    event_config_free(config);
}

void loop_free(void)
{
    event_base_free(base);
    base = NULL;
}

struct event_base *loop_base(void)
{
    return base;
}

void loop_run(void)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
}

void loop_stop(void)
{
    event_base_loopbreak(base);
}

void loop_hold(void)
{
    holds++;
}

static void act_if_settled(void)
{
    while (!holds && deferred) {
        struct deferred first = *deferred;
        free(deferred);
        deferred = first.next;
        first.act(first.context);
    }
}

void loop_release(void)
{
    holds--;
    act_if_settled();
}

void loop_when_settled(void (*act)(void *context), void *context)
{
    struct deferred *added = NEW(struct deferred);
    *added = (struct deferred){ deferred, act, context };
    deferred = added;
    act_if_settled();
}

static void do_nothing(void *context)
{
}

bool loop_settle(int64_t limit)
{
    struct timer *deadline = timer_new(do_nothing, NULL);
    timer_start(deadline, limit);
    while (holds && timer_is_running(deadline))
        event_base_loop(base, EVLOOP_ONCE);
    timer_free(deadline);
    return holds == 0;
}

int64_t loop_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void on_timeout(evutil_socket_t unused, short events, void *context)
{
    struct timer *timer = context;
    timer->fire(timer->context);
}

struct timer *timer_new(timer_fn *fire, void *context)
{
    struct timer *timer = NEW(struct timer);
    *timer = (struct timer){ allocated(evtimer_new(base, on_timeout, timer)), fire, context };
    return timer;
}

void timer_start(struct timer *timer, int64_t delay)
{
    if (delay == FOREVER) {
        timer_stop(timer);
        return;
    }
    if (delay < 0)
        delay = 0;
    evtimer_add(timer->event, (&(struct timeval){ delay / SECOND, delay % SECOND * 1000 }));
}

void timer_stop(struct timer *timer)
{
    evtimer_del(timer->event);
}

bool timer_is_running(const struct timer *timer)
{
    return evtimer_pending(timer->event, NULL);
}

void timer_free(struct timer *timer)
{
    if (timer)
        event_free(timer->event);
    free(timer);
}
