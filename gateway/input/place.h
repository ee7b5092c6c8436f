/* A place between two records of a file, with enough about the bytes before it to tell whether they have changed. As
 * JSON it is the file source's position; docs/stored-formats.md describes that. */
#pragma once

#include "codec/batch.h"
#include "gateway/core/json.h"

/* A zeroed place lies before every file. */
struct place {
    uint64_t file;    /* a hash of its path */
    const char *name; /* borrowed, and only for people to read */
    uint64_t stamp;   /* the file's, when it was read */
    uint64_t after;   /* the place in the trail at which the file before this one was left; 0 is none */

    uint64_t offset; /* in the plain bytes */
    uint64_t line_ends;
    uint32_t checksum;
    bool is_at_end;

    /* Reading goes on from the start of the last record, since the place may lie inside that: if it was too long, or
     * was the file's last and has been written on since. */
    struct last_record {
        uint64_t offset, line_ends;
        enum { RECORD_NONE, RECORD_DELIVERED, RECORD_REJECTED } fate;
    } record;
};

json_t *place_to_json(const struct place *place);

/* The name is borrowed from `json`. */
struct place place_from_json(const json_t *json);

/* Moves the place past the rows that follow it. The first may start before it. */
void place_pass(struct place *place, const struct row *rows, size_t count);

uint32_t checksum_continue(uint32_t checksum, struct bytes bytes);
