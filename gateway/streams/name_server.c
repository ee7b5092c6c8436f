#include "gateway/streams/name_server.h"

#include "codec/scalar/utf8.h"
#include "gateway/core/json.h"
#include "gateway/core/subprocess.h"
#include "gateway/http/client.h"

#define BLANKS " \t\r\n"

struct name_query {
    name_found_fn *done;
    void *context;
    struct http_client *client;
    struct subprocess *subprocess;
};

static bool parse_json(const char *text, struct arena *arena, struct name_entry *entry)
{
    json_t *json = json_loads(text, 0, NULL);
    int64_t port = json_integer_at(json, "port");
    const char *address = address_print((struct address){ json_text_at(json, "canonicalName"), port }, arena);
    const char *application = json_text_at(json, "applicationName");
    entry->application_name = *application ? arena_copy(arena, bytes_of(application)) : NULL;
    json_decref(json);
    return address_parse(address, arena, &entry->address) && entry->address.port == port;
}

bool name_entry_parse(struct bytes reply, struct arena *arena, struct name_entry *entry, struct error *err)
{
    *entry = (struct name_entry){ 0 };
    char *text = arena_copy(arena, reply);
    text += strspn(text, BLANKS);
    size_t size = strlen(text);
    while (size && strchr(BLANKS, text[size - 1]))
        text[--size] = '\0';
    if (!size)
        return error_transient(err, "the name is not registered yet");
    if (text[0] == '{' ? parse_json(text, arena, entry)
                       : !strpbrk(text, BLANKS) && address_parse(text, arena, &entry->address))
        return true;
    return error_set(err, "expected HOST:PORT, or JSON with canonicalName and port, found %s",
                     excerpt_of(bytes_of(text)).text);
}

static void query_free(struct name_query *query)
{
    http_client_free(query->client);
    free(query);
}

static void conclude(struct name_query *query, struct bytes reply, const struct error *failure)
{
    struct arena arena = { 0 };
    struct name_entry entry;
    struct error err = failure ? *failure : (struct error){ 0 };
    bool is_found = !failure && name_entry_parse(reply, &arena, &entry, &err);
    if (!is_found)
        error_wrap(&err, query->client ? "name server" : "name_server.command");
    query->done(query->context, is_found ? &entry : NULL, is_found ? NULL : &err);
    arena_free(&arena);
    query_free(query);
}

static bool check_status(long status, struct error *err)
{
    switch (status) {
    case 200 ... 299:
        return true;
    case 300 ... 399:
        return error_set(err, "it redirects (HTTP %ld), which is not followed; correct host, port, https or path",
                         status);
    case 401:
        return error_set(err, "the user name or password is wrong (HTTP 401); see user_name and password");
    case 403:
        return error_set(err, "this user may not look the name up (HTTP 403)");
    case 404:
        return error_transient(err, "the name is not registered yet, or path is wrong (HTTP 404)");
    case 408:
    case 429:
    case 500 ... 599:
        return error_transient(err, "it cannot answer now (HTTP %ld)", status);
    default:
        return error_set(err, "it refused the look-up (HTTP %ld); see path", status);
    }
}

static void on_reply(void *context, const struct http_reply *reply, const struct error *failure)
{
    struct error err;
    if (reply)
        conclude(context, reply->body, check_status(reply->status, &err) ? NULL : &err);
    else
        conclude(context, bytes_of(""), failure);
}

static void on_printed(void *context, struct bytes output, const struct error *failure)
{
    conclude(context, output, failure);
}

struct name_query *name_query_start(const struct name_options *options, name_found_fn *done, void *context)
{
    const struct name_server_options *server = &options->server;
    struct name_query *query = NEW(struct name_query);
    *query = (struct name_query){ done, context };
    if (options->arguments) {
        query->subprocess =
            subprocess_start(options->arguments, server->command_folder, server->timeout, on_printed, query);
        return query;
    }
    const struct http_request request = {
        .url = options->url,
        .auth = server->user_name ? HTTP_AUTH_BASIC : HTTP_AUTH_NONE,
        .user_name = server->user_name,
        .password = server->password,
        .deadline = server->timeout,
        .stall_limit = server->timeout,
        .max_reply_size = 64 * KIB,
    };
    query->client = http_client_new(&server->tls, "name_server.keystore_file");
    http_send(query->client, &request, on_reply, query);
    return query;
}

void name_query_cancel(struct name_query *query)
{
    if (!query)
        return;
    subprocess_cancel(query->subprocess);
    query_free(query);
}
