#include "gateway/hive/transport.h"

#include "codec/scalar/utf8.h"
#include "gateway/hive/channel.h"
#include "gateway/http/caller.h"

enum { FRAME_LENGTH_SIZE = 4 };
enum sasl_status { SASL_START = 1, SASL_OK, SASL_BAD, SASL_ERROR, SASL_COMPLETE };
enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_SERVER_ERROR = 500 };

static const size_t max_reply_size = 8 * MIB;

#define MISMATCH_HINT "do transportMode, auth and ssl in hive.url match the server?"

struct hive_transport {
    const struct hive_options *options;
    bool has_worked; /* so a refusal from now on is more likely an outage than a mistake in the options */

    struct channel *channel; /* or NULL */
    struct buffer out, in;

    struct http_caller *caller; /* or NULL */
    char *http_url;
    struct http_answer answer;
};

struct hive_transport *hive_transport_new(const struct hive_options *options)
{
    struct hive_transport *transport = NEW(struct hive_transport);
    const struct hive_url *server = &options->server;
    transport->options = options;
    if (server->uses_http) {
        transport->caller = http_caller_new(&options->tls, "hive.tls.ca_file");
        transport->http_url = xformat("%s://%s/%s", options->tls.enabled ? "https" : "http", server->address,
                                      server->http_path + strspn(server->http_path, "/"));
    }
    return transport;
}

void hive_transport_free(struct hive_transport *transport)
{
    if (transport->caller)
        http_caller_free(transport->caller);
    http_answer_free(&transport->answer);
    buffer_free(&transport->out);
    buffer_free(&transport->in);
    free(transport->http_url);
    free(transport);
}

void hive_transport_hang_up(struct hive_transport *transport)
{
    channel_close(transport->channel);
    transport->channel = NULL;
}

static bool refuse_login(const struct hive_transport *transport, struct error *err)
{
    return error_set(err, "it refuses the user %s; check hive.user_name and hive.password",
                     transport->options->user_name);
}

static bool read_whole_message(struct bytes bytes, struct thrift_message *reply, struct error *err)
{
    enum decode_result result = thrift_read_message(bytes, reply, err);
    return result == DECODE_ROW || (result == DECODE_SHORT && error_transient(err, "its reply is cut short"));
}

static bool call_over_http(struct hive_transport *transport, struct bytes call, struct thrift_message *reply,
                           struct error *err)
{
    const struct http_request request = {
        .method = "POST",
        .url = transport->http_url,
        .headers = (const char *const[]){ "Content-Type: application/x-thrift", "X-XSRF-HEADER: true", NULL },
        .auth = HTTP_AUTH_BASIC,
        .user_name = transport->options->user_name,
        .password = transport->options->password,
        .body = call,
        .max_reply_size = max_reply_size,
    };
    if (!http_call_and_wait(transport->caller, &request, &transport->answer, err))
        return false;
    long status = transport->answer.status;
    if (status == HTTP_OK)
        return read_whole_message(buffer_bytes(&transport->answer.body), reply, err);
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        return refuse_login(transport, err);
    if (status >= HTTP_SERVER_ERROR)
        return error_transient(err, "it answers with HTTP status %ld", status);
    return error_set(err, "it answers with HTTP status %ld; is httpPath in hive.url right?", status);
}

static bool receive_more(struct hive_transport *transport, struct error *err)
{
    if (transport->in.size > max_reply_size)
        return error_set(err, "its reply is longer than %zu MiB", max_reply_size / MIB);
    if (channel_receive(transport->channel, &transport->in, err))
        return true;
    return !transport->has_worked && error_wrap(err, "no reply (" MISMATCH_HINT ")");
}

static bool receive_at_least(struct hive_transport *transport, size_t size, struct error *err)
{
    while (transport->in.size < size)
        if (!receive_more(transport, err))
            return false;
    return true;
}

/* The frame's length stands at `offset`. */
static bool receive_frame(struct hive_transport *transport, size_t offset, struct bytes *payload, struct error *err)
{
    size_t start = offset + FRAME_LENGTH_SIZE;
    if (!receive_at_least(transport, start, err))
        return false;
    size_t size = thrift_load_number(transport->in.data + offset, FRAME_LENGTH_SIZE);
    if (size > max_reply_size)
        return error_set(err, "expected a SASL frame of at most %zu MiB, found %s; " MISMATCH_HINT,
                         max_reply_size / MIB, excerpt_of(buffer_bytes(&transport->in)).text);
    bool ok = receive_at_least(transport, start + size, err);
    *payload = (struct bytes){ transport->in.data + start, size };
    return ok;
}

static bool send_output(struct hive_transport *transport, struct error *err)
{
    bool ok = channel_send(transport->channel, buffer_bytes(&transport->out), err);
    transport->out.size = transport->in.size = 0;
    return ok;
}

static void append_frame(struct buffer *out, struct bytes payload)
{
    thrift_append_number(out, payload.size, FRAME_LENGTH_SIZE);
    buffer_append(out, payload.data, payload.size);
}

static bool log_in(struct hive_transport *transport, struct error *err)
{
    struct buffer credentials = { 0 };
    buffer_printf(&credentials, "%c%s%c%s", 0, transport->options->user_name, 0, transport->options->password);
    buffer_append_byte(&transport->out, SASL_START);
    append_frame(&transport->out, bytes_of("PLAIN"));
    buffer_append_byte(&transport->out, SASL_OK);
    append_frame(&transport->out, buffer_bytes(&credentials));
    buffer_free(&credentials);
    struct bytes reason;
    if (!send_output(transport, err) || !receive_frame(transport, 1, &reason, err))
        return false;
    if (transport->in.data[0] == SASL_COMPLETE)
        return true;
    refuse_login(transport, err);
    return error_wrap(err, "%s", excerpt_of(reason).text);
}

static bool connect_and_log_in(struct hive_transport *transport, struct error *err)
{
    const struct hive_url *server = &transport->options->server;
    transport->channel = channel_open(server->host, server->port, &transport->options->tls, err);
    return transport->channel && (server->skips_sasl || log_in(transport, err));
}

static bool call_in_frames(struct hive_transport *transport, struct bytes call, struct thrift_message *reply,
                           struct error *err)
{
    struct bytes payload;
    append_frame(&transport->out, call);
    return send_output(transport, err) && receive_frame(transport, 0, &payload, err) &&
           read_whole_message(payload, reply, err);
}

/* Only reading a bare message tells where it ends. */
static bool call_bare(struct hive_transport *transport, struct bytes call, struct thrift_message *reply,
                      struct error *err)
{
    buffer_append(&transport->out, call.data, call.size);
    enum decode_result result = DECODE_SHORT;
    for (bool ok = send_output(transport, err); ok && result == DECODE_SHORT && receive_more(transport, err);)
        result = thrift_read_message(buffer_bytes(&transport->in), reply, err);
    return result == DECODE_ROW || (result == DECODE_CORRUPT && error_wrap(err, MISMATCH_HINT));
}

bool hive_transport_call(struct hive_transport *transport, struct bytes call, struct thrift_message *reply,
                         struct error *err)
{
    const struct hive_url *server = &transport->options->server;
    bool ok;
    if (server->uses_http)
        ok = call_over_http(transport, call, reply, err);
    else
        ok = (transport->channel || connect_and_log_in(transport, err)) &&
             (server->skips_sasl ? call_bare : call_in_frames)(transport, call, reply, err);
    transport->has_worked |= ok;
    if (ok)
        return true;
    hive_transport_hang_up(transport);
    err->transient |= transport->has_worked;
    return false;
}
