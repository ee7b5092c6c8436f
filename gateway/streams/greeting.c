#include "gateway/streams/greeting.h"

#include "gateway/core/loop.h"

enum { LIMIT_SECONDS = 10, READ_SIZE = 64 * KIB };

/* How long a server that sends no session ticket has to object to our certificate. */
#define VERDICT_TIME (5 * SECOND)

struct greeting {
    struct connection *connection;
    const struct link_options *options;
    const char *host;
    const struct greeting_handler *handler;
    void *context;

    struct timer *next_step;
    void (*step)(struct greeting *greeting); /* what the timer leads to */
    struct tls_session *tls;                 /* the connection's */
    struct buffer in;
    struct buffer out;
    size_t sent;
};

static void on_timer(void *context)
{
    struct greeting *greeting = context;
    greeting->step(greeting);
}

static void schedule(struct greeting *greeting, int64_t delay, void (*step)(struct greeting *greeting))
{
    greeting->step = step;
    timer_start(greeting->next_step, delay);
}

static void succeed(struct greeting *greeting)
{
    connection_begin_data(greeting->connection);
    greeting->handler->done(greeting->context, NULL);
}

static void fail(struct greeting *greeting, const char *place, struct error *err)
{
    error_wrap(err, "%s", place);
    err->transient |= greeting->options->listens; /* the next peer may be the right one */
    greeting->handler->done(greeting->context, err);
}

static void on_message(void *context);

static void on_writable(void *context)
{
    struct greeting *greeting = context;
    struct error err;
    if (!connection_send(greeting->connection, buffer_bytes(&greeting->out), &greeting->sent, &err)) {
        fail(greeting, "during the handshake", &err);
    } else if (greeting->sent == greeting->out.size && greeting->options->listens) {
        connection_on_writable(greeting->connection, NULL, NULL);
        connection_on_readable(greeting->connection, on_message, greeting);
    } else if (greeting->sent == greeting->out.size) {
        succeed(greeting);
    }
}

static void start_sending(struct greeting *greeting)
{
    connection_on_readable(greeting->connection, NULL, NULL);
    connection_on_writable(greeting->connection, on_writable, greeting);
}

/* A refusal is a courtesy to the peer's log, so one try at sending it is enough. */
static void answer(struct greeting *greeting, const struct wire_format *offer)
{
    struct error refusal, ignored;
    bool is_accepted = greeting->handler->judge_offer(greeting->context, offer, &refusal);
    handshake_write_reply(is_accepted ? NULL : refusal.text, &greeting->out);
    if (is_accepted) {
        start_sending(greeting);
        return;
    }
    (void)!connection_send(greeting->connection, buffer_bytes(&greeting->out), &greeting->sent, &ignored);
    fail(greeting, "refused the operator's handshake", &refusal);
}

/* Peeks first, and then takes only the bytes that turn out to belong to the message. */
static enum decode_result receive_message(struct greeting *greeting, struct wire_format *offer, struct error *err)
{
    struct buffer *in = &greeting->in;
    size_t taken = in->size;
    enum transfer transfer = connection_peek(greeting->connection, in, READ_SIZE, err);
    if (transfer != TRANSFER_MOVED)
        return transfer == TRANSFER_BLOCKED ? DECODE_SHORT : DECODE_CORRUPT;

    size_t used = 0;
    enum decode_result result = greeting->options->listens ? handshake_read_reply(buffer_bytes(in), &used, err)
                                                           : handshake_read_offer(buffer_bytes(in), offer, &used, err);
    size_t end = result == DECODE_ROW ? used : in->size;
    struct error ignored; /* bytes that were peeked at are there to be had */
    in->size = taken;
    (void)!connection_receive(greeting->connection, in, end - taken, &ignored);
    return result;
}

