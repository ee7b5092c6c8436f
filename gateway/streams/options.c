#include "gateway/streams/options.h"

#include "codec/handshake.h"
#include "gateway/core/loop.h"
#include "gateway/streams/spl_schema.h"

const char *const link_format_names[] = { "bin", NULL };

#define AT(member) offsetof(struct link_options, member)

const struct option_spec link_option_specs[] = {
    { "host", OPTION_TEXT, AT(peer.host), .help = "The host of an operator with `role: server`." },
    { "port", OPTION_INTEGER, AT(peer.port), .min = "1", .max = "65535", .help = "That operator's port." },
    { "listen", OPTION_ADDRESS, AT(listen), .help = "Where to wait for an operator with `role: client`." },
    { "format", OPTION_CHOICE, AT(format), .fallback = "bin", .choices = link_format_names,
      .help = "The operator's `format`." },
    { "punctuations", OPTION_BOOLEAN, AT(punctuations), .fallback = "true",
      .help = "The operator's `writePunctuations` or `readPunctuations`." },
    { "has_delay_field", OPTION_BOOLEAN, AT(has_delay_field), .fallback = "false",
      .help = "The operator's `hasDelayField`. Delays are dropped when read, and sent as 0." },
    { "confirm_wire_format", OPTION_BOOLEAN, AT(confirm_wire_format),
      .help = "The operator's `confirmWireFormat`; by default true if there is no `schema`. When connecting, this "
              "handshake supplies the schema and the format." },
    { "retry_connection", OPTION_BOOLEAN, AT(retry.enabled), .live = true, .fallback = "true",
      .help = "Try again if the first attempt to connect fails." },
    { "retry_period", OPTION_DURATION, AT(retry.period), .live = true, .fallback = "60", .min = "1",
      .endless = "forever",
      .help = "Fail the job if there is no first connection after this long. With `listen` there is no limit unless "
              "this is set." },
    { "retry_interval", OPTION_DURATION, AT(retry.interval), .live = true, .fallback = "5", .min = "1",
      .help = "The pause between attempts at the first connection." },
    { "reconnect", OPTION_BOOLEAN, AT(reconnect.enabled), .live = true, .fallback = "true",
      .help = "Connect again, or accept another peer, after a break. If false, a break fails the job." },
    { "reconnect_period", OPTION_DURATION, AT(reconnect.period), .live = true, .fallback = "60", .min = "1",
      .endless = "forever", .help = "Fail the job if there is no new connection this long after a break." },
    { "reconnect_interval", OPTION_DURATION, AT(reconnect.interval), .live = true, .fallback = "5", .min = "1",
      .help = "The pause between attempts after a break. The first attempt is immediate." },
    { 0 },
};

static bool check_endpoint(struct link_options *options, const struct section *section, struct error *err)
{
    options->listens = options->listen.host != NULL;
    if (options->listens && (options->peer.host || options->peer.port))
        return section_error(section, "listen", err,
                             "cannot be combined with host and port; use listen for an operator with role: client, "
                             "or host and port for one with role: server");
    if (!options->listens && !(options->peer.host && options->peer.port))
        return section_error(section, NULL, err,
                             "expected both host and port, for an operator with role: server, or else listen, for "
                             "one with role: client");

    options->address = options->listens ? options->listen : options->peer;
    bool is_ipv6 = strchr(options->address.host, ':') != NULL;
    options->endpoint = arena_format(section_arena(section), is_ipv6 ? "[%s]:%d" : "%s:%d", options->address.host,
                                     (int)options->address.port);
    return true;
}

static bool check_schema(const struct link_options *options, const struct schema *schema, const struct section *section,
                         struct error *err)
{
    struct schema *nearest = spl_schema_for(schema, err);
    bool is_spl = nearest && (schema_equal(schema, nearest) ||
                              error_set(err,
                                        "has types that SPL lacks (date, time, datetime or decimal(p,s)); the "
                                        "nearest in SPL is %s",
                                        nearest->text));
    schema_release(nearest);
    if (!is_spl)
        return section_error(section, "schema", err, "%s", err->text);
    if (options->listens && options->confirm_wire_format && !handshake_can_offer(schema, err))
        return section_error(section, "confirm_wire_format", err, "%s", err->text);
    return true;
}

bool link_options_check(struct link_options *options, const struct schema *schema, const struct section *section,
                        struct error *err)
{
    if (!check_endpoint(options, section, err))
        return false;

    if (!section_has(section, "confirm_wire_format"))
        options->confirm_wire_format = !schema;
    if (options->listens && !section_has(section, "retry_period"))
        options->retry.period = FOREVER;
    if (section_has(section, "punctuations"))
        options->punctuations_fixed_by = options->punctuations ? "punctuations: true" : "punctuations: false";
    options->delay_field_is_fixed = section_has(section, "has_delay_field");

    return !schema || check_schema(options, schema, section, err);
}
