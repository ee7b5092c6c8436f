#include "gateway/kafka/client.h"

#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/kafka/login.h"

#define WARNING_INTERVAL (10 * SECOND)
#define SHRINK_INTERVAL (3 * SECOND)

struct client {
    struct kafka_login *login; /* first, for its callbacks to find */
    struct kafka_client shared;
    const struct kafka_handlers *handlers;
    void *owner;
    struct event *events_waiting;
    rd_kafka_queue_t *messages;
    struct event *messages_waiting;
    unsigned calls;
    bool said_farewell;
    int64_t quiet_until;
    struct {
        struct timer *timer;
        kafka_work_fn *work;
        kafka_done_fn *done;
    } watch;
};

struct call {
    struct client *client;
    kafka_work_fn *work;
    kafka_done_fn *done;
    bool repeats;
    bool succeeded;
    struct error err;
};

static struct client *client_of(struct kafka_client *shared)
{
    return CONTAINER_OF(shared, struct client, shared);
}

bool kafka_succeeded(rd_kafka_resp_err_t code, const char *action, struct error *err)
{
    return !code || error_transient(err, "cannot %s: %s", action, rd_kafka_err2str(code));
}

void kafka_client_warn(struct kafka_client *client, const char *text)
{
    int64_t *quiet_until = &client_of(client)->quiet_until;
    bool due = loop_now() >= *quiet_until;
    if (due)
        *quiet_until = loop_now() + WARNING_INTERVAL;
    log_line(due ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, client->subject, "%s", text);
}

/* On the library's threads. What matters in its log also comes as an error event. */
static void on_library_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    const struct client *client = rd_kafka_opaque(handle);
    log_debug(client->shared.subject, "librdkafka %s: %s", facility, text);
}

/* On the library's threads, when a queue stops being empty. */
static void wake_loop(rd_kafka_t *handle, void *event)
{
    event_active(event, 0, 0);
}

static void dispatch(struct client *client, rd_kafka_event_t *event)
{
    const struct kafka_handlers *handlers = client->handlers;
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH) {
        kafka_login_renew_token(client->login, client->shared.handle);
    } else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_STATS) {
        if (handlers->statistics)
            handlers->statistics(client->owner, rd_kafka_event_stats(event));
    } else if (rd_kafka_event_type(event) != RD_KAFKA_EVENT_ERROR) {
        if (handlers->result)
            handlers->result(client->owner, event);
    } else if (rd_kafka_event_error_is_fatal(event)) {
        struct error err;
        error_transient(&err, "%s", rd_kafka_event_error_string(event));
        if (handlers->broken)
            handlers->broken(client->owner, &err);
    } else if (rd_kafka_event_error(event) != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        kafka_client_warn(&client->shared, kafka_login_note_error(client->login, rd_kafka_event_error(event),
                                                                  rd_kafka_event_error_string(event)));
    } else if (handlers->cut_off) {
        handlers->cut_off(client->owner);
    }
}

/* Goes on while closing, because an abort waits until the delivery reports are taken. But a consumer that is leaving
 * its group serves the queue itself. */
static void on_events(evutil_socket_t unused, short what, void *context)
{
    struct client *client = context;
    while (!client->shared.closing || !client->handlers->joins_group) {
        rd_kafka_event_t *event = rd_kafka_queue_poll(client->shared.events, 0);
        if (!event)
            break;
        if (!client->shared.closing)
            dispatch(client, event);
        rd_kafka_event_destroy(event);
    }
}

static void on_messages(evutil_socket_t unused, short what, void *context)
{
    struct client *client = context;
    if (!client->shared.closing)
        client->handlers->readable(client->owner);
}

static struct event *serve_on_loop(struct client *client, rd_kafka_queue_t *queue, event_callback_fn serve)
{
    struct event *event = allocated(event_new(loop_base(), -1, EV_PERSIST, serve, client));
    rd_kafka_queue_cb_event_enable(queue, wake_loop, event);
    event_active(event, 0, 0); /* for what is there already */
    return event;
}

static void stop_serving(rd_kafka_queue_t *queue, struct event *event)
{
    if (!queue)
        return;
    rd_kafka_queue_cb_event_enable(queue, NULL, NULL);
    rd_kafka_queue_destroy(queue);
    event_free(event);
}

static void forward(rd_kafka_queue_t *from, rd_kafka_queue_t *to)
{
    rd_kafka_queue_forward(from, to);
    rd_kafka_queue_destroy(from);
}

void kafka_client_gather(struct kafka_client *client, int32_t partition)
{
    forward(rd_kafka_queue_get_partition(client->handle, rd_kafka_topic_name(client->topic), partition),
            client_of(client)->messages);
}

static void serve_queues(struct client *client)
{
    struct kafka_client *shared = &client->shared;
    bool joins_group = client->handlers->joins_group;
    if (joins_group)
        rd_kafka_poll_set_consumer(shared->handle);
    shared->events =
        joins_group ? rd_kafka_queue_get_consumer(shared->handle) : rd_kafka_queue_get_main(shared->handle);
    client->events_waiting = serve_on_loop(client, shared->events, on_events);
    if (joins_group) /* a member that does not poll within max.poll.interval.ms is thrown out */
        event_add(client->events_waiting, &(struct timeval){ .tv_sec = 1 });
    if (client->handlers->readable) {
        forward(rd_kafka_queue_get_consumer(shared->handle), shared->events);
        client->messages = rd_kafka_queue_new(shared->handle);
        client->messages_waiting = serve_on_loop(client, client->messages, on_messages);
    }
}

