/* The confirmWireFormat exchange of IBM Streams: the side that listens offers, and the side that connected replies. */
#pragma once

#include "codec/format.h"

#define HANDSHAKE_MAX_SIZE (2 * MIB)

struct wire_format {
    char format[16];      /* in Streams' words: "bin", "csv", "txt", "line", "block" */
    char compression[16]; /* empty if none */
    char encoding[64];    /* empty if not set */
    bool punctuations;
    bool delay_field;
    struct schema *schema;
};

void handshake_write_offer(const struct wire_format *offer, struct buffer *out);

/* Accepts if `refusal` is NULL. */
void handshake_write_reply(const char *refusal, struct buffer *out);

/* DECODE_ROW here means a whole message, of `*used` bytes. The caller releases `offer->schema`. */
MUST_CHECK enum decode_result handshake_read_offer(struct bytes input, struct wire_format *offer, size_t *used,
                                                   struct error *err);

/* DECODE_ROW is an acceptance. A refusal is DECODE_CORRUPT, with the peer's message in `err`. */
MUST_CHECK enum decode_result handshake_read_reply(struct bytes input, size_t *used, struct error *err);

/* Whether an offer of this schema is safe: a Streams client crashes on a map with a scalar key or value. */
MUST_CHECK bool handshake_can_offer(const struct schema *schema, struct error *err);
