#include "codec/handshake.h"

#include "codec/bin/layout.h"
#include "codec/wire_format/xml.h"

static const char magic[] = "mkoranda";

enum {
    MAGIC_SIZE = sizeof magic - 1,
    LENGTH_SIZE = 4,
    STATUS_ACCEPTED = 0,
    STATUS_REFUSED = 1,
    QUOTED_REFUSAL_MAX = 400,
};

static void write_with_length(struct bytes body, struct buffer *out)
{
    bin_store(buffer_reserve(out, sizeof(uint64_t)), body.size, LENGTH_SIZE);
    out->size += LENGTH_SIZE;
    buffer_append(out, body.data, body.size);
}

void handshake_write_offer(const struct wire_format *offer, struct buffer *out)
{
    struct buffer document = { 0 };
    wire_format_write_xml(offer, &document);
    buffer_append_text(out, magic);
    write_with_length(buffer_bytes(&document), out);
    buffer_free(&document);
}

void handshake_write_reply(const char *refusal, struct buffer *out)
{
    buffer_append_text(out, magic);
    buffer_append_byte(out, refusal ? STATUS_REFUSED : STATUS_ACCEPTED);
    write_with_length(bytes_of(refusal ? refusal : ""), out);
}

/* A message is the magic, a status if it is a reply, a length and the body. */
static enum decode_result read_message(struct bytes input, size_t status_size, struct bytes *body, size_t *used,
                                       struct error *err)
{
    if (input.size && memcmp(input.data, magic, input.size < MAGIC_SIZE ? input.size : MAGIC_SIZE) != 0) {
        error_set(err, "the peer sent something other than a handshake: set confirmWireFormat: true on its operator, "
                       "or give a schema and set confirm_wire_format: false");
        return DECODE_CORRUPT;
    }
    size_t header_size = MAGIC_SIZE + status_size + LENGTH_SIZE;
    if (input.size < header_size)
        return DECODE_SHORT;
    size_t size = bin_load(input.data + header_size - LENGTH_SIZE, LENGTH_SIZE);
    if (size > HANDSHAKE_MAX_SIZE) {
        error_set(err, "the peer announced a handshake of %zu bytes, and the limit is %zu", size, HANDSHAKE_MAX_SIZE);
        return DECODE_CORRUPT;
    }
    if (input.size - header_size < size)
        return DECODE_SHORT;
    *body = (struct bytes){ input.data + header_size, size };
    *used = header_size + size;
    return DECODE_ROW;
}

enum decode_result handshake_read_offer(struct bytes input, struct wire_format *offer, size_t *used, struct error *err)
{
    struct bytes document;
    *offer = (struct wire_format){ 0 };
    enum decode_result result = read_message(input, 0, &document, used, err);
    if (result != DECODE_ROW || wire_format_read_xml(document, offer, err))
        return result;
    error_wrap(err, "the peer's handshake offer");
    return DECODE_CORRUPT;
}

enum decode_result handshake_read_reply(struct bytes input, size_t *used, struct error *err)
{
    struct bytes message;
    enum decode_result result = read_message(input, 1, &message, used, err);
    if (result != DECODE_ROW || input.data[MAGIC_SIZE] == STATUS_ACCEPTED)
        return result;
    if (!message.size)
        message = bytes_of("it gave no reason");
    error_set(err, "the peer refused the handshake: %.*s",
              message.size < QUOTED_REFUSAL_MAX ? (int)message.size : QUOTED_REFUSAL_MAX, message.data);
    return DECODE_CORRUPT;
}

/* The client does not look inside an optional, or inside a map. */
static bool check_comparable(const struct type *type, struct error *err)
{
    if (type->optional || !type_is_composite(type))
        return true;
    if (type->kind == TYPE_MAP && (wire_format_is_scalar(type->key) || wire_format_is_scalar(type->element)))
        return error_set(err, "a Streams operator with role: client crashes when a handshake offers it a map with a "
                              "scalar key or value: give the operator role: server, or set confirm_wire_format: false");
    if (type->kind != TYPE_TUPLE)
        return type->kind == TYPE_MAP || check_comparable(type->element, err);
    for (uint32_t i = 0; i < type->count; i++)
        if (!check_comparable(type->fields[i].type, err))
            return error_in_column(err, type->fields[i].name);
    return true;
}

bool handshake_can_offer(const struct schema *schema, struct error *err)
{
    return type_check_spl(schema->tuple, err) && check_comparable(schema->tuple, err);
}
