#include "gateway/rejects/line.h"

#include <inttypes.h>
#include <time.h>

#include "codec/json/value_text.h"
#include "codec/scalar/base64.h"
#include "codec/scalar/calendar.h"
#include "codec/scalar/utf8.h"
#include "gateway/rejects/reading.h"

static const char opening[] = "{\"version\":1,\"key\":\"";

/* Takes the reference to `value`. */
static void add_member(const char *name, json_t *value, struct buffer *out)
{
    buffer_printf(out, ",\"%s\":", name);
    json_append(value, out);
    json_decref(value);
}

static void add_text(const char *name, const char *text, struct buffer *out)
{
    add_member(name, text ? json_of_text(text) : json_null(), out);
}

static void add_time(struct buffer *out)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct value value = { .seconds = now.tv_sec, .nanos = (uint32_t)now.tv_nsec };
    char text[CALENDAR_TEXT_MAX];
    struct error ignored;
    const char *end = calendar_print(TYPE_TIMESTAMP, &value, text, &ignored);
    add_member("time", json_stringn(text, end ? (size_t)(end - text) : 0), out);
}

static void add_bytes(struct bytes bytes, struct buffer *out)
{
    buffer_append_text(out, ",\"bytes\":\"");
    char *start = buffer_reserve(out, base64_size(bytes.size));
    out->size += (size_t)(base64_print(bytes, start) - start);
    buffer_append_byte(out, '"');
}

/* A row that has no JSON form is kept exactly, as `bin`. */
static void add_row_as_bin(const struct reject *reject, struct buffer *out)
{
    struct error ignored;
    struct buffer bin = { 0 };
    struct format_options options = { .max_tuple_size = INT32_MAX };
    struct encoder *encoder = encoder_new(&format_spl_bin, reject->schema, &options, &ignored);
    if (encoder && encode_row(encoder, reject->values, &bin, &ignored)) {
        add_text("format", format_spl_bin.name, out);
        add_bytes(buffer_bytes(&bin), out);
    } else {
        add_bytes(reject->raw, out);
    }
    encoder_free(encoder);
    buffer_free(&bin);
}

static void add_row(const struct reject *reject, struct buffer *out)
{
    size_t before = out->size;
    struct error ignored;
    struct value tuple = { .items = reject->values, .size = reject->schema->tuple->count };
    buffer_append_text(out, ",\"row\":");
    if (value_to_json(reject->schema->tuple, &tuple, out, &ignored))
        return;
    out->size = before;
    add_row_as_bin(reject, out);
}

static void add_added(const struct reject *reject, struct buffer *out)
{
    const struct type *columns = reject->added_columns;
    struct arena arena = { 0 };
    add_text("added_schema", type_text(columns, &arena), out);
    arena_free(&arena);
    struct error ignored;
    buffer_append_text(out, ",\"added\":");
    if (!value_to_json(columns, &(struct value){ .items = reject->added, .size = columns->count }, out, &ignored))
        buffer_append_text(out, "null");
}

/* Text is kept as text, so that someone can read and mend it. */
static void add_raw(const struct reject *reject, struct buffer *out)
{
    if (reject->fault->reading)
        buffer_append_text(out, reject->fault->reading);
    else if (reject->decoder)
        reading_print(reject->decoder, reject->fault, out);
    if (reject->added)
        add_added(reject, out);
    if (reject->raw.size && utf8_is_valid(reject->raw) && !memchr(reject->raw.data, '\0', reject->raw.size))
        add_member("text", json_stringn(reject->raw.data, reject->raw.size), out);
    else
        add_bytes(reject->raw, out);
}

void reject_print(const struct reject *reject, struct buffer *out)
{
    const struct reject_key *key = &reject->key;
    buffer_printf(out, "%s%" PRIx64 "-%" PRIx64 "-%" PRIx64 "\"", opening, key->scope, key->origin.lane,
                  key->origin.offset);
    add_time(out);
    add_text("job", reject->job, out);
    add_member("position", json_deep_copy(reject->position), out);
    if (json_object_get(reject->position, "id"))
        add_member("id", json_incref(json_object_get(reject->position, "id")), out);
    add_text("output", reject->output, out);
    add_text("column", reject->fault->column, out);
    add_text("reason", reject->fault->reason, out);
    if (reject->values)
        add_row(reject, out);
    else
        add_raw(reject, out);
    const struct schema *schema = !reject->values && reject->decoder ? reject->decoder->schema : reject->schema;
    if (schema)
        add_text("schema", schema->text, out);
    buffer_append_text(out, "}\n");
}

bool reject_parse_key(struct bytes line, struct reject_key *key)
{
    char text[REJECT_KEY_PREFIX + 1] = { 0 };
    memcpy(text, line.data, line.size < REJECT_KEY_PREFIX ? line.size : REJECT_KEY_PREFIX);
    char *name = strstr(text, "\"key\""); /* a tool that rewrote the line may have added blanks */
    char *at = name ? strchr(name + strlen("\"key\""), '"') : NULL;
    if (!at)
        return false;
    uint64_t *parts[] = { &key->scope, &key->origin.lane, &key->origin.offset };
    for (size_t i = 0; i < COUNT_OF(parts) && *at; i++)
        *parts[i] = strtoull(at + 1, &at, 16);
    return *at == '"';
}
