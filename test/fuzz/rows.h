/* The oracles for any row format. An input is a line of option letters, a line with the schema, and the stream. */
#pragma once

#include "codec/stream/packing.h"
#include "test/fuzz/fuzz.h"

struct stream_case {
    const struct format *format;
    struct schema *schema;
    struct format_options options;
    struct packing packing;
    const bool *wanted;
    struct bytes stream;
};

/* What else a format promises. Both are optional. */
struct format_oracles {
    void (*check_stream)(const struct stream_case *stream);
    void (*check_row)(const struct stream_case *stream, const struct row *row); /* a ROW_DATA, with every column */
};

/* Any chunking gives the same rows, and what decodes encodes and decodes again to the same values. The format is the
 * one with the target's name. */
void fuzz_rows(const struct fuzz_target *target, struct bytes input, const struct format_oracles *oracles);

/* The same, for a format with no oracles of its own. */
void run_rows(const struct fuzz_target *target, struct bytes input);

/* Random rows of random schemas, under each option in turn. */
void make_row_seeds(const struct fuzz_target *target, seed_fn *take);
