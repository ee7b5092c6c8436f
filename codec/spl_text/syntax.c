#include "codec/spl_text/syntax.h"

#include "codec/spl_text/read.h"
#include "codec/spl_text/write.h"

static bool check_types(const struct spl_syntax *syntax, const struct type *tuple, struct error *err)
{
    if (syntax->has_names)
        return type_check_spl(tuple, err);
    for (uint32_t i = 0; i < tuple->count; i++)
        if (!type_check_spl(tuple->fields[i].type, err))
            return error_in_column(err, tuple->fields[i].name);
    return true;
}

bool spl_syntax_plan(struct spl_syntax *syntax, const struct format *format, const struct schema *schema,
                     const struct format_options *options, struct arena *arena, struct error *err)
{
    const struct type *tuple = schema->tuple;
    struct bytes *keys = arena_calloc(arena, tuple->count, sizeof *keys);
    bool has_names = format == &format_spl_txt;
    char separator = options->separator && !has_names ? options->separator : ',';
    *syntax = (struct spl_syntax){ has_names, separator, options->unquoted_strings && !has_names, keys };
    for (uint32_t i = 0; i < tuple->count; i++)
        keys[i] = block_padded(has_names ? bytes_of(arena_format(arena, "%c%s=", i ? ',' : '{', tuple->fields[i].name))
                                         : (struct bytes){ &separator, i > 0 },
                               arena);
    return check_types(syntax, tuple, err) && separator_check(separator, "\"'#$+-.([{", err);
}

#define SPL_TEXT_FORMAT(format_name)                                                                          \
    {                                                                                                         \
        .name = (format_name), .is_text = true, .decoder_size = sizeof(struct spl_decoder),                   \
        .plan_decoder = spl_plan_decoder, .decode = text_decode, .encoder_size = sizeof(struct spl_encoder),  \
        .plan_encoder = spl_plan_encoder, .encode = spl_encode, .encode_punctuation = spl_encode_punctuation, \
    }

const struct format format_spl_csv = SPL_TEXT_FORMAT("spl_csv");
const struct format format_spl_txt = SPL_TEXT_FORMAT("spl_txt");
