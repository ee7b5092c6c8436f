/* A file's plain bytes, at any offset. What has to be unpacked is kept in a nameless scratch file until it is
 * forgotten, so that going back costs no more than in any other file. All of this blocks. */
#pragma once

#include "codec/stream/packing.h"

/* Stands for bytes that are no character of the encoding. It is U+FFFF, which is none either. */
#define FLAW_MARK "\xef\xbf\xbf"

struct chunk {
    struct buffer bytes;
    bool is_last;
    bool may_have_flaws;
    double share; /* of the file that lies before its end */
};

/* The file ends where it does now. */
MUST_CHECK struct plain_file *plain_file_open(const char *path, const struct packing *packing,
                                              const char *scratch_folder, struct error *err);
void plain_file_close(struct plain_file *file); /* accepts NULL */

/* Replaces the chunk with the bytes from `offset`. It is empty if they take long to reach: ask again. */
MUST_CHECK bool plain_file_read(struct plain_file *file, uint64_t offset, struct chunk *chunk, struct error *err);

/* The bytes before `offset` are unlikely to be asked for again, but for the file's header. */
void plain_file_forget(struct plain_file *file, uint64_t offset);

/* How many bytes would have to be unpacked again if it were closed. */
uint64_t plain_file_unpacked_size(const struct plain_file *file);
