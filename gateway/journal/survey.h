/* Reads a journal's folder as it is, with the files that were set aside, and changes nothing. All of this blocks. */
#pragma once

#include "codec/base/buffer.h"
#include "gateway/journal/segments.h"

/* A sound frame, or the damaged bytes between two. */
struct piece {
    off_t offset;
    struct bytes bytes;
    bool is_sound;
    struct frame frame;
};

struct surveyed_file {
    const char *text; /* of its name */
    struct segment_name name;
    struct bytes contents;
};

typedef void surveyed_file_fn(void *context, const struct surveyed_file *file);

/* A file that has both names comes once. */
MUST_CHECK bool survey_files(const char *folder, surveyed_file_fn *visit, void *context, struct error *err);

/* Moves `piece`, which starts zeroed, to the next one. Returns false at the end of the file. */
MUST_CHECK bool survey_next_piece(const struct surveyed_file *file, struct piece *piece);
