#pragma once

#include "gateway/config/option.h"

/* Warns if `format` is only the default, and the file's name, such as rows.csv.gz, suggests another. */
void warn_of_other_extension(const char *path, const struct format *format, const struct section *section);
