#include "gateway/journal/frame.h"

#include <endian.h>
#include <sys/param.h>

#include "codec/base/checksum.h"

#include "gateway/core/files.h"

static const char magic[4] = "WGJ1";
static const size_t usual_stretch = 64 * KIB;

/* Little-endian. */
struct stored_header {
    char magic[4];
    uint32_t kind;
    uint32_t size;
    uint32_t records;
    uint64_t sequence;
    uint64_t rows_before;
    uint32_t rows;
    uint32_t layout;
    uint64_t checksum;
};

_Static_assert(sizeof(struct stored_header) == FRAME_HEADER_SIZE, "the header has no padding");

static uint64_t checksum(const struct stored_header *header, struct bytes payload, uint64_t journal_id)
{
    uint64_t of_header = XXH3_64bits_withSeed(header, offsetof(struct stored_header, checksum), journal_id);
    return htole64(XXH3_64bits_withSeed(payload.data, payload.size, of_header));
}

uint32_t layout_hash(struct bytes text)
{
    return XXH32(text.data, text.size, 0);
}

void frame_write_header(const struct frame *frame, uint64_t journal_id, char header[FRAME_HEADER_SIZE])
{
    struct stored_header stored = {
        .kind = htole32(frame->kind),
        .size = htole32((uint32_t)frame->payload.size),
        .records = htole32(frame->records),
        .sequence = htole64(frame->sequence),
        .rows_before = htole64(frame->rows_before),
        .rows = htole32(frame->rows),
        .layout = htole32(frame->layout),
    };
    memcpy(stored.magic, magic, sizeof magic);
    stored.checksum = checksum(&stored, frame->payload, journal_id);
    memcpy(header, &stored, sizeof stored);
}

/* The size of the frame that the header announces, or 0 if it is no header or the frame does not fit in `room`. */
static size_t announced_size(const struct stored_header *header, size_t room)
{
    size_t size = FRAME_HEADER_SIZE + (size_t)le32toh(header->size);
    return memcmp(header->magic, magic, sizeof magic) == 0 && size <= room ? size : 0;
}

bool frame_parse(struct bytes input, uint64_t journal_id, struct frame *frame)
{
    struct stored_header stored;
    if (input.size < sizeof stored)
        return false;
    memcpy(&stored, input.data, sizeof stored);
    if (!announced_size(&stored, input.size))
        return false;
    *frame = (struct frame){
        .kind = le32toh(stored.kind),
        .sequence = le64toh(stored.sequence),
        .records = le32toh(stored.records),
        .rows_before = le64toh(stored.rows_before),
        .rows = le32toh(stored.rows),
        .layout = le32toh(stored.layout),
        .payload = { input.data + sizeof stored, le32toh(stored.size) },
        .checksum = le64toh(stored.checksum),
    };
    return stored.checksum == checksum(&stored, frame->payload, journal_id) &&
           (frame->kind != FRAME_LAYOUT || !frame->records);
}

static bool read_stretch(const struct frame_cursor *cursor, struct arena *arena, struct bytes *stretch)
{
    size_t room = (size_t)(cursor->size - cursor->offset);
    size_t size = MIN(room, usual_stretch);
    struct stored_header header;
    if (room > size) {
        if (!read_at(cursor->fd, &header, sizeof header, cursor->offset))
            return false;
        size = MAX(size, announced_size(&header, room));
    }
    char *data = arena_alloc(arena, size);
    *stretch = (struct bytes){ data, size };
    return read_at(cursor->fd, data, size, cursor->offset);
}

size_t frame_next_candidate(struct bytes damaged)
{
    const char *found = memmem(damaged.data + 1, damaged.size - 1, magic, sizeof magic);
    if (found)
        return (size_t)(found - damaged.data);
    return damaged.size > sizeof magic ? damaged.size - sizeof magic + 1 : damaged.size;
}

enum frame_kind frame_guess_kind(struct bytes damaged)
{
    struct stored_header stored;
    memcpy(&stored, damaged.data, sizeof stored);
    return le32toh(stored.kind);
}

struct bytes frame_guess_payload(struct bytes damaged)
{
    struct bytes rest = bytes_after(damaged, FRAME_HEADER_SIZE);
    const char *next = memmem(rest.data, rest.size, magic, sizeof magic);
    return (struct bytes){ rest.data, next ? (size_t)(next - rest.data) : rest.size };
}

bool frame_cursor_read(struct frame_cursor *cursor, struct arena *arena, struct bytes *stretch, struct frame *first,
                       struct error *err)
{
    while (cursor->offset < cursor->size) {
        arena_reset(arena);
        if (!read_stretch(cursor, arena, stretch))
            return error_errno(err, "cannot read the journal");
        if (frame_parse(*stretch, cursor->journal_id, first))
            return true;
        cursor->offset += (off_t)frame_next_candidate(*stretch);
    }
    *stretch = (struct bytes){ 0 };
    return true;
}
