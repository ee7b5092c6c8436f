/* How the data on one connection is laid out: as configured, or as the handshake settled it. */
#pragma once

#include "codec/handshake.h"
#include "gateway/streams/options.h"

/* It borrows from the options, and from the schema or the offer that it was made of. */
struct link_layout {
    enum link_format kind;
    const struct format *format;
    struct format_options options;
    struct packing packing;
    struct schema *schema; /* NULL if neither gave one */
};

/* `schema` may be NULL. */
struct link_layout layout_as_configured(const struct link_options *options, struct schema *schema);

/* Fails if the offer contradicts the configuration, or as layout_check does. */
MUST_CHECK bool layout_from_offer(const struct link_options *options, struct schema *schema,
                                  const struct wire_format *offer, struct link_layout *layout, struct error *err);

/* Fails, with the way round it, if the format cannot carry the schema, or a Streams operator would misread it. */
MUST_CHECK bool layout_check(const struct link_layout *layout, const struct link_options *options, struct error *err);

/* Fails if this link makes an offer, and a Streams client would crash on it. */
MUST_CHECK bool layout_can_offer(const struct link_layout *layout, const struct link_options *options,
                                 struct error *err);

/* What an operator with this layout has in its handshake. The caller releases the schema. */
struct wire_format layout_as_offer(const struct link_layout *layout);
