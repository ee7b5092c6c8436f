/* What a user may choose about the Avro that is written. Zero is the default throughout. */
#pragma once

enum avro_codec { AVRO_UNCOMPRESSED, AVRO_DEFLATE, AVRO_SNAPPY, AVRO_ZSTANDARD, AVRO_BZIP2 };
enum avro_time_unit { AVRO_NANOS, AVRO_MICROS, AVRO_MILLIS };

/* Each in its enum's order, then NULL. */
extern const char *const avro_codec_names[];
extern const char *const avro_time_unit_names[];

struct avro_options {
    enum avro_codec codec;         /* of a file's blocks */
    enum avro_time_unit time_unit; /* any but nanoseconds is leave to drop the digits that a field has no room for */
    const char *schema;            /* to write by, in place of a derived one; used only while planning */
};
