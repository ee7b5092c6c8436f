/* Moves what arrives on one connection into the journal, as whole records. */
#pragma once

#include "gateway/journal/journal.h"
#include "gateway/streams/link.h"

enum intake_status {
    INTAKE_OPEN,
    INTAKE_FINAL,   /* the peer closed right after a final punctuation */
    INTAKE_CLOSED,  /* the peer closed between two other records; `err` says so */
    INTAKE_CUT,     /* the connection ended in any other way; see `err` */
    INTAKE_CORRUPT, /* the next record cannot be found; `err` says where */
};

MUST_CHECK struct intake *intake_new(struct connection *connection, const struct link_layout *layout,
                                     size_t max_tuple_size, struct journal *journal, struct error *err);

/* Accepts NULL. Bytes that make no whole record go to the rejects, so they are never joined to other data. */
void intake_free(struct intake *intake);

/* Receives one chunk. After any status but INTAKE_OPEN, only intake_record_count and intake_free are left. */
MUST_CHECK enum intake_status intake_receive(struct intake *intake, struct error *err);

/* Receives all that the kernel already has. */
MUST_CHECK enum intake_status intake_drain(struct intake *intake, struct error *err);

/* Compressed data is expanded a step at a time, and a large record that comes in pieces is not measured again for each.
 * This is the time within which to call intake_catch_up for that, or FOREVER if no bytes wait. */
int64_t intake_patience(const struct intake *intake);
MUST_CHECK enum intake_status intake_catch_up(struct intake *intake, struct error *err);

uint64_t intake_record_count(const struct intake *intake);
