#include "gateway/streams/greeting.h"

#include "gateway/core/loop.h"

enum { LIMIT_SECONDS = 10, READ_SIZE = 64 * KIB };

struct greeting {
    struct connection *connection;
    const struct link_options *options;
    struct wire_format *wire;
    greeting_done_fn *done;
    void *context;
    struct timer *deadline;
    struct buffer in;
    struct buffer out;
    size_t sent;
    struct wire_format offer; /* that a client received; `answer` disposes of its schema */
};

static const char *boolean_word(bool value)
{
    return value ? "true" : "false";
}

static bool check_offer(const struct greeting *greeting, const struct wire_format *offer, struct error *err)
{
    const struct link_options *options = greeting->options;
    const struct wire_format *wanted = greeting->wire;
    if (strcmp(offer->format, wanted->format) != 0)
        return error_set(err, "expected format %s, but the operator has format: %s", wanted->format, offer->format);
    if (offer->compression[0])
        return error_set(err, "expected no compression, but the operator has compression: %s", offer->compression);
    if (options->punctuations_fixed_by && offer->punctuations != wanted->punctuations)
        return error_set(err,
                         "the configuration has %s, but the operator's writePunctuations or readPunctuations is %s",
                         options->punctuations_fixed_by, boolean_word(offer->punctuations));
    if (options->delay_field_is_fixed && offer->delay_field != wanted->delay_field)
        return error_set(err, "the configuration has has_delay_field: %s, but the operator's hasDelayField is %s",
                         boolean_word(wanted->delay_field), boolean_word(offer->delay_field));
    if (wanted->schema && !schema_equal(offer->schema, wanted->schema))
        return error_set(err,
                         "the operator's schema is not the configured one (correct schema, or remove it to take the "
                         "operator's): expected %.280s, found %.280s",
                         wanted->schema->text, offer->schema->text);
    return true;
}

static void on_readable(void *context);

static void on_writable(void *context)
{
    struct greeting *greeting = context;
    struct error err;
    if (!connection_send(greeting->connection, buffer_bytes(&greeting->out), &greeting->sent, &err)) {
        error_wrap(&err, "during the handshake");
        greeting->done(greeting->context, &err);
    } else if (greeting->sent == greeting->out.size && greeting->options->listens) {
        connection_on_writable(greeting->connection, NULL, NULL);
        connection_on_readable(greeting->connection, on_readable, greeting);
    } else if (greeting->sent == greeting->out.size) {
        greeting->done(greeting->context, NULL);
    }
}

/* The refusal is a courtesy to the peer's log, so one try at sending it is enough. */
static void refuse(struct greeting *greeting, struct error *reason)
{
    struct error ignored;
    handshake_write_reply(reason->text, &greeting->out);
    (void)!connection_send(greeting->connection, buffer_bytes(&greeting->out), &greeting->sent, &ignored);
    error_wrap(reason, "refused the operator's handshake");
    greeting->done(greeting->context, reason);
}

static void answer(struct greeting *greeting, const struct wire_format *offer)
{
    struct error err;
    if (!check_offer(greeting, offer, &err)) {
        schema_release(offer->schema);
        refuse(greeting, &err);
        return;
    }
    schema_release(greeting->wire->schema);
    *greeting->wire = *offer;
    handshake_write_reply(NULL, &greeting->out);
    connection_on_readable(greeting->connection, NULL, NULL);
    connection_on_writable(greeting->connection, on_writable, greeting);
}

static enum decode_result parse_message(struct greeting *greeting, size_t *used, struct error *err)
{
    struct bytes input = buffer_bytes(&greeting->in);
    return greeting->options->listens ? handshake_read_reply(input, used, err)
                                      : handshake_read_offer(input, &greeting->offer, used, err);
}

/* Peeks first, and then takes only the bytes that turn out to belong to the message. */
static enum decode_result receive_message(struct greeting *greeting, struct error *err)
{
    struct buffer *in = &greeting->in;
    size_t taken = in->size;
    enum transfer transfer = connection_peek(greeting->connection, in, READ_SIZE, err);
    if (transfer != TRANSFER_MOVED)
        return transfer == TRANSFER_BLOCKED ? DECODE_SHORT : DECODE_CORRUPT;

    size_t used = 0;
    enum decode_result result = parse_message(greeting, &used, err);
    size_t end = result == DECODE_ROW ? used : in->size;
    struct error ignored; /* bytes that were peeked at are there to be had */
    in->size = taken;
    (void)!connection_receive(greeting->connection, in, end - taken, &ignored);
    return result;
}

static void on_readable(void *context)
{
    struct greeting *greeting = context;
    struct error err;
    enum decode_result result = receive_message(greeting, &err);
    if (result == DECODE_CORRUPT) {
        error_wrap(&err, "during the handshake");
        err.transient |= greeting->options->listens; /* the next peer may be the right one */
        greeting->done(greeting->context, &err);
    } else if (result == DECODE_ROW && greeting->options->listens) {
        greeting->done(greeting->context, NULL);
    } else if (result == DECODE_ROW) {
        answer(greeting, &greeting->offer);
    }
}

static void on_deadline(void *context)
{
    struct greeting *greeting = context;
    struct error err;
    error_transient(&err,
                    "no handshake within %d s; if the operator does not set confirmWireFormat, set schema and "
                    "confirm_wire_format: false",
                    LIMIT_SECONDS);
    greeting->done(greeting->context, &err);
}

struct greeting *greeting_start(struct connection *connection, const struct link_options *options,
                                struct wire_format *wire, greeting_done_fn *done, void *context)
{
    struct greeting *greeting = NEW(struct greeting);
    *greeting = (struct greeting){ connection, options, wire, done, context, timer_new(on_deadline, greeting) };
    timer_start(greeting->deadline, LIMIT_SECONDS * SECOND);
    if (options->listens) {
        handshake_write_offer(wire, &greeting->out);
        connection_on_writable(connection, on_writable, greeting);
    } else {
        connection_on_readable(connection, on_readable, greeting);
    }
    return greeting;
}

void greeting_free(struct greeting *greeting)
{
    if (!greeting)
        return;
    connection_on_readable(greeting->connection, NULL, NULL);
    connection_on_writable(greeting->connection, NULL, NULL);
    timer_free(greeting->deadline);
    buffer_free(&greeting->in);
    buffer_free(&greeting->out);
    free(greeting);
}
