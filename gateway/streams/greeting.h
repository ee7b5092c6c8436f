/* What comes before the data on a new connection, in either role: TLS's handshake, then confirmWireFormat's. */
#pragma once

#include "codec/handshake.h"
#include "gateway/streams/options.h"
#include "gateway/tcp/connection.h"

struct greeting_handler {
    /* A listener's offer. The greeting releases its schema. */
    struct wire_format (*make_offer)(void *context);
    /* Whether a client accepts this offer. The receiver releases its schema. */
    bool (*judge_offer)(void *context, const struct wire_format *offer, struct error *refusal);
    /* `failure` is NULL if data can follow. It is transient if another connection may do better. */
    void (*done)(void *context, const struct error *failure);
};

/* `host` is the one that was dialed, or NULL for a listener. Not a byte past the handshakes is taken from the
 * connection. `done` is called once, on a later turn of the loop. */
struct greeting *greeting_start(struct connection *connection, const struct link_options *options, const char *host,
                                const struct greeting_handler *handler, void *context);

/* Accepts NULL, and may be called from `done`. The connection must still be open. */
void greeting_free(struct greeting *greeting);
