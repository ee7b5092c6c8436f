/* Keeps one connection to a Streams operator up, and lends it to a source or an output to move data. */
#pragma once

#include <jansson.h>

#include "gateway/streams/layout.h"
#include "gateway/tcp/connection.h"

/* Either may call any function below but link_free. */
struct link_handler {
    /* The connection is the owner's to use until it calls link_broke, link_stop or link_free. */
    void (*connected)(void *context, struct connection *connection, const struct link_layout *layout);
    /* The job should fail. A listener that has only waited too long may still get a peer afterwards. */
    void (*failed)(void *context, const struct error *err);
};

/* Does no I/O. `schema` is the configured one, or NULL. */
struct link *link_new(const struct link_options *options, struct schema *schema, const char *subject,
                      const struct link_handler *handler, void *context);
void link_free(struct link *link);

/* Starts a link that is new, was stopped or gave up. Any other carries on. */
void link_start(struct link *link);
void link_stop(struct link *link);

/* Takes the connection away, for the caller to close, and stops. */
struct connection *link_detach(struct link *link);

/* Gives a listener that had no schema the one to offer. Until then it keeps its peers waiting. */
void link_offer(struct link *link, struct schema *schema);

/* The connection is lost or useless: counts and logs a break, closes it and seeks another. `consequence` tells the log
 * what that means for the rows. If connections keep ending without having `worked`, the link slows down and gives up as
 * if they had been refused. */
void link_broke(struct link *link, const struct error *cause, const char *consequence, bool worked);

/* Whether it listens, and another peer waits for its turn. */
bool link_has_waiting_peer(const struct link *link);

/* The retry options have changed, so a period under way gets its new length. */
void link_retune(struct link *link);

/* Adds "link", "peer", "application_name", "connections" and "breaks", and "problem" while it seeks a connection. */
void link_report(const struct link *link, json_t *counters);
