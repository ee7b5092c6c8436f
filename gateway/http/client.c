#include "gateway/http/client.h"

#include <openssl/ssl.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/http/multi.h"
#include "gateway/tls/verify.h"

#define DEFAULT_STALL_LIMIT (60 * SECOND)
#define DEFAULT_MAX_REPLY_SIZE MIB

struct http_client {
    struct multi *multi;
    CURL *model; /* what every transfer starts as */
    char *server_name;
    const char *trust_option;
    LIST_HEAD(, http_call) calls;
};

struct http_call {
    struct http_client *client;
    LIST_ENTRY(http_call) siblings;
    http_done_fn *done;
    void *context;

    CURL *transfer;
    CURLU *url;
    struct curl_slist *headers;
    struct buffer body;
    int fd; /* holds the body from `offset` on, or is -1 */
    off_t offset;
    size_t body_size, body_sent;
    struct {
        struct bytes piece;
        void (*taken)(void *context);
        bool has_ended, is_paused;
    } stream;

    struct buffer reply;
    size_t max_reply_size;
    struct timer *finish;
    CURLcode result;
    struct error refusal; /* why we ended the call ourselves, if we did */
    char detail[CURL_ERROR_SIZE];
};

static size_t give_body(char *out, size_t unit, size_t count, void *context)
{
    struct http_call *call = context;
    size_t size = call->body_size - call->body_sent;
    if (size > unit * count)
        size = unit * count;
    if (call->fd < 0) {
        memcpy(out, buffer_bytes(&call->body).data + call->body_sent, size);
    } else if (!read_at(call->fd, out, size, call->offset + (off_t)call->body_sent)) {
        error_errno(&call->refusal, "cannot read the file to send");
        return CURL_READFUNC_ABORT;
    }
    call->body_sent += size;
    return size;
}

static size_t give_piece(char *out, size_t unit, size_t count, void *context)
{
    struct http_call *call = context;
    struct bytes *piece = &call->stream.piece;
    call->stream.is_paused = !piece->size && !call->stream.has_ended;
    if (!piece->size)
        return call->stream.is_paused ? CURL_READFUNC_PAUSE : 0;
    size_t size = MIN(piece->size, unit * count);
    memcpy(out, piece->data, size);
    *piece = bytes_after(*piece, size);
    if (!piece->size)
        call->stream.taken(call->context);
    return size;
}

void http_give(struct http_call *call, struct bytes piece, void (*taken)(void *context))
{
    call->stream.piece = piece;
    call->stream.taken = taken;
    call->stream.has_ended = !piece.size;
    if (call->stream.is_paused)
        curl_easy_pause(call->transfer, CURLPAUSE_CONT);
}

/* Authentication, or a kept connection that turns out to be dead, sends the body again. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
    struct http_call *call = context;
    call->body_sent = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static size_t take_reply(char *data, size_t unit, size_t count, void *context)
{
    struct http_call *call = context;
    if (unit * count > call->max_reply_size - call->reply.size) {
        error_set(&call->refusal, "its reply is over the limit of %zu bytes", call->max_reply_size);
        return CURL_WRITEFUNC_ERROR;
    }
    buffer_append(&call->reply, data, unit * count);
    return unit * count;
}

static void explain_certificate(const struct http_call *call, const char *host, struct error *err)
{
    const struct http_client *client = call->client;
    long result = X509_V_OK;
    curl_easy_getinfo(call->transfer, CURLINFO_SSL_VERIFYRESULT, &result);
    if (result == X509_V_OK || result == X509_V_ERR_UNSPECIFIED) /* libcurl compares host names itself */
        result = X509_V_ERR_HOSTNAME_MISMATCH;
    tls_verify_error(result, client->server_name ? client->server_name : host, client->trust_option, err);
}

static void explain_result(const struct http_call *call, const char *host, struct error *err)
{
    const char *detail = *call->detail ? call->detail : curl_easy_strerror(call->result);
    long os_error = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_OS_ERRNO, &os_error);

    if (*call->refusal.text)
        *err = call->refusal;
    else if (call->result == CURLE_PEER_FAILED_VERIFICATION)
        explain_certificate(call, host, err);
    else if (strstr(detail, " alert ") && (strstr(detail, "certificate") || strstr(detail, "unknown ca")))
        error_set(err, "it wants a client certificate that it trusts (%s)", detail);
    else if (call->result == CURLE_UNSUPPORTED_PROTOCOL)
        error_set(err, "expected HTTP or HTTPS (%s)", detail);
    else if (call->result == CURLE_COULDNT_CONNECT && os_error)
        error_transient(err, "cannot connect: %s", strerror((int)os_error));
    else if (call->result == CURLE_OPERATION_TIMEDOUT)
        error_transient(err, "timed out (%s)", detail);
    else
        error_transient(err, "%s", detail);
}