static void on_message(void *context)
{
    struct greeting *greeting = context;
    struct wire_format offer = { 0 };
    struct error err;
    enum decode_result result = receive_message(greeting, &offer, &err);
    if (result == DECODE_CORRUPT)
        fail(greeting, "during the handshake", &err);
    else if (result == DECODE_ROW && greeting->options->listens)
        succeed(greeting);
    else if (result == DECODE_ROW)
        answer(greeting, &offer);
}

static void give_up_on_message(struct greeting *greeting)
{
    struct error err;
    error_transient(&err,
                    "no handshake within %d s; if the operator does not set confirmWireFormat, set schema and "
                    "confirm_wire_format: false%s",
                    LIMIT_SECONDS, greeting->tls ? "" : "; if it sets sslProtocol, set tls");
    greeting->handler->done(greeting->context, &err);
}

static void confirm_wire_format(struct greeting *greeting)
{
    schedule(greeting, LIMIT_SECONDS * SECOND, give_up_on_message);
    if (!greeting->options->listens) {
        connection_on_readable(greeting->connection, on_message, greeting);
        return;
    }
    struct wire_format offer = greeting->handler->make_offer(greeting->context);
    handshake_write_offer(&offer, &greeting->out);
    schema_release(offer.schema);
    start_sending(greeting);
}

static void on_verdict(void *context)
{
    struct greeting *greeting = context;
    struct error err;
    enum transfer transfer = connection_skip_records(greeting->connection, &err);
    if (transfer == TRANSFER_MOVED)
        succeed(greeting);
    else if (transfer != TRANSFER_BLOCKED)
        fail(greeting, "during the TLS handshake", &err);
}

/* A server's TCP acknowledges tuples even while its TLS is about to refuse them, so none is sent before the verdict. */
static void go_on_after_tls(struct greeting *greeting)
{
    if (greeting->options->confirm_wire_format) {
        confirm_wire_format(greeting);
    } else if (greeting->tls && greeting->options->sends && tls_session_awaits_verdict(greeting->tls)) {
        schedule(greeting, VERDICT_TIME, succeed);
        connection_on_readable(greeting->connection, on_verdict, greeting);
    } else {
        succeed(greeting);
    }
}

static void negotiate(void *context)
{
    struct greeting *greeting = context;
    struct error err;
    enum transfer transfer = connection_negotiate(greeting->connection, &err);
    if (transfer == TRANSFER_MOVED)
        go_on_after_tls(greeting);
    else if (transfer != TRANSFER_BLOCKED)
        fail(greeting, "during the TLS handshake", &err);
}

static void give_up_on_tls(struct greeting *greeting)
{
    struct error err;
    error_transient(&err, "no TLS handshake within %d s; the operator may have another peer, or no sslProtocol",
                    LIMIT_SECONDS);
    greeting->handler->done(greeting->context, &err);
}

static void begin_tls(struct greeting *greeting)
{
    struct error err;
    greeting->tls = tls_session_new(&greeting->options->tls, greeting->host, &err);
    if (!greeting->tls) {
        fail(greeting, "tls", &err);
        return;
    }
    connection_secure(greeting->connection, greeting->tls);
    connection_on_readable(greeting->connection, negotiate, greeting);
    schedule(greeting, LIMIT_SECONDS * SECOND, give_up_on_tls);
    negotiate(greeting);
}

struct greeting *greeting_start(struct connection *connection, const struct link_options *options, const char *host,
                                const struct greeting_handler *handler, void *context)
{
    struct greeting *greeting = NEW(struct greeting);
    *greeting = (struct greeting){ connection, options, host, handler, context, timer_new(on_timer, greeting) };
    schedule(greeting, 0, options->tls.enabled ? begin_tls : go_on_after_tls);
    return greeting;
}

void greeting_free(struct greeting *greeting)
{
    if (!greeting)
        return;
    connection_on_readable(greeting->connection, NULL, NULL);
    connection_on_writable(greeting->connection, NULL, NULL);
    timer_free(greeting->next_step);
    buffer_free(&greeting->in);
    buffer_free(&greeting->out);
    free(greeting);
}
