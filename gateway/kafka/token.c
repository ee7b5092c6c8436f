#include "gateway/kafka/token.h"

#include <sys/param.h>

#include "gateway/core/json.h"
#include "gateway/core/loop.h"

/* For a token whose life is not stated, and the most that one is relied on. */
static const int64_t usual_seconds = 300;
static const int64_t most_seconds = 86400;

static const int64_t request_time = 10 * SECOND;

/* Some endpoints give the number as a string. */
static int64_t lifetime_of(const json_t *grant)
{
    int64_t seconds = json_integer_at(grant, "expires_in");
    if (!seconds)
        seconds = strtoll(json_text_at(grant, "expires_in"), NULL, 10);
    return (seconds > 0 ? MIN(seconds, most_seconds) : usual_seconds) * SECOND;
}

/* The reply is not quoted, as it may repeat a secret. */
static void explain(long status, const json_t *reply, struct error *err)
{
    enum { REQUEST_TIMEOUT = 408, TOO_MANY_REQUESTS = 429, SERVER_ERROR = 500 };
    const char *code = json_text_at(reply, "error");
    int length = (int)strspn(code, "abcdefghijklmnopqrstuvwxyz_");
    if (status >= SERVER_ERROR || status == REQUEST_TIMEOUT || status == TOO_MANY_REQUESTS)
        error_transient(err, "it answers with status %ld", status);
    else
        error_set(err, "it grants none (status %ld%s%.*s); check sasl.client_id, sasl.client_secret and sasl.scope",
                  status, length ? ", " : "", length, code);
}

static void on_reply(void *context, const struct http_reply *reply, const struct error *failure)
{
    struct kafka_token_source *source = context;
    json_t *grant = reply ? json_loadb(reply->body.data, reply->body.size, 0, NULL) : NULL;
    const char *token = json_text_at(grant, "access_token");
    if (reply && reply->status == 200 && *token) {
        source->done(source->context, token, lifetime_of(grant), NULL);
    } else {
        struct error err;
        if (reply)
            explain(reply->status, grant, &err);
        else
            err = *failure;
        error_wrap(&err, "cannot get a token from sasl.token_url");
        source->done(source->context, NULL, 0, &err);
    }
    json_decref(grant);
}

void kafka_token_fetch(struct kafka_token_source *source)
{
    const struct kafka_sasl_options *options = source->options;
    if (options->token) {
        source->done(source->context, options->token, most_seconds * SECOND, NULL);
        return;
    }
    if (!source->http)
        source->http = http_client_new(&options->token_tls, "sasl.token_tls.ca_file");
    struct buffer form = { 0 };
    buffer_append_text(&form, "grant_type=client_credentials");
    if (options->scope) {
        buffer_append_text(&form, "&scope=");
        http_escape(bytes_of(options->scope), &form);
    }
    struct http_request request = {
        .method = "POST",
        .url = options->token_url,
        .headers =
            (const char *[]){ "Content-Type: application/x-www-form-urlencoded", "Accept: application/json", NULL },
        .auth = HTTP_AUTH_BASIC,
        .user_name = options->client_id,
        .password = options->client_secret,
        .body = buffer_bytes(&form),
        .deadline = request_time,
    };
    http_send(source->http, &request, on_reply, source);
    buffer_free(&form);
}

void kafka_token_close(struct kafka_token_source *source)
{
    http_client_free(source->http);
    source->http = NULL;
}
