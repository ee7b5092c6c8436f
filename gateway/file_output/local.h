/* The machine's own file system. */
#pragma once

#include "gateway/file_output/file_system.h"

extern struct file_system local_files;

/* For a failure whose cause is still in errno: a full or failing disk is an outage. Returns false. */
bool classify_disk_error(struct error *err);

/* Sets "cannot ACTION PATH: cause" from errno, and classifies it. Returns false. */
bool disk_error(struct error *err, const char *action, const char *path);

/* Removes a file, or a folder with all in it, if it is there. That is not yet durable. */
MUST_CHECK bool remove_tree(const char *path, struct error *err);

/* Makes the name of a new or removed file durable. */
MUST_CHECK bool sync_parent(const char *path, struct error *err);
