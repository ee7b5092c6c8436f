#include "gateway/streams/name_options.h"

#include "gateway/http/client.h"

#define AT(member) offsetof(struct name_server_options, member)

static const struct option_spec server_specs[] = {
    { "host", OPTION_TEXT, AT(address.host), .help = "The name server's host." },
    { "port", OPTION_INTEGER, AT(address.port), .min = "1", .max = "65535", .help = "Its port." },
    { "https", OPTION_BOOLEAN, AT(https), .fallback = "true", .help = "False is plain HTTP, password included." },
    { "path", OPTION_TEXT, AT(path), .fallback = "/api/endpoints/job/{scope}/endpoint/{name}",
      .help = "What to GET. `{scope}` and `{name}` are replaced, escaped." },
    { "user_name", OPTION_TEXT, AT(user_name), .help = "For basic authentication." },
    { "password", OPTION_TEXT, AT(password), .secret = true, .help = "That user's password." },
    { "keystore_file", OPTION_PATH, AT(tls.ca_file), .names_file = true,
      .help = "The certificates to trust, in place of the system's: PEM, PKCS#12 or JKS." },
    { "keystore_password", OPTION_TEXT, AT(tls.ca_password), .secret = true, .help = "For `keystore_file`." },
    { "server_name", OPTION_TEXT, AT(tls.server_name),
      .help = "The name that the server's certificate must have, if it is not `host`." },
    { "client_authentication", OPTION_BOOLEAN, AT(client_authentication),
      .help = "Present `client_certificate`; by default true if that is set." },
    { "client_certificate", OPTION_PATH, AT(tls.certificate), .names_file = true,
      .help = "A certificate with its key: PKCS#12, JKS or PEM." },
    { "certificate_password", OPTION_TEXT, AT(tls.password), .secret = true, .help = "For `client_certificate`." },
    { "command", OPTION_LIST, AT(command), .secret = true,
      .help = "In place of a server: a program that prints HOST:PORT, and its arguments, in which `{scope}` and "
              "`{name}` are replaced. No shell is involved." },
    { "command_folder", OPTION_PATH, AT(command_folder), .fallback = ".", .help = "Where the command runs." },
    { "timeout", OPTION_DURATION, AT(timeout), .fallback = "30", .min = "100ms", .help = "For one look-up." },
    { 0 },
};

const struct option_spec name_option_specs[] = {
    { "connection_name", OPTION_TEXT, offsetof(struct name_options, connection_name),
      .help = "The `name` of an operator with `role: server`, looked up before every attempt to connect." },
    { "application_scope", OPTION_TEXT, offsetof(struct name_options, application_scope), .fallback = "Default",
      .help = "The scope of that name." },
    { "name_server", OPTION_GROUP, offsetof(struct name_options, server), .group = server_specs,
      .help = "Where to look the name up." },
    { 0 },
};

typedef void append_fn(struct bytes value, struct buffer *out);

static void append_as_is(struct bytes value, struct buffer *out)
{
    buffer_append(out, value.data, value.size);
}

static bool skip_word(const char **text, const char *word)
{
    bool is_there = has_prefix(*text, word);
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static const char *fill_in(const char *template, const struct name_options *options, append_fn *append,
                           struct arena *arena)
{
    struct buffer text = { 0 };
    while (*template) {
        if (skip_word(&template, "{scope}"))
            append(bytes_of(options->application_scope), &text);
        else if (skip_word(&template, "{name}"))
            append(bytes_of(options->connection_name), &text);
        else
            buffer_append_byte(&text, *template ++);
    }
    const char *filled = arena_copy(arena, buffer_bytes(&text));
    buffer_free(&text);
    return filled;
}

static bool load_stores(struct name_server_options *server, const struct section *section, struct error *err)
{
    struct tls_options *tls = &server->tls;
    struct arena *arena = section_arena(section);
    if (!section_has(section, "name_server.client_authentication"))
        server->client_authentication = tls->certificate != NULL;
    if (server->client_authentication && !tls->certificate)
        return section_error(section, "name_server.client_authentication", err, "needs client_certificate");
    if (!server->https && (tls->ca_file || server->client_authentication))
        return section_error(section, "name_server.https", err, "is false, so certificates would go unused");
    if (tls->server_name && !*tls->server_name)
        return section_error(section, "name_server.server_name", err, "expected a host name");
    if (tls->ca_file && !tls_load_trusted(tls->ca_file, tls->ca_password, arena, &tls->material, err))
        return section_error(section, "name_server.keystore_file", err, "%s", err->text);
    return !server->client_authentication ||
           tls_load_identity(tls->certificate, NULL, tls->password, arena, &tls->material, err) ||
           section_error(section, "name_server.client_certificate", err, "%s", err->text);
}

static bool check_server(struct name_options *options, const struct section *section, struct error *err)
{
    struct name_server_options *server = &options->server;
    struct arena *arena = section_arena(section);
    if (!server->address.host || !server->address.port)
        return section_error(section, "name_server", err, "connection_name needs its host and port, or its command");
    if (!*server->address.host || strpbrk(server->address.host, "/@?#[] "))
        return section_error(section, "name_server.host", err, "expected a host name or an address, and no URL");
    const char *path = fill_in(server->path, options, http_escape, arena);
    if (path[0] != '/' || strpbrk(path, "{}# "))
        return section_error(section, "name_server.path", err,
                             "expected a path that starts with /, without spaces, and with no braces but {scope} and "
                             "{name}");
    if (server->password && !server->user_name)
        return section_error(section, "name_server.password", err, "needs user_name");
    options->url =
        arena_format(arena, "%s://%s%s", server->https ? "https" : "http", address_print(server->address, arena), path);
    return load_stores(server, section, err);
}

bool name_options_check(struct name_options *options, const struct section *section, struct error *err)
{
    const struct text_list *command = &options->server.command;
    struct arena *arena = section_arena(section);
    if (!options->connection_name)
        return !section_has(section, "name_server") ||
               section_error(section, "name_server", err, "needs connection_name, the name to look up");
    if (!*options->connection_name)
        return section_error(section, "connection_name", err, "is empty");
    if (!command->count)
        return check_server(options, section, err);
    if (options->server.address.host)
        return section_error(section, "name_server.command", err, "cannot be combined with host");
    options->arguments = arena_calloc(arena, command->count + 1, sizeof *options->arguments);
    for (size_t i = 0; i < command->count; i++)
        options->arguments[i] = fill_in(command->items[i], options, append_as_is, arena);
    return true;
}
