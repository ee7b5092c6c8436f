#include <inttypes.h>
#include <unistd.h>

#include "gateway/commands/command.h"
#include "gateway/journal/inspect.h"
#include "gateway/journal/salvage.h"
#include "gateway/journal/segments.h"

static bool inspect(const char *folder, struct error *err)
{
    struct buffer text = { 0 };
    bool ok = journal_inspect(folder, &text, err);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return ok;
}

static bool salvage(const char *folder, const struct job_config *job, struct error *err)
{
    uint64_t count;
    if (!journal_salvage(folder, job, stdout, &count, err))
        return false;
    log_info(NULL, "salvaged %" PRIu64 " rows", count);
    return true;
}

static bool asks_for(const struct invocation *invocation, const char *action)
{
    return strcmp(invocation->operands[0], action) == 0;
}

static int look_at_journal(const struct invocation *invocation, const struct config *config,
                           const struct job_config *job)
{
    struct error err;
    char *folder = segments_folder(job->state_dir);
    bool ok = access(folder, F_OK) == 0 || error_errno(&err, "job %s has no journal at %s", job->name, folder);
    ok = ok && (asks_for(invocation, "inspect") ? inspect(folder, &err) : salvage(folder, job, &err));
    if (!ok)
        log_error(NULL, "%s", err.text);
    free(folder);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int journal(const struct invocation *invocation)
{
    if (!asks_for(invocation, "inspect") && !asks_for(invocation, "salvage"))
        return usage_error(&journal_command, "expected inspect or salvage, found \"%s\"", invocation->operands[0]);
    return act_on_job(invocation, invocation->operands[1], invocation->operands[2], look_at_journal);
}

const struct command journal_command = {
    .name = "journal",
    .operands = { "inspect|salvage", "CONFIG", "JOB" },
    .summary = "list a journal, or read its damaged parts",
    .help = "inspect lists the files of JOB's journal, with their records, schemas and damage.\n"
            "salvage prints, as the JSON lines of a reject file, the rows that can still be decoded from the damaged\n"
            "parts. Check them, add them to the reject file, and use `wavegate rejects replay`.\n"
            "Neither changes anything.",
    .run = journal,
};
