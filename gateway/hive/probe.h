/* `wavegate check --connect` for an output that loads a table. */
#pragma once

#include "gateway/engine/probe.h"
#include "gateway/file_output/file_system.h"
#include "gateway/hive/options.h"

/* Tries the path as file_output_probe does, and then says whether the table exists and can take rows of the schema,
 * which may be NULL. It frees `files`. */
void hive_probe(const struct hive_options *options, struct schema *schema, struct file_system *files, const char *path,
                struct probe *probe);
