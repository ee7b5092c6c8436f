#include "gateway/streams/options.h"

#include "gateway/core/loop.h"
#include "gateway/streams/layout.h"
#include "gateway/tls/session.h"

#define AT(member) offsetof(struct link_options, member)

const struct option_spec link_option_specs[] = {
    { "host", OPTION_TEXT, AT(peer.host), .help = "The host of an operator with `role: server`." },
    { "port", OPTION_INTEGER, AT(peer.port), .min = "1", .max = "65535", .help = "That operator's port." },
    { "listen", OPTION_ADDRESS, AT(listen), .help = "Where to wait for an operator with `role: client`." },
    { NULL, OPTION_GROUP, AT(name), .group = name_option_specs },
    { "application_name", OPTION_TEXT, AT(application_name),
      .help = "The application's main composite. Only status shows it." },
    { NULL, OPTION_GROUP, AT(wire), .group = wire_option_specs },
    { "confirm_wire_format", OPTION_BOOLEAN, AT(confirm_wire_format),
      .help = "The operator's `confirmWireFormat`; by default true if there is no `schema`, but for `json`. When "
              "connecting, this "
              "handshake supplies the schema and the format." },
    TLS_OPTION(AT(tls), "For an operator with `sslProtocol`. A listener needs `certificate`, and with `ca_file` it "
                        "demands one of its peer."),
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
    bool has_peer = options->peer.host || options->peer.port;
    const struct name_options *name = &options->name;
    if (name->connection_name && (options->listens || has_peer))
        return section_error(section, "connection_name", err,
                             "cannot be combined with host, port or listen: the name server says where to connect");
    if (options->listens && has_peer)
        return section_error(section, "listen", err,
                             "cannot be combined with host and port; use listen for an operator with role: client, "
                             "or host and port for one with role: server");
    if (!name_options_check(&options->name, section, err))
        return false;
    if (!name->connection_name && !options->listens && !(options->peer.host && options->peer.port))
        return section_error(section, NULL, err,
                             "expected both host and port, or connection_name, for an operator with role: server, or "
                             "else listen, for one with role: client");

    struct arena *arena = section_arena(section);
    options->address = options->listens ? options->listen : options->peer;
    options->endpoint = name->connection_name
                            ? arena_format(arena, "%s/%s", name->application_scope, name->connection_name)
                            : address_print(options->address, arena);
    return true;
}

static bool check_tls(struct link_options *options, const struct section *section, struct error *err)
{
    struct tls_options *tls = &options->tls;
    if (tls->enabled && options->listens && !tls->certificate)
        return section_error(section, "tls", err, "a listener needs a certificate");
    if (tls->enabled && options->listens && tls->server_name && !tls->ca_file)
        return section_error(section, "tls.server_name", err, "a listener checks its peer's name only with ca_file");
    if (!tls_options_load(tls, section, "tls", err))
        return false;
    if (!tls->material.certificate)
        return true;
    struct tls_session *trial = tls_session_new(tls, NULL, err);
    bool is_usable = trial != NULL;
    tls_session_free(trial);
    return is_usable || section_error(section, "tls.certificate", err, "%s", err->text);
}

static bool check_layout(const struct link_options *options, struct schema *schema, const struct section *section,
                         struct error *err)
{
    struct link_layout layout = layout_as_configured(options, schema);
    if (!options->wire.format_is_fixed)
        layout.packing.encoding = NULL; /* it may suit the format that will be offered */
    if (!layout_check(&layout, options, err))
        return section_error(section, section_has(section, "format") ? "format" : "schema", err, "%s", err->text);
    return !schema || layout_can_offer(&layout, options, err) ||
           section_error(section, "confirm_wire_format", err, "%s", err->text);
}

bool link_options_check(struct link_options *options, struct schema *schema, const struct section *section,
                        struct error *err)
{
    if (!check_endpoint(options, section, err) || !check_tls(options, section, err))
        return false;
    if (!section_has(section, "confirm_wire_format"))
        options->confirm_wire_format = !schema && options->wire.format != LINK_FORMAT_JSON;
    if (options->listens && !section_has(section, "retry_period"))
        options->retry.period = FOREVER;
    return wire_options_check(&options->wire, link_awaits_offer(options), section, err) &&
           check_layout(options, schema, section, err);
}