static void explain(const struct http_call *call, struct error *err)
{
    char *host = NULL, *port = NULL;
    curl_url_get(call->url, CURLUPART_HOST, &host, 0);
    curl_url_get(call->url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    explain_result(call, host, err);
    if (host && port)
        error_wrap(err, "%s:%s", host, port);
    curl_free(host);
    curl_free(port);
}

static void call_free(struct http_call *call)
{
    curl_easy_cleanup(call->transfer);
    curl_url_cleanup(call->url);
    curl_slist_free_all(call->headers);
    buffer_free(&call->body);
    buffer_free(&call->reply);
    timer_free(call->finish);
    free(call);
}

static void finish(void *context)
{
    struct http_call *call = context;
    LIST_REMOVE(call, siblings);
    if (call->result == CURLE_OK) {
        struct http_reply reply = { .body = { buffer_text(&call->reply), call->reply.size } };
        curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &reply.status);
        struct curl_header *header = NULL;
        bool has_location = curl_easy_header(call->transfer, "Location", 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
        char *location = has_location ? xstrdup(header->value) : NULL;
        reply.location = location;
        call->done(call->context, &reply, NULL);
        free(location);
    } else {
        struct error err = { 0 };
        explain(call, &err);
        call->done(call->context, NULL, &err);
    }
    call_free(call);
}

static void finish_soon(CURL *transfer, CURLcode result)
{
    struct http_call *call = NULL;
    curl_easy_getinfo(transfer, CURLINFO_PRIVATE, &call);
    call->result = result;
    timer_start(call->finish, 0);
}

static bool add_header(struct http_call *call, const char *header)
{
    call->headers = allocated(curl_slist_append(call->headers, header));
    return !strpbrk(header, "\r\n") || error_set(&call->refusal, "a header cannot hold a line break");
}

static bool set_target(struct http_call *call, const struct http_request *request)
{
    CURLUcode result = curl_url_set(call->url, CURLUPART_URL, request->url, CURLU_PATH_AS_IS);
    if (result != CURLUE_OK)
        return error_set(&call->refusal, "the URL is not valid: %s", curl_url_strerror(result));
    bool ok = add_header(call, "Expect:");
    for (const char *const *header = request->headers; ok && header && *header; header++)
        ok = add_header(call, *header);
    curl_easy_setopt(call->transfer, CURLOPT_CURLU, call->url);
    curl_easy_setopt(call->transfer, CURLOPT_HTTPHEADER, call->headers);
    return ok;
}

static void set_body(struct http_call *call, const struct http_request *request)
{
    const char *method = request->method ? request->method : "GET";
    call->fd = request->file.size ? request->file.fd : -1;
    call->offset = request->file.offset;
    call->body_size = request->file.size ? request->file.size : request->body.size;
    buffer_append(&call->body, request->body.data, request->body.size);

    bool has_body = call->body_size || strcmp(method, "PUT") == 0 || strcmp(method, "POST") == 0;
    curl_easy_setopt(call->transfer, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(call->transfer, CURLOPT_UPLOAD, (long)has_body);
    curl_easy_setopt(call->transfer, CURLOPT_INFILESIZE_LARGE, (curl_off_t)call->body_size);
    curl_easy_setopt(call->transfer, CURLOPT_READDATA, call);
    curl_easy_setopt(call->transfer, CURLOPT_SEEKDATA, call);
    if (request->is_streamed) {
        curl_easy_setopt(call->transfer, CURLOPT_INFILESIZE_LARGE, (curl_off_t)-1);
        curl_easy_setopt(call->transfer, CURLOPT_READFUNCTION, give_piece);
        curl_easy_setopt(call->transfer, CURLOPT_SEEKFUNCTION, NULL);
    }
}

static void set_credentials(CURL *transfer, const struct http_request *request)
{
    if (request->auth == HTTP_AUTH_NONE)
        return;
    curl_easy_setopt(transfer, CURLOPT_HTTPAUTH,
                     request->auth == HTTP_AUTH_BASIC ? CURLAUTH_BASIC : CURLAUTH_NEGOTIATE);
    curl_easy_setopt(transfer, CURLOPT_USERNAME, request->user_name ? request->user_name : "");
    curl_easy_setopt(transfer, CURLOPT_PASSWORD, request->password ? request->password : "");
}

static void set_limits(struct http_call *call, const struct http_request *request)
{
    int64_t stall_limit = request->stall_limit ? request->stall_limit : DEFAULT_STALL_LIMIT;
    call->max_reply_size = request->max_reply_size ? request->max_reply_size : DEFAULT_MAX_REPLY_SIZE;
    curl_easy_setopt(call->transfer, CURLOPT_TIMEOUT_MS, (long)request->deadline);
    curl_easy_setopt(call->transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)stall_limit);
    curl_easy_setopt(call->transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(call->transfer, CURLOPT_LOW_SPEED_TIME, (long)((stall_limit + SECOND - 1) / SECOND));
}

struct http_call *http_send(struct http_client *client, const struct http_request *request, http_done_fn *done,
                            void *context)
{
    struct http_call *call = NEW(struct http_call);
    *call = (struct http_call){ client, .done = done, .context = context, .finish = timer_new(finish, call) };
    LIST_INSERT_HEAD(&client->calls, call, siblings);
    call->url = allocated(curl_url());
    call->transfer = allocated(curl_easy_duphandle(client->model));
    curl_easy_setopt(call->transfer, CURLOPT_PRIVATE, call);
    curl_easy_setopt(call->transfer, CURLOPT_ERRORBUFFER, call->detail);
    curl_easy_setopt(call->transfer, CURLOPT_WRITEDATA, call);
    set_body(call, request);
    set_credentials(call->transfer, request);
    set_limits(call, request);
    if (set_target(call, request))
        multi_add(client->multi, call->transfer);
    else
        finish_soon(call->transfer, CURLE_BAD_FUNCTION_ARGUMENT);
    return call;
}

void http_cancel(struct http_call *call)
{
    if (!call)
        return;
    LIST_REMOVE(call, siblings);
    multi_remove(call->client->multi, call->transfer);
    call_free(call);
}

void http_escape(struct bytes text, struct buffer *url)
{
    if (!text.size)
        return;
    char *escaped = allocated(curl_easy_escape(NULL, text.data, (int)text.size));
    buffer_append_text(url, escaped);
    curl_free(escaped);
}

static void set_pem(CURL *model, CURLoption option, const char *pem)
{
    if (pem)
        curl_easy_setopt(model, option, (&(struct curl_blob){ (void *)pem, strlen(pem), CURL_BLOB_COPY }));
}

static CURLcode expect_server_name(CURL *transfer, void *tls_context, void *name)
{
    tls_expect_name(SSL_CTX_get0_param(tls_context), name);
    return CURLE_OK;
}

static void set_tls(struct http_client *client, const struct tls_options *tls)
{
    CURL *model = client->model;
    set_pem(model, CURLOPT_CAINFO_BLOB, tls->material.trusted);
    set_pem(model, CURLOPT_SSLCERT_BLOB, tls->material.certificate);
    set_pem(model, CURLOPT_SSLKEY_BLOB, tls->material.key);
    if (tls->material.trusted) {
        curl_easy_setopt(model, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(model, CURLOPT_CAPATH, NULL);
    }
    /* libcurl can only compare the URL's host, so OpenSSL compares this name in its place. */
    client->server_name = tls->server_name ? xstrdup(tls->server_name) : NULL;
    if (client->server_name && curl_easy_setopt(model, CURLOPT_SSL_CTX_FUNCTION, expect_server_name) == CURLE_OK) {
        curl_easy_setopt(model, CURLOPT_SSL_CTX_DATA, client->server_name);
        curl_easy_setopt(model, CURLOPT_SSL_VERIFYHOST, 0L);
    }
}

struct http_client *http_client_new(const struct tls_options *tls, const char *trust_option)
{
    struct http_client *client = NEW(struct http_client);
    client->multi = multi_new(finish_soon);
    client->trust_option = trust_option;
    CURL *model = client->model = allocated(curl_easy_init());
    curl_easy_setopt(model, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(model, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(model, CURLOPT_PROXY, "");
    curl_easy_setopt(model, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(model, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(model, CURLOPT_QUICK_EXIT, 1L); /* else cancelling waits for a slow resolver */
    curl_easy_setopt(model, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(model, CURLOPT_USERAGENT, "wavegate/" WAVEGATE_VERSION);
    curl_easy_setopt(model, CURLOPT_UPLOAD_BUFFERSIZE, (long)(512 * KIB));
    curl_easy_setopt(model, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(model, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(model, CURLOPT_WRITEFUNCTION, take_reply);
    if (tls)
        set_tls(client, tls);
    return client;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    for (struct http_call *call = LIST_FIRST(&client->calls), *next; call; call = next) {
        next = LIST_NEXT(call, siblings);
        http_cancel(call);
    }
    curl_easy_cleanup(client->model);
    multi_free(client->multi);
    free(client->server_name);
    free(client);
}
