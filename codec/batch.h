/* Rows travel in batches. Punctuations and undecodable records are rows too, so that everything keeps its order. */
#pragma once

#include "codec/type.h"
#include "codec/value.h"

enum row_kind {
    ROW_DATA,
    ROW_DELETE,  /* asks every output to delete what it holds under a key */
    ROW_WINDOW,  /* a window punctuation; to a sink, the end of a marked wave */
    ROW_FINAL,   /* a final punctuation; to the engine, the end of the input */
    ROW_BAD,     /* a record that could not be decoded */
    ROW_SKIPPED, /* takes up a place in the source and means nothing: a comment, a tombstone, a watermark */
};

/* Tells a row from every other in its source, and is the same each time the row is read. The source chooses the
 * meaning: a lane stands for a partition, or for a file and what it says there. */
struct origin {
    uint64_t lane;
    uint64_t offset;
};

struct fault {
    const char *column; /* or NULL */
    const char *reason;
    const char *reading;       /* set if `raw` is not for the batch's decoder: how a reject says to read it */
    bool raw_is_inexact;       /* it is only the start of the record, or has lost bytes that were no character */
    const struct value *added; /* the columns that the source puts after the decoder's; or NULL */
};

struct row {
    enum row_kind kind;
    bool ends_wave; /* the engine's to set */
    union {
        const struct value *values; /* ROW_DATA: one for each column. ROW_DELETE: one, the key's bytes */
        const struct fault *fault;  /* ROW_BAD */
    };
    struct bytes raw; /* the record as it arrived, if it arrived as bytes */
    struct origin origin;
};

/* Whether it is a row in the user's sense, which is counted and numbered. */
static inline bool row_counts(const struct row *row)
{
    return row->kind == ROW_DATA || row->kind == ROW_DELETE || row->kind == ROW_BAD;
}

/* Makes `row` a ROW_BAD for the reason in `err`, which is copied. */
void row_set_bad(struct row *row, struct arena *arena, const struct error *err);

/* Returns room for `more` values after the first `count` of a ROW_DATA, or as the `added` ones of a ROW_BAD. */
struct value *row_add_values(struct row *row, size_t count, size_t more, struct arena *arena);

/* A zeroed batch is empty and ready. All that its rows point to lives in its arena, the input too. */
struct batch {
    struct schema *schema;
    struct decoder *decoder; /* what made the values from `raw`, or NULL */
    const char *only_output; /* the name of the one that may get the rows; NULL is all */
    const void *note;        /* the source's own */
    struct row *rows;
    size_t count;
    size_t capacity;
    struct arena arena;
};

void batch_grow(struct batch *batch);

/* The place of the next row. It joins the batch when the caller increments `count`. */
static inline struct row *batch_next_row(struct batch *batch)
{
    if (UNLIKELY(batch->count == batch->capacity))
        batch_grow(batch);
    return &batch->rows[batch->count];
}

static inline size_t batch_memory(const struct batch *batch)
{
    return batch->arena.size + batch->count * sizeof(struct row);
}

/* A batch this size stays in the processor's cache from decoding to encoding. */
static inline bool batch_is_full(const struct batch *batch)
{
    return batch_memory(batch) >= 384 * KIB;
}

/* Each takes a reference. The decoder brings its schema. */
void batch_set_schema(struct batch *batch, struct schema *schema);
void batch_set_decoder(struct batch *batch, struct decoder *decoder);

/* Empties the batch and keeps its memory for the next rows. */
void batch_reset(struct batch *batch);
void batch_free(struct batch *batch);
