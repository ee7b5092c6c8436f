/* Finds where `bin` records end without decoding them, which is all that the journal needs of a live stream. */
#pragma once

#include "codec/format.h"

struct bin_extent {
    size_t size;    /* of the whole records at the start of the input */
    size_t records; /* tuples and punctuations */
    size_t tuples;
    bool ends_with_final;
    size_t needed; /* the record after them has at least this many bytes */
};

/* Measures whole records until the input runs out or `size` reaches `enough`. `decoder` is one of format_spl_bin, and
 * agrees on every record's end. On a corrupt record this fails, and `extent` still covers those before it. */
MUST_CHECK bool bin_scan(struct decoder *decoder, struct bytes input, size_t enough, struct bin_extent *extent,
                         struct error *err);
