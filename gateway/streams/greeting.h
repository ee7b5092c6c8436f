/* Carries out the confirmWireFormat handshake on a new connection, in either role. */
#pragma once

#include "codec/handshake.h"
#include "gateway/streams/connection.h"
#include "gateway/streams/options.h"

/* `failure` is NULL if both sides agree. It is transient if another connection may do better. */
typedef void greeting_done_fn(void *context, const struct error *failure);

/* `wire` holds what is configured. A listener offers it; a client replaces it with the offer that it accepts. Not a
 * byte past the handshake is taken from the connection. `done` is called once, on a later turn of the loop. */
struct greeting *greeting_start(struct connection *connection, const struct link_options *options,
                                struct wire_format *wire, greeting_done_fn *done, void *context);

/* Accepts NULL, and may be called from `done`. The connection must still be open. */
void greeting_free(struct greeting *greeting);
