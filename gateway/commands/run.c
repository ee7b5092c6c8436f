#include <signal.h>

#include "gateway/commands/command.h"
#include "gateway/file_output/stranded.h"
#include "gateway/replay/replay.h"
#include "gateway/service/process.h"
#include "gateway/service/service.h"

enum { SERVICE_FLAG };

static bool refetch_rejects(const struct config *config)
{
    bool all_are_done = true;
    for (const struct job_config *job = config->jobs; job < config->jobs + config->job_count; job++)
        if (job->source.traits.refetcher)
            all_are_done &= replay_job(job);
    return all_are_done;
}

static int serve(struct config *config, bool persistent)
{
    struct error err;
    if (!process_begin(config->state_dir, &err)) {
        log_error(NULL, "%s", err.text);
        return EXIT_FAILURE;
    }
    bool has_refetched = refetch_rejects(config);
    struct service *service = service_new(config, persistent);
    int status = EXIT_FAILURE;
    if (service_listen(service, &err)) {
        log_info(NULL, "wavegate %s runs %s, with its state in %s", WAVEGATE_VERSION, config->path, config->state_dir);
        report_stranded_jobs(config);
        status = service_run(service);
        status = status || has_refetched ? status : EXIT_FAILURE;
    } else {
        log_error(NULL, "%s", err.text);
    }
    service_free(service);
    process_end(status);
    return status;
}

static int run(const struct invocation *invocation)
{
    signal(SIGHUP, SIG_IGN); /* until the service answers it */
    struct config *config = load_config_or_log(invocation->operands[0]);
    int status = config ? serve(config, invocation->flags[SERVICE_FLAG]) : EX_CONFIG;
    config_free(config);
    return status;
}

const struct command run_command = {
    .name = "run",
    .operands = { "CONFIG" },
    .flags = { [SERVICE_FLAG] = { "service", NULL, "start a failed job again even when no other is running" } },
    .summary = "run the jobs",
    .help = "Runs the jobs in CONFIG, and ends when none is running. Each continues from where its outputs stand.\n"
            "SIGHUP reloads CONFIG. SIGTERM or Ctrl-C stops the jobs cleanly within 10 seconds.",
    .run = run,
};
