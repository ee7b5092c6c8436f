#include <stdio.h>

#include "gateway/commands/command.h"
#include "gateway/config/scalar.h"
#include "gateway/core/blocking.h"
#include "gateway/core/json.h"
#include "gateway/core/loop.h"
#include "gateway/streams/inspection.h"

enum { TLS_FLAG, CA_FILE_FLAG, CERTIFICATE_FLAG, KEY_FLAG, PASSWORD_FILE_FLAG, SERVER_NAME_FLAG };

struct description {
    struct config_file file; /* stands for the command line */
    struct link_options link;
    const char *password_reference;
    int status;
};

static void print_quoted(const char *text)
{
    struct buffer quoted = { 0 };
    json_t *json = json_of_text(text);
    json_append(json, &quoted);
    fputs(buffer_text(&quoted), stdout);
    json_decref(json);
    buffer_free(&quoted);
}

/* What an operator sends must stay text in the configuration, and never become a reference to a file. */
static void print_option(const char *indented_key, const char *value)
{
    if (!value)
        return;
    struct buffer escaped = { 0 };
    scalar_escape(value, &escaped);
    printf("%s: ", indented_key);
    print_quoted(buffer_text(&escaped));
    putchar('\n');
    buffer_free(&escaped);
}

static void print_tls(const struct description *description)
{
    const struct tls_options *tls = &description->link.tls;
    puts("      tls:\n        enabled: true");
    print_option("        ca_file", tls->ca_file);
    print_option("        certificate", tls->certificate);
    print_option("        key", tls->key);
    print_option("        server_name", tls->server_name);
    if (description->password_reference) {
        fputs("        password: ", stdout);
        print_quoted(description->password_reference);
        putchar('\n');
    }
}

static void print_format(const struct wire_format *offer)
{
    print_option("      format", offer->format);
    print_option("      compression", offer->compression[0] ? offer->compression : NULL);
    print_option("      encoding", offer->encoding[0] ? offer->encoding : NULL);
    if (offer->delay_field)
        puts("      has_delay_field: true");
    if (strcmp(offer->format, "bin") == 0)
        printf("      punctuations: %s\n", offer->punctuations ? "true" : "false");
    else if (strcmp(offer->format, "block") == 0)
        puts("      block_size: 64KiB # the bytes that make one row, which is your choice");
    else if (strcmp(offer->format, "line") == 0)
        puts("      # The offer does not tell eol_marker. If each line is a JSON object, use format json.");
    else
        puts("      # The offer does not tell punctuations, separator or quote_strings: set those that the operator "
             "sets.");
}

static void print_job(const struct description *description, const struct wire_format *offer)
{
    const struct link_options *link = &description->link;
    puts("# This reads from a TCPSink. For a TCPSource, the same `streams` options make an output.\n"
         "jobs:\n  streams:\n    source:\n      type: streams");
    print_option("      host", link->address.host);
    printf("      port: %d\n      confirm_wire_format: true\n", (int)link->address.port);
    if (link->tls.enabled)
        print_tls(description);
    print_format(offer);
    print_option("      schema", offer->schema->text);
    puts("    select:");
    for (uint32_t i = 0; i < offer->schema->tuple->count; i++) {
        fputs("      - ", stdout);
        print_quoted(offer->schema->tuple->fields[i].name);
        putchar('\n');
    }
    puts("    outputs:\n      rows:\n        type: file\n        path: rows.jsonl");
}

static void on_inspected(void *context, const struct inspection_result *result)
{
    struct description *description = context;
    if (result->failure)
        log_error(NULL, "%s", result->failure->text);
    else
        print_job(description, result->offer);
    description->status = result->failure ? EXIT_FAILURE : EXIT_SUCCESS;
    loop_stop();
}

/* The job may be saved in any folder, so its paths are absolute. */
static const char *path_flag(const struct invocation *invocation, int flag, struct config_file *file)
{
    const char *path = invocation->flags[flag];
    return !path || path[0] == '/' ? path : arena_format(&file->arena, "%s/%s", file->folder, path);
}

static bool read_tls_flags(const struct invocation *invocation, struct description *description, struct error *err)
{
    struct config_file *file = &description->file;
    struct tls_options *tls = &description->link.tls;
    for (int flag = TLS_FLAG; flag <= SERVER_NAME_FLAG; flag++)
        tls->enabled |= invocation->flags[flag] != NULL;
    tls->ca_file = path_flag(invocation, CA_FILE_FLAG, file);
    tls->certificate = path_flag(invocation, CERTIFICATE_FLAG, file);
    tls->key = path_flag(invocation, KEY_FLAG, file);
    tls->server_name = invocation->flags[SERVER_NAME_FLAG];
    if (invocation->flags[PASSWORD_FILE_FLAG]) {
        description->password_reference =
            arena_format(&file->arena, "${file:%s}", path_flag(invocation, PASSWORD_FILE_FLAG, file));
        if (!(tls->password = scalar_expand(file, description->password_reference, err)))
            return false;
    }
    const char *culprit = NULL;
    return tls_options_read_files(tls, &file->arena, &culprit, err);
}

static int inspect(const struct invocation *invocation, struct description *description)
{
    struct link_options *link = &description->link;
    struct error err;
    link->endpoint = invocation->operands[0];
    link->confirm_wire_format = true;
    if (!address_parse(link->endpoint, &description->file.arena, &link->address))
        return usage_error(&describe_command, "expected HOST:PORT, found \"%s\"", link->endpoint);
    if (!read_tls_flags(invocation, description, &err))
        return usage_error(&describe_command, "%s", err.text);
    loop_init();
    inspect_link(link, on_inspected, description);
    loop_run();
    blocking_shutdown();
    loop_free();
    return description->status;
}

static int describe(const struct invocation *invocation)
{
    char *folder = realpath(".", NULL);
    struct description description = { .file.folder = folder ? folder : "." };
    int status = inspect(invocation, &description);
    config_file_free(&description.file);
    free(folder);
    return status;
}

const struct command describe_command = {
    .name = "describe",
    .operands = { "HOST:PORT" },
    .flags = {
        [TLS_FLAG] = { "tls", NULL, "use TLS; each flag below implies this" },
        [CA_FILE_FLAG] = { "ca-file", "FILE", "the authorities to trust, in place of the system's" },
        [CERTIFICATE_FLAG] = { "certificate", "FILE", "a client certificate" },
        [KEY_FLAG] = { "key", "FILE", "its key, if that is in another file" },
        [PASSWORD_FILE_FLAG] = { "password-file", "FILE", "holds the password of an encrypted key or store" },
        [SERVER_NAME_FLAG] = { "server-name", "NAME", "the name in the server's certificate, if it is not HOST" },
    },
    .summary = "print a job for a Streams endpoint",
    .help = "Reads the schema and format that an operator with role: server and confirmWireFormat: true offers,\n"
            "and prints a job with every column selected. It refuses the offer, so it takes no data.",
    .run = describe,
};
