/* Turns the journal's frames back into rows. A row's origin is its frame's checksum and its sequence number. */
#pragma once

#include "gateway/engine/source.h"
#include "gateway/journal/segments.h"

struct journal_reader {
    const struct segments *segments;
    struct source *source;
    uint64_t next; /* the sequence to give next */
    uint64_t until;

    struct frame_cursor cursor; /* at the first frame that is not used up; no file is open if its fd is -1 */
    uint64_t file_start;        /* the open file's first sequence */
    bool file_is_damaged;
    struct decoder *decoder;
    uint32_t layout;
};

void reader_init(struct journal_reader *reader, const struct segments *segments, struct source *source);
void reader_free(struct journal_reader *reader);

void reader_seek(struct journal_reader *reader, uint64_t from, uint64_t until);

/* READ_WAIT at the end of the journal. Records lost to damage come as one ROW_BAD that names them. */
enum read_result reader_read(struct journal_reader *reader, struct batch *batch, struct error *err);

/* Appends the payload of a FRAME_LAYOUT. */
void layout_print(const struct schema *schema, const struct format_options *options, struct buffer *out);
MUST_CHECK struct decoder *layout_decoder(struct bytes text, struct error *err);
