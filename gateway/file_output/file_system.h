/* What publishing asks of a file system. Every call waits for its result, so it belongs on a blocking_call; one that
 * goes over the network hands its requests to the loop. Calls come one at a time, and paths are absolute. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

enum file_kind { FILE_ABSENT, FILE_REGULAR, FILE_FOLDER, FILE_SPECIAL };

struct file_status {
    enum file_kind kind;
    int64_t size;
};

/* Returns false to end the listing. */
typedef bool file_visitor(void *context, const char *name, struct file_status status);

struct file_addition {
    const char *staged;
    const char *target;
    int64_t offset;      /* the target's size when the addition was planned */
    struct bytes header; /* starts a new target, if the old one has been moved away since */
    bool resumes;        /* an earlier attempt may have done some or all of it */
};

/* The first member of each kind's own struct. */
struct file_system {
    const struct file_system_type *type;
};

/* Whatever makes a file makes its folders too, and is durable when it returns. An outage is a transient error. */
struct file_system_type {
    /* The absolute form of a configured path. The caller frees it. */
    char *(*resolve)(struct file_system *files, const char *path, struct error *err);

    bool (*status)(struct file_system *files, const char *path, struct file_status *status, struct error *err);

    /* A folder that is absent is empty. */
    bool (*list)(struct file_system *files, const char *folder, file_visitor *visit, void *context, struct error *err);

    /* Appends a range that the file has. */
    bool (*read)(struct file_system *files, const char *path, int64_t offset, size_t size, struct buffer *out,
                 struct error *err);

    /* Replaces a small file at once. */
    bool (*write)(struct file_system *files, const char *path, struct bytes contents, struct error *err);

    bool (*make_folder)(struct file_system *files, const char *path, struct error *err);

    /* Only for a remote file system, as are the next three. Appends all that `write` has put there. */
    bool (*read_back)(struct file_system *files, const char *path, struct buffer *out, struct error *err);

    /* Adds a local file to `path`, which has `offset` bytes or is new. */
    bool (*upload)(struct file_system *files, const char *local, const char *path, int64_t offset, struct error *err);

    /* As `upload`, for pieces that are not empty. They may still be on their way until `end_stream`, which checks that
     * the file has `size` bytes. */
    bool (*stream)(struct file_system *files, const char *path, int64_t offset, struct bytes piece, struct error *err);
    bool (*end_stream)(struct file_system *files, const char *path, int64_t size, struct error *err);

    /* These two use up the staged file, and do nothing if it is gone, so they can be repeated. */
    bool (*move)(struct file_system *files, const char *staged, const char *target, bool replaces, struct error *err);
    bool (*append)(struct file_system *files, const struct file_addition *addition, struct error *err);

    /* Removes a file, or a folder with all in it, if it is there. */
    bool (*remove)(struct file_system *files, const char *path, struct error *err);

    /* Optional. The only call that is made on the loop. */
    void (*free)(struct file_system *files);
};

static inline void file_system_free(struct file_system *files)
{
    if (files->type->free)
        files->type->free(files);
}

static inline bool file_system_is_remote(const struct file_system *files)
{
    return files->type->upload != NULL;
}

/* The error for a `move` that may not replace what it finds. Returns false. */
static inline bool error_target_exists(struct error *err, const char *target)
{
    return error_set(err, "%s has appeared, and this job did not write it; move it away", target);
}
