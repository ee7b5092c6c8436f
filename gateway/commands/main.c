#include <bzlib.h>
#include <curl/curl.h>
#include <errno.h>
#include <event2/event.h>
#include <expat.h>
#include <jansson.h>
#include <libpq-fe.h>
#include <librdkafka/rdkafka.h>
#include <openssl/crypto.h>
#include <sqlite3.h>
#include <stdio.h>
#include <yaml.h>
#include <zlib.h>
#include <zstd.h>

#include "gateway/commands/command.h"
#include "gateway/core/spelling.h"

/* GnuTLS asks this when it is loaded. Only libldap and librtmp use it, and they start it themselves; starting it at
 * once would add 0.9 MiB to every idle service. */
int skip_gnutls_start(void) __asm__("_gnutls_global_init_skip");
int skip_gnutls_start(void)
{
    return 1;
}

const struct command *const commands[] = {
    &run_command,     &check_command,    &describe_command, &spl_command,
    &status_command,  &reload_command,   &tap_command,      &reset_command,
    &resume_command,  &rejects_command,  &journal_command,  &convert_command,
    &options_command, &generate_command, &demo_command,     NULL,
};

static void print_overview(FILE *out)
{
    fputs("wavegate moves tuples between IBM Streams and Kafka, in waves that land whole and once.\n\n"
          "Usage: wavegate COMMAND ...\n\n",
          out);
    for (const struct command *const *command = commands; *command; command++) {
        struct buffer synopsis = { 0 };
        command_synopsis(*command, &synopsis);
        fprintf(out, "  %-44s %s\n", buffer_text(&synopsis), (*command)->summary);
        buffer_free(&synopsis);
    }
    fputs("\n`wavegate COMMAND --help` says more about a command, and `wavegate --version` lists the versions.\n", out);
}

static void print_versions(void)
{
    XML_Expat_Version expat = XML_ExpatVersionInfo();
    printf("wavegate %s\n", WAVEGATE_VERSION);
    printf("librdkafka %s\n", rd_kafka_version_str());
    printf("libevent %s\n", event_get_version());
    printf("libyaml %s\n", yaml_get_version_string());
    printf("jansson %s\n", jansson_version_str());
    printf("expat %d.%d.%d\n", expat.major, expat.minor, expat.micro);
    printf("OpenSSL %s\n", OpenSSL_version(OPENSSL_VERSION_STRING));
    printf("libcurl %s\n", curl_version_info(CURLVERSION_NOW)->version);
    printf("libpq %d.%d\n", PQlibVersion() / 10000, PQlibVersion() % 10000);
    printf("SQLite %s\n", sqlite3_libversion());
    printf("zstd %s\n", ZSTD_versionString());
    printf("zlib %s\n", zlibVersion());
    printf("bzip2 %.*s\n", (int)strcspn(BZ2_bzlibVersion(), ","), BZ2_bzlibVersion());
}

static int invoke_by_name(int count, char **arguments)
{
    struct spelling spelling = { .word = arguments[0] };
    for (const struct command *const *command = commands; *command; command++) {
        spelling_consider(&spelling, (*command)->name);
        if (spelling.exact)
            return command_invoke(*command, count, arguments);
    }
    if (spelling.close)
        return usage_error(NULL, "unknown command \"%s\"; did you mean %s?", arguments[0], spelling.nearest);
    return usage_error(NULL, "unknown command \"%s\"", arguments[0]);
}

static int dispatch(int count, char **arguments)
{
    if (count < 1) {
        print_overview(stderr);
        return EX_USAGE;
    }
    const char *word = arguments[0];
    if (strcmp(word, "help") == 0 && count > 1)
        return invoke_by_name(2, (char *[]){ arguments[1], "--help", NULL });
    if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        print_overview(stdout);
    else if (strcmp(word, "--version") == 0)
        print_versions();
    else
        return invoke_by_name(count, arguments);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_error(NULL, "cannot write to standard output: %s", strerror(errno));
    return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}
