/* The HTTP client against libevent's own server, on the same loop. */
#include <event2/buffer.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <stdio.h>

#include "gateway/core/loop.h"
#include "gateway/http/client.h"
#include "test/unit/checks.h"

static struct evhttp *server;
static struct http_client *client;
static char origin[64];

static struct outcome {
    int answers;
    long status;
    char body[256], location[64];
    struct error err;
} outcome;

/* Echoes the method, the target, a header and the body. Every reply is a redirect, but /silent gets none. */
static void serve(struct evhttp_request *request, void *context)
{
    if (strcmp(evhttp_request_get_uri(request), "/silent") == 0)
        return;
    const char *note = evhttp_find_header(evhttp_request_get_input_headers(request), "X-Note");
    struct evbuffer *reply = evhttp_request_get_output_buffer(request);
    evbuffer_add_printf(reply, "%s %s %s ", evhttp_request_get_command(request) == EVHTTP_REQ_PUT ? "PUT" : "other",
                        evhttp_request_get_uri(request), note ? note : "-");
    evbuffer_add_buffer(reply, evhttp_request_get_input_buffer(request));
    evhttp_add_header(evhttp_request_get_output_headers(request), "Location", "/next?token=1");
    evhttp_send_reply(request, 307, "Moved", NULL);
}

static void on_done(void *context, const struct http_reply *reply, const struct error *err)
{
    outcome.answers++;
    if (reply) {
        outcome.status = reply->status;
        snprintf(outcome.body, sizeof outcome.body, "%s", reply->body.data);
        snprintf(outcome.location, sizeof outcome.location, "%s", reply->location);
    } else {
        outcome.err = *err;
    }
    loop_stop();
}

static struct http_call *start(const char *path, struct http_request request)
{
    char *url = xformat("%s%s", origin, path);
    request.url = request.url ? request.url : url;
    struct http_call *call = http_send(client, &request, on_done, NULL);
    free(url);
    return call;
}

static void ask(const char *path, struct http_request request)
{
    outcome = (struct outcome){ 0 };
    start(path, request);
    loop_run();
    assert_int_equal(outcome.answers, 1);
}

static void a_body_from_memory_is_sent_and_a_redirect_is_only_reported(void **state)
{
    ask("/a/../b",
        (struct http_request){ "PUT", .headers = (const char *[]){ "X-Note: hi", NULL }, .body = bytes_of("text") });
    assert_int_equal(outcome.status, 307);
    assert_string_equal(outcome.body, "PUT /a/../b hi text");
    assert_string_equal(outcome.location, "/next?token=1");
}

static void a_body_may_be_a_range_of_a_file(void **state)
{
    FILE *file = tmpfile();
    fputs("0123456789", file);
    fflush(file);
    ask("/", (struct http_request){ "PUT", .file = { fileno(file), 2, 5 } });
    assert_string_equal(outcome.body, "PUT / - 23456");
    ask("/", (struct http_request){ "PUT", .file = { fileno(file), 8, 5 } });
    assert_non_null(strstr(outcome.err.text, "cannot read the file"));
    fclose(file);
}

static void a_stall_is_transient_and_its_error_has_no_secret(void **state)
{
    ask("/silent", (struct http_request){
                       .auth = HTTP_AUTH_BASIC, .user_name = "u", .password = "secret", .stall_limit = SECOND });
    assert_true(outcome.err.transient);
    assert_non_null(strstr(outcome.err.text, "timed out"));
    assert_null(strstr(outcome.err.text, "secret"));
    assert_null(strstr(outcome.err.text, "silent"));
}

static void what_cannot_be_asked_fails_for_good(void **state)
{
    const struct http_request requests[] = {
        { .url = "file:///dev/null" },
        { .url = "not a URL" },
        { .headers = (const char *[]){ "X-Note: a\r\nX-Other: b", NULL } },
        { .max_reply_size = 3 },
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        ask("/", requests[i]);
        assert_int_equal(outcome.status, 0);
        assert_false(outcome.err.transient);
    }
}

static void a_cancelled_call_is_never_answered(void **state)
{
    http_cancel(start("/first", (struct http_request){ 0 }));
    ask("/second", (struct http_request){ 0 });
    assert_string_equal(outcome.body, "other /second - ");
}

static int set_up(void **state)
{
    loop_init();
    server = evhttp_new(loop_base());
    evhttp_set_gencb(server, serve, NULL);
    struct sockaddr_in address = { 0 };
    int fd = evhttp_bound_socket_get_fd(evhttp_bind_socket_with_handle(server, "127.0.0.1", 0));
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    snprintf(origin, sizeof origin, "http://127.0.0.1:%d", ntohs(address.sin_port));
    client = http_client_new(NULL, "tls.ca_file");
    return 0;
}

static int tear_down(void **state)
{
    http_client_free(client);
    evhttp_free(server);
    loop_free();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_body_from_memory_is_sent_and_a_redirect_is_only_reported),
        cmocka_unit_test(a_body_may_be_a_range_of_a_file),
        cmocka_unit_test(a_stall_is_transient_and_its_error_has_no_secret),
        cmocka_unit_test(what_cannot_be_asked_fails_for_good),
        cmocka_unit_test(a_cancelled_call_is_never_answered),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
