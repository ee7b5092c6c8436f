#include "gateway/sql/refetch.h"

#include "gateway/replay/round.h"
#include "gateway/replay/source.h"
#include "gateway/sql/content.h"

struct refetch {
    struct replay_source replay;
    struct sql_reader reader;
    struct sql_content content;
    size_t line_size; /* of the reject whose row is being fetched; or 0 */
    char *output;     /* to which that is owed; NULL for all */
};

static struct refetch *refetch_of(struct source *source)
{
    return CONTAINER_OF(source, struct refetch, replay.base);
}

static void create(struct source *source)
{
    const struct round *round = source->options;
    sql_reader_init(&refetch_of(source)->reader, source, round->original->source.options, source_readable);
}

static void destroy(struct source *source)
{
    struct refetch *refetch = refetch_of(source);
    sql_content_stop(&refetch->content);
    sql_reader_free(&refetch->reader);
    free(refetch->output);
    replay_close(source);
}

static bool seek(struct source *source, const json_t *from, const json_t *until, struct error *err)
{
    struct refetch *refetch = refetch_of(source);
    sql_content_stop(&refetch->content);
    sql_reader_stop(&refetch->reader);
    refetch->line_size = 0;
    return replay_seek(source, from, until, err);
}

/* READ_WAIT once the row is asked for. A reject that has no id ends as one whose row is not found. */
static enum read_result ask_for_next(struct refetch *refetch, struct error *err)
{
    struct replay_source *replay = &refetch->replay;
    struct stored_reject reject = { 0 };
    bool is_read =
        replay->next >= replay->until || replay_read_reject(replay, replay->next, &reject, &refetch->line_size, err);
    json_t *id = is_read && reject.id.size ? json_loadb(reject.id.data, reject.id.size, JSON_DECODE_ANY, NULL) : NULL;
    bool has_id = json_is_integer(id) || json_is_string(id) ||
                  (json_is_array(id) && json_array_size(id) > 1 && !refetch->reader.options->failed_id_query);
    free(refetch->output);
    refetch->output = owed_to(reject.members) ? xstrdup(owed_to(reject.members)) : NULL;
    if (has_id)
        sql_reader_fetch(&refetch->reader, id);
    json_decref(id);
    stored_reject_clear(&reject);
    return !is_read ? READ_FAILED : has_id ? READ_WAIT : READ_END;
}

static enum read_result read_row(struct source *source, struct batch *batch, struct error *err)
{
    struct refetch *refetch = refetch_of(source);
    enum read_result result = refetch->line_size ? sql_content_read(&refetch->content, &refetch->reader, batch, err)
                                                 : ask_for_next(refetch, err);
    if (!refetch->line_size || (result != READ_ROWS && result != READ_END))
        return result;
    if (result == READ_END) {
        error_set(err, "the query finds no row with this id, or more than one");
        *batch_next_row(batch) = (struct row){ 0 };
        row_set_bad(&batch->rows[batch->count++], &batch->arena, err);
    }
    batch->only_output = refetch->output ? arena_copy(&batch->arena, bytes_of(refetch->output)) : NULL;
    batch->rows[0].origin = (struct origin){ refetch->replay.next, refetch->replay.next + refetch->line_size };
    refetch->replay.next += refetch->line_size;
    refetch->line_size = 0;
    return READ_ROWS;
}

const struct source_type sql_refetch_type = {
    .size = sizeof(struct refetch),
    .create = create,
    .destroy = destroy,
    .seek = seek,
    .read = read_row,
    REPLAY_SOURCE_OPERATIONS,
};
