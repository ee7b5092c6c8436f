/* Puts decoded rows into the journal, for a source whose input is not `bin` already. */
#pragma once

#include "gateway/journal/journal.h"

/* Sets the journal's schema. `decoder` is what makes the rows from bytes, or NULL: the rejects say how the bytes of a
 * bad row are to be read. Fails if `bin` cannot hold the schema. */
MUST_CHECK struct spool *spool_new(struct journal *journal, struct schema *schema, struct decoder *decoder,
                                   struct error *err);

/* Takes a row of any kind; a ROW_DATA must have every column. One that `bin` cannot hold becomes a bad row. */
void spool_add(struct spool *spool, const struct row *row);

/* Rows are gathered into large appends. Flush before waiting for more, and before journal_append_end. */
void spool_flush(struct spool *spool);

/* Drops what was not flushed. Accepts NULL. */
void spool_free(struct spool *spool);
