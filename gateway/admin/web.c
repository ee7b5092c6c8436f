#include "gateway/admin/web.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "codec/scalar/base64.h"
#include "gateway/admin/metrics.h"
#include "gateway/core/json.h"
#include "gateway/tcp/socket.h"

__asm__(".pushsection .rodata\n"
        "admin_page: .incbin \"gateway/admin/page.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char admin_page[] __attribute__((visibility("hidden")));

struct response {
    const char *status;
    const char *type;
    struct buffer body;
};

static void serve_page(const json_t *report, struct response *response)
{
    response->type = "text/html; charset=utf-8";
    buffer_append_text(&response->body, admin_page);
}

/* A position can hold a row's id. */
static void serve_report(const json_t *report, struct response *response)
{
    size_t job_index;
    size_t output_index;
    const json_t *job;
    json_t *output;
    json_array_foreach (json_object_get(report, "jobs"), job_index, job)
        json_array_foreach (json_object_get(job, "outputs"), output_index, output)
            json_object_del(output, "position");
    response->type = "application/json";
    json_append(report, &response->body);
}

static void serve_metrics(const json_t *report, struct response *response)
{
    response->type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_write(report, &response->body);
}

static void serve_health(const json_t *report, struct response *response)
{
    size_t index;
    const json_t *job;
    json_array_foreach (json_object_get(report, "jobs"), index, job)
        if (json_object_get(job, "problem"))
            buffer_printf(&response->body, "job %s: %s\n", json_text_at(job, "name"), json_text_at(job, "problem"));
    if (response->body.size)
        response->status = "503 Service Unavailable";
    else
        buffer_append_text(&response->body, "ok\n");
}

static const struct route {
    const char *path;
    void (*serve)(const json_t *report, struct response *response);
} routes[] = {
    { "/", serve_page },
    { "/status.json", serve_report },
    { "/metrics", serve_metrics },
    { "/healthz", serve_health },
};

static void route(struct service *service, const char *target, struct response *response)
{
    struct bytes path = { target, strcspn(target, "? \r") };
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (!bytes_equal(path, bytes_of(routes[i].path)))
            continue;
        json_t *report = service_report(service);
        routes[i].serve(report, response);
        json_decref(report);
        return;
    }
    response->status = "404 Not Found";
    buffer_append_text(&response->body, "There are /, /status.json, /metrics and /healthz.\n");
}

/* Lets the browser use the page's one element of this kind, and no other. */
static void allow_inline(const char *element, struct buffer *policy)
{
    char tag[16];
    snprintf(tag, sizeof tag, "<%s>", element);
    const char *start = strstr(admin_page, tag) + strlen(tag);
    snprintf(tag, sizeof tag, "</%s>", element);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)start, (size_t)(strstr(start, tag) - start), digest);
    char text[2 * sizeof digest];
    *base64_print((struct bytes){ (const char *)digest, sizeof digest }, text) = '\0';
    buffer_printf(policy, "; %s-src 'sha256-%s'", element, text);
}

static void send_head(struct client *client, const struct response *response)
{
    struct buffer head = { 0 };
    buffer_printf(&head,
                  "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nConnection: close\r\nAllow: GET, HEAD\r\n"
                  "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n"
                  "Content-Security-Policy: default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; "
                  "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
                  response->status, response->type, response->body.size);
    if (has_prefix(response->type, "text/html")) {
        allow_inline("script", &head);
        allow_inline("style", &head);
    }
    buffer_append_text(&head, "\r\n\r\n");
    client_send(client, buffer_bytes(&head));
    buffer_free(&head);
}

static void answer(void *service, struct client *client, const char *request)
{
    struct response response = { "200 OK", "text/plain; charset=utf-8" };
    bool is_head = has_prefix(request, "HEAD ");
    if (is_head || has_prefix(request, "GET "))
        route(service, strchr(request, ' ') + 1, &response);
    else
        response.status = "405 Method Not Allowed";
    send_head(client, &response);
    if (!is_head)
        client_send(client, buffer_bytes(&response.body));
    client_finish(client);
    buffer_free(&response.body);
}

struct server *web_new(int listener, struct service *service)
{
    return server_new(listener, "\r\n\r\n", answer, service);
}

int web_open_socket(const struct address *address, struct error *err)
{
    char port[8];
    snprintf(port, sizeof port, "%" PRId64, address->port);
    struct addrinfo *found;
    int failure = getaddrinfo(address->host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (failure) {
        error_set(err, "admin_listen: cannot look up %s: %s", address->host, gai_strerror(failure));
        return -1;
    }
    int fd = socket_listen(found, SOMAXCONN);
    if (fd < 0)
        error_errno(err, "admin_listen: cannot listen on %s port %s", address->host, port);
    freeaddrinfo(found);
    return fd;
}
