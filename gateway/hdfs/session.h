/* Single WebHDFS operations, against whichever NameNode is active. All but the first two calls belong on a
 * blocking_call. */
#pragma once

#include <jansson.h>

#include "gateway/hdfs/options.h"
#include "gateway/http/caller.h"

struct hdfs_operation {
    const char *method;
    const char *name; /* such as "CREATE" */
    const char *path;
    const char *query; /* further parameters, each after a "&" and escaped; or NULL */
    /* The NameNode only says where the data is to go or come from. Of this request, the body and the reply's limit
     * count. */
    const struct http_request *transfer;
};

/* Lasts until the session's next operation. */
struct hdfs_result {
    struct bytes body;
    const json_t *json;    /* or NULL */
    const char *exception; /* the server's name for a failure, or "" */
};

/* Copies the options, and does no I/O. */
struct hdfs_session *hdfs_session_new(const struct hdfs_options *options);
void hdfs_session_free(struct hdfs_session *session);

/* `result` is set on failure too. An operation whose reply was lost may be repeated on another NameNode. */
MUST_CHECK bool hdfs_perform(struct hdfs_session *session, const struct hdfs_operation *operation,
                             struct hdfs_result *result, struct error *err);

/* These follow an operation whose transfer is streamed, as their namesakes in http/caller.h. Operations that are not
 * streamed may come between them. */
MUST_CHECK bool hdfs_stream(struct hdfs_session *session, struct bytes piece);
MUST_CHECK bool hdfs_await_answer(struct hdfs_session *session, int64_t patience);
MUST_CHECK bool hdfs_end_stream(struct hdfs_session *session, struct error *err);

/* Appends a path to a URL. */
void hdfs_escape_path(const char *path, struct buffer *url);
