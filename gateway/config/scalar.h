/* Turns the text of one value into what its option stores. */
#pragma once

#include "gateway/config/option.h"

/* The file that values come from, and the memory that they live in. */
struct config_file {
    const char *path;
    const char *folder; /* absolute */
    struct arena arena;
    struct buffer schemas; /* the references to release */
    size_t substituted_size;
};

void config_file_free(struct config_file *file);

/* Replaces ${env:NAME} and ${file:PATH}. */
MUST_CHECK const char *scalar_expand(struct config_file *file, const char *text, struct error *err);

/* Appends what to write for a value that is exactly `text`. */
void scalar_escape(const char *text, struct buffer *out);

/* Expands `written`, parses it and checks its bounds. The error quotes only what was written, unless that is secret. */
MUST_CHECK bool scalar_read(struct config_file *file, const struct option_spec *spec, const char *written, void *field,
                            struct error *err);

/* Appends what an option takes, such as "a duration from 1s to 1h, or forever". */
void describe_values(const struct option_spec *spec, struct buffer *out);

/* Sets "expected what the option takes, found `found`". Returns false. */
bool refuse_value(const struct option_spec *spec, const char *found, struct error *err);

/* The member that a group's `shorthand` names. */
const struct option_spec *shorthand_member(const struct option_spec *group);
