/* A journal that is cut or changed at any byte gives each record or names it as lost. Only what was never synced may go
 * without a word. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/core/blocking.h"
#include "gateway/core/files.h"
#include "gateway/core/loop.h"
#include "gateway/journal/reader.h"
#include "gateway/journal/writer.h"
#include "test/unit/checks.h"

enum { FRAMES = 3, ROWS_OF_A_FRAME = 2, ROWS = FRAMES * ROWS_OF_A_FRAME };

static char folder[] = "/dev/shm/wavegate-journal-XXXXXX"; /* where a sync costs nothing */
static char *file_path, *mark_path;
static struct buffer file, mark;
static size_t frame_ends[FRAMES], first_frame_start;

/* There is no job here to say which columns it wants. */
void source_use_decoder(struct source *source, struct batch *batch, struct decoder *decoder)
{
    batch_set_decoder(batch, decoder);
}

static void ignore(void *context)
{
}

static struct segments load(struct journal_tail *tail)
{
    struct segments segments = { .folder = xstrdup(folder) };
    struct error err;
    assert_true(segments_load(&segments, tail, &err));
    return segments;
}

/* Each row is one byte, which is its number. */
static int write_journal(void **state)
{
    assert_non_null(mkdtemp(folder));
    loop_init();
    struct segments segments = load(&(struct journal_tail){ 0 });
    static const struct writer_events events = { ignore, ignore };
    struct journal_writer *writer = writer_new(&segments, MIB, "test", &events, NULL);
    struct buffer layout = { 0 };
    layout_print(schema_from("tuple<uint8 n>"), &(struct format_options){ 0 }, &layout);
    writer_append(writer, (struct frame){ .kind = FRAME_LAYOUT, .payload = buffer_bytes(&layout) });
    first_frame_start = (size_t)writer_size(writer);
    for (size_t i = 0; i < FRAMES; i++) {
        const char rows[ROWS_OF_A_FRAME] = { (char)(2 * i), (char)(2 * i + 1) };
        struct frame frame = { FRAME_RECORDS, .records = sizeof rows, .rows = sizeof rows,
                               .payload = { rows, sizeof rows } };
        writer_append(writer, frame);
        frame_ends[i] = (size_t)writer_size(writer);
    }
    writer_free(writer);
    assert_true(loop_settle(60 * SECOND));

    struct error err;
    file_path = segment_path(&segments, 0);
    mark_path = xformat("%s/synced", folder);
    assert_true(read_file(file_path, &file, &err) && read_file(mark_path, &mark, &err));
    buffer_free(&layout);
    segments_free(&segments);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static int remove_journal(void **state)
{
    blocking_shutdown();
    loop_free();
    char *reserve = xformat("%s.reserve", folder);
    remove(reserve);
    free(reserve);
    return nftw(folder, remove_entry, 1, FTW_DEPTH);
}

/* A digit for each row that arrives, and a ? for each that is named as lost. */
static void describe_rows(const struct segments *segments, char *out)
{
    struct journal_reader reader;
    struct batch batch = { 0 };
    struct error err;
    enum read_result result;
    size_t count = 0;
    reader_init(&reader, segments, &(struct source){ .subject = "test" });
    reader_seek(&reader, 0, UINT64_MAX);
    for (; (result = reader_read(&reader, &batch, &err)) == READ_ROWS; batch_reset(&batch))
        for (const struct row *row = batch.rows; row < batch.rows + batch.count; row++)
            while (count <= row->origin.offset && count < ROWS)
                out[count++] = (char)(row->kind == ROW_DATA ? '0' + row->raw.data[0] : '?');
    assert_int_equal(result, READ_WAIT);
    batch_free(&batch);
    reader_free(&reader);
}

static void expect_rows(struct bytes contents, struct bytes mark_contents, const char *expected)
{
    struct error err;
    char found[ROWS + 1] = { 0 };
    assert_true(replace_file(file_path, contents, &err) && replace_file(mark_path, mark_contents, &err));
    struct segments segments = load(&(struct journal_tail){ 0 });
    int log = dup(STDERR_FILENO);
    close(STDERR_FILENO); /* each loss is logged */
    assert_int_equal(open("/dev/null", O_WRONLY), STDERR_FILENO);
    describe_rows(&segments, found);
    dup2(log, STDERR_FILENO);
    close(log);
    assert_string_equal(found, expected);
    segments_free(&segments);
}

static size_t whole_frames_in(size_t size)
{
    size_t count = 0;
    while (count < FRAMES && frame_ends[count] <= size)
        count++;
    return count;
}

static void an_unsynced_file_that_is_cut_at_any_byte_is_trimmed(void **state)
{
    static const char *const expected[] = { "", "01", "0123", "012345" };
    for (size_t size = 0; size <= file.size; size++)
        expect_rows((struct bytes){ file.data, size }, bytes_of(""), expected[whole_frames_in(size)]);
}

static void a_synced_file_that_is_cut_at_any_byte_names_its_loss(void **state)
{
    static const char *const expected[] = { "??????", "01????", "0123??", "012345" };
    for (size_t size = 0; size <= file.size; size++)
        expect_rows((struct bytes){ file.data, size }, buffer_bytes(&mark), expected[whole_frames_in(size)]);
}

static void a_flipped_bit_costs_its_frame_and_in_a_layout_nothing(void **state)
{
    static const char *const expected[FRAMES + 1] = { "??2345", "01??45", "0123??" };
    for (size_t at = 0; at < file.size; at++) {
        file.data[at] = (char)(file.data[at] ^ 1 << at % 8);
        expect_rows(buffer_bytes(&file), buffer_bytes(&mark),
                    at < first_frame_start ? "012345" : expected[whole_frames_in(at)]);
        file.data[at] = (char)(file.data[at] ^ 1 << at % 8);
    }
}

static void a_flipped_bit_in_the_mark_costs_nothing(void **state)
{
    for (size_t at = 0; at < mark.size; at++) {
        mark.data[at] ^= 1;
        expect_rows(buffer_bytes(&file), buffer_bytes(&mark), "012345");
        mark.data[at] ^= 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unsynced_file_that_is_cut_at_any_byte_is_trimmed),
        cmocka_unit_test(a_synced_file_that_is_cut_at_any_byte_names_its_loss),
        cmocka_unit_test(a_flipped_bit_costs_its_frame_and_in_a_layout_nothing),
        cmocka_unit_test(a_flipped_bit_in_the_mark_costs_nothing),
    };
    return cmocka_run_group_tests(tests, write_journal, remove_journal);
}
