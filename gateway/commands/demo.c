#include <ftw.h>
#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

/* It needs rdkafka.h first. */
#include <librdkafka/rdkafka_mock.h>

#include "gateway/commands/command.h"
#include "gateway/config/quantity.h"
#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/demo/round_trip.h"
#include "gateway/service/process.h"
#include "gateway/service/service.h"

enum { ROWS_FLAG };
enum { DEFAULT_ROWS = 1000000, BAR_WIDTH = 40 };

/* The in-process broker makes a fetch wait its full time even if rows arrive meanwhile, hence the short one. */
#define CONFIGURATION                                                                   \
    "state_dir: .\n"                                                                    \
    "jobs:\n"                                                                           \
    "  to_kafka:\n"                                                                     \
    "    source: {type: streams, host: 127.0.0.1, port: %1$d, schema: '%4$s'}\n"        \
    "    mark_end_of_wave: window_punctuations\n"                                       \
    "    restart_after: never\n"                                                        \
    "    outputs:\n"                                                                    \
    "      topic: {type: kafka, brokers: '%2$s', topic: trades}\n"                      \
    "  to_streams:\n"                                                                   \
    "    source: {type: kafka, brokers: '%2$s', topic: trades, schema: '%4$s',\n"       \
    "             properties: {fetch.wait.max.ms: 1}}\n"                                \
    "    mark_end_of_wave: window_punctuations\n"                                       \
    "    restart_after: never\n"                                                        \
    "    outputs:\n"                                                                    \
    "      application: {type: streams, host: 127.0.0.1, port: %3$d, schema: '%4$s',\n" \
    "                    send_window_punctuations: true}\n"

struct demo {
    char *folder;
    rd_kafka_t *broker_host; /* librdkafka's in-process broker lives inside a client */
    rd_kafka_mock_cluster_t *broker;
    struct round_trip *trip;
    struct config *config;
    struct service *service;
    int64_t bar_length; /* as drawn so far */
};

static void draw_progress(struct demo *demo, const struct trades *returned)
{
    int64_t length = returned->done * BAR_WIDTH / returned->total;
    if (length == demo->bar_length || !isatty(STDOUT_FILENO))
        return;
    demo->bar_length = length;
    fputs("\r  [", stdout);
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        putchar(i < length ? '#' : '.');
    printf("] %3" PRId64 "%%", length * 100 / BAR_WIDTH);
    fflush(stdout);
}

static void on_trip_changed(struct round_trip *trip, void *context)
{
    struct demo *demo = context;
    draw_progress(demo, &trip->returned);
    if (demo->service && (trip->failed || trip->returned.done == trip->returned.total))
        service_stop(demo->service);
}

static bool start_broker(struct demo *demo, struct error *err)
{
    char reason[256];
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(settings, NULL);
    demo->broker_host = rd_kafka_new(RD_KAFKA_PRODUCER, settings, reason, sizeof reason);
    if (!demo->broker_host) {
        rd_kafka_conf_destroy(settings);
        return error_set(err, "cannot start librdkafka: %s", reason);
    }
    demo->broker = rd_kafka_mock_cluster_new(demo->broker_host, 1);
    return (demo->broker && rd_kafka_mock_topic_create(demo->broker, "trades", 1, 1) == RD_KAFKA_RESP_ERR_NO_ERROR) ||
           error_set(err, "cannot start librdkafka's in-process broker");
}

static bool configure(struct demo *demo, struct error *err)
{
    char *path = xformat("%s/demo.yaml", demo->folder);
    char *text = xformat(CONFIGURATION, demo->trip->sender.port, rd_kafka_mock_cluster_bootstraps(demo->broker),
                         demo->trip->receiver.port, TRADES_SCHEMA);
    if (replace_file(path, bytes_of(text), err))
        demo->config = config_load(path, err);
    free(text);
    free(path);
    return demo->config;
}

