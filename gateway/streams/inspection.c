#include "gateway/streams/inspection.h"

#include <errno.h>

#include "gateway/streams/endpoint.h"
#include "gateway/streams/greeting.h"

struct inspection {
    const struct link_options *options;
    inspection_done_fn *done;
    void *context;
    struct endpoint *endpoint;
    struct connection *connection;
    struct greeting *greeting;
    struct wire_format offer;
    struct error failure;
};

static void end(struct inspection *inspection)
{
    const struct inspection_result result = {
        inspection->failure.text[0] ? &inspection->failure : NULL,
        endpoint_address(inspection->endpoint),
        inspection->offer.schema ? &inspection->offer : NULL,
    };
    greeting_free(inspection->greeting);
    connection_close(inspection->connection);
    inspection->done(inspection->context, &result);
    endpoint_free(inspection->endpoint);
    schema_release(inspection->offer.schema);
    free(inspection);
}

static void on_failed(void *context, const struct error *err)
{
    struct inspection *inspection = context;
    const struct link_options *options = inspection->options;
    if (!inspection->offer.schema) {
        inspection->failure = *err;
        error_wrap(&inspection->failure, "cannot %s %s", options->listens ? "listen on" : "connect to",
                   options->endpoint);
    }
    end(inspection);
}

static bool keep_and_refuse(void *context, const struct wire_format *offer, struct error *refusal)
{
    struct inspection *inspection = context;
    inspection->offer = *offer;
    return error_set(refusal, "wavegate only reads the offer, and takes no data");
}

static void on_established(void *context, struct connection *connection)
{
    static const struct greeting_handler handler = { .judge_offer = keep_and_refuse, .done = on_failed };
    struct inspection *inspection = context;
    inspection->connection = connection;
    inspection->greeting = greeting_start(connection, inspection->options, endpoint_address(inspection->endpoint).host,
                                          &handler, inspection);
}

static void on_found(void *context)
{
    struct inspection *inspection = context;
    if (link_awaits_offer(inspection->options))
        endpoint_dial(inspection->endpoint);
    else
        end(inspection);
}

void inspect_link(const struct link_options *options, inspection_done_fn *done, void *context)
{
    static const struct endpoint_handler handler = { on_found, on_established, on_failed };
    struct inspection *inspection = NEW(struct inspection);
    *inspection = (struct inspection){ options, done, context, endpoint_new(options, &handler, inspection) };
    endpoint_look_up(inspection->endpoint);
}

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
