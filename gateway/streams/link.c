#include "gateway/streams/link.h"

#include <inttypes.h>

#include "gateway/core/json.h"
#include "gateway/core/log.h"
#include "gateway/core/loop.h"
#include "gateway/streams/endpoint.h"
#include "gateway/streams/greeting.h"
#include "gateway/streams/state.h"

/* A connection that lasts this long has worked, even if it carried nothing. */
#define PROVING_TIME (2 * SECOND)

/* A Streams client that is turned away comes back without a pause, so the listener makes one. */
#define LISTENER_PAUSE SECOND

struct link {
    const struct link_options *options;
    struct schema *schema;
    const char *subject;
    const struct link_handler *handler;
    void *context;

    enum link_state state;
    struct endpoint *endpoint;
    struct connection *connection;
    struct greeting *greeting;
    struct wire_format offer; /* the latest that was received */
    struct link_layout layout;

    bool reconnecting; /* the reconnect period governs, not the retry period */
    int64_t period_start;
    int64_t connected_at;
    struct timer *period;
    struct timer *pause;
    struct error setback; /* the latest in this period; empty if none */
    struct error failure; /* for LINK_REPORT_FAILURE */

    uint64_t connections;
    uint64_t breaks;
};

static void dispatch(struct link *link, enum link_event event);

static const struct retry_policy *policy(const struct link *link)
{
    return link->reconnecting ? &link->options->reconnect : &link->options->retry;
}

static bool lacks_offer(const struct link *link)
{
    return link->options->listens && link->options->confirm_wire_format && !link->schema &&
           link->options->wire.format != LINK_FORMAT_JSON;
}

static void resume_period(struct link *link)
{
    int64_t period = policy(link)->period;
    if (period != FOREVER && !lacks_offer(link))
        timer_start(link->period, period - (loop_now() - link->period_start));
}

static void begin_period(struct link *link, bool reconnecting)
{
    link->reconnecting = reconnecting;
    link->period_start = loop_now();
    link->setback = (struct error){ 0 };
    resume_period(link);
}

static void on_period_over(void *context)
{
    struct link *link = context;
    error_set(&link->failure, "%s %s within %s (%g s)%s%s",
              link->options->listens ? "no peer connected to" : "could not connect to", link->options->endpoint,
              link->reconnecting ? "reconnect_period" : "retry_period", (double)policy(link)->period / SECOND,
              link->setback.text[0] ? ": " : "", link->setback.text);
    link->reconnecting = false; /* a listener's late peer earns a new period */
    dispatch(link, LINK_ON_PERIOD_OVER);
}

static void on_attempt_failed(void *context, const struct error *err)
{
    struct link *link = context;
    const struct link_options *options = link->options;
    bool has_port = options->listens && link->state != LINK_LOOKING_UP;
    const char *what = has_port ? "turned a peer away at" : options->listens ? "cannot listen on" : "cannot connect to";
    bool may_retry = options->listens ? has_port : policy(link)->enabled;
    if (!err->transient || !may_retry) {
        error_set(&link->failure, "%s %s: %s%s", what, options->endpoint, err->text,
                  err->transient && !options->listens ? " (retry_connection is false)" : "");
        dispatch(link, LINK_ON_DEAD_END);
        return;
    }
    bool is_news = strcmp(err->text, link->setback.text) != 0;
    log_line(is_news ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, link->subject, "%s %s: %s; %s", what, options->endpoint,
             err->text, options->listens ? "waiting for another" : "will try again");
    link->setback = *err;
    dispatch(link, LINK_ON_SETBACK);
}

static void on_step_done(void *context)
{
    dispatch(context, LINK_ON_STEP_DONE);
}

static void on_established(void *context, struct connection *connection)
{
    struct link *link = context;
    link->connection = connection;
    dispatch(link, LINK_ON_STEP_DONE);
}

static void end_greeting(struct link *link)
{
    greeting_free(link->greeting);
    link->greeting = NULL;
}

static void on_greeted(void *context, const struct error *failure)
{
    end_greeting(context);
    if (failure)
        on_attempt_failed(context, failure);
    else
        on_step_done(context);
}

static struct wire_format make_offer(void *context)
{
    struct link *link = context;
    return layout_as_offer(&link->layout);
}

static bool judge_offer(void *context, const struct wire_format *offer, struct error *refusal)
{
    struct link *link = context;
    schema_release(link->offer.schema);
    link->offer = *offer;
    return layout_from_offer(link->options, link->schema, &link->offer, &link->layout, refusal);
}

static void greet(struct link *link)
{
    static const struct greeting_handler handler = { make_offer, judge_offer, on_greeted };
    const char *host = link->options->listens ? NULL : endpoint_address(link->endpoint).host;
    link->layout = layout_as_configured(link->options, link->schema);
    link->greeting = greeting_start(link->connection, link->options, host, &handler, link);
}

static void hand_over(struct link *link)
{
    link->connections++;
    link->connected_at = loop_now();
    log_info(link->subject, "%s %s", link->options->listens ? "accepted a connection from" : "connected to",
             connection_peer(link->connection));
    link->handler->connected(link->context, link->connection, &link->layout);
}

static void hang_up(struct link *link)
{
    end_greeting(link);
    endpoint_cancel(link->endpoint);
    timer_stop(link->pause);
    connection_close(link->connection);
    link->connection = NULL;
}