static void print_count(int64_t count)
{
    if (count >= 1000)
        print_count(count / 1000);
    printf(count >= 1000 ? ",%03d" : "%d", (int)(count % 1000));
}

static void print_introduction(void)
{
    puts("Two jobs take trades from a stand-in for IBM Streams to Kafka, and back:\n\n"
         "  TCPSink --bin--> wavegate --JSON--> Kafka --JSON--> wavegate --bin--> TCPSource\n\n"
         "Both stand-ins and the broker (librdkafka's own) run inside this process.\n");
    fflush(stdout);
}

static void print_result(const struct round_trip *trip)
{
    int64_t elapsed = MAX(trip->end_time - trip->start_time, 1);
    fputs("  ", stdout);
    print_count(trip->returned.done);
    puts(" rows came back byte for byte, in order, with every window in its place.");
    printf("  That took %.1f s: ", (double)elapsed / SECOND);
    print_count(trip->returned.done * SECOND / elapsed);
    puts(" rows a second, there and back.\n\n"
         "For a job of your own, edit conf/streams-to-kafka.yaml and give it to `wavegate run`.");
}

static bool run_jobs(struct demo *demo, struct error *err)
{
    print_introduction();
    demo->service = service_new(demo->config, false);
    int status = service_run(demo->service);
    service_free(demo->service);
    demo->service = NULL;
    if (demo->bar_length)
        puts("\n");

    const struct round_trip *trip = demo->trip;
    if (trip->failed)
        return error_set(err, "%s", trip->failure.text);
    if (status != EXIT_SUCCESS || trip->returned.done < trip->returned.total)
        return error_set(err, "it ended with %" PRId64 " of %" PRId64 " rows back", trip->returned.done,
                         trip->returned.total);
    print_result(trip);
    return true;
}

static bool perform(struct demo *demo, int64_t rows, struct error *err)
{
    if (!process_begin(demo->folder, err))
        return false;
    demo->trip = round_trip_new(rows, on_trip_changed, demo, err);
    bool ok = demo->trip && start_broker(demo, err) && configure(demo, err) && run_jobs(demo, err);
    round_trip_free(demo->trip);
    process_end(ok ? EXIT_SUCCESS : EXIT_FAILURE);
    if (demo->broker)
        rd_kafka_mock_cluster_destroy(demo->broker);
    if (demo->broker_host)
        rd_kafka_destroy(demo->broker_host);
    config_free(demo->config);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static bool perform_in_scratch_folder(int64_t rows, struct error *err)
{
    const char *parent = getenv("TMPDIR");
    struct demo demo = { .folder = xformat("%s/wavegate-demo-XXXXXX", parent && *parent ? parent : P_tmpdir) };
    bool ok = mkdtemp(demo.folder) || error_errno(err, "cannot create %s; set TMPDIR", demo.folder);
    if (ok) {
        ok = perform(&demo, rows, err);
        nftw(demo.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    }
    free(demo.folder);
    return ok;
}

static int run_demo(const struct invocation *invocation)
{
    const char *count = invocation->flags[ROWS_FLAG];
    int64_t rows = DEFAULT_ROWS;
    if (count && !(parse_quantity(OPTION_INTEGER, count, &rows) && rows > 0))
        return usage_error(&demo_command, "--rows: expected a whole number of at least 1, found \"%s\"", count);
    log_set_level(LOG_LEVEL_ERROR);
    struct error err;
    if (perform_in_scratch_folder(rows, &err))
        return EXIT_SUCCESS;
    log_error(NULL, "the demo failed: %s", err.text);
    return EXIT_FAILURE;
}

const struct command demo_command = {
    .name = "demo",
    .flags = { [ROWS_FLAG] = { "rows", "COUNT", "how many rows to send; a million by default" } },
    .summary = "send rows from Streams to Kafka and back",
    .help = "Sends rows from a Streams stand-in through Kafka to another stand-in, compares them, and shows the rate.\n"
            "It needs no server, and leaves nothing behind.",
    .run = run_demo,
};
