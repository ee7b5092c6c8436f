/* One line of a reject file. docs/stored-formats.md describes it. */
#pragma once

#include "codec/format.h"
#include "gateway/core/json.h"

/* Tells one reject from every other: `scope` stands for the job, its source, and the output if only one refused. */
struct reject_key {
    uint64_t scope;
    struct origin origin;
};

struct reject {
    struct reject_key key;
    const char *job;
    const char *output; /* or NULL, when no output gets the row */
    const json_t *position;
    const struct fault *fault;
    struct schema *schema;         /* or NULL */
    const struct value *values;    /* the whole row as the source gave it; or NULL if it could not be decoded */
    struct bytes raw;              /* what there is instead */
    const struct decoder *decoder; /* what it was meant for; or NULL */
    const struct value *added;     /* what the source puts after the record's own columns; or NULL */
    const struct type *added_columns;
};

/* Appends the line, with its end. */
void reject_print(const struct reject *reject, struct buffer *out);

/* Reads the key from the start of a line, without looking at the rest. */
MUST_CHECK bool reject_parse_key(struct bytes line, struct reject_key *key);

/* Enough of a line for reject_parse_key. */
enum { REJECT_KEY_PREFIX = 80 };
