/* The local files that a job writes, and so must not read. A zeroed set is empty and ready. */
#pragma once

#include "codec/base/arena.h"

struct own_files {
    struct own_pattern *patterns;
    struct arena arena;
};

/* Adds what starts with the path `start` and goes on as `rest`, an extended glob in which * crosses folders. */
void own_files_add(struct own_files *own, const char *start, const char *rest);

/* Sees through symbolic links and "..". This blocks. */
bool own_files_include(struct own_files *own, const char *path);

void own_files_free(struct own_files *own);
