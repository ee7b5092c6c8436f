#include "gateway/tcp/connection.h"

#include <errno.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "gateway/core/loop.h"

/* A peer that vanished without a word is found within a minute. */
enum { KEEPALIVE_IDLE_SECONDS = 30, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 3 };

/* Holding the kernel's backlog down keeps room in its buffer for the rest of a record, even if the peer has stalled. */
enum { MAX_UNSENT = 512 * KIB };

enum { RECORD_HEADER_SIZE = 5, FIRST_RECORD_TYPE = 20, LAST_RECORD_TYPE = 23, SEAL_SIZE = 64 * KIB };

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

    struct tls_session *tls; /* or NULL, and the rest is unused */
    bool seals_data;
    bool has_clear_text;    /* some has arrived, so what follows is no record until the data begins */
    struct buffer incoming; /* before the data begins, the part of one record that has arrived */
    struct buffer backlog;  /* what the kernel has yet to take */
    struct watch flushable;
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

static void watch_init(struct watch *watch, int fd, short event)
{
    watch->event = allocated(event_new(loop_base(), fd, event | EV_PERSIST, on_ready, watch));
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
    watch_init(&connection->readable, fd, EV_READ);
    watch_init(&connection->writable, fd, EV_WRITE);
    watch_init(&connection->flushable, fd, EV_WRITE);
    name_peer(connection, peer, peer_size);
    return connection;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    event_free(connection->readable.event);
    event_free(connection->writable.event);
    event_free(connection->flushable.event);
    close(connection->fd);
    tls_session_free(connection->tls);
    buffer_free(&connection->incoming);
    buffer_free(&connection->backlog);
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

static bool send_bare(struct connection *connection, struct bytes out, size_t *sent, struct error *err)
{
    if (*sent == out.size)
        return true;
    ssize_t count = send(connection->fd, out.data + *sent, out.size - *sent, MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR || error_transient(err, "%s", strerror(errno));
    *sent += (size_t)count;
    return true;
}

static void on_flushable(void *context);

static bool flush(struct connection *connection, struct error *err)
{
    struct buffer *backlog = &connection->backlog;
    size_t sent = 0;
    tls_session_take_records(connection->tls, backlog);
    bool ok = send_bare(connection, buffer_bytes(backlog), &sent, err);
    buffer_drop_front(backlog, sent);
    set_watch(&connection->flushable, ok && backlog->size ? on_flushable : NULL, connection);
    return ok;
}

/* A socket that cannot send is also readable, and its owner hears of the end that way. */
static void on_flushable(void *context)
{
    struct error ignored;
    flush(context, &ignored);
}

void connection_secure(struct connection *connection, struct tls_session *session)
{
    connection->tls = session;
}

void connection_begin_data(struct connection *connection)
{
    connection->seals_data = connection->tls != NULL;
}

static size_t missing_from_record(const struct buffer *record)
{
    if (record->size < RECORD_HEADER_SIZE)
        return RECORD_HEADER_SIZE - record->size;
    const uint8_t *header = (const uint8_t *)record->data;
    return RECORD_HEADER_SIZE + (size_t)(header[3] << 8 | header[4]) - record->size;
}

/* Gives the session what has come of one record, and not a byte more, since clear text may follow it. */
static enum transfer receive_record_part(struct connection *connection, struct error *err)
{
    struct buffer *record = &connection->incoming;
    size_t before = record->size;
    enum transfer transfer = receive(connection, record, missing_from_record(record), 0, err);
    tls_session_feed(connection->tls, bytes_after(buffer_bytes(record), before));
    if (!missing_from_record(record))
        record->size = 0;
    return transfer;
}

enum transfer connection_negotiate(struct connection *connection, struct error *err)
{
    enum transfer transfer = TRANSFER_MOVED;
    while (transfer == TRANSFER_MOVED) {
        enum tls_result result = tls_session_negotiate(connection->tls, err);
        on_flushable(connection);
        if (result != TLS_HUNGRY)
            return result == TLS_DONE ? TRANSFER_MOVED : TRANSFER_FAILED;
        transfer = receive_record_part(connection, err);
    }
    return transfer;
}

static enum transfer skip_record_part(struct connection *connection, struct error *err)
{
    enum transfer transfer = receive_record_part(connection, err);
    if (transfer != TRANSFER_MOVED)
        return transfer;
    struct buffer data = { 0 };
    bool ok = tls_session_read(connection->tls, &data, err) == TLS_HUNGRY &&
              (!data.size || error_set(err, "the peer sent data through TLS where none was due; is it the right "
                                            "operator, and does its confirmWireFormat equal confirm_wire_format?"));
    buffer_free(&data);
    return ok ? TRANSFER_MOVED : TRANSFER_FAILED;
}

enum transfer connection_skip_records(struct connection *connection, struct error *err)
{
    if (!connection->tls || connection->has_clear_text)
        return TRANSFER_MOVED;
    uint8_t type = FIRST_RECORD_TYPE;
    if (!connection->incoming.size && recv(connection->fd, &type, 1, MSG_PEEK) == 1)
        connection->has_clear_text = type < FIRST_RECORD_TYPE || type > LAST_RECORD_TYPE;
    if (connection->has_clear_text)
        return TRANSFER_MOVED;
    enum transfer transfer;
    do
        transfer = skip_record_part(connection, err);
    while (transfer == TRANSFER_MOVED && connection->incoming.size);
    return transfer;
}

/* Data that comes with the end is delivered first. Shutting the socket keeps it readable, for the end's turn. */
static enum transfer receive_sealed(struct connection *connection, struct buffer *in, size_t limit, struct error *err)
{
    size_t before = in->size;
    connection->incoming.size = 0;
    enum transfer transfer = receive(connection, &connection->incoming, limit, 0, err);
    tls_session_feed(connection->tls, buffer_bytes(&connection->incoming));
    enum tls_result result = tls_session_read(connection->tls, in, err);
    if (result == TLS_HUNGRY)
        return transfer == TRANSFER_MOVED && in->size == before ? TRANSFER_BLOCKED : transfer;
    shutdown(connection->fd, SHUT_RD);
    return in->size > before ? TRANSFER_MOVED : result == TLS_CLOSED ? TRANSFER_CLOSED : TRANSFER_FAILED;
}

enum transfer connection_receive(struct connection *connection, struct buffer *in, size_t limit, struct error *err)
{
    return connection->seals_data ? receive_sealed(connection, in, limit, err) : receive(connection, in, limit, 0, err);
}

enum transfer connection_peek(struct connection *connection, struct buffer *in, size_t limit, struct error *err)
{
    enum transfer transfer = connection_skip_records(connection, err);
    if (transfer != TRANSFER_MOVED)
        return transfer;
    return connection->tls && !connection->has_clear_text ? TRANSFER_BLOCKED
                                                          : receive(connection, in, limit, MSG_PEEK, err);
}

static bool add_to_backlog(struct connection *connection, struct bytes data, struct error *err)
{
    if (connection->seals_data)
        return tls_session_write(connection->tls, data, err);
    buffer_append(&connection->backlog, data.data, data.size);
    return true;
}

bool connection_send(struct connection *connection, struct bytes out, size_t *sent, struct error *err)
{
    if (!connection->tls)
        return send_bare(connection, out, sent, err);
    bool ok = flush(connection, err);
    while (ok && !connection->backlog.size && *sent < out.size) {
        struct bytes piece = bytes_first(bytes_after(out, *sent), SEAL_SIZE);
        *sent += piece.size;
        ok = add_to_backlog(connection, piece, err) && flush(connection, err);
    }
    return ok;
}

size_t connection_unread(const struct connection *connection)
{
    int count = 0;
    return ioctl(connection->fd, SIOCINQ, &count) == 0 ? (size_t)count : 0;
}

bool connection_is_acknowledged(const struct connection *connection)
{
    int count = 0;
    return !connection->backlog.size && ioctl(connection->fd, SIOCOUTQ, &count) == 0 && count == 0;
}

struct farewell {
    struct connection *connection;
    struct buffer tail;
    size_t sent;
    size_t goodbye_size; /* of TLS's closing record, which ends the tail */
    struct timer *deadline;
    connection_closing_fn *closing;
    void *context;
};

static void end_farewell(void *context)
{
    struct farewell *farewell = context;
    bool is_cut = farewell->sent + farewell->goodbye_size < farewell->tail.size;
    farewell->closing(farewell->context, farewell->connection, is_cut ? farewell->tail.size - farewell->sent : 0);
    connection_close(farewell->connection);
    buffer_free(&farewell->tail);
    timer_free(farewell->deadline);
    free(farewell);
    loop_release();
}

static void send_tail(void *context)
{
    struct farewell *farewell = context;
    struct error err;
    if (!send_bare(farewell->connection, buffer_bytes(&farewell->tail), &farewell->sent, &err) ||
        farewell->sent == farewell->tail.size)
        end_farewell(farewell);
}

static void seal_tail(struct farewell *farewell, struct bytes tail)
{
    struct connection *connection = farewell->connection;
    struct error ignored; /* a session that has failed has no use for the tail */
    set_watch(&connection->flushable, NULL, NULL);
    buffer_append(&farewell->tail, connection->backlog.data, connection->backlog.size);
    (void)!tls_session_write(connection->tls, tail, &ignored);
    tls_session_take_records(connection->tls, &farewell->tail);
    size_t data_size = farewell->tail.size;
    tls_session_say_goodbye(connection->tls);
    tls_session_take_records(connection->tls, &farewell->tail);
    farewell->goodbye_size = farewell->tail.size - data_size;
}

void connection_close_after(struct connection *connection, struct bytes tail, connection_closing_fn *closing,
                            void *context)
{
    struct farewell *farewell = NEW(struct farewell);
    *farewell = (struct farewell){ connection, .deadline = timer_new(end_farewell, farewell), .closing = closing,
                                   .context = context };
    if (connection->tls)
        seal_tail(farewell, tail);
    else
        buffer_append(&farewell->tail, tail.data, tail.size);
    loop_hold();
    timer_start(farewell->deadline, LINGER_LIMIT);
    tune(connection->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, INT_MAX);
    connection_on_readable(connection, NULL, NULL);
    connection_on_writable(connection, send_tail, farewell);
    send_tail(farewell);
}
