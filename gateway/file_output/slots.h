/* A small JSON record that changes many times a second. It is written in place to two files in turn, which takes one
 * sync, and a torn write leaves the one before. Every call blocks. */
#pragma once

#include "codec/base/error.h"
#include "gateway/core/json.h"

enum { FILE_OUTPUT_VERSION = 1 };

struct slots {
    char *paths[2];
    int64_t turn;    /* of the newest record; 0 if there is none */
    bool is_settled; /* slots_settle has followed it */
};

void slots_init(struct slots *slots, const char *folder, const char *name);
void slots_free(struct slots *slots);

/* Sets `*record` to the newest, or to NULL if there is none. A kill or a failed sync may have left it visible and not
 * durable, so it is synced. */
MUST_CHECK bool slots_load(struct slots *slots, json_t **record, struct error *err);

/* Adds the members "version" and "turn" to the record. */
MUST_CHECK bool slots_store(struct slots *slots, json_t *record, struct error *err);

/* Notes that what the newest record announces has been done. A power cut may take the note, until the sync. */
MUST_CHECK bool slots_settle(struct slots *slots, struct error *err);
MUST_CHECK bool slots_sync(const struct slots *slots, struct error *err);

/* Fails for a record that a later wavegate wrote to `path`. */
MUST_CHECK bool check_record_version(const json_t *record, const char *path, struct error *err);
