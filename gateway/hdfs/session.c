#include "gateway/hdfs/session.h"

#include "gateway/core/json.h"
#include "gateway/core/kerberos.h"
#include "gateway/core/loop.h"

enum {
    HTTP_REDIRECT = 307,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_SERVER_ERROR = 500
};

/* A NameNode that is silent for this long is passed over. */
static const int64_t name_node_patience = 20 * SECOND;
static const size_t max_listing_size = 8 * MIB;

struct hdfs_session {
    struct http_caller *caller, *streamer;
    struct kerberos *kerberos; /* or NULL */
    const char *user_name;     /* or NULL */
    struct name_node *nodes;
    size_t node_count, active;
    bool has_written; /* so a refusal from now on is more likely an outage than a mistake in the options */
    struct arena settings;

    struct http_answer answer;
    json_t *json;
};

struct hdfs_session *hdfs_session_new(const struct hdfs_options *options)
{
    struct hdfs_session *session = NEW(struct hdfs_session);
    struct arena *settings = &session->settings;
    session->caller = http_caller_new(&options->tls, "tls.ca_file");
    session->streamer = http_caller_new(&options->tls, "tls.ca_file");
    if (options->kerberos.keytab)
        session->kerberos = kerberos_new(options->kerberos.keytab, options->kerberos.principal);
    else
        session->user_name = arena_copy(settings, bytes_of(options->user_name));
    session->node_count = options->urls.count;
    session->nodes = arena_calloc(settings, session->node_count, sizeof *session->nodes);
    for (size_t i = 0; i < session->node_count; i++) {
        const struct name_node *node = &options->name_nodes[i];
        session->nodes[i] = (struct name_node){ arena_copy(settings, bytes_of(node->origin)),
                                                arena_copy(settings, bytes_of(node->host)),
                                                arena_copy(settings, bytes_of(node->prefix)) };
    }
    return session;
}

void hdfs_session_free(struct hdfs_session *session)
{
    http_caller_free(session->caller);
    http_caller_free(session->streamer);
    kerberos_free(session->kerberos);
    http_answer_free(&session->answer);
    json_decref(session->json);
    arena_free(&session->settings);
    free(session);
}

void hdfs_escape_path(const char *path, struct buffer *url)
{
    while (*path == '/') {
        size_t size = strcspn(++path, "/");
        buffer_append_byte(url, '/');
        http_escape((struct bytes){ path, size }, url);
        path += size;
    }
}

static const json_t *remote_exception(const struct hdfs_session *session)
{
    return session->answer.status >= HTTP_BAD_REQUEST ? json_object_get(session->json, "RemoteException") : NULL;
}

static const char *exception_name(const struct hdfs_session *session)
{
    return json_text_at(remote_exception(session), "exception");
}

/* Trying again cannot help with these. */
static bool is_mistake(const char *exception)
{
    static const char *const names[] = {
        "FileAlreadyExistsException",    "HadoopIllegalArgumentException", "IllegalArgumentException",
        "InvalidPathException",          "ParentNotDirectoryException",    "PathComponentTooLongException",
        "UnsupportedOperationException",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(exception, names[i]) == 0)
            return true;
    return false;
}

/* The first line of the server's message, short of anything that may be a token. */
static struct bytes safe_message(const struct hdfs_session *session)
{
    const char *message = json_text_at(remote_exception(session), "message");
    size_t size = strcspn(message, "\n");
    const char *token = strstr(message, "delegation=");
    return (struct bytes){ message, token && token < message + size ? (size_t)(token - message) : size };
}

/* Nearly every failure has the status 403, so only the exception tells what it is. */
static bool explain_failure(struct hdfs_session *session, struct error *err)
{
    long status = session->answer.status;
    const char *exception = exception_name(session);
    struct bytes message = safe_message(session);
    bool is_refusal = *exception ? strstr(exception, "AccessControl") != NULL : status < HTTP_SERVER_ERROR;
    if (*exception) {
        error_set(err, "%s: %.*s", exception, (int)message.size, message.data);
    } else if (session->kerberos && (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)) {
        kerberos_forget_tickets(session->kerberos);
        return error_transient(err, "it does not accept our Kerberos ticket (HTTP status %ld)", status);
    } else if (status == HTTP_UNAUTHORIZED) {
        error_set(err, "it asks for authentication; set kerberos.keytab");
    } else {
        error_set(err, "expected a reply from WebHDFS, found HTTP status %ld; url must be a NameNode's web address",
                  status);
    }
    err->transient = is_refusal ? session->has_written : !is_mistake(exception);
    return false;
}

static void forget_json(struct hdfs_session *session)
{
    json_decref(session->json);
    session->json = NULL;
}

static bool read_answer(struct hdfs_session *session, struct error *err)
{
    session->json = json_loadb(buffer_bytes(&session->answer.body).data, session->answer.body.size, 0, NULL);
    bool is_good = session->answer.status / 100 == 2 || session->answer.status == HTTP_REDIRECT;
    return is_good || explain_failure(session, err);
}

