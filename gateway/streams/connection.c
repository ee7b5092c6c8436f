#include "gateway/streams/connection.h"

#include <errno.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "gateway/core/log.h"
#include "gateway/core/loop.h"

/* A peer that vanished without a word is found within a minute. */
enum { KEEPALIVE_IDLE_SECONDS = 30, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 3 };

/* Holding the kernel's backlog down keeps room in its buffer for the rest of a tuple, even if the peer has stalled. */
enum { MAX_UNSENT = 512 * KIB };

#define LINGER_LIMIT (3 * SECOND)

struct watch {
    struct event *event;
    connection_fn *ready;
    void *context;
};

struct connection {
    int fd;
    struct watch readable;
    struct watch writable;
    char peer[80];
};

static void on_ready(evutil_socket_t fd, short events, void *context)
{
    struct watch *watch = context;
    watch->ready(watch->context);
}

static void set_watch(struct watch *watch, connection_fn *ready, void *context)
{
    if (ready && !watch->ready)
        event_add(watch->event, NULL);
    else if (!ready && watch->ready)
        event_del(watch->event);
    watch->ready = ready;
    watch->context = context;
}

static void tune(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

static void name_peer(struct connection *connection, const struct sockaddr *peer, socklen_t peer_size)
{
    char host[64] = "?";
    char port[8] = "?";
    getnameinfo(peer, peer_size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(connection->peer, sizeof connection->peer, peer->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

struct connection *connection_new(int fd, const struct sockaddr *peer, socklen_t peer_size)
{
    tune(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    tune(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    tune(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    tune(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    tune(fd, IPPROTO_TCP, TCP_NODELAY, true);
    tune(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MAX_UNSENT);

    struct connection *connection = NEW(struct connection);
    connection->fd = fd;
    connection->readable.event =
        allocated(event_new(loop_base(), fd, EV_READ | EV_PERSIST, on_ready, &connection->readable));
    connection->writable.event =
        allocated(event_new(loop_base(), fd, EV_WRITE | EV_PERSIST, on_ready, &connection->writable));
    name_peer(connection, peer, peer_size);
    return connection;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    event_free(connection->readable.event);
    event_free(connection->writable.event);
    close(connection->fd);
    free(connection);
}

const char *connection_peer(const struct connection *connection)
{
    return connection->peer;
}

void connection_on_readable(struct connection *connection, connection_fn *ready, void *context)
{
    set_watch(&connection->readable, ready, context);
}

void connection_on_writable(struct connection *connection, connection_fn *ready, void *context)
{
    set_watch(&connection->writable, ready, context);
}

bool connection_is_established(struct connection *connection, struct error *err)
{
    if (connection_unread(connection) > 0)
        return true; /* even if it has been reset since: those bytes must not be lost */
    int failure = 0;
    socklen_t size = sizeof failure;
    if (getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &failure, &size) != 0)
        failure = errno;
    return failure == 0 || error_transient(err, "%s", strerror(failure));
}

static enum transfer receive(struct connection *connection, struct buffer *in, size_t limit, int flags,
                             struct error *err)
{
    ssize_t count = recv(connection->fd, buffer_reserve(in, limit), limit, flags);
    if (count > 0) {
        in->size += (size_t)count;
        return TRANSFER_MOVED;
    }
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return TRANSFER_BLOCKED;
    error_transient(err, "%s", count == 0 ? "the peer closed the connection" : strerror(errno));
    return count == 0 ? TRANSFER_CLOSED : TRANSFER_FAILED;
}

enum transfer connection_receive(struct connection *connection, struct buffer *in, size_t limit, struct error *err)
{
    return receive(connection, in, limit, 0, err);
}

enum transfer connection_peek(struct connection *connection, struct buffer *in, size_t limit, struct error *err)
{
    return receive(connection, in, limit, MSG_PEEK, err);
}

bool connection_send(struct connection *connection, struct bytes out, size_t *sent, struct error *err)
{
    if (*sent == out.size)
        return true;
    ssize_t count = send(connection->fd, out.data + *sent, out.size - *sent, MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR || error_transient(err, "%s", strerror(errno));
    *sent += (size_t)count;
    return true;
}

size_t connection_unread(const struct connection *connection)
{
    int count = 0;
    return ioctl(connection->fd, SIOCINQ, &count) == 0 ? (size_t)count : 0;
}

bool connection_is_acknowledged(const struct connection *connection)
{
    int count = 0;
    return ioctl(connection->fd, SIOCOUTQ, &count) == 0 && count == 0;
}

struct farewell {
    struct connection *connection;
    struct buffer tail;
    size_t sent;
    struct timer *deadline;
    char *subject;
};

static void end_farewell(void *context)
{
    struct farewell *farewell = context;
    if (farewell->sent < farewell->tail.size)
        log_warning(farewell->subject,
                    "link break: closing in mid-tuple, as %s did not take the last %zu bytes; a TCPSource survives "
                    "that only with parsing: permissive",
                    farewell->connection->peer, farewell->tail.size - farewell->sent);
    connection_close(farewell->connection);
    buffer_free(&farewell->tail);
    timer_free(farewell->deadline);
    free(farewell->subject);
    free(farewell);
    loop_release();
}

static void send_tail(void *context)
{
    struct farewell *farewell = context;
    struct error err;
    if (!connection_send(farewell->connection, buffer_bytes(&farewell->tail), &farewell->sent, &err) ||
        farewell->sent == farewell->tail.size)
        end_farewell(farewell);
}

void connection_close_after(struct connection *connection, struct bytes tail, const char *subject)
{
    struct farewell *farewell = NEW(struct farewell);
    *farewell =
        (struct farewell){ connection, .deadline = timer_new(end_farewell, farewell), .subject = xstrdup(subject) };
    buffer_append(&farewell->tail, tail.data, tail.size);
    loop_hold();
    timer_start(farewell->deadline, LINGER_LIMIT);
    tune(connection->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, INT_MAX);
    connection_on_readable(connection, NULL, NULL);
    connection_on_writable(connection, send_tail, farewell);
    send_tail(farewell);
}