/* On the library's threads. Each has a heap that only it can shrink, and sends requests even while the job is idle. */
static rd_kafka_resp_err_t shrink_heap(rd_kafka_t *handle, int socket, const char *broker, int32_t broker_id,
                                       int16_t request, int16_t version, int32_t correlation, size_t size, void *unused)
{
    static _Thread_local int64_t last_period;
    int64_t period = loop_now() / SHRINK_INTERVAL;
    if (last_period && period != last_period)
        memory_give_back();
    last_period = period;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new_handle(rd_kafka_t *handle, const rd_kafka_conf_t *conf, void *unused, char *cause,
                                         size_t cause_size)
{
    return rd_kafka_interceptor_add_on_request_sent(handle, "wavegate", shrink_heap, NULL);
}

static void free_client(struct client *client)
{
    kafka_login_free(client->login);
    free(client->shared.subject);
    free(client);
}

struct kafka_client *kafka_client_new(const struct kafka_client_options *options, const struct kafka_handlers *handlers,
                                      void *owner, struct error *err)
{
    rd_kafka_conf_t *conf = options->conf;
    bool needs_tokens = options->kafka->security.sasl.mechanism == SASL_OAUTHBEARER;
    struct client *client = NEW(struct client);
    struct kafka_client *shared = &client->shared;
    client->handlers = handlers;
    client->owner = owner;
    shared->subject = xstrdup(options->subject);
    client->login = kafka_login_new(&options->kafka->security, conf);
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_interceptor_add_on_new(conf, "wavegate", on_new_handle, NULL);
    rd_kafka_conf_set_log_cb(conf, on_library_log);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_STATS | RD_KAFKA_EVENT_ERROR |
                                       RD_KAFKA_EVENT_REBALANCE |
                                       (needs_tokens ? RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH : 0));

    char cause[512];
    shared->handle = rd_kafka_new(options->type, conf, cause, sizeof cause);
    if (!shared->handle) {
        error_set(err, "librdkafka refuses these properties: %s", cause);
        rd_kafka_conf_destroy(conf);
        free_client(client);
        return NULL;
    }
    serve_queues(client);
    shared->topic = allocated(rd_kafka_topic_new(shared->handle, options->topic, NULL));
    return shared;
}

static void destroy_handle(void *context)
{
    struct client *client = context;
    rd_kafka_topic_destroy(client->shared.topic);
    rd_kafka_destroy_flags(client->shared.handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

static void on_destroyed(void *context)
{
    struct client *client = context;
    client->handlers->free(client->owner);
    free_client(client);
}

static void say_farewell(void *context)
{
    struct client *client = context;
    client->handlers->farewell(client->owner);
}

static void end_client(void *context)
{
    struct client *client = context;
    if (client->handlers->farewell && !client->said_farewell) {
        client->said_farewell = true;
        blocking_call(say_farewell, end_client, client);
        return;
    }
    stop_serving(client->shared.events, client->events_waiting);
    stop_serving(client->messages, client->messages_waiting);
    blocking_call(destroy_handle, on_destroyed, client);
}

static void do_nothing(void *context)
{
}

static void end_call(void *context)
{
    struct client *client = context;
    if (--client->calls == 0 && client->shared.closing)
        end_client(client);
}

/* Closing counts as a call, so that the client outlasts any callback that closes it. */
void kafka_client_close(struct kafka_client *client)
{
    client->closing = true;
    kafka_login_close(client_of(client)->login);
    timer_free(client_of(client)->watch.timer);
    client_of(client)->calls++;
    blocking_call(do_nothing, end_call, client_of(client));
}

static void run_call(void *context)
{
    struct call *call = context;
    call->succeeded = call->work(call->client->owner, &call->err);
}

static void answer(struct call *call)
{
    struct client *client = call->client;
    kafka_login_explain(client->login, call->succeeded ? NULL : &call->err);
    if (call->repeats)
        timer_start(client->watch.timer, KAFKA_WATCH_INTERVAL);
    if (call->repeats && !call->succeeded && call->err.transient) /* the library reconnects by itself */
        kafka_client_warn(&client->shared, call->err.text);
    else
        call->done(client->owner, call->succeeded ? NULL : &call->err);
}

static void on_call_done(void *context)
{
    struct call *call = context;
    if (!call->client->shared.closing)
        answer(call);
    end_call(call->client);
    free(call);
}

static void start_call(struct client *client, kafka_work_fn *work, kafka_done_fn *done, bool repeats)
{
    struct call *call = NEW(struct call);
    *call = (struct call){ client, work, done, repeats };
    client->calls++;
    blocking_call(run_call, on_call_done, call);
}

void kafka_client_call(struct kafka_client *client, kafka_work_fn *work, kafka_done_fn *done)
{
    start_call(client_of(client), work, done, false);
}

static void on_watch_due(void *context)
{
    struct client *client = context;
    start_call(client, client->watch.work, client->watch.done, true);
}

void kafka_client_watch(struct kafka_client *client, kafka_work_fn *work, kafka_done_fn *done)
{
    struct client *self = client_of(client);
    self->watch.timer = timer_new(on_watch_due, self);
    self->watch.work = work;
    self->watch.done = done;
    timer_start(self->watch.timer, KAFKA_WATCH_INTERVAL);
}
