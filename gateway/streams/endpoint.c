#include "gateway/streams/endpoint.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/core/blocking.h"
#include "gateway/core/loop.h"
#include "gateway/streams/name_server.h"
#include "gateway/tcp/socket.h"

enum { DIAL_LIMIT_SECONDS = 10, MAX_PORTS = 8, BACKLOG = 5 };

struct look_up {
    struct endpoint *endpoint; /* NULL once abandoned */
    char *host;
    char port[8];
    struct addrinfo *addresses;
    struct error err;
};

struct endpoint {
    const struct link_options *options;
    const struct endpoint_handler *handler;
    void *context;

    struct name_query *query;
    struct name_entry entry;
    struct arena entry_text;
    struct look_up *look_up;
    struct addrinfo *addresses;

    const struct addrinfo *untried;
    struct connection *dialed;
    struct timer *dial_deadline;
    struct error dial_failure;

    struct event *ports[MAX_PORTS];
    size_t port_count;
};

static void watch_ports(struct endpoint *endpoint, bool watched)
{
    for (size_t i = 0; i < endpoint->port_count; i++) {
        if (watched)
            event_add(endpoint->ports[i], NULL);
        else
            event_del(endpoint->ports[i]);
    }
}

static void on_caller(evutil_socket_t port, short events, void *context)
{
    struct endpoint *endpoint = context;
    struct sockaddr_storage peer = { 0 };
    socklen_t size = sizeof peer;
    int fd = accept4(port, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        watch_ports(endpoint, false);
        endpoint->handler->established(endpoint->context, connection_new(fd, (struct sockaddr *)&peer, size));
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        struct error err;
        error_transient(&err, "cannot accept a peer: %s", strerror(errno));
        endpoint->handler->failed(endpoint->context, &err);
    }
}

/* Fails with errno set. */
static bool open_port(struct endpoint *endpoint, const struct addrinfo *address)
{
    int fd = socket_listen(address, BACKLOG);
    if (fd < 0)
        return false;
    endpoint->ports[endpoint->port_count++] =
        allocated(event_new(loop_base(), fd, EV_READ | EV_PERSIST, on_caller, endpoint));
    return true;
}

/* A name such as localhost may also stand for an address that this machine lacks, so one open port is enough. */
static bool open_ports(struct endpoint *endpoint, struct error *err)
{
    for (const struct addrinfo *address = endpoint->addresses; address && endpoint->port_count < MAX_PORTS;
         address = address->ai_next) {
        if (open_port(endpoint, address))
            continue;
        bool is_absent = errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT;
        error_set(err, "%s", strerror(errno));
        if (!is_absent && endpoint->port_count == 0)
            return false;
    }
    return endpoint->port_count > 0;
}

void endpoint_accept(struct endpoint *endpoint)
{
    watch_ports(endpoint, true);
}

bool endpoint_has_waiting_peer(const struct endpoint *endpoint)
{
    for (size_t i = 0; i < endpoint->port_count; i++)
        if (poll(&(struct pollfd){ event_get_fd(endpoint->ports[i]), POLLIN }, 1, 0) > 0)
            return true;
    return false;
}

void endpoint_stop_listening(struct endpoint *endpoint)
{
    while (endpoint->port_count) {
        struct event *port = endpoint->ports[--endpoint->port_count];
        int fd = event_get_fd(port);
        event_free(port);
        close(fd);
    }
}

static void resolve(void *context)
{
    struct look_up *look_up = context;
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    int failure = getaddrinfo(look_up->host, look_up->port, &hints, &look_up->addresses);
    if (failure)
        error_transient(&look_up->err, "cannot resolve the host name: %s", gai_strerror(failure));
}

static void keep_addresses(struct endpoint *endpoint, struct addrinfo *addresses)
{
    if (endpoint->addresses)
        freeaddrinfo(endpoint->addresses);
    endpoint->addresses = addresses;
    endpoint->untried = addresses;
}

static void on_resolved(void *context)
{
    struct look_up *look_up = context;
    struct endpoint *endpoint = look_up->endpoint;
    if (endpoint) {
        endpoint->look_up = NULL;
        keep_addresses(endpoint, look_up->addresses);
        if (endpoint->addresses && (!endpoint->options->listens || open_ports(endpoint, &look_up->err)))
            endpoint->handler->found(endpoint->context);
        else
            endpoint->handler->failed(endpoint->context, &look_up->err);
    } else if (look_up->addresses) {
        freeaddrinfo(look_up->addresses);
    }
    free(look_up->host);
    free(look_up);
}

