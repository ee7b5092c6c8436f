/* What is read back from disk, where anything may have happened to it: the journal, rejects and Java key stores. */
#include <sys/param.h>
#include <xxhash.h>

#include "gateway/journal/reader.h"
#include "gateway/rejects/line.h"
#include "gateway/rejects/reading.h"
#include "gateway/rejects/stored.h"
#include "gateway/tls/jks.h"
#include "test/fuzz/fuzz.h"

enum { JOURNAL_ID = 1 };

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses this name */
void __wrap_source_use_decoder(struct source *source, struct batch *batch, struct decoder *decoder);

/* There is no job here to say which columns it wants. */
void __wrap_source_use_decoder(struct source *source, struct batch *batch, struct decoder *decoder)
{
    batch_set_decoder(batch, decoder);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void append_frame(const struct frame *frame, struct buffer *file)
{
    frame_write_header(frame, JOURNAL_ID, buffer_reserve(file, FRAME_HEADER_SIZE));
    file->size += FRAME_HEADER_SIZE;
    buffer_append(file, frame->payload.data, frame->payload.size);
}

/* No mutation passes a checksum, so the input only describes the file. Each line is a frame: digits for its kind, its
 * records and how far its sequence strays, then its payload. A line of any other kind goes in as it is, as damage. */
static struct bytes journal_from(struct bytes input)
{
    struct buffer file = { 0 };
    struct frame frame = { 0 };
    while (input.size) {
        struct bytes line = fuzz_take_line(&input);
        if (line.size < 3 || line.data[0] < '0' || line.data[0] > '9') {
            buffer_append(&file, line.data, line.size);
            continue;
        }
        frame.kind = (enum frame_kind)(line.data[0] - '0');
        frame.sequence += frame.records + (uint64_t)(line.data[2] - '0');
        frame.rows_before += frame.rows;
        frame.rows = frame.records = (uint32_t)(line.data[1] - '0');
        frame.payload = bytes_after(line, 3);
        if (frame.kind == FRAME_LAYOUT)
            frame.layout = XXH32(frame.payload.data, frame.payload.size, 0);
        append_frame(&frame, &file);
    }
    return fuzz_keep(&file);
}

/* Whatever the damage, reading ends, and gives no record twice or out of order. */
static void read_journal(const struct segments *segments)
{
    struct journal_reader reader;
    struct batch batch = { 0 };
    struct error err;
    uint64_t next = 0;
    reader_init(&reader, segments, &(struct source){ .subject = "fuzz" });
    reader_seek(&reader, 0, UINT64_MAX);
    for (; reader_read(&reader, &batch, &err) == READ_ROWS; batch_reset(&batch)) {
        for (const struct row *row = batch.rows; row < batch.rows + batch.count; row++) {
            expect(row->origin.offset >= next);
            expect(row->kind != ROW_BAD || (row->fault->reason && row->raw.size <= (size_t)segments->items->size));
            next = row->origin.offset + 1;
        }
    }
    batch_free(&batch);
    reader_free(&reader);
}

static void run_journal(const struct fuzz_target *target, struct bytes input)
{
    struct segments segments = { xstrdup(fuzz_folder()), JOURNAL_ID };
    char *path = segment_path(&segments, 0);
    fuzz_write_file(strrchr(path, '/') + 1, journal_from(input));
    struct journal_tail tail = { 0 };
    struct error err;
    expect(segments_load(&segments, &tail, &err));
    read_journal(&segments);
    segments_free(&segments);
    free(path);
}

static void make_journal_seeds(const struct fuzz_target *target, seed_fn *take)
{
    static const char seed[] = "100{\"schema\":\"tuple<int8 a, rstring b>\",\"punctuations\":true}\n"
                               "230\0\7\2hi\1\0\10\0\n310a\0bad\0raw\n610\0bad\0,\"format\":\"csv\"\0raw\n"
                               "WGJ1 damage\n100{\"schema\":\"tuple<int8 a>\"}\n222ab\n550\n4100123456789abcdef\ntorn";
    take(target, (struct bytes){ seed, sizeof seed - 1 });
}

static void replay_reject(const struct stored_reject *reject)
{
    struct error err;
    struct row row;
    struct schema *schema = schema_parse(bytes_of(json_text_at(reject->members, "schema")), &err);
    json_t *reading = reading_of(reject->members);
    struct decoder *decoder = schema ? reading_new_decoder(reading, schema, 16 * KIB, &err) : NULL;
    struct bytes text = fuzz_copy(bytes_of(json_text_at(reject->members, "text")));
    expect(!decoder || decode_row(decoder, text, INPUT_IS_MESSAGE, &fuzz_arena, &row, &err) == DECODE_ROW);
    decoder_release(decoder);
    json_decref(reading);
    schema_release(schema);
}

static void run_reject(const struct fuzz_target *target, struct bytes input)
{
    struct reject_key key, key_of_prefix;
    struct bytes prefix = fuzz_copy(bytes_first(input, REJECT_KEY_PREFIX));
    if (reject_parse_key(input, &key))
        expect(reject_parse_key(prefix, &key_of_prefix) && memcmp(&key, &key_of_prefix, sizeof key) == 0);
    struct stored_reject reject;
    struct error err;
    if (stored_reject_parse(input, &reject, &err))
        replay_reject(&reject);
    stored_reject_clear(&reject);
}

static void make_reject_seeds(const struct fuzz_target *target, seed_fn *take)
{
    struct error err;
    struct schema *schema = schema_parse(bytes_of("tuple<rstring a>"), &err);
    struct value value = value_of_bytes(bytes_of("x"));
    for (const struct format *const *format = formats; *format; format++) {
        struct decoder *decoder = decoder_new(*format, schema, &(struct format_options){ .separator = ';' }, &err);
        struct reject reject = { .job = "job",
                                 .position = json_null(),
                                 .fault = &(struct fault){ "a", "why" },
                                 .schema = schema,
                                 .values = decoder ? NULL : &value,
                                 .raw = bytes_of("x;y"),
                                 .decoder = decoder };
        struct buffer line = { 0 };
        reject_print(&reject, &line);
        take(target, fuzz_keep(&line));
        decoder_release(decoder);
    }
    schema_release(schema);
}

static void run_jks(const struct fuzz_target *target, struct bytes input)
{
    struct jks store;
    struct error err;
    struct buffer key = { 0 };
    if (jks_has_magic(input) && jks_parse(input, &store, &err)) {
        for (size_t i = 0; i < store.certificate_count; i++)
            expect(lies_within(store.certificates[i], input));
        expect(!store.key_count || lies_within(store.wrapped_key, input));
        expect(!jks_has_password(input, "one") || !jks_has_password(input, "another"));
        if (store.key_count && jks_unwrap_key(fuzz_copy(store.wrapped_key), "one", &key, &err))
            expect(key.size < store.wrapped_key.size);
    }
    if (jks_has_magic(input))
        jks_free(&store);
    buffer_free(&key);
}

static void make_jks_seeds(const struct fuzz_target *target, seed_fn *take)
{
    static const char seed[] = "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\2"
                               "\0\0\0\2\0\1a12345678\0\5X.509\0\0\0\4root"
                               "\0\0\0\1\0\1b12345678\0\0\0\x3f"
                               "\x30\x3d\x30\x0e\x06\x0a\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01\x05\x00\x04\x2b"
                               "twenty bytes of saltkeytwenty bytes of hash"
                               "\0\0\0\1\0\5X.509\0\0\0\3own"
                               "twenty bytes of hash";
    take(target, (struct bytes){ seed, sizeof seed - 1 });
}

const struct fuzz_target fuzz_journal = { "journal", "rows", run_journal, NULL, make_journal_seeds };
const struct fuzz_target fuzz_reject = { "reject", "rows", run_reject, NULL, make_reject_seeds };
const struct fuzz_target fuzz_jks = { "jks", "rows", run_jks, NULL, make_jks_seeds };
