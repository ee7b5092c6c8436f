/* The options of the file source, which reads files or standard input. */
#pragma once

#include "codec/stream/packing.h"
#include "gateway/config/config.h"

enum input_header { INPUT_HEADER_FIELD_NAMES, INPUT_HEADER_NONE };

struct input_options {
    const char *path;
    const struct format *format;
    int compression; /* 0 is auto, and the others follow as in enum compression */
    const char *encoding;
    const char *separator;
    int decimal_mark; /* auto, a point, a comma */
    enum input_header header;
    bool punctuations, has_delay_field;
    const char *eol_marker;
    int64_t block_size;
    int64_t journal_max_size;
};

extern const struct option_spec input_option_specs[];

MUST_CHECK bool input_options_check(struct input_options *options, const struct job_config *job,
                                    const struct section *section, struct error *err);

/* A decoder for one file. The options have been checked. */
struct decoder *input_new_decoder(const struct job_config *job);

/* How the file of this name is packed. The result borrows from the options. */
struct packing input_packing(const struct input_options *options, const char *path);

/* The decimal_mark of a job that reads files and sets one; else NUL. */
char input_decimal_mark(const struct job_config *job);
