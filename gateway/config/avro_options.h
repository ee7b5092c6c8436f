/* The options of any output that writes Avro. Each table fills a `struct avro_options`. */
#pragma once

#include "gateway/config/option.h"

extern const struct option_spec avro_message_option_specs[];
extern const struct option_spec avro_file_option_specs[];

/* Refuses them for another format. */
MUST_CHECK bool avro_options_check(const struct format *format, const struct section *section, struct error *err);
