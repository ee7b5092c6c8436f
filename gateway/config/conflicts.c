#include "gateway/config/conflicts.h"

#include "gateway/core/files.h"

/* Each output's, and then the job's. */
static const char *reject_file(const struct job_config *job, size_t index)
{
    return index < job->output_count ? job->outputs[index].reject_file_path : job->reject_file_path;
}

static bool is_same_file(const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return true;
    if (strcmp(basename(a), basename(b)) != 0)
        return false;
    char *real_a = resolve_path(a), *real_b = resolve_path(b);
    bool is_same = strcmp(real_a, real_b) == 0;
    free(real_a);
    free(real_b);
    return is_same;
}

/* A job's default lies in a folder of its own, so only a file that was named can be another's too. */
static bool is_default(const struct job_config *job, const char *path)
{
    size_t size = strlen(job->state_dir);
    return strncmp(path, job->state_dir, size) == 0 && strcmp(path + size, "/rejects.jsonl") == 0;
}

static const char *shared_reject_file(const struct job_config *a, const struct job_config *b)
{
    for (size_t i = 0; i <= a->output_count; i++)
        for (size_t j = 0; j <= b->output_count; j++)
            if (!(is_default(a, reject_file(a, i)) && is_default(b, reject_file(b, j))) &&
                is_same_file(reject_file(a, i), reject_file(b, j)))
                return reject_file(a, i);
    return NULL;
}

bool check_no_conflicts(const struct job_config *job, const struct section *section, struct error *err)
{
    for (const struct job_config *other = job->owner->jobs; other < job; other++) {
        const char *path = shared_reject_file(job, other);
        if (path)
            return section_error(section, "reject_file_path", err,
                                 "job %s writes its rejects to %s too; give each job a file of its own", other->name,
                                 path);
        if (job->source.type == other->source.type && job->source.traits.sole_use)
            return section_error(section, "source", err, "job %s reads %s too, and only one can", other->name,
                                 job->source.traits.sole_use);
    }
    return true;
}
