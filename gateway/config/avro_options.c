#include "gateway/config/avro_options.h"

const struct option_spec avro_message_option_specs[] = {
    { "avro_time_unit", OPTION_CHOICE, offsetof(struct avro_options, time_unit), .fallback = "nanos",
      .choices = avro_time_unit_names,
      .help = "The unit of times in Avro. More readers know micros and millis, which drop the finer digits." },
    { 0 },
};

const struct option_spec avro_file_option_specs[] = {
    { "avro_codec", OPTION_CHOICE, offsetof(struct avro_options, codec), .fallback = "none",
      .choices = avro_codec_names, .help = "How the blocks of an Avro file are compressed." },
    { NULL, OPTION_GROUP, 0, .group = avro_message_option_specs },
    { 0 },
};

bool avro_options_check(const struct format *format, const struct section *section, struct error *err)
{
    static const char *const keys[] = { "avro_codec", "avro_time_unit" };
    for (size_t i = 0; format != &format_avro && i < COUNT_OF(keys); i++)
        if (section_has(section, keys[i]))
            return section_error(section, keys[i], err, "applies only to avro, and format is %s", format->name);
    return true;
}
