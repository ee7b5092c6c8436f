/* Gets a TCP connection, by dialing a host or by listening on a port. */
#pragma once

#include "gateway/streams/options.h"
#include "gateway/tcp/connection.h"

/* Each step ends in one of these, perhaps before the call that began it returns. */
struct endpoint_handler {
    void (*found)(void *context);
    void (*established)(void *context, struct connection *connection); /* the receiver closes it */
    void (*failed)(void *context, const struct error *err);
};

struct endpoint *endpoint_new(const struct link_options *options, const struct endpoint_handler *handler,
                              void *context);
void endpoint_free(struct endpoint *endpoint);

/* Asks the name server, if there is one, and resolves the host afresh. A listener also opens its port, on each address
 * found. */
void endpoint_look_up(struct endpoint *endpoint);

/* As configured, or as last looked up. It lasts until the next look-up. */
struct address endpoint_address(const struct endpoint *endpoint);

/* From the last look-up if that gave one, else as configured; or NULL. */
const char *endpoint_application_name(const struct endpoint *endpoint);

/* Tries each address that was found, in turn. */
void endpoint_dial(struct endpoint *endpoint);

/* Takes one peer. Others wait for their turn in the kernel's queue. */
void endpoint_accept(struct endpoint *endpoint);

bool endpoint_has_waiting_peer(const struct endpoint *endpoint);

/* Abandons the step under way, if any. A listener's port stays open. */
void endpoint_cancel(struct endpoint *endpoint);

void endpoint_stop_listening(struct endpoint *endpoint);
