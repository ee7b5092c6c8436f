/* The place where an output's files go: what they are called, and what may be done to the data that is there. All but
 * the naming blocks. */
#pragma once

#include "gateway/core/own_files.h"
#include "gateway/file_output/file_system.h"
#include "gateway/file_output/layout.h"

struct destination {
    struct file_system *files;
    const char *path;           /* as configured */
    const char *generated_stem; /* names the files in a folder */
    bool appends, overwrites;
    bool is_folder;
    bool is_transit;      /* Hive moves the files away, so they need no partition folders and replace nothing here */
    bool is_merge_folder; /* only the files of its own name there are the output's concern */

    /* Set by destination_locate. */
    char *folder; /* with no slash at its end */
    char *name;   /* of a path that is no folder */
};

/* What earlier publications have left. */
struct history {
    const char *shape; /* of their files, or "" */
    /* For each file that keeps its name, outside partition folders: its size, and the size that it has instead if it
     * was moved away just before the last append, which then started a new one. */
    const json_t *sizes;
};

enum file_action { ACTION_CREATE, ACTION_REPLACE, ACTION_APPEND };

struct file_plan {
    enum file_action action;
    int64_t offset; /* where the new bytes go; at 0 they start with the header */
    bool ends_line; /* they start with the line end that the file lacks */
};

/* Resolves the path, and finds out whether it is a folder unless that is known. */
MUST_CHECK bool destination_locate(struct destination *destination, struct error *err);
void destination_free(struct destination *destination);

/* Relative to the destination's folder. `number` counts the bundles that had files. The caller frees it. */
char *destination_file_name(const struct destination *destination, const struct layout *layout, int64_t number,
                            const char *partition_folder, uint32_t part);

/* Appends to the array the names of at most `limit` files and partition folders that `overwrite` would remove. */
MUST_CHECK bool destination_find_data(const struct destination *destination, const struct layout *layout, size_t limit,
                                      json_t *names, struct error *err);

/* Refuses any data that is there, for an output that has written none. */
MUST_CHECK bool destination_check_vacant(const struct destination *destination, const struct layout *layout,
                                         struct error *err);

/* Refuses new files whose columns would be misread beside the old ones. */
MUST_CHECK bool destination_check_columns(const struct destination *destination, const struct layout *layout,
                                          const struct history *history, struct error *err);

/* Decides how rows get into the named file, and refuses if they must not. */
MUST_CHECK bool destination_plan_file(const struct destination *destination, const struct layout *layout,
                                      const struct history *history, const char *name, struct file_plan *plan,
                                      struct error *err);

/* Adds every name that files at `path` could get, whether that is a file or a folder. */
void destination_add_own_files(const char *path, const char *generated_stem, enum compression compression,
                               struct own_files *own);
