/* Gets OAuth access tokens for client credentials (RFC 6749, section 4.4). */
#pragma once

#include "gateway/http/client.h"
#include "gateway/kafka/security.h"

/* `token` is NULL after a failure, which is transient unless the endpoint refused. `lifetime` is in milliseconds. */
typedef void kafka_token_fn(void *context, const char *token, int64_t lifetime, const struct error *failure);

/* Zeroed but for the first three members, it is ready. */
struct kafka_token_source {
    const struct kafka_sasl_options *options;
    kafka_token_fn *done;
    void *context;
    struct http_client *http;
};

/* `done` runs once, perhaps at once. */
void kafka_token_fetch(struct kafka_token_source *source);

/* Cancels what is under way. */
void kafka_token_close(struct kafka_token_source *source);
