/* The options that every output to files has. */
#pragma once

#include "codec/stream/compression.h"
#include "gateway/config/config.h"

enum header_option { HEADER_NONE, HEADER_FIELD_NAMES };
enum merge_type { NO_MERGE, SEQUENTIAL_MERGE };

/* The first member of each kind's options. The kind's own table fills the two paths. */
struct file_output_options {
    const char *path;
    const char *merge_file_path;

    const struct format *format;
    const char *separator;
    bool punctuations;
    struct avro_options avro;
    enum compression compression;
    enum header_option header_options;
    bool append_if_exists, overwrite;
    int64_t partitions;
    const char *partition_key;
    bool auto_generate_partition_file_names;
    enum merge_type merge_type;
    int64_t roll_size;     /* 0 is none */
    int64_t roll_interval; /* FOREVER is none */
    struct text_list partition_by;

    int64_t max_waiting_size; /* at which rows that no roll would publish are published as by a stop; 0 is none */
    const char *site; /* equal for outputs whose paths mean the same; NULL if its files only pass through there */
    bool feeds_table; /* each file then has a name of its own, in a folder */
};

extern const struct option_spec file_output_option_specs[];

/* Checks what the table cannot, and fills in the defaults that depend on other options. */
MUST_CHECK bool file_output_options_check(struct file_output_options *options, const struct job_config *job,
                                          const struct section *section, struct error *err);

/* Where the finished files go. It serves as a sink_type's `target`. */
const char *file_output_target(const void *options);

/* Whether the options alone say that the target is a folder. */
bool file_output_names_files(const struct file_output_options *options);

bool file_output_rolls(const struct file_output_options *options);

/* Whether each commit shows at once on the local file system. */
bool file_output_is_live(const struct file_output_options *options);

/* Such as ".gz", or "". */
const char *compression_suffix(enum compression compression);

bool text_ends_with(const char *text, const char *end);
