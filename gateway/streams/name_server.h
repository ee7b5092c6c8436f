/* Asks a name server, or a command, where a named operator listens. */
#pragma once

#include "gateway/streams/name_options.h"

struct name_entry {
    struct address address;
    const char *application_name; /* or NULL */
};

/* Reads the runtime's JSON, or HOST:PORT. An empty reply is transient: the name is not registered yet. */
MUST_CHECK bool name_entry_parse(struct bytes reply, struct arena *arena, struct name_entry *entry, struct error *err);

/* One of the two is NULL. The query has ended by now. */
typedef void name_found_fn(void *context, const struct name_entry *entry, const struct error *failure);

/* `done` runs once, on a later turn of the loop. */
struct name_query *name_query_start(const struct name_options *options, name_found_fn *done, void *context);

/* Ends a query whose callback has not run, without running it. Accepts NULL. */
void name_query_cancel(struct name_query *query);