static void resolve_entry(struct endpoint *endpoint)
{
    struct look_up *look_up = NEW(struct look_up);
    look_up->endpoint = endpoint;
    look_up->host = xstrdup(endpoint->entry.address.host);
    snprintf(look_up->port, sizeof look_up->port, "%d", (int)endpoint->entry.address.port);
    endpoint->look_up = look_up;
    blocking_call(resolve, on_resolved, look_up);
}

static void on_name_found(void *context, const struct name_entry *entry, const struct error *failure)
{
    struct endpoint *endpoint = context;
    endpoint->query = NULL;
    if (!entry) {
        endpoint->handler->failed(endpoint->context, failure);
        return;
    }
    struct arena *arena = &endpoint->entry_text;
    arena_reset(arena);
    endpoint->entry = (struct name_entry){
        { arena_copy(arena, bytes_of(entry->address.host)), entry->address.port },
        entry->application_name ? arena_copy(arena, bytes_of(entry->application_name)) : NULL,
    };
    resolve_entry(endpoint);
}

void endpoint_look_up(struct endpoint *endpoint)
{
    if (endpoint->options->name.connection_name)
        endpoint->query = name_query_start(&endpoint->options->name, on_name_found, endpoint);
    else
        resolve_entry(endpoint);
}

struct address endpoint_address(const struct endpoint *endpoint)
{
    return endpoint->entry.address;
}

const char *endpoint_application_name(const struct endpoint *endpoint)
{
    return endpoint->entry.application_name ? endpoint->entry.application_name : endpoint->options->application_name;
}

static void on_answer(void *context)
{
    struct endpoint *endpoint = context;
    struct connection *connection = endpoint->dialed;
    if (!connection_is_established(connection, &endpoint->dial_failure)) {
        endpoint_dial(endpoint);
        return;
    }
    endpoint->dialed = NULL;
    timer_stop(endpoint->dial_deadline);
    connection_on_writable(connection, NULL, NULL);
    endpoint->handler->established(endpoint->context, connection);
}

static void on_no_answer(void *context)
{
    struct endpoint *endpoint = context;
    error_transient(&endpoint->dial_failure, "no answer within %d s", DIAL_LIMIT_SECONDS);
    endpoint_dial(endpoint);
}

static struct connection *dial(const struct addrinfo *address, struct error *err)
{
    int fd = socket_dial(address);
    if (fd >= 0)
        return connection_new(fd, address->ai_addr, address->ai_addrlen);
    error_transient(err, "%s", strerror(errno));
    return NULL;
}

void endpoint_dial(struct endpoint *endpoint)
{
    endpoint_cancel(endpoint);
    for (; endpoint->untried && !endpoint->dialed; endpoint->untried = endpoint->untried->ai_next)
        endpoint->dialed = dial(endpoint->untried, &endpoint->dial_failure);
    if (!endpoint->dialed) {
        endpoint->handler->failed(endpoint->context, &endpoint->dial_failure);
        return;
    }
    connection_on_writable(endpoint->dialed, on_answer, endpoint);
    timer_start(endpoint->dial_deadline, DIAL_LIMIT_SECONDS * SECOND);
}

void endpoint_cancel(struct endpoint *endpoint)
{
    name_query_cancel(endpoint->query);
    endpoint->query = NULL;
    if (endpoint->look_up)
        endpoint->look_up->endpoint = NULL;
    endpoint->look_up = NULL;
    connection_close(endpoint->dialed);
    endpoint->dialed = NULL;
    timer_stop(endpoint->dial_deadline);
    watch_ports(endpoint, false);
}

struct endpoint *endpoint_new(const struct link_options *options, const struct endpoint_handler *handler, void *context)
{
    struct endpoint *endpoint = NEW(struct endpoint);
    *endpoint = (struct endpoint){ options, handler, context, .entry = { options->address },
                                   .dial_deadline = timer_new(on_no_answer, endpoint) };
    return endpoint;
}

void endpoint_free(struct endpoint *endpoint)
{
    endpoint_cancel(endpoint);
    endpoint_stop_listening(endpoint);
    keep_addresses(endpoint, NULL);
    arena_free(&endpoint->entry_text);
    timer_free(endpoint->dial_deadline);
    free(endpoint);
}
