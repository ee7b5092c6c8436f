/* Runs statements on a HiveServer2, one at a time. The first two calls are made on the loop, and the others on a
 * blocking_call, whose I/O the loop does. */
#pragma once

#include "gateway/hive/options.h"

enum { HIVE_RESULT_COLUMNS = 3 };

/* The first columns of a row of text. A null, and a column that the result lacks, is "". */
struct hive_row {
    const char *cells[HIVE_RESULT_COLUMNS];
};

/* A zeroed result is empty and ready. */
struct hive_result {
    struct hive_row *rows;
    size_t count;
    struct arena texts;
};

void hive_result_free(struct hive_result *result);

/* Does no I/O. The options outlive the session. */
struct hive_session *hive_session_new(const struct hive_options *options);
void hive_session_free(struct hive_session *session); /* once it is closed */

/* The next statement logs in again. */
void hive_session_close(struct hive_session *session);

/* Whether the last login was with Spark's fork of the server, whose language differs in places. */
bool hive_session_is_spark(const struct hive_session *session);

/* Waits for the statement's end, and appends its rows to `result` unless that is NULL. After a failure the statement
 * may still have taken effect. The error is transient unless the server finds fault with the statement itself. */
MUST_CHECK bool hive_execute(struct hive_session *session, const char *statement, struct hive_result *result,
                             struct error *err);

/* Whether the last statement failed because its table does not exist. */
bool hive_table_was_missing(const struct hive_session *session);
