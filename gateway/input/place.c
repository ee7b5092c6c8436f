#include "gateway/input/place.h"

#include <zlib.h>

#include "codec/stream/row_reader.h"

json_t *place_to_json(const struct place *place)
{
    if (!place->file)
        return allocated(json_object());
    const struct last_record *record = &place->record;
    return allocated(json_pack("{s:o, s:I, s:I, s:b, s:I, s:[I, I, i], s:I, s:I, s:I}", "file",
                               json_of_text(place->name), "offset", (json_int_t)place->offset, "lines",
                               (json_int_t)place->line_ends, "end", place->is_at_end, "crc",
                               (json_int_t)place->checksum, "record", (json_int_t)record->offset,
                               (json_int_t)record->line_ends, (int)record->fate, "id", (json_int_t)place->file, "stamp",
                               (json_int_t)place->stamp, "after", (json_int_t)place->after));
}

static uint64_t item_of(const json_t *array, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(array, index));
}

struct place place_from_json(const json_t *json)
{
    const json_t *record = json_object_get(json, "record");
    return (struct place){
        .file = (uint64_t)json_integer_at(json, "id"),
        .name = json_text_at(json, "file"),
        .stamp = (uint64_t)json_integer_at(json, "stamp"),
        .after = (uint64_t)json_integer_at(json, "after"),
        .offset = (uint64_t)json_integer_at(json, "offset"),
        .line_ends = (uint64_t)json_integer_at(json, "lines"),
        .checksum = (uint32_t)json_integer_at(json, "crc"),
        .is_at_end = json_is_true(json_object_get(json, "end")),
        .record = { item_of(record, 0), item_of(record, 1), item_of(record, 2) },
    };
}

uint32_t checksum_continue(uint32_t checksum, struct bytes bytes)
{
    return bytes.size ? (uint32_t)crc32_z(checksum, (const Bytef *)bytes.data, bytes.size) : checksum;
}

/* Rows mostly lie side by side in memory, and long runs are much the cheapest to sum. */
static void pass_bytes(struct place *place, const struct row *row, const struct row *end)
{
    while (row < end) {
        struct bytes run = bytes_after(row->raw, (size_t)(place->offset - row->origin.offset));
        while (++row < end && row->raw.data == run.data + run.size)
            run.size += row->raw.size;
        place->offset += run.size;
        place->line_ends += line_ends_in(run);
        place->checksum = checksum_continue(place->checksum, run);
    }
}

void place_pass(struct place *place, const struct row *rows, size_t count)
{
    const struct row *last = rows + count;
    while (last > rows && last[-1].kind == ROW_SKIPPED)
        last--;
    if (last > rows) {
        pass_bytes(place, rows, --last);
        struct last_record *record = &place->record;
        if (!record->fate || record->offset != last->origin.offset)
            *record = (struct last_record){ last->origin.offset, place->line_ends, RECORD_REJECTED };
        if (last->kind != ROW_BAD)
            record->fate = RECORD_DELIVERED;
    }
    pass_bytes(place, last, rows + count);
}
