/* Learns what it can about an operator, and moves no data: it reads the offer, and refuses it. */
#pragma once

#include "gateway/streams/layout.h"

/* Lasts until the callback returns. */
struct inspection_result {
    const struct error *failure;     /* or NULL */
    struct address address;          /* where the operator is, or where we listen */
    const struct wire_format *offer; /* NULL if there is none to read */
};

typedef void inspection_done_fn(void *context, const struct inspection_result *result);

/* Makes one attempt, and answers once. It dials only if there is a handshake: otherwise a TCPSink would send tuples,
 * and a TCPSource would end a window. A listener only opens its port. */
void inspect_link(const struct link_options *options, inspection_done_fn *done, void *context);
