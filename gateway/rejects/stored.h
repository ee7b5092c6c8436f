/* A line of a reject file, read back after anyone may have edited it. */
#pragma once

#include "codec/base/error.h"
#include "gateway/core/json.h"

struct stored_reject {
    struct bytes line; /* the object, with no white space around it */
    const char *key;
    json_t *members; /* all but these two, which stay as JSON text, since jansson would round their numbers */
    struct bytes row, id;
};

/* The result points into `line`, and is cleared by the caller even after a failure. */
MUST_CHECK bool stored_reject_parse(struct bytes line, struct stored_reject *out, struct error *err);
void stored_reject_clear(struct stored_reject *reject);

typedef bool stored_reject_fn(const struct stored_reject *reject, void *context, struct error *err);

/* Visits each reject of a file, which need not exist, and passes over the half line that a crash may have left at its
 * end. An error names the file and line. This blocks. */
MUST_CHECK bool stored_rejects_read(const char *path, stored_reject_fn *visit, void *context, struct error *err);
