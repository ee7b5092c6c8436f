/* The format hive_text: what Hive's LazySimpleSerDe reads with ESCAPED BY '\\' and serialization.escape.crlf.
 *
 * Each level of nesting has its delimiter: the separator between columns, then the bytes 02 to 08. A list, set, tuple
 * or complex number takes one level, and a map two. */
#pragma once

#include "codec/format.h"
#include "codec/text/records.h"

#define HIVE_NULL "\\N"

enum { HIVE_LEVELS = 8, HIVE_DATE_SIZE = 10 };

/* How a table is declared to read its text. A value that needs an escape which the table lacks is refused. */
struct hive_dialect {
    char delimiters[HIVE_LEVELS];
    char escape; /* or 0 */
    bool escapes_line_ends;
    struct bytes null_text;
};

extern const struct hive_dialect hive_own_dialect;

static inline char hive_separator(const struct format_options *options)
{
    return options->separator ? options->separator : '\1';
}

/* For the levels from 1. */
static inline char hive_delimiter(unsigned level)
{
    return (char)(level + 1);
}

/* The bytes that may have a meaning: all delimiters, line ends and the backslash, and a few more. */
static inline block hive_special_bytes(block bytes, char separator)
{
    return block_below(bytes, '\r' + 1) | (bytes == '\\') | (bytes == (int8_t)separator);
}

/* Fails on a separator or a type that Hive cannot take. */
MUST_CHECK bool hive_check(const struct schema *schema, const struct format_options *options, struct error *err);

struct hive_decoder {
    struct text_decoder text;
    char separator;
    uint8_t levels[UINT8_MAX + 1]; /* of each byte: 0 for a line end too, and HIVE_LEVELS if it is no delimiter */
};

MUST_CHECK bool hive_plan_decoder(struct decoder *decoder, struct error *err);
