#include "gateway/streams/probe.h"

#include <errno.h>

#include "gateway/streams/inspection.h"

struct link_probe {
    const struct link_options *options;
    struct schema *schema;
    struct probe *probe;
};

static void judge_offer(const struct link_probe *self, const char *address, const struct wire_format *offer)
{
    struct link_layout layout;
    struct error err;
    if (layout_from_offer(self->options, self->schema, offer, &layout, &err))
        probe_passed(self->probe, "%s offers %s in format %s", address, offer->schema->text, offer->format);
    else
        probe_failed(self->probe, &err);
}

static void on_inspected(void *context, const struct inspection_result *result)
{
    struct link_probe *self = context;
    struct arena arena = { 0 };
    const char *endpoint = self->options->endpoint;
    if (result->failure && self->options->listens && strstr(result->failure->text, strerror(EADDRINUSE)))
        probe_passed(self->probe, "%s is in use, which is right only if this job is running", endpoint);
    else if (result->failure)
        probe_failed(self->probe, result->failure);
    else if (result->offer)
        judge_offer(self, address_print(result->address, &arena), result->offer);
    else if (self->options->listens)
        probe_passed(self->probe, "can listen on %s", endpoint);
    else
        probe_passed(self->probe, "%s resolves; not dialed, since without the handshake that would move data",
                     address_print(result->address, &arena));
    arena_free(&arena);
    free(self);
}

void probe_link(const struct link_options *options, struct schema *schema, struct probe *probe)
{
    struct link_probe *self = NEW(struct link_probe);
    *self = (struct link_probe){ options, schema, probe };
    inspect_link(options, on_inspected, self);
}
