/* One value in SPL's text. Each function returns the place after what it read, or NULL as a parse_record_fn does. */
#pragma once

#include "codec/text/records.h"

/* Steps over spaces, tabs and line ends. */
static inline const char *spl_skip_space(const struct text_input *input, const char *at)
{
    while (at < input->end && UNLIKELY(*at <= ' ') && (*at == ' ' || *at == '\t' || is_line_end(*at)))
        at++;
    return at;
}

static inline bool spl_is_at_quote(const struct text_input *input, const char *at)
{
    return at < input->end && (*at == '"' || *at == '\'');
}

const char *spl_read_value(struct text_input *input, const char *at, const struct json_plan *plan, struct value *out);

/* Minds only quotes and brackets. */
const char *spl_skip_value(struct text_input *input, const char *at);

/* `wanted` is as a decoder's. `keys` is NULL, or as in struct spl_syntax, which is quicker. */
const char *spl_read_tuple(struct text_input *input, const char *at, const struct json_plan *plan,
                           const struct bytes *keys, const bool *wanted, struct value *out);

/* What an attribute holds that was never assigned. */
struct value spl_default_value(const struct type *type, struct arena *arena);
