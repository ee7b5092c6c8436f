/* The XML document inside a handshake offer. */
#pragma once

#include "codec/handshake.h"

/* Such a type is an XML attribute's text. Any other is an element. */
static inline bool wire_format_is_scalar(const struct type *type)
{
    return !type->optional && !type_is_composite(type);
}

/* Spaced as a TCPSink spaces it. */
void wire_format_write_xml(const struct wire_format *offer, struct buffer *out);

/* `offer` arrives zeroed, and has a schema only on success. */
MUST_CHECK bool wire_format_read_xml(struct bytes document, struct wire_format *offer, struct error *err);
