#include "codec/batch.h"

#include "codec/format.h"

void row_set_bad(struct row *row, struct arena *arena, const struct error *err)
{
    struct fault *fault = arena_calloc(arena, 1, sizeof *fault);
    fault->column = err->column[0] ? arena_copy(arena, bytes_of(err->column)) : NULL;
    fault->reason = arena_copy(arena, bytes_of(err->text));
    row->kind = ROW_BAD;
    row->fault = fault;
}

struct value *row_add_values(struct row *row, size_t count, size_t more, struct arena *arena)
{
    struct value *values = arena_alloc(arena, (count + more) * sizeof *values);
    if (row->kind == ROW_DATA) {
        if (count)
            memcpy(values, row->values, count * sizeof *values);
        row->values = values;
    } else {
        struct fault *fault = arena_alloc(arena, sizeof *fault);
        *fault = *row->fault;
        fault->added = values + count;
        row->fault = fault;
    }
    return values + count;
}

void batch_grow(struct batch *batch)
{
    batch->capacity = batch->capacity ? batch->capacity * 2 : 16;
    batch->rows = xrealloc(batch->rows, batch->capacity, sizeof *batch->rows);
}

void batch_set_schema(struct batch *batch, struct schema *schema)
{
    schema_retain(schema);
    schema_release(batch->schema);
    batch->schema = schema;
}

void batch_set_decoder(struct batch *batch, struct decoder *decoder)
{
    decoder_retain(decoder);
    decoder_release(batch->decoder);
    batch->decoder = decoder;
    batch_set_schema(batch, decoder ? decoder->schema : NULL);
}

void batch_reset(struct batch *batch)
{
    batch_set_decoder(batch, NULL);
    batch->only_output = batch->note = NULL;
    batch->count = 0;
    arena_reset(&batch->arena);
}

void batch_free(struct batch *batch)
{
    batch_reset(batch);
    arena_free(&batch->arena);
    free(batch->rows);
    *batch = (struct batch){ 0 };
}
