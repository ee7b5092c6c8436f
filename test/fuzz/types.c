/* Type strings, the handshake that carries a type as XML, and a name server's reply. */
#include <endian.h>

#include "codec/handshake.h"
#include "gateway/streams/name_server.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/random_rows.h"

enum { SEED_COUNT = 60, OFFER_HEADER_SIZE = 12 };

static void run_type(const struct fuzz_target *target, struct bytes input)
{
    struct error err;
    const struct type *type = type_parse(input, &fuzz_arena, &err);
    if (!type)
        return;
    struct bytes text = fuzz_copy(bytes_of(type_text(type, &fuzz_arena)));
    const struct type *again = type_parse(text, &fuzz_arena, &err);
    expect(again && type_equal(type, again));
    expect_same_bytes(text, bytes_of(type_text(again, &fuzz_arena)), "the canonical spelling changed");
}

static void make_type_seeds(const struct fuzz_target *target, seed_fn *take)
{
    struct random_rows random = { 1 };
    for (int i = 0; i < SEED_COUNT; i++) {
        struct schema *schema = random_schema(&random);
        take(target, bytes_of(schema->text));
        schema_release(schema);
    }
}

static struct bytes offer_bytes(const struct wire_format *offer)
{
    struct buffer out = { 0 };
    handshake_write_offer(offer, &out);
    return fuzz_keep(&out);
}

static void check_offer_again(const struct wire_format *offer)
{
    struct wire_format again = { 0 };
    struct error err;
    size_t used;
    struct bytes written = offer_bytes(offer);
    expect(handshake_read_offer(written, &again, &used, &err) == DECODE_ROW && used == written.size);
    expect(schema_equal(offer->schema, again.schema));
    expect(offer->delay_field == again.delay_field);
    expect(offer->punctuations == again.punctuations || strcmp(offer->format, "bin") != 0);
    schema_release(again.schema);
}

static void read_handshake(struct bytes input)
{
    struct wire_format offer = { 0 }, cut = { 0 };
    struct error err;
    size_t used;
    if (handshake_read_reply(input, &used, &err) == DECODE_ROW)
        expect(used <= input.size);
    if (handshake_read_offer(input, &offer, &used, &err) != DECODE_ROW)
        return;
    expect(used <= input.size);
    expect(handshake_read_offer(fuzz_copy((struct bytes){ input.data, used - 1 }), &cut, &used, &err) == DECODE_SHORT);
    if (handshake_can_offer(offer.schema, &err))
        check_offer_again(&offer);
    schema_release(offer.schema);
}

static void run_handshake(const struct fuzz_target *target, struct bytes input)
{
    struct name_entry entry;
    if (name_entry_parse(input, &fuzz_arena, &entry, &(struct error){ 0 }))
        expect(entry.address.host[0] && entry.address.port > 0 && entry.address.port <= UINT16_MAX);
    read_handshake(input);

    /* Few mutations keep the length right, so the input is also tried as the document alone. */
    struct buffer offer = { 0 };
    buffer_append_text(&offer, "mkoranda");
    buffer_append(&offer, &(uint32_t){ htobe32((uint32_t)input.size) }, sizeof(uint32_t));
    buffer_append(&offer, input.data, input.size);
    read_handshake(fuzz_keep(&offer));
}

static void make_handshake_seeds(const struct fuzz_target *target, seed_fn *take)
{
    struct random_rows random = { 1, .spl_only = true };
    for (int i = 0; i < SEED_COUNT; i++) {
        struct wire_format offer = { "bin", "", "", i % 2, i % 3, random_schema(&random) };
        take(target, bytes_after(offer_bytes(&offer), i % 10 ? OFFER_HEADER_SIZE : 0));
        schema_release(offer.schema);
    }
    for (int i = 0; i < 2; i++) {
        struct buffer reply = { 0 };
        handshake_write_reply(i ? "no" : NULL, &reply);
        take(target, fuzz_keep(&reply));
    }
}

static const char *const type_seeds[] = { "tuple< xml<\"a.xsd\"> x, decimal(5,2) \"a \"\"b\", enum{a,b} e >", NULL };

static const char *const name_seeds[] = { "[::1]:7001\n", "{\"canonicalName\":\"a\",\"port\":7001}", NULL };

const struct fuzz_target fuzz_type = { "type", "rows", run_type, type_seeds, make_type_seeds };
const struct fuzz_target fuzz_handshake = { "handshake", "handshake", run_handshake, name_seeds, make_handshake_seeds };
