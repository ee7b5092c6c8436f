#include "gateway/http/multi.h"

#include <sys/queue.h>

#include "codec/base/memory.h"
#include "gateway/core/loop.h"

struct watch {
    struct event *event;
    LIST_ENTRY(watch) siblings;
};

struct multi {
    CURLM *handle;
    struct timer *timer;
    transfer_done_fn *done;
    LIST_HEAD(, watch) watches;
};

static void advance(struct multi *multi, curl_socket_t socket, int readiness)
{
    int count = 0;
    curl_multi_socket_action(multi->handle, socket, readiness, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(multi->handle, &count));) {
        CURLMsg finished = *message;
        multi_remove(multi, finished.easy_handle);
        multi->done(finished.easy_handle, finished.data.result);
    }
}

static void on_ready(evutil_socket_t socket, short events, void *context)
{
    advance(context, socket, (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(void *context)
{
    advance(context, CURL_SOCKET_TIMEOUT, 0);
}

static void watch_free(struct watch *watch)
{
    LIST_REMOVE(watch, siblings);
    event_free(watch->event);
    free(watch);
}

static int change_watch(CURL *transfer, curl_socket_t socket, int wanted, void *context, void *earlier)
{
    struct multi *multi = context;
    if (earlier)
        watch_free(earlier);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    struct watch *watch = NEW(struct watch);
    short events = EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    watch->event = allocated(event_new(loop_base(), socket, events, on_ready, multi));
    event_add(watch->event, NULL);
    LIST_INSERT_HEAD(&multi->watches, watch, siblings);
    curl_multi_assign(multi->handle, socket, watch);
    return 0;
}

static int change_timer(CURLM *handle, long delay, void *context)
{
    struct multi *multi = context;
    timer_start(multi->timer, delay < 0 ? FOREVER : delay);
    return 0;
}

struct multi *multi_new(transfer_done_fn *done)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct multi *multi = NEW(struct multi);
    *multi = (struct multi){ allocated(curl_multi_init()), timer_new(on_timer, multi), done };
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, change_watch);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, change_timer);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
    return multi;
}

void multi_free(struct multi *multi)
{
    curl_multi_cleanup(multi->handle);
    for (struct watch *watch = LIST_FIRST(&multi->watches), *next; watch; watch = next) {
        next = LIST_NEXT(watch, siblings);
        watch_free(watch);
    }
    timer_free(multi->timer);
    free(multi);
    curl_global_cleanup();
}

void multi_add(struct multi *multi, CURL *transfer)
{
    curl_multi_add_handle(multi->handle, transfer);
}

void multi_remove(struct multi *multi, CURL *transfer)
{
    curl_multi_remove_handle(multi->handle, transfer);
}
