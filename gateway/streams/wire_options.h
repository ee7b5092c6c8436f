/* The options that say how tuples look on a link. They are the operator's own parameters, and must equal them. */
#pragma once

#include "codec/stream/packing.h"
#include "gateway/config/option.h"

enum link_format {
    LINK_FORMAT_BIN,
    LINK_FORMAT_CSV,
    LINK_FORMAT_TXT,
    LINK_FORMAT_LINE,
    LINK_FORMAT_BLOCK,
    LINK_FORMAT_JSON
};

/* In Streams' own words, then NULL. */
extern const char *const link_format_names[];

/* Whether the format has typed attributes, punctuations and a delay field: bin, csv and txt. */
static inline bool link_format_has_tuples(enum link_format format)
{
    return format <= LINK_FORMAT_TXT;
}

struct wire_options {
    enum link_format format;
    struct packing packing;
    bool punctuations;
    bool has_delay_field;
    bool quote_strings;
    const char *separator;
    const char *eol_marker;
    int64_t block_size;

    /* Filled by wire_options_check: what was written down, and so is not left to an offer. */
    bool format_is_fixed, compression_is_fixed, delay_field_is_fixed;
    const char *punctuations_fixed_by; /* the setting that needs `punctuations` as it is, or NULL */
};

extern const struct option_spec wire_option_specs[];

/* With `awaits_offer`, a format that is not written down is not known yet. */
MUST_CHECK bool wire_options_check(struct wire_options *options, bool awaits_offer, const struct section *section,
                                   struct error *err);
