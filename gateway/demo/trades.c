#include "gateway/demo/trades.h"

#include <endian.h>
#include <inttypes.h>
#include <xxhash.h>

enum { TUPLE_TAG = 0, WINDOW_TAG = 1, FIRST_SECOND = 1700000000 };

static void append_number(struct buffer *out, uint64_t number, size_t size)
{
    uint64_t big_endian = htobe64(number);
    buffer_append(out, (const char *)&big_endian + sizeof big_endian - size, size);
}

static void append_float(struct buffer *out, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    append_number(out, bits, sizeof bits);
}

/* A string under 128 bytes has a length of one byte. */
static void append_string(struct buffer *out, const char *text)
{
    append_number(out, strlen(text), 1);
    buffer_append_text(out, text);
}

void trades_append(struct trades *trades, struct buffer *out)
{
    static const char *const symbols[] = { "ACME", "GLOBX", "INIT", "HOOLI", "WONKA", "STARK", "UMBR" };
    static const char *const venues[] = { "XNYS", "XLON", "XTKS" };
    static const char *const accounts[] = { "A-100482", "A-273310", "B-550019", "C-908127", "C-331764" };
    static const char *const notes[] = { "", "fill or kill", "the \"usual\" desk", "Zürich → 東京", "two\nlines" };

    uint64_t id = (uint64_t)trades->done++;
    uint64_t random = XXH3_64bits(&id, sizeof id);
    append_number(out, TUPLE_TAG, 1);
    append_number(out, id, 8);
    append_number(out, FIRST_SECOND + id / 1000, 8);
    append_number(out, random % 1000000000, 4);
    append_number(out, 0, 4); /* the timestamp's machine id */
    append_string(out, symbols[random % COUNT_OF(symbols)]);
    append_float(out, (double)(random % 100000) / 100);
    append_number(out, 1 + (random >> 20) % 5000, 4);
    append_number(out, (random >> 40) % 2, 1);
    append_string(out, venues[random % COUNT_OF(venues)]);
    append_string(out, accounts[(random >> 8) % COUNT_OF(accounts)]);
    append_float(out, (double)(random >> 11) * 0x1p-53);
    append_string(out, notes[(random >> 16) % COUNT_OF(notes)]);
    if (trades->done % TRADES_PER_WINDOW == 0 || trades->done == trades->total)
        append_number(out, WINDOW_TAG, 1);
}

bool trades_compare(struct trades *trades, struct bytes *arrived, struct error *err)
{
    struct buffer expected = { 0 };
    bool same = true;
    while (same && trades->done < trades->total) {
        struct trades next = *trades;
        expected.size = 0;
        trades_append(&next, &expected);
        if (arrived->size < expected.size)
            break;
        same = memcmp(arrived->data, expected.data, expected.size) == 0;
        if (same) {
            *trades = next;
            *arrived = bytes_after(*arrived, expected.size);
        }
    }
    buffer_free(&expected);
    if (!same)
        return error_set(err, "row %" PRId64 " did not come back as it was sent", trades->done + 1);
    return trades->done < trades->total || arrived->size == 0 || error_set(err, "more came back than was sent");
}
