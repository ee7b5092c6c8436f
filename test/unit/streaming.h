/* A stream's bytes as a transcript, and rows as a stream's bytes. All results are in `test_arena`. */
#pragma once

#include "codec/stream/packing.h"
#include "test/unit/checks.h"

struct stream_setup {
    const struct format *format;
    const char *schema;
    struct format_options options;
    struct packing packing;
    const bool *wanted;
};

/* A line for each row: its wanted values as a JSON array, "window", "final", or "bad COLUMN: REASON"; and at the end
 * perhaps "failed: REASON". The input is read whole, byte by byte and into batches, which must all agree; and each
 * row is decoded again as a message on the way. */
const char *transcript_of(const struct stream_setup *setup, struct bytes input);

#define assert_reads(setup, input, expected) \
    assert_string_equal(transcript_of(setup, (struct bytes){ input, sizeof(input) - 1 }), expected)
#define assert_read_mentions(setup, input, part) assert_contains(transcript_of(setup, bytes_of(input)), part)

/* Writes JSON objects, one a line. A row that is refused leaves "<COLUMN: REASON>" in its place. */
struct bytes written_from(const struct stream_setup *setup, const char *json_lines);

#define assert_writes(setup, json_lines, expected) assert_text(written_from(setup, json_lines), expected)
#define assert_write_mentions(setup, json_lines, part) assert_contains(written_from(setup, json_lines).data, part)

/* Why neither a decoder nor an encoder can be planned. */
const char *refusal_of(const struct stream_setup *setup);
