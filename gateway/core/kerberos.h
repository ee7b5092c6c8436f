/* Logs in as a keytab's principal. Tickets are kept in memory, and replaced before they expire. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* Copies its arguments, and does no I/O. A NULL principal is the keytab's first. */
struct kerberos *kerberos_new(const char *keytab, const char *principal);
void kerberos_free(struct kerberos *kerberos); /* accepts NULL */

/* Appends an Authorization header for one HTTP request to `host` (SPNEGO). It may wait for the KDC, so it belongs on a
 * blocking_call. Every failure is transient. */
MUST_CHECK bool kerberos_authorize(struct kerberos *kerberos, const char *host, struct buffer *header,
                                   struct error *err);

/* Renews the ticket if that is due, and makes it the one that GSSAPI uses on the calling thread. It waits and fails
 * in the same way. */
MUST_CHECK bool kerberos_adopt(struct kerberos *kerberos, struct error *err);

/* The next request starts from the keytab again. */
void kerberos_forget_tickets(struct kerberos *kerberos);
