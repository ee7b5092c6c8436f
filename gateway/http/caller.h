/* HTTP for a sequence of requests that runs on a blocking_call. Each is handed to a client on the loop, and the thread
 * waits for its reply. One thread at a time may use a caller. */
#pragma once

#include "gateway/http/client.h"

struct http_answer {
    long status;
    struct buffer body;
    char *location; /* or NULL */
};

/* These two are called on the loop. The arguments are as for http_client_new. */
struct http_caller *http_caller_new(const struct tls_options *tls, const char *trust_option);
void http_caller_free(struct http_caller *caller);

/* Replaces what `answer` held; a zeroed one holds nothing. If no reply comes and the TLS files have changed, they are
 * used from then on, and the error is transient. */
MUST_CHECK bool http_call_and_wait(struct http_caller *caller, const struct http_request *request,
                                   struct http_answer *answer, struct error *err);

/* A streamed request, in three steps. No other request may come between them. Its body is ended for it if no piece
 * comes for a second, so that no server has to wait. http_stream returns false if the request has ended or is ending,
 * and may then have sent part of the piece, which must not be empty. http_end_stream is as http_call_and_wait. */
void http_begin_stream(struct http_caller *caller, const struct http_request *request);
MUST_CHECK bool http_stream(struct http_caller *caller, struct bytes piece);
MUST_CHECK bool http_end_stream(struct http_caller *caller, struct http_answer *answer, struct error *err);

/* Ends a stream's body, and returns whether http_end_stream would return at once within that time. Another request may
 * follow instead, and gives this one up. */
bool http_await_answer(struct http_caller *caller, int64_t patience);

void http_answer_free(struct http_answer *answer);
