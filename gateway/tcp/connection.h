/* One TCP connection on the loop, in the clear or under TLS. */
#pragma once

#include <sys/socket.h>

#include "gateway/tls/session.h"

enum transfer {
    TRANSFER_MOVED,   /* at least one byte */
    TRANSFER_BLOCKED, /* none for now */
    TRANSFER_CLOSED,  /* the peer ended the connection in good order; `err` says so */
    TRANSFER_FAILED,  /* see `err` */
};

typedef void connection_fn(void *context);

/* Takes a non-blocking socket that is connected to `peer`, or on its way there. */
struct connection *connection_new(int fd, const struct sockaddr *peer, socklen_t peer_size);

/* Accepts NULL. May be called from the connection's own callbacks. The kernel still delivers what it has taken. */
void connection_close(struct connection *connection);

/* `unsent` is 0 if the kernel has taken all of the tail. */
typedef void connection_closing_fn(void *context, const struct connection *connection, size_t unsent);

/* As connection_close, once the kernel has taken `tail` too. That is given a few seconds, under loop_hold.
 * `closing` runs once, just before, which may be from within this call. */
void connection_close_after(struct connection *connection, struct bytes tail, connection_closing_fn *closing,
                            void *context);

/* ADDRESS:PORT. */
const char *connection_peer(const struct connection *connection);

/* Calls `ready` on each turn of the loop while there is something to receive, or room to send. NULL ends that. */
void connection_on_readable(struct connection *connection, connection_fn *ready, void *context);
void connection_on_writable(struct connection *connection, connection_fn *ready, void *context);

/* Whether dialing succeeded, once the connection is writable. */
MUST_CHECK bool connection_is_established(struct connection *connection, struct error *err);

/* Takes the session. Until connection_begin_data, sending and receiving still use the bare socket, between TLS
 * records: that is where Streams puts its handshake. */
void connection_secure(struct connection *connection, struct tls_session *session);
void connection_begin_data(struct connection *connection);

/* Takes TLS's own handshake as far as it goes: call it at once, and then whenever the connection is readable. It is
 * TRANSFER_MOVED when that is complete. */
MUST_CHECK enum transfer connection_negotiate(struct connection *connection, struct error *err);

/* Takes the TLS records that a server sends after its handshake, such as session tickets. They must hold no data. It is
 * TRANSFER_MOVED if there was one, or if something else is next. */
MUST_CHECK enum transfer connection_skip_records(struct connection *connection, struct error *err);

/* Appends the data in the next `limit` bytes that the kernel has. Under TLS that may include the start of a record
 * that came earlier. */
MUST_CHECK enum transfer connection_receive(struct connection *connection, struct buffer *in, size_t limit,
                                            struct error *err);

/* The same, but the bytes are still there to be received. Only before connection_begin_data. */
MUST_CHECK enum transfer connection_peek(struct connection *connection, struct buffer *in, size_t limit,
                                         struct error *err);

/* Sends what it can of `out` from `*sent` on, and moves `*sent` past it. Under TLS a little of that
 * may not be with the kernel yet, and follows by itself. */
MUST_CHECK bool connection_send(struct connection *connection, struct bytes out, size_t *sent, struct error *err);

/* Bytes that the kernel has received and we have not. */
size_t connection_unread(const struct connection *connection);

/* Whether the peer's TCP has acknowledged every byte sent. */
bool connection_is_acknowledged(const struct connection *connection);
