/* A format turns bytes into rows and back. Decoders and encoders are planned once for a schema, and do no I/O. */
#pragma once

#include "codec/avro/options.h"
#include "codec/batch.h"

#define DEFAULT_MAX_TUPLE_SIZE (16 * MIB)

/* Zero is the default throughout. A format ignores what does not apply to it. */
struct format_options {
    bool message;          /* each record travels alone, as in Kafka: no line end is written */
    bool punctuations;     /* windows and the final punctuation are in the data */
    bool delay_field;      /* each record starts with a delay, which is dropped when read and written as 0 */
    bool unquoted_strings; /* spl_csv */
    bool for_streams;      /* spl_csv, spl_txt: refuse to write a value that Streams would misread or stop at */
    bool no_header;        /* csv: the columns come in the schema's order, as they do in messages */
    char separator;        /* spl_csv: a comma. csv: a comma, or found from the header. hive_text: the byte 01 */
    char decimal_mark;     /* csv, when read: a point or a comma. Unset, a number must leave no doubt */
    char eol_marker[3];    /* line: a line feed */
    size_t block_size;     /* block: the whole input */
    size_t max_tuple_size;
    const struct hive_dialect *hive_dialect; /* hive_text, when written: in place of its own, and of `separator` */
    struct avro_options avro;
};

enum input_end {
    INPUT_CONTINUES,  /* more bytes may follow */
    INPUT_ENDS,       /* nothing follows: an unfinished record is a ROW_BAD */
    INPUT_IS_MESSAGE, /* exactly one record: anything else is a ROW_BAD, and the result is always DECODE_ROW */
};

enum decode_result {
    DECODE_ROW,     /* `row` is set but for its origin, and `row->raw` is the bytes that it used up */
    DECODE_SHORT,   /* nothing was used up: call again with the same bytes and more */
    DECODE_CORRUPT, /* the next record cannot be found, so the stream is lost; `err` says why */
};

/* The first member of each format's own decoder. */
struct decoder {
    const struct format *format;
    struct schema *schema;
    struct format_options options;
    /* A flag for each column, or NULL for all. The others are stepped over, and their values left unset. The owner
     * may change it between rows. */
    const bool *wanted;
    /* The stream has a header that has not been read yet. It is a ROW_SKIPPED, and the decoder keeps what it says. */
    bool awaits_header;
    /* The next bytes are the rest of a line that was refused as too long, so this is no place to resume from. */
    bool is_mid_record;
    struct bytes header; /* as a row_reader found it, in `plan` */
    unsigned references;
    struct arena plan;
};

/* The first member of each format's own encoder. */
struct encoder {
    const struct format *format;
    struct schema *schema;
    struct format_options options;
    struct arena plan;
};

struct format {
    const char *name;
    const char *own_schema; /* the one to use when none is given, or NULL */
    bool is_text;           /* it has lines, and may have a character encoding */
    bool describes_itself;  /* a decoder may be made with no schema, and then has the header's once that is read */
    bool drops_machine_id;  /* of a timestamp */
    bool rescans; /* after DECODE_SHORT the decoder reads the record from its start again, rather than going on */

    /* The decoder arrives zeroed but for its first member. Planning fails on a schema that the format cannot hold. */
    size_t decoder_size;
    bool (*plan_decoder)(struct decoder *decoder, struct error *err);
    enum decode_result (*decode)(struct decoder *decoder, struct bytes input, enum input_end end, struct arena *arena,
                                 struct row *row, struct error *err);
    void (*free_decoder)(struct decoder *decoder); /* optional: for what is not in `plan` */

    size_t encoder_size;
    bool (*plan_encoder)(struct encoder *encoder, struct error *err);
    bool (*encode)(struct encoder *encoder, const struct value *values, struct buffer *out, struct error *err);
    void (*encode_punctuation)(struct encoder *encoder, enum row_kind kind, struct buffer *out);         /* optional */
    void (*encode_header)(struct encoder *encoder, struct buffer *out);                                  /* optional */
    void (*encode_run)(struct encoder *encoder, struct bytes records, size_t count, struct buffer *out); /* optional */
    void (*free_encoder)(struct encoder *encoder);                                                       /* optional */
};

extern const struct format format_json;
extern const struct format format_spl_bin;
extern const struct format format_spl_csv;
extern const struct format format_spl_txt;
extern const struct format format_csv;
extern const struct format format_avro;
extern const struct format format_hive_text;
extern const struct format format_line;
extern const struct format format_block;

/* Every format, then NULL. */
extern const struct format *const formats[];

/* By name in any letter case; or NULL. */
const struct format *format_find(const char *name);

/* Appends a line for each loss that lies in the format's nature, if it is written with this schema. */
void format_list_losses(const struct format *format, const struct schema *schema, struct buffer *losses);

MUST_CHECK struct decoder *decoder_new(const struct format *format, struct schema *schema,
                                       const struct format_options *options, struct error *err);

/* Both accept NULL. */
struct decoder *decoder_retain(struct decoder *decoder);
void decoder_release(struct decoder *decoder);

/* Decodes the record at the start of `input`, which is empty only as a message. Values point into `input` and `arena`.
 * A record with a bad value, or any bad record whose end can be found, is a ROW_BAD. */
MUST_CHECK static inline enum decode_result decode_row(struct decoder *decoder, struct bytes input, enum input_end end,
                                                       struct arena *arena, struct row *row, struct error *err)
{
    return decoder->format->decode(decoder, input, end, arena, row, err);
}

MUST_CHECK struct encoder *encoder_new(const struct format *format, struct schema *schema,
                                       const struct format_options *options, struct error *err);
void encoder_free(struct encoder *encoder);

/* Appends one record. If a value has no exact form in the format, `out` is left as it was and `err` has the column. */
MUST_CHECK static inline bool encode_row(struct encoder *encoder, const struct value *values, struct buffer *out,
                                         struct error *err)
{
    size_t before = out->size;
    if (LIKELY(encoder->format->encode(encoder, values, out, err)))
        return true;
    out->size = before;
    return false;
}

/* Appends what a file starts with, if the format and its options have a header. */
void encode_header(struct encoder *encoder, struct buffer *out);

/* Appends `count` encoded records as they stand in a file. A file is its header, then any number of such runs in any
 * order; so a format that frames its records does it here, with nothing that the header does not fix. */
void encode_run(struct encoder *encoder, struct bytes records, size_t count, struct buffer *out);

/* Appends a ROW_WINDOW or ROW_FINAL, if punctuations are on and the format has them. */
void encode_punctuation(struct encoder *encoder, enum row_kind kind, struct buffer *out);