/* Begins the work whose end the state awaits. */
static void enter(struct link *link, enum link_state from)
{
    switch (link->state) {
    case LINK_LOOKING_UP:
        endpoint_look_up(link->endpoint);
        break;
    case LINK_DIALING:
        endpoint_dial(link->endpoint);
        break;
    case LINK_LISTENING:
        if (from == LINK_LOOKING_UP)
            log_info(link->subject, "listening on %s", link->options->endpoint);
        if (!lacks_offer(link))
            endpoint_accept(link->endpoint);
        break;
    case LINK_GREETING:
        greet(link);
        break;
    case LINK_CONNECTED:
        hand_over(link);
        break;
    case LINK_PAUSED:
        timer_start(link->pause, link->options->listens ? LISTENER_PAUSE : policy(link)->interval);
        break;
    default:
        break;
    }
}

/* The last action may dispatch the next event, so nothing follows it. */
static void dispatch(struct link *link, enum link_event event)
{
    enum link_state from = link->state;
    struct link_move move = link_next(from, event, link->options->listens);
    link->state = move.state;
    if (move.state != from)
        log_debug(link->subject, "link: %s -> %s", link_state_name(from), link_state_name(move.state));

    if (move.actions & LINK_HANG_UP)
        hang_up(link);
    if (move.actions & LINK_STOP_LISTENING)
        endpoint_stop_listening(link->endpoint);
    if (move.actions & LINK_SUSPEND_PERIOD)
        timer_stop(link->period);
    if (move.actions & (LINK_BEGIN_RETRY_PERIOD | LINK_BEGIN_RECONNECT_PERIOD))
        begin_period(link, move.actions & LINK_BEGIN_RECONNECT_PERIOD);
    if (move.actions & LINK_RESUME_PERIOD)
        resume_period(link);

    if (move.actions & LINK_REPORT_FAILURE)
        link->handler->failed(link->context, &link->failure);
    else if (move.state != from)
        enter(link, from);
}

struct link *link_new(const struct link_options *options, struct schema *schema, const char *subject,
                      const struct link_handler *handler, void *context)
{
    static const struct endpoint_handler endpoint_handler = { on_step_done, on_established, on_attempt_failed };
    struct link *link = NEW(struct link);
    *link = (struct link){ options, schema_retain(schema), subject, handler, context };
    link->endpoint = endpoint_new(options, &endpoint_handler, link);
    link->period = timer_new(on_period_over, link);
    link->pause = timer_new(on_step_done, link);
    return link;
}

void link_free(struct link *link)
{
    link_stop(link);
    endpoint_free(link->endpoint);
    timer_free(link->period);
    timer_free(link->pause);
    schema_release(link->offer.schema);
    schema_release(link->schema);
    free(link);
}

void link_start(struct link *link)
{
    dispatch(link, LINK_ON_START);
}

void link_stop(struct link *link)
{
    dispatch(link, LINK_ON_STOP);
}

struct connection *link_detach(struct link *link)
{
    struct connection *connection = link->connection;
    link->connection = NULL;
    link_stop(link);
    return connection;
}

void link_offer(struct link *link, struct schema *schema)
{
    if (!lacks_offer(link))
        return;
    link->schema = schema_retain(schema);
    if (link->state != LINK_IDLE)
        begin_period(link, false);
    if (link->state == LINK_LISTENING)
        endpoint_accept(link->endpoint);
}

void link_broke(struct link *link, const struct error *cause, const char *consequence, bool worked)
{
    link->breaks++;
    log_warning(link->subject, "link break %" PRIu64 " with %s: %s; %s", link->breaks,
                connection_peer(link->connection), cause->text, consequence);
    if (!link->options->reconnect.enabled) {
        error_set(&link->failure, "lost the connection with %s, and reconnect is false: %s",
                  connection_peer(link->connection), cause->text);
        dispatch(link, LINK_ON_DEAD_END);
    } else if (worked || !link->reconnecting || loop_now() - link->connected_at >= PROVING_TIME) {
        dispatch(link, LINK_ON_BREAK);
    } else {
        link->setback = *cause;
        dispatch(link, LINK_ON_SETBACK);
    }
}

bool link_has_waiting_peer(const struct link *link)
{
    return endpoint_has_waiting_peer(link->endpoint);
}

void link_retune(struct link *link)
{
    if (!timer_is_running(link->period))
        return;
    timer_stop(link->period);
    resume_period(link);
}

static json_t *describe_search(const struct link *link)
{
    char *text = xformat("%s %s%s%s", link->options->listens ? "no peer is connected to" : "not connected to",
                         link->options->endpoint, link->setback.text[0] ? ": " : "", link->setback.text);
    json_t *problem = json_of_text(text);
    free(text);
    return problem;
}

void link_report(const struct link *link, json_t *counters)
{
    json_object_set_new(counters, "link", json_string(link_state_name(link->state)));
    if (link->state == LINK_CONNECTED)
        json_object_set_new(counters, "peer", json_string(connection_peer(link->connection)));
    else if (link->state != LINK_IDLE && !lacks_offer(link))
        json_object_set_new(counters, "problem", describe_search(link));
    const char *application_name = endpoint_application_name(link->endpoint);
    if (application_name)
        json_object_set_new(counters, "application_name", json_of_text(application_name));
    json_object_set_new(counters, "connections", json_integer((json_int_t)link->connections));
    json_object_set_new(counters, "breaks", json_integer((json_int_t)link->breaks));
}
