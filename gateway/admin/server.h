/* Takes one short request on each connection, for the control socket and for HTTP. It bounds the request's size, the
 * number of connections, and each one's whole time, which libevent's own HTTP server cannot. */
#pragma once

#include "codec/base/buffer.h"

struct client;

/* `request` ends before the terminator. This must call client_finish or client_keep. */
typedef void server_answer_fn(void *context, struct client *client, const char *request);

/* Takes a socket that listens and does not block. */
struct server *server_new(int listener, const char *terminator, server_answer_fn *answer, void *context);

/* Accepts NULL. Closes every connection, after sending what the kernel takes at once. */
void server_free(struct server *server);

void client_send(struct client *client, struct bytes bytes);

/* The bytes that wait to be sent. */
size_t client_backlog(const struct client *client);

/* Closes the connection once all is sent. The client must not be used again. */
void client_finish(struct client *client);

/* Keeps the connection for as long as the peer does. `on_closed` is called if it ends before client_finish. */
void client_keep(struct client *client, void (*on_closed)(void *context), void *context);
