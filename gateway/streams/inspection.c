#include "gateway/streams/inspection.h"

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
