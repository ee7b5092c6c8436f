/* One TLS conversation, in memory: the caller carries its records to and from a socket. */
#pragma once

#include "gateway/tls/options.h"

enum tls_result {
    TLS_DONE,
    TLS_HUNGRY, /* more records must come first */
    TLS_CLOSED, /* the peer said goodbye */
    TLS_FAILED, /* see `err`, which is transient unless it is about a certificate */
};

/* A client verifies that the server is `host`, unless the options name another. With no host this is a server, which
 * demands a client certificate if it has authorities to check one against. */
MUST_CHECK struct tls_session *tls_session_new(const struct tls_options *options, const char *host, struct error *err);
void tls_session_free(struct tls_session *session); /* accepts NULL */

/* Records that arrived, in pieces of any size. */
void tls_session_feed(struct tls_session *session, struct bytes records);

/* Appends the records that wait to be sent. Any call below may produce some. */
void tls_session_take_records(struct tls_session *session, struct buffer *out);

MUST_CHECK enum tls_result tls_session_negotiate(struct tls_session *session, struct error *err);

/* In TLS 1.3 a client is done negotiating before the server has judged its certificate, or the lack of one. */
bool tls_session_awaits_verdict(const struct tls_session *session);

/* Appends all the data in the records so far, whatever the result, which is never TLS_DONE. */
MUST_CHECK enum tls_result tls_session_read(struct tls_session *session, struct buffer *out, struct error *err);

MUST_CHECK bool tls_session_write(struct tls_session *session, struct bytes data, struct error *err);
void tls_session_say_goodbye(struct tls_session *session);
