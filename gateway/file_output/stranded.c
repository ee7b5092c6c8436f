#include "gateway/file_output/stranded.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "gateway/core/log.h"
#include "gateway/file_output/local.h"
#include "gateway/file_output/store.h"
#include "gateway/file_output/writer.h"

bool error_rows_wait(struct error *err, const char *target, const char *folder)
{
    return error_set(err,
                     "committed rows for %s wait in %s, until the job runs with that output's name and path; to give "
                     "them up instead, remove that folder",
                     target, folder);
}

/* A writer that a reload has dropped holds the lock while it publishes, and reports for itself if it cannot. */
static bool is_in_use(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_locked = flock(fd, LOCK_SH | LOCK_NB) != 0;
    close(fd);
    return is_locked;
}

static bool check_folder(const char *folder, struct error *err)
{
    char *target = NULL;
    bool ok = is_in_use(folder) ||
              (store_find_waiting_rows(folder, &target, err) && (!target || error_rows_wait(err, target, folder)));
    free(target);
    return ok;
}

struct search {
    const struct job_config *job;
    struct arena arena;
    bool ok;
    struct error *err;
};

static bool visit_spool(void *context, const char *name, struct file_status status)
{
    struct search *search = context;
    const struct job_config *job = search->job;
    if (status.kind != FILE_FOLDER || !has_prefix(name, STATE_FOLDER_PREFIX))
        return true;
    const char *folder = arena_format(&search->arena, "%s/%s", job->state_dir, name);
    for (const struct output_config *output = job->outputs; output < job->outputs + job->output_count; output++)
        if (output->type->open == file_sink_open && strcmp(folder, state_folder_of(job, output, &search->arena)) == 0)
            return true;
    search->ok = check_folder(folder, search->err);
    return search->ok;
}

bool check_for_stranded_rows(const struct job_config *job, struct error *err)
{
    struct search search = { job, .ok = true, .err = err };
    bool ok = local_files.type->list(&local_files, job->state_dir, visit_spool, &search, err) && search.ok;
    arena_free(&search.arena);
    return ok;
}

static bool visit_job(void *context, const char *name, struct file_status status)
{
    const struct config *config = context;
    for (size_t i = 0; i < config->job_count; i++)
        if (strcmp(config->jobs[i].name, name) == 0)
            return true;
    char *folder = xformat("%s/%s", config->state_dir, name);
    struct error err;
    if (status.kind == FILE_FOLDER && !check_for_stranded_rows(&(struct job_config){ name, folder }, &err))
        log_warning(NULL, "job %s: %s", name, err.text);
    free(folder);
    return true;
}

void report_stranded_jobs(const struct config *config)
{
    struct error err;
    if (!local_files.type->list(&local_files, config->state_dir, visit_job, (void *)config, &err))
        log_warning(NULL, "%s", err.text);
}