/* The ticket goes only to the NameNode itself. A DataNode finds a token in the URL that the NameNode gave. */
static bool send_request(struct hdfs_session *session, const struct name_node *node, struct http_request request,
                         struct error *err)
{
    struct buffer authorization = { 0 };
    const char *headers[] = { "X-XSRF-HEADER: true", "Content-Type: application/octet-stream", NULL, NULL };
    size_t origin_size = strlen(node->origin);
    bool ok = true;
    forget_json(session);
    if (session->kerberos && strncmp(request.url, node->origin, origin_size) == 0 && request.url[origin_size] == '/') {
        ok = kerberos_authorize(session->kerberos, node->host, &authorization, err);
        headers[2] = buffer_text(&authorization);
    }
    request.headers = headers;
    if (ok && request.is_streamed)
        http_begin_stream(session->streamer, &request);
    else if (ok)
        ok = http_call_and_wait(session->caller, &request, &session->answer, err) && read_answer(session, err);
    buffer_free(&authorization);
    return ok;
}

static bool ask(struct hdfs_session *session, const struct name_node *node, const struct hdfs_operation *operation,
                struct error *err)
{
    struct buffer url = { 0 };
    buffer_printf(&url, "%s%s", node->origin, node->prefix);
    hdfs_escape_path(operation->path, &url);
    buffer_printf(&url, "?op=%s%s", operation->name, operation->query ? operation->query : "");
    if (session->user_name) {
        buffer_append_text(&url, "&user.name=");
        http_escape(bytes_of(session->user_name), &url);
    }
    http_answer_free(&session->answer);
    struct http_request request = { operation->method, buffer_text(&url), .stall_limit = name_node_patience,
                                    .max_reply_size = max_listing_size };
    bool ok = send_request(session, node, request, err);
    buffer_free(&url);
    return ok || (session->answer.status && error_wrap(err, "%s", node->origin));
}

/* A standby hides itself inside another exception if it cannot check a token. */
static bool should_pass_over(const struct hdfs_session *session)
{
    return !session->answer.status || (!*exception_name(session) && session->answer.status >= HTTP_SERVER_ERROR) ||
           strstr(exception_name(session), "Standby") || strstr(exception_name(session), "ObserverRetry") ||
           strstr(json_text_at(remote_exception(session), "message"), "StandbyException");
}

static bool ask_the_active(struct hdfs_session *session, const struct hdfs_operation *operation, struct error *err)
{
    struct buffer causes = { 0 };
    bool is_outage = false;
    bool ok = false;
    size_t tried = 0;
    for (; tried < session->node_count; tried++) {
        ok = ask(session, &session->nodes[session->active], operation, err);
        if (ok || !should_pass_over(session))
            break;
        buffer_printf(&causes, "%s%s", tried ? "; " : "", err->text);
        is_outage |= err->transient;
        session->active = (session->active + 1) % session->node_count;
    }
    if (tried == session->node_count) {
        error_set(err, "%s", buffer_text(&causes));
        err->transient = is_outage;
    }
    buffer_free(&causes);
    return ok;
}

static bool conclude_transfer(struct hdfs_session *session, bool ok, bool writes, struct error *err)
{
    ok = ok && (session->answer.status != HTTP_REDIRECT || error_transient(err, "it sent us on once more"));
    session->has_written |= ok && writes;
    return ok || error_wrap(err, "a DataNode");
}

static bool transfer(struct hdfs_session *session, const struct hdfs_operation *operation, struct error *err)
{
    const struct name_node *node = &session->nodes[session->active];
    const char *location = session->answer.location;
    if (session->answer.status != HTTP_REDIRECT || !location) /* HttpFS serves a read itself */
        return strcmp(operation->method, "GET") == 0 ||
               error_transient(err, "%s did not say where the data is to go", node->origin);
    if (has_prefix(node->origin, "https:") && !has_prefix(location, "https:"))
        return error_set(err, "%s sends the data to an address without TLS", node->origin);
    char *url = xstrdup(location);
    struct http_request request = *operation->transfer;
    request.method = operation->method;
    request.url = url;
    bool ok = send_request(session, node, request, err);
    free(url);
    return (ok && request.is_streamed) || conclude_transfer(session, ok, strcmp(operation->method, "GET") != 0, err);
}

bool hdfs_perform(struct hdfs_session *session, const struct hdfs_operation *operation, struct hdfs_result *result,
                  struct error *err)
{
    bool ok = ask_the_active(session, operation, err) && (!operation->transfer || transfer(session, operation, err));
    *result = (struct hdfs_result){ buffer_bytes(&session->answer.body), session->json, exception_name(session) };
    return ok;
}

bool hdfs_stream(struct hdfs_session *session, struct bytes piece)
{
    return http_stream(session->streamer, piece);
}

bool hdfs_await_answer(struct hdfs_session *session, int64_t patience)
{
    return http_await_answer(session->streamer, patience);
}

bool hdfs_end_stream(struct hdfs_session *session, struct error *err)
{
    forget_json(session);
    bool ok = http_end_stream(session->streamer, &session->answer, err) && read_answer(session, err);
    return conclude_transfer(session, ok, true, err);
}
