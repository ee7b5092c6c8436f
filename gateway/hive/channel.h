/* A TCP connection on the loop, used from a blocking_call. Every call waits, for a limited time. */
#pragma once

#include "gateway/tls/options.h"

/* Tries each address of the host. */
MUST_CHECK struct channel *channel_open(const char *host, const char *port, const struct tls_options *tls,
                                        struct error *err);
void channel_close(struct channel *channel); /* accepts NULL */

MUST_CHECK bool channel_send(struct channel *channel, struct bytes data, struct error *err);

/* Appends at least one byte. */
MUST_CHECK bool channel_receive(struct channel *channel, struct buffer *in, struct error *err);
