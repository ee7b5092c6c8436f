/* HTTP and HTTPS requests on the loop. Redirects are not followed, and proxy variables in the environment are ignored.
 * An error names the host and port, and never the rest of the URL or a credential. */
#pragma once

#include <sys/types.h>

#include "gateway/tls/options.h"

/* With Negotiate, the Kerberos library fetches a ticket that it has not cached on the loop's own thread. */
enum http_auth { HTTP_AUTH_NONE, HTTP_AUTH_BASIC, HTTP_AUTH_NEGOTIATE };

/* http_send copies all of it. The caller keeps `file.fd` open until the call ends. */
struct http_request {
    const char *method; /* NULL is GET */
    const char *url;
    const char *const *headers; /* "Name: value", then NULL; or NULL */
    enum http_auth auth;
    const char *user_name, *password;

    /* The body comes from http_give if it is streamed. Else it is `file` if that has a size, or `body`. */
    bool is_streamed;
    struct bytes body;
    struct {
        int fd;
        off_t offset;
        size_t size;
    } file;

    int64_t deadline;      /* for the whole call; 0 is none */
    int64_t stall_limit;   /* for connecting, and for any time in which no byte moves; 0 is a minute */
    size_t max_reply_size; /* 0 is 1MiB */
};

/* Lasts until the callback returns. */
struct http_reply {
    long status;
    struct bytes body;    /* with a NUL behind it */
    const char *location; /* that header, or NULL */
};

/* Any status is a reply. Otherwise `reply` is NULL and `err` says why: transient, unless trying again cannot help, as
 * with a certificate that is not accepted. The call has ended by now, and the callback may free the client. */
typedef void http_done_fn(void *context, const struct http_reply *reply, const struct error *err);

/* A client keeps its connections open between calls. `tls` is copied, and NULL means the system's authorities.
 * `trust_option` is a literal such as "tls.ca_file", for errors. */
struct http_client *http_client_new(const struct tls_options *tls, const char *trust_option);

/* Cancels its calls. Accepts NULL. */
void http_client_free(struct http_client *client);

/* `done` runs once, on a later turn of the loop. */
struct http_call *http_send(struct http_client *client, const struct http_request *request, http_done_fn *done,
                            void *context);

/* Lends a streamed call the next piece of its body, until `taken` runs with the call's context or the call ends.
 * `taken` may not use the client. An empty piece ends the body, and needs no `taken`. */
void http_give(struct http_call *call, struct bytes piece, void (*taken)(void *context));

/* Ends a call whose callback has not run, without running it. Accepts NULL. */
void http_cancel(struct http_call *call);

/* Appends text as one component of a path, or one value of a query. */
void http_escape(struct bytes text, struct buffer *url);
