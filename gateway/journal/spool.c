#include "gateway/journal/spool.h"

#include "codec/json/value_text.h"
#include "gateway/rejects/reading.h"

struct spool {
    struct journal *journal;
    struct encoder *encoder;
    struct decoder *decoder;
    struct buffer records;
    size_t record_count, tuple_count;
};

struct spool *spool_new(struct journal *journal, struct schema *schema, struct decoder *decoder, struct error *err)
{
    struct format_options options = { .punctuations = true, .max_tuple_size = INT32_MAX };
    struct encoder *encoder = encoder_new(&format_spl_bin, schema, &options, err);
    if (!encoder)
        return NULL;
    journal_set_schema(journal, schema, &options);
    struct spool *spool = NEW(struct spool);
    *spool = (struct spool){ journal, encoder, decoder_retain(decoder) };
    return spool;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    encoder_free(spool->encoder);
    decoder_release(spool->decoder);
    buffer_free(&spool->records);
    free(spool);
}

void spool_flush(struct spool *spool)
{
    if (spool->record_count)
        journal_append(spool->journal, buffer_bytes(&spool->records), spool->record_count, spool->tuple_count);
    spool->records.size = spool->record_count = spool->tuple_count = 0;
}

/* Bytes that no decoder has seen are a row's JSON. */
static void add_bad(struct spool *spool, struct bytes raw, struct fault fault)
{
    struct buffer reading = { 0 };
    reading_print(spool->decoder ? spool->decoder : &(struct decoder){ .format = &format_json }, &fault, &reading);
    fault.reading = buffer_text(&reading);
    spool_flush(spool);
    journal_append_fault(spool->journal, raw, &fault);
    buffer_free(&reading);
}

static void add_unstorable(struct spool *spool, const struct row *row, const struct error *err)
{
    const struct type *type = spool->encoder->schema->tuple;
    struct buffer json = { 0 };
    struct error ignored;
    bool as_json = !spool->decoder &&
                   value_to_json(type, &(struct value){ .items = row->values, .size = type->count }, &json, &ignored);
    add_bad(spool, as_json ? buffer_bytes(&json) : row->raw, (struct fault){ err->column, err->text });
    buffer_free(&json);
}

void spool_add(struct spool *spool, const struct row *row)
{
    struct error err;
    if (LIKELY(row->kind == ROW_DATA && encode_row(spool->encoder, row->values, &spool->records, &err))) {
        spool->record_count++;
        spool->tuple_count++;
    } else if (row->kind == ROW_DATA) {
        add_unstorable(spool, row, &err);
    } else if (row->kind == ROW_BAD) {
        add_bad(spool, row->raw, *row->fault);
    } else if (row->kind != ROW_SKIPPED) {
        encode_punctuation(spool->encoder, row->kind, &spool->records);
        spool->record_count++;
    }
    if (spool->records.size >= JOURNAL_APPEND_SIZE)
        spool_flush(spool);
}
