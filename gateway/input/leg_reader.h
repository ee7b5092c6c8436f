/* Reads the rows of one leg of a route, or checks its bytes. A row's origin is its file and its offset there. */
#pragma once

#include "codec/stream/row_reader.h"
#include "gateway/input/fetcher.h"
#include "gateway/input/options.h"
#include "gateway/input/route.h"

struct leg_reader {
    const struct leg *leg;
    struct fetcher *fetcher;
    struct packing packing;
    struct decoder *decoder;
    struct row_reader *rows;
    bool has_jumped; /* from the header to where the leg starts */
    bool may_have_flaws;
    double share; /* of the file that has been read */
    uint64_t checked;
    uint32_t checksum;
};

void leg_reader_start(struct leg_reader *reader, const struct leg *leg, struct fetcher *fetcher,
                      const struct job_config *job);
void leg_reader_clear(struct leg_reader *reader);

/* Fills an empty batch. Rows may have been added whatever the result; STREAM_MORE always comes with some. */
MUST_CHECK enum stream_result leg_reader_fill(struct leg_reader *reader, struct batch *batch, struct error *err);
