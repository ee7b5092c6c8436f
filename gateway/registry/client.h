/* Asks a Schema Registry one question at a time, on the loop. Each is answered once, on a later turn. */
#pragma once

#include "gateway/registry/options.h"

enum registry_outcome {
    REGISTRY_FOUND,
    REGISTRY_UNUSABLE, /* the registry says that it has no such schema, or has one that is not Avro */
    REGISTRY_FAILED,   /* transiently, if it is an outage */
};

/* Lasts until the callback returns. */
struct registry_answer {
    enum registry_outcome outcome;
    uint32_t id;
    const char *document; /* one line, with all that it refers to; not set for a registration */
    struct error err;
};

/* It may free the client, or ask again. */
typedef void registry_answer_fn(void *context, const struct registry_answer *answer);

/* The options outlive the client. */
struct registry *registry_new(const struct registry_options *options, registry_answer_fn *on_answer, void *context);
void registry_free(struct registry *registry); /* accepts NULL */

/* Each gives up any earlier question. */
void registry_find_id(struct registry *registry, uint32_t id);
void registry_find_latest(struct registry *registry);
void registry_register(struct registry *registry, const char *document);
void registry_cancel(struct registry *registry);
