/* `wavegate check --connect` for an output to files. */
#pragma once

#include "gateway/engine/probe.h"
#include "gateway/file_output/file_system.h"

/* Says what is at the configured path, and frees `files`. */
void file_output_probe(struct file_system *files, const char *path, struct probe *probe);
