#include "gateway/file_output/bundler.h"

#include <sys/param.h>

#include "gateway/core/loop.h"
#include "gateway/file_output/spool.h"

/* They bound memory, here and in publishing. A bundle ends with the wave that gives it many files, and at once if it
 * has the most. */
enum { MANY_FILES = 8192, MAX_FILES_IN_BUNDLE = 2 * MANY_FILES };

void bundler_free(struct bundler *bundler)
{
    row_plan_free(&bundler->plan);
    file_table_free(&bundler->files);
    buffer_free(&bundler->frames);
}

void bundler_restart(struct bundler *bundler, const struct spool_state *state)
{
    bundler_free(bundler);
    *bundler = (struct bundler){
        .options = bundler->options,
        .is_remote = bundler->is_remote,
        .loader = bundler->loader,
        .state = *state,
        .inherited_size = state->bundle.largest_file,
        .inherited_files = state->bundle.file_count,
        .committed_size = state->bundle.largest_file,
        .committed_sealed = state->sealed,
    };
}

static void end_frame(struct bundler *bundler, size_t start)
{
    spool_frame_end(start, &bundler->frames);
    bundler->state.end += (int64_t)(bundler->frames.size - start);
}

void bundler_flush(struct bundler *bundler)
{
    for (size_t i = 0; bundler->gathered && i < bundler->files.count; i++) {
        struct gathered_file *file = bundler->files.files[i];
        if (!file->row_count)
            continue;
        size_t start =
            spool_frame_begin(&(struct spool_frame){ SPOOL_ROWS, file->part, file->folder }, &bundler->frames);
        encode_run(bundler->plan.encoder, buffer_bytes(&file->rows), file->row_count, &bundler->frames);
        end_frame(bundler, start);
        file->size += (int64_t)file->rows.size;
        file_table_drop_rows(&bundler->files, file);
    }
    bundler->gathered = 0;
}

static void begin_bundle(struct bundler *bundler)
{
    struct spool_state *state = &bundler->state;
    struct layout layout = bundler->plan.layout;
    layout.replaces = state->bundle.replaces = bundler->must_replace;
    layout.is_first = layout.replaces || !state->has_begun;
    layout.began_at = state->bundle.began_at = wall_clock() / 1000;
    state->bundle.fingerprint = layout_fingerprint(&layout);
    state->has_begun = true;
    bundler->must_replace = false;
    size_t start = spool_frame_begin(&(struct spool_frame){ SPOOL_BEGIN }, &bundler->frames);
    layout_encode(&layout, &bundler->frames);
    end_frame(bundler, start);
}

static void end_bundle(struct bundler *bundler, const char *checkpoint)
{
    if (!bundle_is_open(&bundler->state))
        return;
    bundler_flush(bundler);
    struct spool_frame end = { SPOOL_END, .payload = bytes_of(checkpoint) };
    end_frame(bundler, spool_frame_begin(&end, &bundler->frames));
    bundler->state = (struct spool_state){ bundler->state.end, bundler->state.end, .has_begun = true };
    file_table_free(&bundler->files);
    bundler->inherited_size = bundler->inherited_files = bundler->committed_size = 0;
    bundler->is_full = false;
}

bool bundler_use_schema(struct bundler *bundler, struct schema *schema, struct error *err)
{
    if (bundler->plan.layout.parts && (!schema || schema == bundler->plan.schema))
        return true;
    bundler_flush(bundler);
    if (!row_plan_make(&bundler->plan, bundler->options, bundler->is_remote, bundler->loader, schema, err))
        return false;
    if (schema && bundle_is_open(&bundler->state))
        bundler->is_full |= layout_fingerprint(&bundler->plan.layout) != bundler->state.bundle.fingerprint;
    return true;
}

void bundler_replace(struct bundler *bundler)
{
    end_bundle(bundler, "");
    bundler->must_replace = true;
}

bool bundler_add_row(struct bundler *bundler, const struct value *values, struct error *err)
{
    struct spool_state *state = &bundler->state;
    uint32_t part;
    const struct value *placed = row_plan_place(&bundler->plan, values, &part, err);
    if (!placed)
        return false;
    if (UNLIKELY(bundler->is_full))
        end_bundle(bundler, "");
    if (UNLIKELY(!bundle_is_open(state)))
        begin_bundle(bundler);

    struct gathered_file *file = file_table_get(&bundler->files, buffer_bytes(&bundler->plan.folder), part);
    state->bundle.file_count = bundler->inherited_files + (int64_t)bundler->files.count;
    bundler->is_full = state->bundle.file_count >= MAX_FILES_IN_BUNDLE;
    size_t before = file->rows.size;
    if (!row_plan_encode(&bundler->plan, placed, &file->rows, err))
        return false;
    file->row_count++;
    bundler->gathered += file->rows.size - before;
    int64_t size =
        (file->size + (int64_t)file->rows.size) * (bundler->plan.layout.merges ? bundler->plan.layout.parts : 1);
    state->bundle.largest_file = MAX(state->bundle.largest_file, bundler->inherited_size + size);
    return true;
}

static bool reaches_roll_size(const struct bundler *bundler, int64_t size)
{
    return bundler->options->roll_size && size >= bundler->options->roll_size;
}

/* A remote record must name the very position that its files reach, and only a commit has a position. So there a bundle
 * ends inside a commit only if the commit fills it alone, and then the rest of the commit is published too. */
void bundler_end_wave(struct bundler *bundler)
{
    int64_t earlier = bundler->is_remote ? bundler->committed_size : 0;
    bundler->is_full |= reaches_roll_size(bundler, bundler->state.bundle.largest_file - earlier) ||
                        bundler->state.bundle.file_count >= MANY_FILES;
}

static bool too_much_waits(const struct bundler *bundler)
{
    int64_t most = bundler->options->max_waiting_size;
    return most && bundler->state.end - bundler->state.sealed >= most;
}

void bundler_commit(struct bundler *bundler, const char *checkpoint, bool seals)
{
    struct spool_state *state = &bundler->state;
    if (bundler->must_replace || !state->has_begun)
        begin_bundle(bundler);
    bundler_flush(bundler);
    if (seals || bundler->is_full || too_much_waits(bundler) ||
        reaches_roll_size(bundler, state->bundle.largest_file) ||
        (bundler->is_remote && state->sealed != bundler->committed_sealed))
        end_bundle(bundler, checkpoint);
    bundler->committed_size = state->bundle.largest_file;
    bundler->committed_sealed = state->sealed;
}
