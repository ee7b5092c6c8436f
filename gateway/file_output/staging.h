/* Makes the files of one bundle out of sight: sorts its rows out of the spool, joins the parts, adds headers,
 * compresses, and uploads. Every call blocks. */
#pragma once

#include "gateway/file_output/publication.h"
#include "gateway/file_output/spool.h"

/* Reads the layout at the cursor, which the staging then moves on. `previous` is the record of the last publication. */
MUST_CHECK struct staging *staging_begin(const struct staging_site *site, const json_t *previous,
                                         struct spool_cursor *cursor, int64_t limit, struct error *err);
void staging_free(struct staging *staging); /* accepts NULL */

/* Works ahead on a bundle that has not ended, up to `limit`. */
MUST_CHECK bool staging_advance(struct staging *staging, int64_t limit, struct error *err);

/* Stages the rest of a bundle that ends by `limit`, and returns the record of its publication. */
MUST_CHECK json_t *staging_finish(struct staging *staging, int64_t limit, struct error *err);

/* Makes a record's files again at their scratch_path, byte for byte: those that are appended to a local file, which are
 * staged with no sync, or all that are remote. The cursor is moved to the record's bundle. */
MUST_CHECK bool staging_repeat(const struct staging_site *site, const json_t *record, struct spool_cursor *cursor,
                               struct error *err);

/* Stages a record's files again from the one at `first` on, as staging_finish did. The cursor is moved likewise. */
MUST_CHECK bool staging_restore(const struct staging_site *site, const json_t *record, size_t first,
                                struct spool_cursor *cursor, struct error *err);
