#include "gateway/replay/round.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/engine/checkpoint.h"
#include "gateway/engine/ledger.h"
#include "gateway/replay/source.h"

struct copying {
    const struct job_config *job;
    FILE *file;
    int64_t round;
    size_t orphans;
};

static bool has_output(const struct job_config *job, const char *name)
{
    for (size_t i = 0; i < job->output_count; i++)
        if (strcmp(job->outputs[i].name, name) == 0)
            return true;
    return false;
}

static bool copy_entry(const struct backlog_entry *entry, void *context, struct error *err)
{
    struct copying *copying = context;
    struct bytes line = entry->reject->line;
    size_t index;
    json_t *refusal;
    json_array_foreach (entry->refusals, index, refusal) {
        const char *output = json_string_value(json_object_get(refusal, "output"));
        if (output && !has_output(copying->job, output)) {
            copying->orphans++;
            continue;
        }
        fwrite(line.data, 1, line.size - 1, copying->file);
        fprintf(copying->file, ",\"round\":%" PRId64, copying->round);
        if (output)
            fprintf(copying->file, ",\"" OWED_TO "\":\"%s\"", output);
        fputs("}\n", copying->file);
    }
    return true;
}

static bool write_copy(const struct round *round, const struct backlog *backlog, const char *path, struct error *err)
{
    if (!replace_file(path, (struct bytes){ 0 }, err))
        return false;
    struct copying copying = { round->original, fopen(path, "we"), wall_clock() };
    if (!copying.file)
        return error_errno(err, "cannot write %s", path);
    bool ok = backlog_list(backlog, copy_entry, &copying, err) &&
              ((fflush(copying.file) == 0 && !ferror(copying.file)) || error_errno(err, "cannot write %s", path));
    fclose(copying.file);
    if (copying.orphans)
        log_warning(NULL, "rejects left alone because job %s no longer has their output: %zu", round->job.name,
                    copying.orphans);
    return ok && sync_path(path, err);
}

static bool remove_file(const struct round *round, const char *path, struct error *err)
{
    return (unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot remove %s", path)) &&
           sync_path(round->replay.folder, err);
}

static bool begin(struct round *round, const struct backlog *backlog, struct error *err)
{
    const char *draft = arena_format(&round->arena, "%s.draft", round->rows_path);
    return make_folders(round->replay.folder, 0700, err) && sync_path(round->job.state_dir, err) &&
           remove_file(round, round->job.reject_file_path, err) && write_copy(round, backlog, draft, err) &&
           (rename(draft, round->rows_path) == 0 || error_errno(err, "cannot write %s", round->rows_path)) &&
           sync_path(round->replay.folder, err);
}

/* Only a row that is owed to an output brings it in, so that the outage of another holds nothing up. */
static bool survey_row(const struct stored_reject *reject, void *context, struct error *err)
{
    struct round *round = context;
    const char *wanted = owed_to(reject->members);
    if (!round->row_count++)
        round->identity = arena_format(&round->arena, "replay %" PRId64, json_integer_at(reject->members, "round"));
    for (size_t i = 0; i < round->original->output_count; i++) {
        struct output_config output = round->original->outputs[i];
        output.reject_file_path = round->job.reject_file_path;
        output.abort_after_rows = 0;
        if ((!wanted || strcmp(wanted, output.name) == 0) && !has_output(&round->job, output.name))
            round->job.outputs[round->job.output_count++] = output;
    }
    return !wanted || has_output(&round->job, wanted) ||
           error_set(err, "an interrupted replay has rows for the output %s; put that back until it is over", wanted);
}

/* The job's first commit may replace what its outputs hold, and rows that were replayed before it too. */
static bool read_job_record(struct round *round, struct error *err)
{
    json_t *record = ledger_read(round->job.state_dir, err);
    if (!record)
        return false;
    struct checkpoint committed = { 0 };
    checkpoint_from_json(&committed, json_object_get(record, "committed"));
    bool has_begun = checkpoint_is_set(&committed) && (committed.rows || !committed.at_beginning);
    bool is_shared = committed.is_shared || round->original->source.traits.is_shared;
    round->replay.job_source = arena_copy(&round->arena, bytes_of(json_text_at(record, "source")));
    checkpoint_clear(&committed);
    json_decref(record);
    if (is_shared)
        return error_set(err, "the job is shared, so another instance may have the same rejects, or have delivered "
                              "them; gather `wavegate rejects list --json` from every instance, and send each mended "
                              "row to the source's topic once");
    return has_begun || error_set(err, "the job has yet to commit its first rows; resume it if it is held, and run it");
}

static void derive_job(struct round *round)
{
    struct job_config *job = &round->job;
    round->replay.folder = arena_format(&round->arena, "%s/replay", job->state_dir);
    round->rows_path = arena_format(&round->arena, "%s/rows.jsonl", round->replay.folder);
    job->replay = &round->replay;
    job->source.type = job->source.traits.refetcher ? job->source.traits.refetcher : &replay_source_type;
    job->source.traits = (struct source_traits){ 0 };
    job->source.options = round;
    job->outputs = arena_calloc(&round->arena, job->output_count, sizeof *job->outputs);
    job->output_count = 0;
    job->reject_file_path = arena_format(&round->arena, "%s/refused.jsonl", round->replay.folder);
    job->reject_file_max_size = job->abort_after_rejects = 0;
    if (job->mark_end_of_wave != MARK_NO)
        job->mark_end_of_wave = MARK_END_OF_INPUT;
}

bool round_open(struct round *round, const struct job_config *job, const struct backlog *backlog, struct error *err)
{
    *round = (struct round){ .job = *job, .original = job };
    derive_job(round);
    round->was_interrupted = access(round->rows_path, F_OK) == 0;
    return read_job_record(round, err) && (round->was_interrupted || begin(round, backlog, err)) &&
           stored_rejects_read(round->rows_path, survey_row, round, err) &&
           (round->row_count || remove_file(round, round->rows_path, err));
}

static bool clear_row(const struct stored_reject *reject, void *backlog, struct error *err)
{
    backlog_clear(backlog, reject->key, owed_to(reject->members));
    return true;
}

static bool refuse_row(const struct stored_reject *reject, void *backlog, struct error *err)
{
    const json_t *position = json_object_get(reject->members, "position");
    const char *output = json_string_value(json_object_get(reject->members, "output"));
    backlog_refuse(backlog, json_text_at(position, "key"), output ? output : owed_to(position), reject);
    return true;
}

bool round_close(const struct round *round, struct backlog *backlog, struct error *err)
{
    return stored_rejects_read(round->rows_path, clear_row, backlog, err) &&
           stored_rejects_read(round->job.reject_file_path, refuse_row, backlog, err) && backlog_save(backlog, err) &&
           remove_file(round, round->rows_path, err) && remove_file(round, round->job.reject_file_path, err);
}

void round_free(struct round *round)
{
    arena_free(&round->arena);
}
